"""A sample of large data, on which the rough searches foresee where the links' counts will end."""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.draft import Draft, Shift
from unmine.model.arrays import Ints

SAMPLE_KEYS, SAMPLE_COUNT = 100_000, 100
"""A sample has at least so many keys, and so many baskets of a pattern at the threshold."""
_LEAST_BUNDLES = 20
"""It has room for so many of the largest bundle."""


class Sample(NamedTuple):
    """Some bundles of keys, on which a rough search can stand for one on all."""

    keys: Ints
    scale: int

    @staticmethod
    def of(draft: Draft, random: np.random.Generator) -> "Sample | None":
        """None if the data is small, or has too few baskets of a pattern or too few bundles to take a sample of."""
        problem, size = draft.problem, len(draft.problem.lines.items)
        scale = min(size // SAMPLE_KEYS, problem.min_count // SAMPLE_COUNT)
        if scale < 2 or problem.allow_move or problem.sent or len(draft.forced):
            return None
        if (bundles := draft.index.bundles) is None:
            return Sample(np.flatnonzero(random.integers(scale, size=size) == 0), scale)
        if np.bincount(bundles).max() * scale * _LEAST_BUNDLES > size:
            return None
        return Sample(np.flatnonzero((random.integers(scale, size=bundles.max() + 1) == 0)[bundles]), scale)

    def shift(self, blank: Draft, edited: Draft) -> Shift:
        """If all the baskets were edited like these. A group may be too small for a sample to speak for it."""
        scales = np.repeat([1 if each.view.within else self.scale for each in blank.constraints], 2)
        return Shift(
            self.scale * (edited.counts - blank.counts), scales * (edited.constraint_counts - blank.constraint_counts)
        )

    def failing(self, blank: Draft, edited: Draft, tolerances: float) -> list[int]:
        """The constraints that would then fail, by more than the sample's own error. It tells nothing of a group's."""
        failing = blank.shifted(self.shift(blank, edited)).failing(tolerances * self.scale**0.5)
        return [place for place in failing if not blank.constraints[place].view.within]
