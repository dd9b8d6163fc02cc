"""Sets of small numbers as bits."""

import numpy as np

from unmine.kernel import ONE, helper, kernel
from unmine.model.arrays import Ints, Sets, Words


def bitsets(sets: Sets, size: int) -> Words:
    """For each of `size` ids, a bitset of the sets that hold it."""
    bits = np.zeros((size, (len(sets) + 63) >> 6), np.uint64)
    _mark(sets.indptr, sets.indices, bits)
    return bits


@kernel
def _mark(indptr: Ints, ids: Ints, bits: Words) -> None:
    for owner in range(len(indptr) - 1):
        for entry in range(indptr[owner], indptr[owner + 1]):
            flip(bits[ids[entry]], owner)


@helper
def flip(bits: Words, place: int) -> None:
    bits[place >> 6] ^= ONE << np.uint64(place & 63)


@helper
def has(bits: Words, place: int) -> bool:
    return bool(bits[place >> 6] >> np.uint64(place & 63) & ONE)
