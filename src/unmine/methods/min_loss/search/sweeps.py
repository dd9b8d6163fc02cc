"""The compiled local search. It runs for a given amount of work, so its result never depends on a clock.

It is one kernel, with one loop that makes and undoes every kind of move, so that each helper is compiled into it once.
"""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.reduced import HardConstraints, Layout, Penalties
from unmine.methods.min_loss.search.flips import flip, reprice, settle
from unmine.methods.min_loss.search.moves import can_flip, estimate, follow_up, gather, partner, penalty_price, remedy
from unmine.methods.min_loss.search.state import CURSOR, EDITS, EFFECTS, UNMET, WORK, Costs, State, draw
from unmine.model.arrays import Floats, Ints, Mask
from unmine.runtime.kernels import bare, helper, int64, kernel

SET, ANNEAL, DESCEND, UNDO = range(4)
"""The kinds of sweep.

- Flip the cells, which are on the trail too.
- Flip and exchange cells. The constraints are only prices here, and may end slightly unmet.
- Meet every constraint greedily. Then, over and over: flip a cell, meet them again, and keep that or go back.
- The same, but only undo edits, each by itself.
"""
_FINE, _STEEPEST = 1 << 20, 14
"""The steps of a uniform draw, and the most that its logarithm can fall."""
_CHAIN = 6
"""The most flips in one move of a descent."""
_RETRIES = 30
"""A constraint that has no remedy must not keep the greedy pass from the others."""


class Limit(NamedTuple):
    work: int
    tries: int


class Sweep(NamedTuple):
    """How long, and where, to search."""

    kind: int
    cells: Ints
    """They are tried in turn, from where the last sweep stopped."""
    least: Limit = Limit(0, 0)
    """It stops once it has reached both of these, or either of the `most`."""
    most: Limit = Limit(0, 0)
    noise: float = 0.0
    only_loses: bool = False
    updates: int = 1
    """Annealing does all that so many times, and updates the multipliers after each."""
    lag: int = 1
    """Rules are settled after so many moves. If that is over 1, a move is judged by its prices alone."""


class Pace(NamedTuple):
    """How the multipliers follow the constraints' excess."""

    gain: float
    least_factor: float
    most_factor: float
    lowest: float
    damping: float


class Record(NamedTuple):
    """The best state so far that meets every constraint."""

    present: Mask
    score: Floats
    """Its side effects plus the prices paid, and its edits."""


@kernel
def run_sweep(
    parts: tuple[Layout, Penalties, HardConstraints, State], given: Costs, sweep: Sweep, pace: Pace, best: Record
) -> None:
    (layout, penalties, constraints, state), costs = bare(parts), bare(given)
    kind, cells, totals, trail = sweep.kind, sweep.cells, state.totals, state.trail
    strict = kind >= DESCEND
    for update in range(sweep.updates):
        reprice(layout, penalties, state, costs, update == 0)
        start, moves = totals[WORK], 0
        for attempt in range(sweep.most.tries + 1):
            size, cause, allowed, room, retries = 0, int64(-1), np.inf, 4 * state.cells, int64(_RETRIES)
            size += len(cells) * (kind == SET)
            if attempt:
                totals[WORK] += 5 if strict else 15
                limit = sweep.least.work if attempt > sweep.least.tries else sweep.most.work
                if totals[WORK] - start >= limit or (strict and totals[UNMET]):
                    break
                totals[CURSOR] = totals[CURSOR] + 1 if totals[CURSOR] + 1 < len(cells) else 0
                cause, room, retries = int64(cells[totals[CURSOR]]), 1 if kind == UNDO else _CHAIN, 0
                size, allowed = _propose(layout, state, costs, kind, sweep.only_loses, sweep.noise, cause)
                if not size:
                    continue
            done, change, undoing, moves = int64(0), 0.0, False, moves + 1 if attempt else 0
            while True:
                while done < size:
                    if done and kind == ANNEAL and not undoing and not can_flip(layout, state, trail[done]):
                        size = done
                        break
                    change += flip(layout, penalties, state, costs, trail[done])
                    done += 1
                to_constraints, to_rules = settle(layout, penalties, constraints, state, costs, moves % sweep.lag > 0)
                change += to_rules if strict else to_rules + to_constraints
                if undoing:
                    break
                if strict and totals[UNMET] and size < room:
                    cell = follow_up(layout, state, trail[size - 1], cause) if size else -1
                    cell = cell if cell >= 0 else remedy(layout, constraints, state, costs, cause)
                    if cell >= 0 or retries:
                        trail[size], size, retries = cell, size + (cell >= 0), retries - (cell < 0)
                        continue
                if not attempt or sweep.lag > 1 or (change < allowed and not (strict and totals[UNMET])):
                    break
                done, undoing = 0, True
            if kind == DESCEND:
                _keep_if_best(state, best)
        for constraint in range(state.constraints if kind == ANNEAL else 0):
            excess = state.excess[constraint]
            foreseen = excess + pace.damping * (excess - state.last_excess[constraint])
            factor = 1 + pace.gain * min(max(foreseen, min(excess, 0.0)), max(excess, 0.0)) / costs.width[constraint]
            state.last_excess[constraint] = excess
            raised = costs.multiplier[constraint] * min(max(factor, pace.least_factor), pace.most_factor)
            costs.multiplier[constraint] = min(max(raised, pace.lowest), costs.highest[constraint])


@helper
def _propose(
    layout: Layout, state: State, costs: Costs, kind: int, only_loses: bool, noise: float, cell: int
) -> tuple[int, float]:
    """Put a move that starts at this cell on the trail. Returns its flips, if any, and the most that it may cost."""
    other = partner(layout, state, cell) if kind == ANNEAL else -1
    if other < 0 and not can_flip(layout, state, cell):
        return 0, 0.0
    total, size, state.trail[0] = -np.inf, 1.0, cell
    if kind == ANNEAL:
        # Noise is relative to the size of the prices, because those differ among secrets by orders of magnitude.
        total, size = estimate(layout, state, costs, only_loses, cell, other)
    elif state.present[cell] == layout.original[cell]:  # A new edit must look like a gain.
        size *= kind == DESCEND and not only_loses and penalty_price(layout, state, costs, cell) < 0
    if not size or total > _STEEPEST * noise * size:
        return 0, 0.0
    allowed = -noise * size * np.log((draw(state.random, int64(_FINE)) + 1) / _FINE)
    if total >= allowed:
        return 0, 0.0
    return (gather(layout, state, cell, other) if kind == ANNEAL else 1), allowed


@helper
def _keep_if_best(state: State, best: Record) -> None:
    effects, edits = state.totals[EFFECTS] + state.paid[0], state.totals[EDITS]
    if not state.totals[UNMET] and (effects < best.score[0] or (effects == best.score[0] and edits < best.score[1])):
        best.score[0], best.score[1] = effects, edits
        for cell in range(state.cells):
            best.present[cell] = state.present[cell]
        state.totals[WORK] += state.cells >> 5
