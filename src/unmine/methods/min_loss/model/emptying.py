"""Which baskets may lose their last item.

Dropping a basket lowers the count that a share stands for, and every itemset just under it becomes a ghost.
So only baskets made wholly of secret single items are emptied, and no more of them than it takes. The search adds the
rows of any other view's constraint that it cannot meet otherwise, such as a customer's one-line invoices.
"""

import numpy as np

from unmine.model.arrays import Ints, Sets, distinct
from unmine.model.problem import Problem
from unmine.patterns.counting import holders


def expendable_rows(problem: Problem) -> Ints | None:
    """None if every threshold is a fixed count, so that emptying a basket moves none, and no link is to be erased."""
    supports = (problem.thresholds.support, *(target.support for target in problem.targets))
    if all(each.share is None for each in supports) and not (problem.erasure or problem.allow_move):
        return None
    singles = [
        target for target in problem.targets if target.view.is_plain and len(target.pattern.items) == 1 and target.need
    ]
    chosen = [np.empty(0, np.int64)]
    if not singles:
        return chosen[0]
    items = sorted({target.pattern.items[0] for target in singles})
    found, lengths = holders(problem.baskets, Sets.of([item] for item in items)), problem.baskets.lengths
    fragile = np.bincount(found.indices, minlength=len(lengths)) == lengths
    sent = np.zeros_like(fragile) if problem.lines.sent is None else problem.lines.sent
    for target in singles:
        rows = found[items.index(target.pattern.items[0])]
        room = target.limit - np.count_nonzero(sent[rows])
        rows = problem.random().permutation(rows[fragile[rows] & ~sent[rows]])
        # Longer ones first: they may keep another secret item, and so survive after all.
        chosen.append(rows[np.argsort(-lengths[rows], kind="stable")][: max(0, len(rows) - room)])
    return distinct(np.concatenate(chosen))
