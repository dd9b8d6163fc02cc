"""Inline's integer programs, each for some itemsets that must stay frequent.

The program in Kagklis et al. (2014) has a variable for each cell, and another for each product of cells. Here rows with
the same secrets and constrained itemsets form a class, and one integer counts the rows of a class that lose one set of
victims. That needs no products, and has the same optimum. A constraint enters the program only once a solution breaks
it. An itemset is known by its node in the tree of frequent itemsets.
"""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.methods.published.integer.solver import TOLERANCE, SolverLimits, solve_within
from unmine.methods.published.integer.victim_sets import VictimSet, list_victim_sets
from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, offsets, pair_keys, spans
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets, holders

_MOST_VICTIM_SETS = 30_000
"""The victim sets to list, over all the sets of secrets that rows hold."""
_UNPROVABLE_SHRINK = 5
"""If they do not all fit, so many times fewer are listed."""
_LARGEST_PROGRAM = 2_000_000
"""The most terms in one program. A larger one counts as having no solution."""
_WORK = 25_000_000
"""The most terms over all the programs that relax. A later stage of the search gets a share of as many."""
_BATCH = 20
"""Broken constraints enter so many at a time, or half as many as are in already if that is more."""


@dataclass(frozen=True, eq=False)
class Removals:
    cells: Ints
    """(basket, item) pairs."""
    optimal: bool = False


@dataclass(frozen=True, eq=False)
class _Variables:
    """A variable for each class of rows and each victim set that it may lose."""

    classes: RowClasses
    owners: Ints
    """The class of each variable."""
    victim_sets: Ints
    """The victim set of each variable."""
    constraints: Sets
    """The constraints of each class."""

    def rounded(self, values: Floats) -> Floats:
        """Whole numbers that hide every secret: a class's fractions go to its first victim set, which breaks all."""
        whole = np.floor(values)
        firsts = np.searchsorted(self.owners, np.arange(len(self.classes)))
        whole[firsts] += np.ceil(np.bincount(self.owners, values - whole) - TOLERANCE)
        return whole


class InlinePrograms:
    """What all the programs of one run share. `active` marks the itemsets whose constraints have had to enter."""

    def __init__(self, problem: Problem, limits: SolverLimits, presolve: bool = True) -> None:
        self.presolve = presolve
        self.sensitive = sensitive = SensitiveRows.of(problem)
        self.baskets, self.tree, self.limits = problem.baskets, problem.knowledge.itemsets, limits
        self.spare = self.tree.counts - problem.min_count
        self.preferred = self._shuffled = problem.random().permutation(len(sensitive.baskets))
        self.harm = np.zeros(len(sensitive.cells.indices))
        self.start_stage()

        secret_classes = sensitive.held.take(sensitive.secret_classes.first)
        budget = limits.scaled(_MOST_VICTIM_SETS)
        listed, self.complete = list_victim_sets(sensitive.secrets, secret_classes, budget)
        if not self.complete:  # No proof can be had, so the work is better spent on more and smaller programs.
            listed = list_victim_sets(sensitive.secrets, secret_classes, budget // _UNPROVABLE_SHRINK)[0]
        self._use(listed)

    def _use(self, listed: list[list[VictimSet]]) -> None:
        self.victim_sets = Sets.of(victim_set for victim_sets in listed for victim_set in victim_sets)
        self.first_victim_set = offsets([len(victim_sets) for victim_sets in listed])

    def narrow_to(self, removals: Removals) -> None:
        """List only single items and the victim sets of these removals, whole and less one item.

        The programs are then far smaller, and yet can repeat the removals, which a cut-short list may not.
        """
        sensitive, rows = self.sensitive, distinct(removals.cells[:, 0])
        labels = sensitive.secret_classes.labels[sensitive.kinds.labels[np.searchsorted(sensitive.baskets, rows)]]
        items = sensitive.cells.take(sensitive.secret_classes.first)
        firsts = self.victim_sets.take(self.first_victim_set[:-1])
        listed = [
            [tuple(first.tolist()), *zip(own.tolist(), strict=True)] for first, own in zip(firsts, items, strict=True)
        ]
        for label, victims in zip(labels.tolist(), Sets.from_cells(pair_keys(*removals.cells.T), rows), strict=True):
            listed[label] += [tuple(victims.tolist()), *filter(None, combinations(victims.tolist(), len(victims) - 1))]
        self._use([list(dict.fromkeys(each)) for each in listed])
        self.complete = False

    def start_stage(self, share: float = 1) -> None:
        """Allow new work, and forget the constraints that earlier programs needed."""
        self.work, self.active = int(share * self.limits.scaled(_WORK)), np.zeros(len(self.tree), np.bool_)

    def break_ties_by(self, harm: Floats) -> None:
        """Price each cell, and from now on edit the cheapest rows of a class first."""
        cells, shuffled = self.sensitive.cells, self._shuffled
        by_row = np.bincount(cells.owners, harm, len(cells))[self.sensitive.kinds.labels]
        self.harm, self.preferred = harm, shuffled[np.argsort(by_row[shuffled], kind="stable")]

    def solve(self, kept: Ints, gently: bool = False, most_edits: int | None = None) -> Removals | Status | None:
        """The fewest removals, or `gently` the least harm, that leave the `kept` itemsets frequent.

        If there are none, how the solver ended; or None if the program was too large for the work that is left.
        """
        while True:
            constraints = kept[self.active[kept]]
            columns = self.columns(constraints)
            size = (columns.constraints.lengths[columns.owners] + 2).sum()
            if len(constraints) and size > min(self.work, self.limits.scaled(_LARGEST_PROGRAM)):
                return None
            self.work -= size
            guess = columns.rounded if not len(constraints) and most_edits is None else None
            program = self.program(columns, constraints, gently, most_edits)
            outcome = solve_within(program, self.limits, guess, self.presolve)
            if outcome.values is None:
                return outcome.status
            found = Removals(self._cells(columns, outcome.values.astype(np.int64)), outcome.status is Status.OPTIMAL)
            if not len(broken := kept[self.left(found, kept) < 0]):
                return found
            self.active[broken[: max(_BATCH, len(constraints) // 2)]] = True

    def left(self, removals: Removals, nodes: Ints) -> Ints:
        """What each of these itemsets still has to spare after the removals. It is lost if that is negative."""
        rows, itemsets = distinct(removals.cells[:, 0]), self.tree.sets.take(nodes)
        before = self.baskets.take(rows)
        after = before.where(~among(self.baskets.cells(rows), np.sort(pair_keys(*removals.cells.T))))
        left: Ints = self.spare[nodes] - count_itemsets(before, itemsets) + count_itemsets(after, itemsets)
        return left

    def columns(self, constraints: Ints) -> _Variables:
        sensitive = self.sensitive
        held = holders(sensitive.contents, self.tree.sets.take(constraints)).transposed(len(sensitive.kinds))
        merged = RowClasses.of(held, sensitive.secret_classes.labels)
        classes = RowClasses(merged.labels[sensitive.kinds.labels], sensitive.kinds.first[merged.first])
        secret_classes = sensitive.secret_classes.labels[merged.first]
        counts = np.diff(self.first_victim_set)[secret_classes]
        owners = np.repeat(np.arange(len(classes)), counts)
        return _Variables(
            classes, owners, spans(self.first_victim_set[secret_classes], counts), held.take(merged.first)
        )

    def program(
        self, columns: _Variables, constraints: Ints, gently: bool = False, most_edits: int | None = None
    ) -> Program:
        sensitive, program = self.sensitive, Program()
        sizes, edits = columns.classes.sizes, self.victim_sets.lengths[columns.victim_sets]
        cost = self._mean_harm(columns) if gently else edits
        variables = program.add_variables(len(edits), cost, sizes[columns.owners])
        program.add_terms(program.add_constraints(len(sizes), upper=sizes)[columns.owners], variables)
        secrets = sensitive.held.take(sensitive.kinds.labels[columns.classes.first])
        to_hide = program.add_constraints(len(sensitive.needs), lower=sensitive.needs)
        to_keep = program.add_constraints(len(constraints), upper=self.spare[constraints])
        for bounded, itemsets, held in (
            (to_hide, sensitive.secrets, secrets),
            (to_keep, self.tree.sets.take(constraints), columns.constraints),
        ):
            pairs = held.take(columns.owners)
            pairs = pairs.where(_overlap(self.victim_sets, columns.victim_sets[pairs.owners], itemsets, pairs.indices))
            program.add_terms(bounded[pairs.indices], pairs.owners)
        if most_edits is not None:
            program.add_terms(program.add_constraints(1, upper=most_edits), variables, edits)
        return program

    def _mean_harm(self, columns: _Variables) -> Floats:
        """For each variable, the harm that it does to an average row, scaled to at most 1."""
        sensitive, classes, cells = self.sensitive, columns.classes, self.sensitive.cells
        keys = pair_keys(classes.labels[sensitive.kinds.first][cells.owners], cells.indices)
        known = distinct(keys)
        totals = np.bincount(np.searchsorted(known, keys), self.harm * sensitive.kinds.sizes[cells.owners])
        victim_sets = self.victim_sets.take(columns.victim_sets)
        found = np.searchsorted(known, pair_keys(columns.owners[victim_sets.owners], victim_sets.indices))
        means: Floats = np.bincount(victim_sets.owners, totals[found], len(victim_sets)) / classes.sizes[columns.owners]
        means /= means.max(initial=TOLERANCE)
        return means

    def _cells(self, columns: _Variables, counts: Ints) -> Ints:
        each = np.bincount(columns.owners, counts, len(columns.classes)).astype(np.int64)
        rows = self.sensitive.baskets[columns.classes.draw(each, self.preferred)]
        victim_sets = self.victim_sets.take(np.repeat(columns.victim_sets, counts))
        return np.column_stack([rows[victim_sets.owners], victim_sets.indices])


def _overlap(victim_sets: Sets, victim_set: Ints, itemsets: Sets, itemset: Ints) -> Mask:
    """For each i, whether `victim_sets[victim_set[i]]` shares an item with `itemsets[itemset[i]]`."""
    items = victim_sets.take(victim_set)
    members = np.sort(pair_keys(itemsets.owners, itemsets.indices))
    return items.sums(among(pair_keys(itemset[items.owners], items.indices), members).astype(np.int64)) > 0


@dataclass(frozen=True, eq=False)
class FullProgram:
    """The program with every constraint that was kept, and not just those that the search had to add."""

    programs: InlinePrograms
    kept: Ints

    def write(self, path: Path) -> None:
        self.programs.program(self.programs.columns(self.kept), self.kept).write(path)
