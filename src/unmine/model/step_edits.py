"""Edits of ordered data: events to delete, and steps to put in another order."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, among, distinct, pair_keys

Triples = Ints | Iterable[tuple[int, int, int]]


class StepEdits(NamedTuple):
    """Both are sorted, and have the original's times."""

    cuts: Ints
    """(row, time, item): the events to delete."""
    shifts: Ints
    """(row, time, new time): steps that take the times of others in their row, which are shifted too."""

    @staticmethod
    def of(cuts: Triples, shifts: Triples) -> "StepEdits":
        return StepEdits(_sorted(cuts), _sorted(shifts))

    @property
    def rows(self) -> Ints:
        """The rows that change, ascending."""
        return distinct(np.append(self.cuts[:, 0], self.shifts[:, 0]))

    def are_cut(self, rows: Ints, times: Ints, items: Ints) -> Mask:
        """Marks the lines that are deleted. A line that is in no row has a negative one."""
        marked, steps = np.zeros(len(rows), np.bool_), pair_keys(self.cuts[:, 0], self.cuts[:, 1])
        near, keys = _lines_at(steps, rows, times)
        cells = pair_keys(np.searchsorted(steps, steps), self.cuts[:, 2])
        marked[near] = among(pair_keys(np.searchsorted(steps, keys), items[near]), cells)
        return marked

    def shifted(self, rows: Ints, times: Ints) -> Ints:
        """Each line's time in the release."""
        if not len(self.shifts):
            return times
        steps, new = pair_keys(self.shifts[:, 0], self.shifts[:, 1]), times.copy()
        near, keys = _lines_at(steps, rows, times)
        new[near] = self.shifts[np.searchsorted(steps, keys), 2]
        return new

    def then(self, later: "StepEdits", origins: Ints) -> "StepEdits":
        """These edits, followed by `later` ones of their release. `origins` has the row that each of its rows was."""
        back = StepEdits.of((), self.shifts[:, [0, 2, 1]])

        def in_original(triples: Ints) -> Ints:
            rows = origins[triples[:, 0]]
            return np.column_stack([rows, back.shifted(rows, triples[:, 1]), triples[:, 2]])

        again = in_original(later.shifts)
        once = self.shifts[~np.isin(pair_keys(*self.shifts.T[:2]), pair_keys(*again.T[:2]))]
        return StepEdits.of(np.concatenate([self.cuts, in_original(later.cuts)]), np.concatenate([once, again]))


def _lines_at(steps: Ints, rows: Ints, times: Ints) -> tuple[Ints, Ints]:
    """The lines in some steps, which are sorted `pair_keys` of rows and times; and those lines' keys."""
    near = np.flatnonzero(np.isin(rows, steps >> 32, kind="table"))
    keys = pair_keys(rows[near], times[near])
    inside = among(keys, steps)
    return near[inside], keys[inside]


def _sorted(triples: Triples) -> Ints:
    found = np.asarray(triples if isinstance(triples, np.ndarray) else list(triples))
    if found.size == 0:
        return np.empty((0, 3), np.int64)
    if found.ndim != 2 or found.shape[1] != 3 or found.dtype.kind not in "iu":
        raise TypeError("cuts and shifts are triples of whole numbers")
    if found.min() < 0 or found.max() >= 2**31:
        raise ValueError("an edit names a row, time or item that does not exist")
    found = found[np.lexsort(found.T[::-1])].astype(np.int64)
    return np.asarray(found[np.append(True, np.diff(found, axis=0).any(axis=1))])
