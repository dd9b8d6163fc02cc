"""Finding columns that sum up more than their own basket: an item's sales, a customer's spending, the file's rows."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.statistics import determination, rank_correlations, share
from unmine.io.grid import Grid
from unmine.model.arrays import Floats, Ints

_MOST = 0.8
_MOST_FACTORS = 4
_FEWEST_GROUPS = 10
_FEWEST_ROWS = 20
"""In fewer rows, a constant can equal a sum by chance."""
_RELATED = 0.3
_SIGMAS = 3.3


def summed_over(grid: Grid, items: Ints, lines: Excerpt, columns: Sequence[int], own: Sequence[int]) -> dict[int, str]:
    """For each of these `columns` that is a sum over many baskets' rows, which rows those are.

    `items` has each row's. The sample `lines` only suggests; the whole grid decides. `own` are the lines' own columns.
    """

    @cache
    def numbers(index: int) -> Floats:
        column, style = grid.column(index), lines.style(index)
        return np.nan_to_num([style.read(text) for text in column.values])[column.codes]

    factors = [each for each in own if lines.style(each).numeric][:_MOST_FACTORS]
    terms = [(), *combinations(factors, 1), *combinations(factors, 2)]
    scopes = [ITEM, *(each for each in columns if 1 < len(lines[each].distinct) < _MOST * len(lines.counts))]
    files = [] if grid.file_column is None else [grid.file_column]
    rows, found = lines[columns[0]].rows, {}
    for column in (each for each in columns if lines.style(each).numeric and grid.height >= _FEWEST_ROWS):
        values, cells = np.nan_to_num(lines.numbers(column)), lines[column]
        for scope in [*([None] if len(cells.distinct) == 1 else scopes), *files]:
            groups = cells.codes if scope is None else lines[scope].codes
            if scope is not None and (scope == column or determination(groups, cells.codes) < _MOST):
                continue
            # An amount that rises with another on its line is no sum over that one's rows, though it may be near.
            if (
                scope is not None
                and scope in factors
                and rank_correlations(values, np.nan_to_num(lines.numbers(scope))[None])[0] > _MOST
            ):
                continue
            firsts = np.unique(groups, return_index=True)[1]
            for term in (term for term in terms if column not in term and values.any()):
                amounts = np.prod([np.ones(len(lines)), *(np.nan_to_num(lines.numbers(each)) for each in term)], axis=0)
                related = rank_correlations(values[firsts], np.bincount(groups, amounts)[None].astype(np.float64))[0]
                if len(firsts) >= _FEWEST_GROUPS and related < _RELATED:
                    continue
                codes = 0 * items if scope is None else items if scope == ITEM else grid.column(scope).codes
                sums = np.bincount(codes, np.prod([np.ones(grid.height), *map(numbers, term)], axis=0)).astype(float)
                if _is_multiple(values[firsts], sums[codes[rows[firsts]]], lines.style(column).tolerance):
                    name = (
                        "the item"
                        if scope == ITEM
                        else "the file"
                        if scope in files or scope is None
                        else grid.names[scope]
                    )
                    found[column] = "all rows" if scope is None else f"all rows that share {name}"
    return found


def accumulates(values: Floats, sizes: Ints) -> bool:
    """Whether, from each basket to the next, a value grows with the size of one of them, as a till's total does."""
    steps = np.abs(np.nan_to_num(np.diff(values)))
    strength = rank_correlations(steps, np.array([sizes[1:], sizes[:-1]], np.float64)).max()
    return len(steps) >= _FEWEST_ROWS and strength > 0.5 and strength * np.sqrt(len(steps)) > _SIGMAS


def _is_multiple(values: Floats, sums: Floats, tolerance: float) -> bool:
    """Whether they are the sums themselves or, if there are many different ones, a share of their total."""
    if share(np.abs(values - sums) <= min(tolerance, 0.01)) >= _MOST:
        return True
    if len(np.unique(values)) < _FEWEST_GROUPS or not sums.any():
        return False
    return share(np.abs(values - sums * values.sum() / sums.sum()) <= 2 * tolerance) > 0.95
