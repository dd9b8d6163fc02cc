"""Rows of a table that are no baskets: types under its header, and totals, which would show what was removed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

import numpy as np

from unmine.io.containers.without_rows import WithoutRows
from unmine.io.grid import Cell, Grid, cell_text, number
from unmine.io.inference.summaries import has_figure, is_row_count
from unmine.options import ReadOptions

_LABEL = re.compile(
    r"((grand |sub[- ]?|sous-)?totals?|sum|(zwischen)?summe|gesamt\w*|ergebnis|(sub|eind)?totaal|totale):?",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\W*\d[\d\W]*")
_RULE = re.compile(r":?[-=+]{2,}:?|")
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|time|basket|text")
_ORANGE_ROLE = re.compile(r"(?:(?:[cimw]|class|ignore|meta|weight|\S+=\S*)(?: |$))*")
LAST_ROWS, _LAST_FILLED, _FIRST_COLUMNS = 200, 4, 32
_FEWEST_RECORDS, _MOST_TYPES = 10, 5
_FRAMING_ROWS = 2
"""A count of records may include the header and the trailer."""


def without_totals(grid: Grid, options: ReadOptions) -> Grid:
    """The grid itself if all its rows are data."""
    rows = total_rows(grid, options)
    above = annotation_rows(grid.sample()) if options.header and "Parquet" not in grid.containers and grid.path else 0
    return WithoutRows(grid, rows, above) if 0 < len(rows) + above < grid.height else grid


def total_rows(grid: Grid, options: ReadOptions) -> list[int]:
    """The rows that sum up or count others, ascending. There are none unless the grid ends with one."""
    totals = _long_totals(grid, options) if options.layout == "long" else _wide_totals(grid, options)
    return sorted({*totals, *_footer(grid, options)})


def annotation_rows(body: Sequence[Sequence[str]]) -> int:
    """The number of rows that belong to the header above them: a rule of dashes, Orange's types and roles, or units."""
    if len(body) < 3 or not any(body[0]):
        return 0
    if all(map(_RULE.fullmatch, body[0])):
        return 1
    columns = [column for column in zip_longest(*body, fillvalue="") if any(column)]
    apart = [(first, second, rest) for first, second, *rest in columns if first and first not in (second, *rest)]
    typed = sum(bool(_ORANGE_TYPE.fullmatch(first)) for first, _, _ in apart)
    if 2 * typed > len(columns) and all(map(_ORANGE_ROLE.fullmatch, body[1])):
        return 2
    measured = [[second, *rest] for first, second, rest in apart if _is_unit(first, [second, *rest])]
    has_units = len(measured) >= max(2, len(columns) - 1) and any(map(any, measured))
    return int(has_units and sum(map(any, body)) > _LAST_FILLED)


def _is_unit(first: str, below: list[str]) -> bool:
    return not is_amount(first) and all(map(is_amount, filter(None, below)))


def is_total_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(text))


def is_amount(text: str) -> bool:
    return bool(_AMOUNT.fullmatch(text))


def _text(grid: Grid, row: int, index: int) -> str:
    text = cell_text(grid.value(Cell(row, index)))
    return "" if text in (grid.missing, "<NA>", "NaT") else text


def _filled(grid: Grid, row: int) -> dict[int, str]:
    return {index: text for index in range(len(grid.names))[:_FIRST_COLUMNS] if (text := _text(grid, row, index))}


def _last_rows(grid: Grid) -> Iterator[tuple[int, dict[int, str]]]:
    """Blank rows and a few notes may follow the totals."""
    rows = ((row, _filled(grid, row)) for row in range(grid.height)[::-1][:LAST_ROWS])
    return islice(((row, cells) for row, cells in rows if cells), _LAST_FILLED)


def _footer(grid: Grid, options: ReadOptions) -> list[int]:
    """A count of the rows, as a database's client prints it, and any notes after it."""
    item = grid.find_all([options.item], "item")[0] if options.item and options.layout == "long" else None
    notes: list[int] = []
    footer = []
    for row, cells in _last_rows(grid):
        text, first = ",".join(cells.values()), min(cells)
        if not notes and _is_trailer(grid, row, cells, item):
            return [row]
        if len(cells) > 2:
            break
        is_note = len(cells) == 1 and item not in (None, first) and " " in text and has_figure(text, row)
        if is_note or (is_row_count(text) and grid.column(first).where(cells[first].__eq__).sum() == 1):
            footer = [*notes, row]
        elif len(cells) > 1:
            break
        notes.append(row)
    return footer


def _is_trailer(grid: Grid, row: int, cells: dict[int, str], item: int | None) -> bool:
    """A feed's last record, such as `TRL|2424`: a short one, of a type that no other has, and then only figures."""
    (first, label), *figures = cells.items()
    if not figures or row < _FEWEST_RECORDS or not all(is_amount(text) for _, text in figures):
        return False
    counts = any(abs(number(text) - row) <= _FRAMING_ROWS for _, text in figures)
    if not (counts or (item is not None and item not in cells)) or len(cells) >= len(_filled(grid, row - 1)):
        return False
    column = grid.column(first)
    is_type = len(column.empty) <= _MOST_TYPES or (counts and label.isalpha())
    return is_type and first != item and int((column.codes == column.codes[row]).sum()) == 1


def _long_totals(grid: Grid, options: ReadOptions) -> list[int]:
    if not options.basket or not options.item:
        return []
    keys, item = grid.find_all([options.basket], "basket"), grid.find_all([options.item], "item")[0]

    def is_total(row: int, cells: dict[int, str]) -> bool:
        key, name = " ".join(_text(grid, row, index) for index in keys).strip(), _text(grid, row, item)
        if not any(is_amount(text) for index, text in cells.items() if index not in keys):
            return False
        if name:
            return is_total_label(key or name)
        # A spreadsheet calls a basket's subtotal "536365 Total" or, in some languages, "Total 536365".
        return not key or any(is_total_label(text.split()[end]) for text in cells.values() for end in (0, -1))

    last = list(_last_rows(grid))
    rows = {row for row, cells in last if is_total(row, cells)}
    if rows:
        rows |= {row for row in np.flatnonzero(grid.column(item).blank).tolist() if is_total(row, _filled(grid, row))}
    labels = {name for row, _ in last if is_total_label(name := _text(grid, row, item))}
    return sorted(rows.union(*(_closing_lines(grid, keys, item, label) for label in labels)))


def _closing_lines(grid: Grid, keys: tuple[int, ...], item: int, label: str) -> list[int]:
    """The rows of an item such as Subtotal, if it is the last line of nearly every basket. Total is also a brand."""
    codes = np.column_stack([grid.column(index).codes for index in keys])
    ends = np.append((codes[1:] != codes[:-1]).any(axis=1), True)
    labelled = grid.column(item).where(label.__eq__)
    closes = ends[labelled].all() and 10 * labelled.sum() >= 9 * (ends.sum() - 1) and labelled.sum() > 2
    return np.flatnonzero(labelled).tolist() if closes else []


def _wide_totals(grid: Grid, options: ReadOptions) -> list[int]:
    last = list(_last_rows(grid))
    for row, cells in last:
        (index, label), *rest = cells.items()
        if is_total_label(label) and rest and all(is_amount(text) for _, text in rest):
            codes = grid.column(index).codes
            if (codes == codes[row]).sum() == 1:
                return [row]
    return [row for row, _ in last[:1] if options.layout == "onehot" and _sums_those_above(grid, row, options)]


def _sums_those_above(grid: Grid, row: int, options: ReadOptions) -> bool:
    """Whether a row with no label is a total. Only the sums tell, and a few small ones could agree by chance."""
    keys, sums = grid.find_all([options.basket] if options.basket else None, "basket"), []
    for index in range(len(grid.names)):
        if index not in keys:
            numbers = np.nan_to_num(grid.column(index).numbers)
            if not np.isclose(numbers[:row].sum(), numbers[row], rtol=1e-9):
                return False
            sums.append(numbers[row])
    return bool(row > 3 and np.count_nonzero(sums) > 1 and max(sums) > 2)
