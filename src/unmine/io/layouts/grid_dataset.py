"""A grid's part in the two checks that do not trust its reader."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from unmine.errors import CannotHideError
from unmine.io.containers.frame_library import frame_grid
from unmine.io.dataset import Dataset
from unmine.io.derived.excerpt import Cells
from unmine.io.derived.recompute import cannot_release, require_explained
from unmine.io.derived.roles import sample_baskets
from unmine.io.grid import Column, Grid
from unmine.io.last_check.check import LastCheck
from unmine.io.last_check.implications import Original
from unmine.io.last_check.refusals import refuse_telling_columns, refuse_telling_items, refuse_telling_rows
from unmine.io.layouts.column_names import name_for_option, not_mined_error
from unmine.io.layouts.edited_grid import Draft, EditedGrid
from unmine.io.second_count.cells import LongCells, RawCells, RowReading, TextColumn
from unmine.io.second_count.other_names import lists_baskets, sample_rows
from unmine.io.second_count.stakes import Secrets
from unmine.model.arrays import Ints, Mask, among, distinct
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.thresholds import Support
from unmine.runtime.threads import in_parallel


class GridDataset(EditedGrid):
    """Gives its raw cells to the second count, and puts each release through the last check."""

    _has_flags = False
    """Whether some items have a column of their own."""

    def released(self, edits: Edits) -> Any:
        frame = self.grid.released(self.patch(edits)) if self.path is None else None
        if frame is None:
            return super().released(edits)
        self.check_grid(frame_grid(frame), edits)
        return frame

    def check_release(self, written: Dataset, edits: Edits) -> None:
        assert isinstance(written, GridDataset)
        self.check_grid(written.grid, edits)

    def check_grid(self, written: Grid, edits: Edits, rows: Ints | None = None) -> None:
        """The last check. `rows` has the written row for each of the patch's, or -1, if they are not the same."""
        columns = [index for index in self._unedited() if index not in (*self.key, *self.untouched)]
        if not (columns or self._amounts or self._has_flags) or not len((draft := self._drafted(edits)).edited):
            return
        if rows is None and written.height != len(draft.patch.order):
            raise CannotHideError("The written file does not have the rows of the release. Nothing was released.")
        rows = np.arange(written.height) if rows is None else rows
        check = self._sampled_check(draft, written, rows, columns, edits.scattered)
        if check is None:
            return
        refuse_telling_rows(check, self._amounts)
        self._check_references(draft, list(filter(check.is_mostly_blank, columns)))
        for index in self._stale_columns(check):
            if index not in self.untouched:
                fault = "would pick out the edited baskets, as it follows from items that they lack"
                raise cannot_release(self.grid.names[index], fault)
        if (item := self.options.item) and not {*self.grid.find_all([item], "item")} & {*self.untouched}:
            refuse_telling_items(check, item, bool(self._order))
        kept = self.kept_columns
        refuse_telling_columns(check, self.schema, columns, self._column, lambda each: written.column(kept.index(each)))

    def _sampled_check(
        self, draft: Draft, written: Grid, rows: Ints, columns: Sequence[int], scattered: frozenset[str]
    ) -> LastCheck | None:
        """The last check on some edited baskets and some others, or None if the release has none to sample."""
        sizes, kept = np.bincount(self._groups[self._groups >= 0]), self.kept_columns
        sizes[distinct(self._groups[draft.placement.hosts[rows < 0]])] = 0
        is_edited = among(np.arange(len(sizes)), draft.edited)
        groups = np.union1d(sample_baskets(sizes * is_edited), sample_baskets(sizes * ~is_edited))

        def read(index: int, places: Ints) -> Cells:
            if index in self.dropped:
                return self._read_rows(index, draft.placement.hosts[places])
            return Cells.of(written.texts(kept.index(index), rows[places]))

        change, places = self._change(draft, groups, read)
        if not len(places):
            return None
        edited = is_edited[self._groups[draft.placement.hosts[places[change.after.firsts]]]]
        original = Original(self.baskets, self._baskets_where)
        return LastCheck(change, edited, [*columns, *self._amounts], original, scattered)

    def _baskets_where(self, index: int, test: Callable[[str], bool]) -> Mask:
        return np.isin(self._groups[self.rows], self._groups[self._column(index).where(test)])

    def _check_references(self, draft: Draft, columns: Sequence[int]) -> None:
        """Stop if one of the `columns` names a basket for the sake of a line that it has lost."""

    def _stale_columns(self, check: LastCheck) -> list[int]:
        """The columns that were read as items, but had been worked out from the other items."""
        return []

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        super().check_releasable(secrets, as_is, supports)
        if not self.attributes:
            self._check_other_names(as_is)
        if not as_is:
            require_explained(self.schema)

    def _check_other_names(self, as_is: bool) -> None:
        """Refuse a column that lists each basket's items under names that the second count would not look for."""
        if not self._may_list_baskets():
            return
        baskets, reading = self._row_reading()
        for index in self._may_list_baskets():
            column = self._column(index)
            if column.has_only_numbers:
                continue
            rows = sample_rows(column, reading.basket)
            texts = self.grid.texts(index, rows, column)
            if lists_baskets(texts, reading.basket[rows], baskets) and not self.schema.roles[index].rules:
                fault = f"lists each basket's items under other names, as in {texts[0][:80]!r}"
                raise not_mined_error(self.grid, index, fault, as_is)

    def _may_list_baskets(self) -> list[int]:
        return [index for index in self._searched() if index not in self.key]

    def raw_cells(self, secrets: Secrets) -> RawCells:
        numeric = not all(any(map(str.isalpha, name)) for secret in secrets for name in secret)
        places = {name_for_option(self.grid, index): index for index in self._searched()}
        columns, texts = dict(zip(places, in_parallel(self._column, places.values()), strict=True)), {}
        for name, column in columns.items():
            # Spelling millions of numbers is slow, and a key that is a number names no item.
            only_numbers = column.has_only_numbers
            if not only_numbers or (numeric and places[name] not in self.key):
                texts[name] = TextColumn.of(column, only_numbers)
        return RawCells(
            *self._row_reading(), texts, lambda name: places[name] in self.schema.repeating(), self._long_cells(columns)
        )

    def _long_cells(self, columns: Mapping[str, Column]) -> LongCells | None:
        return None

    def _searched(self) -> list[int]:
        """The columns of the second count."""
        return sorted({*self._unedited(), *self.key} - {*self.dropped, *self.untouched})

    def _row_reading(self) -> tuple[Baskets, RowReading]:
        """The baskets of all the rows, mined or not, and what the reader made of each row."""
        basket = np.full(self.grid.height, -1, np.int32)
        basket[self.rows] = np.arange(len(self))
        return self.baskets, RowReading(basket, np.full_like(basket, -1))
