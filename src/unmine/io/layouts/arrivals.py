"""Where a line that is moved or added stands in a long table.

A moved line is its own row, and an added one copies a real line of its item: that row is its *donor*. Its *host* is a
row of the basket that it joins, from which it takes the basket's own cells.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from unmine.io.derived.recompute import cannot_release
from unmine.io.grid import Column
from unmine.io.layouts.edited_lines import EditedLines
from unmine.io.layouts.line_order import SortKey, sorted_places
from unmine.io.layouts.long_rows import LongRows
from unmine.io.schema import Kind, Schema
from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits


class Arrivals:
    """`column` reads a column of the table, and `key` has the positions of those that make its key."""

    def __init__(self, rows: LongRows, schema: Schema, key: Sequence[int], column: Callable[[int], Column]) -> None:
        self._rows, self._schema, self._key, self._column = rows, schema, key, column

    def inserted(
        self, order: Ints, edits: Edits, baskets: Baskets, mined: Sets, others: Sequence[int]
    ) -> tuple[Ints, Ints]:
        """The donor and the host of each row of the release, once the arriving lines join the rows in `order`.

        `mined` has each basket's rows. `others` are the columns, beside the item, by which they could be sorted.
        """
        roles = self._schema.roles
        unique = (name for name, role in self._schema if role.unique and role.kind != Kind.DROPPED)
        for name in unique if len(edits.invented) else ():
            raise cannot_release(name, "has no value twice, so an added line would need a made-up one")
        sortable = [index for index in others if roles[index].travels and not roles[index].unique]
        items = Sets(mined.indptr, baskets.items_named(self._rows.names)[self._rows.codes[mined.indices]])
        edited = EditedLines(baskets, items, edits, [self._sort_key(index, mined.indices) for index in sortable])
        donors, hosts, before = np.array(list(_places_in_baskets(edited, mined, baskets, edits))).T
        ranks = np.zeros_like(before)
        if not self._keeps_baskets_together:
            before, ranks = self._places_in_file(donors, hosts, edited.random)
        turns = np.lexsort((ranks, before))  # Several lines may go before one row.
        places = np.searchsorted(order, before[turns])
        return np.insert(order, places, donors[turns]), np.insert(order, places, hosts[turns])

    def _sort_key(self, index: int, rows: Ints) -> SortKey:
        """A column as a key to sort by, with only the values in use: whole numbers are coded by their whole range."""
        column = self._column(index)
        used = np.bincount(column.codes[rows], minlength=len(column.empty)) > 0
        values = [column.values[code] for code in np.flatnonzero(used).tolist()]
        return SortKey((np.cumsum(used, dtype=np.int32) - 1)[column.codes[rows]], values)

    @property
    def _keeps_baskets_together(self) -> bool:
        """Whether most lines that are not their basket's first come straight after another of it."""
        keys = self._rows.keys.whole()
        return 2 * int(np.count_nonzero(np.diff(keys) == 0)) >= len(keys) - len(self._rows.firsts)

    def _places_in_file(self, donors: Ints, hosts: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """In a file that is sorted by something else: the row that each line goes before, and its rank."""
        keys = [
            self._sort_key(index, np.append(np.arange(len(self._rows.codes)), donors if role.travels else hosts))
            for index, role in self._schema.roles.items()
            if index in self._key or not role.counter
        ]
        return sorted_places(keys, donors, random)


def _places_in_baskets(
    edited: EditedLines, rows: Sets, baskets: Baskets, edits: Edits
) -> Iterator[tuple[int, int, int]]:
    """For each line that joins a basket: its donor, its host, and the row that it goes before."""
    gaining = set(edits.added[:, 0].tolist())
    for basket, items in zip(edits.changed_rows.tolist(), edits.rewritten(baskets), strict=True):
        if basket in gaining:
            now, own = rows.indices[edited.of(basket, items.tolist())].tolist(), set(rows[basket].tolist())
            host = before = next((row for row in now if row in own), min(own))
            for row in now:
                if row in own:
                    host, before = row, row + 1
                else:
                    yield row, host, before
