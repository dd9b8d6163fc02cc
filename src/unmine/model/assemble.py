"""Making baskets of cells that come in any order."""

from collections.abc import Iterable, Sequence

import numpy as np

from unmine.model.arrays import Ints, Mask, offsets
from unmine.model.baskets import Baskets
from unmine.runtime.kernels import kernel

Entries = tuple[Ints, Ints, list[str]]
"""The items of one column: the row of each, its position among some names, and those names."""


def is_item(names: Sequence[str]) -> Mask:
    """Marks the names that are not blank."""
    return np.array([bool(name) for name in names], np.bool_)


def gather_columns(columns: Iterable[Entries], height: int) -> tuple[Baskets, Ints]:
    """A basket for each row that has an item, and those rows."""
    names: list[str] = []
    rows, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for owners, values, spellings in columns:
        rows.append(owners)
        codes.append(values + len(names))
        names += spellings
    return gather_baskets(np.concatenate(rows), np.concatenate(codes), names, height)


def gather_baskets(owners: Ints, codes: Ints, names: Sequence[str], size: int) -> tuple[Baskets, Ints]:
    """Baskets from (owner, position in `names`) pairs in any order, and the owner of each."""
    lengths, used = np.zeros(size, np.int64), np.zeros(len(names), np.bool_)
    _tally(owners, codes, lengths, used)
    indptr, flat = offsets(lengths), np.empty(len(codes), np.int32)
    _scatter(owners, codes, indptr[:-1].copy(), flat)
    return Baskets.build(indptr, flat, [name if found else "" for name, found in zip(names, used, strict=True)])


@kernel
def _tally(owners: Ints, codes: Ints, lengths: Ints, used: Mask) -> None:
    for entry in range(len(codes)):
        lengths[owners[entry]] += 1
        used[codes[entry]] = True


@kernel
def _scatter(owners: Ints, codes: Ints, ends: Ints, flat: Ints) -> None:
    for entry in range(len(codes)):
        flat[ends[owners[entry]]] = codes[entry]
        ends[owners[entry]] += 1
