"""A basket a row, with its items in cells side by side or in one cell that is a list."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.derived.excerpt import ITEM
from unmine.io.derived.statistics import share
from unmine.io.grid import Cell, Patch, cell_text
from unmine.io.layouts.companions import Series, amount_columns, companion_columns, companion_lists, item_columns
from unmine.io.layouts.row_dataset import Rewritten, RowDataset, RowLines
from unmine.io.schema import Kind, Role
from unmine.io.second_count.other_names import follows
from unmine.model.arrays import Ints, among
from unmine.model.assemble import Entries, gather_columns, is_item
from unmine.model.lines import Lines, Room
from unmine.options import ReadOptions

_MOST = 0.8
_FEWEST_SLOTS = 3


class BasketRows(RowDataset):
    """A first column that nearly always equals the number of items is no item."""

    def _read(self) -> dict[str, Any]:
        grid, free = self.grid, self.free_columns()
        chosen = [grid.find(self.options.item, "item")] if self.options.item else free
        lists = {index: found for index in chosen if (found := grid.lists(index))}
        if len(lists) > 1 or (self.options.item and not lists):
            raise InputError("Name the one column of lists with --item, or use --layout long.", "item")
        self._list = next(iter(lists), None)
        amounts = amount_columns(grid, free)
        free = [index for index in free if index not in amounts]
        free = free if lists else item_columns(grid, free)
        parts = {index: self._entries(index, lists.get(index)) for index in lists or free}
        if not lists and free and self._is_size(free[0], [parts[index][0] for index in free[1:]]):
            del parts[free[0]]
        self._slots = _packed({index: part[0] for index, part in parts.items()})
        parts = {index: parts[index] for index in self._slots}
        self.carried = tuple(index for index in range(len(grid.names)) if index not in (*parts, *self.dropped))
        holders = {index: part[0] for index, part in parts.items()}
        self._beside_slots = companion_columns(grid, holders, [*self.carried, *self.dropped])
        self._beside_list = [] if self._list is None else companion_lists(grid, lists[self._list][0], self.carried)
        self._amounts = [ITEM - 1 - kind for kind in range(len(self._beside_list) + len(self._beside_slots))]
        self.baskets, self.rows = gather_columns(parts.values(), grid.height)
        padding = ", ".join(self.options.no_item or ())
        return {"item": self.named(list(lists)), "not mined": self.named(self.carried), "no item": padding}

    def _entries(self, index: int, lists: Any) -> Entries:
        owners, column = lists or (np.arange(self.grid.height, dtype=np.int32), self.grid.column(index))
        names = self.item_names(column)
        held = is_item(names)[column.codes]
        return owners[held], column.codes[held], names

    def _is_size(self, index: int, owners: list[Ints]) -> bool:
        if not owners:
            return False
        counts = np.bincount(np.concatenate(owners), minlength=self.grid.height)
        return share((self.grid.column(index).numbers == counts)[counts > 0]) >= _MOST

    def _row_lines(self) -> RowLines:
        parts = []
        for slot, index in enumerate(self._slots):
            rows, column = self.grid.lists(index) or (np.arange(self.grid.height), self.grid.column(index))
            places = np.arange(len(rows)) - np.searchsorted(rows, rows) + slot
            parts.append(np.array([rows, self.baskets.items_named(self.item_names(column))[column.codes], places]))
            parts[-1] = parts[-1][:, parts[-1][1] >= 0]
        lines = np.concatenate(parts, axis=1)
        return RowLines(*lines[:, np.argsort(lines[0], kind="stable")])

    def _amount(self, kind: int, row: int, item: int, place: int) -> str:
        if self._list is not None:
            return cell_text(list(self.grid.value(Cell(row, self._beside_list[kind])))[place])
        return cell_text(self.grid.value(Cell(row, self._beside_slots[kind].columns[place])))

    def _given_roles(self) -> dict[int, Role]:
        return dict.fromkeys(self._companions, Role(Kind.AMOUNT, "goes with its item")) | super()._given_roles()

    def release_options(self) -> ReadOptions:
        return replace(
            super().release_options(), item=None if self._list is None else self._name_in_release([self._list])
        )

    @property
    def _companions(self) -> list[int]:
        beside = (index for series in self._beside_slots for index in series.columns)
        return [index for index in (*self._beside_list, *beside) if index not in self.dropped]

    def _unedited(self) -> list[int]:
        companions = self._companions
        return [index for index in self.carried if index not in companions]

    def _may_list_baskets(self) -> list[int]:
        """A list as long as the items' may be in another order, and would then lose the wrong element."""
        found = super()._may_list_baskets()
        for index in {*self._beside_list} - {*self.dropped, *self.untouched}:
            items, beside = (self.grid.lists(each) for each in (self._slots[0], index))
            found += [index] if items and beside and not follows(beside[1].codes, items[1].codes) else []
        return found

    def why_no_additions(self, rows: bool) -> str | None:
        if companions := self._companions:
            return f"an added item would need a made-up {self.named(companions)}. Leave that out with --drop-column"
        return super().why_no_additions(rows)

    def lines(self, columns: Mapping[str, str]) -> Lines:
        return replace(super().lines(columns), room=self._room if self._list is None else None)

    def _room(self) -> Room:
        return Room.of(self._items_by_basket, len(self._slots), len(self.baskets.names))

    def _rewrite(self, patch: Patch, rewritten: Rewritten) -> None:
        elements = cache(lambda row, index: list(self.grid.value(Cell(row, index))))
        series = [Series(self._slots, self._filler()), *self._beside_slots]
        for place, lines in rewritten.items():
            held = list(zip(self._lines.rows[lines].tolist(), self._lines.places[lines].tolist(), strict=True))
            if self._list is not None:
                for index in (self._list, *self._beside_list):
                    patch.cells[index][place] = [elements(row, index)[at] for row, at in held]
            elif len(held) > len(self._slots):
                where = self.grid.place(int(patch.order[place]))
                raise InputError(f"{where} has no free column for an added item.", "allow_add")
            else:
                for columns, padding in series:
                    _close_up(patch, place, columns, [Cell(row, columns[at]) for row, at in held], padding)
        if rewritten and self._companions:
            patch.notes.append(f"Each removed item took its value in {self.named(self._companions)} with it.")

    def _filler(self) -> Cell | None:
        """The padding of the last column, if it is spelt out."""
        if self._list is not None or not self.options.no_item:
            return None
        padded = np.flatnonzero(self.grid.column(self._slots[-1]).where(lambda text: text and text in self.no_item))
        return Cell(int(padded[0]), self._slots[-1]) if len(padded) else None


def _packed(holders: Mapping[int, Ints]) -> list[int]:
    """The slots, given the rows that fill each column. Where items close up, none stands behind the blanks."""
    columns = list(holders)
    for place, (left, right) in enumerate(pairwise(holders.values()), 1):
        if (behind_blanks := share(~among(right, left))) > 1 - _MOST:
            is_field = place >= _FEWEST_SLOTS and behind_blanks >= _MOST and len(right) >= len(holders[columns[1]])
            return columns[:place] if is_field else columns
    return columns


def _close_up(patch: Patch, place: int, columns: list[int], values: list[Any], filler: Cell | None) -> None:
    for slot, index in enumerate(columns):
        patch.cells[index][place] = values[slot] if slot < len(values) else filler
