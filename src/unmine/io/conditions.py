"""The conditions of `--leave-out`."""

import operator
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Grid, listed, number
from unmine.model.arrays import Mask

_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|==?|<|>)\s*(.*)", re.DOTALL)
_EXAMPLES = 5
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def check_all_met(grid: Grid, conditions: Iterable[str]) -> None:
    """A condition that no row meets is likely mistyped, and then other baskets are mined than were meant."""
    for condition in conditions:
        index, rows = matching(grid, condition)
        if not rows.any():
            raise InputError(
                f"No row meets --leave-out {condition!r}. {grid.names[index]} has values such as "
                f"{listed(grid.column(index).values, _EXAMPLES)}, and letter case counts. Correct it, or omit it.",
                "leave_out",
            )


def condition_in_release(grid: Grid, condition: str, kept: Sequence[int]) -> str:
    """The same condition for a release that has only the columns `kept`, and so other positions."""
    name, sign, value = _parts(condition)
    if grid.position_in(name) is None:
        return condition
    return f"#{kept.index(grid.find(name, 'leave_out')) + 1}{sign}{value}"


def _parts(condition: str) -> tuple[str, ...]:
    """The column, the sign and the value."""
    if not (found := _CONDITION.fullmatch(condition.strip())):
        raise InputError(f"{condition!r} is no condition. Write it like Quantity<=0 or Invoice=C*.", "leave_out")
    return found.groups()


def matching(grid: Grid, condition: str) -> tuple[int, Mask]:
    """The column that a condition names, and the rows that meet it."""
    name, sign, value = _parts(condition)
    index = grid.find(name, "leave_out")
    column = grid.column(index)
    if sign not in _ORDERS:
        pattern = value.replace("[", "[[]").replace("?", "[?]")
        equal = column.where(lambda text: fnmatchcase(text, pattern)) | (column.numbers == number(value))
        return index, ~equal if sign == "!=" else equal
    if np.isnan(number(value)):
        raise InputError(f"In {condition!r}, {sign} needs a number.", "leave_out")
    for row in np.flatnonzero(np.isnan(column.numbers) & ~column.blank)[:1]:
        text = column.values[column.codes[row]]
        raise InputError(f"{grid.place(row)}: {name} is {text[:40]!r}, which is no plain number.", "leave_out")
    return index, _ORDERS[sign](column.numbers, number(value))
