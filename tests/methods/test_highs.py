from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest

from unmine.errors import InputError, UnmineError
from unmine.methods.highs import Master, Program, Status
from unmine.model.arrays import Sets


def triangle():
    """Cover the edges of a triangle with its corners: 2 of them, or 1.5 in the relaxation."""
    program = Program()
    corners, edges = program.add_variables(3, cost=1), program.add_constraints(3, lower=1)
    program.add_terms(edges, corners)
    program.add_terms(edges, np.roll(corners, 1))
    return program


def test_an_optimum_is_whole_and_bounded():
    outcome = triangle().solve()
    assert (outcome.status, outcome.objective, outcome.bound) == (Status.OPTIMAL, 2, 2)
    assert sorted(outcome.values) == [0, 1, 1]


def test_the_relaxation_has_prices():
    program = triangle()
    program.add_terms(0, program.add_variables(1, cost=2))
    outcome = program.solve(relax=True)
    assert outcome.objective == pytest.approx(1.5)
    assert outcome.duals == pytest.approx([0.5] * 3)
    assert outcome.reduced_costs == pytest.approx([0, 0, 0, 1.5])


def test_an_infeasible_program_has_no_values():
    program = triangle()
    program.add_terms(program.add_constraints(1, upper=1), np.arange(3))
    outcome = program.solve()
    assert (outcome.status, outcome.values) == (Status.INFEASIBLE, None)


@pytest.mark.parametrize(("lower", "status"), [(0, Status.OPTIMAL), (1, Status.INFEASIBLE)])
def test_a_program_with_no_variables(lower, status):
    program = Program()
    program.add_constraints(1, lower=lower)
    assert program.solve().status is status


def test_terms_in_one_place_add_up():
    program = Program()
    program.add_terms(program.add_constraints(1, lower=6), program.add_variables(1, cost=1, upper=9), [1, 2])
    assert program.solve().values.tolist() == [2]


def test_a_misspelt_option_is_refused():
    with pytest.raises(InputError, match="mip_max_nods"):
        triangle().solve(mip_max_nods=1)


@pytest.mark.parametrize("ending", ["mps", "lp"])
def test_a_written_model_has_the_same_optimum(tmp_path, ending):
    triangle().write(tmp_path / f"model.{ending}")
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", 1)
    solver.readModel(str(tmp_path / f"model.{ending}"))
    solver.run()
    assert solver.getObjectiveValue() == 2


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.mps or \.lp"):
        triangle().write(tmp_path / "model.txt")


def test_a_master_takes_new_columns():
    master = Master(triangle())
    assert master.solve()[0].objective == pytest.approx(1.5)
    master.add_columns(np.array([1]), Sets.of([[0, 1, 2]]))
    assert master.solve()[0].values == pytest.approx([0, 0, 0, 1])


def test_the_user_s_own_solves_may_have_other_thread_counts(tmp_path):
    triangle().write(tmp_path / "model.lp")

    def solve_with_two_threads():
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("threads", 2)
        solver.readModel(str(tmp_path / "model.lp"))
        return solver.run()

    def take_turns():
        assert triangle().solve().objective == 2
        assert solve_with_two_threads() == highspy.HighsStatus.kOk
        assert triangle().solve().objective == 2
        assert Master(triangle()).solve()[0].objective == pytest.approx(1.5)

    with ThreadPoolExecutor(1) as fresh:  # Other tests have fixed this thread's count.
        fresh.submit(take_turns).result()


def test_a_solver_that_fails_is_not_taken_for_one_at_its_limit(monkeypatch):
    monkeypatch.setattr(highspy.Highs, "run", lambda solver: highspy.HighsStatus.kError)
    with pytest.raises(UnmineError, match="HiGHS solver failed"):
        triangle().solve()


def test_a_limit_is_no_failure():
    assert triangle().solve(time_limit=0, presolve="off").status is Status.UNKNOWN
