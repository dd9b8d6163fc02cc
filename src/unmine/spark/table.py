"""A user's DataFrame or folder, with each row's place and key, in blocks of whole baskets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType, IntegralType

from unmine.errors import InputError
from unmine.io.containers.series import column_of
from unmine.io.grid import SAMPLE_ROWS
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.layouts.keys import plain_key
from unmine.options import ReadOptions
from unmine.spark.blocks import Blocks
from unmine.spark.reader import GROUP, KEY, PLACE, Block, Reader
from unmine.spark.session import explained, pinned

BLOCK_BYTES = 32 << 20
"""The Arrow data that a task holds at once."""


def no_baskets(path: Path | None) -> InputError:
    return InputError(f"{path or 'The data'} has no baskets: it is empty.", "data")


def column_at(index: int) -> str:
    """What one of the user's columns is called in `Table.rows`."""
    return f"c{index}"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that are the same whenever they are computed."""

    rows: DataFrame
    """The user's columns, then `PLACE`, in the order of the data."""
    reader: Reader
    head: GridDataset
    """The first row, which is enough to check the options and to find columns."""

    @staticmethod
    def of(frame: DataFrame, options: ReadOptions, path: Path | None, positions: Sequence[int] = ()) -> "Table":
        """A frame that is no folder's may differ each time, so it is stored."""
        rows = frame.toDF(*map(column_at, range(len(frame.columns))))
        first = rows.limit(1).toArrow()
        if not len(first):
            raise no_baskets(path)
        reader = Reader(first.rename_columns(frame.columns).schema, options, path, positions=positions).laid_out()
        head, rows = reader.read(first).data, rows.withColumn(PLACE, sql.monotonically_increasing_id())
        return Table(rows if path else pinned(rows), reader, head)

    @property
    def is_long(self) -> bool:
        return self.reader.options.layout == "long"

    @property
    def columns(self) -> list[str]:
        return list(map(column_at, range(len(self.reader.columns))))

    @property
    def released(self) -> DataFrame:
        """With the user's names, and without the dropped columns."""
        kept = [index for index in range(len(self.reader.columns)) if index not in self.head.dropped]
        return self.rows.select(*map(column_at, kept)).toDF(*(self.reader.columns.names[index] for index in kept))

    @cached_property
    def keyed(self) -> DataFrame:
        """With `KEY` and `GROUP` too, and each basket's rows together."""
        if not self.is_long:
            return self.rows.withColumns({KEY: sql.col(PLACE), GROUP: sql.col(PLACE)})
        rows = self.rows.withColumn(KEY, sql.xxhash64(*map(self._key_text, self.head.key)))
        return grouped(rows.withColumn(GROUP, sql.col(KEY)))

    @cached_property
    def first_rows(self) -> GridDataset:
        """As many as one machine looks at to tell what a column is."""
        with explained():
            return self.reader.read(self.rows.limit(SAMPLE_ROWS).toArrow()).data

    @property
    def blocks(self) -> Blocks[Block]:
        return self.blocks_read_by(self.reader)

    def blocks_read_by(self, reader: Reader) -> Blocks[Block]:
        return Blocks(self.keyed, partial(reader.blocks, size=BLOCK_BYTES))

    @property
    def rank(self) -> Column:
        """Orders the baskets of `keyed` at random, and alike for any order or partitioning of the rows."""
        return sql.col(KEY) if self.is_long else sql.xxhash64(*(sql.col(name).cast("string") for name in self.columns))

    def sample(self, size: int) -> DataFrame:
        """The `KEY` of so many baskets, the first by `rank`."""
        ranked = self.keyed.select(KEY, self.rank.alias(GROUP))
        return (ranked.distinct() if self.is_long else ranked).orderBy(GROUP, KEY).limit(size).select(KEY)

    def holding(self, rows: DataFrame) -> "Table":
        """Other rows, read in the same way."""
        return replace(self, rows=rows)

    def _key_text(self, index: int) -> Column:
        """The same wherever the reader sees one key. A clash of hashes only brings two baskets into one block."""
        if isinstance(self.rows.schema[index].dataType, IntegralType):
            return sql.col(column_at(index)).cast("string")
        return mapped(index, _key_texts, "string")


def mapped(index: int, function: Callable[[pa.Array], pa.Array], kind: DataType | str) -> Column:
    """What Python makes of one of the user's columns, a batch at a time."""

    def hinted(cells: pa.Array) -> pa.Array:  # Spark tells the kind of function from its hints.
        return function(cells)

    column: Column = sql.arrow_udf(hinted, kind)(column_at(index))
    return column


def grouped(rows: DataFrame) -> DataFrame:
    """Stored, with the rows of each `GROUP` together."""
    return pinned(rows.repartition(GROUP).sortWithinPartitions(GROUP), eager=False)


def _key_texts(cells: pa.Array) -> pa.Array:
    column = column_of(pl.Series(cells))
    return pa.array(map(plain_key, column.values), pa.string()).take(column.codes)
