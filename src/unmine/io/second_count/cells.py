"""What a second count starts from."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unmine.io.grid import Column, cell_text
from unmine.io.runs import Runs
from unmine.model.arrays import Ints
from unmine.model.baskets import Baskets


class TextColumn(NamedTuple):
    codes: Ints
    """Each row's position in `values`."""
    values: Sequence[str]

    @staticmethod
    def of(column: Column, only_numbers: bool) -> "TextColumn":
        """A frame's whole numbers are coded by their whole range, of which few may be in use."""
        in_use = np.bincount(column.codes) > 0 if only_numbers else np.ones_like(column.empty)
        if 2 * in_use.sum() >= len(column.empty):
            return TextColumn(column.codes, column.values)
        values = column.value_numbers()[np.flatnonzero(in_use)]
        return TextColumn((np.cumsum(in_use, dtype=np.int32) - 1)[column.codes], list(map(cell_text, values)))


class RowReading(NamedTuple):
    """What the reader made of each row. -1 is none."""

    basket: Ints
    item: Ints
    """The one item that the row is about, in a long file."""


class LongCells(NamedTuple):
    """The columns of a long file into which an item could have shifted."""

    columns: Mapping[str, Column]
    key: str | None
    """Which of them is the key, if one is."""
    owners: Runs
    """For each row, a number that the rows of its key share."""
    last: Column | None
    """The file's last column, if it is one of them."""


class RawCells(NamedTuple):
    """The released columns from which the reader took no item."""

    baskets: Baskets
    """The baskets of every row, whether it is mined or not."""
    rows: RowReading
    columns: Mapping[str, TextColumn]
    """By the name that an option would give each."""
    is_edited: Callable[[str], bool]
    """Whether a column repeats a neighbour's item, and so loses it with that line."""
    long: LongCells | None = None
