"""Bitsets in arrays of 64-bit words: number n is bit `n % 64` of word `n // 64`."""

import numpy as np

from unmine.model.arrays import Bytes, Ints, Sets, Words
from unmine.runtime.kernels import ONE, helper, kernel


def bitsets(sets: Sets, size: int) -> Words:
    """For each of `size` ids, a bitset of the sets that hold it."""
    bits = np.zeros((size, (len(sets) + 63) >> 6), np.uint64)
    set_bits(bits, sets.indices, sets.owners)
    return bits


def unpacked(words: Words) -> Bytes:
    """A 0 or a 1 for each bit, along the last axis."""
    return np.unpackbits(np.ascontiguousarray(words, "<u8").view(np.uint8), axis=-1, bitorder="little")


@helper
def flip(bits: Words, place: int) -> None:
    """In a kernel, invert one bit."""
    bits[place >> 6] ^= ONE << np.uint64(place & 63)


@helper
def has(bits: Words, place: int) -> bool:
    """In a kernel, whether one bit is set."""
    return bool(bits[place >> 6] >> np.uint64(place & 63) & ONE)


@kernel
def set_bits(bits: Words, rows: Ints, columns: Ints) -> None:
    """For each i, set bit `columns[i]` of the bitset `bits[rows[i]]`."""
    for entry in range(len(rows)):
        bits[rows[entry], columns[entry] >> 6] |= ONE << np.uint64(columns[entry] & 63)
