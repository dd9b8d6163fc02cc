"""Links: whether two sides meet more often than chance explains."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask
from unmine.model.chance import SIZE_COLUMNS, Strata
from unmine.model.measures import LEAST_IN_GROUP
from unmine.model.pattern import Pattern
from unmine.model.sums import Sums
from unmine.model.views import Phrase, View, Views
from unmine.runtime.kernels import helper, kernel

SIGNIFICANCE = 0.01
"""A link shows if chance would reach its count less often than this."""
_HOLE = 3.0
"""Standard deviations."""
_FAR = 9.0
"""Standard deviations, past which a Poisson tail has no weight."""
_ALL_SPLITS = 4
"""A longer itemset is only split into one item and the rest."""
_MOST_SPLITS = 20


def splits_of(secret: Pattern) -> list[Pattern]:
    """The links that could stand for a secret: its own sides, or an itemset cut in two. A single item has none."""
    items = () if secret.order else secret.items
    if secret.antecedent:
        return [Pattern(items, secret.antecedent, is_link=True, mergers=secret.mergers)]
    sizes = range(1, len(items) // 2 + 1 if len(items) <= _ALL_SPLITS else 2)
    lefts = (left for size in sizes for left in combinations(items, size) if 2 * size < len(items) or items[0] in left)
    return [Pattern(items, left, is_link=True, mergers=secret.mergers) for left in islice(lefts, _MOST_SPLITS)]


def highest_by_chance(chance: Floats, significance: float = SIGNIFICANCE) -> Floats:
    """The highest count that does not show, by the one-sided Poisson tail.

    SciPy has this quantile, but importing it would add a fifth to a small job.
    """
    found = np.empty(chance.size)
    _quantiles(np.ravel(chance).clip(1e-12).astype(np.float64), significance, found)
    return found.reshape(chance.shape)


@kernel
def _quantiles(means: Floats, significance: float, found: Floats) -> None:
    for place in range(len(means)):
        mean, tail = means[place], 0.0
        count = math.floor(mean + _FAR * (math.sqrt(mean) + 1)) + 1
        while tail < significance and count > 0:
            count -= 1
            tail += math.exp(count * math.log(mean) - mean - math.lgamma(count + 1.0))
        found[place] = count


def highest_by_fisher(rows: Floats, left: Floats, right: Floats, significance: float = SIGNIFICANCE) -> Floats:
    """The highest count that does not show, by the hypergeometric tail of two sides that are in so many of the rows."""
    totals = np.stack(np.broadcast_arrays(rows, left, right)).astype(np.float64)
    found = np.empty(totals[0].size)
    _fisher_quantiles(totals[0].ravel(), totals[1].ravel(), totals[2].ravel(), significance, found)
    return found.reshape(totals[0].shape)


@kernel
def _fisher_quantiles(rows: Floats, lefts: Floats, rights: Floats, significance: float, found: Floats) -> None:
    for place in range(len(rows)):
        size, left, right, tail = rows[place], lefts[place], rights[place], 0.0
        mean = left * right / size
        count = min(left, right, math.floor(mean + _FAR * (math.sqrt(mean) + 1))) + 1
        while tail < significance and count > max(0.0, left + right - size):
            count -= 1
            ways = _log_choose(left, count) + _log_choose(size - left, right - count)
            tail += math.exp(ways - _log_choose(size, right))
        found[place] = count


@helper
def _log_choose(whole: float, part: float) -> float:
    return math.lgamma(whole + 1.0) - math.lgamma(part + 1.0) - math.lgamma(whole - part + 1.0)


class LinkQuery(NamedTuple):
    """What to count in order to judge some links."""

    links: Sequence[Pattern]
    owners: Sequence[int]
    """The secret that each is a split of."""
    views: Views
    """The views in which to count. Their phrases refer to `links`."""
    common: Sequence[str]
    """The items that take up enough of the baskets to leave less room for others."""
    common_labels: Sequence[str]
    variety: float
    """How many equally common items the others amount to."""
    categorical: bool


class LinkMeasure(NamedTuple):
    """One link in one set of baskets."""

    link: Pattern
    count: int  # type: ignore[assignment]
    chance: float
    limit: int
    """The highest count that does not show."""

    @property
    def shows(self) -> bool:
        return self.count > self.limit

    @property
    def times_chance(self) -> float | None:
        return self.count / self.chance if self.chance > 0 else None


def sides_of(phrases: Sequence[Phrase]) -> tuple[list[tuple[str, ...]], Ints]:
    """The distinct itemsets to count, and for each phrase the places of its whole, its left and its right."""
    places: dict[tuple[str, ...], int] = {}
    sides = ((each.items, each.antecedent, each.consequent) for each in phrases)
    columns = [[places.setdefault(side, len(places)) for side in three] for three in sides]
    return list(places), np.array(columns, np.int64).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class LinkCounts:
    """The links in each group of one view. Arrays are by group and phrase."""

    query: LinkQuery
    view: View
    sums: Sums

    @property
    def phrases(self) -> Sequence[Phrase]:
        return self.query.views[self.view]

    @cached_property
    def columns(self) -> Ints:
        return sides_of(self.phrases)[1]

    @cached_property
    def strata(self) -> Strata:
        return Strata.of(self.sums, len(self.query.common), self.query.categorical and not self.view.basket)

    @cached_property
    def _sides(self) -> tuple[Ints, Ints, Ints]:
        pairs = [len(each.antecedent) * len(each.consequent) for each in self.phrases]
        return self.columns[:, 1], self.columns[:, 2], np.array(pairs, np.int64)

    @cached_property
    def by_size(self) -> Floats:
        """Chance in each stratum, from the shares that are counted there."""
        return self.strata.chances(self.strata.by_size, *self._sides)

    @cached_property
    def estimates(self) -> tuple[Floats, Floats]:
        """Chance by size, and by totals."""
        strata, singles = self.strata, np.array([len(each) == 1 for each in sides_of(self.phrases)[0]], np.bool_)
        by_totals = strata.chances(strata.by_totals(strata.room(self.query.variety), singles), *self._sides)
        return strata.by_group(self.by_size), strata.by_group(by_totals)

    @cached_property
    def chance(self) -> Floats:
        return np.minimum(*self.estimates)

    @cached_property
    def shortcut(self) -> Floats:
        return self.strata.by_group(self.strata.shortcuts(*self._sides))

    @cached_property
    def totals(self) -> Floats:
        """By group and counted itemset."""
        return self.strata.by_group(self.strata.sums[:, SIZE_COLUMNS:])

    @cached_property
    def counts(self) -> Floats:
        return self.totals[:, self.columns[:, 0]]

    @cached_property
    def limits(self) -> Floats:
        """The highest count that does not show."""
        return self.highest(self.chance).clip((LEAST_IN_GROUP - 1) * bool(self.view.within))

    @cached_property
    def _side_shares(self) -> tuple[Floats, Floats]:
        """In a table, a side that is in many rows leaves chance less room. Elsewhere they count as rare."""
        rows = self.strata.by_group(self.strata.baskets)[:, None]
        shares = self.totals / rows * self.strata.categorical
        return shares[:, self.columns[:, 1]], shares[:, self.columns[:, 2]]

    @cached_property
    def narrowing(self) -> Floats:
        """The standard deviation of a count under chance, as a share of Poisson's."""
        left, right = self._side_shares
        return np.sqrt((1 - left) * (1 - right))

    def highest(self, chance: Floats, significance: float = SIGNIFICANCE) -> Floats:
        """The highest count that does not show.

        In a table the sides' totals settle chance, and the tail is that of Fisher's exact test. Poisson's would pass a
        strong link with a common class.
        """
        if not self.strata.categorical:
            return highest_by_chance(chance, significance)
        left, right, _ = self._sides
        rows = self.strata.by_group(self.strata.baskets)[:, None]
        return highest_by_fisher(rows, self.totals[:, left], self.totals[:, right], significance)

    @property
    def shows(self) -> Mask:
        return self.counts > self.limits

    def measure(self, group: int, phrase: int) -> LinkMeasure:
        count, chance, limit = (each[group, phrase] for each in (self.counts, self.chance, self.limits))
        return LinkMeasure(self.query.links[self.phrases[phrase].secret], int(count), float(chance), int(limit))

    def holes(self) -> list[tuple[int, str]]:
        """Each secret and group in which a link of it is far under chance."""
        deep = self.counts < self.chance - _HOLE * np.sqrt(self.chance)
        return [
            (self.query.owners[self.phrases[phrase].secret], self.strata.groups[group])
            for group, phrase in np.argwhere(deep).tolist()
        ]

    def showing(self) -> list[tuple[int, str]]:
        """Each secret and group in which it shows. An itemset does if each of its splits does."""
        found: dict[tuple[int, str], set[int]] = {}
        for group, phrase in np.argwhere(self.shows).tolist():
            link = self.phrases[phrase].secret
            found.setdefault((self.query.owners[link], self.strata.groups[group]), set()).add(link)
        splits = np.bincount(np.array(self.query.owners, np.int64))
        return [key for key, links in found.items() if len(links) == splits[key[0]]]


Links = Mapping[View, LinkCounts]
