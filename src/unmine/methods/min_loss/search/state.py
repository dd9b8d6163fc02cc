"""The search's state, and how a flip changes it.

Each penalty has a *margin*, which is negative once its side effect occurs, and a smooth cost of that margin. Each
counter has two *prices*, the cost of one row fewer and of one row more, so that a flip is priced by summing them.
"""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.network import Network, truth, unsigned
from unmine.methods.min_loss.model.reduced import HardConstraints, Layout, Penalties
from unmine.model.arrays import Floats, Ints, Mask, Words
from unmine.runtime.kernels import ONE, ZERO, helper, int64, lowest_bit, popcount, summing

EFFECTS, EDITS, UNMET, WORK, TOUCHED = range(5)
"""Places in `State.totals`."""
CONSTRAINTS, PENALTIES = range(2)
_DENSE = 6
"""From so many bits, summing a whole word under its mask is faster than visiting each."""


class State(NamedTuple):
    present: Mask
    absent: Ints
    """Each row's absent slots, packed from its first cell on."""
    absent_count: Ints
    counts: Ints
    touched: Ints
    marked: Mask
    less: Floats
    more: Floats
    last_price: Floats
    """What each cell cost the penalties when it was last priced; NaN if its row has changed since."""
    itemset_terms: Floats
    """For each counter's penalty: its cost, its two prices and its side effects."""
    rule_terms: Floats
    """For each rule penalty: its cost, its two prices, their factor on the antecedent, and its side effects."""
    constraint_costs: Floats
    excess: Floats
    """How far each constraint is from being met, in rows."""
    supply: Ints
    """The present cells of each clause of the network."""
    missing: Ints
    """The false clauses of each conjunction."""
    move: Ints
    """Room for the cells of one move."""
    paid: Floats
    """The prices of the edited cells, in one element."""
    totals: Ints
    random: Words


class Costs(NamedTuple):
    """What the search minimises for now."""

    curve: Floats
    """The cost of each margin, in rows, centred on a margin of 0."""
    step: float
    """The extra cost of a negative margin."""
    emphasis: Floats
    """A factor on the penalties of each counter's itemset."""
    edit: float
    multiplier: Floats
    """Each constraint's price where it is just met."""
    width: Floats
    """The excess at which that price doubles. 0 makes it 1 wherever the constraint is unmet, and 0 elsewhere."""
    allowance: Floats
    """The rows by which each may be exceeded at no cost; if negative, those that it must have to spare."""


def fresh_state(
    layout: Layout, penalties: Penalties, constraints: HardConstraints, counts: Ints, present: Mask, seed: Words
) -> State:
    """With no costs or prices yet."""
    size, (supply, missing) = len(counts), truth(layout.network, present)
    state = State(
        present=present.copy(),
        absent=layout.cell_slot[np.lexsort((present, layout.cell_row))],
        absent_count=unsigned(np.bincount(layout.cell_row[~present], minlength=len(layout.least))),
        counts=counts.copy(),
        touched=unsigned(np.zeros(size + 1, np.int32)),
        marked=np.zeros(size, np.bool_),
        less=np.zeros(size),
        more=np.zeros(size),
        last_price=np.full(len(present), np.nan),
        itemset_terms=np.zeros((size, 4)),
        rule_terms=np.zeros((len(penalties.whole), 5)),
        constraint_costs=np.zeros(len(constraints.keep)),
        excess=np.zeros(len(constraints.keep)),
        supply=supply,
        missing=missing,
        move=np.zeros(2 + int(np.diff(layout.network.clause_ptr).max(initial=0)), np.int64),
        paid=layout.price[present != layout.original].sum(keepdims=True) * layout.scale,
        totals=np.zeros(5, np.int64),
        random=seed,
    )
    state.totals[EDITS] = (present != layout.original).sum()
    return state


@helper
def draw(state: State, below: int) -> int:
    """A random number from 0 up to `below`, by SplitMix64."""
    state.random[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state.random[0] ^ (state.random[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int64(((mixed >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))


@helper
def _unblocked(layout: Layout, state: State, row: int, word: int, bits: np.uint64, skip: int) -> np.uint64:
    """Less the counters that the row lacks through an absent item other than `skip`."""
    first = layout.cell_ptr[row]
    for place in range(first, first + state.absent_count[row]):
        if state.absent[place] != skip:
            bits &= ~layout.slot_bits[state.absent[place], word]
    return bits


@helper
def price(layout: Layout, state: State, cell: int, without: int, kind: int) -> float:
    """The estimated cost of flipping a cell, to the `CONSTRAINTS` or to the `PENALTIES`.

    In an exchange within one row, the slot `without` is taken to be absent.
    """
    row, slot = layout.cell_row[cell], layout.cell_slot[cell]
    prices = state.less if state.present[cell] else state.more
    mine, other, group = layout.slot_bits[slot], layout.slot_bits[without], 2 * layout.row_class[row] + kind
    first, last = layout.word_ptr[group], layout.word_ptr[group + 1]
    total, work = 0.0, 4 + last - first
    for entry in range(first, last):
        word = layout.word_index[entry]
        bits = layout.word_bits[entry] & mine[word] & ~other[word]
        if bits != ZERO:
            bits = _unblocked(layout, state, row, word, bits, slot)
            total += _masked_sum(prices[word * 64 :], bits)
            work += 6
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
    total, removing = 0.0, state.present[cell]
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


@helper
def _flip_in_network(layout: Layout, state: State, cell: int) -> None:
    network, step = layout.network, -1 if state.present[cell] else 1
    for entry in range(network.cell_ptr[cell], network.cell_ptr[cell + 1]):
        clause = network.cell_clauses[entry]
        state.supply[clause] += step
        state.totals[WORK] += 8
        if state.supply[clause] == (step > 0):
            conjunction = network.conjunction[clause]
            state.missing[conjunction] -= step
            if state.missing[conjunction] == (step < 0):
                counter = network.counter[conjunction]
                state.counts[counter] += step * layout.scale * network.weight[conjunction]
                state.touched[state.totals[TOUCHED]] = counter
                state.totals[TOUCHED] += not state.marked[counter]
                state.marked[counter] = True


@summing
def _masked_sum(values: Floats, bits: np.uint64) -> float:
    total = 0.0
    if popcount(bits) >= _DENSE:
        for place in range(64):
            value = values[place]
            total += value if bits & (ONE << np.uint64(place)) else 0.0
        return total
    while bits != ZERO:
        total += values[np.uint64(lowest_bit(bits))]
        bits &= bits - ONE
    return total


@helper
def flip(layout: Layout, state: State, costs: Costs, cell: int) -> float:
    """Change a cell and its counters; `settle` must follow. Returns the change in the cost of edits."""
    row, slot = layout.cell_row[cell], layout.cell_slot[cell]
    change = -layout.scale if state.present[cell] else layout.scale
    mine, touched = layout.slot_bits[slot], state.totals[TOUCHED]
    first, last = layout.word_ptr[2 * layout.row_class[row]], layout.word_ptr[2 * layout.row_class[row] + 2]
    for entry in range(first, last):
        word = layout.word_index[entry]
        bits = layout.word_bits[entry] & mine[word]
        if bits != ZERO:
            bits = _unblocked(layout, state, row, word, bits, slot)
        while bits != ZERO:
            counter = np.uint64(word * 64 + lowest_bit(bits))
            state.counts[counter] += change
            state.touched[np.uint64(touched)] = counter
            touched += not state.marked[counter]
            state.marked[counter] = True
            bits &= bits - ONE
    state.totals[WORK] += 16 + last - first + 2 * (touched - state.totals[TOUCHED])
    state.totals[TOUCHED] = touched
    _flip_in_network(layout, state, cell)
    _record(layout, state, cell)
    edits = -1 if state.present[cell] == layout.original[cell] else 1
    state.totals[EDITS] += edits
    state.paid[0] += edits * layout.scale * layout.price[cell]
    return float(edits * (costs.edit + layout.scale * layout.price[cell]))


@helper
def _record(layout: Layout, state: State, cell: int) -> None:
    row = layout.cell_row[cell]
    state.present[cell] = not state.present[cell]
    for other in range(layout.cell_ptr[row], layout.cell_ptr[row + 1]):
        state.last_price[other] = np.nan
    first, size = int64(layout.cell_ptr[row]), int64(state.absent_count[row])
    if state.present[cell]:
        place = first
        while state.absent[place] != layout.cell_slot[cell]:
            place += 1
        state.absent[place], state.absent_count[row] = state.absent[first + size - 1], size - 1
    else:
        state.absent[first + size], state.absent_count[row] = layout.cell_slot[cell], size + 1


@helper
def settle(
    layout: Layout, penalties: Penalties, constraints: HardConstraints, state: State, costs: Costs
) -> tuple[float, float]:
    """Bring costs and prices up to date. Returns the change in cost, for the constraints and for the penalties."""
    to_constraints, to_penalties, unit, work, effects = 0.0, 0.0, 1.0 / layout.scale, 0, 0.0
    touched = state.touched[: state.totals[TOUCHED]]
    for counter in touched:
        if counter < 64 * layout.constraint_words:
            to_constraints += _settle_constraint(constraints, state, costs, counter >> 1, unit)
            work += 20
            continue
        if penalties.weight[counter] != 0:
            cost, bad = _settle_itemsets(penalties, state, costs, counter, unit)
            to_penalties, effects = to_penalties + cost, effects + bad
        first, last = int64(penalties.whole_ptr[counter]), int64(penalties.whole_ptr[counter + 1])
        more = int64(penalties.left_ptr[counter + 1]) - int64(penalties.left_ptr[counter])
        for place in range(first, last + more):
            rule = place if place < last else int64(penalties.by_left[penalties.left_ptr[counter] + place - last])
            if place < last or not state.marked[penalties.whole[rule]]:
                cost, bad = _settle_rules(penalties, state, costs, rule, unit)
                to_penalties, effects = to_penalties + cost, effects + bad
                work += 8
        work += 6 + more
    for counter in touched:
        state.marked[counter] = False
    state.totals[TOUCHED] = 0
    state.totals[WORK] += work
    state.totals[EFFECTS] += int64(effects)
    return to_constraints, to_penalties


@helper
def _margin(whole: int, left: int, count: int, numerator: int, denominator: int, keep: bool) -> tuple[float, float]:
    """The margin of a pattern that should stay minable, or unminable; and how the antecedent's count moves it.

    The second figure is relative to the whole's count. The sign of the first is exact.
    """
    support, confidence = float(whole - count), (whole * denominator - left * numerator) / denominator
    if not keep:
        support, confidence = support + 1, (whole * denominator - left * numerator + 1) / denominator
    spare, factor = (support, 0.0) if support <= confidence else (confidence, -numerator / denominator)
    return (spare if keep else -spare), factor


@helper
def _costs_around(costs: Costs, margin: float, weight: float) -> tuple[float, float, float]:
    """A penalty's cost, and how that changes if its pattern loses a row, or gains one."""
    middle = len(costs.curve) >> 1
    place = min(max(margin + middle, 1.0), len(costs.curve) - 3.0)
    index = np.uint64(int64(place))
    part, curve = place - index, costs.curve
    a, b, c, d = curve[index - ONE], curve[index], curve[index + ONE], curve[index + ONE + ONE]
    below = a + part * (b - a) + (costs.step if margin < 1 else 0.0)
    here = b + part * (c - b) + (costs.step if margin < 0 else 0.0)
    above = c + part * (d - c) + (costs.step if margin < -1 else 0.0)
    if weight > 0:
        return weight * here, weight * (below - here), weight * (above - here)
    return -weight * here, weight * (here - above), weight * (here - below)


@helper
def _settle_itemsets(
    penalties: Penalties, state: State, costs: Costs, counter: int, unit: float
) -> tuple[float, float]:
    """Returns the change in cost and in side effects."""
    weight, spare = penalties.weight[counter], state.counts[counter] - penalties.min_count
    margin = spare if weight > 0 else -1 - spare
    cost, less, more = _costs_around(costs, margin * unit, weight * costs.emphasis[counter])
    terms, bad = state.itemset_terms, abs(weight) if margin < 0 else 0.0
    change, effects = cost - terms[counter, 0], bad - terms[counter, 3]
    state.less[counter] += less - terms[counter, 1]
    state.more[counter] += more - terms[counter, 2]
    terms[counter, 0], terms[counter, 1], terms[counter, 2], terms[counter, 3] = cost, less, more, bad
    return change, effects


@helper
def _settle_rules(penalties: Penalties, state: State, costs: Costs, index: int, unit: float) -> tuple[float, float]:
    """Returns the change in cost and in side effects."""
    rule = np.uint64(index)
    whole, left, weight = penalties.whole[rule], penalties.left[rule], penalties.rule_weight[rule]
    margin, factor = _margin(
        state.counts[whole],
        state.counts[left],
        penalties.min_count,
        penalties.numerator,
        penalties.denominator,
        weight > 0,
    )
    cost, less, more = _costs_around(costs, margin * unit, weight * costs.emphasis[whole])
    terms, bad = state.rule_terms, abs(weight) if margin < 0 else 0.0
    change, effects = cost - terms[rule, 0], bad - terms[rule, 4]
    state.less[whole] += less - terms[rule, 1]
    state.more[whole] += more - terms[rule, 2]
    state.less[left] += factor * less - terms[rule, 3] * terms[rule, 1]
    state.more[left] += factor * more - terms[rule, 3] * terms[rule, 2]
    terms[rule, 0], terms[rule, 1], terms[rule, 2], terms[rule, 3], terms[rule, 4] = cost, less, more, factor, bad
    return change, effects


@helper
def _settle_constraint(constraints: HardConstraints, state: State, costs: Costs, constraint: int, unit: float) -> float:
    whole, left, keep = state.counts[2 * constraint], state.counts[2 * constraint + 1], constraints.keep[constraint]
    margin, factor = _margin(
        whole,
        left,
        constraints.count[constraint],
        constraints.numerator[constraint],
        constraints.denominator[constraint],
        keep,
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
