"""Hiding policies. What one stands for depends on the release, so a job goes in steps until none finds an instance."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unmine.audit.policies import exposing
from unmine.errors import CannotHideError, InputError
from unmine.job.attempts import Attempt
from unmine.job.audit import audit_solution
from unmine.job.edit_checks import check_edits
from unmine.job.instances import as_secrets, with_policies
from unmine.job.planner import Planner, pose
from unmine.job.prepare import Request, job_seed
from unmine.job.solve import Solution, amended
from unmine.job.table_policies import coarse_columns, deal_cells
from unmine.methods.min_loss import MIN_LOSS
from unmine.methods.min_loss.scatter import Blame, Blamed, deal, movable
from unmine.model.arrays import Ints, distinct, pair_keys, pairs_of
from unmine.model.edits import Edits, Facts
from unmine.model.lines import NEW, Lines
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.problem import move_strata
from unmine.model.scan import Scan
from unmine.model.views import View
from unmine.patterns.survey import Survey, Surveyor
from unmine.runtime import progress
from unmine.runtime.threads import in_parallel

_MOST_STEPS = 20
_MOST_ROUNDS = 500
"""The most rounds of removing the lines behind the links of `term ~ *`."""
_AT_ONCE = 2
"""The views for which lines are removed in one round."""
_MOVING_ROUNDS = 25
"""So many rounds first deal the lines again instead, if they may be moved."""


@dataclass(frozen=True, eq=False)
class _Stage:
    """The original, and the edits so far."""

    original: Lines
    asked: Request
    random: np.random.Generator
    edits: Edits = field(default_factory=Edits)

    @property
    def is_edited(self) -> bool:
        return bool(len(self.edits.touched_rows) or len(self.edits.withheld) or len(self.edits.new_rows))

    @cached_property
    def lines(self) -> Lines:
        return self.original.edited(self.edits) if self.is_edited else self.original

    @cached_property
    def request(self) -> Request:
        """The request for a further step, which starts from the edited baskets."""
        kinds = self.asked.basket_kinds
        return replace(
            self.asked, basket_kinds=kinds if kinds is None else kinds[self.edits.origins(self.original.baskets)]
        )

    def dealt(self, cells: Ints, within: Sequence[str], blamed: Iterable[Blamed] = ()) -> "_Stage":
        strata = move_strata(self.lines, self.request.basket_kinds, within)
        return self.then(deal(self.lines, cells, strata, self.random, blamed))

    def then(self, step: Edits) -> "_Stage":
        if not self.is_edited:
            return replace(self, edits=step)
        both = self.edits.then(step, self.original.baskets)
        return replace(self, edits=both.with_facts(Facts(notes=self.edits.facts.notes)))


def hide_policies(lines: Lines, request: Request, surveyor: Surveyor, before: Survey, planner: Planner) -> Attempt:
    """`before` is the survey of the original."""
    if planner.method is not MIN_LOSS and any(each.is_link for each in request.policies):
        raise InputError(f"{planner.method.name} cannot take links. Use --method {MIN_LOSS.name}.", "method")
    if "replaces every row" in planner.method.edits:
        fault = f"{planner.method.name} cannot take wildcards or families."
        raise InputError(f"{fault} List the itemsets, or use --method {MIN_LOSS.name}.", "method")
    random, blames = np.random.default_rng([job_seed(lines.baskets.digest, request), 2]), _blames(request)
    cells, dealt = deal_cells(planner.dataset, lines, request, random)
    stage, is_planned = _scattered(_Stage(lines, request, random, cells), blames, surveyor), not request.secrets
    instances: dict[Policy, list[Pattern]] = {each: [] for each in request.policies}
    attempts: list[Attempt] = []
    for _ in range(_MOST_STEPS):
        progress.report("Checking the policies")
        found = _unexcused(surveyor.survey(stage.lines))
        if (repaired := _mended(stage, blames, found)) is not stage:
            stage, is_planned = repaired, not _secrets(request, instances)
            continue
        searched = {policy: each for policy, each in found.items() if policy not in blames}
        for policy, each in searched.items():
            instances[policy] += as_secrets(stage.lines, policy, each)
        if is_planned and not any(searched.values()):
            break
        attempts.append(_planned(planner, stage, _secrets(request, instances), is_first=not attempts))
        stage, is_planned, last = stage.then(attempts[-1].solution.edits), True, attempts[-1].solution.edits
        if not len(last.touched_rows) and not len(last.withheld):
            break
    require_policies_hidden(found := surveyor.survey(stage.lines))
    solution, audit = _as_one(stage, replace(request, secrets=_secrets(request, instances)), attempts)
    if blames or len(cells.moves):
        check_edits(replace(solution.problem, move_within=_binding(request)), MIN_LOSS, solution.edits)
    statuses = with_policies(
        audit.secrets, request, lines.baskets.names, (stage.lines, found), (lines, before), instances
    )
    views = (view for each in request.policies for view in surveyor.views(lines, each))
    coarse = coarse_columns(planner.dataset, request.policies, dealt)
    return Attempt(solution, replace(audit, secrets=statuses, surveyed=tuple(views), coarse=coarse))


def _planned(planner: Planner, stage: _Stage, secrets: tuple[Pattern, ...], is_first: bool) -> Attempt:
    request = replace(stage.request, secrets=secrets)
    if is_first or planner.method is MIN_LOSS:
        return planner.plan(stage.lines, request, advises=is_first)
    solution, audit = replace(planner, method=MIN_LOSS, parameters={}).plan(stage.lines, request, advises=False)
    return Attempt(
        solution.noting(f"{planner.method.name} made new instances of a policy, so min-loss hid those."), audit
    )


def _unexcused(found: Survey) -> Survey:
    """A policy that is accepted as known need only be hidden in the new baskets."""
    return {
        policy: [one for one in each if one.view.scope == NEW or not policy.is_known] for policy, each in found.items()
    }


def require_policies_hidden(found: Survey) -> None:
    for policy, each in _unexcused(found).items():
        for first in exposing(policy, each)[:1]:
            where = f" ({text})" if (text := first.view.describe(first.group_names[first.hits.groups[0]])) else ""
            raise CannotHideError(
                f"{policy.text} could not be hidden: {', '.join(first.named()[0])} is still found{where}. Narrow a "
                "term, or relax --keep or --within. Nothing was released."
            )


def _secrets(request: Request, instances: Mapping[Policy, Sequence[Pattern]]) -> tuple[Pattern, ...]:
    """Each once, with every way in which it stands for families."""
    found: dict[Pattern, Pattern] = {}
    for each in (*request.secrets, *(one for some in instances.values() for one in some)):
        found[each] = replace(each, mergers=tuple(dict.fromkeys((*found.get(each, each).mergers, *each.mergers))))
    return tuple(found.values())


def _as_one(stage: _Stage, request: Request, attempts: Sequence[Attempt]) -> Attempt:
    """All the steps as one solution for the original, checked again."""
    if len(attempts) == 1 and attempts[0].solution.edits is stage.edits:
        return attempts[0]
    notes = dict.fromkeys(note for each in attempts for note in each.solution.notes)
    solution = amended(Solution(pose(stage.original, request), Edits()), stage.edits, *notes)
    return Attempt(solution, audit_solution(solution, stage.original, request.erase))


def _blames(request: Request) -> dict[Policy, Blame]:
    """What finds the lines to blame, for each `term ~ *`. A table needs none: `deal_cells` deals its cells whole."""
    isolating = (each for each in request.policies if each.isolated and not request.categorical)
    return {each: Blame(each, request.allow_move, request.groupings.month) for each in isolating}


def _kept(stage: _Stage) -> set[str]:
    return {stage.original.names[each.items[0]] for each in stage.asked.keep if len(each.items) == 1}


def _scattered(stage: _Stage, blames: Mapping[Policy, Blame], surveyor: Surveyor) -> _Stage:
    if not blames:
        return stage
    progress.report("Hiding")
    if stage.asked.allow_move:
        members = {name for each in blames if each.isolated for name in each.isolated.members}
        return stage.dealt(movable(stage.lines, members - _kept(stage)), stage.asked.move_within)
    views = {each: surveyor.views(stage.lines, each) for each in blames}
    if stage.lines.sent is not None:  # What was sent has been checked, and is most of any other view.
        views = {each: [view for view in views[each] if view.scope == NEW] for each in blames}
    return _repaired(stage, blames, views, 0)


def _mended(stage: _Stage, blames: Mapping[Policy, Blame], found: Survey) -> _Stage:
    """The stage with the links that were `found` repaired, or the same object if there are none or nothing helps."""
    views = {each: [one.view for one in found[each]] for each in blames if found[each]}
    for moving in dict.fromkeys((_moving_rounds(stage), 0)) if views else ():  # Rows that are left out cannot move.
        if (repaired := _repaired(stage, blames, views, moving)) is not stage:
            return repaired
    return stage


def _repaired(
    stage: _Stage, blames: Mapping[Policy, Blame], views: Mapping[Policy, Sequence[View]], moving: int
) -> _Stage:
    """The stage with no link left in the plainest of these views. Most others then have none either.

    For the first `moving` rounds the lines that are to blame are dealt again, and after those they are removed.
    """
    work = [(blames[policy], view) for policy, each in views.items() for view in _plainest(each)]
    for done in range(_MOST_ROUNDS):
        # Each view would remove lines of its own for what is nearly the same link, so they take turns.
        now, later = (work, []) if done < moving else (work[:_AT_ONCE], work[_AT_ONCE:])
        found = _blamed(stage, now, done < moving)
        # A view that is clean is left to the next survey.
        if not (work := [task for task, each in zip(now, found, strict=True) if each] + later):
            break
        if not any(found):
            continue
        lines, blamed = stage.lines, [each for some in found for each in some]
        chosen = distinct(np.concatenate([each.lines for each in blamed]))
        left_out = np.full(len(chosen), -1) if lines.left_out is None else lines.left_out[chosen]
        cells = distinct(pair_keys(lines.keys_of(chosen), lines.items.indices[chosen])[left_out < 0])
        removal = Edits(pairs_of(cells), withheld=left_out[left_out >= 0])
        stage = stage.dealt(cells, _binding(stage.asked), blamed) if done < moving else stage.then(removal)
    return stage


def _moving_rounds(stage: _Stage) -> int:
    return _MOVING_ROUNDS * stage.asked.allow_move


def _binding(request: Request) -> list[str]:
    """The groups that no line leaves. A link that outlasts dealing inside each store comes from the stores."""
    stores = {*request.groupings.offered_within} - {request.groupings.month}
    return [each for each in request.move_within if each in request.groupings.within or each not in stores]


def _plainest(views: Sequence[View]) -> list[View]:
    ranks = [view.all_rows + view.merged for view in views]
    return [view for view, rank in zip(views, ranks, strict=True) if rank == min(ranks)]


def _blamed(stage: _Stage, work: Sequence[tuple[Blame, View]], moving: bool) -> list[list[Blamed]]:
    lines, kept = stage.lines, _kept(stage)
    able = np.array([name not in kept for name in lines.names], np.bool_)[lines.items.indices]
    if lines.locked is not None:
        able &= ~lines.locked
    if moving and lines.left_out is not None:
        able &= lines.left_out < 0

    def blamed(task: tuple[tuple[Blame, View], np.random.Generator]) -> list[Blamed]:
        (blame, view), random = task
        return blame.lines(Scan(lines, view), able, random)

    return list(in_parallel(blamed, zip(work, stage.random.spawn(len(work)), strict=True)))
