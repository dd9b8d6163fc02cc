"""Which patterns the cells put at risk."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.methods.min_loss.model.bitsets import MIX, Survey
from unmine.methods.min_loss.model.cell_index import NO_CELLS
from unmine.methods.min_loss.model.draft import Draft
from unmine.model.arrays import Ints, Words, distinct
from unmine.model.itemset_tree import Rules
from unmine.model.thresholds import small_ratio

_MOST_WORDS = 12_000_000
"""In the bitsets of all rows. Past it, a sample of the penalties stands in for them all."""
_MOST_RULES = 2_000_000


class Risks(NamedTuple):
    """The patterns whose fate the cells decide."""

    nodes: Ints
    rules: Rules
    rule_signs: Ints
    weight: int = 1
    """The number of patterns that each stands for."""
    complete: bool = True

    @staticmethod
    def none(draft: Draft) -> "Risks":
        return Risks(NO_CELLS, Rules(draft.candidates.tree, NO_CELLS, NO_CELLS), NO_CELLS, complete=False)

    @property
    def counted(self) -> Ints:
        """The nodes whose counts decide them."""
        return distinct(np.concatenate([self.nodes, self.rules.whole, self.rules.antecedent]))


def find_risks(draft: Draft, moves: Survey, scale: int, only_removes: bool, rows: int, most: int) -> Risks:
    """The patterns whose counts can cross a threshold; a sample of them if they need more than `most` penalties."""
    signs, min_count = draft.candidates.itemset_signs, draft.problem.min_count
    down, up = moves.down * scale, moves.up * scale
    is_plain = len(draft.plain_sets) == len(draft.constraint_counts)
    if only_removes and is_plain and draft.problem.knowledge.rules is None and (signs >= 0).all():
        down = np.minimum(down, _greatest_need(draft))
    nodes = np.flatnonzero((draft.counts - down < min_count) & (draft.counts + up >= min_count) & (signs != 0))
    risks = _rules_at_risk(draft, down, up)._replace(nodes=nodes)
    counters = len(distinct(merge_keys(draft, moves, risks.counted).view(np.int64)))
    stride = max(-(-counters * rows // (64 * _MOST_WORDS)), -(-max(counters, len(risks.rules) // 4) // most))
    if stride <= 1:
        return risks
    sampled = draft.problem.random().integers(stride, size=len(draft.counts)) == 0
    chosen = sampled[risks.rules.whole]
    return Risks(nodes[sampled[nodes]], risks.rules.take(chosen), risks.rule_signs[chosen], stride, complete=False)


def merge_keys(draft: Draft, moves: Survey, nodes: Ints) -> Words:
    """Equal for nodes that can share a counter."""
    kinds = draft.counts[nodes] * 2 + (draft.candidates.itemset_signs[nodes] < 0)
    return moves.signature[nodes] + kinds.astype(np.uint64) * MIX


def _greatest_need(draft: Draft) -> Ints:
    """With no needless edit, no itemset loses more rows than the secrets that share its items must lose."""
    itemsets = draft.candidates.tree.sets
    by_item, total = np.zeros(len(draft.candidates.tree.order)), 0
    for constraint, count in zip(draft.constraints, draft.constraint_counts[::2].tolist(), strict=True):
        need = 0 if constraint.keep else max(0, count - constraint.count + 1)
        by_item[list(constraint.pattern.items)] += need
        total += need
    return np.bincount(itemsets.owners, by_item[itemsets.indices], len(itemsets)).clip(max=total).astype(np.int64)


def _rules_at_risk(draft: Draft, down: Ints, up: Ints) -> Risks:
    """If they are too many, those that a part of the counts' reach puts at risk."""
    numerator, denominator = small_ratio(draft.problem.thresholds.confidence or Fraction(1))
    for part in (1, 4, 16, 64):
        highest, lowest = draft.counts + up // part, draft.counts - down // part
        try:
            rules = draft.candidates.rules_between(highest, lowest, _MOST_RULES)
        except TooManyPatternsError:
            continue
        least = lowest[rules.whole]
        certain = (least >= draft.problem.min_count) & (least * denominator >= highest[rules.antecedent] * numerator)
        signs = draft.candidates.rule_signs(rules)
        chosen = ~certain & (signs != 0)
        return Risks(NO_CELLS, rules.take(chosen), signs[chosen], complete=part == 1)
    return Risks.none(draft)
