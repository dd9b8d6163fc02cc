"""What the layouts of a grid share in reading it, and in writing it with edits."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from unmine.errors import InputError
from unmine.io.attributes import find_columns, read_attribute
from unmine.io.dataset import Dataset, Reading
from unmine.io.derived.counters import Placement
from unmine.io.derived.excerpt import Cells, Change, Styles
from unmine.io.derived.recompute import recompute, renumber, require_explained, without
from unmine.io.grid import FENCE, Cell, Column, Grid, Patch, listed
from unmine.io.layouts.basket_kinds import kinds_of
from unmine.io.layouts.column_names import name_in_release
from unmine.io.offered import gathers_baskets, offered_groupings
from unmine.io.schema import Kind, Role, Schema
from unmine.model.arrays import Ints, Sets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.views import Groupings
from unmine.options import ReadOptions

_KEPT_CELLS = 20_000_000
"""Up to this size a grid's columns are kept once read, since inference, the edits and the last check all need them."""
ReadRows = Callable[[int, Ints], Cells]
"""Gives a column's cells in some rows."""


class Draft(NamedTuple):
    """A release whose items are edited, before its other columns are brought into line."""

    edits: Edits
    patch: Patch
    placement: Placement
    edited: Ints
    """The groups of rows, as in `_groups`, that lose or gain a line."""
    lines: Mapping[int, list[int]] = {}
    """Where a row is a basket: the lines of each row of the release that is edited or new."""


class EditedGrid(Dataset):
    """Baskets in rows and columns.

    A layout reads the baskets, infers the roles of its other columns, and drafts the edited items. This class then
    brings those columns into line and writes the release. Layouts derive from `GridDataset`, which adds the checks.
    """

    rows: Ints
    """Each basket's row, or its first one."""
    carried: tuple[int, ...] = ()
    """The columns that are released but hold no items."""
    _amounts: Sequence[int] = ()
    """What an `Excerpt` calls the values that go with an item and are in no column of their own."""
    _order: Sequence[int] = ()
    """The columns that order the lines."""
    label_counts: Mapping[tuple[str, str], int] = {}
    """The lines that have each item and label."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid, self.options, self.path = grid, options, grid.path
        self.containers, self.files = grid.containers, grid.files
        self.key = grid.find_all([options.basket] if options.basket else None, "basket")
        self.dropped = grid.find_all(options.drop_column, "drop_column")
        self.ignored = grid.find_all(options.ignore_column, "ignore_column")
        self.no_item = {"", FENCE, grid.missing, *(value.strip() for value in options.no_item or ())}
        self.untouched = grid.find_all(options.carry, "carry")
        self._patched: Draft | None = None
        self._noted: tuple[Edits, list[str]] | None = None
        self._read_columns: dict[int, Column] = {}
        details = self._read()
        self.reading = Reading(
            str(options.layout), {key: value for key, value in details.items() if value} | grid.details
        )

    @abstractmethod
    def _read(self) -> dict[str, Any]:
        """Set `baskets` and `rows`, and say how they were read."""

    @property
    @abstractmethod
    def _groups(self) -> Ints:
        """For each row, a number that the rows of its basket share, or -1."""

    @abstractmethod
    def _infer(self, styles: Styles, columns: Sequence[int]) -> dict[int, Role]:
        """The roles of these columns. It fills in the `styles` of their numbers."""

    @abstractmethod
    def _draft(self, edits: Edits) -> Draft:
        """The rows of the release, with only their items edited."""

    @abstractmethod
    def _change(self, draft: Draft, groups: Ints, read: ReadRows) -> tuple[Change, Ints]:
        """The surviving `groups` before and after their edits, and the row of the release that has each line.

        `read` gives the cells of the release.
        """

    def _given_roles(self) -> dict[int, Role]:
        """The roles that the layout settles, and that need no inference."""
        items = [index for index in range(len(self.grid.names)) if index not in (*self.carried, *self.dropped)]
        return dict.fromkeys(items, Role(Kind.ITEM))

    @cached_property
    def schema(self) -> Schema:  # type: ignore[override]
        styles: Styles = {}
        given = self._given_roles()
        roles = self._infer(styles, [index for index in range(len(self.grid.names)) if index not in given]) | given
        for index in self.key:
            roles[index] = Role(Kind.KEY, travels=False, counter=roles.get(index, Role(Kind.KEY)).counter)
        roles = without(roles, self.dropped, self.grid.names)
        for index in {*self.untouched} - {*self.dropped}:
            if roles[index].kind not in (Kind.ITEM, Kind.LABEL) and index not in given:
                roles[index] = Role(Kind.KEY if index in self.key else Kind.CARRIED, travels=roles[index].travels)
        return Schema(tuple(self.grid.names), roles, styles, tuple(self._order))

    @property
    def _is_large(self) -> bool:
        return self.grid.height * len(self.grid.names) > _KEPT_CELLS

    def _column(self, index: int) -> Column:
        if self._is_large:
            return self.grid.column(index)
        if index not in self._read_columns:
            self._read_columns[index] = self.grid.column(index)
        return self._read_columns[index]

    def _read_rows(self, index: int, rows: Ints) -> Cells:
        return Cells.read(self.grid, index, self._column(index), rows)

    def patch(self, edits: Edits) -> Patch:
        """The release, with every column brought into line with the edits."""
        return self._drafted(edits).patch

    def without_item(self, index: int) -> Cell | str | None:
        """The cell of an item's column in a row that lacks the item."""
        return None

    def _drafted(self, edits: Edits) -> Draft:
        """The draft with every column in line. The latest is kept, since writing and checking both need it."""
        if self._patched is not None and self._patched.edits is edits:
            return self._patched
        draft = self._draft(edits)
        if len(draft.edited):
            self._bring_into_line(draft)
        draft.patch.dropped, draft.patch.hosts = self.dropped, draft.placement.hosts
        draft.patch.notes += self.grid.notes
        if self.dropped:
            draft.patch.notes.append(f"Left out of the release: {self.named(self.dropped)}.")
        # One that only lists the remaining rows is quickly made again, and the written file needs the memory.
        if draft.patch.touched or draft.patch.regrouped or not self._is_large:
            self._patched = draft
        self._noted = edits, draft.patch.notes
        return draft

    def _bring_into_line(self, draft: Draft) -> None:
        """Give arriving lines their new basket's cells, close up the counters, and recompute the derived columns."""
        schema, patch, (hosts, arrived) = self.schema, draft.patch, draft.placement
        require_explained(schema)
        for index, role in schema.roles.items():
            if not role.travels and not role.counter:
                for place in np.flatnonzero(hosts != patch.order).tolist():
                    patch.cells[index][place] = Cell(int(hosts[place]), index)
        if any(role.counter for role in schema.roles.values()) and (arrived.any() or len(hosts) < self.grid.height):
            renumber(schema, self.grid, self._groups, patch, draft.placement)

        def read(index: int, places: Ints) -> Cells:
            return self._read_rows(index, (patch.order if schema.roles[index].travels else hosts)[places])

        if any(role.rules for role in schema.roles.values()):
            recompute(schema, self.grid, *self._change(draft, draft.edited, read), patch)
        if carried := schema.columns(Kind.CARRIED):
            patch.notes.append(f"Released untouched, though it may show the edits: {self.named(carried)}.")

    @property
    def kept_columns(self) -> list[int]:
        """The columns that the release has."""
        return [index for index in range(len(self.grid.names)) if index not in self.dropped]

    def _unedited(self) -> list[int]:
        """The released columns from which no item is taken."""
        return list(self.carried)

    def named(self, columns: Sequence[int]) -> str:
        return listed([self.grid.names[index] for index in columns])

    def free_columns(self) -> list[int]:
        """The columns that no option gives another role."""
        taken = {*self.key, *self.dropped, *self.ignored}
        return [index for index in range(len(self.grid.names)) if index not in taken]

    def item_names(self, column: Column) -> list[str]:
        return column.values_without(self.no_item)

    def notes(self, edits: Edits) -> list[str]:
        return self._noted[1] if self._noted and self._noted[0] is edits else self.patch(edits).notes

    def write(self, edits: Edits, path: Path) -> None:
        self.grid.write(self.patch(edits), path)

    def with_options(self, options: ReadOptions) -> Self:
        if options.order and not self.is_ordered:
            raise InputError("--order changes how the data is read. Give it when you first read the frame.", "order")
        return type(self)(self.grid, options)

    def release_options(self) -> ReadOptions:
        return replace(
            self.options,
            basket=self._name_in_release(self.key),
            ignore_column=[ignored] if (ignored := self._name_in_release([*self.ignored, *self.carried])) else None,
            drop_column=None,
            carry=[untouched] if (untouched := self._name_in_release(self.untouched)) else None,
            table=None,
            query=None,
        )

    def release_positions(self) -> Sequence[int]:
        own = self.grid.original_positions
        return [own[index] if own else index for index in self.kept_columns] if own or self.dropped else ()

    def position_in(self, name: str) -> int | None:
        return self.grid.position_in(name)

    def _name_in_release(self, columns: Sequence[int]) -> str | None:
        return name_in_release(self.grid, columns, self.kept_columns)

    def reopen(self, path: Path, edits: Edits) -> Self:
        grid = self.grid.reopen(path)
        if self.options.header is False:
            kept = [self.grid.names[index] for index in self.kept_columns]
            grid.names = kept + grid.names[len(kept) :]
        grid.number_as(self.release_positions())
        return self.read_release(grid)

    def read_release(self, grid: Grid) -> Self:
        return type(self)(grid, self.release_options())

    def lines(self, columns: Mapping[str, str]) -> Lines:
        rows = self.rows_by_key()
        attributes = {text: read_attribute(self.grid, text, option, rows)[0] for text, option in columns.items()}
        return Lines.of(self.baskets, attributes)

    def basket_kinds(self) -> Ints | None:
        rows = self.rows_by_key().take(np.arange(len(self)))
        tariffs = (self._column(index) for index, role in self.schema.roles.items() if role.is_tariff)
        return kinds_of(self.keys(), map(self._column, {*self._unedited()} - {*self.key}), tariffs, rows)

    def rows_by_key(self) -> Sets:
        """The rows that have an item, for each key of the `lines`."""
        return Sets.singles(self.rows)

    def offered_groupings(self) -> Groupings:
        rows = cache(self.rows_by_key)
        return self.groupings_among(lambda text: gathers_baskets(self.grid, text, rows()))

    def groupings_among(self, usable: Callable[[str], bool]) -> Groupings:
        """The `offered_groupings`, where only the caller knows all the rows."""
        return offered_groupings(self.grid, {*self._unedited(), *self.key} - {*self.dropped}, usable)

    def releases(self, column: str) -> bool:
        try:
            return all(each.place not in self.dropped for each in find_columns(self.grid, column, "within"))
        except InputError:
            return False

    def keys(self) -> list[str] | None:
        return self._keys_of(self.rows) if self.key else None

    def _keys_of(self, rows: Ints) -> list[str]:
        columns = [self.grid.column(index) for index in self.key]
        parts = [[column.values[code] for code in column.codes[rows].tolist()] for column in columns]
        return [" | ".join(values) for values in zip(*parts, strict=True)]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"columns": self.grid.names, "schema": self.schema.describe()}
