"""Baskets that are stored on the executors, and exact counts in them."""

import hashlib
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from unmine.errors import InputError
from unmine.io.conditions import matching
from unmine.model.arrays import Ints, Sets, Words
from unmine.model.baskets import Baskets, in_name_order
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.remote import RemoteBaskets
from unmine.patterns.counting import count_itemsets
from unmine.spark.blocks import Blocks
from unmine.spark.mining import mine_tree
from unmine.spark.reader import PLACE, Block
from unmine.spark.session import explained

MAX_ITEMS = 2_000_000
"""The driver and every task hold all the names."""


class Summary(NamedTuple):
    """What the driver knows of some rows. Each field adds up over the blocks."""

    sizes: list[int]
    """The baskets in each block."""
    digest: Words
    """A hash of the baskets that depends on neither their order nor their blocks."""
    items: Counter[str]
    """The baskets that hold each item."""
    names: Counter[str]
    """It has the items of the left-out lines too."""
    labels: Counter[tuple[str, str]]
    """The lines that have each item and label."""
    left_out: int
    conditions: Counter[str]
    """The rows that meet each condition of `leave_out`."""


class StoredBlock(NamedTuple):
    """A block's baskets, with item ids of its own: one pass then both reads the data and finds its items."""

    baskets: Baskets
    places: Ints
    """The `PLACE` of each basket's first row."""
    summary: Summary


def read_baskets(blocks: Blocks[Block]) -> tuple["SparkBaskets", Summary]:
    """The one pass that reads every row."""
    stored = blocks.map(_to_store).stored()
    summary = stored.map(operator.attrgetter("summary")).reduce(_added)
    return SparkBaskets(stored, summary.items, summary.sizes, bytes(summary.digest)), summary


def no_rows(names: Sequence[str]) -> Baskets:
    """Carries the item ids of the whole data to a task."""
    return Baskets(np.zeros(1, np.int64), np.empty(0, np.int32), tuple(names))


def renumbered(baskets: Baskets, whole: Baskets) -> Baskets:
    """With the ids of `whole`. Ids follow the order of the names in both, so each basket stays sorted."""
    return Baskets(baskets.indptr, whole.items_named(baskets.names)[baskets.indices], whole.names)


def text_hashes(texts: Iterable[str]) -> Ints:
    """The same in every task, unlike `hash`."""
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), np.int64)


class SparkBaskets(RemoteBaskets):
    """The stored blocks, and what the driver knows of them."""

    def __init__(
        self, stored: Blocks[StoredBlock], counts: Mapping[str, int], sizes: Sequence[int], digest: bytes
    ) -> None:
        """`counts` is by item, and `sizes` by block."""
        names = in_name_order(counts)
        vars(self).update(names=names, item_counts=np.array([counts[name] for name in names], np.int64), digest=digest)
        self._stored, self._sizes = stored, sizes
        self._counted: dict[bytes, Ints] = {}

    def __len__(self) -> int:
        return sum(self._sizes)

    @property
    def _blocks(self) -> Blocks[Baskets]:
        whole = no_rows(self.names)
        return self._stored.map(lambda block: renumbered(block.baskets, whole))

    def renamed(self, names: Iterable[str]) -> "SparkBaskets":
        counts = dict.fromkeys(names, 0) | dict(zip(self.names, self.item_counts.tolist(), strict=True))
        return self if len(counts) == len(self.names) else SparkBaskets(self._stored, counts, self._sizes, self.digest)

    def same_as(self, audited: Baskets) -> bool:
        """In any order: a folder's files may be read in another than they were written in."""
        return (self.digest, len(self)) == (audited.digest, len(audited))

    @explained()
    def count(self, itemsets: Sets) -> Ints:
        """Several steps of a job ask for the secrets' counts, so no list takes a second pass."""
        key = hashlib.sha256(itemsets.indptr.tobytes() + itemsets.indices.tobytes()).digest()
        if len(itemsets) and key not in self._counted:
            self._counted[key] = _summed(self._blocks.map(lambda block: count_itemsets(block, itemsets)), len(itemsets))
        return self._counted.get(key, np.zeros(0, np.int64)).copy()

    @explained()
    def mine(self, min_count: int, max_length: int | None, order: Ints, limit: int) -> ItemsetTree:
        return mine_tree(self, self._blocks, self._sizes, min_count, max_length, order, limit)

    @explained()
    def rows_at(self, places: Ints) -> Ints:
        """The positions among all the baskets of those that start at these places."""
        order = np.argsort(places)
        earlier = _summed(self._stored.map(partial(_starts_between, places[order])), len(places) + 1)
        return np.cumsum(earlier[:-1])[np.argsort(order)]

    @explained()
    def unmatched(self, other: Baskets) -> Ints:
        assert isinstance(other, SparkBaskets)
        spare = self._numbered_copies().join(other._numbered_copies(), ["hash", "copy"], "anti")
        return np.sort(self.rows_at(spare.select(PLACE).toArrow()[0].to_numpy()))

    def _numbered_copies(self) -> DataFrame:
        hashes = self._stored.map(lambda block: {"hash": _hashes(block.baskets).view(np.int64), PLACE: block.places})
        copy = sql.row_number().over(Window.partitionBy("hash").orderBy(PLACE))
        return hashes.scan(iter, f"hash long, {PLACE} long").withColumn("copy", copy)


def _to_store(block: Block) -> StoredBlock:
    data, baskets = block.data, block.data.baskets
    hashes = _hashes(baskets)
    summary = Summary(
        [len(baskets)],
        np.array([hashes.sum(), _mixed(hashes).sum()]),
        Counter(dict(zip(baskets.names, baskets.item_counts.tolist(), strict=True))),
        Counter(data.lines({}).names),
        Counter(data.label_counts),
        data.reading.details.get("rows left out", 0),
        Counter({each: int(matching(data.grid, each)[1].sum()) for each in data.options.leave_out or ()}),
    )
    return StoredBlock(baskets, block.rows[PLACE].to_numpy()[data.rows], _checked(summary))


def _added(one: Summary, other: Summary) -> Summary:
    return _checked(Summary(*map(operator.add, one, other)))


def _checked(summary: Summary) -> Summary:
    if len(summary.names) > MAX_ITEMS:
        raise InputError(f"There are more than {MAX_ITEMS:,} distinct items. Is --item the right column?", "item")
    return summary


def _starts_between(edges: Ints, block: StoredBlock) -> Ints:
    return np.bincount(np.searchsorted(edges, block.places, "right"), minlength=len(edges) + 1)


def _summed(counts: Blocks[Ints], size: int) -> Ints:
    """Unlike `reduce`, this shares the adding among the executors, as millions of counts need."""

    def task(blocks: Iterator[Ints]) -> Iterator[dict[str, Any]]:
        total = sum(blocks, np.zeros(size, np.int64))
        yield {"slot": (slots := np.flatnonzero(total)), "count": total[slots]}

    found = counts.scan(task, "slot long, count long").groupBy("slot").sum("count").toArrow()
    total = np.zeros(size, np.int64)
    total[found[0].to_numpy()] = found[1].to_numpy()
    return total


def _hashes(baskets: Baskets) -> Words:
    """Of each basket's names."""
    salts = text_hashes(baskets.names).view(np.uint64)
    return _mixed(np.add.reduceat(salts[baskets.indices], baskets.indptr[:-1]))


def _mixed(words: Words) -> Words:
    """So that a sum of hashes notices an item that moves from one basket to another."""
    for _ in range(2):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return words
