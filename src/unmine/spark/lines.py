"""Lines that stay on the executors, and the excerpt of them that a method edits on the driver."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from unmine.errors import CannotHideError, InputError
from unmine.io.attributes import attribute_name, merge_surveys, survey_columns
from unmine.model.arrays import Mask, Sets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.sums import Sums
from unmine.spark.baskets import SparkBaskets, Summary, no_rows, read_baskets, renumbered, text_hashes
from unmine.spark.blocks import Blocks
from unmine.spark.reader import GROUP, KEY, PLACE, Block, Reader
from unmine.spark.session import explained, joined, pinned
from unmine.spark.table import Table, grouped

MAX_EXCERPT_ROWS = 20_000_000
"""The rows that the driver fetches."""
SAMPLE_BASKETS = 1000
"""Baskets that every excerpt has, whatever they hold, so that the last check has unedited ones to compare with."""
_LOCKED, _RANK = "locked", "rank"
Wanted = Callable[[Lines, str | None], Mask]


@dataclass(frozen=True)
class _LineReader:
    """Makes a block's lines, with the item ids of the whole data."""

    columns: Mapping[str, str]
    whole: Baskets
    names: Sequence[str]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.names)}

    def __call__(self, block: Block) -> Lines:
        lines = block.data.lines(self.columns)
        baskets = items = renumbered(lines.baskets, self.whole)
        if lines.items is not lines.baskets:
            ids = np.array([self._ids[name] for name in lines.names], np.int32)
            items = Sets(lines.items.indptr, ids[lines.items.indices])  # type: ignore[assignment]
        return replace(lines, baskets=baskets, items=items, names=self.names)


class SparkLines:
    """A `LineSource`. Each task reads its rows as one machine would, and runs the same code on them."""

    def __init__(
        self,
        table: Table,
        baskets: SparkBaskets,
        summary: Summary,
        asked: Mapping[str, str],
        release: Callable[[Block, Lines, Edits], Table],
    ) -> None:
        """`asked` has the columns of the attributes. `release` makes the rows of an excerpt's edits."""
        self._table, self._summary, self._asked, self._release = table, summary, asked, release
        self.baskets = baskets
        self.names = (*baskets.names, *sorted(summary.names.keys() - {*baskets.names}))
        self.has_left_out = summary.left_out > 0
        self.label_column = table.head.lines({}).label_column
        self.columns = {text: attribute_name(table.head.grid, text, option) for text, option in asked.items()}
        self._lines_of = _LineReader(asked, no_rows(baskets.names), self.names)
        self._regrouped: dict[str, DataFrame] = {}
        self._fetched: tuple[Block, Lines] | None = None

    @cached_property
    def labels_by_item(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, label in sorted(self._summary.labels) if self.label_column else ():
            found.setdefault(name, []).append(label)
        return found

    @cached_property
    def _reader(self) -> Reader:
        """With what only the whole of a view's column can tell."""
        asked, reader = self._asked, self._table.reader
        if not asked:
            return reader
        surveys = self._table.blocks.map(lambda block: survey_columns(block.data.grid, asked, block.data.rows_by_key()))
        return replace(reader, elsewhere=surveys.reduce(merge_surveys))

    def _blocks(self, basket: str | None) -> Blocks[Block]:
        """None of them splits a key, or a value of `basket`."""
        by_key = self._table.blocks_read_by(self._reader)
        if basket is None:
            return by_key
        if basket not in self._regrouped:
            # A task that yields rows cannot report a fault in them, so look for one first.
            by_key.map(self._lines_of).run()
            rows = by_key.map(partial(_grouped_by, basket, self._lines_of)).scan(iter, by_key.frame.schema)
            self._regrouped[basket] = grouped(rows)
        return replace(by_key, frame=self._regrouped[basket])

    @explained()
    def gathers_baskets(self, column: str) -> bool:
        """What `gathers_baskets` says on one machine, of one of the columns that were asked for."""
        attributes = self._blocks(None).map(self._lines_of).map(lambda lines: lines.attributes[column])
        attributes.run()
        groups = attributes.map(lambda each: {GROUP: text_hashes(each.values)[each.codes[each.codes >= 0]]})
        keys, values = groups.scan(iter, f"{GROUP} long").agg(sql.count(GROUP), sql.count_distinct(GROUP)).collect()[0]
        return bool(1 < values < keys)

    @explained()
    def fold(self, function: Callable[[Lines], list[Sums]], basket: str | None) -> list[Sums]:
        sums = self._blocks(basket).map(self._lines_of).map(function)
        return sums.reduce(lambda one, other: [left + right for left, right in zip(one, other, strict=True)])

    @explained()
    def excerpt(self, wanted: Wanted, baskets: Collection[str | None]) -> Lines:
        """Its keys are in the order of `Table.rank`, so the edits do not depend on partitions."""
        table = self._table
        chosen = pinned(self._keys(wanted, baskets), eager=False)
        rows = joined(table.keyed, chosen, chosen.count(), KEY).select(*table.keyed.columns, _LOCKED)
        rows = pinned(rows.withColumn(_RANK, table.rank), eager=False)
        if (size := rows.count()) > MAX_EXCERPT_ROWS:
            fault = (
                f"The baskets that hold a secret have {size:,} rows, and the driver edits up to {MAX_EXCERPT_ROWS:,}"
            )
            remedy = "Hide the secrets in parts of the data, such as years"
            raise InputError(f"{fault}. {remedy}, or try --margin 10% in place of auto.", "data")
        block = self._reader.read(rows.toArrow().sort_by([(_RANK, "ascending"), (PLACE, "ascending")]))
        lines, keys = self._lines_of(block), block.data.rows_by_key()
        locked = np.zeros(len(lines.items), np.bool_)
        locked[keys.owners] = block.rows[_LOCKED].to_numpy()[keys.indices]
        locked = np.repeat(locked, lines.items.lengths)
        lines = replace(
            lines,
            locked=(locked if lines.locked is None else locked | lines.locked) if locked.any() else lines.locked,
            origins=self.baskets.rows_at(block.rows[PLACE].to_numpy()[block.data.rows]),
        )
        self._fetched = block, lines
        return lines

    def _keys(self, wanted: Wanted, baskets: Collection[str | None]) -> DataFrame:
        """The keys that are wanted or sampled and, as locked ones, all that share a basket of some view with them."""
        table, lines_of = self._table, self._lines_of
        marked = (self._blocks(each).map(partial(_marked_keys, wanted, each, lines_of)) for each in baskets)
        free = reduce(
            DataFrame.union, (each.scan(iter, f"{KEY} long") for each in marked), table.sample(SAMPLE_BASKETS)
        )
        free = pinned(free, eager=False)
        keys = free.withColumn(_LOCKED, sql.lit(False))
        for rows in (self._blocks(each).frame.select(KEY, GROUP) for each in baskets if each):
            sharing = rows.join(rows.join(free, KEY, "semi").select(GROUP), GROUP, "semi")
            keys = keys.union(sharing.select(KEY, sql.lit(True)))
        return keys.groupBy(KEY).agg(sql.bool_and(_LOCKED).alias(_LOCKED))

    @explained()
    def edited(self, edits: Edits) -> "SparkLines":
        """The release is stored and then read afresh, so that what is audited is what is handed out."""
        assert self._fetched
        table = self._release(*self._fetched, edits)
        baskets, summary = read_baskets(table.blocks)
        baskets = baskets.renamed(self.baskets.names)
        expected = self.baskets.item_counts - np.bincount(edits.removed[:, 1], minlength=len(self.baskets.names))
        if not np.array_equal(baskets.item_counts, expected):
            raise CannotHideError("The data changed while it was being edited. Nothing was released.")
        return SparkLines(table, baskets, summary, self._asked, self._release)


def _grouped_by(basket: str, lines_of: _LineReader, block: Block) -> pa.Table:
    """The rows that have an item, with their value of `basket` as `GROUP`. A key with no value is a group alone."""
    attribute, keys = lines_of(block).attributes[basket], block.data.rows_by_key()
    rows, codes = block.rows.take(keys.indices), attribute.codes[keys.owners]
    groups = np.where(codes < 0, rows[KEY].to_numpy(), text_hashes([*attribute.values, ""])[codes])
    place = rows.schema.get_field_index(GROUP)
    return rows.set_column(place, rows.field(place), pa.array(groups))


def _marked_keys(wanted: Wanted, basket: str | None, lines_of: _LineReader, block: Block) -> dict[str, Any]:
    rows = block.data.rows_by_key().take(np.flatnonzero(wanted(lines_of(block), basket)))
    return {KEY: np.unique(block.rows[KEY].to_numpy()[rows.indices])}
