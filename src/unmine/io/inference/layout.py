"""Telling a layout from the first rows where that is plain, and stopping where it is not."""

import csv
import io
import math
import re
from collections import Counter
from dataclasses import replace
from itertools import islice, pairwise, takewhile, zip_longest
from typing import NoReturn

from unmine.errors import InputError
from unmine.io.grid import FENCE, SAMPLE_ROWS, cell_text, listed, number
from unmine.io.inference.list_cells import list_column
from unmine.io.inference.split_baskets import key_column, shape
from unmine.io.inference.summaries import is_row_count
from unmine.io.inference.totals import annotation_rows, is_amount, is_total_label
from unmine.options import ReadOptions

Rows = list[list[str]]
_MOST_TITLES = 30
_FEWEST_NUMBERED = 8
"""Rows whose first items could count up by chance."""
_FLAGS = {"0", "1", "0.0", "1.0", "0,0", "1,0", "true", "false", "t", "f", ""}
_MISSING = {"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "?", "-"}
_KEY = re.compile(r"^$|^t?id$|[ _]id$|^(order|invoice|trans|basket|receipt|customer|member|user|session|unnamed)", re.I)
_ITEM = re.compile(r"^(item|product|sku|stock|article|code)s?([ _(]?(id|no|name|code|description|s\)))?$", re.I)


def sample_rows(sample: bytes, separator: str) -> tuple[Rows, list[int]]:
    """The first rows of a text, and the number of lines before each."""
    text = io.StringIO(sample.decode(errors="ignore"), newline="")
    reader, lines = csv.reader(text, delimiter=separator, skipinitialspace=True), [0]
    rows: Rows = []
    for row in islice(reader, SAMPLE_ROWS):
        is_markup = bool(row) and (row[0].startswith(FENCE) or (not rows and row[0] == "sep="))
        rows.append([] if is_markup else [cell_text(cell) for cell in row])
        lines.append(reader.line_num)
    return rows, lines


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _is_number(text: str) -> bool:
    return not math.isnan(number(text))


def title_rows(rows: Rows, options: ReadOptions) -> int:
    """The number of rows above a table: blank ones, comments and titles."""
    top = rows[:_MOST_TITLES]
    first = next((place for place, row in enumerate(top) if any(row)), 0)
    if options.header is False:
        return first
    if options.item and not options.item.isdecimal():
        wanted = {cell_text(name).casefold() for name in (options.item, options.item.split(",")[0])}
        return next((place for place, row in enumerate(top) if wanted & {*map(str.casefold, row)}), first)
    widest = max(map(_filled, top), default=0)
    wide = (place for place, row in enumerate(top) if 2 * _filled(row) > widest and row[0][:2] != "# ")
    start = next((place for place in wide if not _is_figures(top[place])), first)
    if start == first:
        return first
    # In a file of baskets the short rows are baskets too, so only a header makes them titles.
    titles = {cell for row in top[:start] for cell in row if not is_amount(cell)} - {""}
    repeated = any(titles.intersection(row) for row in rows[start:])
    return start if not repeated and _looks_like_header(rows[start], rows[start + 1 :]) else first


def _is_figures(row: list[str]) -> bool:
    """Whether a row is figures, like the subtotals that a spreadsheet has above its header."""
    return all(is_amount(cell) or is_total_label(cell) for cell in row if cell)


def check_no_matrix(rows: Rows, options: ReadOptions, where: str) -> None:
    """Names over rows of 0 and 1 are no baskets, even if something in those rows keeps them from being a matrix."""
    first, *body = [row for row in rows if any(row)] or [[]]
    if options.layout or options.header is not None or len(first) < 2 or 2 * sum(map(_is_number, first)) > len(first):
        return
    cells = [cell.lower() for row in body if len(row) == len(first) for cell in row if cell]
    if 2 * len(cells) > len(first) * len(body) > 5 and 5 * sum(cell in _FLAGS for cell in cells) > 3 * len(cells):
        _stop(where, first, "Say --layout onehot if it is a matrix, or --no-header if each row is a basket.", "layout")


def _looks_like_header(first: list[str], body: Rows) -> bool:
    """Whether the first row has names that do not come again, over rows of the same width."""
    names, body = [cell for cell in first if cell], [row for row in body if any(row)]
    seen = {cell for row in body for cell in row}
    alike = sum(_filled(row) <= len(first) <= len(row) + (not first[-1]) for row in body) if first else 0
    return (
        len(first) > 1
        and bool(body)
        and 4 * alike >= 3 * len(body)
        and 2 * sum(name in seen or _is_number(name) for name in names) < len(names)
    )


def _is_numbered(header: list[str]) -> bool:
    """Whether a row is like `Item 1, Item 2, Item 3`, perhaps after one other column."""
    parts = [re.fullmatch(r"(\D*)(\d+)", name) for name in header if name]
    found = [part for part in parts if part]
    if len(found) < 2 or not all(parts[1:]) or len({part[1] for part in found}) > 1:
        return False
    return [int(part[2]) for part in found] in (list(range(len(found))), list(range(1, len(found) + 1)))


def settle(rows: Rows, options: ReadOptions, where: str, has_header: bool = False) -> ReadOptions:
    """The options with the layout, the header, any id column and any spelling of padding filled in."""
    if options.header is not False:
        rows = rows[:1] + rows[1 + annotation_rows(rows[1:]) :]
    rows = [row for row in rows if any(row)]
    rows = rows[:1] + list(takewhile(lambda row: _filled(row) > 1 or not is_row_count(row[0]), rows[1:]))
    options = _with_layout(rows, options, where, has_header)
    if options.layout == "baskets" and options.no_item is None:
        return replace(options, no_item=_padding(rows[bool(options.header) :]))
    return options


def _padding(rows: Rows) -> list[str] | None:
    """R fills short rows with NA. That is no item if it comes twice in a row, and only as a tail."""
    if len(rows) < 4 or len(set(map(len, rows))) > 1:
        return None
    for mark in sorted({row[-1] for row in rows if row[-2:-1] == row[-1:]} & _MISSING):
        tails = [row[row.index(mark) :] for row in rows if mark in row]
        if all(set(tail) == {mark} and len(tail) < len(rows[0]) for tail in tails):
            return [mark]
    return None


def _with_layout(rows: Rows, options: ReadOptions, where: str, has_header: bool) -> ReadOptions:
    """The options with a layout: the one that they give or imply, or else the first that the rows plainly have."""
    header = True if has_header else options.header
    layout = options.layout or ("long" if options.item else "table" if options.bin else None)
    if not rows:
        return replace(options, layout=layout or "baskets", header=bool(header))
    first, body = rows[0], rows[1:]
    if options.layout in (None, "baskets") and header is not False:
        lists = (options.layout and options.item) or list_column(rows, replace(options, header=header))
        if lists and (options.item or not _is_matrix(first, body, options, bool(header))):
            return replace(options, layout="baskets", header=True, item=options.item or lists)
    if layout == "long" and header is None and f"{options.basket}{options.item}".replace(",", "").isdecimal():
        _stop(where, first, "Is that a header? Say --header or --no-header.", "header")
    if layout in ("long", "table"):
        return _with_id(replace(options, layout=layout, header=header is not False), first, body)
    if layout == "onehot" or (not layout and header is not False and _is_matrix(first, body, options, bool(header))):
        return _with_id(replace(options, layout="onehot", header=header is not False), first, body)
    if header is not False and _is_numbered(first) and (header or _heads_slots(first, body)):
        return _with_id(replace(options, layout="baskets", header=True), first, body)
    if header is not False and len(first) > 1 and not first[0] and _has_row_names(first, body):
        return replace(options, layout="baskets", header=True, basket=options.basket or "#1")
    if layout or header is False:
        return replace(options, layout="baskets", header=bool(header))
    has_key = _has_key(rows, options) or (_has_key(body, options) and not _recurs(first, body))
    if header or has_key or _looks_like_header(first, body) or _names_columns(first, body):
        _ask(where, rows, options)
    check_no_matrix(rows, options, where)
    check_no_key(rows, options, where)
    return replace(options, layout="baskets", header=False)


def _heads_slots(first: list[str], body: Rows) -> bool:
    """Whether a numbered first row is a header and no basket. Bare numbers need many rows of their own width."""
    if _has_like(first[-1], body):
        return False
    return not first[-1].isdecimal() or 4 * sum(len(row) == len(first) for row in body) > 3 * len(body) > 30


def check_no_key(rows: Rows, options: ReadOptions, where: str) -> None:
    """Stop if, with no header and no --layout, a column of ids leaves open what a row is."""
    rows = [row for row in rows if any(row)]
    if options.layout or options.basket or options.as_read:
        return
    is_long = (key := key_column(rows)) is not None and all("0" in shape(row[key]) for row in rows if len(row) > key)
    if is_long or (len(rows) > _FEWEST_NUMBERED and _counts_up([row[0] for row in rows[1:]])):
        _ask(where, rows, options)


def _has_row_names(first: list[str], body: Rows) -> bool:
    """R and pandas write row numbers under an empty name. The rest of that header may name fewer cells than follow."""
    return len(body) > 1 and _counts_up([row[0] for row in body]) and not _recurs(first, [row[1:] for row in body])


def _counts_up(values: list[str]) -> bool:
    return all(map(str.isdecimal, values)) and all(int(after) - int(before) == 1 for before, after in pairwise(values))


def _has_like(name: str, body: Rows) -> bool:
    """Whether items are named like this too, which makes `P1,P2` a basket and no header."""
    stem = name.rstrip("0123456789")
    return any(cell and cell.rstrip("0123456789") == stem for row in body for cell in row[1:])


def _recurs(first: list[str], body: Rows) -> bool:
    names = set(first) - {""}
    return any(names.intersection(row) for row in body)


def _names_columns(first: list[str], body: Rows) -> bool:
    return bool(body) and any(_ITEM.match(name) for name in first) and not _recurs(first, body)


def _has_key(rows: Rows, options: ReadOptions) -> bool:
    """Whether rows without a header are no plain baskets: they start with an id or a size, or are all 0 and 1."""
    if options.basket or len(rows) < 3:
        return False
    leads, rest = [row[0] for row in rows], [cell for row in rows for cell in row[1:] if cell]
    if min(map(len, rows)) < 2:
        return False
    if len(rows[0]) > 2 and {cell.lower() for cell in (*leads, *rest)} <= _FLAGS:
        return True
    shapes = {shape(lead) for lead in leads}
    numbered = len(shapes) == 1 and "0" in min(shapes) and len(set(leads)) > 1
    return numbered and not any(shape(cell) in shapes for cell in rest)


def _is_matrix(first: list[str], body: Rows, options: ReadOptions, has_header: bool) -> bool:
    if not body or (len(first) < 2 and not has_header):
        return False
    given = ",".join([options.basket or "", *(options.ignore_column or ()), *(options.drop_column or ())]).split(",")
    columns = [column for column in zip_longest(first, *body, fillvalue="") if any(column)]
    columns = [column for place, column in enumerate(columns, 1) if column[0] not in given and str(place) not in given]
    if not options.basket and len(columns) > 2 and _is_id(columns[0][0], list(columns[0][1:])):
        columns = columns[1:]
    absent = set(options.no_item or ())
    columns = _without_remarks(columns)
    cells = Counter("" if cell in absent else cell.lower() for column in columns for cell in column[1:])
    names = [column[0] for column in columns]
    if not has_header and (
        {name.lower() for name in names} <= _FLAGS or 2 * sum(len(row) < len(columns) for row in body) > len(body)
    ):
        return False
    if cells.keys() <= _FLAGS:
        return has_header or not any(name.lower() in cells for name in names if name)
    if not all(_is_number(cell) for cell in cells if cell) or any(map(_is_number, names)) or _is_numbered(names):
        return False
    zeros = sum(count for cell, count in cells.items() if not cell or number(cell) == 0)
    return 10 * zeros >= cells.total() and not any(_KEY.search(name) or _ITEM.match(name) for name in names)


def _without_remarks(columns: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Leave out a few columns of text among many of 0 and 1, unless one could hold the items of a long file."""
    flags = [column for column in columns if {cell.lower() for cell in column[1:]} <= _FLAGS]
    others = [column for column in columns if not {cell.lower() for cell in column[1:]} <= _FLAGS]
    remarks = all(not _ITEM.match(name) and not any(map(_is_number, cells)) for name, *cells in others)
    return flags if remarks and sum(any(column[1:]) for column in flags) >= 3 * len(others) else columns


def _is_id(name: str, values: list[str]) -> bool:
    """Whether a first column has distinct values, and is named as an id, is text, or counts up."""
    values = [value for value in values if value]
    if len(values) < 2 or len(set(values)) < len(values):
        return False
    flags = {value.lower() for value in values} <= _FLAGS
    if _KEY.search(name) and not (flags and name.lower() not in ("", "id", "tid")):
        return True
    numbers = [number(value) for value in values]
    counts_up = len(values) > 3 and numbers == sorted(numbers)
    return len(values) > 2 and not flags and (counts_up or all(map(math.isnan, numbers)))


def _with_id(options: ReadOptions, first: list[str], body: Rows) -> ReadOptions:
    if options.layout == "long" or options.basket or not options.header:
        return options
    found = _is_id(first[0], [row[0] for row in body])
    if options.layout == "table":
        found = found and bool(_KEY.search(first[0]))
    elif options.layout == "baskets":
        found = not _is_numbered(first[:2]) and (found or bool(_KEY.search(first[0])))
    return replace(options, basket="#1") if found else options


def suggested_key(rows: Rows) -> str | None:
    """Of the columns that are named like a key, the first whose values repeat, as those of a row's own id do not."""
    columns = [column for column in zip_longest(*rows, fillvalue="") if column[0] and _KEY.search(column[0])]
    return next((name for name, *values in columns if len(set(values)) < len(values) and not _ITEM.match(name)), None)


def _ask(where: str, rows: Rows, options: ReadOptions) -> NoReturn:
    first = rows[0]
    place = key_column(rows)
    key = options.basket or suggested_key(rows) or ("COLUMN" if place is None else str(place + 1))
    item = next((name for name in first if _ITEM.match(name)), "COLUMN")
    key, item = (name if re.fullmatch(r"[\w,]+", name) else f'"{name}"' for name in (key, item))
    choices = (
        "Say how to read it:\n"
        f"  --basket {key} --item {item}: a row for each item of a basket (or --no-header, and positions)\n"
        f"  --layout baskets --item {item}: a row for each basket, with a list of its items in one cell\n"
        "  --layout table: a row for each record, with items such as column=value\n"
        "  --layout onehot: a column for each item, with 0/1 or quantities\n"
        "  --layout baskets: a row for each basket (add --header if it has one, --basket 1 if it starts with an id)"
    )
    _stop(where, first, choices, "layout")


def _stop(where: str, first: list[str], question: str, option: str) -> NoReturn:
    raise InputError(f"{where} can be read in more than one way. It starts with: {listed(first)}. {question}", option)
