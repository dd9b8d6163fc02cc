"""A basket a row, where the column says what the item is: a one-hot or quantity matrix, or a categorical table."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.bins import bands
from unmine.io.dataset import Dataset
from unmine.io.derived.excerpt import ITEM
from unmine.io.derived.numbers import NumberStyle
from unmine.io.derived.statistics import rank_correlations, share
from unmine.io.derived.totals.dependence import SUMMARY_NAME
from unmine.io.grid import Cell, Column, Patch, cell_text, number
from unmine.io.last_check.check import LastCheck
from unmine.io.layouts.edited_grid import Draft
from unmine.io.layouts.row_dataset import Rewritten, RowDataset, RowLines
from unmine.model.arrays import Floats, Ints
from unmine.model.assemble import Entries, gather_columns, is_item
from unmine.model.edits import Edits
from unmine.model.ranges import Range
from unmine.options import ReadOptions

_PRESENT = {"true", "t", "yes", "y", "x"}
_ABSENT = {"false", "f", "no", "n", "?", "-"}
_MOST = 0.8
_FEWEST_ROWS = 30
_OPPOSITE = {"true": "false", "t": "f", "yes": "no", "y": "n", "x": ""}


class WideTable(RowDataset):
    """A flag column is one item. Any other column of a table has an item for each of its values."""

    _ranges: Mapping[str, Range] = {}

    def _read(self) -> dict[str, Any]:
        grid = self.grid
        grid.check_width()
        self._check_one_header()
        self._columns: dict[str, list[int]] = {}
        self._absent: dict[int, Cell | str | None] = {}
        """How each flag column says no."""
        self._sums, self._counts = np.zeros(grid.height), np.zeros(grid.height)
        self._entries: list[Entries] = []
        carried = [*self.key, *self.ignored]
        summaries = self._likely_totals()
        for index in [index for index in self.free_columns() if index not in summaries] + summaries:
            if (index in summaries and self._is_total(index)) or not self._read_column(index):
                carried.append(index)
        self._amounts = [ITEM - 1] * bool((self._sums != self._counts).any())
        self.carried = tuple(index for index in dict.fromkeys(carried) if index not in self.dropped)
        self.baskets, self.rows = gather_columns(self._entries, grid.height)
        self._entries.clear()
        self._has_flags = bool(self._absent)
        return {"not mined": self.named(self.carried)}

    def _check_one_header(self) -> None:
        """A pivot table names its measure over every column, and the items in the row below."""
        names = [self.grid.names[index] for index in self.free_columns()]
        if self.options.layout == "onehot" and not self.options.as_read and 0 < 3 * len({*names}) <= len(names):
            raise InputError(
                f"{self.grid.path or 'The data'} seems to have a header of several rows: {names[-1][:40]!r} stands "
                "above many columns. Keep one header row, with the key's name and the items. In pandas, give "
                "pivot_table one name as its values, not a list. If those columns are one item, pass --as-read.",
                "header",
            )

    def _likely_totals(self) -> list[int]:
        """The columns that are named like one and, whatever its name, the outer column with the larger numbers."""
        free = self.free_columns() if self.options.layout == "onehot" else []
        named = [index for index in free if SUMMARY_NAME.search(self.grid.names[index])]
        if len(others := [index for index in free if index not in named]) < 3:
            return named
        outer = max((others[-1], others[0]), key=lambda index: np.nansum(self.grid.column(index).numbers))
        return [outer, *named]

    def _is_total(self, index: int) -> bool:
        """Whether it sums up the columns that have been read: exactly in most rows, or with prices or tax."""
        column, named = self.grid.column(index), bool(SUMMARY_NAME.search(self.grid.names[index]))
        style, held = NumberStyle.of(column.values), self._counts > 0
        numbers = np.nan_to_num([style.read(value) for value in column.values])[column.codes][held]
        if numbers.max(initial=0) <= 1 or (not named and (self._counts > 1).sum() < 2):
            return False  # It could match by chance.
        sums = np.array([self._counts[held], self._sums[held]])
        if max(share(np.isclose(numbers, each, rtol=1e-9)) for each in sums) >= _MOST:
            return True
        # No item is in nearly every basket, and grows with the others.
        return share(numbers > 0) > 0.95 and held.sum() >= _FEWEST_ROWS and rank_correlations(numbers, sums).max() > 0.5

    def _read_column(self, index: int) -> bool:
        """False if it holds no items."""
        column, name = self.grid.column(index), self.grid.names[index]
        if self.options.layout == "table" and name not in self.grid.flags:
            self._enter_values(index, column, [value and f"{name}={value}" for value in self.item_names(column)])
            return True
        amounts = self._quantities(column, name in self.grid.flags)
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

    def _quantities(self, column: Column, declared: bool) -> Floats:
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

    def _enter_values(self, index: int, column: Column, names: list[str]) -> None:
        self._enter(index, column.codes, names)

    def _enter(self, index: int, codes: Ints, names: list[str]) -> None:
        rows = np.flatnonzero(is_item(names)[codes]).astype(np.int32)
        for name in (names[code] for code in np.flatnonzero(np.bincount(codes[rows])).tolist()):
            if index not in self._columns.setdefault(name, []):
                self._columns[name].append(index)
        self._entries.append((rows, codes[rows], names))

    @property
    def attributes(self) -> Mapping[int, int]:
        columns = {item: self._columns[name][0] for item, name in enumerate(self.baskets.names)}
        return {item: index for item, index in columns.items() if index not in self._absent}

    def without_item(self, index: int) -> Cell | str | None:
        return self._absent.get(index)

    @property
    def table_columns(self) -> Mapping[int, str]:
        return {index: name for index, name in enumerate(self.grid.names) if index not in self.dropped}

    def with_ranges(self, ranges: Mapping[str, Range]) -> Dataset:
        """An item that is spelt just so wins."""
        from unmine.io.layouts.ranged import RangedTable

        if not (ranges := {text: each for text, each in ranges.items() if text not in self.baskets.ids}):
            return self
        table = RangedTable(self.grid, self.options, {**self._ranges, **ranges})
        table.reading = self.reading
        return table

    def with_options(self, options: ReadOptions) -> Dataset:  # type: ignore[override]
        from unmine.io.layouts.ranged import RangedTable

        if options.bin or self._ranges:
            return RangedTable(self.grid, options, self._ranges)
        return WideTable(self.grid, options)

    def traits(self) -> Mapping[int, Ints]:
        found = {}
        for index in sorted({*range(len(self.grid.names))} - {*self.dropped, *self._absent}):
            column = self._column(index)
            if (levels := bands(column)) is not None or index in self.carried:
                found[index] = (column.codes if levels is None else levels)[self.rows]
        return found

    def _stale_columns(self, check: LastCheck) -> list[int]:
        flags = {self.grid.names[index] for index in self._absent}
        return [self._columns[name][0] for name in check.stale_items(flags)] if flags else []

    def why_no_additions(self, rows: bool) -> str | None:
        if self.attributes:
            return "a row of a table has exactly one value a column, so values can only be swapped"
        return super().why_no_additions(rows)

    def why_no_unknowns(self, items: Collection[int]) -> str | None:
        for index in sorted({index for item in items for index in self._columns[self.baskets.names[item]]}):
            if index in self._absent and self._column(index).where({"", self.grid.missing}.__contains__).any():
                return f"an empty cell in {self.grid.names[index]} already means no. Write 0 there"
        return None

    def _draft(self, edits: Edits) -> Draft:
        """An unknown cell is left empty, as `--blank` leaves one."""
        draft = super()._draft(edits)
        places = {row: place for place, row in enumerate(draft.patch.order.tolist())} if len(edits.unknown) else {}
        for row, item in zip(self.rows[edits.unknown[:, 0]].tolist(), edits.unknown[:, 1].tolist(), strict=True):
            for index in self._columns[self.baskets.names[item]] if row in places else ():
                draft.patch.cells[index][places[row]] = None
        return draft

    def _row_lines(self) -> RowLines:
        return RowLines(self.rows[self.baskets.owners], self.baskets.indices, self.baskets.indices)

    def _amount(self, kind: int, row: int, item: int, place: int) -> str:
        text = cell_text(self.grid.value(Cell(row, self._columns[self.baskets.names[item]][0])))
        return "1" if text.lower() in _PRESENT else text

    def _rewrite(self, patch: Patch, rewritten: Rewritten) -> None:
        names, (rows, items, _) = self.baskets.names, self._lines
        for place, lines in rewritten.items():
            row = int(patch.order[place])
            had = set(self.baskets[int(np.searchsorted(self.rows, row))].tolist())
            for item in had - set(items[lines].tolist()):
                for index in self._columns[names[item]]:
                    patch.cells[index][place] = self._absent.get(index)
            for line in (line for line in lines if rows[line] != row):
                for index in self._columns[names[items[line]]]:
                    patch.cells[index][place] = Cell(int(rows[line]), index)
