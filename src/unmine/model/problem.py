"""What a method is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, pair_keys
from unmine.model.associations import Context, Innocents
from unmine.model.baskets import Baskets
from unmine.model.constraints import Constraint, LinkGoal, Target
from unmine.model.edits import Edits
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.lines import Lines
from unmine.model.links import Links
from unmine.model.measures import ViewCounts
from unmine.model.path_tree import PathKnowledge
from unmine.model.pattern import Pattern, unordered
from unmine.model.sent import Sent
from unmine.model.sequences import Sequences
from unmine.model.sums import Sums
from unmine.model.thresholds import Thresholds
from unmine.model.views import PLAIN, View, Views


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
    secrets: Mask
    """Marks the nodes that are secrets themselves, or instances of a policy. Their going is no cost."""
    secret_rules: Mask
    """The same, of the `rules`."""
    max_length: int | None
    """The protected length: the user's, or a shorter one if `shortened`."""
    shortened: bool = False
    paths: PathKnowledge | None = None
    """If a secret is a path."""

    @property
    def size(self) -> int:
        """The patterns of the kinds that are protected."""
        size, paths = (len(self.itemsets) - 1) * self.protects_itemsets + len(self.rules or ()), self.paths
        return size + ((len(paths.tree) - 1) * paths.protects_paths + len(paths.kept_rules) if paths else 0)

    @property
    def innocent(self) -> Mask:
        """Marks the revised frequent itemsets: the nodes, less the root, that contain no secret itemset."""
        marked = ~self.unavoidable
        marked[0] = False
        return marked


class Groups(NamedTuple):
    """A split of the baskets, in each part of which the secrets must be hidden too."""

    column: str
    codes: Ints
    """The group of each basket. Those with no value in the column have a last one, in which nothing is asked."""
    names: tuple[str, ...]

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.names))


class Erasure(NamedTuple):
    """The links to erase, and what their goals are measured against."""

    splits: Mapping[int, int]
    """For each secret, its link."""
    goals: tuple[LinkGoal, ...]
    context: Context
    together: Mapping[View, Sums]
    """The co-occurrences of the context, under each grouping."""
    innocents: Innocents
    just_under: Mapping[int, Floats]
    """By length: the counts of the innocent itemsets that just fail the threshold."""


def move_strata(lines: Lines, kinds: Ints | None, within: Sequence[str]) -> Ints:
    strata = np.zeros(len(lines.baskets), np.int64) if kinds is None else kinds
    for name in within:
        strata = np.unique(pair_keys(strata, lines.attributes[name].codes[: len(strata)] + 1), return_inverse=True)[1]
    return strata


@dataclass(frozen=True, eq=False)
class Problem:
    """Baskets, the secrets to hide in them and the knowledge to keep. docs/plugins.md has what a method may use.

    Examples
    --------
    >>> import unmine
    >>> def rows_to_edit(problem: unmine.Problem) -> int:
    ...     return sum(target.need for target in problem.targets)
    >>> baskets = [["tea", "jam"]] * 3 + [["oil"]]
    >>> rows_to_edit(unmine.hide(baskets, ["tea, jam"], min_count=2, margin=0).solution.problem)
    2
    """

    lines: Lines
    """The lines that may be edited: all of them, or on Spark an excerpt."""
    population: Baskets
    """All the baskets."""
    counts: dict[View, ViewCounts]
    """The secrets in each view of the whole original."""
    links: Links
    """The secrets' links, counted in the same way."""
    thresholds: Thresholds
    targets: tuple[Target, ...]
    """One for each secret, then those of other views and their groups. Some may be met already."""
    knowledge: Knowledge
    size: int
    """The baskets that the release is expected to have. It falls when hiding empties some."""
    seed: int
    margin: Fraction = Fraction(0)
    allow_add: bool = False
    allow_move: bool = False
    move_within: Sequence[str] = ()
    basket_kinds: Ints | None = None
    erasure: Erasure | None = None
    start: Edits | None = None
    """An earlier plan for nearly the same goals."""
    keep: tuple[Pattern, ...] = ()
    """Patterns that must stay minable."""
    locked: tuple[int, ...] = ()
    """Items that no edit may touch."""
    sent: Sent | None = None
    """In a feed, what the baskets that were sent settle."""
    groups: Groups | None = None
    """For a plug-in, the groups of the first `within`."""
    attributes: Mapping[int, int] = field(default_factory=dict)
    """For each item that is a value of a categorical column, that column."""
    erases_paths: bool = False
    """Whether no path may stay far commoner than its items in any order."""

    @property
    def baskets(self) -> Baskets:
        return self.lines.baskets

    @property
    def sequences(self) -> Sequences:
        """For ordered data, the same baskets in order."""
        return self.lines.sequences

    @property
    def exchanges(self) -> bool:
        """Whether a move is an exchange of two rows' values, as in a categorical table."""
        return self.allow_move and self.links[PLAIN].query.categorical

    @cached_property
    def strata(self) -> Ints:
        """A number for each basket, the same for those of one kind and group of each `within`. No move leaves it."""
        return move_strata(self.lines, self.basket_kinds, self.move_within)

    @property
    def is_excerpt(self) -> bool:
        return self.baskets is not self.population

    @property
    def views(self) -> Views:
        return {view: list(counts.phrases) for view, counts in self.counts.items()}

    @property
    def min_count(self) -> int:
        """The least frequent count in the release."""
        return self.thresholds.support.count_for(self.size)

    @property
    def secrets(self) -> tuple[Pattern, ...]:
        return tuple(self.counts[PLAIN].secrets)

    @cached_property
    def constraints(self) -> tuple[Constraint, ...]:
        """The targets and the patterns to keep. Those of the plain view come first."""
        confidence = self.thresholds.confidence or Fraction(0)
        keep = (
            Constraint(
                each, (each.support or self.thresholds.support).count_for(self.size), confidence * each.is_rule, True
            )
            for each in unordered(self.keep)
        )
        return tuple(
            sorted((*(target.constraint for target in self.targets), *keep), key=lambda each: not each.is_plain)
        )

    def random(self) -> np.random.Generator:
        """A fresh generator, the same for the same job."""
        return np.random.default_rng(self.seed)
