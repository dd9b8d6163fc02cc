"""The covering program of Max-Accuracy and its variants: choose enough rows for every secret, at least cost."""

from dataclasses import dataclass

import numpy as np

from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.methods.published.integer.solver import SolverLimits, no_solution, proof_note, solve_within
from unmine.model.arrays import Floats, Ints, Sets, offsets
from unmine.model.edits import Facts


@dataclass(frozen=True, eq=False)
class BorderQuotas:
    """Soft limits on how many of a border itemset's rows are chosen."""

    held: Sets
    """The quotas that each kind of row counts against."""
    spare: Ints
    """The rows that each quota allows: its itemset's count less the threshold."""
    itemsets: Ints
    """How many border itemsets each quota stands for."""
    price: int
    """The cost of one row too many, for one itemset."""

    @staticmethod
    def none(kinds: int) -> "BorderQuotas":
        nothing = np.empty(0, np.int32)
        return BorderQuotas(Sets(np.zeros(kinds + 1, np.int64), nothing), nothing, nothing, 0)


class CoverProgram:
    """One integer variable for each class of rows with the same secrets, cost and quotas."""

    def __init__(self, sensitive: SensitiveRows, costs: Floats, quotas: BorderQuotas | None = None) -> None:
        """`costs` has the cost of sanitizing each row."""
        kinds, self.needs = sensitive.kinds.labels, sensitive.needs
        self.quotas = quotas or BorderQuotas.none(len(sensitive.kinds))
        peers = RowClasses.of(self.quotas.held, sensitive.secret_classes.labels).labels[kinds]
        self.classes = RowClasses.of(Sets.singles(peers), costs.view(np.int64))
        first = self.classes.first
        self.cost = costs[first]
        self.secrets, self.counted = sensitive.held.take(kinds[first]), self.quotas.held.take(kinds[first])
        self.upper = self._useful(peers[first])
        self.live = np.flatnonzero(self.upper)
        self.program = self._build()

    def _useful(self, peers: Ints) -> Ints:
        """Each class's upper bound.

        Classes with the same `peers` label differ in cost alone. An optimum takes the cheapest of their rows, and no
        more than the largest need of their secrets.
        """
        most = np.zeros(len(peers), np.int64)
        np.maximum.at(most, self.secrets.owners, self.needs[self.secrets.indices])
        order = np.lexsort((self.cost, peers))
        before = offsets(self.classes.sizes[order])[:-1]
        cheaper = np.empty(len(peers), np.int64)
        cheaper[order] = before - before[np.searchsorted(peers[order], peers[order])]
        useful: Ints = np.clip(most - cheaper, 0, self.classes.sizes)
        return useful

    def _build(self) -> Program:
        program, quotas = Program(), self.quotas
        program.add_variables(len(self.live), self.cost[self.live], self.upper[self.live])
        secrets, counted = self.secrets.take(self.live), self.counted.take(self.live)
        program.add_terms(program.add_constraints(len(self.needs), lower=self.needs)[secrets.indices], secrets.owners)
        limits = program.add_constraints(len(quotas.spare), upper=quotas.spare)
        program.add_terms(limits[counted.indices], counted.owners)
        excess = program.add_variables(len(limits), quotas.price * quotas.itemsets, np.inf, integer=False)
        program.add_terms(limits, excess, -1)
        return program

    def _excess(self, counts: Ints) -> Floats:
        """How far choosing `counts` rows of each class overruns each quota."""
        used = np.bincount(self.counted.indices, counts[self.counted.owners], len(self.quotas.spare))
        excess: Floats = np.maximum(used - self.quotas.spare, 0.0)
        return excess

    def _counts(self, values: Floats) -> Ints:
        """Whole numbers of rows for each class: round up, which hides every secret, then drop needless rows."""
        counts, raised = np.zeros(len(self.cost), np.int64), np.zeros(len(self.cost))
        counts[self.live] = np.ceil(values[: len(self.live)])
        raised[self.live] = counts[self.live] - values[: len(self.live)]
        surplus = np.bincount(self.secrets.indices, counts[self.secrets.owners], len(self.needs)) - self.needs
        tight = np.bincount(self.secrets.owners, surplus[self.secrets.indices] <= 0, len(counts)) > 0
        order = np.lexsort((-self.cost, -raised))
        for each in order[((counts > 0) & ~tight)[order]].tolist():
            spared = int(min(counts[each], surplus[self.secrets[each]].min()))
            counts[each] -= spared
            surplus[self.secrets[each]] -= spared
        return counts

    def _values(self, counts: Ints) -> Floats:
        return np.concatenate([counts[self.live], self._excess(counts)])

    def choose(self, method: str, goal: str, limits: SolverLimits, random: np.random.Generator) -> tuple[Ints, Facts]:
        """Solve, and draw the rows to sanitize at random from their classes. `method` and `goal` are for messages."""
        outcome = solve_within(self.program, limits, lambda values: self._values(self._counts(values)))
        if outcome.values is None:
            raise no_solution(method)
        counts, optimal = self._counts(outcome.values), outcome.status is Status.OPTIMAL
        objective = round(float(self.program.columns()[0] @ self._values(counts)), 6)
        relaxed = int(self.quotas.itemsets[self._excess(counts) > 0].sum())
        details = {"objective": int(objective) if objective.is_integer() else objective, "relaxed": relaxed}
        overrun = (f"Border itemsets that gave up more rows than they could spare: {relaxed:,}.",) if relaxed else ()
        facts = Facts(optimal, notes=(*overrun, proof_note(optimal, goal)), details=details, program=self.program)
        return self.classes.draw(counts, random.permutation(len(self.classes.labels))), facts
