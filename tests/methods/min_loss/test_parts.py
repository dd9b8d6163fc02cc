"""The ways of large data, on data that only counts as large."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import unmine
from unmine.methods.min_loss.model import holding, link_bounds
from unmine.methods.min_loss.model.cells import secret_cells
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.search import parts, sample
from unmine.model.edits import Edits

LONG = {"basket": "Invoice", "item": "Item", "support": "4%", "effort": "fast"}
PAIRS = [("a", "b"), ("c", "d")]
SECRETS = [", ".join(pair) for pair in PAIRS]


def invoices(size, views=False):
    rng, rows = random.Random(0), []
    for invoice in range(size):
        items = {item for item in "abcdefghijklmnop" if rng.random() < 0.12}
        items |= {item for pair in PAIRS if rng.random() < 0.08 for item in pair}
        more = {"Customer": invoice // 2, "Store": invoice // 2 % 3} if views else {}
        rows += [
            {"Invoice": invoice, "Item": item.upper() if views and rng.random() < 0.1 else item, **more}
            for item in sorted(items)
        ]
    return pl.DataFrame(rows)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 250)
    monkeypatch.setattr(sample, "SAMPLE_KEYS", 1000)
    monkeypatch.setattr(sample, "SAMPLE_COUNT", 40)
    monkeypatch.setattr(holding, "_BLOCK", 1500)


@pytest.mark.parametrize("views", [False, True])
def test_links_are_erased_when_a_sample_plans_and_parts_follow(small_limits, views):
    data = invoices(5000, views)
    result = unmine.hide(data, SECRETS, **LONG)
    assert sample.Sample.of(Draft.blank(result.solution.problem), np.random.default_rng(0)).scale > 1
    baskets = [set(each) for each in result.data.group_by("Invoice").agg(pl.col("Item").str.to_lowercase())["Item"]]
    for one, other in PAIRS:
        both, left, right = (sum(items <= each for each in baskets) for items in ({one, other}, {one}, {other}))
        chance = left * right / len(baskets)
        assert both < 0.04 * len(baskets)
        assert chance - 4 * chance**0.5 < both < chance + 3 * chance**0.5
    # Edits that crowded one end of the file would show.
    assert 0.4 < np.mean(result.solution.edits.changed_rows) / len(baskets) < 0.6


def test_no_removal_of_many_parts_is_needless(small_limits):
    secrets = [*SECRETS, "a, c", "b, d"]
    result = unmine.hide(invoices(5000), secrets, **LONG | {"support": "2%"}, margin=0)
    problem, edits = result.solution.problem, result.solution.edits
    release = [set(row.tolist()) for row in edits.apply(problem.baskets)]
    assert len(release) == len(problem.baskets) and len(edits.removed) > parts.MOST_ROWS
    itemsets = [(set(each.pattern.items), each.limit) for each in problem.targets]
    tight = [items for items, limit in itemsets if sum(items <= row for row in release) == limit]
    for row, item in edits.removed.tolist():
        assert any(item in items and items <= release[row] | {item} for items in tight)


def test_counting_only_the_edited_baskets_again_gives_the_same_bounds(monkeypatch):
    problem = unmine.hide(invoices(600, views=True), SECRETS, **LONG).solution.problem
    blank = Draft.blank(replace(problem, start=None))
    draft = blank.flipped(secret_cells(blank)[::5])

    def bounds(most_changed):
        monkeypatch.setattr(link_bounds, "_MOST_CHANGED", most_changed)
        links = link_bounds.LinkBounds(problem, problem.erasure, blank.index.scans)
        found = links.about(Edits(draft.edits.removed), blank.index.bundled(draft.removed))
        index = blank.index.under(tuple(each for each, _ in found if not each.view.within))
        return {each.key: above for each, above in found if not each.view.within}, replace(draft, index=index).network(
            draft.removed
        )

    (some, some_network), (every, every_network) = bounds(1), bounds(0)
    assert some == pytest.approx(every)
    assert np.array_equal(some_network.weight, every_network.weight)
