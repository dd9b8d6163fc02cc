"""Items that exclude each other, as two grades of fuel do. A basket that was given both would show the edit."""

import numpy as np

from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.patterns.counting import holders

_UNHEARD_OF = 1e-3


def rivals_of(baskets: Baskets, item: int) -> Ints:
    """The items that never meet this one, though chance would hardly keep them apart."""
    rows = holders(baskets, Sets.of([[item]])).indices
    met = np.bincount(baskets.take(rows).indices, minlength=len(baskets.names))
    return np.flatnonzero((met == 0) & ((1 - len(rows) / len(baskets)) ** baskets.item_counts < _UNHEARD_OF))
