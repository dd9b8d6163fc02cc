"""A grid less the rows that are no data, such as totals."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmine.io.grid import Cell, Column, Grid, Patch
from unmine.model.arrays import Ints

TOTALS_NOTE = "Left out of the release: the rows of totals, which would have shown the edits."


class WithoutRows(Grid):
    """Another grid less some `rows`, which its release lacks too, and less those `above`, which it keeps."""

    def __init__(self, whole: Grid, rows: list[int], above: int) -> None:
        self._whole, self._kept, self._above = whole, np.delete(np.arange(whole.height), rows)[above:], above
        self.names, self.height, self.path = whole.names, len(self._kept), whole.path
        self.containers, self.flags, self.missing = whole.containers, whole.flags, whole.missing
        counts = {"rows of totals": len(rows), "further header rows": above}
        self.details = whole.details | {name: count for name, count in counts.items() if count}
        self.notes = [*whole.notes, *[TOTALS_NOTE] * bool(rows)]

    def column(self, index: int) -> Column:
        column = self._whole.column(index)
        return replace(column, codes=column.codes[self._kept])

    def _cell(self, cell: Cell) -> Cell:
        return Cell(int(self._kept[cell.row]), cell.column)

    def value(self, cell: Cell) -> Any:
        return self._whole.value(self._cell(cell))

    def sample(self) -> list[list[str]]:
        rows = self._whole.sample()
        return [rows[row] for row in self._kept[self._kept < len(rows)]]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        if not (found := self._whole.lists(index)):
            return None
        rows, column = found
        kept = np.isin(rows, self._kept)
        return np.searchsorted(self._kept, rows[kept]).astype(np.int32), replace(column, codes=column.codes[kept])

    def find(self, name: str, option: str) -> int:
        return self._whole.find(name, option)

    def check_width(self) -> None:
        self._whole.check_width()

    def place(self, row: int) -> str:
        return self._whole.place(int(self._kept[row]))

    def _widened(self, patch: Patch) -> Patch:
        """The same release, in terms of the whole grid's rows."""

        def whole(rows: Ints) -> Ints:
            return np.append(np.arange(self._above), self._kept[rows])

        wide = Patch(
            whole(patch.order), {index: whole(rows) for index, rows in patch.copies.items()}, dropped=patch.dropped
        )
        for index, cells in patch.cells.items():
            for row, new in cells.items():
                wide.cells[index][row + self._above] = self._cell(new) if isinstance(new, Cell) else new
        return wide

    def write(self, patch: Patch, path: Path) -> None:
        self._whole.write(self._widened(patch), path)

    def released(self, patch: Patch) -> Any:
        return self._whole.released(self._widened(patch))

    def reopen(self, path: Path) -> Grid:
        return WithoutRows(self._whole.reopen(path), [], self._above)
