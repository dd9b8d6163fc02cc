"""Choosing each sequence's options by prices.

A side effect is a step in a path's count. The search smooths that step, and sharpens it again pass by pass, so that
the data first settles which paths to give up, and then the rest are fitted in exactly. Each demand has a multiplier,
which follows its excess. In a pass every sequence in turn takes the options that pay best at the current prices.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.paths.model import ABOVE, BELOW, EDIT_COST, Model
from unmine.methods.min_loss.paths.passes import Choice, Market, ModelArrays, fill_excess, place_events, visit_rows
from unmine.methods.min_loss.search.restarts import Budget
from unmine.model.arrays import Ints, Mask, reserve
from unmine.runtime import progress
from unmine.runtime.threads import in_parallel

_LANES = 2
"""Searches side by side. It is fixed, so that the result does not depend on the number of cores."""
_MOST_ROUNDS = 30
"""The most passes in which the multipliers only rise, at the start and again at the end."""
_PASS_WORK = 100_000
"""What a pass costs by itself, against reading one flip."""


@dataclass(frozen=True)
class Tuning:
    widest: float = 0.3
    """The width of the smoothed step at the start, as a share of the secrets' mean excess."""
    narrowest: float = 0.3
    """The width of the smoothed step at the end, in sequences."""
    caution: tuple[float, float] = (2.0, 3.0)
    """How fast a path's price falls as it has more to spare. Each run draws its own."""
    hope: float = 1.5
    """How fast a path's price falls as it is further lost."""
    give: float = 0.05
    """The share of a demand's first excess over which its price changes by a factor of e."""
    fewest_passes: int = 12
    most_passes: int = 300
    """A run makes fewer if the sequences are few."""
    share: float = 0.8
    """The share of the remaining budget that a run may use before its last passes."""
    work_a_flip: float = 1.5
    """The cost of reading one flip, in the units of `Effort`."""


TUNING = Tuning()


class Outcome(NamedTuple):
    unmet: int
    side_effects: float
    """Their number, plus the edits' own small cost."""
    chosen: Mask
    work: float

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better."""
        return self.unmet, self.side_effects

    def clearly_beats(self, other: "Outcome") -> bool:
        """Whether it is better by more than the edits' own cost."""
        return (self.unmet, int(self.side_effects)) < (other.unmet, int(other.side_effects))


def search(model: Model, budget: Budget, random: np.random.Generator, bound: int = 0) -> Outcome:
    """The best of as many runs as the budget allows. It stops at the `bound`."""
    best, idle = None, 0
    while best is None or (
        budget.used < 0.6 and idle < budget.effort.patience and (best.unmet or best.side_effects >= bound + 1)
    ):
        work = TUNING.share * budget.effort.total * (1 - budget.used)
        outcomes = list(in_parallel(lambda each: _Run(model, each).run(work, budget), random.spawn(_LANES)))  # noqa: B023
        budget.spent += max(each.work for each in outcomes)
        found = min(outcomes, key=lambda each: each.rank)
        idle = 0 if best is None or found.clearly_beats(best) else idle + 1
        best = min(best or found, found, key=lambda each: each.rank)
    return best


def final_places(model: Model, chosen: Mask) -> Ints:
    """Each event's step once the chosen options are applied, or -1."""
    places = model.sequences.steps.copy()
    place_events(model.rows, model.options, chosen, model.workspace(), np.empty(len(chosen), np.int64), places)
    return places


class _Run:
    """One search from no edits to a release."""

    def __init__(self, model: Model, random: np.random.Generator) -> None:
        self._model, self._random, self._work = model, random, 0.0
        self._arrays = ModelArrays(model.rows, model.options, model.effects, model.costs, model.demands)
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
        self._market = Market(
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
        fill_excess(self._model.demands, self._choice.demand_counts, found)
        return found

    def _pass(self, width: float) -> Ints:
        """Visit every row, with each step smoothed to this `width`. Returns each demand's excess."""
        table = self._market.table
        spare = np.arange(table.shape[1]) - self._model.threshold
        near = 1 + np.abs(spare) / width
        table[ABOVE] = near ** -np.where(spare > 0, self._caution, TUNING.hope) / (1 + width)
        table[BELOW] = -(near ** -np.where(spare < 0, self._caution, TUNING.hope)) / (1 + width)
        rows, seed = len(self._model.sequences), int(self._random.integers(2**62))
        order = np.roll(np.arange(rows), self._random.integers(rows))
        flips = visit_rows(self._arrays, self._choice, self._market, self._space, order, seed)
        self._work += TUNING.work_a_flip * flips + _PASS_WORK
        return self._excess()
