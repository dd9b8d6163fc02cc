"""The extension, which is Hybrid's new rows, and the program that finds it.

A shape is the items of a possible row, and one integer variable counts the copies of each.
"""

from dataclasses import dataclass

import numpy as np

from unmine.methods.highs import Program
from unmine.model.arrays import Ints, Mask, Sets
from unmine.patterns.counting import holders


@dataclass(frozen=True, eq=False)
class CountBounds:
    """For each itemset, how many of the new rows must hold it, or may."""

    itemsets: Sets
    amounts: Ints
    """The bound of each itemset."""
    wanted: int
    """So many of the first itemsets are wanted: their bounds are lower bounds. The rest have upper bounds."""
    rows: int
    """The exact number of new rows."""

    def take(self, chosen: Ints) -> "CountBounds":
        """The bounds at these positions, which must ascend."""
        return CountBounds(
            self.itemsets.take(chosen), self.amounts[chosen], int((chosen < self.wanted).sum()), self.rows
        )

    def broken(self, counts: Ints) -> Mask:
        """Marks the bounds that these counts in the new rows break."""
        return np.where(np.arange(len(counts)) < self.wanted, counts < self.amounts, counts > self.amounts)

    def program(self, shapes: Sets) -> Program:
        """Minimise the items, in copies of these shapes. Constraint i is bound i, and the last counts the rows."""
        program, least = Program(), np.arange(len(self.amounts)) < self.wanted
        copies = program.add_variables(len(shapes), shapes.lengths, np.inf)
        program.add_constraints(
            len(least), np.where(least, self.amounts, -np.inf), np.where(least, np.inf, self.amounts)
        )
        held = holders(shapes, self.itemsets)
        program.add_terms(held.owners, held.indices)
        program.add_terms(program.add_constraints(1, self.rows, self.rows), copies)
        return program


@dataclass(frozen=True, eq=False)
class Extension:
    """New rows: so many copies of each shape."""

    shapes: Sets
    copies: Ints

    @property
    def items(self) -> int:
        """The number of items in all the rows."""
        return int(self.shapes.lengths @ self.copies)

    def counts(self, itemsets: Sets) -> Ints:
        """The new rows that hold each itemset."""
        used = np.flatnonzero(self.copies)
        held = holders(self.shapes.take(used), itemsets)
        return np.bincount(held.owners, self.copies[used][held.indices], len(itemsets)).astype(np.int64)

    def without(self, rows: Ints) -> "Extension":
        """`rows` has the shape of each row to leave out."""
        return Extension(self.shapes, self.copies - np.bincount(rows, minlength=len(self.copies)))

    def joined(self, other: "Extension") -> "Extension":
        return Extension(Sets.join([self.shapes, other.shapes]), np.concatenate([self.copies, other.copies]))


def unions(itemsets: Sets, most: int) -> Sets | None:
    """Every union of some of the itemsets, or None if there are over `most`. No other row can be in an optimum."""
    found: dict[frozenset[int], None] = {}
    for itemset in itemsets:
        own = frozenset(itemset.tolist())
        found |= dict.fromkeys([own, *(own | other for other in found)])
        if len(found) > most:
            return None
    return Sets.of(found)
