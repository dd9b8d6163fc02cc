"""Every built-in method keeps the contract, and the checks catch methods that break it."""

import random
from dataclasses import replace

import pytest

from unmine import Edits, Method
from unmine.methods.registry import all_methods
from unmine.testing import check_method, checks_for, run_check


@pytest.mark.parametrize(
    ("method", "check"),
    [pytest.param(m, check, id=f"{m.name}-{check.__name__}") for m in all_methods() for check in checks_for(m)],
)
def test_built_in_method(method, check, capfd):
    run_check(check, method)
    assert capfd.readouterr() == ("", "")  # The solver can print without going through Python.


def sound(problem, *, order=None):
    cells = []
    for target in problem.targets:
        rows = [row for row, items in enumerate(problem.baskets) if set(target.pattern.items) <= set(items)]
        rows = (order or problem.random().permutation)(rows)
        cells += [(row, target.pattern.items[-1]) for row in rows[: target.need]]
    return Edits(cells)


def talkative(problem):
    print("hiding")
    return sound(problem)


def meddling(problem):
    problem.knowledge.itemsets.counts[1] += 1
    return sound(problem)


def ignoring(change):
    return lambda problem: sound(replace(problem, targets=tuple(change(problem, each) for each in problem.targets)))


def test_a_sound_function_and_a_name_pass():
    check_method(sound)
    check_method("max-min-1")


@pytest.mark.parametrize(
    ("function", "check"),
    [
        (lambda problem: Edits(), "check_hides_every_secret"),
        (lambda problem: Edits(new_rows=[[0]], new_places=[0]), "check_makes_only_declared_edits"),
        (lambda problem: sound(problem, order=lambda rows: random.sample(rows, len(rows))), "check_is_deterministic"),
        (lambda problem: sound(problem, order=sorted), "check_spreads_its_edits"),
        (ignoring(lambda _, target: replace(target, depth=0)), "check_honours_depths"),
        (ignoring(lambda job, target: replace(target, support=job.thresholds.support)), "check_honours_own_thresholds"),
        (ignoring(lambda job, target: replace(target, size=len(job.baskets))), "check_allows_for_emptied_baskets"),
        (lambda problem: Edits([(0, problem.baskets[0][0])]), "check_leaves_hidden_secrets_alone"),
        (talkative, "check_prints_nothing"),
        (meddling, "check_leaves_the_problem_alone"),
    ],
)
def test_a_faulty_method_is_caught(function, check):
    with pytest.raises(AssertionError, match=f"faulty fails {check}"):
        check_method(Method(name="faulty", summary="", source="", function=function))
