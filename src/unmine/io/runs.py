"""Numbers for each row of a long table, in little memory. A basket's rows share its key, its date and its customer."""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, spans
from unmine.runtime.kernels import kernel

_BLOCK = 1 << 18


class Runs(NamedTuple):
    """A number for each row, stored once for each run of rows that share it."""

    values: Ints
    starts: Ints
    """Each run's first row, and then the number of rows."""

    @staticmethod
    def of(values: Ints) -> "Runs":
        starts = np.flatnonzero(_changes(values)).astype(np.int32)
        return Runs(values[starts[:-1]], starts)

    def merged(self) -> "Runs":
        """The same numbers, with one run for neighbours that have the same value."""
        changes = _changes(self.values)
        return Runs(self.values[changes[:-1]], self.starts[changes])

    def whole(self) -> Ints:
        rows = np.empty(self.starts[-1], np.int32)
        _spread(self.values.astype(np.int32, copy=False), self.starts.astype(np.int32, copy=False), rows)
        return rows

    def at(self, rows: Ints) -> Ints:
        return self.values[np.searchsorted(self.starts, rows.astype(self.starts.dtype), "right") - 1]

    def rows_with(self, values: Ints) -> Ints:
        """Ascending."""
        runs = np.flatnonzero(np.isin(self.values, values, kind="table"))
        return spans(self.starts[runs], self.starts[runs + 1] - self.starts[runs])


def _changes(values: Ints) -> Mask:
    """Marks where each run starts, and the end."""
    changes = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return changes


def narrowed(codes: Ints) -> Ints:
    """The codes in 16 bits, if they fit."""
    return codes.astype(np.int16 if codes.max(initial=0) < np.iinfo(np.int16).max else np.int32, copy=False)


def compact(mask: Mask) -> Mask:
    """A mask that marks every row needs no memory. The result is only to be read."""
    return np.broadcast_to(np.True_, mask.shape) if mask.all() else mask


def tally(codes: Ints, size: int) -> Ints:
    """How often each of `size` codes occurs, and last how often -1 does. NumPy would widen all the codes at once."""
    counts = np.zeros(size + 1, np.int64)
    for start in range(0, len(codes), _BLOCK):
        counts += np.bincount(codes[start : start + _BLOCK] + 1, minlength=size + 1)
    return np.roll(counts, -1)


def rows_without(gone: Ints, height: int) -> Ints:
    """All the rows but these, which are sorted and distinct."""
    steps = np.ones(height - len(gone), np.int32)
    places = gone - np.arange(len(gone))
    np.add.at(steps, places[places < len(steps)], 1)
    steps[:1] -= 1
    return np.cumsum(steps, out=steps, dtype=np.int32)


@kernel
def _spread(values: Ints, starts: Ints, rows: Ints) -> None:
    """Several times as fast as `np.repeat`, on runs as short as baskets."""
    for run in range(len(values)):
        value = values[run]
        for row in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
            rows[row] = value
