"""A Spark DataFrame, or a folder that Spark reads, as a `Dataset`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from unmine.errors import CannotHideError, InputError, not_on_spark
from unmine.io.conditions import check_all_met
from unmine.io.containers.without_rows import TOTALS_NOTE
from unmine.io.dataset import Dataset
from unmine.io.inference.key_spellings import check_keys_spelt_alike
from unmine.io.inference.misreads import check_items_meet
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.layouts.labels import labels_and_aliases
from unmine.io.readers.options import tidied_options
from unmine.io.schema import Schema
from unmine.io.second_count.stakes import Secrets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.thresholds import Support
from unmine.model.views import Groupings
from unmine.options import ReadOptions
from unmine.runtime.output import check_folder
from unmine.spark.baskets import SparkBaskets, read_baskets
from unmine.spark.folders import Format
from unmine.spark.lines import SparkLines
from unmine.spark.reader import Block
from unmine.spark.release import Release, release_of
from unmine.spark.roles import Roles, infer_roles
from unmine.spark.session import explained, open_session
from unmine.spark.table import Table, column_at, no_baskets
from unmine.spark.totals import without_totals


@explained()
def read_on_spark(
    data: Any, master: str | None, options: ReadOptions, *, proven: bool = False, positions: Sequence[int] = ()
) -> "SparkDataset":
    """From a DataFrame, or a folder and a master. `proven` and `positions` are as in `read_dataset`."""
    table, stored = _open(data, master, tidied_options(options), positions)
    dataset = SparkDataset(*without_totals(table), stored)
    if not proven:
        dataset.review()
    return dataset


def _open(data: Any, master: str | None, options: ReadOptions, positions: Sequence[int]) -> tuple[Table, Format]:
    if options.layout == "sequences":
        raise InputError("--layout sequences is not available on Spark, and nor are paths.", "layout")
    for name in ("order", "sheet", "blank", "bin", "value", "table", "query"):
        if getattr(options, name):
            raise not_on_spark(name)
    if options.header is False:
        raise not_on_spark("no_header")
    if isinstance(data, str | os.PathLike) and master:
        stored = Format.of(path := Path(data), options.separator, options.encoding)
        return Table.of(stored.read(open_session(master), path), options, path, positions), stored
    if not isinstance(data, DataFrame) or ".connect." in type(data).__module__ or data.isStreaming:
        raise InputError(
            "Give a Spark DataFrame (not a stream, nor one of Spark Connect), or a folder and spark=MASTER.", "data"
        )
    if master:
        open_session(master)
    if options.separator or options.encoding:
        raise InputError("separator and encoding are for CSV folders, and this is a DataFrame.", "data")
    return Table.of(data, options, None, positions), Format()


class SparkDataset(Dataset):
    """Its edits are those that `edited` was given, of some of its `lines`."""

    baskets: SparkBaskets

    def __init__(self, table: Table, totals: int, stored: Format) -> None:
        """`totals` is the number of rows of totals that were taken out of the table."""
        self._table, self._format, self.path, self.options = table, stored, table.reader.path, table.reader.options
        self.baskets, self._summary = read_baskets(table.blocks)
        if not len(self.baskets):
            raise no_baskets(self.path)
        self.labels, self.aliases = labels_and_aliases(dict(sorted(self._summary.labels.items())))
        counts = {"rows left out": self._summary.left_out, "rows of totals": totals}
        details = {**table.head.reading.details, **counts, "engine": "Spark"}
        self.reading = replace(table.head.reading, details={name: value for name, value in details.items() if value})
        self._releases: dict[Edits, Release] = {}

    def review(self) -> None:
        """Stop if the options cannot be those that were meant. Any block can then say why."""
        if unmet := [each for each in self.options.leave_out or () if not self._summary.conditions[each]]:
            self._check_blocks(lambda block: check_all_met(block.grid, unmet))
        if self.options.as_read:
            return
        if self.baskets.item_counts.sum() == len(self):
            self._check_blocks(lambda block: check_items_meet(block, block.grid))
        if self._table.is_long:
            check_keys_spelt_alike(self._table.first_rows.grid, self.options)

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        """A block cannot tell whether a secret reaches its support, so any doubt counts."""
        self._check_blocks(lambda block: block.check_releasable(secrets, as_is), None if as_is else self._roles.schema)

    def check_minable(self) -> None:
        self._check_blocks(GridDataset.check_minable)

    def _check_blocks(self, check: Callable[[GridDataset], None], schema: Schema | None = None) -> None:
        blocks = self._table.blocks_read_by(replace(self._table.reader, schema=schema))
        blocks.map(lambda block: check(block.data)).run()

    def lines(self, columns: Mapping[str, str]) -> SparkLines:
        return SparkLines(self._table, self.baskets, self._summary, columns, self._release)

    def _release(self, block: Block, excerpt: Lines, edits: Edits) -> Table:
        self._releases[edits] = release_of(self._table, self._roles, block, excerpt, edits)
        return self._releases[edits].table

    @cached_property
    def _roles(self) -> Roles:
        with explained():
            return infer_roles(self._table)

    def offered_groupings(self) -> Groupings:
        return self._table.first_rows.groupings_among(lambda text: self.lines({text: "within"}).gathers_baskets(text))

    def releases(self, column: str) -> bool:
        return self._table.head.releases(column)

    def release_options(self) -> ReadOptions:
        return self._table.head.release_options()

    def release_positions(self) -> Sequence[int]:
        return self._table.head.release_positions()

    def position_in(self, name: str) -> int | None:
        return self._table.head.position_in(name)

    def notes(self, edits: Edits) -> list[str]:
        return self._releases[edits].notes + [TOTALS_NOTE] * ("rows of totals" in self.reading.details)

    def changed_baskets(self, edits: Edits) -> dict[int, tuple[int, str]]:
        return self._releases[edits].changed_baskets

    def withheld_items(self, edits: Edits) -> list[tuple[str, str]]:
        return self._releases[edits].withheld_items

    def released(self, edits: Edits) -> DataFrame:
        return self._releases[edits].table.released

    @explained()
    def check_release(self, written: Dataset, edits: Edits) -> None:
        """The stored rows have passed the last check, so it remains that the folder has the same cells."""
        assert isinstance(written, SparkDataset)
        if _digest(written._table.released) != _digest(self.released(edits)):
            raise CannotHideError("The written folder does not have the cells of the release. Nothing was released.")

    def check_name(self, path: Path) -> None:
        check_folder(path, [self.path])

    @explained()
    def write(self, edits: Edits, path: Path) -> None:
        self._format.write(self.released(edits), path)

    @explained()
    def reopen(self, path: Path, edits: Edits) -> "SparkDataset":
        release = self.released(edits)
        written = self._format.read(release.sparkSession, path, like=release)
        return SparkDataset(Table.of(written, self.release_options(), path, self.release_positions()), 0, self._format)


def _digest(frame: DataFrame) -> object:
    """A hash of the rows, in any order. CSV has one way to write an empty text and a null."""
    frame = frame.toDF(*map(column_at, range(len(frame.columns))))
    cells = (sql.coalesce(sql.col(name).cast("string"), sql.lit("")) for name in frame.columns)
    return frame.agg(sql.sum(sql.xxhash64(*cells).cast("decimal(38, 0)"))).collect()[0][0]
