"""Inline: remove the fewest items that hide the secrets and keep the revised positive border frequent.

The slides give each cell a variable, and each product of cells another. Here rows with the same secrets and border
itemsets form a class, and one integer counts the rows of a class that are edited in one way. That needs no
products, and has the same optimum. Border constraints enter only once a solution breaks them.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.classes import Classes
from unmine.methods.published.integer.hits import count_hits
from unmine.methods.published.integer.relaxing import keep_most, keeping_order, relaxed_note
from unmine.methods.published.integer.sensitive import Sensitive
from unmine.methods.published.integer.solving import NODE_LIMIT, Limits, no_solution, proof_note, solve_within
from unmine.methods.published.integer.ways import list_ways
from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, offsets, pair_keys, spans
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets, holders
from unmine.patterns.itemsets.borders import positive_border

_WAYS = 30_000
"""Shared among the sets of secrets that rows hold."""
_LARGEST_PROGRAM = 2_000_000
_WORK = 25_000_000
"""Terms, over all the programs of one run."""
_BATCH = 20
_GOAL = "the fewest removed items that the constraints allow"


def inline(problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None) -> Edits:
    """Remove the fewest items while the border stays frequent (Gkoulalas-Divanis and Verykios, 2009)."""
    search = _Search(problem, Limits.of(node_limit, time_limit))
    if (found := keep_most(len(search.border), search.attempt)) is None:
        raise no_solution("inline")
    best, kept = found
    optimal = search.complete and best.optimal and (kept == len(search.border) or kept + 1 in search.infeasible)
    gentler = search.attempt(kept, most_edits=len(best.removed))
    removed, relaxed = (gentler[0] if gentler else best).removed, len(search.border) - kept
    facts = Facts(
        optimal,
        notes=(relaxed_note(relaxed, len(search.border)), proof_note(optimal, _GOAL)),
        details={"objective": len(removed), "relaxed": relaxed, "constraints": len(search.border)},
        program=_Export(search, kept),
    )
    return Edits(np.column_stack([search.sensitive.baskets[removed[:, 0]], removed[:, 1]]), facts=facts)


@dataclass(frozen=True, eq=False)
class _Answer:
    removed: Ints
    """(row, item) pairs."""
    optimal: bool


@dataclass(frozen=True, eq=False)
class _Columns:
    """A variable for each class of rows and way to edit it."""

    classes: Classes
    owners: Ints
    """The class of each variable."""
    ways: Ints
    guards: Sets
    """The border constraints of each class."""

    def rounded(self, values: Floats) -> Floats:
        """Whole numbers that hide every secret: a class's fractions go to its first way, which breaks them all."""
        whole = np.floor(values)
        firsts = np.searchsorted(self.owners, np.arange(len(self.classes)))
        whole[firsts] += np.ceil(np.bincount(self.owners, values - whole) - 1e-6)
        return whole


class _Search:
    def __init__(self, problem: Problem, limits: Limits) -> None:
        self.sensitive = sensitive = Sensitive.of(problem)
        self.limits, self.work = limits, limits.scaled(_WORK)
        tree = problem.knowledge.itemsets
        nodes = positive_border(tree, problem.knowledge.innocent)
        border = tree.sets.take(nodes)
        nodes = nodes[border.sums(among(border.indices, distinct(sensitive.secrets.indices)).astype(np.int64)) > 0]
        nodes = nodes[keeping_order(tree.sets.take(nodes), tree.counts[nodes])]
        self.border, self.spare = tree.sets.take(nodes), tree.counts[nodes] - problem.min_count
        self.active = np.zeros(len(nodes), np.bool_)
        self.infeasible: set[int] = set()

        signatures = sensitive.held.take(sensitive.signatures.first)
        listed, self.complete = list_ways(sensitive.secrets, signatures, limits.scaled(_WAYS))
        if not self.complete:  # No proof can be had, so the work is better spent on more and smaller programs.
            listed = list_ways(sensitive.secrets, signatures, limits.scaled(_WAYS) // 5)[0]
        self.ways = Sets.of(way for ways in listed for way in ways)
        self.first_way = offsets([len(ways) for ways in listed])

        self.hits = count_hits(sensitive, tree, problem.knowledge.innocent)[0]
        shuffled = problem.random().permutation(len(sensitive.baskets))
        harm = sensitive.cells.sums(self.hits)[sensitive.kinds.labels]
        self.preferred = shuffled[np.argsort(harm[shuffled], kind="stable")]

    def attempt(self, kept: int, most_edits: int | None = None) -> tuple[_Answer, int] | None:
        """Solve with the first `kept` border constraints. Given `most_edits`, hit the fewest itemsets with those."""
        while True:
            guards = np.flatnonzero(self.active[:kept])
            columns = self.columns(guards)
            size = (columns.guards.lengths[columns.owners] + 2).sum()
            if len(guards) and size > min(self.work, self.limits.scaled(_LARGEST_PROGRAM)):
                return None
            self.work -= size
            guess = columns.rounded if not len(guards) and most_edits is None else None
            outcome = solve_within(self.program(columns, guards, most_edits), self.limits, guess)
            if outcome.values is None:
                if outcome.status is Status.INFEASIBLE:
                    self.infeasible.add(kept)
                return None
            removed, broken = self._carry_out(columns, outcome.values.astype(np.int64))
            if not len(broken) or broken[0] >= kept:
                return _Answer(removed, outcome.status is Status.OPTIMAL), int(broken.min(initial=len(self.border)))
            self.active[broken[broken < kept][: max(_BATCH, len(guards) // 2)]] = True

    def columns(self, guards: Ints) -> _Columns:
        sensitive = self.sensitive
        held = holders(sensitive.contents, self.border.take(guards)).transposed(len(sensitive.kinds))
        merged = Classes.of(held, sensitive.signatures.labels)
        classes = Classes(merged.labels[sensitive.kinds.labels], sensitive.kinds.first[merged.first])
        signatures = sensitive.signatures.labels[merged.first]
        counts = np.diff(self.first_way)[signatures]
        owners = np.repeat(np.arange(len(classes)), counts)
        return _Columns(classes, owners, spans(self.first_way[signatures], counts), held.take(merged.first))

    def program(self, columns: _Columns, guards: Ints, most_edits: int | None = None) -> Program:
        sensitive, program = self.sensitive, Program()
        sizes, edits = columns.classes.sizes, self.ways.lengths[columns.ways]
        cost = edits if most_edits is None else self._mean_hits(columns)
        variables = program.add_variables(len(edits), cost, sizes[columns.owners])
        program.add_terms(program.add_constraints(len(sizes), upper=sizes)[columns.owners], variables)
        secrets = sensitive.held.take(sensitive.kinds.labels[columns.classes.first])
        for constraints, itemsets, held in (
            (program.add_constraints(len(sensitive.needs), lower=sensitive.needs), sensitive.secrets, secrets),
            (program.add_constraints(len(guards), upper=self.spare[guards]), self.border.take(guards), columns.guards),
        ):
            pairs = held.take(columns.owners)
            pairs = pairs.where(_overlap(self.ways, columns.ways[pairs.owners], itemsets, pairs.indices))
            program.add_terms(constraints[pairs.indices], pairs.owners)
        if most_edits is not None:
            program.add_terms(program.add_constraints(1, upper=most_edits), variables, edits)
        return program

    def _mean_hits(self, columns: _Columns) -> Floats:
        """The itemsets to keep that each variable's way hits in an average row of its class, as a share of the most."""
        sensitive, classes, cells = self.sensitive, columns.classes, self.sensitive.cells
        keys = pair_keys(classes.labels[sensitive.kinds.first][cells.owners], cells.indices)
        known = distinct(keys)
        totals = np.bincount(np.searchsorted(known, keys), self.hits * sensitive.kinds.sizes[cells.owners])
        ways = self.ways.take(columns.ways)
        found = np.searchsorted(known, pair_keys(columns.owners[ways.owners], ways.indices))
        means: Floats = np.bincount(ways.owners, totals[found], len(ways)) / classes.sizes[columns.owners]
        means /= means.max(initial=1)
        return means

    def _carry_out(self, columns: _Columns, counts: Ints) -> tuple[Ints, Ints]:
        """The (row, item) pairs of a solution, and the border constraints that they break."""
        sensitive = self.sensitive
        each = np.bincount(columns.owners, counts, len(columns.classes)).astype(np.int64)
        rows, ways = columns.classes.draw(each, self.preferred), self.ways.take(np.repeat(columns.ways, counts))
        before = sensitive.contents.take(sensitive.kinds.labels[rows])
        after = before.where(~among(pair_keys(before.owners, before.indices), pair_keys(ways.owners, ways.indices)))
        lost = count_itemsets(before, self.border) - count_itemsets(after, self.border)
        return np.column_stack([rows[ways.owners], ways.indices]), np.flatnonzero(lost > self.spare)


def _overlap(ways: Sets, way: Ints, itemsets: Sets, itemset: Ints) -> Mask:
    """Marks the pairs of a way and an itemset that share an item."""
    items = ways.take(way)
    members = np.sort(pair_keys(itemsets.owners, itemsets.indices))
    return items.sums(among(pair_keys(itemset[items.owners], items.indices), members).astype(np.int64)) > 0


@dataclass(frozen=True, eq=False)
class _Export:
    """The program with every border constraint that was kept, and not just those that the search had to add."""

    search: _Search
    kept: int

    def write(self, path: Path) -> None:
        guards = np.arange(self.kept)
        self.search.program(self.search.columns(guards), guards).write(path)
