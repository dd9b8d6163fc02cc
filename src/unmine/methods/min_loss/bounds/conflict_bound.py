"""A lower bound on side effects that needs no solver, from patterns that cannot survive together."""

import numpy as np

from unmine.methods.min_loss.bounds.relaxation import Demand, relaxed_bound
from unmine.model.arrays import Ints, Mask, Sets
from unmine.model.constraints import Target
from unmine.model.problem import Problem
from unmine.runtime.kernels import kernel, lowest_bit

_LONGEST = 10
"""Longer secrets have too many ways to be split in two."""


class ConflictBound:
    """Valid for every release that only removes items and keeps the count threshold."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._targets = problem, _unmet(problem)
        knowledge, doomed = problem.knowledge, _doomed_rules(problem, self._targets)
        self._worth = (knowledge.innocent & knowledge.protects_itemsets).astype(np.int64)
        """What each node's loss counts for, less what the bound has counted already."""
        if knowledge.rules is not None:
            kept = knowledge.rules.whole[knowledge.kept_rules & ~doomed]
            self._worth += np.bincount(kept, minlength=len(self._worth))
        self._nodes_with = _nodes_by_item(problem, self._targets)
        self._spare = knowledge.itemsets.counts - problem.min_count
        # Longer secrets pair off a greater share of the patterns under each of their supersets.
        longest_first = sorted(self._targets, key=lambda each: -len(each.pattern.items))
        self.value = int(doomed.sum()) + sum(map(self._paired_off, longest_first))

    def _paired_off(self, target: Target) -> int:
        items, tree = target.pattern.items, self._problem.knowledge.itemsets
        if len(items) > _LONGEST:
            return 0
        nodes, copies = np.unique(np.concatenate([self._nodes_with[item] for item in items]), return_counts=True)
        nodes = nodes[copies == len(items)]
        sets, links = tree.sets.take(nodes), tree.subsets
        places = np.flatnonzero(np.isin(sets.indices, items)).reshape(-1, len(items)) - sets.indptr[:-1, None]
        excess, parts = tree.counts[nodes] - target.count + _need(target), np.empty(1 << len(items), np.int64)
        return _pair_off(links.indptr, links.indices, nodes, places, excess, self._spare, self._worth, parts)

    def relaxed(self, terms: int) -> int:
        """With what a relaxation of so many terms can prove about the other patterns."""
        if not terms or not self._targets:
            return self.value
        demands = [Demand(target.pattern.items, target.count, _need(target)) for target in self._targets]
        return self.value + relaxed_bound(self._problem, demands, self._worth, terms)


def bound_with_additions(problem: Problem) -> int:
    """Valid for releases that add items too."""
    return int(_doomed_rules(problem, _unmet(problem)).sum())


def _unmet(problem: Problem) -> list[Target]:
    return [t for t in problem.targets if t.view.is_plain and not t.is_met(t.count, t.antecedent_count)]


def _nodes_by_item(problem: Problem, targets: list[Target]) -> Sets:
    sets, size = problem.knowledge.itemsets.sets, len(problem.baskets.names)
    secret = np.zeros(size, np.bool_)
    secret[[item for target in targets for item in target.pattern.items]] = True
    return sets.where(secret[sets.indices]).transposed(size)


def _need(target: Target) -> int:
    """The rows that must lose the secret: removing items cannot raise the count of a rule's left side."""
    return target.excess(target.count, target.antecedent_count, target.size)


def _doomed_rules(problem: Problem, targets: list[Target]) -> Mask:
    """A rule with all of a secret rule's items, and no other items on its left, holds only if the secret does."""
    rules, tree = problem.knowledge.rules, problem.knowledge.itemsets
    doomed = np.zeros(len(problem.knowledge.kept_rules), np.bool_)
    if rules is None:
        return doomed
    for secret in (target.pattern for target in targets if target.pattern.is_rule):
        above = np.flatnonzero(tree.containing(Sets.of([secret.items]))[rules.whole])
        lefts = tree.sets.take(rules.antecedent[above])
        doomed[above[lefts.where(~np.isin(lefts.indices, secret.antecedent)).lengths == 0]] = True
    return doomed & problem.knowledge.kept_rules


@kernel
def _pair_off(
    indptr: Ints, links: Ints, nodes: Ints, places: Ints, excess: Ints, spare: Ints, worth: Ints, parts: Ints
) -> int:
    """Each node contains the secret, so `excess` of its rows must lose an item of the secret.

    Split the secret in two, and drop either part from the node: each of those rows is lost to one of the two
    results. If their spare counts do not cover that, one must go. The lesser worth is then taken from both, so that
    no pattern is counted twice.
    """
    bound, full = 0, len(parts) - 1
    for index in range(len(nodes)):
        parts[0] = nodes[index]
        if excess[index] > spare[parts[0]]:
            bound += worth[parts[0]]
            worth[parts[0]] = 0
        for dropped in range(1, full):
            first = lowest_bit(np.uint64(dropped))
            parts[dropped] = links[indptr[parts[dropped ^ (1 << first)]] + places[index, first]]
        for dropped in range(1, (full + 1) >> 1):
            one, other = parts[dropped], parts[full ^ dropped]
            if spare[one] + spare[other] < excess[index]:
                shared = min(worth[one], worth[other])
                bound += shared
                worth[one] -= shared
                worth[other] -= shared
    return bound
