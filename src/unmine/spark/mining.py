"""Exact frequent itemsets in two passes: every block proposes candidates, and then all blocks count them.

Each block has an allowance, and reports by how much its own frequent itemsets exceed it. An itemset's count is at
most all the allowances plus all that was reported, so one that falls short of the threshold there is not frequent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as sql

from unmine.errors import TooManyPatternsError
from unmine.model.arrays import Ints, Mask, Sets, offsets, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.borders import negative_border
from unmine.patterns.itemsets.frequent import MAX_PATTERNS, build_tree, frequent_itemsets, too_many
from unmine.spark.blocks import Blocks

MOST_PROPOSALS = 1_000_000
"""A block with more itemsets than this proposes only its pairs."""


@dataclass(frozen=True)
class _Allowance:
    """Shares out nine tenths of the highest infrequent count. The tenth that is left weeds out flukes."""

    min_count: int
    baskets: int
    blocks: int

    def of(self, size: int) -> int:
        """Part goes to every block alike: a small block would otherwise find all its subsets frequent."""
        spare = self.min_count - 1
        return spare * (8 * size * self.blocks + self.baskets) // (10 * self.baskets * self.blocks)


def mine_tree(
    whole: Baskets,
    blocks: Blocks[Baskets],
    sizes: Sequence[int],
    min_count: int,
    max_length: int | None,
    order: Ints,
    limit: int,
) -> ItemsetTree:
    """What `frequent_itemsets` finds on one machine. `whole` is all the `blocks`, which have these `sizes`."""
    items = np.flatnonzero(whole.item_counts >= min_count).astype(np.int32)
    itemsets, counts = Sets.singles(items), whole.item_counts[items]
    if max_length == 1 or len(items) < 2:
        return _tree(itemsets, counts, len(whole), order)
    candidates, complete = _candidates(blocks, sizes, whole.item_counts >= min_count, min_count, max_length, limit)
    length = 2
    while True:
        found = count_itemsets(whole, candidates)
        frequent = np.flatnonzero(found >= min_count)
        itemsets, counts = Sets.join([itemsets, candidates.take(frequent)]), np.append(counts, found[frequent])
        if len(itemsets) > limit:
            raise too_many("frequent itemsets", limit)
        tree = _tree(itemsets, counts, len(whole), order)
        if complete or not len(frequent) or length == max_length:
            return tree
        # Some block could list no more than its pairs, so the longer itemsets take a pass for each length.
        length, border = length + 1, negative_border(tree, max_length=max_length)
        candidates = border.take(np.flatnonzero(border.lengths == length))


def _candidates(
    blocks: Blocks[Baskets], sizes: Sequence[int], frequent: Mask, min_count: int, max_length: int | None, limit: int
) -> tuple[Sets, bool]:
    """A superset of the frequent itemsets of two or more items, or else of the pairs; and whether it is the first."""
    allowance, most = _Allowance(min_count, sum(sizes), len(sizes)), MOST_PROPOSALS

    def task(partition: Iterator[Baskets]) -> Iterator[dict[str, Any]]:
        for block in partition:
            baskets = block.with_rows(block.where(frequent[block.indices]))
            yield from _proposals(baskets, allowance.of(len(baskets)), max_length, most)

    needed = min_count - sum(map(allowance.of, sizes))
    reports = blocks.scan(task, "items array<int>, excess long").groupBy("items").agg(sql.sum("excess").alias("excess"))
    hopeful = reports.where((sql.col("excess") >= needed) | (sql.size("items") == 0)).select("items")
    room = min(4 * limit + 1000, MAX_PATTERNS)
    found = _from_arrow(hopeful.limit(room + 1).toArrow()[0])
    if len(found) > room:
        raise too_many("candidate itemsets", room)
    if found.lengths.all():
        return found, True
    return found.take(np.flatnonzero(found.lengths == 2)), False


def _proposals(baskets: Baskets, allowed: int, max_length: int | None, most: int) -> Iterator[dict[str, Any]]:
    """The empty itemset says that only pairs follow."""
    try:
        tree = frequent_itemsets(baskets, allowed + 1, max_length, limit=most)
    except TooManyPatternsError:
        yield {"items": _to_arrow(Sets.of([()])), "excess": [0]}
        tree = frequent_itemsets(baskets, allowed + 1, 2)
    nodes = np.flatnonzero(tree.lengths > 1)
    yield {"items": _to_arrow(tree.sets.take(nodes).ascending()), "excess": tree.counts[nodes] - allowed}


def _to_arrow(sets: Sets) -> pa.Array:
    return pa.ListArray.from_arrays(sets.indptr.astype(np.int32), sets.indices)


def _from_arrow(lists: pa.ChunkedArray) -> Sets:
    lengths = pc.list_value_length(lists).to_numpy()
    return Sets(offsets(lengths), np.array(pc.list_flatten(lists).to_numpy(), np.int32))


def _tree(itemsets: Sets, counts: Ints, size: int, order: Ints) -> ItemsetTree:
    """From itemsets in any order, among which are all their own subsets."""
    ranked = Sets.from_pairs(itemsets.owners, np.argsort(order)[itemsets.indices], len(itemsets))
    nodes, keys, lengths = np.zeros(len(ranked), np.int64), [np.zeros(1, np.int64)], ranked.lengths
    for depth in range(lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > depth)
        steps = pair_keys(nodes[longer], ranked.indices[ranked.indptr[longer] + depth])
        level, places = np.unique(steps, return_inverse=True)
        nodes[longer] = sum(map(len, keys)) + places
        keys.append(level)
    joined, by_node = np.concatenate(keys), np.full(len(ranked) + 1, size, np.int64)
    by_node[nodes] = counts
    return build_tree((joined >> 32).astype(np.int32), joined.astype(np.int32), by_node, order)
