"""Rows and columns, whatever holds them, and the changes that make a release of them."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.runs import Runs
from unmine.model.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from unmine.io.sources.locations import FileSet

FILE = "file"
"""What options call the file that a row is in, where there are several."""
SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 20_000
_LOOKUP_COST = 4
"""Looking up one cell takes about as long as spelling this many of a column's values."""
FENCE = "```"
"""Starts the lines that Markdown puts around pasted text."""
COMMENTS_LEFT_OUT = "Left out of the release, as they may describe the original: the comments."
_UNSEEN = re.compile(r"[\ufeff\u200b\x1a]")
"""A byte order mark left by joining files, a zero-width space, and DOS's end of file."""


def cell_text(value: object) -> str:
    """A value is known by its text. None and NaN have none, and 7.0 is 7, as a column with gaps stores it."""
    if type(value) is str and value.isascii() and value.isprintable():  # As most are.
        return value.strip()
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    # Spellings that look the same must be counted as one item.
    text = "" if value is None else _UNSEEN.sub("", str(value))
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def number(text: str) -> float:
    """NaN if the text is no number. The decimal mark may be a comma."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def as_number(value: Any) -> Any:
    """A new cell of a column of numbers or booleans. A patch gives it as text."""
    if not isinstance(value, str):
        return value
    return int(value) if value.isdecimal() else number({"True": "1", "False": "0"}.get(value, value))


def marked(values: Mask, codes: Ints) -> Mask:
    """The rows whose value is marked. Usually no value is, and then no row need be looked at."""
    return values[codes] if values.any() else np.zeros(len(codes), np.bool_)


@dataclass(eq=False)
class Column:
    """Each row's value, as a position among the distinct ones. A key has millions, so they become text on demand."""

    codes: Ints
    empty: Mask
    """Marks the blank values."""
    spell: Callable[[], list[str]]
    """Gives the text of each distinct value."""
    parse: Callable[[], Floats] | None = None
    """Gives the number of each distinct value without making text of them."""
    series: Any = None
    """The distinct values, if Polars holds them."""

    @staticmethod
    def of(codes: Ints, values: Sequence[str]) -> "Column":
        """Equal values are merged."""
        known: dict[str, int] = {}
        merged = np.array([known.setdefault(value, len(known)) for value in values], np.int32)
        return Column(merged[codes], np.array([not value for value in known], np.bool_), lambda: list(known))

    @staticmethod
    def of_values(values: Iterable[Any]) -> "Column":
        """From each row's Python value."""
        if not {*map(type, cells := list(values))} <= {str, int, type(None)}:
            cells = list(map(cell_text, cells))  # 1 and True are equal, and a list has no hash.
        codes = {value: code for code, value in enumerate(dict.fromkeys(cells))}
        return Column.of(np.fromiter(map(codes.__getitem__, cells), np.int32), list(map(cell_text, codes)))

    @cached_property
    def values(self) -> list[str]:
        return self.spell()

    @property
    def has_whole_numbers(self) -> bool:
        """Whether the values are stored as such, so that none has two spellings."""
        return self.series is not None and self.series.dtype.is_integer()

    @property
    def has_only_numbers(self) -> bool:
        """Whether that can be told without spelling them."""
        return self.has_whole_numbers or bool(self.parse and (self.empty | ~np.isnan(self.parse())).all())

    @property
    def blank(self) -> Mask:
        return marked(self.empty, self.codes)

    @cached_property
    def numbers(self) -> Floats:
        """Each row's number, or NaN."""
        return self.value_numbers()[self.codes]

    def value_numbers(self) -> Floats:
        """Each distinct value's number, or NaN."""
        return self.parse() if self.parse else np.array([number(value) for value in self.values])

    def values_without(self, blanked: Collection[str]) -> list[str]:
        """The distinct values, with a blank in place of each of these."""
        return ["" if value in blanked else value for value in self.values]

    def where(self, test: Callable[[str], object]) -> Mask:
        """Marks the rows whose text passes."""
        return np.array([bool(test(value)) for value in self.values], np.bool_)[self.codes]


class Cell(NamedTuple):
    """A cell of the original. Copying one keeps its spelling and type."""

    row: int
    column: int


class Elsewhere(NamedTuple):
    """What a block of rows must know of a view's column in the whole data, to read it as every other block does."""

    dates: frozenset[str] = frozenset()
    """Dates that between them rule out each format that the column does not have."""
    repeats: bool = False
    """Whether some basket has a value on two of its lines."""


@dataclass(eq=False)
class Patch:
    """A release, in terms of the original's rows."""

    order: Ints
    """The row that each row of the release copies."""
    copies: dict[int, Ints] = field(default_factory=dict)
    """For a column, the row that each of its cells comes from instead."""
    cells: dict[int, dict[int, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By column and row of the release: a `Cell`, text, a list, or None for nothing."""
    dropped: tuple[int, ...] = ()
    notes: list[str] = field(default_factory=list)
    regrouped: bool = False
    """Whether some row is now a line of another basket."""
    hosts: Ints | None = None
    """The row of the original that each row is, or stands beside in its new basket, if that is not its `order`."""

    @property
    def touched(self) -> list[int]:
        return sorted({*self.copies, *self.cells} - {*self.dropped})

    def changes(self, column: int) -> dict[int, Any]:
        """A column's `cells`, and its `copies` from other rows as more of them."""
        donors = self.copies.get(column, self.order)
        copied = {row: Cell(int(donors[row]), column) for row in np.flatnonzero(donors != self.order).tolist()}
        return copied | self.cells.get(column, {})

    def picks(self, column: int, height: int) -> Ints:
        """Positions in the column's `height` cells followed by its new `cells`."""
        picks, rows = self.copies.get(column, self.order).astype(np.int64), list(self.cells.get(column, ()))
        picks[rows] = height + np.arange(len(rows))
        return picks


class Grid(ABC):
    """A container of rows and columns."""

    names: list[str]
    height: int
    details: dict[str, Any]
    path: Path | None = None
    files: "FileSet | None" = None
    """The files that hold the rows, if the data was given as several."""
    file_column: int | None = None
    """With `files`, the position at which `column` gives each row's file. It may lie past the `names`."""
    containers: tuple[str, ...] = ("text",)
    flags: Collection[str] = ()
    """Columns that the container declares to say only whether an item is there."""
    missing = ""
    """The container's own spelling of an empty cell."""
    notes: Sequence[str] = ()
    """How every release differs from the container."""
    blank_titles: Collection[int] = ()
    """The lines above the table that a release leaves empty."""
    elsewhere: Mapping[int, Elsewhere] = {}
    """What must be known of each column in the whole data, if these rows are only a block of it."""
    original_positions: Sequence[int] = ()
    """In a release that lacks some of its original's columns, the position that each of its own had there."""

    @abstractmethod
    def column(self, index: int) -> Column: ...

    @abstractmethod
    def value(self, cell: Cell) -> Any: ...

    @abstractmethod
    def sample(self) -> list[list[str]]:
        """The text of the first rows."""

    @abstractmethod
    def write(self, patch: Patch, path: Path) -> None: ...

    @abstractmethod
    def reopen(self, path: Path) -> "Grid":
        """Read what `write` wrote."""

    @property
    def sample_height(self) -> int:
        """The rows in a sample that is read a cell at a time."""
        return min(self.height, SAMPLE_ROWS, 1 + _SAMPLE_CELLS // max(len(self.names), 1))

    def runs(self, index: int) -> tuple[Column, Ints]:
        """The column with one row for each run of equal cells, and the `starts` of those `Runs`."""
        column = self.column(index)
        codes, starts = Runs.of(column.codes)
        return replace(column, codes=codes), starts

    def released(self, patch: Patch) -> Any:
        """The release in memory, or None for a file."""
        return None

    def texts(self, index: int, rows: Ints, column: Column | None = None) -> list[str]:
        """Some of a column's cells. Pass the `column` if it has been read."""
        column = column or self.column(index)
        codes, firsts, places = np.unique(column.codes[rows], return_index=True, return_inverse=True)
        if len(column.empty) <= _LOOKUP_COST * len(codes):
            texts = [column.values[code] for code in codes.tolist()]
        else:
            found = zip(column.empty[codes].tolist(), self._looked_up(index, rows[firsts]), strict=True)
            texts = ["" if empty else text for empty, text in found]
        return [texts[place] for place in places.tolist()]

    def _looked_up(self, index: int, rows: Ints) -> list[str]:
        """A few cells' texts, without spelling the whole column."""
        return [cell_text(self.value(Cell(row, index))) for row in rows.tolist()]

    def new_values(self, patch: Patch, index: int) -> list[Any]:
        """A column's new `cells`, with the value of each one that is a copy."""
        return [self.value(new) if isinstance(new, Cell) else new for new in patch.cells.get(index, {}).values()]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        """If the column holds lists: the row of each element, and the elements."""
        return None

    def check_width(self) -> None:  # noqa: B027
        """Refuse rows with more cells than there are columns."""

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"{self.path or 'The data'}, row {row + 1}"

    def find(self, name: str, option: str) -> int:
        """A column by its name, in any case, or by its position from 1: `2`, or `#2` if names are numbers."""
        name = cell_text(name)
        exact = [index for index, each in enumerate(self.names) if each == name]
        found = exact or [index for index, each in enumerate(self.names) if each.casefold() == name.casefold()]
        if len(found) == 1:
            return found[0]
        position = name.removeprefix("#")
        if not found and position.isdecimal() and 1 <= int(position) <= len(self.names):
            return int(position) - 1
        fault = f"several columns named {name!r}: give its position" if found else f"no column {name!r}"
        hint = "" if any(map(self.has_name, range(len(self.names)))) else " If its first row names them, pass --header."
        raise InputError(f"{self.path or 'The data'} has {fault}. Its columns are {listed(self.names)}.{hint}", option)

    def number_as(self, original_positions: Sequence[int]) -> None:
        """Take this for a release with those columns of its original, unless it has more or fewer."""
        if len(original_positions) == len(self.names):
            self.original_positions = original_positions

    def find_as_in_original(self, name: str, option: str) -> int:
        """As `find`, but a position counts the columns of the original, in which the user counted them."""
        if not self.original_positions or (position := self.position_in(name)) is None:
            return self.find(name, option)
        if position not in self.original_positions:
            raise InputError(f"{self.path or 'The data'} lacks column {position + 1} of its original.", option)
        return self.original_positions.index(position)

    def position_in(self, name: str) -> int | None:
        """The position from 0 that an option gives, or None if it gives a name."""
        name = cell_text(name)
        is_name = any(each == name and self.has_name(index) for index, each in enumerate(self.names))
        digits = name.removeprefix("#")
        return int(digits) - 1 if digits.isdecimal() and not is_name else None

    def has_name(self, index: int) -> bool:
        """Whether a column has more to go by than its position."""
        return self.names[index] != str(index + 1)

    def find_all(self, names: Iterable[str] | None, option: str) -> tuple[int, ...]:
        """Each entry is one column, or several with commas."""
        parts = (part for name in names or () for part in ([name] if name in self.names else name.split(",")))
        return tuple(dict.fromkeys(self.find(part, option) for part in parts))


def not_carried(path: Path, name: str) -> InputError:
    fault = f"{path}: the column {name} cannot be written back with exactly its values and type."
    return InputError(f"{fault} Leave it out with --drop-column, or save it as text.", "drop_column")


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(name[:40] for name in names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))


def column_names(header: Sequence[str], width: int = 0) -> list[str]:
    """A column without a name goes by its position."""
    return [name or str(place) for place, name in enumerate([*header, *[""] * (width - len(header))], 1)]
