"""Fitting a column that is a linear function of the lines: a total, a tax, or a sum of other amounts."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from unmine.io.derived.excerpt import ITEM
from unmine.io.derived.formulas import Linear, fit_straights
from unmine.io.derived.measures import ONE, Measure, Stated, Sum, Term, Window, has_blank_factor
from unmine.io.derived.statistics import rank_correlations, robust_weights, share, shuffled
from unmine.io.derived.totals.levels import DEPENDENT, EXACT, RELATED, ROUGH, SMALL, Levels

_RATE_NAME = re.compile(r"tax|vat\b|discount|rebate|fee\b|tip\b|commission|refund", re.IGNORECASE)
_SPREAD = 1.5
"""A total with no formula keeps its own ratio if, in four baskets of five, the ratios are within this factor."""
_MOST_WEIGHTS = 400


class Fit(NamedTuple):
    explained: float
    """The share of baskets whose value the rule gives back."""
    rule: Linear


def fit_linear(levels: Levels, column: int) -> Fit | None:
    """The measure that the column equals or, failing that, the one on whose straight lines it best lies."""
    if len(distinct_values := np.unique(levels.of(Stated(column)))) == 2 and 0 in distinct_values:
        return None  # A flat fee or coupon. Some measure is nearly always that one number, by chance.
    related = levels.related(column)
    fits = [
        *_equal_measures(levels, column, levels.measures),
        *_equal_measures(levels, column, list(_best_sums(levels, column, related))),
    ]
    best = max(fits, key=lambda fit: fit.explained, default=None)
    parts = levels.parts(column)
    shifted = [Sum(((1, base), (sign, part))) for base in related[:1] for part in parts for sign in (-1, 1)]
    for measure in (*related, *shifted):
        if best and best.explained > 0.97:
            break
        values, at = levels.nonzero(column)
        level, style = levels.of(measure)[at], levels.lines.style(column)
        is_count = levels.is_count(column)
        straights, explained = fit_straights(
            level, values, 1e-6 if is_count and not (level % 1).any() else style.tolerance
        )
        if is_count and (len(straights) > 1 or explained < EXACT or measure.name == "share"):
            continue
        # Each further straight line must earn its place, or many would be preferred to the one right one.
        explained -= 0.005 * len(straights)
        if straights and explained > (best.explained + 0.01 if best else 0):
            offsets = sum(bool(offset) for slope, offset in straights if slope)
            best = Fit(explained, Linear(measure, straights, keeps_offset=2 * offsets >= len(straights)))
    return best


def _equal_measures(levels: Levels, column: int, measures: Sequence[Measure]) -> Iterator[Fit]:
    """The measures that simply equal the column in most baskets. A few baskets are enough to tell."""
    (values, at), style = levels.nonzero(column), levels.lines.style(column)
    several = levels.lines.counts[at] > 1
    tolerance = style.tolerance if style.most else 1e-6
    for measure in measures if several.any() else ():
        level = levels.of(measure)[at]
        equal = np.abs(level - values) <= tolerance
        if share(equal) >= ROUGH:  # A total may include a line whose quantity is missing.
            equal |= has_blank_factor(measure, levels.lines)[levels.lines.firsts[at]] & (level < values)
        # A count that is wrong more often than typos would make it counts something else.
        if levels.is_count(column) and (~equal).sum() > max(2, (1 - EXACT) * len(equal)):
            continue
        if (explained := min(share(equal), share(equal[several]))) >= ROUGH:
            by_chance = share(np.abs(level[shuffled(len(at))] - values) <= tolerance) > ROUGH
            if not by_chance or (explained >= EXACT and measure.name == "total" and isinstance(measure, Window)):
                yield Fit(explained, Linear(measure, keeps_offset=not style.most))


def _best_sums(levels: Levels, column: int, related: Sequence[Measure]) -> Iterator[Measure]:
    """For each related measure, the parts that best make up what it lacks."""
    values, at = levels.nonzero(column)
    values, at = values[:100], at[:100]
    for base in related:
        parts = [part for part in levels.parts(column) if part != base]
        signs = np.array(sorted(product((0, 1, -1), repeat=len(parts)), key=np.count_nonzero))
        added = signs @ np.array([levels.of(part)[at] for part in parts]) if parts else np.zeros((1, len(at)))
        best = (np.abs(levels.of(base)[at] + added - values) < 1e-6).sum(axis=1).argmax()
        yield Sum(((1, base), *((sign, part) for sign, part in zip(signs[best].tolist(), parts, strict=True) if sign)))


def fit_weighted(levels: Levels, column: int) -> Linear | None:
    """A total of something that each item has and no column shows, by least absolute deviations."""
    lines, items = levels.lines, levels.lines[ITEM]
    values, known = levels.of(Stated(column)), lines[column].texts[lines.stated(column)] != ""
    if len(items.distinct) > min(_MOST_WEIGHTS, 0.6 * known.sum()):
        return None
    related = [each.term for each in levels.related(column) if isinstance(each, Window) and each.name == "total"]
    parts = [part for part in levels.parts(column) if part in levels.settled and part not in levels.derived]
    style, count = lines.style(column), len(items.distinct)
    terms = dict.fromkeys([*related[:2], *levels.terms[:3]])
    for term, shifted in (*product(terms, [False]), (ONE, True)):
        constant = np.full(len(values), shifted)
        amounts = np.column_stack([np.zeros((len(values), count)), *map(levels.of, parts), constant])
        np.add.at(amounts, (lines.basket, items.codes), term.of(lines))
        weights = robust_weights(amounts[known], values[known], style.tolerance if style.most else 0.001).round(4)
        close = np.abs(amounts @ weights - values) <= (2 * style.tolerance if style.most else 0.01)
        if share(close[known]) >= EXACT - 0.05:
            named = dict(zip(items.distinct, weights[:count].tolist(), strict=True))
            added = [each for each in zip(weights[count:-1].tolist(), parts, strict=True) if each[0]]
            return Linear(Sum(((1, Window("total", Term(term.factors, named))), *added)), ((1, float(weights[-1])),))
    return None


def fit_proportional(levels: Levels, column: int, name: str) -> Linear | None:
    """A total with a discount or a charge of its own in each basket, or a tax with very many rates."""
    values, at = levels.nonzero(column)
    closeness, spread = (DEPENDENT, np.inf) if _RATE_NAME.search(name) else (EXACT, _SPREAD)
    for measure in levels.related(column) if 3 * len(np.unique(values)) > len(values) else ():
        level = levels.of(measure)[at]
        # Against a mere count, the ratio would be made of the items' own prices.
        priced = (level % 1).any() or np.median(level) > 10 * SMALL
        if measure.name != "total" or not (priced and level.all()):
            continue
        gaps, ratios = values - level, values / level
        by_value, by_gap, by_ratio = np.abs(rank_correlations(level, np.array([values, gaps, ratios])))
        low, high = np.quantile(np.abs(ratios), [0.1, 0.9])
        if by_value >= EXACT and by_gap < RELATED and 4 * np.std(gaps) < np.std(level):
            return Linear(measure, keeps_offset=True)
        if by_value >= closeness and by_ratio < DEPENDENT and high <= spread * low:
            return Linear(measure)
    return None
