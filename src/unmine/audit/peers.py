"""What a recipient can measure of a secret, and of the innocent patterns of its length: its peers.

All of it comes from counts of itemsets, so that it needs no rows, and none of it from the code that plans a release.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, Sets, among, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.remote import RemoteBaskets
from unmine.patterns.counting import count_itemsets
from unmine.runtime.kernels import kernel

MOST_ITEMS = 300
"""Pairs are compared among so many of the commonest items. Fewer peers only make a secret rank higher."""
MOST_REMOTE_ITEMS = 120
"""A cluster counts each pair by itself."""
MOST_LONGER = 1000
"""Of longer peers, an even sample of this size is counted."""
_RIDGE = 1e-3
"""Added to the correlations' diagonal, since the items of a table's column determine one another."""
_FITTING_ROUNDS = 20
_FEW_FRIENDS = 25
"""Added to an item's squared links, so that one weak friend in common makes no likeness."""


class Figures(NamedTuple):
    """Some itemsets of one length. Arrays are by itemset, and a figure that does not apply is 0."""

    counts: Ints
    parts: Ints
    """By item too: the count of the itemset without that item."""
    excess: Floats
    """Standard deviations over chance."""
    unexplained: Floats
    """Standard deviations over what the other items, or a longer itemset's parts, imply."""
    likeness: Floats
    """From 0 to 1: how far a pair's items go with the same other items."""

    def take(self, chosen: Ints | Mask) -> "Figures":
        return Figures(*(each[chosen] for each in self))  # type: ignore[arg-type]


class Peers(NamedTuple):
    figures: Figures
    weight: float = 1
    """How many patterns each stands for."""


def deviations(counts: Ints | Floats, expected: Floats) -> Floats:
    """Poisson standard deviations. The 1 keeps a single basket from counting for much."""
    return (counts - expected) / np.sqrt(expected + 1)


def item_figures(release: Baskets, secrets: Ints) -> tuple[Figures, Peers]:
    """Of the secret items, and of all others."""
    counts, nothing = release.item_counts, np.zeros(len(release.names))
    every = Figures(counts, np.full((len(counts), 1), len(release)), nothing, nothing, nothing)
    return every.take(secrets[:, 0]), Peers(every.take(~np.isin(np.arange(len(counts)), secrets)))


def pair_figures(release: Baskets, secrets: Ints, common: Ints) -> tuple[Figures, Peers]:
    """Of the secret pairs, and of all other pairs of their items and the `common` ones, which come commonest first."""
    items = np.union1d(common[: MOST_REMOTE_ITEMS if isinstance(release, RemoteBaskets) else MOST_ITEMS], secrets)
    totals, together = release.item_counts[items], _count_pairs(release, items)
    excess = deviations(together, _quasi_independent(together))
    unexplained, likeness = _partial_correlations(together, totals, len(release)), _likeness(excess)

    def figures(first: Ints, second: Ints) -> Figures:
        cells, parts = first * len(items) + second, np.column_stack([totals[second], totals[first]])
        return Figures(together.take(cells), parts, excess.take(cells), unexplained.take(cells), likeness.take(cells))

    own, (first, second) = np.searchsorted(items, secrets).T, np.triu_indices(len(items), 1)
    innocent = ~among(pair_keys(first, second), np.sort(pair_keys(*own)))
    return figures(*own), Peers(figures(first[innocent], second[innocent]))


def _count_pairs(release: Baskets, items: Ints) -> Ints:
    """A symmetric table, with 0 on its diagonal."""
    table = np.zeros((len(items), len(items)), np.int64)
    if isinstance(release, RemoteBaskets):
        cells = np.triu_indices(len(items), 1)
        table[cells] = count_itemsets(release, _as_sets(items[np.column_stack(cells)]))
    else:
        slots = np.full(len(release.names), -1, np.int32)
        slots[items] = np.arange(len(items))
        _tally_pairs(release.indptr, release.indices, slots, np.empty(len(items) + 1, np.uint32), table)
    return table + table.T


@kernel
def _tally_pairs(indptr: Ints, items: Ints, slots: Ints, held: Ints, table: Ints) -> None:
    for row in range(len(indptr) - 1):
        size = 0
        for entry in range(indptr[row], indptr[row + 1]):
            held[size] = slot = slots[items[entry]]
            size += slot >= 0
        for first in range(size):
            counts = table[held[first]]
            for second in range(first):
                counts[held[second]] += 1


def _quasi_independent(together: Ints) -> Floats:
    """The counts if each item kept its number of meetings, but had no preference: a weight for each, multiplied.

    An item of large baskets has more meetings, so this allows for the baskets' sizes without knowing them.
    """
    meetings = together.sum(axis=1)
    weights = meetings / np.sqrt(max(1, meetings.sum()))
    for _ in range(_FITTING_ROUNDS):
        weights = np.sqrt(weights * meetings / (weights.sum() - weights).clip(1e-9))
    expected = np.outer(weights, weights)
    np.fill_diagonal(expected, 0)
    return expected


def _partial_correlations(together: Ints, totals: Ints, baskets: int) -> Floats:
    """Each pair's correlation once all other items are allowed for, in standard errors."""
    shares = totals / max(1, baskets)
    spread = np.sqrt(shares * (1 - shares)).clip(1e-6)
    correlations = (together / max(1, baskets) - np.outer(shares, shares)) / np.outer(spread, spread)
    np.fill_diagonal(correlations, 1 + _RIDGE)
    precision = np.linalg.inv(correlations)
    scale = np.sqrt(precision.diagonal())
    return np.asarray(-precision / np.outer(scale, scale) * np.sqrt(baskets))


def _likeness(excess: Floats) -> Floats:
    """The cosine between two items' links."""
    links = excess.clip(0)
    links /= np.sqrt((links**2).sum(axis=1, keepdims=True) + _FEW_FRIENDS)
    return np.asarray(links @ links.T)


def longer_figures(release: Baskets, itemsets: Ints, tree: ItemsetTree | None = None) -> Figures:
    """Of itemsets of three or more items, a row each. A `tree` that has all their parts spares counting those."""
    size, length = itemsets.shape
    asked = [_as_sets(_without(itemsets, width)) for width in (1, 2)]
    if tree is None:
        found = count_itemsets(release, Sets.join([_as_sets(itemsets), *asked]))
    else:
        found = np.append(count_itemsets(release, _as_sets(itemsets)), tree.counts[tree.find(Sets.join(asked))])
    counts, (parts, rests) = found[:size], found[size:].reshape(2, size, length)
    chances = parts * (release.item_counts[itemsets] / max(1, len(release)))
    # Among the baskets that hold the rest, two items that are unrelated meet by the hypergeometric law.
    one, other = parts / rests.clip(1), np.roll(parts, -1, axis=1) / rests.clip(1)
    implied = rests * one * other
    unexplained = (counts[:, None] - implied) / np.sqrt(implied * (1 - one) * (1 - other) + 1)
    return Figures(counts, parts, deviations(counts, chances.max(axis=1)), unexplained.mean(axis=1), np.zeros(size))


def longer_peers(release: Baskets, tree: ItemsetTree, secrets: Ints) -> Peers:
    """The other itemsets of the secrets' length whose parts are all frequent: Apriori's candidates."""
    length, links = secrets.shape[1], tree.nodes
    nodes = np.flatnonzero(tree.lengths == length - 1)
    family = links.parent[nodes]
    ends = np.cumsum(links.first_child[family] + links.children[family] - nodes - 1)
    total = int(ends[-1]) if len(ends) else 0
    joins = np.arange(min(total, MOST_LONGER)) * total // max(1, min(total, MOST_LONGER))
    place = np.searchsorted(ends, joins, "right")
    columns = [nodes[place] + ends[place] - joins, nodes[place]]  # A later sibling, the node, and its ancestors.
    for _ in range(length - 2):
        columns.append(links.parent[columns[-1]])
    itemsets = np.sort(tree.order[links.rank[np.column_stack(columns)]], axis=1)
    itemsets = itemsets[(tree.find(_as_sets(_without(itemsets, 1))).reshape(-1, length) >= 0).all(axis=1)]
    own = set(map(tuple, secrets.tolist()))
    innocent = np.array([tuple(each) not in own for each in itemsets.tolist()], np.bool_)
    return Peers(longer_figures(release, itemsets[innocent], tree), total / max(1, len(joins)))


def _without(itemsets: Ints, width: int) -> Ints:
    """For each itemset and each of its items, a row that lacks that item and, if `width` is 2, the next one round."""
    length = itemsets.shape[1]
    kept = np.sort((np.arange(length)[:, None] + np.arange(width, length)) % length, axis=1)
    return itemsets[:, kept].reshape(-1, length - width)


def _as_sets(rows: Ints) -> Sets:
    return Sets(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel().astype(np.int32))
