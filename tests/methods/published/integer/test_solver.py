"""What all the integer programs share: limits, proofs, messages and export."""

import highspy
import numpy as np
import pytest

import unmine
from tests.methods.published.integer.jobs import NAMES, TEN, random_rows
from unmine.errors import CannotHideError, InputError
from unmine.methods.highs import Program, Status
from unmine.methods.published.integer import solver as module
from unmine.methods.published.integer.solver import SolverLimits, solve_within


def covering(seed, blocks):
    random, program = np.random.default_rng(seed), Program()
    for _ in range(blocks):
        variables = program.add_variables(20, random.integers(5, 30, 20), 3)
        constraints = program.add_constraints(6, lower=random.integers(3, 15, 6))
        program.add_terms(constraints[:, None], variables, random.integers(0, 4, (6, 20)))
    return program


@pytest.mark.parametrize("core", [(0, 1), (2, 8), (100, 1000)])
@pytest.mark.parametrize("seed", range(8))
def test_a_core_bounds_the_optimum_and_proves_only_that(seed, core, monkeypatch):
    monkeypatch.setattr(module, "_CORE_VARIABLES", core)
    program = covering(seed, blocks=1 + seed % 3)
    outcome, optimum = solve_within(program, SolverLimits(200), np.ceil), round(program.solve().objective)
    constraints, variables, coefficients = program.terms()
    assert (np.bincount(constraints, coefficients * outcome.values[variables]) >= program.rows()[0]).all()
    assert outcome.bound - 1e-6 <= optimum <= outcome.objective
    assert outcome.status is not Status.OPTIMAL or outcome.objective == optimum
    assert outcome.status is Status.OPTIMAL or core[0] < 100


def test_infeasible_is_said_only_of_the_whole_program(monkeypatch):
    program = Program()
    program.add_terms(program.add_constraints(1, 3, 3), program.add_variables(3, [1, 5, 9], 2), 2)
    assert solve_within(program, SolverLimits(200)).status is Status.INFEASIBLE
    monkeypatch.setattr(module, "_CORE_VARIABLES", (0, 1))
    assert solve_within(program, SolverLimits(200)).status is Status.UNKNOWN


@pytest.mark.parametrize("ending", ["mps", "lp"])
@pytest.mark.parametrize("method", NAMES)
def test_the_exported_program_has_the_reported_optimum(method, ending, tmp_path):
    result = unmine.hide(TEN, ["a e", "b c"], support="30%", method=method, margin=0)
    result.export_model(tmp_path / f"model.{ending}")
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", 1)
    solver.readModel(str(tmp_path / f"model.{ending}"))
    solver.run()
    assert solver.getObjectiveValue() == pytest.approx(result.details["objective"])
    assert any("proved" in note for note in result.notes)


@pytest.mark.parametrize("method", NAMES)
def test_a_secret_that_is_hidden_already_needs_no_edit(method, tmp_path):
    result = unmine.hide(TEN, ["d f"], support="30%", method=method, allow_absent=True, allow_unchanged=True)
    assert (result.data, result.optimal, result.details["objective"]) == (TEN, True, 0)
    result.export_model(tmp_path / "model.mps")


@pytest.mark.parametrize("method", NAMES)
def test_with_no_solution_in_time_the_message_says_what_to_try(method):
    rows = random_rows(300, "abcdefgh", 0.6)
    with pytest.raises(CannotHideError, match="--time-limit"):
        unmine.hide(rows, ["a b", "b c", "c d", "a e"], support="20%", method=method, time_limit=1e-12)


@pytest.mark.parametrize("limit", [{"node_limit": 0}, {"node_limit": 1.5}, {"time_limit": 0}, {"time_limit": "soon"}])
@pytest.mark.parametrize("method", NAMES)
def test_a_bad_limit_is_refused(method, limit):
    with pytest.raises(InputError, match="-limit"):
        unmine.hide(TEN, ["b c"], support="30%", method=method, **limit)


@pytest.mark.parametrize("method", NAMES)
def test_rules_are_refused_with_a_method_that_takes_them(method):
    with pytest.raises(InputError, match="min-loss"):
        unmine.hide(TEN, ["b ==> c"], support="30%", confidence="50%", method=method)


@pytest.mark.parametrize("method", NAMES[:-1])
def test_edits_are_spread_over_equal_rows_and_repeatable(method):
    rows = [["a", "b", "c"]] * 800
    first, again = (unmine.hide(rows, ["a b"], min_count=600, method=method).edits for _ in range(2))
    assert np.array_equal(first.removed, again.removed)
    assert np.histogram(first.changed_rows, 4, (0, 800))[0].min() > 25


@pytest.mark.parametrize("scenario", ["mushroom500-2", "mushroom500-5"])
def test_inline_and_hybrid_lose_less_than_max_accuracy(shared, scenario):
    source = unmine.read(shared / "data" / "mushroom500.dat")
    job = {"secrets": shared / "bench" / "sensitive" / f"{scenario}.txt", "support": "100/500"}
    plain, inline, hybrid = (
        unmine.hide(source, **job, method=method, margin=0).audit.side_effects
        for method in ("max-accuracy", "inline", "hybrid")
    )
    assert max(inline, hybrid) < plain
