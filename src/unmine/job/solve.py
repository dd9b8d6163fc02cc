"""Running a method until every secret is at its depth in every view, and trusting nothing that it returns."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from unmine.errors import CannotHideError
from unmine.job.edit_checks import check_edits
from unmine.job.prepare import draw_target, draw_targets
from unmine.job.solution import Solution, amended, check_kept, require_erased, settled_edits
from unmine.job.suitability import require_suitable
from unmine.methods.method import Method
from unmine.methods.min_loss import MIN_LOSS
from unmine.model.constraints import Target
from unmine.model.edits import Facts
from unmine.model.measures import ViewCounts
from unmine.model.problem import Groups, Problem
from unmine.model.views import PLAIN
from unmine.patterns.knowledge import knowledge_to_keep, mine_within_budget
from unmine.runtime import progress


def solve(problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Edits that hide every secret in every view."""
    require_suitable(method, problem, parameters)
    if problem.allow_move and not problem.exchanges and method is MIN_LOSS:
        return _moved_or_removed(problem, parameters)
    if method.plans_views or len(problem.counts) == 1:
        return _at_some_depth(problem, method, parameters)
    return _completed(problem, _at_some_depth(_narrowed(problem), method, parameters), method)


def _moved_or_removed(problem: Problem, parameters: Mapping[str, Any]) -> Solution:
    """The search for moves can get stuck where removals alone succeed. Their bound holds for removals alone."""
    with suppress(CannotHideError):
        return _at_some_depth(problem, MIN_LOSS, parameters)
    removed = _at_some_depth(replace(problem, allow_move=False, start=None), MIN_LOSS, parameters)
    edits = removed.edits.with_facts(Facts(notes=removed.edits.facts.notes))
    return Solution(replace(removed.problem, allow_move=True), edits, removed.notes)


def _narrowed(problem: Problem) -> Problem:
    """What a method that knows only baskets can be asked: the plain view, and the groups of one column."""
    split = next((view for view in problem.counts if view.within and view.whole.is_plain), None)
    targets = tuple(target for target in problem.targets if target.view.is_plain)
    narrow = replace(problem, counts={PLAIN: problem.counts[PLAIN]}, targets=targets)
    if split is None or split.within is None:
        return narrow
    counts, column = problem.counts[split], problem.lines.attributes[split.within]
    codes, names = column.codes[: len(problem.baskets)], tuple(column.values)
    return replace(
        narrow,
        counts=narrow.counts | {split: counts},
        targets=(*targets, *draw_targets(counts, problem.margin, problem.seed, every=True)),
        groups=Groups(
            column.name, np.where(codes < 0, len(names), codes), names + ("(blank)",) * bool(codes.min() < 0)
        ),
    )


def _completed(problem: Problem, narrow: Solution, method: Method) -> Solution:
    """Have `min-loss` go on from a method's release, if a view that the method cannot see still shows a secret."""
    solution = Solution(replace(problem, size=narrow.problem.size), narrow.edits, narrow.notes)
    exposed = [view.describe() for view, counts in solution.counts.items() if counts.minable.any()]
    if not exposed:
        return solution
    release, known = solution.lines.baskets, problem.knowledge
    confidence = None if known.rules is None else problem.thresholds.confidence
    mined = mine_within_budget(
        release, problem.thresholds.support.count_for(len(release)), confidence, known.max_length
    )
    rest = replace(
        problem,
        lines=solution.lines,
        population=release,
        counts=solution.counts,
        links=solution.links,
        targets=tuple(
            t for each in solution.counts.values() for t in draw_targets(each, problem.margin, problem.seed, False)
        ),
        knowledge=replace(knowledge_to_keep(mined, problem.secrets, known.protects_itemsets), paths=known.paths),
        size=len(release),
        allow_add=False,
    )
    edits = narrow.edits.then(_at_some_depth(rest, MIN_LOSS, {"effort": "fast"}).edits, problem.baskets)
    note = f"{method.name} left a secret minable with {'; '.join(exposed)}, so min-loss hid it there too."
    return amended(solution, edits.with_facts(replace(edits.facts, optimal=False)), note)


def _at_some_depth(problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Hide at the drawn depths or, where the data cannot go so deep, at half of them, or at none."""
    attempts = {each.targets: each for each in (problem, _shallower(problem), _shallower(problem, to_zero=True))}
    *deeper, last = attempts.values()
    for attempt in deeper:
        with suppress(CannotHideError):
            return _noting_margin(_solve_at_depth(attempt, method, parameters), lifted=attempt is not deeper[0])
    return _noting_margin(_solve_at_depth(last, method, parameters), lifted=bool(deeper))


def _noting_margin(solution: Solution, lifted: bool) -> Solution:
    """Say so if the depths were `lifted`, or a threshold fell too low to leave room for one."""
    if lifted or any(target.depth >= target.support.count_for(target.size) for target in solution.problem.targets):
        return solution.noting("The margin was cut short: the data cannot go as deep as was drawn.")
    return solution


def _shallower(problem: Problem, to_zero: bool = False) -> Problem:
    """The problem with each target at half its depth, or at none."""

    def lifted(target: Target) -> Target:
        full = problem.thresholds.confidence
        confidence = target.confidence and full and (full if to_zero else (full + target.confidence) / 2)
        return replace(target, depth=0 if to_zero else target.depth // 2, confidence=confidence)

    return replace(problem, targets=tuple(map(lifted, problem.targets)))


def _solve_at_depth(problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Emptied baskets lower the recipient's thresholds, so solve again for those until they stop falling."""
    if method is MIN_LOSS and not problem.knowledge.paths:
        from unmine.methods.min_loss.model.emptying import at_expected_size

        problem = at_expected_size(problem)
    while True:
        progress.report("Hiding")
        edits = method.load()(problem, **parameters)
        check_edits(problem, method, edits)
        solution = Solution(problem, settled_edits(problem, edits))
        if not solution.size:
            raise CannotHideError("The secrets cannot be hidden without emptying every basket.")
        now = [_measured(target, solution.counts[target.view]) for target in problem.targets]
        unmet, fresh = [each for each in now if not each.is_met(each.count, each.antecedent_count)], _surfaced(solution)
        if not unmet and not fresh:
            check_kept(solution)
            if problem.erasure and not problem.exchanges:  # Chance is what it was only once the values are back.
                require_erased(problem, solution.links)
            return solution
        pairs = list(zip(problem.targets, now, strict=True))
        targets = [
            replace(old, size=new.size, support=new.support) if new.limit < old.limit else old for old, new in pairs
        ]
        if not fresh and targets == list(problem.targets):
            exposed = "; ".join(dict.fromkeys(target.pattern.text(problem.baskets.names) for target in unmet[:5]))
            raise CannotHideError(f"{method.name} did not hide {exposed}. Nothing was released.")
        problem = replace(problem, targets=(*targets, *fresh), size=min(problem.size, solution.size))


def _measured(target: Target, counts: ViewCounts) -> Target:
    """The target with the release's figures."""
    now = counts.measure(counts.sums.places[target.group_name], target.phrase)
    return replace(
        target, count=now.count, antecedent_count=now.antecedent_count, size=now.baskets, support=now.support
    )


def _surfaced(solution: Solution) -> list[Target]:
    """Targets for the groups that had none, and in which a lowered threshold has made a secret minable."""
    problem, found = solution.problem, []
    known = {(target.view, target.group_name, target.phrase) for target in problem.targets}
    for view, after in solution.counts.items():
        before = problem.counts[view]
        for group, phrase in np.argwhere(after.minable).tolist():
            if problem.sent and problem.sent.gives_up(view, after.phrases[phrase].secret):
                continue
            if (view, name := after.sums.groups[group], phrase) not in known:
                target = draw_target(before, before.sums.places[name], phrase, Fraction(0), problem.seed)
                found.append(replace(target, size=int(after.sizes[group])))
    return found
