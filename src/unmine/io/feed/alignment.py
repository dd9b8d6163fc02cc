"""Without keys: which baskets of a file are earlier ones, by their items and their order.

As in a patience diff, runs that are unique in both are anchors, and the baskets between them are paired by likeness.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from unmine.model.arrays import Ints, Words

_RUNS = (1, 2, 4, 8, 16, 32)
"""The lengths of the runs that may be anchors."""
_NEIGHBOURS = 16
"""On each side, the baskets that must bear an anchor out."""
_SPARE_BITS = 6
"""Beyond what the two files' lengths explain, the evidence that an anchor needs."""
_REACH = 32
"""How far past the last anchor baskets are still paired."""
_MOST_CELLS = 250_000
"""In the table that aligns the baskets between two anchors."""
_SHORTEST_OVERLAP, _LONGEST_OVERLAP = 12, 1000
"""Of a window that has no anchors. A shorter one could be chance."""
_COMPARED, _ALIKE, _SIGMAS = 60, 0.4, 6
_MIX = np.uint64(0x9E3779B97F4A7C15)
Likeness = Callable[[int, int], float]
"""From 0 to 1, of an old basket and a new one."""


def align(old: Words, new: Words, likeness: Likeness) -> Ints:
    """For each new basket, the old one that it is, or -1. Both are hashes of the baskets' items."""
    found, taken = np.full(len(new), -1), np.zeros(len(old), np.bool_)
    was, now = _anchors(old, new)
    found[now], taken[was] = was, True
    for olds, news, is_closed in _gaps(was, now, len(old), len(new)):
        olds, news = [each for each in olds if not taken[each]], [each for each in news if found[each] < 0]
        for one, other in _paired(olds, news, likeness, is_closed):
            found[other], taken[one] = one, True
    return found


def overlap(olds: int, news: int, holds: Callable[[int, int], bool], likeness: Likeness) -> Ints:
    """As `align`, for baskets too few, alike or edited for anchors: the new may start with all the old, or their end.

    `holds` tells whether a new basket has all the items of an old one.
    """
    found = np.full(news, -1)
    for start in (0, *range(max(1, olds - _LONGEST_OVERLAP), olds - _SHORTEST_OVERLAP + 1)):
        count = olds - start
        if count <= news and (
            all(holds(start + step, step) for step in range(count)) or _in_step(start, count, likeness)
        ):
            found[:count] = np.arange(start, olds)
            break
    return found


def _in_step(start: int, count: int, likeness: Likeness) -> bool:
    """Whether the old baskets from `start` are far more like the new ones in their place than like the next ones."""
    steps = range(min(count - 1, _COMPARED))
    own = np.array([likeness(start + step, step) for step in steps])
    if len(own) < _SHORTEST_OVERLAP or own.mean() < _ALIKE:
        return False
    gains = own - [likeness(start + step, step + 1) for step in steps]
    return bool(gains.mean() * math.sqrt(len(gains)) > _SIGMAS * gains.std())


def _anchors(old: Words, new: Words) -> tuple[Ints, Ints]:
    """Pairs of equal baskets whose neighbours agree far beyond chance, in the order of the new ones."""
    seeds = np.full(len(new), -1)
    for length in reversed(_RUNS):
        was, now = unique_in_both(_runs(old, length), _runs(new, length))
        for step in range(length):
            seeds[now + step] = was + step
    now = np.flatnonzero(seeds >= 0)
    was = seeds[now]
    _, kinds, counts = np.unique(old, return_inverse=True, return_counts=True)
    surprise, evidence = np.log2(len(old) / counts)[kinds], np.zeros(len(now))
    agreeing, compared = np.zeros(len(now)), np.zeros(len(now))
    for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
        inside = (np.minimum(was, now) + step >= 0) & (was + step < len(old)) & (now + step < len(new))
        same = inside & (old.take(was + step, mode="clip") == new.take(now + step, mode="clip"))
        evidence += same * surprise.take(was + step, mode="clip")
        agreeing, compared = agreeing + same, compared + inside
    # Where few kinds of basket make up the data, many neighbours agree by chance.
    by_chance = compared * np.mean(counts[kinds] / len(old) * surprise)
    sure = (evidence - 2 * by_chance >= math.log2(len(old) * len(new)) + _SPARE_BITS) & (3 * agreeing >= compared)
    was, now = was[sure], now[sure]
    once = np.bincount(was, minlength=1)[was] == 1
    return was[once], now[once]


def unique_in_both(old: Words, new: Words) -> tuple[Ints, Ints]:
    """The places of the values that each has exactly once."""
    (ours, was, olds), (theirs, now, news) = (
        np.unique(each, return_index=True, return_counts=True) for each in (old, new)
    )
    _, one, other = np.intersect1d(ours[olds == 1], theirs[news == 1], assume_unique=True, return_indices=True)
    return was[olds == 1][one], now[news == 1][other]


def _runs(hashes: Words, length: int) -> Words:
    count = max(0, len(hashes) - length + 1)
    runs = np.zeros(count, np.uint64)
    for step in range(length):
        runs = runs * _MIX + hashes[step : step + count]
    return runs


def _gaps(was: Ints, now: Ints, olds: int, news: int) -> Iterator[tuple[list[int], list[int], bool]]:
    """The baskets that follow from an anchor, and whether another closes them off."""

    def onward(anchor: int, step: int) -> tuple[list[int], list[int], bool]:
        one, other = (np.arange(1, 1 + reach) * step for reach in (_REACH, 2 * _REACH))
        one, other = one + was[anchor], other + now[anchor]
        return one[(one >= 0) & (one < olds)].tolist(), other[(other >= 0) & (other < news)].tolist(), False

    skipped, passed = np.diff(was) - 1, np.diff(now) - 1
    closed = (skipped == passed) | ((skipped >= 0) & (skipped <= passed + _REACH) & (skipped * passed <= _MOST_CELLS))
    for anchor in np.flatnonzero(closed & (skipped > 0) & (passed > 0)).tolist():
        yield [*range(was[anchor] + 1, was[anchor + 1])], [*range(now[anchor] + 1, now[anchor + 1])], True
    for first, last in pairwise([-1, *np.flatnonzero(~closed).tolist(), len(now) - 1]) if len(now) else ():
        yield onward(last, 1)
        yield onward(first + 1, -1)


def _paired(olds: list[int], news: list[int], likeness: Likeness, is_closed: bool) -> list[tuple[int, int]]:
    """The pairs, in order, of the greatest likeness in all. At an open end, passing a basket over has a price."""
    if is_closed and len(olds) == len(news) and len(olds) ** 2 > _MOST_CELLS:
        return list(zip(olds, news, strict=True))
    # Between two anchors even a basket that was corrected beyond recognition is the one that stood there.
    bonus, price = (0.01, 0.0) if is_closed else (-0.2, 0.25)
    scores = np.zeros((len(olds) + 1, len(news) + 1))
    gains = [[likeness(one, other) + bonus for other in news] for one in olds]

    def choices(row: int, column: int) -> tuple[float, ...]:
        pair = gains[row][column] + scores[row + 1, column + 1]
        return pair, scores[row, column + 1] - price, scores[row + 1, column] - price, 0.0

    for row in reversed(range(len(olds))):
        for column in reversed(range(len(news))):
            scores[row, column] = max(choices(row, column))
    pairs, row, column = [], 0, 0
    while row < len(olds) and column < len(news) and scores[row, column] > 0:
        choice = choices(row, column).index(scores[row, column])
        pairs += [(olds[row], news[column])] * (choice == 0)
        row, column = row + (choice != 1), column + (choice != 2)
    return pairs
