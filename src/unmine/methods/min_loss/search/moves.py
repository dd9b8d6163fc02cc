"""Choosing the cells of a move."""

import numpy as np

from unmine.methods.min_loss.model.reduced import HardConstraints, Layout
from unmine.methods.min_loss.search.prices import CONSTRAINTS, PENALTIES, clause_price, network_price, price
from unmine.methods.min_loss.search.state import Costs, State, draw
from unmine.runtime.kernels import ONE, helper, int64

_FAR, _SECOND_LOOK = 0.08, 30
"""A cell that was last too dear by this share of its prices is priced again in only one of so many tries."""
_CANDIDATES = 16
"""Cells priced for each remedy."""


@helper
def can_flip(layout: Layout, state: State, cell: int) -> bool:
    row = layout.cell_row[cell]
    held = int64(layout.cell_ptr[row + 1]) - int64(layout.cell_ptr[row]) - int64(state.absent_count[row])
    return bool(not state.present[cell] or held > layout.least[row])


@helper
def _edit_price(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    cost = float(costs.edit + layout.scale * layout.price[cell])
    return cost if state.present[cell] == layout.original[cell] else -cost


@helper
def penalty_price(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    return price(layout, state, cell, state.no_slot, int64(PENALTIES)) + _edit_price(layout, state, costs, cell)


@helper
def partner(layout: Layout, state: State, cell: int) -> int:
    """Half the time, an absent cell of the same row to fill in exchange; otherwise -1."""
    row = layout.cell_row[cell]
    size, first = int64(state.absent_count[row]), int64(layout.cell_ptr[row])
    pick = draw(state.random, 2 * size) if size and state.present[cell] else size
    if pick >= size:
        return -1
    other = first
    while layout.cell_slot[other] != state.absent[first + pick]:
        other += 1
    return other


@helper
def estimate(
    layout: Layout, state: State, costs: Costs, only_loses: bool, cell: int, other: int
) -> tuple[float, float]:
    """The sum of a move's prices, and of their sizes. The second is 0 if it is plainly too dear."""
    total, size, remembered = 0.0, 0.0, 0.0
    for step in range(4):
        kind, second = step >> 1, step & 1
        if step == 2:
            if only_loses and other < 0 and total > 0 and state.present[cell]:
                return 0.0, 0.0
            # Most cells are far too dear, and the dearest take longest to price.
            if total + remembered > _FAR * (size + abs(remembered)) and draw(state.random, int64(_SECOND_LOOK)):
                return 0.0, 0.0
        if second and other < 0:
            continue
        which = other if second else cell
        part = price(layout, state, which, int64(layout.cell_slot[cell]) if second else state.no_slot, kind)
        if kind == CONSTRAINTS:
            part += _edit_price(layout, state, costs, which)
            part += network_price(layout.network, state, which, cell if second else -1)
            remembered += state.last_price[which]
        elif not second:
            state.last_price[cell] = part
        total, size = total + part, size + abs(part)
    return total, size


@helper
def _clause_to_clear(layout: Layout, state: State, cell: int) -> int:
    """Of the cell's clauses that other cells keep true, the one that gains most for each cell that must go; or -1."""
    network, best, least = layout.network, int64(-1), 0.0
    for entry in range(int64(network.cell_ptr[cell]), int64(network.cell_ptr[cell + 1])):
        clause = int64(network.cell_clauses[entry])
        if state.supply[clause] > state.present[cell] and not state.missing[network.conjunction[clause]]:
            cost = clause_price(network, state, clause, True) / state.supply[clause]
            if cost < least:
                best, least = clause, cost
    return best


@helper
def gather(layout: Layout, state: State, cell: int, other: int) -> int:
    """Put a move's cells on the trail: the cell, and its partner or, half the time, the rest of a clause."""
    network, size = layout.network, 1 + int64(other >= 0)
    state.trail[0], state.trail[1] = cell, other
    clause = _clause_to_clear(layout, state, cell) if other < 0 and state.present[cell] else -1
    if clause >= 0 and draw(state.random, int64(2)):
        for entry in range(int64(network.clause_ptr[clause]), int64(network.clause_ptr[clause + 1])):
            state.trail[size] = network.clause_cells[entry]
            size += state.trail[size] != cell and bool(state.present[state.trail[size]])
    return size


@helper
def remedy(layout: Layout, constraints: HardConstraints, state: State, costs: Costs, cause: int) -> int:
    """Of some cells that bring an unmet constraint closer, the one that costs least for its progress; -1 if none does.

    The flip that was the `cause` is never taken back, and the other cells of its row are always tried.
    """
    constraint = draw(state.random, state.constraints)
    while state.excess[constraint] <= 0:
        constraint = constraint + 1 if constraint + 1 < state.constraints else 0
    first, wide = int64(constraints.cell_ptr[constraint]), constraints.wide[constraint]
    size = state.cells if wide else int64(constraints.cell_ptr[constraint + 1]) - first
    best, least, start, tried = int64(-1), np.inf, draw(state.random, size), 0
    near = int64(layout.cell_ptr[layout.cell_row[cause]]) if cause >= 0 else 0
    beside = int64(layout.cell_ptr[layout.cell_row[cause] + 1]) - near if cause >= 0 else 0
    for place in range(-beside, size):
        cell = near - place - 1 if place < 0 else (start + place) % size
        if place >= 0 and not wide:
            cell = int64(constraints.cells[first + cell])
        elif place >= 0:
            word = layout.slot_bits[layout.cell_slot[cell] * (state.counters >> 6) + (constraint >> 5)]
            if not word >> np.uint64(2 * constraint & 63) & ONE:
                continue
        progress = -price(layout, state, cell, state.no_slot, int64(CONSTRAINTS))
        progress -= network_price(layout.network, state, cell, int64(-1))
        if progress > 0 and cell != cause and can_flip(layout, state, cell):
            cost = penalty_price(layout, state, costs, cell)
            cost = cost / progress if cost > 0 else cost
            if cost < least:
                best, least = cell, cost
            tried += place >= 0
            if tried == _CANDIDATES:
                break
    return best


@helper
def follow_up(layout: Layout, state: State, last: int, cause: int) -> int:
    """The next cell of a clause that the `last` removal began to clear, or -1."""
    network = layout.network
    clause = -1 if state.present[last] else _clause_to_clear(layout, state, last)
    if clause >= 0:
        for entry in range(int64(network.clause_ptr[clause]), int64(network.clause_ptr[clause + 1])):
            cell = int64(network.clause_cells[entry])
            if cell != cause and state.present[cell] and can_flip(layout, state, cell):
                return cell
    return -1
