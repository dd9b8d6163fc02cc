"""Data too large for one model is edited in parts, each planned as if it stood for all that remain.

The counts are exact after every part, so later parts make up for the sampling error of earlier ones.
"""

import numpy as np

from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.network import capacity
from unmine.methods.min_loss.model.reduce import reduce_problem
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.chain import CycleResult
from unmine.methods.min_loss.search.cycle import CycleSettings, undo_needless
from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.restarts import Search
from unmine.model.arrays import Ints, Mask, Sets, distinct, offsets, pair_keys

MOST_ROWS = 40_000
MOST_CELLS = 400_000
"""In one model."""
_GIVEN_UP = -3.0
"""The log of the weight with which later parts start on a pattern that the first gave up."""


def split(draft: Draft, cells: Ints, random: np.random.Generator) -> list[Ints]:
    """Deal out the rows, ordered by their cells, so that each part is a fair sample. A bundle stays together."""
    if not len(cells):
        return []
    starts = np.flatnonzero(np.diff(cells >> 32, prepend=-1))
    count = max(-(-len(starts) // MOST_ROWS), -(-len(cells) // MOST_CELLS))
    if count == 1:
        return [cells]
    if (bundles := draft.index.bundles) is not None:
        parts = random.integers(count, size=len(bundles))[bundles[draft.index.origins(cells)[0]]]
        return [cells[parts == part] for part in distinct(parts)]
    items = cells.astype(np.int32)
    kinds = np.add.reduceat(random.integers(2**20, size=items.max() + 1, dtype=np.int32)[items], starts)
    order = np.argsort(pair_keys(kinds, random.integers(2**31, size=len(kinds))))
    rows = Sets(offsets(np.diff(starts, append=len(cells))), cells)
    return [rows.take(np.sort(order[part::count])).indices for part in range(count)]


def applied(draft: Draft, model: Model, present: Mask) -> Draft:
    return draft.flipped(model.cells[present != model.present])


def edit_in_parts(draft: Draft, parts: list[Ints], search: Search, until: float, phase: float | None = None) -> Draft:
    """The first part gets the effort, and decides what to give up. The others follow it in one round each.

    With a `phase`, each part only reheats the edits that it has.
    """
    given_up, effort = None, search.budget.effort
    capacities = [capacity(draft.network(cells), len(draft.constraints)) for cells in parts]
    for done, cells in enumerate(parts):
        scale, share = len(parts) - done, capacities[done] / np.sum(capacities[done:], axis=0).clip(1)
        model = reduce_problem(draft, cells, scale, most_penalties=effort.penalties, share=share)
        first = CycleSettings(model.present, effort.cycle)
        if given_up is not None:
            first = CycleSettings(model.present, effort.cycle / 2, tilt=np.where(given_up[model.nodes], _GIVEN_UP, 0.0))
        if phase is not None:
            first = search.reheat(CycleResult(model.present, draft.score), phase, 0.25, 8)
        found = search.run(Landscape.of(model, draft, scale), 0, 0 if done else until, first)
        edited = applied(draft, model, found.present)
        draft, given_up = edited, draft.counts + scale * (edited.counts - draft.counts) < draft.problem.min_count
    return draft


def pruned(draft: Draft, random: np.random.Generator) -> Draft:
    """With no edit that can be undone without breaking a constraint or adding a side effect."""
    while not draft.unmet:
        # Where edits only do harm, undoing one cannot add a side effect, and no penalty is needed.
        penalised = draft.problem.knowledge.rules is not None or bool(
            (draft.candidates.itemset_signs < 0).any() or len(draft.added)
        )
        parts, before = split(draft, draft.edited, random), draft
        for cells in parts:
            model = reduce_problem(draft, cells, penalised=penalised)
            undone = applied(draft, model, undo_needless(Landscape.of(model, draft)).present)
            draft = undone if model.complete or not penalised or undone.score < draft.score else draft
        if len(parts) <= 1 or not penalised or draft.score == before.score:
            break
    return draft
