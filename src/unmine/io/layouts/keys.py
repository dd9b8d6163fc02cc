"""Which basket each row of a long file belongs to, and which item it holds."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Column, Grid
from unmine.model.arrays import Ints, Mask, pair_keys, pairs_of
from unmine.runtime.kernels import kernel


class Keys(NamedTuple):
    owner: Ints
    """For each row, the number of its key. Keys are numbered as they are first seen."""
    firsts: Ints
    """For each key, its first row."""
    keyed: Mask
    """Marks the rows whose key is not blank."""
    gappy: dict[int, Column]
    """The key's columns that have a blank."""


def read_keys(grid: Grid, key: Sequence[int]) -> Keys:
    columns = [tidied_keys(grid.column(index)) for index in key]
    codes, size, keyed = columns[0].codes, len(columns[0].empty), ~columns[0].blank
    for column in columns[1:]:
        found, codes = np.unique(pair_keys(codes, column.codes), return_inverse=True)
        size, keyed = len(found), keyed | ~column.blank
    owner, firsts = np.empty(len(codes), np.int32), np.empty(size, np.int32)
    count = _number_as_seen(codes, np.full(size, -1, np.int32), owner, firsts)
    gappy = {index: column for index, column in zip(key, columns, strict=True) if column.empty.any()}
    return Keys(owner, firsts[:count], keyed, gappy)


def read_items(grid: Grid, columns: Sequence[int], no_item: Collection[str]) -> Column:
    """An item of several columns is their values with spaces between. A row without the first of them has none."""
    items = grid.column(columns[0])
    for more in map(grid.column, columns[1:]):
        pairs, codes = np.unique(pair_keys(items.codes, more.codes), return_inverse=True)
        parts = [(items.values[first], more.values[second]) for first, second in pairs_of(pairs).tolist()]
        items = Column.of(codes, ["" if first in no_item else f"{first} {second}".strip() for first, second in parts])
    return items


def check_filled_in(grid: Grid, index: int, column: Column, lines: Mask, allowed: int = 0) -> None:
    """Merged cells give a key, or an item, to the first of its lines alone. The others must not be passed over."""
    rows = np.flatnonzero(lines)
    blank = column.blank[rows]
    if blank.sum() > allowed and not blank[0]:
        uses = np.bincount(column.codes[rows[~blank]])
        if 10 * (uses == 1).sum() >= 9 * np.count_nonzero(uses):
            fault = f"{grid.names[index]} is on the first line only of those that share it, as with merged cells"
            raise InputError(f"{grid.place(rows[blank.argmax()])}: {fault}. Fill it in on every row.", "basket")


def tidied_keys(keys: Column) -> Column:
    """With one code for 1000, and for 1000.0 as a column that once had gaps spells it."""
    numbers = np.sort(keys.value_numbers())
    if not ((numbers[1:] == numbers[:-1]) & (numbers[1:] < 1e15)).any():  # Spelling millions of keys is slow.
        return keys
    return Column.of(keys.codes, list(map(plain_key, keys.values)))


def plain_key(text: str) -> str:
    """1000 for 1000.0, and any other text as it is."""
    return re.sub(r"^(\d+)\.0+$", r"\1", text) if text.endswith("0") and "." in text else text


@kernel
def _number_as_seen(codes: Ints, seen: Ints, numbers: Ints, firsts: Ints) -> int:
    count = 0
    for row in range(len(codes)):
        if seen[codes[row]] < 0:
            seen[codes[row]], firsts[count] = count, row
            count += 1
        numbers[row] = seen[codes[row]]
    return count
