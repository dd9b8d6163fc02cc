"""Formats that look like plain baskets, but have marks or sizes that would be mined as items and would show an edit."""

import re
from collections.abc import Sequence
from pathlib import Path

from unmine.errors import InputError
from unmine.options import ReadOptions

_MOST_IDS = 2
"""SPADE and IBM's generator put two ids before a size."""
_FEWEST_SIZES = 4
_NEARLY_ALL = 0.9


def check_plain_baskets(path: Path, rows: Sequence[Sequence[str]], options: ReadOptions) -> None:
    """`rows` are the first, in cells."""
    rows = [cells for row in rows if (cells := list(filter(None, row))) and cells[0][0] not in "@#%"]
    if not rows:
        return
    shown = " ".join(rows[0])[:60]
    if 2 * sum("-1" in row and row[-1] in ("-1", "-2") for row in rows) > len(rows) and not options.as_read:
        raise InputError(
            f"{path} holds sequences in SPMF's format, such as {shown}, whose marks -1 and -2 would be "
            "mined. Read it with no other option. If they are items, pass --layout baskets --as-read.",
            "data",
        )
    if any(re.fullmatch(r"\d[\d ]*:[\d.]+:[\d. ]+", " ".join(row)) for row in rows[:1]) and not options.as_read:
        raise InputError(
            f"{path} is in SPMF's format with utilities, such as {shown}, which unmine does not edit. Keep only the "
            "part of each line before its first colon.",
            "data",
        )
    place = _size_column(rows)
    is_settled = options.as_read or options.drop_column or options.ignore_column or (options.basket and place == 1)
    if place is not None and not is_settled:
        kind = "sequences in SPADE's format, or baskets with ids and sizes" if place == _MOST_IDS else "sized baskets"
        raise InputError(
            f"{path} holds {kind}: in {shown}, value {place + 1} is the number of items after it. To take each line as "
            f"a basket, leave out what comes before the items with --drop-column "
            f"{','.join(map(str, range(1, place + 2)))}. If those are items too, pass --as-read.",
            "drop_column",
        )


def _size_column(rows: Sequence[Sequence[str]]) -> int | None:
    """The place of a value that nearly always counts those after it."""
    for place in range(_MOST_IDS + 1):
        counts = [row[place : place + 1] == [str(len(row) - place - 1)] for row in rows]
        sized = counts[0] and sum(counts) >= _NEARLY_ALL * len(rows)  # Under a header it is a column like any other.
        if sized and (len(rows) >= _FEWEST_SIZES if len({*map(len, rows)}) > 1 else place == _MOST_IDS < len(rows)):
            return place
    return None
