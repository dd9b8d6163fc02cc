"""The columns that views use, read as one value a basket."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Column, Grid
from unmine.io.layouts.keys import tidied_keys
from unmine.model.arrays import Ints, Mask, Sets, pair_keys
from unmine.model.lines import Attribute

_PERIODS = ("day", "week", "month", "quarter", "year")


class ViewColumn(NamedTuple):
    """A column of the grid, and the period to which its dates are cut."""

    place: int
    period: str | None


def find_columns(grid: Grid, text: str, option: str) -> list[ViewColumn]:
    """From `Store`, `Date:month`, or several such with commas. An exact name wins over that syntax."""
    found = []
    for part in [text] if text in grid.names or text.rpartition(":")[0] in grid.names else text.split(","):
        name, colon, period = part.strip().rpartition(":")
        if not colon or part.strip().casefold() in map(str.casefold, grid.names):
            found.append(ViewColumn(grid.find(part, option), None))
        elif period.strip().lower() in _PERIODS:
            found.append(ViewColumn(grid.find(name, option), period.strip().lower()))
        else:
            raise InputError(f"In {text!r}, {period!r} is no period. Choose from {', '.join(_PERIODS)}.", option)
    return found


def read_attribute(grid: Grid, text: str, option: str, rows: Sets) -> tuple[Attribute, Mask]:
    """`rows` are each key's rows in the grid. Also marks the first lines whose removal would change a key's period."""
    attribute, pinned = None, np.zeros(len(rows.indices), np.bool_)
    for place, period in find_columns(grid, text, option):
        name = grid.names[place] + (f":{period}" if period else "")
        cells = grid.column(place)
        cells = _cut(grid, place, period, rows.indices, option) if period else tidied_keys(cells)
        cells = Column.of(cells.codes[rows.indices], cells.values)
        firsts, odd = _first_values(cells, rows)
        if odd.any() and not period:
            fault = f"{grid.place(int(rows.indices[odd].min()))}: {name} differs inside one basket"
            raise InputError(f"{fault}, so the basket is in no one group of it.", option)
        pinned[firsts[rows.owners[odd]]] = True
        part = Attribute(name, np.where(firsts < 0, -1, cells.codes[firsts]), cells.values, _outside(cells, rows))
        attribute = part if attribute is None else _crossed(attribute, part)
    assert attribute is not None
    return _in_order(attribute), pinned


def _cut(grid: Grid, place: int, period: str, rows: Ints, option: str) -> Column:
    from unmine.io.dates import DateError, cut_dates

    cells = grid.column(place)
    used = np.bincount(cells.codes[rows], minlength=len(cells.values)) > 0
    try:
        return Column.of(
            cells.codes,
            cut_dates([text * bool(is_used) for text, is_used in zip(cells.values, used, strict=True)], period),
        )
    except DateError as error:
        row = int(rows[cells.codes[rows] == error.place].min())
        fault = f"{grid.place(row)}: {grid.names[place]} is {cells.values[error.place][:40]!r}, which {error}"
        raise InputError(f"{fault}. Write dates as 2024-12-31, or give a column of periods.", option) from None


def _first_values(cells: Column, rows: Sets) -> tuple[Ints, Mask]:
    """Each key's first line that has a value, or -1; and the lines that have another value."""
    filled, owners, firsts = np.flatnonzero(~cells.blank), rows.owners, np.full(len(rows), -1)
    firsts[owners[filled[::-1]]] = filled[::-1]
    return firsts, ~cells.blank & (cells.codes != cells.codes[firsts][owners])


def _outside(cells: Column, rows: Sets) -> Mask | None:
    """The lines with no value. If no basket has two with one, the value is the basket's, written once."""
    filled = rows.sums(~cells.blank)
    blank = cells.blank & np.repeat(filled > 0, rows.lengths)
    return blank if blank.any() and filled.max() > 1 else None


def _crossed(one: Attribute, other: Attribute) -> Attribute:
    pairs, codes = np.unique(pair_keys(one.codes, other.codes), return_inverse=True)
    values = [
        f"{one.values[pair >> 32]} | {other.values[pair & 0xFFFFFFFF]}" if pair >= 0 else "" for pair in pairs.tolist()
    ]
    blanks = [each.blank for each in (one, other) if each.blank is not None]
    blank = np.logical_or.reduce(blanks) if blanks else None
    return Attribute(f"{one.name} + {other.name}", np.where(pairs[codes] < 0, -1, codes), values, blank)


def _in_order(attribute: Attribute) -> Attribute:
    """With only the values that some key has, sorted."""
    values: Sequence[str] = attribute.values
    used = sorted(np.unique(attribute.codes[attribute.codes >= 0]).tolist(), key=values.__getitem__)
    renumbered = np.full(len(values) + 1, -1, np.int32)
    renumbered[used] = np.arange(len(used))
    return attribute._replace(codes=renumbered[attribute.codes], values=[values[code] for code in used])
