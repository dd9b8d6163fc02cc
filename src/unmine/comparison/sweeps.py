"""Thresholds to compare at: single values, lists and `start:end:step`."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import product
from typing import Any

from unmine.errors import InputError, option_name
from unmine.model.thresholds import Thresholds, parse_support, percent
from unmine.options import Sweep

MAX_THRESHOLDS = 1000
"""A longer sweep is most likely a mistyped step, and is refused."""


def sweep(
    support: Sweep | None, min_count: Sweep | None, confidence: Sweep | None, max_length: int | None
) -> list[Thresholds]:
    """Every support with every confidence, each once."""
    counts = [whole(each) for each in _values(min_count, "min_count")]
    axes = _values(support, "support"), counts, _values(confidence, "confidence")
    _check_size(len(axes[0]) * len(axes[1]) * len(axes[2]), "support")
    return list(dict.fromkeys(Thresholds.parse(*values, max_length) for values in product(*axes)))


def whole(value: Any) -> Any:
    """Typed digits as a number. Anything else is left for the option's own check to refuse."""
    text = value.strip() if isinstance(value, str) else ""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else value


def _values(given: Sweep | None, field: str) -> list[Any]:
    if isinstance(given, str):
        return _steps(given, field) if ":" in given else [given]
    return (list(given) or [None]) if isinstance(given, Iterable) else [given]


def _steps(text: str, field: str) -> list[Any]:
    """The values of `start:end:step`, with the end if a step lands on it."""
    parts = text.split(":")
    numbers = [number for part in parts if (number := _number(part.strip(), field))]
    if len(parts) != 3 or len(numbers) != 3 or numbers[0] > numbers[1] or len({"%" in part for part in parts}) > 1:
        example = "100:500:100" if field == "min_count" else "0.2:0.8:0.2 or 1%:5%:1%"
        option = option_name(field)
        raise InputError(f"{option} {text} is no sweep. Give a rising start:end:step, as in {example}.", field)
    start, end, step = numbers
    _check_size(count := (end - start) // step + 1, field)
    values = [start + place * step for place in range(count)]
    return [int(value) if field == "min_count" else percent(value) for value in values]


def _number(text: str, field: str) -> Fraction | None:
    if field == "min_count":
        return Fraction(count) if isinstance(count := whole(text), int) else None
    try:
        # Among other shares, a bare 1 is no longer ambiguous.
        return parse_support("100%" if text.rstrip("0") == "1." or text == "1" else text).share
    except InputError:
        return None


def _check_size(count: int, field: str) -> None:
    if count > MAX_THRESHOLDS:
        raise InputError(f"The sweep has {count:,} thresholds, and {MAX_THRESHOLDS:,} is the most.", field)
