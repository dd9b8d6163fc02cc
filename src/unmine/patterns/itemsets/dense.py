"""Projecting dense baskets: each is a mask of ranks, and one transposition turns 64 into a word of each bitset."""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Sets, Words
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel

_SPARSEST = 8
"""One cell in so many must be filled."""
_FEWEST_ENTRIES = 50_000
"""With fewer, the time saved is too little to be worth more kernels."""


class Masks(NamedTuple):
    words: Words
    """By word and row: bit `b` of word `w` stands for the rank `64 * w + b`."""
    ranks: int


def is_dense(rows: Sets, counts: Ints) -> bool:
    """`counts` are those of the frequent items."""
    return bool(counts.sum() >= max(_FEWEST_ENTRIES, len(rows) * len(counts) // _SPARSEST))


def build_masks(rows: Sets, items: int, order: Ints) -> Masks:
    """The masks of the items in `order`, ranked by their place in it."""
    rank_of, words = np.full(items, -1, np.int32), np.zeros(((len(order) + 63) >> 6, len(rows)), np.uint64)
    rank_of[order] = np.arange(len(order))
    _mark(rows.indptr, rows.indices, rank_of, words)
    return Masks(words, len(order))


@kernel
def _mark(indptr: Ints, items: Ints, rank_of: Ints, words: Words) -> None:
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            rank = rank_of[np.uint32(items[entry])]
            if rank >= 0:
                words[np.uint64(rank >> 6), row] |= ONE << np.uint64(rank & 63)


@helper
def list_holders(masks: Masks, rank: int, holders: Ints) -> int:
    """List the rows that hold `rank`, and return their number."""
    size = int64(0)
    for row in range(masks.words.shape[1]):
        holders[np.uint64(size)] = row
        size += int64(masks.words[np.uint64(rank >> 6), row] >> np.uint64(rank & 63) & ONE)
    return size


@helper
def project_masks(masks: Masks, rank: int, holders: Ints, block: Words, bits: Words) -> None:
    """Fill a bitset for each higher rank in turn, with a bit for each of the `holders`."""
    width = (len(holders) + 63) >> 6
    for word in range((rank + 1) >> 6, len(masks.words)):
        for column in range(width):
            for bit in range(64):
                place = 64 * column + bit
                block[bit] = masks.words[word, np.uint32(holders[np.uint64(place)])] if place < len(holders) else ZERO
            _transpose(block)
            for other in range(max(64 * word, rank + 1), min(64 * word + 64, masks.ranks)):
                bits[np.uint64((other - rank - 1) * width + column)] = block[np.uint64(other & 63)]


@helper
def _transpose(block: Words) -> None:
    """Transpose 64 by 64 bits in place, by swapping ever smaller quarters (Hacker's Delight, section 7-3)."""
    low = np.uint64(0xFFFFFFFF)
    for level in range(6):
        half = 32 >> level
        for pair in range(32):
            upper = pair + (pair & -half)
            first, second = np.uint64(upper), np.uint64(upper + half)
            swapped = (block[first] >> np.uint64(half) ^ block[second]) & low
            block[first] ^= swapped << np.uint64(half)
            block[second] ^= swapped
        low ^= low << np.uint64(half >> 1)
