"""A table's release in a feed: the sent rows as they were, and then the new ones, with the counters running on."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from unmine.io.derived.counters import Counter, Placement
from unmine.io.feed.history import History
from unmine.io.feed.part import Part, shared_columns
from unmine.io.grid import Cell, Column, Grid, Patch
from unmine.io.layouts.edited_grid import Draft
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.schema import Kind
from unmine.model.arrays import Floats, Ints, Mask, pair_keys

Columns = Mapping[int, int]


def continued(
    data: GridDataset, draft: Draft, history: History, is_new: Mask, earlier: Sequence[Part]
) -> tuple[Patch, Ints]:
    """The release, and the row in it of each of the draft's that is new, or -1.

    `is_new` marks the data's rows. `earlier` are releases that between them hold all that was sent.
    """
    new = np.flatnonzero(is_new[draft.placement.hosts])
    last = _rows_of(draft.patch, new)
    placement = Placement(draft.placement.hosts[new], draft.placement.arrived[new])
    for index, role in data.schema.roles.items():
        if role.counter and role.counter.scope is not None and role.kind != Kind.DROPPED and len(new):
            last.cells.pop(index, None)
            follow = partial(_following, role.counter, data, index, earlier, placement.hosts, bool(history.resent))
            role.counter.renumber(data.grid, index, history.data.unit_of_row, last, placement, follow)
    patch = _joined([*(_as_sent(data, history.data, *each) for each in history.resent), last])
    places = np.full(len(draft.patch.order), -1)
    places[new] = len(patch.order) - len(new) + np.arange(len(new))
    if data.grid.file_column is not None:  # Each row stays in its basket's file.
        order = np.argsort(data.grid.column(data.grid.file_column).codes[_hosts(patch)], kind="stable")
        patch, places[new] = _rows_of(patch, order), np.argsort(order)[places[new]]
    patch.dropped, patch.regrouped = data.dropped, draft.patch.regrouped or bool(history.resent)
    return patch, places


def _hosts(patch: Patch) -> Ints:
    return patch.order if patch.hosts is None else patch.hosts


def _rows_of(patch: Patch, rows: Ints) -> Patch:
    places = np.full(len(patch.order), -1)
    places[rows] = np.arange(len(rows))
    part = Patch(patch.order[rows], {index: each[rows] for index, each in patch.copies.items()})
    part.hosts = _hosts(patch)[rows]
    for index, cells in patch.cells.items():
        part.cells[index] = {int(places[row]): cell for row, cell in cells.items() if places[row] >= 0}
    return part


def _joined(patches: Sequence[Patch]) -> Patch:
    joined, start = Patch(np.concatenate([each.order for each in patches])), 0
    joined.hosts = np.concatenate([*map(_hosts, patches)])
    for index in {index for each in patches for index in each.copies}:
        joined.copies[index] = np.concatenate([each.copies.get(index, each.order) for each in patches])
    for each in patches:
        for index, cells in each.cells.items():
            if cells:
                joined.cells[index] |= {start + row: cell for row, cell in cells.items()}
        start += len(each.order)
    return joined


def _as_sent(data: GridDataset, own: Part, sent: Part, theirs: Ints, ours: Ints) -> Patch:
    """Some units of a release, made of the data's own cells wherever it has them, so that any container can do it."""
    other, units = sent.table, np.full(len(sent) + 1, -1)
    units[theirs] = ours
    rows = np.flatnonzero(units[sent.unit_of_row] >= 0)
    units, places = units[sent.unit_of_row[rows]], shared_columns(data, sent)
    columns = {index: data.grid.column(index) for index in places}
    were = {index: other.grid.column(place) for index, place in places.items()}
    wanted = {index: _codes_in(columns[index], were[index])[rows] for index in places}
    roles = data.schema.roles
    of_line = [index for index in places if roles[index].travels and not roles[index].rules]
    hosts = _first_with(own.unit_of_row, units)
    donors = hosts
    if data.options.layout == "long":
        donors, hosts = _donors(
            own.unit_of_row, units, hosts, [(columns[each].codes, wanted[each]) for each in of_line]
        )
    patch = Patch(donors, hosts=hosts)
    for index, column in columns.items():
        sources = np.where(column.codes[hosts] == wanted[index], hosts, _first_with(column.codes, wanted[index]))
        sources = np.where(column.codes[donors] == wanted[index], donors, sources)
        changed = sources != donors
        if roles[index].counter:  # Nearly every row may differ.
            patch.copies[index], changed = np.where(sources < 0, donors, sources), sources < 0
        for place in np.flatnonzero(changed).tolist():
            source, row = int(sources[place]), int(rows[place])
            if (text := were[index].values[were[index].codes[row]]) and source >= 0:
                patch.cells[index][place] = Cell(source, index)
            else:
                patch.cells[index][place] = _value(other.grid, Cell(row, places[index]), text, data.grid)
    for index in {*range(len(data.grid.names))} - {*places, *data.dropped}:
        patch.cells[index] = dict.fromkeys(range(len(rows)), data.without_item(index))
    return patch


def _donors(units: Ints, wanted: Ints, firsts: Ints, columns: Sequence[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    """For each sent line: a row with the same cells of its own, in its basket if it can be; and one in its basket."""
    stayed, moved = _first_alike([(units, wanted), *columns]), np.full(len(wanted), -1)
    gone = np.flatnonzero(stayed < 0)
    if len(gone):
        moved[gone] = _first_alike([(ours, theirs[gone]) for ours, theirs in columns])
    hosts = np.where(stayed < 0, firsts, stayed)
    return np.where(moved < 0, hosts, moved), hosts


def _first_alike(columns: Sequence[tuple[Ints, Ints]]) -> Ints:
    """For each wanted row, the first of the data's that has all its codes, or -1. A column is (ours, wanted)."""
    rows = np.flatnonzero(np.isin(*columns[0]))  # One release has only a small part of the data.
    kinds = np.zeros(len(rows) + len(columns[0][1]), np.int64)
    for ours, theirs in columns:
        kinds = np.unique(pair_keys(kinds, np.append(ours[rows], theirs) + 1), return_inverse=True)[1]
    return np.append(rows, -1)[_first_with(kinds[: len(rows)], kinds[len(rows) :])]


def _first_with(codes: Ints, wanted: Ints) -> Ints:
    """The first place of each wanted code, or -1. A code may be -1 too."""
    firsts = np.full(max(codes.max(initial=0), wanted.max(initial=0)) + 2, -1)
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]
    return firsts[wanted]


def _codes_in(ours: Column, theirs: Column) -> Ints:
    """For each row of another column, the code that its text has in ours, or -1."""
    codes = {text: code for code, text in enumerate(ours.values)}
    return np.array([codes.get(text, -1) for text in theirs.values])[theirs.codes]


def _value(grid: Grid, cell: Cell, text: str, into: Grid) -> Any:
    """A sent cell that the data no longer has. Parquet and frames take values, and other containers text."""
    from unmine.io.containers.frame import Frame  # Polars is slow to import.

    if not text:
        return None
    if isinstance(value := grid.value(cell), list):
        return value
    return value if isinstance(into, Frame) or into.containers == ("Parquet",) else text


def _following(
    counter: Counter, data: GridDataset, index: int, earlier: Sequence[Part], hosts: Ints, overlaps: bool, new: Floats
) -> Floats:
    """The new rows' numbers, so that each series goes on where it was left. A gap would count the removed lines."""
    import polars as pl

    assert counter.scope is not None
    series = [f"scope {place}" for place in range(1 + len(counter.scope))]

    def numbered(grid: Grid, places: Columns) -> pl.DataFrame:
        column = grid.column(places[index])
        numbers, stems = counter.split(column.values) if counter.digits else (column.value_numbers(), None)
        parts = [Column.of(column.codes, stems or [""] * len(numbers))]
        scope = (
            grid.file_column if each == data.grid.file_column else places.get(each) for each in counter.scope or ()
        )
        parts += [Column.of(np.zeros_like(column.codes), [""]) if at is None else grid.column(at) for at in scope]
        texts = {name: pl.Series(each.values).gather(each.codes) for name, each in zip(series, parts, strict=True)}
        return pl.DataFrame({**texts, "number": numbers[column.codes]}).fill_nan(None)

    sent = pl.concat(numbered(each.table.grid, shared_columns(data, each)) for each in earlier)
    own = numbered(data.grid, {each: each for each in range(len(data.grid.names))})[hosts]
    number = pl.col("number")
    ends = sent.group_by(series).agg(last=number.max(), rows=pl.len())
    own = own.with_columns(number=pl.Series(new).fill_nan(None)).join(ends, series, "left", maintain_order="left")
    gap = number.min().over(series) - pl.col("last") - counter.step
    # A new batch may count afresh, or start far on, as under a new month's prefix. Neither says anything of the edits.
    follows = pl.lit(overlaps) | gap.is_between(0, counter.step * pl.col("rows"))
    return own.select(number - pl.when(follows).then(gap).fill_null(0)).to_series().to_numpy()
