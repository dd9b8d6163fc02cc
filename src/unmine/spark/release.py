"""Joining the edits of an excerpt to all the rows."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import StructField

from unmine.io.containers.polars_frame import PolarsFrame
from unmine.io.derived.recompute import recomputed_notes
from unmine.io.grid import Grid, Patch
from unmine.io.schema import Kind
from unmine.model.arrays import Ints
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.spark import session
from unmine.spark.reader import PLACE, Block
from unmine.spark.roles import Roles
from unmine.spark.table import Table, mapped

_CHANGED, _ORDER = "changed", "order"


class Release(NamedTuple):
    """The stored rows of a release, and what the driver knows of their edits."""

    table: Table
    notes: list[str]
    changed_baskets: dict[int, tuple[int, str]]
    withheld_items: list[tuple[str, str]]


def release_of(table: Table, roles: Roles, block: Block, excerpt: Lines, edits: Edits) -> Release:
    """`block` has the rows of the excerpt, to which one machine's code applies the edits and the roles."""
    data, ids = block.data, block.data.baskets.items_named(excerpt.baskets.names)
    own = Edits(np.column_stack([edits.removed[:, 0], ids[edits.removed[:, 1]]]), withheld=edits.withheld)
    data.schema = roles.schema
    patch = data.patch(own)
    gone = block.rows.take(np.delete(np.arange(len(block.rows)), patch.order))
    rows, notes = _patched(table, block, patch, gone), list(patch.notes)
    for index, number in roles.row_numbers.items() if len(gone) else ():
        old = table.rows.schema[index]
        closed_up = mapped(index, partial(number.closed_up, np.sort(number.numbers(gone[index]))), old.dataType)
        rows = _replaced(rows, old, closed_up)
        notes += recomputed_notes(data.grid.names[index], roles.schema.roles[index])
    release = table.holding(session.pinned(rows))
    if len(roles.schema.columns(Kind.KEY, Kind.ITEM, Kind.DROPPED)) < len(table.columns):
        data.check_grid(_stored_grid(release, block.rows[PLACE].to_numpy()[patch.order]), own)
    assert excerpt.origins is not None
    changed = {row: (int(excerpt.origins[row]), key) for row, (_, key) in data.changed_baskets(own).items()}
    return Release(release, notes, changed, data.withheld_items(own))


def _patched(table: Table, block: Block, patch: Patch, gone: pa.Table) -> DataFrame:
    """The rows keep their order, and a cell that does not change never leaves Spark."""
    changed = np.array(sorted({row for index in patch.touched for row in patch.changes(index)}), np.int64)
    size = len(gone) + len(changed)
    rows = _joined(table.rows, {PLACE: gone[PLACE]}, size, "anti")
    if len(changed):
        released, kinds = block.data.grid.released(replace(patch, dropped=()))[changed], table.reader.columns.types
        cells = {f"new{index}": released.to_series(index).to_arrow().cast(kinds[index]) for index in patch.touched}
        marks = {PLACE: block.rows[PLACE].take(patch.order[changed]), _CHANGED: np.ones(len(changed), np.bool_)}
        rows = _joined(rows, marks | cells, size, "left")
        for name, old in zip(cells, map(table.rows.schema.__getitem__, patch.touched), strict=True):
            rows = _replaced(rows, old, sql.when(sql.col(_CHANGED), sql.col(name)).otherwise(sql.col(old.name)))
    rows = rows.select(*table.rows.columns)
    return rows if size <= session.MAX_BROADCAST else rows.orderBy(PLACE)


def _joined(rows: DataFrame, columns: dict[str, Any], size: int, how: str) -> DataFrame:
    return session.joined(rows, rows.sparkSession.createDataFrame(pa.table(columns)), size, PLACE, how)


def _replaced(rows: DataFrame, old: StructField, cells: Column) -> DataFrame:
    """The column keeps its metadata, and a promise that it has no nulls."""
    cells = cells if old.nullable else sql.coalesce(cells, old.name)
    return rows.withColumn(old.name, cells.alias(old.name, metadata=old.metadata))


def _stored_grid(release: Table, places: Ints) -> Grid:
    """These rows of a release, as they are handed out."""
    rows = _joined(release.rows, {PLACE: places, _ORDER: np.arange(len(places))}, len(places), "inner")
    grid = release.reader.grid(rows.select(*release.columns, _ORDER).toArrow().sort_by(_ORDER))
    return PolarsFrame(grid.released(Patch(np.arange(grid.height), dropped=release.head.dropped)))
