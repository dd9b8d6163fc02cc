"""Mining the knowledge that a release should keep."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Sets, among, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.pattern import Pattern, unordered
from unmine.model.problem import Knowledge
from unmine.model.thresholds import Support
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules

BUDGET = 1_000_000
"""The most itemsets, and the most rules, that are protected and audited."""
_PLENTY = 300
_LEAST_USUAL_COUNT = 10


@dataclass(frozen=True, eq=False)
class Mined:
    """The patterns up to the greatest length that fits the budget. They do not depend on the secrets."""

    itemsets: ItemsetTree
    rules: Rules | None
    max_length: int | None
    shortened: bool
    """Whether the budget made `max_length` less than was asked for."""


def mine_within_budget(baskets: Baskets, min_count: int, confidence: Fraction | None, max_length: int | None) -> Mined:
    """All patterns if they fit, and otherwise those up to the greatest length that does."""

    def attempt(length: int | None) -> Mined:
        limit = BUDGET + len(baskets.names) if length == 1 else BUDGET
        tree = frequent_itemsets(baskets, min_count, length, limit=limit)
        rules = None if confidence is None else confident_rules(tree, confidence, limit=limit)
        return Mined(tree, rules, length, shortened=length != max_length)

    try:
        return attempt(max_length)
    except TooManyPatternsError:
        best, length = attempt(1), 2
    while True:
        try:
            best, length = attempt(length), length + 1
        except TooManyPatternsError:
            return best


def usual_support(baskets: Baskets) -> Support:
    """The highest round share at which an analyst would find plenty of itemsets, short of counts that mean little."""
    shares = [Fraction(step, 10**power) for power in range(1, 6) for step in (5, 2, 1)]
    chosen = Support(count=min(_LEAST_USUAL_COUNT, max(2, len(baskets) // 2)))
    for share in takewhile(lambda share: share * len(baskets) >= _LEAST_USUAL_COUNT, shares):
        chosen = Support(share)
        try:
            frequent_itemsets(baskets, chosen.count_for(len(baskets)), limit=_PLENTY)
        except TooManyPatternsError:
            break
    return chosen


def knowledge_to_keep(
    mined: Mined, secrets: Sequence[Pattern], protects_itemsets: bool, erased: Collection[Pattern] = ()
) -> Knowledge:
    """Mark which mined patterns should survive: all but the secrets and those that contain a secret itemset or link.

    The rules that are `erased` count as links.
    """
    tree, rules, secrets = mined.itemsets, mined.rules, unordered(secrets)
    unavoidable = tree.containing(Sets.of(secret.items for secret in secrets if not secret.is_rule or secret in erased))
    nodes = tree.find(Sets.of(secret.items for secret in secrets if not secret.is_rule))
    own = np.zeros(len(tree), np.bool_)
    own[nodes[nodes > 0]] = True
    kept = own_rules = np.zeros(0, np.bool_)
    if rules is not None:
        hidden = [secret for secret in secrets if secret.is_rule]
        whole = tree.find(Sets.of(rule.items for rule in hidden))
        keys = pair_keys(whole, tree.find(Sets.of(rule.antecedent for rule in hidden)))
        own_rules = among(rules.keys, np.sort(keys))
        kept = ~unavoidable[rules.whole] & ~own_rules
    return Knowledge(
        tree, unavoidable, protects_itemsets, rules, kept, own, own_rules, mined.max_length, mined.shortened
    )
