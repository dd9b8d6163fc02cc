"""Hybrid: add rows until the secrets are too rare a share, with items that keep both revised borders in place."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.methods.highs import Program, Status
from unmine.methods.published.integer.borders import Borders, border_worth
from unmine.methods.published.integer.extension import Demands, Extension, unions
from unmine.methods.published.integer.generating import generate, reached
from unmine.methods.published.integer.relaxing import keep_most, keeping_order, relaxed_note
from unmine.methods.published.integer.solving import NODE_LIMIT, Limits, no_solution, proof_note, solve_within
from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Knowledge, Problem, Target
from unmine.model.thresholds import whole_number

MOST_ROWS = 10_000_000
_LISTED_ROWS = 2000
_LISTED_PAIRS = 5_000_000
"""Of a possible row and a constraint."""
_GOAL = "the fewest added items that the constraints allow"
_DILUTED = "The original counts stay intact: nothing is removed, so the secrets are hidden only as a share of the rows."


def hybrid(
    problem: Problem, *, safety_margin: int = 0, node_limit: int = NODE_LIMIT, time_limit: float | None = None
) -> Edits:
    """Dilute the secrets with the fewest rows, and the fewest items in them (Gkoulalas-Divanis and Verykios, 2009)."""
    limits, margin = Limits.of(node_limit, time_limit), whole_number(safety_margin, "safety_margin", least=0)
    fewest = max([len(problem.baskets), *map(_diluting_size, problem.targets)]) - len(problem.baskets)
    if not fewest:
        return Edits(facts=Facts(True, details={"objective": 0, "relaxed": 0}, program=Program()))
    if fewest + margin > MOST_ROWS:
        raise InputError(
            f"hybrid would add {fewest + margin:,} rows, and its limit is {MOST_ROWS:,}. Use --method min-loss.",
            "method",
        )
    random, borders = problem.random(), Borders.of(problem)
    demands, innocent = borders.demands(fewest + margin), _innocent_items(problem.knowledge)
    # A row of one innocent item holds nothing that must stay rare, so it can fill any place that is left.
    fillers = Sets.singles(innocent[:1] if len(innocent) else np.arange(len(problem.baskets.names)))
    needy = np.flatnonzero(demands.amounts[: demands.wanted] > 0)
    most = min(limits.scaled(_LISTED_ROWS), limits.scaled(_LISTED_PAIRS) // len(demands.amounts))
    if (listed := unions(demands.itemsets.take(needy), most)) is not None:
        answer = _solve_listed(borders, demands, Sets.join([listed, fillers]), limits)
    else:
        answer = _solve_generated(demands, border_worth(problem.knowledge)[borders.nodes], fillers, limits, random)
    idle = _idle_rows(demands, answer.extension)
    surplus = borders.surplus(answer.extension, idle, margin)
    rows = answer.extension.without(idle[:surplus])
    if len(innocent):
        # Any innocent item fills a place as well as another, so draw them as often as they occur.
        shares = problem.baskets.item_counts[innocent] / problem.baskets.item_counts[innocent].sum()
        drawn = Extension(Sets.singles(innocent), random.multinomial(len(idle) - surplus, shares))
        rows = answer.extension.without(idle).joined(drawn)
    shuffled = rows.shapes.take(random.permutation(np.repeat(np.arange(len(rows.copies)), rows.copies)))
    places = np.sort(random.integers(len(problem.baskets), size=len(shuffled), endpoint=True))
    notes = (relaxed_note(answer.relaxed, borders.size), proof_note(answer.optimal, _GOAL), _DILUTED)
    details = {"objective": answer.extension.items, "relaxed": answer.relaxed, "constraints": borders.size}
    return Edits(new_rows=shuffled, new_places=places, facts=Facts(answer.optimal, None, notes, details, answer))


def _diluting_size(target: Target) -> int:
    """The fewest baskets among which its count is hidden deep enough. Less |D|, and at no depth, the slides' Q."""
    if target.support.share is None:
        raise InputError("hybrid cannot hide from --min-count. Use --support, or --method min-loss.", "method")
    return math.floor((target.count + target.depth) / target.support.share) + 1 if target.need else 0


def _idle_rows(demands: Demands, extension: Extension) -> Ints:
    """The shape of each row of one item that no wanted itemset needs."""
    wanted = demands.take(np.arange(demands.wanted))
    excess = (extension.counts(wanted.itemsets) - wanted.amounts).clip(0)
    spare = {int(item[0]): more for item, more in zip(wanted.itemsets, excess.tolist(), strict=True) if len(item) == 1}
    idle = np.where(extension.shapes.lengths == 1, extension.copies, 0)
    for shape in np.flatnonzero(idle).tolist():
        if (item := int(extension.shapes[shape][0])) in spare:
            idle[shape] = min(idle[shape], spare[item])
            spare[item] -= idle[shape]
    return np.repeat(np.arange(len(idle)), idle)


def _innocent_items(knowledge: Knowledge) -> Ints:
    tree = knowledge.itemsets
    return np.sort(tree.order[tree.nodes.rank[knowledge.innocent & (tree.lengths == 1)]])


@dataclass(frozen=True, eq=False)
class _Answer:
    extension: Extension
    demands: Demands
    """As relaxed."""
    relaxed: int
    optimal: bool

    def write(self, path: Path) -> None:
        self.demands.program(self.extension.shapes).write(path)


def _solve_listed(borders: Borders, demands: Demands, shapes: Sets, limits: Limits) -> _Answer:
    """With every useful row as a variable, this is the slides' program, and it is relaxed in their order."""
    relaxable = np.arange(borders.size)
    order = keeping_order(borders.itemsets.take(relaxable), borders.counts[relaxable])
    infeasible = set()

    def attempt(kept: int) -> tuple[_Answer, int] | None:
        chosen = demands.take(np.sort(np.concatenate([order[:kept], np.arange(borders.size, len(demands.amounts))])))
        outcome = solve_within(chosen.program(shapes), limits)
        if outcome.values is None:
            if outcome.status is Status.INFEASIBLE:
                infeasible.add(kept)
            return None
        extension = Extension(shapes, outcome.values.astype(np.int64))
        run = int(np.flatnonzero(demands.broken(extension.counts(demands.itemsets))[order]).min(initial=len(order)))
        return _Answer(extension, chosen, len(order) - run, outcome.status is Status.OPTIMAL), run

    if (found := attempt(len(order)) or keep_most(len(order), attempt)) is None:
        if 0 in infeasible:
            raise CannotHideError("hybrid has no item to fill new rows with: all are secrets. Use --method min-loss.")
        raise no_solution("hybrid")
    answer, kept = found
    return replace(answer, optimal=answer.optimal and (kept == len(order) or kept + 1 in infeasible))


def _solve_generated(
    demands: Demands, worth: Floats, filler: Sets, limits: Limits, random: np.random.Generator
) -> _Answer:
    places = np.arange(len(demands.amounts))
    can_bind = (demands.amounts < demands.rows) & (demands.itemsets.lengths > 1)
    binding = np.flatnonzero(np.where(places < demands.wanted, demands.amounts > 0, can_bind))
    demands = demands.take(binding)
    extension, bound = generate(demands, worth[binding[: demands.wanted]], filler, limits, random)
    relaxed = int(demands.broken(extension.counts(demands.itemsets)).sum())
    # Every row has an item, and every item is added as often as the neediest itemset that holds it.
    wanted, least = demands.itemsets.take(places[: demands.wanted]), np.zeros(demands.itemsets.indices.max() + 1)
    np.maximum.at(least, wanted.indices, demands.amounts[wanted.owners])
    optimal = not relaxed and bool(extension.items < max(demands.rows, least.sum(), bound) + 1 - 1e-3)
    return _Answer(extension, reached(demands, extension), relaxed, optimal)
