"""The last check on a release: does one of its columns pick out the edited baskets?

It knows nothing of the columns' roles. It learns regularities from the baskets that were not edited, keeps those that
shuffling the column destroys, and sees whether the edited baskets, which obeyed them before, now break them.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cached_property, partial
from itertools import product
from os.path import commonprefix

import numpy as np

from unmine.io.derived.charges import common_items, crosses_limit
from unmine.io.derived.excerpt import ITEM, Change, Excerpt
from unmine.io.derived.formulas import FEWEST_LEVELS
from unmine.io.derived.implications import FEWEST, Original, Test, band_tests, bundle_tests, token_tests, union_tests
from unmine.io.derived.measures import Measure, Stated, Term, Window, terms_of
from unmine.io.derived.places import PADDING, find_end, is_shared
from unmine.io.derived.statistics import (
    commonest,
    determination,
    off_grid,
    rank_correlations,
    robust_weights,
    round_unit,
    share,
    shuffled,
)
from unmine.io.grid import Column
from unmine.model.arrays import Floats, Ints, Mask

_ALARMS = (4, 0.25, 2), (12, 0.05, 4)
"""Edited baskets stand out so many times as often as others, and at least this share and number of them newly do."""
_BROKEN = 0.05
"""Shuffling must break a regularity in this share of baskets, beyond thrice the share that broke it anyway."""
_ONE_ODD_CELL = 2
"""Shuffling a column that is constant but for one cell changes this many baskets, and shows no regularity."""
_MANY = 0.25
_MOST = 0.9
_TRIED = 60
"""Baskets in which a sum is tried for being round."""
_LARGEST = 1e9
"""Larger numbers are ids or times."""
_PARTS = re.compile(r"\s*[,;|+/>=?&\[\]{}\"']\s*")


def picks_out(before: Mask, after: Mask, edited: Mask) -> bool:
    """Whether the baskets that stand out `after` are the edited ones, far more than those that did `before`."""
    count, was, now = edited.sum(), before[edited].sum(), after[edited].sum()
    expected = max(was, count * share(after[~edited]))
    return any(
        now - was >= max(fewest, part * count) and now >= lift * expected + 2 * np.sqrt(expected)
        for lift, part, fewest in _ALARMS
    )


class LastCheck:
    """`change` has edited baskets and others, as in the original and as written."""

    def __init__(self, change: Change, edited: Mask, amounts: Sequence[int], original: Original) -> None:
        """`amounts` are the columns that a total could add up."""
        self._before, self._after, self._edited = change.before, change.after, edited
        self._amounts, self._original, self._has_arrivals = amounts, original, bool(change.arrived.any())

    def finding(self, column: int) -> str | None:
        """What the column shows in the edited baskets, if anything."""
        before, edited = self._before, self._edited
        mixed = self._mixed(column)
        for fault, test in self._tests(column):
            if self._shows(test, mixed):
                return fault
        for test in (
            () if is_shared(before, column) or self._repeats_items(column) else bundle_tests(before, column, edited)
        ):
            if picks_out(test(before), test(self._after), edited):
                return "a value that an item has only beside another, which the basket lacks"
        old, new = (~lines[column].where(PADDING.fullmatch) for lines in (before, self._after))
        if not (is_shared(before, column) or find_end(before, column)) and self._crosses(old, new, column):
            return "a value that goes with a size or total that the basket no longer has"
        if self._has_arrivals and before.is_time(column):
            was, now = (lines.sums(_steps(lines, column) == 0) > 0 for lines in (before, self._after))
            if not is_shared(before, column) and picks_out(was, now, edited):
                return "two lines with one time"
        if before.style(column).numeric and (unit := round_unit(np.unique(before.numbers(column)))):
            was, now = (lines.sums(off_grid(lines.numbers(column), unit)) > 0 for lines in (before, self._after))
            if picks_out(was, now, edited):
                return "a number that is not rounded as the others are"
        if len(before.counts) >= 4 * FEWEST and _signs(self._after, column) - _signs(before, column):
            return "a sign that the original does not have"
        return "a spelling that the original does not have" if self._respelt(column) else None

    def breaks_sum(self, amount: int) -> bool:
        """Whether amounts that go with the items had one sum in every basket, as shares do."""

        def sums(lines: Excerpt) -> Floats:
            return lines.sums(np.nan_to_num(lines.numbers(amount)))

        usual, varied = np.median(sums(self._before)), len(np.unique(self._before.counts)) >= FEWEST_LEVELS
        return varied and self._shows(lambda lines: ~np.isclose(sums(lines), usual, rtol=0.02), self._mixed(amount))

    def leaves_holes(self) -> bool:
        """Whether every basket had equally many rows, with those that are not mined."""
        usual = np.median(self._before.counts)
        was, now = self._before.counts != usual, self._after.counts != usual
        return share(self._original.baskets.lengths < usual) > _MOST and picks_out(was, now, self._edited)

    def stale_items(self, flags: Set[str]) -> list[str]:
        """A matrix's items that were worked out from its `flags`, and no longer fit them."""
        tests = [*union_tests(self._before, self._edited), *band_tests(self._before, flags)]
        return [name for name, test in tests if picks_out(test(self._before), test(self._after), self._edited)]

    def _repeats_items(self, column: int) -> bool:
        """Whether the written cells name the item of the line before, as a referrer does. They then tell no more."""
        after = self._after
        pairs = zip(after[ITEM].texts[after.later - 1], after[column].texts[after.later], strict=True)
        return share(np.array([item == text or item in _PARTS.split(text) for item, text in pairs], np.bool_)) > _MOST

    def stale_charge(self) -> str | None:
        """An item that baskets have exactly when their total is low, or high, as delivery is, and that now misfits."""
        for item in common_items(self._before):
            old, new = (lines[ITEM].where(item.__eq__) for lines in (self._before, self._after))
            if old.sum() == new.sum() and self._crosses(old, new, ITEM):
                return item
        return None

    def _crosses(self, old: Mask, new: Mask, column: int) -> bool:
        """Whether a limit decided which baskets have such lines as are marked. A charge is no part of its own base."""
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

    def _mixed(self, column: int) -> Excerpt:
        """The original, with one column shuffled."""
        before = self._before
        mixed = Excerpt(before.basket, before.__getitem__, before.styles)
        mixed[column] = before[column].take(shuffled(len(before)))
        return mixed

    def _shows(self, test: Test, mixed: Excerpt) -> bool:
        was = test(self._before)
        least = 3 * was.sum() + max(_BROKEN * len(was), _ONE_ODD_CELL)
        return picks_out(was, test(self._after), self._edited) and bool(test(mixed).sum() > least)

    def gaps(self, column: int, old: Callable[[int], Column], new: Callable[[int], Column]) -> str | None:
        """The same for serial numbers, whose gaps show only in the whole column, as `old` and `new` read it."""
        before = self._before
        if len(before[column].distinct) < 0.9 * len(before) or not before.style(column).numeric:
            return None
        was, now = (_beside_gaps(lines, column, read(column)) for lines, read in ((before, old), (self._after, new)))
        return "gaps in its numbers" if picks_out(was, now, self._edited) else None

    def _tests(self, column: int) -> Iterator[tuple[str, Test]]:
        before = self._before
        texts = {*before[column].distinct, *self._after[column].distinct}
        named = {
            text: names for text in texts if (names := self._original.baskets.ids.keys() & {text, *_PARTS.split(text)})
        }
        for skip_first in (False, True) if named else ():
            yield "an item that the basket lacks", partial(_names_absent_item, column, named, skip_first)
        if (~self._edited).sum() < FEWEST:
            return
        if (shared := is_shared(before, column)) or find_end(before, column):
            yield from (("a value that does not fit the basket's lines", test) for test in self._relations(column))
        by_item = 0 if shared else determination(before[ITEM].codes, before[column].codes)
        is_own = by_item < _MOST and not self._repeats_items(column)
        for test in token_tests(before, column, self._edited, self._original) if is_own else ():
            yield "a value that goes with an item that the basket lacks", test
        if not shared and by_item < 0.5:
            yield from (("a break in the run of a basket's lines", test) for test in self._runs(column))
        for side in (1, -1) if self._has_arrivals and not shared else ():
            usual = np.quantile(_alike(column, side, before)[~self._edited], _BROKEN, method="lower")
            yield "a cell that belongs to another basket", partial(_less_alike, column, side, usual)

    def _runs(self, column: int) -> Iterator[Test]:
        """Something about a basket's cells is nearly always the same."""
        features: list[Callable[[Excerpt], np.ndarray]] = [
            lambda lines: lines[column].texts[lines.firsts],
            lambda lines: lines[column].texts[lines.lasts],
            lambda lines: _endings(lines, column)[lines.firsts],
            lambda lines: _endings(lines, column)[lines.lasts] - lines.counts,
            lambda lines: lines.sums(lines[column].texts != ""),
            lambda lines: lines.sums(lines[column].texts == ""),
        ]
        if self._before.style(column).numeric or self._before.style(column).time:
            features += [
                lambda lines: np.fmin.reduceat(lines.numbers(column), lines.firsts),
                partial(_rough_sums, column),
            ]
            sums, counts = np.unique(_rough_sums(column, self._before)[~self._edited], return_counts=True)
            # Or it is one of a few, as when coupons are spread over the lines.
            yield lambda lines: ~np.isin(_rough_sums(column, lines), sums[counts >= FEWEST])
            step = commonest(_steps(self._before, column))
            yield lambda lines: lines.sums(np.abs(_steps(lines, column) - step) > 1e-6) > 0
        for feature in features:
            values, times = np.unique(feature(self._before)[~self._edited], return_counts=True)
            yield partial(_differs, feature, values[times.argmax()])

    @cached_property
    def _terms(self) -> list[Term]:
        before = self._before
        return terms_of(
            before, [each for each in self._amounts if before.style(each).numeric and not is_shared(before, each)]
        )

    @cached_property
    def _measures(self) -> tuple[list[Measure], Floats]:
        before = self._before
        measures: list[Measure] = [Window("total", term) for term in self._terms]
        return measures, np.array([measure.of(before)[before.firsts] for measure in measures])

    def _relations(self, column: int) -> Iterator[Test]:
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

    def _respelt(self, column: int) -> bool:
        """Whether edited baskets have other signs or numbers of decimals than any basket had."""
        old, new = self._before[column], self._after[column]
        fresh = set(new.distinct) - set(old.distinct)
        if not fresh or len(old.distinct) < 4 * FEWEST:
            return False
        padded = self._before.style(column).width > 0
        shapes = {_shape(text, padded) for text in old.distinct}
        odd = self._after.sums(new.where(lambda text: text in fresh and _shape(text, padded) not in shapes)) > 0
        return picks_out(np.zeros_like(odd), odd, self._edited)


def _value_and_level(column: int, measure: Measure, lines: Excerpt) -> tuple[Floats, Floats]:
    return Stated(column).of(lines)[lines.firsts], measure.of(lines)[lines.firsts]


def _signs(lines: Excerpt, column: int) -> set[float]:
    return {-1.0, 1.0} & set(np.sign(lines.numbers(column)).tolist()) if lines.style(column).numeric else set()


def _rough_sums(column: int, lines: Excerpt) -> Floats:
    return lines.sums(np.nan_to_num(lines.numbers(column))).round(1)


def _names_absent_item(column: int, named: Mapping[str, Set[str]], skip_first: bool, lines: Excerpt) -> Mask:
    """`named` has the items in each of the column's texts."""
    cells, odd = lines[column], np.zeros(len(lines.counts), np.bool_)
    at = np.flatnonzero(cells.where(named.__contains__) & (lines.ranks() >= skip_first))
    items = lines[ITEM].texts
    held = {each: set(items[lines.firsts[each] : lines.lasts[each] + 1]) for each in set(lines.basket[at].tolist())}
    for basket, text in zip(lines.basket[at].tolist(), cells.texts[at], strict=True):
        odd[basket] |= not named[text] <= held[basket]
    return odd


def _alike(column: int, side: int, lines: Excerpt) -> Ints:
    """The characters with which all of a basket's cells start or, from the other `side`, end, as if with its key."""
    baskets = np.split(lines[column].texts, lines.firsts[1:])
    return np.array([len(commonprefix([text[::side] for text in texts if text])) for texts in baskets])  # noqa: RUF071


def _less_alike(column: int, side: int, usual: float, lines: Excerpt) -> Mask:
    return _alike(column, side, lines) < usual


def _beside_gaps(lines: Excerpt, index: int, column: Column) -> Mask:
    ordered, numbers = np.unique(column.numbers[~np.isnan(column.numbers)]), lines.numbers(index)
    steps = np.diff(ordered)
    wide = steps > commonest(steps)
    return lines.sums(np.isin(numbers, np.append(ordered[1:][wide], ordered[:-1][wide]))) > 0


def _shape(text: str, padded: bool) -> str:
    """Its digits masked. The number of those before the decimal mark counts only if they are `padded`."""
    return re.sub(r"\d", "9", text if padded else re.sub(r"(?<![.,\d])\d+", "9", text)).replace("-", "")


def _differs(feature: Callable[[Excerpt], np.ndarray], usual: object, lines: Excerpt) -> Mask:
    return np.asarray(feature(lines) != usual)


def _endings(lines: Excerpt, column: int) -> Ints:
    return np.array([ord(text[-1:] or " ") for text in lines[column].distinct])[lines[column].codes]


def _steps(lines: Excerpt, column: int) -> Floats:
    """From each line's number to the next higher in its basket."""
    steps = np.diff(lines.numbers(column)[lines.order_by(column)], prepend=np.nan)
    steps[lines.firsts] = np.nan
    return steps.round(6)


def _count_near(known: Floats, values: Floats, slack: Floats | float) -> np.ndarray:
    ordered = np.sort(known)
    return np.searchsorted(ordered, values + slack, "right") - np.searchsorted(ordered, values - slack)
