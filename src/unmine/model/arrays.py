"""Array types, and the few operations on ragged arrays that NumPy lacks."""

import mmap
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Words = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def offsets(lengths: Ints | Mask | Sequence[int]) -> Ints:
    """Where each row starts, and where the last one ends."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def reserve(size: int) -> Ints:
    """Room for `size` int32s, of which only those that are written cost memory.

    NumPy would ask for huge pages, and clearing those takes longer than a small job.
    """
    if sys.platform == "win32":  # It has none, and would set aside twice the map's size in its page file.
        return np.zeros(size, np.int32)
    try:
        return np.frombuffer(mmap.mmap(-1, 4 * max(size, 1), access=mmap.ACCESS_COPY), np.int32, size)
    except OSError as error:
        raise MemoryError from error


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `start .. start + length`, one after another."""
    ends = offsets(lengths)
    positions: Ints = np.repeat(starts - ends[:-1], lengths) + np.arange(ends[-1])
    return positions


def distinct(values: Ints) -> Ints:
    """The sorted distinct values. Sorting is many times faster here than the hashing in `np.unique`."""
    ordered = np.sort(values)
    first = np.ones(len(ordered), np.bool_)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first]


def among(values: Ints, ordered: Ints) -> Mask:
    """Marks the values that occur in a sorted array."""
    if not len(ordered):
        return np.zeros(len(values), np.bool_)
    found: Mask = ordered.take(np.searchsorted(ordered, values), mode="clip") == values
    return found


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One number a pair, such as a row and an item, ordered as the pairs are. It is negative if either is -1."""
    return first.astype(np.int64) << 32 | second


def pairs_of(keys: Ints) -> Ints:
    """The pairs behind `pair_keys`."""
    return np.column_stack([keys >> 32, keys.astype(np.int32)])


@dataclass(frozen=True, eq=False)
class Sets:
    """Sets of ids as CSR arrays: set `i` is `indices[indptr[i]:indptr[i + 1]]`, int64 and int32."""

    indptr: Ints
    indices: Ints

    @staticmethod
    def of(sets: Iterable[Iterable[int]]) -> "Sets":
        """From Python collections, each sorted."""
        rows = [sorted(row) for row in sets]
        return Sets(offsets([len(row) for row in rows]), np.fromiter(chain.from_iterable(rows), np.int32))

    @staticmethod
    def singles(ids: Ints) -> "Sets":
        """A set for each id."""
        return Sets(np.arange(len(ids) + 1), ids.astype(np.int32))

    @staticmethod
    def from_pairs(rows: Ints, ids: Ints, size: int) -> "Sets":
        """`size` sorted sets from (row, id) pairs in any order. Repeated pairs count once."""
        keys = distinct(pair_keys(rows, ids))
        return Sets(offsets(np.bincount(keys >> 32, minlength=size)), keys.astype(np.int32))

    @staticmethod
    def from_cells(keys: Ints, rows: Ints) -> "Sets":
        """A set for each of the ascending `rows`, from the `pair_keys` of (row, id) pairs."""
        return Sets.from_pairs(np.searchsorted(rows, keys >> 32), keys.astype(np.int32), len(rows))

    @staticmethod
    def join(parts: Sequence["Sets"]) -> "Sets":
        """One after another."""
        lengths = np.concatenate([part.lengths for part in parts])
        return Sets(offsets(lengths), np.concatenate([part.indices for part in parts]))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.indices[self.indptr[row] : self.indptr[row + 1]]

    def __iter__(self) -> Iterator[Ints]:
        return (self.indices[start:end] for start, end in pairwise(self.indptr.tolist()))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.indptr)

    @property
    def owners(self) -> Ints:
        """The set that each entry of `indices` belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: Ints) -> "Sets":
        """The chosen sets, in the order given."""
        if len(rows) > 1 and rows[0] >= 0 and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
            indptr = self.indptr[rows[0] :][: len(rows) + 1]  # A run of sets is one copy.
            return Sets(indptr - indptr[0], self.indices[indptr[0] : indptr[len(rows)]].copy())
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        return Sets(offsets(lengths), self.indices[spans(starts, lengths)])

    def cells(self, rows: Ints) -> Ints:
        """The `pair_keys` of the (row, id) pairs in the chosen sets."""
        chosen = self.take(rows)
        return pair_keys(rows[chosen.owners], chosen.indices)

    def ascending(self) -> "Sets":
        """Every set, sorted."""
        return Sets.from_pairs(self.owners, self.indices, len(self))

    def where(self, kept: Mask) -> "Sets":
        """Every set, with only the entries of `indices` that `kept` marks."""
        return Sets(offsets(kept.astype(np.int64))[self.indptr], self.indices[kept])

    def sums(self, values: Ints | Mask) -> Ints:
        """The sum of each set's `values`, which lie beside `indices`."""
        return np.diff(offsets(values)[self.indptr])

    def transposed(self, size: int) -> "Sets":
        """For each of `size` ids, the sets that hold it."""
        return Sets.from_pairs(self.indices, self.owners, size)

    def with_rows(self, rows: "Sets") -> Self:
        """The same kind of thing, with other rows."""
        return replace(self, indptr=rows.indptr, indices=rows.indices)
