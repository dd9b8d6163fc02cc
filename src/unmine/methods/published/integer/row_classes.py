"""Merging equal rows, so that one integer variable can stand for many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmine.model.arrays import Ints, Sets, offsets, spans
from unmine.runtime.kernels import helper, int64, kernel


@dataclass(frozen=True, eq=False)
class RowClasses:
    """A partition of rows into classes of equal ones."""

    labels: Ints
    """The class of each row."""
    first: Ints
    """A row of each class."""

    @staticmethod
    def of(sets: Sets, tags: Ints | None = None) -> "RowClasses":
        """Rows share a class if their sorted sets are equal, and their tags too."""
        tags = np.zeros(len(sets), np.int64) if tags is None else tags.astype(np.int64)
        table = np.full(2 << len(sets).bit_length(), -1, np.int32)
        labels, first = np.empty(len(sets), np.int32), np.empty(len(sets), np.int32)
        size = _label(sets.indptr, sets.indices, tags, table, labels, first)
        return RowClasses(labels, first[:size].copy())

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self))

    def draw(self, counts: Ints, preferred: Ints) -> Ints:
        """`counts[c]` rows of each class c, class by class. `preferred` lists every row, the first choices first."""
        grouped = preferred[np.argsort(self.labels[preferred], kind="stable")]
        return grouped[spans(offsets(self.sizes)[:-1], counts)]


@kernel
def _label(indptr: Ints, indices: Ints, tags: Ints, table: Ints, labels: Ints, first: Ints) -> int:
    """Number the distinct rows in order of appearance, with a hash table. Returns how many there are."""
    size = 0
    for row in range(len(labels)):
        code = _mix(np.uint64(tags[row]))
        for entry in range(indptr[row], indptr[row + 1]):
            code = _mix(code ^ np.uint64(indices[entry]))
        slot = int64(code & np.uint64(len(table) - 1))
        while table[slot] >= 0 and not _equal(indptr, indices, tags, row, first[table[slot]]):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[size] = size, row
            size += 1
        labels[row] = table[slot]
    return size


@helper
def _mix(code: np.uint64) -> np.uint64:
    """Xorshift and an odd multiplier, on few enough bits that nothing overflows when the JIT is off."""
    code = ((code ^ (code >> np.uint64(32))) & np.uint64(0xFFFFFFFF)) * np.uint64(0x9E3779B1) + np.uint64(0x7F4A7C15)
    return code ^ (code >> np.uint64(29))


@helper
def _equal(indptr: Ints, indices: Ints, tags: Ints, row: int, other: int) -> bool:
    length = indptr[row + 1] - indptr[row]
    if tags[row] != tags[other] or length != indptr[other + 1] - indptr[other]:
        return False
    place = 0
    while place < length and indices[indptr[row] + place] == indices[indptr[other] + place]:
        place += 1
    return bool(place == length)
