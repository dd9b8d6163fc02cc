"""The borders of a family of itemsets that is closed under subsets.

Pass `Knowledge.innocent` as the family to get the borders revised for the secrets.
"""

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, offsets, reserve
from unmine.model.itemset_tree import ItemsetTree, Nodes, child
from unmine.patterns.itemsets.frequent import MAX_PATTERNS, too_many
from unmine.runtime.kernels import helper, kernel


def positive_border(tree: ItemsetTree, family: Mask | None = None) -> Ints:
    """The nodes of the family (by default the whole tree) that have no superset in it."""
    maximal = np.ones(len(tree), np.bool_) if family is None else family.copy()
    maximal[tree.subsets.indices[np.repeat(maximal, tree.lengths)]] = False
    maximal[0] = False
    return np.flatnonzero(maximal)


def negative_border(tree: ItemsetTree, family: Mask | None = None, max_length: int | None = None) -> Sets:
    """The itemsets outside the family whose proper subsets are all in it.

    Give the `max_length` that the tree was mined with: it knows nothing of longer itemsets.
    """
    inside = np.ones(len(tree), np.bool_) if family is None else family
    base, rank = reserve(MAX_PATTERNS), reserve(MAX_PATTERNS)
    links = tree.subsets
    size = _joins(tree.nodes, links.indptr, links.indices, inside, max_length or len(tree.order), base, rank)
    if size < 0:
        raise too_many("itemsets on the negative border", MAX_PATTERNS)
    prefixes = tree.sets.take(base[:size])
    items = np.insert(prefixes.indices, prefixes.indptr[1:], tree.order[rank[:size]])
    absent = np.ones(len(tree.order), np.bool_)
    absent[tree.order[tree.nodes.rank[inside & (tree.lengths == 1)]]] = False
    return Sets.join([Sets.singles(np.flatnonzero(absent)), Sets(offsets(prefixes.lengths + 1), items)])


@kernel
def _joins(nodes: Nodes, indptr: Ints, links: Ints, inside: Mask, longest: int, base: Ints, ranks: Ints) -> int:
    """List the negative border's itemsets of two or more items. Returns their number, or -1 if they do not fit.

    As in Apriori's join, each is a node (`base`) plus the last item of a later sibling (`ranks`).
    """
    size = 0
    for node in range(1, len(inside)):
        if not inside[node] or indptr[node + 1] - indptr[node] >= longest:
            continue
        parent = nodes.parent[node]
        for sibling in range(node + 1, nodes.first_child[parent] + nodes.children[parent]):
            rank = nodes.rank[sibling]
            if not inside[sibling] or _extends(nodes, inside, node, rank):
                continue
            entry = indptr[node]
            while entry < indptr[node + 1] - 1 and _extends(nodes, inside, links[entry], rank):
                entry += 1
            if entry == indptr[node + 1] - 1:
                if size == len(base):
                    return -1
                base[size], ranks[size] = node, rank
                size += 1
    return size


@helper
def _extends(nodes: Nodes, inside: Mask, node: int, rank: int) -> bool:
    """Whether the node's itemset, with this item added, is in the family."""
    found = child(nodes, node, rank)
    return found >= 0 and bool(inside[found])
