"""One sheet of an xlsx workbook as a grid. Its release is a new workbook, so nothing else in the original can leak."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.xlsx import Entry, Sheet, write_sheet
from unmine.io.grid import SAMPLE_ROWS, Cell, Column, Grid, Patch, cell_text, column_names, listed, number

Framing = Callable[[list[list[str]]], tuple[int, bool]]
"""From the first rows: the number that come before the table, and whether it has a header."""


class Workbook(Grid):
    containers = ("xlsx",)
    notes = ("The release holds this sheet's values alone, and shows any rows and columns that were hidden.",)

    def __init__(self, path: Path, sheet: str | None, framing: Framing, column: str | None = None) -> None:
        self.path, self._sheet = path, Sheet(path, sheet, column)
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
            known: dict[tuple[type, Any], int] = {}  # By type too, because 1 and True are equal.
            codes = [
                known.setdefault((type(each), each), len(known)) for each in self._sheet.columns[index][self._top :]
            ]
            self._columns[index] = Column.of(np.array(codes, np.int32), [cell_text(value) for _, value in known])
        return self._columns[index]

    def sample(self) -> list[list[str]]:
        return self._texts(self._top, self._top + SAMPLE_ROWS)

    def place(self, row: int) -> str:
        return super().place(row + self._top)

    def reopen(self, path: Path) -> Grid:
        return Workbook(path, None, lambda _: (self._skip, self._header))

    def write(self, patch: Patch, path: Path) -> None:
        kept = [index for index in range(len(self.names)) if index not in patch.dropped]
        self._check_results_saved(kept)
        formats, values = self._sheet.formats(), self._sheet.columns

        def entries(row: int, columns: range | list[int]) -> list[Entry]:
            return [(values[index][row], formats[index][row]) for index in columns]

        def body(index: int) -> list[Entry]:
            rows = (patch.copies.get(index, patch.order) + self._top).tolist()
            cells = [(values[index][row], formats[index][row]) for row in rows]
            for place, new in patch.cells.get(index, {}).items():
                is_copy = isinstance(new, Cell)
                cells[place] = entries(self._top + new.row, [new.column])[0] if is_copy else _typed(new, cells[place])
            return cells

        top = [entries(row, range(len(values)) if row < self._skip else kept) for row in range(self._top)]
        write_sheet(path, self._sheet.name, [*top, *zip(*map(body, kept), strict=True)])

    def _check_results_saved(self, columns: list[int]) -> None:
        """A program can write formulas without their results, and the release would have an empty column."""
        empty = {index for index in columns if self.has_name(index) and self.column(index).blank.all()}
        if empty and (lost := sorted(empty & self._sheet.formula_columns())):
            raise InputError(
                f"{self.path}: {listed([self.names[index] for index in lost])} has formulas with no results. "
                "Open and save it in a spreadsheet, or leave it out with --drop-column.",
                "drop_column",
            )


def _typed(text: str | None, old: Entry) -> Entry:
    """New text, as the same kind of value as the cell had."""
    if text is not None and isinstance(old[0], bool):
        return text.lower() in ("true", "1"), old[1]
    return (number(text) if text and isinstance(old[0], int | float) else text), old[1]
