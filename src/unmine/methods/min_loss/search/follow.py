"""Editing a part at the prices that earlier parts have found, in one pass and with no cooling.

The counts start where the earlier parts say that they will end. Batch by batch, that forecast is taken out and the
rows' own edits take its place. So the prices stay near their balance, and each row need be looked at only a few times.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.draft import Shift
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.chain import NEVER, Chain
from unmine.methods.min_loss.search.cycle import CycleSettings, descend, smooth_costs
from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.sweeps import ANNEAL, DESCEND, Limit, Sweep
from unmine.methods.min_loss.search.tuning import ANNEALING, DESCENT, LAGRANGIAN
from unmine.model.arrays import Floats, Mask, spans

PHASE, _DEPTH = 0.75, 400.0
"""Those of the costs, which are then smooth over a few rows. So no part chases the noise of its own sample."""
_COOLING = (0.83, 0.91, 1.0)
"""The further passes of the last part, after which nothing can be made up for."""
_BATCHES, _LEAST_ROWS = 48, 100
"""In a pass, and in a batch."""
_TRIES = 3
"""For each cell in a pass."""
_GAIN = 0.15
"""The share by which a multiplier grows after a batch, for an excess of one width."""
_DEBT = 0.05
"""The share of its need that a part may leave to the later ones."""


class Guide(NamedTuple):
    """What the earlier parts found."""

    shift: Shift
    """That a part makes."""
    multipliers: Floats

    @staticmethod
    def mean(latest: "list[Guide]", earlier: "Guide | None") -> "Guide":
        """The shifts of earlier parts fade by half."""
        shifts = [each.shift for each in latest] + ([earlier.shift] * len(latest) if earlier else [])
        multipliers = np.exp(np.log([each.multipliers for each in latest]).mean(axis=0))
        return Guide(Shift(*(np.mean(each, axis=0) for each in zip(*shifts, strict=True))), multipliers)


def follow(landscape: Landscape, guide: Guide, is_exact: bool, seed: int) -> tuple[Mask, Floats]:
    """The cells and the multipliers at the end. If it `is_exact`, the part leaves none of its share to later ones."""
    landscape, model, random = replace(landscape, depth=_DEPTH), landscape.model, np.random.default_rng(seed)
    chain, is_last = Chain(landscape, model.present, random), model.layout.scale == 1
    multipliers = _pass(landscape, chain, PHASE, guide.multipliers, _forecast(model, guide.shift), random)
    for phase in _COOLING if is_last and (chain.state.has_itemsets or chain.state.has_rules) else ():
        _pass(landscape, chain, phase, multipliers, np.zeros(len(model.counts)), random)
    if is_exact or is_last:
        return chain.outcome(descend(chain, CycleSettings(model.present, 0), chain.turns(random))).present, multipliers
    debt = np.where(model.constraints.soft, NEVER, np.floor(_DEBT * landscape.need))
    costs = chain.strict(smooth_costs(landscape, chain, PHASE).curve.smooth, 0.0, DESCENT.edit_cost)
    chain.run(costs._replace(allowance=debt), Sweep(DESCEND, chain.level.cells), chain.record())
    return chain.state.present, multipliers


def _forecast(model: Model, shift: Shift) -> Floats:
    """What is yet to happen to each counter: the usual shift, and whatever more a constraint needs."""
    constraints, forecast = model.constraints, shift.itemsets[model.nodes] * (model.reach > 0).astype(np.float64)
    forecast[: len(shift.constraints)] = shift.constraints
    forecast *= model.layout.scale
    short = (
        constraints.excess(model.counts + np.rint(forecast).astype(np.int64)) + constraints.headroom / constraints.unit
    ).clip(0)
    forecast[: len(shift.constraints) : 2] += np.where(constraints.keep, short, -short)
    return np.asarray(forecast, np.float64)


def _pass(
    landscape: Landscape, chain: Chain, phase: float, multipliers: Floats, forecast: Floats, random: np.random.Generator
) -> Floats:
    """Over the rows in random order, so that no edit follows from a row's place in the file."""
    model, costs = landscape.model, smooth_costs(landscape, chain, phase)
    cell_ptr, rows = model.layout.cell_ptr.astype(np.int64), random.permutation(len(model.layout.least))
    batches = np.array_split(rows, min(_BATCHES, 1 + len(rows) // _LEAST_ROWS))
    foreseen, only_loses = np.zeros(len(forecast), np.int64), model.only_loses
    for done, batch in enumerate(batches, 1):
        left = np.rint(forecast * (1 - done / len(batches))).astype(np.int64)
        chain.state.counts[:] += left - foreseen
        cells, foreseen = random.permutation(spans(cell_ptr[batch], cell_ptr[batch + 1] - cell_ptr[batch])), left
        limit = Limit(NEVER, _TRIES * len(cells))
        sweep = Sweep(ANNEAL, cells, limit, limit, ANNEALING.noise.at(phase), only_loses)
        chain.run(costs._replace(multiplier=multipliers.copy()), sweep)
        factors = (1 + _GAIN * chain.state.excess / costs.width).clip(*LAGRANGIAN.factor_bounds)
        multipliers = (multipliers * factors).clip(LAGRANGIAN.bounds[0], costs.highest)
    return multipliers
