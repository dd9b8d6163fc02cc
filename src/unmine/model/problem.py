"""What a method is given."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from unmine.model.arrays import Ints, Mask
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.pattern import Pattern
from unmine.model.thresholds import Support, Thresholds

ALL_BASKETS = -1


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

    @property
    def limit(self) -> int:
        """The highest count that is hidden by support."""
        return self.limit_for(self.size)

    @property
    def need(self) -> int:
        """The number of baskets that must lose it, to hide it by support."""
        return max(0, self.count - self.limit)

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


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What can be mined from the original, and which of it is to be kept."""

    itemsets: ItemsetTree
    unavoidable: Mask
    """Marks the nodes that are or contain a secret itemset."""
    protects_itemsets: bool
    rules: Rules | None
    """All the rules that hold, if rules are protected."""
    kept_rules: Mask
    """Marks those that are no secret and contain no secret itemset."""
    max_length: int | None
    """The protected length: the user's, or a shorter one if `shortened`."""
    shortened: bool = False

    @property
    def innocent(self) -> Mask:
        """Marks the revised frequent itemsets: the nodes, less the root, that contain no secret itemset."""
        marked = ~self.unavoidable
        marked[0] = False
        return marked


@dataclass(frozen=True, eq=False)
class Groups:
    """A split of the baskets, in each part of which the secrets must be hidden too."""

    column: str
    codes: Ints
    """The group of each basket."""
    names: tuple[str, ...]
    whole: int
    """The number of baskets that a fixed count is a share of, for use in a group."""
    pooled: tuple[str, ...] = ()
    """Values too rare to stand alone. They share the last group."""

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.names))

    def select(self, rows: Ints) -> "Groups":
        """The groups of the chosen baskets."""
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class Problem:
    """Baskets, the secrets to hide in them and the knowledge to keep."""

    baskets: Baskets
    thresholds: Thresholds
    targets: tuple[Target, ...]
    """One for each secret, then one for each secret and group. Some may be met already."""
    knowledge: Knowledge
    size: int
    """The baskets that the release is expected to have. It falls when hiding empties some."""
    seed: int
    allow_add: bool = False
    keep: tuple[Pattern, ...] = ()
    """Patterns that must stay minable."""
    locked: tuple[int, ...] = ()
    """Items that no edit may touch."""
    groups: Groups | None = None

    @property
    def min_count(self) -> int:
        """The least frequent count in the release."""
        return self.thresholds.support.count_for(self.size)

    @property
    def secrets(self) -> tuple[Pattern, ...]:
        return tuple(target.pattern for target in self.targets if target.group == ALL_BASKETS)

    def groups_after(self, edits: Edits) -> Groups | None:
        """The groups of the release's baskets."""
        return self.groups and self.groups.select(edits.origins(self.baskets))

    def random(self) -> np.random.Generator:
        """A fresh generator, the same for the same job."""
        return np.random.default_rng(self.seed)
