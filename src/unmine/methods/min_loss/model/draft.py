"""A release in the making: its edits, and the exact counts and side effects that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmine.methods.min_loss.model.candidates import NO_CELLS, Watch, count_shift
from unmine.methods.min_loss.model.constraints import Duty, duties_of, duty_sets
from unmine.methods.min_loss.model.emptying import expendable_rows
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pairs_of
from unmine.model.edits import Edits
from unmine.model.itemset_tree import Rules
from unmine.model.problem import ALL_BASKETS, Problem
from unmine.patterns.counting import count_itemsets, holders


@dataclass(frozen=True, eq=False)
class Draft:
    """Cells are known by their `pair_keys`, sorted."""

    watch: Watch
    duties: tuple[Duty, ...]
    duty_counts: Ints
    """The two counters of each duty."""
    counts: Ints
    """Of each watched itemset."""
    removed: Ints
    added: Ints
    expendable: Ints | None = None
    """The rows that may be emptied, or None if any may."""

    @staticmethod
    def blank(problem: Problem) -> "Draft":
        """No edits yet."""
        watch, duties = Watch.over(problem), duties_of(problem)
        kept = count_itemsets(problem.baskets, duty_sets(duties[len(problem.targets) :])) if problem.keep else NO_CELLS
        hidden = np.array([(target.count, target.antecedent_count) for target in problem.targets], np.int64)
        duty_counts = np.concatenate([hidden.ravel(), kept])
        return Draft(watch, duties, duty_counts, watch.tree.counts, NO_CELLS, NO_CELLS, expendable_rows(problem))

    @property
    def problem(self) -> Problem:
        return self.watch.problem

    @property
    def edits(self) -> Edits:
        return Edits(pairs_of(self.removed), pairs_of(self.added))

    @property
    def edited(self) -> Ints:
        return np.sort(np.concatenate([self.removed, self.added]))

    def rows(self, chosen: Ints) -> Sets:
        """What the chosen rows, ascending, hold now."""
        keys = self.problem.baskets.cells(chosen)
        keys = np.concatenate([keys[~among(keys, self.removed)], self.added[among(self.added >> 32, chosen)]])
        return Sets.from_cells(keys, chosen)

    def holds_originally(self, cells: Ints) -> Mask:
        return among(cells, self.problem.baskets.cells(distinct(cells >> 32)))

    def flipped(self, cells: Ints) -> "Draft":
        """With each of these sorted cells changed from what it is now."""
        held = self.holds_originally(cells)
        moved = replace(self, removed=_toggled(self.removed, cells[held]), added=_toggled(self.added, cells[~held]))
        rows = distinct(cells >> 32)
        before, after, itemsets = self.rows(rows), moved.rows(rows), self.watch.tree.sets
        return replace(
            moved,
            counts=self.counts + count_itemsets(after, itemsets) - count_itemsets(before, itemsets),
            duty_counts=self.duty_counts + self._duty_counts(rows, after) - self._duty_counts(rows, before),
        )

    def watching(self, addable: Ints, limit: int) -> "Draft":
        """The same draft, ready for these cells to be added."""
        watch = Watch.over(self.problem, distinct(np.concatenate([self.added, addable])), limit)
        return replace(
            self, watch=watch, counts=watch.tree.counts + count_shift(self.problem, self.edits, watch.tree.sets)
        )

    def _duty_counts(self, rows: Ints, contents: Sets) -> Ints:
        """What these rows add to each duty's counters. A secret's duties in all the groups share one search."""
        patterns = {duty.pattern: duty for duty in self.duties}
        found = holders(contents, duty_sets(tuple(patterns.values())))
        groups = self.problem.groups
        counts = np.zeros((len(found), len(groups.names) + 1 if groups else 1), np.int64)
        counts[:, ALL_BASKETS] = found.lengths
        if groups:
            np.add.at(counts, (found.owners, groups.codes[rows[found.indices]]), 1)
        places = {pattern: 2 * place for place, pattern in enumerate(patterns)}
        sides = [places[duty.pattern] + side for duty in self.duties for side in (0, 1)]
        return counts[sides, np.repeat([duty.group for duty in self.duties], 2)]

    @cached_property
    def unmet(self) -> list[int]:
        pairs = self.duty_counts.reshape(-1, 2).tolist()
        return [index for index, duty in enumerate(self.duties) if not duty.is_met(*pairs[index])]

    @cached_property
    def holding(self) -> Rules:
        """The protected rules that hold now."""
        return self.watch.rules_between(self.counts, self.counts)

    @cached_property
    def bad_itemsets(self) -> Mask:
        """Marks the lost itemsets and the ghosts."""
        signs = self.watch.itemset_signs
        bad: Mask = np.where(self.counts >= self.problem.min_count, signs < 0, signs > 0)
        return bad

    @cached_property
    def effects(self) -> int:
        signs = self.watch.rule_signs(self.holding)
        return int(self.bad_itemsets.sum() + self.problem.knowledge.kept_rules.sum() - signs.sum())

    @property
    def score(self) -> tuple[int, int, int]:
        """Lower is better."""
        return len(self.unmet), self.effects, len(self.removed) + len(self.added)


def _toggled(cells: Ints, flips: Ints) -> Ints:
    """The sorted cells that are in just one of the two."""
    undone = among(flips, cells)
    kept = np.delete(cells, np.searchsorted(cells, flips[undone]))
    return np.insert(kept, np.searchsorted(kept, flips[~undone]), flips[~undone])
