"""The reduced model that the search and the exact program work on.

A *cell* is an item of a row that may be flipped. A *counter* is the count of an itemset, or of several that always
move together. A *penalty* is a side effect that occurs when its counters cross a threshold. Each hard *constraint*, a
secret to hide or a pattern to keep, has two counters of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.network import Network
from unmine.model.arrays import Floats, Ints, Mask, Words


def failures(hard: int, soft: int) -> int:
    """One number for the constraints that fail, in which any hard one outweighs all the soft."""
    return (hard << 32) + soft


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

    Class `c` has its constraints' words from `word_ptr[2c]` and its penalties' from `word_ptr[2c + 1]`.
    """
    slot_bits: Words
    """For each item that has cells, the counters that contain it. The last row is empty."""
    constraint_words: int
    """Constraint `d` has counters `2d` (all its items) and `2d + 1` (its antecedent), in so many leading words."""
    scale: int
    """The number of baskets that each row stands for."""
    network: Network
    """What moves the counters of constraints in other views, which no bitset has."""
    price: Floats
    """What editing each cell costs, in side effects."""


class Penalties(NamedTuple):
    """A positive weight counts patterns that are lost when not minable; a negative one, ghosts when minable."""

    weight: Floats
    """Of the itemsets on each counter."""
    whole_ptr: Ints
    """Rule penalties are sorted by `whole`."""
    whole: Ints
    left: Ints
    rule_weight: Floats
    left_ptr: Ints
    by_left: Ints
    min_count: int
    numerator: int
    denominator: int


class HardConstraints(NamedTuple):
    """Each pattern is minable from `count` and from a confidence of `numerator / denominator`."""

    count: Ints  # type: ignore[assignment]
    numerator: Ints
    denominator: Ints
    keep: Mask
    """It must stay minable; otherwise it must not."""
    cell_ptr: Ints
    cells: Ints
    """The cells that can move each one's counters."""
    wide: Mask
    """Marks those that have no such list, as it would have much of the data: any cell of their items is tried."""
    plain: int
    """So many come first, and are counted by bitsets."""
    unit: Floats
    """The rows that one count of each stands for."""
    headroom: Floats
    tolerance: Floats
    soft: Mask
    priority: Floats
    """Which gives way, where a flip that meets one breaks another."""

    def excess(self, counts: Ints) -> Floats:
        """How far each one's count is from being met, or has to spare."""
        whole, left = counts[: 2 * len(self.keep)].reshape(-1, 2).T
        spare = np.minimum(whole - self.count, np.floor(whole - left * (self.numerator / self.denominator)))
        excess: Floats = np.where(self.keep, -spare, spare + 1)
        return excess

    def failures(self, counts: Ints) -> int:
        failing = self.excess(counts) * self.unit > self.tolerance
        return failures(int((failing & ~self.soft).sum()), int((failing & self.soft).sum()))

    def sampled(self, counts: Ints, share: Floats, scale: int) -> Ints:
        """Counters for a sample of the rows, each standing for `scale`, that has this `share` of each one's network.

        A small group's rows are not spread evenly over samples, so each sample is asked for its own share of the work.
        """
        excess, shifted = self.excess(counts), counts.copy()
        shift = (np.ceil(excess * share) * scale - excess) * np.where(self.keep, -1, 1)
        shifted[2 * self.plain : 2 * len(self.keep) : 2] += shift[self.plain :].astype(np.int64)
        return shifted


@dataclass(frozen=True, eq=False)
class Model:
    layout: Layout
    penalties: Penalties
    constraints: HardConstraints
    cells: Ints
    """Each cell's key in the baskets."""
    present: Mask
    """The cells at the start."""
    counts: Ints
    """The counters at the start."""
    nodes: Ints
    """A candidate itemset behind each counter of the penalties."""
    reach: Ints
    """How far each counter can move, in rows."""
    settled: int
    """Side effects that no flip can change."""
    complete: bool
    """Whether every side effect that flips can cause has a penalty."""

    @cached_property
    def only_loses(self) -> bool:
        """Whether an edit can only do harm, so that none is worth making unless it hides a secret."""
        penalties = self.penalties
        removes = self.layout.original.all() and not (self.constraints.keep & (self.constraints.numerator > 0)).any()
        return bool(removes and not len(penalties.whole) and (penalties.weight >= 0).all())
