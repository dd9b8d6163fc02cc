"""Rows of totals at the end of the data, or of a folder's files. One machine's code tells them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import functions as sql

from unmine.io.inference.totals import LAST_ROWS, total_rows
from unmine.model.arrays import Ints
from unmine.spark.blocks import Batches
from unmine.spark.reader import PLACE, Reader
from unmine.spark.session import pinned
from unmine.spark.table import Table

_FILE, _END = "file", "end"


def without_totals(table: Table) -> tuple[Table, int]:
    """The other rows, and the number left out."""
    reader = table.reader
    endings = [(ending, places) for ending in _endings(table) if len(places := _total_places(reader, ending))]
    if not endings:
        return table, 0
    known = np.concatenate([places for _, places in endings])
    rows = pinned(table.rows.mapInArrow(partial(_other_rows, reader, endings[0][0], known), table.rows.schema))
    return table.holding(rows), table.rows.count() - rows.count()


def _endings(table: Table) -> list[pa.Table]:
    """The last rows of each file."""
    rows = table.rows.withColumn(_FILE, sql.input_file_name() if table.reader.path else sql.lit(""))
    ends = sql.broadcast(rows.groupBy(_FILE).agg(sql.max(PLACE).alias(_END)))
    last = rows.join(ends, _FILE).where(sql.col(PLACE) > sql.col(_END) - LAST_ROWS).select(*table.rows.columns, _END)
    found = last.toArrow().sort_by(PLACE)
    runs = pl.Series(found[_END]).rle().struct["len"].to_numpy()
    return [found.slice(end - size, size).drop_columns(_END) for end, size in zip(np.cumsum(runs), runs, strict=True)]


def _total_places(reader: Reader, rows: pa.Table) -> Ints:
    places: Ints = rows[PLACE].to_numpy()[total_rows(reader.grid(rows), reader.options)]
    return places


def _other_rows(reader: Reader, ending: pa.Table, known: Ints, batches: Batches) -> Iterator[pa.RecordBatch]:
    """Subtotals are told by the way that the data ends, so each batch is read as if it ended so too."""
    for batch in batches:
        rows = pa.concat_tables([pa.table(batch).cast(ending.schema), ending])
        yield batch.filter(~np.isin(batch[PLACE].to_numpy(), np.append(known, _total_places(reader, rows))))
