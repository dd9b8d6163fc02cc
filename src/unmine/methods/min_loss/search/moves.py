"""The compiled local searches. Each runs for a given amount of work, so its result never depends on a clock."""

from typing import NamedTuple

import numpy as np

from unmine.methods.bits import has
from unmine.methods.min_loss.model.reduced import HardConstraints, Layout, Penalties
from unmine.methods.min_loss.search.state import (
    CONSTRAINTS,
    EDITS,
    EFFECTS,
    PENALTIES,
    TOUCHED,
    UNMET,
    WORK,
    Costs,
    State,
    clause_price,
    draw,
    flip,
    network_price,
    price,
    settle,
)
from unmine.model.arrays import Floats, Ints, Mask
from unmine.runtime.kernels import helper, int64, kernel

_FINE = 1 << 20
_FAR, _SECOND_LOOK = 0.08, 30
"""A cell that was last too dear by this share of its prices is priced again in only one of so many tries."""
_CANDIDATES = 16
"""Cells priced for each remedy."""
_RETRIES = 30
"""A constraint that has no remedy must not keep the greedy pass from the others."""


class Sweep(NamedTuple):
    """How long, and where, to search."""

    work: int
    tries: int
    noise: float
    active: Ints
    """The cells to try."""
    only_loses: bool
    chain: int = 6
    """The most flips in one move of `descend`. With 1 it takes the cells in order, and only undoes edits."""


class Record(NamedTuple):
    """The best state so far that meets every constraint."""

    present: Mask
    score: Floats
    """Its side effects plus the prices paid, and its edits."""
    trail: Ints
    """Room for the flips of one move."""


@kernel
def move_to(
    layout: Layout, penalties: Penalties, constraints: HardConstraints, state: State, costs: Costs, present: Mask
) -> None:
    """Set the cells, and work out every cost and price afresh."""
    for cell in range(len(present)):
        if present[cell] != state.present[cell]:
            flip(layout, state, costs, cell)
    size = 0
    for counter in range(len(state.counts)):
        if counter < 2 * len(constraints.keep) or counter >= 64 * layout.constraint_words:
            state.touched[size], state.marked[counter] = counter, True
            size += 1
    state.totals[TOUCHED] = size
    settle(layout, penalties, constraints, state, costs)


@helper
def _can_flip(layout: Layout, state: State, cell: int) -> bool:
    row = layout.cell_row[cell]
    held = int64(layout.cell_ptr[row + 1]) - int64(layout.cell_ptr[row]) - int64(state.absent_count[row])
    return bool(not state.present[cell] or held > layout.least[row])


@helper
def _edit_price(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    cost = float(costs.edit + layout.scale * layout.price[cell])
    return cost if state.present[cell] == layout.original[cell] else -cost


@helper
def _uphill(state: State) -> float:
    """An exponential draw: how much worse a move may be, in units of the noise."""
    return float(-np.log((draw(state, int64(_FINE)) + 1) / _FINE))


@helper
def _partner(layout: Layout, state: State, cell: int) -> int:
    """Half the time, an absent cell of the same row to fill in exchange; otherwise -1."""
    row = layout.cell_row[cell]
    size, first = int64(state.absent_count[row]), int64(layout.cell_ptr[row])
    pick = draw(state, 2 * size) if size and state.present[cell] else size
    if pick >= size:
        return -1
    other = first
    while layout.cell_slot[other] != state.absent[first + pick]:
        other += 1
    return other


@helper
def _allowance(layout: Layout, state: State, costs: Costs, sweep: Sweep, cell: int, other: int) -> float:
    """The most that this move may cost, or -1 if its prices say that it would cost more.

    Noise is relative to the size of the prices, because those differ among secrets by orders of magnitude.
    """
    estimate, size, remembered = 0.0, 0.0, 0.0
    for step in range(4):
        kind, second = step >> 1, step & 1
        if step == 2:
            if sweep.only_loses and other < 0 and estimate > 0 and state.present[cell]:
                return -1.0
            # Most cells are far too dear, and the dearest take longest to price.
            if estimate + remembered > _FAR * (size + abs(remembered)) and draw(state, int64(_SECOND_LOOK)):
                return -1.0
        if second and other < 0:
            continue
        which = other if second else cell
        without = int64(layout.cell_slot[cell]) if second else len(layout.slot_bits) - 1
        part = price(layout, state, which, without, kind)
        if kind == CONSTRAINTS:
            part += _edit_price(layout, state, costs, which)
            part += network_price(layout.network, state, which, cell if second else -1)
            remembered += state.last_price[which]
        elif not second:
            state.last_price[cell] = part
        estimate, size = estimate + part, size + abs(part)
    allowed = sweep.noise * size * _uphill(state)
    return allowed if estimate < allowed else -1.0


@helper
def _clause_to_clear(layout: Layout, state: State, cell: int) -> int:
    """Of the cell's clauses that other cells keep true, the one that gains most for each cell that must go; or -1."""
    network, best, least = layout.network, int64(-1), 0.0
    for entry in range(network.cell_ptr[cell], network.cell_ptr[cell + 1]):
        clause = int64(network.cell_clauses[entry])
        if state.supply[clause] > state.present[cell] and not state.missing[network.conjunction[clause]]:
            cost = clause_price(network, state, clause, True) / state.supply[clause]
            if cost < least:
                best, least = clause, cost
    return best


@helper
def _gather_move(layout: Layout, state: State, cell: int, other: int) -> int:
    """Put a move's cells in `state.move`: the cell, and its partner or, half the time, the rest of a clause."""
    network, size = layout.network, 1 + int64(other >= 0)
    state.move[0], state.move[1] = cell, other
    clause = _clause_to_clear(layout, state, cell) if other < 0 and state.present[cell] else -1
    if clause >= 0 and draw(state, int64(2)):
        for entry in range(network.clause_ptr[clause], network.clause_ptr[clause + 1]):
            state.move[size] = network.clause_cells[entry]
            size += state.move[size] != cell and state.present[state.move[size]]
    return size


@kernel
def anneal(
    layout: Layout, penalties: Penalties, constraints: HardConstraints, state: State, costs: Costs, sweep: Sweep
) -> None:
    """Flip and exchange cells at random. The constraints are only prices here, and may end slightly unmet."""
    stop = state.totals[WORK] + sweep.work
    for _ in range(sweep.tries):
        state.totals[WORK] += 20
        if state.totals[WORK] >= stop:
            break
        cell = int64(sweep.active[draw(state, len(sweep.active))])
        other = _partner(layout, state, cell)
        if other < 0 and not _can_flip(layout, state, cell):
            continue
        allowed = _allowance(layout, state, costs, sweep, cell, other)
        size = _gather_move(layout, state, cell, other) if allowed >= 0 else 0
        for _attempt in range(2 if size else 0):  # The second undoes the first.
            change = 0.0
            for place in range(size):
                if other < 0 and not _can_flip(layout, state, state.move[place]):
                    size = place
                    break
                change += flip(layout, state, costs, state.move[place])
            to_constraints, to_penalties = settle(layout, penalties, constraints, state, costs)
            if change + to_constraints + to_penalties < allowed:
                break


@helper
def _penalty_price(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    penalties = price(layout, state, cell, len(layout.slot_bits) - 1, int64(PENALTIES))
    return penalties + _edit_price(layout, state, costs, cell)


@helper
def _remedy(layout: Layout, constraints: HardConstraints, state: State, costs: Costs, cause: int) -> int:
    """Of some cells that bring an unmet constraint closer, the one that costs least for its progress; -1 if none does.

    The flip that was the `cause` is never taken back, and the other cells of its row are always tried.
    """
    constraint = draw(state, len(constraints.keep))
    while state.excess[constraint] <= 0:
        constraint = constraint + 1 if constraint + 1 < len(constraints.keep) else 0
    first, wide = int64(constraints.cell_ptr[constraint]), constraints.wide[constraint]
    size = len(state.present) if wide else int64(constraints.cell_ptr[constraint + 1]) - first
    best, least, start, tried = int64(-1), np.inf, draw(state, size), 0
    near = int64(layout.cell_ptr[layout.cell_row[cause]]) if cause >= 0 else 0
    beside = int64(layout.cell_ptr[layout.cell_row[cause] + 1]) - near if cause >= 0 else 0
    for place in range(-beside, size):
        cell = near - place - 1 if place < 0 else (start + place) % size
        if place >= 0 and not wide:
            cell = int64(constraints.cells[first + cell])
        elif place >= 0 and not has(layout.slot_bits[layout.cell_slot[cell]], 2 * constraint):
            continue
        progress = -price(layout, state, cell, len(layout.slot_bits) - 1, int64(CONSTRAINTS))
        progress -= network_price(layout.network, state, cell, int64(-1))
        if progress > 0 and cell != cause and _can_flip(layout, state, cell):
            cost = _penalty_price(layout, state, costs, cell)
            cost = cost / progress if cost > 0 else cost
            if cost < least:
                best, least = cell, cost
            tried += place >= 0
            if tried == _CANDIDATES:
                break
    return best


@helper
def _follow_up(layout: Layout, state: State, last: int, cause: int) -> int:
    """The next cell of a clause that the `last` removal began to clear, or -1."""
    network = layout.network
    clause = -1 if state.present[last] else _clause_to_clear(layout, state, last)
    if clause >= 0:
        for entry in range(network.clause_ptr[clause], network.clause_ptr[clause + 1]):
            cell = int64(network.clause_cells[entry])
            if cell != cause and state.present[cell] and _can_flip(layout, state, cell):
                return cell
    return -1


@helper
def _first_flip(layout: Layout, state: State, costs: Costs, sweep: Sweep, attempt: int) -> int:
    """An edit to undo, or a new one that looks like a gain; otherwise -1."""
    cell = int64(sweep.active[attempt - 1 if sweep.chain == 1 else draw(state, len(sweep.active))])
    if not _can_flip(layout, state, cell):
        return -1
    if state.present[cell] != layout.original[cell]:
        return cell
    return -1 if sweep.only_loses or sweep.chain == 1 or _penalty_price(layout, state, costs, cell) >= 0 else cell


@kernel
def descend(
    layout: Layout,
    penalties: Penalties,
    constraints: HardConstraints,
    state: State,
    costs: Costs,
    sweep: Sweep,
    best: Record,
) -> None:
    """Meet every constraint greedily. Then, over and over: flip a cell, meet them again, and keep that or go back."""
    stop = state.totals[WORK] + sweep.work
    for attempt in range(sweep.tries + 1):
        state.totals[WORK] += 5
        if attempt and (state.totals[WORK] >= stop or state.totals[UNMET]):
            break
        cause = _first_flip(layout, state, costs, sweep, attempt) if attempt else -1
        if attempt and cause < 0:
            continue
        room, allowed = (sweep.chain, sweep.noise * _uphill(state)) if attempt else (len(best.trail), np.inf)
        cell, steps, change, undoing, retries = cause, 0, 0.0, False, 0 if attempt else _RETRIES
        # One loop both makes and undoes a move, so that `flip` and `settle` are compiled into it once.
        while True:
            if cell < 0 and not undoing and state.totals[UNMET] and steps < room:
                cell = _follow_up(layout, state, int64(best.trail[steps - 1]), cause) if steps else -1
                cell = cell if cell >= 0 else _remedy(layout, constraints, state, costs, cause)
                if cell < 0 and retries:
                    retries -= 1
                    continue
            undoing |= cell < 0 and attempt > 0 and (state.totals[UNMET] > 0 or change >= allowed)
            if undoing and steps:
                steps -= 1
                cell = int64(best.trail[steps])
            if cell < 0:
                break
            change += flip(layout, state, costs, cell)
            if not undoing:
                best.trail[steps] = cell
                steps += 1
            if not undoing or not steps:
                change += settle(layout, penalties, constraints, state, costs)[1]
            cell = -1
        _keep_if_best(state, best)


@helper
def _keep_if_best(state: State, best: Record) -> None:
    effects, edits = state.totals[EFFECTS] + state.paid[0], state.totals[EDITS]
    if not state.totals[UNMET] and (effects < best.score[0] or (effects == best.score[0] and edits < best.score[1])):
        best.score[0], best.score[1] = effects, edits
        for cell in range(len(state.present)):
            best.present[cell] = state.present[cell]
        state.totals[WORK] += len(state.present) >> 5
