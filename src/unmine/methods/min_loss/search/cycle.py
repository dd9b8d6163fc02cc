"""One cycle of the local search: anneal while the costs sharpen, then meet the constraints exactly.

A cycle runs through a *phase* from 0 to 1. At 0 a penalty's cost is nearly linear in its deficit, over as many rows
as the secrets must lose, so the search sees which whole groups of patterns can be saved. At 1 it is nearly a step.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.levels import alike_order, coarsen
from unmine.methods.min_loss.search.moves import Record, Sweep, anneal, descend, move_to
from unmine.methods.min_loss.search.state import EDITS, EFFECTS, WORK, Costs, fresh_state
from unmine.methods.min_loss.search.tuning import ANNEALING, DESCENT, LAGRANGIAN, SAVING, WORK_LIMITS, Ramp
from unmine.model.arrays import Floats, Ints, Mask
from unmine.model.pattern import Pattern
from unmine.model.views import View

_NONE = 2**62
_FLAT = np.zeros(5)
"""The shortest curve, under which only a side effect itself has a cost."""


@dataclass(frozen=True, eq=False)
class Landscape:
    """A model, and what every cycle on it shares."""

    model: Model
    need: Floats
    """The rows that each constraint was from being met before any edit, at least 1."""
    depth: float
    """A typical secret's need, leaning to the larger ones."""
    seed: int

    @staticmethod
    def of(model: Model, blank: Draft, parts: int = 1) -> "Landscape":
        """For a model that has one of so many like `parts` of the work that `blank` has yet to do."""
        excess = model.constraints.excess(blank.constraint_counts) * model.constraints.unit / parts
        by_group: dict[tuple[Pattern, View, str], float] = defaultdict(lambda: 1.0)
        for each, rows in zip(blank.constraints, excess.tolist(), strict=True):
            key = each.pattern, each.view, each.group_name
            by_group[key] = max(by_group[key], 1.0 if each.keep else rows)
        need = np.array([by_group[each.pattern, each.view, each.group_name] for each in blank.constraints])
        by_view: dict[tuple[Pattern, View], float] = defaultdict(float)
        for (pattern, view, _), rows in by_group.items():
            by_view[pattern, view] += rows * (rows > 1 or view.within is None)
        by_secret = {pattern.items: rows for (pattern, _), rows in sorted(by_view.items(), key=lambda entry: entry[1])}
        depth = float(np.sqrt(np.mean(np.square(list(by_secret.values())))))
        return Landscape(model, need, max(2.0, depth), blank.problem.seed)

    @property
    def size(self) -> float:
        """What the work that a cycle needs grows with: the flips to choose from, and what each can move."""
        model = self.model
        flips = len(model.cells) + len(model.layout.network.cell_clauses) / 8
        return float(np.sqrt(flips * (len(model.counts) + len(model.penalties.whole))))

    @cached_property
    def order(self) -> Ints:
        return alike_order(self.model.layout, np.random.default_rng(self.seed))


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


@dataclass(frozen=True, eq=False)
class CycleResult:
    present: Mask
    score: tuple[int, float, int]
    """Failed constraints, side effects in the model plus the prices paid, and edits."""
    work: int = 0
    multipliers: dict[float, Floats] = field(default_factory=dict)
    """As they stood at each phase."""


class _Chain:
    """A state on one level of a model."""

    def __init__(self, landscape: Landscape, present: Mask, random: np.random.Generator, step: int = 1) -> None:
        self.model, self.step = landscape.model, step
        self.level = level = coarsen(self.model, landscape.order, step)
        self._parts = (level.layout, self.model.penalties, self.model.constraints)
        start, seed = self.model.present[level.cells], random.bit_generator.random_raw(1)
        self.state = fresh_state(*self._parts, level.counts, start, seed)
        self._flat = np.ones(len(self.model.counts))
        self.allowance = np.zeros(len(self.model.constraints.keep))
        self._failures: int | None = None
        move_to(*self._parts, self.state, self.strict(_FLAT, 0.0, 0.0), present[level.cells])

    @property
    def present(self) -> Mask:
        """For the whole model."""
        return self.level.spread(self.state.present, self.model.present)

    def by_counter(self, term: int) -> Floats:
        """The cost (0) or the side effects (-1) of each counter's penalties."""
        of_rules = np.bincount(self.model.penalties.whole, self.state.rule_terms[:, term], len(self._flat))
        return self.state.itemset_terms[:, term] + of_rules

    @property
    def failing(self) -> Mask:
        return self.by_counter(-1) > 0

    def curve(self, tail: float, barrier: float, power: float) -> Floats:
        """A penalty's cost by margin. Its slope falls exponentially with spare rows, and as a power of a deficit."""
        span = int(self.model.reach.max()) // self.step + 4
        margins = np.arange(span, -span - 1, -1.0) * self.step
        slopes = np.where(margins > 0, np.exp(-np.abs(margins) / barrier), (1 + np.abs(margins) / tail) ** -power)
        curve: Floats = (np.cumsum(slopes) - slopes)[::-1] * (self.step / (tail + barrier))
        return curve

    def strict(self, curve: Floats, step: float, edit: float) -> Costs:
        """Costs under which constraints are met or not, with no price between."""
        priority = self.model.constraints.priority
        return Costs(curve, step, self._flat, edit, priority, np.zeros(len(priority)), self.allowance)

    def settle_for_less(self) -> None:
        """From now on a weighted sum that is not met need only get no worse."""
        constraints = self.model.constraints
        excess = constraints.excess(self.state.counts) * constraints.unit
        self.allowance = np.where(constraints.unit < 1, excess.clip(0), 0.0)
        self._failures = constraints.failures(self.state.counts)

    def meet_greedily(self, curve: Floats) -> None:
        """All the constraints or, failing that, the hard ones."""
        constraints, no_tries = self.model.constraints, Sweep(0, 0, 0.0, np.zeros(1, np.int64), False)
        for allowance in (self.allowance, np.where(constraints.soft, _NONE, 0.0))[: 1 + int(constraints.soft.any())]:
            self.descend(
                self.strict(curve, DESCENT.step.first, DESCENT.edit_cost)._replace(allowance=allowance),
                no_tries,
                self.record(),
            )
        self.settle_for_less()

    def anneal(self, costs: Costs, sweep: Sweep) -> None:
        self._reprice(costs)
        anneal(*self._parts, self.state, costs, sweep)

    def descend(self, costs: Costs, sweep: Sweep, best: Record) -> None:
        self._reprice(costs)
        descend(*self._parts, self.state, costs, sweep, best)

    def _reprice(self, costs: Costs) -> None:
        move_to(*self._parts, self.state, costs, self.state.present)
        self.state.totals[WORK] += WORK_LIMITS.call

    def sweep(self, settings: CycleSettings, share: float, noise: float) -> Sweep:
        cells = np.arange(len(self.state.present))
        active = cells if settings.rows is None else cells[settings.rows[self.level.layout.cell_row]]
        work, tries = max(settings.work, len(active) * WORK_LIMITS.least), len(active) * WORK_LIMITS.most_tries
        return Sweep(int(work * share), int(tries * share), noise, active, self.model.only_loses)

    def record(self) -> Record:
        cells = len(self.state.present)
        return Record(self.state.present.copy(), np.full(2, float(_NONE)), np.empty(4 * cells + 8, np.int64))

    def outcome(self, best: Record, work: int = 0, multipliers: dict[float, Floats] | None = None) -> CycleResult:
        effects, edits, spent = self.state.totals[[EFFECTS, EDITS, WORK]].tolist()
        unmet = self.model.constraints.failures(self.state.counts)
        if best.score[0] == _NONE:
            return CycleResult(
                self.state.present, (unmet, effects + float(self.state.paid[0]), edits), work + spent, multipliers or {}
            )
        return CycleResult(
            best.present,
            (self._failures or 0, float(best.score[0]), int(best.score[1])),
            work + spent,
            multipliers or {},
        )


def run_cycle(landscape: Landscape, settings: CycleSettings, seed: int) -> CycleResult:
    random, stress = np.random.default_rng(seed), np.zeros(len(landscape.model.counts))
    multipliers = (
        np.full(len(landscape.need), LAGRANGIAN.first) if settings.multipliers is None else settings.multipliers
    )
    chain, spent, history = None, 0, {}
    before = None if settings.slack is None else _Chain(landscape, settings.present, random).by_counter(-1)
    highest = np.where(landscape.model.constraints.soft, LAGRANGIAN.soft_bound, LAGRANGIAN.bounds[1])
    for stage, phase in enumerate(np.linspace(settings.phase, 1, settings.stages).tolist()):
        step = _coarseness(landscape, phase) if settings.rows is None else 1
        if chain is None or chain.step != step:
            spent += int(chain.state.totals[WORK]) if chain else 0
            chain = _Chain(landscape, chain.present if chain else settings.present, random, step)
        costs = _smooth_costs(landscape, chain, phase)
        tilt = settings.tilt * max(0.0, 1 - stage / (ANNEALING.tilt_lasts * settings.stages))
        sweep = chain.sweep(settings, ANNEALING.share / settings.stages / LAGRANGIAN.updates, ANNEALING.noise.at(phase))
        for _ in range(LAGRANGIAN.updates):
            chain.anneal(costs._replace(multiplier=multipliers * step, emphasis=np.exp(tilt + stress)), sweep)
            if settings.insist is not None:
                stress += ANNEALING.stress * (chain.failing & settings.insist)
            if before is not None:
                stress = _rationed(chain, before, settings.slack or 0, stress)
            factors = (1 + LAGRANGIAN.gain * chain.state.excess / costs.width).clip(*LAGRANGIAN.factor_bounds)
            multipliers = (multipliers * factors).clip(LAGRANGIAN.bounds[0], highest)
        history[phase] = multipliers
    assert chain is not None
    if before is None:
        return chain.outcome(_descend(chain, settings), spent, history)
    found = chain.outcome(_descend(chain, settings, np.exp(stress)), spent, history)
    added = _Chain(landscape, found.present, random).by_counter(-1).sum() - before.sum()
    return replace(found, score=(found.score[0] + int(added > (settings.slack or 0)), *found.score[1:]))


def _rationed(chain: _Chain, before: Floats, slack: int, stress: Floats) -> Floats:
    """Of the penalties that newly fail, the furthest gone are let go while the slack lasts. The rest gain weight."""
    now = chain.by_counter(-1)
    worse = np.flatnonzero(now > before)
    worse = worse[np.argsort(-chain.by_counter(0)[worse] / (now * np.exp(stress))[worse], kind="stable")]
    fits = np.cumsum((now - before)[worse]) <= slack + (before - now).clip(0).sum()
    changes = np.full(len(stress), -SAVING.relief)
    changes[worse] = np.where(fits, -SAVING.stress, SAVING.stress)
    return np.asarray((stress + changes).clip(SAVING.least_stress))


def _barrier(landscape: Landscape, phase: float) -> float:
    return Ramp(ANNEALING.barrier_of_depth * landscape.depth, ANNEALING.last_barrier).at(phase)


def _coarseness(landscape: Landscape, phase: float) -> int:
    """The rows that one may stand for: a power of two, well within the span over which costs are smooth."""
    most = min(_barrier(landscape, phase) / 2, len(landscape.order) / ANNEALING.fewest_rows)
    return 1 if phase > ANNEALING.coarse_until else 1 << int(np.log2(max(1, most)))


def _smooth_costs(landscape: Landscape, chain: _Chain, phase: float) -> Costs:
    tail = Ramp(max(1.0, ANNEALING.tail_of_depth * landscape.depth), 1.0).at(phase)
    barrier, power = _barrier(landscape, phase), 1 + phase * (ANNEALING.last_power - 1)
    costs = chain.strict(chain.curve(tail, barrier, power), 0.0, chain.step * ANNEALING.edit_cost / (tail + barrier))
    width = landscape.need * LAGRANGIAN.width_of_need.at(phase) / chain.step
    return costs._replace(width=np.maximum(LAGRANGIAN.least_width, width), allowance=-chain.model.constraints.headroom)


def _descend(chain: _Chain, settings: CycleSettings, emphasis: Floats | None = None) -> Record:
    best, curve = chain.record(), chain.curve(DESCENT.tail, DESCENT.barrier, 1.0)
    if (chain.model.constraints.unit < 1).any():
        chain.meet_greedily(curve)
    for part in np.linspace(0, 1, DESCENT.passes).tolist():
        sweep = chain.sweep(settings, (1 - ANNEALING.share) / DESCENT.passes, DESCENT.noise * (1.01 - part))
        costs = chain.strict(curve, DESCENT.step.at(part), DESCENT.edit_cost)
        chain.descend(costs if emphasis is None else costs._replace(emphasis=emphasis.clip(1)), sweep, best)
    return best


def undo_needless(landscape: Landscape) -> CycleResult:
    """Take back, in random order, every edit that can go without breaking a constraint or adding a side effect."""
    random = np.random.default_rng(landscape.seed)
    chain = _Chain(landscape, landscape.model.present, random)
    chain.settle_for_less()
    order, edits = random.permutation(len(landscape.model.present)), _NONE
    # A record that cannot be beaten spares copying the state after every undo.
    unused = chain.record()._replace(score=np.full(2, -1.0))
    while chain.state.totals[EDITS] < edits:
        edits = chain.state.totals[EDITS]
        chain.descend(chain.strict(_FLAT, 1.0, 0.5), Sweep(_NONE, len(order), 0.0, order, False, 1), unused)
    return chain.outcome(chain.record())


def meet_greedily(landscape: Landscape) -> CycleResult:
    """Whatever a greedy pass can meet, with no search."""
    chain = _Chain(landscape, landscape.model.present, np.random.default_rng(landscape.seed))
    chain.meet_greedily(_FLAT)
    return chain.outcome(chain.record())


def failing(landscape: Landscape, present: Mask) -> Mask:
    """Marks the counters that have a failed penalty."""
    return _Chain(landscape, present, np.random.default_rng(0)).failing


def standing(landscape: Landscape) -> CycleResult:
    """The model's own start, scored."""
    chain = _Chain(landscape, landscape.model.present, np.random.default_rng(0))
    return chain.outcome(chain.record())
