"""Which basket each row of a long file belongs to, and which item it holds."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Column, Grid
from unmine.io.runs import Runs
from unmine.model.arrays import Ints, Mask, distinct, pair_keys, pairs_of
from unmine.runtime.kernels import kernel


class Keys(NamedTuple):
    owner: Runs
    """For each row, the number of its key. Keys are numbered as they are first seen."""
    firsts: Ints
    """For each key, its first row."""
    keyed: Mask
    """Marks the rows whose key is not blank."""
    gappy: dict[int, Column]
    """The key's columns that have a blank."""


def read_keys(grid: Grid, key: Sequence[int]) -> Keys:
    columns, starts = _runs_of(grid, key)
    codes, size, keyed = columns[0].codes, len(columns[0].empty), ~columns[0].blank
    for column in columns[1:]:
        found, codes = np.unique(pair_keys(codes, column.codes), return_inverse=True)
        size, keyed = len(found), keyed | ~column.blank
    owner, firsts = np.empty(len(codes), np.int32), np.empty(size, np.int32)
    count = _number_as_seen(codes.astype(np.int32, copy=False), np.full(size, -1, np.int32), owner, firsts)
    if codes.dtype == owner.dtype and np.array_equal(codes, owner):  # Sorted keys need no second array.
        owner = codes
    gappy = {
        index: replace(column, codes=Runs(column.codes, starts).whole())
        for index, column in zip(key, columns, strict=True)
        if column.blank.any()
    }
    keyed = np.broadcast_to(np.True_, grid.height) if keyed.all() else np.repeat(keyed, np.diff(starts))
    return Keys(Runs(owner, starts), starts[:-1] if count == len(owner) else starts[firsts[:count]], keyed, gappy)


def _runs_of(grid: Grid, key: Sequence[int]) -> tuple[list[Column], Ints]:
    """The key's columns, with one row for each run in which none of them changes, and where those runs start."""
    found = [(tidied_keys(column), starts) for column, starts in map(grid.runs, key)]
    if len(found) == 1:
        return [found[0][0]], found[0][1]
    starts = distinct(np.concatenate([own for _, own in found]))
    return [replace(column, codes=Runs(column.codes, own).at(starts[:-1])) for column, own in found], starts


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
    if np.count_nonzero(column.blank & lines) <= allowed:
        return
    rows = np.flatnonzero(lines)
    blank = column.blank[rows]
    if not blank[0]:
        uses = np.bincount(column.codes[rows[~blank]])
        if 10 * (uses == 1).sum() >= 9 * np.count_nonzero(uses):
            fault = f"{grid.names[index]} is on the first line only of those that share it, as with merged cells"
            raise InputError(f"{grid.place(rows[blank.argmax()])}: {fault}. Fill it in on every row.", "basket")


def tidied_keys(keys: Column) -> Column:
    """The keys with one code for 1000 and for 1000.0, which is how a column that once had gaps spells it."""
    numbers = np.empty(0) if keys.has_whole_numbers else np.sort(keys.value_numbers())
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
