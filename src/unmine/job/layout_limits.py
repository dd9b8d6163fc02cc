"""Solving so that the edits fit the layout that they will be written in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unmine.errors import CannotHideError, InputError
from unmine.io.dataset import Dataset
from unmine.job.exchanges import exchange_values
from unmine.job.solve import Solution, solve
from unmine.job.swaps import fill_holes
from unmine.methods.method import Method
from unmine.model.problem import Problem


def solve_for(dataset: Dataset, problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """In a categorical table, a removed value is exchanged, swapped or blanked, as the user chose."""
    if "blocks cells" in method.edits and (
        reason := dataset.why_no_unknowns({item for secret in problem.secrets for item in secret.items})
    ):
        fault = f'{method.name} needs a layout that can say "unknown", but {reason}.'
        raise InputError(f"{fault} Use --method min-loss or swa, which remove items.", "method")
    if {"blocks cells", "replaces every row"} & {*method.edits}:  # These see to a table's cells themselves.
        return solve(problem, method, parameters)
    attributes, blank = dataset.attributes, bool(dataset.options.blank)
    swaps = bool(attributes) and problem.allow_add
    undecided = bool(attributes) and not (swaps or blank)
    if (
        undecided
        and not problem.exchanges
        and any(
            set(target.pattern.items) <= attributes.keys() and not target.is_met(target.count, target.antecedent_count)
            for target in problem.targets
        )
    ):
        raise _choice()
    problem, notes = _allowed(dataset, problem, method)
    if attributes and method.takes_constraints:
        problem = replace(problem, locked=tuple(sorted({*problem.locked, *_fixed(dataset, problem)})))
    solution = solve(problem, method, parameters).noting(*notes)
    if problem.exchanges:
        solution = exchange_values(solution, attributes)
    if holes := [item for item in solution.edits.deleted[:, 1].tolist() if item in attributes]:
        if undecided:
            raise _no_partner(problem.baskets.names[holes[0]], len(holes)) if problem.exchanges else _choice()
        if swaps:
            solution = fill_holes(solution, attributes, blank)
    return solution


def _choice() -> InputError:
    return InputError(
        "In a categorical table an empty cell points at the edit. Choose --allow-move, which exchanges it with another "
        "row's value, --allow-add, which swaps in another value of the column, or --blank, which leaves it empty.",
        "blank",
    )


def _no_partner(name: str, count: int) -> CannotHideError:
    return CannotHideError(
        f"Exchanges alone cannot hide the secrets: no row can take {name} without showing one (cells left: {count:,}). "
        "Add --allow-add, which swaps in another value of the column there, or --blank. Nothing was released."
    )


def _allowed(dataset: Dataset, problem: Problem, method: Method) -> tuple[Problem, list[str]]:
    """Refuse a method that can only add where nothing can be added. Any other then only removes."""
    removes = "removes items" in method.edits
    if (removes and not problem.allow_add) or not (reason := dataset.why_no_additions("adds rows" in method.edits)):
        return problem, []
    if not removes:
        raise InputError(f"{method.name} hides by adding, but {reason}. Use --method min-loss.", "method")
    return replace(problem, allow_add=False), [] if dataset.attributes else [f"Nothing was added: {reason}."]


def _fixed(dataset: Dataset, problem: Problem) -> list[int]:
    """Values that cannot change: those that make the groups, and those that no other could replace."""
    attributes, names = dataset.attributes, problem.baskets.names
    sizes = Counter(attributes.values())
    grouping = tuple(
        f"{column.partition(':')[0]}=".casefold()
        for name in problem.lines.columns.values()
        for column in name.split(" + ")
    )
    return [
        item
        for item, column in attributes.items()
        if (sizes[column] == 1 and not dataset.options.blank) or names[item].casefold().startswith(grouping)
    ]
