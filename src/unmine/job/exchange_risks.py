"""What an exchange in a table risks: the itemsets near the threshold, with their counts as the cells change."""

import math
from typing import NamedTuple

import numpy as np

from unmine.job.table import EMPTY, Table
from unmine.model.arrays import Floats, Ints, Sets, Words
from unmine.model.baskets import Baskets
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.borders import negative_border
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, lowest_bit

_MOST_WATCHED = 8000
_MOST_EXPONENT = 700.0
"""Past it, `exp` would overflow."""


class Watched(NamedTuple):
    """The itemsets that could be lost, or become ghosts."""

    sets: Sets
    margins: Floats
    """How far each count is over the threshold."""
    sides: Floats
    """1 if it is to stay over, and -1 if under."""

    @staticmethod
    def of(problem: Problem, release: Baskets, reach: int) -> "Watched":
        """Watch the itemsets within `reach` of the threshold in a release, the nearest first."""
        known = problem.knowledge
        kept = known.itemsets.sets.take(np.flatnonzero(known.innocent))
        sets = Sets.join([kept, negative_border(known.itemsets, max_length=known.max_length)])
        margins = count_itemsets(release, sets) - problem.min_count + 0.5
        near = np.argsort(np.abs(margins), kind="stable")[:_MOST_WATCHED]
        near = near[(np.abs(margins[near]) <= reach) & (sets.lengths[near] > 1)]
        return Watched(sets.take(near), margins[near], np.where(near < len(kept), 1.0, -1.0))


class _InColumn(NamedTuple):
    """The watched itemsets that have an item of one column."""

    places: Ints
    indptr: Ints
    items: Ints


class Risks:
    """Weighs up to 64 exchanges at once. Their `states` are by stage, exchange and layer of the table.

    The four stages are one row before and after, and the other before and after.
    """

    def __init__(self, watched: Watched, table: Table) -> None:
        sets, self._margins, self._sides = watched.sets, watched.margins.copy(), watched.sides
        self._holders = np.zeros((len(table.column), 4), np.uint64)
        self._by_column = []
        for each in range(len(table.layers)):
            own = sets.take(places := np.flatnonzero(sets.sums(table.column[sets.indices] == each)))
            self._by_column.append(_InColumn(places, own.indptr, own.indices))

    def costs(self, states: Ints, column: int, width: float) -> Floats:
        """The side effects to expect of each exchange, if counts will yet drift by about `width`."""
        costs = np.zeros(states.shape[1])
        _add_costs(self._held(states, column), self._by_column[column].places, self._margins, self._sides, width, costs)
        return costs

    def apply(self, states: Ints, column: int) -> None:
        """Make the one exchange that `states` has."""
        held = self._held(states, column).astype(np.int64)
        self._margins[self._by_column[column].places] += held[:, 1] - held[:, 0] + held[:, 3] - held[:, 2]

    def _held(self, states: Ints, column: int) -> Words:
        """By itemset of the column and stage: a bit for each exchange whose row holds it."""
        held = np.empty((len(self._by_column[column].places), 4), np.uint64)
        _find_held(np.ascontiguousarray(states), self._by_column[column], self._holders, held)
        return held


@kernel
def _find_held(states: Ints, itemsets: _InColumn, holders: Words, held: Words) -> None:
    """`holders` is the same by item, and is left all zero."""
    _flip_holders(states, holders)
    for itemset in range(len(held)):
        for stage in range(4):
            word = ~ZERO
            for entry in range(itemsets.indptr[itemset], itemsets.indptr[itemset + 1]):
                word &= holders[itemsets.items[entry], stage]
            held[itemset, stage] = word
    _flip_holders(states, holders)


@helper
def _flip_holders(states: Ints, holders: Words) -> None:
    for stage in range(4):
        for exchange in range(states.shape[1]):
            for item in states[stage, exchange]:
                if item != EMPTY:
                    holders[item, stage] ^= ONE << np.uint64(exchange)


@kernel
def _add_costs(held: Words, places: Ints, margins: Floats, sides: Floats, width: float, costs: Floats) -> None:
    for itemset, place in enumerate(places):
        bits = held[itemset]
        changed = (bits[0] ^ bits[1]) | (bits[2] ^ bits[3])
        if changed == ZERO:
            continue
        now, step = sides[place] * margins[place] / width, sides[place] / width
        fall, rise = _danger(now - step) - _danger(now), _danger(now + step) - _danger(now)
        while changed != ZERO:
            exchange = lowest_bit(changed)
            shift = 0
            for stage in range(4):
                shift += int64(bits[stage] >> np.uint64(exchange) & ONE) * (1 if stage % 2 else -1)
            costs[exchange] += rise if shift > 0 else fall if shift < 0 else 0.0
            changed &= changed - ONE


@helper
def _danger(safety: float) -> float:
    """1 - tanh, of how many widths a count is on its right side of the threshold."""
    return 2 / (1 + math.exp(min(2 * safety, _MOST_EXPONENT)))
