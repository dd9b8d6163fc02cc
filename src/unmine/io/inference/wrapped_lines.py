"""Signs in the first lines that a long basket goes on in the next line."""

import math
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

_NEARLY_ALL = 0.9
_MOST_LINES = 200
_SIGMAS = 3.5
_FEWEST_FULL = 4
_FEWEST_ITEMS = 3


class Wrap(NamedTuple):
    sign: str
    continued: set[int]
    """The rows that may go on in the next."""


def wraps(rows: Sequence[Sequence[str]], lines: Sequence[str], names: Container[str]) -> Iterator[Wrap]:
    """`lines` have the text of the `rows`. A basket has each of the `names` once, so its lines share none."""
    sets = [{cell for cell in row if cell in names and cell != "\\"} for row in rows]
    pairs = [at for at in range(min(len(rows), len(lines)) - 1) if sets[at] and sets[at + 1]]
    is_padded = len({len(row) for row in rows if row}) == 1
    marked = {
        "end with a separator": [at for at in pairs if not is_padded and not rows[at][-1] and rows[at][-2]],
        "end with a backslash": [at for at in pairs if lines[at].rstrip().endswith("\\")],
        "are indented": [at for at in pairs if lines[at + 1][:1].isspace() or not rows[at + 1][0]],
    }
    for sign, continued in marked.items():
        apart = sum(sets[at].isdisjoint(sets[at + 1]) for at in continued)
        if 0 < len(continued) < _NEARLY_ALL * len(pairs) and apart >= _NEARLY_ALL * len(continued):
            yield Wrap(f"some lines {sign}", set(continued))
    most, width = max(map(len, sets), default=0), max(map(len, lines), default=0)
    full = {
        f"{most} items": [at for at in pairs if len(sets[at]) == most],
        f"{width} characters": [at for at in pairs if len(lines[at]) + len(rows[at + 1][0]) + 1 > width],
    }
    for limit, continued in full.items():
        if most >= _FEWEST_ITEMS and len(continued) < _NEARLY_ALL * len(pairs) and _avoid_next(sets, continued):
            yield Wrap(f"lines seem to break after {limit}", set(continued))


def _avoid_next(sets: list[set[str]], full: list[int]) -> bool:
    """Whether full lines share an item with the line after them far less often than with those after the others."""
    full = full[:_MOST_LINES]
    if len(full) < _FEWEST_FULL:
        return False
    others = ([sets[other] for other in full if other not in (at, at + 1)] for at in full)
    chances = [
        sum(not sets[at + 1].isdisjoint(other) for other in each) / len(each)
        for at, each in zip(full, others, strict=True)
    ]
    shortfall = sum(chances) - sum(not sets[at].isdisjoint(sets[at + 1]) for at in full)
    spread = math.sqrt(sum(chance * (1 - chance) for chance in chances))
    return shortfall > _SIGMAS * max(spread, 1) and 3 * shortfall > sum(chances)
