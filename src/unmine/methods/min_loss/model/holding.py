"""The cells whose removal can help a constraint, and of very many, those that help most."""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS, CellIndex
from unmine.methods.min_loss.model.view_terms import ViewTerms, baskets_of, conjunctions
from unmine.model.arrays import Floats, Ints, Mask, among, distinct, pair_keys
from unmine.model.constraints import RESOLUTION
from unmine.runtime.threads import in_parallel

_BLOCK = 150_000
"""Baskets that are weighed at once."""


def holding_cells(index: CellIndex, marked: Mask, rises: Floats | None = None, keys: Ints | None = None) -> Ints:
    """The cells of the original whose removal can help one of the marked constraints, in all `keys` by default.

    Given how far each one's sum should be able to rise, only the cells that raise it most.
    """
    found, keep = [NO_CELLS], np.array([each.keep for each in index.constraints], np.bool_)
    for terms in index.views:
        may_help = ~np.array([each.lowers for each in terms.terms], np.bool_)[:, None] | keep[terms.counters >> 1]
        counters = np.where((terms.counters % 2 == 0) & marked[terms.counters >> 1] & may_help, terms.counters, -1)
        if not len(asked := np.flatnonzero((counters >= 0).any(axis=1))):
            continue
        own = [terms.terms[each] for each in asked.tolist()]
        terms = ViewTerms(terms.scan, terms.itemsets.take(asked), counters[asked], own, terms.is_weighted[asked])
        baskets = np.arange(len(terms.scan.baskets)) if keys is None else baskets_of(terms.scan, keys)
        found += _helping(index, terms, baskets, keep, rises)
    return distinct(np.concatenate(found))


def _helping(index: CellIndex, terms: ViewTerms, baskets: Ints, keep: Mask, rises: Floats | None) -> list[Ints]:
    """Of many baskets, a sample tells how much a hold must weigh to be among the heaviest of its term."""

    def holds(rows: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        itemset, row, counter, weight = conjunctions(terms, terms.scan.baskets.take(rows), rows)
        helps = np.flatnonzero(keep[counter >> 1] == (weight < 0))
        return itemset[helps], rows[row[helps]], counter[helps] >> 1, np.abs(weight[helps])

    def cells(itemset: Ints, basket: Ints) -> Ints:
        chosen, touched = terms.itemsets.take(itemset), distinct(basket)
        items, behind = index.behind(terms, touched)
        wanted = distinct(pair_keys(np.repeat(basket, chosen.lengths), chosen.indices))
        return behind[among(pair_keys(touched[items.owners], items.indices), wanted)]

    blocks = np.array_split(baskets, 1 + len(baskets) // _BLOCK)
    if rises is None:
        return list(in_parallel(lambda rows: cells(*holds(rows)[:2]), blocks))
    random = index.problem.random()
    sample = baskets if len(blocks) == 1 else np.sort(random.choice(baskets, _BLOCK, replace=False))
    found = holds(sample)
    order = random.permutation(len(found[0]))  # Or ties would go to the first baskets in the file.
    itemset, basket, constraint, weight = (each[order] for each in found)
    chosen = _heaviest(constraint, itemset, weight, RESOLUTION * rises * len(sample) / max(1, len(baskets)))
    if len(blocks) == 1:
        return [cells(itemset[chosen], basket[chosen])]
    cuts = _Cuts.of(pair_keys(constraint, itemset), weight, chosen)

    def heavy(task: tuple[Ints, int]) -> Ints:
        itemset, basket, constraint, weight = holds(task[0])
        chosen = cuts.passed(pair_keys(constraint, itemset), weight, np.random.default_rng(task[1]))
        return cells(itemset[chosen], basket[chosen])

    return list(in_parallel(heavy, zip(blocks, random.integers(2**62, size=len(blocks)).tolist(), strict=True)))


def _heaviest(constraint: Ints, term: Ints, weight: Ints, needs: Floats) -> Mask:
    """From each term, twice as many of its heaviest as the heaviest of all terms take to reach a constraint's need."""
    lightness = weight.max(initial=0) - weight
    order = np.argsort(pair_keys(constraint, lightness), kind="stable")
    before = np.cumsum(weight[order]) - weight[order]
    before -= before[np.searchsorted(constraint[order], constraint[order])]
    quota = 2 * np.bincount(constraint[order][before < needs[constraint[order]]], minlength=len(needs))
    kinds = pair_keys(constraint, term)
    order, chosen = order[np.argsort(kinds[order], kind="stable")], np.zeros(len(weight), np.bool_)
    chosen[order] = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order]) < quota[constraint[order]]
    return chosen


class _Cuts(NamedTuple):
    """For each kind of hold: the least weight that is taken, and the share that is taken of those with just that."""

    kinds: Ints
    least: Ints
    shares: Floats

    @staticmethod
    def of(kinds: Ints, weight: Ints, chosen: Mask) -> "_Cuts":
        known, kind = np.unique(kinds, return_inverse=True)
        least = np.full(len(known), np.iinfo(np.int64).max)
        np.minimum.at(least, kind[chosen], weight[chosen])
        tied = weight == least[kind]
        taken, every = (np.bincount(kind[each], minlength=len(known)) for each in (tied & chosen, tied))
        # A last one takes all of any kind that is too rare to be known.
        return _Cuts(known, np.append(least, 0), np.append(taken / every.clip(1), 1.0))

    def passed(self, kinds: Ints, weight: Ints, random: np.random.Generator) -> Mask:
        starts = np.flatnonzero(np.diff(kinds, prepend=-1))
        kind = np.where(among(kinds[starts], self.kinds), np.searchsorted(self.kinds, kinds[starts]), -1)
        kind = np.repeat(kind, np.diff(starts, append=len(kinds)))
        return np.asarray(weight + (random.random(len(kind), np.float32) < self.shares[kind]) > self.least[kind])
