"""A release to which items are being added, and what each rule still needs of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmine.errors import CannotHideError
from unmine.model.arrays import Ints, Sets, among, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets, holders

PATIENCE = 5
"""The job fails after so many rounds in a row that bring the rules no nearer to hidden."""
_ADVICE = "Use --method min-loss or fhsar, which remove items."


def shortfall(target: Target, round_up: bool = False) -> int:
    """The baskets that must gain the rule's left side, and not its right, to hide it.

    Cheng and Pan (2014) `round_up`, which is mostly one more than is needed.
    """
    if target.is_met(target.count, target.antecedent_count):
        return 0
    assert target.confidence is not None
    return (math.ceil if round_up else math.floor)(target.count / target.confidence) - target.antecedent_count + 1


@dataclass(frozen=True, eq=False)
class PartialRelease:
    """The problem's baskets, with the items added so far."""

    problem: Problem
    edits: Edits
    shuffle: Ints
    """All the rows, in the order that breaks ties."""
    as_published: bool = False
    """Whether rows and rules are taken in the order in which they came."""

    @staticmethod
    def start(problem: Problem, as_published: bool = False) -> "PartialRelease":
        size = len(problem.baskets)
        order = np.arange(size) if as_published else problem.random().permutation(size)
        return PartialRelease(problem, Edits(), order, as_published)

    @cached_property
    def baskets(self) -> Baskets:
        return self.edits.apply(self.problem.baskets)

    @cached_property
    def targets(self) -> list[Target]:
        """The targets with their counts here, in an order that the secrets file does not decide."""
        targets = list(self.problem.targets)
        if not self.as_published:
            targets.sort(key=lambda each: (each.pattern.antecedent, each.pattern.items))
        sides = Sets.of(side for each in targets for side in (each.pattern.items, each.pattern.antecedent))
        counts = count_itemsets(self.baskets, sides).reshape(-1, 2).tolist()
        return [
            replace(target, count=count, antecedent_count=left)
            for target, (count, left) in zip(targets, counts, strict=True)
        ]

    @property
    def unmet(self) -> list[Target]:
        """The targets that are not hidden yet."""
        return [target for target in self.targets if shortfall(target)]

    def candidates(self, target: Target) -> Ints:
        """The rows that hold neither side in full: those with most of the left side first, then the shortest."""
        baskets, rule = self.baskets, target.pattern
        found = holders(baskets, Sets.of([rule.consequent, *([item] for item in rule.antecedent)]))
        lacking = len(rule.antecedent) - np.bincount(found.indices[found.indptr[1] :], minlength=len(baskets))
        lacking[found[0]] = 0
        rows = self.shuffle[lacking[self.shuffle] > 0]
        if len(rows) < shortfall(target):
            cause = " after the additions for the other rules" * bool(len(self.edits.added))
            raise CannotHideError(
                f"Adding items cannot hide {rule.text(baskets.names)}{cause}: it needs {shortfall(target):,} "
                f"baskets that hold neither of its sides, and there are {len(rows):,}. {_ADVICE}"
            )
        return rows[np.lexsort((baskets.lengths[rows], lacking[rows]))]

    def completed(self, targets: Sequence[Target], rows: Sequence[Ints]) -> "PartialRelease":
        """A copy in which each of `rows[i]` holds the whole left side of `targets[i]`."""
        cells = [self.edits.added]
        for target, chosen in zip(targets, rows, strict=True):
            left = target.pattern.antecedent
            wanted = np.column_stack([np.repeat(chosen, len(left)), np.tile(left, len(chosen))])
            held = np.sort(self.baskets.cells(chosen))
            cells.append(wanted[~among(pair_keys(*wanted.T), held)])
        return replace(self, edits=Edits(added=np.concatenate(cells)))


def in_rounds(problem: Problem, hide_once: Callable[[PartialRelease], PartialRelease], as_published: bool) -> Edits:
    """Adding items for one rule can revive another, so repeat while that helps. The papers have one round."""
    release, least, idle = PartialRelease.start(problem, as_published), math.inf, 0
    for target in release.unmet:
        release.candidates(target)  # A rule that is hopeless from the start fails before any work.
    while unmet := release.unmet:
        missing = sum(map(shortfall, unmet))
        least, idle = (missing, 0) if missing < least else (least, idle + 1)
        if idle == PATIENCE:
            rule = unmet[0].pattern.text(problem.baskets.names)
            raise CannotHideError(f"Adding items for the other rules keeps reviving {rule}. {_ADVICE}")
        release = hide_once(release)
        if as_published:
            break
    return release.edits
