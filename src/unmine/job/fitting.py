"""Solving so that the edits fit the layout that they will be written in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.job.solve import Solution, solve
from unmine.job.spellings import Spellings, hide_in_spellings, require_hidden_in_spellings
from unmine.job.swaps import fill_holes
from unmine.job.views import hide_in_views
from unmine.methods.method import Method
from unmine.model.problem import Problem


def solve_for(
    source: Dataset, problem: Problem, method: Method, parameters: Mapping[str, Any]
) -> tuple[Dataset, Solution]:
    """The solution, and the source that writes it."""
    attributes, blank = source.attributes, bool(source.options.blank)
    swaps = bool(attributes) and problem.allow_add
    undecided = bool(attributes) and not (swaps or blank)
    if undecided and any(
        set(target.pattern.items) <= attributes.keys() and not target.is_met(target.count, target.antecedent_count)
        for target in problem.targets
    ):
        raise _choice()
    problem, notes = _allowed(source, problem, method)
    if attributes and method.takes_constraints:
        problem = replace(problem, locked=tuple(sorted({*problem.locked, *_fixed(source, problem)})))
    solution, spellings = solve(problem, method, parameters), Spellings.of(problem.baskets.names, problem.secrets)
    if spellings:
        solution = hide_in_spellings(solution, spellings)
    solution = replace(solution, notes=(*solution.notes, *notes))
    if attributes and attributes.keys() & set(solution.edits.removed[:, 1].tolist()):
        if undecided:
            raise _choice()
        if swaps:
            solution = fill_holes(solution, attributes, blank)
    source, solution = hide_in_views(source, solution)
    if spellings:  # A swap can have brought one back.
        require_hidden_in_spellings(solution, spellings)
    return source, solution


def _choice() -> InputError:
    return InputError(
        "In a categorical table an empty cell points at the edit. Choose --allow-add, which swaps in another value "
        "of the column, or --blank, which leaves the cell empty.",
        "blank",
    )


def _allowed(source: Dataset, problem: Problem, method: Method) -> tuple[Problem, list[str]]:
    """Refuse a method that can only add where nothing can be added. Any other then only removes."""
    removes = "removes items" in method.edits
    if (removes and not problem.allow_add) or not (reason := source.why_no_additions("adds rows" in method.edits)):
        return problem, []
    if not removes:
        raise InputError(f"{method.name} hides by adding, but {reason}. Use --method min-loss.", "method")
    return replace(problem, allow_add=False), [] if source.attributes else [f"Nothing was added: {reason}."]


def _fixed(source: Dataset, problem: Problem) -> list[int]:
    """Values that cannot change: those that make the groups, and those that no other could replace."""
    attributes, names = source.attributes, problem.baskets.names
    sizes = Counter(attributes.values())
    grouping = f"{problem.groups.column}=".casefold() if problem.groups else None
    return [
        item
        for item, column in attributes.items()
        if (sizes[column] == 1 and not source.options.blank)
        or (grouping and names[item].casefold().startswith(grouping))
    ]
