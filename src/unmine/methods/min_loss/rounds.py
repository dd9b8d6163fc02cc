"""Erasing links and moving lines: rounds of search, with the linear constraints worked out afresh before each."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS, union
from unmine.methods.min_loss.model.cells import cells_of, live
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.holding import holding_cells
from unmine.methods.min_loss.model.link_bounds import NEAR, Bound, LinkBounds
from unmine.methods.min_loss.model.moves import Mover
from unmine.methods.min_loss.model.working_set import WorkingSet
from unmine.methods.min_loss.optimiser import Optimiser
from unmine.methods.min_loss.search.mending import worth_mending
from unmine.methods.min_loss.search.parts import edit_in_parts, split
from unmine.methods.min_loss.search.sample import Sample
from unmine.model.arrays import Ints, among, distinct, pair_keys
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
_DEEPER = 1.1
"""More are sought once it has grown by this factor."""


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
        """How deep a hole the cells for each should be able to close."""
        self.offered: dict[object, float] = {}
        """The depth for which each constraint's cells were last sought."""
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
        self._restate(is_planned=True)
        self.optimiser.correct(phase)
        self._correct()

    def edits_of(self, draft: Draft) -> Edits:
        return draft.edits if self.mover is None else draft.edits.with_moves(self.mover.paired(draft))

    def edits(self) -> Edits:
        facts = self.optimiser.edits().facts
        return self.edits_of(self.optimiser.best).with_facts(facts)

    def _plan(self) -> None:
        optimiser = self.optimiser
        if sample := Sample.of(optimiser.blank, optimiser.random):
            self._plan_on(sample)
        else:
            for _ in range(2):  # The second time with the holes that the first has left.
                if optimiser.best.failing():
                    optimiser.correct(0.0)
                    self._restate()
            # On large data, a rough plan that loses nothing and leaves no deep hole is only corrected.
            if not optimiser.mends or optimiser.best.effects or self._holes(optimiser.best.failing(NEAR)):
                optimiser.hide(_MAIN_SHARE)
                if self._waive_holes(optimiser.best.failing(NEAR)):
                    self._restate()
                    optimiser.best = optimiser.blank
                    optimiser.hide(_MAIN_SHARE)
        self._correct()

    def _plan_on(self, sample: Sample) -> None:
        """The rough searches take a sample. So does one more, which finds the holes that cannot be closed."""
        optimiser = self.optimiser
        for _ in range(2):
            self._search_on(sample)
            self._foresee(sample)
        self._search_on(sample)
        if self._waive_holes(sample.failing(optimiser.blank, optimiser.best, NEAR)):
            self._foresee(sample)
            self._search_on(sample)
        self._foresee(sample)
        self.cells = union(self.cells, self._thinning(optimiser.blank, range(len(optimiser.blank.constraints))))
        optimiser.cells = self.cells
        optimiser.hide(_MAIN_SHARE)

    def _search_on(self, sample: Sample) -> None:
        optimiser, blank = self.optimiser, self.optimiser.blank
        parts = split(blank, self.cells[among(blank.index.origins(self.cells)[0], sample.keys)], optimiser.random)
        optimiser.best = edit_in_parts(blank, parts, optimiser.search, 0, scale=sample.scale)

    def _foresee(self, sample: Sample) -> None:
        """Restate the bounds as if all the baskets were edited like the sample, and take back its edits."""
        optimiser = self.optimiser
        self._restate(sample=sample)
        best, blank = optimiser.best, optimiser.blank
        is_foreseen = np.repeat([bool(each.total) and not each.view.within for each in blank.constraints], 2)
        start = best.constraint_counts - sample.shift(blank, best).constraints
        counts = np.where(is_foreseen, start, blank.constraint_counts)
        optimiser.best = optimiser.blank = replace(blank, constraint_counts=counts)

    def _resume(self, edits: Edits) -> None:
        optimiser = self.optimiser
        optimiser.set_bound()
        self._restate(rough=True)
        self.destinations = pair_keys(*edits.added.T)
        optimiser.adopt(self._constrained(optimiser.best, []), self.cells, self.destinations)
        optimiser.best = optimiser.best.flipped(optimiser.best.index.cells(edits))
        self.replan(_RESUMED)

    def _correct(self) -> None:
        for phase in _CORRECTIONS:
            self._restate(is_planned=True)
            if not self.optimiser.best.failing():
                return
            if self.optimiser.mends and not worth_mending(self.optimiser.best):
                break
            if self.in_force.waiting:  # A search would take back the edits that serve the bounds which wait.
                break
            self.optimiser.correct(phase)
        passes, fewest = 0, np.inf
        while passes < _MOST_FORCED:
            self._restate(is_planned=True)
            if not self.optimiser.best.unmet:
                return
            self.optimiser.force(_OVERSHOOT * passes)
            waiting = self.in_force.waiting
            passes, fewest = 0 if 0 < waiting < fewest else passes + 1, min(fewest, waiting or fewest)

    def _waive_holes(self, failing: list[int]) -> bool:
        """Give up on the holes that a search could not close. It must start again, so as not to pay for the attempt."""
        self.waived |= (missed := self._holes(failing))
        return bool(missed)

    def _holes(self, places: list[int]) -> set[object]:
        return {each.key for each in map(self.optimiser.best.constraints.__getitem__, places) if each.aim in HOLES}

    def _restate(self, rough: bool = False, sample: Sample | None = None, is_planned: bool = False) -> None:
        """Give the optimiser the constraints as they stand about its best draft, and the cells that can meet them.

        The edits of a `sample` stand for those of all the baskets, and holes are closed within it. A large draft that
        `is_planned` is only mended, so it needs cells for no hole but those that are open.
        """
        best, bounds = self.optimiser.best, []
        if self.links:
            keys = best.index.bundled(np.append(best.removed, best.added))
            bounds = self.links.about(self.edits_of(best), keys, sample.scale if sample else 1)
        if not rough:
            self.guarded |= {each.key for each, above in bounds if each.is_soft and above < NEAR * each.headroom}
        guarded = self.guarded - self.waived
        bounds = [(each, above) for each, above in bounds if not each.is_soft or each.key in guarded]
        bounds = self.in_force.of(bounds)
        draft = self._constrained(best, bounds)
        for each, above in bounds:
            if each.is_soft and above < each.headroom:
                self.depths[each.key] = self.depths.get(each.key, 0.0) + _SPARE * (NEAR * each.headroom - above)
        holes = draft.missed if is_planned and self.optimiser.mends else range(len(draft.constraints))
        self.cells = distinct(
            np.concatenate([self.cells, self._newly_breaking(draft), self._thinning(draft, holes, sample)])
        )
        if self.mover and not rough:
            self.destinations = union(self.destinations, self.mover.destinations(draft, self.cells))
            draft = self._constrained(best, bounds + self.mover.bounds(draft, self.cells, self.thinned()))
        self.optimiser.adopt(draft, self.cells, self.destinations)

    def _newly_breaking(self, draft: Draft) -> Ints:
        """The cells of the upper bounds that are reached for the first time."""
        marked = live(draft)
        for place in np.flatnonzero(marked).tolist():
            marked[place] = (key := draft.constraints[place].key) not in self.offered
            self.offered[key] = np.inf
        return cells_of(draft, marked)

    def _thinning(self, draft: Draft, places: Iterable[int], sample: Sample | None = None) -> Ints:
        """The cells that can close each hole which has grown deeper than those that were offered for it could."""
        depths = np.zeros(len(draft.constraints))
        for place in places:
            each = draft.constraints[place]
            depth = each.is_soft and self.depths.get(each.key, NEAR * each.headroom)
            if depth and depth > _DEEPER * self.offered.get(each.key, 0.0):
                depths[place] = depth
                self.offered |= {} if sample else {each.key: depth}
        keys, scale = sample or (None, 1)
        return draft.unlocked(holding_cells(draft.index, depths > 0, depths / scale, keys))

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
        index = draft.index.under((*own, *(each for each, _ in bounds)))
        counters = np.array([(round(above * RESOLUTION), 0) for _, above in bounds], np.int64).ravel()
        return replace(
            draft, index=index, constraint_counts=np.concatenate([draft.constraint_counts[: 2 * len(own)], counters])
        )
