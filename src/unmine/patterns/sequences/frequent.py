"""Mining the frequent paths. The first items are shared out among threads, which run the kernels of `prefix_span`."""

import threading

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Ints, reserve
from unmine.model.path_tree import PathTree
from unmine.model.sequences import Sequences, gap_limit
from unmine.patterns.itemsets.frequent import MAX_PATTERNS
from unmine.patterns.sequences.prefix_span import LONGEST, TOO_MANY, Found, Scratch, Settings, fill_pool, grow_paths
from unmine.runtime.threads import in_parallel

_TASKS = 16
_LARGEST_POOL = 2**31 - 1


def too_many_paths(limit: int) -> TooManyPatternsError:
    fault = f"There are more than {limit:,} frequent paths, or some of over {LONGEST:,} items: too many to hold."
    return TooManyPatternsError(f"{fault} Raise the threshold, or set --max-length or --max-gap.", "support")


def frequent_paths(
    sequences: Sequences,
    min_count: int,
    max_length: int | None = None,
    max_gap: int | None = None,
    *,
    among: Ints | None = None,
    limit: int = MAX_PATTERNS,
    work: int = 1 << 62,
) -> PathTree:
    """Every path that `min_count` sequences hold, with at most `max_gap` steps between two of its own.

    Its items may have to be `among` some.
    With more than `limit` paths, or after scanning about `work` events too many, it raises `TooManyPatternsError`.
    """
    counts = sequences.holders.lengths
    items = np.flatnonzero(counts >= min_count).astype(np.int32)
    items = items if among is None else items[np.isin(items, among)]
    parts = [
        Found(np.zeros(1 + len(items), np.int32), np.append(0, 2 * items), np.append(len(sequences), counts[items]))
    ]
    if max_length != 1 and len(items):
        stride = 3 if max_gap is not None else 2 if sequences.shares_steps else 1
        too_varied = max(3, (limit + 1).bit_length()) if max_gap is None else LONGEST + 1
        settings = Settings(min_count, max_length or LONGEST + 1, gap_limit(max_gap), stride, too_varied, work // 4)
        miner, order = _Miner(sequences, items, settings, limit), np.argsort(-counts[items], kind="stable")
        size = 1 + len(items)
        for part in in_parallel(miner.run, [order[first::_TASKS].copy() for first in range(min(_TASKS, len(items)))]):
            parent = np.where(part.parent < 0, -part.parent, part.parent + np.int32(size))
            parts.append(Found(parent, 2 * items[part.codes >> 1] + (part.codes & 1), part.counts))
            size += len(parent)
            if size > limit + 1:
                raise too_many_paths(limit)
    parent, codes, found = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return PathTree(parent, codes.astype(np.int32), found, sequences.names)


class _Miner:
    """Each thread has a pool of its own."""

    def __init__(self, sequences: Sequences, items: Ints, settings: Settings, limit: int) -> None:
        self._settings, self._limit, self._size, self._own = settings, limit, len(items), threading.local()
        rename = np.full(len(sequences.names), -1, np.int32)
        rename[items] = np.arange(len(items))
        events = len(sequences.indices)
        base, self._starts, self._ends = (
            reserve(settings.stride * events + len(sequences)),
            np.zeros(len(items) + 2, np.int64),
            reserve(events),
        )
        seen = np.empty(len(items), np.int64)
        self._base = base[
            : fill_pool(sequences.events, rename, settings.stride, base, (self._starts, self._ends, seen))
        ]

    def run(self, firsts: Ints) -> Found:
        """Mine the paths that start with these items."""
        out, room = Found(*(reserve(self._limit) for _ in Found._fields)), 8 * len(self._base) + (1 << 20)
        while True:
            if len(getattr(self._own, "pool", ())) < min(room, _LARGEST_POOL):
                self._own.pool = reserve(min(room, _LARGEST_POOL))
                self._own.pool[: len(self._base)] = self._base
            scratch = Scratch(*np.zeros((5, 2 * self._size), np.int32), np.empty((LONGEST + 2, 8), np.int64))  # type: ignore[call-arg]
            pool = self._own.pool
            size = grow_paths(pool, len(self._base), (firsts, self._starts, self._ends), self._settings, scratch, out)
            if size >= 0:
                return Found(*(array[:size] for array in out))
            if size == TOO_MANY or len(pool) >= min(_LARGEST_POOL, 64 * len(self._base) + (1 << 24)):
                raise too_many_paths(self._limit)
            room = 4 * len(pool)
