"""The itemsets that a view's constraints count, and what each basket that holds one weighs."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, Sets, distinct
from unmine.model.constraints import RESOLUTION, Term
from unmine.model.scan import Scan
from unmine.patterns.counting import holders
from unmine.runtime.kernels import kernel


class ViewTerms(NamedTuple):
    """The itemsets that the constraints of one view count."""

    scan: Scan
    itemsets: Sets
    counters: Ints
    """By itemset and group: the counter that it feeds, or -1."""
    terms: Sequence[Term]
    is_weighted: Mask

    def marks(self, items: Ints) -> Mask:
        marked = np.zeros(len(self.scan.baskets.names) + 1, np.bool_)
        marked[items] = True
        return marked[:-1]


def baskets_of(scan: Scan, keys: Ints) -> Ints:
    baskets = distinct(scan.basket_of_key[keys])
    return baskets[baskets >= 0]


def conjunctions(terms: ViewTerms, rows: Sets, baskets: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The itemset, row, counter and weight of each hold that counts. `baskets` are the view's, behind the `rows`."""
    found = holders(rows, terms.itemsets)
    if terms.scan.view.within:
        counter = terms.counters[found.owners, terms.scan.groups[baskets][found.indices]]
        found, counter = found.where(counter >= 0), counter[counter >= 0]
    else:
        counter = np.repeat(terms.counters[:, 0], found.lengths)
    weight = np.repeat(np.where(terms.is_weighted, RESOLUTION, 1), found.lengths)
    fetched = cache(lambda contents: contents(baskets))
    for term, (start, end) in zip(terms.terms, pairwise(found.indptr.tolist()), strict=True):
        if start < end and term.slopes:
            held, sums = fetched(term.slopes.contents), np.full(end - start, term.slopes.intercept)
            _add_slopes(held.indptr, held.indices, term.slopes.by_column, found.indices[start:end], sums)
            weight[start:end] = np.rint(RESOLUTION * sums)
        elif start < end and term.weights:
            weight[start:end] = np.rint(RESOLUTION * term.weights(baskets[found.indices[start:end]]))
    counts = slice(None) if weight.all() else weight != 0
    return found.owners[counts], found.indices[counts], counter[counts], weight[counts]


@kernel
def _add_slopes(indptr: Ints, columns: Ints, slopes: Floats, rows: Ints, sums: Floats) -> None:
    for place in range(len(rows)):
        total = 0.0
        for column in columns[indptr[rows[place]] : indptr[rows[place] + 1]]:
            total += slopes[np.uint64(column)]
        sums[place] += total
