"""A secret item that is alone in most baskets: the edits that are forced are made before the search."""

from collections import Counter

import pytest

import unmine
from tests import naive
from unmine.methods.min_loss.model import emptying

OTHERS = [["x", "a", "b"]] * 6 + [["a", "b", "c"]] * 8 + [["c", "d"]] * 3 + [["x", "y"]] * 2 + [["y"], ["e"]] * 6
ROWS = [["x"]] * 200 + OTHERS


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(emptying, "_MANY", 1)


@pytest.mark.parametrize("secrets", [["x"], ["x", "y"], ["x", "a, b"]], ids="; ".join)
@pytest.mark.parametrize(
    "options",
    [
        {"support": "1/5", "margin": 0},
        {"min_count": 5, "margin": 0},
        {"support": "1/5"},
        {"min_count": 5, "allow_move": True},
    ],
    ids=str,
)
def test_the_item_stays_only_where_it_is_alone(secrets, options):
    result = unmine.hide(ROWS, secrets, effort="fast", **options)
    release = [row for row in result.data if row]
    threshold = options.get("min_count", -(-len(release) // 5))
    assert all(naive.count(release, frozenset(each.split(", "))) < threshold for each in secrets)
    names = result.source.baskets.names
    removed = {row for row, item in result.edits.removed.tolist() if names[item] == "x"}
    assert all(row == ["x"] for place, row in enumerate(ROWS) if "x" in row and place not in removed)
    assert "x" not in {names[item] for item in result.edits.added[:, 1]}
    if "margin" in options:
        assert Counter(map(tuple, release))["x",] == threshold - 1


def test_the_ghosts_of_the_lower_threshold_are_repaired_as_well_as_without_it(monkeypatch):
    forced = unmine.hide(ROWS, ["x"], support="1/5", margin=0, effort="fast").audit
    monkeypatch.setattr(emptying, "_MANY", len(ROWS))
    searched = unmine.hide(ROWS, ["x"], support="1/5", margin=0, effort="fast").audit
    assert forced.lost + forced.ghost <= searched.lost + searched.ghost


def test_an_item_of_a_pattern_to_keep_is_left_to_the_search():
    result = unmine.hide(ROWS, ["x"], keep=["x, a @ count 6"], min_count=10, margin=0, effort="fast")
    assert naive.count(result.data, frozenset("xa")) == 6
