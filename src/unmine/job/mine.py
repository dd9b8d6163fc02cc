"""Mining for its own sake: the lists that `mine` returns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmine.errors import InputError
from unmine.model.arrays import Ints, Mask, Sets
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.pattern import Pattern
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import Thresholds
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.borders import negative_border, positive_border
from unmine.patterns.itemsets.closed import closed_itemsets
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules
from unmine.patterns.listing import Itemsets, Patterns


def check_choice(closed: bool, maximal: bool, borders: bool, has_secrets: bool) -> None:
    if closed + maximal + borders > 1:
        raise InputError("Choose one of --closed, --maximal and --borders.")
    if has_secrets and not borders:
        raise InputError("When mining, secrets only revise the borders: add --borders.", "secrets")


def mine_all(baskets: Baskets, thresholds: Thresholds) -> Patterns:
    """The frequent itemsets and, given a confidence, the rules."""
    tree = _tree(baskets, thresholds)
    rules = None if thresholds.confidence is None else confident_rules(tree, thresholds.confidence)
    return Patterns.of_tree(tree, baskets.names, np.arange(1, len(tree)), rules)


def mine_closed(baskets: Baskets, thresholds: Thresholds, maximal: bool) -> Patterns:
    """Rules need every frequent itemset, so those are listed only if there is a confidence."""
    if isinstance(baskets, RemoteBaskets):
        return _closed_among_all(baskets, thresholds, maximal)
    min_count = thresholds.support.count_for(len(baskets))
    itemsets = _listed(baskets, *closed_itemsets(baskets, min_count, thresholds.max_length, maximal=maximal))
    return replace(mine_all(baskets, thresholds), itemsets=itemsets) if thresholds.confidence else Patterns(itemsets)


def _closed_among_all(baskets: Baskets, thresholds: Thresholds, maximal: bool) -> Patterns:
    """The closed miner needs rows, so without them the frequent itemsets are sifted."""
    if thresholds.max_length:
        raise InputError("On Spark, --closed and --maximal take no --max-length.", "max_length")
    tree = _tree(baskets, thresholds)
    links, closed = tree.subsets, np.arange(len(tree)) > 0
    closed[links.indices[tree.counts[links.indices] == tree.counts[links.owners]]] = False
    rules = None if thresholds.confidence is None else confident_rules(tree, thresholds.confidence)
    return Patterns.of_tree(tree, baskets.names, positive_border(tree) if maximal else np.flatnonzero(closed), rules)


def mine_borders(baskets: Baskets, thresholds: Thresholds, secrets: Sequence[Pattern]) -> Patterns:
    """Both borders and, given secret itemsets, their revisions. `itemsets` is the positive border."""
    if thresholds.confidence is not None or any(secret.is_rule for secret in secrets):
        raise InputError("Borders are made of itemsets: leave out --confidence and rule secrets.", "confidence")
    tree = _tree(baskets, thresholds)
    families: dict[str, Mask | None] = {"": None}
    if secrets:
        families["revised_"] = ~tree.containing(Sets.of(secret.items for secret in secrets))
    borders = {}
    for prefix, family in families.items():
        inner, outer = positive_border(tree, family), negative_border(tree, family, thresholds.max_length)
        borders[f"{prefix}positive_border"] = _listed(baskets, tree.sets.take(inner), tree.counts[inner])
        borders[f"{prefix}negative_border"] = _listed(baskets, outer, count_itemsets(baskets, outer))
    return Patterns(borders["positive_border"], borders=borders)


def _tree(baskets: Baskets, thresholds: Thresholds) -> ItemsetTree:
    return frequent_itemsets(baskets, thresholds.support.count_for(len(baskets)), thresholds.max_length)


def _listed(baskets: Baskets, sets: Sets, counts: Ints) -> Itemsets:
    return Itemsets(sets, np.arange(len(sets)), counts, baskets.names, len(baskets))
