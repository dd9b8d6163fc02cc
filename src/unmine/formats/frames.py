"""Polars and pandas frames, and Parquet files, as grids."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.formats.delimited import Delimited
from unmine.formats.grid import SAMPLE_ROWS, Cell, Column, Grid, Patch, cell_text, column_names, number
from unmine.formats.memory import require_memory_for_rows
from unmine.formats.text import TextFile
from unmine.model.arrays import Floats, Ints

MAX_CELLS = 2**31 - 1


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
    codes = series.rank("dense").fill_null(0).to_numpy().astype(np.int32)
    return _over(codes, pl.concat([series.clear(1), series.drop_nulls().unique().sort()]))


def _over(codes: Ints, values: pl.Series) -> Column:
    def parse() -> Floats:
        numbers = values.str.replace(",", ".") if values.dtype == pl.String else values
        if values.dtype == pl.String or values.dtype.is_numeric():
            return numbers.cast(pl.Float64, strict=False).to_numpy()
        return np.full(len(values), np.nan)

    empty = values == "" if values.dtype == pl.String else values.is_null()
    return Column(codes, empty.to_numpy(), lambda: [cell_text(value) for value in values.to_list()], parse)


class _Frame(Grid):
    """A frame is written as Parquet or CSV, by the file's ending."""

    containers: tuple[str, ...] = ("text", "Parquet")

    def _new_values(self, patch: Patch, index: int, numeric: bool) -> Iterator[Any]:
        for value in patch.cells.get(index, {}).values():
            if isinstance(value, Cell):
                yield self.value(value)
            elif numeric and isinstance(value, str):
                yield number({"True": "1", "False": "0"}.get(value, value))
            else:
                yield value

    def _write_csv(self, release: Grid, path: Path) -> None:
        if any(release.lists(index) for index in range(len(release.names))):
            raise InputError("A column of lists cannot go into a CSV file. Name a .parquet file.", "output")
        columns = {}
        for index, name in enumerate(release.names):
            column = release.column(index)
            columns[name] = pl.Series([value or None for value in column.values], dtype=pl.String).gather(column.codes)
        text = pl.DataFrame(columns).write_csv(separator=_separator(path))
        TextFile(path, "utf-8").write_like(path, [text.encode()])

    def reopen(self, path: Path) -> Grid:
        return Parquet(path) if _is_parquet(path) else Delimited(TextFile(path, "utf-8"), _separator(path), True)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.suffixes else ","


class PolarsFrame(_Frame):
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
        if _is_parquet(path):
            self._edited(patch).write_parquet(path)
        else:
            self._write_csv(PolarsFrame(self._edited(patch)), path)


class Parquet(PolarsFrame):
    containers = ("Parquet",)

    def __init__(self, path: Path) -> None:
        try:
            scan = pl.scan_parquet(path, glob=False)
            require_memory_for_rows(path, rows := scan.select(pl.len()).collect().item())
            if rows * len(scan.collect_schema()) > MAX_CELLS:
                raise InputError(f"{path} has more than {MAX_CELLS:,} cells.", "data")
            super().__init__(scan.collect())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{path}: this Parquet file cannot be read: {str(error)[:200]}", "data") from None
        self._path = self.path = path
        self.details = {"format": "Parquet"}

    def released(self, patch: Patch) -> None:
        return None

    def write(self, patch: Patch, path: Path) -> None:
        """Polars has fewer types than Parquet, so Arrow puts the original's back."""
        from pyarrow import parquet

        schema = parquet.read_schema(self._path)
        for index in sorted(patch.dropped, reverse=True):
            schema = schema.remove(index)
        metadata = dict(schema.metadata or {})
        if b"pandas" in metadata:
            # A range index is stored as its length, which is the original's number of rows.
            about = json.loads(metadata[b"pandas"])
            about["index_columns"] = [each for each in about["index_columns"] if each in schema.names]
            about["columns"] = [each for each in about["columns"] if each.get("field_name") in schema.names]
            metadata[b"pandas"] = json.dumps(about).encode()
        parquet.write_table(self._edited(patch).to_arrow().cast(schema.with_metadata(metadata)), path)

    def reopen(self, path: Path) -> Grid:
        return Parquet(path)


class PandasFrame(_Frame):
    """One column is looked at a time, so a sparse frame is never made dense."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.height, self.details = frame, len(frame), {}
        self.names = column_names([cell_text(name) for name in frame.columns])

    @staticmethod
    def _factorized(series: Any) -> Column:
        try:
            codes, values = series.factorize()
        except TypeError:  # Lists have no hash.
            codes, values = series.map(cell_text).factorize()
        return Column.of(codes + 1, ["", *map(cell_text, values)])

    def column(self, index: int) -> Column:
        return self._factorized(self.frame.iloc[:, index])

    def value(self, cell: Cell) -> Any:
        return self.frame.iloc[cell.row, cell.column]

    def sample(self) -> list[list[str]]:
        head = self.frame.head(min(SAMPLE_ROWS, 1 + 50_000 // max(len(self.names), 1))).astype(object)
        return [[cell_text(value) for value in row] for row in head.where(head.notna(), None).to_numpy()]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        series = self.frame.iloc[:, index]
        if series.dtype.kind != "O" or not any(isinstance(cell, _LISTS) for cell in series.dropna().head(1)):
            return None
        elements = series.reset_index(drop=True).explode()
        return elements.index.to_numpy(np.int32), self._factorized(elements)

    def released(self, patch: Patch) -> Any:
        import pandas as pd

        release = self.frame.iloc[patch.order].copy()
        for index in patch.touched:
            series = self.frame.iloc[:, index]
            values = list(self._new_values(patch, index, series.dtype.kind in "biuf"))
            gaps = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu" and None in values
            dtype = series.head(1).convert_dtypes().dtype if gaps else series.dtype
            whole = pd.concat([series.astype(dtype), pd.Series(values, dtype=object).astype(dtype)])
            release.isetitem(index, whole.iloc[patch.picks(index, self.height)].array)
        if self.frame.index.equals(pd.RangeIndex(self.height)):
            release = release.reset_index(drop=True)  # A gap would point at an edit.
        return release.iloc[:, [index for index in range(len(self.names)) if index not in patch.dropped]]

    def write(self, patch: Patch, path: Path) -> None:
        release = self.released(patch)
        if not _is_parquet(path):
            self._write_csv(PandasFrame(release), path)
            return
        try:
            release.rename(columns=cell_text).to_parquet(path, index=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"Parquet cannot hold this frame ({str(error)[:100]}). Name a .csv.", "output") from None


_LISTS = (list, tuple, set, frozenset, np.ndarray)
