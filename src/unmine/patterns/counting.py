"""Counting given itemsets, and finding the rows that hold them."""

from collections.abc import Iterator

import numpy as np

from unmine.model.arrays import Ints, Sets, Words, distinct, offsets, pair_keys
from unmine.model.remote import RemoteBaskets
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, lowest_bit, popcount
from unmine.runtime.threads import in_parallel, threads

_BLOCK = 1 << 15
"""Rows whose bitsets are held at once, so that memory follows the itemsets' items and not the data."""
_MOST_BITS = 1 << 28
"""The most bits in a block's bitsets. Where the items are very many, a block has fewer rows."""
_MANY_BLOCKS = 16


def count_itemsets(rows: Sets, itemsets: Sets) -> Ints:
    """The number of rows that hold each itemset. Every row holds the empty one."""
    if isinstance(rows, RemoteBaskets):
        return rows.count(itemsets)
    counts = np.zeros(len(itemsets), np.int64)
    _scan_all(rows, itemsets, counts, np.empty(0, np.int32))
    return counts


def holders(rows: Sets, itemsets: Sets) -> Sets:
    """For each itemset, the rows that hold it, ascending. `transposed` gives each row's itemsets."""
    indptr = offsets(count_itemsets(rows, itemsets))
    found = np.empty(indptr[-1], np.int32)
    if len(found):
        _scan_all(rows, itemsets, indptr[:-1].copy(), found)
    return Sets(indptr, found)


def holding_entries(rows: Sets, itemsets: Sets) -> Ints:
    """The sorted `pair_keys` of each row and item through which the row holds some itemset."""
    items, found = distinct(itemsets.indices), [np.empty(0, np.int64)]
    for start, bits, members in _blocks(rows, itemsets):
        used = np.zeros_like(bits[:-2])
        _cover(bits, itemsets.indptr, members, used)
        slots, words = np.nonzero(used)
        entries, places = np.nonzero(np.unpackbits(used[slots, words, None].view(np.uint8), axis=1, bitorder="little"))
        found.append(np.sort(pair_keys(start + 64 * words[entries] + places, items[slots[entries]])))
    return np.concatenate(found)


def count_by_class(rows: Sets, itemsets: Sets, classes: Ints, size: int) -> Ints:
    """By class and itemset: the rows that hold it. `classes` gives each row's, from 0 up to `size`."""
    counts = np.zeros((len(itemsets), size), np.int64)
    found = np.empty(_BLOCK, np.int32)
    for start, bits, members in _blocks(rows, itemsets):
        _scan_classes(bits, itemsets.indptr, members, classes[start:].astype(np.int32, copy=False), found, counts)
    return counts.T


def _scan_all(rows: Sets, itemsets: Sets, cursor: Ints, found: Ints) -> None:
    for start, bits, members in _blocks(rows, itemsets):
        _scan(bits, itemsets.indptr, members, start, cursor, found)


def _blocks(rows: Sets, itemsets: Sets) -> Iterator[tuple[int, Words, Ints]]:
    """Each block's first row, a bitset for each item of `itemsets`, and the slot of each of their entries."""
    items = distinct(itemsets.indices)
    slots = np.full(max(rows.indices.max(initial=0), items.max(initial=0)) + 1, -1, np.int32)
    slots[items] = np.arange(len(items))
    members = slots[itemsets.indices]
    block = min(_BLOCK, max(64, _MOST_BITS // (len(items) + 2)))

    def marked(start: int) -> tuple[int, Words, Ints]:
        indptr = rows.indptr[start : start + block + 1]
        bits = np.zeros((len(items) + 2, (len(indptr) + 62) >> 6), np.uint64)
        _mark(indptr, rows.indices, slots, bits)
        return start, bits, members

    starts = range(0, len(rows), block)
    is_worth_threads = len(starts) >= _MANY_BLOCKS and (len(items) + 2) * block * threads() <= _MOST_BITS
    return in_parallel(marked, starts) if is_worth_threads else map(marked, starts)


@kernel
def _mark(indptr: Ints, items: Ints, slots: Ints, bits: Words) -> None:
    """Set each row's bit in the bitsets of its items.

    There are two more bitsets than slots. `bits[-2]` marks every row. `bits[-1]` takes the items that have no slot, and
    is then free as scratch space.
    """
    for row in range(len(indptr) - 1):
        word, bit = row >> 6, ONE << np.uint64(row & 63)
        bits[-2, word] |= bit
        for entry in range(indptr[row], indptr[row + 1]):
            bits[slots[items[entry]], word] |= bit


@kernel
def _scan(bits: Words, indptr: Ints, members: Ints, first_row: int, cursor: Ints, found: Ints) -> None:
    """Add each itemset's count to its cursor. Unless `found` is empty, also list its rows there, from the cursor on."""
    held = bits[-1]
    for itemset in range(len(cursor)):
        _intersect(bits, members[indptr[itemset] : indptr[itemset + 1]])
        if len(found):
            cursor[itemset] = _list_bits(held, first_row, found, cursor[itemset])
        else:
            count = 0
            for word in range(len(held)):
                count += popcount(held[word])
            cursor[itemset] += count


@kernel
def _scan_classes(bits: Words, indptr: Ints, members: Ints, classes: Ints, found: Ints, counts: Ints) -> None:
    for itemset in range(len(counts)):
        _intersect(bits, members[indptr[itemset] : indptr[itemset + 1]])
        for place in range(_list_bits(bits[-1], int64(0), found, int64(0))):
            counts[itemset, classes[found[place]]] += 1


@kernel
def _cover(bits: Words, indptr: Ints, members: Ints, used: Words) -> None:
    """Mark each itemset's rows in the bitset of each of its items."""
    held = bits[-1]
    for itemset in range(len(indptr) - 1):
        slots = members[indptr[itemset] : indptr[itemset + 1]]
        _intersect(bits, slots)
        for slot in slots:
            for word in range(len(held)):
                used[slot, word] |= held[word]


@helper
def _intersect(bits: Words, slots: Ints) -> None:
    """Leave in the last bitset the rows that are in all of these."""
    held, every = bits[-1], bits[-2]
    for word in range(len(held)):
        held[word] = every[word]
    for slot in slots:
        theirs = bits[slot]
        for word in range(len(held)):
            held[word] &= theirs[word]


@helper
def _list_bits(bits: Words, first: int, out: Ints, end: int) -> int:
    for place in range(len(bits)):
        word = bits[place]
        while word != ZERO:
            out[end] = first + (place << 6) + lowest_bit(word)
            end += 1
            word &= word - ONE
    return end
