"""Choosing innocent cells of one column to empty, until no cross-table of its blanks shows more than chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask

_SECRET_SCORE = 1.0
"""How far the blanks may lean to the rest of a secret, in standard deviations."""
_OTHER_SCORE = 2.0
"""The same limit for any other value, and for the chi-square of a whole column."""
_FEWEST = 5
"""Values in fewer rows are taken together."""
_STEPS = 8
"""The largest imbalance is mended in about so many."""
_CHOICE = 12
"""Each cell is the best of so many random ones. The best of all would be rows of one recognisable sort."""
_RELUCTANCE = 0.1
"""What each degree of it leaves of a cell's use."""


class Trait(NamedTuple):
    """Something that a recipient can cross with the blanks, in each of some groups of rows."""

    levels: Ints
    groups: Ints
    is_secret: bool = False


class _CrossTable:
    def __init__(self, trait: Trait, blank: Mask) -> None:
        _, levels, counts = np.unique(trait.levels, return_inverse=True, return_counts=True)
        if not trait.is_secret:
            levels = np.unique(np.where(counts < _FEWEST, -1, np.arange(len(counts))), return_inverse=True)[1][levels]
        self._shape = (int(trait.groups.max()) + 1, int(levels.max()) + 1)
        self._cells = trait.groups * self._shape[1] + levels
        self._rows, self._blanks = self._count(slice(None)), self._count(blank)
        self._shares = self._rows / self._rows.sum(axis=1, keepdims=True).clip(1)
        self._freedom = max(1, int((self._rows > 0).sum() - self._rows.any(axis=1).sum()))
        # Among many values, chance alone takes one further out.
        self._bound = _SECRET_SCORE if trait.is_secret else max(_OTHER_SCORE, math.sqrt(2 * math.log(self._freedom)))

    def _count(self, rows: Ints | Mask | slice) -> Floats:
        return np.bincount(self._cells[rows], minlength=math.prod(self._shape)).reshape(self._shape).astype(np.float64)

    def add(self, rows: Ints) -> None:
        self._blanks += self._count(rows)

    def lean(self) -> tuple[float, Floats]:
        """The blanks by which it is out, or 0 if it looks like chance; and the use of one more in each cell."""
        rate = self._blanks.sum(axis=1, keepdims=True) / self._rows.sum(axis=1, keepdims=True).clip(1)
        excess = self._blanks - rate * self._rows
        spread = np.sqrt(self._rows * rate * (1 - rate) * (1 - self._shares)).clip(1e-9)
        scores = (np.abs(excess) - 0.5).clip(0) / spread
        chi_square = ((1 - self._shares) * scores**2).sum()
        is_out = scores.max() > self._bound or chi_square > self._freedom + _OTHER_SCORE * math.sqrt(2 * self._freedom)
        slopes = np.sign(excess) * (scores / self._bound) ** 2 / spread
        uses = (slopes * self._shares).sum(axis=1, keepdims=True) - slopes
        return float(np.abs(excess).ravel()[scores.argmax()]) * is_out, uses.ravel()

    def uses(self, by_cell: Floats, rows: Ints) -> Floats:
        return np.asarray(by_cell[self._cells[rows]])


def cover(
    blank: Mask, free: Mask, reluctance: Ints, traits: Sequence[Trait], random: np.random.Generator
) -> Ints | None:
    """The further rows to blank, of those that are `free`. None if even all of them would not do."""
    left = free.copy()
    tables = [_CrossTable(each, blank) for each in traits] if blank.any() else []
    while True:
        leans = [each.lean() for each in tables]
        if not (worst := max((out for out, _ in leans), default=0)):
            return np.flatnonzero(free & ~left)
        if not left.any():
            return None
        size, rows = math.ceil(worst / _STEPS), np.flatnonzero(left)
        for tried in (random.choice(rows, min(len(rows), size * _CHOICE), replace=False), random.permutation(rows)):
            uses = np.sum([table.uses(each, tried) for table, (_, each) in zip(tables, leans, strict=True)], axis=0)
            uses = np.where(uses > 0, uses * _RELUCTANCE ** reluctance[tried], uses)
            if uses[best := np.argsort(-uses, kind="stable")[:size]].min() > 0:
                break
        left[tried[best]] = False
        for table in tables:
            table.add(tried[best])
