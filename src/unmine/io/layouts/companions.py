"""Values that belong to one item of a row, such as its quantity. They must move with it, and go with it."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Cell, Grid
from unmine.model.arrays import Ints
from unmine.runtime.escaping import shell_word

_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")
_AMOUNT = re.compile(r"qty|quant|price|amount|count\b|total|cost|units?\b", re.IGNORECASE)


class Series(NamedTuple):
    """A column for each slot."""

    columns: list[int]
    padding: Cell | None
    """What it has beside an empty slot."""


def _series(grid: Grid, columns: Sequence[int]) -> list[dict[str, int]]:
    """The columns that are named alike, such as Qty 1 and Qty 2, by their numbers."""
    stems: dict[tuple[str, str], dict[str, int]] = {}
    for index in sorted(columns):
        if (found := _NUMBERED.fullmatch(grid.names[index])) and (found[1] or found[3]):
            stems.setdefault((found[1], found[3]), {})[found[2]] = index
    return [each for each in stems.values() if len(each) > 1]


def amount_columns(grid: Grid, free: Sequence[int]) -> set[int]:
    """In `Item 1, Qty 1, Item 2, Qty 2`, the columns that hold no items. Only one series of such a header can."""
    found = [list(each.values()) for each in _series(grid, range(len(grid.names)))]
    between = [each for each in found if all(right - left > 1 for left, right in pairwise(each)) and {*each} & {*free}]
    amounts = [each for each in between if _AMOUNT.search(grid.names[each[0]])]
    if len(others := [each for each in between if each not in amounts]) > 1:
        first, second = (grid.names[each[0]] for each in others[:2])
        ignored = shell_word(",".join(grid.names[index] for each in others[1:] for index in each))
        raise InputError(
            f"{grid.path or 'The data'} has {first} and {second} side by side, and only one can be the item. For "
            f"{first}, pass --ignore-column {ignored}.",
            "ignore_column",
        )
    return {index for each in amounts for index in each} if others else set()


def item_columns(grid: Grid, free: Sequence[int]) -> list[int]:
    """Beside `Item 1, Item 2`, a column with a name of its own holds items only if it has some of theirs."""
    numbered = {index for each in _series(grid, free) for index in each.values()}
    others = [index for index in free if index not in numbered and grid.has_name(index)] if numbered else []
    names = {name for index in numbered for name in grid.column(index).values} - {""} if others else set()
    return [index for index in free if index not in others or not names.isdisjoint(grid.column(index).values)]


def companion_columns(grid: Grid, holders: Mapping[int, Ints], others: Sequence[int]) -> list[Series]:
    """The series among `others` that have a value beside each item. `holders` has the rows that fill each slot."""
    own = next((each for each in _series(grid, list(holders)) if len(each) == len(holders)), {})
    found = []
    for series in (each for each in _series(grid, others) if own and each.keys() == own.keys()):
        pads: dict[str, Cell] = {}
        for number, index in series.items():
            column, empty = grid.column(index), np.delete(np.arange(grid.height), holders[own[number]])
            codes, firsts = np.unique(column.codes[empty], return_index=True)
            pads |= {column.values[code]: Cell(int(row), index) for code, row in zip(codes, empty[firsts], strict=True)}
        pads.pop("", None)
        if len(pads) < 2:
            found.append(Series([series[number] for number in own], next(iter(pads.values()), None)))
    return found


def companion_lists(grid: Grid, owners: Ints, carried: Sequence[int]) -> list[int]:
    """The columns whose lists are as long as the items', in every row. `owners` has the row of each of those."""
    return [index for index in carried if (found := grid.lists(index)) and np.array_equal(found[0], owners)]
