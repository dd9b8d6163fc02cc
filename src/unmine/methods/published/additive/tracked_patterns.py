"""The patterns that additions may damage. Ghosts cannot be listed beforehand, so they join as mining finds them."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from unmine.methods.published.additive.partial_release import PartialRelease
from unmine.model.arrays import Ints, Sets, among, distinct, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import Rules
from unmine.model.thresholds import small_ratio
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules

EXPOSED, LOST, GHOST = range(3)
"""The objectives, by their places in a score."""


class TrackedPatterns(NamedTuple):
    """Patterns over the nodes of a `Trie`. An itemset is a rule from the root, with a confidence of 0."""

    whole: Ints
    antecedent: Ints
    min_count: Ints
    numerator: Ints
    denominator: Ints
    objective: Ints
    """`LOST` counts a pattern that does not hold; `EXPOSED` and `GHOST` count one that does."""


class Trie:
    """A prefix tree that grows, with each itemset's count in fixed baskets. Node 0 is the empty set."""

    def __init__(self, baskets: Baskets) -> None:
        self._baskets = baskets
        self._keys: Ints = np.array([-1 << 32], np.int64)
        self.counts: Ints = np.array([len(baskets)], np.int64)
        self.depth = 0

    @property
    def parent(self) -> Ints:
        return self._keys >> 32

    @property
    def item(self) -> Ints:
        return self._keys.astype(np.int32)

    def items_of(self, node: int) -> set[int]:
        items = set()
        while node:
            node, item = divmod(int(self._keys[node]), 1 << 32)
            items.add(item)
        return items

    def add(self, itemsets: Sets) -> Ints:
        """The node of each itemset. The same items in another order get another node."""
        nodes, lengths = np.zeros(len(itemsets), np.int64), itemsets.lengths
        self.depth = max(self.depth, int(lengths.max(initial=0)))
        for depth in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > depth)
            keys = pair_keys(nodes[longer], itemsets.indices[itemsets.indptr[longer] + depth])
            known = len(self._keys)
            self._keys = np.concatenate([self._keys, distinct(keys[~among(keys, np.sort(self._keys))])])
            order = np.argsort(self._keys)
            nodes[longer] = order[np.searchsorted(self._keys[order], keys)]
            if known < len(self._keys):
                examples = np.zeros(len(self._keys), np.int64)
                examples[nodes[longer]] = longer
                self._count_prefixes(itemsets.take(examples[known:]), depth + 1)
        return nodes

    def _count_prefixes(self, itemsets: Sets, length: int) -> None:
        places = np.arange(len(itemsets.indices)) - itemsets.indptr[itemsets.owners]
        self.counts = np.concatenate([self.counts, count_itemsets(self._baskets, itemsets.where(places < length))])


class PatternTracker:
    """The secrets, the rules that could be lost, and the ghosts of each release given to `track_ghosts`."""

    def __init__(self, release: PartialRelease) -> None:
        self._problem = problem = release.problem
        addable = Sets.of({(item,) for secret in problem.secrets for item in secret.antecedent})
        self.trie = Trie(release.baskets)
        self.patterns = TrackedPatterns(*np.empty((len(TrackedPatterns._fields), 0), np.int64))
        known = problem.knowledge
        for target in release.targets:
            sides = Sets.of([target.pattern.items, target.pattern.antecedent])
            whole, left = self.trie.add(sides)[:, None]
            self._append(whole, left, target.limit + 1, target.confidence, EXPOSED)
        if known.rules is not None:
            # Counts only rise, so a rule is safe unless its left side can.
            touched = known.itemsets.containing(addable)
            at_risk = known.rules.take(known.kept_rules & touched[known.rules.antecedent])
            self._append(*self._nodes(at_risk), problem.min_count, problem.thresholds.confidence, LOST)

    def track_ghosts(self, baskets: Baskets) -> bool:
        """Mine a release in full, and track its ghosts from now on. Returns whether any was new."""
        problem, size = self._problem, len(self.patterns.whole)
        known, confidence = problem.knowledge, problem.thresholds.confidence
        tree = frequent_itemsets(baskets, problem.min_count, known.max_length, order=known.itemsets.order)
        before = tree.nodes_in(known.itemsets)
        if known.protects_itemsets:
            ghosts = np.flatnonzero(before < 0)
            self._add_ghosts(Rules(tree, ghosts, np.zeros_like(ghosts)), None)
        if known.rules is not None and confidence is not None:
            rules = confident_rules(tree, confidence)
            self._add_ghosts(rules.take(rules.missing_from(known.rules, before)), confidence)
        return len(self.patterns.whole) > size

    def _add_ghosts(self, ghosts: Rules, confidence: Fraction | None) -> None:
        whole, left = self._nodes(ghosts)
        tracked = pair_keys(self.patterns.whole, self.patterns.antecedent)[self.patterns.objective == GHOST]
        new = ~among(pair_keys(whole, left), np.sort(tracked))
        self._append(whole[new], left[new], self._problem.min_count, confidence, GHOST)

    def _nodes(self, rules: Rules) -> tuple[Ints, Ints]:
        """Each rule's two nodes in the trie."""
        tree = rules.tree
        used = distinct(np.concatenate([rules.whole, rules.antecedent]))
        nodes = np.zeros(len(tree), np.int64)
        nodes[used] = self.trie.add(tree.sets.take(used))
        return nodes[rules.whole], nodes[rules.antecedent]

    def _append(self, whole: Ints, left: Ints, min_count: int, confidence: Fraction | None, objective: int) -> None:
        constants = (min_count, *small_ratio(confidence or Fraction(0)), objective)
        columns = (whole, left, *(np.full(len(whole), value) for value in constants))
        self.patterns = TrackedPatterns(*(np.concatenate(pair) for pair in zip(self.patterns, columns, strict=True)))
