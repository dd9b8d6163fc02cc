"""Reading a block of whole baskets with the code that reads a frame on one machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from unmine.errors import InputError
from unmine.io.containers.polars_frame import PolarsFrame
from unmine.io.grid import Cell, Elsewhere, cell_text, column_names, listed
from unmine.io.layouts.basket_rows import BasketRows
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.layouts.long import LongTable
from unmine.io.schema import Schema
from unmine.options import ReadOptions
from unmine.spark.blocks import Batches

PLACE, KEY, GROUP = "place", "key", "group"
"""Beside the user's columns: a number that rises with the rows, one that a basket's rows share, and one that the rows
share which no block may split."""


class Block(NamedTuple):
    """Some rows, and what they are read as."""

    rows: pa.Table
    data: GridDataset


@dataclass(frozen=True)
class Reader:
    """All that a task must know to read its rows as part of the whole."""

    columns: pa.Schema
    """The user's columns. On Spark they go by position, since a name may have dots or repeat in another case."""
    options: ReadOptions
    path: Path | None
    elsewhere: Mapping[int, Elsewhere] = field(default_factory=dict)
    schema: Schema | None = None
    """The columns' roles, where they are needed."""
    positions: Sequence[int] = ()
    """For a release, the `release_positions` of its original."""

    def grid(self, rows: pa.Table) -> PolarsFrame:
        # The cast puts times in UTC, in which the driver gets them; a task gets them in the session's zone.
        columns = {str(index): pl.Series(rows[index].cast(kind)) for index, kind in enumerate(self.columns.types)}
        grid = _BlockGrid(pl.DataFrame(columns))
        grid.names = column_names([cell_text(name) for name in self.columns.names])
        grid.path, grid.elsewhere = self.path, self.elsewhere
        grid.number_as(self.positions)
        return grid

    def read(self, rows: pa.Table) -> Block:
        layout = LongTable if self.options.layout == "long" else BasketRows
        data = layout(self.grid(rows), self.options)
        if self.schema is not None:
            data.schema = self.schema
        return Block(rows, data)

    def blocks(self, batches: Batches, size: int) -> Iterator[Block]:
        """From a partition that is sorted by `GROUP`. A block ends soon after `size` bytes."""
        held: list[pa.RecordBatch] = []
        for batch in filter(len, batches):
            groups = batch[GROUP].to_numpy()
            if (end := int(np.searchsorted(groups, groups[-1]))) and sum(each.nbytes for each in held) >= size:
                yield self.read(pa.Table.from_batches([*held, batch[:end]]).sort_by(PLACE))
                held, batch = [], batch[end:]
            held.append(batch)
        if held:
            yield self.read(pa.Table.from_batches(held).sort_by(PLACE))

    def laid_out(self) -> "Reader":
        """With the layout that the columns show: a list in each row, or else a row for each basket and item."""
        grid, options = self.grid(self.columns.empty_table()), self.options
        named = grid.find_all([options.item], "item") if options.item else range(len(grid.names))
        layout = "baskets" if any(grid.lists(index) for index in named) else "long"
        if options.layout not in (None, layout):
            raise InputError(
                f"--layout {options.layout} is not available on Spark for these columns: {listed(grid.names)}. "
                "Give --basket and --item, or an array column as --item.",
                "layout",
            )
        return replace(self, options=replace(options, layout=layout, header=True))  # type: ignore[arg-type]


class _BlockGrid(PolarsFrame):
    def place(self, row: int) -> str:
        """A block knows no row numbers."""
        cells = [cell_text(self.value(Cell(row, index))) for index in range(len(self.names))]
        return f"{self.path or 'The data'}, the row ({listed(cells)})"
