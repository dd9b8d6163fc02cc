"""Bitsets of the rows in which each itemset's count can change."""

from typing import NamedTuple

import numpy as np

from unmine.methods.bits import set_bits
from unmine.model.arrays import Ints, Mask, Sets, Words
from unmine.runtime.kernels import ONE, ZERO, helper, kernel, lowest_bit, popcount

MIX = np.uint64(0x9E3779B97F4A7C15)


class ItemBitsets(NamedTuple):
    """For each item that matters, as a bitset over the model's rows."""

    slots: Ints
    """Each item's place in the three arrays. Other items share an empty last one."""
    ceiling: Words
    """The rows that hold it or have a cell for it."""
    current: Words
    flippable: Words


class Survey(NamedTuple):
    """For each itemset."""

    down: Ints
    """The rows that hold it and can lose it."""
    up: Ints
    signature: Words
    """Equal for itemsets that every flip moves alike."""


def item_bitsets(current: Sets, cells: Sets, wanted: Mask) -> ItemBitsets:
    """`wanted` marks the items that matter."""
    slots = np.where(wanted, np.cumsum(wanted) - 1, wanted.sum())

    def bitsets(rows: Sets) -> Words:
        bits = np.zeros((wanted.sum() + 1, (len(rows) + 63) >> 6), np.uint64)
        set_bits(bits, slots[rows.indices], rows.owners)
        bits[-1] = 0
        return bits

    held, flippable = bitsets(current), bitsets(cells)
    return ItemBitsets(slots, held | flippable, held, flippable)


def survey(grid: ItemBitsets, itemsets: Sets) -> Survey:
    size = len(itemsets)
    found = Survey(np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.uint64))
    salts = np.random.default_rng(0).bit_generator.random_raw(max(grid.ceiling.shape)) | ONE
    _survey(grid, itemsets.indptr, itemsets.indices, salts, np.empty((3, grid.ceiling.shape[1]), np.uint64), found)
    return found


def rows_by_counter(grid: ItemBitsets, itemsets: Sets, rows: int) -> Words:
    """For each row, a bitset of the itemsets whose count it can change."""
    bits = np.zeros((rows, (len(itemsets) + 63) >> 6), np.uint64)
    _transpose(grid, itemsets.indptr, itemsets.indices, np.empty((3, grid.ceiling.shape[1]), np.uint64), bits)
    return bits


@helper
def _column(grid: ItemBitsets, items: Ints, scratch: Words) -> None:
    """Leave in `scratch[0]` the rows in which the itemset can change, and in `scratch[1]` those that hold it."""
    open_rows, held, flippable = scratch[0], scratch[1], scratch[2]
    for word in range(len(held)):
        open_rows[word], held[word], flippable[word] = ~ZERO, ~ZERO, ZERO
    for item in items:
        slot = grid.slots[item]
        ceiling, current, cells = grid.ceiling[slot], grid.current[slot], grid.flippable[slot]
        for word in range(len(held)):
            open_rows[word] &= ceiling[word]
        for word in range(len(held)):
            held[word] &= current[word]
        for word in range(len(held)):
            flippable[word] |= cells[word]
    for word in range(len(held)):
        open_rows[word] &= flippable[word]


@kernel
def _survey(grid: ItemBitsets, indptr: Ints, indices: Ints, salts: Words, scratch: Words, found: Survey) -> None:
    open_rows, held = scratch[0], scratch[1]
    for itemset in range(len(found.down)):
        items = indices[indptr[itemset] : indptr[itemset + 1]]
        _column(grid, items, scratch)
        down, size, signature = 0, 0, ZERO
        for word in range(len(held)):
            down += popcount(open_rows[word] & held[word])
            size += popcount(open_rows[word])
            mixed = (open_rows[word] ^ (open_rows[word] >> np.uint64(32))) * salts[word]
            signature += (mixed ^ (mixed >> np.uint64(29))) * MIX
        for item in items:
            cells, shared = grid.flippable[grid.slots[item]], ZERO
            for word in range(len(held)):
                shared |= cells[word] & open_rows[word]
            if shared != ZERO:
                signature += salts[grid.slots[item]]
        found.down[itemset], found.up[itemset], found.signature[itemset] = down, size - down, signature


@kernel
def _transpose(grid: ItemBitsets, indptr: Ints, indices: Ints, scratch: Words, bits: Words) -> None:
    for itemset in range(len(indptr) - 1):
        _column(grid, indices[indptr[itemset] : indptr[itemset + 1]], scratch)
        for place in range(scratch.shape[1]):
            word = scratch[0, place]
            while word != ZERO:
                bits[(place << 6) + lowest_bit(word), itemset >> 6] |= ONE << np.uint64(itemset & 63)
                word &= word - ONE
