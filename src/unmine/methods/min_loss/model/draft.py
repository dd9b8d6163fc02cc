"""A release in the making: its edits, and the exact counts and side effects that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.candidates import Candidates, count_shift
from unmine.methods.min_loss.model.cell_index import NO_CELLS, CellIndex, union
from unmine.methods.min_loss.model.emptying import expendable_rows, forced_cells
from unmine.methods.min_loss.model.network import Network, counter_shift
from unmine.methods.min_loss.model.reduced import failures
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pair_keys
from unmine.model.constraints import Constraint
from unmine.model.edits import Edits, edited_rows, find_cells, spliced
from unmine.model.itemset_tree import Rules
from unmine.model.problem import Problem
from unmine.model.scan import Scans
from unmine.patterns.counting import count_itemsets


class Shift(NamedTuple):
    """A change in a draft's counts."""

    itemsets: Ints
    constraints: Ints


@dataclass(frozen=True, eq=False)
class Draft:
    """Cells are known by their `pair_keys`, sorted."""

    candidates: Candidates
    index: CellIndex
    constraint_counts: Ints
    """The two counters of each constraint."""
    counts: Ints
    """Of each candidate itemset."""
    removed: Ints
    added: Ints
    expendable: Ints | None = None
    """The rows that may be emptied, or None if any may."""
    forced: Ints = field(default_factory=lambda: NO_CELLS)
    """The `removed` cells that even a blank draft has. They are not `edited`, and are never flipped back."""

    @staticmethod
    def blank(problem: Problem) -> "Draft":
        """No edits yet, but the forced ones."""
        candidates = Candidates.over(problem)
        counts = np.array([_original_counts(problem, each) for each in problem.constraints], np.int64).reshape(-1, 2)
        kept = [place for place, each in enumerate(problem.constraints) if each.keep]
        if kept:
            counts[kept] = count_itemsets(
                problem.population, counted_sets([problem.constraints[each] for each in kept])
            ).reshape(-1, 2)
        index, expendable = CellIndex(problem, problem.constraints, Scans(problem.lines)), expendable_rows(problem)
        draft = Draft(candidates, index, counts.ravel(), candidates.tree.counts, NO_CELLS, NO_CELLS, expendable)
        return replace(draft.flipped(forced), forced=forced) if len(forced := forced_cells(problem)) else draft

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.index.constraints

    @cached_property
    def plain_sets(self) -> Sets:
        """The itemset behind each counter of the plain view's constraints."""
        return counted_sets([each for each in self.constraints if each.is_plain])

    @property
    def problem(self) -> Problem:
        return self.candidates.problem

    @property
    def edits(self) -> Edits:
        return self.index.edits(self.removed, self.added)

    @property
    def edited(self) -> Ints:
        return self.free(np.sort(np.concatenate([self.removed, self.added])))

    def free(self, cells: Ints) -> Ints:
        """Those that are not `forced`."""
        return cells[~among(cells, self.forced)] if len(self.forced) else cells

    def unlocked(self, cells: Ints) -> Ints:
        return self.free(self.index.unlocked(cells))

    @property
    def needs_search(self) -> bool:
        """Of a blank draft. Forced edits can lower the threshold, and so leave ghosts to repair."""
        return bool(self.unmet or (len(self.forced) and self.effects))

    def rows(self, chosen: Ints) -> Sets:
        """What the chosen rows, ascending, hold now."""
        return edited_rows(self.index.table, chosen, self.removed, self.added)

    def holds_originally(self, cells: Ints) -> Mask:
        return find_cells(self.index.table, cells)[1]

    def has_edited(self, cells: Ints) -> Mask:
        return among(cells, self.removed) | among(cells, self.added)

    def network(self, cells: Ints) -> Network:
        """What these sorted cells do to the constraints of other views."""
        added = union(self.added, cells[~self.holds_originally(cells)])
        return self.index.network(
            cells,
            added,
            lambda lines: np.where(among(lines, added), among(lines, self.added), ~among(lines, self.removed)),
        )

    def flipped(self, cells: Ints, shift: Shift | None = None) -> "Draft":
        """With each of these sorted cells changed from what it is now. Pass their `shift` if it is at hand."""
        held = self.holds_originally(cells := self.free(cells))
        moved = replace(self, removed=_toggled(self.removed, cells[held]), added=_toggled(self.added, cells[~held]))
        return moved.shifted(shift or self.shift(cells))

    def shifted(self, shift: Shift) -> "Draft":
        """With other counts, but the same cells."""
        return replace(
            self, counts=self.counts + shift.itemsets, constraint_counts=self.constraint_counts + shift.constraints
        )

    def shift(self, cells: Ints, in_network: Ints | None = None) -> Shift:
        """What flipping these sorted cells does to the counts. `in_network` is what it does to a network's counters."""
        present = self.holds_originally(cells) != self.has_edited(cells)
        if in_network is None:
            in_network = counter_shift(self.network(cells), present, ~present, len(self.constraint_counts))
        rows = distinct(cells >> 32)
        before, local = self.rows(rows), pair_keys(np.searchsorted(rows, cells >> 32), cells.astype(np.int32))
        after = spliced(before, local[present], local[~present])
        itemsets, plain = (
            count_itemsets(after, each) - count_itemsets(before, each)
            for each in (self.candidates.tree.sets, self.plain_sets)
        )
        return Shift(itemsets, np.concatenate([plain, in_network[len(plain) :]]))

    def allowing(self, addable: Ints, limit: int) -> "Draft":
        """The same draft, ready for these cells to be added."""
        return self.knowing(Candidates.over(self.problem, distinct(np.concatenate([self.added, addable])), limit))

    def knowing(self, candidates: Candidates) -> "Draft":
        return replace(
            self,
            candidates=candidates,
            counts=candidates.tree.counts + count_shift(self.problem, self.edits, candidates.tree.sets),
        )

    @cached_property
    def unmet(self) -> list[int]:
        """The hard constraints that fail."""
        return [place for place in self.failing() if not self.constraints[place].is_soft]

    @cached_property
    def missed(self) -> list[int]:
        """The soft ones."""
        return [place for place in self.failing() if self.constraints[place].is_soft]

    def failing(self, tolerances: float = 1) -> list[int]:
        pairs = zip(self.constraints, self.constraint_counts.reshape(-1, 2).tolist(), strict=True)
        return [place for place, (each, (count, left)) in enumerate(pairs) if not each.is_met(count, left, tolerances)]

    @cached_property
    def holding(self) -> Rules:
        """The protected rules that hold now."""
        return self.candidates.rules_between(self.counts, self.counts)

    @cached_property
    def bad_itemsets(self) -> Mask:
        """Marks the lost itemsets and the ghosts."""
        signs = self.candidates.itemset_signs
        bad: Mask = np.where(self.counts >= self.problem.min_count, signs < 0, signs > 0)
        return bad

    @cached_property
    def effects(self) -> int:
        signs = self.candidates.rule_signs(self.holding)
        return int(self.bad_itemsets.sum() + self.problem.knowledge.kept_rules.sum() - signs.sum())

    @property
    def score(self) -> tuple[int, float, int]:
        """Lower is better."""
        return (
            failures(len(self.unmet), len(self.missed)),
            self.effects + float(self.index.prices(self.edited).sum()),
            len(self.removed) + len(self.added),
        )


def counted_sets(constraints: Sequence[Constraint]) -> Sets:
    """The two counters of each constraint. An itemset's second is the empty set, which nothing moves."""
    return Sets.of(side for each in constraints for side in (each.pattern.items, each.pattern.antecedent))


def _original_counts(problem: Problem, constraint: Constraint) -> tuple[int, int]:
    if constraint.keep:
        return 0, 0
    counts = problem.counts[constraint.view]
    group = counts.sums.places[constraint.group_name]
    return counts.counts[group, constraint.phrase], counts.antecedent_counts[group, constraint.phrase]


def _toggled(cells: Ints, flips: Ints) -> Ints:
    """The sorted cells that are in just one of the two."""
    undone = among(flips, cells)
    kept = np.delete(cells, np.searchsorted(cells, flips[undone]))
    return np.insert(kept, np.searchsorted(kept, flips[~undone]), flips[~undone])
