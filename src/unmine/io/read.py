"""Reading any input as a `Dataset`: a file, several files, a database, a frame or lists."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.io.conditions import check_all_met
from unmine.io.containers.file_kind import check_kind, existing_file
from unmine.io.containers.frame_library import frame_grid, frame_library
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, check_size
from unmine.io.grid import SAMPLE_ROWS, Grid, cell_text
from unmine.io.inference import misreads
from unmine.io.inference.key_spellings import check_keys_spelt_alike
from unmine.io.layouts.basket_lists import BasketLists
from unmine.io.layouts.sequences.lists import SequenceLists
from unmine.io.positions import check_release_width
from unmine.io.readers.grids import open_grid, open_workbook
from unmine.io.readers.options import REPEATABLE, given_options, refuse, tidied_options
from unmine.io.readers.text import open_text
from unmine.io.sources.databases import engine_of, open_database
from unmine.io.sources.locations import FileSet, located
from unmine.options import ReadOptions

_OLD_OFFICE_MAGIC, _ZIP_MAGIC, _PARQUET_MAGIC = b"\xd0\xcf\x11\xe0", b"PK\x03\x04", b"PAR1"


def read_dataset(data: object, options: ReadOptions, *, proven: bool = False, positions: Sequence[int] = ()) -> Dataset:
    """Read files, a database, a frame or a list of lists. A `Dataset` is read again only if there are new options.

    The options are `proven` if they have read the original of this data, in which edits may have left little.
    `positions` are then the `release_positions` of that original.
    """
    source = _open(located(data), tidied_options(options))
    if positions and (grid := getattr(source, "grid", None)):
        check_release_width(grid, source.options, len(positions))
        grid.number_as(positions)
    where = source.path or "The data"
    if not len(source):
        raise InputError(f"{where} has no baskets: it is empty.", "data")
    check_size(where, len(source.baskets.names), source.baskets.lengths.max())
    if options.bin and source.options.layout != "table":
        raise InputError("--bin needs --layout table.", "bin")
    if source is not data and not proven:
        _review(source)
    return source


def _review(source: Dataset) -> None:
    """Stop if the options cannot be those that were meant, and note what is only unusual."""
    grid: Grid | None = getattr(source, "grid", None)
    if grid:
        check_all_met(grid, source.options.leave_out or ())
    if (grid or source.path) and not source.options.as_read:
        misreads.check_items_meet(source, grid)
        misreads.check_no_joining_sign(source)
        if grid and source.options.layout == "long":
            check_keys_spelt_alike(grid, source.options)
            if source.files:
                from unmine.io.sources.several import check_keys_differ

                check_keys_differ(grid, source.options)
    rows = grid.height if grid and source.options.layout != "long" else len(source)
    source.reading = replace(source.reading, details={**source.reading.details, **misreads.oddities(source, rows)})


def _open(data: Any, options: ReadOptions) -> Dataset:
    if isinstance(data, Dataset):
        merged = replace(data.options, **given_options(options))
        if merged == data.options:
            return data
        if data.path is not None:
            return _open(data.files or data.path, merged)
        if (merged.table, merged.query) != (data.options.table, data.options.query):
            raise InputError("Another --table or --query needs the database, not what was read from it.", "data")
        return data.with_options(merged)
    if engine := engine_of(data):
        refuse(options, ("sheet", "separator", "encoding"), "does not go with a database")
        return open_grid(open_database(data, engine, options), options)
    if isinstance(data, str | os.PathLike):
        data = existing_file(data, "data")
    refuse(options, ("table", "query"), "needs one SQLite or DuckDB file, or a PostgreSQL URL")
    if isinstance(data, FileSet):
        from unmine.io.sources.several import open_several

        return open_several(data, options, _open_member)
    if isinstance(data, Path):
        return _open_file(data, options)
    if frame_library(data):
        return open_grid(frame_grid(data), options)
    if isinstance(data, Iterable):
        refuse(
            options,
            ("basket", "item", "label", "value", "order", "sheet", *REPEATABLE),
            "needs a file or a frame, not lists",
        )
        return _open_lists(data, options)
    raise InputError(f"Cannot read a {type(data).__name__}. Give a path, a frame or a list of baskets.", "data")


def _open_lists(data: Iterable[Any], options: ReadOptions) -> Dataset:
    if options.layout == "sequences":
        return SequenceLists(data, options)
    source = BasketLists(data)
    source.options = ReadOptions(as_read=options.as_read)
    source.first_rows = [list(map(cell_text, row)) for row in source.rows[:SAMPLE_ROWS]]
    return source


def _open_member(path: Path, options: ReadOptions) -> Dataset:
    """One of several files."""
    if engine_of(path):
        raise InputError(f"{path} is a database, which is read alone. Name that one file.", "data")
    return _open_file(existing_file(path, "data"), options)


def _open_file(path: Path, options: ReadOptions) -> Dataset:
    with path.open("rb") as file:
        magic = file.read(5)
    if magic.startswith(_OLD_OFFICE_MAGIC):
        raise InputError(f"{path} is an old or a locked workbook. Save it as xlsx or CSV, with no password.", "data")
    check_kind(path)
    if magic.startswith(_ZIP_MAGIC):
        return open_workbook(path, options)
    refuse(options, ["sheet"], "needs a workbook")
    if magic.startswith(_PARQUET_MAGIC) and not magic[4:].isalnum():
        from unmine.io.containers.batched_parquet import parquet_grid

        return open_grid(parquet_grid(path, bool(options.item) and options.layout in (None, "long")), options)
    return open_text(TextFile(path, options.encoding), options)
