"""Mining on the public benchmark data, against pyfim and the published rule counts."""

import os
from fractions import Fraction
from importlib import import_module

import pytest

import unmine

MIN_COUNTS = {"mushroom500": 100, "mushroom": 1625, "chess": 2557, "bms1": 42, "bms2": 78, "retail": 88}


@pytest.fixture
def fim():
    if os.environ.get("CI") == "true":
        return import_module("fim")
    return pytest.importorskip("fim", reason="pyfim is not installed: it needs a C compiler")


@pytest.mark.parametrize(("name", "count"), MIN_COUNTS.items())
def test_mining_equals_pyfim(fim, shared, name, count):
    path = shared / "data" / f"{name}.dat"
    # Without an empty basket, pyfim omits an item that is in every basket.
    rows = [*map(str.split, path.read_text().splitlines()), []]
    source = unmine.read(path)
    for target, flags in (("s", {}), ("c", {"closed": True}), ("m", {"maximal": True})):
        expected = {frozenset(items): n for items, n in fim.fpgrowth(rows, target=target, supp=-count, zmin=1)}
        found = unmine.mine(source, min_count=count, **flags).itemsets
        assert len(found) == len(expected)
        assert {frozenset(each.items): each.count for each in found} == expected


@pytest.mark.parametrize(
    ("name", "support", "lowest", "above", "at_least"),
    [
        ("mushroom", "5%", 6, [849, 678, 560, 461], [851, 678, 562, 461]),
        ("bms1", "0.1%", 3, [325, 131, 34, 11], [326, 133, 36, 11]),
        ("bms2", "0.2%", 3, [482, 283, 112, 29], [482, 283, 112, 29]),
    ],
)
def test_the_emo_papers_rule_counts(shared, name, support, lowest, above, at_least):
    """The paper counts confidence strictly above the threshold."""
    source = unmine.read(shared / "data" / f"{name}.dat")
    for nudge, expected in ((0, at_least), (Fraction(1, 10**20), above)):
        confidences = [Fraction(lowest + step, 10) + nudge for step in range(4)]
        found = [unmine.mine(source, support=support, confidence=each, max_length=2).rules for each in confidences]
        assert list(map(len, found)) == expected
