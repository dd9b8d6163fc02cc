"""Hybrid's constraints: the two revised borders, and the secrets."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from unmine.methods.published.integer.hybrid.extension import CountBounds, Extension
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.model.arrays import Floats, Ints, Mask, Sets, pair_keys
from unmine.model.problem import Knowledge, Problem
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.borders import negative_border, positive_border


@dataclass(frozen=True, eq=False)
class BorderConstraints:
    """The revised positive border, then the revised negative border less the secrets, then the secrets."""

    problem: Problem
    nodes: Ints
    """The positive border's nodes in the tree of frequent itemsets."""
    itemsets: Sets
    counts: Ints
    """Each itemset's count in the original."""

    @staticmethod
    def of(problem: Problem) -> "BorderConstraints":
        known, tree = problem.knowledge, problem.knowledge.itemsets
        nodes, secrets = positive_border(tree, known.innocent), Sets.of(t.pattern.items for t in problem.targets)
        negative = negative_border(tree, known.innocent, known.max_length).ascending()
        labels = RowClasses.of(Sets.join([secrets, negative])).labels
        negative = negative.take(np.flatnonzero(labels[len(secrets) :] > labels[: len(secrets)].max()))
        rare = Sets.join([negative, secrets])
        counts = np.concatenate([tree.counts[nodes], count_itemsets(problem.baskets, rare)])
        return BorderConstraints(problem, nodes, Sets.join([tree.sets.take(nodes), rare]), counts)

    @property
    def size(self) -> int:
        """The constraints that may be relaxed."""
        return len(self.counts) - len(self.problem.targets)

    def count_bounds(self, rows: int) -> CountBounds:
        """What so many new rows must hold, at the threshold that they raise."""
        total = len(self.problem.baskets) + rows
        bounds = np.full(len(self.counts), self.problem.thresholds.support.count_for(total))
        bounds[len(self.nodes) :] -= 1
        bounds[self.size :] = [target.limit_for(total) for target in self.problem.targets]
        return CountBounds(self.itemsets, bounds - self.counts, len(self.nodes), rows)

    def surplus(self, extension: Extension, fillers: Ints, margin: int) -> int:
        """How many of the first `fillers`, which are shapes, can be left out. At most `margin` are.

        Fewer rows lower the threshold, and that must break no further bound.
        """
        rows = int(extension.copies.sum())

        def broken(left_out: int) -> Mask:
            return self.count_bounds(rows - left_out).broken(
                extension.without(fillers[:left_out]).counts(self.itemsets)
            )

        if not (most := min(margin, len(fillers))):
            return 0
        allowed = broken(0)
        return bisect_left(range(1, most + 1), True, key=lambda left_out: bool((broken(left_out) & ~allowed).any()))


def border_worth(knowledge: Knowledge) -> Floats:
    """For each node of the border, an estimate of the itemsets that would be lost with it.

    Each itemset to keep is credited to its most frequent superset, and so on up to the border.
    """
    tree, innocent = knowledge.itemsets, np.flatnonzero(knowledge.innocent)
    links = tree.subsets.take(innocent)
    keys = np.full(len(tree), -1)
    np.maximum.at(keys, links.indices, pair_keys(tree.counts[innocent], innocent)[links.owners])
    worth = np.ones(len(tree))
    for length in range(1, tree.lengths.max()):
        level = np.flatnonzero((tree.lengths == length) & (keys >= 0))
        np.add.at(worth, keys[level] & 0xFFFFFFFF, worth[level])
    return worth
