"""Filling the holes in a categorical table with other values of their columns."""

from collections.abc import Sequence

import numpy as np

from unmine.audit.effects import side_effects
from unmine.errors import CannotHideError
from unmine.job.solution import Solution, amended
from unmine.job.table import EMPTY, Form, Table, forms_of, holding
from unmine.model.arrays import Floats, Ints, Mask, Sets
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.counting import holders

_CANDIDATES = 50
"""The commonest safe values of a column that are weighed."""


def fill_holes(solution: Solution, table: Table, may_blank: bool) -> Solution:
    """Try the likeliest values and the rarest, and keep whichever has fewer side effects.

    No value completes a secret, so no secret's count rises. The method's bound was for removals alone, and goes.
    """
    problem, edits = solution.problem, solution.edits
    filler, facts = _Filler(problem, table, may_blank), Facts(notes=edits.facts.notes)
    fills = [table.edits(filler.fill(table.after(edits), likely), edits.moves, facts) for likely in (True, False)]
    best = fewest_side_effects(problem, fills)
    swapped = table.holes(table.after(edits)).sum() - table.holes(table.after(best)).sum()
    return amended(solution, best, f"Swapped in another value of the column for {swapped:,} removed ones.")


def fewest_side_effects(problem: Problem, tries: Sequence[Edits]) -> Edits:
    def cost(tried: Edits) -> int:
        effects = side_effects(problem.knowledge, tried.apply(problem.baskets), problem.thresholds)
        return len(effects.lost) + len(effects.ghost)

    return min(tries, key=cost)


class _Filler:
    def __init__(self, problem: Problem, table: Table, may_blank: bool) -> None:
        self._problem, self._table, self._may_blank = problem, table, may_blank
        self._forms = [form for each in problem.secrets for form in forms_of(each.items, each, problem.baskets)]
        self._gaps = ~table.filled(table.old) & (table.sources >= 0)
        self._cells: dict[int, Ints] = {}
        self._odds: dict[int, Floats] = {}

    def fill(self, now: Ints, likely: bool) -> Ints:
        counts = self._problem.baskets.item_counts.copy()
        for row, column in self._problem.random().permutation(np.argwhere(self._table.holes(now))).tolist():
            if safe := self._safe(now[row], row, column):
                held = now[row][now[row] != EMPTY]
                cell = max(safe, key=lambda each: self._likelihood(each[0], held) if likely else -counts[each[0]])
                now[row, self._table.layers[column]] = cell
                counts[cell[0]] += 1
        return now

    def _safe(self, held: Ints, row: int, column: int) -> list[list[int]]:
        """The commonest other cells of the column that complete no secret."""
        table, layers = self._table, self._table.layers[column]
        if column not in self._cells:
            cells, counts = np.unique(table.old[:, layers], axis=0, return_counts=True)
            cells = cells[np.argsort(-counts, kind="stable")]
            self._cells[column] = cells[(cells[:, 0] != EMPTY) & ~np.isin(cells, self._problem.locked).any(axis=1)]
        cells = self._cells[column]
        safe = (cells != table.old[row, layers]).any(axis=1)
        filled = np.tile(held, (len(cells), 1))
        filled[:, layers] = cells
        for form in (each for each in self._forms if column in table.columns_of(each)):
            safe &= table.hold_form(filled, form) <= table.hold_form(held, form)
            if self._may_blank:
                safe &= self._may_hold(filled, row, form) <= self._may_hold(held, row, form)
        if not safe.any() and not self._may_blank:
            name = self._problem.baskets.names[table.old[row, layers[0]]]
            raise CannotHideError(f"No other value can replace {name} without showing a secret. Add --blank.")
        return list(cells[safe][:_CANDIDATES].tolist())

    def _may_hold(self, cells: Ints, row: int, form: Form) -> Mask:
        """With the row's own gaps taken for blanks. One that gains the rest of a secret looks as if it had lost it."""
        table, gaps = self._table, self._gaps[row]
        return holding(form, lambda item: (cells[..., table.layer[item]] == item) | gaps[table.column[item]])

    def _likelihood(self, item: int, held: Ints) -> float:
        """Naive Bayes, as a logarithm."""
        baskets = self._problem.baskets
        count = baskets.item_counts[item]
        if item not in self._odds:
            beside = baskets.take(holders(baskets, Sets.of([[item]]))[0]).indices
            self._odds[item] = np.log((np.bincount(beside, minlength=len(baskets.names)) + 0.5) / (count + 1))
        return float(np.log(count) + self._odds[item][held].sum())
