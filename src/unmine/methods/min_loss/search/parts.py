"""Data too large for one model is edited in parts, each planned as if it stood for all that remain.

The counts are exact after every part, so later parts make up for the sampling error of earlier ones.
"""

import numpy as np

from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduce import shrink
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.cycle import Recipe, Terrain, undo_needless
from unmine.methods.min_loss.search.restarts import Search
from unmine.model.arrays import Floats, Ints, Mask, Sets, offsets, pair_keys

MOST_ROWS = 40_000
MOST_CELLS = 400_000
"""In one model."""


def split(cells: Ints, random: np.random.Generator) -> list[Ints]:
    """Deal out the rows, ordered by their cells, so that each part is a fair sample."""
    if not len(cells):
        return []
    starts = np.flatnonzero(np.diff(cells >> 32, prepend=-1))
    count = max(-(-len(starts) // MOST_ROWS), -(-len(cells) // MOST_CELLS))
    if count == 1:
        return [cells]
    items = cells.astype(np.int32)
    kinds = np.add.reduceat(random.integers(2**20, size=items.max() + 1, dtype=np.int32)[items], starts)
    order = np.argsort(pair_keys(kinds, random.integers(2**31, size=len(kinds))))
    rows = Sets(offsets(np.diff(starts, append=len(cells))), cells)
    return [rows.take(np.sort(order[part::count])).indices for part in range(count)]


def needs(draft: Draft) -> Floats:
    """The rows that each duty is from being met, at least 1."""
    whole, left = draft.duty_counts.reshape(-1, 2).T
    counts, shares = np.array([(duty.count, float(duty.confidence)) for duty in draft.duties]).T
    spare = np.minimum(whole - counts, whole - shares * left)
    return np.where([duty.keep for duty in draft.duties], 1.0, spare.clip(0) + 1.0)


def applied(draft: Draft, model: Model, present: Mask) -> Draft:
    return draft.flipped(model.cells[present != model.present])


def edit_part(
    draft: Draft, cells: Ints, scale: int, search: Search, until: float, given_up: Mask | None = None
) -> tuple[Draft, Mask]:
    """Edit one part that stands for `scale` like it. Also marks the watched itemsets that this plan gives up."""
    model = shrink(draft, cells, scale, most_guards=search.budget.effort.guards)
    terrain = Terrain(model, np.maximum(1, needs(draft) / scale), draft.problem.seed)
    first = Recipe(model.present, search.budget.effort.cycle)
    if given_up is not None:
        first = Recipe(model.present, first.work / 2, tilt=np.where(given_up[model.nodes], -3.0, 0.0))
    edited = applied(draft, model, search.run(terrain, 0, until, first).present)
    return edited, draft.counts + scale * (edited.counts - draft.counts) < draft.problem.min_count


def edit_in_parts(draft: Draft, parts: list[Ints], search: Search, until: float) -> Draft:
    """The first part gets the effort, and decides what to give up. The others follow it in one round each."""
    given_up = None
    for done, cells in enumerate(parts):
        draft, given_up = edit_part(draft, cells, len(parts) - done, search, 0 if done else until, given_up)
    return draft


def pruned(draft: Draft, random: np.random.Generator) -> Draft:
    """With no edit that can be undone without breaking a duty or adding a side effect."""
    while not draft.unmet:
        # Where edits only do harm, undoing one cannot add a side effect, and no guard is needed.
        guarded = draft.problem.knowledge.rules is not None or bool(
            (draft.watch.itemset_signs < 0).any() or len(draft.added)
        )
        parts, before = split(draft.edited, random), draft
        for cells in parts:
            model = shrink(draft, cells, guarded=guarded)
            undone = applied(draft, model, undo_needless(Terrain(model, needs(draft), draft.problem.seed)).present)
            draft = undone if model.complete or not guarded or undone.score < draft.score else draft
        if len(parts) <= 1 or not guarded or draft.score == before.score:
            break
    return draft
