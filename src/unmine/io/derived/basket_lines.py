"""The lines of a long file by basket: their counts, places and sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, distinct, offsets, pair_keys


@dataclass(frozen=True, eq=False)
class BasketLines:
    """Rows of a long file, or of its release."""

    basket: Ints
    item: Ints
    size: int
    """The number of baskets in the original."""

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.basket, minlength=self.size)

    @cached_property
    def kinds(self) -> Ints:
        return np.bincount(distinct(pair_keys(self.basket, self.item)) >> 32, minlength=self.size)

    @cached_property
    def order(self) -> Ints:
        """The lines, basket by basket."""
        return np.argsort(self.basket, kind="stable")

    @cached_property
    def ranks(self) -> Ints:
        return self.ranks_by(self.order)

    def ranks_by(self, order: Ints) -> Ints:
        """Each line's place in its basket, given an order that sorts the baskets."""
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order)) - offsets(self.counts)[self.basket[order]]
        return ranks

    def constant(self, values: Ints | Floats) -> bool:
        """Whether all lines of a basket agree."""
        one = np.zeros(self.size, values.dtype)
        one[self.basket] = values
        return bool((one[self.basket] == values).all())

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.basket, values, self.size).astype(np.float64)

    def totals(self, values: Floats) -> Floats:
        """For each line, its basket's sum."""
        return self.sums(values)[self.basket]

    def running(self, values: Floats) -> Floats:
        """For each line, the sum of its basket's values so far."""
        order, so_far, sums = self.order, np.empty(len(values)), self.sums(values)
        so_far[order] = np.cumsum(values[order]) - (np.cumsum(sums) - sums)[self.basket[order]]
        return so_far

    def at_end(self, last: bool) -> Mask:
        """Marks each basket's first line, or its last."""
        marked: Mask = self.ranks == (self.counts[self.basket] - 1 if last else 0)
        return marked
