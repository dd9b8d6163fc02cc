"""One sheet of an xlsx workbook as a grid. Its release is a new workbook, so nothing else in the original can leak."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.xlsx import Sheet
from unmine.io.containers.xlsx_cells import (
    BOOLEAN,
    NUMBER,
    TEXT,
    UNSAVED,
    Stored,
    in_order_of_appearance,
    stored_text,
    write_cells,
)
from unmine.io.grid import SAMPLE_ROWS, Cell, Column, Grid, Patch, cell_text, column_names, listed, not_carried, number
from unmine.model.arrays import Ints, Mask, distinct, pair_keys, pairs_of

_EMPTY = Stored()
Framing = Callable[[list[list[str]]], tuple[int, bool]]
"""From the first rows: the number that come before the table, and whether it has a header."""


class Workbook(Grid):
    containers = ("xlsx",)
    notes = ("The release holds this sheet's values alone, and shows any rows and columns that were hidden.",)

    def __init__(self, sheet: Sheet, framing: Framing) -> None:
        self.path, self._sheet = sheet.path, sheet
        self._written: Sheet | None = None
        self._skip, self._header = framing(self._texts(0, SAMPLE_ROWS))
        self._top = min(self._skip + self._header, self._sheet.height)
        named = self._texts(self._skip, self._top)[0] if self._top > self._skip else []
        self.names = column_names(named, sheet.width)
        self.height, self.details = self._sheet.height - self._top, {"sheet": self._sheet.name}
        self._columns: dict[int, Column] = {}

    def fill_down(self, wanted: Callable[[int, Any], bool]) -> None:
        """Before any column is read: `wanted` is given each merged cell's column and value."""
        self._sheet.fill_down(self._top, wanted)

    def _texts(self, start: int, end: int) -> list[list[str]]:
        """Each row goes as far as its last value, as a line of text would."""
        rows = [
            [cell_text(self._sheet.values[code]) for code in row] for row in self._sheet.codes.T[start:end].tolist()
        ]
        return [row[: max((place for place, text in enumerate(row, 1) if text), default=0)] for row in rows]

    def value(self, cell: Cell) -> Any:
        return self._sheet.values[self._sheet.codes[cell.column, self._top + cell.row]]

    def column(self, index: int) -> Column:
        if index not in self._columns:
            codes, values = self._sheet.codes[index, self._top :], self._sheet.values
            used, places = in_order_of_appearance(codes, len(values)), np.empty(len(values), np.int32)
            places[used] = np.arange(len(used))
            self._columns[index] = Column.of(places[codes], [cell_text(values[code]) for code in used.tolist()])
        return self._columns[index]

    def sample(self) -> list[list[str]]:
        return self._texts(self._top, self._top + SAMPLE_ROWS)

    def place(self, row: int) -> str:
        return super().place(row + self._top)

    def reopen(self, path: Path) -> Grid:
        """A file that is byte for byte the one which `write` read back is not parsed again."""
        sheet, self._written = self._written, None
        if sheet is None or sheet.path != path or sheet.content != path.read_bytes():
            sheet = Sheet(path)
        return Workbook(sheet, lambda _: (self._skip, self._header))

    def write(self, patch: Patch, path: Path) -> None:
        sheet, cells = self._sheet, self._sheet.stored()
        kept = [index for index in range(len(self.names)) if index not in patch.dropped]
        rows, empty = np.append(np.arange(self._top), patch.order + self._top), len(cells) - 1
        carried = sheet.codes[kept].take(rows, axis=1)
        self._check_results_saved(kept, np.array([cell.kind == UNSAVED for cell in cells])[carried[:, self._top :]])
        codes = np.full((len(rows), sheet.width), empty, np.int32)
        codes[:, : len(kept)], codes[: self._skip] = carried.T, sheet.codes.T[: self._skip]
        codes[[row for row in self.blank_titles if row < self._top]] = empty
        for place, index in enumerate(kept):
            self._change(codes[self._top :, place], patch.changes(index), cells)
        write_cells(path, sheet.name, codes, cells, sheet.from_1904)
        self._written = Sheet(path)
        self._check_written(kept, codes[self._top :], self._written)

    def _change(self, codes: Ints, changes: dict[int, Any], cells: list[Stored]) -> None:
        """Edit a column of the release. Cells that the original lacks are added to `cells`."""
        for row, new in changes.items():
            if isinstance(new, Cell):
                codes[row] = self._sheet.codes[new.column, self._top + new.row]
            else:
                cells.append(_typed(new, cells[codes[row]]))
                codes[row] = len(cells) - 1

    def _check_results_saved(self, kept: list[int], unsaved: Mask) -> None:
        """A program can write formulas without their results, and the release would have empty cells."""
        if lost := [self.names[index] for index, rows in zip(kept, unsaved, strict=True) if rows.any()]:
            raise InputError(
                f"{self.path}: {listed(lost)} has formulas with no results. "
                "Open and save it in a spreadsheet, or leave it out with --drop-column.",
                "drop_column",
            )

    def _check_written(self, kept: list[int], codes: Ints, written: Sheet) -> None:
        """Refuse a file in which a cell that was only carried or copied has another value."""
        values = self._sheet.values
        for place, index in enumerate(kept):
            found = written.codes[place, self._top :] if place < written.width else codes[:0, place]
            found = np.append(found, np.full(max(0, len(codes) - len(found)), len(written.values) - 1))
            if len(found) > len(codes):
                raise not_carried(self._sheet.path, self.names[index])
            pairs = pairs_of(distinct(pair_keys(codes[:, place], found)))
            for before, after in zip(*pairs[pairs[:, 0] < len(values)].T.tolist(), strict=True):
                old, new = values[before], written.values[after]
                if old != new and cell_text(old) != cell_text(new):
                    raise not_carried(self._sheet.path, self.names[index])


def _typed(text: str | None, old: Stored) -> Stored:
    """New text, as the same kind of value as the cell had."""
    if not text:
        return _EMPTY
    if old.kind == BOOLEAN:
        return old._replace(content=str(int(text.lower() in ("true", "1"))))
    if old.kind == NUMBER and not math.isnan(number(text)):
        return old._replace(content=cell_text(number(text)))
    return Stored(TEXT, stored_text(text), old.format)
