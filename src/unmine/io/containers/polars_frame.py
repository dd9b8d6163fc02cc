"""A Polars frame as a grid."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unmine.io.containers.frame import Frame, is_parquet
from unmine.io.grid import SAMPLE_ROWS, Cell, Column, Patch, cell_text, column_names
from unmine.model.arrays import Floats, Ints


def _coded(series: pl.Series) -> Column:
    """Number the distinct values without making Python objects of them."""
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Null):
        return Column.of(np.arange(len(series)), [cell_text(value) for value in series.to_list()])
    if series.dtype.is_integer() and len(series) and not series.null_count():
        whole = series.to_numpy()
        low, high = int(whole.min()), int(whole.max())
        if high - low < len(whole) and high < 2**62:
            codes = np.subtract(whole, low, dtype=np.int64).astype(np.int32)
            return _over(codes, pl.int_range(low, high + 1, eager=True))
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        categories = pl.Categories.random()
        coded = series.cast(pl.String).fill_null("").cast(pl.Categorical(categories))
        values = categories.to_series().fill_null("")
        if (values.str.strip_chars() != values).any():
            return _coded(series.cast(pl.String).str.strip_chars())
        return _over(coded.to_physical().to_numpy().astype(np.int32), values)
    series = series.fill_nan(None) if series.dtype.is_float() else series
    values = series.drop_nulls().unique().sort()
    codes = series.replace_strict(
        values, pl.int_range(1, len(values) + 1, eager=True), default=0, return_dtype=pl.Int32
    )
    return _over(codes.to_numpy(writable=True), pl.concat([series.clear(1), values]))


def _over(codes: Ints, values: pl.Series) -> Column:
    def parse() -> Floats:
        numbers = values.str.replace(",", ".") if values.dtype == pl.String else values
        if values.dtype == pl.String or values.dtype.is_numeric():
            return numbers.cast(pl.Float64, strict=False).to_numpy()
        return np.full(len(values), np.nan)

    empty = values == "" if values.dtype == pl.String else values.is_null()
    return Column(codes, empty.to_numpy(), lambda: [cell_text(value) for value in values.to_list()], parse)


class PolarsFrame(Frame):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.height, self.details = frame, frame.height, {}
        self.names = column_names([cell_text(name) for name in frame.columns])

    def column(self, index: int) -> Column:
        return _coded(self.frame.to_series(index))

    def value(self, cell: Cell) -> Any:
        value = self.frame.item(int(cell.row), cell.column)
        return value.to_list() if isinstance(value, pl.Series) else value

    def sample(self) -> list[list[str]]:
        return [[cell_text(value) for value in row] for row in self.frame.head(SAMPLE_ROWS).rows()]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        series = self.frame.to_series(index)
        if series.dtype != pl.List:
            return None
        lengths = series.list.len().fill_null(0).to_numpy()
        elements = series.explode(empty_as_null=False, keep_nulls=False)
        return np.repeat(np.arange(self.height, dtype=np.int32), lengths), _coded(elements)

    def released(self, patch: Patch) -> Any:
        return self._edited(patch)

    def _edited(self, patch: Patch) -> pl.DataFrame:
        columns = []
        for index, series in enumerate(self.frame):
            if index not in patch.dropped:
                values = list(self._new_values(patch, index, series.dtype.is_numeric() or series.dtype == pl.Boolean))
                whole = pl.concat([series, pl.Series(values, strict=False).cast(series.dtype)]) if values else series
                columns.append(whole.gather(patch.picks(index, self.height)))
        return pl.DataFrame(columns)

    def write(self, patch: Patch, path: Path) -> None:
        if is_parquet(path):
            self._edited(patch).write_parquet(path)
        else:
            self._write_csv(PolarsFrame(self._edited(patch)), path)
