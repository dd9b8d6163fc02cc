"""Moves in a categorical table, and the checks on any method's moves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unmine
from unmine.errors import CannotHideError
from unmine.job.edit_checks import check_edits
from unmine.job.exchange_balance import Balance
from unmine.job.exchange_risks import Risks, Watched
from unmine.job.table import Table
from unmine.model.arrays import Sets
from unmine.model.edits import Edits

JOB = {"layout": "table", "allow_move": True, "effort": "fast", "support": 0.1}


@pytest.fixture(scope="module")
def table():
    draw, size = np.random.default_rng(0), 600
    frame = pd.DataFrame({name: draw.choice(list("abc"), size) for name in ("job", "home", "car", "loan", "site")})
    frame.loc[(frame.job == "a") & (draw.random(size) < 0.85), "loan"] = "a"
    frame.loc[(frame.home == "b") & (draw.random(size) < 0.4), "loan"] = "b"
    return frame


@pytest.mark.parametrize(
    ("secrets", "options"),
    [
        (["job=a ~ loan=a"], {}),
        (["job=a, loan=a", "home=b, loan=b"], {"margin": 0, "support": 0.15}),
        (["job=a ==> loan=a", "loan=b ==> home=b"], {"margin": 0, "confidence": 0.5}),
        (["job=a ~ loan=a"], {"keep": ["job=a", "loan=b"]}),
    ],
)
def test_every_column_keeps_its_totals_in_every_group(table, secrets, options):
    result = unmine.hide(table, secrets, **JOB | options, within="site")
    after, audit = result.data, result.audit
    for column in table.columns.drop("site"):
        assert pd.crosstab(after.site, after[column]).equals(pd.crosstab(table.site, table[column]))
    assert (audit.items_moved, audit.items_removed, audit.items_added) == ((after != table).sum().sum(), 0, 0)
    assert audit.items_moved > 0
    assert not ((after.job == "a") & (after.loan == "a") & ((table.job != "a") | (table.loan != "a"))).any()
    for column, value in (each.split("=") for each in options.get("keep", ())):
        assert (after[column] == value).equals(table[column] == value)


def test_a_value_that_no_row_can_take_needs_another_choice(table):
    job = JOB | {"secrets": ["car=a", "job=a, loan=a"], "support": 0.2, "margin": 0}
    with pytest.raises(CannotHideError, match=r"no row can take car=a.*--allow-add.*--blank"):
        unmine.hide(table, **job)
    swapped, blanked = unmine.hide(table, **job, allow_add=True), unmine.hide(table, **job, blank=True)
    assert swapped.audit.items_moved > 0
    assert swapped.audit.items_added == swapped.audit.items_removed > 0
    assert swapped.data.notna().all().all()
    assert blanked.data.isna().sum().sum() == blanked.audit.items_removed > 0


def test_unsound_moves_are_refused(table):
    result = unmine.hide(table, ["job=a ~ loan=a"], **JOB, within="site")
    problem, edits = result.solution.problem, result.edits
    row, item, _ = edits.moves[0]
    lacking = (each for each, items in enumerate(problem.baskets) if item not in items)
    far = next(each for each in lacking if problem.strata[each] != problem.strata[row])
    for asked, made, fault in (
        (replace(problem, allow_move=False), edits, "needs --allow-move"),
        (problem, edits.with_moves(edits.moves[[0, 0]]), "no removal and addition of its own"),
        (problem, Edits(moves=edits.moves), "no removal and addition of its own"),
        (
            problem,
            Edits([(row, item)], [(far, item)], moves=np.array([[row, item, far]])),
            "out of its kind of basket, its month",
        ),
    ):
        with pytest.raises(CannotHideError, match=fault):
            check_edits(asked, result.method, made)


def test_a_later_removal_undoes_only_its_own_move():
    baskets = unmine.read([["a", "b"], ["a", "b"], ["c"], ["c"]]).baskets
    edits = Edits([(0, 0), (1, 0)], [(2, 0), (3, 0)], moves=np.array([[0, 0, 2], [1, 0, 3]]))
    both = edits.then(Edits([(3, 0)]), baskets)
    assert (both.moves.tolist(), both.deleted.tolist(), both.invented.tolist()) == ([[0, 0, 2]], [[1, 0]], [])


def exchanged(rows, one, other, column):
    after = rows.copy()
    after[[one, other], column] = rows[[other, one], column]
    return after


@pytest.fixture(scope="module")
def cells(table):
    dataset = unmine.read(table, layout="table")
    return Table(dataset.baskets, dataset.attributes, ())


def test_the_risks_of_exchanges_are_those_of_a_recount(cells):
    draw, width, column = np.random.default_rng(1), 3.0, 2
    itemsets = [sorted(draw.choice(row, draw.integers(2, 4), replace=False)) for row in cells.old[:200]]
    margins, sides = draw.integers(-6, 6, 200) + 0.5, draw.choice([-1.0, 1.0], 200)
    risks, now = Risks(Watched(Sets.of(itemsets), margins, sides), cells), cells.old

    def safety(rows):
        gains = [cells.hold(rows, each).sum() - cells.hold(cells.old, each).sum() for each in itemsets]
        return np.tanh(sides * (margins + gains) / width).sum()

    for row in range(2):
        partners = draw.choice(np.arange(2, len(now)), 64, replace=False)
        after = [exchanged(now, row, each, column) for each in partners]
        stages = [(now[row], rows[row], now[each], rows[each]) for rows, each in zip(after, partners, strict=True)]
        states = np.stack(stages, axis=1)
        costs, tried = risks.costs(states, column, width), [0, 1, 31, 32, 62, 63]
        assert costs[tried] == pytest.approx([safety(now) - safety(after[each]) for each in tried])
        risks.apply(states[:, [costs.argmax()]], column)
        now = after[costs.argmax()]


def test_exchanges_that_make_a_link_come_to_strain_the_balance(cells):
    balance, now, (job, car) = Balance(cells, {}), cells.old, cells.old[0, [0, 2]]
    takers = np.flatnonzero((now[:, 0] == job) & (now[:, 2] != car))
    givers = np.flatnonzero((now[:, 0] != job) & (now[:, 2] == car))
    for pair in zip(takers[:40].tolist(), givers[:40].tolist(), strict=True):
        balance.exchange(list(pair), 2)
    row, alike = int(takers[40]), np.flatnonzero((now == now[takers[40]]).all(axis=1))
    assert (balance.strains(row, 2, givers[40:]) > 20).all()
    assert not balance.strains(row, 2, alike).any()
