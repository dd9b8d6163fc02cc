"""The kernels of one pass of the search, in which each sequence in turn takes the options that pay best.

A *flip* is a sequence's losing or gaining one path. Its number is twice the path's node, plus 1 for a gain.
"""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.paths.model import Demands
from unmine.methods.min_loss.paths.options import Effects, Options, Rows, Workspace, arrange, find_flips
from unmine.model.arrays import Floats, Ints, Mask
from unmine.patterns.sequences.counting import below, next_random
from unmine.runtime.kernels import helper, int64, kernel

_STEEPEST = 1.5
"""The logarithm of the most that a price can exceed its multiplier."""
_ROW_WORK, _OPTION_WORK, _MATCH_WORK = 400, 10, 3
"""What a visit, a look at an option and matching a node cost, against reading one flip."""


class Choice(NamedTuple):
    """The options that are taken, and all that follows from them."""

    chosen: Mask
    flips: Ints
    """Each row's, where `Rows` has its nodes."""
    flip_counts: Ints
    counts: Ints
    demand_counts: Ints
    multipliers: Floats


class Market(NamedTuple):
    """The current prices, and room for the kernels to work in."""

    sides: Ints
    table: Floats
    """By side and count: what a counter pays to lose a row."""
    scales: Floats
    """For each demand, the excess over which its price changes by a factor of e. 0 makes the price a step."""
    prices: Floats
    """The price of each flip."""
    saved: Floats
    covers: Ints
    """How many of the picks have each flip. One that any has costs nothing more, and its price is `saved`."""
    picks: Ints
    """The options that are proposed for the current row."""
    fresh: Ints
    """The flips of the `picks`."""
    before: Ints
    """Each demand's two counts, before a row's flips are applied."""


class ModelArrays(NamedTuple):
    """The `Model`, as kernels take it."""

    rows: Rows
    options: Options
    effects: Effects
    costs: Floats
    demands: Demands


@helper
def _excess(demands: Demands, counts: Ints, demand: int) -> int:
    """By how many rows a demand is not met."""
    needed = -(-demands.ratios[demand, 0] * counts[demand, 1] // demands.ratios[demand, 1])
    if demands.keep[demand]:
        return int64(max(demands.limits[demand], needed) - counts[demand, 0])
    return int64(counts[demand, 0] - max(demands.limits[demand], needed - 1))


@kernel
def fill_excess(demands: Demands, counts: Ints, found: Ints) -> None:
    for demand in range(len(found)):
        found[demand] = _excess(demands, counts, demand)


@kernel
def visit_rows(arrays: ModelArrays, choice: Choice, market: Market, space: Workspace, order: Ints, seed: int) -> int:
    """Let each row choose its options again, in this `order`. Returns the work done."""
    state, work, demands = np.uint64(seed), int64(0), arrays.demands
    for node in range(len(choice.counts)):
        _reprice(choice, market, node)
    for row in order:
        own = demands.of_row[demands.row_ptr[row] : demands.row_ptr[row + 1]]
        flips = choice.flips[arrays.rows.node_ptr[row] :]
        _apply(demands, own, flips[: choice.flip_counts[row]], int64(-1), choice, market)
        _price_demands(demands, own, choice, market)
        state = next_random(state)
        work += _ROW_WORK + 6 * choice.flip_counts[row] + _respond(arrays, row, state, choice, market, space)
        for demand in own:
            _reprice(choice, market, demands.nodes[demand, 0])
            _reprice(choice, market, demands.nodes[demand, 1])
        _apply(demands, own, flips[: choice.flip_counts[row]], int64(1), choice, market)
    return work


@helper
def _reprice(choice: Choice, market: Market, node: int) -> None:
    at = np.uint32(node)
    side, count = np.uint32(market.sides[at]), min(max(choice.counts[at], 0), market.table.shape[1] - 2)
    market.prices[np.uint32(2 * node)] = market.table[side, np.uint32(count)]
    market.prices[np.uint32(2 * node + 1)] = -market.table[side, np.uint32(count + 1)]


@kernel
def _apply(demands: Demands, own: Ints, flips: Ints, sign: int, choice: Choice, market: Market) -> None:
    """Add a row's flips to the counts, or take them out."""
    if not len(flips):
        return
    for demand in own:
        for side in range(2):
            market.before[demand, side] = choice.counts[demands.nodes[demand, side]]
    for flip in flips:
        choice.counts[np.uint32(flip >> 1)] += sign * (2 * (flip & 1) - 1)
        _reprice(choice, market, int64(flip >> 1))
    for demand in own:
        for side in range(2):
            choice.demand_counts[demand, side] += (
                choice.counts[demands.nodes[demand, side]] - market.before[demand, side]
            )


@kernel
def _price_demands(demands: Demands, own: Ints, choice: Choice, market: Market) -> None:
    for demand in own:
        excess, keep = _excess(demands, choice.demand_counts, demand), int64(demands.keep[demand])
        mend = _slope(choice.multipliers[demand], market.scales[demand], excess)
        harm = _slope(choice.multipliers[demand], market.scales[demand], excess + 1)
        whole, left = demands.nodes[demand, 0], demands.nodes[demand, 1]
        market.prices[2 * whole + keep] -= mend
        market.prices[2 * whole + 1 - keep] += harm
        share = demands.ratios[demand, 0] / demands.ratios[demand, 1]
        if share * choice.demand_counts[demand, 1] > demands.limits[demand]:  # It is the confidence that counts.
            market.prices[2 * left + keep] += share * (mend if excess > 0 else harm)
            market.prices[2 * left + 1 - keep] -= share * mend


@helper
def _slope(multiplier: float, scale: float, excess: int) -> float:
    """What it is worth to lower this excess by one."""
    if scale == 0:
        return multiplier if excess > 0 else 0.0
    return float(multiplier * np.exp(min((excess - 0.5) / scale, _STEEPEST)))


@kernel
def _respond(arrays: ModelArrays, row: int, state: np.uint64, choice: Choice, market: Market, space: Workspace) -> int:
    """Propose options as if their flips were independent, and take them if they are better in fact."""
    first, end, picks = arrays.options.row_ptr[row], arrays.options.row_ptr[row + 1], market.picks
    flips, old, held = choice.flips[arrays.rows.node_ptr[row] :], 0.0, int64(0)
    for option in range(first, end):
        picks[held] = option
        held += choice.chosen[option]
    for place in range(held):
        old += arrays.costs[picks[place]]
    for flip in flips[: choice.flip_counts[row]]:
        old += market.prices[np.uint32(flip)]
    size, work = _propose(arrays, first, end, held, state, market)
    is_same = size == held
    for option in picks[:size]:
        is_same &= choice.chosen[option]
    if is_same:
        return work
    fresh, new = market.fresh[:0], 0.0
    if size == 1:
        fresh = arrays.effects.flips[arrays.effects.flip_ptr[picks[0]] : arrays.effects.flip_ptr[picks[0] + 1]]
    elif size:
        fresh = market.fresh[: find_flips(arrays.rows, arrays.options, row, picks[:size], space, market.fresh)]
        width = 1 + (arrays.rows.data.steps[arrays.rows.data.indptr[row + 1] - 1] >> 6)
        work += _ROW_WORK + _MATCH_WORK * width * (arrays.rows.node_ptr[row + 1] - arrays.rows.node_ptr[row])
    for place in range(size):
        new += arrays.costs[picks[place]]
    for flip in fresh:
        new += market.prices[np.uint32(flip)]
    if new < old:
        for option in range(first, end):
            choice.chosen[option] = False
        for option in picks[:size]:
            choice.chosen[option] = True
        for place in range(len(fresh)):
            flips[place] = fresh[place]
        choice.flip_counts[row] = len(fresh)
    return work


@kernel
def _propose(arrays: ModelArrays, first: int, end: int, size: int, state: np.uint64, market: Market) -> tuple[int, int]:
    """Change the first `size` picks: start afresh, drop one, or try to replace each. Returns the size and work."""
    picks, effects, work, way = market.picks, arrays.effects, int64(0), below(state, 10)
    if size > 1:
        other = below(next_random(state), size)
        picks[other], picks[size - 1] = picks[size - 1], picks[other]
        if way == 0:
            return size - 1, work
    size = int64(0) if way < 3 else size
    for option in picks[:size]:
        work += _cover(effects, option, int64(1), market)
    for turn in range(size - 1, -1 - (size == 0), -1):
        if turn >= 0:
            work += _cover(effects, picks[turn], int64(-1), market)
            size -= 1
            picks[turn] = picks[size]
        while True:
            best, looked = _cheapest(arrays, first, end, market.prices)
            work += looked
            if best < 0:
                break
            picks[size], size = best, size + 1
            work += _cover(effects, best, int64(1), market)
    for option in picks[:size]:
        work += _cover(effects, option, int64(-1), market)
    return size, work


@kernel
def _cover(effects: Effects, option: int, sign: int, market: Market) -> int:
    """Make an option's flips free for the other picks or, with a negative `sign`, undo that. Returns the work."""
    prices, saved, covers = market.prices, market.saved, market.covers
    flips = effects.flips[effects.flip_ptr[option] : effects.flip_ptr[option + 1]]
    if sign > 0:
        for flip in flips:
            at = np.uint32(flip)
            saved[at] += prices[at]
            prices[at] = 0.0
            covers[at] += 1
    else:
        for flip in flips:
            at = np.uint32(flip)
            covers[at] -= 1
            prices[at] = back = saved[at] * (covers[at] == 0)
            saved[at] -= back
    return 2 * len(flips)


@kernel
def _cheapest(arrays: ModelArrays, first: int, end: int, prices: Floats) -> tuple[int, int]:
    """The option that gains most, if any does. Only a head can gain much, so a sum ends as soon as it is too dear."""
    (flip_ptr, flips, heads), best, least, work = arrays.effects, int64(-1), 0.0, _OPTION_WORK * (end - first)
    for option in range(first, end):
        cost, place, stop = arrays.costs[option], flip_ptr[option] + heads[option], flip_ptr[option + 1]
        for head in range(flip_ptr[option], place):
            cost += prices[np.uint32(flips[np.uint32(head)])]
        while cost < least and place + 4 <= stop:
            one = prices[np.uint32(flips[np.uint32(place)])] + prices[np.uint32(flips[np.uint32(place + 1)])]
            cost += one + (
                prices[np.uint32(flips[np.uint32(place + 2)])] + prices[np.uint32(flips[np.uint32(place + 3)])]
            )
            place += 4
        while cost < least and place < stop:
            cost += prices[np.uint32(flips[np.uint32(place)])]
            place += 1
        work += place - flip_ptr[option]
        if cost < least:
            best, least = option, cost
    return best, work


@kernel
def place_events(rows: Rows, options: Options, chosen: Mask, space: Workspace, picks: Ints, places: Ints) -> None:
    """Fill in each event's step once the chosen options are applied, or -1."""
    for row in range(len(options.row_ptr) - 1):
        size = 0
        for option in range(options.row_ptr[row], options.row_ptr[row + 1]):
            if chosen[option]:
                picks[size], size = option, size + 1
        if size:
            arrange(rows.data, options, row, picks[:size], space)
            for event in range(rows.data.indptr[row], rows.data.indptr[row + 1]):
                places[event] = space.places[event - rows.data.indptr[row]]
