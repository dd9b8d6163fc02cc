"""Choosing each sequence's options by prices.

A side effect is a step in a path's count. The search smooths that step, and sharpens it again pass by pass, so that
the data first settles which paths to give up, and then the rest are fitted in exactly. Each demand has a multiplier,
which follows its excess. In a pass every sequence in turn takes the options that pay best at the current prices.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.paths.model import ABOVE, BELOW, EDIT_COST, Demands, Model
from unmine.methods.min_loss.paths.options import Effects, Options, Rows, Workspace, arrange, find_flips
from unmine.methods.min_loss.search.restarts import Budget
from unmine.model.arrays import Floats, Ints, Mask, reserve
from unmine.patterns.sequences.counting import below, next_random
from unmine.runtime import progress
from unmine.runtime.kernels import helper, int64, kernel
from unmine.runtime.threads import in_parallel

_LANES = 2
"""Searches side by side. It is fixed, so that the result does not depend on the number of cores."""
_STEEPEST = 1.5
"""The logarithm of the most that a price can exceed its multiplier."""
_MOST_ROUNDS = 30
"""Of passes in which the multipliers rise, at the start and at the end."""


@dataclass(frozen=True)
class Tuning:
    widest: float = 0.3
    """The width of the smoothed step at the start, as a share of the secrets' mean excess."""
    narrowest: float = 0.3
    """And at the end, in sequences."""
    caution: tuple[float, float] = (2.0, 3.0)
    """How fast a path's price falls as it has more to spare. Each run draws its own."""
    hope: float = 1.5
    """And as it is further lost."""
    give: float = 0.05
    """The share of a demand's first excess over which its price changes by a factor of e."""
    fewest_passes: int = 12
    most_passes: int = 300
    """Or fewer, if the sequences are fewer."""
    share: float = 0.8
    """Of the budget that is left, what a run may use before its last passes."""
    work_a_flip: float = 1.5
    """In the units of `Effort`."""


TUNING = Tuning()


class Choice(NamedTuple):
    """The options that are taken, and all that follows from them."""

    chosen: Mask
    flips: Ints
    """Each row's, where `Rows` has its nodes."""
    flip_counts: Ints
    counts: Ints
    demand_counts: Ints
    multipliers: Floats


class _Market(NamedTuple):
    sides: Ints
    table: Floats
    """By side and count: what a counter pays to lose a row."""
    scales: Floats
    """For each demand; 0 makes its price a step."""
    prices: Floats
    """By flip."""
    saved: Floats
    covers: Ints
    """How many of the picks have each flip. One that any has costs nothing more, and its price is `saved`."""
    picks: Ints
    fresh: Ints
    before: Ints


class _Arrays(NamedTuple):
    rows: Rows
    options: Options
    effects: Effects
    costs: Floats
    demands: Demands


class Outcome(NamedTuple):
    unmet: int
    side_effects: float
    """With the edits' own cost."""
    chosen: Mask
    work: float


def search(model: Model, budget: Budget, random: np.random.Generator, bound: int = 0) -> Outcome:
    """The best of as many runs as the budget allows. It stops at the `bound`."""
    best, idle = None, 0
    while best is None or (
        budget.used < 0.6 and idle < budget.effort.patience and (best.unmet or best.side_effects >= bound + 1)
    ):
        work = TUNING.share * budget.effort.total * (1 - budget.used)
        outcomes = list(in_parallel(lambda each: _Run(model, each).run(work, budget), random.spawn(_LANES)))  # noqa: B023
        budget.spent += max(each.work for each in outcomes)
        found = min(outcomes, key=lambda each: each[:2])
        idle = (
            0
            if best is None or (found.unmet, int(found.side_effects)) < (best.unmet, int(best.side_effects))
            else idle + 1
        )
        best = min(best or found, found, key=lambda each: each[:2])
    return best


def final_places(model: Model, chosen: Mask) -> Ints:
    """Each event's step once the chosen options are applied, or -1."""
    places = model.sequences.steps.copy()
    _place_all(model.rows, model.options, chosen, model.workspace(), np.empty(len(chosen), np.int64), places)
    return places


class _Run:
    def __init__(self, model: Model, random: np.random.Generator) -> None:
        self._model, self._random, self._work = model, random, 0.0
        self._arrays = _Arrays(model.rows, model.options, model.effects, model.costs, model.demands)
        nodes, demands, options = len(model.counts), len(model.demand_counts), len(model.costs)
        self._choice = Choice(
            np.zeros(options, np.bool_),
            reserve(len(model.rows.nodes)),
            np.zeros(len(model.sequences), np.int64),
            model.counts.copy(),
            model.demand_counts.copy(),
            np.full(demands, EDIT_COST),
        )
        self._needs = self._excess().clip(0)
        size = min(int(model.counts.max()) + len(model.sequences), 8 * model.threshold + int(self._needs.sum())) + 2
        self._market = _Market(
            model.sides,
            np.zeros((3, size)),
            1 + TUNING.give * self._needs,
            *np.zeros((2, 2 * nodes)),
            np.zeros(2 * nodes, np.int32),
            np.empty(options + 1, np.int64),
            np.empty(nodes, np.int32),
            np.empty((demands, 2), np.int64),
        )  # type: ignore[call-arg]
        self._caution = random.uniform(*TUNING.caution)
        self._space = model.workspace()

    def run(self, work: float, budget: Budget) -> Outcome:
        multipliers, scales = self._choice.multipliers, self._market.scales
        widest = max(1.0, TUNING.widest * self._needs[self._needs > 0].mean()) * self._random.uniform(0.7, 1.4)
        for _ in range(_MOST_ROUNDS):
            if (wanting := self._pass(widest) > scales).any():
                multipliers[wanting] *= 5
            else:
                break
        passes = min(TUNING.most_passes, 2 * TUNING.fewest_passes + len(self._model.sequences))
        used, done, phase = budget.used, 0, 0.0
        while phase < 1:
            excess = self._pass(widest * (TUNING.narrowest / widest) ** phase)
            multipliers[:] = (multipliers * np.exp((excess / scales).clip(-0.5, 0.5))).clip(EDIT_COST / 2, 1e9)
            done += 1
            spent = (budget.used - used) / max(1e-9, 0.9 - used) if budget.seconds else self._work / max(1, work)
            phase = min(max(spent, done / passes), done / TUNING.fewest_passes)
            progress.report("Hiding", phase)
        return self._finished()

    def _finished(self) -> Outcome:
        """Meet every demand exactly, and then let go of any option that is not needed."""
        choice, model = self._choice, self._model
        self._market.scales[:] = 0
        for _ in range(_MOST_ROUNDS):
            if not (unmet := self._excess() > 0).any():
                break
            choice.multipliers[unmet] *= 2
            self._pass(TUNING.narrowest)
        choice.multipliers[:] = 1e9
        for _ in range(2):
            self._pass(TUNING.narrowest)
        is_frequent = choice.counts >= model.threshold
        crossed = np.where(is_frequent, model.sides == BELOW, model.sides == ABOVE).sum()
        loss = float(crossed + model.costs[choice.chosen].sum())
        return Outcome(int(self._excess().clip(0).sum()), loss, choice.chosen, self._work)

    def _excess(self) -> Ints:
        found = np.empty(len(self._choice.demand_counts), np.int64)
        _all_excess(self._model.demands, self._choice.demand_counts, found)
        return found

    def _pass(self, width: float) -> Ints:
        """Returns each demand's excess."""
        table = self._market.table
        spare = np.arange(table.shape[1]) - self._model.threshold
        near = 1 + np.abs(spare) / width
        table[ABOVE] = near ** -np.where(spare > 0, self._caution, TUNING.hope) / (1 + width)
        table[BELOW] = -(near ** -np.where(spare < 0, self._caution, TUNING.hope)) / (1 + width)
        rows, seed = len(self._model.sequences), int(self._random.integers(2**62))
        order = np.roll(np.arange(rows), self._random.integers(rows))
        flips = _visit_all(self._arrays, self._choice, self._market, self._space, order, seed)
        self._work += TUNING.work_a_flip * flips + _PASS_WORK
        return self._excess()


_PASS_WORK = 100_000
_ROW_WORK, _OPTION_WORK, _MATCH_WORK = 400, 10, 3
"""What a pass, a visit, a look at an option and matching a node cost, against reading one flip."""


@helper
def _excess(demands: Demands, counts: Ints, demand: int) -> int:
    needed = -(-demands.ratios[demand, 0] * counts[demand, 1] // demands.ratios[demand, 1])
    if demands.keep[demand]:
        return int64(max(demands.limits[demand], needed) - counts[demand, 0])
    return int64(counts[demand, 0] - max(demands.limits[demand], needed - 1))


@kernel
def _all_excess(demands: Demands, counts: Ints, found: Ints) -> None:
    for demand in range(len(found)):
        found[demand] = _excess(demands, counts, demand)


@kernel
def _visit_all(arrays: _Arrays, choice: Choice, market: _Market, space: Workspace, order: Ints, seed: int) -> int:
    """Returns the work done."""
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
def _reprice(choice: Choice, market: _Market, node: int) -> None:
    at = np.uint32(node)
    side, count = np.uint32(market.sides[at]), min(max(choice.counts[at], 0), market.table.shape[1] - 2)
    market.prices[np.uint32(2 * node)] = market.table[side, np.uint32(count)]
    market.prices[np.uint32(2 * node + 1)] = -market.table[side, np.uint32(count + 1)]


@kernel
def _apply(demands: Demands, own: Ints, flips: Ints, sign: int, choice: Choice, market: _Market) -> None:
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
def _price_demands(demands: Demands, own: Ints, choice: Choice, market: _Market) -> None:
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
def _respond(arrays: _Arrays, row: int, state: np.uint64, choice: Choice, market: _Market, space: Workspace) -> int:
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
def _propose(arrays: _Arrays, first: int, end: int, size: int, state: np.uint64, market: _Market) -> tuple[int, int]:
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
def _cover(effects: Effects, option: int, sign: int, market: _Market) -> int:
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
def _cheapest(arrays: _Arrays, first: int, end: int, prices: Floats) -> tuple[int, int]:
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
def _place_all(rows: Rows, options: Options, chosen: Mask, space: Workspace, picks: Ints, places: Ints) -> None:
    for row in range(len(options.row_ptr) - 1):
        size = 0
        for option in range(options.row_ptr[row], options.row_ptr[row + 1]):
            if chosen[option]:
                picks[size], size = option, size + 1
        if size:
            arrange(rows.data, options, row, picks[:size], space)
            for event in range(rows.data.indptr[row], rows.data.indptr[row + 1]):
                places[event] = space.places[event - rows.data.indptr[row]]
