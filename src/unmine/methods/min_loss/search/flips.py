"""Flipping a cell, and bringing the counts, costs and prices up to date."""

import numpy as np

from unmine.methods.min_loss.model.reduced import HardConstraints, Layout, Penalties
from unmine.methods.min_loss.search.prices import moved
from unmine.methods.min_loss.search.state import (
    COST,
    EDITS,
    EFFECTS,
    FACTOR,
    LESS,
    MARGIN,
    MORE,
    TERMS,
    TOUCHED,
    UNMET,
    WORK,
    WORTH,
    Costs,
    Curve,
    State,
)
from unmine.runtime.kernels import ONE, ZERO, helper, int64, lowest_bit, popcount


@helper
def _touch(state: State, counter: int, touched: int) -> int:
    """List a counter for `settle`, after so many others. Returns how many there are now."""
    state.touched[touched] = counter
    touched += not state.marked[counter]
    state.marked[counter] = True
    return touched


@helper
def _place(middle: int, spare: int, unit: float, is_ghost: bool) -> int:
    """Where an itemset with so many baskets to spare is in `Curve.by_count`, with a place before it and two after."""
    return int64(min(max((spare + 0.5) * unit + middle, 1.0), 2 * middle - 3.0)) + 2 * middle * is_ghost


@helper
def reprice(layout: Layout, penalties: Penalties, state: State, costs: Costs, afresh: bool) -> None:
    """Take up new multipliers, or `afresh` new costs of every kind; `settle` must follow."""
    touched, table, unit, effects = state.totals[TOUCHED], costs.curve.by_count, 1.0 / layout.scale, 0.0
    for constraint in range(state.constraints):
        touched = _touch(state, 2 * constraint, touched)
    for counter in range(64 * layout.constraint_words, state.counters if afresh else 0):
        weight, spare = penalties.weight[counter], state.counts[counter] - penalties.min_count
        worth, place = abs(weight) * costs.emphasis[counter], _place(costs.curve.middle, spare, unit, weight < 0)
        state.worth[counter] = worth
        state.less[counter] = worth * (table[place - 1] - table[place])
        state.more[counter] = worth * (table[place + 1] - table[place])
        effects += abs(weight) * ((spare < 0) == (weight > 0))
        for rule in range(int64(penalties.whole_ptr[counter]), int64(penalties.whole_ptr[counter + 1])):
            for term in range(WORTH):
                state.rule_terms[TERMS * rule + term] = 0
            state.rule_terms[TERMS * rule + WORTH] = penalties.rule_weight[rule] * costs.emphasis[counter]
            touched = _touch(state, counter, touched)
    state.totals[TOUCHED] = touched
    if afresh:
        state.totals[EFFECTS] = int64(effects)
        state.totals[WORK] += 4 * state.counters


@helper
def flip(layout: Layout, penalties: Penalties, state: State, costs: Costs, cell: int) -> float:
    """Change a cell and its counters; `settle` must follow. Returns the change in the cost of itemsets and edits."""
    row, step = int64(layout.cell_row[cell]), -1 if state.present[cell] else 1
    group, change, unit = 2 * int64(layout.row_class[row]), step * layout.scale, 1.0 / layout.scale
    first, last = int64(layout.word_ptr[group]), int64(layout.word_ptr[group + 2])
    touched, table, cost, work = state.totals[TOUCHED], costs.curve.by_count, 0.0, 16 + last - first
    for entry in range(first, last):
        bits, word = moved(layout, state, cell, entry), int64(layout.word_index[entry])
        is_constraint = word < layout.constraint_words
        work += 4 * popcount(bits)
        while bits != ZERO:
            counter = 64 * word + lowest_bit(bits)
            bits &= bits - ONE
            lower = state.counts[counter] + min(change, 0) - penalties.min_count
            state.counts[counter] += change
            if is_constraint or state.has_rules:
                touched = _touch(state, counter, touched)
            if state.has_itemsets and not is_constraint:
                weight, worth = penalties.weight[counter], step * float(state.worth[counter])
                place = _place(costs.curve.middle, lower, unit, weight < 0)
                rise = table[place + 1] - table[place]
                state.less[counter] += worth * (table[place] - table[place - 1] - rise)
                state.more[counter] += worth * (table[place + 2] - table[place + 1] - rise)
                cost += worth * rise
                if np.uint64(lower + layout.scale) < np.uint64(layout.scale):  # It crosses the threshold.
                    state.totals[EFFECTS] -= step * int64(weight)
    state.totals[TOUCHED] = touched
    state.totals[WORK] += work
    _flip_in_network(layout, state, cell, int64(step))
    _flip_in_row(layout, state, cell, row)
    edits = -1 if state.present[cell] == layout.original[cell] else 1
    state.totals[EDITS] += edits
    state.paid[0] += edits * layout.scale * layout.price[cell]
    return float(cost + edits * (costs.edit + layout.scale * layout.price[cell]))


@helper
def _flip_in_network(layout: Layout, state: State, cell: int, step: int) -> None:
    network = layout.network
    for entry in range(int64(network.cell_ptr[cell]), int64(network.cell_ptr[cell + 1])):
        clause = network.cell_clauses[entry]
        state.supply[clause] += step
        state.totals[WORK] += 8
        if state.supply[clause] == (step > 0):
            conjunction = network.conjunction[clause]
            state.missing[conjunction] -= step
            if state.missing[conjunction] == (step < 0):
                counter = int64(network.counter[conjunction])
                state.counts[counter] += step * layout.scale * network.weight[conjunction]
                state.totals[TOUCHED] = _touch(state, counter, state.totals[TOUCHED])


@helper
def _flip_in_row(layout: Layout, state: State, cell: int, row: int) -> None:
    first, size = int64(layout.cell_ptr[row]), int64(state.absent_count[row])
    state.present[cell] = not state.present[cell]
    for other in range(first, int64(layout.cell_ptr[row + 1])):
        state.last_price[other] = np.nan
    if state.present[cell]:
        place = first
        while state.absent[place] != layout.cell_slot[cell]:
            place += 1
        state.absent[place], state.absent_count[row] = state.absent[first + size - 1], size - 1
    else:
        state.absent[first + size], state.absent_count[row] = layout.cell_slot[cell], size + 1


@helper
def settle(
    layout: Layout, penalties: Penalties, constraints: HardConstraints, state: State, costs: Costs, waits: bool
) -> tuple[float, float]:
    """Update the touched constraints, and the rules unless they wait. Returns the change in the cost of each."""
    to_constraints, to_rules, unit, work, waiting = 0.0, 0.0, 1.0 / layout.scale, 0, 0
    for index in range(state.totals[TOUCHED]):
        counter = int64(state.touched[index])
        if counter < 64 * layout.constraint_words:
            to_constraints += _settle_constraint(constraints, state, costs, counter >> 1, unit)
            state.marked[counter] = False
            work += 20
            continue
        state.touched[waiting] = counter
        waiting += 1
        if waits:
            continue
        first, last = int64(penalties.whole_ptr[counter]), int64(penalties.whole_ptr[counter + 1])
        lefts = int64(penalties.left_ptr[counter])
        end = last + int64(penalties.left_ptr[counter + 1]) - lefts
        for place in range(first, end):
            rule = place if place < last else int64(penalties.by_left[lefts + place - last])
            if place < last or not state.marked[penalties.whole[rule]]:
                to_rules += _settle_rule(penalties, state, costs.curve, rule, unit)
                work += 8
        work += 4 + end - last
    for index in range(0 if waits else waiting):
        state.marked[state.touched[index]] = False
    state.totals[TOUCHED] = waiting if waits else 0
    state.totals[WORK] += work + waiting
    return to_constraints, to_rules


@helper
def _margin(whole: int, left: int, count: int, numerator: int, denominator: int, keep: bool) -> tuple[float, float]:
    """The margin of a pattern that should stay minable, or unminable; and how the antecedent's count moves it.

    The second figure is relative to the whole's count. The sign of the first is exact.
    """
    part = 1.0 / denominator
    support = float(whole - count + (not keep))
    confidence = (whole * denominator - left * numerator + (not keep)) * part
    return min(support, confidence) * (2 * keep - 1), (support > confidence) * (-numerator * part)


@helper
def _settle_rule(penalties: Penalties, state: State, curve: Curve, rule: int, unit: float) -> float:
    """Returns the change in cost."""
    whole, left, terms, at = penalties.whole[rule], penalties.left[rule], state.rule_terms, TERMS * rule
    worth, counts = float(terms[at + WORTH]), state.counts
    margin, factor = _margin(
        counts[whole], counts[left], penalties.min_count, penalties.numerator, penalties.denominator, worth > 0
    )
    margin *= unit
    place = min(max(margin + curve.middle, 1.0), 2 * curve.middle - 2.0)
    index = int64(place)
    part, smooth = place - index, curve.smooth
    a, b, c, d = smooth[index - 1], smooth[index], smooth[index + 1], smooth[index + 2]
    here = b + part * (c - b) + curve.step * (margin < 0)
    below = abs(worth) * (a + part * (b - a) + curve.step * (margin < 1) - here)
    above = abs(worth) * (c + part * (d - c) + curve.step * (margin < -1) - here)
    less, more = (below, above) if worth > 0 else (above, below)
    cost, old = np.float32(abs(worth) * here), terms[at + COST]
    if (margin < 0) != (terms[at + MARGIN] < 0):
        state.totals[EFFECTS] += int64(abs(penalties.rule_weight[rule])) * (1 if margin < 0 else -1)
    state.less[whole] += less - terms[at + LESS]
    state.more[whole] += more - terms[at + MORE]
    state.less[left] += factor * less - terms[at + FACTOR] * terms[at + LESS]
    state.more[left] += factor * more - terms[at + FACTOR] * terms[at + MORE]
    terms[at + COST], terms[at + LESS], terms[at + MORE] = cost, less, more
    terms[at + FACTOR], terms[at + MARGIN] = factor, margin
    return float(cost - old)


@helper
def _settle_constraint(constraints: HardConstraints, state: State, costs: Costs, constraint: int, unit: float) -> float:
    whole, left, keep = state.counts[2 * constraint], state.counts[2 * constraint + 1], constraints.keep[constraint]
    margin, factor = _margin(
        whole,
        left,
        constraints.count[constraint],
        constraints.numerator[constraint],
        constraints.denominator[constraint],
        bool(keep),
    )
    own = constraints.unit[constraint]
    excess, width, toward = (
        (-margin * own - costs.allowance[constraint]) * unit,
        costs.width[constraint],
        1.0 if keep else -1.0,
    )
    cost = _lagrangian(excess, width) * costs.multiplier[constraint]
    less = _lagrangian(excess + toward, width) * costs.multiplier[constraint] - cost
    more = _lagrangian(excess - toward, width) * costs.multiplier[constraint] - cost
    change, less, more = cost - state.constraint_costs[constraint], less * own, more * own
    state.totals[UNMET] += int64(excess > 0) - int64(state.excess[constraint] > 0)
    state.excess[constraint] = excess
    state.less[2 * constraint], state.less[2 * constraint + 1] = less, factor * less
    state.more[2 * constraint], state.more[2 * constraint + 1] = more, factor * more
    state.constraint_costs[constraint] = cost
    return float(change)


@helper
def _lagrangian(excess: float, width: float) -> float:
    """An augmented Lagrangian's, or with no width the plain excess."""
    over = max(excess + width, 0.0)
    return over * over / (2 * width) if width > 0 else over + (over > 0) * 0.01
