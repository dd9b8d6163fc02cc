"""Baskets seen from one item: only the rows that hold it, as a bitset for each other item.

Starting from an itemset's rarest item keeps the bitsets short on sparse data and full on dense data, so one
miner suits both.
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


def rarest_first(baskets: Baskets) -> Ints:
    """The usual order of items."""
    return np.argsort(baskets.item_counts, kind="stable").astype(np.int32)


def build_index(rows: Sets, counts: Ints, order: Ints) -> Index:
    """Index the items in `order`, ranked by their place in it. `counts` is by item."""
    rank_of = np.full(len(counts), -1, np.int32)
    rank_of[order] = np.arange(len(order))
    holder_ptr = offsets(counts[order])
    entries = holder_ptr[-1]
    index = Index(
        np.zeros(len(rows) + 1, np.int64),
        np.empty(entries, np.int32),
        holder_ptr,
        np.empty(entries, np.int32),
    )
    _fill(rows.indptr, rows.indices, rank_of, index, holder_ptr[:-1].copy())
    return index


@kernel
def _fill(indptr: Ints, items: Ints, rank_of: Ints, index: Index, next_holder: Ints) -> None:
    end = 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            rank = rank_of[items[entry]]
            if rank >= 0:
                index.holders[next_holder[rank]] = row
                next_holder[rank] += 1
                index.ranks[end] = rank
                end += 1
        sort_span(index.ranks, index.indptr[row], end)
        index.indptr[row + 1] = end


@helper
def frequent_partners(index: Index, rank: int, lowest: int, min_count: int, tally: Ints, seen: Ints) -> int:
    """List in `seen`, sorted, the ranks from `lowest` up that are frequent beside `rank`; return how many.

    Their counts are left in `tally`, for the caller to clear.
    """
    found = 0
    for holder in range(index.holder_ptr[rank], index.holder_ptr[rank + 1]):
        row = index.holders[holder]
        for entry in range(index.indptr[row + 1] - 1, index.indptr[row] - 1, -1):
            other = index.ranks[entry]
            if other < lowest:
                break
            if tally[other] == 0:
                seen[found] = other
                found += 1
            tally[other] += 1
    kept = 0
    for other in seen[:found]:
        if tally[other] >= min_count and other != rank:
            seen[kept] = other
            kept += 1
        else:
            tally[other] = 0
    sort_span(seen, 0, kept)
    return kept


@helper
def project(index: Index, rank: int, lowest: int, slots: Ints, bits: Words, width: int) -> None:
    """Set bit `i` of bitset `slots[other]` if the `i`th row that holds `rank` holds `other`. -1 skips a rank."""
    first = index.holder_ptr[rank]
    for place in range(index.holder_ptr[rank + 1] - first):
        row = index.holders[first + place]
        for entry in range(index.indptr[row + 1] - 1, index.indptr[row] - 1, -1):
            other = index.ranks[entry]
            if other < lowest:
                break
            if slots[other] >= 0:
                bits[slots[other] * width + (place >> 6)] |= ONE << np.uint64(place & 63)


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
