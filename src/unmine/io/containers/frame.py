"""What pandas and Polars frames share as grids: being written to a file."""

from pathlib import Path

import polars as pl

from unmine.errors import InputError
from unmine.io.containers.delimited import Delimited
from unmine.io.containers.text import TextFile
from unmine.io.grid import Grid


class Frame(Grid):
    """A frame is written as Parquet or CSV, by the file's ending."""

    containers: tuple[str, ...] = ("text", "Parquet")

    def reopen(self, path: Path) -> Grid:
        from unmine.io.containers.parquet import Parquet  # Arrow is slow to import.

        return Parquet(path) if is_parquet(path) else Delimited(TextFile(path, "utf-8"), _separator(path), True)


def write_csv(grid: Grid, path: Path) -> None:
    """Write the text of each cell, so that the file has the frame's items."""
    if any(grid.lists(index) for index in range(len(grid.names))):
        raise InputError("A column of lists cannot go into a CSV file. Name a .parquet file.", "output")
    columns = {}
    for index, name in enumerate(grid.names):
        column = grid.column(index)
        columns[name] = pl.Series([value or None for value in column.values], dtype=pl.String).gather(column.codes)
    text = pl.DataFrame(columns).write_csv(separator=_separator(path))
    TextFile(path, "utf-8").write_like(path, [text.encode()])


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.suffixes else ","
