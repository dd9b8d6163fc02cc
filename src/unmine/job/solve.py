"""Running a method until every secret is at its depth in the release, and trusting nothing that it returns."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from unmine.audit.secrets import SecretStatus, check_secrets, measure, measure_groups
from unmine.errors import CannotHideError, InputError, option_name
from unmine.methods.method import Kind, Method
from unmine.methods.registry import all_methods
from unmine.model.arrays import among, distinct, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.problem import ALL_BASKETS, Groups, Problem, Target
from unmine.runtime import progress

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Solution:
    """Edits that hide every secret."""

    problem: Problem
    """As last solved: its depths may have been cut short, and its thresholds lowered."""
    edits: Edits
    release: Baskets
    groups: Groups | None
    """The release's."""
    notes: tuple[str, ...] = ()


def unsuitable(method: Method, problem: Problem) -> str | None:
    """Why the method cannot take this problem, if it cannot."""
    kinds: set[Kind] = {"rules" if secret.is_rule else "itemsets" for secret in problem.secrets}
    if missing := kinds - set(method.hides):
        able = [other.name for other in all_methods() if kinds <= set(other.hides)]
        return f"{method.name} cannot hide {missing.pop()}. Use --method {' or '.join(able[:3])}."
    if method.needs_share and any(target.support.share is None for target in problem.targets):
        return (
            f"{method.name} dilutes the secrets and leaves their counts, so it cannot hide them from --min-count. "
            "Use --support, or --method min-loss."
        )
    if not method.takes_constraints and (problem.keep or problem.locked or problem.groups):
        return f"{method.name} cannot honour --keep or --within. Use --method min-loss."
    return None


def solve(problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Hide at the drawn depths or, where the data cannot go so deep, at lesser ones."""
    if reason := unsuitable(method, problem):
        raise InputError(reason, "method")
    for name in parameters.keys() - method.parameters().keys():
        takes = ", ".join(option_name(known) for known in method.parameters()) or "none"
        raise InputError(f"{method.name} has no parameter {option_name(name)}. It takes: {takes}.", name)
    solution, lifted = at_some_depth(problem, lambda attempt: _solve_at_depth(attempt, method, parameters))
    return replace(solution, notes=margin_notes(solution.problem.targets, lifted))


def at_some_depth(problem: Problem, hide: Callable[[Problem], T]) -> tuple[T, bool]:
    """What `hide` makes of the drawn depths, or else of half of them, or of none; and whether they were lifted."""
    halved = _shallower(problem)
    attempts = list({each.targets: each for each in (problem, halved, _shallower(problem, to_zero=True))}.values())
    for place, attempt in enumerate(attempts[:-1]):
        with suppress(CannotHideError):
            return hide(attempt), place > 0
    return hide(attempts[-1]), len(attempts) > 1


def margin_notes(targets: Iterable[Target], lifted: bool) -> tuple[str, ...]:
    """Say so if the depths were `lifted`, or a threshold fell too low to leave room for one."""
    if lifted or any(target.depth >= target.support.count_for(target.size) for target in targets):
        return ("The margin was cut short: the data cannot go as deep as was drawn.",)
    return ()


def amended(solution: Solution, edits: Edits, note: str) -> Solution:
    """The solution with edits that a layout needed after the method's, checked again."""
    problem = solution.problem
    release = edits.apply(problem.baskets)
    if not len(release) or set(problem.locked) & set(edits.removed[:, 1].tolist()):
        raise CannotHideError("The secrets cannot be hidden in this file without removing what must be kept.")
    groups = problem.groups_after(edits)
    _check_kept(problem, release)
    require_hidden(check_secrets(release, problem.secrets, problem.thresholds, groups=groups))
    return Solution(problem, edits, release, groups, (*solution.notes, note))


def require_hidden(statuses: Iterable[SecretStatus]) -> None:
    for status in statuses:
        if not status.hidden:
            raise CannotHideError(f"{status.pattern} can be mined from the edited data. Nothing was released.")


def _shallower(problem: Problem, to_zero: bool = False) -> Problem:
    def lifted(target: Target) -> Target:
        full = problem.thresholds.confidence
        confidence = target.confidence and full and (full if to_zero else (full + target.confidence) / 2)
        return replace(target, depth=0 if to_zero else target.depth // 2, confidence=confidence)

    return replace(problem, targets=tuple(map(lifted, problem.targets)))


def _solve_at_depth(problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Emptied baskets lower the recipient's threshold, so solve again for it until it stops falling."""
    while True:
        progress.report("Hiding")
        edits = method.load()(problem, **parameters)
        check_edits(problem, method, edits)
        release = edits.apply(problem.baskets)
        if not len(release):
            raise CannotHideError("The secrets cannot be hidden without emptying every basket.")
        groups = problem.groups_after(edits)
        sizes = {ALL_BASKETS: len(release), **dict(enumerate(groups.sizes.tolist() if groups else ()))}
        unmet = _unmet(problem, release, groups)
        if not unmet:
            _check_kept(problem, release)
            return Solution(problem, edits, release, groups)
        targets = tuple(replace(each, size=min(each.size, sizes[each.group])) for each in problem.targets)
        if all(new.limit == old.limit for new, old in zip(targets, problem.targets, strict=True)):
            exposed = "; ".join(target.pattern.text(release.names) for target in unmet[:5])
            raise CannotHideError(f"{method.name} did not hide {exposed}. Nothing was released.")
        problem = replace(problem, targets=targets, size=min(problem.size, len(release)))


def _unmet(problem: Problem, release: Baskets, groups: Groups | None) -> list[Target]:
    measures = measure(release, problem.secrets, problem.thresholds)
    for part in measure_groups(release, problem.secrets, problem.thresholds, groups) if groups else ():
        measures += part
    return [
        target
        for target, after in zip(problem.targets, measures, strict=True)
        if not replace(target, size=after.baskets).is_met(after.count, after.antecedent_count)
    ]


def _check_kept(problem: Problem, release: Baskets) -> None:
    for pattern, after in zip(problem.keep, measure(release, problem.keep, problem.thresholds), strict=True):
        if not after.minable:
            raise CannotHideError(f"Hiding would lose {pattern.text(release.names)}, which must be kept.")


def check_edits(problem: Problem, method: Method, edits: object) -> None:
    """Refuse edits that make no sense, or that the method or the user did not allow."""
    if not isinstance(edits, Edits):
        raise CannotHideError(f"{method.name} returned a {type(edits).__name__}, not Edits.")
    if fault := _impossible(problem.baskets, edits) or _forbidden(problem, method, edits):
        raise CannotHideError(f"{method.name} {fault}. Nothing was released.")


def _impossible(baskets: Baskets, edits: Edits) -> str | None:
    rows, places = edits.changed_rows, edits.new_places
    items = np.concatenate([edits.removed[:, 1], edits.added[:, 1], edits.new_rows.indices])
    if (rows >= len(baskets)).any() or ((items < 0) | (items >= len(baskets.names))).any():
        return "edited a row or item that does not exist"
    held = baskets.cells(rows)
    if not among(pair_keys(*edits.removed.T), held).all() or among(pair_keys(*edits.added.T), held).any():
        return "removed an item that a basket lacks, or added one that it holds"
    if len(places) != len(edits.new_rows) or (np.diff(places, prepend=0, append=len(baskets)) < 0).any():
        return "did not give each new row a place, in ascending order"
    return "added an empty row" if (edits.new_rows.lengths == 0).any() else None


def _forbidden(problem: Problem, method: Method, edits: Edits) -> str | None:
    made = {
        "removes items": len(edits.removed),
        "adds items": len(edits.added),
        "adds rows": len(edits.new_rows),
    }
    if undeclared := [kind for kind, count in made.items() if count and kind not in method.edits]:
        return f"{undeclared[0]}, which it does not declare"
    if "removes items" in method.edits and not problem.allow_add and (made["adds items"] or made["adds rows"]):
        return "invented facts, which needs --allow-add"
    if problem.groups and made["adds rows"]:
        return "added rows, which belong to no group of --within"
    touched = distinct(np.concatenate([edits.removed[:, 1], edits.added[:, 1], edits.new_rows.indices]))
    return "touched an item that must be kept" if among(np.array(problem.locked, np.int64), touched).any() else None
