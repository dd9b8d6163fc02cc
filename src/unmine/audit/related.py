"""The rules that give away a hidden rule: its reverse, and those with more items on the left."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Ints, Sets, offsets
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.measures import Measure
from unmine.model.pattern import Pattern, make_pattern
from unmine.model.thresholds import small_ratio
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.frequent import frequent_itemsets

_MOST_CANDIDATES = 5_000
"""The most sets of further items to try on a rule's left side. Beyond that, only short ones are tried."""
_EXAMPLES = 5
"""The most related rules that are listed for one secret."""


@dataclass(frozen=True)
class RelatedRule:
    rule: Pattern
    count: int
    confidence: float


@dataclass(frozen=True)
class Related:
    """The minable rules that are related to one secret."""

    total: int = 0
    examples: tuple[RelatedRule, ...] = ()
    """The reverse first, then the shortest and commonest."""
    complete: bool = True
    """False if the rules with many further items were too many to count, so that `total` is a lower bound."""


def related_rules(
    release: Baskets, rule: Pattern, after: Measure, consequent_count: int, left_rows: Ints, whole_rows: Ints
) -> Related:
    """The minable rules that give away `rule`, which is hidden by its confidence but still frequent.

    `after` is its measure in the release, and `consequent_count` the count of its right side. `left_rows` are the rows
    that hold its left side, and `whole_rows` those that hold all its items.
    """
    confidence = after.min_confidence or Fraction(1)
    found = []
    if after.count >= confidence * consequent_count:
        reverse = make_pattern(rule.antecedent, rule.consequent)
        found.append(RelatedRule(reverse, after.count, after.count / consequent_count))
    extras, complete = _extras(_without(release.select(whole_rows), rule.items), after.threshold)
    left = count_itemsets(release.take(left_rows), extras.sets)
    numerator, denominator = small_ratio(confidence)
    nodes = 1 + np.flatnonzero((extras.counts * denominator >= left * numerator)[1:])
    total = len(found) + len(nodes)
    for node in nodes[np.lexsort((-extras.counts[nodes], extras.lengths[nodes]))][: _EXAMPLES - len(found)]:
        longer = make_pattern(rule.consequent, [*rule.antecedent, *extras.sets[node].tolist()])
        found.append(RelatedRule(longer, int(extras.counts[node]), float(extras.counts[node] / left[node])))
    return Related(total, tuple(found), complete)


def _without(rows: Baskets, items: tuple[int, ...]) -> Baskets:
    """The rows less `items`, which every one of them must hold."""
    kept = np.ones(len(rows.names), np.bool_)
    kept[list(items)] = False
    return rows.with_rows(Sets(offsets(rows.lengths - len(items)), rows.indices[kept[rows.indices]]))


def _extras(rows: Baskets, min_count: int) -> tuple[ItemsetTree, bool]:
    """The frequent sets of items that could join the left side, and whether they are all listed."""
    for length in (None, 2):
        with suppress(TooManyPatternsError):
            return frequent_itemsets(rows, min_count, length, limit=_MOST_CANDIDATES), length is None
    return frequent_itemsets(rows, min_count, 1), False
