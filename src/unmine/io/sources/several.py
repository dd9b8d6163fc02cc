"""Reading several files as one data set. Each is first read alone, so that a fault is named by its file and line."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.parts import Parts
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset
from unmine.io.grid import FILE, SAMPLE_ROWS, Grid, column_names, listed
from unmine.io.inference.layout import sample_rows
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.layouts.basket_files import BasketFiles
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.layouts.keys import read_items, read_keys
from unmine.io.sources.locations import FileSet
from unmine.model.arrays import pair_keys
from unmine.options import ReadOptions
from unmine.runtime.escaping import shell_word

OpenFile = Callable[[Path, ReadOptions], Dataset]
_FEWEST_SHARED = 3
"""Two keys of a file can be baskets that were cut at its ends."""


def open_several(files: FileSet, given: ReadOptions, open_file: OpenFile) -> Dataset:
    """The largest file settles how all are read."""
    largest = max(files.members, key=lambda path: path.stat().st_size)
    key = (given.basket or "").split(",")
    own_key = ",".join(name for name in key if name.strip().casefold() != FILE) or given.basket
    model = open_file(largest, replace(given, basket=own_key))
    options = replace(model.options, encoding=given.encoding, bin=given.bin)
    if isinstance(model, BasketFile):
        options = replace(options, header=given.header)  # As it was given, so that each file's title is noticed.
    others = (path for path in files.members if path != largest and not _has_no_rows(path, model, given))
    read = {largest: model} | {path: open_file(path, options) for path in others}
    parts = [read[path] for path in files.members if path in read]
    for part in parts:
        _check_alike(part, model)
    padding = sorted({mark for part in parts for mark in part.options.no_item or ()})
    options = replace(options, header=model.options.header, no_item=padding or None)
    if isinstance(model, BasketFile):
        source: Dataset = BasketFiles(files, [part for part in parts if isinstance(part, BasketFile)], options)
        source.first_rows, source.first_lines = model.first_rows, model.first_lines
        return source
    assert isinstance(model, GridDataset)
    is_keyed_by_file = own_key != given.basket
    grid = Parts(files, [part.grid for part in parts if isinstance(part, GridDataset)], is_keyed_by_file)
    source = type(model)(grid, replace(options, basket=given.basket) if is_keyed_by_file else options)
    source.first_rows, source.skipped_rows = model.first_rows, [row for part in parts for row in part.skipped_rows]
    return source


def _has_no_rows(path: Path, model: Dataset, given: ReadOptions) -> bool:
    """Whether it is empty, or the model's header alone, as the export of a day without sales is."""
    if not path.stat().st_size:
        return True
    if model.containers == ("Parquet",):
        from pyarrow import ArrowException, parquet

        try:
            return not parquet.read_metadata(path).num_rows
        except (ArrowException, OSError):  # The reader names the fault.
            return False
    if model.containers != ("text",) or not model.path:
        return False
    sample, separator = TextFile(path, given.encoding).sample(), model.options.separator
    if not (isinstance(model, GridDataset) and model.options.header and separator):
        return not sample.strip()
    rows = [sorted(column_names(row)) for row in sample_rows(sample, separator)[0] if any(row)]
    # Any line above the header is narrower than a row of data, as a title is.
    header, is_titled = sorted(model.grid.names), all(len(row) == 1 < len(model.grid.names) for row in rows[:-1])
    return not rows or (rows[-1] == header and is_titled and len(rows) < SAMPLE_ROWS)


def _check_alike(part: Dataset, model: Dataset) -> None:
    if (type(part), part.containers, _format(part)) != (type(model), model.containers, _format(model)):
        fault = f"{part.path} ({part.reading}) is not laid out like {model.path} ({model.reading})"
        raise InputError(f"{fault}. Export them alike, or leave it out.", "data")
    if isinstance(part, GridDataset) and isinstance(model, GridDataset):
        own, usual = part.grid.names, model.grid.names
        shorter = min(len(own), len(usual))
        is_ragged = model.options.layout == "baskets" and not model.options.item and own[:shorter] == usual[:shorter]
        if sorted(own) != sorted(usual) and not is_ragged:
            fault = f"{part.path} has the columns {listed(own)}, but {model.path} has {listed(usual)}"
            odd = listed(sorted({*own} ^ {*usual}))
            raise InputError(f"{fault}{f', so they differ in {odd}' * bool(odd)}. Export them alike.", "data")
    elif part.labels != model.labels:
        raise InputError(f"{part.path} and {model.path} have different @ITEM lines. Export them alike.", "data")


def _format(source: Dataset) -> tuple[object, ...]:
    return source.reading.details.get("format"), source.options.header


def check_keys_differ(grid: Grid, options: ReadOptions) -> None:
    """Refuse files that each number their own baskets. Two baskets that hold a secret would count as one."""
    if not isinstance(grid, Parts):
        return
    key, homes = grid.find_all([str(options.basket)], "basket"), grid.column(grid.file_column)
    runs, _, keyed, _ = read_keys(grid, key)
    owner = runs.whole()
    pairs = np.unique(pair_keys(owner[keyed], homes.codes[keyed]))
    owners, files = pairs >> 32, pairs.astype(np.int32)
    shared = np.bincount(files, np.bincount(owners)[owners] > 1)
    is_shuffled = 1 + np.count_nonzero(np.diff(owner[keyed])) > 1.5 * len(pairs)
    if is_shuffled or not ((shared >= _FEWEST_SHARED) & (2 * shared > np.bincount(files))).any():
        return
    items = read_items(grid, grid.find_all([str(options.item)], "item"), ())
    rows = np.flatnonzero(keyed & ~items.blank)
    rows = rows[np.argsort(pair_keys(owner[rows], items.codes[rows]), kind="stable")]
    is_again = (np.diff(owner[rows]) == 0) & (np.diff(items.codes[rows]) == 0) & (np.diff(homes.codes[rows]) != 0)
    for place in np.flatnonzero(is_again)[:1]:
        first, second = (grid.place(int(row)) for row in rows[place : place + 2])
        raise InputError(
            f"The files share many keys: {first} and {second} have the same key and item. If each file numbers its "
            f"own baskets, pass --basket {shell_word(f'{FILE},{options.basket}')}. "
            "If the exports overlap, leave the copies out. "
            "If a basket does run through several files, pass --as-read.",
            "basket",
        )
