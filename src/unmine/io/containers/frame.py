"""What data frames share as grids."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.io.containers.delimited import Delimited
from unmine.io.containers.text import TextFile
from unmine.io.grid import Cell, Grid, Patch, number


class Frame(Grid):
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
        import polars as pl

        if any(release.lists(index) for index in range(len(release.names))):
            raise InputError("A column of lists cannot go into a CSV file. Name a .parquet file.", "output")
        columns = {}
        for index, name in enumerate(release.names):
            column = release.column(index)
            columns[name] = pl.Series([value or None for value in column.values], dtype=pl.String).gather(column.codes)
        text = pl.DataFrame(columns).write_csv(separator=_separator(path))
        TextFile(path, "utf-8").write_like(path, [text.encode()])

    def reopen(self, path: Path) -> Grid:
        from unmine.io.containers.parquet import Parquet

        return Parquet(path) if is_parquet(path) else Delimited(TextFile(path, "utf-8"), _separator(path), True)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.suffixes else ","
