"""The lists that `mine` returns for ordered data."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.model.lines import Lines
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.thresholds import Thresholds
from unmine.options import MineOptions
from unmine.patterns.sequences.closed import closed_paths
from unmine.patterns.sequences.counting import containing
from unmine.patterns.sequences.frequent import frequent_paths
from unmine.patterns.sequences.instances import path_instances
from unmine.patterns.sequences.listing import OrderedPatterns
from unmine.patterns.survey import frequent_instances
from unmine.runtime import progress


def mine_paths(
    dataset: Dataset,
    thresholds: Thresholds,
    listing: MineOptions,
    wanted: Sequence[Pattern] | None,
    policies: Sequence[Policy],
) -> OrderedPatterns:
    """The frequent paths and, given a confidence, the path rules. With some `wanted`, those that contain one."""
    dataset.require_order("--max-gap", "max_gap")
    if listing.borders:
        raise InputError("--borders is for itemsets, and this data is ordered. --maximal lists paths.", "borders")
    progress.report("Mining")
    lines, longest = dataset.lines({}), thresholds.max_length
    assert isinstance(lines, Lines)
    # Whether a path is closed depends on those of one more item.
    depth, min_count = longest and longest + listing.closed, thresholds.support.count_for(len(dataset))
    tree = frequent_paths(lines.sequences, min_count, depth, thresholds.max_gap)
    listed = np.arange(len(tree)) > 0
    if listing.closed or listing.maximal:
        listed = closed_paths(tree, thresholds.max_gap is not None, listing.maximal)
    rules = None if thresholds.confidence is None else tree.rules(thresholds.confidence)
    if longest and listing.closed:
        listed &= tree.lengths <= longest
        rules = rules and rules.take(tree.lengths[rules.whole] <= longest)
    if wanted is not None:
        covered = (
            path_instances(lines.sequences, each, thresholds)
            if each.order
            else frequent_instances(lines.baskets, each, thresholds)
            for each in policies
        )
        inside = containing(tree.paths, chain(wanted, *covered), None)
        listed, rules = listed & inside, rules and rules.take(inside[rules.whole])
    return replace(OrderedPatterns.of(tree, np.flatnonzero(listed), rules), labels=dataset.labels)
