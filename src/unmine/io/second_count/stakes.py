"""Where a file can be read in two ways: whether the other reading could change a verdict."""

from collections.abc import Sequence, Set
from functools import cached_property

import numpy as np

from unmine.model.arrays import Ints, Sets, distinct, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.thresholds import Support
from unmine.patterns.counting import count_itemsets, holders

Secrets = Sequence[Sequence[str]]


class Stakes:
    """Secrets, each with the support at which it is exposed. With no `supports`, one basket exposes it."""

    def __init__(self, baskets: Baskets, secrets: Secrets, supports: Sequence[Support] = ()) -> None:
        self.secrets, self.names = secrets, {name for secret in secrets for name in secret}
        self._read, self._supports = baskets, supports or [Support()] * len(secrets)

    @cached_property
    def baskets(self) -> Baskets:
        """The baskets as they were read, with an id also for each item of a secret that none holds."""
        absent = self.names - self._read.ids.keys()
        return self._read.renamed(absent) if absent else self._read

    @cached_property
    def itemsets(self) -> Sets:
        return Sets.of({self.baskets.ids[name] for name in secret} for secret in self.secrets)

    @cached_property
    def items(self) -> Ints:
        return distinct(self.itemsets.indices)

    def exposed_with(self, owners: Ints, items: Ints, read: Sets | None = None) -> str | None:
        """A secret that could be mined if these `owners`, among the baskets or the sets `read`, also held `items`."""
        read = self.baskets if read is None else read
        touched = distinct(owners)
        old = read.take(touched)
        new = Sets.from_cells(np.append(pair_keys(touched[old.owners], old.indices), pair_keys(owners, items)), touched)
        gains = count_itemsets(new, self.itemsets) - count_itemsets(old, self.itemsets)
        if not gains.any():
            return None
        return self._first(gains, count_itemsets(read, self.itemsets) + gains, min(len(read), len(self.baskets)))

    def exposed_by_groups(self, rows: Sequence[Sequence[str]], groups: Ints) -> str | None:
        """A secret that could be mined if each group of the first `rows` were one basket. They stand for all."""
        ids, size = self.baskets.ids, int(groups.max()) + 1
        apart = Sets.of({ids[name] for name in row if name in self.names} for row in rows)
        counts = count_itemsets(Sets.from_pairs(groups[apart.owners], apart.indices, size), self.itemsets)
        whole = holders(apart, self.itemsets)
        gains = counts - Sets.from_pairs(whole.owners, groups[whole.indices], len(self.secrets)).lengths
        return self._first_in_sample(gains, whole.lengths + gains, len(rows), size)

    def exposed_by_runs(self, rows: Sequence[Sequence[str]], continued: Set[int]) -> str | None:
        """A secret that could be mined if any of the `continued` rows may go on in the next."""
        sets = [self.names.intersection(row) for row in rows]
        counts = np.array([_most_holders(set(secret), sets, continued) for secret in self.secrets], np.int64)
        gains = counts - np.array([sum(map(set(secret).issubset, sets)) for secret in self.secrets], np.int64)
        return self._first_in_sample(gains, counts, len(rows), len(rows) - len(continued))

    def _first_in_sample(self, gains: Ints, counts: Ints, rows: int, size: int) -> str | None:
        scale = max(len(self.baskets) / rows, 1)
        return self._first(gains, np.ceil(counts * scale).astype(np.int64), int(size * scale))

    def _first(self, gains: Ints, counts: Ints, size: int) -> str | None:
        exposed = (at for at in np.flatnonzero(gains).tolist() if counts[at] >= self._supports[at].count_for(size))
        return next((", ".join(self.secrets[at]) for at in exposed), None)


def _most_holders(secret: set[str], rows: list[set[str]], continued: Set[int]) -> int:
    """The most baskets that could hold a secret. Ending each as soon as it does leaves the most for the next."""
    count, missing = 0, secret
    for at, row in enumerate(rows):
        missing = missing - row
        count += not missing
        if not missing or at not in continued:
            missing = secret
    return count
