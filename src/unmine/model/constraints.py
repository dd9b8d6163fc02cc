"""What a release must meet: a pattern in a view, and bounds on its measure."""

import math
from dataclasses import dataclass
from fractions import Fraction

from unmine.model.pattern import Pattern
from unmine.model.thresholds import Support
from unmine.model.views import PLAIN, WHOLE, View

ALL_BASKETS = -1


@dataclass(frozen=True)
class Constraint:
    """A pattern that must, or must not, reach a count and a confidence in one group of one view."""

    pattern: Pattern
    count: int
    confidence: Fraction
    keep: bool = False
    view: View = PLAIN
    group_name: str = WHOLE
    phrase: int = 0

    @property
    def is_plain(self) -> bool:
        return self.view.is_plain

    def is_met(self, count: int, antecedent_count: int) -> bool:
        return (count >= self.count and count >= self.confidence * antecedent_count) == self.keep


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
