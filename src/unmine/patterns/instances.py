"""The instances of a policy that some baskets hold, counted as sparse products. Those that none holds cost nothing."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Floats, Ints, Sets, pair_keys, pairs_of
from unmine.model.policy import ANY, Policy
from unmine.model.scan import Scan
from unmine.model.spelling import merged_names
from unmine.patterns.counting import count_by_class

if TYPE_CHECKING:
    from scipy.sparse import csc_array

MAX_HOLDINGS = 200_000_000
"""Instances of a part of a policy, times the baskets that hold each."""
BLOCK_PAIRS = 2_000_000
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
        commonest = np.argsort(-baskets.item_counts[self.terms[first]], kind="stable")[:most]
        for item in self.terms[first][commonest].tolist():
            met = np.bincount(baskets.take(self._held[:, [item]].indices).indices, minlength=len(baskets.names))
            chosen = {first: item}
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
    parts = np.split(np.arange(len(columns)), np.flatnonzero(np.diff(work // (4 * BLOCK_PAIRS))) + 1)
    return hstack([one[:, columns[part]].multiply(other[:, others[part]]) for part in parts], "csc")
