"""Mining for its own sake: the lists that `mine` returns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmine.errors import InputError
from unmine.io.catalog import Catalog
from unmine.io.dataset import Dataset
from unmine.job.mine_paths import mine_paths
from unmine.job.reading import labelled_for, parted
from unmine.model.arrays import Ints, Mask, Sets, distinct
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import Thresholds
from unmine.options import MineOptions
from unmine.patterns.counting import count_itemsets, holders
from unmine.patterns.itemsets.borders import negative_border, positive_border
from unmine.patterns.itemsets.closed import closed_itemsets
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules
from unmine.patterns.listing import Itemsets, Patterns
from unmine.patterns.survey import frequent_instances
from unmine.runtime import progress
from unmine.secrets.load import PatternSpec, load_lines, reusable
from unmine.secrets.ranges import with_ranges
from unmine.secrets.vocabulary import Vocabulary


def check_choice(listing: MineOptions) -> None:
    if listing.closed + listing.maximal + listing.borders > 1:
        raise InputError("Choose one of --closed, --maximal and --borders.")


def mine_in(
    dataset: Dataset, thresholds: Thresholds, listing: MineOptions, secrets: PatternSpec | None, catalog: object
) -> Patterns:
    """Secrets revise the borders, and are a filter for any other list."""
    dataset.check_minable()
    secrets = None if secrets is None else reusable(secrets)
    dataset = with_ranges(dataset, secrets=secrets)
    baskets, wanted, patterns, policies = dataset.baskets, None, None, tuple[Policy, ...]()
    if secrets is not None:
        dataset = labelled_for(dataset, secrets)
        vocabulary = Vocabulary(baskets.names, dataset.aliases, values=Catalog([dataset], catalog).values)
        patterns, policies = parted(load_lines(secrets, vocabulary, thresholds, len(baskets)), dataset)
    if dataset.is_ordered or thresholds.max_gap is not None:
        return mine_paths(dataset, thresholds, listing, patterns, policies)
    if patterns is not None:
        wanted = [*patterns, *(each for policy in policies for each in frequent_instances(baskets, policy, thresholds))]
    progress.report("Mining")
    if listing.borders:
        found = mine_borders(baskets, thresholds, wanted or ())
    else:
        closed = listing.closed or listing.maximal
        found = mine_closed(baskets, thresholds, listing.maximal) if closed else mine_all(baskets, thresholds)
        found = found if wanted is None else _containing(found, wanted, len(baskets.names))
    return replace(found, labels=dataset.labels)


def _containing(found: Patterns, wanted: Sequence[Pattern], items: int) -> Patterns:
    """A rule asks for the rules that have its sides within their own. Any other line asks only for its items."""
    itemsets = Sets.of(each.items for each in wanted if not each.is_rule)
    found = replace(found, itemsets=found.itemsets.take(_holding(found.itemsets.sets, itemsets)))
    if found.rule_list is None:
        return found
    rules = found.rule_list.rules
    whole, left, right = (rules.tree.sets.take(each) for each in (rules.whole, rules.antecedent, rules.consequent))
    # An item on the right gets a second id, so that a rule is one set.
    sided = Sets.from_pairs(
        np.append(left.owners, right.owners), np.append(left.indices, right.indices + items), len(left)
    )
    asked = Sets.of([*each.antecedent, *(item + items for item in each.consequent)] for each in wanted if each.is_rule)
    return replace(found, rule_list=found.rule_list.take(np.union1d(_holding(whole, itemsets), _holding(sided, asked))))


def _holding(sets: Sets, parts: Sets) -> Ints:
    return distinct(holders(sets, parts).indices).astype(np.int64)


def mine_all(baskets: Baskets, thresholds: Thresholds) -> Patterns:
    """The frequent itemsets and, given a confidence, the rules."""
    tree = _tree(baskets, thresholds)
    rules = None if thresholds.confidence is None else confident_rules(tree, thresholds.confidence)
    return Patterns.of_tree(tree, baskets.names, None, rules)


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
