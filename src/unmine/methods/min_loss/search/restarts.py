"""Many cycles on one model: fresh starts, reheats, and reheats that rescue or give up an item's patterns."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from unmine.errors import InputError
from unmine.methods.bits import unpacked
from unmine.methods.min_loss.search.cycle import Outcome, Recipe, Terrain, failing, run_cycle, standing
from unmine.model.arrays import Floats
from unmine.model.thresholds import positive_seconds
from unmine.runtime import progress
from unmine.runtime.threads import in_parallel

_LANES = 2
"""Cycles in a round. It is fixed, so that the result does not depend on the number of cores."""
_FEW = 10
"""So few side effects are worth chasing one by one."""


@dataclass(frozen=True)
class Effort:
    """Work is counted in rough nanoseconds of one core, for each lane."""

    cycle: float
    """The work of a cycle from a fresh start."""
    total: float
    patience: int
    """Rounds without a gain after which a search stops."""
    repairs: int
    """Times that the cells are widened to repair side effects."""
    guards: int
    """A larger model is first searched on a sample of its guards."""
    nodes: int
    """For the exact program."""
    terms: int
    """The most non-zeros of an exact program."""
    relaxed_terms: int
    """And of the relaxation that gives the bound."""


EFFORTS = {
    "fast": Effort(cycle=1.2e8, total=1.5e8, patience=1, repairs=1, guards=20_000, nodes=0, terms=0, relaxed_terms=0),
    "normal": Effort(
        cycle=2e8, total=1.3e9, patience=8, repairs=3, guards=24_000, nodes=200, terms=40_000, relaxed_terms=1_500_000
    ),
    "thorough": Effort(
        cycle=8e8,
        total=1.6e10,
        patience=30,
        repairs=8,
        guards=80_000,
        nodes=2000,
        terms=100_000,
        relaxed_terms=15_000_000,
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
        return Budget(replace(chosen, cycle=min(chosen.cycle, seconds * 3e8), patience=1000), seconds)

    @property
    def used(self) -> float:
        """The share that is gone."""
        return (time.monotonic() - self.started) / self.seconds if self.seconds else self.spent / self.effort.total


@dataclass
class Search:
    """Carries the random stream and the duties' multipliers from one model of a job to the next."""

    budget: Budget
    random: np.random.Generator
    multipliers: dict[float, Floats] = field(default_factory=dict)

    def run(
        self,
        terrain: Terrain,
        goal: int,
        until: float,
        first: Recipe | None = None,
        start: Outcome | None = None,
        patience: int = 0,
    ) -> Outcome:
        """Search until the model's side effects reach `goal` or the budget is used up to the share `until`."""
        best, idle, rounds = start or standing(terrain), 0, 0
        while True:
            recipes = [first] * _LANES if first and not rounds else self._recipes(terrain, best, rounds)
            tasks = zip(recipes, self.random.integers(2**62, size=_LANES).tolist(), strict=True)
            outcomes = list(in_parallel(lambda task: run_cycle(terrain, *task), tasks))
            found = min(outcomes, key=lambda outcome: outcome.score)
            self.budget.spent += max(outcome.work for outcome in outcomes)
            progress.report("Hiding", min(1.0, self.budget.used))
            idle, rounds = (0 if found.score[:2] < best.score[:2] else idle + 1), rounds + 1
            if found.score <= best.score:
                best = found
                self.multipliers = found.multipliers if 0.0 in found.multipliers else self.multipliers
            if (
                best.score[:2] <= (0, goal)
                or idle >= (patience or self.budget.effort.patience)
                or self.budget.used >= until
            ):
                return best

    def reheat(self, best: Outcome, phase: float, share: float, stages: int = 10) -> Recipe:
        nearest = min(self.multipliers, key=lambda known: abs(known - phase), default=None)
        multipliers = None if nearest is None else self.multipliers[nearest]
        return Recipe(best.present, self.budget.effort.cycle * share, phase, stages, multipliers)

    def _recipes(self, terrain: Terrain, best: Outcome, rounds: int) -> list[Recipe]:
        """One kind for the whole round, so that its lanes take about as long as each other."""
        early = self.budget.used < 0.4
        kinds = (self._fresh, self._tilted, self._local, self._cooled, self._insistent)
        odds = np.array([7, 4, 3, 6, 0] if early else [1, 3, 4, 12, 0], float)
        odds[-1] = 150 if best.score[1] <= _FEW else 4 * (best.score[1] <= 10 * _FEW)
        kind = kinds[self.random.choice(len(kinds), p=odds / odds.sum())]
        if not rounds and not self.multipliers:
            return [Recipe(best.present, self.budget.effort.cycle)] * _LANES
        return [(self._cooled if not rounds and best.score[1] > _FEW else kind)(terrain, best) for _ in range(_LANES)]

    def _fresh(self, terrain: Terrain, best: Outcome) -> Recipe:
        """From the original, with each of the busiest items' patterns worth a little more or less."""
        layout = terrain.model.layout
        busiest = np.argsort(-np.bincount(layout.cell_slot), kind="stable")[:64]
        tilt = sum(self.random.normal(0, 0.2) * _counters_with(terrain, slot) for slot in busiest)
        return Recipe(layout.original, self.budget.effort.cycle, tilt=np.asarray(tilt))

    def _cooled(self, terrain: Terrain, best: Outcome) -> Recipe:
        return self.reheat(best, self.random.uniform(0.45, 0.9), 0.5)

    def _insistent(self, terrain: Terrain, best: Outcome) -> Recipe:
        """Give up on all the failed guards but three, and insist on those and on every other."""
        given_up = failing(terrain, best.present)
        given_up[self.random.permutation(np.flatnonzero(given_up))[:3]] = False
        return replace(self.reheat(best, self.random.uniform(0.2, 0.6), 0.7, stages=20), insist=~given_up)

    def _tilted(self, terrain: Terrain, best: Outcome) -> Recipe:
        layout = terrain.model.layout
        edited = np.flatnonzero(best.present != layout.original)
        cell = self.random.choice(edited if len(edited) and self.random.random() < 0.6 else len(best.present))
        recipe = self.reheat(best, self.random.uniform(0.1, 0.5), 0.7, stages=15)
        return replace(recipe, tilt=self._tilt(terrain, best, int(layout.cell_slot[cell])))

    def _local(self, terrain: Terrain, best: Outcome) -> Recipe:
        """Only the rows of one duty, so that a gain there is not drowned by noise elsewhere."""
        layout, duties = terrain.model.layout, terrain.model.duties
        sizes = np.diff(duties.cell_ptr)
        if not sizes.any():
            return self._cooled(terrain, best)
        duty = self.random.choice(np.flatnonzero(sizes))
        cells = duties.cells[duties.cell_ptr[duty] : duties.cell_ptr[duty + 1]]
        rows = np.zeros(len(layout.least), np.bool_)
        rows[layout.cell_row[cells]] = True
        slot = int(layout.cell_slot[self.random.choice(cells)])
        recipe = self.reheat(best, self.random.uniform(0.05, 0.5), 0.3)
        return replace(recipe, rows=rows, tilt=self._tilt(terrain, best, slot))

    def _tilt(self, terrain: Terrain, best: Outcome, slot: int) -> Floats:
        """Rescue the patterns of an item that is often removed, or give up those of one that is not."""
        layout = terrain.model.layout
        is_victim = (best.present != layout.original)[layout.cell_slot == slot].mean() > 0.1
        return _counters_with(terrain, slot) * self.random.uniform(0.3, 1.5) * (1 if is_victim else -1)


def _counters_with(terrain: Terrain, slot: int) -> Floats:
    return unpacked(terrain.model.layout.slot_bits[slot]).astype(float)
