"""The patterns that a release can lose or gain."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS
from unmine.model.arrays import Ints, Mask, Sets, among, pair_keys, pairs_of
from unmine.model.edits import Edits
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.frequent import MAX_PATTERNS, frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every itemset that can be frequent in the release, with its count in the original."""

    problem: Problem
    tree: ItemsetTree

    @staticmethod
    def over(problem: Problem, addable: Ints = NO_CELLS, limit: int = 2_000_000) -> "Candidates":
        """Mining the data with every addable cell filled shows all the ghosts there can be."""
        known = problem.knowledge.itemsets
        if not len(addable) and problem.min_count == problem.thresholds.support.count_for(known.counts[0]):
            return Candidates(problem, known)
        filled = Edits(added=pairs_of(addable))
        length = problem.knowledge.max_length
        baskets = filled.apply(problem.baskets) if len(addable) else problem.population
        tree = frequent_itemsets(baskets, problem.min_count, length, order=known.order, limit=limit)
        return Candidates(problem, replace(tree, counts=tree.counts - count_shift(problem, filled, tree.sets)))

    @staticmethod
    def around(problem: Problem, edits: Edits) -> tuple["Candidates", Mask]:
        """Only the itemsets of the original and of this one release, and which of them the release has."""
        known, length = problem.knowledge.itemsets, problem.knowledge.max_length
        release = edits.apply(problem.baskets)
        mined = frequent_itemsets(release, problem.min_count, length, order=known.order, limit=room_for_ghosts(known))
        tree = known.joined(mined)
        new, now = np.flatnonzero(tree.nodes_in(known) < 0), tree.nodes_in(mined)
        tree.counts[new] -= count_shift(problem, edits, tree.sets.take(new))
        return Candidates(problem, tree), now >= 0

    def blame(self, marked: Mask) -> Ints:
        """For each item, the marked nodes that have it."""
        items = self.tree.sets.indices[np.repeat(marked, self.tree.lengths)]
        return np.bincount(items, minlength=len(self.problem.baskets.names))

    def signs_with(self, item: int) -> Ints:
        """For each node, the sign of its itemset with `item` added. It is 0 if that is too long, or nothing new."""
        tree, longest = self.tree, self.problem.knowledge.max_length
        entries = np.flatnonzero(tree.sets.indices == item)
        holding = np.searchsorted(tree.sets.indptr, entries, "right") - 1
        signs = np.where(tree.lengths < (longest or len(tree)), -1, 0)
        signs[tree.subsets.indices[entries]], signs[holding] = self.itemset_signs[holding], 0
        return signs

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

    def rules_between(self, highest: Ints, lowest: Ints, limit: int = MAX_PATTERNS) -> Rules:
        """The protected rules that can hold while each count stays between two limits."""
        confidence = self.problem.thresholds.confidence
        if self.problem.knowledge.rules is None or confidence is None:
            return Rules(self.tree, NO_CELLS, NO_CELLS)
        counts = np.where(highest >= self.problem.min_count, highest, 0), np.maximum(lowest, 1)
        return confident_rules(self.tree, confidence, limit=limit, counts=counts)


def room_for_ghosts(tree: ItemsetTree) -> int:
    """The most itemsets to mine once lines are added."""
    return 4 * len(tree) + 50_000


def count_shift(problem: Problem, edits: Edits, itemsets: Sets) -> Ints:
    """What the edits do to each itemset's count."""
    before = problem.baskets.take(edits.changed_rows)
    return count_itemsets(edits.rewritten(problem.baskets), itemsets) - count_itemsets(before, itemsets)
