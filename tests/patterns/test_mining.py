"""Mining against its naive twins, the papers' worked example and the cases that other tools get wrong."""

import math
import random
import tracemalloc
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from unmine.model.arrays import Sets
from unmine.model.baskets import Baskets
from unmine.patterns import counting, knowledge
from unmine.patterns.itemsets import closed, frequent
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules

counts = st.integers(1, 5)
lengths = st.none() | st.integers(1, 4)
# Repeats make bitsets of several words.
data = st.builds(lambda rows, copies: rows * copies, strategies.rows(), st.sampled_from([1, 1, 1, 2, 23]))


def as_dict(itemsets):
    found = {frozenset(each.items): each.count for each in itemsets}
    assert len(found) == len(itemsets)
    return found


@pytest.mark.parametrize("room", [0, 100], ids=["rare partners by rows", "all partners by bitsets"])
@given(data, counts, lengths)
def test_frequent_closed_and_maximal_itemsets(room, rows, count, length):
    every = naive.frequent(rows, count)
    short = naive.frequent(rows, count, length)
    closures = {s: n for s, n in short.items() if not any(s < t and n == m for t, m in every.items())}
    maximal = {s: n for s, n in short.items() if not any(s < t for t in every)}
    for flags, expected in (({}, short), ({"closed": True}, closures), ({"maximal": True}, maximal)):
        with patch.object(closed, "_WORDS_AN_ENTRY", room):
            assert as_dict(unmine.mine(rows, min_count=count, max_length=length, **flags).itemsets) == expected


@pytest.mark.parametrize(("rows", "items", "length"), [(1, 1, None), (64, 9, None), (300, 65, 2), (200, 140, 4)])
def test_dense_baskets_give_the_same_tree(rows, items, length):
    held = np.random.default_rng(rows).random((rows, items)) < np.linspace(0.1, 1, items) ** (items / 20) + 0.1
    baskets, trees = Baskets.from_lists(map(str, np.flatnonzero(row)) for row in held | (rows == 1)), []
    for is_dense in (False, True):
        with patch.object(frequent, "is_dense", return_value=is_dense):
            tree = frequent_itemsets(baskets, 1 + rows // 25, length)
        trees.append(np.array([*tree.nodes, tree.counts]))
    assert np.array_equal(*trees)
    assert len(tree) > items


@given(data, counts, strategies.confidences, lengths)
def test_rules_and_their_measures(rows, count, confidence, length):
    found = unmine.mine(rows, min_count=count, confidence=confidence, max_length=length).rules
    known = naive.frequent(rows, count, length)
    sides = [(frozenset(rule.antecedent), frozenset(rule.consequent)) for rule in found]
    assert len(set(sides)) == len(sides)
    assert set(sides) == naive.rules(known, confidence)
    for rule, (left, right) in zip(found, sides, strict=True):
        both, x, y = (known[items] / len(rows) for items in (left | right, left, right))
        conviction = math.inf if both == x else (1 - y) / (1 - both / x)
        assert rule[2:] == pytest.approx((known[left | right], both, both / x, both / x / y, both - x * y, conviction))


@given(strategies.jobs(kinds=("itemsets",), by_share=False), lengths)
def test_borders_and_their_revision(job, length):
    rows, secrets, thresholds = job
    found = unmine.mine(rows, borders=True, secrets=map(naive.text, secrets), max_length=length, **thresholds).borders
    every = set(naive.frequent(rows, thresholds["min_count"], length))
    candidates = list(naive.subsets(set().union(*rows), range(1, (length or 6) + 1)))
    for prefix, family in (("", every), ("revised_", {s for s in every if not any(x <= s for x in secrets)})):
        inner = [s for s in family if not any(s < t for t in family)]
        outer = [s for s in candidates if s not in family and all(len(s) == 1 or s - {i} in family for i in s)]
        for name, border in (("positive", inner), ("negative", outer)):
            assert as_dict(found[f"{prefix}{name}_border"]) == {s: naive.count(rows, s) for s in border}


def test_the_published_borders():
    rows = naive.baskets("abcde acd abdfg bcde abd bcdfh abcg acde acdh")
    assert len(unmine.mine(rows, min_count=3)) == 17
    borders = unmine.mine(rows, min_count=3, borders=True, secrets=["a b", "b c", "c d"]).borders
    assert {name: {"".join(each.items) for each in border} for name, border in borders.items()} == {
        "positive_border": {"abd", "acd", "bcd", "cde"},
        "negative_border": {"f", "g", "h", "ae", "be", "abc"},
        "revised_positive_border": {"ac", "ad", "bd", "ce", "de"},
        "revised_negative_border": {"f", "g", "h", "ab", "ae", "bc", "be", "cd"},
    }


@pytest.mark.parametrize("block", [64, 100, 1 << 15])
def test_counting_across_blocks(block, monkeypatch):
    monkeypatch.setattr(counting, "_BLOCK", block)
    chance = random.Random(0)
    rows = [chance.sample(range(6), chance.randint(1, 6)) for _ in range(321)]
    itemsets = list(naive.subsets(range(7)))
    expected = [[place for place, row in enumerate(rows) if items <= set(row)] for items in itemsets]
    assert [found.tolist() for found in counting.holders(Sets.of(rows), Sets.of(itemsets))] == expected
    assert counting.count_itemsets(Sets.of(rows), Sets.of(itemsets)).tolist() == list(map(len, expected))


@given(strategies.rows(), counts)
def test_the_limit_is_exact(rows, count):
    baskets, size = Baskets.from_lists(rows), len(naive.frequent(rows, count))
    assert len(frequent_itemsets(baskets, count, limit=size)) == size + 1
    if size:
        with pytest.raises(unmine.TooManyPatternsError):
            frequent_itemsets(baskets, count, limit=size - 1)


def test_too_many_rules_are_refused():
    tree = frequent_itemsets(Baskets.from_lists(["abcdefgh"]), 1)
    every = 3**8 - 2 * 2**8 + 1
    assert len(confident_rules(tree, Fraction(1), limit=every)) == every
    with pytest.raises(unmine.TooManyPatternsError, match="rules"):
        confident_rules(tree, Fraction(1), limit=every - 1)


def test_knowledge_is_cut_to_the_longest_length_that_fits(monkeypatch):
    monkeypatch.setattr(knowledge, "BUDGET", 100)
    mined = knowledge.mine_within_budget(Baskets.from_lists(["abcdefgh"]), 1, None, None)
    assert (mined.max_length, mined.shortened, len(mined.itemsets) - 1) == (3, True, 8 + 28 + 56)


def test_memory_follows_the_entries_and_an_item_in_every_basket_is_found():
    rows = [["bag", item] for item in range(200_000)]
    unmine.mine(rows[:9], min_count=2)  # Compiling takes memory of its own.
    source = unmine.read(rows)
    tracemalloc.start()
    found = unmine.mine(source, min_count=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert as_dict(found.itemsets) == {frozenset(["bag"]): 200_000}
    assert peak < 500e6  # A matrix of bits would take 5 GB.
    assert len(unmine.mine(source, min_count=1)) == 400_001


def test_closed_sets_where_common_items_have_very_many_partners():
    source = unmine.read([["bag", "tea" if item % 3 else "jam", item] for item in range(200_000)])
    assert len(unmine.mine(source, min_count=1, closed=True)) == 200_003
    assert len(unmine.mine(source, min_count=1, maximal=True)) == 200_000


@pytest.mark.parametrize("length", [40, 100_000])
def test_long_equal_baskets_are_refused_with_advice_that_works(length):
    source = unmine.read([range(length)] * 2)
    with pytest.raises(unmine.TooManyPatternsError, match=r"--max-length.*--closed.*--maximal"):
        unmine.mine(source, min_count=2)
    assert len(unmine.mine(source, min_count=2, max_length=1)) == length
    for flag in ("closed", "maximal"):
        [only] = unmine.mine(source, min_count=2, **{flag: True})
        assert (len(only.items), only.count) == (length, 2)
