"""A basket a row, where the column says what the item is: a one-hot or quantity matrix, or a categorical table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.derived.row_numbers import SUMMARY_NAME, recomputed
from unmine.io.grid import Cell, Column, Patch, cell_text, number
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.model.arrays import Floats, Ints
from unmine.model.assemble import Entries, gather_columns, is_item
from unmine.model.edits import Edits

_PRESENT = {"true", "t", "yes", "y", "x"}
_ABSENT = {"false", "f", "no", "n", "?", "-"}
_OPPOSITE = {"true": "false", "t": "f", "yes": "no", "y": "n", "x": ""}


class WideTable(GridDataset):
    """A flag column is one item. Any other column of a table has an item for each of its values."""

    def _read(self) -> dict[str, Any]:
        grid = self.grid
        grid.check_width()
        self._columns: dict[str, list[int]] = {}
        self._present: dict[str, int] = {}
        """A row that holds each item."""
        self._absent: dict[int, Cell | str | None] = {}
        """How each flag column says no."""
        self._totals: dict[int, bool] = {}
        """Columns that sum a row's quantities (True) or count its items."""
        self._sums, self._counts = np.zeros(grid.height), np.zeros(grid.height)
        self._entries: list[Entries] = []
        carried = [*self.key, *self.ignored]
        summaries = self._likely_totals()
        for index in [index for index in self.free_columns() if index not in summaries] + summaries:
            if (index in summaries and self._is_total(index)) or not self._read_column(index):
                carried.append(index)
        for index in self.ignored:
            self._is_total(index)
        self.carried = tuple(index for index in carried if index not in self.dropped)
        self.baskets, self.rows = gather_columns(self._entries, grid.height)
        self._entries.clear()
        return {"not mined": self.named(self.carried)}

    def _likely_totals(self) -> list[int]:
        """The columns that are named like one and, whatever its name, the outer column with the larger numbers."""
        free = self.free_columns() if self.options.layout == "onehot" else []
        named = [index for index in free if SUMMARY_NAME.search(self.grid.names[index])]
        if len(others := [index for index in free if index not in named]) < 3:
            return named
        outer = max((others[-1], others[0]), key=lambda index: np.nansum(self.grid.column(index).numbers))
        return [outer, *named]

    def _is_total(self, index: int) -> bool:
        """Whether it sums up the columns that have been read."""
        numbers = np.nan_to_num(self.grid.column(index).numbers)
        if not SUMMARY_NAME.search(self.grid.names[index]) and (self._counts > 1).sum() < 2:
            return False  # It could match by chance.
        for summed, totals in ((False, self._counts), (True, self._sums)):
            if numbers.max(initial=0) > 1 and np.allclose(numbers, totals, rtol=1e-9):
                self._totals[index] = summed
                return True
        return False

    def _read_column(self, index: int) -> bool:
        """False if it holds no items."""
        column, name = self.grid.column(index), self.grid.names[index]
        if self.options.layout == "table" and name not in self.grid.flags:
            self._enter(index, column.codes, [value and f"{name}={value}" for value in self.item_names(column)])
            return True
        amounts = self._amounts(column, name in self.grid.flags)
        if (unknown := np.isnan(amounts)).any():
            if (unknown | column.blank).all():
                return False
            row = int(unknown.argmax())
            fault = f"{name} is {column.values[column.codes[row]][:40]!r}, which is no quantity, true or false"
            advice = "Use --no-item for that value, --basket or --ignore-column for the column, or --layout table."
            raise InputError(f"{self.grid.place(row)}: {fault}. {advice}", "no_item")
        self._sums += amounts
        self._counts += amounts > 0
        self._absent[index] = self._no(column, amounts, index)
        self._enter(index, (amounts > 0).astype(np.int32), ["", name])
        return True

    def _amounts(self, column: Column, declared: bool) -> Floats:
        def amount(value: str) -> float:
            if value in self.no_item or value.lower() in _ABSENT:
                return 0
            return 1 if value.lower() in _PRESENT or (declared and value != "0") else number(value)

        return np.array([amount(value) for value in column.values], np.float64)[column.codes]

    def _no(self, column: Column, amounts: Floats, index: int) -> Cell | str | None:
        """The column's usual cell without the item or, if every row has it, the opposite of its first."""
        spelt = np.flatnonzero((amounts == 0) & ~column.blank)
        if len(absent := spelt if len(spelt) else np.flatnonzero(amounts == 0)):
            usual = np.bincount(column.codes[absent]).argmax()
            return Cell(int((column.codes == usual).argmax()), index)
        first = column.values[column.codes[0]] if self.grid.height else ""
        word = _OPPOSITE.get(first.lower(), "0")
        return self.grid.missing or (word.upper() if first.isupper() else word.title() if first.istitle() else word)

    def _enter(self, index: int, codes: Ints, names: list[str]) -> None:
        rows = np.flatnonzero(is_item(names)[codes]).astype(np.int32)
        examples = np.full(len(names), -1)
        examples[codes[rows]] = rows
        for name, row in zip(names, examples.tolist(), strict=True):
            if row >= 0 and index not in self._columns.setdefault(name, []):
                self._columns[name].append(index)
                self._present.setdefault(name, row)
        self._entries.append((rows, codes[rows], names))

    @property
    def attributes(self) -> Mapping[int, int]:
        columns = {item: self._columns[name][0] for item, name in enumerate(self.baskets.names)}
        return {item: index for item, index in columns.items() if index not in self._absent}

    def why_no_additions(self, rows: bool) -> str | None:
        if self.attributes:
            return "a row of a table has exactly one value a column, so values can only be swapped"
        return super().why_no_additions(rows)

    def _made_up(self) -> list[int]:
        return [index for index in super()._made_up() if index not in self._totals]

    def _patch(self, edits: Edits) -> Patch:
        patch, rewritten = self._row_patch(edits)
        names = self.baskets.names
        for place, (row, items) in rewritten.items():
            had, total = set(self.baskets[int(np.searchsorted(self.rows, row))].tolist()), self._sums[row]
            for item in had - set(items):
                for index in self._columns[names[item]]:
                    patch.cells[index][place] = self._absent.get(index)
                    total -= self._amount(Cell(row, index))
            for item in set(items) - had:
                donor = Cell(self._present[names[item]], self._columns[names[item]][0])
                patch.cells[donor.column][place] = donor
                total += self._amount(donor)
            for index, summed in self._totals.items():
                patch.cells[index][place] = cell_text(round(float(total), 9) if summed else len(items))
        if rewritten:
            patch.notes += [recomputed(self.grid.names[index], "a basket's total") for index in self._totals]
            self._note_unchanged(patch, self._totals)
        return patch

    def _amount(self, cell: Cell) -> float:
        if not any(self._totals.values()):
            return 0
        text = cell_text(self.grid.value(cell))
        return 1 if text.lower() in _PRESENT else float(np.nan_to_num(number(text)))
