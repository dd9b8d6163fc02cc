from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from tests.methods.published.integer import twins
from tests.methods.published.integer.jobs import TEN, problem_of, random_rows
from unmine.errors import CannotHideError, InputError
from unmine.methods.published.integer.hybrid import column_generation
from unmine.methods.published.integer.hybrid import method as module
from unmine.methods.published.integer.hybrid.method import hybrid

small_jobs = strategies.jobs(["itemsets"], strategies.rows("abcd", max_rows=8, min_rows=4), by_share=True)


def test_the_published_example():
    result = unmine.hide(TEN, ["e", "a e", "b c"], support="30%", method="hybrid", margin=0)
    assert (result.audit.rows_added, result.audit.items_added, result.audit.side_effects) == (4, 9, 0)
    assert (result.optimal, result.details["relaxed"]) == (True, 0)
    assert any("original counts stay intact" in note for note in result.notes)


@settings(max_examples=40)
@given(small_jobs, st.integers(0, 1))
def test_it_agrees_with_a_variable_a_cell(job, safety_margin):
    rows, secrets, thresholds = job
    fewest = twins.extension_size(rows, secrets, **thresholds)
    assume(fewest <= 6)
    expected = twins.hybrid(rows, secrets, thresholds["support"], safety_margin)
    problem = problem_of(*job)
    if expected is None:
        with pytest.raises(CannotHideError, match="min-loss"):
            hybrid(problem, safety_margin=safety_margin)
        return
    edits = hybrid(problem, safety_margin=safety_margin)
    assert edits.facts.optimal
    assert (edits.facts.details["objective"], edits.facts.details["relaxed"]) == expected
    assert fewest <= len(edits.new_rows) <= fewest + safety_margin
    assert len(edits.new_rows.indices) == expected[0] - (fewest + safety_margin - len(edits.new_rows))
    release = edits.apply(problem.baskets).to_lists()
    assert not any(naive.minable(release, secret, **thresholds) for secret in secrets)
    assert expected[1] or naive.side_effects(rows, release, secrets, **thresholds) == (set(), set())


@given(
    strategies.jobs(["itemsets"], strategies.rows(max_rows=16, min_rows=6), by_share=True, shortest=2), st.booleans()
)
def test_generated_rows_make_no_ghost_and_never_beat_the_listed_optimum(job, packing_only):
    (rows, secrets, thresholds), problem = job, problem_of(*job)
    exact = hybrid(problem).facts
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_LISTED_ROWS", 0)
        patch.setattr(column_generation, "_MOST_CONSTRAINTS", 0 if packing_only else 1000)
        edits = hybrid(problem)
    release, details = edits.apply(problem.baskets).to_lists(), edits.facts.details
    lost, ghost = naive.side_effects(rows, release, secrets, **thresholds)
    assert len(edits.new_rows) == twins.extension_size(rows, secrets, **thresholds)
    assert not any(naive.minable(release, secret, **thresholds) for secret in secrets)
    assert not ghost
    assert details["relaxed"] == len(
        lost & set(twins.positive_border(twins.innocent(rows, secrets, problem.min_count)))
    )
    if not lost:
        assert exact.details["relaxed"] == 0
        assert details["objective"] >= exact.details["objective"]
    assert not edits.facts.optimal or details == exact.details


@pytest.mark.parametrize("seed", range(3))
def test_column_generation_reaches_and_proves_the_listed_optimum(seed, monkeypatch):
    problem = problem_of(random_rows(200, "abcdefgh", 0.5, seed), ["ab", "cd"], {"support": "15%"})
    exact = hybrid(problem).facts
    monkeypatch.setattr(module, "_LISTED_ROWS", 0)
    generated = hybrid(problem).facts
    assert exact.optimal
    assert (generated.optimal, generated.details) == (True, exact.details)


def test_surplus_rows_stay_out():
    rows = [["a", "b"]] * 20 + [["a"], ["b"]] * 20 + [["c"]] * 40
    result = unmine.hide(rows, ["a b"], support="20%", method="hybrid", margin=0, safety_margin=30)
    assert (result.audit.rows_added, result.audit.side_effects) == (1, 0)


def test_new_rows_are_scattered_and_reach_the_private_depth():
    rows = [["a", "b"]] * 300 + [["a"], ["b"], ["c"]] * 200
    result = unmine.hide(rows, ["a b"], support="20%", method="hybrid", margin="50%")
    (target,), size = result.solution.problem.targets, len(result.data)
    assert target.depth > 0
    assert target.limit_for(size - 1) < naive.count(result.data, "ab") == 300 <= target.limit_for(size)
    assert np.histogram(result.edits.new_places, 4, (0, len(rows)))[0].min() > result.audit.rows_added * Fraction(1, 6)


def test_a_fixed_count_is_refused():
    with pytest.raises(InputError, match="--support"):
        unmine.hide(TEN, ["b c"], min_count=3, method="hybrid")


def test_too_many_new_rows_are_refused():
    with pytest.raises(InputError, match="limit is 10,000,000"):
        unmine.hide(TEN, ["b c"], support="1/100000000", method="hybrid")


def test_a_negative_safety_margin_is_refused():
    with pytest.raises(InputError, match="--safety-margin"):
        unmine.hide(TEN, ["b c"], support="30%", method="hybrid", safety_margin=-1)
