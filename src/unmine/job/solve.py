"""Running a method until every secret is at its depth in every view, and trusting nothing that it returns."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from unmine.audit.verdict import SecretStatus, Tally, check_secrets
from unmine.errors import CannotHideError, InputError, option_name
from unmine.job.edit_checks import check_edits
from unmine.job.path_keep import check_kept_paths
from unmine.job.prepare import draw_target, draw_targets
from unmine.methods.method import Kind, Method
from unmine.methods.min_loss import MIN_LOSS
from unmine.methods.registry import all_methods
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.links import Links
from unmine.model.measures import ViewCounts
from unmine.model.pattern import unordered
from unmine.model.problem import Groups, Problem
from unmine.model.views import PLAIN, View
from unmine.patterns.knowledge import knowledge_to_keep, mine_within_budget
from unmine.patterns.link_counts import count_links, shifted_links
from unmine.patterns.view_counts import judged, measure, sum_views
from unmine.runtime import progress

_KINDS: dict[str, Kind] = {
    "itemset": "itemsets",
    "link": "itemsets",
    "rule": "rules",
    "path": "paths",
    "path rule": "path rules",
}


@dataclass(frozen=True, eq=False)
class Solution:
    """Edits, and what they make of a problem's lines."""

    problem: Problem
    """As last solved: its depths may have been cut short, and its thresholds lowered."""
    edits: Edits
    notes: tuple[str, ...] = ()

    @cached_property
    def lines(self) -> Lines:
        return self.problem.lines.edited(self.edits)

    @cached_property
    def counts(self) -> dict[View, ViewCounts]:
        """The secrets in each view of the whole release."""
        problem, views = self.problem, self.problem.views
        sums = sum_views(self.lines, views)
        if problem.is_excerpt:
            before = sum_views(problem.lines, views)
            sums = {view: problem.counts[view].sums + -before[view] + sums[view] for view in views}
        return judged(views, sums, problem.secrets, problem.thresholds)

    @cached_property
    def links(self) -> Links:
        problem = self.problem
        after = count_links(self.lines, query := problem.links[PLAIN].query)
        return shifted_links(problem.links, count_links(problem.lines, query), after) if problem.is_excerpt else after

    @property
    def tally(self) -> Tally:
        return Tally(self.counts, self.links)

    @property
    def size(self) -> int:
        """The release's baskets."""
        return self.counts[PLAIN].whole

    def noting(self, *notes: str) -> "Solution":
        noted = replace(self, notes=(*self.notes, *notes))
        vars(noted).update({name: vars(self)[name] for name in ("lines", "counts", "links") if name in vars(self)})
        return noted


def unsuitable(method: Method, problem: Problem) -> str | None:
    """Why the method cannot take this problem, if it cannot."""
    kinds = {_KINDS[secret.kind] for secret in problem.secrets}
    if missing := kinds - set(method.hides):
        able = [other.name for other in all_methods() if kinds <= set(other.hides)]
        return f"{method.name} cannot hide {missing.pop()}. Use --method {' or '.join(able[:3])}."
    if not method.plans_views and (problem.erasure or problem.erases_paths or problem.allow_move):
        return f"{method.name} cannot take links, --margin auto or --allow-move. Use --method min-loss."
    if not method.plans_views and problem.sent:
        return f"{method.name} would edit baskets that were sent. With --sent, use --method min-loss."
    if method.needs_share and any(target.support.share is None for target in problem.targets):
        return (
            f"{method.name} dilutes the secrets and leaves their counts, so it cannot hide them from --min-count. "
            "Use --support, or --method min-loss."
        )
    if problem.thresholds.max_gap is not None and problem.knowledge.paths and not method.takes_constraints:
        return f"{method.name} cannot honour --max-gap. Use --method min-loss."
    if method.needs_single_steps and problem.sequences.shares_steps:
        return f"{method.name} takes only one item a step. Use --method min-loss or hh."
    regrouped = any(view.within or view.basket for view in problem.counts)
    if not method.takes_constraints and (problem.keep or problem.locked or regrouped):
        return f"{method.name} cannot honour --keep, --within or --also-basket. Use --method min-loss."
    return None


def solve(problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Edits that hide every secret in every view."""
    if reason := unsuitable(method, problem):
        raise InputError(reason, "method")
    for name in parameters.keys() - method.parameters().keys():
        if name == "as_published":
            fault = f"{method.name} has no paper that it could follow to the letter."
            raise InputError(f"{fault} Leave out --as-published, or use a method such as inline or fhsar.", name)
        takes = ", ".join(option_name(known) for known in method.parameters()) or "none"
        raise InputError(f"{method.name} has no parameter {option_name(name)}. It takes: {takes}.", name)
    if method.plans_views or len(problem.counts) == 1:
        return _at_some_depth(problem, method, parameters)
    return _completed(problem, _at_some_depth(_narrowed(problem), method, parameters), method)


def amended(solution: Solution, edits: Edits, *notes: str) -> Solution:
    """The solution with other edits, checked again."""
    changed = Solution(solution.problem, _settled(solution.problem, edits), (*solution.notes, *notes))
    check_kept(changed)
    require_hidden(check_secrets(changed.lines.names, changed.tally))
    require_erased(changed.problem, changed.links)
    return changed


def _settled(problem: Problem, edits: Edits) -> Edits:
    return edits if problem.lines.times is None else edits.settled(problem.sequences)


def require_hidden(statuses: Iterable[SecretStatus]) -> None:
    for status in statuses:
        if not status.passes:
            where = "" if status.plainly_exposed else f" ({status.exposed_in[0]})"
            raise CannotHideError(f"{status.pattern} can be mined from the edited data{where}. Nothing was released.")


def require_erased(problem: Problem, links: Links) -> None:
    for view, counts in links.items() if problem.erasure else ():
        for secret, group in counts.showing():
            if problem.sent and problem.sent.excuses(counts, secret, group):
                continue
            if problem.erasure and secret in problem.erasure.splits:
                where = f" ({text})" if (text := view.describe(group)) else ""
                fault = f"The link in {problem.secrets[secret].text(problem.baskets.names)} still shows{where}."
                raise CannotHideError(
                    f"{fault} Try --effort thorough or, for less protection, --margin 10%. Nothing was released."
                )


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
        solution = Solution(problem, _settled(problem, edits))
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


def check_kept(solution: Solution) -> None:
    problem = solution.problem
    if not problem.keep:
        return
    check_kept_paths(problem, solution.lines)
    keep = unordered(problem.keep)
    counted = (problem.population, problem.baskets, solution.lines.baskets)
    for pattern, whole, old, new in zip(
        keep, *(measure(each, keep, problem.thresholds) for each in counted), strict=True
    ):
        count, left = (
            whole.count - old.count + new.count,
            whole.antecedent_count - old.antecedent_count + new.antecedent_count,
        )
        if not replace(whole, count=count, antecedent_count=left, baskets=solution.size).minable:
            raise CannotHideError(f"Hiding would lose {pattern.text(problem.baskets.names)}, which must be kept.")
