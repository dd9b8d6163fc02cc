"""The columns of a long file that follow from its lines, and so must follow from the release's."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from unmine.io.derived.basket_lines import BasketLines
from unmine.io.derived.row_numbers import (
    SUMMARY_NAME,
    is_row_number,
    is_shuffled_row_number,
    recomputed,
    renumber_rows,
    unchanged,
)
from unmine.io.grid import Cell, Column, Grid, Patch, cell_text
from unmine.model.arrays import Floats, Ints, Mask, offsets

_COUNTER_NAME = re.compile(r"(\b|_)(row|line|seq|pos(ition|\b))|_order$", re.IGNORECASE)
_RUNNING_NAME = re.compile(r"running|cumul|(\b|_)cum|balance", re.IGNORECASE)
_SAMPLE = 1000
"""Lines that are looked at to tell how a column is made."""


def spelt_like(value: float, model: str, decimals: int, padded: bool) -> str:
    """With `model`'s decimal mark."""
    text = f"{value:.{decimals}f}"
    text = text if padded or not decimals else text.rstrip("0").removesuffix("" if model.endswith(".0") else ".")
    return (text + "0" * text.endswith(".")).replace(".", "," if "," in model else ".")


class _Formula(NamedTuple):
    """What a column might be, with its value on each line of the original and of the release."""

    role: str
    old: Callable[[], Ints | Floats]
    new: Callable[[], Ints | Floats]


class Recomputer:
    """Mends the columns of a long file's patch."""

    def __init__(
        self, grid: Grid, patch: Patch, lines: BasketLines, real: Mask, basket: Ints, edited: Ints, adds: bool
    ) -> None:
        """`lines` are the `real` rows, those with a key. `basket` is that of each row of the release."""
        self._grid, self._patch, self._real, self._before, self._adds = grid, patch, real, lines, adds
        self._places = np.flatnonzero(real[patch.order])
        self._from = (np.cumsum(real, dtype=np.int32) - 1)[patch.order[self._places]]
        self._after = BasketLines(basket[self._places], lines.item[self._from], lines.size)
        self._edited = np.flatnonzero(np.isin(self._after.basket, edited))
        self._numbers: dict[int, Floats] = {}
        self._lone: dict[int, bool] = {}

    def mend(self, columns: Sequence[int], dropped: Sequence[int]) -> set[int]:
        """Returns the columns that were recomputed. Dropped ones can still explain a total."""
        mended, unsettled = set(), {}
        for index in (*columns, *dropped):
            column = self._grid.column(index)
            if index in columns and self._renumber_rows(index, column):
                mended.add(index)
                continue
            if not np.isnan(numbers := column.numbers[self._real]).all():
                self._numbers[index] = np.nan_to_num(numbers)
            if (last := self._lone_end(column)) is not None:
                self._lone[index] = last
            if index in columns:
                unsettled[index] = replace(column)  # A copy does not hold on to the numbers.
        for index, column in unsettled.items():
            name = self._grid.names[index]
            if role := self._mend(index, column):
                self._patch.notes.append(recomputed(name, role))
                mended.add(index)
            elif self._looks_telling(name, column):
                self._patch.notes.append(unchanged(name))
        return mended

    def _renumber_rows(self, index: int, column: Column) -> bool:
        in_order = is_row_number(column)
        if found := in_order or (not self._adds and is_shuffled_row_number(column)):
            renumber_rows(self._patch, index, column, self._grid.names[index], shuffled=not in_order)
        return found

    def _looks_telling(self, name: str, column: Column) -> bool:
        if _RUNNING_NAME.search(name) or (
            SUMMARY_NAME.search(name) and self._before.constant(column.codes[self._real])
        ):
            return True
        return bool(_COUNTER_NAME.search(name)) and not SUMMARY_NAME.search(name)

    def _mend(self, index: int, column: Column) -> str | None:
        # In a few baskets a quantity can match by chance, so there the name must agree too.
        name, numbers = self._grid.names[index], self._numbers.get(index)
        if (self._before.counts > 1).sum() < (1 if SUMMARY_NAME.search(name) or _COUNTER_NAME.search(name) else 4):
            return None
        if index in self._lone:
            return self._move_lone_value(index, column, self._lone[index])
        if numbers is not None and self._before.constant(numbers):
            return self._recompute(index, column, numbers, self._summaries(index)) if numbers.any() else None
        if numbers is not None and self._renumber_lines(index):
            return "a line number"
        may_run = numbers is not None and (_RUNNING_NAME.search(name) or self._rises(numbers))
        if may_run and (role := self._recompute(index, column, self._numbers[index], self._running_totals(index))):
            return role
        return "a line's id" if self._reassign_ids(index, column) else None

    def _put(self, index: int, line: int, value: Cell | str | None) -> None:
        self._patch.cells[index][int(self._places[line])] = value

    def _lone_end(self, column: Column) -> bool | None:
        """If only a basket's first line has a value that is not blank or 0, False; if only its last, True."""
        filled = (~column.blank & (column.numbers != 0))[self._real]
        baskets = np.count_nonzero(self._before.counts)
        if not baskets <= 2 * filled.sum() <= 2 * baskets < 2 * len(filled):
            return None
        if np.array_equal(column.numbers[self._real], self._before.ranks):  # Pairs of lines, numbered from 0.
            return None
        return next((last for last in (False, True) if self._before.at_end(last)[filled].all()), None)

    def _move_lone_value(self, index: int, column: Column, last: bool) -> str:
        """It goes to the line that is now the first, or the last."""
        before, after, real = self._before, self._after, np.flatnonzero(self._real)
        rows, was_shown, shown = np.zeros(before.size, np.int64), before.at_end(last), after.at_end(last)
        rows[before.basket[was_shown]] = real[was_shown]
        other = int(real[was_shown.argmin()])
        padding = None if column.empty[column.codes[other]] else Cell(other, index)
        for line in self._edited.tolist():
            self._put(index, line, Cell(int(rows[after.basket[line]]), index) if shown[line] else padding)
        if index in self._numbers:
            spread = before.totals(self._numbers[index])
            if role := self._recompute(index, column, spread, self._summaries(index), shown):
                return role
        return "a value on one line of each basket"

    def _rises(self, numbers: Floats) -> bool:
        """Whether, in the first lines, it seldom falls inside a basket."""
        baskets = self._before.basket[:_SAMPLE]
        steps = np.diff(numbers[:_SAMPLE])[baskets[1:] == baskets[:-1]]
        return bool(4 * (steps < 0).sum() < (steps > 0).sum())

    def _recompute(
        self, index: int, column: Column, numbers: Floats, formulas: Iterable[_Formula], shown: Mask | None = None
    ) -> str | None:
        """By the first formula that gives the `numbers` of the original, if one does."""
        decimals = [len(re.sub(r"^[^.,]*.?", "", value)) for value in column.values if value]
        most = min(max(decimals), 6)
        for formula in formulas:
            if (np.abs(formula.old() - numbers) <= (0.51 * 10.0**-most if most else 1e-6)).all():
                model = next((value for value in column.values if "," in value or value.endswith(".0")), "")
                new = formula.new()
                for line in (self._edited if shown is None else self._edited[shown[self._edited]]).tolist():
                    self._put(index, line, spelt_like(new[line], model, most, min(decimals) == most))
                return formula.role
        return None

    def _terms(self, index: int) -> Iterator[Floats]:
        """What a total could add up: another column, or the product of two. A lone value stays with its basket."""
        others = [numbers for other, numbers in self._numbers.items() if other not in (index, *self._lone)]
        return (np.prod(factors, axis=0) for factors in (*combinations(others, 1), *combinations(others[:12], 2)))

    def _summaries(self, index: int) -> Iterator[_Formula]:
        before, after = self._before, self._after
        yield _Formula("a basket's size", lambda: before.counts[before.basket], lambda: after.counts[after.basket])
        yield _Formula("a basket's size", lambda: before.kinds[before.basket], lambda: after.kinds[after.basket])
        for terms in self._terms(index):
            yield _Formula("a basket's total", partial(before.totals, terms), self._carried_over(after.totals, terms))

    def _running_totals(self, index: int) -> Iterator[_Formula]:
        for terms in self._terms(index):
            old, new = partial(self._before.running, terms), self._carried_over(self._after.running, terms)
            yield _Formula("a running total", old, new)

    def _carried_over(self, function: Callable[[Floats], Floats], terms: Floats) -> Callable[[], Floats]:
        return lambda: function(terms[self._from])

    def _reassign_ids(self, index: int, column: Column) -> bool:
        """Ids such as 1000-2 end in the line's number, so a basket's nth line takes the id of its old nth."""
        before, after = self._before, self._after

        def ends_in(row: int, rank: int) -> bool:
            return cell_text(self._grid.value(Cell(row, index))).endswith(str(rank + 1))

        if self._adds or len(column.empty) < len(before.basket) or not ends_in(int(self._real.argmax()), 0):
            return False
        rows, step = np.flatnonzero(self._real), 1 + len(before.basket) // _SAMPLE
        if not all(map(ends_in, rows[::step].tolist(), before.ranks[::step].tolist())):
            return False
        by_basket, starts = rows[before.order], offsets(before.counts)
        for line in self._edited.tolist():
            self._put(index, line, Cell(int(by_basket[starts[after.basket[line]] + after.ranks[line]]), index))
        return True

    def _renumber_lines(self, index: int) -> bool:
        """BasketLines count up in even steps in each basket, in whatever order the rows are."""
        before, after, numbers = self._before, self._after, self._numbers[index]
        steps = np.unique(numbers)
        if len(steps) != before.counts.max() or np.ptp(np.diff(steps)):
            return False
        ranks = np.searchsorted(steps, numbers)
        if not np.array_equal(ranks, before.ranks_by(np.lexsort((ranks, before.basket)))):
            return False
        examples = np.empty(len(steps), np.int64)
        examples[ranks] = np.flatnonzero(self._real)
        in_order = np.array_equal(ranks, before.ranks)
        new = after.ranks if in_order else after.ranks_by(np.lexsort((ranks[self._from], after.basket)))
        for line in self._edited.tolist():
            rank = int(new[line])
            beyond = cell_text(steps[0] + rank * (steps[1] - steps[0]))
            self._put(index, line, Cell(examples[rank], index) if rank < len(steps) else beyond)
        return True
