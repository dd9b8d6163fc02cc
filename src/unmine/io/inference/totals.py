"""Rows of totals under a table. They are no baskets, and a release that kept them would show what was removed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from unmine.io.grid import Cell, Column, Grid, Patch, cell_text
from unmine.model.arrays import Ints
from unmine.options import ReadOptions

_LABEL = re.compile(
    r"((grand |sub[- ]?|sous-)?totals?|sum|(zwischen)?summe|gesamt\w*|ergebnis|(sub|eind)?totaal|totale):?",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\W*\d[\d\W]*")
_LAST_ROWS, _LAST_FILLED, _FIRST_COLUMNS = 200, 4, 32


def without_totals(grid: Grid, options: ReadOptions) -> Grid:
    """The grid itself if no row of totals ends it."""
    rows = _long_totals(grid, options) if options.layout == "long" else _wide_totals(grid, options)
    return _WithoutRows(grid, rows) if 0 < len(rows) < grid.height else grid


def is_total_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(text))


def is_amount(text: str) -> bool:
    return bool(_AMOUNT.fullmatch(text))


def _text(grid: Grid, row: int, index: int) -> str:
    text = cell_text(grid.value(Cell(row, index)))
    return "" if text in (grid.missing, "<NA>", "NaT") else text


def _filled(grid: Grid, row: int) -> dict[int, str]:
    return {index: text for index in range(len(grid.names))[:_FIRST_COLUMNS] if (text := _text(grid, row, index))}


def _last_rows(grid: Grid) -> Iterator[tuple[int, dict[int, str]]]:
    """Blank rows and a few notes may follow the totals."""
    rows = ((row, _filled(grid, row)) for row in range(grid.height)[::-1][:_LAST_ROWS])
    return islice(((row, cells) for row, cells in rows if cells), _LAST_FILLED)


def _long_totals(grid: Grid, options: ReadOptions) -> list[int]:
    if not options.basket or not options.item:
        return []
    keys, item = grid.find_all([options.basket], "basket"), grid.find_all([options.item], "item")[0]

    def is_total(row: int, cells: dict[int, str]) -> bool:
        key, name = " ".join(_text(grid, row, index) for index in keys).strip(), _text(grid, row, item)
        if not any(is_amount(text) for index, text in cells.items() if index not in keys):
            return False
        if name:
            return is_total_label(key or name)
        # A spreadsheet calls a basket's subtotal "536365 Total" or, in some languages, "Total 536365".
        return not key or any(is_total_label(text.split()[end]) for text in cells.values() for end in (0, -1))

    last = list(_last_rows(grid))
    rows = {row for row, cells in last if is_total(row, cells)}
    if rows:
        rows |= {row for row in np.flatnonzero(grid.column(item).blank).tolist() if is_total(row, _filled(grid, row))}
    labels = {name for row, _ in last if is_total_label(name := _text(grid, row, item))}
    return sorted(rows.union(*(_closing_lines(grid, keys, item, label) for label in labels)))


def _closing_lines(grid: Grid, keys: tuple[int, ...], item: int, label: str) -> list[int]:
    """The rows of an item such as Subtotal, if it is the last line of nearly every basket. Total is also a brand."""
    codes = np.column_stack([grid.column(index).codes for index in keys])
    ends = np.append((codes[1:] != codes[:-1]).any(axis=1), True)
    labelled = grid.column(item).where(label.__eq__)
    closes = ends[labelled].all() and 10 * labelled.sum() >= 9 * (ends.sum() - 1) and labelled.sum() > 2
    return np.flatnonzero(labelled).tolist() if closes else []


def _wide_totals(grid: Grid, options: ReadOptions) -> list[int]:
    last = list(_last_rows(grid))
    for row, cells in last:
        (index, label), *rest = cells.items()
        if is_total_label(label) and rest and all(is_amount(text) for _, text in rest):
            codes = grid.column(index).codes
            if (codes == codes[row]).sum() == 1:
                return [row]
    return [row for row, _ in last[:1] if options.layout == "onehot" and _sums_those_above(grid, row, options)]


def _sums_those_above(grid: Grid, row: int, options: ReadOptions) -> bool:
    """With no label only the sums tell, and a few small ones could agree by chance."""
    keys, sums = grid.find_all([options.basket] if options.basket else None, "basket"), []
    for index in range(len(grid.names)):
        if index not in keys:
            numbers = np.nan_to_num(grid.column(index).numbers)
            if not np.isclose(numbers[:row].sum(), numbers[row], rtol=1e-9):
                return False
            sums.append(numbers[row])
    return bool(row > 3 and np.count_nonzero(sums) > 1 and max(sums) > 2)


class _WithoutRows(Grid):
    """Another grid less some rows, which its release lacks too."""

    def __init__(self, whole: Grid, rows: list[int]) -> None:
        self._whole, self._kept = whole, np.delete(np.arange(whole.height), rows)
        self.names, self.height, self.path = whole.names, len(self._kept), whole.path
        self.containers, self.flags, self.missing = whole.containers, whole.flags, whole.missing
        self.details = whole.details | {"rows of totals": len(rows)}
        self.notes = [*whole.notes, "Left out of the release: the rows of totals, which would have shown the edits."]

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
        copies = {index: self._kept[rows] for index, rows in patch.copies.items()}
        wide = Patch(self._kept[patch.order], copies, dropped=patch.dropped)
        for index, cells in patch.cells.items():
            wide.cells[index] = {row: self._cell(new) if isinstance(new, Cell) else new for row, new in cells.items()}
        return wide

    def write(self, patch: Patch, path: Path) -> None:
        self._whole.write(self._widened(patch), path)

    def released(self, patch: Patch) -> Any:
        return self._whole.released(self._widened(patch))

    def reopen(self, path: Path) -> Grid:
        return self._whole.reopen(path)
