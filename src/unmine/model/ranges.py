"""Ranges of a table's numeric columns, and the names that they have as items."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Mask
from unmine.model.spelling import fold

NUMBER = r"[-+]?(?:\d++(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d{1,2})?"
_CLOSED = ("<=", "≤", ">=", "≥")


class Range(NamedTuple):
    """The numbers of a column between two ends."""

    column: str
    low: float = -math.inf
    high: float = math.inf
    has_low: bool = True
    has_high: bool = False

    @property
    def name(self) -> str:
        """`age<25`, `25<=age<40` or `age>=40`."""
        if self.high == math.inf:
            return f"{self.column}>{'=' * self.has_low}{number_text(self.low)}"
        start = "" if self.low == -math.inf else f"{number_text(self.low)}<{'=' * self.has_low}"
        return f"{start}{self.column}<{'=' * self.has_high}{number_text(self.high)}"

    def holds(self, numbers: Floats) -> Mask:
        above = numbers >= self.low if self.has_low else numbers > self.low
        return above & (numbers <= self.high if self.has_high else numbers < self.high)


def number_text(value: float) -> str:
    """The shortest that reads back as the same number."""
    return np.format_float_positional(value + 0.0, trim="-")


def bins(column: str, edges: Sequence[float]) -> list[Range]:
    """Each edge begins a bin."""
    return [Range(column, low, high) for low, high in pairwise([-math.inf, *edges, math.inf])]


def ranges_in(lines: Iterable[str], columns: Sequence[str]) -> Iterator[tuple[str, Range]]:
    """Each range of one of the columns that stands where an item can, with its spelling there."""
    known = {fold(name): name for name in columns} | {name: name for name in columns}
    names = "|".join(r"\s+".join(map(re.escape, name.split())) for name in sorted(columns, key=len, reverse=True))
    term = re.compile(
        rf'(?<![^\s,;~"{{>])(?:({NUMBER})\s*+(<=?|≤)\s*+)?({names})\s*+([<>]=?|[≤≥])\s*+({NUMBER})(?![^\s,;~"}}@#=>-])',
        re.IGNORECASE,
    )
    for found in (each for line in lines for each in term.finditer(line)):
        low, low_sign, typed, sign, end = found.groups()
        if (column := known.get(typed, known.get(fold(typed)))) is None:
            continue
        if sign[0] in "<≤":
            yield found[0], Range(column, float(low or "-inf"), float(end), low_sign != "<", sign in _CLOSED)
        elif low is None:
            yield found[0], Range(column, float(end), has_low=sign in _CLOSED)
