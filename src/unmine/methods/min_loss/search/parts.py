"""Data too large for one model is edited in parts, each planned as if it stood for all that remain.

The counts are exact after every part, so later parts make up for the sampling error of earlier ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS
from unmine.methods.min_loss.model.draft import Draft, Shift
from unmine.methods.min_loss.model.network import capacity, counter_shift
from unmine.methods.min_loss.model.reduce import reduce_problem
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.chain import CycleResult
from unmine.methods.min_loss.search.cycle import CycleSettings, undo_needless
from unmine.methods.min_loss.search.follow import PHASE, Guide, follow
from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.restarts import Search
from unmine.methods.min_loss.search.tuning import LAGRANGIAN
from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, offsets, pair_keys
from unmine.model.edits import spliced
from unmine.patterns.counting import holding_entries
from unmine.runtime import progress
from unmine.runtime.threads import in_parallel

MOST_ROWS = 40_000
MOST_CELLS = 400_000
"""In one model."""
_LANES = 2
"""Parts that are edited at once. It is fixed, so that the result does not depend on the number of cores."""


def is_large(cells: Ints) -> bool:
    """Whether these sorted cells are too many for one model."""
    return len(cells) > MOST_CELLS or len(distinct(cells >> 32)) > MOST_ROWS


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
    return draft.flipped(model.cells[present != model.present], _shift(draft, model, present))


def _shift(draft: Draft, model: Model, present: Mask) -> Shift:
    in_network = counter_shift(model.layout.network, model.present, present, len(draft.constraint_counts))
    return draft.shift(model.cells[present != model.present], in_network)


def edit_in_parts(
    draft: Draft,
    parts: list[Ints],
    search: Search,
    until: float,
    phase: float | None = None,
    scale: int = 1,
    guide: Guide | None = None,
) -> Draft:
    """The first part gets the effort, and decides what to give up. The others follow it, two at a time.

    With a `phase`, each part only reheats the edits that it has. With a `scale`, the parts are the first of so many
    times as many.
    """
    start, effort, shares = draft, search.budget.effort, _shares(draft, parts, scale)
    flips: list[Ints] = []

    def landscape_of(part: int) -> Landscape:
        left = scale * len(parts) - len(flips)
        share = shares and shares(part, len(flips))
        return Landscape.of(reduce_problem(draft, parts[part], left, True, effort.penalties, share), draft, left)

    def searched(part: int) -> _Outcome:
        landscape = landscape_of(part)
        first = CycleSettings(landscape.model.present, effort.cycle)
        if phase is not None:
            first = search.reheat(CycleResult(landscape.model.present, draft.score), phase, 0.25, 8)
        found = search.run(landscape, 0, 0 if part else until, first)
        known = min(found.multipliers, key=lambda each: abs(each - PHASE), default=None)
        multipliers = np.full(len(draft.constraints), LAGRANGIAN.first) if known is None else found.multipliers[known]
        return _Outcome.of(draft, landscape.model, found.present, multipliers)

    def followed(task: tuple[int, int]) -> _Outcome:
        assert guide is not None
        landscape, is_exact = landscape_of(task[0]), shares is not None
        return _Outcome.of(draft, landscape.model, *follow(landscape, guide, is_exact, task[1]))

    while (done := len(flips)) < len(parts):
        if guide is None or phase is not None:
            outcomes = [searched(done)]
        else:
            lanes = range(done, done + (_LANES if len(parts) - done > _LANES else 1))
            outcomes = list(
                in_parallel(followed, zip(lanes, search.random.integers(2**62, size=len(lanes)).tolist(), strict=True))
            )
            progress.report("Hiding", done / len(parts))
        # No two parts share a row, or a basket of any view. So the later ones need the counts, but not the cells.
        for outcome in outcomes:
            draft = draft.shifted(outcome.shift)
            flips.append(outcome.flips)
        guide = Guide.mean([Guide(each.shift, each.multipliers) for each in outcomes], guide)
    if guide and phase is None:
        search.multipliers = search.multipliers | {PHASE: guide.multipliers}
    total = Shift(draft.counts - start.counts, draft.constraint_counts - start.constraint_counts)
    return start.flipped(np.sort(np.concatenate([NO_CELLS, *flips])), total)


class _Outcome(NamedTuple):
    flips: Ints
    shift: Shift
    multipliers: Floats

    @staticmethod
    def of(draft: Draft, model: Model, present: Mask, multipliers: Floats) -> "_Outcome":
        return _Outcome(model.cells[present != model.present], _shift(draft, model, present), multipliers)


def _shares(draft: Draft, parts: list[Ints], scale: int) -> Callable[[int, int], Floats] | None:
    """A part's share of each constraint's network, once so many are done. Only groups and bundles make those uneven."""
    if len(parts) * scale == 1 or (
        draft.index.bundles is None and not any(each.view.within for each in draft.constraints)
    ):
        return None
    capacities = np.array(
        list(in_parallel(lambda cells: capacity(draft.network(cells), len(draft.constraints)), parts))
    )
    return lambda part, done: (
        capacities[part] / (scale * capacities.sum(axis=0) - capacities[:done].sum(axis=0)).clip(1)
    )


def pruned(draft: Draft, random: np.random.Generator, cells: Ints | None = None) -> Draft:
    """With no edit (among the `cells`) that can be undone without breaking a constraint or adding a side effect."""
    while not draft.unmet:
        # Where edits only do harm, undoing one cannot add a side effect, and no penalty is needed.
        penalised = draft.problem.knowledge.rules is not None or bool(
            (draft.candidates.itemset_signs < 0).any() or len(draft.added)
        )
        edited = draft.edited if cells is None else cells[draft.has_edited(cells)]
        parts, before = split(draft, edited if penalised else _not_needed(draft, edited), random), draft
        # Where edits have a price, the search has left few that are needless.
        for part in parts[:_LANES] if draft.problem.erasure else parts:
            if not len(open_cells := part if penalised or draft is before else _not_needed(draft, part)):
                continue
            model = reduce_problem(draft, open_cells, penalised=penalised)
            undone = applied(draft, model, undo_needless(Landscape.of(model, draft)).present)
            draft = undone if model.complete or not penalised or undone.score < draft.score else draft
        if len(parts) <= 1 or not penalised or draft.problem.erasure or draft.score == before.score:
            break
    return draft


def _not_needed(draft: Draft, removed: Ints) -> Ints:
    """Of many removals, those that could be undone without completing an itemset that has no basket to spare."""
    if len(removed) <= MOST_ROWS:
        return removed
    counts, gone = draft.constraint_counts[::2].tolist(), len(draft.problem.baskets.names) + 1
    tight = (
        each.pattern.items
        for each, count in zip(draft.constraints, counts, strict=True)
        if each.is_plain and not each.keep and not each.confidence and count + 1 >= each.count
    )
    # An item that was removed is given another number, so that a row holds the itemset with it if it would again.
    nearly = Sets.of([*(each for each in items if each != item), item + gone] for items in tight for item in items)

    def free(cells: Ints) -> Ints:
        rows = distinct(cells >> 32)
        marks = pair_keys(np.searchsorted(rows, cells >> 32), cells.astype(np.int32) + gone)
        return cells[~among(marks, holding_entries(spliced(draft.rows(rows), NO_CELLS, marks), nearly))]

    return np.concatenate(list(in_parallel(free, np.array_split(removed, 1 + len(removed) // MOST_CELLS))))
