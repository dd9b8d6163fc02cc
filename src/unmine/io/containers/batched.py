"""A table that is too large to hold, as batches of rows. Each is read and edited as a small table of its kind is.

Of the cells, only each column's distinct values and a narrow code for each row or run of rows stay in memory. So a
layout and its checks see whole columns, as they do in any grid.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.io.containers.series import column_of
from unmine.io.grid import Cell, Column, Grid, Patch
from unmine.io.runs import Runs, narrowed
from unmine.model.arrays import Ints, distinct, offsets, reserve
from unmine.runtime.threads import in_parallel

Batch = TypeVar("Batch")
Made = TypeVar("Made")
_SHORTEST_RUN = 4
"""The mean length from which runs take less memory than a code for each row."""


class Coded(NamedTuple):
    """One column of one batch."""

    values: pl.Series
    codes: Ints
    starts: Ints | None
    """Each run's first row, as in `Runs`, if there is a code for each run."""

    @staticmethod
    def of(column: Column) -> "Coded":
        values = pl.Series(column.values, dtype=pl.String) if column.series is None else column.series
        codes, starts = column.codes, None
        if _SHORTEST_RUN * np.count_nonzero(codes[1:] != codes[:-1]) < len(codes):
            codes, starts = Runs.of(codes)
        used = np.zeros(len(values), np.bool_)
        used[codes] = True
        if not used.all():
            values, codes = values.filter(used), (np.cumsum(used, dtype=np.int32) - 1)[codes]
        return Coded(values, _set_aside(narrowed(codes)), None if starts is None else _set_aside(starts))


class Stored(NamedTuple):
    """One column of all the batches."""

    column: Column
    starts: Ints | None
    """Each run's first row, as in `Runs`, if `column` has a row for each run."""

    @staticmethod
    def of(parts: Sequence[Coded], bounds: Ints) -> "Stored":
        """`bounds` has each batch's first row, and then the number of rows."""
        column = column_of(pl.concat([part.values for part in parts]))
        tables = np.split(narrowed(column.codes), offsets([len(part.values) for part in parts])[1:-1])
        if 2 * sum(len(part.codes) for part in parts) < bounds[-1]:
            own = [np.arange(len(part.codes) + 1) if part.starts is None else part.starts for part in parts]
            firsts = [each[:-1] + first for each, first in zip(own, bounds.tolist(), strict=False)]
            codes = np.concatenate([table[part.codes] for table, part in zip(tables, parts, strict=True)])
            codes, starts = Runs(codes, np.concatenate([*firsts, bounds[-1:]], dtype=np.int32)).merged()
            return Stored(replace(column, codes=codes), starts)
        codes = np.empty(bounds[-1], tables[0].dtype)
        for table, part, rows in zip(tables, parts, np.split(codes, bounds[1:-1]), strict=True):
            rows[:] = table[part.codes] if part.starts is None else Runs(table[part.codes], part.starts).whole()
        return Stored(replace(column, codes=codes), None)

    def codes_at(self, rows: Ints) -> Ints:
        return self.column.codes[rows] if self.starts is None else Runs(self.column.codes, self.starts).at(rows)


class Batched(Grid, Generic[Batch]):
    """The half of a large container that does not depend on its kind. Its columns' codes may have 16 bits."""

    _bounds: Ints
    """Each batch's first row, and then the number of rows."""

    @abstractmethod
    def _stored(self, index: int) -> Stored: ...

    @abstractmethod
    def _batches(self) -> Iterator[Batch]:
        """Read the file again."""

    @abstractmethod
    def _taken(self, batch: Batch, rows: Sequence[Ints]) -> list[Batch]:
        """A smaller batch for each list of its rows."""

    @abstractmethod
    def _joined(self, batches: Sequence[Batch]) -> Batch: ...

    def column(self, index: int) -> Column:
        column, starts = self._stored(index)
        return replace(column, codes=column.codes if starts is None else Runs(column.codes, starts).whole())

    def runs(self, index: int) -> tuple[Column, Ints]:
        column, starts = self._stored(index)
        return super().runs(index) if starts is None else (replace(column), starts)

    def value(self, cell: Cell) -> Any:
        """Text is as `cell_text` leaves it."""
        stored = self._stored(cell.column)
        return stored.column.series.item(int(stored.codes_at(np.array([cell.row]))[0]))

    def texts(self, index: int, rows: Ints, column: Column | None = None) -> list[str]:
        stored = self._stored(index)
        part = column_of(stored.column.series.gather(stored.codes_at(rows).astype(np.int32)))
        texts: list[str] = np.array(part.values, object)[part.codes].tolist()
        return texts

    def _changed(self) -> InputError:
        return InputError(f"{self.path} changed while it was in use. Run the job again.", "data")

    def _patched(self, patch: Patch, make: Callable[[Batch, Patch], Made]) -> Iterator[Made]:
        """What `make` makes of each batch and its share of the patch, in order.

        The rows that a share takes from other batches, as a moved line does, are fetched first and follow its own.
        """
        shares, spans = _shares(patch, self._bounds), list(pairwise(self._bounds.tolist()))
        borrowed = [_rows_outside(share, *span) for share, span in zip(shares, spans, strict=True)]
        fetched = self._fetched(borrowed)

        def made(numbered: tuple[int, Batch]) -> Made:
            place, batch = numbered
            share = _renumbered(shares[place], *spans[place], borrowed[place])
            return make(self._joined([batch, *fetched[place]]) if fetched[place] else batch, share)

        return in_parallel(made, enumerate(self._batches()))

    def _fetched(self, wanted: Sequence[Ints]) -> list[list[Batch]]:
        """For each list of ascending rows, those rows in pieces. The file is not read if there are none."""
        pieces: list[list[Batch]] = [[] for _ in wanted]
        cuts = {place: np.searchsorted(rows, self._bounds) for place, rows in enumerate(wanted) if len(rows)}
        for source, batch in enumerate(self._batches()) if cuts else ():
            own = {place: wanted[place][cut[source] : cut[source + 1]] for place, cut in cuts.items()}
            own = {place: rows - self._bounds[source] for place, rows in own.items() if len(rows)}
            for place, piece in zip(own, self._taken(batch, list(own.values())) if own else (), strict=True):
                pieces[place].append(piece)
        return pieces


def _set_aside(numbers: Ints) -> Ints:
    """A copy whose memory goes back to the system. The heap would keep that of all the batches until the job ends."""
    copy = reserve(len(numbers)).view(numbers.dtype)[: len(numbers)]
    copy[:] = numbers
    return copy


def _shares(patch: Patch, bounds: Ints) -> list[Patch]:
    """The release, cut into as many rows as each batch gives to it. They are nearly all that batch's own."""
    order = patch.order
    ascending = order if (order[1:] >= order[:-1]).all() else np.sort(order)
    cuts = np.searchsorted(ascending, bounds.astype(order.dtype))
    copies = {index: patch.copies[index] for index in patch.touched if index in patch.copies}
    shares = [
        Patch(order[start:end], {index: rows[start:end] for index, rows in copies.items()}, dropped=patch.dropped)
        for start, end in pairwise(cuts.tolist())
    ]
    for index in patch.touched:
        cells = patch.cells.get(index, {})
        rows = np.fromiter(cells, np.int64, len(cells))
        places = np.searchsorted(cuts, rows, "right") - 1
        for place, row, new in zip(places.tolist(), (rows - cuts[places]).tolist(), cells.values(), strict=True):
            shares[place].cells[index][row] = new
    return shares


def _rows_outside(share: Patch, first: int, end: int) -> Ints:
    copied = [new.row for cells in share.cells.values() for new in cells.values() if isinstance(new, Cell)]
    needed = (share.order, *share.copies.values(), np.array(copied, np.int64))
    return distinct(np.concatenate([rows[(rows < first) | (rows >= end)] for rows in needed]))


def _renumbered(share: Patch, first: int, end: int, borrowed: Ints) -> Patch:
    """The patch in terms of the rows from `first` to `end`, followed by the `borrowed` ones."""

    def local(rows: Ints) -> Ints:
        if not len(borrowed):
            return rows - first
        return np.where((rows < first) | (rows >= end), end + np.searchsorted(borrowed, rows), rows) - first

    patch = Patch(local(share.order), {index: local(rows) for index, rows in share.copies.items()})
    for index, cells in share.cells.items():
        copied = {row: new for row, new in cells.items() if isinstance(new, Cell)}
        rows = local(np.array([new.row for new in copied.values()], np.int64)).tolist()
        moved = {row: Cell(source, new.column) for (row, new), source in zip(copied.items(), rows, strict=True)}
        patch.cells[index] = cells | moved
    return replace(patch, dropped=share.dropped)
