"""Making an infeasible program feasible by dropping border constraints.

Kagklis et al. (2014) drop those of the longest itemsets first, and among them those of the lowest support.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from unmine.model.arrays import Ints, Sets

T = TypeVar("T")


def keeping_order(itemsets: Sets, counts: Ints) -> Ints:
    """The constraints from the last to be dropped to the first. Ties go by their items."""
    ordered = itemsets.ascending()
    items = np.zeros((ordered.lengths.max(initial=0), len(ordered)), np.int32)
    items[np.arange(len(ordered.indices)) - ordered.indptr[ordered.owners], ordered.owners] = ordered.indices
    return np.lexsort((*items[::-1], -counts, ordered.lengths))


def keep_longest_prefix(total: int, attempt: Callable[[int], tuple[T, int] | None]) -> tuple[T, int] | None:
    """The solution that meets the longest prefix of `total` constraints, and that prefix's length.

    `attempt(n)` solves with the first n. It returns a solution and the prefix that this happens to meet, or None if it
    finds none. n is doubled before it is bisected, since programs with few constraints are far cheaper. The result is
    None if even n = 0 fails.
    """
    best, failed = attempt(0), total + 1
    while best is not None and best[1] + 1 < failed:
        wanted = min(2 * best[1] + 1, total) if failed > total else (best[1] + failed) // 2
        if (found := attempt(wanted)) is None:
            failed = wanted
        else:
            best = found
    return best


def relaxed_note(relaxed: int, total: int) -> str:
    if not relaxed:
        return "No border constraint was relaxed."
    return f"{relaxed:,} of {total:,} border constraints were relaxed."
