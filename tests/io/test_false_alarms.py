"""Ordinary columns must not stop a job, though chance and the kinds of customer leave patterns in them."""

import random
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import unmine
from unmine.io.derived.significance import chance_of_agreement, chance_of_overlap
from unmine.io.schema import Kind
from unmine.model.edits import Edits

LONG = {"basket": "id", "item": "item"}


def check(saved, baskets):
    """Takes `a` from the baskets that have `b` too. Each basket has a number for each of its items."""
    rows = [f"{key},{item},{value}\n" for key, lines in enumerate(baskets) for item, value in lines.items()]
    source = unmine.read(path := saved("id,item,x\n" + "".join(rows)), **LONG)
    edits = Edits([(row, source.baskets.ids["a"]) for row, lines in enumerate(baskets) if {"a", "b"} <= {*lines}])
    source.write(edits, out := path.with_name("release.csv"))
    source.check_release(source.reopen(out, edits), edits)


def random_quantities(seed):
    draw = random.Random(seed)
    return [{item: draw.randint(1, 9) for item in draw.sample("abcdefgh", draw.randint(2, 4))} for _ in range(90)]


@pytest.mark.parametrize("seed", [0, 26, 997])
def test_random_quantities_are_no_bundle(saved, seed):
    check(saved, random_quantities(seed))


def test_a_bundle_s_price_is_found_in_as_few_baskets(saved):
    baskets = [{item: 2.5 + "abcdefgh".index(item) for item in lines} for lines in random_quantities(0)]
    with pytest.raises(unmine.InputError, match="only beside another"):
        check(saved, [lines | {"b": 2.95} if {"a", "b"} <= {*lines} else lines for lines in baskets])


def test_the_prices_of_large_orders_are_no_bundle(saved):
    draw, others = random.Random(0), [f"item {number}" for number in range(150)]
    prices = {item: draw.randint(100, 900) / 100 for item in [*others, "a", "b"]}
    large = [[*draw.sample(others, 20), "a", "b"] for _ in range(12)]
    small = [[*draw.sample(others, 2), draw.choice("ab")] for _ in range(150)]
    baskets = [{item: prices[item] for item in items} for items in large + small]
    check(saved, [lines | {"b": 9.99} if len(lines) > 20 else lines for lines in baskets])


def unexplained(rows):
    return unmine.read(pl.DataFrame(rows), **LONG).schema.columns(Kind.UNEXPLAINED)


def orders(seed):
    """Nearly all are from one country, and the others are large."""
    draw = random.Random(seed)
    for key in range(300):
        country = "home" if key % 12 else draw.choice(["north", "south", "east", "west"])
        for item in draw.sample(range(40), draw.randint(1, 4)):
            yield {"id": key, "item": f"i{item}", "n": draw.randint(1, 9 if key % 12 else 900), "country": country}


def wholesale(seed):
    """The fewer lines a customer orders, the more of each."""
    draw = random.Random(seed)
    for key in range(30):
        size = draw.randint(2, 30)
        for item in [*"abcde", *(f"i{each}" for each in draw.sample(range(200), size))]:
            yield {"id": key, "item": item, "n": 1 + int(200 / size * draw.lognormvariate(0, 0.5))}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [orders, wholesale])
def test_what_goes_with_the_kind_of_customer_follows_from_no_lines(rows, seed):
    assert not unexplained(list(rows(seed)))


@pytest.mark.parametrize("seed", range(5))
def test_the_chance_of_an_overlap_is_that_of_all_shuffles_within_strata(seed):
    one, other = np.random.default_rng(seed).random((2, 7)) < 0.5
    shuffles = [[*left, *right] for left in permutations(range(4)) for right in permutations(range(4, 7))]
    expected = np.mean((one & other[shuffles]).sum(axis=1) >= (one & other).sum())
    assert chance_of_overlap(one, other, np.arange(7) // 4) == pytest.approx(expected)


def test_only_agreement_on_less_usual_values_counts():
    causes = np.arange(100) // 2
    assert chance_of_agreement(causes, causes % 2) == pytest.approx(0.5**50)
    assert chance_of_agreement(causes, (causes < 5).astype(np.int64)) == pytest.approx(0.1**5)
