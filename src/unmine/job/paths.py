"""Jobs with paths: planning again while one shows, and taking turns with the unordered secrets."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from unmine.audit.path_recipients import PathPanel
from unmine.errors import CannotHideError
from unmine.job.attempts import Attempt
from unmine.job.audit import audit_solution
from unmine.job.erasure import CAUTIONS
from unmine.job.path_goals import goal_sequences, with_path_goals
from unmine.job.prepare import Request
from unmine.job.solution import Solution, check_kept, require_erased
from unmine.model.edits import Edits, Facts
from unmine.model.lines import LineSource
from unmine.model.problem import Problem
from unmine.model.thresholds import USUAL_MARGIN
from unmine.patterns.sequences.counting import order_link
from unmine.report import wording

_MOST_PLANS = 8
_MOST_TURNS = 8


def best_path_attempt(problem: Problem, attempt: Callable[[Problem], Attempt]) -> Attempt:
    """A path that still shows, or stands out where going deeper helps, is drawn again with more caution."""
    levels: Counter[int] = Counter()
    for plans in range(_MOST_PLANS):
        solution, audit = found = attempt(problem)
        if not problem.erases_paths:
            return found
        release = goal_sequences(problem, solution.lines)
        showing = [place for place, each in enumerate(problem.secrets) if order_link(release, each).shows]
        again = set(showing)
        if plans + 1 < len(CAUTIONS) and audit.ordered:
            again.update(PathPanel(audit.ordered.release, audit.secrets, audit.thresholds).too_high)
        if not again:
            return Attempt(solution.noting(*_cheaper(found)), audit)
        levels.update(again)
        problem = with_path_goals(solution.problem, {place: levels[place] for place in again}, release)
        problem = replace(problem, start=solution.edits)
    raise _still_shows(audit.secrets[showing[0]].pattern)


def _still_shows(pattern: str) -> CannotHideError:
    fault = f"{pattern} stays far commoner than its items in any order."
    return CannotHideError(
        f"{fault} Relax --keep or, for less protection, pass --margin {USUAL_MARGIN}. Nothing was released."
    )


def _cheaper(found: Attempt) -> list[str]:
    deep = [
        each.pattern
        for each in found.audit.secrets
        if each.link_before and each.link_before.shows and 2 * each.after.count < each.after.threshold
    ]
    if not deep or not found.audit.lost:
        return []
    return [
        f"Taken far under the threshold, to be no commoner than the same items in any order: {wording.some(deep)}. "
        f"--margin {USUAL_MARGIN} loses less, but leaves that order plain to anyone who mines lower."
    ]


def in_turns(
    lines: LineSource, request: Request, whole: Problem, plan: Callable[[LineSource, Request], Attempt]
) -> Attempt:
    """Hide the paths, and then the unordered secrets in what is left, until neither has undone the other."""
    paths, others = (_of_kind(request, are_paths) for are_paths in (True, False))
    edits, notes, now = Edits(), list[str](), lines
    for _ in range(_MOST_TURNS):
        for step in (each for each in (paths, others) if each.secrets):
            part = plan(now, step).solution
            notes += [*part.notes, *part.edits.facts.notes]
            edits = edits.then(part.edits, lines.baskets).with_facts(Facts())
            now = (solution := Solution(whole, edits, tuple(dict.fromkeys(notes)))).lines
        audit = audit_solution(solution, lines, request.erase)
        # What was sent may keep a link showing, and each plan has judged that for itself.
        if all(each.passes and not (request.erase and each.shows and not whole.sent) for each in audit.secrets):
            check_kept(solution)
            require_erased(whole, solution.links)
            return Attempt(solution, audit)
    raise CannotHideError(
        "Hiding the paths and the other secrets keeps exposing one or the other. Nothing was released."
    )


def _of_kind(request: Request, are_paths: bool) -> Request:
    secrets = tuple(each for each in request.secrets if bool(each.order) == are_paths)
    policies = tuple(each for each in request.policies if bool(each.order) == are_paths)
    return replace(request, secrets=secrets, policies=policies, allow_move=request.allow_move and are_paths)
