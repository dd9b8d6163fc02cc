"""Frequent itemsets, by Zaki's Eclat: depth-first intersection of bitsets, in each item's projected baskets."""

from typing import NamedTuple

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Ints, Words, offsets, reserve
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree, Nodes
from unmine.model.remote import RemoteBaskets
from unmine.patterns.itemsets.dense import Masks, build_masks, is_dense, list_holders, project_masks
from unmine.patterns.itemsets.projection import Index, build_index, frequent_partners, intersect, project, rarest_first
from unmine.runtime.kernels import ZERO, allocate, free, int64, kernel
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
    parts = [] if max_length == 1 else _longer_itemsets(baskets, order[frequent], min_count, max_length, limit)
    singles, starts = 1 + len(frequent), offsets([1 + len(frequent), *(len(part.rank) for part in parts)]).tolist()
    nodes, counts = Nodes(*np.zeros((4, starts[-1]), np.int32)), np.empty(starts[-1], np.int64)
    nodes.first_child[0], nodes.children[0], counts[0] = bool(len(frequent)), len(frequent), len(baskets)
    nodes.rank[1:singles], counts[1:singles] = frequent, baskets.item_counts[order[frequent]]
    for part, start in zip(parts, starts[1:], strict=False):
        _graft(part, frequent, start, nodes, counts)
    return ItemsetTree(nodes, counts, order)


def _longer_itemsets(
    baskets: Baskets, items: Ints, min_count: int, max_length: int | None, limit: int
) -> list[_FoundNodes]:
    """What each task finds beyond the frequent `items`."""
    counts, too_long = baskets.item_counts, max(3, (limit + 1).bit_length())
    rows = (
        build_masks(baskets, len(counts), items)
        if is_dense(baskets, counts[items])
        else build_index(baskets, counts, items)
    )
    longest = min(max_length or too_long, too_long)
    tasks = [_EclatTask(first, _TASKS, min_count, longest, too_long) for first in range(_TASKS)]
    parts, size = [], len(items)
    for part in in_parallel(lambda task: _run(rows, task, limit), tasks[: len(items)]):
        parts.append(part)
        if (size := size + len(part.rank)) > limit:
            raise too_many("frequent itemsets", limit)
    return parts


def build_tree(parent: Ints, rank: Ints, counts: Ints, order: Ints) -> ItemsetTree:
    """A tree from each node's parent, rank and count. Siblings must be adjacent, and sorted by rank."""
    nodes = Nodes(parent, rank, np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32))
    _find_children(nodes)
    return ItemsetTree(nodes, counts, order)


def _run(rows: Index | Masks, task: _EclatTask, limit: int) -> _FoundNodes:
    out, stack = _FoundNodes(*reserve(3 * limit).reshape(3, limit)), np.empty((task.too_long, 5), np.int64)
    if isinstance(rows, Masks):
        size = _mine_dense(rows, task, out, np.empty(rows.words.shape[1], np.int32), np.empty(64, np.uint64), stack)
    else:
        ranks = len(rows.holder_ptr) - 1
        scratch = (np.zeros(ranks, np.int64), np.empty(ranks, np.int32), np.full(ranks, -1, np.int32))
        size = _mine(rows, task, out, scratch, stack)
    if size < 0:
        raise too_many("frequent itemsets", limit)
    return _FoundNodes(*(array[:size] for array in out))


@kernel
def _find_children(nodes: Nodes) -> None:
    for node in range(len(nodes.parent) - 1, 0, -1):
        nodes.first_child[nodes.parent[node]] = node
        nodes.children[nodes.parent[node]] += 1


@kernel
def _graft(part: _FoundNodes, ranks: Ints, start: int, nodes: Nodes, counts: Ints) -> None:
    """Put a task's nodes into the tree, from `start` on. `ranks` turns those of the frequent items into the tree's."""
    last = end = int64(-1)
    for place in range(len(part.rank) - 1, -1, -1):
        found, node = np.uint64(place), np.uint64(start + place)
        parent = -part.parent[found] if part.parent[found] < 0 else part.parent[found] + start
        last, end = parent, end if parent == last else place + 1
        nodes.parent[node], nodes.rank[node], counts[node] = (
            parent,
            ranks[np.uint32(part.rank[found])],
            part.counts[found],
        )
        nodes.first_child[np.uint64(parent)], nodes.children[np.uint64(parent)] = node, end - place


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
            rows = index.holder_ptr[rank + 1] - index.holder_ptr[rank]
            width, room = (rows + 63) >> 6, found * min(found, task.max_length - 1)
            bits = allocate(room * (width + 1) + 1, ZERO)
            if not len(bits):
                return -1
            for word in range(found * width):
                bits[word] = 0
            project(index, rank, True, slots, bits, width)
            stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = size - found, 0, found, 0, rows
            size = _extend(bits, bits[room * width :], width, task, out, size, stack)
            free(bits)
            if size < 0:
                return -1
        for slot in range(found):
            slots[partners[slot]] = -1
    return size


@kernel
def _mine_dense(masks: Masks, task: _EclatTask, out: _FoundNodes, holders: Ints, block: Words, stack: Ints) -> int:
    """As `_mine`. Projecting is so cheap that it comes first, and the pairs are counted from the bitsets."""
    size = int64(0)
    for rank in range(task.first, masks.ranks - 1, task.step):
        rows, higher, found = list_holders(masks, rank, holders), masks.ranks - rank - 1, int64(0)
        width, room = (rows + 63) >> 6, higher * min(higher, task.max_length - 1)
        bits = allocate(room * (width + 1) + 1, ZERO)
        if not len(bits):
            return -1
        project_masks(masks, rank, holders[:rows], block, bits)
        for slot in range(higher):
            count = intersect(bits, slot, slot, found, width)
            if count >= task.min_count:
                if size == len(out.rank):
                    free(bits)
                    return -1
                out.parent[size], out.rank[size], out.counts[size] = ~rank, rank + 1 + slot, count
                size, found = size + 1, found + 1
        if found > 1 and task.max_length > 2:
            stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = size - found, 0, found, 0, rows
            size = _extend(bits, bits[room * width :], width, task, out, size, stack)
        free(bits)
        if size < 0:
            return -1
    return size


@kernel
def _extend(bits: Words, where: Words, width: int, task: _EclatTask, out: _FoundNodes, size: int, stack: Ints) -> int:
    """Add the frequent supersets of the nodes in `stack`, whose bitsets are first in `bits`.

    Returns the new number of nodes, or -1 if they do not fit. A level of `stack` is one family of siblings: its first
    node, first slot, size, next member and parent's count. `where` gives the bitset of each slot: a sibling that is
    in all its parent's baskets, as is common in dense data, leaves the others' bitsets as they are.
    """
    for slot in range(stack[0, 2]):
        where[slot] = slot
    depth = 0
    while depth >= 0:
        node, slot, members, member = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        whole, own = stack[depth, 4], out.counts[np.uint64(node + member)]
        stack[depth, 3] += 1
        spare, grown, left = slot + members, 0, int64(where[np.uint64(slot + member)])
        for sibling in range(member + 1, members):
            count, bitset = int64(out.counts[np.uint64(node + sibling)]), int64(where[np.uint64(slot + sibling)])
            if count == whole:
                count, bitset = own, left
            elif own != whole:
                count, bitset = intersect(bits, left, bitset, spare + grown, width), spare + grown
            if count >= task.min_count:
                if size == len(out.rank) or depth + 3 == task.too_long:
                    return -1
                new = np.uint64(size)
                out.parent[new], out.rank[new], out.counts[new] = (
                    node + member,
                    out.rank[np.uint64(node + sibling)],
                    count,
                )
                where[np.uint64(spare + grown)] = bitset
                size += 1
                grown += 1
        if grown > 1 and depth + 3 < task.max_length:
            depth += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = size - grown, spare, grown
            stack[depth, 3], stack[depth, 4] = 0, own
        while depth >= 0 and stack[depth, 3] == stack[depth, 2] - 1:
            depth -= 1
    return size
