"""A table's columns as numbers: for `--bin`, for range terms, and for what a recipient would cross-tabulate."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from unmine.errors import InputError
from unmine.io.derived.numbers import NumberStyle
from unmine.io.grid import Column, Grid, number
from unmine.model.arrays import Floats, Ints
from unmine.model.ranges import NUMBER

USUAL_BINS = 4
_MOST_LEVELS = 10
"""A recipient cuts a column with more numbers than this into bands."""
_BANDS = 5
_MAY_BE_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_FIGURES = re.compile(r"[-+\d.,' ()]")
_INEXACT = re.compile(r"[<>≤≥~]|\+$")


def read_numbers(grid: Grid, index: int, column: Column, no_item: Collection[str], option: str) -> Floats:
    """The number of each distinct value. A word such as `unknown` has none, and is in no range.

    Any other value must be plainly a number: one that fell outside its range unseen could keep a secret in the release.
    """
    texts = [text for text in column.values if text not in no_item and any(map(str.isdigit, text))]
    numbers = {text: number(text) for text in texts}
    doubtful = _thousands_or_decimals(texts)
    fault = "in which the mark could set off thousands or decimals. Save the column as plain numbers"
    if not doubtful and any("," in text or math.isnan(value) for text, value in numbers.items()):
        style, units = NumberStyle.of(texts), {text: _FIGURES.sub("", text) for text in texts}
        usual = Counter(units.values()).most_common(1)[0][0]
        numbers = {text: style.read(text) if style.numeric else math.nan for text in texts}
        doubtful = [
            each for each in texts if math.isnan(numbers[each]) or units[each] != usual or _INEXACT.search(each)
        ]
        fault = "which is no plain number, so it has no ranges. Mend it, or name it with --no-item"
    if doubtful:
        row = int(np.argmax(column.codes == column.values.index(doubtful[0])))
        raise InputError(f"{grid.place(row)}: {grid.names[index]} is {doubtful[0][:40]!r}, {fault}.", option)
    return np.array([numbers.get(text, math.nan) for text in column.values])


def _thousands_or_decimals(texts: list[str]) -> list[str]:
    """The values like `1,250`, if no other tells what the mark is. A point is in doubt only beside whole hundreds."""
    marked = [text for text in texts if "," in text or "." in text]
    if not all(map(_MAY_BE_THOUSANDS.fullmatch, marked)):
        return []
    has_hundreds = any(re.fullmatch(r"\D*\d{3}\D*", text) for text in texts)
    return [text for text in marked if "," in text or has_hundreds]


def parse_bins(grid: Grid, texts: Iterable[str]) -> dict[int, list[float]]:
    """The edges of each column. There are none if the data is to settle them."""
    found: dict[int, list[float]] = {}
    for text in texts:
        name, sign, listed = (text, "", "") if text in grid.names or "=" not in text else text.rpartition("=")
        parts = [part.strip() for part in listed.split(",")] if sign else []
        edges = [float(part) for part in parts if re.fullmatch(NUMBER, part) and not re.match(r"0\d", part)]
        if len(edges) < len(parts) or edges != sorted(set(edges)):
            raise InputError(f"--bin {text[:80]!r} needs plain numbers that ascend, as in --bin age=25,40,60.", "bin")
        for index in [grid.find(name, "bin")] if sign else grid.find_all([name], "bin"):
            if found.setdefault(index, edges) != edges:
                raise InputError(f"--bin gives {grid.names[index]} two sets of edges.", "bin")
    return found


def even_edges(numbers: Floats, parts: int) -> list[float]:
    """Numbers of the column that cut it into about equal parts, none of them empty."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    places = np.arange(1, parts) * len(ordered) // parts
    places = places.clip(np.searchsorted(ordered, ordered[0], "right"), len(ordered) - 1)
    return list(np.unique(ordered[places.clip(max=len(ordered) - 1)]).tolist())


def bands(column: Column) -> Ints | None:
    """Each row's band, if the column has many numbers or dates."""
    if len(column.empty) <= _MOST_LEVELS:
        return None
    style = NumberStyle.of(column.values)
    numbers = np.array([style.read(value) for value in column.values])[column.codes]
    if np.isnan(numbers).all():
        return None
    return np.where(np.isnan(numbers), _BANDS, np.searchsorted(even_edges(numbers, _BANDS), numbers, "right"))
