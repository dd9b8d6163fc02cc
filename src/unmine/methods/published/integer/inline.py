"""Inline: remove the fewest items that hide the secrets and keep the revised positive border frequent.

The program in Kagklis et al. (2014) has a variable for each cell, and another for each product of cells. Here rows with
the same secrets and border itemsets form a class, and one integer counts the rows of a class that lose one set of
victims. That needs no products, and has the same optimum. A border constraint enters the program only once a solution
breaks it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.affected_itemsets import count_affected
from unmine.methods.published.integer.constraint_removal import keep_longest_prefix, keeping_order, relaxed_note
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.methods.published.integer.solver import (
    NODE_LIMIT,
    TOLERANCE,
    SolverLimits,
    no_solution,
    proof_note,
    solve_within,
)
from unmine.methods.published.integer.victim_sets import list_victim_sets
from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, offsets, pair_keys, spans
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets, holders
from unmine.patterns.itemsets.borders import positive_border

_MOST_VICTIM_SETS = 30_000
"""The victim sets to list, over all the sets of secrets that rows hold."""
_UNPROVABLE_SHRINK = 5
"""If they do not all fit, so many times fewer are listed."""
_LARGEST_PROGRAM = 2_000_000
"""The most terms in one program. A larger one counts as having no solution."""
_WORK = 25_000_000
"""The most terms over all the programs of one run."""
_BATCH = 20
"""Broken border constraints enter so many at a time, or half as many as are in already if that is more."""
_GOAL = "the fewest removed items that the constraints allow"


def inline(problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None) -> Edits:
    """Hide itemsets by removing the fewest items that leave the revised positive border frequent.

    Gkoulalas-Divanis and Verykios (2009). Where that is impossible, border constraints are dropped, and
    `details["relaxed"]` counts them.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    node_limit
        The most branch-and-bound nodes in one solve. Above the default, the limits on sizes and rounds grow with it.
    time_limit
        Seconds for the whole search. With one, two runs may differ.
    """
    search = _InlineSearch(problem, SolverLimits.of(node_limit, time_limit))
    if (found := keep_longest_prefix(len(search.border), search.attempt)) is None:
        raise no_solution("inline")
    best, kept = found
    optimal = search.complete and best.optimal and (kept == len(search.border) or kept + 1 in search.infeasible)
    gentler = search.attempt(kept, most_edits=len(best.removed))
    removed, relaxed = (gentler[0] if gentler else best).removed, len(search.border) - kept
    facts = Facts(
        optimal,
        notes=(relaxed_note(relaxed, len(search.border)), proof_note(optimal, _GOAL)),
        details={"objective": len(removed), "relaxed": relaxed, "constraints": len(search.border)},
        program=_FullProgram(search, kept),
    )
    return Edits(np.column_stack([search.sensitive.baskets[removed[:, 0]], removed[:, 1]]), facts=facts)


@dataclass(frozen=True, eq=False)
class _Removals:
    removed: Ints
    """(row, item) pairs."""
    optimal: bool


@dataclass(frozen=True, eq=False)
class _Variables:
    """A variable for each class of rows and each victim set that it may lose."""

    classes: RowClasses
    owners: Ints
    """The class of each variable."""
    victim_sets: Ints
    """The victim set of each variable."""
    constraints: Sets
    """The border constraints of each class."""

    def rounded(self, values: Floats) -> Floats:
        """Whole numbers that hide every secret: a class's fractions go to its first victim set, which breaks all."""
        whole = np.floor(values)
        firsts = np.searchsorted(self.owners, np.arange(len(self.classes)))
        whole[firsts] += np.ceil(np.bincount(self.owners, values - whole) - TOLERANCE)
        return whole


class _InlineSearch:
    """What all the programs of one run share. `border` is in `keeping_order`, and `active` marks those in use."""

    def __init__(self, problem: Problem, limits: SolverLimits) -> None:
        self.sensitive = sensitive = SensitiveRows.of(problem)
        self.limits, self.work = limits, limits.scaled(_WORK)
        tree = problem.knowledge.itemsets
        nodes = positive_border(tree, problem.knowledge.innocent)
        border = tree.sets.take(nodes)
        nodes = nodes[border.sums(among(border.indices, distinct(sensitive.secrets.indices)).astype(np.int64)) > 0]
        nodes = nodes[keeping_order(tree.sets.take(nodes), tree.counts[nodes])]
        self.border, self.spare = tree.sets.take(nodes), tree.counts[nodes] - problem.min_count
        self.active = np.zeros(len(nodes), np.bool_)
        self.infeasible: set[int] = set()

        secret_classes = sensitive.held.take(sensitive.secret_classes.first)
        budget = limits.scaled(_MOST_VICTIM_SETS)
        listed, self.complete = list_victim_sets(sensitive.secrets, secret_classes, budget)
        if not self.complete:  # No proof can be had, so the work is better spent on more and smaller programs.
            listed = list_victim_sets(sensitive.secrets, secret_classes, budget // _UNPROVABLE_SHRINK)[0]
        self.victim_sets = Sets.of(victim_set for victim_sets in listed for victim_set in victim_sets)
        self.first_victim_set = offsets([len(victim_sets) for victim_sets in listed])

        self.affected = count_affected(sensitive, tree, problem.knowledge.innocent)[0]
        shuffled = problem.random().permutation(len(sensitive.baskets))
        harm = sensitive.cells.sums(self.affected)[sensitive.kinds.labels]
        self.preferred = shuffled[np.argsort(harm[shuffled], kind="stable")]

    def attempt(self, kept: int, most_edits: int | None = None) -> tuple[_Removals, int] | None:
        """Solve with the first `kept` border constraints, as `keep_longest_prefix` asks.

        Given `most_edits`, remove no more items than that, and minimise the affected itemsets instead.
        """
        while True:
            constraints = np.flatnonzero(self.active[:kept])
            columns = self.columns(constraints)
            size = (columns.constraints.lengths[columns.owners] + 2).sum()
            if len(constraints) and size > min(self.work, self.limits.scaled(_LARGEST_PROGRAM)):
                return None
            self.work -= size
            guess = columns.rounded if not len(constraints) and most_edits is None else None
            outcome = solve_within(self.program(columns, constraints, most_edits), self.limits, guess)
            if outcome.values is None:
                if outcome.status is Status.INFEASIBLE:
                    self.infeasible.add(kept)
                return None
            removed, broken = self._removals(columns, outcome.values.astype(np.int64))
            if not len(broken) or broken[0] >= kept:
                return _Removals(removed, outcome.status is Status.OPTIMAL), int(broken.min(initial=len(self.border)))
            self.active[broken[broken < kept][: max(_BATCH, len(constraints) // 2)]] = True

    def columns(self, constraints: Ints) -> _Variables:
        sensitive = self.sensitive
        held = holders(sensitive.contents, self.border.take(constraints)).transposed(len(sensitive.kinds))
        merged = RowClasses.of(held, sensitive.secret_classes.labels)
        classes = RowClasses(merged.labels[sensitive.kinds.labels], sensitive.kinds.first[merged.first])
        secret_classes = sensitive.secret_classes.labels[merged.first]
        counts = np.diff(self.first_victim_set)[secret_classes]
        owners = np.repeat(np.arange(len(classes)), counts)
        return _Variables(
            classes, owners, spans(self.first_victim_set[secret_classes], counts), held.take(merged.first)
        )

    def program(self, columns: _Variables, constraints: Ints, most_edits: int | None = None) -> Program:
        sensitive, program = self.sensitive, Program()
        sizes, edits = columns.classes.sizes, self.victim_sets.lengths[columns.victim_sets]
        cost = edits if most_edits is None else self._mean_affected(columns)
        variables = program.add_variables(len(edits), cost, sizes[columns.owners])
        program.add_terms(program.add_constraints(len(sizes), upper=sizes)[columns.owners], variables)
        secrets = sensitive.held.take(sensitive.kinds.labels[columns.classes.first])
        to_hide = program.add_constraints(len(sensitive.needs), lower=sensitive.needs)
        to_keep = program.add_constraints(len(constraints), upper=self.spare[constraints])
        for bounded, itemsets, held in (
            (to_hide, sensitive.secrets, secrets),
            (to_keep, self.border.take(constraints), columns.constraints),
        ):
            pairs = held.take(columns.owners)
            pairs = pairs.where(_overlap(self.victim_sets, columns.victim_sets[pairs.owners], itemsets, pairs.indices))
            program.add_terms(bounded[pairs.indices], pairs.owners)
        if most_edits is not None:
            program.add_terms(program.add_constraints(1, upper=most_edits), variables, edits)
        return program

    def _mean_affected(self, columns: _Variables) -> Floats:
        """For each variable, the itemsets to keep that it affects in an average row, scaled to at most 1."""
        sensitive, classes, cells = self.sensitive, columns.classes, self.sensitive.cells
        keys = pair_keys(classes.labels[sensitive.kinds.first][cells.owners], cells.indices)
        known = distinct(keys)
        totals = np.bincount(np.searchsorted(known, keys), self.affected * sensitive.kinds.sizes[cells.owners])
        victim_sets = self.victim_sets.take(columns.victim_sets)
        found = np.searchsorted(known, pair_keys(columns.owners[victim_sets.owners], victim_sets.indices))
        means: Floats = np.bincount(victim_sets.owners, totals[found], len(victim_sets)) / classes.sizes[columns.owners]
        means /= means.max(initial=1)
        return means

    def _removals(self, columns: _Variables, counts: Ints) -> tuple[Ints, Ints]:
        """The (row, item) pairs of a solution, and the border constraints that they break."""
        sensitive = self.sensitive
        each = np.bincount(columns.owners, counts, len(columns.classes)).astype(np.int64)
        rows, victim_sets = (
            columns.classes.draw(each, self.preferred),
            self.victim_sets.take(np.repeat(columns.victim_sets, counts)),
        )
        before = sensitive.contents.take(sensitive.kinds.labels[rows])
        after = before.where(
            ~among(pair_keys(before.owners, before.indices), pair_keys(victim_sets.owners, victim_sets.indices))
        )
        lost = count_itemsets(before, self.border) - count_itemsets(after, self.border)
        return np.column_stack([rows[victim_sets.owners], victim_sets.indices]), np.flatnonzero(lost > self.spare)


def _overlap(victim_sets: Sets, victim_set: Ints, itemsets: Sets, itemset: Ints) -> Mask:
    """For each i, whether `victim_sets[victim_set[i]]` shares an item with `itemsets[itemset[i]]`."""
    items = victim_sets.take(victim_set)
    members = np.sort(pair_keys(itemsets.owners, itemsets.indices))
    return items.sums(among(pair_keys(itemset[items.owners], items.indices), members).astype(np.int64)) > 0


@dataclass(frozen=True, eq=False)
class _FullProgram:
    """The program with every border constraint that was kept, and not just those that the search had to add."""

    search: _InlineSearch
    kept: int

    def write(self, path: Path) -> None:
        constraints = np.arange(self.kept)
        self.search.program(self.search.columns(constraints), constraints).write(path)
