import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from tests.methods.published.integer import twins
from tests.methods.published.integer.jobs import limits_of, problem_of, random_rows
from unmine.methods.published.integer.coefficients import coefficient
from unmine.methods.published.integer.constraint_removal import keep_longest_prefix
from unmine.methods.published.integer.inline import programs as module
from unmine.methods.published.integer.inline.method import inline
from unmine.methods.published.integer.victim_sets import list_victim_sets
from unmine.model.arrays import Sets


def test_the_published_example():
    rows = naive.baskets("ac acd cd b abcd d c ab")
    result = unmine.hide(rows, ["a b"], min_count=2, method="inline", margin=0)
    assert (result.audit.items_removed, result.audit.side_effects) == (1, 0)
    assert (result.optimal, result.details["relaxed"]) == (True, 0)


def check(job, margin=0):
    problem = problem_of(*job, margin)
    edits, limits = inline(problem, as_published=True), limits_of(problem)
    assert edits.facts.optimal
    assert (len(edits.removed), edits.facts.details["relaxed"]) == twins.inline(job[0], limits, problem.min_count)
    release = edits.apply(problem.baskets).to_lists()
    assert all(naive.count(release, secret) <= limit for secret, limit in limits.items())
    lost = twins.innocent(job[0], limits, problem.min_count).keys() - naive.frequent(release, problem.min_count).keys()
    assert bool(lost) == bool(edits.facts.details["relaxed"])


@given(strategies.jobs(["itemsets"]), st.sampled_from([0, "1/2"]))
def test_it_agrees_with_a_variable_a_cell(job, margin):
    check(job, margin)


@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_where_secrets_overlap_and_constraints_come_one_by_one(seed, monkeypatch):
    monkeypatch.setattr(module, "_BATCH", 1)
    check((random_rows(18, "abcdefg", 0.7, seed), ["ab", "bc", "cde"], {"min_count": 4}))


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_nothing_that_stays_lost_could_be_taken_back(seed):
    rows = random_rows(8, "abcdefg", 0.75, seed) * 2
    problem = problem_of(rows, ["ab", "cd", "ae"], {"min_count": 4})
    limits, edits = limits_of(problem), inline(problem)
    wanted = twins.innocent(rows, limits, 4).keys()

    def lost(made):
        return wanted - naive.frequent(made.apply(problem.baskets).to_lists(), 4).keys()

    assert edits.facts.optimal
    assert edits.facts.details["relaxed"] < inline(problem, as_published=True).facts.details["relaxed"]
    assert 0 < len(lost(edits)) <= len(lost(coefficient(problem)))
    kept = list(wanted - lost(edits))
    assert twins.fewest_removals(rows, limits, 4, kept) == len(edits.removed)
    assert all(twins.fewest_removals(rows, limits, 4, [*kept, itemset]) is None for itemset in lost(edits))


@pytest.mark.parametrize("limit", ["_MOST_VICTIM_SETS", "_WORK"])
def test_a_search_that_is_cut_short_hides_but_claims_no_proof(limit, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    secrets = ["a b", "c d", "e f", "a c", "b e"]
    result = unmine.hide(random_rows(60, "abcdefg", 0.7), secrets, min_count=15, method="inline", margin=0)
    assert result.audit.hidden
    assert not result.optimal


@given(st.lists(st.frozensets(st.integers(0, 5), min_size=1), min_size=1, max_size=4))
def test_the_ways_hold_a_part_of_every_removal_that_breaks_as_much(secrets):
    def broken(items):
        return [bool(secret & set(items)) for secret in secrets]

    (ways,), complete = list_victim_sets(Sets.of(secrets), Sets.of([range(len(secrets))]), 100)
    assert complete
    assert all(broken(ways[0]))
    for removal in naive.subsets(range(6)):
        assert any(set(way) <= removal and broken(way) == broken(removal) for way in [(), *ways])


@given(st.integers(0, 5000), st.integers(0, 5000))
def test_relaxing_takes_few_solves(feasible, more):
    tried = []

    def attempt(kept):
        tried.append(kept)
        return ("solution", kept) if kept <= feasible else None

    assert keep_longest_prefix(feasible + more, attempt) == ("solution", feasible)
    assert len(tried) <= 2 * feasible.bit_length() + 2
    assert not more or feasible + 1 in tried
