"""`min-loss`: shrink, search, repair, prove and prune. docs/min-loss.md explains each step."""

from dataclasses import replace

import numpy as np

from unmine.errors import CannotHideError, TooManyPatternsError
from unmine.methods.min_loss.bounds.conflict_bound import ConflictBound, bound_with_additions
from unmine.methods.min_loss.bounds.exact import list_ways, solve_exactly
from unmine.methods.min_loss.bounds.infeasible import meet_duties
from unmine.methods.min_loss.model.candidates import NO_CELLS
from unmine.methods.min_loss.model.cells import every_cell, repair_cells, secret_cells
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduce import shrink
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.cycle import Terrain, standing
from unmine.methods.min_loss.search.parts import applied, edit_in_parts, needs, pruned, split
from unmine.methods.min_loss.search.restarts import Budget, Search
from unmine.methods.min_loss.search.starts import additive_starts
from unmine.model.arrays import Ints, among, distinct
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.itemsets.frequent import MAX_PATTERNS

_MOST_REPAIRS = 40_000
"""Cells offered at once."""
_MOST_WATCHED = 3_000_000
_SMALL = 400
"""The most cells for which the exact program is given every one."""
_MOST_GUARDS = 300
"""In an exact program."""


def min_loss(problem: Problem, *, effort: str = "normal", time_limit: float | None = None) -> Edits:
    """Hide with the fewest side effects that `effort` finds, and with no needless edit.

    `effort` is fast, normal or thorough: each a fixed amount of work. `time_limit` searches by the clock instead.
    """
    job = _Job(problem, Budget.of(effort, time_limit))
    if job.best.unmet:
        job.remove_items(until=0.6 if problem.allow_add and time_limit else 1.0)
        if problem.allow_add:
            job.add_items()
    if job.best.unmet:
        job.best = pruned(meet_duties(job.blank, job.best, job.random), job.random)
    return job.edits()


class _Job:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget, self.random = problem, budget, problem.random()
        self.blank = self.best = Draft.blank(problem)
        self.search = Search(budget, self.random)
        self.cells = secret_cells(self.blank)
        self.bound = 0

    @property
    def done(self) -> bool:
        return self.best.score[:2] <= (0, self.bound)

    def remove_items(self, until: float) -> None:
        """Edit the secrets' own cells, then others that repair rules and ghosts."""
        problem, blank = self.problem, self.blank
        conflicts = ConflictBound(problem)
        self.bound = conflicts.value
        repairable = problem.knowledge.rules is not None or blank.effects > 0 or any(p.is_rule for p in problem.keep)
        parts = split(self.cells, self.random)
        if len(parts) == 1:
            self._search_whole(until * (0.5 if repairable else 1), repairable, conflicts)
        else:
            self.best = edit_in_parts(blank, parts, self.search, until / 2)
        for _ in range(3):
            if self.best.unmet and len(parts) > 1:  # The last part alone could not make up the shortfall.
                self._widen(NO_CELLS, 0, 0.5, self.budget.effort.guards)
        if self.best.unmet and not problem.allow_add and not repairable:
            self.best = meet_duties(blank, self.best, self.random)
            self._widen(NO_CELLS, until, 0.5, self.budget.effort.guards)
        if repairable:
            self._repair(adding=False, until=until)
            self._prove_small(adding=False)
        self.best = pruned(self.best, self.random)

    def add_items(self) -> None:
        """Go on from the best removals, so that adding is never worse than not."""
        self.bound, self.budget.spent = bound_with_additions(self.problem), 0
        if not self.done:
            for start in additive_starts(self.blank, self.budget.effort.nodes > 0, _MOST_WATCHED):
                self._offer(start)
        self._repair(adding=True, until=1.0)
        self._prove_small(adding=True)
        self.best = pruned(self.best, self.random)

    def _offer(self, draft: Draft) -> None:
        self.best = min(self.best, draft, key=lambda each: each.score)

    def _search_whole(self, until: float, repairable: bool, conflicts: ConflictBound) -> None:
        """Search briefly; then a proof, if the model is small enough for one, may spare the rest."""
        effort = self.budget.effort
        model = shrink(self.blank, self.cells, most_guards=effort.guards)
        terrain = Terrain(model, needs(self.blank), self.problem.seed)
        found = self.search.run(terrain, self._goal(model), until=0)
        self._offer(applied(self.blank, model, found.present))
        if not self.done:
            self.bound = conflicts.relaxed(effort.relaxed_terms)
        if model.only_loses and not self.blank.effects:
            self._prove(self.blank, model)
        if not self.done and self.budget.used < until:
            patience = -(-effort.patience // (2 if repairable else 1))
            found = self.search.run(terrain, self._goal(model), until, start=found, patience=patience)
            self._offer(applied(self.blank, model, found.present))
        if not model.complete and not self.done and effort.nodes:
            self._widen(NO_CELLS, until=0, phase=0.75, most_guards=16 * effort.guards)

    def _goal(self, model: Model) -> int:
        """The bound in the model's own count. A sample of the guards cannot tell when that is met."""
        return self.bound - model.settled if model.complete else 0

    def _repair(self, adding: bool, until: float) -> None:
        rounds, idle = self.budget.effort.repairs, 0
        for done in range(rounds):
            if self.done or (done and (self.budget.used >= until or 3 * idle >= rounds)):
                return
            before, cells = self.best.score[:2], repair_cells(self.best, adding, self.random, _MOST_REPAIRS)
            share = self.budget.used + (until - self.budget.used) / (rounds - done)
            # A deep reheat would take apart the completed left sides, which single flips cannot rebuild.
            phases = (0.85, 0.95) if len(self.best.added) > len(self.best.removed) else (0.2, 0.6)
            self._widen(cells, share, self.random.uniform(*phases), self.budget.effort.guards)
            idle = 0 if self.best.score[:2] < before else idle + 1

    def _widen(self, extra: Ints, until: float, phase: float, most_guards: int) -> None:
        """Search again from the best draft, with more cells to flip."""
        draft, extra = self._watching(extra)
        own = split(distinct(np.concatenate([self.cells, draft.edited])), self.random)
        cells = distinct(np.concatenate([extra, *own[:1]]))
        if len(cells):
            model = shrink(draft, cells, most_guards=most_guards)
            terrain = Terrain(model, np.maximum(1, needs(self.blank) / max(1, len(own))), self.problem.seed)
            size = max(1, len(model.counts) / self.budget.effort.guards) ** 0.7
            first = self.search.reheat(standing(terrain), phase, 0.7 * size, stages=round(20 * (1.2 - phase)))
            patience = -(-self.budget.effort.patience // 4)
            found = self.search.run(terrain, self._goal(model), until, first, patience=patience)
            self._offer(applied(draft, model, found.present))

    def _watching(self, cells: Ints) -> tuple[Draft, Ints]:
        """The best draft, watching every ghost that the cells can make; with fewer cells if those are too many."""
        held = self.best.holds_originally(cells)
        addable, limit = cells[~held], 4 * len(self.best.watch.tree) + 50_000
        while len(addable):
            try:
                return self.best.watching(addable, limit), cells[held | among(cells, addable)]
            except TooManyPatternsError:
                addable = addable[self.random.random(len(addable)) < 0.4]
        return self.best, cells[held]

    def _prove_small(self, adding: bool) -> None:
        """Where any flip may help, a proof needs them all."""
        baskets = self.problem.baskets
        size = len(baskets) * len(baskets.names) if adding else len(baskets.indices)
        if self.done or size > _SMALL or (adding and len(baskets.names) > 8):
            return
        cells = every_cell(self.blank, adding)
        if len(cells):
            draft = self.blank.watching(cells[~self.blank.holds_originally(cells)], _SMALL) if adding else self.blank
            self._prove(draft, shrink(draft, cells))

    def _prove(self, start: Draft, model: Model) -> None:
        """Raise the bound, and perhaps find a better draft. The model must have every cell that can help."""
        effort, guards = self.budget.effort, np.count_nonzero(model.guards.weight) + len(model.guards.whole)
        if self.done or not effort.nodes or not model.complete or guards > _MOST_GUARDS:
            return
        if (ways := list_ways(model, effort.terms)) is None:
            return
        below = np.inf if self.best.unmet else self.best.effects - model.settled
        seconds = self.budget.seconds and self.budget.seconds * max(0.01, 1 - self.budget.used) / 2
        answer = solve_exactly(model, ways, self.random, below=below, node_limit=effort.nodes, time_limit=seconds)
        if answer.bound < np.inf:
            self.bound = max(self.bound, int(answer.bound) + model.settled)
        if answer.present is not None:
            self._offer(pruned(applied(start, model, answer.present), self.random))

    def edits(self) -> Edits:
        """The best draft, with what is proved about it."""
        problem, edits = self.problem, self.best.edits
        rows, losses = np.unique(edits.removed[:, 0], return_counts=True)
        emptied = rows[losses == problem.baskets.indptr[rows + 1] - problem.baskets.indptr[rows]]
        size = len(problem.baskets) - int((~among(emptied, edits.added[:, 0])).sum())
        if not size:
            raise CannotHideError("The secrets cannot be hidden without emptying every basket.")
        support = problem.thresholds.support
        if problem.size == len(problem.baskets) and support.count_for(size) == problem.min_count:
            bound = min(self.bound, self.best.effects)
            return edits.with_facts(Facts(optimal=bound == self.best.effects, lower_bound=bound))
        # Emptied baskets moved the threshold, and the bounds hold only for the original one.
        actual = Draft.blank(replace(problem, size=size))
        if len(self.best.added):
            actual = actual.watching(self.best.added, MAX_PATTERNS)
        return edits.with_facts(Facts(optimal=actual.flipped(self.best.edited).effects == 0, lower_bound=0))
