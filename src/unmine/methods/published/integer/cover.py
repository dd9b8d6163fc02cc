"""The program that the max-accuracy family shares: choose rows, enough for every secret, at least cost."""

from dataclasses import dataclass

import numpy as np

from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.classes import Classes
from unmine.methods.published.integer.sensitive import Sensitive
from unmine.methods.published.integer.solving import Limits, no_solution, proof_note, solve_within
from unmine.model.arrays import Floats, Ints, Sets, offsets
from unmine.model.edits import Facts


@dataclass(frozen=True, eq=False)
class Quotas:
    """Soft limits on the rows chosen. Each row beyond a quota's `spare` costs `price` for each of its `itemsets`."""

    held: Sets
    """The quotas that each kind of row counts against."""
    spare: Ints
    itemsets: Ints
    price: int

    @staticmethod
    def none(kinds: int) -> "Quotas":
        nothing = np.empty(0, np.int32)
        return Quotas(Sets(np.zeros(kinds + 1, np.int64), nothing), nothing, nothing, 0)


class Cover:
    """One integer variable for each class of rows with the same secrets, cost and quotas."""

    def __init__(self, sensitive: Sensitive, costs: Floats, quotas: Quotas | None = None) -> None:
        """`costs` has one for each row."""
        kinds, self.needs = sensitive.kinds.labels, sensitive.needs
        self.quotas = quotas or Quotas.none(len(sensitive.kinds))
        peers = Classes.of(self.quotas.held, sensitive.signatures.labels).labels[kinds]
        self.classes = Classes.of(Sets.singles(peers), costs.view(np.int64))
        first = self.classes.first
        self.cost = costs[first]
        self.secrets, self.counted = sensitive.held.take(kinds[first]), self.quotas.held.take(kinds[first])
        self.upper = self._useful(peers[first])
        self.live = np.flatnonzero(self.upper)
        self.program = self._build()

    def _useful(self, peers: Ints) -> Ints:
        """Of rows that differ in cost alone, only the cheapest are of use: as many as their neediest secret takes."""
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
        used = np.bincount(self.counted.indices, counts[self.counted.owners], len(self.quotas.spare))
        excess: Floats = np.maximum(used - self.quotas.spare, 0.0)
        return excess

    def _counts(self, values: Floats) -> Ints:
        """Round up, which hides every secret, and then give back the rows that are not needed."""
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

    def choose(self, method: str, goal: str, limits: Limits, random: np.random.Generator) -> tuple[Ints, Facts]:
        """The rows to sanitize, drawn at random from their classes."""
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
