"""What the other items imply about two sides: the linear prediction of each from all the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints
from unmine.model.sums import Sums

_RIDGE = 1e-3
"""A share of each variance. Without it, the values of one column of a table would predict each other exactly."""
_NOISE = 20.0
"""What chance adds to the sum of an item's squared scores. Friends that weigh less make no likeness."""


class Context(NamedTuple):
    """The columns of a matrix of co-occurrences."""

    items: Sequence[str]
    """The frequent items, and any other that is a side."""
    sides: Sequence[tuple[str, ...]]
    """The sides that have several items. They follow the items, and predict nothing."""


class Innocents(NamedTuple):
    """The pairs of frequent items that are in no one secret."""

    counts: Floats
    chances: Floats
    direct: Floats
    """Their partial correlations, in standard errors."""
    likeness: Floats
    by_chance: Ints
    """Their places, from the least chance to the greatest."""


class Prediction(NamedTuple):
    """A side's predicted presence in a basket is `intercept` plus the `slopes` of the context's items in it."""

    intercept: float
    slopes: Floats


class Residual(NamedTuple):
    """What is left of a link once the other items are allowed for."""

    left: Prediction
    right: Prediction
    total: float
    """The sum over the baskets of the product of both sides' errors. Far under 0, an implied link is missing."""
    deviation: float
    """That sum's, for sides that are related through the other items alone."""


@dataclass(frozen=True, eq=False)
class Associations:
    context: Context
    together: Floats
    """The baskets that hold each two columns. A last column is in every basket."""

    @staticmethod
    def of(context: Context, sums: Sums) -> "Associations":
        return Associations(context, sums.values[0].astype(np.float64))

    @property
    def baskets(self) -> float:
        return max(1.0, float(self.together[-1, -1]))

    @cached_property
    def _columns(self) -> dict[frozenset[str], int]:
        sides = [*([name] for name in self.context.items), *self.context.sides]
        return {frozenset(side): place for place, side in enumerate(sides)}

    @cached_property
    def _means(self) -> Floats:
        return self.together[-1, :-1] / self.baskets

    @cached_property
    def _covariance(self) -> Floats:
        return self.together[:-1, :-1] / self.baskets - np.outer(self._means, self._means)

    @cached_property
    def _precision(self) -> Floats:
        size = len(self.context.items)
        own = self._covariance[:size, :size]
        return np.asarray(np.linalg.inv(own + np.diag(_RIDGE * np.diag(own) + 1e-9)), np.float64)

    def column(self, name: str) -> int:
        return self._columns[frozenset([name])]

    def covers(self, *sides: Sequence[str]) -> bool:
        return all(frozenset(side) in self._columns for side in sides)

    @property
    def direct_scores(self) -> Floats:
        """The partial correlation of each two items, in standard errors."""
        scale = np.sqrt(np.diag(self._precision))
        return np.asarray(-self._precision / np.outer(scale, scale) * np.sqrt(self.baskets))

    @cached_property
    def expected(self) -> Floats:
        """How often each two items would meet, if each kept its number of meetings but had no preference."""
        size = len(self.context.items)
        meetings = self.together[:size, :size].sum(axis=1) - np.diag(self.together)[:size]
        return np.asarray(np.outer(meetings, meetings) / max(1.0, meetings.sum()))

    @cached_property
    def friends(self) -> Floats:
        """By how many standard deviations each two items meet more often than `expected`, if they do."""
        size = len(self.context.items)
        scores = (self.together[:size, :size] - self.expected) / np.sqrt(self.expected + 1)
        return np.asarray(scores.clip(0) * (1 - np.eye(size)))

    def residual(self, left: Sequence[str], right: Sequence[str]) -> Residual:
        """A side of several items is predicted from those too, so what is left is the link beyond its parts' own."""
        size, precision = len(self.context.items), self._precision
        both = [self._columns[frozenset(side)] for side in (left, right)]
        own = [column for column in both if column < size]
        related = self._covariance[:size, both]
        # For an item, `precision @ related` is a 1 less a multiple of its own column, which the next step takes out.
        slopes = np.column_stack(
            [
                np.arange(size) == column if column < size else precision @ related[:, side]
                for side, column in enumerate(both)
            ]
        ).astype(np.float64)
        slopes -= precision[:, own] @ np.linalg.solve(precision[np.ix_(own, own)], slopes[own])
        errors = self._covariance[np.ix_(both, both)] - related.T @ slopes
        intercepts = self._means[both] - self._means[:size] @ slopes
        deviation = np.sqrt(self.baskets * max(errors[0, 0], 0) * max(errors[1, 1], 0))
        predictions = (Prediction(float(intercepts[side]), slopes[:, side]) for side in (0, 1))
        return Residual(next(predictions), next(predictions), self.baskets * float(errors[0, 1]), float(deviation))


def likeness(friends: Floats) -> Floats:
    """For each two rows of `friends`, from 0 to 1: how far their items go with the same others."""
    unit = friends / np.sqrt((friends**2).sum(axis=1, keepdims=True) + _NOISE)
    return np.asarray(unit @ unit.T)
