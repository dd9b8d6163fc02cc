"""Baskets that are spread over the executors, and exact counts in them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from unmine.errors import InputError
from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import name_order
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.remote import RemoteBaskets
from unmine.patterns.counting import count_itemsets
from unmine.spark import blocks
from unmine.spark.blocks import Block
from unmine.spark.mining import mine_tree
from unmine.spark.session import pinned
from unmine.spark.table import Table

MOST_ITEMS = 2_000_000
"""The driver and every task hold all the names."""


class Spread(RemoteBaskets):
    """The stored blocks, and what the driver knows of them."""

    def __init__(self, stored: DataFrame, counts: Mapping[str, int], sizes: Sequence[int], digest: bytes) -> None:
        """`counts` is by item, and `sizes` by block."""
        names = tuple(sorted(counts, key=name_order))
        vars(self).update(names=names, item_counts=np.array([counts[name] for name in names], np.int64), digest=digest)
        self.stored, self.sizes = stored, sizes
        self._counted: dict[bytes, Ints] = {}

    @staticmethod
    def read(table: Table) -> "Spread":
        """The one pass over the table's own rows."""
        size = blocks.BLOCK_SIZE
        packed = table.baskets().mapInArrow(lambda batches: blocks.pack(batches, size), blocks.SCHEMA)
        stored = pinned(packed.where("size > 0"), eager=False)
        heads = stored.select("size", "unnamed", "digest").collect()
        if any(head.unnamed for head in heads):
            raise InputError(f"Some lines have an item but no {', '.join(table.basket)}. Fill or drop them.", "basket")
        items = stored.select(sql.inline(sql.arrays_zip("names", "counts"))).groupBy("names").sum("counts")
        found = items.limit(MOST_ITEMS + 1).toArrow()
        if len(found) > MOST_ITEMS:
            raise InputError(f"There are more than {MOST_ITEMS:,} distinct items. Is --item the right column?", "item")
        counts = dict(zip(found[0].to_pylist(), found[1].to_pylist(), strict=True))
        return Spread(stored, counts, [head.size for head in heads], blocks.digest_of(head.digest for head in heads))

    def __len__(self) -> int:
        return sum(self.sizes)

    def renamed(self, names: Iterable[str]) -> "Spread":
        """Numbered as if `names` were items too, so that two tables can share ids."""
        counts = dict.fromkeys(names, 0) | dict(zip(self.names, self.item_counts.tolist(), strict=True))
        return self if len(counts) == len(self.names) else Spread(self.stored, counts, self.sizes, self.digest)

    def scan(self, task: Callable[[Iterator[Block]], Iterable[dict[str, Any]]], schema: str) -> DataFrame:
        """The columns that `task` makes of each partition's blocks."""
        names = self.names
        return self.stored.mapInArrow(lambda batches: map(pa.record_batch, task(blocks.unpack(batches, names))), schema)

    def count(self, itemsets: Sets) -> Ints:
        """Several steps of a job ask for the secrets' counts, so no list takes a second pass."""

        def task(partition: Iterator[Block]) -> Iterator[dict[str, Any]]:
            counts = np.zeros(len(itemsets), np.int64)
            for block in partition:
                counts += count_itemsets(block.baskets, itemsets)
            yield blocks.nonzero(counts)

        if not len(itemsets):
            return np.zeros(0, np.int64)
        key = hashlib.sha256(itemsets.indptr.tobytes() + itemsets.indices.tobytes()).digest()
        if key not in self._counted:
            self._counted[key] = summed(self.scan(task, "slot long, count long"), len(itemsets))
        return self._counted[key].copy()

    def mine(self, min_count: int, max_length: int | None, order: Ints, limit: int) -> ItemsetTree:
        return mine_tree(self, min_count, max_length, order, limit)

    def rows_not_in(self, other: "Spread") -> int:
        """The baskets that are left when each is paired off with an equal one of `other`."""

        def signed(spread: Spread, sign: int) -> DataFrame:
            hashes = spread.scan(lambda partition: ({"hash": block.hashes} for block in partition), "hash long")
            return hashes.withColumn("sign", sql.lit(sign))

        spare = signed(self, 1).union(signed(other, -1)).groupBy("hash").agg(sql.sum("sign").alias("spare"))
        return int(spare.where("spare > 0").agg(sql.sum("spare")).collect()[0][0] or 0)


def summed(counts: DataFrame, size: int) -> Ints:
    """Add up rows of a `slot` and a `count` on the executors, so that the driver gets each slot once."""
    found, total = counts.groupBy("slot").sum("count").toArrow(), np.zeros(size, np.int64)
    total[found[0].to_numpy()] = found[1].to_numpy()
    return total
