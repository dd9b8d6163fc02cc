"""A categorical table in which ranges of numbers are items. The release still has the numbers themselves."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.io.bins import USUAL_BINS, even_edges, parse_bins, read_numbers
from unmine.io.grid import Cell, Column, Grid
from unmine.io.layouts.edited_grid import Draft
from unmine.io.layouts.wide import WideTable
from unmine.model.arrays import Floats, Ints, Mask
from unmine.model.edits import Edits
from unmine.model.ranges import Range, bins, number_text
from unmine.options import ReadOptions

_Items = tuple[int, ...]


class RangedTable(WideTable):
    """A cell is the item of its value or, with `--bin`, of its bin. So is each named range that holds it."""

    def __init__(self, grid: Grid, options: ReadOptions, ranges: Mapping[str, Range] = {}) -> None:
        """`ranges` go by the ways in which they were spelt."""
        self._ranges = ranges
        self.aliases = {text: [each.name] for text, each in ranges.items() if text != each.name}
        super().__init__(grid, options)

    def _read(self) -> dict[str, Any]:
        names = self.grid.names
        self._edges = parse_bins(self.grid, self.options.bin or ())
        self._named: dict[int, dict[str, Range]] = defaultdict(dict)
        self._overlaid: set[str] = set()
        for each in self._ranges.values():
            self._named[self.grid.find(each.column, "secrets")][each.name] = each
        for index in {*self._edges, *self._named} - {*self.dropped}:
            self._check_mined(index)
        details = super()._read()
        # The edges stay with the options, as a release may have other quartiles.
        settled = {index: ",".join(map(number_text, edges)) for index, edges in self._edges.items()}
        texts = [f"{names[index]}={edges}" for index, edges in settled.items() if index not in self.dropped]
        self.options = replace(self.options, bin=texts or None)
        return details | {"bins": " ".join(texts)}

    def _check_mined(self, index: int) -> None:
        name, option = self.grid.names[index], "bin" if index in self._edges else "secrets"
        if self.options.layout != "table" or name in self.grid.flags:
            raise InputError(f"A range of {name} needs a column of numbers, read with --layout table.", option)
        if index not in self.free_columns():
            raise InputError(f"{name} is the key or an --ignore-column, so it is not mined and has no ranges.", option)
        if self.grid.names.count(name) > 1:
            raise InputError(f"Several columns are named {name}, so a range could be of either. Rename one.", option)

    def _enter_values(self, index: int, column: Column, names: list[str]) -> None:
        if index not in self._edges and index not in self._named:
            super()._enter_values(index, column, names)
            return
        name, option = self.grid.names[index], "bin" if index in self._edges else "secrets"
        numbers = read_numbers(self.grid, index, column, self.no_item, option)
        if np.isnan(numbers[column.codes]).all() and any(names) and not self._edges.get(index):
            raise InputError(f"{name} has no numbers, so it has no ranges.", option)
        if index in self._edges:
            names = self._binned(index, column, numbers, names)
        super()._enter_values(index, column, names)
        for each in self._named.get(index, {}).values():
            if each.name not in names:
                self._overlaid.add(each.name)
                self._enter(index, each.holds(numbers).astype(np.int32)[column.codes], ["", each.name])

    def _binned(self, index: int, column: Column, numbers: Floats, names: list[str]) -> list[str]:
        if not self._edges[index]:
            if np.isnan(numbers[column.codes]).all():
                raise InputError(f"{self.grid.names[index]} is empty, so --bin cannot cut it.", "bin")
            self._edges[index] = even_edges(numbers[column.codes], USUAL_BINS)
        labels = [each.name for each in bins(self.grid.names[index], self._edges[index])]
        places = np.where(np.isnan(numbers), -1, np.searchsorted(self._edges[index], numbers, "right")).tolist()
        return [name if place < 0 else labels[place] for name, place in zip(names, places, strict=True)]

    @property
    def overlaid(self) -> Collection[int]:
        return {item for item, name in enumerate(self.baskets.names) if name in self._overlaid}

    def read_release(self, grid: Grid) -> Self:
        return type(self)(grid, self.release_options(), self._ranges)

    def _draft(self, edits: Edits) -> Draft:
        """Items do not say which number a cell is to have, so each is copied from a cell that has the same items."""
        draft, attributes, after = super()._draft(edits), self.attributes, edits.rewritten(self.baskets)
        random = np.random.default_rng(list(self.baskets.digest))
        for index in sorted({*self._edges, *self._named} - {*self.dropped}):
            own = np.array([attributes.get(item) == index for item in range(len(self.baskets.names))])
            cells, alike = self._cells_of(own)
            now = zip(edits.changed_rows.tolist(), after.where(own[after.indices]), strict=True)
            wanted = {row: cell for row, items in now if (cell := tuple(items.tolist())) and cell != cells[row]}
            if not alike.keys() >= {*wanted.values()}:
                raise CannotHideError(f"No number of {self.grid.names[index]} fits an edit. Nothing was released.")
            donors = _exchanged(wanted, cells, edits.moves[own[edits.moves[:, 1]]])
            for row, cell in wanted.items():
                donor = donors.get(row, alike[cell][random.integers(len(alike[cell]))])
                place = int(np.searchsorted(draft.patch.order, self.rows[row]))
                draft.patch.cells[index][place] = Cell(int(self.rows[donor]), index)
        return draft

    def _cells_of(self, own: Mask) -> tuple[list[_Items], dict[_Items, list[int]]]:
        """Each basket's items among those that are marked, and the baskets that have each such set."""
        cells = [tuple(items.tolist()) for items in self.baskets.where(own[self.baskets.indices])]
        alike = defaultdict(list)
        for row, cell in enumerate(cells):
            alike[cell].append(row)
        return cells, alike


def _exchanged(wanted: Mapping[int, _Items], cells: list[_Items], moves: Ints) -> dict[int, int]:
    """The row whose number each gets, with none given twice: its partner's or, after several exchanges, any spare."""
    donors: dict[int, int] = {}
    left = set(wanted)
    for source, _, target in moves.tolist():
        for row, other in ((source, target), (target, source)):
            if row not in donors and other in left and cells[other] == wanted.get(row):
                donors[row] = other
                left.remove(other)
    spare = defaultdict(list)
    for row in sorted(left):
        spare[cells[row]].append(row)
    return donors | {row: spare[cell].pop() for row, cell in wanted.items() if row not in donors and spare[cell]}
