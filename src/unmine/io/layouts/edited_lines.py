"""Which lines of the original each edited basket has, in any layout."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from unmine.io.layouts.line_order import LineOrder, SortKey
from unmine.model.arrays import Ints, Sets, offsets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits


class EditedLines:
    """`items` has the item of each basket's lines, in the data's order. A line is a position in its `indices`.

    `keys` are the lines' other columns by which a basket could be sorted.
    """

    def __init__(self, baskets: Baskets, items: Sets, edits: Edits, keys: Sequence[SortKey] = ()) -> None:
        self._items, self._keys = items, [SortKey(items.indices, baskets.names), *keys]
        self._sources = {(target, item): source for source, item, target in edits.moves.tolist()}
        self.random = np.random.default_rng(list(baskets.digest))

    def of(self, row: int, wanted: Collection[int]) -> list[int]:
        """The lines of a basket that is to hold these items. Those that it lacks are moved here, or else copied."""
        kept = self._holding(row, set(wanted))
        lacking = sorted(set(wanted) - set(self._items[row].tolist()))
        arriving = [line for item in lacking for line in self._arriving(row, item)]
        return self._order.merged(kept, arriving) if arriving else kept

    def _holding(self, row: int, items: set[int]) -> list[int]:
        start = int(self._items.indptr[row])
        return [line for line, item in enumerate(self._items[row].tolist(), start) if item in items]

    def _arriving(self, row: int, item: int) -> list[int]:
        if (row, item) in self._sources:
            return self._holding(self._sources[row, item], {item})
        starts, lines = self._by_item
        return [int(lines[self.random.integers(starts[item], starts[item + 1])])]

    @cached_property
    def _by_item(self) -> tuple[Ints, Ints]:
        return offsets(np.bincount(self._items.indices)), np.argsort(self._items.indices, kind="stable")

    @cached_property
    def _order(self) -> LineOrder:
        follows = np.ones(len(self._items.indices), np.bool_)
        follows[self._items.indptr[:-1]] = False
        return LineOrder(self._keys, follows, self.random)
