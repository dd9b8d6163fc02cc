"""Counts by group, which add up over any split of the baskets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Sums:
    """`values[i]` belongs to `groups[i]`. Groups go by name, so blocks of the data need not agree on their order."""

    groups: Sequence[Any]
    values: NDArray[Any]

    @cached_property
    def places(self) -> dict[Any, int]:
        return {name: place for place, name in enumerate(self.groups)}

    def __add__(self, other: "Sums") -> "Sums":
        groups = sorted({*self.groups, *other.groups})
        return Sums(groups, self.over(groups) + other.over(groups))

    def __neg__(self) -> "Sums":
        return Sums(self.groups, -self.values)

    def over(self, groups: Sequence[Any]) -> NDArray[Any]:
        """The values of these groups, with zeros for any that it lacks."""
        padded = np.concatenate([self.values, np.zeros((1, *self.values.shape[1:]), self.values.dtype)])
        return padded[[self.places.get(name, -1) for name in groups]]
