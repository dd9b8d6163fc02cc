"""Line numbers, row numbers and serial ids. A removal must leave no gap in them, and their old gaps must stay."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unmine.io.derived.excerpt import Cells, Excerpt
from unmine.io.derived.numbers import NumberStyle
from unmine.io.derived.statistics import commonest, share
from unmine.io.grid import Cell, Column, Grid, Patch, cell_text
from unmine.model.arrays import Floats, Ints, Mask, pair_keys

_DIGITS = {
    "last": re.compile(r"(.*?)(\d{1,15})(\D*)", re.DOTALL),
    "first": re.compile(r"(\D*)(\d{1,15})(.*)", re.DOTALL),
    "x": re.compile(r"(.*?)([0-9a-f]{1,12})()", re.DOTALL),
    "X": re.compile(r"(.*?)([0-9A-F]{1,12})()", re.DOTALL),
}
_HEXADECIMAL = {"x": "abcdef", "X": "ABCDEF"}
"""Each format code, with its letters."""
_COUNTER_NAME = re.compile(r"(\b|_)(row|line|seq|pos(ition|\b))|_order$", re.IGNORECASE)
_NEARLY_ALL = 0.9
_FEWEST_STEPS = 4
"""Fewer even steps could be quantities. Uneven or unsorted ones must be three times as many."""


class Placement(NamedTuple):
    """Where the rows of a release stand, beside `Patch.order`, which says whose cells they have."""

    hosts: Ints
    """The row of the original that each one is or, if it has `arrived`, that it stands beside in its new basket."""
    arrived: Mask
    """Marks the rows that were added, or moved to another basket."""

    def by_position(self) -> "Placement":
        """An arrival that is not next to its host, as in a file that is sorted by item, gets one that it is next to."""
        old, new = np.flatnonzero(~self.arrived), np.flatnonzero(self.arrived)
        above, below = (self.hosts[old.take(np.searchsorted(old, new) - back, mode="clip")] for back in (1, 0))
        hosts = self.hosts.copy()
        hosts[new] = np.where(hosts[new] == below, below, above)
        return Placement(hosts, self.arrived)


@dataclass(frozen=True)
class Counter:
    """Digits in a cell that count the rows."""

    digits: str
    """Which digits count: the first, the last, or hexadecimal ones at the end. Empty if the cell is a plain number."""
    step: float = 1
    scope: tuple[int, ...] | None = None
    """The columns in which the counted rows agree. If it is empty, all rows count; if None, those of one basket."""
    falls: bool = False
    """Whether it runs against the order of the rows."""
    in_order: bool = True

    @property
    def title(self) -> str:
        return "a line number" if self.scope is None else "a row number"

    def split(self, texts: Sequence[str]) -> tuple[Floats, list[str]]:
        """Each text's number or NaN, and the text around it."""
        found = list(map(_DIGITS[self.digits or "last"].fullmatch, texts))
        base = 16 if self.digits in _HEXADECIMAL else 10
        numbers = np.array([int(each[2], base) if each else np.nan for each in found], np.float64)
        return numbers, [f"{each[1]} {each[3]}" if each else "" for each in found]

    def _read(self, grid: Grid, column: Column, baskets: Ints) -> tuple[Floats, Ints]:
        """Each row's number, and the series that it is in. Ids with different prefixes are counted apart."""
        if not self.digits:
            numbers, series = column.numbers, np.zeros(grid.height, np.int64)
        else:
            values, stems = self.split(column.values)
            numbers, series = values[column.codes], Column.of(column.codes, stems).codes.astype(np.int64)
        if self.scope is None:
            return numbers, baskets
        blank = np.isnan(numbers)
        series = series[np.maximum.accumulate(np.where(blank, blank.argmin(), np.arange(grid.height)))]
        for index in self.scope:
            series = np.unique(pair_keys(series, grid.column(index).codes), return_inverse=True)[1]
        return numbers, series

    def renumber(
        self,
        grid: Grid,
        index: int,
        baskets: Ints,
        patch: Patch,
        placement: Placement,
        shift: Callable[[Floats], Floats] | None = None,
    ) -> None:
        """Close up behind each row that goes, and make room for each that arrives. `baskets` has each row's.

        `shift` may then move the release's numbers.
        """
        if self.scope == () and self.in_order:
            placement = placement.by_position()
        column, hosts = grid.column(index), placement.hosts
        numbers, series = self._read(grid, column, baskets)
        new = self._shifted(self._filled(numbers, series), series, placement)
        new, donors = shift(new) if shift else new, hosts.copy()
        for place in np.flatnonzero(placement.arrived & np.isnan(numbers[hosts]) & ~np.isnan(new)).tolist():
            # A blank is its own row's slip, which an arrival beside it must not copy.
            numbered = np.flatnonzero(~np.isnan(numbers) & (series == series[hosts[place]]))
            donors[place] = numbered[np.abs(numbered - hosts[place]).argmin()]
        changed = np.flatnonzero(~np.isnan(numbers[donors]) & (new != numbers[donors]))
        if not self.digits and len(changed):  # Copying a cell is much quicker than spelling one.
            order = np.argsort(numbers)
            found = order.take(np.searchsorted(numbers[order], new[changed]), mode="clip")
            exists = numbers[found] == new[changed]
            donors[changed[exists]], changed = found[exists], changed[~exists]
        patch.copies[index] = donors
        texts = grid.texts(index, donors[changed], column)
        width = self.padding(cell_text(grid.value(Cell(int(np.nanargmin(numbers)), index)))) if texts else 0
        for place, value, text in zip(changed.tolist(), new[changed].tolist(), texts, strict=True):
            if spelt := self.respell(text, value, width):
                patch.cells[index][place] = spelt

    def padding(self, lowest: str) -> int:
        """The digits that zeros fill the numbers up to, as the lowest one shows."""
        part = _DIGITS[self.digits or "first"].fullmatch(lowest)
        return len(part[2]) if part and part[2].startswith("0") else 0

    def respell(self, text: str, value: float, width: int) -> str | None:
        """The text with another number in it, or None if it has none."""
        part = _DIGITS[self.digits or "first"].fullmatch(text)
        code = self.digits if self.digits in _HEXADECIMAL else "d"
        return f"{part[1]}{int(value):0{width}{code}}{part[3]}" if part else None

    def _filled(self, numbers: Floats, series: Ints) -> Floats:
        """A blank stands for the number that its neighbour implies, if no row has that."""
        if not np.isnan(numbers).any():
            return numbers
        order = np.argsort(series, kind="stable")
        values, groups, places = numbers[order], series[order], np.arange(len(order))
        step, blank = -self.step if self.falls else self.step, np.isnan(numbers[order])
        above = np.maximum.accumulate(np.where(blank, 0, places))
        below = np.minimum.accumulate(np.where(blank, len(order) - 1, places)[::-1])[::-1]
        taken, filled = groups + 1j * values, values.copy()
        for near in (below, above):
            guess = np.where(blank & (groups[near] == groups), values[near] + step * (places - near), np.nan)
            free = np.flatnonzero(guess >= np.nanmin(values))
            free = free[~np.isin(groups[free] + 1j * guess[free], taken[~blank])]
            filled[free] = guess[free]
        return filled[np.argsort(order)]

    def _shifted(self, numbers: Floats, series: Ints, placement: Placement) -> Floats:
        """The number of each row of the release."""
        hosts, arrived = placement
        arrivals, places = np.flatnonzero(arrived), np.full(len(numbers), -1)
        places[hosts[~arrived]] = np.flatnonzero(~arrived)
        sides = np.where(places[hosts[arrivals]] < 0, 1 + arrivals, arrivals - places[hosts[arrivals]])
        # One entry for each old row and each arrival, sorted as they are counted.
        rows = np.append(np.arange(len(numbers)), hosts[arrivals])
        side = np.append(np.zeros(len(numbers), np.int64), -sides if self.falls else sides)
        order = np.lexsort((side, numbers[rows], series[rows]))
        order = order[~np.isnan(numbers[rows[order]])]
        values, groups, side = numbers[rows[order]], series[rows[order]], side[order]
        old = np.flatnonzero(side == 0)
        gaps = np.where(np.diff(groups[old]) == 0, np.diff(values[old]), np.inf)
        # A row takes the smaller of its two gaps with it, so an old gap beside it stays.
        widths = np.minimum(np.append(np.inf, gaps), np.append(gaps, np.inf))
        moves = np.where(side == 0, 0, self.step).astype(np.float64)
        moves[old] = np.where(places[order[old]] < 0, -np.where(np.isinf(widths), self.step, widths), 0)
        earlier = np.cumsum(moves) - moves
        earlier -= earlier[np.searchsorted(groups, groups)]
        new = np.full(len(rows), np.nan)
        new[order] = values + earlier + np.where(side > 0, moves, 0)
        result = new[hosts]
        result[arrivals] = new[len(numbers) :]
        return result

    def spans(self, grid: Grid, index: int, baskets: Ints, uneven: bool) -> "Counter | None":
        """This counter with its step, if it runs on from basket to basket. With `uneven` its steps may vary."""
        numbers, series = self._read(grid, grid.column(index), baskets)
        rows = np.flatnonzero(~np.isnan(numbers))
        order = rows[np.lexsort((numbers[rows], series[rows]))]
        same = np.diff(series[order]) == 0
        steps, across = np.diff(numbers[order])[same], (np.diff(baskets[order]) != 0)[same]
        if across.sum() < (2 * _FEWEST_STEPS if self.scope else 1) or share(steps[across] == 0) > 1 - _NEARLY_ALL:
            return None
        step, ahead = commonest(steps), share(np.diff(order)[same] > 0)
        in_order = max(ahead, 1 - ahead) >= _NEARLY_ALL
        even = share(steps[across] == step) > 0.5 and len(steps) >= (1 if in_order and step == 1 else 2 * _FEWEST_STEPS)
        alike = uneven and not across.all() and np.median(steps[across]) <= 2 * np.median(steps[~across])
        return replace(self, step=step, falls=ahead < 1 - _NEARLY_ALL, in_order=in_order) if even or alike else None


def find_counter(
    grid: Grid, baskets: Ints, lines: Excerpt, index: int, scopes: Sequence[int], of_item: bool
) -> Counter | None:
    """How a column counts, if it does. `lines` are a sample of the grid. It may count within the `scopes`."""
    cells = lines[index]
    for counter in _ways_to_count(cells, lines.style(index)):
        numbers = counter.split(cells.distinct)[0][cells.codes]
        if share(numbers[lines.later] == numbers[lines.later - 1]) > 0.5:  # It numbers the baskets.
            continue
        inside = _within_baskets(counter, lines, numbers, of_item, bool(_COUNTER_NAME.search(grid.names[index])))
        known = np.flatnonzero(~np.isnan(numbers))
        for scope in [] if of_item else [_widest_scope(counter, grid, index), *((each,) for each in scopes)]:
            keys = pair_keys(lines[scope[0]].codes, cells.codes) if scope else cells.codes
            if len(np.unique(keys[known])) >= _NEARLY_ALL * len(known) and (
                found := replace(counter, scope=scope).spans(grid, index, baskets, inside is not None)
            ):
                return found
        # Among few prices, the whole parts of a basket's are often one apart too, but in no order.
        if inside and (inside.in_order or not lines.style(index).most):
            return inside
    return None


def find_row_counter(grid: Grid, index: int, column: Column) -> Counter | None:
    """How a column numbers the rows, where each row is a basket."""
    files = len(grid.files.members) if grid.files else 1
    if files * len(column.empty) < _NEARLY_ALL * np.count_nonzero(~column.blank):
        return None
    rows = np.arange(grid.height)
    cells = Cells.read(grid, index, column, rows[:100])
    counter = next(_ways_to_count(cells, NumberStyle.of(cells.distinct)), None)
    return counter and replace(counter, scope=_widest_scope(counter, grid, index)).spans(grid, index, rows, False)


def _widest_scope(counter: Counter, grid: Grid, index: int) -> tuple[int, ...]:
    """All the rows or, if most files start from the same number, each file."""
    if grid.file_column is None:
        return ()
    numbers = counter._read(grid, grid.column(index), np.empty(0, np.int64))[0]
    known = ~np.isnan(numbers)
    numbers, files = numbers[known], grid.column(grid.file_column).codes[known]
    lowest = np.minimum.reduceat(numbers, np.flatnonzero(np.diff(files, prepend=-1))) if known.any() else numbers
    return (grid.file_column,) if 2 * len(np.unique(lowest)) <= len(lowest) + 1 > 2 else ()


def _ways_to_count(cells: Cells, style: NumberStyle) -> Iterator[Counter]:
    if not style.time and share(cells.where(lambda text: any(map(str.isdigit, text)))) >= 0.5:
        plain = all(text.isdecimal() and len(text) <= 15 for text in cells.distinct if text)
        for code, letters in _HEXADECIMAL.items():
            if {text[-1:] for text in cells.distinct} >= {*letters, *"09"}:
                yield Counter(code)
        yield from map(Counter, [""] if plain else ["last", "first"])


def _within_baskets(counter: Counter, lines: Excerpt, numbers: Floats, of_item: bool, named: bool) -> Counter | None:
    known = np.flatnonzero(~np.isnan(numbers))
    values, basket = numbers[known], lines.basket[known]
    same, ascending = np.diff(basket) == 0, values[np.lexsort((values, basket))]
    steps, ahead = np.diff(ascending)[same], share(np.diff(values)[same] > 0)
    if not len(steps) or share(steps == 0) > 1 - _NEARLY_ALL:
        return None
    step, starts = commonest(steps), ascending[np.append(True, ~same)]
    in_order, even = max(ahead, 1 - ahead) >= _NEARLY_ALL, share(steps == step) > 0.5
    from_one = commonest(starts) in (0, 1, step) and share(starts == commonest(starts)) > 0.6
    # Where steps vary more than this, a gap says nothing.
    serial = share(steps == step) > 0.2 and len(np.unique(values)) >= _NEARLY_ALL * len(values)
    if not serial and share(steps == step) > _NEARLY_ALL and share(starts > starts.min() + 2 * step) > 1 - _NEARLY_ALL:
        return None  # It runs on through several baskets, so closing it up in one would leave a gap behind that.
    if even and in_order:
        fits = len(steps) >= (1 if named else _FEWEST_STEPS) and (from_one or not of_item)
    else:
        fits = len(steps) >= 3 * _FEWEST_STEPS and not of_item and (even or (in_order and (from_one or serial)))
    return replace(counter, step=step, falls=ahead < 1 - _NEARLY_ALL, in_order=in_order) if fits else None
