"""Regularities that tie a line's cell to something else: to times, to its basket's columns, or to the line before."""

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from itertools import combinations

import numpy as np

from unmine.io.derived.excerpt import ITEM, Cells, Excerpt
from unmine.io.derived.measures import WINDOWS, Term, terms_of
from unmine.io.derived.places import PADDING, is_shared
from unmine.io.derived.remainders import seconds
from unmine.io.derived.statistics import rank_correlations, share
from unmine.io.derived.windows import TIMES
from unmine.io.last_check.alarm import FEWEST, Test
from unmine.model.arrays import Floats, Mask, distinct, pair_keys

PerLine = Callable[[Excerpt], Floats]
"""A number for each line, or NaN."""
_MOST_TIMES = 4
_TIED = 0.5
"""The rank correlation from which a number may measure a duration."""
_USUAL, _LEEWAY = 0.99, 1.5
"""A line strays if it is so many times further off than this share of the unedited lines are."""
_ROUNDING = _SLIPS = 0.02
_FEWEST_SWAPS = 3
_MOST_VALUES = 20
_EXPECTED = 12
"""If chance would give so many meetings, none is a rule."""
_PEERS = np.arange(-2, 2)
"""Two lines on each side."""
_NEARLY_ALWAYS = 0.95
_RARELY = 0.25


def duration_tests(before: Excerpt, column: int, columns: Sequence[int], edited: Mask) -> Iterator[Test]:
    """A line's number rises with a time between lines or between two `columns`, as a dwell time or a fine does."""
    values = before.numbers(column)
    for duration in _durations(before, [each for each in columns if each >= 0 and before.is_time(each)][:_MOST_TIMES]):
        known = ~np.isnan((lengths := duration(before)) + values)
        if abs(strength := rank_correlations(values[known], lengths[known][None])[0]) >= _TIED:
            scales = np.sort(values[known]), np.sort(np.sign(strength) * lengths[known])
            apart = partial(_ranks_apart, column, duration, np.sign(strength), scales)
            if len(usual := apart(before)[known & ~edited[before.basket]]) >= 4 * FEWEST:
                yield partial(_strays, apart, _LEEWAY * np.quantile(usual, _USUAL) + _ROUNDING)


def _durations(lines: Excerpt, times: Sequence[int]) -> Iterator[PerLine]:
    own = [each for each in times if not is_shared(lines, each)]
    yield from (partial(_between_lines, name, column) for column in own for name in TIMES)
    yield from (partial(_between_columns, *pair) for pair in combinations(times, 2) if {*pair} & {*own})


def _between_lines(name: str, column: int, lines: Excerpt) -> Floats:
    order = np.lexsort((moments := seconds(lines, column), lines.basket))
    return WINDOWS[name](lines, moments[order])[np.argsort(order)]


def _between_columns(start: int, end: int, lines: Excerpt) -> Floats:
    return seconds(lines, end) - seconds(lines, start)


def _ranks_apart(column: int, duration: PerLine, sign: float, scales: Sequence[Floats], lines: Excerpt) -> Floats:
    """How far each line's number and duration are from having the same quantile. Equal values share a range of them."""
    pair = lines.numbers(column), sign * duration(lines)
    low, high = (
        np.array([np.searchsorted(scale, each, side) for scale, each in zip(scales, pair, strict=True)])
        for side in ("left", "right")
    )
    return np.where(np.isnan(sum(pair)), 0, (low.max(axis=0) - high.min(axis=0)).clip(0) / len(scales[0]))


def _strays(apart: PerLine, limit: float, lines: Excerpt) -> Mask:
    return lines.sums(apart(lines) > limit) > 0


def rates(before: Excerpt, column: int, columns: Sequence[int]) -> list[PerLine]:
    """The ratios between this amount and a line's others, of which a discount that no column states would be one."""
    own = [each for each in columns if each != column and before.style(each).numeric and not is_shared(before, each)]
    return [partial(_rate, column, term) for term in terms_of(before, own) if 0 < len(term.factors) < 3]


def _rate(column: int, term: Term, lines: Excerpt) -> Floats:
    return lines.numbers(column) / np.where(base := term.of(lines), base, np.nan)


def mixes_rates(rate: PerLine, lines: Excerpt) -> Mask:
    low, high = (each.reduceat(rate(lines), lines.firsts) for each in (np.fmin, np.fmax))
    return np.asarray(high - low > _ROUNDING * np.abs(high))


def discounts(before: Excerpt, column: int, columns: Sequence[int]) -> Iterator[Callable[[Excerpt], Mask]]:
    """If many lines' amount is the product of their others and the rest have less: what marks those."""
    for rate in rates(before, column, columns):
        if share(np.abs(rate(before) - 1) <= _ROUNDING) >= _RARELY and not (rate(before) > 1 + _ROUNDING).any():
            yield partial(_is_discounted, rate)


def _is_discounted(rate: PerLine, lines: Excerpt) -> Mask:
    return rate(lines) < 1 - _ROUNDING


def peer_test(before: Excerpt, items: Set[str], column: int, setting: int) -> Test | None:
    """The column `setting` decides the cell of each of the `items`, as a week decides a price."""
    compare = partial(_with_peers, before, items, column, setting)
    compared, odd = compare(before)
    if compared.sum() < 4 * FEWEST or share(odd[compared]) > _SLIPS:
        return None
    return lambda lines: lines.sums(compare(lines)[1]) > 0


def _with_peers(before: Excerpt, items: Set[str], column: int, setting: int, lines: Excerpt) -> tuple[Mask, Mask]:
    """Marks the lines of the `items` that have peers, and those whose cell no peer has.

    Peers are a few lines of the item in other baskets, with the same `setting` or, if that is a time, the nearest.
    """

    def both(each: int) -> Cells:
        return Cells.of([*before[each].texts, *lines[each].texts])

    timed = before.is_time(setting)
    groups = both(ITEM).codes if timed else pair_keys(both(ITEM).codes, both(setting).codes)
    moments = np.append(seconds(before, setting), seconds(lines, setting)) if timed else np.zeros(len(groups))
    baskets, cells = np.append(before.basket, lines.basket), both(column).codes
    order, own = np.lexsort((baskets, moments, groups)), np.arange(len(before), len(groups))
    is_old = order < len(before)
    peers = order[is_old].take(np.cumsum(is_old)[np.argsort(order)[own]] + _PEERS[:, None], mode="clip")
    alike = (groups[peers] == groups[own]) & (baskets[peers] != baskets[own])
    compared = alike.any(axis=0) & lines[ITEM].where(items.__contains__)
    return compared, compared & ~(alike & (cells[peers] == cells[own])).any(axis=0)


def clash_tests(before: Excerpt, column: int, scattered: Set[str]) -> Iterator[tuple[str, Test]]:
    """Values that no basket has together, or twice, though chance would often put them there. Each has its words.

    Two common values show that a line has moved, but not from which basket. Of a `scattered` item that is no news.
    """
    cells = before[column]
    counts = np.bincount(cells.codes) * ~np.array([bool(PADDING.fullmatch(text)) for text in cells.distinct])
    meetings = (before.counts * (before.counts - 1)).sum() / len(before) ** 2
    if meetings * (counts * (counts - 1)).sum() / 2 >= _EXPECTED and not _repeats(column, before).any():
        yield "one value twice in a basket (if it names the product, pass it as --label)", partial(_repeats, column)
    common = [code for code in np.argsort(-counts, kind="stable")[:_MOST_VALUES].tolist() if counts[code]]
    held = partial(_held, column, scattered, [cells.distinct[code] for code in common])
    apart = (held(before).T @ held(before) == 0) & (meetings * np.outer(counts[common], counts[common]) >= _EXPECTED)
    if apart.any():
        yield "two values that do not go together", lambda lines: (held(lines) @ apart * held(lines)).any(axis=1)


def _repeats(column: int, lines: Excerpt) -> Mask:
    filled = ~lines[column].where(PADDING.fullmatch)
    pairs = distinct(pair_keys(lines.basket, lines[column].codes)[filled])
    return np.asarray(lines.sums(filled) > np.bincount(pairs >> 32, minlength=len(lines.counts)))


def _held(column: int, skipped: Set[str], texts: Sequence[str], lines: Excerpt) -> Floats:
    """For each basket, its lines with each of the texts, but for those of the `skipped` items."""
    counted = ~lines[ITEM].where(skipped.__contains__)
    held = [lines.sums(counted & (lines[column].texts == text)) for text in texts]
    return np.array(held).reshape(-1, len(lines.counts)).T


def follower_tests(before: Excerpt) -> Iterator[tuple[str, Test]]:
    """The items that stand only straight after a few others, as `well done` stands after a steak."""
    items, previous = before[ITEM], _previous(before)
    usual = np.bincount(previous.codes) / len(before)
    pairs, counts = np.unique(pair_keys(items.codes, previous.codes), return_counts=True)
    followers, leaders = pairs[counts > 1] >> 32, pairs[counts > 1].astype(np.int32)
    lines = np.bincount(items.codes)
    covered, chance = (np.bincount(followers, each, len(lines)) for each in (counts[counts > 1], usual[leaders]))
    for code in np.flatnonzero((lines >= FEWEST) & (covered >= _NEARLY_ALWAYS * lines) & (chance <= _RARELY)).tolist():
        names = {previous.distinct[each] for each in leaders[followers == code].tolist()}
        if "" not in names and _stands_anywhere(before, code):
            yield items.distinct[code], partial(_is_orphaned, items.distinct[code], names)


def _stands_anywhere(lines: Excerpt, item: int) -> bool:
    """Whether other items come both before it and after it. In sorted baskets, its neighbour says nothing of it."""
    codes, places = lines[ITEM].codes, np.full(len(lines.counts), np.nan)
    places[lines.basket[codes == item]] = np.flatnonzero(codes == item)
    sides = np.arange(len(lines)) - places[lines.basket]
    return len(np.intersect1d(codes[sides < 0], codes[sides > 0])) >= _FEWEST_SWAPS


def _previous(lines: Excerpt) -> Cells:
    """The item of the line before, or none on a basket's first."""
    return Cells.of(np.where(lines.ranks() > 0, np.roll(lines[ITEM].texts, 1), "").tolist())


def _is_orphaned(item: str, leaders: Set[str], lines: Excerpt) -> Mask:
    return lines.sums(lines[ITEM].where(item.__eq__) & ~_previous(lines).where(leaders.__contains__)) > 0
