"""Finding out how the numbers that describe a basket follow from its lines."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from unmine.io.derived.excerpt import ITEM, Cells, Excerpt
from unmine.io.derived.formulas import FEWEST_LEVELS, Bands, Linear, fit_bands, fit_straights
from unmine.io.derived.measures import (
    ONE,
    Distinct,
    Factor,
    Measure,
    Stated,
    Sum,
    Term,
    Window,
    has_blank_factor,
    terms_of,
)
from unmine.io.derived.places import PADDING
from unmine.io.derived.residuals import spells_back, trusted
from unmine.io.derived.significance import chance_of_agreement, significant
from unmine.io.derived.statistics import (
    determination,
    items_implying,
    rank_correlations,
    robust_weights,
    share,
    shuffled,
)
from unmine.model.arrays import Floats, Ints

SUMMARY_NAME = re.compile(r"total|size|count(?!r|y)|sum\b|items|item\(s\)|lines|length|^n$", re.IGNORECASE)
_RATE_NAME = re.compile(r"tax|vat\b|discount|rebate|fee\b|tip\b|commission|refund", re.IGNORECASE)
_EXACT, _ROUGH = 0.9, 0.6
"""The share of baskets that a formula must explain at first, and when no column is left that it explains so well."""
_RELATED = 0.3
"""A weaker rank correlation is not looked into."""
_DEPENDENT = 0.5
"""With a stronger one, a column that no formula explains cannot be released."""
_SIGMAS = 3.3
_BEST = 4
"""The measures, most correlated first, to which straight lines are fitted."""
_MOST_PARTS = 6
_SPREAD = 1.5
"""A total with no formula keeps its own ratio if, in four baskets of five, the ratios are within this factor."""
_MOST_WEIGHTS = 400
_SMALL = 20


class Finding(NamedTuple):
    rule: Linear | Bands | None
    dependent: bool = False
    """With no rule: whether the column goes with the lines all the same."""


class _Fit(NamedTuple):
    explained: float
    rule: Linear


class Totals:
    """Explains a basket's columns one by one, so that a total can be the sum of those before it."""

    def __init__(self, lines: Excerpt, own: Sequence[int]) -> None:
        """`own` are the columns whose cells belong to their lines."""
        self._lines, self._own = lines, own
        self._terms = terms_of(lines, [column for column in own if lines.style(column).numeric])
        self._levels: dict[Measure, Floats] = {}
        self._settled: list[Stated] = []
        self._derived: list[Stated] = []

    @cached_property
    def _measures(self) -> list[Measure]:
        simple = [term for term in self._terms[1:] if len(term.factors) < 3]
        times = [Term((Factor(column),)) for column in self._own if self._lines.is_time(column)]
        return [
            *(Window("total", term) for term in self._terms),
            *map(Distinct, (ITEM, *self._own)),
            *(Window(name, term) for name in ("mean", "maximum", "minimum") for term in simple),
            *(Window("span", term) for term in times),
            Window("share"),
        ]

    def _level(self, measure: Measure) -> Floats:
        """A measure's value in each basket."""
        if measure not in self._levels:
            self._levels[measure] = measure.of(self._lines)[self._lines.firsts]
        return self._levels[measure]

    def explain(self, names: dict[int, str]) -> Iterator[tuple[int, Finding]]:
        """Each of these columns comes after those that its rule reads."""
        numeric = [column for column in names if self._lines.style(column).numeric]
        left = sorted(numeric, key=lambda column: np.quantile(np.abs(self._level(Stated(column))), 0.75))
        # Columns that go with nothing come first, as they can be parts of a total.
        left.sort(key=lambda column: bool(self._related(column)))
        while left:
            column, finding = self._next(left, names)
            left.remove(column)
            if isinstance(finding.rule, Linear) and not spells_back(self._lines, column):
                finding = Finding(None, dependent=True)
            self._settled.append(Stated(column))
            self._derived += [Stated(column)] * (finding.rule is not None)
            yield column, finding
        for column in (column for column in names if column not in numeric):
            bands = self._bands(column)
            yield column, Finding(self._trusted(column, bands), bool(bands) or self._determined(column))

    def _next(self, left: list[int], names: dict[int, str]) -> tuple[int, Finding]:
        fits, blurred = {}, set()
        for column in left:
            fits[column] = fit = self._fit(column)
            # Many straight lines pass near most whole numbers by chance.
            doubtful = fit and len(fit.rule.straights) > 2 and not self._lines.style(column).most
            plain = fit and fit.rule.straights == ((1, 0),)
            if doubtful or (self._is_count(column) and self._related(column) and not plain):
                fit = _Fit(1, weighted) if (weighted := self._weighted(column)) else fit
            if fit and fit.explained >= _EXACT and (rule := self._trusted(column, fit.rule)):
                return column, Finding(rule)
            if bands := self._trusted(column, banded := self._bands(column)):
                # The bands may be those of a subtotal that is still to come.
                return next(self._multiples(left[left.index(column) + 1 :]), (column, Finding(bands)))
            if banded:
                blurred.add(column)
            elif not fit and not self._related(column):
                return column, Finding(None, self._dependent(column, names[column]))
        column, fit = left[0], fits[left[0]]
        rough = fit.rule if fit and fit.explained >= _ROUGH else None
        rules = [each for each in (self._weighted(column), rough, self._proportional(column, names[column])) if each]
        rule = next(filter(None, (self._trusted(column, each) for each in rules)), None)
        return column, Finding(rule, bool(rules) or column in blurred or self._dependent(column, names[column]))

    def _trusted(self, column: int, rule: Linear | Bands | None) -> Linear | Bands | None:
        return trusted(rule, self._lines, column, self._totals)

    @cached_property
    def _totals(self) -> Floats:
        """The plain sums over each basket's lines."""
        sums = zip(self._terms, self._measures, strict=False)
        return np.array([self._level(measure) for term, measure in sums if len(term.factors) < 3])

    def _multiples(self, columns: Sequence[int]) -> Iterator[tuple[int, Finding]]:
        """Those that follow from a measure with no offset, so that no unsettled column can be a part of them."""
        for column in columns:
            fit = self._fit(column)
            if fit and fit.explained >= _EXACT and not any(slope and offset for slope, offset in fit.rule.straights):
                yield from ((column, Finding(rule)) for rule in [self._trusted(column, fit.rule)] if rule)

    def _is_count(self, column: int) -> bool:
        """Small whole numbers are within a half of many straight lines by chance, so more is asked of their formula."""
        return not self._lines.style(column).most and bool(np.abs(self._level(Stated(column))).mean() < _SMALL)

    def _values(self, column: int) -> tuple[Floats, Ints]:
        """The column's numbers that are not zero, and their baskets."""
        values = self._level(Stated(column))
        return values[values != 0], np.flatnonzero(values)

    def _correlations(self, column: int, measures: Sequence[Measure]) -> Floats:
        values, at = self._values(column)
        return rank_correlations(values, np.array([self._level(measure)[at] for measure in measures]))

    def _related(self, column: int) -> list[Measure]:
        """The measures that go with the column, closest first."""
        measures = [*self._measures, *self._derived]
        strengths = np.abs(self._correlations(column, measures)).round(3)
        least = max(_RELATED, min(0.8, 2.5 / np.sqrt(len(self._values(column)[0]) + 1)))
        return [measures[each] for each in np.argsort(-strengths, kind="stable")[:_BEST] if strengths[each] >= least]

    def _dependent(self, column: int, name: str) -> bool:
        """Whether its values, or those that are not zero, go with the lines more than chance explains."""
        values, levels = self._level(Stated(column)), np.array([self._level(each) for each in self._measures])
        for at in (np.flatnonzero(values), np.arange(len(values))):
            strength = np.abs(rank_correlations(values[at], levels[:, at])).max()
            clues = strength >= _DEPENDENT, strength * np.sqrt(len(at)) >= _SIGMAS, bool(SUMMARY_NAME.search(name))
            if strength >= _RELATED and sum(map(bool, clues)) >= 2:
                return True
        return self._determined(column) or self._told_by_items(column)

    def _determined(self, column: int) -> bool:
        """Whether baskets with the same sum have the same value, however it is worked out from that."""
        cells = self._lines[column].take(self._lines.stated(column))
        at = np.flatnonzero(~cells.where(PADDING.fullmatch))
        varied = len(at) - np.bincount(cells.codes[at]).max(initial=0) >= _SMALL
        for levels in self._totals[:, at] if varied else ():
            sums = np.unique(levels.round(6), return_inverse=True)[1]
            # Repeats of a few standing orders agree in everything.
            if (
                (np.bincount(sums) > 1).sum() > FEWEST_LEVELS
                and determination(sums, cells.codes[at], _SMALL) >= _EXACT
                and significant(chance_of_agreement(sums, cells.codes[at]), len(self._totals))
            ):
                return True
        return False

    def _told_by_items(self, column: int) -> bool:
        """Whether an amount can be predicted from which items a basket has, as their mean or highest price can."""
        lines, (values, at), count = self._lines, self._values(column), len(self._lines[ITEM].distinct)
        if not lines.style(column).most or len(np.unique(values)) < FEWEST_LEVELS or 2.5 * count > len(at):
            return False
        held = np.zeros((len(lines.counts), count))
        held[lines.basket, lines[ITEM].codes] = 1
        ranks = np.searchsorted(np.sort(values), values).astype(np.float64)
        for shares in (held[at], held[at] / lines.counts[at, None]):
            terms = np.column_stack([shares, np.ones(len(at))])
            errors = ranks - terms @ np.linalg.lstsq(terms, ranks)[0]
            if errors @ errors / (len(at) - count - 1) < _DEPENDENT * ranks.var():
                return True
        return False

    def _fit(self, column: int) -> _Fit | None:
        if len(distinct_values := np.unique(self._level(Stated(column)))) == 2 and 0 in distinct_values:
            return None  # A flat fee or coupon. Some measure is nearly always that one number, by chance.
        related = self._related(column)
        fits = [*self._equal(column, self._measures), *self._equal(column, list(self._sums(column, related)))]
        best = max(fits, key=lambda fit: fit.explained, default=None)
        parts = self._parts(column)
        shifted = [Sum(((1, base), (sign, part))) for base in related[:1] for part in parts for sign in (-1, 1)]
        for measure in (*related, *shifted):
            if best and best.explained > 0.97:
                break
            values, at = self._values(column)
            levels, style = self._level(measure)[at], self._lines.style(column)
            is_count = self._is_count(column)
            straights, explained = fit_straights(
                levels, values, 1e-6 if is_count and not (levels % 1).any() else style.tolerance
            )
            if is_count and (len(straights) > 1 or explained < _EXACT or measure.name == "share"):
                continue
            # Each further straight line must earn its place, or many would be preferred to the one right one.
            explained -= 0.005 * len(straights)
            if straights and explained > (best.explained + 0.01 if best else 0):
                offsets = sum(bool(offset) for slope, offset in straights if slope)
                best = _Fit(explained, Linear(measure, straights, keeps_offset=2 * offsets >= len(straights)))
        return best

    def _equal(self, column: int, measures: Sequence[Measure]) -> Iterator[_Fit]:
        """The first measure that is simply equal to the column most often. A few baskets are enough to tell."""
        (values, at), style = self._values(column), self._lines.style(column)
        several = self._lines.counts[at] > 1
        tolerance = style.tolerance if style.most else 1e-6
        for measure in measures if several.any() else ():
            levels = self._level(measure)[at]
            equal = np.abs(levels - values) <= tolerance
            if share(equal) >= _ROUGH:  # A total may include a line whose quantity is missing.
                equal |= has_blank_factor(measure, self._lines)[self._lines.firsts[at]] & (levels < values)
            # A count that is wrong more often than typos would make it counts something else.
            if self._is_count(column) and (~equal).sum() > max(2, (1 - _EXACT) * len(equal)):
                continue
            if (explained := min(share(equal), share(equal[several]))) >= _ROUGH:
                by_chance = share(np.abs(levels[shuffled(len(at))] - values) <= tolerance) > _ROUGH
                if not by_chance or (explained >= _EXACT and measure.name == "total" and isinstance(measure, Window)):
                    yield _Fit(explained, Linear(measure, keeps_offset=not style.most))

    def _parts(self, column: int) -> list[Measure]:
        """What could be added to a total or taken off it: the basket's other amounts, and the lines' own."""
        size = np.abs(self._level(Stated(column))).mean()
        sums = [Window("total", term) for term in self._terms if len(term.factors) == 1]
        amounts: list[Measure] = [*reversed(self._settled), *sums]
        parts = [part for part in amounts if 0 < np.abs(self._level(part)).mean() < size]
        decimal = [part for part in parts if (self._level(part).round(6) % 1).any()]
        return sorted(parts, key=lambda part: part not in decimal)[:_MOST_PARTS]

    def _sums(self, column: int, related: Sequence[Measure]) -> Iterator[Measure]:
        """For each related measure, the parts that best make up what it lacks."""
        values, at = self._values(column)
        values, at = values[:100], at[:100]
        for base in related:
            parts = [part for part in self._parts(column) if part != base]
            signs = np.array(sorted(product((0, 1, -1), repeat=len(parts)), key=np.count_nonzero))
            added = signs @ np.array([self._level(part)[at] for part in parts]) if parts else np.zeros((1, len(at)))
            best = (np.abs(self._level(base)[at] + added - values) < 1e-6).sum(axis=1).argmax()
            yield Sum(
                ((1, base), *((sign, part) for sign, part in zip(signs[best].tolist(), parts, strict=True) if sign))
            )

    def _bands(self, column: int) -> Bands | None:
        cells = self._lines[column].take(self._lines.stated(column))
        if not 1 < len(cells.distinct) <= len(cells.texts) // 4:
            return None
        measures = [*self._derived, *(each for each in self._measures if each.name in ("total", "size"))]
        # A band in the middle has no correlation, but the two commonest values alone have.
        second, top = np.argsort(np.bincount(cells.codes))[-2:]
        commonest, either = cells.codes == top, np.flatnonzero(np.isin(cells.codes, [top, second]))
        levels = np.array([self._level(measure)[either] for measure in measures])
        strengths = np.abs(rank_correlations(commonest[either].astype(np.float64), levels))
        closest = [
            measures[each] for each in np.argsort(-strengths, kind="stable")[:_BEST] if strengths[each] > _RELATED
        ]
        found = filter(None, [*(fit_bands(each, self._level(each), cells) for each in closest), self._flag(cells)])
        firsts = self._lines.firsts
        return max(found, key=lambda bands: share(bands.of(self._lines)[firsts] == cells.texts), default=None)

    def _flag(self, cells: Cells) -> Bands | None:
        """Yes or no, by whether the basket has one of some items."""
        lines, texts = self._lines, [cells.distinct[code] for code in np.argsort(-np.bincount(cells.codes))[:2]]
        no, yes = sorted(texts, key=lambda text: not PADDING.fullmatch(text))
        if not PADDING.fullmatch(no) or PADDING.fullmatch(yes):
            return None
        items = items_implying(lines.basket, lines[ITEM].codes, cells.texts == yes)
        measure = Window("total", Term((), {lines[ITEM].distinct[item]: 1 for item in items.tolist()}, otherwise=0))
        explained = share(self._level(measure)[cells.texts == yes] > 0)
        return Bands(measure, (1,), (no, yes)) if explained >= _EXACT else None

    def _weighted(self, column: int) -> Linear | None:
        """A total of something that each item has and no column shows, by least absolute deviations."""
        lines, items = self._lines, self._lines[ITEM]
        values, known = self._level(Stated(column)), lines[column].texts[lines.stated(column)] != ""
        if len(items.distinct) > min(_MOST_WEIGHTS, 0.6 * known.sum()):
            return None
        related = [each.term for each in self._related(column) if isinstance(each, Window) and each.name == "total"]
        parts = [part for part in self._parts(column) if part in self._settled and part not in self._derived]
        style, count = lines.style(column), len(items.distinct)
        terms = dict.fromkeys([*related[:2], *self._terms[:3]])
        for term, shifted in (*product(terms, [False]), (ONE, True)):
            constant = np.full(len(values), shifted)
            amounts = np.column_stack([np.zeros((len(values), count)), *map(self._level, parts), constant])
            np.add.at(amounts, (lines.basket, items.codes), term.of(lines))
            weights = robust_weights(amounts[known], values[known], style.tolerance if style.most else 0.001).round(4)
            close = np.abs(amounts @ weights - values) <= (2 * style.tolerance if style.most else 0.01)
            if share(close[known]) >= _EXACT - 0.05:
                named = dict(zip(items.distinct, weights[:count].tolist(), strict=True))
                added = [each for each in zip(weights[count:-1].tolist(), parts, strict=True) if each[0]]
                return Linear(
                    Sum(((1, Window("total", Term(term.factors, named))), *added)), ((1, float(weights[-1])),)
                )
        return None

    def _proportional(self, column: int, name: str) -> Linear | None:
        """A total with a discount or a charge of its own in each basket, or a tax with very many rates."""
        values, at = self._values(column)
        closeness, spread = (_DEPENDENT, np.inf) if _RATE_NAME.search(name) else (_EXACT, _SPREAD)
        for measure in self._related(column) if 3 * len(np.unique(values)) > len(values) else ():
            levels = self._level(measure)[at]
            # Against a mere count, the ratio would be made of the items' own prices.
            priced = (levels % 1).any() or np.median(levels) > 10 * _SMALL
            if measure.name != "total" or not (priced and levels.all()):
                continue
            gaps, ratios = values - levels, values / levels
            by_value, by_gap, by_ratio = np.abs(rank_correlations(levels, np.array([values, gaps, ratios])))
            low, high = np.quantile(np.abs(ratios), [0.1, 0.9])
            if by_value >= _EXACT and by_gap < _RELATED and 4 * np.std(gaps) < np.std(levels):
                return Linear(measure, keeps_offset=True)
            if by_value >= closeness and by_ratio < _DEPENDENT and high <= spread * low:
                return Linear(measure)
        return None
