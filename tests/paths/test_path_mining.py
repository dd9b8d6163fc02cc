"""Paths are mined and counted as their naive twins are."""

import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmine
from tests.paths import twins

GAPS = st.sampled_from([None, 0, 1, 2])


def mined(rows, **options):
    return unmine.mine(rows, layout="sequences", **options)


@settings(max_examples=30)
@given(st.one_of(twins.sequences(), twins.sequences(width=1)), st.integers(2, 4), GAPS, st.sampled_from([None, 2, 3]))
def test_paths_and_rules(rows, min_count, gap, longest):
    found = mined(rows, min_count=min_count, max_gap=gap, max_length=longest, confidence="60%")
    expected = twins.frequent(rows, min_count, gap, longest or 99)
    assert {each.steps: each.count for each in found.paths} == expected
    assert len(found.paths) == len(expected)
    assert {each[:2] for each in found.path_rules} == twins.rules(expected, Fraction(3, 5))


@settings(max_examples=20)
@given(twins.sequences(steps=5), GAPS, st.sampled_from([None, 2]))
def test_closed_and_maximal_paths(rows, gap, longest):
    every, inner = twins.frequent(rows, 2, gap), None if gap is None else 0
    short = twins.frequent(rows, 2, gap, longest or 99)

    def longer(path, among):
        return [other for other in among if other != path and twins.holds(other, path, inner)]

    closed, maximal = (
        mined(rows, min_count=2, max_gap=gap, max_length=longest, **{kind: True}) for kind in ("closed", "maximal")
    )
    assert {each.steps for each in closed} == {p for p in short if all(every[q] < every[p] for q in longer(p, every))}
    assert {each.steps for each in maximal} == {path for path in short if not longer(path, short)}


def test_what_is_mined_loads_as_secrets():
    rows = [["a >> b", ["x, y", "z"], "q r"]] * 2 + [["z"]]
    found = mined(rows, min_count=2, confidence="90%")
    several = [each for each in found if len(each.steps) > 1]
    for secrets in (several, [each.line() for each in several]):
        audit = unmine.verify(rows, secrets, layout="sequences", min_count=2, confidence="90%")
        assert [(each.pattern, each.after.count) for each in audit.secrets] == [(str(each), 2) for each in several]


def test_too_many_paths_are_refused_early():
    chance = random.Random(0)
    for items in (5, 1000):
        with pytest.raises(unmine.TooManyPatternsError, match="--max-length"):
            mined([[chance.randrange(items) for _ in range(20_000)]] * 2, min_count=2)


@pytest.mark.parametrize(("name", "min_count", "paths"), [("sign", 146, 9718), ("onlineretail", 130, 1362)])
def test_public_data(shared, name, min_count, paths):
    assert len(unmine.mine(shared / f"data/sequences/{name}.txt", min_count=min_count)) == paths
