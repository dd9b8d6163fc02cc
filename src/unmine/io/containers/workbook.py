"""One sheet of an xlsx workbook as a grid. Its release is a new workbook, so nothing else in the original can leak."""

import math
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.io.containers.xlsx import Sheet
from unmine.io.containers.xlsx_cells import BOOLEAN, NUMBER, TEXT, UNSAVED, Stored, stored_text, write_cells
from unmine.io.grid import SAMPLE_ROWS, Cell, Column, Grid, Patch, cell_text, column_names, listed, not_carried, number

_EMPTY = Stored()
Framing = Callable[[list[list[str]]], tuple[int, bool]]
"""From the first rows: the number that come before the table, and whether it has a header."""


class Workbook(Grid):
    containers = ("xlsx",)
    notes = ("The release holds this sheet's values alone, and shows any rows and columns that were hidden.",)

    def __init__(self, path: Path, sheet: str | None, framing: Framing, column: str | None = None) -> None:
        self._path = self.path = path
        self._sheet = Sheet(path, sheet, column)
        self._skip, self._header = framing(self._texts(0, SAMPLE_ROWS))
        self._top = min(self._skip + self._header, self._sheet.height)
        named = self._texts(self._skip, self._top)[0] if self._top > self._skip else []
        self.names = column_names(named, len(self._sheet.columns))
        self.height, self.details = self._sheet.height - self._top, {"sheet": self._sheet.name}
        self._columns: dict[int, Column] = {}

    def fill_down(self, wanted: Callable[[int, Any], bool]) -> None:
        """Before any column is read: `wanted` is given each merged cell's column and value."""
        self._sheet.fill_down(self._top, wanted)

    def _texts(self, start: int, end: int) -> list[list[str]]:
        """Each row goes as far as its last value, as a line of text would."""
        rows = [
            list(map(cell_text, row)) for row in zip(*(each[start:end] for each in self._sheet.columns), strict=True)
        ]
        return [row[: max((place for place, text in enumerate(row, 1) if text), default=0)] for row in rows]

    def value(self, cell: Cell) -> Any:
        return self._sheet.columns[cell.column][self._top + cell.row]

    def column(self, index: int) -> Column:
        if index not in self._columns:
            self._columns[index] = Column.of_values(self._sheet.columns[index][self._top :])
        return self._columns[index]

    def sample(self) -> list[list[str]]:
        return self._texts(self._top, self._top + SAMPLE_ROWS)

    def place(self, row: int) -> str:
        return super().place(row + self._top)

    def reopen(self, path: Path) -> Grid:
        return Workbook(path, None, lambda _: (self._skip, self._header))

    def write(self, patch: Patch, path: Path) -> None:
        kept = [index for index in range(len(self.names)) if index not in patch.dropped]
        stored = self._sheet.stored()
        self._check_results_saved(stored.columns, kept, set((patch.order + self._top).tolist()))

        def copy(row: int, index: int) -> Stored:
            return stored.columns[index].get(row, _EMPTY)

        def body(index: int) -> list[Stored]:
            cells = [copy(row, index) for row in (patch.order + self._top).tolist()]
            for place, new in patch.changes(index).items():
                is_copy = isinstance(new, Cell)
                cells[place] = copy(self._top + new.row, new.column) if is_copy else _typed(new, cells[place])
            return cells

        every = range(len(self._sheet.columns))
        top = [[copy(row, index) for index in (every if row < self._skip else kept)] for row in range(self._top)]
        top = [[] if row in self.blank_titles else cells for row, cells in enumerate(top)]
        write_cells(path, self._sheet.name, [*top, *zip(*map(body, kept), strict=True)], stored.from_1904)
        self._check_written(patch, kept, Sheet(path, None, None))

    def _check_results_saved(self, columns: dict[int, dict[int, Stored]], kept: list[int], released: set[int]) -> None:
        """A program can write formulas without their results, and the release would have empty cells."""
        unsaved = {index: [row for row, cell in columns[index].items() if cell.kind == UNSAVED] for index in kept}
        lost = [self.names[index] for index, rows in unsaved.items() if released.intersection(rows)]
        if lost:
            raise InputError(
                f"{self.path}: {listed(lost)} has formulas with no results. "
                "Open and save it in a spreadsheet, or leave it out with --drop-column.",
                "drop_column",
            )

    def _check_written(self, patch: Patch, kept: list[int], written: Sheet) -> None:
        """Refuse a file in which a cell that was only carried has another value."""
        for place, index in enumerate(kept):
            values, changed = self._sheet.columns[index][self._top :], patch.changes(index)
            found = written.columns[place][self._top :] if place < len(written.columns) else []
            pairs = enumerate(zip_longest((values[row] for row in patch.order.tolist()), found))
            if any(old != new and cell_text(old) != cell_text(new) and row not in changed for row, (old, new) in pairs):
                raise not_carried(self._path, self.names[index])


def _typed(text: str | None, old: Stored) -> Stored:
    """New text, as the same kind of value as the cell had."""
    if not text:
        return _EMPTY
    if old.kind == BOOLEAN:
        return old._replace(content=str(int(text.lower() in ("true", "1"))))
    if old.kind == NUMBER and not math.isnan(number(text)):
        return old._replace(content=cell_text(number(text)))
    return Stored(TEXT, stored_text(text), old.format)
