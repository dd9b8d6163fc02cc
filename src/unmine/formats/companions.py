"""Values that belong to one item of a row, such as its quantity. They must move with it, and go with it."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from unmine.formats.grid import Grid
from unmine.model.arrays import Ints

_NUMBERED = re.compile(r"(\D+)(\d+)")


def _series(grid: Grid, columns: Sequence[int]) -> list[dict[str, int]]:
    """The columns that are named alike, such as Qty 1 and Qty 2, by their numbers."""
    stems: dict[str, dict[str, int]] = {}
    for index in columns:
        if found := _NUMBERED.fullmatch(grid.names[index]):
            stems.setdefault(found[1], {})[found[2]] = index
    return [each for each in stems.values() if len(each) > 1]


def amount_columns(grid: Grid, columns: Sequence[int]) -> set[int]:
    """In `Item 1, Qty 1, Item 2, Qty 2`, the columns of numbers that lie between those of names."""
    found = [list(each.values()) for each in _series(grid, columns)]
    between = [each for each in found if all(right - left > 1 for left, right in pairwise(each))]
    amounts = [each for each in between if all(_is_numeric(grid, index) for index in each)]
    return {index for each in amounts for index in each} if len(amounts) < len(between) else set()


def _is_numeric(grid: Grid, index: int) -> bool:
    column = grid.column(index)
    return bool((~np.isnan(column.numbers) | column.blank | column.where("NA".__eq__)).all())


def companion_columns(grid: Grid, slots: Sequence[int], carried: Sequence[int]) -> list[list[int]]:
    """Each series of carried columns that has one for each of the `slots`, in their order."""
    own: Mapping[str, int] = next((each for each in _series(grid, slots) if len(each) == len(slots)), {})
    return [[each[number] for number in own] for each in _series(grid, carried) if own and each.keys() == own.keys()]


def companion_lists(grid: Grid, owners: Ints, carried: Sequence[int]) -> list[int]:
    """The columns whose lists are as long as the items', in every row. `owners` has the row of each of those."""
    return [index for index in carried if (found := grid.lists(index)) and np.array_equal(found[0], owners)]
