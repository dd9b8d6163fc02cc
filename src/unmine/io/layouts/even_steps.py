"""Positions, and times that are evenly spaced. A step that is deleted must leave no gap in them."""

import numpy as np

from unmine.model.arrays import Floats, Mask

_MOST = 0.5
_SAMPLE = 200_000


def are_even(values: Floats, follows: Mask) -> bool:
    """Whether most steps are equally far apart. `follows` marks the lines that come after another of their row."""
    gaps = np.diff(values[:_SAMPLE])[follows[1:_SAMPLE]].round(6)
    counts = np.unique(gaps[gaps > 0], return_counts=True)[1]
    return bool(counts.max(initial=0) > _MOST * counts.sum())


def ends_alike(values: Floats, follows: Mask) -> bool:
    """Whether more rows share their last value than their first, as when positions count down to the end."""
    firsts = np.flatnonzero(~follows[:_SAMPLE])
    first, last = (np.unique(values[at], return_counts=True)[1].max(initial=0) for at in (firsts[:-1], firsts[1:] - 1))
    return bool(last > 2 * first)
