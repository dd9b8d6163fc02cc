"""The instances of a policy that is a path. They are picked from the frequent paths of its items."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, permutations, product

import numpy as np

from unmine.model.arrays import Ints
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.sequences import Sequences
from unmine.model.thresholds import Thresholds
from unmine.patterns.instances import Hits
from unmine.patterns.sequences.frequent import frequent_paths


def path_hits(
    sequences: Sequences, groups: Ints, least: Ints, terms: Sequence[Ints], policy: Policy, confidence: Fraction | None
) -> Hits:
    """The instances that reach their group's count and, for a rule, the `confidence`. `terms` has each term's items."""
    found = [np.empty((0, 2 + len(terms)), np.int64)]
    for group in np.flatnonzero(np.bincount(groups, minlength=len(least)) >= least).tolist():
        own = sequences if len(least) == 1 else sequences.select(np.flatnonzero(groups == group))
        for items, counts in _instances(own, int(least[group]), terms, policy, confidence):
            found.append(np.column_stack([np.full(len(counts), group), counts, items]))
    hits = np.concatenate(found)
    return Hits(hits[:, 0], hits[:, 2:], hits[:, 1], np.zeros(len(hits)))


def path_instances(sequences: Sequences, policy: Policy, thresholds: Thresholds) -> list[Pattern]:
    """The frequent ones, whatever their confidence."""
    terms = [np.flatnonzero([name in term.members for name in sequences.names]) for term in policy.terms]
    min_count = max(1, (policy.support or thresholds.support).count_for(len(sequences)))
    found = (row for items, _ in _instances(sequences, min_count, terms, policy, None) for row in items.tolist())
    return list(dict.fromkeys(map(policy.instance, found)))


def _instances(
    sequences: Sequences, min_count: int, terms: Sequence[Ints], policy: Policy, confidence: Fraction | None
) -> Iterator[tuple[Ints, Ints]]:
    """For each way to deal a step's items to its terms: the instances, by term, and their counts."""
    assert policy.order
    steps, left, max_gap = policy.order
    shape = [number for number, step in enumerate(steps) for _ in step]
    tree = frequent_paths(sequences, min_count, len(shape), max_gap, among=np.concatenate(terms))
    nodes = np.flatnonzero(tree.lengths == len(shape))
    if left and confidence:
        rules = tree.rules(confidence)
        nodes = np.intersect1d(nodes, rules.whole[tree.lengths[rules.left] == shape.index(left)])
    paths = tree.paths_of(nodes)
    fits = (paths.steps.reshape(-1, len(shape)) == shape).all(axis=1)
    slots, counts = paths.indices.reshape(-1, len(shape))[fits], tree.counts[nodes[fits]]
    for places in (list(chain(*each)) for each in product(*map(permutations, steps))):
        items = slots[:, [places.index(place) for place in range(len(terms))]]
        kept = (items[:, places] == slots).all(axis=1)
        for place, members in enumerate(terms):  # Repeats count, so terms in different steps may have one item.
            kept &= np.isin(items[:, place], members)
        yield items[kept], counts[kept]
