"""The instances of a policy that some baskets hold, counted as sparse products. Those that none holds cost nothing."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Floats, Ints, Sets, pair_keys, pairs_of
from unmine.model.chance import Strata
from unmine.model.policy import ANY, Policy
from unmine.model.scan import Scan
from unmine.model.spelling import merged_names
from unmine.patterns.counting import count_by_class
from unmine.patterns.link_counts import common_items, sum_bands, variety
from unmine.patterns.view_counts import named_sets

if TYPE_CHECKING:
    from scipy.sparse import csc_array

MAX_HOLDINGS = 200_000_000
"""Instances of a part of a policy, times the baskets that hold each."""
_BLOCK = 2_000_000
"""The pairs whose chance is held at once."""


class Hits(NamedTuple):
    """Instances in one view, each in one of its groups."""

    groups: Ints
    items: Ints
    """By instance and term: an item of the view."""
    counts: Ints
    tails: Floats
    """For a link, how often chance would reach its count. Otherwise 0."""

    def take(self, chosen: Ints) -> "Hits":
        return Hits(*(each[chosen] for each in self))  # type: ignore[arg-type]


class Side(NamedTuple):
    """Itemsets with an item from each of some terms, group by group."""

    groups: Ints
    items: Ints
    holders: "csc_array"
    """By basket and itemset."""


class Holdings:
    """A policy's terms in the baskets of one view."""

    def __init__(self, scan: Scan, policy: Policy, month: str | None = None) -> None:
        self.scan, self.policy, self._month = scan, policy, month

    @cached_property
    def seasons(self) -> Ints:
        """For each basket, the period in which chance is taken.

        Dealing keeps each item's monthly sales, from which anyone can tell that two items share a season. To take
        such a pair down to the whole year's chance would leave a hole in each month.
        """
        return self.scan.codes_of(self._month if self.policy.isolated and not self.scan.view.basket else None) + 1

    @cached_property
    def terms(self) -> list[Ints]:
        every = np.arange(len(names := self.scan.baskets.names))
        if passed_over := self.policy.passed_over:
            every = every[[name not in passed_over for name in merged_names(names)]]
        return [every if term.name == ANY else self.scan.items_of(term) for term in self.policy.terms]

    @cached_property
    def _held(self) -> "csc_array":
        from scipy.sparse import csr_array

        baskets = self.scan.baskets
        ones, shape = np.ones(len(baskets.indices), np.int32), (len(baskets), len(baskets.names))
        return csr_array((ones, baskets.indices, baskets.indptr), shape).tocsc()

    def frequent(self, least: Ints) -> Hits:
        """The instances that reach their group's count."""
        side = self.side(range(len(self.terms)), least)
        return Hits(side.groups, side.items, np.diff(side.holders.indptr), np.zeros(len(side.groups)))

    def typical(self, most: int) -> list[list[int]]:
        """The narrowest term's commonest items, each with the item that it meets most in each other term."""
        first, *others = sorted(range(len(self.terms)), key=lambda place: len(self.terms[place]))
        baskets, found = self.scan.baskets, []
        for item in self.terms[first][
            np.argsort(-baskets.item_counts[self.terms[first]], kind="stable")[:most]
        ].tolist():
            met, chosen = (
                np.bincount(baskets.take(self._held[:, [item]].indices).indices, None, len(baskets.names)),
                {first: item},
            )
            for place in others:
                if len(free := np.setdiff1d(self.terms[place], list(chosen.values()))):
                    chosen[place] = int(free[met[free].argmax()])
            if len(chosen) == len(self.terms):
                found.append([chosen[place] for place in range(len(chosen))])
        return found

    def antecedent_counts(self, hits: Hits) -> Ints:
        lefts, left_of = np.unique(np.sort(hits.items[:, : self.policy.left]), axis=0, return_inverse=True)
        counts = count_by_class(
            self.scan.baskets, Sets.of(lefts.tolist()), self.scan.groups, len(self.scan.group_names)
        )
        return counts[hits.groups, left_of.ravel()]

    def side(self, places: Sequence[int], least: Ints | None) -> Side:
        """The itemsets of the terms in these places. With no `least` counts, the groups are taken together."""
        order = sorted(places, key=lambda place: len(self.terms[place]))  # The smallest term prunes most.
        side = self._singles(self.terms[order[0]], least)
        for place in order[1:]:
            side = self._extended(side, self.terms[place], np.ones(1, np.int64) if least is None else least)
        return side._replace(items=side.items[:, np.argsort(order)])

    def _singles(self, items: Ints, least: Ints | None) -> Side:
        from scipy.sparse import csc_array

        held = self._held[:, items]
        if least is None:
            return Side(np.zeros(len(items), np.int64), items[:, None], held)
        cells = held.tocoo()
        keys, column, counts = np.unique(
            pair_keys(self.scan.groups[cells.row], items[cells.col]), return_inverse=True, return_counts=True
        )
        groups, found = pairs_of(keys).T
        kept = np.flatnonzero(counts >= least[groups])
        holders = csc_array((cells.data, (cells.row, column)), (held.shape[0], len(keys)))
        return Side(groups[kept], found[kept, None], holders[:, kept])

    def _extended(self, side: Side, items: Ints, least: Ints) -> Side:
        both = (side.holders.T @ self._held[:, items]).tocoo()
        fresh = (side.items[both.row] != items[both.col, None]).all(axis=1)
        kept = np.flatnonzero(fresh & (both.data >= least[side.groups[both.row]]))
        kept = kept[np.argsort(pair_keys(both.row[kept], both.col[kept]))]
        old, new = both.row[kept], items[both.col[kept]]
        if both.data[kept].sum(dtype=np.int64) > MAX_HOLDINGS:
            fault = f"{self.policy.text} stands for too many patterns"
            raise TooManyPatternsError(f"{fault}. Narrow a term, or raise the threshold.", "secrets")
        return Side(
            side.groups[old], np.column_stack([side.items[old], new]), _both(side.holders, old, self._held, new)
        )


def _both(one: "csc_array", columns: Ints, other: "csc_array", others: Ints) -> "csc_array":
    """The products of pairs of columns, a few at a time, since each factor may be far fuller than its product."""
    from scipy.sparse import hstack

    work = np.cumsum(np.diff(one.indptr)[columns] + np.diff(other.indptr)[others], dtype=np.int64)
    parts = np.split(np.arange(len(columns)), np.flatnonzero(np.diff(work // (4 * _BLOCK))) + 1)
    return hstack([one[:, columns[part]].multiply(other[:, others[part]]) for part in parts], "csc")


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
        size = max(1, _BLOCK // max(1, len(self.right.items)))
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
        """In a table, where each group is one stratum."""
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
