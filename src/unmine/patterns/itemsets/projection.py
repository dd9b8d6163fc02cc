"""Projected baskets: only the rows that hold one item, as a bitset for each other item.

An item's rank is its place in the mining order, which is rarest first. Starting from an itemset's rarest item keeps the
bitsets short on sparse data and full on dense data, so one miner suits both. The inner loops index with unsigned
numbers, which Numba need not check for a sign.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmine.model.arrays import Ints, Sets, Words, offsets
from unmine.model.baskets import Baskets, sort_span
from unmine.runtime.kernels import ONE, helper, int64, kernel, popcount, prefetch

_BLOCK = 8192
"""Rows that are sorted together: they fit the processor's cache."""
_AHEAD = 16
"""An item's rows are scattered in memory, so each is prefetched so many rows before it is read."""


class Index(NamedTuple):
    """Rows of ranks, and where each rank occurs in them."""

    ranks: Ints
    """The ranks of each row, ascending, with -1 before and after every row."""
    holder_ptr: Ints
    """Where each rank's part of `holders` starts."""
    holders: NDArray[np.uint32]
    """For each rank, its places in `ranks`. There are `_AHEAD` spare ones at the end."""


def rarest_first(baskets: Baskets) -> Ints:
    """The usual order of items."""
    return np.argsort(baskets.item_counts, kind="stable").astype(np.int32)


def build_index(rows: Sets, counts: Ints, order: Ints) -> Index:
    """Index the items in `order`, ranked by their place in it. `counts` is by item."""
    rank_of = np.full(len(counts), -1, np.int32)
    rank_of[order] = np.arange(len(order))
    holder_ptr = offsets(counts[order])
    if (size := holder_ptr[-1] + len(rows) + 1) >= 2**32:
        raise MemoryError
    index = Index(np.empty(size, np.int32), holder_ptr, np.empty(holder_ptr[-1] + _AHEAD, np.uint32))
    index.ranks[0], index.holders[-_AHEAD:] = -1, 0
    block, listed, end = max(_BLOCK, len(order)), holder_ptr[:-1].copy(), 1
    for first in range(0, len(rows), block):
        indptr = rows.indptr[first : first + block + 1]
        end = _fill(indptr, rows.indices, rank_of, index, end, listed, listed.copy(), np.empty(block, np.uint32))
    return index


@kernel
def _fill(
    indptr: Ints,
    items: Ints,
    rank_of: Ints,
    index: Index,
    end: int,
    listed: Ints,
    dealt: Ints,
    free: NDArray[np.uint32],
) -> int:
    """List each rank's rows, and then deal the ranks back to their rows in order, which sorts them."""
    for row in range(len(indptr) - 1):
        free[row] = end
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            rank = rank_of[np.uint32(items[entry])]
            if rank >= 0:
                index.holders[np.uint64(listed[rank])] = row
                listed[rank] += 1
                end += 1
        index.ranks[end] = -1
        end += 1
    for rank in range(len(listed)):
        for holder in range(np.uint64(dealt[rank]), np.uint64(listed[rank])):
            held = index.holders[holder]
            index.ranks[free[held]], index.holders[holder] = rank, free[held]
            free[held] += 1
    return end


@helper
def frequent_partners(index: Index, rank: int, higher: bool, min_count: int, tally: Ints, seen: Ints) -> int:
    """List in `seen`, sorted, the ranks (or the `higher` ones) that are frequent beside `rank`; return how many.

    Their counts are left in `tally`, on top of `holder_ptr[rank]`. No lower rank left more than that there,
    so a tally that is used for ascending ranks never needs clearing.
    """
    base, found = index.holder_ptr[rank], int64(0)
    for holder in range(base, index.holder_ptr[rank + 1]):
        entry = _first_entry(index, holder, higher)
        while index.ranks[entry] >= 0:
            other = np.uint32(index.ranks[entry])
            count = tally[other] = max(tally[other], base) + 1
            if count == base + min_count and other != rank:
                seen[found] = other
                found += 1
            entry += ONE
    sort_span(seen, int64(0), found)
    return found


@helper
def project(index: Index, rank: int, higher: bool, slots: Ints, bits: Words, width: int) -> None:
    """Set bit `i` of bitset `slots[other]` if the `i`th row that holds `rank` holds `other`. -1 skips a rank."""
    first = index.holder_ptr[rank]
    for place in range(index.holder_ptr[rank + 1] - first):
        entry = _first_entry(index, first + place, higher)
        while index.ranks[entry] >= 0:
            slot = slots[np.uint32(index.ranks[entry])]
            if slot >= 0:
                bits[np.uint64(slot * width + (place >> 6))] |= ONE << np.uint64(place & 63)
            entry += ONE


@helper
def _first_entry(index: Index, holder: int, higher: bool) -> np.uint64:
    """Where to start reading a holder's row: after its own item if `higher`, and otherwise at the row's start."""
    prefetch(index.ranks, index.holders[np.uint64(holder + _AHEAD)])
    entry = np.uint64(index.holders[np.uint64(holder)])
    while not higher and index.ranks[entry] >= 0:
        entry -= ONE
    return entry + ONE


@helper
def intersect(bits: Words, left: int, right: int, out: int, width: int) -> int:
    """Store the intersection of two bitsets in a third, and return its size."""
    first, second, result = bits[left * width :], bits[right * width :], bits[out * width :]
    size = 0
    for word in range(width):
        both = first[word] & second[word]
        result[word] = both
        size += popcount(both)
    return size
