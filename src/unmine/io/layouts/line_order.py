"""The order in which the data keeps its lines, so that one which is moved or added stands where a real one would."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from unmine.io.derived.numbers import NumberStyle
from unmine.model.arrays import Floats, Ints, Mask, among, distinct, offsets, pair_keys, pairs_of
from unmine.model.baskets import in_name_order

_SAMPLE_LINES = 200_000
_NEARLY_ALL = 0.95
_FEWEST_STEPS = 5
"""So many steps in one direction show that a basket is sorted, though the others are not."""
_MOST_LEVELS = 3


class SortKey(NamedTuple):
    """A column by which lines could be sorted."""

    codes: Ints
    """For each line, its position in `values`."""
    values: Sequence[str]


class _Order(NamedTuple):
    key: int
    ranks: Floats
    """The rank of each of the key's values. NaN fits anywhere."""
    agreement: float
    """The share of steps from one line to the next that go up, of those that go up or down."""
    steps: int


class LineOrder:
    """The order within baskets. `follows` marks the lines that come after another of their basket."""

    def __init__(self, keys: Sequence[SortKey], follows: Mask, random: np.random.Generator) -> None:
        self._keys, self._random = keys, random
        self._orders = _orders(keys, follows[:_SAMPLE_LINES])
        self._usual = np.array([each.agreement >= _NEARLY_ALL for each in self._orders], np.bool_)
        self._all_ranks = np.concatenate([np.empty(0), *(each.ranks for each in self._orders)])
        self._starts = offsets([len(each.ranks) for each in self._orders])[:-1, None]

    def merged(self, kept: list[int], arriving: list[int]) -> list[int]:
        """A basket's lines, with the `arriving` ones wherever they break its order least."""
        lines, items = list(kept), self._keys[0].codes
        orders = [self._orders[place] for place in np.flatnonzero(self._usual | self._sorting(kept)).tolist()]
        slot = -1
        for line in arriving:
            slots = self._best_slots(lines, line, orders)
            is_repeat = slot >= 0 and items[lines[slot]] == items[line] and slot + 1 in slots
            slot = slot + 1 if is_repeat else slots[self._random.integers(len(slots))]
            lines.insert(slot, line)
        return lines

    def _ranks(self, order: _Order, lines: list[int]) -> Floats:
        return order.ranks[self._keys[order.key].codes[lines]]

    def _sorting(self, lines: list[int]) -> Mask:
        """Marks the orders that these lines are in."""
        if len(lines) <= _FEWEST_STEPS or not self._orders:
            return self._usual
        chosen = np.array(lines)
        codes = np.array([each.codes[chosen] for each in self._keys])[[each.key for each in self._orders]]
        steps = np.diff(self._all_ranks[self._starts + codes])
        ups, downs = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        return np.asarray((ups + downs >= _FEWEST_STEPS) & (ups / (ups + downs).clip(1) >= _NEARLY_ALL))

    def _best_slots(self, lines: list[int], line: int, orders: list[_Order]) -> list[int]:
        slots = list(range(len(lines) + 1))
        for order in orders:
            if len(slots) == 1:
                break
            *ranks, own = self._ranks(order, [*lines, line]).tolist()
            faults = [0, *accumulate((rank > own) - (rank < own) for rank in ranks)]
            fewest = min(faults[slot] for slot in slots)
            slots = [slot for slot in slots if faults[slot] == fewest]
        return slots


def sorted_places(keys: Sequence[SortKey], own: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """In a file that does not keep baskets together, the row that each new line goes before, and the line's rank.

    The keys have the file's rows, and then the new lines. One that fits at its `own` row stays there.
    """
    height = len(keys[0].codes) - len(own)
    ranks = np.zeros(len(keys[0].codes), np.int64)
    for _ in range(_MOST_LEVELS):
        orders = _orders(keys, np.diff(ranks[:height], prepend=-1) == 0)
        # Of two columns that are both in order, the coarser was sorted by first.
        best = max(orders, key=lambda each: (each.agreement, -each.steps), default=None)
        if best is None or best.agreement < _NEARLY_ALL:
            break
        level = np.unique(best.ranks, return_inverse=True)[1][keys[best.key].codes]
        ranks = np.unique(pair_keys(ranks, level), return_inverse=True)[1]
    rows, wanted = np.argsort(ranks[:height], kind="stable"), ranks[height:]
    first, last = (np.searchsorted(ranks[rows], wanted, side) for side in ("left", "right"))
    slots = random.integers(first, last + 1)
    places = np.where(slots > first, rows[slots - 1] + 1, np.append(rows, height)[slots])
    return np.where(ranks[own] == wanted, own, places), wanted


def _orders(keys: Sequence[SortKey], follows: Mask) -> list[_Order]:
    """Each way to sort that some step follows, the best attested first. `follows` may cover only the first lines."""
    found, later = [], np.flatnonzero(follows)
    for index, (codes, values) in enumerate(keys):
        earlier, then = codes[later - 1], codes[later]
        own = [_order(index, ranks, earlier, then) for ranks in _spelt_ranks(values)]
        if all(each.agreement < 1 or np.isnan(each.ranks).any() for each in own):
            own += [_order(index, ranks, earlier, then) for ranks in _learnt_ranks(len(values), earlier, then)]
        found += [each for each in own if each.steps]
    return sorted(found, key=lambda each: -each.agreement)


def _order(key: int, ranks: Floats, earlier: Ints, then: Ints) -> _Order:
    agreement, steps = _agreement(ranks[then] - ranks[earlier])
    return _Order(key, ranks, agreement, steps) if agreement >= 0.5 else _Order(key, -ranks, 1 - agreement, steps)


def _agreement(steps: Floats) -> tuple[float, int]:
    ups, downs = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
    return ups / max(1, ups + downs), ups + downs


def _spelt_ranks(values: Sequence[str]) -> Iterator[Floats]:
    """The values' ranks as numbers or times, and in each usual order of text."""
    style = NumberStyle.of(values[:1000])
    if style.numeric or style.time:
        yield np.array([style.read(value) for value in values], np.float64)
    folded = [value.casefold() for value in values]
    for texts, ordered in ((values, in_name_order), (values, sorted), (folded, sorted)):
        places = {text: place for place, text in enumerate(ordered({*texts}))}
        yield np.array([places[text] for text in texts], np.float64)


def _learnt_ranks(size: int, earlier: Ints, then: Ints) -> Iterator[Floats]:
    """Orders that the values do not spell: some always at an end, as postage is; and all in one, as a shop's aisles."""
    leads, trails = np.bincount(earlier, minlength=size), np.bincount(then, minlength=size)
    balance = (trails - leads) / (trails + leads).clip(_FEWEST_STEPS**2)
    yield np.sign(balance) * (np.abs(balance) >= _NEARLY_ALL)
    pairs = distinct(pair_keys(earlier, then)[earlier != then])
    recur = len(earlier) >= 2 * np.count_nonzero(leads + trails)  # Values that never do are in some order anyhow.
    if not recur or among(pair_keys(*pairs_of(pairs).T[::-1]), pairs).any():
        return
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for first, second in pairs_of(pairs).tolist():
        sorter.add(second, first)
    with suppress(CycleError):
        order, ranks = list(sorter.static_order()), np.full(size, np.nan)
        ranks[order] = np.arange(len(order))
        yield ranks
