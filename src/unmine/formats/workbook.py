"""One sheet of an xlsx workbook. Its release is a new workbook, so nothing else in the original can leak."""

import datetime
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.formats.grid import SAMPLE_ROWS, Cell, Column, Grid, Patch, cell_text, column_names, listed, number

MAX_UNPACKED = 1 << 30
MAX_CELLS = 20_000_000
Entry = tuple[Any, str]
"""A cell's value and its number format."""
_EMPTY: Entry = (None, "General")
Framing = Callable[[list[list[str]]], tuple[int, bool]]
"""From the first rows: the number that come before the table, and whether it has a header."""


class Workbook(Grid):
    containers = ("xlsx",)

    def __init__(self, path: Path, sheet: str | None, framing: Framing, column: str | None = None) -> None:
        """With no `sheet`, the only one with data is read, or the only one that names `column`."""
        self.path = path
        self._sheet, rows = _load(path, sheet, column)
        self._skip, self._header = framing([_texts(row) for row in rows[:SAMPLE_ROWS]])
        self._top, self._rows = rows[: self._skip + self._header], rows[self._skip + self._header :]
        named = _texts(self._top[-1]) if self._header and self._top else []
        self.names = column_names(named, max(map(len, self._rows), default=0))
        self.height, self.details = len(self._rows), {"sheet": self._sheet}

    def _entry(self, row: int, column: int) -> Entry:
        return self._rows[row][column] if column < len(self._rows[row]) else _EMPTY

    def value(self, cell: Cell) -> Any:
        return self._entry(*cell)[0]

    def column(self, index: int) -> Column:
        texts = [cell_text(self._entry(row, index)[0]) for row in range(self.height)]
        return Column.of(np.arange(self.height), texts)

    def sample(self) -> list[list[str]]:
        return [_texts(row) for row in self._rows[:SAMPLE_ROWS]]

    def place(self, row: int) -> str:
        return super().place(row + len(self._top))

    def reopen(self, path: Path) -> Grid:
        return Workbook(path, None, lambda _: (self._skip, self._header))

    def _new_entry(self, patch: Patch, place: int, column: int) -> Entry:
        old = self._entry(patch.copies.get(column, patch.order)[place], column)
        if place not in patch.cells.get(column, ()):
            return old
        value = patch.cells[column][place]
        if isinstance(value, Cell):
            return self._entry(*value)
        if value is not None and isinstance(old[0], bool):
            return value.lower() in ("true", "1"), old[1]
        return (number(value) if value and isinstance(old[0], int | float) else value), old[1]

    def write(self, patch: Patch, path: Path) -> None:
        import xlsxwriter  # type: ignore[import-untyped]

        kept = [column for column in range(len(self.names)) if column not in patch.dropped]
        top = self._top[: self._skip]
        top += [[row[column] for column in kept if column < len(row)] for row in self._top[self._skip :]]
        body = [[self._new_entry(patch, place, column) for column in kept] for place in range(len(patch.order))]
        with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
            book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same job gives the same bytes.
            sheet, styles = book.add_worksheet(self._sheet[:31]), {}
            for place, row in enumerate(top + body):
                for column, (value, style) in enumerate(row):
                    if value is not None:
                        if style not in styles:
                            styles[style] = book.add_format({"num_format": style})
                        # `write` would turn some text into formulas and links.
                        write = sheet.write_string if isinstance(value, str) else sheet.write
                        write(place, column, value, styles[style])


def _texts(row: list[Entry]) -> list[str]:
    return [cell_text(value) for value, _ in row]


def _load(path: Path, sheet: str | None, column: str | None) -> tuple[str, list[list[Entry]]]:
    import openpyxl  # type: ignore[import-untyped, unused-ignore]

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                raise InputError(f"{path} unpacks to more than 1 GB. Save the sheet as CSV.", "data")
            chosen = _choose(
                path, openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets, sheet, column
            )
            chosen.reset_dimensions()
            rows, size = [], 0
            for row in chosen.iter_rows():
                rows.append([_EMPTY if cell.value is None else (cell.value, cell.number_format) for cell in row])
                if (size := size + len(row) + 1) > MAX_CELLS:
                    raise InputError(f"{path} has more than {MAX_CELLS:,} cells. Save the sheet as CSV.", "data")
            return chosen.title, rows
    except (InputError, MemoryError):
        raise
    except Exception:  # A damaged workbook can make the parser raise anything.
        raise InputError(
            f"{path} is an archive, but no readable xlsx workbook. Unpack or save it again.", "data"
        ) from None


def _choose(path: Path, sheets: list[Any], name: str | None, column: str | None) -> Any:
    if name is None:
        shown = [each for each in sheets if each.sheet_state == "visible"]
        tops = [
            {cell_text(cell) for row in each.iter_rows(max_row=50, values_only=True) for cell in row} for each in shown
        ]
        named = [each for each, top in zip(shown, tops, strict=True) if column in top]
        found = named or [each for each, top in zip(shown, tops, strict=True) if any(top)] or shown[:1]
    else:
        found = [each for each in sheets if each.title == name]
        found = found or [each for place, each in enumerate(sheets, 1) if str(place) == name]
    if len(found) != 1:
        raise InputError(
            f"{path} has the sheets {listed([each.title for each in sheets])}. Choose with --sheet.", "sheet"
        )
    return found[0]
