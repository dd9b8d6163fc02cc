"""Columns from Polars series. Polars numbers and parses the values, so few of them become Python objects."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from unmine.io.grid import SAMPLE_ROWS, Cell, Column, Grid, as_number, cell_text, column_names
from unmine.model.arrays import Floats, Ints

_SHORTEST_RUN = 4
_UNTIDY = r"[^ -~]|^ | $"
"""Matches all the text that `cell_text` could change."""


class PolarsGrid(Grid):
    """The reading half of any container whose columns Polars holds."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.height, self.details = frame, frame.height, {}
        self.names = column_names([cell_text(name) for name in frame.columns])

    def column(self, index: int) -> Column:
        return column_of(self.frame.to_series(index))

    def texts(self, index: int, rows: Ints, column: Column | None = None) -> list[str]:
        part = column_of(self.frame.to_series(index).gather(rows))
        texts: list[str] = np.array(part.values, object)[part.codes].tolist()
        return texts

    def value(self, cell: Cell) -> Any:
        value = self.frame.item(int(cell.row), cell.column)
        return value.to_list() if isinstance(value, pl.Series) else value

    def sample(self) -> list[list[str]]:
        return [[cell_text(value) for value in row] for row in self.frame.head(SAMPLE_ROWS).rows()]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        series = self.frame.to_series(index)
        if series.dtype != pl.List:
            return None
        rows, elements = flattened(series)
        return rows, column_of(elements)


def flattened(lists: pl.Series) -> tuple[Ints, pl.Series]:
    """The row of each element of some lists, and the elements."""
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), lists.list.len().fill_null(0).to_numpy())
    return rows, lists.explode(empty_as_null=False, keep_nulls=False)


def series_like(series: pl.Series, values: list[Any]) -> pl.Series:
    """New cells for a column, in its type."""
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        values = list(map(as_number, values))
    return pl.Series(values, strict=False).cast(series.dtype)


def column_of(series: pl.Series) -> Column:
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Null):
        return Column.of_values(map(cell_text, series.to_list()))
    if _is_in_runs(series):  # As a basket's key, date and customer are. Only the first of each run need be looked up.
        runs = series.rle()
        column = column_of(runs.struct.field("value"))
        return replace(column, codes=np.repeat(column.codes, runs.struct.field("len").to_numpy()))
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        codes, spellings = factorize(series)
        return text_column(codes, spellings, spellings)
    if series.dtype.is_integer() and len(series) and not series.null_count():
        whole = series.to_numpy()
        if series.is_sorted():  # As keys usually are, though some may be missing.
            is_new = np.append(True, whole[1:] != whole[:-1])
            codes = is_new.astype(np.int32)
            codes[0] = 0
            return _column(np.cumsum(codes, out=codes, dtype=np.int32), pl.Series(whole[is_new]))
        low, high = int(whole.min()), int(whole.max())
        if high - low < len(whole) and high < 2**62:
            codes = np.subtract(whole, low, dtype=np.int64).astype(np.int32)
            return _column(codes, pl.int_range(low, high + 1, eager=True).cast(series.dtype))
    series = series.fill_nan(None) if series.dtype.is_float() else series
    values = series.drop_nulls().unique().sort()
    numbered = series.replace_strict(
        values, pl.int_range(1, len(values) + 1, eager=True), default=0, return_dtype=pl.Int32
    )
    return _column(numbered.to_numpy(writable=True), pl.concat([series.clear(1), values]))


def _is_in_runs(series: pl.Series) -> bool:
    """Whole numbers without gaps are coded faster as they are."""
    if len(series) < SAMPLE_ROWS or (series.dtype.is_integer() and not series.null_count()):
        return False
    return _SHORTEST_RUN * len(series.head(SAMPLE_ROWS).rle()) < SAMPLE_ROWS


def factorize(texts: pl.Series) -> tuple[Ints, pl.Series]:
    """Each text as a position among the distinct ones, and those."""
    texts = texts.cast(pl.String).fill_null("")
    codes = texts.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy().astype(np.int32)
    examples = np.zeros(codes.max(initial=-1) + 1, np.int64)  # Polars would list its categories one by one in Python.
    examples[codes] = np.arange(len(codes))
    return codes, texts.gather(examples)


def text_column(codes: Ints, spellings: pl.Series, texts: pl.Series) -> Column:
    """From codes into distinct `spellings`, and the text that each stands for. Those with one text are merged."""
    if len(untidy := texts.str.contains(_UNTIDY).arg_true()):
        texts = texts.clone().scatter(untidy, [cell_text(text) for text in texts.gather(untidy).to_list()])
    if not texts.equals(spellings):
        merged, texts = factorize(texts)
        codes = merged[codes]
    return Column(codes, (texts == "").to_numpy(), texts.to_list, lambda: _numbers(texts), texts)


def _column(codes: Ints, values: pl.Series) -> Column:
    empty = values.is_null().to_numpy()
    return Column(codes, empty, lambda: _spelt(values), lambda: _numbers(values), values)


def _spelt(values: pl.Series) -> list[str]:
    """The `cell_text` of each. Polars spells whole numbers and whole seconds as Python does, and far faster."""
    if values.dtype.is_integer():
        return values.cast(pl.String).fill_null("").to_list()
    if isinstance(values.dtype, pl.Datetime) and not values.dtype.time_zone and not values.dt.nanosecond().max():
        return values.dt.to_string("%Y-%m-%d %H:%M:%S").fill_null("").to_list()
    return [cell_text(value) for value in values.to_list()]


def _numbers(values: pl.Series) -> Floats:
    if values.dtype.is_integer():
        return values.to_numpy().astype(np.float64)
    if values.dtype == pl.String:
        values = values.str.replace(",", ".", literal=True)
    elif not values.dtype.is_numeric():
        return np.full(len(values), np.nan)
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)
