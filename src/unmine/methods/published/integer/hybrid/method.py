"""Hybrid: add rows until the secrets are too rare a share, with items that keep both revised borders in place."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.constraint_removal import keep_longest_prefix, keeping_order, relaxed_note
from unmine.methods.published.integer.hybrid.border_constraints import BorderConstraints, border_worth
from unmine.methods.published.integer.hybrid.column_generation import generate, reached
from unmine.methods.published.integer.hybrid.extension import CountBounds, Extension, unions
from unmine.methods.published.integer.solver import NODE_LIMIT, SolverLimits, no_solution, proof_note, solve_within
from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.constraints import Target
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Knowledge, Problem
from unmine.model.thresholds import whole_number

MOST_ROWS = 10_000_000
"""A job that needs more new rows is refused."""
_LISTED_ROWS = 2000
"""Up to so many possible rows, all are listed and the program is exact. Beyond, they are generated."""
_LISTED_PAIRS = 5_000_000
"""Rows are generated too if the possible ones, times the constraints, are more than this."""
_BOUND_TOLERANCE = 1e-3
"""The rounding error to allow for in the relaxation's lower bound."""
_GOAL = "the fewest added items that the constraints allow"
_DILUTED = "The original counts stay intact: nothing is removed, so the secrets are hidden only as a share of the rows."


def hybrid(
    problem: Problem,
    *,
    safety_margin: int = 0,
    node_limit: int = NODE_LIMIT,
    time_limit: float | None = None,
    as_published: bool = False,
) -> Edits:
    """Hide itemsets by adding the fewest rows that dilute them, with the fewest items that keep both borders.

    Gkoulalas-Divanis and Verykios (2009), "Hiding sensitive knowledge without side effects". No count falls, so this
    hides only from a support that is a share.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    safety_margin
        New rows to allow beyond the fewest, so that more border constraints can be met. Unneeded ones stay out.
    node_limit
        The most branch-and-bound nodes in one solve. Above the default, the limits on sizes and rounds grow with it.
    time_limit
        Seconds for the whole search. With one, two runs may differ.
    as_published
        Always relax in the published order, keep the whole safety margin, and put the new rows at the end.
    """
    limits, margin = SolverLimits.of(node_limit, time_limit), whole_number(safety_margin, "safety_margin", least=0)
    fewest = max([len(problem.baskets), *map(_diluting_size, problem.targets)]) - len(problem.baskets)
    if not fewest:
        return Edits(facts=Facts(True, details={"objective": 0, "relaxed": 0}, program=Program()))
    if fewest + margin > MOST_ROWS:
        raise InputError(
            f"hybrid would add {fewest + margin:,} rows, and its limit is {MOST_ROWS:,}. Use --method min-loss.",
            "method",
        )
    random, borders = problem.random(), BorderConstraints.of(problem)
    count_bounds, innocent = borders.count_bounds(fewest + margin), _innocent_items(problem.knowledge)
    # A row of one innocent item holds nothing that must stay rare, so it can fill any place that is left.
    fillers = Sets.singles(innocent[:1] if len(innocent) else np.arange(len(problem.baskets.names)))
    shapes = _listed_rows(count_bounds, fillers, limits)
    if shapes is None and not as_published:
        solved = _solve_generated(count_bounds, border_worth(problem.knowledge)[borders.nodes], fillers, limits, random)
    else:
        solved = _relax_in_order(borders, count_bounds, partial(_solve_all, shapes, fillers, limits, random))
    idle = _idle_rows(count_bounds, solved.extension)
    surplus = borders.surplus(solved.extension, idle, 0 if as_published else margin)
    rows = solved.extension.without(idle[:surplus])
    if len(innocent):
        # Any innocent item fills a place as well as another, so draw them as often as they occur.
        shares = problem.baskets.item_counts[innocent] / problem.baskets.item_counts[innocent].sum()
        drawn = Extension(Sets.singles(innocent), random.multinomial(len(idle) - surplus, shares))
        rows = solved.extension.without(idle).joined(drawn)
    shuffled = rows.shapes.take(random.permutation(np.repeat(np.arange(len(rows.copies)), rows.copies)))
    places = np.sort(random.integers(len(problem.baskets), size=len(shuffled), endpoint=True))
    if as_published:
        places[:] = len(problem.baskets)
    notes = (relaxed_note(solved.relaxed, borders.size), proof_note(solved.optimal, _GOAL), _DILUTED)
    details = {"objective": solved.extension.items, "relaxed": solved.relaxed, "constraints": borders.size}
    return Edits(new_rows=shuffled, new_places=places, facts=Facts(solved.optimal, None, notes, details, solved))


def _diluting_size(target: Target) -> int:
    """The fewest baskets among which the target's count, plus its depth, is under its support. 0 if it is hidden.

    With no depth, this less the present number of baskets is what Kagklis et al. (2014) call Q.
    """
    if target.support.share is None:
        raise InputError("hybrid cannot hide from --min-count. Use --support, or --method min-loss.", "method")
    return math.floor((target.count + target.depth) / target.support.share) + 1 if target.need else 0


def _idle_rows(count_bounds: CountBounds, extension: Extension) -> Ints:
    """The new rows that only fill a place: those of one item that no wanted itemset needs. Each is given by shape."""
    wanted = count_bounds.take(np.arange(count_bounds.wanted))
    excess = (extension.counts(wanted.itemsets) - wanted.amounts).clip(0)
    spare = {int(item[0]): more for item, more in zip(wanted.itemsets, excess.tolist(), strict=True) if len(item) == 1}
    idle = np.where(extension.shapes.lengths == 1, extension.copies, 0)
    for shape in np.flatnonzero(idle).tolist():
        if (item := int(extension.shapes[shape][0])) in spare:
            idle[shape] = min(idle[shape], spare[item])
            spare[item] -= idle[shape]
    return np.repeat(np.arange(len(idle)), idle)


def _innocent_items(knowledge: Knowledge) -> Ints:
    """The frequent items that are no secret by themselves."""
    tree = knowledge.itemsets
    return np.sort(tree.order[tree.nodes.rank[knowledge.innocent & (tree.lengths == 1)]])


@dataclass(frozen=True, eq=False)
class _SolvedExtension:
    extension: Extension
    count_bounds: CountBounds
    """The bounds that were not dropped, or as far as they were lowered."""
    relaxed: int
    optimal: bool

    def write(self, path: Path) -> None:
        self.count_bounds.program(self.extension.shapes).write(path)


def _listed_rows(count_bounds: CountBounds, fillers: Sets, limits: SolverLimits) -> Sets | None:
    """Every useful row, if they are few enough to list."""
    needy = np.flatnonzero(count_bounds.amounts[: count_bounds.wanted] > 0)
    most = min(limits.scaled(_LISTED_ROWS), limits.scaled(_LISTED_PAIRS) // len(count_bounds.amounts))
    listed = unions(count_bounds.itemsets.take(needy), most)
    return None if listed is None else Sets.join([listed, fillers])


def _solve_all(
    shapes: Sets | None,
    fillers: Sets,
    limits: SolverLimits,
    random: np.random.Generator,
    count_bounds: CountBounds,
    prove: bool,
) -> tuple[Extension | None, Status]:
    """Rows that meet every bound, if any are found. Fewer bounds may have few enough useful rows to list."""
    if (shapes := shapes or _listed_rows(count_bounds, fillers, limits)) is None:
        solved = _solve_generated(count_bounds, np.ones(count_bounds.wanted), fillers, limits, random, prove)
        return None if solved.relaxed else solved.extension, Status.OPTIMAL if solved.optimal else Status.UNKNOWN
    outcome = solve_within(count_bounds.program(shapes), limits)
    return None if outcome.values is None else Extension(shapes, outcome.values.astype(np.int64)), outcome.status


def _relax_in_order(
    borders: BorderConstraints,
    count_bounds: CountBounds,
    solve_all: Callable[[CountBounds, bool], tuple[Extension | None, Status]],
) -> _SolvedExtension:
    """Drop constraints in the order of Kagklis et al. (2014), until all the others can be met."""
    relaxable = np.arange(borders.size)
    order = keeping_order(borders.itemsets.take(relaxable), borders.counts[relaxable])
    infeasible = set()

    @cache
    def attempt(kept: int) -> tuple[_SolvedExtension, int] | None:
        chosen = count_bounds.take(
            np.sort(np.concatenate([order[:kept], np.arange(borders.size, len(count_bounds.amounts))]))
        )
        extension, status = solve_all(chosen, kept == len(order))
        if extension is None:
            if status is Status.INFEASIBLE:
                infeasible.add(kept)
            return None
        run = int(
            np.flatnonzero(count_bounds.broken(extension.counts(count_bounds.itemsets))[order]).min(initial=len(order))
        )
        return _SolvedExtension(extension, chosen, len(order) - run, status is Status.OPTIMAL), run

    if (found := attempt(len(order)) or keep_longest_prefix(len(order), attempt)) is None:
        if 0 in infeasible:
            raise CannotHideError("hybrid has no item to fill new rows with: all are secrets. Use --method min-loss.")
        raise no_solution("hybrid")
    solved, kept = found
    return replace(solved, optimal=solved.optimal and (kept == len(order) or kept + 1 in infeasible))


def _solve_generated(
    count_bounds: CountBounds,
    worth: Floats,
    filler: Sets,
    limits: SolverLimits,
    random: np.random.Generator,
    prove: bool = True,
) -> _SolvedExtension:
    """Solve with generated rows, under those bounds alone that can bind."""
    places = np.arange(len(count_bounds.amounts))
    can_bind = (count_bounds.amounts < count_bounds.rows) & (count_bounds.itemsets.lengths > 1)
    binding = np.flatnonzero(np.where(places < count_bounds.wanted, count_bounds.amounts > 0, can_bind))
    count_bounds = count_bounds.take(binding)
    extension, bound = generate(count_bounds, worth[binding[: count_bounds.wanted]], filler, limits, random, prove)
    relaxed = int(count_bounds.broken(extension.counts(count_bounds.itemsets)).sum())
    # Every row has an item, and every item is added as often as the neediest itemset that holds it.
    wanted, least = (
        count_bounds.itemsets.take(places[: count_bounds.wanted]),
        np.zeros(count_bounds.itemsets.indices.max() + 1),
    )
    np.maximum.at(least, wanted.indices, count_bounds.amounts[wanted.owners])
    optimal = not relaxed and bool(extension.items < max(count_bounds.rows, least.sum(), bound) + 1 - _BOUND_TOLERANCE)
    return _SolvedExtension(extension, reached(count_bounds, extension), relaxed, optimal)
