"""Blocking, after Saygin, Verykios and Clifton (2001): a cell is made unknown, and never false."""

import numpy as np

from unmine.methods.published.distortion.recount import removals, unmet
from unmine.model.arrays import Ints, Mask, Sets
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.patterns.counting import holders

DECOYS = 3
"""The innocent cells that are blocked for each one that held a secret."""


def blocking(problem: Problem) -> Edits:
    """Make cells unknown until the known ones fail to show any secret, and block innocent cells as decoys.

    After Saygin, Verykios and Clifton (2001), "Using unknowns to prevent discovery of association rules". A secret's
    commonest item, or that of a rule's right side, is blocked in the shortest rows that hold the secret.

    Parameters
    ----------
    problem
        The baskets, and the itemsets or rules to hide in them.
    """
    table = _Table(problem)
    while targets := unmet(table.known, problem.targets):  # Blocking can raise another rule's confidence.
        for target in targets:
            for recounted in unmet(table.known, [target]):
                table.hide(recounted)
    return Edits(removals(problem.baskets, table.known), unknown=np.concatenate(table.unknown))


class _Table:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._random = problem, problem.random()
        self.known: Sets = problem.baskets
        self.unknown: list[Ints] = [np.empty((0, 2), np.int64)]
        """(row, item) pairs."""

    def hide(self, target: Target) -> None:
        """A third of the decoys are look-alikes, which hold all of the secret but the victim. The rest are any rows."""
        known, secret = self.known, target.pattern
        victim = max(secret.consequent, key=lambda item: self._problem.baskets.item_counts[item])
        found = holders(known, Sets.of([secret.items, set(secret.items) - {victim}]))
        held = self._random.permutation(found[0])
        held = held[np.argsort(known.lengths[held], kind="stable")]
        held = held[: target.excess(target.count, target.antecedent_count, target.size)]
        in_column = self._column_of(victim)[known.indices]
        innocent = self._blockable(victim, in_column)
        innocent[found[0]] = False
        alike = self._random.permutation(found[1][innocent[found[1]]])[: len(held)]
        innocent[found[1]] = False
        others = self._random.permutation(np.flatnonzero(innocent))[: DECOYS * len(held) - len(alike)]
        rows = np.concatenate([held, alike, others])
        self.known = known.where(~(in_column & np.isin(known.owners, rows)))
        self.unknown.append(np.column_stack([rows, np.full(len(rows), victim)]))

    def _column_of(self, item: int) -> Mask:
        """Marks the items that share its cell: itself and, in a categorical column, the other values."""
        attributes, marked = self._problem.attributes, np.zeros(len(self._problem.baskets.names), np.bool_)
        marked[[item, *(other for other, column in attributes.items() if column == attributes.get(item))]] = True
        return marked

    def _blockable(self, item: int, in_column: Mask) -> Mask:
        """Marks the rows in which the item's cell is still known, and is not all that is known."""
        filled, cells = self.known.sums(in_column), np.concatenate(self.unknown)
        blockable: Mask = (self.known.lengths > filled) & ((filled > 0) | (item not in self._problem.attributes))
        blockable[cells[cells[:, 1] == item, 0]] = False
        return blockable
