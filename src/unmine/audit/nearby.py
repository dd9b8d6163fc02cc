"""Mining a large release once for two purposes.

Side effects need the itemsets at the threshold, and `crowds` needs those a little under it. The second set holds the
first.
"""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.problem import Knowledge
from unmine.patterns.itemsets.frequent import build_tree, frequent_itemsets

NEAR = Fraction(1, 10)
"""How far under the threshold is "just under": the span of the default margin."""
ENTRIES_A_PATTERN = 50
"""With so many basket items for each frequent itemset, reading them dominates: a lower threshold is nearly free."""


def lowest_count(min_count: int, margin: Fraction) -> int:
    """The lowest count to which a margin can send a secret, but at least 1."""
    return max(1, min_count - 1 - math.floor(margin * min_count))


def mine_release(release: Baskets, min_count: int, knowledge: Knowledge) -> tuple[ItemsetTree, ItemsetTree | None]:
    """The frequent itemsets and, where that comes cheap, those down to `NEAR` under the threshold."""
    before, length = knowledge.itemsets, knowledge.max_length
    if release.item_counts.sum() >= ENTRIES_A_PATTERN * len(before):
        with suppress(TooManyPatternsError):
            floor = lowest_count(min_count, NEAR)
            nearby = frequent_itemsets(release, floor, length, order=before.order, limit=4 * len(before) + 1000)
            return _pruned(nearby, min_count), nearby
    return frequent_itemsets(release, min_count, length, order=before.order), None


def _pruned(tree: ItemsetTree, min_count: int) -> ItemsetTree:
    """The tree without the itemsets under `min_count`."""
    kept = tree.counts >= min_count
    kept[0] = True
    renumbered = np.cumsum(kept, dtype=np.int32) - 1
    return build_tree(renumbered[tree.nodes.parent[kept]], tree.nodes.rank[kept], tree.counts[kept], tree.order)
