"""What a flip would cost, by the prices of the counters that it would move."""

import numpy as np

from unmine.methods.min_loss.model.network import Network
from unmine.methods.min_loss.model.reduced import Layout
from unmine.methods.min_loss.search.state import WORK, Singles, State
from unmine.runtime.kernels import ZERO, helper, int64, summing

CONSTRAINTS, PENALTIES = range(2)


@helper
def moved(layout: Layout, state: State, cell: int, entry: int) -> np.uint64:
    """The counters that a cell moves in one word of its row: those that no other absent item blocks."""
    row, slot, words = layout.cell_row[cell], layout.cell_slot[cell], state.counters >> 6
    word, first = layout.word_index[entry], int64(layout.cell_ptr[row])
    bits: np.uint64 = layout.word_bits[entry] & layout.slot_bits[slot * words + word]
    if bits != ZERO:
        for place in range(first, first + state.absent_count[row]):
            blocker = int64(state.absent[place]) if state.absent[place] != slot else state.no_slot
            bits &= ~layout.slot_bits[blocker * words + word]
    return bits


@summing
def _masked_sum(values: Singles, first: int, bits: np.uint64) -> np.float32:
    """By halves, so that the masks are as wide as the values."""
    total, low, high = np.float32(0), np.uint32(bits), np.uint32(bits >> np.uint64(32))
    for place in range(32):
        bit, one, other = np.uint32(1 << place), values[first + place], values[first + 32 + place]
        total += one if np.uint32(low & bit) else np.float32(0)
        total += other if np.uint32(high & bit) else np.float32(0)
    return total


@helper
def price(layout: Layout, state: State, cell: int, without: int, kind: int) -> float:
    """The estimated cost of flipping a cell, to the `CONSTRAINTS` or to the `PENALTIES`.

    In an exchange within one row, the slot `without` is taken to be absent.
    """
    prices = state.less if state.present[cell] else state.more
    group = 2 * int64(layout.row_class[layout.cell_row[cell]]) + kind
    first, last = int64(layout.word_ptr[group]), int64(layout.word_ptr[group + 1])
    total, work = 0.0, 4 + last - first
    for entry in range(first, last):
        word = int64(layout.word_index[entry])
        bits = moved(layout, state, cell, entry) & ~layout.slot_bits[without * (state.counters >> 6) + word]
        if bits != ZERO:
            total += float(_masked_sum(prices, 64 * word, bits))
            work += 4
    state.totals[WORK] += work
    return total


@helper
def clause_price(network: Network, state: State, clause: int, removing: bool) -> float:
    """What it costs the constraints to make a clause's conjunction false, or true."""
    conjunction = network.conjunction[clause]
    counter, weight = network.counter[conjunction], network.weight[conjunction]
    return float((state.less[counter] if removing == (weight > 0) else state.more[counter]) * abs(weight))


@helper
def network_price(network: Network, state: State, cell: int, leaving: int) -> float:
    """What flipping a cell costs the constraints of other views. In an exchange, the cell `leaving` goes first.

    Each of the cells that must all go to make a clause false is credited with its share of that.
    """
    first, last = int64(network.cell_ptr[cell]), int64(network.cell_ptr[cell + 1])
    theirs, end = (int64(network.cell_ptr[leaving]), int64(network.cell_ptr[leaving + 1])) if leaving >= 0 else (0, 0)
    total, removing = 0.0, bool(state.present[cell])
    for entry in range(first, last):
        clause = int64(network.cell_clauses[entry])
        conjunction, supply = network.conjunction[clause], state.supply[clause]
        while theirs < end and network.conjunction[network.cell_clauses[theirs]] < conjunction:
            theirs += 1
        if theirs < end and network.conjunction[network.cell_clauses[theirs]] == conjunction:
            other = int64(network.cell_clauses[theirs])
            if other != clause and state.supply[other] == 1:
                continue
        if state.missing[conjunction] == (0 if removing else 1) and (removing or supply == 0):
            total += clause_price(network, state, clause, removing) / max(supply, 1)
    state.totals[WORK] += 8 * (last - first)
    return total
