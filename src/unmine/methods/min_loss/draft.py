"""A release in the making: its edits, and the exact counts and side effects that follow from them."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from unmine.methods.min_loss.emptying import expendable_rows
from unmine.mining.counting import count_itemsets, holders
from unmine.mining.itemsets import frequent_itemsets
from unmine.mining.rules import confident_rules
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pair_keys, pairs_of
from unmine.model.edits import Edits
from unmine.model.patterns import ItemsetTree, Rules
from unmine.model.problem import ALL_BASKETS, Problem
from unmine.model.secrets import Pattern

NO_CELLS: Ints = np.empty(0, np.int64)


@dataclass(frozen=True)
class Duty:
    """A pattern that must, or must not, reach a count and a confidence."""

    pattern: Pattern
    count: int
    confidence: Fraction
    keep: bool = False
    group: int = ALL_BASKETS

    def is_met(self, count: int, antecedent_count: int) -> bool:
        return (count >= self.count and count >= self.confidence * antecedent_count) == self.keep


def duties_of(problem: Problem) -> tuple[Duty, ...]:
    hide = (Duty(t.pattern, t.limit + 1, t.confidence or Fraction(0), group=t.group) for t in problem.targets)
    confidence = problem.thresholds.confidence or Fraction(0)
    keep = (
        Duty(p, (p.support or problem.thresholds.support).count_for(problem.size), confidence * p.is_rule, keep=True)
        for p in problem.keep
    )
    return (*hide, *keep)


def duty_sets(duties: tuple[Duty, ...]) -> Sets:
    """The two counters of each duty. An itemset's second is the empty set, which nothing moves."""
    return Sets.of(side for duty in duties for side in (duty.pattern.items, duty.pattern.antecedent))


@dataclass(frozen=True, eq=False)
class Watch:
    """Every itemset that can be frequent in the release, with its count in the original."""

    problem: Problem
    tree: ItemsetTree

    @staticmethod
    def over(problem: Problem, addable: Ints = NO_CELLS, limit: int = 2_000_000) -> "Watch":
        """Mining the data with every addable cell filled shows all the ghosts there can be."""
        known, baskets = problem.knowledge.itemsets, problem.baskets
        if not len(addable) and problem.min_count == problem.thresholds.support.count_for(known.counts[0]):
            return Watch(problem, known)
        filled = Edits(added=pairs_of(addable))
        length = problem.knowledge.max_length
        tree = frequent_itemsets(filled.apply(baskets), problem.min_count, length, order=known.order, limit=limit)
        return Watch(problem, replace(tree, counts=tree.counts - _shift(problem, filled, tree.sets)))

    @cached_property
    def _known(self) -> Ints:
        known = self.problem.knowledge.itemsets
        return np.arange(len(known)) if self.tree is known else self.tree.nodes_in(known)

    @cached_property
    def itemset_signs(self) -> Ints:
        """1 for a node to keep, -1 for one that would be a ghost, 0 for one that does not count."""
        knowledge = self.problem.knowledge
        signs: Ints = np.where(self._known < 0, -1, knowledge.innocent[self._known]) * knowledge.protects_itemsets
        return signs

    @cached_property
    def _known_rules(self) -> tuple[Ints, Mask]:
        knowledge = self.problem.knowledge
        keys = NO_CELLS if knowledge.rules is None else knowledge.rules.keys
        order = np.argsort(keys, kind="stable")
        return keys[order], knowledge.kept_rules[order]

    def rule_signs(self, rules: Rules) -> Ints:
        """The same for rules over this tree."""
        known, kept = self._known_rules
        keys = pair_keys(self._known[rules.whole], self._known[rules.antecedent])
        signs = np.full(len(keys), -1)
        held = among(keys, known)
        signs[held] = kept[np.searchsorted(known, keys[held])]
        return signs

    def rules_between(self, highest: Ints, lowest: Ints, limit: int = 30_000_000) -> Rules:
        """The protected rules that can hold while each count stays between two limits."""
        confidence = self.problem.thresholds.confidence
        if self.problem.knowledge.rules is None or confidence is None:
            return Rules(self.tree, NO_CELLS, NO_CELLS)
        counts = np.where(highest >= self.problem.min_count, highest, 0), np.maximum(lowest, 1)
        return confident_rules(self.tree, confidence, limit=limit, counts=counts)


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
        return replace(self, watch=watch, counts=watch.tree.counts + _shift(self.problem, self.edits, watch.tree.sets))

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


def _shift(problem: Problem, edits: Edits, itemsets: Sets) -> Ints:
    """What the edits do to each itemset's count."""
    before = problem.baskets.take(edits.changed_rows)
    return count_itemsets(edits.rewritten(problem.baskets), itemsets) - count_itemsets(before, itemsets)
