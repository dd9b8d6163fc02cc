"""A grid whose text cells spell lists, seen as one whose cells are lists."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.list_text import SpeltList, parse_list
from unmine.io.grid import Cell, Column, Grid, Patch, cell_text
from unmine.model.arrays import Ints, Sets, offsets


class TextLists(Grid):
    """`marks` has the name of each column of lists, and what stands between its elements."""

    def __init__(self, texts: Grid, marks: Mapping[str, str]) -> None:
        self._texts, self._marks = texts, marks
        self.names, self.height, self.path, self.details = texts.names, texts.height, texts.path, texts.details
        self.containers, self.flags, self.missing, self.notes = (
            texts.containers,
            texts.flags,
            texts.missing,
            texts.notes,
        )
        self._parsed = {
            index: self._parse(index, marks[name]) for index, name in enumerate(self.names) if name in marks
        }

    def _parse(self, index: int, mark: str) -> tuple[Ints, list[SpeltList]]:
        """Each row's list, as a position among the distinct ones."""
        column, lists = self._texts.column(index), []
        for code, text in enumerate(column.values):
            spelt = SpeltList("", [], [], "") if text in ("", self.missing) else parse_list(text, mark)
            for row in np.flatnonzero(column.codes == code)[:1] if spelt is None else ():
                fault = f"{self.names[index]} is {text[:40]!r}, which is no list like the others"
                raise InputError(f"{self.place(row)}: {fault}. Correct it, or empty the cell.", "item")
            lists.append(spelt or SpeltList("", [], [], ""))
        return column.codes, lists

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        if index not in self._parsed:
            return self._texts.lists(index)
        codes, lists = self._parsed[index]
        texts = [cell_text(element) for each in lists for element in each.elements]
        held = Sets(offsets([len(each.elements) for each in lists]), np.arange(len(texts))).take(codes)
        return held.owners.astype(np.int32), Column.of(held.indices, texts)

    def _spelt(self, cell: Cell) -> SpeltList:
        codes, lists = self._parsed[cell.column]
        spelt: SpeltList = lists[codes[cell.row]]
        return spelt

    def value(self, cell: Cell) -> Any:
        return list(self._spelt(cell).elements) if cell.column in self._parsed else self._texts.value(cell)

    def _as_text(self, patch: Patch) -> Patch:
        cells = patch.cells.copy()
        for index in self._parsed.keys() & cells.keys():
            gaps = Counter(gap for each in self._parsed[index][1] for gap in each.gaps)
            usual = max(gaps, key=gaps.__getitem__, default=self._marks[self.names[index]] or ", ")
            cells[index] = {
                row: self._spelt(Cell(patch.order[row], index)).respelt(new, usual) if isinstance(new, list) else new
                for row, new in cells[index].items()
            }
        return replace(patch, cells=cells)

    def write(self, patch: Patch, path: Path) -> None:
        self._texts.write(self._as_text(patch), path)

    def released(self, patch: Patch) -> Any:
        return self._texts.released(self._as_text(patch))

    def reopen(self, path: Path) -> Grid:
        return TextLists(self._texts.reopen(path), self._marks)

    def column(self, index: int) -> Column:
        return self._texts.column(index)

    def sample(self) -> list[list[str]]:
        return self._texts.sample()

    def find(self, name: str, option: str) -> int:
        return self._texts.find(name, option)

    def place(self, row: int) -> str:
        return self._texts.place(row)
