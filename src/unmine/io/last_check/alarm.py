"""When the baskets that break a regularity count as picking out the edited ones."""

from collections.abc import Callable

import numpy as np

from unmine.io.derived.excerpt import Excerpt
from unmine.io.derived.statistics import share
from unmine.model.arrays import Mask

Test = Callable[[Excerpt], Mask]
"""Marks the baskets that break a regularity."""
FEWEST = 8
"""Baskets from which anything is learnt."""
_ALARMS = (4, 0.25, 2), (12, 0.05, 4)
"""Edited baskets stand out so many times as often as others, and at least this share and number of them newly do."""


def picks_out(before: Mask, after: Mask, edited: Mask) -> bool:
    """Whether the baskets that stand out `after` are the edited ones, far more than those that did `before`."""
    count, was, now = edited.sum(), before[edited].sum(), after[edited].sum()
    expected = max(was, count * share(after[~edited]))
    return any(
        now - was >= max(fewest, part * count) and now >= lift * expected + 2 * np.sqrt(expected)
        for lift, part, fewest in _ALARMS
    )
