"""The compiled search's state on one level of a model, and the calls that drive it."""

from dataclasses import dataclass, field

import numpy as np

from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.state import (
    COST,
    EDITS,
    EFFECTS,
    MARGIN,
    TERMS,
    WORK,
    Costs,
    Curve,
    fresh_state,
)
from unmine.methods.min_loss.search.sweeps import DESCEND, SET, Pace, Record, Sweep, run_sweep
from unmine.methods.min_loss.search.tuning import DESCENT, LAGRANGIAN, WORK_LIMITS
from unmine.model.arrays import Floats, Ints, Mask

NEVER = 2**62
_STRAIGHT = 4
"""The steps at each end of a curve that have one slope."""
FLAT = np.zeros(2 * _STRAIGHT + 1)
"""The shortest curve, under which only a side effect itself has a cost."""


@dataclass(frozen=True, eq=False)
class CycleResult:
    present: Mask
    score: tuple[int, float, int]
    """Failed constraints, side effects in the model plus the prices paid, and edits."""
    work: int = 0
    multipliers: dict[float, Floats] = field(default_factory=dict)
    """As they stood at each phase."""


class Chain:
    def __init__(self, landscape: Landscape, present: Mask, random: np.random.Generator, step: int = 1) -> None:
        self.model, self.step, self.level = model, _, level = landscape.model, step, landscape.level(step)
        layout, start, seed = level.layout, model.present[level.cells], random.bit_generator.random_raw(1)
        self.state = fresh_state(layout, model.penalties, model.constraints, level.counts, start, seed)
        self._parts = (
            layout._replace(slot_bits=layout.slot_bits.ravel()),
            model.penalties,
            model.constraints,
            self.state,
        )
        self._pace = Pace(LAGRANGIAN.gain, *LAGRANGIAN.factor_bounds, LAGRANGIAN.bounds[0] * step, LAGRANGIAN.damping)
        self._highest = np.where(model.constraints.soft, LAGRANGIAN.soft_bound, LAGRANGIAN.bounds[1]) * step
        self._even, self._span = np.ones(len(model.counts)), int(model.reach.max()) // step + 2 * _STRAIGHT
        self.allowance = np.zeros(len(model.constraints.keep))
        self._failures: int | None = None
        self._unused = Record(start, np.zeros(2))
        flips = np.flatnonzero(present[level.cells] != start)
        self.state.trail[: len(flips)] = flips
        self.run(self.strict(FLAT, 0.0, 0.0), Sweep(SET, flips))

    def run(self, costs: Costs, sweep: Sweep, best: Record | None = None) -> None:
        run_sweep(self._parts, costs, sweep, self._pace, best or self._unused)
        self._curve = costs.curve
        self.state.totals[WORK] += WORK_LIMITS.call

    @property
    def present(self) -> Mask:
        """For the whole model."""
        return self.level.spread(self.state.present, self.model.present)

    @property
    def effects(self) -> Floats:
        """The side effects of each counter's penalties."""
        penalties, counts = self.model.penalties, self.state.counts
        rules = np.abs(penalties.rule_weight) * (self.state.rule_terms[MARGIN::TERMS] < 0)
        itemsets = np.abs(penalties.weight) * ((counts < penalties.min_count) == (penalties.weight > 0))
        return np.asarray(itemsets + np.bincount(penalties.whole, rules, len(counts)))

    @property
    def costs(self) -> Floats:
        """And what they cost in the last sweep."""
        penalties, state, middle = self.model.penalties, self.state, self._curve.middle
        places = ((state.counts - penalties.min_count) // self.level.layout.scale + middle).clip(0, 2 * middle - 1)
        itemsets = state.worth * self._curve.by_count[places + 2 * middle * (penalties.weight < 0)]
        return np.asarray(itemsets + np.bincount(penalties.whole, state.rule_terms[COST::TERMS], len(places)))

    def turns(self, random: np.random.Generator, rows: Mask | None = None) -> Ints:
        """The cells of these rows, in random order."""
        layout = self.level.layout
        order = random.permutation(len(layout.cell_row))
        return order if rows is None else order[rows[layout.cell_row[order]]]

    def curve(self, tail: float, barrier: float, power: float) -> Floats:
        """A penalty's cost by margin. Its slope falls exponentially with spare rows, and as a power of a deficit."""
        rows = np.arange(self._span + 1.0).clip(max=self._span - _STRAIGHT - 1) * self.step
        slopes = np.concatenate([np.exp(-rows[:0:-1] / barrier), (1 + rows / tail) ** -power])
        curve: Floats = (np.cumsum(slopes) - slopes)[::-1] * (self.step / (tail + barrier))
        return curve

    def strict(self, curve: Floats, step: float, edit: float) -> Costs:
        """Costs under which constraints are met or not, with no price between."""
        priority, whole = self.model.constraints.priority, Curve.of(curve, step, self.level.layout.scale)
        return Costs(whole, self._even, edit, priority, self._highest, np.zeros(len(priority)), self.allowance)

    def settle_for_less(self) -> None:
        """From now on a weighted sum that is not met need only get no worse."""
        constraints = self.model.constraints
        excess = constraints.excess(self.state.counts) * constraints.unit
        self.allowance = np.where(constraints.unit < 1, excess.clip(0), 0.0)
        self._failures = constraints.failures(self.state.counts)

    def meet_greedily(self, curve: Floats) -> None:
        """All the constraints or, failing that, the hard ones."""
        soft, costs = self.model.constraints.soft, self.strict(curve, DESCENT.step.first, DESCENT.edit_cost)
        for allowance in (self.allowance, np.where(soft, NEVER, 0.0))[: 1 + int(soft.any())]:
            self.run(costs._replace(allowance=allowance), Sweep(DESCEND, self.level.cells), self.record())
        self.settle_for_less()

    def record(self) -> Record:
        return Record(self.state.present.copy(), np.full(2, float(NEVER)))

    def outcome(
        self, best: Record | None = None, work: int = 0, multipliers: dict[float, Floats] | None = None
    ) -> CycleResult:
        """The best state if one has met every constraint, or else the last."""
        effects, edits, spent = self.state.totals[[EFFECTS, EDITS, WORK]].tolist()
        if best is None or best.score[0] == NEVER:
            score = self.model.constraints.failures(self.state.counts), effects + float(self.state.paid[0]), edits
            return CycleResult(self.state.present, score, work + spent, multipliers or {})
        score = self._failures or 0, float(best.score[0]), int(best.score[1])
        return CycleResult(best.present, score, work + spent, multipliers or {})
