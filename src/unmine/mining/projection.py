"""Baskets seen from one item: only the rows that hold it, as a bitset for each other item.

Starting from an itemset's rarest item keeps the bitsets short on sparse data and full on dense data, so one
miner suits both. The inner loops index with unsigned numbers, which Numba need not check for a sign.
"""

from typing import NamedTuple

import numpy as np

from unmine.kernel import ONE, helper, kernel, popcount
from unmine.model.arrays import Ints, Sets, Words, offsets
from unmine.model.baskets import Baskets, sort_span


class Index(NamedTuple):
    """Rows of ranks, and the rows that hold each rank."""

    indptr: Ints
    ranks: Ints
    holder_ptr: Ints
    holders: Ints
    later: Ints
    """Beside each holder, the number of higher ranks in that row."""


def rarest_first(baskets: Baskets) -> Ints:
    """The usual order of items."""
    return np.argsort(baskets.item_counts, kind="stable").astype(np.int32)


def build_index(rows: Sets, counts: Ints, order: Ints) -> Index:
    """Index the items in `order`, ranked by their place in it. `counts` is by item."""
    rank_of = np.full(len(counts), -1, np.int32)
    rank_of[order] = np.arange(len(order))
    holder_ptr = offsets(counts[order])
    entries = holder_ptr[-1]
    ranks, holders, later = (np.empty(entries, np.int32) for _ in range(3))
    index = Index(np.zeros(len(rows) + 1, np.int64), ranks, holder_ptr, holders, later)
    _fill(rows.indptr, rows.indices, rank_of, index, holder_ptr[:-1].copy(), np.empty(len(rows), np.int32))
    return index


@kernel
def _fill(indptr: Ints, items: Ints, rank_of: Ints, index: Index, next_holder: Ints, unfilled: Ints) -> None:
    """List each rank's rows, and then deal the ranks back to their rows in order, which sorts them."""
    for row in range(len(unfilled)):
        length = 0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            rank = rank_of[np.uint32(items[entry])]
            if rank >= 0:
                index.holders[np.uint64(next_holder[rank])] = row
                next_holder[rank] += 1
                length += 1
        index.indptr[row + 1], unfilled[row] = index.indptr[row] + length, length
    for rank in range(len(next_holder)):
        for holder in range(np.uint64(index.holder_ptr[rank]), np.uint64(index.holder_ptr[rank + 1])):
            held = np.uint64(index.holders[holder])
            index.ranks[np.uint64(index.indptr[held + ONE] - unfilled[held])] = rank
            unfilled[held] -= 1
            index.later[holder] = unfilled[held]


@helper
def frequent_partners(index: Index, rank: int, higher: bool, min_count: int, tally: Ints, seen: Ints) -> int:
    """List in `seen`, sorted, the ranks (or the `higher` ones) that are frequent beside `rank`; return how many.

    Their counts are left in `tally`, on top of `holder_ptr[rank]`. No lower rank left more than that there,
    so a tally that is used for ascending ranks never needs clearing.
    """
    base, found = index.holder_ptr[rank], 0
    for holder in range(base, index.holder_ptr[rank + 1]):
        entry, stop = _entries(index, holder, higher)
        while entry < stop:
            other = np.uint32(index.ranks[entry])
            count = tally[other] = max(tally[other], base) + 1
            if count == base + min_count and other != rank:
                seen[found] = other
                found += 1
            entry += ONE
    sort_span(seen, 0, found)
    return found


@helper
def project(index: Index, rank: int, higher: bool, slots: Ints, bits: Words, width: int) -> None:
    """Set bit `i` of bitset `slots[other]` if the `i`th row that holds `rank` holds `other`. -1 skips a rank."""
    first = index.holder_ptr[rank]
    for place in range(index.holder_ptr[rank + 1] - first):
        entry, stop = _entries(index, first + place, higher)
        while entry < stop:
            slot = slots[np.uint32(index.ranks[entry])]
            if slot >= 0:
                bits[np.uint64(slot * width + (place >> 6))] |= ONE << np.uint64(place & 63)
            entry += ONE


@helper
def _entries(index: Index, holder: int, higher: bool) -> tuple[np.uint64, np.uint64]:
    row = np.uint64(index.holders[np.uint64(holder)])
    stop = index.indptr[row + ONE]
    return np.uint64(stop - index.later[np.uint64(holder)] if higher else index.indptr[row]), np.uint64(stop)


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
