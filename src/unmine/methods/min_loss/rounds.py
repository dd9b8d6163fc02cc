"""Erasing links and moving lines: rounds of search, with the linear constraints worked out afresh before each."""

from dataclasses import replace

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS, union
from unmine.methods.min_loss.model.cells import secret_cells
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.link_bounds import NEAR, Bound, LinkBounds
from unmine.methods.min_loss.model.moves import Mover
from unmine.methods.min_loss.model.working_set import WorkingSet
from unmine.methods.min_loss.optimiser import Optimiser
from unmine.model.arrays import Ints, distinct, pair_keys
from unmine.model.constraints import HOLES, RESOLUTION, Constraint
from unmine.model.edits import Edits

_CORRECTIONS = (0.6, 0.75, 0.9, 0.95)
"""The phase of each. The less is shaken loose, the truer the linear constraints stay."""
_MOST_FORCED = 10
"""Greedy passes after those, for a link that still shows. They are counted anew while ever fewer bounds are waiting."""
_OVERSHOOT = 0.2
"""Each goes so much more of a bound's headroom inside it. At the very edge, mending one link tips another over."""
_MAIN_SHARE = 0.6
"""Of the effort. The other rounds take about the rest."""
_RESUMED = 0.3
"""The phase to which an earlier plan is reheated."""
_SPARE = 1.2
"""The cells that are offered to close a hole could close one so many times as deep."""


class Rounds:
    """A rough search finds where the counts will end, the main one plans for that, and short ones correct it."""

    def __init__(self, optimiser: Optimiser) -> None:
        self.optimiser, self.scans = optimiser, optimiser.blank.index.scans
        self.problem = problem = optimiser.problem
        self.links = problem.erasure and LinkBounds(problem, problem.erasure, self.scans)
        self.mover = (
            Mover(problem, self.scans, self.optimiser.random) if problem.allow_move and not problem.exchanges else None
        )
        self.in_force = WorkingSet(self.scans, len(problem.lines.items.indices))
        self.guarded: set[object] = set()
        """The keys of the soft constraints that are in force."""
        self.waived: set[object] = set()
        self.depths: dict[object, float] = {}
        """How deep a hole the cells that are offered for each could close."""
        self.cells: Ints = NO_CELLS
        self.destinations: Ints = NO_CELLS

    def run(self) -> None:
        optimiser = self.optimiser
        if self.problem.start is not None:
            self._resume(self.problem.start)
        else:
            self._restate(rough=True)
            if optimiser.best.needs_search:
                self._plan()

    def replan(self, phase: float) -> None:
        """Search on from the best draft, reheated to this phase, and correct the drift."""
        self._restate()
        self.optimiser.correct(phase)
        self._correct()

    def edits_of(self, draft: Draft) -> Edits:
        return draft.edits if self.mover is None else draft.edits.with_moves(self.mover.paired(draft))

    def edits(self) -> Edits:
        facts = self.optimiser.edits().facts
        return self.edits_of(self.optimiser.best).with_facts(facts)

    def _plan(self) -> None:
        optimiser = self.optimiser
        for _ in range(2):  # The second time with the holes that the first has left.
            if optimiser.best.failing():
                optimiser.correct(0.0)
                self._restate()
        optimiser.hide(_MAIN_SHARE)
        if self._waive_holes():
            optimiser.hide(_MAIN_SHARE)
        self._correct()

    def _resume(self, edits: Edits) -> None:
        optimiser = self.optimiser
        optimiser.set_bound()
        self._restate(rough=True)
        self.destinations = pair_keys(*edits.added.T)
        optimiser.adopt(optimiser.best, self.cells, self.destinations)
        optimiser.best = optimiser.best.flipped(optimiser.best.index.cells(edits))
        self.replan(_RESUMED)

    def _correct(self) -> None:
        for phase in _CORRECTIONS:
            self._restate()
            if not self.optimiser.best.failing():
                return
            if self.in_force.waiting:  # A search would take back the edits that serve the bounds which wait.
                break
            self.optimiser.correct(phase)
        passes, fewest = 0, np.inf
        while passes < _MOST_FORCED:
            self._restate()
            if not self.optimiser.best.unmet:
                return
            self.optimiser.force(_OVERSHOOT * passes)
            waiting = self.in_force.waiting
            passes, fewest = 0 if 0 < waiting < fewest else passes + 1, min(fewest, waiting or fewest)

    def _waive_holes(self) -> bool:
        """Give up on the holes that the search could not close, and start again so as not to pay for the attempt."""
        best = self.optimiser.best
        missed = {each.key for each in map(best.constraints.__getitem__, best.failing(NEAR)) if each.aim in HOLES}
        self.waived |= missed
        if missed:
            self._restate()
            self.optimiser.best = self.optimiser.blank
        return bool(missed)

    def _restate(self, rough: bool = False) -> None:
        """Give the optimiser the constraints as they stand about its best draft, and the cells that can meet them."""
        best = self.optimiser.best
        edits = self.edits_of(best)
        bounds = self.links.about(edits) if self.links else []
        if not rough:
            self.guarded |= {each.key for each, above in bounds if each.is_soft and above < NEAR * each.headroom}
        bounds = [(each, above) for each, above in bounds if not each.is_soft or each.key in self.guarded - self.waived]
        bounds = self.in_force.of(bounds)
        draft = self._constrained(best, bounds)
        for each, above in bounds:
            if each.is_soft and above < each.headroom:
                self.depths[each.key] = self.depths.get(each.key, 0.0) + _SPARE * (NEAR * each.headroom - above)
        depths = np.array(
            [self.depths.get(each.key, NEAR * each.headroom) * each.is_soft for each in draft.constraints]
        )
        thinning = draft.unlocked(draft.index.holding_cells(depths > 0, depths))
        self.cells = distinct(np.concatenate([self.cells, secret_cells(draft), thinning]))
        if self.mover and not rough:
            self.destinations = union(self.destinations, self.mover.destinations(draft, self.cells))
            draft = self._constrained(best, bounds + self.mover.bounds(draft, self.cells, self.thinned()))
        self.optimiser.adopt(draft, self.cells, self.destinations)

    def thinned(self) -> set[int]:
        """The items that moves cannot help: secrets by themselves, and those that meet too often by chance alone."""
        problem, thinned = self.problem, set()
        for target in (each for each in problem.targets if each.view.within is None and not each.confidence):
            secret = problem.counts[target.view].phrases[target.phrase].secret
            link = problem.erasure.splits.get(secret) if problem.erasure else None
            counts = problem.links.get(target.view)
            chances = (
                [counts.chance[0, place] for place, each in enumerate(counts.phrases) if each.secret == link]
                if counts
                else []
            )
            chance = max(chances, default=0)
            # One standard deviation under chance is no hole.
            if len(target.pattern.items) == 1 or chance - np.sqrt(chance) > target.limit:
                thinned |= {*target.pattern.items}
        return thinned

    def _constrained(self, draft: Draft, bounds: list[Bound]) -> Draft:
        own: tuple[Constraint, ...] = self.problem.constraints
        index = replace(draft.index, constraints=(*own, *(each for each, _ in bounds)))
        counters = np.array([(round(above * RESOLUTION), 0) for _, above in bounds], np.int64).ravel()
        return replace(
            draft, index=index, constraint_counts=np.concatenate([draft.constraint_counts[: 2 * len(own)], counters])
        )
