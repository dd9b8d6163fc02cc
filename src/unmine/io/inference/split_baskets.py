"""Signs in the first rows that a basket takes up several of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

_FEWEST_KEYS = 3
_FEWEST_ROWS = 6
_NARROW = 8
"""Among more columns than this, one of categories can easily look like a key."""
_MOST_LINES = 50
"""The mean size of a basket, beyond which a shuffled key looks like a category."""
_FEWEST_IDS, _USUAL_LINES = 5, 30
Rows = Sequence[Sequence[str]]


def shape(text: str) -> str:
    """A text that ids share if they differ only in their numbers."""
    return re.sub(r"\d+", "0", text)


def key_column(rows: Rows) -> int | None:
    """In a table of distinct rows, a column whose values repeat, and come in runs or occur in no other column."""
    table = _table([row for row in rows if any(row)])
    if len(table) < _FEWEST_ROWS or len(table[0]) < 2 or 5 * len(set(table)) < 4 * len(table):
        return None
    columns = list(zip(*table, strict=True))
    narrow, many = len(columns) <= _NARROW, max(_FEWEST_KEYS, len(table) // _MOST_LINES)
    uses = Counter(value for column in columns for value in set(column))
    for place, column in enumerate(columns if narrow else columns[:1]):
        keys = set(column)
        in_runs = len(list(groupby(column))) == len(keys) >= (_FEWEST_KEYS if narrow else many)
        apart = len(keys) >= many and all(uses[key] == 1 for key in keys)
        if "" not in keys and 10 * len(keys) < 9 * len(table) and (in_runs or apart):
            return place
    return None


def numeric_keys(rows: Rows) -> Iterator[int]:
    """In a narrow table of distinct rows, the columns of numbers or ids that could be the key of a long file."""
    table = _table([row for row in rows if any(row)])
    if len(table) < _FEWEST_ROWS or not 1 < len(table[0]) <= _NARROW or 5 * len(set(table)) < 4 * len(table):
        return
    columns = list(zip(*table, strict=True))
    are_numbers = all(cell.isdecimal() for row in table for cell in row)
    is_sorted = are_numbers and all(int(left) < int(right) for row in table for left, right in pairwise(row))
    if is_sorted and any({*left} & {*right} for left, right in pairwise(columns)):
        return  # Baskets of one size, each in order.
    if len(set(columns[0])) == len(table):
        return  # Each row has an id of its own.
    has_repeat = any(len({*row}) < len(row) for row in table)
    could_be_any = has_repeat or len(columns) == 2 or key_column(rows) is not None
    for place, column in enumerate(columns if could_be_any else ()):
        keys = set(column)
        fewest = max(_FEWEST_IDS, len(table) / _USUAL_LINES)
        if fewest <= len(keys) < 0.9 * len(table) and all("0" in shape(key) for key in keys):
            yield place


def opening_row(rows: Rows) -> Sequence[str] | None:
    """One of the rows that part a table's other rows into groups: empty ones, or ones that differ by an id."""
    kinds: dict[str, list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        kinds[shape(row[0]) if row else ""].append(place)
    for places in sorted(kinds.values(), key=len, reverse=True)[:_NARROW]:
        openers, taken = [tuple(filter(None, rows[place])) for place in places], set(places)
        others = [row for place, row in enumerate(rows) if place not in taken and any(row)]
        ids = [tuple(re.findall(r"\d+", " ".join(row))) for row in openers]
        with_ids = all(ids) and len(set(ids)) == len(ids)
        parts_rows = sum(place + 1 not in taken for place in places if place + 1 < len(rows)) > 1
        if parts_rows and len(others) > len(places) and (with_ids or not any(openers)) and _table(others):
            return openers[0]
    return None


def leads_with_names(rows: Rows, names: set[str]) -> bool:
    """Whether each row starts with a name of its own, two of them among `names`, and goes on with several values."""
    rows = [cells for row in rows if (cells := list(filter(None, row)))]
    leads, rest = {row[0] for row in rows}, [cell for row in rows for cell in row[1:]]
    is_vertical = len(leads) == len(rows) > _FEWEST_KEYS and len(rest) > 2 * len(rows) and leads.isdisjoint(rest)
    return is_vertical and len(leads & names) > 1


def _table(rows: Rows) -> list[tuple[str, ...]]:
    """The rows that have the usual number of values, if most have."""
    widths = [len(row) - list(row).count("") for row in rows]
    usual = max(set(widths), key=widths.count, default=0)
    table = [tuple(row) for row, width in zip(rows, widths, strict=True) if width == usual]
    longest = max(map(len, table), default=0)
    return [row + ("",) * (longest - len(row)) for row in table] if 5 * len(table) >= 4 * len(rows) else []
