"""A basket a row, with its items in cells side by side or in one cell that is a list."""

from dataclasses import replace
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.formats.grid import Cell, Patch, cell_text
from unmine.formats.options import ReadOptions
from unmine.formats.tabular import GridSource, gather_baskets
from unmine.formats.telltales import recomputed
from unmine.model.arrays import Ints
from unmine.model.edits import Edits


class BasketRows(GridSource):
    """A column that always equals the number of items is no item, and is kept true."""

    def _read(self) -> dict[str, Any]:
        grid, free = self.grid, self.free_columns()
        chosen = [grid.find(self.options.item, "item")] if self.options.item else free
        lists = {index: found for index in chosen if (found := grid.lists(index))}
        if len(lists) > 1 or (self.options.item and not lists):
            raise InputError("Name the one column of lists with --item, or use --layout long.", "item")
        self._list = next(iter(lists), None)
        parts = {index: self._entries(index, lists.get(index)) for index in lists or free}
        if not lists and free and self._is_size(free[0], [parts[index][0] for index in free[1:]]):
            del parts[free[0]]
        self._slots = list(parts)
        self.carried = tuple(index for index in range(len(grid.names)) if index not in (*parts, *self.dropped))
        self._sizes = [index for index in self.carried if self._is_size(index, [part[0] for part in parts.values()])]
        names: list[str] = []
        rows, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for owners, values, spellings in parts.values():
            rows.append(owners)
            codes.append(values + len(names))
            names += spellings
        self.baskets, self.rows = gather_baskets(np.concatenate(rows), np.concatenate(codes), names, grid.height)
        return {"item": self.named(list(lists)), "not mined": self.named(self.carried)}

    def _entries(self, index: int, lists: Any) -> tuple[Ints, Ints, list[str]]:
        owners, column = lists or (np.arange(self.grid.height, dtype=np.int32), self.grid.column(index))
        names = self.item_names(column)
        held = np.array([bool(name) for name in names], np.bool_)[column.codes]
        return owners[held], column.codes[held], names

    def _is_size(self, index: int, owners: list[Ints]) -> bool:
        if not owners:
            return False
        counts = np.bincount(np.concatenate(owners), minlength=self.grid.height)
        return bool(counts.any() and np.array_equal(np.nan_to_num(self.grid.column(index).numbers), counts))

    def _made_up(self) -> list[int]:
        return [index for index in super()._made_up() if index not in self._sizes]

    def release_options(self) -> ReadOptions:
        return replace(super().release_options(), item=None if self._list is None else self._positions([self._list]))

    def _held(self, row: int) -> list[tuple[str, Any]]:
        """A row's items by name, each as it can be written elsewhere."""
        if self._list is None:
            found = [(cell_text(self.grid.value(Cell(row, index))), Cell(row, index)) for index in self._slots]
        else:
            found = [(cell_text(value), value) for value in self.grid.value(Cell(row, self._list))]
        return [(name, value) for name, value in found if name not in self.no_item and name in self.baskets.ids]

    def _example(self, item: int) -> Any:
        basket = np.searchsorted(self.baskets.indptr, (self.baskets.indices == item).argmax(), "right") - 1
        return dict(self._held(int(self.rows[basket])))[self.baskets.names[item]]

    def _patch(self, edits: Edits) -> Patch:
        patch, rewritten = self._row_patch(edits)
        examples: dict[int, Any] = {}
        filler = self._filler()
        for place, (row, items) in rewritten.items():
            held = [(self.baskets.ids[name], value) for name, value in self._held(row)]
            values = [value for item, value in held if item in items]
            for item in sorted(set(items) - {item for item, _ in held}):
                if item not in examples:
                    examples[item] = self._example(item)
                values.append(examples[item])
            if self._list is not None:
                patch.cells[self._list][place] = values
            elif len(values) > len(self._slots):
                raise InputError(f"{self.grid.place(row)} has no free column for an added item.", "allow_add")
            else:
                for slot, index in enumerate(self._slots):
                    patch.cells[index][place] = values[slot] if slot < len(values) else filler
            for index in self._sizes:
                patch.cells[index][place] = str(len(values))
        if rewritten:
            patch.notes += [recomputed(self.grid.names[index], "a basket's size") for index in self._sizes]
        return patch

    def _filler(self) -> Cell | None:
        """The padding of the last column, if it is spelt out."""
        if self._list is not None or not self.options.no_item:
            return None
        padded = np.flatnonzero(self.grid.column(self._slots[-1]).where(lambda text: text and text in self.no_item))
        return Cell(int(padded[0]), self._slots[-1]) if len(padded) else None
