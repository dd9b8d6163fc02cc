"""The rows of a database's table or query as a grid. Its release is new, so nothing else in the database can leak."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import compute, parquet

from unmine.errors import InputError
from unmine.io.containers.delimited import Delimited
from unmine.io.containers.parquet import Parquet
from unmine.io.containers.series import PolarsGrid
from unmine.io.containers.text import TextFile
from unmine.io.grid import Cell, Grid, Patch, as_number, cell_text, column_names, listed
from unmine.io.sources import duck
from unmine.io.sources.databases import file_engine, open_database
from unmine.io.sources.fields import Field, InexactError, is_same
from unmine.io.sources.locations import ENDINGS
from unmine.io.sources.tables import QUERY_TABLE, Snapshot
from unmine.options import ReadOptions

_CSV = (".csv", ".tsv", ".csv.gz", ".tsv.gz")


class DatabaseTable(PolarsGrid):
    """The ending of the release's name says which of the `containers` it is."""

    containers = ("SQLite", "DuckDB", "Parquet", "text")

    def __init__(self, snapshot: Snapshot, path: Path | None, details: dict[str, Any]) -> None:
        self._fields, self._engine = snapshot.fields, details["format"]
        self._table = snapshot.table.name if snapshot.table else QUERY_TABLE
        super().__init__(pl.DataFrame({str(index): field.series() for index, field in enumerate(self._fields)}))
        self.names = column_names([cell_text(field.name) for field in self._fields])
        self.path, self.details = path, details
        self.notes = ["The release holds these rows alone: no other table, and no key, index or default."]
        if texts := [f"{field.name} ({field.as_text})" for field in self._fields if field.as_text]:
            self.notes.append(f"Released as text, where the release lacks their type: {listed(texts)}.")

    def _kind(self, path: Path) -> str:
        name = path.name.lower()
        if name.endswith(_CSV):
            return "CSV"
        if (kind := ENDINGS.get(path.suffix.lower(), "")) in self.containers:
            return kind
        if name.endswith(".db") or (self.path and path.suffix == self.path.suffix):
            return "DuckDB" if self._engine == "DuckDB" else "SQLite"
        fault = f"{path.name} does not say what kind of file the release is"
        raise InputError(f"{fault}. End its name in .sqlite, .duckdb, .parquet or .csv.", "output")

    def reopen(self, path: Path) -> Grid:
        if (kind := self._kind(path)) == "CSV":
            return Delimited(TextFile(path, "utf-8"), _separator(path), True)
        return Parquet(path) if kind == "Parquet" else open_database(path, kind, ReadOptions())

    def write(self, patch: Patch, path: Path) -> None:
        kind = self._kind(path)
        try:
            fields = [self._released(patch, index) for index in range(len(self.names)) if index not in patch.dropped]
            if kind in ("CSV", "Parquet"):
                (_write_csv if kind == "CSV" else _write_parquet)(fields, path)
            else:
                file_engine(kind).write(fields, self._table, path)
        except InexactError as error:
            raise InputError(
                f"The column {error} cannot be written to {kind} with exactly its values and type. Leave it out with "
                "--drop-column, cast it to text in a --query, or give the release another ending.",
                "drop_column",
            ) from None

    def _released(self, patch: Patch, index: int) -> Field:
        field, new = self._fields[index], patch.cells.get(index, {})
        picks = patch.copies.get(index, patch.order).astype(np.int64)
        if self._engine == "SQLite" and new:
            return field.with_cells(self._sqlite_cells(index, picks.tolist(), new))
        sources: dict[int | None, dict[int, Any]] = defaultdict(dict)
        for row, cell in new.items():
            sources[cell.column if isinstance(cell, Cell) else None][row] = cell
        values = field.values
        try:
            for source, cells in sources.items():
                if source is None:
                    more = pa.chunked_array([_made(list(cells.values()), values.type)])
                else:
                    more = self._fields[source].values.take([cell.row for cell in cells.values()])
                picks[list(cells)] = len(values) + np.arange(len(cells))
                values = pa.chunked_array([*values.chunks, *more.cast(values.type).chunks])
            return _without_lost_labels(field, replace(field, values=values.take(picks)))
        except pa.ArrowException:
            raise InexactError(field.name) from None

    def _sqlite_cells(self, index: int, picks: list[int], new: dict[int, Any]) -> list[Any]:
        """A copy keeps its own type, and new text takes that of the cell that it replaces."""
        copied = {index, *(cell.column for cell in new.values() if isinstance(cell, Cell))}
        columns = {column: self._fields[column].cells() for column in copied}
        cells = [columns[index][row] for row in picks]
        usual = next((cell for cell in columns[index] if cell is not None), "")
        whole = {type(cell) for cell in columns[index] if isinstance(cell, int | float) and cell % 1 == 0}
        for row, cell in new.items():
            old = usual if cells[row] is None else cells[row]
            cells[row] = columns[cell.column][cell.row] if isinstance(cell, Cell) else _like(old, cell, whole)
        return cells


def _like(old: Any, new: Any, whole: set[type]) -> Any:
    """`whole` has the types in which the column stores whole numbers. One in another type would show an edit."""
    if isinstance(new, bytes) or not (text := new if isinstance(new, str) else cell_text(new)):
        return new if isinstance(new, bytes) else None
    if not isinstance(old, int | float) or math.isnan(amount := as_number(text)):
        return text
    kind = next(iter(whole)) if len(whole) == 1 else type(old)
    return int(amount) if kind is not float and amount == int(amount) else float(amount)


def _made(cells: Sequence[Any], kind: Any) -> Any:
    """Arrow casts text only if nothing is lost, so new cells go as text where they can."""
    if pa.types.is_nested(kind) or any(isinstance(cell, bytes) for cell in cells):
        return pa.array(cells, kind)
    return pa.array([(cell if isinstance(cell, str) else cell_text(cell)) or None for cell in cells], pa.string())


def _without_lost_labels(original: Field, release: Field) -> Field:
    """A label of an ENUM that only removed rows had would name them."""
    if not (kind := original.declared.get(duck.NAME, "")).startswith("ENUM"):
        return release
    if lost := _labels(original.values) - _labels(release.values):
        return replace(release, declared={duck.NAME: duck.without_labels(kind, lost)})
    return release


def _labels(values: Any) -> set[str]:
    if pa.types.is_nested(values.type):
        return _labels(compute.list_flatten(values))
    return set(values.unique().to_pylist())


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.name.lower() else ","


def _write_csv(fields: Sequence[Field], path: Path) -> None:
    """NULL is an empty cell, and empty text is one in quotes."""
    frame = pl.DataFrame({field.name: pl.Series(field.texts(), dtype=pl.String) for field in fields})
    TextFile(path, "utf-8").write_like(path, [frame.write_csv(separator=_separator(path)).encode()])


def _write_parquet(fields: Sequence[Field], path: Path) -> None:
    table = pa.table({field.name: field.typed() for field in fields})
    parquet.write_table(table, path)
    with parquet.ParquetFile(path) as written:
        for name, wanted, found in zip(table.column_names, table, written.read(), strict=True):
            if not is_same(wanted, found):
                raise InexactError(name)
