"""A priority queue for kernels, in which any entry's key can change."""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints
from unmine.runtime.kernels import helper


class Tournament(NamedTuple):
    """`winners[1]` is the first entry with the least key."""

    keys: Floats
    winners: Ints
    """A binary tree in heap order, whose second half is the entries."""


def tournament(size: int) -> Tournament:
    """Entries that all have an infinite key."""
    levels = max(size - 1, 0).bit_length()
    winners = [np.arange(0, 1 << levels, 1 << height) for height in range(levels, -1, -1)]
    return Tournament(np.full(1 << levels, np.inf), np.concatenate([[0], *winners]))


@helper
def set_key(queue: Tournament, entry: int, key: float) -> None:
    queue.keys[entry] = key
    node = (len(queue.keys) + entry) >> 1
    while node:
        left, right = queue.winners[2 * node], queue.winners[2 * node + 1]
        winner = left if queue.keys[left] <= queue.keys[right] else right
        if winner == queue.winners[node] and winner != entry:
            break
        queue.winners[node] = winner
        node >>= 1
