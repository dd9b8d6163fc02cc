"""What the layouts of a grid share."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from unmine.errors import InputError
from unmine.io.attributes import find_columns, read_attribute
from unmine.io.dataset import Dataset, Reading
from unmine.io.derived.row_numbers import SUMMARY_NAME, is_row_number, renumber_rows, unchanged
from unmine.io.grid import FENCE, Column, Grid, Patch, listed
from unmine.io.second_count.cells import RawCells, RowReading, TextColumn
from unmine.io.second_count.check import Secrets
from unmine.model.arrays import Ints, Sets, among
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.options import ReadOptions


class GridDataset(Dataset):
    """Baskets in rows and columns."""

    rows: Ints
    """Each basket's row, or its first one."""
    carried: tuple[int, ...] = ()
    """The columns that are released but hold no items."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid, self.options, self.path = grid, options, grid.path
        self.containers = grid.containers
        self.key = grid.find_all([options.basket] if options.basket else None, "basket")
        self.dropped = grid.find_all(options.drop_column, "drop_column")
        self.ignored = grid.find_all(options.ignore_column, "ignore_column")
        self.no_item = {"", FENCE, grid.missing, *(value.strip() for value in options.no_item or ())}
        self._patched: tuple[Edits, Patch] | None = None
        details = self._read()
        self.reading = Reading(
            str(options.layout), {key: value for key, value in details.items() if value} | grid.details
        )

    @abstractmethod
    def _read(self) -> dict[str, Any]:
        """Set `baskets` and `rows`, and say how they were read."""

    @abstractmethod
    def _patch(self, edits: Edits) -> Patch: ...

    def patch(self, edits: Edits) -> Patch:
        if self._patched is None or self._patched[0] is not edits:
            patch = self._patch(edits)
            patch.dropped = self.dropped
            patch.notes += self.grid.notes
            if self.dropped:
                patch.notes.append(f"Left out of the release: {self.named(self.dropped)}.")
            self._patched = edits, patch
        return self._patched[1]

    def _unedited(self) -> list[int]:
        """The released columns from which no item is taken."""
        return list(self.carried)

    def raw_cells(self, secrets: Secrets, as_is: bool) -> RawCells:
        numeric = not all(any(map(str.isalpha, name)) for secret in secrets for name in secret)
        columns = {}
        for index in self._searched(as_is):
            column = self.grid.column(index)
            # Spelling millions of numbers is slow, and a key that is a number names no item.
            only_numbers = column.parse and (column.empty | ~np.isnan(column.parse())).all()
            if not only_numbers or (numeric and index not in self.key):
                name = self.grid.names[index]
                plain = self.grid.names.count(name) == 1 and self.grid.has_name(index)
                columns[name if plain else f"#{index + 1}"] = TextColumn(column.codes, column.values)
        return RawCells(*self._row_reading(), columns)

    def _searched(self, as_is: bool) -> list[int]:
        """The columns of the second count."""
        return sorted({*self._unedited(), *self.key} - {*self.dropped})

    def _row_reading(self) -> tuple[Baskets, RowReading]:
        basket = np.full(self.grid.height, -1, np.int32)
        basket[self.rows] = np.arange(len(self))
        return self.baskets, RowReading(basket, np.full_like(basket, -1))

    def _note_unchanged(self, patch: Patch, mended: Collection[int]) -> None:
        for index in self._unedited():
            if index not in (*mended, *self.key) and SUMMARY_NAME.search(self.grid.names[index]):
                patch.notes.append(unchanged(self.grid.names[index]))

    def named(self, columns: Sequence[int]) -> str:
        return listed([self.grid.names[index] for index in columns])

    def free_columns(self) -> list[int]:
        """Those that no option gives another role."""
        taken = {*self.key, *self.dropped, *self.ignored}
        return [index for index in range(len(self.grid.names)) if index not in taken]

    def item_names(self, column: Column) -> list[str]:
        return ["" if value in self.no_item else value for value in column.values]

    def notes(self, edits: Edits) -> list[str]:
        return self.patch(edits).notes

    def write(self, edits: Edits, path: Path) -> None:
        self.grid.write(self.patch(edits), path)

    def released(self, edits: Edits) -> Any:
        frame = self.grid.released(self.patch(edits)) if self.path is None else None
        return super().released(edits) if frame is None else frame

    def with_options(self, options: ReadOptions) -> Self:
        return type(self)(self.grid, options)

    def release_options(self) -> ReadOptions:
        return replace(
            self.options,
            basket=self._positions(self.key),
            ignore_column=[ignored] if (ignored := self._positions([*self.ignored, *self.carried])) else None,
            drop_column=None,
        )

    def _positions(self, columns: Sequence[int]) -> str | None:
        """How to name columns in the release: by position only where a name will not do."""
        kept, names = [index for index in range(len(self.grid.names)) if index not in self.dropped], self.grid.names

        def called(index: int) -> str:
            plain = names.count(names[index]) == 1 and "," not in names[index] and not names[index].isdecimal()
            return names[index] if plain else f"#{kept.index(index) + 1}"

        return ",".join(called(index) for index in dict.fromkeys(columns) if index in kept) or None

    def reopen(self, path: Path, edits: Edits) -> Self:
        grid = self.grid.reopen(path)
        if self.options.header is False:
            kept = [name for index, name in enumerate(self.grid.names) if index not in self.dropped]
            grid.names = kept + grid.names[len(kept) :]
        return type(self)(grid, self.release_options())

    def lines(self, columns: Mapping[str, str]) -> Lines:
        rows = Sets.singles(self.rows)
        attributes = {text: read_attribute(self.grid, text, option, rows)[0] for text, option in columns.items()}
        return Lines.of(self.baskets, attributes)

    def releases(self, column: str) -> bool:
        try:
            return all(each.place not in self.dropped for each in find_columns(self.grid, column, "within"))
        except InputError:
            return False

    def keys(self) -> list[str] | None:
        return self._keys_of(self.rows) if self.key else None

    def pairing_keys(self) -> list[str] | None:
        renumbered = any(index in self.carried and is_row_number(self.grid.column(index)) for index in self.key)
        return None if renumbered else self.keys()

    def _keys_of(self, rows: Ints) -> list[str]:
        columns = [self.grid.column(index) for index in self.key]
        parts = [[column.values[code] for code in column.codes[rows].tolist()] for column in columns]
        return [" | ".join(values) for values in zip(*parts, strict=True)]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"columns": self.grid.names}

    def why_no_additions(self, rows: bool) -> str | None:
        if rows and (unknown := self._made_up()):
            return f"a new row would need a made-up {self.named(unknown)}. Leave that out with --drop-column"
        return None

    def _made_up(self) -> list[int]:
        """The columns whose value in a new row does not follow from anything."""
        return [index for index in self.carried if not is_row_number(self.grid.column(index))]

    def _row_patch(self, edits: Edits) -> tuple[Patch, dict[int, tuple[int, list[int]]]]:
        """For a basket a row: the rows of the release, and for each edited or new one its model row and its items."""
        changed, now = self.rows[edits.changed_rows], edits.rewritten(self.baskets)
        models = self.rows[np.minimum(edits.new_places, len(self) - 1)]
        before = models + (edits.new_places == len(self))
        origins = np.insert(np.arange(self.grid.height), before, -1)
        origins = origins[~among(origins, changed[now.lengths == 0])]
        old, new = np.flatnonzero(origins >= 0), np.flatnonzero(origins < 0)
        places = np.append(old[np.searchsorted(origins[old], changed[now.lengths > 0])], new)
        origins[new] = models
        patch = Patch(origins)
        if len(new) or len(old) < self.grid.height:
            for index in self.carried:
                if is_row_number(column := self.grid.column(index)):
                    renumber_rows(patch, index, column, self.grid.names[index])
        sets = [items.tolist() for items in (*now, *edits.new_rows) if len(items)]
        return patch, {place: (int(origins[place]), items) for place, items in zip(places.tolist(), sets, strict=True)}
