"""Counting the baskets that hold each two of some items."""

from collections.abc import Iterable, Sequence

import numpy as np

from unmine.model.arrays import Ints
from unmine.model.associations import Context
from unmine.model.baskets import Baskets
from unmine.model.lines import LineSource
from unmine.model.scan import Scan
from unmine.model.sums import Sums
from unmine.model.views import WHOLE, View
from unmine.patterns.counting import holders
from unmine.patterns.view_counts import fold_views, named_sets
from unmine.runtime.kernels import kernel

MOST_ITEMS = 1000
"""The commonest frequent items that a context has. Rarer ones imply little."""
MOST_SIDES = 1000


def context_of(baskets: Baskets, min_count: int, sides: Iterable[Sequence[str]]) -> Context:
    """The first `MOST_SIDES` of the sides get a column."""
    commonest = np.argsort(-baskets.item_counts, kind="stable")[:MOST_ITEMS]
    frequent = [baskets.names[item] for item in commonest[baskets.item_counts[commonest] >= min_count].tolist()]
    chosen = list(dict.fromkeys(map(tuple, sides)))[:MOST_SIDES]
    items = dict.fromkeys([*frequent, *(name for side in chosen for name in side)])
    return Context(list(items), [side for side in chosen if len(side) > 1])


def count_together(
    source: LineSource, views: Iterable[View], context: Context, scans: Iterable[Scan] = ()
) -> dict[View, Sums]:
    """For each view, one group whose values are `Associations.together`."""
    return fold_views(source, views, lambda scan: _count_scan(scan, context), scans)


def columns_in(baskets: Baskets, context: Context) -> Ints:
    """Each item's column, or -1."""
    columns = np.full(len(baskets.names) + 1, -1, np.int32)
    columns[baskets.items_named(context.items)] = np.arange(len(context.items))
    return columns[:-1]


def _count_scan(scan: Scan, context: Context) -> Sums:
    baskets, size = scan.baskets, len(context.items) + len(context.sides) + 1
    sides = holders(baskets, named_sets(baskets, context.sides)).transposed(len(baskets))
    counts, extra = np.zeros((size, size), np.int64), (sides.indices + len(context.items)).astype(np.int32)
    _count_pairs(
        baskets.indptr,
        baskets.indices,
        columns_in(baskets, context),
        sides.indptr,
        extra,
        np.empty(size, np.int64),
        counts,
    )
    return Sums((WHOLE,), (counts + counts.T - np.diag(np.diag(counts)))[None])


@kernel
def _count_pairs(
    indptr: Ints, items: Ints, columns: Ints, side_ptr: Ints, sides: Ints, held: Ints, counts: Ints
) -> None:
    """Each pair goes on one side of the diagonal or the other."""
    held[0] = len(counts) - 1
    for row in range(len(indptr) - 1):
        size = 1
        for entry in range(indptr[row], indptr[row + 1]):
            if columns[items[entry]] >= 0:
                held[size] = columns[items[entry]]
                size += 1
        for entry in range(side_ptr[row], side_ptr[row + 1]):
            held[size] = sides[entry]
            size += 1
        for first in range(size):
            beside = counts[held[first]]
            for second in range(first, size):
                beside[np.uint64(held[second])] += 1
