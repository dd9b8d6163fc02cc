"""The columns' roles, from a sample of whole baskets; and row numbers, which only the whole data shows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as sql

from unmine.io.containers.series import column_of, series_like
from unmine.io.derived.counters import Counter
from unmine.io.derived.recompute import cannot_release
from unmine.io.derived.statistics import commonest, share
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.schema import Kind, Role, Schema
from unmine.model.arrays import Floats
from unmine.spark.reader import KEY, PLACE
from unmine.spark.table import Table, mapped

SAMPLE_BASKETS = 2000
_MOST, _NEARLY_ALL = 0.6, 0.9
_COUNT_ERROR = 0.02
"""Of the estimate of a column's distinct numbers."""
_DENSE = 0.5
"""The share of the numbers in its range that a column must use for a new gap in them to be seen."""


@dataclass(frozen=True)
class RowNumber:
    """A column that counts through all the data. Any block can close it up, given the numbers that go."""

    counter: Counter
    width: int
    """The digits that it is padded to with zeros."""

    def numbers(self, cells: pa.Array | pa.ChunkedArray) -> Floats:
        column = column_of(pl.Series(cells))
        return self.counter.split(column.values)[0][column.codes]

    def closed_up(self, gone: Floats, cells: pa.Array) -> pa.Array:
        """Each number falls by a step for each lower one that is `gone`, which is sorted. So old gaps stay."""
        series = pl.Series(cells)
        column, numbers = column_of(series), self.numbers(cells)
        shifts = self.counter.step * np.searchsorted(gone, np.nan_to_num(numbers, nan=-1))
        rows = np.flatnonzero(shifts)
        changes = zip(column.codes[rows].tolist(), (numbers - shifts)[rows].tolist(), strict=True)
        texts = [self.counter.respell(column.values[code], number, self.width) for code, number in changes]
        picks = np.arange(len(series))
        picks[rows] = len(series) + np.arange(len(rows))
        return pl.concat([series, series_like(series, texts)]).gather(picks).to_arrow().cast(cells.type)


class Roles(NamedTuple):
    schema: Schema
    """What is applied to the edited baskets. It has no counter for any of the `row_numbers`."""
    row_numbers: dict[int, RowNumber]


def infer_roles(table: Table) -> Roles:
    """The same for any order or partitioning of the baskets."""
    if len(table.columns) == 1 + table.is_long:  # There is only the item, and any key.
        return Roles(table.head.schema, {})
    rows = table.keyed.join(sql.broadcast(table.sample(SAMPLE_BASKETS)), KEY, "semi").select(*table.keyed.columns)
    sample = table.reader.read(rows.toArrow().sort_by(PLACE))
    data, is_whole = sample.data, len(sample.rows[KEY].unique()) < SAMPLE_BASKETS
    roles, found = dict(data.schema.roles), {}
    for index, role in data.schema.roles.items():
        if role.kind == Kind.DROPPED:
            roles[index] = replace(role, counter=None)
        elif (counter := _may_count(data, index, role, is_whole)) and (
            number := _confirmed(table, data, index, counter)
        ):
            found[index], roles[index] = number, Role(Kind.DERIVED, "a row number", travels=False)
    return Roles(replace(data.schema, roles=roles), found)


def _may_count(sample: GridDataset, index: int, role: Role, is_whole: bool) -> Counter | None:
    """How a column might count beyond one basket. In a sample, a row number looks like any serial or unique one."""
    if role.counter:
        return (
            role.counter if role.counter.scope is not None or not _starts_alike(sample, index, role.counter) else None
        )
    is_key = role.kind == Kind.KEY and sample.options.layout == "long"
    if is_whole or is_key or role.rules or index in sample.untouched or role.kind in (Kind.ITEM, Kind.TIME):
        return None
    counter = Counter("last")
    numbers = counter.split(sample.grid.column(index).values)[0]
    return counter if len(np.unique(numbers[~np.isnan(numbers)])) >= _NEARLY_ALL * sample.grid.height else None


def _starts_alike(sample: GridDataset, index: int, counter: Counter) -> bool:
    """Whether a counter begins again in each basket."""
    column, rows = sample.grid.column(index), sample.rows_by_key()
    numbers = counter.split(column.values)[0][column.codes[rows.indices]]
    starts = np.fmin.reduceat(numbers, rows.indptr[:-1][rows.lengths > 0])
    return share(starts == commonest(starts)) > _MOST


def _confirmed(table: Table, sample: GridDataset, index: int, counter: Counter) -> RowNumber | None:
    """Stops at a counter that is more than one even series, such as one for each store."""
    texts = sample.grid.column(index).values
    numbers = counter.split(texts)[0]
    step = max(1, int(np.gcd.reduce(np.diff(numbers[~np.isnan(numbers)]).astype(np.int64))))
    found = RowNumber(replace(counter, step=step), counter.padding(texts[int(np.nanargmin(numbers))]))
    count, distinct, span = (
        table.rows.select(_numbers(found, index).alias("n")).agg(*_figures(sql.col("n"))).collect()[0]
    )
    is_unique, is_dense = distinct >= _NEARLY_ALL * count, distinct * step >= _DENSE * span
    if not sample.schema.roles[index].counter:
        return found if is_unique and is_dense else None
    if not is_unique or not (is_dense or counter.step == step):
        raise cannot_release(sample.grid.names[index], "counts rows in a way that cannot be closed up on Spark")
    return found


def _numbers(number: RowNumber, index: int) -> Column:
    return mapped(index, lambda cells: pa.array(number.numbers(cells), from_pandas=True), "double")


def _figures(numbers: Column) -> list[Column]:
    return [sql.count(numbers), sql.approx_count_distinct(numbers, _COUNT_ERROR), sql.max(numbers) - sql.min(numbers)]
