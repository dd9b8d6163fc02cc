"""The methods that choose whole rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from tests.methods.published.integer import twins
from tests.methods.published.integer.jobs import NINE, limits_of, problem_of
from unmine.methods.published.integer.coefficients import (
    coefficient,
    heuristic_coefficient,
    heuristic_costs,
    plain_costs,
)
from unmine.methods.published.integer.cover import CoverProgram
from unmine.methods.published.integer.max_accuracy import border_max_accuracy, max_accuracy
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.methods.published.integer.solver import SolverLimits
from unmine.model.arrays import Sets

jobs = strategies.jobs(["itemsets"], strategies.rows(max_rows=20, min_rows=3))
margins = st.sampled_from([0, "1/2"])


def victims_by_row(problem, sensitive, tie_rank=None):
    """The victims that the coefficient methods draw."""
    found = [[] for _ in range(len(problem.baskets))]
    victims = sensitive.victims(sensitive.kinds.labels, problem.random(), tie_rank)
    for row, item in sensitive.removals(np.arange(len(victims)), victims).tolist():
        found[row].append(problem.baskets.names[item])
    return found


def check(problem, edits, objective):
    assert edits.facts.optimal
    assert edits.facts.details["objective"] == pytest.approx(objective, abs=1e-5)
    release = edits.apply(problem.baskets).to_lists()
    assert all(naive.count(release, secret) <= limit for secret, limit in limits_of(problem).items())


def test_the_published_example_of_max_accuracy():
    result = unmine.hide(NINE, ["a b", "b c", "c d"], min_count=3, method="max-accuracy", margin=0)
    assert (result.details["objective"], result.audit.rows_changed, result.optimal) == (5, 5, True)


def test_the_published_example_of_coefficient():
    problem = problem_of(NINE, ["ab", "bc", "cd"], {"min_count": 3})
    sensitive = SensitiveRows.of(problem)
    cells, costs = sensitive.cells, plain_costs(problem, sensitive)
    named = zip(cells.owners.tolist(), np.take(problem.baskets.names, cells.indices), strict=True)
    cost_of = dict(zip(named, costs, strict=True))
    victims = ["ca", "c", "a", "c", "a", "c", "b", "c", "c"]
    coefficients = [sum(cost_of[row, item] for item in items) for row, items in enumerate(victims)]
    assert coefficients == [11, 3, 3, 4, 3, 2, 1, 5, 3]
    rows, facts = CoverProgram(sensitive, np.array(coefficients)).choose("", "", SolverLimits(1), problem.random())
    assert facts.details["objective"] == sum(coefficients[row] for row in rows) == 16


@given(jobs, margins)
def test_max_accuracy_agrees_with_a_variable_a_row(job, margin):
    rows, problem = job[0], problem_of(*job, margin)
    edits = max_accuracy(problem)
    check(problem, edits, twins.cheapest_rows(rows, limits_of(problem), [1] * len(rows)))
    assert len(edits.changed_rows) == edits.facts.details["objective"]


@given(jobs, margins)
def test_border_max_accuracy_agrees_with_a_variable_a_row(job, margin):
    (rows, secrets, _), problem = job, problem_of(*job, margin)
    keep = twins.innocent(rows, secrets, problem.min_count)
    spare = {x: keep[x] - problem.min_count for x in twins.positive_border(keep)}
    edits = border_max_accuracy(problem)
    check(problem, edits, twins.cheapest_rows(rows, limits_of(problem), [1] * len(rows), spare))
    chosen = [rows[row] for row in edits.changed_rows]
    excess = [max(0, naive.count(chosen, x) - most) for x, most in spare.items()]
    assert edits.facts.details == {
        "objective": len(chosen) + len(rows) * sum(excess),
        "relaxed": sum(map(bool, excess)),
    }


@given(jobs, margins)
def test_coefficient_agrees_with_a_variable_a_row(job, margin):
    (rows, secrets, _), problem = job, problem_of(*job, margin)
    victims = victims_by_row(problem, SensitiveRows.of(problem))
    costs = []
    for row, own in zip(rows, victims, strict=True):
        assert twins.is_victim_list(own, [secret for secret in secrets if secret <= set(row)])
        costs.append(twins.coefficient(rows, secrets, problem.min_count, row, own))
    edits = coefficient(problem)
    check(problem, edits, twins.cheapest_rows(rows, limits_of(problem), costs))
    removed = {(row, problem.baskets.names[item]) for row, item in edits.removed.tolist()}
    assert removed == {(row, item) for row in edits.changed_rows.tolist() for item in victims[row]}


@given(jobs, margins)
def test_heuristic_coefficient_agrees_with_a_variable_a_row(job, margin):
    (rows, secrets, _), problem = job, problem_of(*job, margin)
    sensitive, keep = SensitiveRows.of(problem), twins.innocent(rows, secrets, problem.min_count)
    costs = []
    for row, own in zip(rows, victims_by_row(problem, sensitive, heuristic_costs(problem, sensitive)[1]), strict=True):
        tie_rank = {item: (len(twins.hit(row, item, keep)), -naive.count(rows, [item])) for item in row}
        assert twins.is_victim_list(own, [secret for secret in secrets if secret <= set(row)], tie_rank.get)
        costs.append(twins.heuristic_coefficient(rows, limits_of(problem), problem.min_count, row, own))
    check(problem, heuristic_coefficient(problem), twins.cheapest_rows(rows, limits_of(problem), costs))


def test_rows_that_cost_nothing_are_not_edited_needlessly():
    rows = naive.baskets("ab ac ad ae af g")
    assert unmine.hide(rows, ["a"], min_count=4, method="coefficient", margin=0).audit.items_removed == 2


def test_tied_victims_are_drawn_by_lot():
    result = unmine.hide([["a", "b"]] * 400, ["a b"], min_count=100, method="max-accuracy", margin=0)
    assert np.bincount(result.edits.removed[:, 1]).min() > 100


@given(st.lists(st.tuples(st.frozensets(st.integers(0, 3)), st.integers(-1, 1))))
def test_classes_merge_exactly_the_equal_rows(rows):
    classes = RowClasses.of(Sets.of(row for row, _ in rows), np.array([tag for _, tag in rows], np.int64))
    assert classes.first[classes.labels].tolist() == [rows.index(row) for row in rows]
