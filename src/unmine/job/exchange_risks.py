"""What an exchange in a table risks: the itemsets near the threshold, with their counts as the cells change."""

from typing import NamedTuple

import numpy as np

from unmine.job.table import Table
from unmine.model.arrays import Floats, Ints, Mask, Sets
from unmine.model.baskets import Baskets
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.borders import negative_border

_MOST_WATCHED = 8000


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
    own: Mask
    """Marks the watched items that are of the column."""
    parts: np.ndarray
    """By those items and itemset: 1 if it has the item."""
    rests: np.ndarray
    """Likewise for the other items."""


class Risks:
    """A row is its item in each layer of the table."""

    def __init__(self, watched: Watched, table: Table) -> None:
        sets, self._margins, self._sides = watched.sets, watched.margins.copy(), watched.sides
        self._items, slots = np.unique(sets.indices, return_inverse=True)
        self._layers = table.layer[self._items]
        members = np.zeros((len(self._items), len(sets)), np.float32)
        members[slots, sets.owners] = 1
        self._by_column = []
        for each in range(len(table.layers)):
            own = table.column[self._items] == each
            places = np.flatnonzero(members[own].any(axis=0))
            self._by_column.append(_InColumn(places, own, members[own][:, places], members[~own][:, places]))

    def shifts(self, before: Ints, after: Ints, column: int) -> Ints:
        """By row and itemset of the column: the change in its count if the row's cell were as it is `after`."""
        _, own, parts, rests = self._by_column[column]
        old, new = ((each[:, self._layers] != self._items).astype(np.float32) for each in (before, after))
        return np.asarray(
            (old[:, ~own] @ rests == 0) * ((new[:, own] @ parts == 0).astype(np.int8) - (old[:, own] @ parts == 0))
        )

    def costs(self, shifts: Ints, column: int, width: float) -> Floats:
        """The side effects to expect of each row of `shifts`, if counts will yet drift by about `width`."""
        places = self._by_column[column].places
        down, now, up = (np.tanh(self._sides[places] * (self._margins[places] + by) / width) for by in (-1, 0, 1))
        return np.asarray((shifts < 0) @ (now - down) + (shifts > 0) @ (now - up))

    def apply(self, shifts: Ints, column: int) -> None:
        self._margins[self._by_column[column].places] += shifts
