"""Explaining a basket's columns one by one, so that a total can be the sum of those before it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unmine.io.derived.excerpt import Excerpt
from unmine.io.derived.formulas import Bands, Linear
from unmine.io.derived.measures import Stated
from unmine.io.derived.residuals import spells_back, trusted
from unmine.io.derived.totals.bands import find_bands
from unmine.io.derived.totals.dependence import is_dependent, is_determined
from unmine.io.derived.totals.levels import EXACT, ROUGH, Levels
from unmine.io.derived.totals.linear import Fit, fit_linear, fit_proportional, fit_weighted


class Finding(NamedTuple):
    rule: Linear | Bands | None
    dependent: bool = False
    """With no rule: whether the column goes with the lines all the same."""


def explain_totals(lines: Excerpt, own: Sequence[int], names: dict[int, str]) -> Iterator[tuple[int, Finding]]:
    """A finding for each of the columns in `names`, which comes after those that its rule reads.

    `own` are the columns whose cells belong to their lines.
    """
    levels = Levels(lines, own)
    numeric = [column for column in names if lines.style(column).numeric]
    left = sorted(numeric, key=lambda column: np.quantile(np.abs(levels.of(Stated(column))), 0.75))
    # Columns that go with nothing come first, as they can be parts of a total.
    left.sort(key=lambda column: bool(levels.related(column)))
    while left:
        column, finding = _next_finding(levels, left, names)
        left.remove(column)
        if isinstance(finding.rule, Linear) and not spells_back(lines, column):
            finding = Finding(None, dependent=True)
        levels.settled.append(Stated(column))
        levels.derived += [Stated(column)] * (finding.rule is not None)
        yield column, finding
    for column in (column for column in names if column not in numeric):
        bands = find_bands(levels, column)
        yield column, Finding(_trusted(levels, column, bands), bool(bands) or is_determined(levels, column))


def _next_finding(levels: Levels, left: list[int], names: dict[int, str]) -> tuple[int, Finding]:
    """The first of the columns `left` that can be settled for sure or, if none can, the best guess at the first."""
    fits, blurred = {}, set()
    for column in left:
        fits[column] = fit = fit_linear(levels, column)
        # Many straight lines pass near most whole numbers by chance.
        doubtful = fit and len(fit.rule.straights) > 2 and not levels.lines.style(column).most
        plain = fit and fit.rule.straights == ((1, 0),)
        if doubtful or (levels.is_count(column) and levels.related(column) and not plain):
            fit = Fit(1, weighted) if (weighted := fit_weighted(levels, column)) else fit
        if fit and fit.explained >= EXACT and (rule := _trusted(levels, column, fit.rule)):
            return column, Finding(rule)
        if bands := _trusted(levels, column, banded := find_bands(levels, column)):
            # The bands may be those of a subtotal that is still to come.
            return next(_multiples(levels, left[left.index(column) + 1 :]), (column, Finding(bands)))
        if banded:
            blurred.add(column)
        elif not fit and not levels.related(column):
            return column, Finding(None, is_dependent(levels, column, names[column]))
    column, fit = left[0], fits[left[0]]
    rough = fit.rule if fit and fit.explained >= ROUGH else None
    rules = [
        each for each in (fit_weighted(levels, column), rough, fit_proportional(levels, column, names[column])) if each
    ]
    rule = next(filter(None, (_trusted(levels, column, each) for each in rules)), None)
    return column, Finding(rule, bool(rules) or column in blurred or is_dependent(levels, column, names[column]))


def _multiples(levels: Levels, columns: Sequence[int]) -> Iterator[tuple[int, Finding]]:
    """The columns that follow from a measure with no offset, so that no unsettled column can be a part of them."""
    for column in columns:
        fit = fit_linear(levels, column)
        if fit and fit.explained >= EXACT and not any(slope and offset for slope, offset in fit.rule.straights):
            yield from ((column, Finding(rule)) for rule in [_trusted(levels, column, fit.rule)] if rule)


def _trusted(levels: Levels, column: int, rule: Linear | Bands | None) -> Linear | Bands | None:
    return trusted(rule, levels.lines, column, levels.totals)
