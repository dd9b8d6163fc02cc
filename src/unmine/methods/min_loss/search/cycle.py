"""One cycle of the local search: anneal while the costs sharpen, then meet the duties exactly.

A cycle runs through a *phase* from 0 to 1. At 0 a guard's cost is nearly linear in its deficit, over as many rows
as the secrets must lose, so the search sees which whole groups of patterns can be saved. At 1 it is nearly a step.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.levels import alike_order, coarsen
from unmine.methods.min_loss.search.moves import Plan, Record, anneal, mend, move_to
from unmine.methods.min_loss.search.state import EDITS, EFFECTS, UNMET, WORK, Costs, fresh_state
from unmine.model.arrays import Floats, Ints, Mask

_ANNEAL_SHARE = 0.85
_UPDATES = 3
"""Of the multipliers, in each stage."""
_MENDS = 5
_MOST_SWEEPS = 700
"""Tries for each cell in a cycle: a small model is done long before its work runs out."""
_LEAST_WORK = 1200
"""For each cell in a cycle: a large model needs that much, whatever the effort."""
_CALL_WORK = 40_000
"""What a kernel call costs in Python."""
_FEWEST_ROWS = 300
"""In a coarse level."""
_EDIT_COST = 1e-3
_NONE = 2**62


@dataclass(frozen=True, eq=False)
class Terrain:
    """A model, and what every cycle on it shares."""

    model: Model
    need: Floats
    """The rows that each duty was from being met before any edit, at least 1."""
    seed: int

    @cached_property
    def order(self) -> Ints:
        return alike_order(self.model.layout, np.random.default_rng(self.seed))

    @cached_property
    def depth(self) -> float:
        """A typical need, leaning to the larger ones."""
        return max(2.0, float(np.sqrt(np.mean(self.need**2))))


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to run a cycle."""

    present: Mask
    work: float
    phase: float = 0.0
    """Where it starts."""
    stages: int = 25
    multipliers: Floats | None = None
    rows: Mask | None = None
    """Only these may change."""
    tilt: Floats | float = 0.0
    """The log of a factor on each counter's guards. It fades, leaving the search in another basin."""
    insist: Mask | None = None
    """The counters whose guards gain weight for as long as they fail."""


@dataclass(frozen=True, eq=False)
class Outcome:
    present: Mask
    score: tuple[int, int, int]
    """Unmet duties, side effects in the model, and edits."""
    work: int = 0
    multipliers: dict[float, Floats] = field(default_factory=dict)
    """As they stood at each phase."""


class _Walker:
    """A state on one level of a model."""

    def __init__(self, terrain: Terrain, present: Mask, random: np.random.Generator, step: int = 1) -> None:
        self.model, self.step = terrain.model, step
        self.level = level = coarsen(self.model.layout, terrain.order, step)
        self._parts = (level.layout, self.model.guards, self.model.duties)
        start, seed = self.model.present[level.cells], random.bit_generator.random_raw(1)
        self.state = fresh_state(*self._parts, self.model.counts, start, seed)
        self._flat = np.ones(len(self.model.counts))
        move_to(*self._parts, self.state, self.strict(np.zeros(5), 0.0, 0.0), present[level.cells])

    @property
    def present(self) -> Mask:
        """For the whole model."""
        return self.level.spread(self.state.present, self.model.present)

    @property
    def failing(self) -> Mask:
        marked = self.state.itemset_terms[:, -1] > 0
        marked[self.model.guards.whole[self.state.rule_terms[:, -1] > 0]] = True
        return marked

    def curve(self, tail: float, barrier: float, power: float) -> Floats:
        """A guard's cost by its margin. Its slope falls exponentially with spare rows, and as a power of a deficit."""
        span = int(self.model.reach.max()) // self.step + 4
        margins = np.arange(span, -span - 1, -1.0) * self.step
        slopes = np.where(margins > 0, np.exp(-np.abs(margins) / barrier), (1 + np.abs(margins) / tail) ** -power)
        curve: Floats = (np.cumsum(slopes) - slopes)[::-1] * (self.step / (tail + barrier))
        return curve

    def strict(self, curve: Floats, step: float, edit: float) -> Costs:
        """Costs under which duties are met or not, with no price between."""
        duties = len(self.model.duties.keep)
        return Costs(curve, step, self._flat, edit, np.ones(duties), np.zeros(duties))

    def anneal(self, costs: Costs, plan: Plan) -> None:
        self._reprice(costs)
        anneal(*self._parts, self.state, costs, plan)

    def mend(self, costs: Costs, plan: Plan, best: Record) -> None:
        self._reprice(costs)
        mend(*self._parts, self.state, costs, plan, best)

    def _reprice(self, costs: Costs) -> None:
        move_to(*self._parts, self.state, costs, self.state.present)
        self.state.totals[WORK] += _CALL_WORK

    def plan(self, recipe: Recipe, share: float, noise: float, only_loses: bool) -> Plan:
        cells = np.arange(len(self.state.present))
        active = cells if recipe.rows is None else cells[recipe.rows[self.level.layout.cell_row]]
        return Plan(
            int(max(recipe.work, len(active) * _LEAST_WORK) * share),
            int(len(active) * _MOST_SWEEPS * share),
            noise,
            active,
            only_loses,
        )

    def record(self) -> Record:
        cells = len(self.state.present)
        return Record(self.state.present.copy(), np.full(2, _NONE), np.empty(4 * cells + 8, np.int64))

    def outcome(self, best: Record, work: int = 0, multipliers: dict[float, Floats] | None = None) -> Outcome:
        unmet, effects, edits, spent = self.state.totals[[UNMET, EFFECTS, EDITS, WORK]].tolist()
        if best.score[0] == _NONE:
            return Outcome(self.state.present, (unmet, effects, edits), work + spent, multipliers or {})
        return Outcome(best.present, (0, int(best.score[0]), int(best.score[1])), work + spent, multipliers or {})


def _between(first: float, last: float, part: float) -> float:
    return float(first * (last / first) ** part)


def run_cycle(terrain: Terrain, recipe: Recipe, seed: int) -> Outcome:
    random, only_loses = np.random.default_rng(seed), terrain.model.only_loses
    multipliers = np.full(len(terrain.need), 1e-3) if recipe.multipliers is None else recipe.multipliers
    walker, spent, history, stress = None, 0, {}, np.zeros(len(terrain.model.counts))
    for stage, phase in enumerate(np.linspace(recipe.phase, 1, recipe.stages).tolist()):
        tail = _between(max(1.0, 0.35 * terrain.depth), 1.0, phase)
        barrier = _between(0.5 * terrain.depth, 0.5, phase)
        coarsest = 1 if phase > 0.8 or recipe.rows is not None else min(barrier / 2, len(terrain.order) / _FEWEST_ROWS)
        step = 1 << int(np.log2(max(1, coarsest)))
        if walker is None or walker.step != step:
            spent += int(walker.state.totals[WORK]) if walker else 0
            walker = _Walker(terrain, walker.present if walker else recipe.present, random, step)
        costs = walker.strict(walker.curve(tail, barrier, 1 + phase / 2), 0.0, step * _EDIT_COST / (tail + barrier))
        costs = costs._replace(width=np.maximum(10, terrain.need * _between(0.1, 0.01, phase) / step))
        tilt = recipe.tilt * max(0.0, 1 - stage / (0.6 * recipe.stages))
        plan = walker.plan(recipe, _ANNEAL_SHARE / recipe.stages / _UPDATES, _between(0.1, 0.005, phase), only_loses)
        for _ in range(_UPDATES):
            walker.anneal(costs._replace(multiplier=multipliers * step, emphasis=np.exp(tilt + stress)), plan)
            if recipe.insist is not None:
                stress += 0.25 * (walker.failing & recipe.insist)
            multipliers = (multipliers * (1 + 0.7 * walker.state.excess / costs.width).clip(0.5, 3)).clip(1e-7, 1e5)
        history[phase] = multipliers
    assert walker is not None
    best, curve = walker.record(), walker.curve(2.0, 0.7, 1.0)
    for part in np.linspace(0, 1, _MENDS).tolist():
        plan = walker.plan(recipe, (1 - _ANNEAL_SHARE) / _MENDS, 0.05 * (1.01 - part), only_loses)
        walker.mend(walker.strict(curve, _between(0.15, 1.5, part), _EDIT_COST / 3), plan, best)
    return walker.outcome(best, spent, history)


def undo_needless(terrain: Terrain) -> Outcome:
    """Take back, in random order, every edit that can go without breaking a duty or adding a side effect."""
    random = np.random.default_rng(terrain.seed)
    walker = _Walker(terrain, terrain.model.present, random)
    order, edits = random.permutation(len(terrain.model.present)), _NONE
    # A record that cannot be beaten spares copying the state after every undo.
    unused = walker.record()._replace(score=np.full(2, -1))
    while walker.state.totals[EDITS] < edits:
        edits = walker.state.totals[EDITS]
        walker.mend(walker.strict(np.zeros(5), 1.0, 0.5), Plan(_NONE, len(order), 0.0, order, False, 1), unused)
    return walker.outcome(walker.record())


def failing(terrain: Terrain, present: Mask) -> Mask:
    """Marks the counters that have a failed guard."""
    return _Walker(terrain, present, np.random.default_rng(0)).failing


def standing(terrain: Terrain) -> Outcome:
    """The model's own start, scored."""
    walker = _Walker(terrain, terrain.model.present, np.random.default_rng(0))
    return walker.outcome(walker.record())
