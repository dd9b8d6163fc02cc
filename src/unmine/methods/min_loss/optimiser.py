"""The best draft for one list of constraints: reduce, search, repair, prove and prune."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from unmine.errors import CannotHideError, TooManyPatternsError
from unmine.methods.min_loss.bounds.conflict_bound import ConflictBound, bound_with_additions
from unmine.methods.min_loss.bounds.exact import list_options, solve_exactly
from unmine.methods.min_loss.bounds.infeasible import meet_constraints
from unmine.methods.min_loss.model.candidates import room_for_ghosts
from unmine.methods.min_loss.model.cell_index import NO_CELLS, union
from unmine.methods.min_loss.model.cells import cells_of, every_cell, repair_cells, secret_cells
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduce import reduce_problem
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.cycle import meet_greedily, standing
from unmine.methods.min_loss.search.landscape import Landscape
from unmine.methods.min_loss.search.mending import mended, worth_mending
from unmine.methods.min_loss.search.parts import applied, edit_in_parts, is_large, pruned, split
from unmine.methods.min_loss.search.restarts import EFFORTS, Budget, Search
from unmine.methods.min_loss.search.starts import additive_starts
from unmine.methods.min_loss.search.tuning import LAGRANGIAN, RESTARTS, WIDENING
from unmine.model.arrays import Ints, among, distinct
from unmine.model.constraints import RESOLUTION
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.itemsets.frequent import MAX_PATTERNS
from unmine.runtime.threads import meanwhile

_MOST_REPAIRS = 40_000
"""Cells offered at once."""
_MOST_CANDIDATES = 3_000_000
_SMALL = 400
"""The most cells for which the exact program is given every one."""
_MOST_PENALTIES = 300
"""In an exact program."""
_MANY_PATTERNS = 5_000


def _met_greedily(draft: Draft, cells: Ints, random: np.random.Generator, penalised: bool) -> Draft:
    for part in split(draft, cells, random):
        model = reduce_problem(draft, part, penalised=penalised, most_penalties=EFFORTS["fast"].penalties)
        draft = applied(draft, model, meet_greedily(Landscape.of(model, draft)).present)
        if not draft.unmet:
            break
    return draft


def _with_room(draft: Draft, baskets: Ints) -> Draft:
    """With so many more baskets to spare in each constraint that erases a link."""
    counts = draft.constraint_counts.copy()
    counts[::2] -= RESOLUTION * baskets * [each.aim == "erase" for each in draft.constraints]
    return replace(draft, constraint_counts=counts)


def _emptying_for(draft: Draft, unmet: list[int]) -> Draft:
    """With leave to empty the baskets of those that are in other views, such as a customer's one-line invoices."""
    stuck = np.zeros(len(draft.constraints), np.bool_)
    stuck[unmet] = [not draft.constraints[place].is_plain for place in unmet]
    if draft.expendable is None or not stuck.any():
        return draft
    return replace(draft, expendable=union(draft.expendable, cells_of(draft, stuck) >> 32))


def _with_rows_to_empty(blank: Draft, random: np.random.Generator) -> Draft:
    """A basket may be emptied only for a constraint that a greedy pass cannot meet with every basket kept."""
    others = np.array([not each.is_plain for each in blank.constraints], np.bool_)
    if blank.expendable is None or not others.any():
        return blank
    return _emptying_for(blank, _met_greedily(blank, cells_of(blank, others), random, penalised=False).unmet)


class Optimiser:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget, self.random = problem, budget, problem.random()
        self.blank = self.best = _with_rows_to_empty(Draft.blank(problem), self.random)
        self.search = Search(budget, self.random, RESTARTS.lasting if problem.erasure else 1.0)
        self.cells = secret_cells(self.blank)
        self.destinations = NO_CELLS
        """The cells to which lines may be moved."""
        self.bound = 0
        self.most_effects: int | None = None
        """While cheaper lines are sought: the side effects that a draft may have."""

    def adopt(self, best: Draft, cells: Ints, destinations: Ints) -> None:
        """Go on from the same edits under other constraints, with more cells."""
        places = {each.key: place for place, each in enumerate(self.best.constraints)}
        known = np.array([places.get(each.key, -1) for each in best.constraints], np.int64)
        self.search.multipliers = {
            phase: np.append(each, LAGRANGIAN.first)[known] for phase, each in self.search.multipliers.items()
        }
        self.best, self.destinations = best, destinations
        self.best, self.destinations = self._allowing(NO_CELLS)
        self.cells = union(cells, self.destinations)
        vars(self).pop("blank", None)

    @cached_property
    def blank(self) -> Draft:
        """The original, under the constraints in force."""
        return self.best.flipped(self.best.edited)

    def hide(self, share: float = 1.0) -> None:
        """The main search, from the original, on this share of the budget."""
        self.budget.spent, self.search.multipliers = 0, {}
        if self.blank.needs_search:
            self.remove_items(
                share * (WIDENING.removing_share if self.problem.allow_add and self.budget.seconds else 1.0)
            )
            if self.problem.allow_add:
                self.add_items()

    def correct(self, phase: float) -> None:
        """One short round from the best draft, reheated to this phase."""
        if self.most_effects is not None:
            self.search.slack = max(0, self.most_effects - self.best.effects)
        cells = union(self.cells, self.best.edited)
        if self.mends and len(self.best.edited):
            self.best = mended(self.best, cells, worth_mending(self.best), self.search)
            return
        if is_large(cells):
            self.best = edit_in_parts(self.best, split(self.best, cells, self.random), self.search, 0, phase or None)
        else:
            self._widen(NO_CELLS, 0, phase, self.budget.effort.penalties)
        self.best = pruned(self.best, self.random)

    @property
    def mends(self) -> bool:
        """Whether a correction takes only the rows that it needs. Moves and money need all."""
        return is_large(self.cells) and not self.best.index.tariff and not self.problem.allow_move

    def force(self, overshoot: float) -> None:
        """Meet the hard constraints by further removals alone, with no search that could disturb the others.

        A link's bound is passed by this share of its headroom, in whole baskets.
        """
        hard = np.array([not each.is_soft for each in self.best.constraints], np.bool_)
        cells = union(np.setdiff1d(cells_of(self.best, hard), self.best.removed, assume_unique=True), self.best.added)
        start, spared = self.best, np.ones(len(hard), np.int64)
        spared[start.unmet] = 0
        # A flip is priced term by term, so several views at their bounds can outweigh one that is just over, though
        # the removal would help them all. Then each link bound that is met gets a basket to spare.
        for room in (-np.array([int(overshoot * each.headroom) for each in start.constraints]), spared):
            met = _met_greedily(_with_room(start, room), cells, self.random, penalised=True)
            if not np.array_equal(met.edited, start.edited):
                self.best = _with_room(met, -room)
                break
        self.best = _emptying_for(self.best, self.best.unmet)

    @property
    def done(self) -> bool:
        return self.best.score[:2] <= (0, self.bound)

    def set_bound(self) -> None:
        self.bound = bound_with_additions(self.problem) if self.problem.allow_move else self._conflicts.value

    @cached_property
    def _conflicts(self) -> ConflictBound:
        return ConflictBound(self.problem)

    @cached_property
    def _relaxed(self) -> Callable[[], int]:
        """The tighter bound. If that is much work it starts at once, on a core that building the model leaves idle."""
        effort, size = self.budget.effort, len(self.problem.knowledge.itemsets)
        relax = cache(partial(self._conflicts.relaxed, effort.relaxed_terms * (size >= effort.relaxed_from)))
        return meanwhile(relax) if size >= _MANY_PATTERNS else relax

    def remove_items(self, until: float) -> None:
        """Edit the secrets' own cells, then others that repair rules and ghosts."""
        problem, blank = self.problem, self.blank
        self.set_bound()
        repairable = problem.knowledge.rules is not None or blank.effects > 0 or any(p.is_rule for p in problem.keep)
        repairable &= not problem.allow_move  # A repair would remove other items, whose counts must stay.
        parts = split(blank, self.cells, self.random)
        if len(parts) == 1:
            self._search_whole(until * (0.5 if repairable else 1), repairable)
        elif parts:
            self.best = edit_in_parts(blank, parts, self.search, until / 2)
        if self.mends:  # The last part alone may not have made up the shortfall.
            self.best = mended(self.best, self.cells, self.best.failing(), self.search)
        for _ in range(3):
            if self.best.unmet and len(parts) > 1:
                self._widen(NO_CELLS, 0, WIDENING.phase_unmet, self.budget.effort.penalties)
        if (
            any(blank.constraints[each].is_plain for each in self.best.unmet)
            and not problem.allow_add
            and not repairable
        ):
            self.best = meet_constraints(blank, self.best, self.random)
            self._widen(NO_CELLS, until, WIDENING.phase_unmet, self.budget.effort.penalties)
        if repairable:
            self._repair(adding=False, until=until)
            self._prove_small(adding=False)
        self.best = pruned(self.best, self.random)

    def add_items(self) -> None:
        """Go on from the best removals, so that adding is never worse than not."""
        self.bound, self.budget.spent = bound_with_additions(self.problem), 0
        if not self.done:
            for start in additive_starts(self.blank, self.budget.effort.nodes > 0, _MOST_CANDIDATES):
                self._offer(start)
        self._repair(adding=True, until=1.0)
        self._prove_small(adding=True)
        self.best = pruned(self.best, self.random)

    def _offer(self, draft: Draft) -> None:
        self.best = min(self.best, draft, key=lambda each: each.score)

    def _search_whole(self, until: float, repairable: bool) -> None:
        """Search briefly; then a proof, if the model is small enough for one, may spare the rest."""
        effort, relaxed = self.budget.effort, None if self.problem.allow_move else self._relaxed
        model = reduce_problem(self.blank, self.cells, most_penalties=effort.penalties)
        landscape = Landscape.of(model, self.blank)
        found = self.search.run(landscape, self._goal(model), until=0)
        self._offer(applied(self.blank, model, found.present))
        if relaxed and not self.done:
            self.bound = relaxed()
        if model.only_loses and not self.blank.effects and not self.problem.allow_move:
            self._prove(self.blank, model)
        is_repair_next = repairable and effort.worth < np.inf
        if not self.done and self.budget.used < until and not is_repair_next and self._may_pay():
            patience = -(-effort.patience // (2 if repairable else 1))
            found = self.search.run(landscape, self._goal(model), until, start=found, patience=patience)
            self._offer(applied(self.blank, model, found.present))
        if not model.complete and not self.done and effort.nodes:
            self._widen(
                NO_CELLS, until=0, phase=WIDENING.phase_full, most_penalties=WIDENING.full_penalties * effort.penalties
            )

    def _may_pay(self, idle: int = 0) -> bool:
        return bool(self.best.unmet) or self.search.may_pay(self.best.score[1], idle)

    def _goal(self, model: Model) -> int:
        """The bound in the model's own count. A sample of the penalties cannot tell when that is met."""
        return self.bound - model.settled if model.complete else 0

    def _repair(self, adding: bool, until: float) -> None:
        rounds, idle = self.budget.effort.repairs, 0
        for done in range(rounds):
            if self.done or (done and (self.budget.used >= until or 3 * idle >= rounds or not self._may_pay(idle))):
                return
            before, cells = self.best.score[:2], repair_cells(self.best, adding, self.random, _MOST_REPAIRS)
            share = self.budget.used + (until - self.budget.used) / (rounds - done)
            phases = WIDENING.phases_adding if len(self.best.added) > len(self.best.removed) else WIDENING.phases
            self._widen(cells, share, self.random.uniform(*phases), self.budget.effort.penalties)
            idle = 0 if self.best.score[:2] < before else idle + 1

    def _widen(self, extra: Ints, until: float, phase: float, most_penalties: int) -> None:
        """Search again from the best draft, with more cells to flip."""
        draft, extra = self._allowing(extra)
        own = split(
            draft, union(np.setdiff1d(self.cells, self.destinations, assume_unique=True), draft.edited), self.random
        )
        cells = distinct(np.concatenate([extra, *own[:1]]))
        if len(cells):
            model = reduce_problem(draft, cells, most_penalties=most_penalties)
            landscape = Landscape.of(model, self.blank, max(1, len(own)))
            size = max(1, len(model.counts) / self.budget.effort.penalties) ** WIDENING.growth
            first = self.search.reheat(
                standing(landscape), phase, WIDENING.work * size, stages=round(14 * (1.2 - phase))
            )
            patience = -(-self.budget.effort.patience // 4)
            found = self.search.run(landscape, self._goal(model), until, first, patience=patience)
            self._offer(applied(draft, model, found.present))

    def _allowing(self, cells: Ints) -> tuple[Draft, Ints]:
        """The best draft, ready for every ghost that the cells and the destinations can make.

        Also returns those cells, or a part of them if the ghosts are too many.
        """
        cells = union(cells, self.destinations)
        held = self.best.holds_originally(cells)
        addable, limit = cells[~held], room_for_ghosts(self.best.candidates.tree)
        while len(addable):
            try:
                return self.best.allowing(addable, limit), cells[held | among(cells, addable)]
            except TooManyPatternsError:
                addable = addable[self.random.random(len(addable)) < WIDENING.thinning]
        return self.best, cells[held]

    def _prove_small(self, adding: bool) -> None:
        """Where any flip may help, a proof needs them all."""
        baskets = self.problem.baskets
        size = len(baskets) * len(baskets.names) if adding else len(baskets.indices)
        if (
            self.done
            or self.problem.is_excerpt
            or self.problem.allow_move
            or size > _SMALL
            or (adding and len(baskets.names) > 8)
        ):
            return
        cells = every_cell(self.blank, adding)
        if len(cells):
            draft = self.blank.allowing(cells[~self.blank.holds_originally(cells)], _SMALL) if adding else self.blank
            self._prove(draft, reduce_problem(draft, cells))

    def _prove(self, start: Draft, model: Model) -> None:
        """Raise the bound, and perhaps find a better draft. The model must have every cell that can help."""
        effort, penalties = self.budget.effort, np.count_nonzero(model.penalties.weight) + len(model.penalties.whole)
        if self.done or not effort.nodes or not model.complete or penalties > _MOST_PENALTIES:
            return
        if (
            min(self.blank.unmet, default=0) >= model.constraints.plain
            or (ways := list_options(model, effort.exact_terms)) is None
        ):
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
        if self.best.unmet:
            self.best = pruned(meet_constraints(self.blank, self.best, self.random), self.random)
        problem, edits = self.problem, self.best.edits
        rows, losses = np.unique(edits.removed[:, 0], return_counts=True)
        emptied = rows[losses == problem.baskets.indptr[rows + 1] - problem.baskets.indptr[rows]]
        size = len(problem.population) - int((~among(emptied, edits.added[:, 0])).sum())
        if not size:
            raise CannotHideError("The secrets cannot be hidden without emptying every basket.")
        support = problem.thresholds.support
        if problem.size == len(problem.population) and support.count_for(size) == problem.min_count:
            bound = min(self.bound, self.best.effects)
            return edits.with_facts(Facts(optimal=bound == self.best.effects, lower_bound=bound))
        # Emptied baskets moved the threshold, and the bounds hold only for the original one.
        actual = Draft.blank(replace(problem, size=size))
        if len(self.best.added):
            actual = actual.allowing(self.best.added, MAX_PATTERNS)
        return edits.with_facts(Facts(optimal=actual.flipped(self.best.edited).effects == 0, lower_bound=0))
