"""From some lines and a request to the best plan that a method finds for them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from unmine.audit.verdict import Tally
from unmine.io.dataset import Dataset
from unmine.job.attempts import Attempt, best_attempt, cheaper_lines, cheaper_margin
from unmine.job.audit import audit_solution
from unmine.job.layout_limits import solve_for
from unmine.job.paths import best_path_attempt, in_turns
from unmine.job.prepare import Request, prepare, tally
from unmine.job.sent import eased, settled
from unmine.job.suitability import require_suitable
from unmine.methods.method import Method
from unmine.model.lines import LineSource
from unmine.model.problem import Problem


@dataclass(frozen=True, eq=False)
class Planner:
    """A method with its parameters, and the dataset whose layout its edits must fit."""

    dataset: Dataset
    method: Method
    parameters: Mapping[str, Any]

    def plan(
        self,
        lines: LineSource,
        request: Request,
        counted: Tally | None = None,
        advises: bool = True,
        is_part: bool = False,
    ) -> Attempt:
        """The best attempt at hiding the request's secrets. Pass `counted` if they have been counted.

        If it `advises`, the notes say what would cost less. A plan that `is_part` of a job gives no figures for that.
        """
        if request.is_mixed:
            whole = pose(lines, request, counted)
            require_suitable(self.method, whole)
            return in_turns(lines, request, whole, partial(self.plan, advises=advises, is_part=True))

        def attempt(posed: Problem, **changed: Any) -> Attempt:
            solution = solve_for(self.dataset, eased(posed), self.method, {**self.parameters, **changed})
            return Attempt(solution, audit_solution(solution, lines, request.erase))

        problem = pose(lines, request, counted)
        solution, audit = (best_path_attempt if request.has_paths else best_attempt)(problem, attempt)
        if advises:
            cheaper = [] if is_part else cheaper_margin(problem, audit, partial(attempt, effort="fast"))
            solution = solution.noting(*cheaper_lines(problem, self.dataset.labels), *cheaper)
        return Attempt(solution, audit)


def pose(lines: LineSource, request: Request, counted: Tally | None = None) -> Problem:
    """The problem that a method is given, with what the sent baskets settle."""
    counted = counted or tally(lines, request, lines.baskets.names)
    return replace(prepare(lines, request, counted=counted), sent=settled(lines, counted, request))
