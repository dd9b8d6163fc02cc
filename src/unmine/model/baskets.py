"""Baskets as CSR arrays of item ids, with the items' names."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from unmine.model.arrays import Ints, Sets, offsets
from unmine.runtime.kernels import helper, int64, kernel


@dataclass(frozen=True, eq=False)
class Baskets(Sets):
    """Non-empty baskets, each a sorted set of item ids.

    Ids follow the order of the names, so the same baskets have the same arrays whatever file they came from.

    Attributes
    ----------
    names
        Each item's name, by id.
    indptr, indices
        The baskets as compressed sparse rows. `baskets[row]` is one basket.

    Examples
    --------
    >>> import unmine
    >>> baskets = unmine.read([["tea", "jam"], ["tea"]]).baskets
    >>> baskets.names, baskets[1].tolist(), baskets.item_counts.tolist()
    (('jam', 'tea'), [1], [1, 2])
    """

    names: tuple[str, ...]

    @staticmethod
    def build(indptr: Ints, codes: Ints, names: Sequence[str]) -> tuple["Baskets", Ints]:
        """Tidy raw rows of int32 positions in `names`, and say which row each basket came from.

        Names are trimmed, a blank name or a negative code is no item, repeats count once and empty rows are
        left out. Both arrays are overwritten, which spares a copy of a large file.
        """
        trimmed = [name.strip() for name in names]
        ordered = in_name_order(filter(None, trimmed))
        ids = {name: item for item, name in enumerate(ordered)}
        rename = np.array([ids.get(name, -1) for name in trimmed], np.int32)
        rows = np.empty(len(indptr) - 1, np.int32)
        size = _tidy(indptr, codes, rename, rows)
        return Baskets(indptr[: size + 1], codes[: indptr[size]], ordered), rows[:size]

    @staticmethod
    def from_lists(rows: Iterable[Iterable[str]]) -> "Baskets":
        """From the names in each basket."""
        lists = [list(row) for row in rows]
        codes = {name: code for code, name in enumerate(set(chain.from_iterable(lists)))}
        flat = np.fromiter(map(codes.__getitem__, chain.from_iterable(lists)), np.int32)
        return Baskets.build(offsets([len(row) for row in lists]), flat, list(codes))[0]

    @cached_property
    def ids(self) -> dict[str, int]:
        """The item that has each name."""
        return {name: item for item, name in enumerate(self.names)}

    def items_named(self, names: Iterable[str]) -> Ints:
        """The item of each name, or -1."""
        return np.array([self.ids.get(name, -1) for name in names], np.int32)

    @cached_property
    def item_counts(self) -> Ints:
        """The number of baskets that hold each item."""
        counts = np.zeros(len(self.names), np.int64)
        _tally(self.indices, counts)
        return counts

    @cached_property
    def digest(self) -> bytes:
        """A hash of the content."""
        state = hashlib.sha256(repr(self.names).encode())
        state.update(np.ascontiguousarray(self.indptr).data)
        state.update(np.ascontiguousarray(self.indices).data)
        return state.digest()

    def select(self, rows: Ints) -> "Baskets":
        """The chosen baskets, with the same ids."""
        return self.with_rows(self.take(rows))

    def renamed(self, names: Iterable[str]) -> "Baskets":
        """The same baskets, numbered as if `names` were items too, so that two files can share ids."""
        ordered = in_name_order(chain(self.names, names))
        if ordered == self.names:
            return self
        ids = {name: item for item, name in enumerate(ordered)}
        rename = np.array([ids[name] for name in self.names], np.int32)
        return Baskets(self.indptr, rename[self.indices], ordered)

    def same_as(self, audited: "Baskets") -> bool:
        """Whether these are the same baskets in the same order. `audited` may name items that it no longer holds."""
        own = self.renamed(audited.names)
        arrays = ((own.indptr, audited.indptr), (own.indices, audited.indices))
        return own.names == audited.names and all(np.array_equal(*pair) for pair in arrays)

    def to_lists(self) -> list[list[str]]:
        """The names in each basket."""
        return [[self.names[item] for item in row.tolist()] for row in self]


def in_name_order(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once. Numbers come first and by size, as SPMF requires of a line; then text."""
    numbers: list[str] = []
    texts: list[str] = []
    for name in dict.fromkeys(names):  # They often come in order, which makes the sorting linear.
        (numbers if name.isdigit() and name.isascii() else texts).append(name)
    return (*sorted(sorted(numbers), key=len), *sorted(texts))


@kernel
def _tally(indices: Ints, counts: Ints) -> None:
    for item in indices:
        counts[item] += 1


@kernel
def _tidy(indptr: Ints, codes: Ints, rename: Ints, rows: Ints) -> int:
    """Rename, sort and pack the rows in place. Returns the number that are not empty."""
    size, end, start = 0, int64(0), indptr[0]
    for row in range(len(rows)):
        first, stop = end, indptr[row + 1]
        for entry in range(start, stop):
            if codes[entry] >= 0 and rename[codes[entry]] >= 0:
                codes[end] = rename[codes[entry]]
                end += 1
        sort_span(codes, first, end)
        end = _drop_repeats(codes, first, end)
        start = stop
        if end > first:
            rows[size] = row
            size += 1
            indptr[size] = end
    return size


@helper
def _drop_repeats(values: Ints, start: int, end: int) -> int:
    kept = start
    for entry in range(start, end):
        if kept == start or values[entry] != values[kept - 1]:
            values[kept] = values[entry]
            kept += 1
    return kept


@helper
def sort_span(values: Ints, start: int, end: int) -> None:
    """Shell sort: an insertion sort on a usual basket, yet not quadratic on a huge one."""
    gap = 1
    while gap * 9 < end - start:
        gap = 3 * gap + 1
    while gap > 0:
        for entry in range(start + gap, end):
            value, place = values[entry], entry
            while place - gap >= start and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3
