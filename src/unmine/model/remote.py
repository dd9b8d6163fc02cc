"""Baskets that are stored on other machines."""

from abc import ABC, abstractmethod

from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree


class RemoteBaskets(Baskets, ABC):
    """They have `names`, `item_counts`, a `digest` and a length, and they count and mine themselves.

    They have no arrays, so code that needs rows fails on them, and can never take them for empty.
    """

    @abstractmethod
    def count(self, itemsets: Sets) -> Ints:
        """What `count_itemsets` returns."""

    @abstractmethod
    def mine(self, min_count: int, max_length: int | None, order: Ints, limit: int) -> ItemsetTree:
        """What `frequent_itemsets` returns."""

    @abstractmethod
    def unmatched(self, other: Baskets) -> Ints:
        """The rows, ascending, that are left when each is paired off with an equal one of `other`, stored alike."""

    def __repr__(self) -> str:
        return f"<{len(self):,} remote baskets, {len(self.names):,} items>"
