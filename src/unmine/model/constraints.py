"""What a release must meet: a pattern in a view, and bounds on its measure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.pattern import Pattern
from unmine.model.thresholds import Support
from unmine.model.views import PLAIN, WHOLE, View

ALL_BASKETS = -1
RESOLUTION = 256
"""A weighted sum is counted in whole parts of a basket, so many to one."""
Aim = Literal["threshold", "erase", "chance", "implied", "unlike", "no gain", "no loss"]
"""What a constraint is for. After "erase", three close holes; the last two make edits into moves."""
HOLES = ("chance", "implied", "unlike")


class Slopes(NamedTuple):
    """A basket weighs the intercept, plus a slope for each column that it holds."""

    contents: Callable[[Ints], Sets]
    """The columns in some baskets. Terms share it, so the baskets are fetched once for all."""
    intercept: float
    by_column: Floats


class Term(NamedTuple):
    """The baskets of a view that hold an itemset."""

    names: tuple[str, ...]
    weights: Callable[[Ints], Floats] | None = None
    """Of some baskets. By default each counts as one."""
    lowers: bool = False
    """Whether no weight is positive."""
    slopes: Slopes | None = None
    """In place of `weights`, for those that follow from what a basket holds."""


@dataclass(frozen=True, eq=False)
class WeightedSum:
    terms: tuple[Term, ...]


class LinkGoal(NamedTuple):
    """Where a link is to end. Scores are in standard deviations."""

    link: int
    """Its position among the links that are counted."""
    highest: float
    lowest: float
    """The bounds on its count, from chance."""
    implied: float
    """The bound on how far it falls under what the other items imply."""
    likeness: float
    """The bound, from 0 to 1, on how far a pair's items go with the same others."""


@dataclass(frozen=True)
class Constraint:
    """A pattern that must, or must not, reach a count and a confidence in one group of one view.

    With a `total`, it is that sum which must reach the bound, or stay under it. It is counted from the bound.
    """

    pattern: Pattern
    count: int = 0
    confidence: Fraction = Fraction(0)
    keep: bool = False
    view: View = PLAIN
    group_name: str = WHOLE
    phrase: int = 0
    total: WeightedSum | None = None
    aim: Aim = "threshold"
    by_totals: bool = False
    """Which estimate of chance it is measured against."""
    headroom: float = 0.0
    """The baskets by which a search should aim inside the bound of a total."""
    tolerance: float = 0.0
    """And by which it may end outside."""

    @property
    def is_plain(self) -> bool:
        return self.view.is_plain and self.total is None

    @property
    def is_soft(self) -> bool:
        """Whether a release may fail it, if the data leaves no other way."""
        return self.aim in (*HOLES, "no loss")

    @property
    def key(self) -> tuple[object, ...]:
        """The same when its bound and weights are worked out afresh."""
        return self.aim, self.by_totals, self.keep, self.pattern, self.view, self.group_name, self.phrase

    def is_met(self, count: int, antecedent_count: int, tolerances: float = 1) -> bool:
        count += round(tolerances * self.tolerance * RESOLUTION) * (1 if self.keep else -1)
        is_confident = count * self.confidence.denominator >= self.confidence.numerator * antecedent_count
        return (count >= self.count and is_confident) == self.keep


@dataclass(frozen=True)
class Target:
    """A secret, and how far down it must go. The private extra depth is already in `limit` and `confidence`."""

    pattern: Pattern
    count: int
    """Baskets that hold all its items."""
    antecedent_count: int
    support: Support
    depth: int
    """How far the count must go under the highest hidden one."""
    size: int
    """The number of baskets that its support is expected to be measured against."""
    confidence: Fraction | None = None
    """A rule is hidden too if its confidence is below this."""
    group: int = ALL_BASKETS
    view: View = PLAIN
    group_name: str = WHOLE
    phrase: int = 0
    """Its position among the phrases of the view."""

    @property
    def limit(self) -> int:
        """The highest count that is hidden by support."""
        return self.limit_for(self.size)

    @property
    def need(self) -> int:
        """The number of baskets that must lose it, to hide it by support."""
        return max(0, self.count - self.limit)

    @property
    def constraint(self) -> Constraint:
        confidence = self.confidence or Fraction(0)
        return Constraint(self.pattern, self.limit + 1, confidence, False, self.view, self.group_name, self.phrase)

    def limit_for(self, size: int) -> int:
        """`limit` in a release of `size` baskets."""
        return max(0, self.support.count_for(size) - 1 - self.depth)

    def excess(self, count: int, antecedent_count: int, size: int) -> int:
        """How many of `count` baskets must lose an item (for a rule, from its right side) to reach its depth."""
        by_confidence = math.ceil(self.confidence * antecedent_count) - 1 if self.confidence else 0
        return count - max(self.limit_for(size), by_confidence)

    def is_met(self, count: int, antecedent_count: int = 0) -> bool:
        """Whether these counts hide it deep enough."""
        return count <= self.limit or (self.confidence is not None and count < self.confidence * antecedent_count)
