"""The count and the chance of every instance of a link policy, a block of pairs at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, pair_keys
from unmine.model.chance import Strata
from unmine.patterns.instances import BLOCK_PAIRS, Hits, Holdings
from unmine.patterns.link_counts import common_items, sum_bands, variety
from unmine.patterns.view_counts import named_sets


class Block(NamedTuple):
    """Some of the left sides of a link policy, against all its right sides."""

    lefts: Ints
    counts: Floats
    chances: Floats


class LinkTable:
    """Every instance of a link policy in one view. Its `left` is whichever side has fewer items."""

    def __init__(self, holdings: Holdings, categorical: bool) -> None:
        from scipy.sparse import csr_array

        scan, policy, baskets = holdings.scan, holdings.policy, holdings.scan.baskets
        sides = [range(policy.left), range(policy.left, len(policy.terms))]
        self.places = sorted(sides, key=lambda side: sum(len(holdings.terms[place]) for place in side))
        self.left = holdings.side(self.places[0], np.ones(len(scan.group_names), np.int64))
        self.right = holdings.side(self.places[1], None)
        self.right_by_basket = self.right.holders.tocsr()
        common = named_sets(baskets, ([name] for name in common_items(baskets)))
        categorical = categorical and not scan.view.basket
        seasons = np.zeros_like(scan.groups) if categorical else holdings.seasons
        kinds, classes = np.unique(pair_keys(scan.groups, seasons), return_inverse=True)
        self._strata = strata = Strata.of(sum_bands(scan, common, classes), len(common), categorical)
        self._room = room = strata.room(variety(baskets))
        self._effect_by_totals = strata.by_totals(room, np.zeros(0, np.bool_)).size_effect
        self._starts = np.searchsorted((kinds >> 32)[strata.group], np.arange(len(scan.group_names) + 1))
        """Each group's first stratum."""
        self.stratum = strata.locate(classes, baskets.lengths)
        weights, shape = 1 / strata.baskets[self.stratum], (len(strata.baskets), len(baskets))
        means = csr_array((weights, (self.stratum, np.arange(len(baskets)))), shape)
        self._left_shares, self.right_shares = (means @ self.left.holders).tocsc(), means @ self.right_by_basket

    def blocks(self, lefts: Ints | None = None) -> Iterator[Block]:
        """A pair with an item on both sides has a count of 0."""
        size = max(1, BLOCK_PAIRS // max(1, len(self.right.items)))
        lefts = np.arange(len(self.left.groups)) if lefts is None else lefts
        for part in (lefts[start : start + size] for start in range(0, len(lefts), size)):
            counts = (self.left.holders[:, part].T @ self.right_by_basket).toarray().astype(np.float64)
            chances, groups = np.empty_like(counts), self.left.groups[part]
            shares = self._left_shares[:, part].tocsr()
            for group in np.unique(groups).tolist():
                own, rows = slice(*self._starts[group : group + 2]), groups == group
                chances[rows] = self._chances(own, shares[own].toarray()[:, rows], self.right_shares[own].toarray())
            for left, right in ((one, other) for one in self.left.items[part].T for other in self.right.items.T):
                shared = left[:, None] == right
                counts[shared] = chances[shared] = 0
            yield Block(part, counts, chances.clip(0))

    def _chances(self, own: slice, lefts: Floats, rights: Floats) -> Floats:
        """From the sides' shares of one group's strata: the lesser of chance by size and by totals, as for any link."""
        strata, pairs = self._strata.part(own), len(self.places[0]) * len(self.places[1])

        def meetings(a: Floats, b: Floats, effect: Floats) -> Floats:
            baskets = strata.baskets
            return np.asarray((a.T * baskets) @ b + ((a * (1 - a)).T * baskets * effect * pairs) @ (b * (1 - b)))

        by_size = meetings(lefts, rights, strata.by_size.size_effect)
        if len(strata.baskets) == len(strata.groups):  # With one stratum each, dealing changes nothing.
            return by_size
        a, b = (
            strata.dealt(shares, self._room[own]) if len(side) == 1 else shares
            for shares, side in zip((lefts, rights), self.places, strict=True)
        )
        return np.minimum(by_size, meetings(a, b, self._effect_by_totals[own]))

    def _by_fisher(
        self, lefts: Ints, counts: Floats, chances: Floats, significance: float, least: int
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """The pairs that Fisher's exact test finds above chance. It is for a table, where each group is one stratum."""
        from scipy.stats import hypergeom

        rows, rights = np.nonzero((counts >= least) & (counts > chances))
        strata = self._starts[self.left.groups[lefts[rows]]]
        sizes = self._strata.baskets[strata]
        left = np.rint(self._left_shares[:, lefts].toarray()[strata, rows] * sizes)
        right = np.rint(chances[rows, rights] * sizes / left)
        tails = hypergeom.sf(counts[rows, rights] - 1, sizes, left, right)
        shown = tails < significance
        return lefts[rows][shown], rights[shown], counts[rows, rights][shown], tails[shown]

    def above_chance(self, significance: float, least: int) -> tuple[Hits, Ints, Ints]:
        """The instances with a one-sided Poisson tail under `significance`; and each one's left side and right."""
        from scipy.special import ndtri, pdtrc

        found = [(np.empty(0, np.int64),) * 2 + (np.empty(0),) * 2]
        for lefts, counts, chances in self.blocks():
            if self._strata.categorical:
                found.append(self._by_fisher(lefts, counts, chances, significance, least))
                continue
            # The normal tail is the thinner, so no pair is missed.
            rows, rights = np.nonzero((counts >= least) & (counts - chances > -ndtri(significance) * np.sqrt(chances)))
            tails = pdtrc(counts[rows, rights] - 1, chances[rows, rights].clip(1e-12))
            found.append(
                tuple(each[tails < significance] for each in (lefts[rows], rights, counts[rows, rights], tails))
            )
        lefts, rights, counts, tails = map(np.concatenate, zip(*found, strict=True))
        items = np.column_stack([self.left.items[lefts], self.right.items[rights]])
        order = np.argsort([*self.places[0], *self.places[1]])
        return Hits(self.left.groups[lefts], items[:, order], counts.astype(np.int64), tails), lefts, rights
