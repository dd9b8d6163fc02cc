"""A pandas frame as a grid."""

from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unmine.errors import InputError
from unmine.io.containers.frame import Frame, is_parquet, write_csv
from unmine.io.containers.pandas_index import released_index
from unmine.io.grid import SAMPLE_ROWS, Cell, Column, Patch, as_number, cell_text, column_names, listed
from unmine.model.arrays import Ints


class PandasFrame(Frame):
    """One column is looked at a time, so a sparse frame is never made dense."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.height, self.details = frame, len(frame), {}
        self.names = column_names([cell_text(name) for name in frame.columns])
        self._levels = [cell_text(name) for name in frame.index.names if name is not None]
        self.notes = ["Left out of the release, as they may describe the original: its attrs."] if frame.attrs else []
        if self._levels:
            self.notes += [f"The index ({listed(self._levels)}) stays in `data`, but `write` leaves it out of a file."]

    def find(self, name: str, option: str) -> int:
        if cell_text(name) in set(self._levels) - set(self.names):
            raise InputError(f"{name!r} is the frame's index. Pass frame.reset_index(), to make it a column.", option)
        return super().find(name, option)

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
        if series.dtype.kind != "O" or not any(_is_list(cell) for cell in series.dropna().head(1)):
            return None
        elements = series.reset_index(drop=True).explode()
        return elements.index.to_numpy(np.int32), self._factorized(elements)

    def released(self, patch: Patch) -> Any:
        release = self.frame.iloc[patch.order].copy()
        for index in patch.touched:
            series = self.frame.iloc[:, index]
            values = self.new_values(patch, index)
            if series.dtype.kind in "biuf":
                values = list(map(as_number, values))
            elif series.dtype == object:
                olds = series.iloc[patch.order[list(patch.cells.get(index, ()))]]
                values = list(map(_in_form_of, olds, values))
            gaps = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu" and None in values
            dtype = series.head(1).convert_dtypes().dtype if gaps else series.dtype
            whole = pd.concat([series.astype(dtype), pd.Series(values, dtype=object).astype(dtype)])
            release.isetitem(index, whole.iloc[patch.picks(index, self.height)].array)
        for index in np.flatnonzero([isinstance(dtype, pd.CategoricalDtype) for dtype in release.dtypes]).tolist():
            release.isetitem(index, _without_lost_categories(self.frame.iloc[:, index], release.iloc[:, index]))
        release = release.iloc[:, [index for index in range(len(self.names)) if index not in patch.dropped]]
        release.index, release.attrs = released_index(self.frame, release, patch.order, patch.regrouped), {}
        return release

    def write(self, patch: Patch, path: Path) -> None:
        release = self.released(patch)
        if not is_parquet(path):
            write_csv(PandasFrame(release), path)
            return
        try:
            release.rename(columns=cell_text).to_parquet(path, index=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"Parquet cannot hold this frame ({str(error)[:100]}). Name a .csv.", "output") from None


def _without_lost_categories(original: Any, release: Any) -> Any:
    """A category that only removed rows had would name them. Ordered ones are a scale, and stay."""
    lost = [] if release.cat.ordered else list(set(original.dropna().unique()) - set(release.unique()))
    kept = release.cat.categories
    return release.cat.set_categories(kept[~kept.isin(lost)]).array


def _is_list(cell: object) -> bool:
    return pd.api.types.is_list_like(cell) and not isinstance(cell, Mapping)


def _in_form_of(old: Any, new: Any) -> Any:
    """A list among sets or arrays, or text among numbers, would mark the edited rows."""
    if isinstance(new, str) and type(old) in (Decimal, float, int):
        return Decimal(new) if type(old) is Decimal else as_number(new)
    if not isinstance(new, list):
        return new
    if isinstance(old, np.ndarray):
        return np.array(new, object if old.dtype == object else None)
    if isinstance(old, pd.api.extensions.ExtensionArray):
        return pd.array(new, old.dtype)
    return type(old)(new) if type(old) in (tuple, set, frozenset) else new
