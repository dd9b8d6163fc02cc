"""Sweeps over the items of the lost itemsets, under a cost that starts smooth and ends as a count of side effects."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.methods.min_loss.model.candidates import room_for_ghosts
from unmine.methods.min_loss.model.cell_index import NO_CELLS
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.restoring.leeway import Leeway
from unmine.methods.min_loss.restoring.visits import Restorer, Stage
from unmine.methods.min_loss.search.parts import pruned
from unmine.model.arrays import Ints
from unmine.runtime import progress

_SWEEPS = {"fast": (4, 1), "normal": (8, 2), "thorough": (30, 3)}
"""By effort: those under a smooth cost, which are doubled if they are cheap, and those that count side effects."""
_SWEEP_WORK = 2e8
"""The words of bitsets that one sweep may read."""
_NODE_WORK = 100
"""Looking at an itemset takes as long as reading so many."""
_LEAST_NODES = 5000
"""A visit takes as long as so many itemsets, however few there are."""
_LEAST_ROWS, _ROWS_A_DEFICIT = 2048, 16
"""A visit is offered so many rows that lack its item, and as many that hold it."""
_CAUTION, _PULL, _WIDTH = (0.05, 0.3), (2.0, 0.5), (0.2, 0.5)
"""Each falls from the first figure times the mean deficit to the second, in rows. The first two shape the cost as in
the annealing, and the third is a constraint's `Column.width`."""
_LETTING_GO = 2.5
"""The power by which the reward for a row falls with an itemset's deficit."""
_REACH = 3
"""A ghost is watched within so many times the caution, and so many rows more."""
_COUNTING = Stage(np.array([0.0, 1.0, 0.0]), 0.02, _REACH, is_strict=True)


def restored(start: Draft, thinned: Collection[int], effort: str, random: np.random.Generator) -> Draft:
    """A better draft by exact counts, or else the same one.

    A table's cell changes only as a whole, and a link's bounds move with every item, so both are left as they are.
    """
    problem = start.problem
    if problem.erasure or problem.attributes or problem.exchanges or start.unmet or not start.bad_itemsets.any():
        return start
    deficit = float(np.abs(start.counts[start.bad_itemsets] - problem.min_count + 0.5).mean() + 0.5)
    leeway, rows = Leeway(start, thinned), max(_LEAST_ROWS, int(_ROWS_A_DEFICIT * deficit))
    items, work = _chosen_items(leeway, rows)
    if not len(items):
        return start
    restorer, (smooth, counting) = Restorer(leeway, items, rows, random), _SWEEPS[effort]
    smooth *= 2 if 2 * work < _SWEEP_WORK else 1
    try:
        for done, stage in enumerate([*_stages(smooth, deficit, problem.min_count), *[_COUNTING] * counting]):
            progress.report("Restoring", done / (smooth + counting))
            restorer.sweep(stage)
        found = start.knowing(restorer.survey()[0]).flipped(np.setxor1d(start.edited, restorer.edited))
    except TooManyPatternsError:
        return start
    if not problem.allow_move:
        with suppress(TooManyPatternsError):
            found = pruned(found.allowing(NO_CELLS, room_for_ghosts(problem.knowledge.itemsets)), random)
    return min(start, found.flipped(leeway.making_way(found, random)), key=lambda each: each.score[:2])


def _chosen_items(leeway: Leeway, rows: int) -> tuple[Ints, float]:
    """As many as a sweep has time for, by their side effects, and its work. A secret's items share the blame."""
    start, baskets = leeway.start, leeway.problem.baskets
    own = start.candidates.blame(start.bad_itemsets)
    blame = own.astype(np.float64)
    for items in (list(each.items) for each in leeway.problem.secrets):
        blame[items] = np.maximum(blame[items], own[items].max() / 2)
    blame[leeway.frozen] = 0
    ranked = np.argsort(-blame, kind="stable")[: np.count_nonzero(blame)]
    work = max(len(start.counts), _LEAST_NODES) * (_NODE_WORK + (baskets.item_counts[ranked] + rows) / 64)
    fits = np.cumsum(work) - work < _SWEEP_WORK
    return ranked[fits], float(work[fits].sum())


def _stages(count: int, deficit: float, min_count: int) -> Iterator[Stage]:
    margins = np.arange(-min_count, min_count + 1)
    for phase in np.linspace(0, 1, count):
        caution, pull, width = (
            max(first * deficit, last) ** (1 - phase) * last**phase for first, last in (_CAUTION, _PULL, _WIDTH)
        )
        curve = np.exp(-margins.clip(min=0) / caution) * (1 - margins.clip(max=0) / pull) ** -_LETTING_GO
        # A pattern that goes from safe to far gone costs 1.
        yield Stage(curve / curve[np.abs(margins) <= 3 * deficit].sum(), float(width), int(_REACH * (caution + 1)))
