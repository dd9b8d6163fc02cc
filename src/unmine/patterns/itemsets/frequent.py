"""Frequent itemsets, by Zaki's Eclat: depth-first intersection of bitsets, in each item's projected baskets."""

from typing import NamedTuple

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Ints, Words, reserve
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree, Nodes
from unmine.model.remote import RemoteBaskets
from unmine.patterns.itemsets.projection import Index, build_index, frequent_partners, intersect, project, rarest_first
from unmine.runtime.kernels import int64, kernel
from unmine.runtime.threads import in_parallel

MAX_PATTERNS = 30_000_000
"""The most patterns that one mining run may hold in memory."""
_TASKS = 16
"""The items are dealt to so many tasks. It does not follow the cores, so that the result's order never does."""


class _FoundNodes(NamedTuple):
    parent: Ints
    """A negative parent ~r stands for the single item of rank r."""
    rank: Ints
    counts: Ints


class _EclatTask(NamedTuple):
    """Mine the itemsets whose rarest item has the rank `first`, `first + step` and so on."""

    first: int
    step: int
    min_count: int
    max_length: int
    too_long: int
    """An itemset this long has more subsets than the limit allows, so finding one ends the search at once."""


def too_many(what: str, limit: int) -> TooManyPatternsError:
    """The error for more than `limit` patterns of the kind that `what` names."""
    return TooManyPatternsError(
        f"There are more than {limit:,} {what}, too many to hold. Raise the threshold, set --max-length, "
        "or ask for --closed or --maximal itemsets.",
        "support",
    )


def frequent_itemsets(
    baskets: Baskets,
    min_count: int,
    max_length: int | None = None,
    *,
    order: Ints | None = None,
    limit: int = MAX_PATTERNS,
) -> ItemsetTree:
    """Every itemset that is in at least `min_count` baskets.

    Parameters
    ----------
    baskets
        The data to mine.
    min_count
        The threshold, as a number of baskets.
    max_length
        The most items in an itemset.
    order
        The item ids by rank, rarest first by default. Pass another tree's `order` to make the two comparable.
    limit
        With more itemsets than this, raise `TooManyPatternsError`.
    """
    order = rarest_first(baskets) if order is None else order
    if isinstance(baskets, RemoteBaskets):
        return baskets.mine(min_count, max_length, order, limit)
    frequent = np.flatnonzero(baskets.item_counts[order] >= min_count).astype(np.int32)
    size = 1 + len(frequent)
    singles = _FoundNodes(np.zeros(len(frequent), np.int32), frequent, baskets.item_counts[order[frequent]])
    parts = [_FoundNodes(np.zeros(1, np.int32), np.zeros(1, np.int32), np.array([len(baskets)])), singles]
    if max_length != 1:
        index = build_index(baskets, baskets.item_counts, order[frequent])
        too_long = max(3, (limit + 1).bit_length())
        longest = min(max_length or too_long, too_long)
        tasks = [_EclatTask(first, _TASKS, min_count, longest, too_long) for first in range(_TASKS)]
        for part in in_parallel(lambda task: _run(index, task, limit), tasks[: len(frequent)]):
            parent = np.where(part.parent < 0, -part.parent, part.parent + np.int32(size))
            parts.append(_FoundNodes(parent, frequent[part.rank], part.counts))
            size += len(parent)
            if size > limit + 1:
                raise too_many("frequent itemsets", limit)
    parent, rank, counts = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return build_tree(parent, rank, counts, order)


def build_tree(parent: Ints, rank: Ints, counts: Ints, order: Ints) -> ItemsetTree:
    """A tree from each node's parent, rank and count. Siblings must be adjacent, and sorted by rank."""
    nodes = Nodes(parent, rank, np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32))
    _find_children(nodes)
    return ItemsetTree(nodes, counts, order)


def _run(index: Index, task: _EclatTask, limit: int) -> _FoundNodes:
    out = _FoundNodes(reserve(limit), reserve(limit), reserve(limit))
    ranks = len(index.holder_ptr) - 1
    scratch = (np.zeros(ranks, np.int64), np.empty(ranks, np.int32), np.full(ranks, -1, np.int32))
    size = _mine(index, task, out, scratch, np.empty((task.too_long, 4), np.int64))
    if size < 0:
        raise too_many("frequent itemsets", limit)
    return _FoundNodes(*(array[:size] for array in out))


@kernel
def _find_children(nodes: Nodes) -> None:
    for node in range(len(nodes.parent) - 1, 0, -1):
        nodes.first_child[nodes.parent[node]] = node
        nodes.children[nodes.parent[node]] += 1


@kernel
def _mine(index: Index, task: _EclatTask, out: _FoundNodes, scratch: tuple[Ints, Ints, Ints], stack: Ints) -> int:
    """Mine under every `step`th rank. Returns the number of itemsets, or -1 if they do not fit."""
    tally, partners, slots = scratch
    size = int64(0)
    for rank in range(task.first, len(tally), task.step):
        found = frequent_partners(index, rank, True, task.min_count, tally, partners)
        if size + found > len(out.rank):
            return -1
        for slot in range(found):
            other = partners[slot]
            out.parent[size + slot], out.rank[size + slot] = ~rank, other
            out.counts[size + slot], slots[other] = tally[other] - index.holder_ptr[rank], slot
        size += found
        if found > 1 and task.max_length > 2:
            width = (index.holder_ptr[rank + 1] - index.holder_ptr[rank] + 63) >> 6
            bits = np.empty(found * min(found, task.max_length - 1) * width, np.uint64)
            for word in range(found * width):
                bits[word] = 0
            project(index, rank, True, slots, bits, width)
            size = _extend(bits, width, found, task, out, size, stack)
            if size < 0:
                return -1
        for slot in range(found):
            slots[partners[slot]] = -1
    return size


@kernel
def _extend(bits: Words, width: int, found: int, task: _EclatTask, out: _FoundNodes, size: int, stack: Ints) -> int:
    """Add the frequent supersets of the last `found` nodes, whose bitsets are first in `bits`.

    Returns the new number of nodes, or -1 if they do not fit. A level of `stack` is one family of siblings: its first
    node, first bitset, size and next member.
    """
    depth = 0
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = size - found, 0, found, 0
    while depth >= 0:
        node, slot, members, member = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        if member >= members - 1:
            depth -= 1
            continue
        stack[depth, 3] += 1
        free, grown = slot + members, 0
        for sibling in range(member + 1, members):
            count = intersect(bits, slot + member, slot + sibling, free + grown, width)
            if count >= task.min_count:
                if size == len(out.rank) or depth + 3 == task.too_long:
                    return -1
                out.parent[size], out.rank[size], out.counts[size] = node + member, out.rank[node + sibling], count
                size += 1
                grown += 1
        if grown > 1 and depth + 3 < task.max_length:
            depth += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = size - grown, free, grown, 0
    return size
