"""Chance: how often two sides would meet if they were unrelated, given their totals and the baskets' sizes.

It is the mean under swap randomization (Gionis, Mannila, Mielikäinen and Tsaparas, 2007), worked out and not sampled.
Baskets of about one size form a stratum. With shares a and b of its n baskets, the sides meet

    n·a·b·(1 + (1 - a)(1 - b)(v - 1/d))

times. v is the sizes' squared coefficient of variation, since larger baskets hold more of both. 1/d is Hájek's (1964)
correction for a fixed size, in which one item leaves less room for another: d is the mean size, less what the common
items take. For uncommon items the factor comes to (s - 1)/s, and for an item in every basket to 1.

A recipient can take the shares *by size*, as they are counted in each stratum, or *by totals*, as shuffling would
deal them out (a Rasch model). In shuffled data the two agree. An edit can raise the first and not the second, so a link
must pass by both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask
from unmine.model.sums import Sums

BAND_EDGES = np.unique(np.ceil(1.2 ** np.arange(100))).astype(np.int64)
"""The least size of each band."""
LEAST_IN_STRATUM = 25
"""Fewer baskets would explain their own contents by their size, so neighbouring bands are joined."""
_LEAST_ROOM = 0.05
_FITTING_STEPS = 12
SIZE_COLUMNS = 3
"""The sums of a band begin with its baskets, their sizes, and the squares of those."""


def size_bands(sizes: Ints) -> Ints:
    return np.searchsorted(BAND_EDGES, sizes, "right") - 1


class Shares(NamedTuple):
    """One estimate of how the strata hold the counted itemsets."""

    held: Floats
    """By stratum and itemset."""
    size_effect: Floats
    """v - 1/d."""


@dataclass(frozen=True, eq=False)
class Strata:
    """The strata of every group of a view, group by group."""

    groups: Sequence[str]
    group: Ints
    first_band: Ints
    sums: Floats
    """By stratum: the `SIZE_COLUMNS`, the counted itemsets, and the common items."""
    common: int
    categorical: bool

    @staticmethod
    def of(sums: Sums, common: int, categorical: bool) -> "Strata":
        """From sums by (group, band), whose last columns count the `common` items. A table's rows have no sizes."""
        keys = [key for key, baskets in zip(sums.groups, sums.values[:, 0], strict=True) if baskets]
        values = sums.values[sums.values[:, 0] > 0].astype(np.float64)
        groups = list(dict.fromkeys(name for name, _ in keys))
        group = np.cumsum([0, *(one[0] != other[0] for one, other in pairwise(keys))])[: len(keys)]
        before = np.cumsum(values[:, 0]) - values[:, 0]
        before -= before[np.searchsorted(group, group)]
        # A last stratum of too few baskets joins the one before.
        last = (np.bincount(group, values[:, 0])[group] - LEAST_IN_STRATUM).clip(0) * (not categorical)
        level = np.where(before > last, -1, before // LEAST_IN_STRATUM)
        starts = np.flatnonzero((np.diff(group, prepend=-1) > 0) | (np.diff(level, prepend=-1) > 0))
        joined = np.add.reduceat(values, starts) if len(starts) else values
        return Strata(
            groups, group[starts], np.array([band for _, band in keys], np.int64)[starts], joined, common, categorical
        )

    @property
    def baskets(self) -> Floats:
        return self.sums[:, 0]

    @property
    def sizes(self) -> Floats:
        return self.sums[:, 1] / self.baskets

    @cached_property
    def by_size(self) -> Shares:
        return self._shares(self.sums[:, SIZE_COLUMNS:] / self.sums[:, :1])

    def by_totals(self, room: Floats, singles: Mask) -> Shares:
        """Only the itemsets marked as `singles` are dealt out."""
        held = self.sums[:, SIZE_COLUMNS:] / self.sums[:, :1]
        chosen = np.append(singles, np.ones(self.common, np.bool_))
        held[:, chosen] = self.dealt(held[:, chosen], room)
        return self._shares(held)

    def room(self, variety: float) -> Floats:
        """Each stratum's weight. An item's odds of being in a basket are that times a weight of its own.

        The uncommon items count as `variety` that are alike.
        """
        common = self.sums[:, self.sums.shape[1] - self.common :] / self.sums[:, :1]
        variety = max(variety, 1.5 * self.sizes.max(initial=0))
        every = np.column_stack([common, (self.sizes - common.sum(axis=1)).clip(0) / variety])
        copies, room, own = np.append(np.ones(self.common), variety), self.sizes, None
        totals = self.by_group(every * self.baskets[:, None])
        for _ in range(_FITTING_STEPS):
            own = self._weights(totals, room, own, steps=1)
            dealt = _probability(own[self.group] * room[:, None])
            room = room * np.exp(
                ((self.sizes - dealt @ copies) / ((dealt * (1 - dealt)) @ copies).clip(1e-9)).clip(-1, 1)
            )
        return room

    def dealt(self, held: Floats, room: Floats) -> Floats:
        """Some items' shares of each stratum, as shuffling would deal out their totals."""
        # Items with one total get the same shares, and thousands of items have only some hundred totals.
        totals, places = _distinct_in_rows(self.by_group(held * self.baskets[:, None]).round(6))
        shares = _probability(self._weights(totals, room, None, _FITTING_STEPS // 2)[self.group] * room[:, None])
        return np.take_along_axis(shares, places[self.group], axis=1)

    def part(self, own: slice) -> "Strata":
        """The strata of some groups in a row."""
        first, last = self.group[own][[0, -1]]
        cut = self.group[own] - first, self.first_band[own], self.sums[own]
        return Strata(self.groups[first : last + 1], *cut, self.common, self.categorical)

    def _weights(self, totals: Floats, room: Floats, start: Floats | None, steps: int) -> Floats:
        """By group and item: weights that give each its total, by Newton's method on their logarithms."""
        baskets = self.baskets[:, None]
        whole = self.by_group(baskets)
        if start is None:
            start = totals / (whole - totals).clip(1e-9) * whole / self.by_group(room[:, None] * baskets)
        for _ in range(steps):
            dealt = _probability(start[self.group] * room[:, None])
            slope = self.by_group(dealt * (1 - dealt) * baskets).clip(1e-6)
            start = start * np.exp(((totals - self.by_group(dealt * baskets)) / slope).clip(-2, 2))
        return start

    def _shares(self, held: Floats) -> Shares:
        own, common = np.split(held, [held.shape[1] - self.common], axis=1)
        room = (self.sizes - (common**2).sum(axis=1)).clip(_LEAST_ROOM)
        room = (room - ((common * (1 - common)) ** 2).sum(axis=1) / room).clip(_LEAST_ROOM)  # Exact for like items.
        return Shares(own, self._size_effect(room))

    def _size_effect(self, room: Floats) -> Floats:
        return np.asarray((self.sums[:, 2] / self.baskets / self.sizes**2 - 1 - 1 / room) * (not self.categorical))

    def chances(self, shares: Shares, left: Ints, right: Ints, pairs: Ints) -> Floats:
        """By stratum and link. The sides are columns of the shares, and `pairs` is the product of their lengths."""
        a, b = shares.held[:, left], shares.held[:, right]
        both = a * b * (1 + (1 - a) * (1 - b) * shares.size_effect[:, None] * pairs)
        return np.asarray(self.baskets[:, None] * both.clip((a + b - 1).clip(0), np.minimum(a, b)))

    def shortcuts(self, left: Ints, right: Ints, pairs: Ints) -> Floats:
        """As `chances` by size, for a recipient who takes every item to be uncommon."""
        held, factor = self.by_size.held, (1 + self._size_effect(self.sizes)[:, None] * pairs).clip(0)
        return np.asarray(self.baskets[:, None] * held[:, left] * held[:, right] * factor)

    def all_chances(self) -> Floats:
        """By size, for each two of the counted itemsets, taken as single items, in all groups together."""
        held, effect = self.by_size
        spread = held * (1 - held)
        return np.asarray((held.T * self.baskets) @ held + (spread.T * self.baskets * effect) @ spread).clip(0)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.groups)}

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.group, prepend=-1))

    def by_group(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts) if len(self._starts) else values

    def locate(self, groups: Ints, sizes: Ints) -> Ints:
        """The stratum of baskets with these sizes, in these of `groups`."""
        return np.asarray(
            self._by_band[
                groups, size_bands(np.arange(sizes.max(initial=0) + 1))[sizes].clip(max=self._by_band.shape[1] - 1)
            ]
        )

    @cached_property
    def _by_band(self) -> Ints:
        """The stratum of each group and band."""
        width, groups = int(self.first_band.max(initial=0)) + 1, np.arange(len(self.groups))[:, None]
        found = np.searchsorted(self.group * width + self.first_band, groups * width + np.arange(width), "right") - 1
        return np.asarray(np.maximum(found, np.searchsorted(self.group, groups)))


def _distinct_in_rows(values: Floats) -> tuple[Floats, Ints]:
    """Each row's distinct values, padded with zeros, and each cell's place among those."""
    order, places = np.argsort(values, axis=1), np.empty(values.shape, np.int64)
    rising = np.take_along_axis(values, order, axis=1)
    np.put_along_axis(places, order, np.cumsum(np.diff(rising, prepend=rising[:, :1]) > 0, axis=1), axis=1)
    found = np.zeros((len(values), places.max(initial=0) + 1))
    np.put_along_axis(found, places, values, axis=1)
    return found, places


def _probability(odds: Floats) -> Floats:
    return odds / (1 + odds)
