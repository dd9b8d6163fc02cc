"""Mined itemsets and rules, held as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, among, offsets, pair_keys
from unmine.runtime.kernels import ONE, helper, int64, kernel

_BLOCK = 8
"""Items that are copied in one go, whatever the itemset's length. What is too much is overwritten."""


class Nodes(NamedTuple):
    """A prefix tree as int32 arrays. Node 0 is the empty set; a node comes after its parent.

    Items are numbered by `ItemsetTree.order`. A node's children are adjacent and sorted by that rank.
    """

    parent: Ints
    rank: Ints
    first_child: Ints
    children: Ints


@dataclass(frozen=True, eq=False)
class ItemsetTree:
    """All frequent itemsets up to some length. An itemset is known by its node number."""

    nodes: Nodes
    counts: Ints
    """int64. The root's is the number of baskets."""
    order: Ints
    """The item that has each rank."""

    def __len__(self) -> int:
        """The number of nodes, which is one more than the number of itemsets."""
        return len(self.counts)

    @cached_property
    def lengths(self) -> Ints:
        lengths = np.zeros(len(self), np.int32)
        _measure(self.nodes.parent, lengths)
        return lengths

    @cached_property
    def ranked(self) -> Sets:
        """Each node's ranks, ascending."""
        return self._spelt(np.arange(len(self.order), dtype=np.int32))

    @cached_property
    def sets(self) -> Sets:
        """Each node's items, in the order of their ranks."""
        return self._spelt(self.order.astype(np.int32))

    def _spelt(self, by_rank: Ints) -> Sets:
        indptr, spelt = np.empty(len(self) + 1, np.int64), np.empty(self.lengths.sum() + _BLOCK, np.int32)
        _spell(self.nodes, by_rank, indptr, spelt)
        return Sets(indptr, spelt[:-_BLOCK])

    @cached_property
    def subsets(self) -> Sets:
        """Beside each item of `sets`, the node that is left when that item is dropped."""
        indptr = offsets(self.lengths)
        links = np.empty(indptr[-1], np.int32)
        _link(self.nodes, indptr, links)
        return Sets(indptr, links)

    @cached_property
    def ranks(self) -> Ints:
        """The rank of each item."""
        return np.argsort(self.order).astype(np.int32)

    def find(self, itemsets: Sets) -> Ints:
        """The node of each itemset, or -1."""
        ranked = Sets.from_pairs(itemsets.owners, self.ranks[itemsets.indices], len(itemsets))
        found = np.zeros(len(itemsets), np.int32)
        _descend(self.nodes, ranked.indptr, ranked.indices, found)
        return found

    def nodes_in(self, other: "ItemsetTree") -> Ints:
        """For each node, the same itemset's node in a tree that has the same `order`, or -1."""
        found = np.zeros(len(self), np.int32)
        _match(self.nodes, other.nodes, found)
        return found

    def joined(self, other: "ItemsetTree") -> "ItemsetTree":
        """The itemsets of both, which have the same `order`. One that both have keeps its count here."""
        lengths, counts = np.append(self.lengths, other.lengths), np.append(self.counts, other.counts)
        parents = np.append(self.nodes.parent, other.nodes.parent + len(self))
        ranks, places = np.append(self.nodes.rank, other.nodes.rank), np.zeros(len(lengths), np.int32)
        sources = np.zeros(1, np.int64)
        for length in range(1, lengths.max() + 1):
            level = np.flatnonzero(lengths == length)
            keys = pair_keys(places[parents[level]], ranks[level])
            _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
            places[level], sources = len(sources) + copies, np.append(sources, level[firsts])
        parent = places[parents[sources]]
        children = np.bincount(parent[1:], minlength=len(parent))
        nodes = (parent, ranks[sources], 1 + offsets(children)[:-1], children)
        return ItemsetTree(Nodes(*(each.astype(np.int32) for each in nodes)), counts[sources], self.order)

    def containing(self, itemsets: Sets) -> Mask:
        """Marks the nodes that contain any of `itemsets`."""
        marked = np.zeros(len(self), np.bool_)
        found = self.find(itemsets)
        marked[found[found >= 0]] = True
        if marked.any():
            _spread(self.subsets.indptr, self.subsets.indices, self.by_length, marked)
        return marked

    @cached_property
    def by_length(self) -> Ints:
        """The nodes, each after all its subsets."""
        return np.argsort(self.lengths.astype(np.int16), kind="stable")


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules over a tree: rule `i` has the items of node `whole[i]`, those of `antecedent[i]` on its left."""

    tree: ItemsetTree
    whole: Ints
    antecedent: Ints

    def __len__(self) -> int:
        return len(self.whole)

    @property
    def keys(self) -> Ints:
        """One number a rule, for set operations."""
        return pair_keys(self.whole, self.antecedent)

    @cached_property
    def consequent(self) -> Ints:
        """The node on each rule's right."""
        found = np.zeros(len(self), np.int32)
        ranked = self.tree.ranked
        _subtract(self.tree.nodes, ranked.indptr, ranked.indices, self.whole, self.antecedent, found)
        return found

    def take(self, chosen: Ints | Mask) -> "Rules":
        return Rules(self.tree, self.whole[chosen], self.antecedent[chosen])

    def missing_from(self, others: "Rules", nodes: Ints) -> Mask:
        """Marks the rules that are not among `others`, whose tree `nodes` leads to, as from `nodes_in`."""
        return ~among(pair_keys(nodes[self.whole], nodes[self.antecedent]), np.sort(others.keys))


@helper
def child(nodes: Nodes, node: int, rank: int) -> int:
    """The node that adds `rank` to `node`, or -1."""
    if node < 0:
        return -1
    low = int64(nodes.first_child[node])
    high = end = low + nodes.children[node]
    while low < high:
        middle = (low + high) >> 1
        if nodes.rank[middle] < rank:
            low = middle + 1
        else:
            high = middle
    return low if low < end and nodes.rank[low] == rank else -1


@kernel
def _measure(parent: Ints, lengths: Ints) -> None:
    for node in range(1, len(parent)):
        lengths[np.uint64(node)] = lengths[np.uint32(parent[np.uint64(node)])] + 1


@kernel
def _spell(nodes: Nodes, by_rank: Ints, indptr: Ints, spelt: Ints) -> None:
    indptr[0] = indptr[1] = end = 0
    for node in range(np.uint64(1), np.uint64(len(nodes.parent))):
        parent = np.uint32(nodes.parent[node])
        source, length = indptr[parent], indptr[np.uint64(parent + 1)] - indptr[parent]
        for place in range(0, length, _BLOCK):
            for item in range(_BLOCK):
                spelt[np.uint64(end + place + item)] = spelt[np.uint64(source + place + item)]
        spelt[np.uint64(end + length)] = by_rank[np.uint32(nodes.rank[node])]
        indptr[node + ONE] = end = end + length + 1


@kernel
def _link(nodes: Nodes, indptr: Ints, links: Ints) -> None:
    for node in range(1, len(nodes.parent)):
        start, source = indptr[node], indptr[nodes.parent[node]]
        for place in range(indptr[node + 1] - start - 1):
            links[start + place] = child(nodes, links[source + place], nodes.rank[node])
        links[indptr[node + 1] - 1] = nodes.parent[node]


@kernel
def _descend(nodes: Nodes, indptr: Ints, ranks: Ints, found: Ints) -> None:
    for itemset in range(len(found)):
        for entry in range(indptr[itemset], indptr[itemset + 1]):
            found[itemset] = child(nodes, found[itemset], ranks[entry])


@kernel
def _match(nodes: Nodes, other: Nodes, found: Ints) -> None:
    for node in range(1, len(found)):
        found[node] = child(other, found[nodes.parent[node]], nodes.rank[node])


@kernel
def _spread(indptr: Ints, links: Ints, by_length: Ints, marked: Mask) -> None:
    for node in by_length:
        for entry in range(indptr[node], indptr[node + 1]):
            marked[node] |= marked[links[entry]]


@kernel
def _subtract(nodes: Nodes, indptr: Ints, ranks: Ints, whole: Ints, part: Ints, found: Ints) -> None:
    for rule in range(len(found)):
        skip, stop = indptr[part[rule]], indptr[part[rule] + 1]
        for entry in range(indptr[whole[rule]], indptr[whole[rule] + 1]):
            if skip < stop and ranks[skip] == ranks[entry]:
                skip += 1
            else:
                found[rule] = child(nodes, found[rule], ranks[entry])
