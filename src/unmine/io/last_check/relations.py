"""Regularities between a basket's value in a column and sums over its lines. A *level* is such a sum in one basket."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import product

import numpy as np

from unmine.io.derived.charges import crosses_limit
from unmine.io.derived.excerpt import ITEM, Change, Excerpt
from unmine.io.derived.formulas import FEWEST_LEVELS
from unmine.io.derived.measures import Measure, Stated, Term, Window, terms_of
from unmine.io.derived.places import find_end, is_shared
from unmine.io.derived.statistics import off_grid, rank_correlations, robust_weights, round_unit, share
from unmine.io.last_check.alarm import FEWEST, Test
from unmine.model.arrays import Floats, Mask

_MANY = 0.25
_TRIED = 60
"""Baskets in which a sum is tried for being round."""
_LARGEST = 1e9
"""Larger numbers are ids or times."""


class Relations:
    """Learns them from the baskets that are not `edited`. `amounts` are the columns that a total could add up."""

    def __init__(self, change: Change, edited: Mask, amounts: Sequence[int]) -> None:
        self._before, self._after, self._edited, self._amounts = change.before, change.after, edited, amounts

    def tests(self, column: int) -> Iterator[Test]:
        """A basket's value goes with a sum over its lines."""
        before, (measures, levels), closest = self._before, self._measures, []
        if before.style(column).numeric:
            values = Stated(column).of(before)[before.firsts]
            closest = np.argsort(-np.abs(rank_correlations(values[values != 0], levels[:, values != 0]))).tolist()
            for each in closest[:2]:
                yield self._rare_ratio(column, partial(_value_and_level, column, measures[each]))
            yield from self._round_sums(column, values)
            yield from self._identities(column)
        codes = before[column].codes[before.stated(column)]
        strengths = np.abs(rank_correlations((codes == np.bincount(codes).argmax()).astype(np.float64), levels))
        for each in {int(strengths.argmax()), *closest[:1]}:
            if len(np.unique(levels[each, ~self._edited])) >= FEWEST_LEVELS:
                yield partial(self._out_of_range, column, measures[each])

    def limit_is_crossed(self, old: Mask, new: Mask, column: int) -> bool:
        """Whether a limit on a total decided which baskets have marked lines, and an edit took a basket across it.

        `old` and `new` mark those lines before and after. A charge is no part of its own base.
        """
        sides = (self._before, old), (self._after, new)
        had, has = (lines.sums(marked) > 0 for lines, marked in sides)
        for term in self._terms if 0 < had.sum() < len(had) else ():
            if len(term.factors) < 3 and not term.reads(column):
                was, now = (lines.sums(term.of(lines) * ~(marked & (column == ITEM))) for lines, marked in sides)
                if crosses_limit(was, now, had, has):
                    # Where shares add up to one, only the line's own share sets its baskets apart.
                    whole = self._before.sums(term.of(self._before))
                    with_own, without = (abs(np.median(each[had]) - np.median(each[~had])) for each in (whole, was))
                    if 2 * with_own > without:
                        return True
        return False

    @cached_property
    def _terms(self) -> list[Term]:
        before = self._before
        return terms_of(
            before, [each for each in self._amounts if before.style(each).numeric and not is_shared(before, each)]
        )

    @cached_property
    def _measures(self) -> tuple[list[Measure], Floats]:
        """The total of each term, and its level in each basket."""
        before = self._before
        measures: list[Measure] = [Window("total", term) for term in self._terms]
        return measures, np.array([measure.of(before)[before.firsts] for measure in measures])

    def _round_sums(self, column: int, values: Floats) -> Iterator[Test]:
        """A value and a total make a rounder number than either is, as change does."""

        def test(measure: Measure, sign: int, unit: float, lines: Excerpt) -> Mask:
            value, level = _value_and_level(column, measure, lines)
            return np.where(value, off_grid(level + sign * value, unit), False)

        own, at = round_unit(np.unique(values)), np.flatnonzero(values)[:_TRIED]
        for (measure, levels), sign in product(zip(*self._measures, strict=True), (1, -1)):
            if (unit := round_unit(levels[at] + sign * values[at])) > own:
                yield partial(test, measure, sign, unit)

    @cached_property
    def _stated_numbers(self) -> list[Stated]:
        """The columns with one amount a basket."""
        before = self._before
        numeric = (each for each in self._amounts if each >= 0 and before.style(each).numeric)
        found = (Stated(each) for each in numeric if is_shared(before, each) or find_end(before, each))
        return [each for each in found if np.abs(each.of(before)).max() < _LARGEST]

    def _identities(self, column: int) -> Iterator[Test]:
        """A value that was released as it stood made a basket's other amounts add up, as a rounding does."""
        before, columns = self._before, self._stated_numbers

        def table(lines: Excerpt) -> Floats:
            return np.column_stack([each.of(lines)[lines.firsts] for each in columns])

        if Stated(column) not in columns or FEWEST * len(columns) > len(before.counts):
            return
        old, own = table(before), np.array([each.column == column for each in columns])
        changed = (old != table(self._after)).any(axis=0)
        if changed.any() and not changed[own].any():
            slack = 3 * min(before.style(each.column).tolerance for each in columns)
            weights = robust_weights(old[:, ~own], old[:, own][:, 0], slack)
            yield lambda lines: np.abs(table(lines) @ np.insert(weights, own.argmax(), -1)) > slack

    def _rare_ratio(self, column: int, pair: Callable[[Excerpt], tuple[Floats, Floats]]) -> Test:
        """Few unedited baskets share the ratio or the offset between the value and the level that `pair` gives."""
        values, levels = (each[~self._edited] for each in pair(self._before))
        style, usable = self._before.style(column), levels != 0
        slack = 2 * style.tolerance if style.most else 1e-6

        def test(lines: Excerpt) -> Mask:
            value, level = pair(lines)
            level = np.where(level, level, np.nan)
            ratios = _count_near(values[usable] / levels[usable], value / level, slack / np.abs(level))
            offsets = _count_near(values - levels, value - level, slack)
            return np.where(value != 0, np.maximum(ratios, offsets) < max(3, 0.02 * np.count_nonzero(values)), False)

        return test

    def _out_of_range(self, column: int, measure: Measure, lines: Excerpt) -> Mask:
        """No unedited basket with its value has so low a level, or so high a one."""
        before, odd = self._before, np.zeros(len(lines.counts), np.bool_)
        old, levels = measure.of(before)[before.firsts].round(6), measure.of(lines)[lines.firsts].round(6)
        was, texts = (each[column].texts[each.stated(column)] for each in (before, lines))
        common, counts = np.unique(was[~self._edited], return_counts=True)
        for text in (common[each] for each in np.argsort(-counts)[:30].tolist() if counts[each] >= FEWEST):
            low, high = np.quantile(old[(was == text) & ~self._edited], [0.01, 0.99], method="closest_observation")
            others = old[(was != text) & ~self._edited]
            # Some basket with another value must have had that level, or it is only the basket that is unusual.
            below, above = share(others < low), share(others > high)
            if below + above > 1 - _MANY:
                odd |= (texts == text) & ((levels < low) & (below > _MANY) | (levels > high) & (above > _MANY))
        return odd


def _value_and_level(column: int, measure: Measure, lines: Excerpt) -> tuple[Floats, Floats]:
    return Stated(column).of(lines)[lines.firsts], measure.of(lines)[lines.firsts]


def _count_near(known: Floats, values: Floats, slack: Floats | float) -> np.ndarray:
    """For each value, how many of those `known` are within `slack` of it."""
    ordered = np.sort(known)
    return np.searchsorted(ordered, values + slack, "right") - np.searchsorted(ordered, values - slack)
