"""Columns that look plain alone, but depend on the lines once another column is taken off.

A bill less its nights is the extras' total. A job's end less its start is the sum of its lines' minutes. A line's time
less the one before is an item's runtime.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from unmine.io.dates import DateError
from unmine.io.derived.excerpt import ITEM, Cells, Excerpt
from unmine.io.derived.statistics import commonest, determination, rank_correlations, robust_weights, shuffled
from unmine.io.derived.totals.explain import explain_totals
from unmine.io.times import microseconds
from unmine.model.arrays import Floats, Ints

_FEWEST = 20
_RELATED, _CLOSELY = 0.3, 0.8
_MOST_INPUTS = 4
_MOST_KINDS = 12
"""A text with more values is no tariff."""
_NARROWED = 0.7
"""Other columns are a part of an amount if taking them off leaves at most this share of its spread."""
_DAY = 86400
_LATEST = 1e11
"""A larger Unix time is in milliseconds."""
_REMAINDER = 1 << 29
"""Beyond any grid's columns."""


class _Amount(NamedTuple):
    column: int
    values: Floats
    """One a basket, or NaN."""

    @property
    def variety(self) -> int:
        return len(np.unique(self.values))


def dependent_remainders(lines: Excerpt, plain: Sequence[int], own: Sequence[int]) -> set[int]:
    """Those of a basket's `plain` columns that take up something of its lines. `own` are the lines' own columns."""
    times = [each for each in plain if lines.is_time(each)]
    numeric = [each for each in plain if lines.style(each).numeric and each not in times]
    texts = (each for each in plain if each not in times and each not in numeric)
    kinds = [lines[each].codes[lines.stated(each)] for each in texts if 1 < len(lines[each].distinct) <= _MOST_KINDS]
    spans = list(_spans(lines, times))
    found = {span.column for span in spans if _depends(lines, span.values, own)}
    left = [*spans, *(_Amount(each, lines.numbers(each)[lines.stated(each)]) for each in numeric)]
    while left := [each for each in left if each.column not in found]:
        rests = ((each, _remainder(each, left, kinds)) for each in left)
        if not (tied := [each for each, rest in rests if rest is not None and _depends(lines, rest, own)]):
            break
        # An equation can be solved for any of its columns, but one with far fewer values is only an input.
        found |= {each.column for each in tied if 2 * each.variety > max(other.variety for other in tied)}
    return found


def _depends(lines: Excerpt, values: Floats, own: Sequence[int]) -> bool:
    """Whether a column with these values would be judged to follow from the lines."""
    known = values[~np.isnan(values)].round(2)
    if len(known) < _FEWEST or not np.ptp(known):
        return False
    lines = Excerpt(lines.basket, lines.__getitem__, dict(lines.styles))
    positive = (values - known.min() + 1).tolist()  # A zero would count as a blank.
    lines[_REMAINDER] = Cells.of(["" if np.isnan(each) else f"{each:.2f}" for each in positive]).take(lines.basket)
    return any(rule or dependent for _, (rule, dependent) in explain_totals(lines, own, {_REMAINDER: ""}))


def _remainder(amount: _Amount, amounts: Sequence[_Amount], kinds: Sequence[Ints]) -> Floats | None:
    """What is left of it without the other amounts, their products and a price for each kind, if they are parts."""
    known = ~np.isnan(amount.values)
    values = amount.values[known]
    if len(values) < _FEWEST:
        return None
    others = [np.nan_to_num(each.values[known]) for each in amounts if each.column != amount.column]
    others += [_means(codes[known], values) for codes in kinds]
    strengths = np.abs(rank_correlations(values, np.array(others)))
    inputs = [others[each] for each in np.argsort(-strengths)[:_MOST_INPUTS] if strengths[each] >= _RELATED]
    if not inputs:
        return None
    terms = np.column_stack([np.ones(len(values)), *inputs, *(one * other for one, other in combinations(inputs, 2))])
    terms /= np.abs(terms).max(axis=0).clip(1e-9)
    rest = np.full(len(known), np.nan)
    rest[known] = values - terms @ robust_weights(terms, values, 0.005)
    return rest if _spread(rest[known]) < _NARROWED * _spread(values) else None


def _means(codes: Ints, values: Floats) -> Floats:
    means: Floats = np.bincount(codes, values) / np.bincount(codes).clip(1)
    return means[codes]


def _spread(values: Floats) -> float:
    return float(np.ptp(np.quantile(values, [0.1, 0.9])))


def _spans(lines: Excerpt, times: Sequence[int]) -> Iterator[_Amount]:
    """The time between each two, which belongs to the later one unless that is a fixed hour, as a deadline is."""
    moments = [_Amount(each, seconds(lines, each)[lines.stated(each)]) for each in times if len(times) > 1]
    for start, end in combinations(moments, 2):
        span = end.values - start.values
        if not (known := ~np.isnan(span)).any():
            continue
        has_clock = min(each.values[known].max() for each in (start, end)) <= _DAY
        if has_clock:  # With no date, a span can pass midnight.
            span = (span + _DAY / 2) % _DAY - _DAY / 2
        if span[known].mean() < 0:
            start, end, span = end, start, -span
        hours = [len(np.unique(each.values[known] % _DAY)) for each in (start, end)]
        yield _Amount((start if hours[0] > 2 * hours[1] else end).column, span)


def seconds(lines: Excerpt, column: int) -> Floats:
    """Each line's time, or NaN."""
    import polars as pl

    cells, numbers = lines[column], lines.numbers(column)
    if lines.style(column).numeric:
        return np.where(numbers > _LATEST, numbers / 1000, numbers)
    seconds = np.full(len(cells.distinct), np.nan)
    filled = [code for code, text in enumerate(cells.distinct) if any(map(str.isdigit, text))]
    try:
        seconds[filled] = microseconds(pl.Series([cells.distinct[code] for code in filled], dtype=pl.String)) / 1e6
    except DateError:  # Times of day and ISO dates can still be read one by one.
        return numbers
    return seconds[cells.codes]


def is_paced(lines: Excerpt, column: int, columns: Sequence[int]) -> bool:
    """Whether the step between two lines' times is set by one's item, or by one of its `columns` that goes with that.

    A line that is removed then leaves a gap of its own length.
    """
    order = lines.order_by(column)
    earlier, later = order[lines.later - 1], order[lines.later]
    steps = (lines.numbers(column)[later] - lines.numbers(column)[earlier]).round(3)
    timed = ~np.isnan(steps)
    earlier, later, steps = earlier[timed], later[timed], steps[timed]
    if (steps != commonest(steps)).sum() < _FEWEST:
        return False
    items = lines[ITEM].codes
    numeric = (each for each in columns if lines.style(each).numeric and not lines.is_time(each))
    lengths = [lines.numbers(each) for each in numeric if determination(items, lines[each].codes, _FEWEST) >= _RELATED]
    for side in (earlier, later):
        alike = shuffled(len(side))[np.argsort(items[side][shuffled(len(side))], kind="stable")]
        paired = np.diff(items[side][alike]) == 0
        pairs = [(steps[alike[1:]][paired], steps[alike[:-1]][paired])]
        pairs += [(steps[known], each[side][known]) for each in lengths for known in [~np.isnan(each[side])]]
        if any(len(one) >= _FEWEST and rank_correlations(one, other[None])[0] >= _CLOSELY for one, other in pairs):
            return True
    return False
