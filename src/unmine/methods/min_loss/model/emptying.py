"""Which baskets may lose their last item.

Dropping a basket lowers the count that a share stands for, and every itemset just under it becomes a ghost.
So only baskets made wholly of secret single items are emptied, and no more of them than it takes. The search adds the
rows of any other view's constraint that it cannot meet otherwise, such as a customer's one-line invoices.

Where baskets of one secret item alone take up all the room under its threshold, nothing is left to choose: the item
goes from every other basket. Many such edits are made before the search, which never sees them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unmine.model.arrays import Ints, Sets, among, distinct, pair_keys
from unmine.model.constraints import Target
from unmine.model.problem import Problem
from unmine.patterns.counting import holders

_MANY = 2000
"""Fewer baskets are left to the search, which is then quick and may prove its result."""


def expendable_rows(problem: Problem) -> Ints | None:
    """None if every threshold is a fixed count, so that emptying a basket moves none, and no link is to be erased."""
    supports = (problem.thresholds.support, *(target.support for target in problem.targets))
    if all(each.share is None for each in supports) and not (problem.erasure or problem.allow_move):
        return None
    return distinct(np.concatenate([np.empty(0, np.int64), *(gone for _, _, gone, _ in _fragile_rows(problem))]))


def forced_cells(problem: Problem) -> Ints:
    """The cells that must go, whatever else is done. With values and any basket to empty, the cheapest are sought."""
    forced = [np.empty(0, np.int64)]
    if problem.allow_add or (problem.lines.values is not None and expendable_rows(problem) is None):
        return forced[0]
    spared = {*problem.locked, *(item for each in problem.keep for item in each.items)}
    for item, rows, gone, staying in _fragile_rows(problem):
        if len(gone) >= _MANY and item not in spared and (problem.baskets.lengths[staying] == 1).all():
            forced.append(pair_keys(rows[~among(rows, np.sort(staying))], np.array([item])))
    return distinct(np.concatenate(forced))


def at_expected_size(problem: Problem) -> Problem:
    """With the thresholds that are left once many baskets are emptied, so that the job need not be solved for each."""
    singles = _singles(problem)
    if not singles or problem.allow_add or problem.sent:
        return problem
    baskets, whole = problem.baskets, len(problem.population)
    alone = np.bincount(baskets.indices[baskets.indptr[:-1][baskets.lengths == 1]], minlength=len(baskets.names))
    size, last = problem.size, None
    while size != last:
        gone = {each.pattern.items: max(0, int(alone[each.pattern.items]) - each.limit_for(size)) for each in singles}
        size, last = min(size, whole - sum(gone.values())), size
    if not 0 < size <= problem.size - _MANY:
        return problem
    targets = (replace(each, size=min(size, each.size)) if each.view.is_plain else each for each in problem.targets)
    return replace(problem, targets=tuple(targets), size=size)


def _singles(problem: Problem) -> list[Target]:
    return [each for each in problem.targets if each.view.is_plain and len(each.pattern.items) == 1 and each.need]


def _fragile_rows(problem: Problem) -> Iterator[tuple[int, Ints, Ints, Ints]]:
    """Each secret item, its rows that may be edited and, of those with no innocent item, which go and which stay."""
    if not (singles := _singles(problem)):
        return
    items = sorted({target.pattern.items[0] for target in singles})
    found, lengths = holders(problem.baskets, Sets.of([item] for item in items)), problem.baskets.lengths
    fragile = np.bincount(found.indices, minlength=len(lengths)) == lengths
    sent = np.zeros_like(fragile) if problem.lines.sent is None else problem.lines.sent
    for target in singles:
        rows = found[items.index(item := target.pattern.items[0])]
        room, rows = target.limit - np.count_nonzero(sent[rows]), rows[~sent[rows]]
        drawn = problem.random().permutation(rows[fragile[rows]])
        # Longer ones first: they may keep another secret item, and so survive after all.
        drawn, excess = drawn[np.argsort(-lengths[drawn], kind="stable")], max(0, len(drawn) - int(room))
        yield item, rows, drawn[:excess], drawn[excess:]
