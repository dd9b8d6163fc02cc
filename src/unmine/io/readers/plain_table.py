"""Reading a small table that holds no baskets, such as a catalog."""

import os

from unmine.errors import InputError
from unmine.io.containers.file_kind import check_kind, existing_file
from unmine.io.containers.frame_library import frame_grid, frame_library
from unmine.io.containers.text import TextFile
from unmine.io.grid import Grid
from unmine.io.inference.layout import sample_rows, title_rows
from unmine.io.inference.separators import find_separator
from unmine.options import ReadOptions


def read_table(data: object, field: str) -> Grid:
    """A file or frame with a header, as plain rows and columns."""
    from unmine.io.containers.delimited import Delimited
    from unmine.io.containers.parquet import Parquet
    from unmine.io.containers.workbook import Workbook
    from unmine.io.containers.xlsx import Sheet

    if frame_library(data):
        return frame_grid(data)
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Give {field} as a file or a frame, not a {type(data).__name__}.", field)
    check_kind(path := existing_file(data, field))
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return Workbook(Sheet(path), lambda rows: (title_rows(rows, ReadOptions(header=True)), True))
    if path.suffix.lower() in (".parquet", ".pq"):
        return Parquet(path)
    sample = (file := TextFile(path)).sample()
    if not sample.strip():
        raise InputError(f"{path} is empty.", field)
    rows, lines = sample_rows(sample, separator := find_separator(sample, None).replace(" ", ","))
    grid = Delimited(file, separator, True, lines[title_rows(rows, ReadOptions(header=True))])
    grid.check_width()
    return grid
