"""Numbers that can be worked out from a basket's lines, as SQL's window functions would."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from unmine.io.derived.excerpt import ITEM, Excerpt, NoValueError
from unmine.model.arrays import Floats, Mask, pair_keys

_MOST_FACTORS = 8
"""Columns that are multiplied in pairs."""
_MOST_RATES = 3


class Factor(NamedTuple):
    """`base + scale * column`: a price is (0, 1), and a discount in percent is (1, -0.01)."""

    column: int
    base: float = 0
    scale: float = 1


@dataclass(frozen=True, eq=False)
class Term:
    """A number for each line: the product of some columns, or 1."""

    factors: tuple[Factor, ...] = ()
    weights: Mapping[str, float] | None = None
    """A factor for each item that no column shows, such as its price or its rate of tax."""
    otherwise: float = np.nan
    """The weight of an item that the sample did not have."""

    def of(self, lines: Excerpt) -> Floats:
        values = np.ones(len(lines))
        for column, base, scale in self.factors:
            values *= base + scale * np.nan_to_num(lines.numbers(column))
        if self.weights is not None:
            weights = np.array([self.weights.get(name, self.otherwise) for name in lines[ITEM].distinct])
            if np.isnan(weights).any():
                raise NoValueError
            values *= weights[lines[ITEM].codes]
        return values

    def reads(self, column: int) -> bool:
        return any(factor.column == column for factor in self.factors)


ONE = Term()


def terms_of(lines: Excerpt, columns: Sequence[int]) -> list[Term]:
    """What a total could add up, simplest first: 1, a column, a product of two, and those with a discount or tax."""
    singles = [Factor(column) for column in columns]
    plain = [(), *combinations(singles, 1), *combinations(singles[:_MOST_FACTORS], 2)]
    terms = [Term(factors) for factors in plain]
    for column, unit in _rates(lines, columns)[:_MOST_RATES]:
        bases = [term.factors for term in terms[1 : len(plain)] if not term.reads(column)]
        rates = Factor(column, 1, -unit), Factor(column, 1, unit), Factor(column, 0, unit)
        terms += [Term((*base, rate)) for base in bases for rate in rates]
    return terms


def _rates(lines: Excerpt, columns: Sequence[int]) -> list[tuple[int, float]]:
    """The columns that could be a fraction or a percentage, each with its unit."""
    found = []
    for column in columns:
        values = np.unique(np.nan_to_num(lines.numbers(column)))
        if values[0] >= 0 and 0 < values[-1] <= 1:
            found.append((column, 1.0))
        elif len(values) <= 12 and (values[0] == 0 or values[0] >= 5) and 5 <= values[-1] <= 100:
            found.append((column, 0.01))
    return found


def _each(reduce: np.ufunc) -> Callable[[Excerpt, Floats], Floats]:
    return lambda lines, values: reduce.reduceat(values, lines.firsts)[lines.basket]


def _total(lines: Excerpt, values: Floats) -> Floats:
    return lines.sums(values)[lines.basket]


def _running(lines: Excerpt, values: Floats) -> Floats:
    so_far = np.cumsum(values)
    return (so_far - (so_far - values)[lines.firsts][lines.basket]).round(8)


def _step(lines: Excerpt, values: Floats, ahead: int) -> Floats:
    steps = np.full(len(lines), np.nan)
    steps[lines.later - ahead] = values[lines.later] - values[lines.later - 1]
    return steps


WINDOWS: dict[str, Callable[[Excerpt, Floats], Floats]] = {
    "total": _total,
    "mean": lambda lines, values: _total(lines, values) / lines.sizes,
    "maximum": _each(np.maximum),
    "minimum": _each(np.minimum),
    "span": lambda lines, values: _each(np.maximum)(lines, values) - _each(np.minimum)(lines, values),
    "share": lambda lines, values: values / np.where(total := _total(lines, values), total, np.inf),
    "running total": _running,
    "total so far": lambda lines, values: _running(lines, values) - values,
    "total from here": lambda lines, values: _total(lines, values) - _running(lines, values) + values,
    "total of the rest": lambda lines, values: _total(lines, values) - _running(lines, values),
    "time since the last line": lambda lines, values: _step(lines, values, 0),
    "time to the next line": lambda lines, values: _step(lines, values, 1),
    "time since the first line": lambda lines, values: values - _each(np.minimum)(lines, values),
}


@dataclass(frozen=True, eq=False)
class Window:
    """One of the `WINDOWS` over a term."""

    name: str
    term: Term = ONE
    times: int | None = None
    """A column of the basket that multiplies it, as when freight is shared among the lines."""

    def of(self, lines: Excerpt) -> Floats:
        values = WINDOWS[self.name](lines, self.term.of(lines))
        return values if self.times is None else values * Stated(self.times).of(lines)


@dataclass(frozen=True)
class Subtotal:
    """The sum over those of a basket's lines that agree in a column."""

    column: int
    term: Term
    name = "subtotal"

    def of(self, lines: Excerpt) -> Floats:
        groups = np.unique(pair_keys(lines.basket, lines[self.column].codes), return_inverse=True)[1]
        return np.bincount(groups, self.term.of(lines)).astype(np.float64)[groups]


@dataclass(frozen=True)
class Distinct:
    """The number of values that a column has in a basket."""

    column: int
    name = "size"

    def of(self, lines: Excerpt) -> Floats:
        pairs = np.unique(pair_keys(lines.basket, lines[self.column].codes))
        return np.bincount(pairs >> 32).astype(np.float64)[lines.basket]


@dataclass(frozen=True)
class Stated:
    """What another column says of the basket."""

    column: int
    name = "total"

    def of(self, lines: Excerpt) -> Floats:
        return np.nan_to_num(lines.numbers(self.column))[lines.stated(self.column)][lines.basket]


@dataclass(frozen=True)
class Sum:
    """Measures with factors, such as subtotal - discount + freight."""

    parts: tuple[tuple[float, "Measure"], ...]
    name = "total"

    def of(self, lines: Excerpt) -> Floats:
        return sum((sign * part.of(lines) for sign, part in self.parts), np.zeros(len(lines)))


Measure = Window | Subtotal | Distinct | Stated | Sum


def columns_read(measure: Measure) -> set[int]:
    """The columns that it is worked out from."""
    if isinstance(measure, Sum):
        return {column for _, part in measure.parts for column in columns_read(part)}
    if isinstance(measure, Distinct | Stated):
        return {measure.column}
    other = measure.times if isinstance(measure, Window) else measure.column
    return {factor.column for factor in measure.term.factors} | (set() if other is None else {other})


def has_blank_factor(measure: Measure, lines: Excerpt) -> Mask:
    """Marks the lines of the baskets whose total lacks a line, because its quantity or price is missing."""
    if isinstance(measure, Sum):
        return has_blank_factor(measure.parts[0][1], lines)
    factors = measure.term.factors if isinstance(measure, Window) and measure.name == "total" else ()
    blanks = sum((np.isnan(lines.numbers(each.column)) for each in factors if not each.base), np.zeros(len(lines)))
    return _total(lines, blanks) > 0


def title(measure: Measure) -> str:
    """What a column that follows from it is called in a message."""
    counts = isinstance(measure, Window) and not measure.term.factors and measure.term.weights is None
    name = "size" if counts and measure.name == "total" else measure.name
    return f"a basket's {name}" if name in ("size", "total", "mean", "maximum", "minimum", "span") else f"a {name}"
