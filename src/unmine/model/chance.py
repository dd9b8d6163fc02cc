"""Chance: how often two sides would meet if they were unrelated, given their totals and the baskets' sizes.

It is the mean under swap randomization (Gionis, Mannila, Mielikäinen and Tsaparas, 2007), worked out and not sampled.
Baskets of about one size form a stratum. With shares a and b of its n baskets, two uncommon sides meet

    n·a·b·(1 + v - 1/s)

times. s is the mean size, since one item leaves less room for another, and v is the sizes' squared coefficient of
variation, since larger baskets hold more of both. For common items the factor is 1 + (1 - a)(1 - b)(v - 1/d), after
Hájek (1964), where d is the room that they leave. It comes to 1 for an item in every basket. An item counts as common
by its total alone: one that fills a stratum only because of its link must not explain that link away.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from unmine.model.arrays import Floats, Ints
from unmine.model.sums import Sums

BAND_EDGES = np.unique(np.ceil(1.2 ** np.arange(100))).astype(np.int64)
"""The least size of each band."""
LEAST_IN_STRATUM = 25
"""Fewer baskets would explain their own contents by their size, so neighbouring bands are joined."""
_LEAST_ROOM = 0.05
_NEWTON_STEPS = 8
SIZE_COLUMNS = 3
"""The sums of a band begin with its baskets, their sizes, and the squares of those."""


def size_bands(sizes: Ints) -> Ints:
    return np.searchsorted(BAND_EDGES, sizes, "right") - 1


@dataclass(frozen=True, eq=False)
class Strata:
    """The strata of every group of a view, group by group."""

    groups: Sequence[str]
    group: Ints
    first_band: Ints
    baskets: Floats
    shares: Floats
    """By stratum and counted itemset."""
    usual: Floats
    """As `shares`, but no more than its total would give it in baskets of that size."""
    size_effect: Floats
    """v - 1/d."""
    plain_size_effect: Floats
    """v - 1/s."""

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
        baskets, shares = joined[:, 0], joined[:, SIZE_COLUMNS:] / joined[:, :1]
        mean, width = joined[:, 1] / baskets, shares.shape[1] - common
        usual = _usual_shares(joined, group[starts])
        variance = usual[:, width:] * (1 - usual[:, width:])
        room = (mean - (usual[:, width:] ** 2).sum(axis=1)).clip(_LEAST_ROOM)
        room = (room - (variance**2).sum(axis=1) / room).clip(_LEAST_ROOM)  # Exact where all items are alike.
        effects = [(joined[:, 2] / baskets / mean**2 - 1 - 1 / each) * (not categorical) for each in (room, mean)]
        bands = np.array([band for _, band in keys], np.int64)
        return Strata(
            groups,
            group[starts],
            bands[starts],
            baskets,
            shares[:, :width],
            np.minimum(usual, shares)[:, :width],
            *effects,
        )

    def chances(self, left: Ints, right: Ints, pairs: Ints) -> Floats:
        """By stratum and link. The sides are columns of `shares`, and `pairs` is the product of their lengths."""
        a, b, usual_a, usual_b = (each[:, side] for each in (self.shares, self.usual) for side in (left, right))
        plain = (1 + self.plain_size_effect[:, None] * pairs).clip(0)
        common = (1 + (1 - usual_a) * (1 - usual_b) * self.size_effect[:, None] * pairs).clip(0)
        trust = np.maximum(usual_a / a.clip(1e-12), usual_b / b.clip(1e-12)) ** 2
        return np.asarray(
            self.baskets[:, None] * np.minimum(a * b * (plain + trust * (common - plain)), np.minimum(a, b))
        )

    def plain_chances(self, left: Ints, right: Ints, pairs: Ints) -> Floats:
        """As `chances`, by the usual shortcut that takes every item to be uncommon."""
        factor = (1 + self.plain_size_effect[:, None] * pairs).clip(0)
        return np.asarray(self.baskets[:, None] * self.shares[:, left] * self.shares[:, right] * factor)

    def all_chances(self) -> Floats:
        """For each two of the counted itemsets, taken as single items, in all groups together."""
        both = self.shares * (1 - self.usual)
        return np.asarray(
            (self.shares.T * self.baskets) @ self.shares + (both.T * self.baskets * self.size_effect) @ both
        ).clip(0)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.groups)}

    def by_group(self, values: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(self.group, prepend=-1))
        return np.add.reduceat(values, starts) if len(starts) else values

    def locate(self, groups: Ints, sizes: Ints) -> Ints:
        """The stratum of baskets with these sizes, in these of `groups`."""
        width = len(BAND_EDGES)
        found = np.searchsorted(self.group * width + self.first_band, groups * width + size_bands(sizes), "right") - 1
        return np.maximum(found, np.searchsorted(self.group, groups)).clip(max=len(self.group) - 1)


def _usual_shares(sums: Floats, group: Ints) -> Floats:
    """The share of each stratum that an itemset's total gives it, if each line of a basket is one more try at it."""
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    totals = np.add.reduceat(sums, starts) if len(starts) else sums
    sizes, counts = sums[:, 1:2] / sums[:, :1], totals[:, SIZE_COLUMNS:]
    rates = -np.log((1 - counts / totals[:, :1]).clip(1e-12)) / (totals[:, 1:2] / totals[:, :1])
    for _ in range(_NEWTON_STEPS * bool(len(starts))):
        missed = sums[:, :1] * np.exp(-rates[group] * sizes)
        short = counts - totals[:, :1] + np.add.reduceat(missed, starts)
        rates += short / np.add.reduceat(missed * sizes, starts).clip(1e-6)
    return np.asarray(-np.expm1(-rates[group] * sizes))
