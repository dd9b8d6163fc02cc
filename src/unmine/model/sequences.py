"""Baskets whose items are in order. A path is a short sequence, so the same arrays hold paths."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, offsets, spans
from unmine.model.baskets import sort_span
from unmine.runtime.kernels import int64, kernel

Steps = Sequence[Sequence[int]]
NO_GAP_LIMIT = 1 << 30


def gap_limit(max_gap: int | None) -> int:
    """The gap limit as kernels take it, with a large number for none."""
    return NO_GAP_LIMIT if max_gap is None else min(max_gap, NO_GAP_LIMIT)


class Events(NamedTuple):
    """`Sequences`, as kernels take them."""

    indptr: Ints
    items: Ints
    steps: Ints


@dataclass(frozen=True, eq=False)
class Sequences(Sets):
    """Each row's events, by time and then by item. An event is an item at a step; equal times make one step."""

    times: Ints
    """Beside `indices`. Only their order means anything."""
    names: Sequence[str]

    @staticmethod
    def gather(rows: Ints, times: Ints, items: Ints, size: int, names: Sequence[str]) -> "Sequences":
        """From int32 lines in any order. One with a negative row, time or item is left out, and repeats count once."""
        indptr, keys = np.zeros(size + 2, np.int64), np.empty(len(rows), np.int64)
        halves = keys[: _gather(rows, times, items, indptr, keys)]
        return Sequences(indptr[:-1], halves.astype(np.int32), (halves >> 32).astype(np.int32), names)

    @staticmethod
    def from_steps(rows: Iterable[Steps], names: Sequence[str]) -> "Sequences":
        """From the item ids of each row's steps."""
        listed = list(rows)
        lines = [(row, time, item) for row, each in enumerate(listed) for time, s in enumerate(each) for item in s]
        owners, times, items = np.array(lines, np.int32).reshape(-1, 3).T.copy()
        return Sequences.gather(owners, times, items, len(listed), names)

    @cached_property
    def steps(self) -> Ints:
        """Each event's step in its row, from 0."""
        steps = np.empty(len(self.times), np.int32)
        _number_steps(self.indptr, self.times, steps)
        return steps

    @property
    def events(self) -> Events:
        return Events(self.indptr, self.indices, self.steps)

    @property
    def step_counts(self) -> Ints:
        """Each row's number of steps."""
        return np.where(self.lengths > 0, np.append(self.steps, 0)[self.indptr[1:] - 1] + 1, 0)

    @property
    def shares_steps(self) -> bool:
        """Whether any step has several items."""
        return int(self.step_counts.sum()) < len(self.indices)

    @cached_property
    def holders(self) -> Sets:
        """For each item, the rows that hold it."""
        indptr, rows = np.zeros(len(self.names) + 2, np.int64), np.empty(len(self.indices), np.int32)
        _transpose(self.indptr, self.indices, np.empty(len(self.names), np.int64), indptr, rows)
        return Sets(indptr[:-1], rows[: indptr[-1]])

    @property
    def item_totals(self) -> Ints:
        """Each item's number of events."""
        return np.bincount(self.indices, minlength=len(self.names))

    def positions(self, rows: Ints) -> Ints:
        """The positions of these rows' events."""
        return spans(self.indptr[rows], self.indptr[rows + 1] - self.indptr[rows])

    def select(self, rows: Ints) -> "Sequences":
        chosen, lengths = self.positions(rows), self.indptr[rows + 1] - self.indptr[rows]
        return Sequences(offsets(lengths), self.indices[chosen], self.times[chosen], self.names)

    def keeping(self, kept: Mask) -> "Sequences":
        """Every row, with only the marked events."""
        left = self.where(kept)
        return Sequences(left.indptr, left.indices, self.times[kept], self.names)

    def renamed(self, names: Sequence[str]) -> "Sequences":
        """The same sequences with the ids of `names`, which has all the items that occur, in the same order."""
        if names == self.names:
            return self
        ids = {name: item for item, name in enumerate(names)}
        rename = np.array([ids.get(name, -1) for name in self.names], np.int32)
        return replace(self, indices=rename[self.indices], names=names)

    def same_as(self, audited: "Sequences") -> bool:
        """Whether the rows have the same steps, whatever their times."""
        return all(map(np.array_equal, self.renamed(audited.names).events, audited.events))

    def find(self, rows: Ints, times: Ints, items: Ints) -> Ints:
        """The position of each of these events, or -1."""
        found = np.empty(len(rows), np.int32)
        rows, times, items = (np.ascontiguousarray(each, np.int32) for each in (rows, times, items))
        _find(Events(self.indptr, self.indices, self.times), rows, times, items, found)
        return found

    def cuts(self, events: Ints | Sequence[int]) -> Ints:
        """The (row, time, item) of the events at these positions, as `Edits` takes them."""
        places = np.asarray(events, np.int64)
        rows = np.searchsorted(self.indptr, places, "right") - 1
        return np.column_stack([rows, self.times[places], self.indices[places]])

    def to_lists(self) -> list[list[list[str]]]:
        """The names in each step of each row."""
        return [[[self.names[item] for item in step] for step in row] for row in self.to_steps()]

    def to_steps(self) -> list[list[list[int]]]:
        rows: list[list[list[int]]] = [[[] for _ in range(count)] for count in self.step_counts.tolist()]
        for row, step, item in zip(self.owners.tolist(), self.steps.tolist(), self.indices.tolist(), strict=True):
            rows[row][step].append(item)
        return rows


@kernel
def _gather(rows: Ints, times: Ints, items: Ints, indptr: Ints, keys: Ints) -> int:
    """A counting sort by row, then a sort of each row. `indptr` has one place to spare."""
    for line in range(len(rows)):
        if min(rows[line], times[line], items[line]) >= 0:
            indptr[rows[line] + 2] += 1
    for row in range(2, len(indptr)):
        indptr[row] += indptr[row - 1]
    for line in range(len(rows)):
        if min(rows[line], times[line], items[line]) >= 0:
            keys[indptr[rows[line] + 1]] = int64(times[line]) << 32 | items[line]
            indptr[rows[line] + 1] += 1
    start, size = int64(0), int64(0)
    for row in range(1, len(indptr) - 1):
        end, previous = indptr[row], int64(-1)
        sort_span(keys, start, end)
        for place in range(start, end):
            if keys[place] != previous:
                previous = keys[size] = keys[place]
                size += 1
        start, indptr[row] = end, size
    return size


@kernel
def _number_steps(indptr: Ints, times: Ints, steps: Ints) -> None:
    for row in range(len(indptr) - 1):
        step = -1
        for event in range(indptr[row], indptr[row + 1]):
            step += step < 0 or times[event] != times[event - 1]
            steps[event] = step


@kernel
def _transpose(indptr: Ints, items: Ints, seen: Ints, starts: Ints, rows: Ints) -> None:
    """The first turn counts, and the second fills."""
    for turn in range(2):
        for item in range(len(seen)):
            seen[item] = -1
        for row in range(len(indptr) - 1):
            for event in range(indptr[row], indptr[row + 1]):
                item = items[event]
                if seen[item] != row:
                    seen[item] = row
                    if turn:
                        rows[starts[item + 1]] = row
                    starts[item + 2 - turn] += 1
        for item in range(2, len(starts) * (1 - turn)):
            starts[item] += starts[item - 1]


@kernel
def _find(data: Events, rows: Ints, times: Ints, items: Ints, found: Ints) -> None:
    for line in range(len(rows)):
        found[line] = -1
        if 0 <= rows[line] < len(data.indptr) - 1:
            low, high = data.indptr[rows[line]], data.indptr[rows[line] + 1]
            key = int64(times[line]) << 32 | items[line]
            while low < high:
                middle = (low + high) >> 1
                other = int64(data.steps[middle]) << 32 | data.items[middle]
                if other == key:
                    found[line] = middle
                low, high = (middle + 1, high) if other < key else (low, middle)
