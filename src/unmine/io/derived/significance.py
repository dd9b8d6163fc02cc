"""Whether a pattern is more than chance gives, when it is the best of many that were tried."""

import math
from collections.abc import Iterable

import numpy as np

from unmine.io.derived.statistics import equal_pairs, rank_correlations
from unmine.model.arrays import Floats, Ints, Mask

_LEVEL = 1e-3
"""How often a check may find a pattern in a column that has none."""
_PREVAILING = 0.75
_TINY = 1e-9


def significant(chance: float, tried: int) -> bool:
    """Bonferroni's rule, for the `chance` of one pattern among so many."""
    return chance == 0 or math.log(chance) + math.log(tried) <= math.log(_LEVEL)


def chance_of_overlap(one: Mask, other: Mask, strata: Ints) -> float:
    """That so many are marked in both, if the marks are unrelated in each stratum (Fisher's exact test, stratified)."""

    def chances(at: Mask) -> list[float]:
        size, ones, others = int(at.sum()), int(one[at].sum()), int(other[at].sum())
        ways = (math.comb(ones, both) * math.comb(size - ones, others - both) for both in range(min(ones, others) + 1))
        return [each / math.comb(size, others) for each in ways]

    return _tail((chances(strata == each) for each in np.unique(strata)), int((one & other).sum()))


def chance_of_agreement(causes: Ints, effects: Ints) -> float:
    """That equal causes so often have equal effects, if they are unrelated."""
    first, second = (effects[each] for each in equal_pairs(causes))
    usual = np.bincount(effects)[first] / len(effects)
    # Sums repeat among small, ordinary baskets, which have the prevailing value of any column.
    telling = usual < _PREVAILING
    return _tail(([1 - each, each] for each in usual[telling].tolist()), int((first == second)[telling].sum()))


def chance_of_correlation(values: Floats, other: Floats, given: Floats) -> float:
    """That two go together so closely, if only through `given` (Fisher's z of the partial rank correlation)."""
    both, first = rank_correlations(values, np.array([other, given]))
    second = rank_correlations(other, given[None])[0]
    # What is the same as `other` is no second explanation.
    if abs(second) < 1 - _TINY:
        both = (both - first * second) / math.sqrt(max((1 - first**2) * (1 - second**2), _TINY))
    return math.erfc(math.atanh(min(abs(both), 1 - _TINY)) * math.sqrt(max(len(values) - 4, 0) / 2))


def _tail(parts: Iterable[list[float]], least: int) -> float:
    """The chance that independent counts add up to at least so much. Each part has the chances of 0, 1 and so on."""
    chances = np.ones(1)
    for part in parts:
        chances = np.convolve(chances, part)
    return float(chances[least:].sum())
