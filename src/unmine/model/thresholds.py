"""Thresholds, made exact once so that no float decides a comparison."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real

from unmine.errors import InputError, option_name

Share = str | float | Fraction | Decimal
"""`"2%"`, `0.02` or `"1625/8124"`."""

_NUMBER = r"(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"
_SHARE = re.compile(rf"({_NUMBER})\s*(%|/\s*\d{{1,30}})?", re.ASCII)
AUTO = "auto"
USUAL_MARGIN = "10%"
"""The default of the published methods, and the depth under `AUTO` wherever no innocent pattern sets one."""
_LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Support:
    """A share of the baskets, or else a fixed count."""

    share: Fraction | None = None
    count: int = 1
    least: int = 1
    """The count under which a share never falls."""

    def count_for(self, baskets: int) -> int:
        """The least count that is frequent among so many baskets."""
        return self.count if self.share is None else max(self.least, math.ceil(self.share * baskets))

    def as_share(self, baskets: int) -> "Support":
        """The same threshold for a part of the data: a fixed count becomes its share of all the `baskets`."""
        return self if self.share is not None else Support(Fraction(self.count, baskets))

    def __str__(self) -> str:
        return f"count {self.count}" if self.share is None else percent(self.share)


@dataclass(frozen=True)
class Thresholds:
    """What the recipient is assumed to mine at."""

    support: Support
    confidence: Fraction | None = None
    max_length: int | None = None
    is_given: bool = True
    """Whether the user gave the support."""
    max_gap: int | None = None
    """The most steps between two of a path's own."""

    @staticmethod
    def parse(
        support: Share | None = None,
        min_count: int | None = None,
        confidence: Share | None = None,
        max_length: int | None = None,
        optional: bool = False,
    ) -> "Thresholds":
        """From what a user typed. If the support is `optional` and left out, it is yet to be chosen."""
        if optional and support is None and min_count is None:
            return replace(Thresholds.parse(None, _LARGEST_COUNT, confidence, max_length), is_given=False)
        if (support is None) == (min_count is None):
            raise no_threshold()
        return Thresholds(
            Support(count=whole_number(min_count, "min_count")) if support is None else parse_support(support),
            None if confidence is None else _parse_confidence(confidence),
            None if max_length is None else whole_number(max_length, "max_length"),
        )

    def with_gap(self, max_gap: int | None) -> "Thresholds":
        return self if max_gap is None else replace(self, max_gap=whole_number(max_gap, "max_gap", least=0))


def no_threshold() -> InputError:
    return InputError("Give one threshold: --support (such as 2%) or --min-count (such as 50).", "support")


def parse_support(value: Share) -> Support:
    """A bare 1 or 5 could be a count or a percentage, so it is refused."""
    share, bare = _parse_share(value)
    if share is None or not 0 < share <= 1 or (bare and share == 1):
        example = share if bare and share and share.denominator == 1 and share <= 100 else 5
        raise InputError(
            f"Support {value} is ambiguous or impossible. Give a share above 0 and up to 100%, as in "
            f"--support {example}%, 0.05 or 1/20, or a number of baskets, as in --min-count {example}.",
            "support",
        )
    return Support(share)


def _parse_confidence(value: Share) -> Fraction:
    share, _ = _parse_share(value)
    if share is None or not 0 < share <= 1:
        raise InputError(
            f"Confidence {value} is impossible. Give a share above 0 and up to 100%, as in 60%, 0.6 or 3/5.",
            "confidence",
        )
    return share


def is_auto(margin: Share) -> bool:
    return isinstance(margin, str) and margin.strip().lower() == AUTO


def margin_text(margin: Share) -> str:
    return AUTO if is_auto(margin) else percent(parse_margin(margin))


def parse_margin(value: Share) -> Fraction:
    """How far below its threshold a secret may be sent, as a share of that threshold."""
    share, _ = _parse_share(USUAL_MARGIN if is_auto(value) else value)
    if share is None or share >= 1:
        raise InputError(f"Margin {value} is impossible. Give auto, 0, or a share under 100%, as in 10%.", "margin")
    return share


def whole_number(value: object, field: str, least: int = 1) -> int:
    """Check an option that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= _LARGEST_COUNT:
        span = f"from {least} to {_LARGEST_COUNT:,}"
        raise InputError(f"{option_name(field)} must be a whole number {span}, not {value}.", field)
    return int(value)


def positive_seconds(value: object, field: str) -> float:
    """Check an option that limits time."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{option_name(field)} is a number of seconds above 0, not {value}.", field)
    return float(value)


def _parse_share(value: Share) -> tuple[Fraction | None, bool]:
    """The exact value as it was written (0.07 is 7/100), and whether it came with no % or /."""
    match = _SHARE.fullmatch(str(value).strip().replace(",", "."))
    if not match:
        return None, False
    number, unit = match.groups()
    if unit and unit != "%" and not number.isdigit():  # In 1,625/8124 the comma is no decimal point.
        return None, False
    divisor = 1 if unit is None else 100 if unit == "%" else int(unit[1:])
    return (Fraction(number) / divisor if divisor else None), unit is None


def percent(share: Fraction) -> str:
    """Text that parses back to the same share: a percentage where that is exact and short."""
    text = f"{float(share * 100):.6f}".rstrip("0").rstrip(".")
    return f"{text}%" if Fraction(text) == share * 100 else str(share)


def small_ratio(share: Fraction) -> tuple[int, int]:
    """The least fraction at or above `share` whose terms fit 31 bits.

    No ratio of two counts lies between the two, so kernels can compare with it exactly in 64 bits.
    """
    if share.denominator <= _LARGEST_COUNT:
        return share.numerator, share.denominator
    near = share.limit_denominator(_LARGEST_COUNT)
    if near >= share:
        return near.numerator, near.denominator
    # The next fraction p/q of the Farey sequence has p * denominator - q * numerator = 1.
    least = -pow(near.numerator, -1, near.denominator) % near.denominator
    denominator = least + (_LARGEST_COUNT - least) // near.denominator * near.denominator
    return (1 + near.numerator * denominator) // near.denominator, denominator
