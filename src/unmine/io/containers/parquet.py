"""A Parquet file as a grid. Arrow, which has all of Parquet's types, carries the values; Polars only reads them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import compute, parquet

from unmine.errors import InputError
from unmine.io.containers.series import PolarsGrid, series_like
from unmine.io.grid import Cell, Grid, Patch, cell_text, column_names, listed, not_carried
from unmine.io.limits import require_memory_for_rows

MAX_CELLS = 2**31 - 1
_TYPE_KEYS = (b"PARQUET:", b"ARROW:", b"_PL_")
"""Metadata that is part of a column's type. Any other may describe the original, and is left out."""
_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
PANDAS_INDEX = "__index_level_0__"
_PANDAS_KEYS = ("column_indexes", "creator", "pandas_version")


class Parquet(PolarsGrid):
    containers = ("Parquet",)

    def __init__(self, path: Path) -> None:
        self._path = self.path = path
        self._table, self._leaves = self._read()
        super().__init__(pl.DataFrame({str(index): series_of(path, each) for index, each in enumerate(self._table)}))
        self.names = column_names([cell_text(name) for name in self._table.column_names])
        self.details = {"format": "Parquet"}
        schema = self._table.schema
        keys = {key for holder in (schema, *schema) for key in holder.metadata or ()}
        if lost := sorted(key.decode(errors="replace") for key in keys if not key.startswith((*_TYPE_KEYS, b"pandas"))):
            self.notes = [f"Left out of the release, as it may describe the original: the metadata {listed(lost)}."]

    def _read(self) -> tuple[Any, list[list[Any]]]:
        return read_table(self._path)

    def reopen(self, path: Path) -> Grid:
        return Parquet(path)

    def write(self, patch: Patch, path: Path) -> None:
        kept = [index for index in range(len(self.names)) if index not in patch.dropped]
        columns = {index: self._released(patch, index, self._table.column) for index in kept}
        release = pa.table(list(columns.values()), self._schema(columns))
        parquet.write_table(release, path, use_deprecated_int96_timestamps=self._has_only_int96)
        for index, found, leaves in zip(kept, *read_table(path), strict=True):
            self._check_column(index, columns[index], found, leaves)

    def _schema(self, columns: Mapping[int, Any]) -> Any:
        """That of a release with these columns."""
        schema = pa.schema([_bare(self._table.field(index), column) for index, column in columns.items()])
        return schema.with_metadata(about) if (about := _pandas_metadata(self._table.schema, schema)) else schema

    @property
    def _has_only_int96(self) -> bool:
        return {leaf.physical_type for leaf in chain(*self._leaves) if _logical_type(leaf) == "TIMESTAMP"} == {"INT96"}

    def _released(self, patch: Patch, index: int, original: Callable[[int], Any]) -> Any:
        """`original` gives each column. A cell that is copied never leaves Arrow, so it stays exact."""
        column = original(index)
        if _is_concatenated_index(self._table.column_names, index, column):
            return pa.chunked_array([np.arange(len(patch.order))]).cast(column.type)
        picks = patch.copies.get(index, patch.order).astype(np.int64)
        sources: dict[int | None, dict[int, Any]] = defaultdict(dict)
        for row, new in patch.cells.get(index, {}).items():
            sources[new.column if isinstance(new, Cell) else None][row] = new
        with self._carrying(index):
            for source, cells in sources.items():
                if source is None:
                    values = series_like(self.frame.to_series(index), list(cells.values()))
                    more = pa.nulls(len(cells)) if values.is_null().all() else values.to_arrow()
                else:
                    more = take(original(source), [cell.row for cell in cells.values()]).combine_chunks()
                picks[list(cells)] = len(column) + np.arange(len(cells))
                column = pa.chunked_array([*column.chunks, _cast(more, column.type)])
            return _without_lost_categories(column, take(column, picks))

    @contextmanager
    def _carrying(self, index: int) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
            raise not_carried(self._path, self.names[index]) from None

    def _check_column(self, index: int, wanted: Any, found: Any, leaves: list[Any]) -> None:
        """Refuse a written column that has other values or another type than it should."""
        same_types = list(map(_logical_type, self._leaves[index])) == list(map(_logical_type, leaves))
        if not (same_types and _is_same(wanted, found)):
            raise not_carried(self._path, self.names[index])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeError, OverflowError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: this Parquet file cannot be read: {cause}", "data") from None


@contextmanager
def open_parquet(path: Path, **options: Any) -> Iterator[Any]:
    """Arrow would otherwise read ahead, and keep, all that it is asked for."""
    with (
        _reading(path),
        parquet.ParquetFile(path, coerce_int96_timestamp_unit="us", pre_buffer=False, **options) as file,
    ):
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise InputError(f"{path} has more than {MAX_CELLS:,} cells.", "data")
        yield file


def read_table(path: Path, names: list[str] | None = None) -> tuple[Any, list[list[Any]]]:
    """All the columns or the named ones, and the `leaves_of` each."""
    with open_parquet(path) as file:
        require_memory_for_rows(path, file.metadata.num_rows, batched=bool(names))
        table, leaves = file.read(names), leaves_of(file)
        if names:
            leaves = [leaves[file.schema_arrow.get_field_index(name)] for name in table.column_names]
        for index, parts in enumerate(leaves):
            if any(leaf.physical_type == "INT96" for leaf in parts):
                column = _int96(path, table.field(index).name, table.column(index))
                table = table.set_column(index, table.field(index).with_type(column.type), column)
    return table, leaves


def leaves_of(file: Any) -> list[list[Any]]:
    """For each column, Parquet's own description of its leaves."""
    remaining = iter(list(file.schema))
    return [list(islice(remaining, _leaf_count(kind))) for kind in file.schema_arrow.types]


def series_of(path: Path, column: Any) -> pl.Series:
    with _reading(path):
        return _series(column)


def _leaf_count(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(child).type) for child in range(kind.num_fields)) or 1


def _int96(path: Path, name: str, micro: Any) -> Any:
    """INT96 has nanoseconds in any year. Arrow has either those or the years after 2262."""
    nano = parquet.read_table(path, columns=[name], coerce_int96_timestamp_unit="ns")[name]
    if micro.cast(nano.type, safe=False).equals(nano):
        return micro
    if nano.cast(micro.type, safe=False).equals(micro):
        return nano
    raise InputError(f"{path}: {name} has both nanoseconds and far dates. Save it in microseconds.", "data")


def _series(column: Any) -> pl.Series:
    """The column for reading. Polars lacks extension types and zones such as +05:30."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return _series(column.cast(kind.storage_type))
    if pa.types.is_timestamp(kind) and kind.tz and kind.tz[0] in "+-":
        return _series(compute.local_timestamp(column))
    if any(mark in str(kind) for mark in ("extension<", "tz=+", "tz=-", "decimal256")):
        return pl.Series([cell_text(value) for value in column.to_pylist()], dtype=pl.String)
    return _within_python_years(pl.Series(column))


def _within_python_years(series: pl.Series) -> pl.Series:
    """Databases write "for ever" as a date that Python cannot hold. It is read as the last one that it can."""
    if series.dtype == pl.Date:
        return series.clip(date.min, date.max)
    if not isinstance(kind := series.dtype, pl.Datetime) or kind.time_unit == "ns":
        return series
    margin = timedelta(days=bool(kind.time_zone))
    first, last = pl.Series([datetime.min + margin, datetime.max - margin]).dt.epoch(kind.time_unit)
    return series.to_physical().clip(first, last).cast(kind)


def _is_concatenated_index(names: list[str], index: int, column: Any) -> bool:
    """Whether it is a pandas index of row numbers that start again, as `concat` leaves them."""
    if names[index] != PANDAS_INDEX or column.type != pa.int64() or "__index_level_1__" in names:
        return False
    numbers = column.to_numpy()
    steps = np.diff(numbers)
    return bool((steps < 0).any() and 2 * (steps == 1).sum() > len(numbers) > len(np.unique(numbers)))


def take(column: Any, rows: Any) -> Any:
    """Arrow cannot take from a view of strings."""
    plain = _VIEWS.get(column.type.id)
    return column.cast(plain).take(rows).cast(column.type) if plain else column.take(rows)


def _cast(values: Any, kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        values = values.cast(kind.value_type).dictionary_encode()
    return values.cast(kind)


def _without_lost_categories(original: Any, release: Any) -> Any:
    """A category that only removed rows had would name them. Ordered ones are a scale, and stay."""
    if not pa.types.is_dictionary(kind := release.type) or kind.ordered:
        return release
    release, before = release.combine_chunks(), original.cast(kind.value_type).unique()
    values = release.dictionary_decode()
    lost = before.filter(compute.invert(compute.is_in(before, values.unique())))
    kept = release.dictionary.filter(compute.invert(compute.is_in(release.dictionary, lost)))
    return pa.chunked_array([pa.DictionaryArray.from_arrays(compute.index_in(values, kept), kept).cast(kind)])


def _is_same(wanted: Any, found: Any) -> bool:
    if pa.types.is_timestamp(wanted.type) and pa.types.is_timestamp(found.type) and wanted.type.tz == found.type.tz:
        found = found.cast(wanted.type)  # INT96 has no unit of its own.
    if wanted.type != found.type:
        return False
    # To Arrow, NaN differs from itself.
    return bool(wanted.equals(found)) or (
        not pa.types.is_temporal(wanted.type) and _series(wanted).equals(_series(found))
    )


def _logical_type(leaf: Any) -> str:
    """Writers differ in whether they mark a plain integer as one."""
    return "TIMESTAMP" if leaf.physical_type == "INT96" else str(leaf.logical_type.type).replace("INT", "NONE")


def _bare(field: Any, column: Any) -> Any:
    """The field with only its type. A cell that --blank empties makes it optional."""
    field = field.with_type(column.type).with_nullable(field.nullable or column.null_count > 0)
    return field.with_metadata(
        {key: text for key, text in (field.metadata or {}).items() if key.startswith(_TYPE_KEYS)}
    )


def _pandas_metadata(original: Any, release: Any) -> dict[str, str] | None:
    """What pandas needs to restore its types: no `attrs`, length of a range index or number of categories."""
    if not (about := original.pandas_metadata):
        return None
    names = set(release.names)
    columns = [each for each in about["columns"] if each.get("field_name") in names]
    for each in columns:
        (each.get("metadata") or {}).pop("num_categories", None)
    index = [each for each in about["index_columns"] if isinstance(each, str) and each in names]
    others = {key: about[key] for key in _PANDAS_KEYS if key in about}
    return {"pandas": json.dumps({"index_columns": index, "columns": columns, **others})}
