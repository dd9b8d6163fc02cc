"""What Max-Min and the weighted border method share: they hide one itemset at a time, and track the border."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unmine.methods.bits import bitsets
from unmine.methods.published.greedy.shuffle import Shuffle
from unmine.model.arrays import Ints, Sets, Words, distinct, spans
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.patterns.counting import holders
from unmine.patterns.itemsets.borders import positive_border
from unmine.runtime import progress
from unmine.runtime.kernels import ONE, ZERO, helper, lowest_bit

_BLOCK = 1 << 24
"""The most (row, border itemset) pairs that are listed at once."""


class Stage(NamedTuple):
    """The work on one secret: its items, the rows that still hold it, and the border itemsets that share an item.

    Items and rows are shuffled. A row that loses an item no longer holds the secret, so only `counts` changes during a
    stage.
    """

    by_row: Words
    """For each row, a bitset of the border itemsets that it holds."""
    by_item: Words
    """For each item, a bitset of those that hold it."""
    leaders: Ints
    """The first row of each group with the same bitset. Such rows tie, so only the first need be weighed."""
    successor: Ints
    """For each row, the next one with the same bitset, or -1."""
    counts: Ints
    """The border itemsets' counts now."""
    original_counts: Ints
    min_count: int
    border_size: int
    """The size of the whole border."""


Chooser = Callable[[Stage, Ints], None]
"""Fills an array with the (row, item) places to remove, and takes each off the stage's counts."""


def hide_in_turn(
    problem: Problem, order: Callable[[Target], tuple[int, int]], choose: Chooser, as_published: bool
) -> Edits:
    """Hide the secrets in `order`, each by the removals that `choose` picks in what the earlier ones left."""
    baskets, tree, shuffle = problem.baskets, problem.knowledge.itemsets, Shuffle.of(problem, as_published)
    nodes = positive_border(tree, problem.knowledge.innocent)
    border, original = tree.sets.take(nodes), tree.counts[nodes]
    with_item, counts = border.transposed(len(baskets.names)), original.copy()
    targets = sorted(
        problem.targets, key=lambda each: (order(each), sorted(shuffle.item_places[[*each.pattern.items]]))
    )
    present = np.ones(len(baskets.indices), np.bool_)
    removed = [np.empty((0, 2), np.int64)]
    for done, rows in enumerate(holders(baskets, Sets.of(target.pattern.items for target in targets))):
        progress.report("Hiding", done / len(targets))
        items, rows = shuffle.items(targets[done].pattern.items), shuffle.rows(rows)
        contents = baskets.take(rows)
        entries = spans(baskets.indptr[rows], contents.lengths)
        cells = entries[np.isin(contents.indices, items)].reshape(-1, len(items))[:, np.argsort(np.argsort(items))]
        whole = np.flatnonzero(present[cells].all(axis=1))
        if (need := len(whole) - targets[done].limit) <= 0:
            continue
        met = distinct(with_item.take(items).indices)
        by_row = _held(contents.where(present[entries]).take(whole), border.take(met))
        by_item = bitsets(with_item.take(items).transposed(len(border)).take(met), len(items))
        leaders, successor = _chains(by_row)
        stage = Stage(by_row, by_item, leaders, successor, counts[met], original[met], problem.min_count, len(border))
        picks = np.empty((need, 2), np.int64)
        choose(stage, picks)
        counts[met] = stage.counts
        present[cells[whole[picks[:, 0]], picks[:, 1]]] = False
        removed.append(np.column_stack([rows[whole[picks[:, 0]]], items[picks[:, 1]]]))
    return Edits(np.concatenate(removed))


def _held(rows: Sets, itemsets: Sets) -> Words:
    """For each row, a bitset of the itemsets that it holds."""
    step = max(64, _BLOCK // max(1, len(itemsets)))
    blocks = (rows.take(block) for block in np.split(np.arange(len(rows)), range(step, len(rows), step)))
    return np.concatenate([bitsets(holders(block, itemsets), len(block)) for block in blocks])


def _chains(by_row: Words) -> tuple[Ints, Ints]:
    """`Stage.leaders` and `Stage.successor`."""
    order = np.lexsort([np.arange(len(by_row)), *by_row.T])
    same = (by_row[order[1:]] == by_row[order[:-1]]).all(axis=1)
    successor = np.full(len(order), -1)
    successor[order[:-1][same]] = order[1:][same]
    return order[np.append(True, ~same)], successor


@helper
def list_affected(stage: Stage, row: int, item: int, affected: Ints) -> int:
    """List the border itemsets that would lose this row with this item. Returns their number."""
    size = 0
    for place in range(stage.by_row.shape[1]):
        word = stage.by_row[row, place] & stage.by_item[item, place]
        while word != ZERO:
            affected[size] = (place << 6) + lowest_bit(word)
            size += 1
            word &= word - ONE
    return size


@helper
def remove(stage: Stage, row: int, item: int, affected: Ints) -> int:
    """Remove an item from a row: do as `list_affected`, and take one off the count of each itemset listed."""
    size = list_affected(stage, row, item, affected)
    for entry in range(size):
        stage.counts[affected[entry]] -= 1
    return size
