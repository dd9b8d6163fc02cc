"""Rows of a long file whose item stands in another column: cells have shifted, or key and item are swapped.

An item's code is often a quantity or a key by chance. So a cell counts only on a row that is odd in some other way.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from unmine.io.grid import Column, number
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


class ShiftedCells:
    def __init__(self, cells: LongCells, items: Ints, stakes: Stakes) -> None:
        """`items` has each row's, or -1."""
        self._cells, self._items, self._stakes = cells, items, stakes
        self._known: dict[str, Ints] = {}

    def find(self) -> tuple[str, str, str] | None:
        """A column, an item that strayed into it, and the secret that this would expose."""
        cells, stakes = self._cells, self._stakes
        sought = {name: stakes.baskets.ids[name] for name in stakes.names}
        for name, column in cells.columns.items():
            if (_items_in(column, sought) < 0).all():
                continue
            named = self._named(name)
            rows = np.flatnonzero(np.isin(named, stakes.items) & (named != self._items))
            rows = rows[self._strayed(name, rows)] if len(rows) else rows
            if len(rows) and (secret := self._exposed(name, rows)):
                return name, stakes.baskets.names[named[rows[0]]], secret
        return None

    def _named(self, name: str) -> Ints:
        """For each row, the item that its cell in a column spells, or -1."""
        if name not in self._known:
            column = self._cells.columns[name]
            self._known[name] = _items_in(column, self._stakes.baskets.ids)[column.codes]
        return self._known[name]

    def _tally(self, items: Ints) -> Ints:
        """By item. The last place is for -1."""
        return np.roll(np.bincount(items + 1, minlength=len(self._stakes.baskets.names) + 1), -1)

    @cached_property
    def _as_item(self) -> Ints:
        return self._tally(self._items)

    @cached_property
    def _is_short(self) -> Mask:
        """Marks the rows that lack a last cell, if nearly all have one."""
        blank = self._cells.last.blank if self._cells.last else np.zeros(len(self._items), np.bool_)
        return blank & bool(blank.mean() < 1 - _NEARLY_ALL)

    def _strayed(self, name: str, rows: Ints) -> Mask:
        named, items = self._named(name), self._items
        here = self._tally(named)
        odd = (items < 0) | self._is_short | self._has_false_item(name, here)
        strayed: Mask = odd[rows] & (self._tally(named[odd]) >= _NEARLY_ALL * here)[named[rows]]
        if name == self._cells.key:
            return strayed | self._interrupts_run(rows)
        return strayed | ((items[rows] < 0) & self._reads_as_items(named[items < 0], here))

    def _has_false_item(self, name: str, here: Ints) -> Mask:
        """Marks the rows whose item is known only from rows on which this column has a better one."""
        named, items, names = self._named(name), self._items, self._stakes.baskets.names
        worded = np.zeros(len(here), np.bool_)
        worded[self._stakes.items] = [is_distinctive(names[item]) for item in self._stakes.items.tolist()]
        is_key = name == self._cells.key
        at_home = self._as_item * (1 if is_key else _MOST_STRAYS) >= here
        at_home[-1] = False
        better = (worded | (at_home & bool(at_home[named].mean() <= _OVERLAP)))[named] & (items >= 0)
        # A quantity in the item's place may also stand beside items that the file has nowhere else.
        enough = (_NEARLY_ALL if is_key else _OVERLAP) * self._as_item
        false: Mask = better & (self._tally(items[better]) >= enough)[items]
        if is_key or not false.any():
            return false
        others = (other for other in self._cells.columns if other != self._cells.key)
        false &= (np.max([self._tally(self._named(other)) for other in others], axis=0) > self._as_item)[items]
        return false

    def _reads_as_items(self, named: Ints, here: Ints) -> bool:
        """Whether the cells of the rows without an item could be items: they are few, or not typical of a column."""
        named = named[named >= 0] if 2 * np.count_nonzero(named >= 0) >= len(named) else named[:0]
        usual = here - self._tally(named)
        ratio = np.log((self._as_item[named] + 1) / (usual[named] + 1)).sum()
        return bool(len(named) and (len(named) < _FEW_ROWS or ratio > _REFUTED))

    def _interrupts_run(self, rows: Ints) -> Mask:
        """Where keys ascend: marks the rows whose key is out of order, and whose item would be in order as a key."""
        keys = self._cells.columns[str(self._cells.key)].numbers
        if np.mean(np.diff(keys) >= 0) < 1 - _OVERLAP:
            return np.zeros(len(rows), np.bool_)
        names = self._stakes.baskets.names
        others = np.array([number(names[item]) if item >= 0 else np.nan for item in self._items[rows].tolist()])
        padded = np.pad(keys, 2, constant_values=np.nan)
        near = np.array([padded[rows + 2 + step] for step in (-2, -1, 1, 2)])
        is_astray = (keys[rows] < near[0]) & (keys[rows] < near[1]) | (keys[rows] > near[2]) & (keys[rows] > near[3])
        interrupts: Mask = is_astray & (near == others).any(axis=0) & ~(near[1] > near[2])
        return interrupts

    def _exposed(self, name: str, rows: Ints) -> str | None:
        cells, items, named = self._cells, self._items, self._named(name)
        owners, size = cells.owners[rows], int(cells.owners.max()) + 1
        if name == cells.key:
            # The key is in the item's place. A short row has lost it, and goes with the row above.
            owner_of = np.arange(len(self._as_item)) + size
            owner_of[named[named >= 0]] = cells.owners[named >= 0]
            owners = np.where(self._is_short[rows], cells.owners[rows - 1], owner_of[items[rows]])
        held = np.isin(items, self._stakes.items)
        read = Sets.from_pairs(cells.owners[held], items[held], max(size, int(owners.max()) + 1))
        return self._stakes.exposed_with(owners, named[rows], read)


def _items_in(column: Column, ids: Mapping[str, int]) -> Ints:
    """The item that each distinct value spells, or -1. Numbers are not spelt, as a key has millions."""
    values = column.value_numbers()
    if not (column.empty | ~np.isnan(values)).all():
        return np.array([ids.get(text, -1) for text in column.values], np.int32)
    codes = sorted((int(name), item) for name, item in ids.items() if name.isdecimal())
    numbers, items = np.array([*codes, (np.inf, -1)], np.float64).T
    places = np.searchsorted(numbers, np.nan_to_num(values))
    return np.where(numbers[places] == values, items[places], -1).astype(np.int32)
