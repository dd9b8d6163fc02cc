"""The shrunken model that the search and the exact program work on.

A *cell* is an item of a row that may be flipped. A *counter* is the count of an itemset, or of several that always
move together. A *guard* is a side effect that occurs when its counters cross a threshold. A *duty* is a hard
constraint on its own two counters: a secret to hide, or a pattern to keep.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, Words


class Layout(NamedTuple):
    """Which counters each flip moves. Rows that hold the same counters form a class and share their bitset."""

    row_class: Ints
    cell_ptr: Ints
    """The cells of each row."""
    least: Ints
    """1 if a row would be empty without its cells, and may not be."""
    cell_row: Ints
    cell_slot: Ints
    """Its item, as a row of `slot_bits`."""
    original: Mask
    """Whether the original holds it."""
    word_ptr: Ints
    word_index: Ints
    word_bits: Words
    """For each class, the non-zero words of the counters that it holds when all its cells are present.

    Class `c` has its duties' words from `word_ptr[2c]` and its guards' from `word_ptr[2c + 1]`.
    """
    slot_bits: Words
    """For each item that has cells, the counters that contain it. The last row is empty."""
    duty_words: int
    """Duty `d` has counters `2d` (all its items) and `2d + 1` (its antecedent), in so many leading words."""
    scale: int
    """The number of baskets that each row stands for."""


class Guards(NamedTuple):
    """A positive weight counts patterns that are lost when not minable; a negative one, ghosts when minable."""

    weight: Floats
    """Of the itemsets on each counter."""
    whole_ptr: Ints
    """Rule guards are sorted by `whole`."""
    whole: Ints
    left: Ints
    rule_weight: Floats
    left_ptr: Ints
    by_left: Ints
    min_count: int
    numerator: int
    denominator: int


class Duties(NamedTuple):
    """Each pattern is minable from `count` and from a confidence of `numerator / denominator`."""

    count: Ints  # type: ignore[assignment]
    numerator: Ints
    denominator: Ints
    keep: Mask
    """It must stay minable; otherwise it must not."""
    cell_ptr: Ints
    cells: Ints
    """The cells that can move each one's counters."""


@dataclass(frozen=True, eq=False)
class Model:
    layout: Layout
    guards: Guards
    duties: Duties
    cells: Ints
    """Each cell's key in the baskets."""
    present: Mask
    """The cells at the start."""
    counts: Ints
    """The counters at the start."""
    nodes: Ints
    """A watched itemset behind each counter of the guards."""
    reach: Ints
    """How far each counter can move, in rows."""
    settled: int
    """Side effects that no flip can change."""
    complete: bool
    """Whether every side effect that flips can cause has a guard."""

    @property
    def only_loses(self) -> bool:
        """Whether an edit can only do harm, so that none is worth making unless it hides a secret."""
        guards = self.guards
        removes = self.layout.original.all() and not (self.duties.keep & (self.duties.numerator > 0)).any()
        return bool(removes and not len(guards.whole) and (guards.weight >= 0).all())


def unsigned(indices: Ints) -> Ints:
    """Numba checks every signed index for a negative value."""
    return np.ascontiguousarray(indices, np.uint32)
