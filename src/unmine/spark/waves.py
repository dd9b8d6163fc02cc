"""`min-loss` on the executors. The baskets that hold a secret are dealt into parts, and those are edited in waves.

Each part is planned as if it stood for all that remain. The counts are exact after every wave, so later waves make
up for the errors of earlier ones, and the last part is planned on exact counts alone.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from unmine.methods.min_loss.model.cells import secret_cells
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.emptying import expendable_rows
from unmine.methods.min_loss.search.parts import MOST_CELLS, MOST_ROWS, edit_part, pruned
from unmine.methods.min_loss.search.restarts import Budget, Search
from unmine.model.arrays import Floats, Ints, Mask, Sets, distinct, pairs_of
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets, holders
from unmine.runtime import progress
from unmine.spark.blocks import Block, from_arrow, nonzero, to_arrow
from unmine.spark.session import pinned
from unmine.spark.spread import Spread, summed

PART_ROWS = MOST_ROWS * 49 // 50
"""On average: parts differ a little."""
LAST_ALONE = 8
"""So many parts come last and one at a time, as on one machine: parts of one wave cannot learn from each other."""
_MOST_SORTED = 1_000_000
"""Rows of one class that a task is given to deal, on average."""
_OUTCOME = "keys array<long>, names array<string>, slot array<long>, count array<long>"


@dataclass(frozen=True, eq=False)
class _Plan:
    """All that a task needs beside its rows. Nothing else decides its edits, so a retry makes the same ones."""

    draft: Draft
    effort: str
    scale: int
    given_up: Mask | None = None
    """None for the first part, which gets the effort and decides what to give up."""

    def run(self, wave: DataFrame) -> DataFrame:
        # Spark counts a function's parameters, and would count a method's `self`.
        return pinned(wave.groupBy("part").applyInArrow(lambda part: self._edit(part), _OUTCOME), eager=False)

    def _edit(self, part: pa.Table) -> pa.Table:
        """The cells that the part loses, and what that does to the counts."""
        part = part.sort_by([("lot", "ascending"), ("key", "ascending")])
        rows, problem = from_arrow(part["items"]), self.draft.problem
        problem = replace(problem, baskets=problem.baskets.with_rows(rows))
        watch = replace(self.draft.watch, problem=problem)
        before = after = replace(self.draft, watch=watch, expendable=expendable_rows(self._share(problem)))
        random = np.random.default_rng([problem.seed, part["part"][0].as_py()])
        if len(cells := secret_cells(before)):
            search, until = Search(Budget.of(self.effort, None), random), float(self.given_up is None)
            after = edit_part(before, cells, self.scale, search, until, self.given_up)[0]
            after = pruned(after, random) if self.scale == 1 else after
        edited, items = pairs_of(after.removed).T
        names = pa.array(problem.baskets.names).take(items)
        columns = {"keys": part["key"].take(edited), "names": names, **nonzero(_counters(after) - _counters(before))}
        return pa.table({name: _one_list(values) for name, values in columns.items()})

    def _share(self, problem: Problem) -> Problem:
        """With targets that count this part alone, and ask it for its share of the edits."""
        held = count_itemsets(problem.baskets, Sets.of(secret.items for secret in problem.secrets)).tolist()
        targets = []
        for target, here, overall in zip(problem.targets, held, self.draft.duty_counts[::2].tolist(), strict=True):
            may_stay = here - math.ceil((overall - target.limit) / self.scale)
            targets.append(replace(target, count=here, depth=target.support.count_for(target.size) - 1 - may_stay))
        return replace(problem, targets=tuple(targets))


def edit_in_waves(spread: Spread, draft: Draft, effort: str) -> DataFrame:
    """A `key` and a `name` for each item to remove. The draft has the exact counts of `spread`, and no baskets."""
    rows, parts = _deal(spread, draft)
    outcomes, given_up, done = [], None, 0
    while done < parts and draft.unmet:
        progress.report("Hiding", done / parts)
        scale = parts - done
        size = max(1, (scale - LAST_ALONE + 1) // 2) if done else 1
        wave = rows.where(sql.col("part").between(done, done + size - 1)).repartitionById(size, "part")
        outcomes.append(_Plan(draft, effort, scale, given_up).run(wave))
        shift = summed(outcomes[-1].select(sql.inline(sql.arrays_zip("slot", "count"))), len(_counters(draft)))
        counts, duty_counts = np.split(_counters(draft) + shift, [len(draft.counts)])
        heading_for: Floats = draft.counts + (counts - draft.counts) * (scale / size)
        given_up = heading_for < draft.problem.min_count
        draft, done = replace(draft, counts=counts, duty_counts=duty_counts), done + size
    return reduce(DataFrame.union, outcomes).select(sql.inline(sql.arrays_zip("keys", "names"))).toDF("key", "name")


def _deal(spread: Spread, draft: Draft) -> tuple[DataFrame, int]:
    """The baskets that hold a secret, each with its `part` and its `lot`, or place in that; and the parts' number.

    Each class of rows with the same secret items is dealt round, so that every part is a fair sample.
    """
    counts = zip(draft.duties, draft.duty_counts[::2].tolist(), strict=True)
    secrets = Sets.of(duty.pattern.items for duty, count in counts if count >= duty.count)
    salts = np.random.default_rng(0).integers(2**40, size=len(spread.names))

    def task(partition: Iterator[Block]) -> Iterator[dict[str, Any]]:
        for block in partition:
            chosen = distinct(holders(block.baskets, secrets).indices)
            rows = block.baskets.take(chosen)
            cells = rows.where(np.isin(rows.indices, secrets.indices))
            yield {
                "key": block.keys[chosen],
                "content": block.hashes[chosen] ^ block.tags[chosen],
                "class": np.add.reduceat(salts[cells.indices], cells.indptr[:-1]),
                "cells": cells.lengths,
                "items": to_arrow(rows),
            }

    found = spread.scan(task, "key long, content long, class long, cells long, items array<int>")
    # Spark shows plans in its UI and logs, so they get a hash of the seed and never the seed.
    salt = sql.lit(hashlib.sha256(str(draft.problem.seed).encode()).hexdigest())
    pile = sql.pmod("content", sql.lit(1 + int(draft.duty_counts[::2].max()) // _MOST_SORTED))
    found = found.withColumn("pile", sql.xxhash64(salt, "class", pile))
    # The order follows a row's content, not its place, so that partitioning changes no edit.
    turn = sql.row_number().over(Window.partitionBy("pile").orderBy(sql.xxhash64(salt, "content"), "key"))
    rows = pinned(found.withColumn("turn", turn), eager=False)
    size, cells = rows.agg(sql.count("key"), sql.sum("cells")).collect()[0]
    parts = max(-(-size // PART_ROWS), -(-cells // MOST_CELLS))
    part = (sql.pmod("pile", sql.lit(parts)) + sql.col("turn")) % parts
    return rows.select("key", "items", sql.xxhash64("pile", "turn").alias("lot"), part.cast("int").alias("part")), parts


def _counters(draft: Draft) -> Ints:
    return np.concatenate([draft.counts, draft.duty_counts])


def _one_list(values: Any) -> pa.Array:
    return pa.ListArray.from_arrays([0, len(values)], pa.array(values))
