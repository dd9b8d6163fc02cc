"""A categorical table as a matrix of items, for the steps that edit whole cells."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from operator import and_, or_

import numpy as np

from unmine.model.arrays import Ints, Mask, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits, Facts
from unmine.model.pattern import Pattern
from unmine.model.spelling import merged_names

EMPTY = -1
Form = tuple[tuple[int, ...], ...]
"""An itemset as some view has it: for each of its places, the items that are taken as one."""


def forms_of(items: Sequence[int], secret: Pattern, baskets: Baskets) -> list[Form]:
    """Some items of a secret: as they are, with spellings merged, and with each choice of its families as one item."""
    merged, found = merged_names(tuple(baskets.names)), []
    for merger in ((), *secret.mergers):
        families = [sorted(baskets.items_named(each.members).tolist()) for each in merger]
        form = [next((each for each in families if item in each), [item]) for item in items]
        spellings = ({merged[item] for item in each} for each in form)
        found += [form, [[item for item, name in enumerate(merged) if name in each] for each in spellings]]
    return list(dict.fromkeys(tuple(map(tuple, form)) for form in found))


def holding(form: Form, has: Callable[[int], Mask]) -> Mask:
    """Marks the rows that have an item for each place of the form, given those that have each item."""
    return reduce(and_, (reduce(or_, map(has, items)) for items in form))


class Table:
    """A row has at most one item in each *layer*. A column has a layer for its values, and one for each named range.

    A flag is a column to itself.
    """

    def __init__(self, baskets: Baskets, attributes: Mapping[int, int], overlaid: Collection[int]) -> None:
        items = np.arange(len(baskets.names))
        sources = np.array([attributes.get(item, ~item) for item in items.tolist()])
        self.sources, self.column = np.unique(sources, return_inverse=True)
        """Each column's position in the data, which is negative for a flag; and each item's column."""
        own = np.where(np.isin(items, list(overlaid)), items + 1, 0)
        keys, self.layer = np.unique(pair_keys(self.column, own), return_inverse=True)
        self.column_of_layer = keys >> 32
        self.layers = [np.flatnonzero(self.column_of_layer == each) for each in range(len(self.sources))]
        """Those of each column. The first has its values."""
        self.old = np.full((len(baskets), len(keys)), EMPTY, np.int32)
        self.old[baskets.owners, self.layer[baskets.indices]] = baskets.indices

    def after(self, edits: Edits) -> Ints:
        now = self.old.copy()
        now[edits.removed[:, 0], self.layer[edits.removed[:, 1]]] = EMPTY
        now[edits.added[:, 0], self.layer[edits.added[:, 1]]] = edits.added[:, 1]
        return now

    def edits(self, now: Ints, moves: Ints, facts: Facts) -> Edits:
        rows, layers = np.nonzero(now != self.old)
        removed, added = (np.column_stack([rows, each[rows, layers]]) for each in (self.old, now))
        return Edits(removed[removed[:, 1] != EMPTY], added[added[:, 1] != EMPTY], facts=facts, moves=moves)

    def emptied(self, edits: Edits) -> Ints:
        """The rows after the edits, where a cell that loses one of its items loses them all."""
        now, (rows, items) = self.after(edits), edits.deleted.T
        for column in np.unique(self.column[items]).tolist():
            self.empty(now, rows[self.column[items] == column], column)
        return now

    def empty(self, now: Ints, rows: Ints, column: int) -> None:
        now[np.ix_(rows, self.layers[column])] = EMPTY

    def filled(self, now: Ints) -> Mask:
        """By row and column: whether the cell has a value."""
        return np.asarray(now[:, [each[0] for each in self.layers]] != EMPTY)

    def holes(self, now: Ints) -> Mask:
        """By row and column: the cells that have been emptied. A flag only says no."""
        return np.asarray(self.filled(self.old) & ~self.filled(now) & (self.sources >= 0))

    def hold(self, rows: Ints, items: Sequence[int]) -> Mask:
        """Marks those of some rows of layers that have all the items."""
        return np.asarray((rows[..., self.layer[list(items)]] == items).all(axis=-1))

    def hold_form(self, rows: Ints, form: Form) -> Mask:
        """Marks those of some rows of layers that have an item for each place of the form."""
        return holding(form, lambda item: rows[..., self.layer[item]] == item)

    def columns_of(self, form: Form) -> set[int]:
        return {int(self.column[item]) for items in form for item in items}

    def sharing_cells(self, items: Collection[int]) -> list[int]:
        """These items, and those that have a cell in common with one."""
        found = set(items)
        for item in items:
            if len(layers := self.layers[self.column[item]]) > 1:
                found.update(np.unique(self.old[self.hold(self.old, [item])][:, layers]).tolist())
        return sorted(found - {EMPTY})
