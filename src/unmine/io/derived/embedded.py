"""Numbers inside text, such as `8 items, $138.17` or a nested value. They are checked as if they were columns."""

import re
from collections.abc import Sequence

import numpy as np

from unmine.io.derived.excerpt import Cells, Excerpt
from unmine.io.derived.formulas import Linear
from unmine.io.derived.measures import title
from unmine.io.derived.places import is_shared
from unmine.io.derived.totals.explain import explain_totals

_NUMBER = re.compile(r"(?<![^\W_])\d+(?:[.,]\d+)*")
_DURATION = re.compile(r"[\d:.]*")
_MOST_NUMBERS = 6
"""The numbers that are tried from each end of a text."""
_MOST_UNITS = 4
_FIRST_COLUMN = 1 << 30
"""Beyond any grid's columns."""


def embedded_measures(lines: Excerpt, columns: Sequence[int], own: Sequence[int]) -> dict[int, str]:
    """For each of these text columns with a number that follows from its basket's lines, what that number is."""
    lines = Excerpt(lines.basket, lines.__getitem__, dict(lines.styles))
    sources: dict[int, int] = {}
    for column in columns:
        for texts in _numbers(lines, column):
            part = _FIRST_COLUMN + len(sources)
            lines[part] = Cells.of(texts).take(lines[column].codes)
            sources[part] = column
    parts = [part for part in sources if is_shared(lines, part) and lines.style(part).numeric]
    found = {}
    for part, (rule, dependent) in explain_totals(lines, own, dict.fromkeys(parts, "")) if parts else ():
        if isinstance(rule, Linear) or dependent or (rule and len(rule.texts) > 2):
            found[sources[part]] = title(rule.measure) if rule else "a number that depends on a basket's lines"
    return found


def _numbers(lines: Excerpt, column: int) -> list[tuple[str, ...]]:
    """For the first number of each distinct text, the second and so on, those that vary. A duration is its seconds."""
    texts, style = lines[column].distinct, lines.style(column)
    if style.time:
        seconds = (style.read(text) for text in texts)
        is_duration = all(map(_DURATION.fullmatch, texts))
        return [tuple("" if np.isnan(each) else f"{each:.0f}" for each in seconds)] * is_duration
    found = [_NUMBER.findall(text) for text in texts]
    most = min(max(map(len, found)), _MOST_NUMBERS)
    places = (tuple(each[at] if -len(each) <= at < len(each) else "" for each in found) for at in range(-most, most))
    parts = dict.fromkeys([*places, tuple(map(_as_one_number, texts))])
    return [each for each in parts if len(set(each)) > 2 and 2 * each.count("") < len(each)]


def _as_one_number(text: str) -> str:
    """An amount in mixed units, such as `3 min 27s` or `PT1H5M`, as a number that sorts as it does."""
    runs = re.findall(r"\d+", text)
    is_amount = 0 < len(runs) <= _MOST_UNITS and max(map(len, runs)) <= 3
    return str(int("".join(run.zfill(3) for run in runs))) if is_amount else ""
