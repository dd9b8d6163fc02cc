"""A long table with a column that puts each basket's lines in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.dataset import FinerOrder
from unmine.io.derived.counters import Placement
from unmine.io.derived.excerpt import Styles
from unmine.io.derived.roles import PACED
from unmine.io.grid import Cell
from unmine.io.layouts.column_names import name_for_option
from unmine.io.layouts.edited_grid import Draft
from unmine.io.layouts.even_steps import are_even, ends_alike
from unmine.io.layouts.finer_order import SharedSteps
from unmine.io.layouts.long import LongTable
from unmine.io.schema import Kind, Role
from unmine.io.times import read_order
from unmine.model.arrays import Ints, Sets, distinct, pair_keys
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.options import ReadOptions

_SAMPLE_BASKETS = 20_000


class OrderedTable(LongTable):
    """Lines with equal values in the column are one step."""

    is_ordered = True

    def _read(self) -> dict[str, Any]:
        details, grid = super()._read(), self.grid
        self._order = grid.find_all([str(self.options.order)], "order")
        if clash := sorted({*self._order} & {*self.dropped}):
            raise InputError(f"{self.named(clash)} orders the lines, and cannot be dropped.", "drop_column")
        if {*self._order} & {*self._items}:
            raise InputError("--order and --item name the same column.", "order")
        self._times, self.moments = read_order(grid, self._order, self._long.mined, self._long.holds)
        return details | {"order": " + ".join(grid.names[index] for index in self._order)}

    def lines(self, columns: Mapping[str, str]) -> Lines:
        lines = super().lines(columns)
        if lines.items is not self.baskets:
            return replace(lines, times=self._times[self.rows_by_key().indices])
        if (
            len(self._long.keys.values) == len(self) and self._long.holds.all()
        ):  # The rows are the lines, basket by basket.
            items = Sets(
                self._long.keys.starts.astype(np.int64), self.baskets.items_named(self._long.names)[self._long.codes]
            )
            return replace(lines, items=items, times=self._times)
        rows = self.rows_by_key()
        return replace(lines, items=Sets(rows.indptr, self._items_at(rows.indices)), times=self._times[rows.indices])

    def finer_orders(self, columns: Mapping[str, str], edits: Edits | None) -> Iterator[FinerOrder]:
        others = [index for index in self._unedited() if index not in (*self._order, *self.untouched)]
        if not others or not self._shares_steps:
            return
        lines = self.lines(columns)
        steps = SharedSteps(self.grid, lines, self.rows_by_key().indices)
        release = lines if edits is None else lines.edited(edits)
        kept = slice(None) if edits is None else lines.survivors(edits)
        for index in others:
            names = [name_for_option(self.grid, each) for each in (*self._order, index)]
            ranks = steps.by_value(index)
            if ranks is not None:
                yield FinerOrder(names[-1], ",".join(names), release, release.refined(ranks[kept]))
            elif (ranks := steps.by_neighbour(index, self.schema.roles[index])) is not None:
                yield FinerOrder(names[-1], None, release, release.refined(ranks[kept]))

    @cached_property
    def _shares_steps(self) -> bool:
        rows = np.flatnonzero(self._long.holds)
        return len(self._steps(rows)) < len(rows)

    def why_no_additions(self, rows: bool) -> str | None:
        return "an added line would need a made-up time"

    def release_options(self) -> ReadOptions:
        return replace(super().release_options(), order=self._name_in_release(self._order))

    def _infer(self, styles: Styles, columns: Sequence[int]) -> dict[int, Role]:
        """The rules for other columns go line by line, and would break up a step of several."""
        roles = super()._infer(styles, columns)
        for index in {*self._order} & {*columns} - {*self.key}:
            if roles[index] == PACED:
                continue
            counter = roles[index].counter
            if counter and len(self._order) > 1 and not self._shares_steps:  # A position that settles equal times.
                continue
            if not (counter and counter.scope is not None and len(self.moments) == np.count_nonzero(self._long.holds)):
                detail = "it orders the lines" + ", at even steps" * self._spacing[0]
                roles[index] = Role(Kind.TIME, detail, travels=False)
        return roles

    @cached_property
    def _spacing(self) -> tuple[bool, bool]:
        """Whether steps are evenly spaced, and whether they are counted from a basket's end."""
        steps = self._steps(np.flatnonzero((self._times >= 0) & (self._long.keys.whole() < _SAMPLE_BASKETS)))
        values, follows = self.moments[steps.astype(np.int32), 0], np.diff(steps >> 32, prepend=-1) == 0
        return len(self._order) == 1 and are_even(values, follows), ends_alike(values, follows)

    def _steps(self, rows: Ints) -> Ints:
        return distinct(self._step_of(rows))

    def _step_of(self, rows: Ints) -> Ints:
        return pair_keys(self._long.keys.at(rows), self._times[rows])

    def _mined_rows(self, baskets: Ints) -> Ints:
        rows = self._row_baskets.rows_with(baskets)
        return rows[self._long.mined[rows]]

    def _leaving(self, edits: Edits) -> Ints:
        rows = self._mined_rows(edits.touched_rows)
        gone = edits.deletes(self._row_baskets.at(rows), self._times[rows], self._items_at(rows))
        return distinct(np.append(rows[gone], edits.withheld))

    def _draft(self, edits: Edits) -> Draft:
        draft = super()._draft(edits)
        if len(edits.steps.shifts):
            draft = self._reordered(draft)
        closing = [index for index in self._order if self.schema.roles[index].kind == Kind.TIME]
        if closing and len(draft.edited) and self._spacing[0]:
            self._close_up(draft, closing[0])
        return draft

    def _reordered(self, draft: Draft) -> Draft:
        """A shifted line stands where a line of the step stood whose time it takes."""
        shifts, order = draft.edits.steps, draft.patch.order
        rows = self._mined_rows(distinct(shifts.shifts[:, 0]))
        rows = rows[np.argsort(self._step_of(rows), kind="stable")]
        steps, times = self._step_of(rows), shifts.shifted(self._row_baskets.at(rows), self._times[rows])
        targets, ranks = (
            pair_keys(self._long.keys.at(rows), times),
            np.arange(len(rows)) - np.searchsorted(steps, steps),
        )
        slots = np.minimum(np.searchsorted(steps, targets) + ranks, np.searchsorted(steps, targets, "right") - 1)
        hosts = np.arange(self.grid.height)
        hosts[rows] = rows[slots]
        order = order[np.argsort(hosts[order], kind="stable")]
        draft.patch.order, draft.patch.regrouped = order, True
        edited = distinct(np.append(draft.edited, self._long.keys.at(rows)))
        return draft._replace(placement=Placement(hosts[order], hosts[order] != order), edited=edited)

    def _close_up(self, draft: Draft, index: int) -> None:
        """An edited basket's nth step takes the cell of its old nth step."""
        hosts = draft.placement.hosts
        is_edited = np.isin(self._long.keys.whole(), draft.edited, kind="table") & (self._times >= 0)
        rows, places = np.flatnonzero(is_edited), np.flatnonzero(is_edited[hosts])
        old, firsts = np.unique(self._step_of(rows), return_index=True)
        new, step = np.unique(self._step_of(hosts[places]), return_inverse=True)
        anchors = new >> 32 << 32 | (2**32 - 1) * self._spacing[1]
        ranks = np.arange(len(new)) - np.searchsorted(new, anchors)
        donors = rows[firsts[np.searchsorted(old, anchors) + ranks]][step]
        differ = self._times[donors] != self._times[draft.patch.order[places]]
        differ |= self._times[donors] != self._times[hosts[places]]
        for place, donor in zip(places[differ].tolist(), donors[differ].tolist(), strict=True):
            draft.patch.cells[index][place] = Cell(donor, index)
        draft.patch.notes.append(
            f"Closed up the column {self.grid.names[index]}, whose gaps would have shown the edits: most of its steps "
            "are equally far apart. In an edited sequence the nth step now has the value of the old nth step."
        )
