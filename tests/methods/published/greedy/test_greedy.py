from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from tests.methods.published.greedy import twins
from tests.methods.published.greedy.problems import cells, problem_of
from unmine.errors import InputError
from unmine.methods.published.greedy import border
from unmine.methods.registry import find_method

BORDER_TWINS = {
    "max-min-1": partial(twins.max_min, spare_weakest=False),
    "max-min-2": partial(twins.max_min, spare_weakest=True),
    "weighted-border": twins.weighted_border,
}
margins = st.sampled_from([0, "1/2"])


def removed(method, problem):
    return cells(find_method(method).load()(problem).removed)


def random_rows(seed, size, items, density):
    held = np.random.default_rng(seed).random((size, len(items))) < density
    return [[item for item, has in zip(items, row, strict=True) if has] for row in held if row.any()]


@pytest.mark.parametrize("method", BORDER_TWINS)
@given(strategies.jobs(["itemsets"], strategies.rows(min_rows=3, max_rows=16)), margins, st.sampled_from([None, 2]))
def test_border_methods_make_their_twins_edits(method, job, margin, max_length):
    rows, secrets, thresholds = job
    problem = problem_of(rows, secrets, thresholds | {"max_length": max_length}, margin)
    assert removed(method, problem) == BORDER_TWINS[method](problem)


@pytest.mark.parametrize(("seed", "method"), list(enumerate(BORDER_TWINS)))
def test_a_border_of_several_words_over_several_blocks_of_rows(method, seed, monkeypatch):
    monkeypatch.setattr(border, "_BLOCK", 1)
    secrets = [frozenset("abc"), frozenset("cd"), frozenset("ae")]
    problem = problem_of(random_rows(seed, 170, "abcdefghijkl", 0.65), secrets, {"min_count": 40})
    assert sum(bool(itemset & {2, 3}) for itemset in twins.Work(problem).border()) > 64
    assert removed(method, problem) == BORDER_TWINS[method](problem)


@given(strategies.jobs(["rules"], strategies.rows(min_rows=3, max_rows=20)), margins)
def test_fhsar_makes_its_twins_edits(job, margin):
    problem = problem_of(*job, margin)
    assert removed("fhsar", problem) == twins.fhsar(problem)


@pytest.mark.parametrize("seed", range(5))
def test_fhsar_with_rules_that_revive_each_other(seed):
    secrets = [(frozenset(left), frozenset(right)) for left, right in map(str.split, ["a b", "a c", "b a", "ad e"])]
    problem = problem_of(random_rows(seed, 80, "abcdef", 0.7), secrets, {"min_count": 5, "confidence": "55%"})
    assert removed("fhsar", problem) == twins.fhsar(problem)


def test_fhsar_tells_rows_apart_that_are_too_long_for_a_float_weight():
    rows = [["a", "b", *(f"{row}-{item}" for item in range(1200 - row))] for row in range(4)]
    result = unmine.hide(rows, ["a ==> b"], min_count=4, confidence=1, method="fhsar", margin=0)
    assert result.edits.changed_rows.tolist() == [3]


@pytest.mark.parametrize("method", [*BORDER_TWINS, "fhsar"])
def test_edits_are_spread_over_equal_rows(method):
    secret, extra = ("a ==> b", {"confidence": "10%"}) if method == "fhsar" else ("a, b", {})
    result = unmine.hide([["a", "b"]] * 400, [secret], min_count=301, method=method, margin=0, **extra)
    assert len(result.edits.removed) == 100
    assert np.bincount(result.edits.changed_rows // 100, minlength=4).min() > 10


@pytest.mark.parametrize("method", BORDER_TWINS)
def test_the_published_nine_baskets(method):
    rows = naive.baskets("abcde acd abdfg bcde abd bcdfh abcg acde acdh")
    secrets = [frozenset(secret) for secret in ("ab", "bc", "cd")]
    result = unmine.hide(rows, [naive.text(secret) for secret in secrets], min_count=3, method=method, margin=0)
    assert [naive.count(result.data, secret) < 3 for secret in secrets] == [True] * 3
    assert result.audit.lost == len(naive.side_effects(rows, result.data, secrets, min_count=3)[0]) >= 1


def test_the_wrong_kind_of_secret_names_a_method_that_can():
    rows = naive.baskets("ab ab ab")
    with pytest.raises(InputError, match=r"cannot hide itemsets.*min-loss"):
        unmine.hide(rows, ["a, b"], min_count=2, method="fhsar")
    with pytest.raises(InputError, match=r"cannot hide rules.*min-loss"):
        unmine.hide(rows, ["a ==> b"], min_count=2, confidence=1, method="max-min-1")
