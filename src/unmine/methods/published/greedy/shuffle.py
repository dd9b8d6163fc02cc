"""The seeded orders that break every tie, so that edits do not cluster in time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unmine.model.arrays import Ints
from unmine.model.problem import Problem


@dataclass(frozen=True, eq=False)
class Shuffle:
    """Each row's place, and each item's."""

    row_places: Ints
    item_places: Ints

    @staticmethod
    def of(problem: Problem, as_published: bool = False) -> "Shuffle":
        """The papers take the first row or item, so `as_published` leaves both in their order."""
        if as_published:
            return Shuffle(np.arange(len(problem.baskets)), np.arange(len(problem.baskets.names)))
        random = problem.random()
        return Shuffle(random.permutation(len(problem.baskets)), random.permutation(len(problem.baskets.names)))

    def rows(self, rows: Ints) -> Ints:
        return rows[np.argsort(self.row_places[rows])]

    def items(self, items: Iterable[int]) -> Ints:
        return np.array(sorted(items, key=self.item_places.__getitem__), np.int32)
