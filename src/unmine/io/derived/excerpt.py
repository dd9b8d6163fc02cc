"""The lines of some whole baskets, with their cells. Roles are inferred from these, and applied to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from unmine.io.derived.numbers import NumberStyle
from unmine.io.grid import Column, Grid
from unmine.model.arrays import Floats, Ints, Mask, offsets

Texts = NDArray[np.object_]
Styles = dict[int, NumberStyle]
ITEM = -1
"""Stands for the column of items in any layout. Lower numbers are amounts that go with an item in a row."""
NEW = -1
"""The row of a cell that the original does not have."""
_UNIX_TIMES = 1.1e9, 2e9
"""The seconds of Unix time from 2004 to 2033."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One column's cell on each line."""

    texts: Texts
    rows: Ints
    """With `columns`, the cell of the original that each one copies, which keeps its spelling and type."""
    columns: Ints

    @staticmethod
    def of(texts: Sequence[str]) -> "Cells":
        return Cells(np.array(texts, object), np.full(len(texts), NEW), np.full(len(texts), NEW))

    @staticmethod
    def read(grid: Grid, index: int, column: Column, rows: Ints) -> "Cells":
        return Cells(np.array(grid.texts(index, rows, column), object), rows, np.full(len(rows), index))

    def take(self, lines: Ints) -> "Cells":
        return Cells(self.texts[lines], self.rows[lines], self.columns[lines])

    def put(self, lines: Ints, new: "Cells") -> "Cells":
        """A copy with other cells on these lines."""
        texts, rows, columns = self.texts.copy(), self.rows.copy(), self.columns.copy()
        texts[lines], rows[lines], columns[lines] = new.texts, new.rows, new.columns
        return Cells(texts, rows, columns)

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.texts.tolist()))

    @cached_property
    def codes(self) -> Ints:
        """Each line's place in `distinct`."""
        places = {text: code for code, text in enumerate(self.distinct)}
        return np.fromiter(map(places.__getitem__, self.texts.tolist()), np.int64, len(self.texts))

    def where(self, test: Callable[[str], object]) -> Mask:
        return np.array([bool(test(text)) for text in self.distinct], np.bool_)[self.codes]


@dataclass(eq=False)
class Excerpt:
    """Lines, basket by basket. A column is read when it is first asked for."""

    basket: Ints
    """Ascending from 0, with no number left out."""
    read: Callable[[int], Cells]
    styles: Styles = field(default_factory=dict)
    _cells: dict[int, Cells] = field(default_factory=dict)
    _numbers: dict[int, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.basket)

    def __getitem__(self, column: int) -> Cells:
        if column not in self._cells:
            self._cells[column] = self.read(column)
        return self._cells[column]

    def __setitem__(self, column: int, cells: Cells) -> None:
        self._cells[column] = cells
        self._numbers.pop(column, None)

    def style(self, column: int) -> NumberStyle:
        if column not in self.styles:
            self.styles[column] = NumberStyle.of(self[column].distinct)
        return self.styles[column]

    def numbers(self, column: int) -> Floats:
        """Each line's number, or NaN."""
        if column not in self._numbers:
            cells, style = self[column], self.style(column)
            self._numbers[column] = np.array([style.read(text) for text in cells.distinct], np.float64)[cells.codes]
        return self._numbers[column]

    def is_time(self, column: int) -> bool:
        """Whether it holds dates, times of day, or Unix times in seconds or milliseconds."""
        if not self.style(column).numeric:
            return self.style(column).time
        middle = np.median(np.nan_to_num(self.numbers(column)))
        return any(_UNIX_TIMES[0] < middle / unit < _UNIX_TIMES[1] for unit in (1, 1000))

    def take(self, lines: Ints) -> "Excerpt":
        """Some whole baskets, or the same lines in another order within their baskets."""
        basket = np.unique(self.basket[lines], return_inverse=True)[1]
        return Excerpt(basket, lambda column: self[column].take(lines), self.styles)

    def order_by(self, column: int) -> Ints:
        """The lines, with each basket's sorted by a column."""
        return np.lexsort((self.numbers(column), self.basket))

    @cached_property
    def counts(self) -> Ints:
        """Each basket's number of lines."""
        return np.bincount(self.basket)

    @cached_property
    def firsts(self) -> Ints:
        """Each basket's first line."""
        return offsets(self.counts)[:-1]

    @cached_property
    def lasts(self) -> Ints:
        return self.firsts + self.counts - 1

    @cached_property
    def sizes(self) -> Ints:
        """For each line, its basket's number of lines."""
        return self.counts[self.basket]

    @cached_property
    def later(self) -> Ints:
        """The lines that follow another in their basket."""
        return np.flatnonzero(self.ranks())

    def ranks(self, from_end: bool = False) -> Ints:
        """Each line's place in its basket, from 0."""
        places = np.arange(len(self))
        return self.lasts[self.basket] - places if from_end else places - self.firsts[self.basket]

    def sums(self, values: Floats | Mask) -> Floats:
        """Each basket's sum."""
        return np.bincount(self.basket, values, len(self.counts)).astype(np.float64)

    def stated(self, column: int) -> Ints:
        """The line that has each basket's value, where the others repeat it or are padded with blanks or zeros."""
        padding = (self[column].texts == "") * 2 + (self.numbers(column) == 0)
        lines: Ints = np.minimum.reduceat(padding * len(self) + np.arange(len(self)), self.firsts) % max(len(self), 1)
        return lines


@dataclass(frozen=True, eq=False)
class Change:
    """The same baskets before and after their edits."""

    before: Excerpt
    after: Excerpt
    origins: Ints
    """For each line after, the line before that it is or, if it has `arrived`, that it stands beside."""
    arrived: Mask
    """Marks the lines that were added, or moved here."""


class NoValueError(Exception):
    """A rule cannot tell what an edited basket's cell would hold."""


class Rule(Protocol):
    """How a column follows from its basket's lines."""

    def apply(self, column: int, change: Change) -> Cells:
        """The column's cells after the edits. `change.after` has them as they stand so far."""
