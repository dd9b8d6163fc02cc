"""Columns that would betray an edit, and their new values where these provably follow from the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from unmine.formats.grid import Cell, Column, Grid, Patch, cell_text
from unmine.model.arrays import Floats, Ints, Mask, distinct, offsets, pair_keys

SUMMARY_NAME = re.compile(r"total|size|count(?!r|y)|sum\b|items|item\(s\)|lines|length|^n$", re.IGNORECASE)
_COUNTER_NAME = re.compile(r"(\b|_)(row|line|seq|pos(ition|\b))|_order$", re.IGNORECASE)


def is_row_number(column: Column) -> bool:
    numbers = column.numbers[~column.blank]
    return len(numbers) > 1 and bool((np.diff(numbers) == 1).all())


def renumber_rows(patch: Patch, index: int, column: Column, name: str) -> None:
    """The nth row takes the nth number's cell, and so its spelling."""
    numbered, places = np.flatnonzero(~column.blank), np.flatnonzero(~column.blank[patch.order])
    patch.copies[index] = donors = patch.order.copy()
    donors[places[: len(numbered)]] = numbered[: len(places)]
    for step, place in enumerate(places[len(numbered) :].tolist(), 1):
        patch.cells[index][place] = str(int(column.numbers[numbered[-1]]) + step)
    patch.notes.append(recomputed(name, "a row number"))


def recomputed(name: str, role: str) -> str:
    return f"Recomputed the column {name}, {role}, which would have shown the edits."


def spelt_like(value: float, model: str, decimals: int, padded: bool) -> str:
    """With `model`'s decimal mark."""
    text = f"{value:.{decimals}f}"
    text = text if padded or not decimals else text.rstrip("0").removesuffix("" if model.endswith(".0") else ".")
    return (text + "0" * text.endswith(".")).replace(".", "," if "," in model else ".")


@dataclass(frozen=True, eq=False)
class Lines:
    """Rows of a long file, or of its release."""

    basket: Ints
    item: Ints
    size: int
    """The number of baskets in the original."""

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.basket, minlength=self.size)

    @cached_property
    def kinds(self) -> Ints:
        return np.bincount(distinct(pair_keys(self.basket, self.item)) >> 32, minlength=self.size)

    @cached_property
    def ranks(self) -> Ints:
        return self.ranks_by(np.argsort(self.basket, kind="stable"))

    def ranks_by(self, order: Ints) -> Ints:
        """Each line's place in its basket, given an order that sorts the baskets."""
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order)) - offsets(self.counts)[self.basket[order]]
        return ranks

    def constant(self, values: Ints | Floats) -> bool:
        """Whether all lines of a basket agree."""
        one = np.zeros(self.size, values.dtype)
        one[self.basket] = values
        return bool((one[self.basket] == values).all())

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.basket, values, self.size).astype(np.float64)


class Recomputer:
    """Mends the numeric columns of a long file's patch."""

    def __init__(self, grid: Grid, patch: Patch, lines: Lines, real: Mask, basket: Ints, edited: Ints) -> None:
        """`lines` are the `real` rows, those with a key. `basket` is that of each row of the release."""
        self._grid, self._patch, self._real, self._before = grid, patch, real, lines
        self._places = np.flatnonzero(real[patch.order])
        self._from = (np.cumsum(real, dtype=np.int32) - 1)[patch.order[self._places]]
        self._after = Lines(basket[self._places], lines.item[self._from], lines.size)
        self._edited = np.flatnonzero(np.isin(self._after.basket, edited))
        self._numbers: dict[int, Floats] = {}

    def mend(self, columns: Sequence[int], dropped: Sequence[int]) -> set[int]:
        """Returns the columns that were recomputed. Dropped ones can still explain a total."""
        mended = set()
        for index in (*columns, *dropped):
            column = self._grid.column(index)
            if index in columns and is_row_number(column):
                renumber_rows(self._patch, index, column, self._grid.names[index])
                mended.add(index)
            elif not np.isnan(numbers := column.numbers[self._real]).all():
                self._numbers[index] = np.nan_to_num(numbers)
        for index in columns:
            name = self._grid.names[index]
            if index in self._numbers and (role := self._mend(index)):
                self._patch.notes.append(recomputed(name, role))
                mended.add(index)
            elif index not in mended and self._looks_telling(index):
                self._patch.notes.append(
                    f"The column {name} does not follow from the rows and is unchanged. "
                    "If it could show an edit, leave it out with --drop-column."
                )
        return mended

    def _looks_telling(self, index: int) -> bool:
        name = self._grid.names[index]
        if SUMMARY_NAME.search(name):
            return self._before.constant(self._grid.column(index).codes[self._real])
        return index in self._numbers and bool(_COUNTER_NAME.search(name))

    def _mend(self, index: int) -> str | None:
        before, after, numbers = self._before, self._after, self._numbers[index]
        # In a few baskets a quantity can match by chance, so there the name must agree too.
        name = self._grid.names[index]
        if (before.counts > 1).sum() < (1 if SUMMARY_NAME.search(name) or _COUNTER_NAME.search(name) else 4):
            return None
        if not before.constant(numbers):
            return "a line number" if self._renumber_lines(index) else None
        column = self._grid.column(index)
        decimals = [len(re.sub(r"^[^.,]*.?", "", value)) for value in column.values if value]
        most = min(max(decimals), 6)
        for role, old, new, slack in self._summaries(index, 0.51 * 10.0**-most if most else 1e-6):
            if (np.abs(old[before.basket] - numbers) <= slack).all():
                model = next((value for value in column.values if "," in value or value.endswith(".0")), "")
                for line in self._edited.tolist():
                    text = spelt_like(new[after.basket[line]], model, most, min(decimals) == most)
                    self._patch.cells[index][int(self._places[line])] = text
                return role
        return None

    def _summaries(self, index: int, slack: float) -> Iterator[tuple[str, Ints | Floats, Ints | Floats, float]]:
        before, after = self._before, self._after
        yield "a basket's size", before.counts, after.counts, 0
        yield "a basket's size", before.kinds, after.kinds, 0
        others = [numbers for other, numbers in self._numbers.items() if other != index]
        for factors in (*combinations(others, 1), *combinations(others[:12], 2)):
            terms = np.prod(factors, axis=0)
            yield "a basket's total", before.sums(terms), after.sums(terms[self._from]), slack

    def _renumber_lines(self, index: int) -> bool:
        """Lines count up in even steps in each basket, in whatever order the rows are."""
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
            self._patch.cells[index][int(self._places[line])] = (
                Cell(examples[rank], index) if rank < len(steps) else beyond
            )
        return True
