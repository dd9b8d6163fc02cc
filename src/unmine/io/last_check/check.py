"""Trying each kind of regularity on the columns of a release."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import partial

import numpy as np

from unmine.io.derived.charges import common_items
from unmine.io.derived.excerpt import ITEM, Change, Excerpt
from unmine.io.derived.formulas import FEWEST_LEVELS
from unmine.io.derived.places import PADDING, find_end, is_shared
from unmine.io.derived.statistics import determination, off_grid, round_unit, share, shuffled
from unmine.io.grid import Column
from unmine.io.last_check.alarm import FEWEST, Test, picks_out
from unmine.io.last_check.implications import Original, band_tests, bundle_tests, token_tests, union_tests
from unmine.io.last_check.relations import Relations
from unmine.io.last_check.runs import affix_tests, beside_gaps, run_tests, steps_in_baskets
from unmine.io.last_check.ties import (
    clash_tests,
    discounts,
    duration_tests,
    follower_tests,
    mixes_rates,
    peer_test,
    rates,
)
from unmine.model.arrays import Floats, Mask, distinct, pair_keys

_BROKEN = 0.05
"""Shuffling must break a regularity in this share of baskets, beyond thrice the share that broke it anyway."""
_ONE_ODD_CELL = 2
"""Shuffling a column that is constant but for one cell changes this many baskets, and shows no regularity."""
_MOST = 0.9
_PARTS = re.compile(r"\s*[,;|+/>=?&\[\]{}\"']\s*")


class LastCheck:
    """`change` has edited baskets and others, as in the original and as written."""

    def __init__(
        self, change: Change, edited: Mask, amounts: Sequence[int], original: Original, scattered: Set[str]
    ) -> None:
        """`amounts` are the released columns, any of which a total could add up. `scattered` is that of `Edits`."""
        self._before, self._after, self._edited = change.before, change.after, edited
        self._original, self._arrivals = original, set(change.after[ITEM].texts[change.arrived])
        self._columns, self._scattered = amounts, scattered
        self._relations = Relations(change, edited, amounts)

    def finding(self, column: int) -> str | None:
        """What the column shows in the edited baskets, if anything."""
        mixed = self._mixed(column)
        for fault, test in self._tests(column):
            if self._shows(test, mixed):
                return fault
        checks = {
            "a value that an item has only beside another, which the basket lacks": self._breaks_bundle,
            "a value that goes with a size or total that the basket no longer has": self._has_stale_mark,
            "two lines with one time": self._repeats_time,
            "a number that is not rounded as the others are": self._is_unrounded,
            "a sign that the original does not have": self._has_new_sign,
            "a spelling that the original does not have": self._is_respelt,
        }
        return next((fault for fault, check in checks.items() if check(column)), None)

    def gaps(self, column: int, old: Callable[[int], Column], new: Callable[[int], Column]) -> str | None:
        """As `finding`, for serial numbers. Their gaps show only in the whole column, which `old` and `new` read."""
        before = self._before
        # One number may stand on several of a basket's lines, as a delivery note's does.
        owned = distinct(pair_keys(before.basket, before[column].codes))
        is_serial = before.style(column).numeric and len(before[column].distinct) >= _MOST * len(owned)
        if not is_serial or (len(before.later) and is_shared(before, column)):
            return None
        was, now = (beside_gaps(lines, column, read(column)) for lines, read in ((before, old), (self._after, new)))
        return "gaps in its numbers" if picks_out(was, now, self._edited) else None

    def breaks_sum(self, amount: int) -> bool:
        """Whether amounts that go with the items had one sum in every basket, as shares do."""

        def sums(lines: Excerpt) -> Floats:
            return lines.sums(np.nan_to_num(lines.numbers(amount)))

        usual, varied = np.median(sums(self._before)), len(np.unique(self._before.counts)) >= FEWEST_LEVELS
        return varied and self._shows(lambda lines: ~np.isclose(sums(lines), usual, rtol=0.02), self._mixed(amount))

    def is_mostly_blank(self, column: int) -> bool:
        return share(self._before[column].texts == "") > 0.5

    def leaves_holes(self) -> bool:
        """Whether every basket had equally many rows, with those that are not mined."""
        usual = np.median(self._before.counts)
        was, now = self._before.counts != usual, self._after.counts != usual
        return share(self._original.baskets.lengths < usual) > _MOST and picks_out(was, now, self._edited)

    def stale_items(self, flags: Set[str]) -> list[str]:
        """A matrix's items that were worked out from its `flags`, and no longer fit them."""
        tests = [*union_tests(self._before, self._edited), *band_tests(self._before, flags)]
        return [name for name, test in tests if self._picks_out(test)]

    def stale_charge(self) -> str | None:
        """An item that baskets have exactly when their total is low, or high, as delivery is, and that now misfits."""
        for item in common_items(self._before):
            old, new = (lines[ITEM].where(item.__eq__) for lines in (self._before, self._after))
            if old.sum() == new.sum() and self._relations.limit_is_crossed(old, new, ITEM):
                return item
        return None

    def orphan(self) -> str | None:
        """An item that stood only straight after certain others, and now stands elsewhere too."""
        tests = dict(follower_tests(self._before))
        if not tests or not self._picks_out(lambda lines: np.any([test(lines) for test in tests.values()], axis=0)):
            return None
        return max(tests, key=lambda item: tests[item](self._after).sum() - tests[item](self._before).sum())

    def misfit(self, column: int) -> int | None:
        """The basket's column that an arrived line's cell does not fit, as a price may not fit the week."""
        before = self._before
        if not self._arrivals or is_shared(before, column):
            return None
        settings = [each for each in self._columns if each >= 0 and is_shared(before, each)]
        settings.sort(key=before.is_time, reverse=True)  # In a file that is sorted by time, any peers are near in time.
        tests = ((each, peer_test(before, self._arrivals, column, each)) for each in settings)
        return next((each for each, test in tests if test and self._picks_out(test)), None)

    def _mixed(self, column: int) -> Excerpt:
        """The original, with one column shuffled."""
        before = self._before
        mixed = Excerpt(before.basket, before.__getitem__, before.styles)
        mixed[column] = before[column].take(shuffled(len(before)))
        return mixed

    def _shows(self, test: Test, mixed: Excerpt) -> bool:
        """Whether the test picks out the edited baskets, and is a real regularity: one that shuffling breaks."""
        was = test(self._before)
        least = 3 * was.sum() + max(_BROKEN * len(was), _ONE_ODD_CELL)
        return picks_out(was, test(self._after), self._edited) and bool(test(mixed).sum() > least)

    def _tests(self, column: int) -> Iterator[tuple[str, Test]]:
        """The regularities that a column may have, each with the words for a breach of it."""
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
            yield from (
                ("a value that does not fit the basket's lines", test) for test in self._relations.tests(column)
            )
        by_item = 0 if shared else determination(before[ITEM].codes, before[column].codes)
        is_own = by_item < _MOST and not self._repeats_rows(column)
        for test in token_tests(before, column, self._edited, self._original) if is_own else ():
            yield "a value that goes with an item that the basket lacks", test
        if not shared and by_item < 0.5 and self._by_place(column) < 1:
            yield from (
                ("an unusual step, sum or end among a basket's values", test)
                for test in run_tests(before, column, self._edited)
            )
        is_amount = not shared and before.style(column).numeric and not before.is_time(column)
        for test in duration_tests(before, column, self._columns, self._edited) if is_amount else ():
            yield "a number that no longer fits the times of its line and its neighbours", test
        for rate in rates(before, column, self._columns) if is_amount and self._arrivals else ():
            yield "a line with another rate or discount than the rest of its basket", partial(mixes_rates, rate)
        yield from clash_tests(before, column, self._scattered) if self._arrivals and not shared else ()
        for test in affix_tests(before, column, self._edited) if self._arrivals and not shared else ():
            yield "a cell that belongs to another basket", test

    def _by_place(self, column: int) -> float:
        """How well a written line's place in its basket tells its cell."""
        return determination(self._after.ranks(), self._after[column].codes, FEWEST)

    def _repeats_rows(self, column: int) -> bool:
        """Whether the written cells tell no more than the order of the rows, as a referrer or a line number does."""
        after = self._after
        if self._by_place(column) > _MOST:
            return True
        pairs = zip(after[ITEM].texts[after.later - 1], after[column].texts[after.later], strict=True)
        return share(np.array([item in text for item, text in pairs], np.bool_)) > _MOST

    def _picks_out(self, test: Test) -> bool:
        return picks_out(test(self._before), test(self._after), self._edited)

    def _breaks_bundle(self, column: int) -> bool:
        if is_shared(self._before, column) or self._repeats_rows(column):
            return False
        return any(map(self._picks_out, bundle_tests(self._before, column, self._edited)))

    def _has_stale_mark(self, column: int) -> bool:
        """Whether lines have a value only in large baskets, or small ones, as a bulk discount does."""
        if is_shared(self._before, column) or find_end(self._before, column):
            return False
        before, after = self._before, self._after
        marks: list[Callable[[Excerpt], Mask]] = [lambda lines: ~lines[column].where(PADDING.fullmatch)]
        marks += discounts(before, column, self._columns) if before.style(column).numeric else ()
        return any(self._relations.limit_is_crossed(mark(before), mark(after), column) for mark in marks)

    def _repeats_time(self, column: int) -> bool:
        if not (self._arrivals and self._before.is_time(column)) or is_shared(self._before, column):
            return False
        return self._picks_out(lambda lines: lines.sums(steps_in_baskets(lines, column) == 0) > 0)

    def _is_unrounded(self, column: int) -> bool:
        before = self._before
        if not (before.style(column).numeric and (unit := round_unit(np.unique(before.numbers(column))))):
            return False
        return self._picks_out(lambda lines: lines.sums(off_grid(lines.numbers(column), unit)) > 0)

    def _has_new_sign(self, column: int) -> bool:
        before = self._before
        return len(before.counts) >= 4 * FEWEST and bool(_signs(self._after, column) - _signs(before, column))

    def _is_respelt(self, column: int) -> bool:
        """Whether edited baskets have other signs or numbers of decimals than any basket had."""
        old, new = self._before[column], self._after[column]
        fresh = set(new.distinct) - set(old.distinct)
        if not fresh or len(old.distinct) < 4 * FEWEST:
            return False
        padded = self._before.style(column).width > 0
        shapes = {_shape(text, padded) for text in old.distinct}
        odd = self._after.sums(new.where(lambda text: text in fresh and _shape(text, padded) not in shapes)) > 0
        return picks_out(np.zeros_like(odd), odd, self._edited)


def _signs(lines: Excerpt, column: int) -> set[float]:
    return {-1.0, 1.0} & set(np.sign(lines.numbers(column)).tolist()) if lines.style(column).numeric else set()


def _names_absent_item(column: int, named: Mapping[str, Set[str]], skip_first: bool, lines: Excerpt) -> Mask:
    """`named` has the items in each of the column's texts."""
    cells, odd = lines[column], np.zeros(len(lines.counts), np.bool_)
    at = np.flatnonzero(cells.where(named.__contains__) & (lines.ranks() >= skip_first))
    items = lines[ITEM].texts
    held = {each: set(items[lines.firsts[each] : lines.lasts[each] + 1]) for each in set(lines.basket[at].tolist())}
    for basket, text in zip(lines.basket[at].tolist(), cells.texts[at], strict=True):
        odd[basket] |= not named[text] <= held[basket]
    return odd


def _shape(text: str, padded: bool) -> str:
    """The text with its digits masked. How many stand before the decimal mark counts only if they are `padded`."""
    return re.sub(r"\d", "9", text if padded else re.sub(r"(?<![.,\d])\d+", "9", text)).replace("-", "")
