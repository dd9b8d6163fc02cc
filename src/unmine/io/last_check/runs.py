"""Regularities in how a column runs through a basket, or through the file: first cells, steps, serial numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from os.path import commonprefix

import numpy as np

from unmine.io.derived.excerpt import Excerpt
from unmine.io.derived.statistics import commonest
from unmine.io.grid import Column
from unmine.io.last_check.alarm import FEWEST, Test
from unmine.model.arrays import Floats, Ints, Mask

_MOST_PREFIXED = 2_000_000
"""The most numbers such as `DN50061` that are read, which is done one by one."""
_SHORTEST_AFFIXES = 0.05
"""The share of unedited baskets whose cells may have less in common than is usual."""


def run_tests(before: Excerpt, column: int, edited: Mask) -> Iterator[Test]:
    """Something about a basket's cells is nearly always the same."""
    features: list[Callable[[Excerpt], np.ndarray]] = [
        lambda lines: lines[column].texts[lines.firsts],
        lambda lines: lines[column].texts[lines.lasts],
        lambda lines: _endings(lines, column)[lines.firsts],
        lambda lines: _endings(lines, column)[lines.lasts] - lines.counts,
        lambda lines: lines.sums(lines[column].texts != ""),
        lambda lines: lines.sums(lines[column].texts == ""),
    ]
    if before.style(column).numeric or before.style(column).time:
        features += [
            lambda lines: np.fmin.reduceat(lines.numbers(column), lines.firsts),
            partial(_rough_sums, column),
        ]
        sums, counts = np.unique(_rough_sums(column, before)[~edited], return_counts=True)
        # Or it is one of a few, as when coupons are spread over the lines.
        yield lambda lines: ~np.isin(_rough_sums(column, lines), sums[counts >= FEWEST])
        step = commonest(steps_in_baskets(before, column))
        yield lambda lines: lines.sums(np.abs(steps_in_baskets(lines, column) - step) > 1e-6) > 0
    for feature in features:
        values, times = np.unique(feature(before)[~edited], return_counts=True)
        yield partial(_differs, feature, values[times.argmax()])


def affix_tests(before: Excerpt, column: int, edited: Mask) -> Iterator[Test]:
    """A basket's cells all start alike, or end alike, as they do if they have its key inside."""
    for side in (1, -1):
        usual = np.quantile(_affix_lengths(column, side, before)[~edited], _SHORTEST_AFFIXES, method="lower")
        yield partial(_has_short_affix, column, side, usual)


def steps_in_baskets(lines: Excerpt, column: int) -> Floats:
    """The step to each line's number from the next lower in its basket, once they are sorted."""
    steps = np.diff(lines.numbers(column)[lines.order_by(column)], prepend=np.nan)
    steps[lines.firsts] = np.nan
    return steps.round(6)


def beside_gaps(lines: Excerpt, index: int, column: Column) -> Mask:
    """Marks the baskets with a number next to which the whole `column` skips some."""
    whole, numbers = column.numbers, lines.numbers(index)
    if np.isnan(whole).all() and len(column.empty) <= _MOST_PREFIXED:
        whole = np.array([lines.style(index).read(text) for text in column.values])[column.codes]
    ordered = np.unique(whole[~np.isnan(whole)])
    steps = np.diff(ordered)
    wide = steps > commonest(steps)
    return lines.sums(np.isin(numbers, np.append(ordered[1:][wide], ordered[:-1][wide]))) > 0


def _affix_lengths(column: int, side: int, lines: Excerpt) -> Ints:
    """The number of characters with which all of a basket's cells start or, if `side` is -1, end."""
    baskets = np.split(lines[column].texts, lines.firsts[1:])
    return np.array([len(commonprefix([text[::side] for text in texts if text])) for texts in baskets])  # noqa: RUF071


def _has_short_affix(column: int, side: int, usual: float, lines: Excerpt) -> Mask:
    return _affix_lengths(column, side, lines) < usual


def _rough_sums(column: int, lines: Excerpt) -> Floats:
    return lines.sums(np.nan_to_num(lines.numbers(column))).round(1)


def _differs(feature: Callable[[Excerpt], np.ndarray], usual: object, lines: Excerpt) -> Mask:
    return np.asarray(feature(lines) != usual)


def _endings(lines: Excerpt, column: int) -> Ints:
    """The last character of each line's cell, as a number."""
    return np.array([ord(text[-1:] or " ") for text in lines[column].distinct])[lines[column].codes]
