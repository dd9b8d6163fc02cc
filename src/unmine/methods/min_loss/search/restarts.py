"""Many cycles on one model: fresh starts, reheats, and reheats that rescue or give up an item's patterns."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from unmine.errors import InputError
from unmine.methods.bits import unpacked
from unmine.methods.min_loss.search.chain import CycleResult
from unmine.methods.min_loss.search.cycle import CycleSettings, failing, run_cycle, standing
from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.tuning import RESTARTS, WORK_LIMITS, Reheat
from unmine.model.arrays import Floats
from unmine.model.thresholds import positive_seconds
from unmine.runtime import progress
from unmine.runtime.threads import in_parallel

_LANES = 2
"""Cycles in a round. It is fixed, so that the result does not depend on the number of cores."""


@dataclass(frozen=True)
class Effort:
    """Work is counted in rough nanoseconds of one core, for each lane."""

    cycle: float
    """The work of a cycle from a fresh start."""
    full_size: float
    """A model that is smaller gets its share of that."""
    total: float
    worth: float
    """A round is run if it is likely to save, as a share of the side effects, its work over this."""
    patience: int
    """Rounds without a gain after which a search stops."""
    repairs: int
    """Times that the cells are widened to repair side effects."""
    savings: int
    """Searches for a cheaper release, if lines have values."""
    penalties: int
    """A larger model is first searched on a sample of its penalties."""
    nodes: int
    """For the exact program."""
    terms: int
    """The most non-zeros of an exact program for paths."""
    exact_terms: int
    """And of one for baskets."""
    relaxed_terms: int
    """And of the relaxation that gives the bound."""
    relaxed_from: int
    """With fewer itemsets it proves next to nothing, and is not worth compiling."""


EFFORTS = {
    "fast": Effort(
        cycle=1e8,
        full_size=20_000,
        total=1.5e8,
        worth=1e8,
        patience=1,
        repairs=1,
        savings=3,
        penalties=20_000,
        nodes=0,
        terms=0,
        exact_terms=0,
        relaxed_terms=0,
        relaxed_from=0,
    ),
    "normal": Effort(
        cycle=2e8,
        full_size=30_000,
        total=1.3e9,
        worth=3e9,
        patience=8,
        repairs=3,
        savings=6,
        penalties=24_000,
        nodes=200,
        terms=40_000,
        exact_terms=4_000,
        relaxed_terms=2_000_000,
        relaxed_from=1000,
    ),
    "thorough": Effort(
        cycle=8e8,
        full_size=1,
        total=1.6e10,
        worth=math.inf,
        patience=30,
        repairs=8,
        savings=14,
        penalties=80_000,
        nodes=2000,
        terms=100_000,
        exact_terms=100_000,
        relaxed_terms=40_000_000,
        relaxed_from=0,
    ),
}


@dataclass
class Budget:
    """What a job may still spend. With a deadline, the clock takes the place of the work."""

    effort: Effort
    seconds: float | None = None
    spent: float = 0
    started: float = field(default_factory=time.monotonic)

    @staticmethod
    def of(effort: str, time_limit: float | None) -> "Budget":
        if effort not in EFFORTS:
            raise InputError(f"--effort is {', '.join(EFFORTS)}; not {effort!r}.", "effort")
        if time_limit is None:
            return Budget(EFFORTS[effort])
        chosen, seconds = EFFORTS[effort], positive_seconds(time_limit, "time_limit")
        cycle = min(chosen.cycle, seconds * 3e8)
        return Budget(replace(chosen, cycle=cycle, full_size=1, worth=math.inf, patience=1000), seconds)

    @property
    def used(self) -> float:
        """The share that is gone."""
        return (time.monotonic() - self.started) / self.seconds if self.seconds else self.spent / self.effort.total


@dataclass
class Search:
    """Carries the random stream and the constraints' multipliers from one model of a job to the next."""

    budget: Budget
    random: np.random.Generator
    lasting: float = 1.0
    """The share of a gain that is expected to last."""
    multipliers: dict[float, Floats] = field(default_factory=dict)
    slack: int | None = None
    """For the cycles that start from a draft."""
    next_work: float = 0
    """What a round that goes on from the last would take."""
    last_spread: float = 0
    """What it gained in side effects or, if it met more constraints, what its lanes differed by."""

    def may_pay(self, effects: float, idle: int = 0) -> bool:
        """Whether one more round is worth its work, after so many that did not gain.

        It may gain what the last one did, one side effect, or half their root; less with each round that fails.
        """
        effects = max(0.0, effects)  # An estimate from a sample of the penalties can be negative.
        gain = min(effects, max(1.0, self.last_spread, math.sqrt(effects) / 2))
        hope = math.log((effects + 1) / (effects + 1 - gain)) / (idle + 1) ** 2
        return hope * self.lasting * self.budget.effort.worth >= self.next_work

    def run(
        self,
        landscape: Landscape,
        goal: int,
        until: float,
        first: CycleSettings | None = None,
        start: CycleResult | None = None,
        patience: int = 0,
    ) -> CycleResult:
        """Search until the model's side effects reach `goal` or the budget is used up to the share `until`."""
        best, idle, rounds = start or standing(landscape), 0, 0
        share = min(1.0, landscape.size / self.budget.effort.full_size)
        while True:
            lanes = [first] * _LANES if first and not rounds else self._settings_of_round(landscape, best, rounds)
            lanes = [replace(each, work=each.work * share) for each in lanes]
            tasks = zip(lanes, self.random.integers(2**62, size=_LANES).tolist(), strict=True)
            outcomes = list(in_parallel(lambda task: run_cycle(landscape, *task), tasks))
            found = min(outcomes, key=lambda outcome: outcome.score)
            self.next_work = max(outcome.work for outcome in outcomes) * _slowness(landscape)
            self.last_spread = _spread(outcomes, best)
            self.budget.spent += self.next_work
            self.next_work *= 1 if lanes[0].phase else RESTARTS.cooled.work
            progress.report("Hiding", min(1.0, self.budget.used))
            idle, rounds = (0 if found.score[:2] < best.score[:2] else idle + 1), rounds + 1
            if found.score <= best.score:
                best = found
                self.multipliers = found.multipliers if 0.0 in found.multipliers else self.multipliers
            if (
                best.score[:2] <= (0, goal)
                or idle >= (patience or self.budget.effort.patience)
                or self.budget.used >= until
                or not (best.score[0] >> 32 or self.may_pay(best.score[1] + landscape.model.settled, idle))
            ):
                return best

    def reheat(self, best: CycleResult, phase: float, share: float, stages: int) -> CycleSettings:
        nearest = min(self.multipliers, key=lambda known: abs(known - phase), default=None)
        multipliers = None if nearest is None else self.multipliers[nearest]
        return CycleSettings(
            best.present, self.budget.effort.cycle * share, phase, stages, multipliers, slack=self.slack
        )

    def _reheated(self, best: CycleResult, kind: Reheat) -> CycleSettings:
        settings = self.reheat(best, self.random.uniform(*kind.phases), kind.work, kind.stages)
        return replace(settings, annealing=kind.annealing)

    def _settings_of_round(self, landscape: Landscape, best: CycleResult, rounds: int) -> list[CycleSettings]:
        """One kind for the whole round, so that its lanes take about as long as each other."""
        kinds, effects = (self._fresh, self._tilted, self._local, self._cooled, self._insistent), best.score[1]
        usual = RESTARTS.early_odds if self.budget.used < RESTARTS.early else RESTARTS.late_odds
        insistent = RESTARTS.insistent_odds[effects > RESTARTS.few] * (effects <= 10 * RESTARTS.few)
        odds = np.array([*usual, insistent], float)
        kind = kinds[self.random.choice(len(kinds), p=odds / odds.sum())]
        is_cooling = not rounds or (self.budget.effort.worth < math.inf and rounds < RESTARTS.cooled_first)
        if not rounds and not self.multipliers:
            return [CycleSettings(best.present, self.budget.effort.cycle)] * _LANES
        return [
            (self._cooled if is_cooling and effects > RESTARTS.few else kind)(landscape, best) for _ in range(_LANES)
        ]

    def _fresh(self, landscape: Landscape, best: CycleResult) -> CycleSettings:
        """From the original, with each of the busiest items' patterns worth a little more or less."""
        layout = landscape.model.layout
        busiest = np.argsort(-np.bincount(layout.cell_slot), kind="stable")[: RESTARTS.fresh_items]
        tilt = sum(self.random.normal(0, RESTARTS.fresh_tilt) * _counters_with(landscape, slot) for slot in busiest)
        return CycleSettings(layout.original, self.budget.effort.cycle, tilt=np.asarray(tilt))

    def _cooled(self, landscape: Landscape, best: CycleResult) -> CycleSettings:
        return self._reheated(best, RESTARTS.cooled)

    def _insistent(self, landscape: Landscape, best: CycleResult) -> CycleSettings:
        """Give up on all but a few of the failed penalties, and insist on those and on every other."""
        given_up = failing(landscape, best.present)
        given_up[self.random.permutation(np.flatnonzero(given_up))[: RESTARTS.rescued]] = False
        return replace(self._reheated(best, RESTARTS.insistent), insist=~given_up)

    def _tilted(self, landscape: Landscape, best: CycleResult) -> CycleSettings:
        layout = landscape.model.layout
        edited = np.flatnonzero(best.present != layout.original)
        cell = self.random.choice(
            edited if len(edited) and self.random.random() < RESTARTS.tilt_edited else len(best.present)
        )
        settings = self._reheated(best, RESTARTS.tilted)
        return replace(settings, tilt=self._tilt(landscape, best, int(layout.cell_slot[cell])))

    def _local(self, landscape: Landscape, best: CycleResult) -> CycleSettings:
        """Only the rows of one constraint, so that a gain there is not drowned by noise elsewhere."""
        layout, constraints = landscape.model.layout, landscape.model.constraints
        sizes = np.diff(constraints.cell_ptr)
        if not sizes.any():
            return self._cooled(landscape, best)
        constraint = self.random.choice(np.flatnonzero(sizes))
        cells = constraints.cells[constraints.cell_ptr[constraint] : constraints.cell_ptr[constraint + 1]]
        rows = np.zeros(len(layout.least), np.bool_)
        rows[layout.cell_row[cells]] = True
        slot = int(layout.cell_slot[self.random.choice(cells)])
        settings = self._reheated(best, RESTARTS.local)
        return replace(settings, rows=rows, tilt=self._tilt(landscape, best, slot))

    def _tilt(self, landscape: Landscape, best: CycleResult, slot: int) -> Floats:
        """Rescue the patterns of an item that is often removed, or give up those of one that is not."""
        layout = landscape.model.layout
        is_victim = (best.present != layout.original)[layout.cell_slot == slot].mean() > RESTARTS.victim
        return _counters_with(landscape, slot) * self.random.uniform(*RESTARTS.tilt) * (1 if is_victim else -1)


def _spread(outcomes: list[CycleResult], start: CycleResult) -> float:
    low, high = (pick(each.score[1] for each in outcomes) for pick in (min, max))
    if any(each.score[0] < start.score[0] for each in outcomes):
        return high - low
    return max(0.0, start.score[1] - low)


def _slowness(landscape: Landscape) -> float:
    """A network that does not fit the processor's cache makes each unit of work take longer."""
    return min(
        WORK_LIMITS.most_slowness, 1 + len(landscape.model.layout.network.cell_clauses) / WORK_LIMITS.cached_clauses
    )


def _counters_with(landscape: Landscape, slot: int) -> Floats:
    return unpacked(landscape.model.layout.slot_bits[slot]).astype(float)
