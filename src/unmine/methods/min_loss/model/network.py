"""The general way to price an edit, for counts that a bitset over one basket cannot follow.

In another view, an item may be in a basket through several cells: a customer's invoices, two spellings, a returned
line. So a basket's hold on an itemset is a *conjunction* of *clauses*, one for each item, and a clause is true while
any of its cells is present. Each true conjunction adds its weight to a counter.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, offsets

FIXED = -1
"""In a clause, a cell that is present and cannot be flipped."""


class Network(NamedTuple):
    """Clauses are numbered in the order of their conjunctions."""

    cell_ptr: Ints
    cell_clauses: Ints
    """The clauses of each cell, ascending."""
    clause_ptr: Ints
    clause_cells: Ints
    conjunction: Ints
    """Of each clause."""
    counter: Ints
    weight: Ints
    """Of each conjunction."""


def unsigned(indices: Ints) -> Ints:
    """Numba checks every signed index for a negative value."""
    return np.ascontiguousarray(indices, np.uint32)


def make_network(clauses: Sets, conjunction: Ints, counter: Ints, weight: Ints, cells: int) -> Network:
    """Less the clauses that are always true, and the conjunctions that no flip can change."""
    is_open = clauses.sums(clauses.indices == FIXED) == 0
    never = np.bincount(conjunction[clauses.lengths == 0], minlength=len(counter)) > 0
    chosen = np.flatnonzero(is_open & ~never[conjunction])
    used = np.bincount(conjunction[chosen], minlength=len(counter)) > 0
    clauses = clauses.take(chosen)
    by_cell = clauses.transposed(cells)
    parts = (
        by_cell.indptr,
        by_cell.indices,
        clauses.indptr,
        clauses.indices,
        (np.cumsum(used) - 1)[conjunction[chosen]],
        counter[used],
    )
    return Network._make((*map(unsigned, parts), weight[used].astype(np.int64)))


def restricted(network: Network, cells: Ints, present: Mask) -> Network:
    """With only these cells to flip, numbered in their order. The others stay as they are `present`."""
    renumbered = np.full(len(present), FIXED, np.int32)
    renumbered[cells] = np.arange(len(cells))
    clauses = Sets(network.clause_ptr.astype(np.int64), renumbered[network.clause_cells])
    clauses = clauses.where((clauses.indices != FIXED) | present[network.clause_cells])
    return make_network(clauses, network.conjunction, network.counter, network.weight, len(cells))


def truth(network: Network, present: Mask) -> tuple[Ints, Ints]:
    """The present cells of each clause, and the false clauses of each conjunction."""
    supply = np.diff(offsets(present[network.clause_cells].astype(np.int64))[network.clause_ptr])
    return supply, np.bincount(network.conjunction[supply == 0], minlength=len(network.counter))


def counter_sums(network: Network, present: Mask, counters: int, weight: Ints | None = None) -> Ints:
    """What the true conjunctions add to each counter."""
    held = truth(network, present)[1] == 0
    sums = np.zeros(counters, np.int64)
    np.add.at(sums, network.counter[held], (network.weight if weight is None else weight)[held])
    return sums


def capacity(network: Network, constraints: int) -> Ints:
    """How far flips can move each constraint's first counter."""
    return np.bincount(network.counter, np.abs(network.weight), 2 * constraints)[::2].astype(np.int64)
