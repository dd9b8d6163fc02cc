"""Solving so that the edits fit the layout that they will be written in."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unmine.errors import CannotHideError, InputError
from unmine.io.dataset import Dataset
from unmine.job.blanks import columns_to_blank, hide_blanks
from unmine.job.exchanges import exchange_values
from unmine.job.solution import Solution
from unmine.job.solve import solve
from unmine.job.swaps import fill_holes
from unmine.job.table import Table
from unmine.methods.method import Method
from unmine.model.arrays import Ints
from unmine.model.edits import Facts
from unmine.model.problem import Problem

_REPLANS = 3


def solve_for(dataset: Dataset, problem: Problem, method: Method, parameters: Mapping[str, Any]) -> Solution:
    """Solve within what the layout allows. In a table, a removed value is exchanged, swapped or blanked, as chosen."""
    if {"blocks cells", "replaces every row"} & {*method.edits}:  # These see to a table's cells themselves.
        _require_plain_cells(dataset, problem, method)
        return solve(problem, method, parameters)
    attributes, blank = dataset.attributes, bool(dataset.options.blank)
    swaps = bool(attributes) and problem.allow_add
    if attributes and not (swaps or blank or problem.exchanges) and _must_edit_cells(problem, attributes):
        raise _choice(method)
    problem, notes = _allowed(dataset, problem, method)
    if not attributes:
        return solve(problem, method, parameters).noting(*notes)
    table = Table(problem.baskets, attributes, dataset.overlaid)
    solution = _solve_table(dataset, table, problem, method, parameters, blank and not (swaps or problem.exchanges))
    if problem.exchanges:
        solution = _exchanged(solution, table, dataset.traits(), method, parameters)
    return _without_holes(solution, dataset, table, method, swaps)


def _require_plain_cells(dataset: Dataset, problem: Problem, method: Method) -> None:
    """A method that writes cells itself needs each to be one item and, if it blocks them, a way to say "unknown"."""
    items = {item for secret in problem.secrets for item in secret.items}
    if "blocks cells" in method.edits and (reason := dataset.why_no_unknowns(items)):
        fault = f'{method.name} needs a layout that can say "unknown", but {reason}.'
        raise InputError(f"{fault} Use --method min-loss or swa, which remove items.", "method")
    if dataset.overlaid:
        fault = f"{method.name} takes a cell for one item, so each range that is named must be one of --bin."
        raise InputError(f"{fault} Give those edges, or use --method min-loss.", "method")


def _must_edit_cells(problem: Problem, attributes: Mapping[int, int]) -> bool:
    """Whether some secret that is yet to be hidden has only values of categorical columns."""
    unmet = (each for each in problem.targets if not each.is_met(each.count, each.antecedent_count))
    return any(set(each.pattern.items) <= attributes.keys() for each in unmet)


def _without_holes(solution: Solution, dataset: Dataset, table: Table, method: Method, swaps: bool) -> Solution:
    """Give each emptied cell another value or innocent blanks beside it, or stop if the user allows neither."""
    problem, edits, blank = solution.problem, solution.edits, bool(dataset.options.blank)
    now = table.emptied(edits)
    if not (holes := table.holes(now)).any():
        return solution
    if not (swaps or blank):
        gone = next(item for item in edits.deleted[:, 1].tolist() if item in dataset.attributes)
        raise _no_partner(problem.baskets.names[gone], holes.sum()) if problem.exchanges else _choice(method)
    if (now != table.after(edits)).any():
        solution = replace(solution, edits=table.edits(now, edits.moves, Facts(notes=edits.facts.notes)))
    if swaps:
        solution = fill_holes(solution, table, blank)
    return hide_blanks(solution, table, dataset.traits()) if blank else solution


def _solve_table(
    dataset: Dataset, table: Table, problem: Problem, method: Method, parameters: Mapping[str, Any], only_blanks: bool
) -> Solution:
    """A cell changes as a whole. Each column with a blank needs many more, so `min-loss` first tries with few."""
    if not method.takes_constraints:
        return solve(problem, method, parameters)
    problem = replace(problem, locked=tuple(table.sharing_cells({*problem.locked, *_fixed(dataset, problem)})))
    if only_blanks and method.plans_views:
        chosen = columns_to_blank(problem, table)
        others = [item for item in dataset.attributes if table.column[item] not in chosen]
        with suppress(CannotHideError):
            narrow = solve(replace(problem, locked=tuple(sorted({*problem.locked, *others}))), method, parameters)
            edits = narrow.edits.with_facts(Facts(notes=narrow.edits.facts.notes))  # Its bound is for those columns.
            return replace(narrow, problem=replace(narrow.problem, locked=problem.locked), edits=edits)
    return solve(problem, method, parameters)


def _exchanged(
    planned: Solution, table: Table, traits: Mapping[int, Ints], method: Method, parameters: Mapping[str, Any]
) -> Solution:
    """The method does not know which values another row can take, so it plans again without those that none could."""
    solution = best = exchange_values(planned, table, traits)
    with suppress(CannotHideError):
        for _ in range(_REPLANS):
            if not (stuck := set(solution.edits.deleted[:, 1].tolist())):
                break
            problem = replace(solution.problem, locked=tuple(sorted({*solution.problem.locked, *stuck})))
            solution = exchange_values(solve(problem, method, parameters), table, traits)
            best = min(best, solution, key=lambda each: len(each.edits.deleted))
    return replace(best, problem=replace(best.problem, locked=planned.problem.locked))


def _choice(method: Method) -> InputError:
    move = "--allow-move, which exchanges it with another row's value, " * method.plans_views
    return InputError(
        "In a categorical table an empty cell points at the edit. Choose "
        f"{move}--allow-add, which swaps in another value of the column, or --blank, which leaves it empty.",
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
    attributes, names = dataset.attributes, dataset.table_columns
    sizes = Counter(attributes.values())
    grouping = {
        column.partition(":")[0].casefold() for name in problem.lines.columns.values() for column in name.split(" + ")
    }
    return [
        item
        for item, column in attributes.items()
        if (sizes[column] == 1 and not dataset.options.blank) or names[column].casefold() in grouping
    ]
