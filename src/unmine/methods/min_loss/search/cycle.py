"""One cycle of the local search: anneal while the costs sharpen, then meet the constraints exactly.

A cycle runs through a *phase* from 0 to 1. At 0 a penalty's cost is nearly linear in its deficit, over as many rows
as the secrets must lose, so the search sees which whole groups of patterns can be saved. At 1 it is nearly a step.
"""

from dataclasses import dataclass, replace

import numpy as np

from unmine.methods.min_loss.search.chain import FLAT, NEVER, Chain, CycleResult
from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.state import EDITS, WORK, Costs
from unmine.methods.min_loss.search.sweeps import ANNEAL, DESCEND, UNDO, Limit, Record, Sweep
from unmine.methods.min_loss.search.tuning import (
    ANNEALING,
    DESCENT,
    LAGRANGIAN,
    SAVING,
    WORK_LIMITS,
    Annealing,
    Ramp,
)
from unmine.model.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class CycleSettings:
    """How to run a cycle."""

    present: Mask
    work: float
    phase: float = 0.0
    """Where it starts."""
    stages: int = ANNEALING.stages
    multipliers: Floats | None = None
    rows: Mask | None = None
    """Only these may change."""
    tilt: Floats | float = 0.0
    """The log of a factor on each counter's penalties. It fades, leaving the search in another basin."""
    insist: Mask | None = None
    """The counters whose penalties gain weight for as long as they fail."""
    slack: int | None = None
    """If given, the most side effects that the cycle may add, whatever that saves in prices."""
    annealing: Annealing = ANNEALING
    """Of which its `share` and `noise` are used."""


def run_cycle(landscape: Landscape, settings: CycleSettings, seed: int) -> CycleResult:
    random, stress = np.random.default_rng(seed), np.zeros(len(landscape.model.counts))
    multipliers = (
        np.full(len(landscape.need), LAGRANGIAN.first) if settings.multipliers is None else settings.multipliers
    )
    chain, spent, history = None, 0, {}
    before = None if settings.slack is None else Chain(landscape, settings.present, random).effects
    # The kernel updates the multipliers by itself, but must stop for each change of stress.
    calls = 1 if before is None and settings.insist is None else LAGRANGIAN.updates
    for stage, phase in enumerate(np.linspace(settings.phase, 1, settings.stages).tolist()):
        step = _coarseness(landscape, phase) if settings.rows is None else 1
        if chain is None or chain.step != step:
            spent += int(chain.state.totals[WORK]) if chain else 0
            chain = Chain(landscape, chain.present if chain else settings.present, random, step)
            turns = chain.turns(random, settings.rows)
        costs = smooth_costs(landscape, chain, phase)._replace(multiplier=multipliers * step)
        tilt = settings.tilt * max(0.0, 1 - stage / (ANNEALING.tilt_lasts * settings.stages))
        limits = _limits(settings, len(turns), settings.annealing.share / settings.stages / LAGRANGIAN.updates)
        noise, only_loses = settings.annealing.noise.at(phase), landscape.model.only_loses
        sweep = Sweep(
            ANNEAL, turns, *limits, noise, only_loses, LAGRANGIAN.updates // calls, _lag(landscape, phase, step)
        )
        for _ in range(calls):
            chain.run(costs._replace(emphasis=np.exp(tilt + stress)) if calls > 1 or np.ndim(tilt) else costs, sweep)
            if settings.insist is not None:
                stress += ANNEALING.stress * ((chain.effects > 0) & settings.insist)
            if before is not None:
                stress = _rationed(chain, before, settings.slack or 0, stress)
        history[phase] = multipliers = costs.multiplier / step
    assert chain is not None
    found = chain.outcome(descend(chain, settings, turns, np.exp(stress)), spent, history)
    if before is None:
        return found
    added = Chain(landscape, found.present, random).effects.sum() - before.sum()
    return replace(found, score=(found.score[0] + int(added > (settings.slack or 0)), *found.score[1:]))


def _limits(settings: CycleSettings, cells: int, share: float) -> tuple[Limit, Limit]:
    """For so much of a cycle."""
    work = max(settings.work, cells * WORK_LIMITS.least) * share
    tries = (int(cells * each * share) for each in (WORK_LIMITS.fewest_tries, WORK_LIMITS.most_tries))
    return Limit(int(work), next(tries)), Limit(int(work * WORK_LIMITS.overrun), next(tries))


def _lag(landscape: Landscape, phase: float, step: int) -> int:
    model = landscape.model
    rules = len(model.penalties.whole) / len(model.counts)
    return max(1, int(min(rules, ANNEALING.lag_of_barrier * _barrier(landscape, phase) / step)))


def _rationed(chain: Chain, before: Floats, slack: int, stress: Floats) -> Floats:
    """Of the penalties that newly fail, the furthest gone are let go while the slack lasts. The rest gain weight."""
    now = chain.effects
    worse = np.flatnonzero(now > before)
    worse = worse[np.argsort(-chain.costs[worse] / (now * np.exp(stress))[worse], kind="stable")]
    fits = np.cumsum((now - before)[worse]) <= slack + (before - now).clip(0).sum()
    changes = np.full(len(stress), -SAVING.relief)
    changes[worse] = np.where(fits, -SAVING.stress, SAVING.stress)
    return np.asarray((stress + changes).clip(SAVING.least_stress))


def _barrier(landscape: Landscape, phase: float) -> float:
    return Ramp(ANNEALING.barrier_of_depth * landscape.depth, ANNEALING.last_barrier).at(phase)


def _coarseness(landscape: Landscape, phase: float) -> int:
    """The rows that one may stand for: a power of two, well within the span over which costs are smooth."""
    most = min(
        _barrier(landscape, phase) / ANNEALING.steps_in_barrier,
        len(landscape.model.layout.least) / ANNEALING.fewest_rows,
    )
    return 1 if phase > ANNEALING.coarse_until else 1 << int(np.log2(max(1, most)))


def smooth_costs(landscape: Landscape, chain: Chain, phase: float) -> Costs:
    tail = Ramp(max(1.0, ANNEALING.tail_of_depth * landscape.depth), 1.0).at(phase)
    barrier, power = _barrier(landscape, phase), 1 + phase * (ANNEALING.last_power - 1)
    costs = chain.strict(chain.curve(tail, barrier, power), 0.0, chain.step * ANNEALING.edit_cost / (tail + barrier))
    width = landscape.need * LAGRANGIAN.width_of_need.at(phase) / chain.step
    return costs._replace(width=np.maximum(LAGRANGIAN.least_width, width), allowance=-chain.model.constraints.headroom)


def descend(chain: Chain, settings: CycleSettings, turns: Ints, emphasis: Floats | None = None) -> Record:
    best, curve = chain.record(), chain.curve(DESCENT.tail, DESCENT.barrier, 1.0)
    if (chain.model.constraints.unit < 1).any():
        chain.meet_greedily(curve)
    limits, only_loses = (
        _limits(settings, len(turns), (1 - settings.annealing.share) / DESCENT.passes),
        chain.model.only_loses,
    )
    for part in np.linspace(0, 1, DESCENT.passes).tolist():
        sweep = Sweep(DESCEND, turns, limits[0]._replace(tries=0), limits[1], DESCENT.noise * (1.01 - part), only_loses)
        costs = chain.strict(curve, DESCENT.step.at(part), DESCENT.edit_cost)
        chain.run(costs if emphasis is None else costs._replace(emphasis=emphasis.clip(1)), sweep, best)
    return best


def undo_needless(landscape: Landscape) -> CycleResult:
    """Take back, in random order, every edit that can go without breaking a constraint or adding a side effect."""
    random = np.random.default_rng(landscape.seed)
    chain = Chain(landscape, landscape.model.present, random)
    chain.settle_for_less()
    order, edits = random.permutation(len(landscape.model.present)), NEVER
    while chain.state.totals[EDITS] < edits:
        edits = chain.state.totals[EDITS]
        chain.run(
            chain.strict(FLAT, 1.0, 0.5), Sweep(UNDO, order, most=Limit(NEVER, len(order)), least=Limit(NEVER, 0))
        )
    return chain.outcome()


def meet_greedily(landscape: Landscape) -> CycleResult:
    """Whatever a greedy pass can meet, with no search."""
    chain = Chain(landscape, landscape.model.present, np.random.default_rng(landscape.seed))
    chain.meet_greedily(FLAT)
    return chain.outcome()


def failing(landscape: Landscape, present: Mask) -> Mask:
    """Marks the counters that have a failed penalty."""
    return Chain(landscape, present, np.random.default_rng(0)).effects > 0


def standing(landscape: Landscape) -> CycleResult:
    """The model's own start, scored."""
    return Chain(landscape, landscape.model.present, np.random.default_rng(0)).outcome()
