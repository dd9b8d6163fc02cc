"""Which of the frequent paths are closed, or maximal."""

import numpy as np

from unmine.model.arrays import Mask
from unmine.model.path_tree import PathTree


def closed_paths(tree: PathTree, has_gap_limit: bool, maximal: bool, family: Mask | None = None) -> Mask:
    """Marks the paths that no path with one more item matches in count or, if `maximal`, that none extends.

    Only those of a `family` count, if one is given.
    """
    paths, marked = tree.paths, np.arange(len(tree)) > 0 if family is None else family.copy()
    members = marked.copy()
    for place in range(tree.lengths.max()):
        nodes = np.flatnonzero(members & (tree.lengths > place))
        longer = paths.select(nodes)
        shorter = longer.keeping(np.arange(len(longer.indices)) != (longer.indptr[:-1] + place)[longer.owners])
        parts = tree.find(shorter)
        implied = (parts >= 0) & (maximal | (tree.counts[parts] == tree.counts[nodes]))
        if has_gap_limit and place:  # A path does not imply one that lacks an inner step.
            implied &= (shorter.step_counts == longer.step_counts) | (longer.lengths == place + 1)
        marked[parts[implied]] = False
    return marked
