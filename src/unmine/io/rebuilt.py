"""Writing a release in which every basket is new. It takes the original's layout and names, and none of its cells."""

import csv
import io
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError, option_name
from unmine.io.containers.frame_library import frame_library
from unmine.io.dataset import Dataset
from unmine.io.grid import Patch
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.layouts.basket_lists import BasketLists
from unmine.io.read import read_dataset
from unmine.model.arrays import Ints
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import LineSource
from unmine.options import Layout, ReadOptions

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", ".dat": " "}
_PARQUET = (".parquet", ".pq")
Columns = list[tuple[str, Sequence[Any]]]


def rebuilt(source: Dataset) -> Dataset:
    """The data, for a method that replaces every row. Plain baskets have no column to leave behind."""
    if source.has_past:
        raise InputError(
            "New baskets cannot stand for those that were sent. With --sent, use --method min-loss.", "sent"
        )
    return source if type(source) in (BasketFile, BasketLists) else Rebuilt(source)


class Rebuilt(Dataset):
    """A table's baskets alone, to be written afresh as delimited text, Parquet or a frame."""

    def __init__(self, source: Dataset) -> None:
        self._source, self.baskets, self.reading = source, source.baskets, source.reading
        self.path, self.options, self.labels, self.aliases = source.path, source.options, source.labels, source.aliases
        self.files, self.first_rows, self.first_lines = source.files, source.first_rows, source.first_lines
        self._layout: Layout = source.options.layout or "baskets"
        if self._layout == "table" and len(self.attributes) < len(self.baskets.names):
            self._layout = "onehot"  # Only ARFF can mix categories with columns that are one item.

    @property
    def attributes(self) -> Mapping[int, int]:
        return self._source.attributes

    def lines(self, columns: Mapping[str, str]) -> LineSource:
        for option in columns.values():
            raise InputError(f"New baskets belong to no group of {option_name(option)}. Use --method min-loss.", option)
        return super().lines(columns)

    def notes(self, edits: Edits) -> list[str]:
        numbered = ", and numbers its baskets from 1" * (self._layout == "long")
        return [f"The release has the items alone, with no other column or amount{numbered}."]

    def check_name(self, path: Path) -> None:
        if path.suffix.lower() not in (*_SEPARATORS, *_PARQUET):
            raise InputError(f"New baskets are written as .csv, .tsv or .parquet, which {path.name} is not.", "output")

    def released(self, edits: Edits) -> Any:
        grid = getattr(self._source, "grid", None)
        if self.path or not (library := grid and frame_library(grid.released(Patch(np.arange(1))))):
            return super().released(edits)
        return import_module(library).DataFrame(dict(self._columns(edits.apply(self.baskets))))

    def write(self, edits: Edits, path: Path) -> None:
        columns = self._columns(edits.apply(self.baskets))
        if path.suffix.lower() in _PARQUET:
            import polars as pl

            pl.DataFrame(dict(columns)).write_parquet(path)
            return
        text, (names, cells) = io.StringIO(), zip(*columns, strict=True)
        rows = cells[0] if self._layout == "baskets" else [names, *zip(*cells, strict=True)]
        csv.writer(text, delimiter=self._separator(path), lineterminator="\n").writerows(rows)
        path.write_bytes(text.getvalue().encode())

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        given: dict[str, Any] = {"basket": "#1", "item": "#2"} if self._layout == "long" else {}
        if path.suffix.lower() not in _PARQUET:
            given |= {"separator": self._separator(path), "header": self._layout != "baskets", "encoding": "utf-8"}
        return read_dataset(path, ReadOptions(layout=self._layout, as_read=True, **given), proven=True)

    def _separator(self, path: Path) -> str:
        own = self.path and self.path.suffix == path.suffix and self.options.separator
        return own or _SEPARATORS[path.suffix.lower()]

    def _columns(self, release: Baskets) -> Columns:
        names, details = np.array(release.names, object), self.reading.details
        if self._layout == "baskets":
            return [("items", release.to_lists())]
        if self._layout == "long":
            keys, items = (release.owners + 1).tolist(), names[release.indices].tolist()
            return [(details.get("basket", "basket"), keys), (details.get("item", "item"), items)]
        if self._layout == "onehot":
            by_item = zip(release.names, release.transposed(len(names)), strict=True)
            return [(name, np.bincount(rows, minlength=len(release)).tolist()) for name, rows in by_item]
        headings = self._source.describe()["columns"]
        columns = np.array([self.attributes[item] for item in range(len(names))])[release.indices]
        return [_values(release, headings[index], np.flatnonzero(columns == index)) for index in np.unique(columns)]


def _values(release: Baskets, heading: str, entries: Ints) -> tuple[str, Sequence[Any]]:
    """A categorical column, from the entries of the release that are its values."""
    cells: list[str | None] = [None] * len(release)
    for row, item in zip(release.owners[entries].tolist(), release.indices[entries].tolist(), strict=True):
        cells[row] = release.names[item].partition(f"{heading.strip()}=")[2]
    return heading, cells
