"""The columns that views use, read as one value a basket."""

import operator
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import FILE, Column, Elsewhere, Grid
from unmine.io.layouts.keys import plain_key
from unmine.model.arrays import Ints, Mask, Sets, pair_keys
from unmine.model.lines import Attribute

_PERIODS = ("day", "week", "month", "quarter", "year")


class ViewColumn(NamedTuple):
    """A column of the grid, and the period to which its dates are cut."""

    place: int
    period: str | None

    def name(self, grid: Grid) -> str:
        return [*grid.names, FILE][self.place] + (f":{self.period}" if self.period else "")


def find_columns(grid: Grid, text: str, option: str) -> list[ViewColumn]:
    """The columns that `Store`, `Date:month`, or several such with commas name. An exact name wins over that syntax."""
    found = []
    for part in [text] if text in grid.names or text.rpartition(":")[0] in grid.names else text.split(","):
        name, colon, period = part.strip().rpartition(":")
        if not colon or part.strip().casefold() in map(str.casefold, grid.names):
            found.append(ViewColumn(grid.find_as_in_original(part, option), None))
        elif period.strip().lower() in _PERIODS:
            found.append(ViewColumn(grid.find_as_in_original(name, option), period.strip().lower()))
        else:
            raise InputError(f"In {text!r}, {period!r} is no period. Choose from {', '.join(_PERIODS)}.", option)
    return found


def read_attribute(grid: Grid, text: str, option: str, rows: Sets) -> tuple[Attribute, Mask]:
    """`rows` are each key's rows in the grid. Also marks the first lines whose removal would change a key's period."""
    attribute, pinned = None, np.zeros(len(rows.indices), np.bool_)
    for column in find_columns(grid, text, option):
        (place, period), name = column, column.name(grid)
        cells = grid.column(place)
        values = _cut(grid, place, period, rows.indices, option) if period else list(map(plain_key, cells.values))
        cells = Column.of(cells.codes[rows.indices], values)
        firsts, odd = _first_values(cells, rows)
        if odd.any() and not period:
            fault = f"{grid.place(int(rows.indices[odd].min()))}: {name} differs inside one basket"
            raise InputError(f"{fault}, so the basket is in no one group of it.", option)
        pinned[firsts[rows.owners[odd]]] = True
        blank = _outside(cells, rows, grid.elsewhere.get(place, Elsewhere()).repeats)
        part = Attribute(name, np.append(cells.codes, -1)[firsts], cells.values, blank)
        attribute = part if attribute is None else _crossed(attribute, part)
    assert attribute is not None
    return _in_order(attribute), pinned


def attribute_name(grid: Grid, text: str, option: str) -> str:
    """The `name` of the attribute, found without reading it."""
    return " + ".join(column.name(grid) for column in find_columns(grid, text, option))


def survey_columns(grid: Grid, columns: Mapping[str, str], rows: Sets) -> dict[int, Elsewhere]:
    """What this block of the data adds to every block's `Grid.elsewhere`."""
    from unmine.io.dates import telling_dates

    found: dict[int, Elsewhere] = {}
    for place, period in (each for text, option in columns.items() for each in find_columns(grid, text, option)):
        cells = grid.column(place)
        dates = telling_dates(_used(cells, rows.indices)) if period else frozenset()
        found = merge_surveys(found, {place: Elsewhere(dates, bool((rows.sums(~cells.blank[rows.indices]) > 1).any()))})
    return found


def merge_surveys(one: Mapping[int, Elsewhere], other: Mapping[int, Elsewhere]) -> dict[int, Elsewhere]:
    both = {place: Elsewhere(*map(operator.or_, one[place], other[place])) for place in one.keys() & other.keys()}
    return {**one, **other, **both}


def _used(cells: Column, rows: Ints) -> list[str]:
    """The values, with a blank for each that none of the rows has."""
    used = np.bincount(cells.codes[rows], minlength=len(cells.values)) > 0
    return [text * bool(is_used) for text, is_used in zip(cells.values, used, strict=True)]


def _cut(grid: Grid, place: int, period: str, rows: Ints, option: str) -> list[str]:
    """The period of each of a column's values."""
    from unmine.io.dates import DateError, cut_dates

    cells = grid.column(place)
    texts = [*_used(cells, rows), *sorted(grid.elsewhere.get(place, Elsewhere()).dates)]
    try:
        return cut_dates(texts, period)[: len(cells.values)]
    except DateError as error:
        own = rows[cells.codes[rows] == error.place]
        where = grid.place(int(own.min())) if len(own) else "In some row"
        fault = f"{where}: {ViewColumn(place, None).name(grid)} is {texts[error.place][:40]!r}, which {error}"
        raise InputError(f"{fault}. Write dates as 2024-12-31, or give a column of periods.", option) from None


def _first_values(cells: Column, rows: Sets) -> tuple[Ints, Mask]:
    """Each key's first line that has a value, or -1; and the lines that have another value."""
    filled, owners, firsts = np.flatnonzero(~cells.blank), rows.owners, np.full(len(rows), -1)
    firsts[owners[filled[::-1]]] = filled[::-1]
    return firsts, ~cells.blank & (cells.codes != cells.codes[firsts[owners]])


def _outside(cells: Column, rows: Sets, repeats_elsewhere: bool) -> Mask | None:
    """The lines with no value. If no basket has two with one, the value is the basket's, written once."""
    filled = rows.sums(~cells.blank)
    blank = cells.blank & np.repeat(filled > 0, rows.lengths)
    return blank if blank.any() and (repeats_elsewhere or filled.max() > 1) else None


def _crossed(one: Attribute, other: Attribute) -> Attribute:
    pairs, codes = np.unique(pair_keys(one.codes, other.codes), return_inverse=True)
    values = [
        f"{one.values[pair >> 32]} | {other.values[pair & 0xFFFFFFFF]}" if pair >= 0 else "" for pair in pairs.tolist()
    ]
    blanks = [each.blank for each in (one, other) if each.blank is not None]
    blank = np.logical_or.reduce(blanks) if blanks else None
    return Attribute(f"{one.name} + {other.name}", np.where(pairs[codes] < 0, -1, codes), values, blank)


def _in_order(attribute: Attribute) -> Attribute:
    """The attribute with only the values that some key has, sorted."""
    values: Sequence[str] = attribute.values
    used = sorted(np.unique(attribute.codes[attribute.codes >= 0]).tolist(), key=values.__getitem__)
    renumbered = np.full(len(values) + 1, -1, np.int32)
    renumbered[used] = np.arange(len(used))
    return attribute._replace(codes=renumbered[attribute.codes], values=[values[code] for code in used])
