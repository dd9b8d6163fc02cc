"""The border-based method of Sun and Yu: a border itemset weighs more as it nears the threshold."""

import numpy as np

from unmine.methods.published.greedy.border import Stage, hide_in_turn, list_hit, remove
from unmine.methods.published.greedy.tournament import Tournament, set_key, tournament
from unmine.model.arrays import Floats, Ints
from unmine.model.edits import Edits
from unmine.model.problem import Problem, Target
from unmine.runtime.kernels import helper, kernel

_UNIT = 720_720
"""Weights are whole multiples of its inverse, so that equal sums tie. Every number up to 16 divides it."""


def weighted_border(problem: Problem) -> Edits:
    """Again and again, remove the (row, item) whose border itemsets weigh least."""
    return hide_in_turn(problem, _longest_first, _choose)


def _longest_first(target: Target) -> tuple[int, int]:
    return -len(target.pattern.items), target.count


def _choose(stage: Stage, picks: Ints) -> None:
    size = len(stage.counts)
    _lightest(stage, tournament(len(stage.by_row) * len(stage.by_item)), np.empty(size), np.arange(size), picks)


@kernel
def _lightest(stage: Stage, queue: Tournament, weights: Floats, hit: Ints, picks: Ints) -> None:
    """Weights only rise, so an old sum is a lower bound: only the cell at the queue's head need be summed again."""
    items, size = len(stage.by_item), len(hit)
    for row in stage.leaders:
        for cell in range(row * items, (row + 1) * items):
            set_key(queue, cell, 0.0)
    for step in range(len(picks)):
        for entry in range(size):
            weights[hit[entry]] = _weight(stage, hit[entry])
        while True:
            cell, total = queue.winners[1], 0.0
            row, item = divmod(cell, items)
            for entry in range(list_hit(stage, row, item, hit)):
                total += weights[hit[entry]]
            if total == queue.keys[cell]:
                break
            set_key(queue, cell, total)
        picks[step, 0], picks[step, 1] = row, item
        size = remove(stage, row, item, hit)
        for item in range(items):
            if stage.successor[row] >= 0:
                set_key(queue, stage.successor[row] * items + item, queue.keys[row * items + item])
            set_key(queue, row * items + item, np.inf)


@helper
def _weight(stage: Stage, itemset: int) -> float:
    original, count = stage.original_counts[itemset], stage.counts[itemset]
    if count > stage.min_count:
        return float(_UNIT * (original - count + 1) // (original - stage.min_count))
    return float(_UNIT * (stage.border_size + 1 + stage.min_count - count))
