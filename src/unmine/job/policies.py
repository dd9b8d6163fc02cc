"""Hiding policies. What one stands for depends on the release, so a job goes in steps until none finds an instance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmine.audit.policies import exposing
from unmine.errors import CannotHideError, InputError
from unmine.job.attempts import Attempt
from unmine.job.audit import audit_solution
from unmine.job.edit_checks import check_edits
from unmine.job.instances import as_secrets, with_policies
from unmine.job.isolation import binding_groups, blames_for, dealt_items, mended, scattered
from unmine.job.planner import Planner, pose
from unmine.job.prepare import Request, job_seed
from unmine.job.solution import Solution, amended
from unmine.job.stage import Stage
from unmine.job.table_policies import coarse_columns, deal_cells
from unmine.methods.method import Method
from unmine.methods.min_loss import MIN_LOSS
from unmine.model.edits import Edits
from unmine.model.lines import NEW, Lines
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.patterns.survey import Survey, Surveyor
from unmine.runtime import progress

_MOST_STEPS = 20


def hide_policies(lines: Lines, request: Request, surveyor: Surveyor, before: Survey, planner: Planner) -> Attempt:
    """Hide the request's policies and its other secrets. `before` is the survey of the original."""
    _require_able(planner.method, request)
    random, blames = np.random.default_rng([job_seed(lines.baskets.digest, request), 2]), blames_for(request)
    cells, dealt = deal_cells(planner.dataset, lines, request, random)
    stage, is_planned = scattered(Stage(lines, request, random, cells), blames, surveyor), not request.secrets
    instances: dict[Policy, list[Pattern]] = {each: [] for each in request.policies}
    attempts: list[Attempt] = []
    for _ in range(_MOST_STEPS):
        progress.report("Checking the policies")
        found = _unexcused(surveyor.survey(stage.lines))
        if (repaired := mended(stage, blames, found)) is not stage:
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
    if items := dealt_items(stage, blames):
        stage = replace(stage, edits=stage.edits.with_scattered(items))
    solution, audit = _as_one(stage, replace(request, secrets=_secrets(request, instances)), attempts)
    if blames or len(cells.moves):
        check_edits(replace(solution.problem, move_within=binding_groups(request)), MIN_LOSS, solution.edits)
    statuses = with_policies(
        audit.secrets, request, lines.baskets.names, (stage.lines, found), (lines, before), instances
    )
    views = (view for each in request.policies for view in surveyor.views(lines, each))
    coarse = coarse_columns(planner.dataset, request.policies, dealt)
    return Attempt(solution, replace(audit, secrets=statuses, surveyed=tuple(views), coarse=coarse))


def _require_able(method: Method, request: Request) -> None:
    if method is not MIN_LOSS and any(each.is_link for each in request.policies):
        raise InputError(f"{method.name} cannot take links. Use --method {MIN_LOSS.name}.", "method")
    if "replaces every row" in method.edits:
        fault = f"{method.name} cannot take wildcards or families."
        raise InputError(f"{fault} List the itemsets, or use --method {MIN_LOSS.name}.", "method")


def _planned(planner: Planner, stage: Stage, secrets: tuple[Pattern, ...], is_first: bool) -> Attempt:
    """One step. The chosen method takes only the first, and `min-loss` any others."""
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
    """The request's secrets and the instances, each once, with every way in which it stands for families."""
    found: dict[Pattern, Pattern] = {}
    for each in (*request.secrets, *(one for some in instances.values() for one in some)):
        found[each] = replace(each, mergers=tuple(dict.fromkeys((*found.get(each, each).mergers, *each.mergers))))
    return tuple(found.values())


def _as_one(stage: Stage, request: Request, attempts: Sequence[Attempt]) -> Attempt:
    """All the steps as one solution for the original, checked again."""
    if len(attempts) == 1 and attempts[0].solution.edits is stage.edits:
        return attempts[0]
    notes = dict.fromkeys(note for each in attempts for note in each.solution.notes)
    solution = amended(Solution(pose(stage.original, request), Edits()), stage.edits, *notes)
    return Attempt(solution, audit_solution(solution, stage.original, request.erase))
