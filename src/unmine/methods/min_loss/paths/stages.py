"""Hiding paths in one view after another, until every view has them hidden."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.min_loss.paths.bound import lower_bound
from unmine.methods.min_loss.paths.model import ABOVE, BELOW, FREE, Counters, Demand, build_model
from unmine.methods.min_loss.paths.search import final_places, search
from unmine.methods.min_loss.search.restarts import Budget
from unmine.model.arrays import Ints, Mask, among, pair_keys
from unmine.model.edits import Edits, Facts
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem
from unmine.model.scan import Scan
from unmine.model.sequences import Sequences, Steps
from unmine.model.views import PLAIN, View
from unmine.patterns.sequences.counting import containing, holding, phrase_steps
from unmine.patterns.sequences.knowledge import paths_within_budget

_MOST_ROUNDS = 30
"""The most turns through the views. With a gap limit, or a rule, edits for one view can undo those for another."""
_GHOSTS_FROM = 0.8
"""The share of the threshold from which a path is kept from becoming a ghost, where edits can make paths."""


def hide_paths(problem: Problem, budget: Budget) -> Edits:
    return _Planner(problem, budget).run()


class _Planner:
    """It knows which lines are still there, and their times."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        assert problem.knowledge.paths and problem.lines.times is not None
        self._problem, self._budget, self._random, self._known = (
            problem,
            budget,
            problem.random(),
            problem.knowledge.paths,
        )
        self._old_times = self._times = problem.lines.times
        self._alive, self._is_edited, self._bound = np.ones(len(self._times), np.bool_), False, 0
        self._is_optimal = False
        if problem.start is not None:
            self._resume(problem.start)

    def _resume(self, start: Edits) -> None:
        lines, (rows, items) = self._problem.lines, Scan(self._problem.lines, PLAIN).placed
        self._alive = ~start.deletes(rows, self._times, items)
        if lines.left_out is not None:
            self._alive &= ~among(lines.left_out, start.withheld)
        self._times, self._is_edited = start.steps.shifted(rows, self._times), True
        self._bound = start.facts.lower_bound or 0

    def run(self) -> Edits:
        for _ in range(_MOST_ROUNDS):
            if not sum(self._stage(scans) for scans in self._stages):
                return self._edits()
        raise CannotHideError("Hiding a path in one view keeps exposing one in another. Nothing was released.")

    @cached_property
    def _stages(self) -> list[list[Scan]]:
        """The views that have the same sequences are planned together; first those whose paths are to be kept."""
        lines, stages = self._problem.lines, dict[View, list[Scan]]()
        for view in dict.fromkeys([self._known.view, *(each.view for each in self._problem.targets)]):
            scan = Scan(lines, view)
            stages.setdefault(PLAIN if scan.baskets is lines.baskets else view, []).append(scan)
        return list(stages.values())

    def _stage(self, scans: Sequence[Scan]) -> bool:
        """Returns whether it had to edit."""
        problem, scan = self._problem, scans[0]
        rows, items = scan.placed
        sequences = scan.sequences
        if self._is_edited:
            rows = np.where(self._alive, rows, -1)
            sequences = Sequences.gather(rows, self._times, items, len(scan.baskets), scan.baskets.names)
        demands = list(self._to_hide(scans, sequences))
        if all(each.excess <= 0 for each in demands):
            return False
        demands += self._to_keep(scan, sequences)
        events, locked = sequences.find(rows, self._times, items), np.zeros(len(sequences.indices), np.bool_)
        locked[events[self._locked & (events >= 0)]] = True
        moves = problem.allow_move and scan.baskets is problem.baskets
        counters = self._counters(scan.view, sequences, demands, moves)
        model = build_model(sequences, demands, counters, locked, problem.thresholds.max_gap, moves, self._random)
        if (values := problem.lines.values) is not None:
            inside = events >= 0
            worth = np.bincount(events[inside], np.abs(np.nan_to_num(values.amounts[inside])), len(locked))
            model = model.with_values(worth[sequences.positions(model.origins)].astype(np.float64))
        # How far a path must go to stop showing is only estimated, so no bound can rest on it.
        is_bounded = not (self._is_edited or moves or problem.erases_paths) and problem.thresholds.max_gap is None
        bound = lower_bound(model, demands, self._budget) if is_bounded and scan.view == self._known.view else 0
        self._bound = max(self._bound, bound * self._known.protects_paths)
        outcome = search(model, self._budget, self._random, bound)
        is_exact = is_bounded and model.is_whole and scan.view == self._known.view and self._known.rules is None
        self._is_optimal = is_exact and outcome.side_effects < bound + 1
        if not outcome.chosen.any():
            raise CannotHideError(
                "The paths cannot be hidden without touching what must be kept. Nothing was released."
            )
        self._apply(sequences, events, model.origins, final_places(model, outcome.chosen))
        return True

    @cached_property
    def _locked(self) -> Mask:
        lines = self._problem.lines
        return np.isin(lines.items.indices, self._problem.locked) | (False if lines.locked is None else lines.locked)

    def _to_hide(self, scans: Sequence[Scan], sequences: Sequences) -> Iterator[Demand]:
        problem, gap, found = self._problem, self._problem.thresholds.max_gap, dict[Steps, Ints]()
        for scan in scans:
            groups = {name: place for place, name in enumerate(scan.group_names)}
            for target in (each for each in problem.targets if each.view == scan.view):
                phrase, group = problem.counts[scan.view].phrases[target.phrase], groups[target.group_name]
                steps, left = phrase_steps(phrase, scan.baskets.ids), len(target.pattern.left_steps)
                if min(map(min, steps)) >= 0:
                    sides = (steps, steps[: left or None])
                    found |= {side: holding(sequences, side, gap) for side in sides if side not in found}
                    whole, first = (found[side][scan.groups[found[side]] == group] for side in sides)
                    confidence = target.confidence or Fraction(0)
                    yield Demand(steps, left, target.limit, confidence, False, whole, first, scan.groups, group)

    def _to_keep(self, scan: Scan, sequences: Sequences) -> Iterator[Demand]:
        problem, everywhere = self._problem, np.zeros(len(sequences), np.int32)
        for each in problem.keep if scan.view == self._known.view else ():
            if each.order:
                steps = each.order.of(scan.baskets.items_named(problem.baskets.names[i] for i in each.items).tolist())
                sides = (steps, steps[: each.order.left or None])
                whole, first = (holding(sequences, side, each.order.max_gap) for side in sides)
                limit = (each.support or problem.thresholds.support).count_for(len(sequences))
                confidence = (problem.thresholds.confidence or Fraction(0)) * each.is_rule
                yield Demand(steps, each.order.left, limit, confidence, True, whole, first, everywhere, 0)

    def _counters(self, view: View, sequences: Sequences, demands: Sequence[Demand], moves: bool) -> Counters:
        """The paths to follow. In any view but that of the knowledge, the view's own frequent paths stand in for it."""
        thresholds, known = self._problem.thresholds, self._known
        threshold, may_gain = thresholds.support.count_for(len(sequences)), moves or thresholds.max_gap is not None
        tree = known.tree
        # With several views, the lines may be what a method that sees only one has left.
        if self._is_edited or may_gain or len(self._problem.counts) > 1:
            floor = math.ceil(threshold * _GHOSTS_FROM) if may_gain else threshold
            tree = paths_within_budget(sequences, floor, known.max_length, thresholds.max_gap)[0]
        if view == known.view:
            nodes = (
                np.arange(len(tree)) if tree is known.tree else known.tree.find(tree.paths.renamed(known.tree.names))
            )
            sides = np.where(nodes < 0, BELOW, np.where(known.innocent[nodes], ABOVE, FREE))
        else:
            secrets = (Pattern.of_steps(each.steps) for each in demands if not each.keep and not each.left)
            sides = np.where(tree.counts < threshold, BELOW, ABOVE)
            sides[containing(tree.paths, secrets, thresholds.max_gap) | (tree.lengths == 0)] = FREE
        return Counters(tree.paths, tree.counts, sides, threshold)

    def _apply(self, sequences: Sequences, events: Ints, origins: Ints, places: Ints) -> None:
        """`places` are those of the events in the rows `origins`. The steps that are left share out their times."""
        chosen = sequences.select(origins)
        positions, kept = sequences.positions(origins), places >= 0
        rows, times = chosen.owners[kept], sequences.times.copy()
        slots = np.unique(pair_keys(rows, chosen.times[kept]))
        times[positions[kept]] = slots[np.searchsorted(slots >> 32, rows) + places[kept]].astype(np.int32)
        times[positions[~kept]] = -1
        now = np.where(events < 0, self._times, times[events])
        self._alive &= (now >= 0) | (events < 0)
        self._times, self._is_edited = np.where(now < 0, self._times, now), True

    def _edits(self) -> Edits:
        lines = self._problem.lines
        is_mined = np.ones_like(self._alive) if lines.left_out is None else lines.left_out < 0
        is_shifted = self._alive & (self._times != self._old_times)
        gone, shifted = (np.flatnonzero(each & is_mined) for each in (~self._alive, is_shifted))
        return Edits(
            cuts=np.column_stack([lines.keys_of(gone), self._old_times[gone], lines.items.indices[gone]]),
            shifts=np.column_stack([lines.keys_of(shifted), self._old_times[shifted], self._times[shifted]]),
            withheld=() if lines.left_out is None else lines.left_out[~self._alive & ~is_mined],
            facts=Facts(self._is_optimal, self._bound),
        )
