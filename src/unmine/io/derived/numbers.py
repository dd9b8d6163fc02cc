"""Numbers as a column spells them: `1.234,50 €`, `$12.00`, `45%`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

_AMOUNT = re.compile(r"(\D{0,5}?)(\d+(?:[.,'\u2019\s]\d{3})*(?:[.,]\d+)?(?:[eE][-+]?\d+)?|[.,]\d+)(\D{0,8})")
_DECIMAL_COMMA = re.compile(r",(\d{1,2}|\d{4,})$|\..*,|^0,")
_CLOCK = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?( ?[ap]m)?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{2,4}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SPACE = re.compile(r"(?<=\S)[ \xa0](?=\S)")
_UNROUNDED = 9
"""With more decimals than this, a column holds floating-point results as they came."""
_MOST = 0.8
"""The share of a column's values that decides what it holds."""
_STRAYS = 0.05
"""The share of values whose number of decimals may be a slip."""
_EXAMPLES = 200
_LARGEST = 1e40
"""Beyond this a cell is no amount, and products of a few would overflow."""


@dataclass(frozen=True)
class NumberStyle:
    """How one column spells numbers. A time counts as its seconds."""

    numeric: bool = False
    time: bool = False
    mark: str = "."
    group: str = ""
    """What separates thousands."""
    fewest: int = 0
    """The decimals that are written even if they are zeros."""
    most: int = 0
    width: int = 0
    """The digits before the decimal mark, if zeros fill them up."""

    @staticmethod
    def of(texts: Sequence[str]) -> "NumberStyle":
        """The style that a column's distinct values share."""
        texts = [text for text in texts[:: 1 + len(texts) // _EXAMPLES] if text]
        with_digits = [text for text in texts if any(map(str.isdigit, text))]
        if not with_digits or (len(texts) - len(with_digits) > max(2, (1 - _MOST) * len(texts))):
            return NumberStyle()
        if sum(bool(_CLOCK.search(text) or _DATE.match(text)) for text in with_digits) >= _MOST * len(with_digits):
            return NumberStyle(time=True)
        bodies = [found[2] for text in with_digits if (found := _AMOUNT.fullmatch(text))]
        if len(bodies) < _MOST * len(with_digits):
            return NumberStyle()
        commas = sum(bool(_DECIMAL_COMMA.search(body)) for body in bodies)
        points = sum("." in body and "," not in body for body in bodies)
        mark = "," if commas > points or all("," in body and "." not in body for body in bodies) else "."
        group = next((sign for body in bodies for sign in re.findall(r"\d(\D)\d{3}\b", body) if sign != mark), "")
        decimals = sorted(len(body.partition(mark)[2]) for body in bodies)
        fractions = [count for count in decimals if count] or [0]
        most = fractions[-1 - int(_STRAYS * len(fractions))]
        padded = [len(found[0]) for body in bodies if (found := re.match(r"0\d+", body))]
        width = min(padded) if len(padded) > _STRAYS * len(bodies) else 0
        return NumberStyle(True, False, mark, group, decimals[int(_STRAYS * len(decimals))], most, width)

    @property
    def tolerance(self) -> float:
        """How far rounding can have moved a value."""
        return 0.5 * 10.0 ** -min(self.most, 6) + 1e-9

    def read(self, text: str) -> float:
        """NaN if the text is no number."""
        if self.time:
            return _seconds(text)
        if not self.numeric or not (found := _AMOUNT.fullmatch(text)):
            return math.nan
        body = found[2].replace(self.group, "") if self.group else found[2]
        try:
            value = float(body.replace(self.mark, "."))
        except ValueError:
            return math.nan
        if value and not 1 / _LARGEST < value < _LARGEST:
            return math.nan
        return -value if "-" in found[1] or "(" in found[1] or found[3] == "-" else value

    def spell(self, value: float, like: str) -> str:
        """The text of a number, with the currency sign or unit of the cell `like`."""
        found = _AMOUNT.fullmatch(like)
        before, after = (found[1], found[3]) if found else ("", "")
        if self.most <= _UNROUNDED:
            value = round(value, self.most)
        if (value < 0) != (self.read(like) < 0):
            before, after = "-" * (value < 0) + re.sub(r"[-(]", "", before), after.rstrip("-)")
        digits = f"{abs(value):,}" if self.most > _UNROUNDED and abs(value) > 1e-4 else f"{abs(value):,.{self.most}f}"
        whole, _, fraction = digits.partition(".")
        own = found[2].partition(self.mark)[2] if found else ""  # Joined files may differ in their trailing zeros.
        fewest = max(self.fewest, min(len(own), self.most) * own.endswith("0"))
        fraction = fraction.rstrip("0").ljust(fewest if fewest <= _UNROUNDED else 0, "0")
        whole = whole.replace(",", self.group).zfill(self.width)
        return before + whole + self.mark * bool(fraction) + fraction + after


def spaced_like(examples: Iterable[str]) -> Callable[[str], str]:
    """Reading makes a no-break space a plain one. This puts back what the raw `examples` have in the same place."""
    spaces = {_beside(found): found[0] for text in examples for found in _SPACE.finditer(text)}
    return partial(_SPACE.sub, lambda found: spaces.get(_beside(found), found[0]))


def _beside(space: re.Match[str]) -> tuple[bool, bool]:
    return space.string[space.start() - 1].isdigit(), space.string[space.end()].isdigit()


def _seconds(text: str) -> float:
    """Only differences inside a basket are used, so a date whose order of day and month is unknown is passed over."""
    clock, day = _CLOCK.search(text), _ISO_DATE.match(text)
    try:
        seconds = 86400.0 * date.fromisoformat(day[0]).toordinal() if day else 0.0 if clock else math.nan
    except ValueError:
        return math.nan
    if clock:
        hours = int(clock[1]) % 12 + 12 * ("p" in clock[4].lower()) if clock[4] else int(clock[1])
        seconds += 3600 * hours + 60 * int(clock[2]) + float(clock[3] or 0)
    return seconds
