"""The compiled local searches. Each runs for a given amount of work, so its result never depends on a clock."""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.reduced import Duties, Guards, Layout
from unmine.methods.min_loss.search.state import (
    DUTIES,
    EDITS,
    EFFECTS,
    GUARDS,
    TOUCHED,
    UNMET,
    WORK,
    Costs,
    State,
    draw,
    flip,
    price,
    settle,
)
from unmine.model.arrays import Ints, Mask
from unmine.runtime.kernels import helper, int64, kernel

_FINE = 1 << 20
_FAR, _SECOND_LOOK = 0.08, 30
"""A cell that was last too dear by this share of its prices is priced again in only one of so many tries."""
_CANDIDATES = 16
"""Cells priced for each remedy."""


class Plan(NamedTuple):
    """How long, and where, to search."""

    work: int
    tries: int
    noise: float
    active: Ints
    """The cells to try."""
    only_loses: bool
    chain: int = 6
    """The most flips in one move of `mend`. With 1 it takes the cells in order, and only undoes edits."""


class Record(NamedTuple):
    """The best state so far that meets every duty."""

    present: Mask
    score: Ints
    """Its side effects and edits."""
    trail: Ints
    """Room for the flips of one move."""


@kernel
def move_to(layout: Layout, guards: Guards, duties: Duties, state: State, costs: Costs, present: Mask) -> None:
    """Set the cells, and work out every cost and price afresh."""
    for cell in range(len(present)):
        if present[cell] != state.present[cell]:
            flip(layout, state, costs, cell)
    size = 0
    for counter in range(len(state.counts)):
        if counter < 2 * len(duties.keep) or counter >= 64 * layout.duty_words:
            state.touched[size], state.marked[counter] = counter, True
            size += 1
    state.totals[TOUCHED] = size
    settle(layout, guards, duties, state, costs)


@helper
def _can_flip(layout: Layout, state: State, cell: int) -> bool:
    row = layout.cell_row[cell]
    held = int64(layout.cell_ptr[row + 1]) - int64(layout.cell_ptr[row]) - int64(state.absent_count[row])
    return bool(not state.present[cell] or held > layout.least[row])


@helper
def _edit_price(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    return costs.edit if state.present[cell] == layout.original[cell] else -costs.edit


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
def _allowance(layout: Layout, state: State, costs: Costs, plan: Plan, cell: int, other: int) -> float:
    """The most that this move may cost, or -1 if its prices say that it would cost more.

    Noise is relative to the size of the prices, because those differ among secrets by orders of magnitude.
    """
    estimate, size, remembered = 0.0, 0.0, 0.0
    for step in range(4):
        kind, second = step >> 1, step & 1
        if step == 2:
            if plan.only_loses and other < 0 and estimate > 0 and state.present[cell]:
                return -1.0
            # Most cells are far too dear, and the dearest take longest to price.
            if estimate + remembered > _FAR * (size + abs(remembered)) and draw(state, int64(_SECOND_LOOK)):
                return -1.0
        if second and other < 0:
            continue
        which = other if second else cell
        without = int64(layout.cell_slot[cell]) if second else len(layout.slot_bits) - 1
        part = price(layout, state, which, without, kind)
        if kind == DUTIES:
            part += _edit_price(layout, state, costs, which)
            remembered += state.last_price[which]
        elif not second:
            state.last_price[cell] = part
        estimate, size = estimate + part, size + abs(part)
    allowed = plan.noise * size * _uphill(state)
    return allowed if estimate < allowed else -1.0


@kernel
def anneal(layout: Layout, guards: Guards, duties: Duties, state: State, costs: Costs, plan: Plan) -> None:
    """Flip and exchange cells at random. The duties are only prices here, and may end slightly unmet."""
    stop = state.totals[WORK] + plan.work
    for _ in range(plan.tries):
        state.totals[WORK] += 20
        if state.totals[WORK] >= stop:
            break
        cell = int64(plan.active[draw(state, len(plan.active))])
        other = _partner(layout, state, cell)
        if other < 0 and not _can_flip(layout, state, cell):
            continue
        allowed = _allowance(layout, state, costs, plan, cell, other)
        for _attempt in range(2 if allowed >= 0 else 0):  # The second undoes the first.
            change = 0.0
            for side in range(1 + (other >= 0)):
                change += flip(layout, state, costs, other if side else cell)
            to_duties, to_guards = settle(layout, guards, duties, state, costs)
            if change + to_duties + to_guards < allowed:
                break


@helper
def _guard_price(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    guards = price(layout, state, cell, len(layout.slot_bits) - 1, int64(GUARDS))
    return guards + _edit_price(layout, state, costs, cell)


@helper
def _remedy(layout: Layout, duties: Duties, state: State, costs: Costs, cause: int) -> int:
    """Of some cells that bring an unmet duty closer, the one that costs least for its progress; -1 if none does.

    The flip that was the `cause` is never taken back, and the other cells of its row are always tried.
    """
    duty = draw(state, len(duties.keep))
    while state.excess[duty] <= 0:
        duty = duty + 1 if duty + 1 < len(duties.keep) else 0
    first = int64(duties.cell_ptr[duty])
    size = int64(duties.cell_ptr[duty + 1]) - first
    best, least, start, tried = int64(-1), np.inf, draw(state, size), 0
    near = int64(layout.cell_ptr[layout.cell_row[cause]]) if cause >= 0 else 0
    beside = int64(layout.cell_ptr[layout.cell_row[cause] + 1]) - near if cause >= 0 else 0
    for place in range(-beside, size):
        cell = near - place - 1 if place < 0 else int64(duties.cells[first + (start + place) % size])
        progress = -price(layout, state, cell, len(layout.slot_bits) - 1, int64(DUTIES))
        if progress > 0 and cell != cause and _can_flip(layout, state, cell):
            cost = _guard_price(layout, state, costs, cell)
            cost = cost / progress if cost > 0 else cost
            if cost < least:
                best, least = cell, cost
            tried += place >= 0
            if tried == _CANDIDATES:
                break
    return best


@helper
def _first_flip(layout: Layout, state: State, costs: Costs, plan: Plan, attempt: int) -> int:
    """An edit to undo, or a new one that looks like a gain; otherwise -1."""
    cell = int64(plan.active[attempt - 1 if plan.chain == 1 else draw(state, len(plan.active))])
    if not _can_flip(layout, state, cell):
        return -1
    if state.present[cell] != layout.original[cell]:
        return cell
    return -1 if plan.only_loses or plan.chain == 1 or _guard_price(layout, state, costs, cell) >= 0 else cell


@kernel
def mend(layout: Layout, guards: Guards, duties: Duties, state: State, costs: Costs, plan: Plan, best: Record) -> None:
    """Meet every duty greedily. Then, over and over: flip a cell, meet them again, and keep that or go back."""
    stop = state.totals[WORK] + plan.work
    for attempt in range(plan.tries + 1):
        state.totals[WORK] += 5
        if attempt and (state.totals[WORK] >= stop or state.totals[UNMET]):
            break
        cause = _first_flip(layout, state, costs, plan, attempt) if attempt else -1
        if attempt and cause < 0:
            continue
        room, allowed = (plan.chain, plan.noise * _uphill(state)) if attempt else (len(best.trail), np.inf)
        cell, steps, change, undoing = cause, 0, 0.0, False
        # One loop both makes and undoes a move, so that `flip` and `settle` are compiled into it once.
        while True:
            if cell < 0 and not undoing and state.totals[UNMET] and steps < room:
                cell = _remedy(layout, duties, state, costs, cause)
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
                change += settle(layout, guards, duties, state, costs)[1]
            cell = -1
        _keep_if_best(state, best)


@helper
def _keep_if_best(state: State, best: Record) -> None:
    effects, edits = state.totals[EFFECTS], state.totals[EDITS]
    if not state.totals[UNMET] and (effects < best.score[0] or (effects == best.score[0] and edits < best.score[1])):
        best.score[0], best.score[1] = effects, edits
        for cell in range(len(state.present)):
            best.present[cell] = state.present[cell]
        state.totals[WORK] += len(state.present) >> 5
