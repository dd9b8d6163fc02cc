"""Finding the numbers on a line that follow from the basket's other lines: shares, running totals, waiting times."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.formulas import Linear
from unmine.io.derived.measures import ONE, Factor, Stated, Subtotal, Term, Window, terms_of
from unmine.io.derived.statistics import commonest, determination, rank_correlations, share, shuffled
from unmine.model.arrays import Floats

_SUMS = ("running total", "total so far", "total from here", "total of the rest", "share")
TIMES = ("time since the last line", "time to the next line", "time since the first line")
_UNITS = (1, 100, 1000, 1 / 60, 1 / 1000)
"""Percentages, and times in other units."""
_MOST = 0.75
_CHANCE = 0.6
_SMALL = 20
_FEWEST = 12
"""Lines that can show a trend."""


class Windows:
    """The measures that differ among a basket's lines."""

    def __init__(self, lines: Excerpt, own: Sequence[int], amounts: Sequence[int]) -> None:
        """`own` are the columns that differ among a basket's lines, and `amounts` the numbers that do not."""
        self._lines, self._several = lines, np.flatnonzero(lines.sizes > 1)
        self._terms = terms_of(lines, [each for each in own if lines.style(each).numeric and not lines.is_time(each)])
        self._measures = list(self._candidates(own, amounts))
        self._levels = np.array([_telling(measure, lines)[self._several] for measure in self._measures])

    def _candidates(self, own: Sequence[int], amounts: Sequence[int]) -> Iterator[Window | Subtotal]:
        lines, simple = self._lines, [term for term in self._terms if len(term.factors) < 3]
        yield from (Window(name, term) for name in _SUMS for term in self._terms[1:])
        yield from (Window(name, Term((Factor(each),))) for name in TIMES for each in own if lines.is_time(each))
        groups = [each for each in own if not lines.style(each).numeric and 4 * len(lines[each].distinct) < len(lines)]
        yield from (Subtotal(each, term) for each in (ITEM, *groups[:3]) for term in simple)
        totals = np.array([lines.sums(term.of(lines)) for term in simple])
        for amount in amounts:
            # A line's share of something that grows with the total is the line's own amount.
            if rank_correlations(Stated(amount).of(lines)[lines.firsts], totals).max() < _CHANCE:
                yield from (Window("share", term, amount) for term in simple[1:])
        yield Window("share")

    def explain(self, column: int, without: Sequence[int]) -> Linear | None:
        """The column as a multiple of a measure that reads none of the columns `without`."""
        lines, style = self._lines, self._lines.style(column)
        known = ~np.isnan(lines.numbers(column)[self._several])
        usable = [place for place, measure in enumerate(self._measures) if _may_read(measure, column, without)]
        if known.sum() < 3 or self._is_own(column):
            return None
        values, levels = lines.numbers(column)[self._several][known], self._levels[usable][:, known]
        slopes = [np.full(len(levels), unit) for unit in _UNITS]
        if style.most and determination(lines[ITEM].codes, lines[column].codes) < _CHANCE:
            with np.errstate(all="ignore"):
                slopes.append(np.median(np.nan_to_num(values / levels, posinf=0, neginf=0), axis=1).round(3))
        # Small whole numbers are within a half of many things.
        tolerance = style.tolerance if style.most or np.ptp(values) > _SMALL else 1e-6
        best, rule, defined = _MOST, None, np.maximum((~np.isnan(levels)).sum(axis=1), 3)
        # A time is often cut to whole seconds, which is rounding after half a second is taken off.
        for slope, offset in product(slopes, (0, 2e-9 - style.tolerance)):
            fitted = slope[:, None] * levels + offset
            explained = (np.abs(fitted - values) <= tolerance).sum(axis=1) / defined
            for each in np.flatnonzero(explained > best).tolist():
                chance = share(np.abs(fitted[each] - values[shuffled(len(values))]) <= tolerance)
                measure = self._measures[usable[each]]
                if explained[each] > best and chance < _CHANCE and (measure.name in TIMES or not offset):
                    straight = float(slope[each]), offset
                    best, rule = explained[each], Linear(measure, (straight,), measure.name != "share")
        return rule

    def _others(self, column: int) -> Floats:
        return np.array([term.of(self._lines) for term in self._terms if not term.reads(column)])

    def _is_own(self, column: int) -> bool:
        """Whether it is the product of other cells of its line. A subtotal is that only where it has one line."""
        close = np.abs(self._others(column) - self._lines.numbers(column)) <= self._lines.style(column).tolerance
        return bool(close.mean(axis=1).max() > 0.97)

    def builds_up(self, column: int) -> bool:
        """Whether each line adds its own amount to it, as to a balance that runs on from basket to basket."""
        lines = self._lines
        steps, others = np.abs(np.diff(lines.numbers(column))[lines.later - 1]), np.abs(self._others(column)[1:])
        if len(steps) < _FEWEST or not len(others):
            return False
        slack = 2 * lines.style(column).tolerance - 1e-6
        adds = [np.abs(steps - others[:, lines.later - back]) <= slack for back in (0, 1)]
        # A row number is no running total of quantities that are mostly 1.
        least = max(_MOST, share(steps == commonest(steps)) + 0.03)
        return bool((np.concatenate(adds) & (steps != 0)).mean(axis=1).max() > least)

    def has_trend(self, column: int) -> bool:
        """Whether it nearly always rises inside a basket, or falls, or goes closely with the basket's size."""
        lines, values = self._lines, np.nan_to_num(self._lines.numbers(column))
        steps = np.diff(values)[lines.later - 1]
        if len(steps) < _FEWEST or self._is_own(column):
            return False
        strength = abs(rank_correlations(values, lines.sizes[None].astype(np.float64))[0])
        return max(share(steps > 0), share(steps < 0)) > 0.9 or (strength > _MOST and len(lines.counts) > 2 * _FEWEST)


def _telling(measure: Window | Subtotal, lines: Excerpt) -> Floats:
    """Its value on each line. A subtotal of one line is NaN, since any column that is near its term would fit that."""
    alone = isinstance(measure, Subtotal) and Subtotal(measure.column, ONE).of(lines) == 1
    return np.where(alone, np.nan, measure.of(lines))


def _may_read(measure: Window | Subtotal, column: int, without: Sequence[int]) -> bool:
    """Shares can be worked out from themselves, if what they are shares of is not in the file."""
    shares = isinstance(measure, Window) and measure.name == "share" and measure.times is None
    banned = without if shares and len(measure.term.factors) == 1 else (column, *without)
    return not any(map(measure.term.reads, banned))
