"""Spreading a table's exchanges, so that no two values gain a link that they did not have."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from unmine.job.table import Table
from unmine.model.arrays import Ints
from unmine.runtime.kernels import kernel

_MOST_LEVELS = 64
"""A facet's rarer levels are taken as one."""
_CHANCE = 1.0
"""The standard deviations from chance within which a count may go where it likes."""
_LINKED = 3.0
"""From so many, two levels had a link already, and their count may go `_CHANCE` further."""
_UNMINED = -1


class _Room(NamedTuple):
    """A facet's first level and, by its levels and all levels, how far each count may yet rise and fall."""

    first: int
    up: Ints
    down: Ints


class Balance:
    """The cross-table of all the *facets*: the ways in which a recipient can split the rows by one column."""

    def __init__(self, table: Table, traits: Mapping[int, Ints]) -> None:
        columns, facets = zip(*_facets(table, traits), strict=True)
        self._columns, levels = np.array(columns), np.column_stack([_levels(each) for each in facets])
        widths = levels.max(axis=0) + 1
        self._levels = (levels + np.cumsum(widths) - widths).astype(np.int32)
        self._sizes = np.bincount(self._levels.ravel())
        self._original = self._levels.copy()
        self._rooms: dict[int, _Room] = {}

    def strains(self, row: int, column: int, partners: Ints) -> Ints:
        """How far each exchange would take counts past their bounds."""
        own, others = np.flatnonzero(self._columns == column), np.flatnonzero(self._columns != column)
        strains = np.zeros(len(partners), np.int64)
        for facet in own.tolist():
            _add_strains(self._levels, facet, others, self._room(facet), row, partners, strains)
        return strains

    def exchange(self, pair: list[int], column: int) -> None:
        self._count(pair, -1)
        own = self._columns == column
        self._levels[np.ix_(pair, own)] = self._levels[np.ix_(pair[::-1], own)]
        self._count(pair, 1)

    def _count(self, rows: list[int], change: int) -> None:
        for facet, (first, up, down) in self._rooms.items():
            for levels in self._levels[rows]:
                up[levels[facet] - first, levels] -= change
                down[levels[facet] - first, levels] += change

    def _room(self, facet: int) -> _Room:
        if facet not in self._rooms:
            first, last = int(self._levels[:, facet].min()), int(self._levels[:, facet].max())
            was, now = (self._crossed(each, each[:, facet] - first) for each in (self._original, self._levels))
            shares = self._sizes / len(self._levels)
            chance = np.outer(self._sizes[first : last + 1], shares)
            deviation = np.sqrt(chance * np.outer(1 - shares[first : last + 1], 1 - shares))
            # Counts are signed, so that the lower bound is found as the upper is.
            rooms = []
            for sign in (1, -1):
                had_link = sign * (was - chance) >= _LINKED * deviation
                most = np.ceil(np.maximum(sign * chance, np.where(had_link, sign * was, -np.inf)) + _CHANCE * deviation)
                rooms.append(np.maximum(most, sign * was).astype(np.int64) - sign * now)
            self._rooms[facet] = _Room(first, *rooms)
        return self._rooms[facet]

    def _crossed(self, levels: Ints, own: Ints) -> Ints:
        width, height = len(self._sizes), int(own.max()) + 1
        return np.bincount((own[:, None] * width + levels).ravel(), minlength=height * width).reshape(height, width)


@kernel
def _add_strains(levels: Ints, facet: int, others: Ints, room: _Room, row: int, partners: Ints, strains: Ints) -> None:
    """An exchange raises two counts of the facet by each other one, and lowers two."""
    given, up, down = levels[row, facet] - room.first, room.up, room.down
    for place, partner in enumerate(partners):
        taken = levels[partner, facet] - room.first
        if taken == given:
            continue
        for other in others:
            mine, theirs = levels[row, other], levels[partner, other]
            over = max(0, 1 - up[given, theirs]) + max(0, 1 - up[taken, mine])
            under = max(0, 1 - down[given, mine]) + max(0, 1 - down[taken, theirs])
            strains[place] += (over + under) * (mine != theirs)


def _facets(table: Table, traits: Mapping[int, Ints]) -> Iterator[tuple[int, Ints]]:
    """Each with its column. A bin and a range also cut each other, as `age<31` and `age<25` make `25<=age<31`."""
    for column, layers in enumerate(table.layers):
        yield from ((column, table.old[:, layer]) for layer in layers)
        if len(layers) > 1:
            yield column, np.unique(table.old[:, layers], axis=0, return_inverse=True)[1].ravel()
    columns = {source: column for column, source in enumerate(table.sources.tolist())}
    for source, levels in traits.items():
        if len(levels) == len(table.old):  # Not after an earlier step has emptied a row.
            yield columns.get(source, _UNMINED), levels


def _levels(values: Ints) -> Ints:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.argsort(-counts, kind="stable")).clip(max=_MOST_LEVELS)[codes])
