"""`min-loss`, the default method. docs/min-loss.md explains each step."""

from collections.abc import Collection

from unmine.errors import InputError
from unmine.methods.min_loss.optimiser import Optimiser
from unmine.methods.min_loss.paths.stages import hide_paths
from unmine.methods.min_loss.restoring.sweeps import restored
from unmine.methods.min_loss.rounds import Rounds
from unmine.methods.min_loss.savings import Allowance, cheapen
from unmine.methods.min_loss.search.restarts import Budget
from unmine.model.edits import Edits
from unmine.model.problem import Problem

_EXTRA_LOSS = "10%"


def min_loss(
    problem: Problem, *, effort: str = "normal", time_limit: float | None = None, extra_loss: str | int | None = None
) -> Edits:
    """Meet every constraint with the fewest side effects that the search finds, and with no needless edit.

    Parameters
    ----------
    effort
        `fast`, `normal` or `thorough`: each counts work, not seconds.
    time_limit
        Seconds to search, by the clock, in place of that work.
    extra_loss
        If lines have values: the further side effects, as a share or a number, that a cheaper release may have.
    """
    has_values = problem.lines.values is not None
    if extra_loss is not None and not has_values:
        raise InputError("--extra-loss trades side effects for money, so it needs --value.", "extra_loss")
    allowance = Allowance.parse(_EXTRA_LOSS if extra_loss is None else extra_loss)
    if problem.knowledge.paths:
        if extra_loss is not None:
            raise InputError("--extra-loss is not available for paths, where --value only breaks ties.", "extra_loss")
        return hide_paths(problem, Budget.of(effort, time_limit))
    optimiser = Optimiser(problem, Budget.of(effort, time_limit))

    def restore(thinned: Collection[int] = ()) -> None:
        if (problem.allow_add or problem.allow_move) and not optimiser.done:
            optimiser.best = restored(optimiser.best, thinned, effort, optimiser.random)

    if problem.erasure or problem.allow_move:
        (rounds := Rounds(optimiser)).run()
        if has_values:
            cheapen(optimiser, allowance, rounds.replan, rounds.edits_of)
        restore(rounds.thinned())
        return rounds.edits()
    optimiser.hide()
    if has_values:
        cheapen(optimiser, allowance, optimiser.correct, lambda draft: draft.edits)
    restore()
    return optimiser.edits()
