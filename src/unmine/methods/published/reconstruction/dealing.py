"""The start of a reconstruction: the items dealt at random, and a way to know a copy of a rare basket."""

from dataclasses import dataclass

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, among, pair_keys
from unmine.model.baskets import Baskets

SHORTEST_RARE = 3
"""A basket is rare if it occurs once and has at least so many items. Shorter ones come up by chance in any release."""
_DEALS = 30
"""How often the items that fell badly are dealt again."""


@dataclass(frozen=True, eq=False)
class RareBaskets:
    """The original's rare baskets, as hashes. A row's hash is the exclusive or of its items' salts."""

    salts: Ints
    hashes: Ints
    """Sorted."""

    @staticmethod
    def of(baskets: Baskets, random: np.random.Generator) -> "RareBaskets":
        salts = random.integers(2**63, size=len(baskets.names))
        hashes, copies = np.unique(row_hashes(baskets, salts)[baskets.lengths >= SHORTEST_RARE], return_counts=True)
        return RareBaskets(salts, hashes[copies == 1])

    def copied_by(self, rows: Sets) -> Mask:
        return among(row_hashes(rows, self.salts), self.hashes)


def row_hashes(rows: Sets, salts: Ints) -> Ints:
    running = np.append(0, np.bitwise_xor.accumulate(salts[rows.indices]))
    hashes: Ints = running[rows.indptr[1:]] ^ running[rows.indptr[:-1]]
    return hashes


def deal(baskets: Baskets, columns: Ints, searched: Mask, rare: RareBaskets, random: np.random.Generator) -> Sets:
    """Rows that have the baskets' sizes and item counts, and nothing else of them.

    `columns` has each item's categorical column, or -1; a row gets one value of each. A `searched` item that falls
    twice into one row counts once, and the search makes up for it. Any other is dealt again, as it will not move later.
    """
    size, column = len(baskets), columns[baskets.indices]
    rows, items = random.permutation(size)[baskets.owners], baskets.indices.copy()
    for each in np.unique(column[column >= 0]).tolist():
        rows[column == each] = random.permutation(size)[: np.count_nonzero(column == each)]
    loose = np.flatnonzero(column < 0)
    items[loose] = random.permutation(items[loose])
    for _ in range(_DEALS):
        fixed = loose[~searched[items[loose]]]
        twice = np.ones(len(fixed), np.bool_)
        twice[np.unique(pair_keys(rows[fixed], items[fixed]), return_index=True)[1]] = False
        if not len(bad := fixed[twice | rare.copied_by(Sets.from_pairs(rows, items, size))[rows[fixed]]]):
            break
        again = np.union1d(bad, random.choice(loose, len(bad)))
        items[again] = random.permutation(items[again])
    return Sets.from_pairs(rows, items, size)
