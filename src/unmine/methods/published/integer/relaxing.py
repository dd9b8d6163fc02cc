"""The slides' way out of an infeasible program: drop border constraints, longest first, then lowest support."""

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


def keep_most(total: int, attempt: Callable[[int], tuple[T, int] | None]) -> tuple[T, int] | None:
    """The solution that keeps the longest run of the first constraints, and the length of that run.

    `attempt(n)` solves with the first n, and says how long a run its solution happens to keep. Doubling comes
    before bisection, since programs with few constraints are far cheaper. None if even 0 is infeasible.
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
