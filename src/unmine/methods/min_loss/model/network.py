"""The general way to price an edit, for counts that a bitset over one basket cannot follow.

In another view, an item may be in a basket through several cells: a customer's invoices, two spellings, a returned
line. So a basket's hold on an itemset is a *conjunction* of *clauses*, one for each item, and a clause is true while
any of its cells is present. Each true conjunction adds its weight to a counter.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, offsets
from unmine.runtime.kernels import int64, kernel

FIXED = -1
"""In a clause, a cell that is present and cannot be flipped."""
_ABSENT = -2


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


class Conjunctions(NamedTuple):
    """Before they are made a network."""

    sizes: Ints
    clauses: Ints
    """For one after another, each clause as a position among the sets of cells."""
    counter: Ints
    weight: Ints


def make_network(cell_sets: Sets, conjunctions: Conjunctions, cells: int) -> Network:
    """Less the clauses that are always true, and the conjunctions that no flip can change."""
    most = int(cell_sets.lengths.astype(np.int32)[conjunctions.clauses].sum())
    return _network(cell_sets.indptr, cell_sets.indices, conjunctions, cells, most)


def _network(set_ptr: Ints, sets: Ints, conjunctions: Conjunctions, cells: int, most: int) -> Network:
    """Its clauses have at `most` so many cells in all."""
    sizes, clauses, counter, weight = conjunctions
    indptr, members, owners = (unsigned(np.zeros(size, np.uint32)) for size in (len(clauses) + 1, most, len(clauses)))
    used = np.zeros(len(sizes), np.bool_)
    size = _keep_open(set_ptr, sets, sizes, clauses, indptr, members, owners, used)
    indptr, members = indptr[: size + 1], members[: indptr[size]]
    by_cell = transposed(indptr, members, cells)
    return Network(*by_cell, indptr, members, owners[:size], unsigned(counter[used]), weight[used].astype(np.int64))


def transposed(indptr: Ints, members: Ints, size: int) -> tuple[Ints, Ints]:
    """As `Sets.transposed`, but unsigned, and with none of a sort's copies: a network is most of a job's memory."""
    lengths = np.zeros(size, np.int64)
    _deal(indptr, members, np.full(size, -1), lengths, np.empty(0, np.uint32))
    starts, found = offsets(lengths), np.empty(lengths.sum(), np.uint32)
    _deal(indptr, members, np.full(size, -1), starts[:-1].copy(), found)
    return unsigned(starts), found


def restricted(network: Network, cells: Ints, present: Mask) -> Network:
    """With only these cells to flip, numbered in their order. The others stay as they are `present`."""
    renumbered = np.where(present, FIXED, _ABSENT).astype(np.int32)
    renumbered[cells] = np.arange(len(cells))
    sizes = np.diff(np.searchsorted(network.conjunction, np.arange(len(network.counter) + 1, dtype=np.uint32)))
    each = Conjunctions(sizes, np.arange(len(network.conjunction), dtype=np.int32), network.counter, network.weight)
    return _network(network.clause_ptr, renumbered[network.clause_cells], each, len(cells), len(network.clause_cells))


def truth(network: Network, present: Mask) -> tuple[Ints, Ints]:
    """The present cells of each clause, and the false clauses of each conjunction."""
    supply, missing = np.zeros(len(network.conjunction), np.int32), np.zeros(len(network.counter), np.int32)
    _count_true(network, present, supply, missing)
    return supply, missing


def counter_shift(network: Network, before: Mask, after: Mask, counters: int) -> Ints:
    """What each counter gains when the cells that are present change."""
    was, now = (truth(network, present)[1] == 0 for present in (before, after))
    changed, shift = np.flatnonzero(was != now), np.zeros(counters, np.int64)
    np.add.at(shift, network.counter[changed], np.where(now[changed], 1, -1) * network.weight[changed])
    return shift


def capacity(network: Network, constraints: int) -> Ints:
    """How far flips can move each constraint's first counter."""
    return np.bincount(network.counter, np.abs(network.weight), 2 * constraints)[::2].astype(np.int64)


@kernel
def _keep_open(
    set_ptr: Ints, sets: Ints, sizes: Ints, clauses: Ints, indptr: Ints, members: Ints, owners: Ints, used: Mask
) -> int:
    """Fill in the clauses that stay, with their cells and conjunctions, and return their number."""
    size, kept, start = 0, 0, 0
    for conjunction in range(len(sizes)):
        first, never = size, False
        for clause in clauses[start : start + sizes[conjunction]]:
            end, always = int64(indptr[size]), False
            for entry in range(set_ptr[clause], set_ptr[clause + 1]):
                always |= sets[entry] == FIXED
                if sets[entry] >= 0:
                    members[end] = sets[entry]
                    end += 1
            if not always:
                never |= end == indptr[size]
                indptr[size + 1], owners[size] = end, kept
                size += 1
        start += sizes[conjunction]
        size = first if never else size
        used[conjunction] = size > first
        kept += size > first
    return size


@kernel
def _deal(indptr: Ints, members: Ints, last: Ints, cursor: Ints, found: Ints) -> None:
    """Advance each member's cursor once for each set that has it. Unless `found` is empty, list those sets there."""
    for owner in range(len(indptr) - 1):
        for entry in range(indptr[owner], indptr[owner + 1]):
            member = members[entry]
            if last[member] != owner:
                if len(found):
                    found[cursor[member]] = owner
                last[member] = owner
                cursor[member] += 1


@kernel
def _count_true(network: Network, present: Mask, supply: Ints, missing: Ints) -> None:
    for clause in range(len(supply)):
        for entry in range(network.clause_ptr[clause], network.clause_ptr[clause + 1]):
            supply[clause] += present[network.clause_cells[entry]]
        missing[network.conjunction[clause]] += supply[clause] == 0
