"""What Hybrid asks of the new rows, and its program: one integer counts the copies of each possible row."""

from dataclasses import dataclass

import numpy as np

from unmine.methods.highs import Program
from unmine.model.arrays import Ints, Mask, Sets
from unmine.patterns.counting import holders


@dataclass(frozen=True, eq=False)
class Demands:
    """Of exactly `rows` new rows, at least `amounts` hold each of the first `wanted` itemsets; at most, each other."""

    itemsets: Sets
    amounts: Ints
    wanted: int
    rows: int

    def take(self, chosen: Ints) -> "Demands":
        """`chosen` is ascending."""
        return Demands(self.itemsets.take(chosen), self.amounts[chosen], int((chosen < self.wanted).sum()), self.rows)

    def broken(self, counts: Ints) -> Mask:
        """Marks the demands that these counts in the new rows fail."""
        return np.where(np.arange(len(counts)) < self.wanted, counts < self.amounts, counts > self.amounts)

    def program(self, shapes: Sets) -> Program:
        """Fewest items, in copies of these rows. Constraint i is demand i, and the last counts the rows."""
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
    """Every union of some of the itemsets, or None if there are over `most`. No other row meets demands for less."""
    found: dict[frozenset[int], None] = {}
    for itemset in itemsets:
        own = frozenset(itemset.tolist())
        found |= dict.fromkeys([own, *(own | other for other in found)])
        if len(found) > most:
            return None
    return Sets.of(found)
