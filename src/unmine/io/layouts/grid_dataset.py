"""What the layouts of a grid share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.io.attributes import find_columns, read_attribute
from unmine.io.containers.frame_library import frame_grid
from unmine.io.dataset import Dataset, Reading
from unmine.io.derived.counters import Placement
from unmine.io.derived.excerpt import Cells, Change, Styles
from unmine.io.derived.implications import Original
from unmine.io.derived.last_check import LastCheck
from unmine.io.derived.recompute import cannot_release, dropped_parts, recompute, renumber, require_explained, without
from unmine.io.derived.roles import sample_baskets
from unmine.io.grid import FENCE, Cell, Column, Grid, Patch, cell_text, listed
from unmine.io.layouts.basket_kinds import kinds_of
from unmine.io.offered import gathers_baskets, offered_groupings
from unmine.io.schema import Kind, Role, Schema
from unmine.io.second_count.cells import LongCells, RawCells, RowReading, TextColumn
from unmine.io.second_count.other_names import lists_baskets, sample_rows
from unmine.io.second_count.stakes import Secrets
from unmine.model.arrays import Ints, Mask, Sets, among, distinct
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.thresholds import Support
from unmine.model.views import Groupings
from unmine.options import ReadOptions
from unmine.runtime.escaping import shell_word
from unmine.runtime.threads import in_parallel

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


class GridDataset(Dataset):
    """Baskets in rows and columns."""

    rows: Ints
    """Each basket's row, or its first one."""
    carried: tuple[int, ...] = ()
    """The columns that are released but hold no items."""
    _amounts: Sequence[int] = ()
    """What an `Excerpt` calls the values that go with an item and are in no column of their own."""
    _order: Sequence[int] = ()
    """The columns that order the lines."""
    _has_flags = False
    """Whether some items have a column of their own."""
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
    def _draft(self, edits: Edits) -> Draft: ...

    @abstractmethod
    def _change(self, draft: Draft, groups: Ints, read: ReadRows) -> tuple[Change, Ints]:
        """Those of the `groups` that survive, and the row of the release that has each of their lines.

        `read` gives the cells of the release.
        """

    def _given_roles(self) -> dict[int, Role]:
        """Those that the layout settles."""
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

    def check_release(self, written: Dataset, edits: Edits) -> None:
        assert isinstance(written, GridDataset)
        self.check_grid(written.grid, edits)

    def check_grid(self, written: Grid, edits: Edits, rows: Ints | None = None) -> None:
        """The last check. `rows` has the written row for each of the patch's, or -1, if they are not the same."""
        kept = [index for index in range(len(self.grid.names)) if index not in self.dropped]
        columns = [index for index in self._unedited() if index not in (*self.key, *self.untouched)]
        if not (columns or self._amounts or self._has_flags) or not len((draft := self._drafted(edits)).edited):
            return
        if rows is None and written.height != len(draft.patch.order):
            raise CannotHideError("The written file does not have the rows of the release. Nothing was released.")
        sizes = np.bincount(self._groups[self._groups >= 0])
        rows = np.arange(written.height) if rows is None else rows
        sizes[distinct(self._groups[draft.placement.hosts[rows < 0]])] = 0
        is_edited = among(np.arange(len(sizes)), draft.edited)
        groups = np.union1d(sample_baskets(sizes * is_edited), sample_baskets(sizes * ~is_edited))

        def read(index: int, places: Ints) -> Cells:
            if index in self.dropped:
                return self._read_rows(index, draft.placement.hosts[places])
            return Cells.of(written.texts(kept.index(index), rows[places]))

        change, places = self._change(draft, groups, read)
        if not len(places):
            return
        hosts = draft.placement.hosts[places[change.after.firsts]]
        edited = is_edited[self._groups[hosts]]
        check = LastCheck(change, edited, [*columns, *self._amounts], Original(self.baskets, self._baskets_where))
        self._check_items(check)
        for index in columns:
            if fault := check.finding(index) or check.gaps(
                index, self._column, lambda each: written.column(kept.index(each))
            ):
                raise cannot_release(
                    self.grid.names[index], f"would pick out the edited baskets, by {fault}", self.schema
                )
        for part, whole in dropped_parts(self.schema).items():
            if fault := check.finding(part):
                fault = f"still has {self.grid.names[part]} inside, which would pick out the edited baskets, by {fault}"
                raise cannot_release(self.grid.names[whole], fault, self.schema)

    def _baskets_where(self, index: int, test: Callable[[str], bool]) -> Mask:
        return np.isin(self._groups[self.rows], self._groups[self._column(index).where(test)])

    def _check_items(self, check: LastCheck) -> None:
        """The part of the last check that is about the items' own rows and cells."""
        if check.leaves_holes():
            fault = "Every basket has equally many rows, so a missing one would show an edit"
            raise InputError(f"{fault}. Delete the rows that are not mined from the file first.", "leave_out")
        if any(map(check.breaks_sum, self._amounts)):
            fault = "The items' amounts have the same sum in every basket, so another sum would show an edit"
            raise InputError(f"{fault}. Give quantities in their place, or 1 for each item that is present.")
        for index in self._stale_columns(check):
            if index not in self.untouched:
                fault = "would pick out the edited baskets, as it follows from items that they lack"
                raise cannot_release(self.grid.names[index], fault)

        column = self.options.item
        checked = column and not {*self.grid.find_all([column], "item")} & {*self.untouched}
        if checked and (item := check.stale_charge()):
            fault = f"Whether a basket has {item[:60]!r} follows from its other lines, so it would show the edits"
            remedy = f"Delete it from the file first, or accept that with --carry {shell_word(str(column))}."
            raise InputError(f"{fault}. {remedy}", "carry")

    def _stale_columns(self, check: LastCheck) -> list[int]:
        """Those that were read as items, but had been worked out from the other items."""
        return []

    def _unedited(self) -> list[int]:
        """The released columns from which no item is taken."""
        return list(self.carried)

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        super().check_releasable(secrets, as_is, supports)
        if not self.attributes:
            self._check_other_names(as_is)
        if not as_is:
            require_explained(self.schema)

    def _check_other_names(self, as_is: bool) -> None:
        if not self._may_list_baskets():
            return
        baskets, reading = self._row_reading()
        for index in self._may_list_baskets():
            column = self._column(index)
            if column.has_only_numbers:
                continue
            rows = sample_rows(column, reading.basket)
            texts = self.grid.texts(index, rows, column)
            if lists_baskets(texts, reading.basket[rows], baskets) and not self.schema.roles[index].rules:
                raise self._not_mined(
                    index, f"lists each basket's items under other names, as in {texts[0][:80]!r}", as_is
                )

    def _may_list_baskets(self) -> list[int]:
        return [index for index in self._searched() if index not in self.key]

    def _not_mined(self, index: int, fault: str, as_is: bool) -> InputError:
        name, drop = self.grid.names[index], "Delete it, or hide again" if as_is else "Leave it out of the release"
        option = shell_word(self._called(index))
        return InputError(
            f"{self.path or 'The data'}: the column {name} is not mined, but {fault}, so a secret could be counted "
            f"from it. {drop} with --drop-column {option}, or accept that with --carry {option}.",
            "drop_column",
        )

    def raw_cells(self, secrets: Secrets) -> RawCells:
        numeric = not all(any(map(str.isalpha, name)) for secret in secrets for name in secret)
        places = {self._called(index): index for index in self._searched()}
        columns, texts = dict(zip(places, in_parallel(self._column, places.values()), strict=True)), {}
        for name, column in columns.items():
            # Spelling millions of numbers is slow, and a key that is a number names no item.
            only_numbers = column.has_only_numbers
            if not only_numbers or (numeric and places[name] not in self.key):
                texts[name] = _as_text(column, only_numbers)
        return RawCells(
            *self._row_reading(), texts, lambda name: places[name] in self.schema.repeating(), self._long_cells(columns)
        )

    def _long_cells(self, columns: Mapping[str, Column]) -> LongCells | None:
        return None

    def _called(self, index: int) -> str:
        """The name that an option would give a column."""
        name = self.grid.names[index]
        return name if self.grid.names.count(name) == 1 and self.grid.has_name(index) else f"#{index + 1}"

    def _searched(self) -> list[int]:
        """The columns of the second count."""
        return sorted({*self._unedited(), *self.key} - {*self.dropped, *self.untouched})

    def _row_reading(self) -> tuple[Baskets, RowReading]:
        basket = np.full(self.grid.height, -1, np.int32)
        basket[self.rows] = np.arange(len(self))
        return self.baskets, RowReading(basket, np.full_like(basket, -1))

    def named(self, columns: Sequence[int]) -> str:
        return listed([self.grid.names[index] for index in columns])

    def free_columns(self) -> list[int]:
        """Those that no option gives another role."""
        taken = {*self.key, *self.dropped, *self.ignored}
        return [index for index in range(len(self.grid.names)) if index not in taken]

    def item_names(self, column: Column) -> list[str]:
        return ["" if value in self.no_item else value for value in column.values]

    def notes(self, edits: Edits) -> list[str]:
        return self._noted[1] if self._noted and self._noted[0] is edits else self.patch(edits).notes

    def write(self, edits: Edits, path: Path) -> None:
        self.grid.write(self.patch(edits), path)

    def released(self, edits: Edits) -> Any:
        frame = self.grid.released(self.patch(edits)) if self.path is None else None
        if frame is None:
            return super().released(edits)
        self.check_grid(frame_grid(frame), edits)
        return frame

    def with_options(self, options: ReadOptions) -> Self:
        if options.order and not self.is_ordered:
            raise InputError("--order changes how the data is read. Give it when you first read the frame.", "order")
        return type(self)(self.grid, options)

    def release_options(self) -> ReadOptions:
        return replace(
            self.options,
            basket=self._positions(self.key),
            ignore_column=[ignored] if (ignored := self._positions([*self.ignored, *self.carried])) else None,
            drop_column=None,
            carry=None,
            table=None,
            query=None,
        )

    def _positions(self, columns: Sequence[int]) -> str | None:
        """How to name columns in the release: by position only where a name will not do."""
        kept, names = [index for index in range(len(self.grid.names)) if index not in self.dropped], self.grid.names

        def called(index: int) -> str:
            plain = names.count(names[index]) == 1 and "," not in names[index] and not names[index].isdecimal()
            return names[index] if plain else f"#{kept.index(index) + 1}"

        return ",".join(called(index) for index in dict.fromkeys(columns) if index in kept) or None

    def reopen(self, path: Path, edits: Edits) -> Self:
        grid = self.grid.reopen(path)
        if self.options.header is False:
            kept = [name for index, name in enumerate(self.grid.names) if index not in self.dropped]
            grid.names = kept + grid.names[len(kept) :]
        return self.read_release(grid)

    def read_release(self, grid: Grid) -> Self:
        return type(self)(grid, self.release_options())

    def lines(self, columns: Mapping[str, str]) -> Lines:
        rows = self.rows_by_key()
        attributes = {text: read_attribute(self.grid, text, option, rows)[0] for text, option in columns.items()}
        return Lines.of(self.baskets, attributes)

    def basket_kinds(self) -> Ints | None:
        rows = self.rows_by_key().take(np.arange(len(self)))
        return kinds_of(self.keys(), map(self._column, {*self._unedited()} - {*self.key}), rows)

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


def _as_text(column: Column, only_numbers: bool) -> TextColumn:
    """A frame's whole numbers are coded by their whole range, of which few may be in use."""
    in_use = np.bincount(column.codes) > 0 if only_numbers else np.ones_like(column.empty)
    if 2 * in_use.sum() >= len(column.empty):
        return TextColumn(column.codes, column.values)
    values = column.value_numbers()[np.flatnonzero(in_use)]
    return TextColumn((np.cumsum(in_use, dtype=np.int32) - 1)[column.codes], list(map(cell_text, values)))
