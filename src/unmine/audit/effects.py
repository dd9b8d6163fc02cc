"""Lost and ghost patterns, from set differences between what can be mined before and after."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmine.model.arrays import Ints, among
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.problem import Knowledge
from unmine.model.thresholds import Thresholds
from unmine.patterns.itemsets.borders import positive_border
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules
from unmine.patterns.listing import Patterns


def ratio(part: float, whole: float) -> float:
    """A share of nothing is 0."""
    return float(part / whole) if whole else 0.0


@dataclass(frozen=True, eq=False)
class Effects:
    """What happened to the knowledge. Lost and unavoidable patterns carry their counts in the original."""

    lost: Patterns
    ghost: Patterns
    unavoidable: Patterns
    minable_after: int
    knowledge: Knowledge
    after: ItemsetTree

    @property
    def to_keep(self) -> int:
        known = self.knowledge
        return int(known.innocent.sum() * known.protects_itemsets + known.kept_rules.sum())

    @cached_property
    def _nodes_after(self) -> Ints:
        return self.knowledge.itemsets.nodes_in(self.after)

    @property
    def information_loss(self) -> float:
        known, found = self.knowledge, self._nodes_after
        kept = known.innocent & known.protects_itemsets
        if known.rules is not None:
            kept[known.rules.whole[known.kept_rules]] = True
        before = known.itemsets.counts[kept] / known.itemsets.counts[0]
        after = np.where(found >= 0, self.after.counts[found], 0)[kept] / max(1, self.after.counts[0])
        return ratio(np.abs(before - after).sum(), before.sum())

    @property
    def border_loss(self) -> float:
        revised = positive_border(self.knowledge.itemsets, self.knowledge.innocent)
        return ratio((~among(self._nodes_after[revised], positive_border(self.after))).sum(), len(revised))


def side_effects(knowledge: Knowledge, release: Baskets, thresholds: Thresholds) -> Effects:
    """Mine the release, with its own number of baskets, and compare."""
    before = knowledge.itemsets
    min_count = thresholds.support.count_for(len(release))
    after = frequent_itemsets(release, min_count, knowledge.max_length, order=before.order)
    forward, backward = before.nodes_in(after), after.nodes_in(before)
    lost, ghost = knowledge.innocent & (forward < 0), backward < 0
    # An erased link may stay frequent by chance, and a file that is checked may still have its secrets.
    unavoidable = knowledge.unavoidable & ~knowledge.secrets & (forward < 0)
    minable = (len(after) - 1) * knowledge.protects_itemsets
    rules: list[Rules | None] = [None] * 3
    if (old := knowledge.rules) is not None and thresholds.confidence is not None:
        new = confident_rules(after, thresholds.confidence)
        gone = old.missing_from(new, forward)
        rules = [
            old.take(knowledge.kept_rules & gone),
            new.take(new.missing_from(old, backward)),
            old.take(knowledge.unavoidable[old.whole] & ~knowledge.secret_rules & gone),
        ]
        minable += len(new)
    lost_found, ghost_found, unavoidable_found = (
        Patterns.of_tree(tree, release.names, np.flatnonzero(nodes & knowledge.protects_itemsets), found)
        for tree, nodes, found in zip((before, after, before), (lost, ghost, unavoidable), rules, strict=True)
    )
    return Effects(lost_found, ghost_found, unavoidable_found, minable, knowledge, after)
