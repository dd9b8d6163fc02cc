"""The border-based method of Sun and Yu: a border itemset weighs more as it nears the threshold."""

import numpy as np

from unmine.methods.published.greedy.border import Stage, hide_in_turn, list_affected, remove
from unmine.methods.published.greedy.tournament import Tournament, set_key, tournament
from unmine.model.arrays import Floats, Ints
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.runtime.kernels import helper, kernel

_UNIT = 720_720
"""A weight of 1. Weights are whole numbers, so that equal sums tie exactly, and 1 to 16 all divide this."""


def weighted_border(problem: Problem, *, as_published: bool = False) -> Edits:
    """Hide itemsets, longest first, by always removing the cell whose affected border itemsets weigh least.

    The border-based approach of Sun and Yu.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    as_published
        Break ties by the data's order, and not by a seeded shuffle.
    """
    return hide_in_turn(problem, _longest_first, _choose, as_published)


def _longest_first(target: Target) -> tuple[int, int]:
    return -len(target.pattern.items), target.count


def _choose(stage: Stage, picks: Ints) -> None:
    size = len(stage.counts)
    _lightest(stage, tournament(len(stage.by_row) * len(stage.by_item)), np.empty(size), np.arange(size), picks)


@kernel
def _lightest(stage: Stage, queue: Tournament, weights: Floats, affected: Ints, picks: Ints) -> None:
    """Weights only rise, so an old sum is a lower bound: only the cell at the queue's head need be summed again."""
    items, size = len(stage.by_item), len(affected)
    for row in stage.leaders:
        for cell in range(row * items, (row + 1) * items):
            set_key(queue, cell, 0.0)
    for step in range(len(picks)):
        for entry in range(size):
            weights[affected[entry]] = _weight(stage, affected[entry])
        while True:
            cell, total = queue.winners[1], 0.0
            row, item = divmod(cell, items)
            for entry in range(list_affected(stage, row, item, affected)):
                total += weights[affected[entry]]
            if total == queue.keys[cell]:
                break
            set_key(queue, cell, total)
        picks[step, 0], picks[step, 1] = row, item
        size = remove(stage, row, item, affected)
        for item in range(items):
            if stage.successor[row] >= 0:
                set_key(queue, stage.successor[row] * items + item, queue.keys[row * items + item])
            set_key(queue, row * items + item, np.inf)


@helper
def _weight(stage: Stage, itemset: int) -> float:
    """The share of its spare count that one more removal would have used up. With none to spare, far more."""
    original, count = stage.original_counts[itemset], stage.counts[itemset]
    if count > stage.min_count:
        return float(_UNIT * (original - count + 1) // (original - stage.min_count))
    return float(_UNIT * (stage.border_size + 1 + stage.min_count - count))
