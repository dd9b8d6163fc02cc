import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import strategies
from unmine import Baskets, Edits


@given(st.lists(st.lists(st.sampled_from(["a", " a ", "b", "", "10", "9", "007", "7"]), max_size=40), max_size=8))
def test_baskets_are_trimmed_sets_without_empty_ones(rows):
    tidy = [{name.strip() for name in row} - {""} for row in rows]
    order = ["7", "9", "10", "007", "a", "b"]
    assert Baskets.from_lists(rows).to_lists() == [sorted(row, key=order.index) for row in tidy if row]


def test_a_huge_basket_is_sorted():
    names = list(map(str, range(50_000)))
    assert Baskets.from_lists([random.Random(0).sample(names, len(names))]).to_lists() == [names]


@given(strategies.rows(), st.data())
def test_edits_apply_as_they_would_to_plain_sets(rows, data):
    baskets = Baskets.from_lists(rows)
    before = [set(row.tolist()) for row in baskets]
    basket = st.sets(st.integers(0, len(baskets.names) - 1), min_size=1)
    after = [data.draw(st.just(row) | st.just(set()) | basket) for row in before]
    places = sorted(data.draw(st.lists(st.integers(0, len(rows)), max_size=3)))
    new_rows = [data.draw(basket) for _ in places]
    removed = [(row, item) for row in range(len(rows)) for item in before[row] - after[row]]
    added = [(row, item) for row in range(len(rows)) for item in after[row] - before[row]]
    expected = list(enumerate(after))
    for place, items in reversed(list(zip(places, new_rows, strict=True))):
        expected.insert(place, (-1, items))

    edits = Edits(removed[::-1] * 2, added, new_rows, places)
    assert [row.tolist() for row in edits.apply(baskets)] == [sorted(items) for _, items in expected if items]
    assert edits.origins(baskets).tolist() == [origin for origin, items in expected if items]
    assert edits.changed_rows.tolist() == [row for row in range(len(rows)) if before[row] != after[row]]
    assert len(edits.removed) == len(removed)


@pytest.mark.parametrize("cells", [[(0.5, 1)], [(0, 1, 2)], [("a", "b")], [(-1, 0)], [(2**31, 0)]])
def test_malformed_edits_are_refused(cells):
    with pytest.raises((TypeError, ValueError)):
        Edits(cells)
