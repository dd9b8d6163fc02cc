import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings

import unmine
from tests import naive, strategies
from tests.methods.published.integer.jobs import problem_of
from unmine.methods.published.reconstruction import search
from unmine.patterns.counting import count_itemsets

JOB = {"secrets": ["a, b"], "min_count": 30, "method": "reconstruct"}


def shop():
    chance = random.Random(0)
    groups = ["ab", "cde", "fg", "ch"]
    rare = [f"r{number}" for number in range(70)]
    return [
        sorted({*"".join(chance.sample(groups, chance.randint(0, 2))), *chance.sample(rare, chance.randint(1, 2))})
        for _ in range(300)
    ]


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(search, "_SWEEPS", 60)


def test_it_keeps_the_counts_and_copies_no_rare_basket(tmp_path):
    rows = shop()
    result = unmine.hide(rows, **JOB)
    result.write(tmp_path / "out.csv")
    release = result.data
    before, after = (
        naive.frequent([[item for item in row if len(item) == 1] for row in each], 30) for each in (rows, release)
    )
    assert after.keys() == {itemset for itemset in before if not itemset >= {*"ab"}}
    assert np.mean([abs(after[itemset] / before[itemset] - 1) for itemset in after]) < 0.05
    assert np.abs(np.sort(list(map(len, rows))) - np.sort(list(map(len, release)))).sum() <= 10
    counts = [Counter(item for row in each for item in row) for each in (rows, release)]
    assert (counts[0] - counts[1]).total() + (counts[1] - counts[0]).total() <= 3
    copies = Counter(map(frozenset, rows))
    assert not [row for row in release if len(row) >= 3 and copies[frozenset(row)] == 1]


@settings(max_examples=12)
@given(strategies.jobs(["itemsets"]))
def test_the_counters_stay_exact(job):
    problem = problem_of(*job)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_SWEEPS", 40)
        run = search.Search(problem)
        run.run()
    rows = run._rows(run.matrix.by_row)
    assert (
        run.counters.counts[run.sizes :].tolist()
        == count_itemsets(run._placed(rows), run.itemsets)[run.sizes :].tolist()
    )
    assert run.counters.counts[1 : run.sizes].tolist() == [(rows.lengths >= size).sum() for size in range(1, run.sizes)]


def long_frame():
    lines = [(f"INV{9000 + row}", item, f"person {row % 40}") for row, items in enumerate(shop()) for item in items]
    return pd.DataFrame(lines, columns=["Invoice", "Product", "Customer"])


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_long_file_keeps_only_a_new_key_and_the_item(ending, tmp_path):
    long_frame().to_csv(tmp_path / "in.csv", index=False)
    reading = {"basket": "Invoice", "item": "Product"}
    unmine.hide(tmp_path / "in.csv", **JOB, **reading).write(out := tmp_path / f"out.{ending}")
    release = getattr(pl, f"read_{ending}")(out)
    assert release.columns == ["Invoice", "Product"]
    assert set(release["Invoice"]) == set(range(1, 301))
    audit = unmine.verify(out, ["a, b"], min_count=30, original=tmp_path / "in.csv", **reading)
    assert audit.hidden
    assert audit.lost is not None


@pytest.mark.usefixtures("short")
def test_a_matrix_loses_its_index_key_and_quantities(tmp_path):
    frame = pd.DataFrame({item: [3 * (item in row) for row in shop()] for item in "abcdefgh"}, index=range(500, 800))
    result = unmine.hide(frame.assign(id=[f"k{row}" for row in range(300)]), basket="id", layout="onehot", **JOB)
    result.write(tmp_path / "out.csv")
    assert list(result.data) == [*"abcdefgh"]
    assert (result.data.index[0], set(result.data.to_numpy().ravel())) == (0, {0, 1})


@pytest.mark.usefixtures("short")
def test_a_table_has_one_value_a_cell(tmp_path):
    chance = random.Random(1)
    frame = pl.DataFrame({name: chance.choices("xyz", [3, 2, 1], k=300) for name in "abcd"})
    result = unmine.hide(frame, ["a=x, b=x"], min_count=50, method="reconstruct", layout="table")
    result.write(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").equals(result.data)
    assert result.data.shape == (300, 4)
    assert sum(result.data.null_count().row(0)) == 0
    assert result.data.filter(a="x", b="x").height < 50
    with pytest.raises(unmine.InputError, match=r"\.csv, \.tsv or \.parquet"):
        result.write(tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    "options",
    [{"secrets": ["a ==> b"], "confidence": "50%"}, {"secrets": ["a, *"]}, {"within": "Customer"}, {"keep": ["c, d"]}],
)
def test_what_it_cannot_take_names_a_method_that_can(options):
    with pytest.raises(unmine.InputError, match="--method min-loss"):
        unmine.hide(long_frame(), basket="Invoice", item="Product", **JOB | options)
