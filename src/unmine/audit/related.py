"""The rules that give away a hidden rule: its reverse, and those with more items on the left."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from unmine.audit.verdict import SecretStatus
from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Floats, Ints, Sets, offsets
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.links import highest_by_chance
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
    """The revealing ones first; among those the reverse, then the shortest and commonest."""
    complete: bool = True
    """False if the rules with many further items were too many to count, so that `total` is a lower bound."""
    revealing: int = 0
    """How many of them tell of the secret. Once its link is erased, a rule can be there by chance alone."""


def related_rules(
    release: Baskets, status: SecretStatus, consequent_count: int, left_rows: Ints, whole_rows: Ints
) -> Related:
    """The minable rules that are related to a secret rule, which is hidden by its confidence but still frequent.

    `consequent_count` is the count of its right side. `left_rows` are the rows that hold its left side, and
    `whole_rows` those that hold all its items.
    """
    rule, after = status.secret, status.after
    extras, complete = _extras(_without(release.select(whole_rows), rule.items), after.threshold)
    left = count_itemsets(release.take(left_rows), extras.sets)
    left[0] = consequent_count  # The empty set of further items stands for the reverse.
    numerator, denominator = small_ratio(after.min_confidence or Fraction(1))
    nodes = np.flatnonzero(extras.counts * denominator >= left * numerator)
    counts, further = extras.counts[nodes], extras.sets.take(nodes)
    revealing = np.full(len(nodes), status.shows)
    if len(nodes) and not status.shows:
        revealing = (nodes > 0) & (
            counts > highest_by_chance(left[nodes] * _usual_confidence(release, status, further))
        )

    def example(node: int) -> RelatedRule:
        longer = make_pattern(rule.consequent, [*rule.antecedent, *extras.sets[node].tolist()])
        found = longer if node else make_pattern(rule.antecedent, rule.consequent)
        return RelatedRule(found, int(extras.counts[node]), float(extras.counts[node] / left[node]))

    first = nodes[np.lexsort((-counts, further.lengths, ~revealing))][:_EXAMPLES]
    return Related(len(nodes), tuple(map(example, first.tolist())), complete, int(revealing.sum()))


def _usual_confidence(release: Baskets, status: SecretStatus, further: Sets) -> Floats:
    """How often the rule's right side would follow if its left side had no effect: by chance, or by these items."""
    with_right = Sets.of([*items.tolist(), *status.secret.consequent] for items in further)
    alone, both = count_itemsets(release, Sets.join([further, with_right])).reshape(2, -1)
    return np.maximum(both / alone, status.link.chance / status.after.antecedent_count if status.link else 0)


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
