"""Rows of a long file whose item stands in another column: cells have shifted, or key and item are swapped.

An item's code is often a quantity or a key by chance. So a cell counts only on a row that is odd in some other way.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.io.grid import Column, marked, number
from unmine.io.runs import narrowed, tally
from unmine.io.second_count.cells import LongCells
from unmine.io.second_count.stakes import Stakes
from unmine.io.second_count.tokens import is_distinctive
from unmine.model.arrays import Ints, Mask, Sets

_NEARLY_ALL = 0.9
_OVERLAP = 1 / 3
"""If more of a column's cells pass for items, its values and the items' codes cannot be told apart."""
_MOST_STRAYS = 3
"""The rows on which an item may have strayed, for each on which it has not."""
_FEW_ROWS = 5
_REFUTED = -2.0
"""The log of a likelihood ratio."""


class _Named(NamedTuple):
    """The rows whose cell in a column spells an item. In a column of keys they are few."""

    rows: Ints
    named: Ints
    """That item."""
    items: Ints
    """The row's own item, or -1."""


class ShiftedCells:
    def __init__(self, cells: LongCells, items: Ints, stakes: Stakes) -> None:
        """`items` has each row's, or -1."""
        self._cells, self._items, self._stakes = cells, items, stakes
        self._tallies: dict[str, Ints] = {}

    def find(self) -> tuple[str, str, str] | None:
        """A column, an item that strayed into it, and the secret that this would expose."""
        cells, stakes = self._cells, self._stakes
        sought = {name: stakes.baskets.ids[name] for name in stakes.names}
        for name, column in cells.columns.items():
            if (_items_in(column, sought) < 0).all():
                continue
            found = self._named(name)
            at = np.flatnonzero(np.isin(found.named, stakes.items) & (found.named != found.items))
            at = at[self._strayed(name, found, at)] if len(at) else at
            if len(at) and (secret := self._exposed(name, found, at)):
                return name, stakes.baskets.names[found.named[at[0]]], secret
        return None

    def _named(self, name: str) -> _Named:
        column = self._cells.columns[name]
        spelt = narrowed(_items_in(column, self._stakes.baskets.ids))
        rows = np.flatnonzero(marked(spelt >= 0, column.codes)).astype(np.int32)
        return _Named(rows, spelt[column.codes[rows]], self._items[rows])

    def _tally(self, items: Ints) -> Ints:
        """How often each item occurs. The last place is for -1."""
        return tally(items, len(self._stakes.baskets.names))

    def _in_column(self, name: str) -> Ints:
        if name not in self._tallies:
            self._tallies[name] = self._tally(self._named(name).named)
        return self._tallies[name]

    @cached_property
    def _as_item(self) -> Ints:
        return self._tally(self._items)

    @cached_property
    def _is_short(self) -> Mask:
        """Marks the rows that lack a last cell, if nearly all have one."""
        blank = self._cells.last.blank if self._cells.last else np.zeros(len(self._items), np.bool_)
        return blank if np.count_nonzero(blank) < (1 - _NEARLY_ALL) * len(blank) else np.zeros(len(blank), np.bool_)

    def _strayed(self, name: str, found: _Named, at: Ints) -> Mask:
        """For some of the rows that were `found`."""
        rows, named, items = found
        here = self._tally(named)
        odd = (items < 0) | self._is_short[rows] | self._has_false_item(name, found, here)
        strayed: Mask = odd[at] & (self._tally(named[odd]) >= _NEARLY_ALL * here)[named[at]]
        if name == self._cells.key:
            return strayed | self._interrupts_run(rows[at])
        return strayed | ((items[at] < 0) & self._reads_as_items(named[items < 0], here))

    def _has_false_item(self, name: str, found: _Named, here: Ints) -> Mask:
        """Marks the rows whose item is known only from rows on which this column has a better one."""
        (_, named, items), names = found, self._stakes.baskets.names
        worded = np.zeros(len(here), np.bool_)
        worded[self._stakes.items] = [is_distinctive(names[item]) for item in self._stakes.items.tolist()]
        is_key = name == self._cells.key
        at_home = self._as_item * (1 if is_key else _MOST_STRAYS) >= here
        better = (worded | (at_home & bool(here[at_home].sum() / len(self._items) <= _OVERLAP)))[named] & (items >= 0)
        # A quantity in the item's place may also stand beside items that the file has nowhere else.
        enough = (_NEARLY_ALL if is_key else _OVERLAP) * self._as_item
        false: Mask = better & (self._tally(items[better]) >= enough)[items]
        if is_key or not false.any():
            return false
        others = (other for other in self._cells.columns if other != self._cells.key)
        false &= (np.max(list(map(self._in_column, others)), axis=0) > self._as_item)[items]
        return false

    def _reads_as_items(self, named: Ints, here: Ints) -> bool:
        """Whether the cells of the rows without an item could be items: they are few, or not typical of a column."""
        named = named if 2 * len(named) >= self._as_item[-1] else named[:0]
        usual = here - self._tally(named)
        ratio = np.log((self._as_item[named] + 1) / (usual[named] + 1)).sum()
        return bool(len(named) and (len(named) < _FEW_ROWS or ratio > _REFUTED))

    def _interrupts_run(self, rows: Ints) -> Mask:
        """Where keys ascend: marks the rows whose key is out of order, and whose item would be in order as a key."""
        column, names = self._cells.columns[str(self._cells.key)], self._stakes.baskets.names
        others = np.array([number(names[item]) if item >= 0 else np.nan for item in self._items[rows].tolist()])
        numbers, around = column.value_numbers(), np.array([rows + step for step in (-2, -1, 1, 2)])
        is_row = (around >= 0) & (around < len(column.codes))
        keys, near = numbers[column.codes[rows]], np.where(is_row, numbers[column.codes[around * is_row]], np.nan)
        is_astray = (keys < near[0]) & (keys < near[1]) | (keys > near[2]) & (keys > near[3])
        interrupts: Mask = is_astray & (near == others).any(axis=0) & ~(near[1] > near[2])
        return interrupts & bool(interrupts.any() and np.mean(np.diff(column.numbers) >= 0) >= 1 - _OVERLAP)

    def _exposed(self, name: str, found: _Named, at: Ints) -> str | None:
        keys, items, rows = self._cells.owners.whole(), self._items, found.rows[at]
        owners, size = keys[rows], int(keys.max()) + 1
        if name == self._cells.key:
            # The key is in the item's place. A short row has lost it, and goes with the row above.
            owner_of = np.arange(len(self._as_item)) + size
            owner_of[found.named] = keys[found.rows]
            owners = np.where(self._is_short[rows], keys[rows - 1], owner_of[items[rows]])
        held = np.isin(items, self._stakes.items)
        read = Sets.from_pairs(keys[held], items[held], max(size, int(owners.max()) + 1))
        return self._stakes.exposed_with(owners, found.named[at], read)


def _items_in(column: Column, ids: Mapping[str, int]) -> Ints:
    """The item that each distinct value spells, or -1. Numbers are not spelt, as a key has millions."""
    values = column.value_numbers()
    if not (column.empty | ~np.isnan(values)).all():
        return np.array([ids.get(text, -1) for text in column.values], np.int32)
    codes = sorted((int(name), item) for name, item in ids.items() if name.isdecimal())
    numbers, items = np.array([*codes, (np.inf, -1)], np.float64).T
    found, low = np.full(len(values), -1, np.int32), np.flatnonzero(values <= numbers[:-1].max(initial=-1))
    places = np.searchsorted(numbers, values[low])
    found[low] = np.where(numbers[places] == values[low], items[places], -1)
    return found
