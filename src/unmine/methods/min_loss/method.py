"""`min-loss`, the default method. docs/min-loss.md explains each step."""

from unmine.methods.min_loss.optimiser import Optimiser
from unmine.methods.min_loss.rounds import Rounds
from unmine.methods.min_loss.search.restarts import Budget
from unmine.model.edits import Edits
from unmine.model.problem import Problem


def min_loss(problem: Problem, *, effort: str = "normal", time_limit: float | None = None) -> Edits:
    """Meet every constraint with the fewest side effects that the search finds, and with no needless edit.

    Parameters
    ----------
    effort
        `fast`, `normal` or `thorough`: each a fixed amount of work.
    time_limit
        Seconds to search, by the clock, in place of that work.
    """
    optimiser = Optimiser(problem, Budget.of(effort, time_limit))
    if problem.erasure or problem.allow_move:
        return Rounds(optimiser).run()
    optimiser.hide()
    return optimiser.edits()
