"""Hiding `term ~ *`, which isolates a term's items: their lines are dealt or removed until no link of theirs shows."""

from collections.abc import Mapping, Sequence, Set

import numpy as np

from unmine.job.prepare import Request
from unmine.job.stage import Stage
from unmine.methods.min_loss.scatter import Blame, Blamed, movable
from unmine.model.arrays import Ints, distinct, pair_keys, pairs_of
from unmine.model.edits import Edits
from unmine.model.lines import NEW, Lines
from unmine.model.policy import Policy
from unmine.model.scan import Scan
from unmine.model.views import PLAIN, View
from unmine.patterns.survey import Survey, Surveyor
from unmine.runtime import progress
from unmine.runtime.threads import in_parallel

_MOST_ROUNDS = 500
"""The most rounds of removing the lines behind the links of `term ~ *`."""
_AT_ONCE = 2
"""The views for which lines are removed in one round."""
_CLEARING_ROUNDS = 4
_MOVING_ROUNDS = 25
"""So many rounds first deal the lines again instead, if they may be moved."""


def blames_for(request: Request) -> dict[Policy, Blame]:
    """What finds the lines to blame, for each `term ~ *`. A table needs none: `deal_cells` deals its cells whole."""
    isolating = (each for each in request.policies if each.isolated and not request.categorical)
    return {each: Blame(each, request.allow_move, request.groupings.month) for each in isolating}


def scattered(stage: Stage, blames: Mapping[Policy, Blame], surveyor: Surveyor) -> Stage:
    """The first step: deal all of the terms' lines if they may be moved, or else remove those behind a link."""
    if not blames:
        return stage
    progress.report("Hiding")
    if stage.asked.allow_move:
        return _dealt(stage, dealt_items(stage, blames))
    views = {each: surveyor.views(stage.lines, each) for each in blames}
    if stage.lines.sent is not None:  # What was sent has been checked, and is most of any other view.
        views = {each: [view for view in views[each] if view.scope == NEW] for each in blames}
    return _repaired(stage, blames, views, 0)


def _dealt(stage: Stage, items: Set[str]) -> Stage:
    """Deal all of the items' lines, and then again those that keep up a trace of one of the original's links."""
    work = [(each, PLAIN) for each in blames_for(stage.asked).values() if stage.lines.sent is None]
    for blame, view in work:
        blame.watch(Scan(stage.lines, view))
    stage = stage.dealt(movable(stage.lines, items), stage.asked.move_within)
    for _ in range(_CLEARING_ROUNDS):
        if not (blamed := [each for some in _blamed(stage, work, moving=True) for each in some]):
            break
        stage = stage.dealt(_cells(stage.lines, blamed)[0], stage.asked.move_within, blamed)
    return stage


def dealt_items(stage: Stage, blames: Mapping[Policy, Blame]) -> set[str]:
    """The items whose lines the first step deals."""
    members = {name for each in blames if each.isolated for name in each.isolated.members}
    return members - _kept(stage) if stage.asked.allow_move else set()


def mended(stage: Stage, blames: Mapping[Policy, Blame], found: Survey) -> Stage:
    """The stage with the links that were `found` repaired, or the same object if there are none or nothing helps."""
    views = {each: [one.view for one in found[each]] for each in blames if found[each]}
    for moving in dict.fromkeys((_moving_rounds(stage), 0)) if views else ():  # Rows that are left out cannot move.
        if (repaired := _repaired(stage, blames, views, moving)) is not stage:
            return repaired
    return stage


def binding_groups(request: Request) -> list[str]:
    """The groups that no line leaves. A link that outlasts dealing inside each store comes from the stores."""
    stores = {*request.groupings.offered_within} - {request.groupings.month}
    return [each for each in request.move_within if each in request.groupings.within or each not in stores]


def _kept(stage: Stage) -> set[str]:
    """The items that must not be touched."""
    return {stage.original.names[each.items[0]] for each in stage.asked.keep if len(each.items) == 1}


def _repaired(
    stage: Stage, blames: Mapping[Policy, Blame], views: Mapping[Policy, Sequence[View]], moving: int
) -> Stage:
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
        cells, withheld = _cells(stage.lines, blamed := [each for some in found for each in some])
        removal = Edits(pairs_of(cells), withheld=withheld)
        stage = stage.dealt(cells, binding_groups(stage.asked), blamed) if done < moving else stage.then(removal)
    return stage


def _cells(lines: Lines, blamed: Sequence[Blamed]) -> tuple[Ints, Ints]:
    """The cells of the mined lines among those, and the ids of the left-out ones."""
    chosen = distinct(np.concatenate([each.lines for each in blamed]))
    left_out = np.full(len(chosen), -1) if lines.left_out is None else lines.left_out[chosen]
    cells = pair_keys(lines.keys_of(chosen), lines.items.indices[chosen])
    return distinct(cells[left_out < 0]), left_out[left_out >= 0]


def _moving_rounds(stage: Stage) -> int:
    return _MOVING_ROUNDS * stage.asked.allow_move


def _plainest(views: Sequence[View]) -> list[View]:
    ranks = [view.all_rows + view.merged for view in views]
    return [view for view, rank in zip(views, ranks, strict=True) if rank == min(ranks)]


def _blamed(stage: Stage, work: Sequence[tuple[Blame, View]], moving: bool) -> list[list[Blamed]]:
    """For each view of the `work`, the lines that make its links show and that may be edited."""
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
