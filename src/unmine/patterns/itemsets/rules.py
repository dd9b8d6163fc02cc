"""Association rules from a tree of frequent itemsets."""

from fractions import Fraction

import numpy as np

from unmine.model.arrays import Ints, reserve
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.thresholds import small_ratio
from unmine.patterns.itemsets.frequent import MAX_PATTERNS, too_many
from unmine.runtime.kernels import kernel


def confident_rules(
    tree: ItemsetTree,
    confidence: Fraction,
    *,
    limit: int = MAX_PATTERNS,
    counts: tuple[Ints, Ints] | None = None,
) -> Rules:
    """Every rule with at least this confidence, ordered by `whole`.

    With `counts`, the rules that would hold if each node had the first as a whole rule, and the second as a left side.
    """
    whole, antecedent = reserve(limit), reserve(limit)
    both, left = counts or (tree.counts, tree.counts)
    numerator, denominator = small_ratio(confidence)
    links = tree.subsets
    stack = np.empty((tree.lengths.max() + 1, 2), np.int64)
    size = _list(links.indptr, links.indices, both * denominator, left * numerator, stack, whole, antecedent)
    if size < 0:
        raise too_many("rules", limit)
    return Rules(tree, whole[:size].copy(), antecedent[:size].copy())


@kernel
def _list(indptr: Ints, links: Ints, have: Ints, need: Ints, stack: Ints, whole: Ints, antecedent: Ints) -> int:
    """List each rule with `have[whole] >= need[antecedent]`. Returns their number, or -1 if they do not fit.

    Items move from the left side to the right one at a time, last first. Confidence only falls, so a failure ends the
    branch.
    """
    size = 0
    for node in range(1, len(have)):
        depth = 0
        stack[0, 0], stack[0, 1] = node, indptr[node + 1] - indptr[node]
        while depth >= 0:
            place = stack[depth, 1] - 1
            if place < 0:
                depth -= 1
                continue
            stack[depth, 1] = place
            left = links[indptr[stack[depth, 0]] + place]
            if left > 0 and have[node] >= need[left]:
                if size == len(whole):
                    return -1
                whole[size], antecedent[size] = node, left
                size += 1
                depth += 1
                stack[depth, 0], stack[depth, 1] = left, place
    return size
