"""Max-Min 1 and 2 (Moustakides and Verykios): keep the lowest count on the revised positive border high.

An item's weakest itemsets are the border itemsets of lowest count that hold it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from unmine.methods.bits import flip, has
from unmine.methods.published.greedy.border import Stage, hide_in_turn, remove
from unmine.model.arrays import Ints, Words
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, lowest_bit, popcount

_UNBOUNDED = 2**62
"""The floor of an item that no border itemset holds."""


class _Weakest(NamedTuple):
    """For each item of the secret, the weakest border itemsets that hold it, and where to look for a row."""

    floor: Ints
    """Their count."""
    members: Words
    """The itemsets themselves, as a bitset."""
    harm: Ints
    """A lower bound on how many of them any remaining row holds."""
    cursor: Ints
    """Every remaining row before this one holds more of them than `harm`."""
    scratch: Words
    spared: bool
    """Whether the row is chosen so as to spare them, as in Max-Min 2."""


def max_min_1(problem: Problem, *, as_published: bool = False) -> Edits:
    """Hide itemsets, rarest first, by removing the item whose weakest border itemset has the highest count.

    Moustakides and Verykios. The item leaves the first row, in a seeded shuffle, that holds the secret.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    as_published
        Break ties by the data's order, and not by a seeded shuffle.
    """
    return hide_in_turn(problem, _rarest_first, partial(_choose, spare_weakest=False), as_published)


def max_min_2(problem: Problem, *, as_published: bool = False) -> Edits:
    """As `max_min_1`, but from the first row that holds the fewest of the item's weakest border itemsets.

    Moustakides and Verykios.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    as_published
        Break ties by the data's order, and not by a seeded shuffle.
    """
    return hide_in_turn(problem, _rarest_first, partial(_choose, spare_weakest=True), as_published)


def _rarest_first(target: Target) -> tuple[int, int]:
    return target.count, -len(target.pattern.items)


def _choose(stage: Stage, picks: Ints, spare_weakest: bool) -> None:
    items = len(stage.by_item)
    harm, cursor = np.zeros((2, items), np.int64)
    members, scratch = np.zeros_like(stage.by_item), np.empty_like(stage.by_item[0])
    weakest = _Weakest(np.full(items, _UNBOUNDED), members, harm, cursor, scratch, spare_weakest)
    left = np.zeros((len(stage.by_row) + 63) >> 6, np.uint64)
    _max_min(stage, weakest, left, np.arange(len(stage.counts)), picks)


@kernel
def _max_min(stage: Stage, weakest: _Weakest, left: Words, affected: Ints, picks: Ints) -> None:
    """Fill `picks`. `left` marks the rows that may be chosen.

    `affected` starts as every itemset, so that the first update finds the weakest.
    """
    for row in stage.leaders:
        flip(left, row)
    size = len(affected)
    for step in range(len(picks)):
        strongest = 0
        for item in range(len(weakest.floor)):
            _update(stage, weakest, item, affected, size)
            strongest = max(strongest, weakest.floor[item])
        victim = -1
        for item in range(len(weakest.floor)):
            if weakest.floor[item] == strongest:
                _seek(stage, weakest, item, left)
                if victim < 0 or weakest.harm[item] < weakest.harm[victim]:
                    victim = item
        row = weakest.cursor[victim]
        picks[step, 0], picks[step, 1] = row, victim
        flip(left, row)
        if stage.successor[row] >= 0:
            flip(left, stage.successor[row])
        size = remove(stage, row, int64(victim), affected)


@helper
def _update(stage: Stage, weakest: _Weakest, item: int, affected: Ints, size: int) -> None:
    """Counts only fall, so only the itemsets that were just affected can join the weakest or replace them."""
    floor, members, fresh = weakest.floor[item], weakest.members[item], weakest.scratch
    for entry in range(size):
        if has(stage.by_item[item], affected[entry]):
            floor = min(floor, stage.counts[affected[entry]])
    for word in range(len(members)):
        fresh[word] = members[word] if floor == weakest.floor[item] else ZERO
    for entry in range(size):
        if stage.counts[affected[entry]] == floor and has(stage.by_item[item], affected[entry]):
            fresh[affected[entry] >> 6] |= ONE << np.uint64(affected[entry] & 63)
    for word in range(len(members)):
        # If one has left, rows that were passed over may now be the best.
        if weakest.spared and members[word] & ~fresh[word]:
            weakest.harm[item] = weakest.cursor[item] = 0
        members[word] = fresh[word]
    weakest.floor[item] = floor


@helper
def _seek(stage: Stage, weakest: _Weakest, item: int, left: Words) -> None:
    """Move the item's cursor to the first of the rows that hold the fewest of its weakest itemsets."""
    words = stage.by_row.shape[1] if weakest.spared else 0
    while True:
        for place in range(weakest.cursor[item] >> 6, len(left)):
            rows = left[place]
            while rows != ZERO:
                row, harm = (place << 6) + lowest_bit(rows), 0
                for word in range(words):
                    harm += popcount(stage.by_row[row, word] & weakest.members[item, word])
                if harm == weakest.harm[item]:
                    weakest.cursor[item] = row
                    return
                rows &= rows - ONE
        weakest.harm[item] += 1
        weakest.cursor[item] = 0
