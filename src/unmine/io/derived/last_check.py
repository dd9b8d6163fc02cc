"""The last check on a release: does one of its columns pick out the edited baskets?

It knows nothing of the columns' roles. It learns regularities from the baskets that were not edited, keeps those that
shuffling the column destroys, and sees whether the edited baskets, which obeyed them before, now break them.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cached_property, partial
from os.path import commonprefix

import numpy as np

from unmine.io.derived.excerpt import ITEM, Change, Excerpt
from unmine.io.derived.formulas import FEWEST_LEVELS
from unmine.io.derived.measures import Measure, Stated, Window, terms_of
from unmine.io.derived.places import find_end, is_shared
from unmine.io.derived.statistics import commonest, determination, items_implying, rank_correlations, share, shuffled
from unmine.io.grid import Column
from unmine.model.arrays import Floats, Ints, Mask

Test = Callable[[Excerpt], Mask]
"""Marks the baskets that break a regularity."""
_ALARMS = (4, 0.25, 2), (12, 0.05, 4)
"""Edited baskets stand out so many times as often as others, and at least this share and number of them newly do."""
_BROKEN = 0.05
"""Shuffling must break a regularity in this share of baskets, beyond thrice the share that broke it anyway."""
_MANY = 0.25
_FEWEST = 8
"""Baskets from which anything is learnt."""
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

    def __init__(self, change: Change, edited: Mask, amounts: Sequence[int], items: Set[str]) -> None:
        """`amounts` are the columns that a total could add up."""
        self._before, self._after, self._edited = change.before, change.after, edited
        self._amounts, self._items, self._has_arrivals = amounts, items, bool(change.arrived.any())

    def finding(self, column: int) -> str | None:
        """What the column shows in the edited baskets, if anything."""
        before, edited = self._before, self._edited
        mixed = Excerpt(before.basket, before.__getitem__, before.styles)
        mixed[column] = before[column].take(shuffled(len(before)))
        for fault, test in self._tests(column):
            was = test(before)
            if picks_out(was, test(self._after), edited) and share(test(mixed)) > 3 * share(was) + _BROKEN:
                return fault
        if self._has_arrivals and before.is_time(column):
            was, now = (lines.sums(_steps(lines, column) == 0) > 0 for lines in (before, self._after))
            if not is_shared(before, column) and picks_out(was, now, edited):
                return "two lines with one time"
        return "a spelling that the original does not have" if self._respelt(column) else None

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
        named = {text: names for text in texts if (names := self._items & {text, *_PARTS.split(text)})}
        for skip_first in (False, True) if named else ():
            yield "an item that the basket lacks", partial(_names_absent_item, column, named, skip_first)
        if (~self._edited).sum() < _FEWEST:
            return
        if (shared := is_shared(before, column)) or find_end(before, column):
            yield from (("a value that does not fit the basket's lines", test) for test in self._relations(column))
        if not shared and determination(before[ITEM].codes, before[column].codes) < 0.5:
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
                lambda lines: lines.sums(np.nan_to_num(lines.numbers(column))).round(1),
            ]
            step = commonest(_steps(self._before, column))
            yield lambda lines: lines.sums(np.abs(_steps(lines, column) - step) > 1e-6) > 0
        for feature in features:
            values, counts = np.unique(feature(self._before)[~self._edited], return_counts=True)
            yield partial(_differs, feature, values[counts.argmax()])

    @cached_property
    def _measures(self) -> tuple[list[Measure], Floats]:
        before = self._before
        columns = [each for each in self._amounts if before.style(each).numeric and not is_shared(before, each)]
        measures: list[Measure] = [Window("total", term) for term in terms_of(before, columns)]
        return measures, np.array([measure.of(before)[before.firsts] for measure in measures])

    def _relations(self, column: int) -> Iterator[Test]:
        """A basket's value goes with a sum over its lines, or with some of its items."""
        before, known = self._before, ~self._edited
        measures, levels = self._measures
        codes = before[column].codes[before.stated(column)]
        strengths = [np.abs(rank_correlations((codes == np.bincount(codes).argmax()).astype(np.float64), levels))]
        if before.style(column).numeric:
            values = Stated(column).of(before)[before.firsts]
            strengths.append(np.abs(rank_correlations(values[values != 0], levels[:, values != 0])))
            for each in np.argsort(-strengths[-1])[:2].tolist():
                yield partial(self._rare_ratio, column, measures[each], values[known], levels[each, known])
        for each in {int(strength.argmax()) for strength in strengths}:
            if len(np.unique(levels[each, known])) >= FEWEST_LEVELS:
                yield partial(self._out_of_range, column, measures[each])
        yield from (partial(self._lacks_items, column, text, items) for text, items in self._implied(column))

    def _rare_ratio(self, column: int, measure: Measure, values: Floats, levels: Floats, lines: Excerpt) -> Mask:
        """Few of the unedited baskets, which have these values and levels, share its ratio or its offset."""
        value, level = Stated(column).of(lines)[lines.firsts], measure.of(lines)[lines.firsts]
        slack, usable = 2 * lines.style(column).tolerance if lines.style(column).most else 1e-6, levels != 0
        level = np.where(level, level, np.nan)
        ratios = _count_near(values[usable] / levels[usable], value / level, slack / np.abs(level))
        offsets = _count_near(values - levels, value - level, slack)
        rare: Mask = np.maximum(ratios, offsets) < max(3, 0.02 * np.count_nonzero(values))
        return np.where(value != 0, rare, False)

    def _stated(self, column: int, lines: Excerpt) -> np.ndarray:
        return lines[column].texts[lines.stated(column)]

    def _common(self, column: int) -> list[str]:
        texts, counts = np.unique(self._stated(column, self._before)[~self._edited], return_counts=True)
        return [texts[each] for each in np.argsort(-counts)[:30].tolist() if counts[each] >= _FEWEST]

    def _out_of_range(self, column: int, measure: Measure, lines: Excerpt) -> Mask:
        """No unedited basket with its value has so low a level, or so high a one."""
        before, odd = self._before, np.zeros(len(lines.counts), np.bool_)
        old, levels = measure.of(before)[before.firsts].round(6), measure.of(lines)[lines.firsts].round(6)
        was, texts = self._stated(column, before), self._stated(column, lines)
        for text in self._common(column):
            low, high = np.quantile(old[(was == text) & ~self._edited], [0.01, 0.99], method="closest_observation")
            others = old[(was != text) & ~self._edited]
            # Some basket with another value must have had that level, or it is only the basket that is unusual.
            below, above = share(others < low), share(others > high)
            if below + above > 1 - _MANY:
                odd |= (texts == text) & ((levels < low) & (below > _MANY) | (levels > high) & (above > _MANY))
        return odd

    def _implied(self, column: int) -> Iterator[tuple[str, set[str]]]:
        """Each common value, with the items that hardly occur without it."""
        before, items = self._before, self._before[ITEM]
        for text in self._common(column)[:4]:
            if len(found := items_implying(before.basket, items.codes, self._stated(column, before) == text)):
                yield text, {items.distinct[code] for code in found.tolist()}

    def _lacks_items(self, column: int, text: str, items: set[str], lines: Excerpt) -> Mask:
        lacking: Mask = lines.sums(lines[ITEM].where(items.__contains__)) == 0
        return np.where(self._stated(column, lines) == text, lacking, False)

    def _respelt(self, column: int) -> bool:
        """Whether edited baskets have other signs or numbers of decimals than any basket had."""
        old, new = self._before[column], self._after[column]
        fresh = set(new.distinct) - set(old.distinct)
        if not fresh or len(old.distinct) < 4 * _FEWEST:
            return False
        shapes = set(map(_shape, old.distinct))
        odd = self._after.sums(new.where(lambda text: text in fresh and _shape(text) not in shapes)) > 0
        return picks_out(np.zeros_like(odd), odd, self._edited)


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


def _shape(text: str) -> str:
    return re.sub(r"\d", "9", re.sub(r"(?<![.,\d])\d+", "9", text)).replace("-", "")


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
