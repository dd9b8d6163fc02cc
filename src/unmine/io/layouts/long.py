"""The long layout: a row for each basket and item."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from unmine.errors import InputError
from unmine.io.attributes import read_attribute
from unmine.io.conditions import condition_in_release
from unmine.io.derived.counters import Placement
from unmine.io.derived.excerpt import ITEM, Cells, Change, Excerpt, Styles
from unmine.io.derived.recompute import cannot_release
from unmine.io.derived.roles import first_baskets, item_rows, line_roles, running_roles, sample_baskets, stock_roles
from unmine.io.grid import Column, Patch
from unmine.io.last_check.references import loses_its_sale, may_refer
from unmine.io.layouts.arrivals import Arrivals
from unmine.io.layouts.column_names import name_for_option, not_mined_error
from unmine.io.layouts.edited_grid import Draft, ReadRows
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.layouts.labels import count_labels, labels_and_aliases, names_items
from unmine.io.layouts.long_rows import LongRows
from unmine.io.runs import Runs, narrowed, rows_without
from unmine.io.schema import Kind, Role
from unmine.io.second_count.cells import LongCells, RowReading
from unmine.io.second_count.other_names import ItemLines, shows_more
from unmine.io.second_count.stakes import Secrets
from unmine.io.values import read_values, suggested_value, value_columns
from unmine.model.arrays import Ints, Sets, among, distinct, pair_keys, pairs_of
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Labels, Lines
from unmine.model.thresholds import Support
from unmine.options import ReadOptions


class LongTable(GridDataset):
    """Baskets that a key gathers from the rows."""

    _long: LongRows
    _basket_keys: Ints
    """The number of each basket's key."""

    def _read(self) -> dict[str, Any]:
        grid, options = self.grid, self.options
        if not self.key or not options.item:
            missing = "item" if self.key else "basket"
            columns = self.named(range(len(grid.names)))
            raise InputError(f"A long file needs --{missing} COLUMN. The columns are {columns}.", missing)
        grid.check_width()
        self._items = grid.find_all([options.item], "item")
        self._label = grid.find(options.label, "label") if options.label else None
        self._value = value_columns(grid, options.value) if options.value else []
        self._long = LongRows(grid, options, self.key, self._items, self.no_item)
        if clash := sorted(self._long.columns & {*self.dropped}):
            fault = f"{self.named(clash)} is needed to read the release, and cannot be dropped."
            raise InputError(fault, "drop_column")
        self.baskets, self._basket_keys = self._long.gather(self._long.mined)
        if len(self) == len(self._long.keys.values):  # Each run is a basket, so its arrays serve.
            self._basket_keys, self.rows = self._long.keys.values, self._long.firsts
        else:
            self.rows = self._long.firsts[self._basket_keys]
        if self._label is not None:
            column = grid.column(self._label)
            self._label_column = Column.of(column.codes, column.values)
            self.label_counts = count_labels(self._long, self._label_column)
            self.labels, self.aliases = labels_and_aliases(self.label_counts)
        left = int(np.count_nonzero(self._long.holds != self._long.mined)) if self._long.has_left_out else 0
        return {
            "basket": " + ".join(grid.names[index] for index in self.key),
            "item": " + ".join(grid.names[index] for index in self._items),
            "label": self._label is not None and grid.names[self._label],
            "value": "*".join(grid.names[index] for index in self._value),
            "rows left out": left,
        }

    def _items_at(self, rows: Ints) -> Ints:
        """Each row's item as the baskets number it, or -1."""
        return self.baskets.items_named(self._long.names)[self._long.codes[rows]]

    @property
    def _row_baskets(self) -> Runs:
        """Each row's basket, or -1."""
        return self._long.baskets_of(self._basket_keys)

    def _searched(self) -> list[int]:
        return [index for index in super()._searched() if index != self._label]  # Labels have a view.

    def _long_cells(self, columns: Mapping[str, Column]) -> LongCells:
        key, last = name_for_option(self.grid, self.key[0]) if len(self.key) == 1 else None, len(self.grid.names) - 1
        return LongCells(columns, key, self._long.keys, columns.get(name_for_option(self.grid, last)))

    def with_label_for(self, secrets: Secrets) -> Self:
        if self._label is not None or (index := self._uncounted_names(secrets)) is None:
            return self
        return self._labelled_by(index)

    def with_names(self, wanted: Callable[[Sequence[str]], bool]) -> Self:
        for index in self._unedited() if self._label is None else ():
            if names_items(self._long, self._column(index), wanted):
                return self._labelled_by(index)
        return self

    def item_columns(self) -> Sequence[str]:
        return self.grid.names

    def items_by(self, column: str) -> Mapping[str, Collection[str]]:
        cells, found = self._column(self.grid.find(column, "secrets")), defaultdict(set)
        for code, value in pairs_of(distinct(self._long.pairs_with(cells))).tolist():
            found[cells.values[value]].add(self._long.names[code])
        return found

    def _labelled_by(self, index: int) -> Self:
        labelled = self.with_options(replace(self.options, label=f"#{index + 1}"))
        labelled.reading = replace(self.reading, details={**labelled.reading.details, **self.reading.details})
        return labelled

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        super().check_releasable(secrets, as_is, supports)
        if (index := self._uncounted_names(secrets)) is not None:
            hint = " (it could be the --label)" * (self._label is None)
            raise not_mined_error(self.grid, index, f"tells products apart where their names vary{hint}", as_is)

    def _uncounted_names(self, secrets: Secrets) -> int | None:
        """A column that identifies the product, by which a secret is in baskets where no view counts it."""
        if not self._may_list_baskets():
            return None
        rows, label = np.flatnonzero(self._long.holds), self._released_label
        lines = ItemLines(rows, self._long.keys.whole()[rows], self._long.codes[rows], self._long.names)
        labels = None if label is None else self._label_column.codes[rows]
        for index in self._may_list_baskets():
            shows = shows_more(self.grid.names[index], self._column(index), lines, secrets, labels)
            # An item's sales are nearly as much its own as its code is, and must not pass for a label.
            if shows and self.schema.roles[index].kind not in (Kind.UNEXPLAINED, Kind.DERIVED):
                return index
        return None

    def _row_reading(self) -> tuple[Baskets, RowReading]:
        long = self._long
        baskets, keys = long.gather(long.holds) if long.has_left_out else (self.baskets, self._basket_keys)
        items = narrowed(baskets.items_named(long.names))[long.codes]
        return baskets, RowReading(long.baskets_of(keys).whole(), items)

    def _leaving(self, edits: Edits) -> Ints:
        """The rows that are removed or moved, ascending. Only those of the edited baskets are looked at."""
        baskets = self._row_baskets
        rows = baskets.rows_with(edits.removed[:, 0])
        cells = pair_keys(baskets.at(rows), self._items_at(rows))
        # Only the mined lines move.
        stays = among(cells, np.sort(pair_keys(*edits.moves.T[:2]))) & ~self._long.mined[rows]
        return distinct(np.append(rows[among(cells, pair_keys(*edits.removed.T)) & ~stays], edits.withheld))

    @property
    def _released_label(self) -> int | None:
        return None if self._label in self.dropped else self._label

    def lines(self, columns: Mapping[str, str]) -> Lines:
        label, has_left_out = self._released_label, self._long.has_left_out
        if not (columns or has_left_out or label is not None or self._value):
            return Lines.of(self.baskets)
        rows = self.rows_by_key()
        codes = self._long.codes[rows.indices]
        used = np.flatnonzero(np.bincount(codes)).tolist()
        names = list(dict.fromkeys([*self.baskets.names, *(self._long.names[code] for code in used)]))
        ids = {name: item for item, name in enumerate(names)}
        items = np.array([ids.get(name, -1) for name in self._long.names], np.int32)[codes]
        read = {text: read_attribute(self.grid, text, option, rows) for text, option in columns.items()}
        labels = None
        if label is not None:
            labels = Labels(self.grid.names[label], self._label_column.codes[rows.indices], self._label_column.values)
        return Lines(
            self.baskets,
            Sets(rows.indptr, items),
            names,
            np.where(self._long.mined[rows.indices], -1, rows.indices) if has_left_out else None,
            labels,
            {text: attribute for text, (attribute, _) in read.items()},
            np.logical_or.reduce([pinned for _, pinned in read.values()]) if read else None,
            values=read_values(self.grid, self.options.value, rows.indices) if self.options.value else None,
        )

    def describe(self) -> dict[str, Any]:
        rows = np.flatnonzero(self._long.holds)
        if self.options.value:
            read_values(self.grid, self.options.value, rows)  # A fault in it would stop `hide`.
        suggested = None if self.options.value else suggested_value(self.grid, self.schema, rows)
        return super().describe() | {"suggested_value": suggested}

    def rows_by_key(self) -> Sets:
        """The rows that have an item: each basket's, and then those of each key that is wholly left out."""
        keys = np.full(len(self._long.firsts), -1)
        keys[self._basket_keys] = np.arange(len(self))
        keys[keys < 0] = np.arange(len(self), len(keys))
        rows = np.flatnonzero(self._long.holds)
        return Sets.from_pairs(keys[self._long.keys.whole()[rows]], rows, len(keys))

    def withheld_items(self, edits: Edits) -> list[tuple[str, str]]:
        names = self._long.names_at(edits.withheld)
        return list(zip(self._keys_of(edits.withheld), names, strict=True)) if names else []

    def why_no_additions(self, rows: bool) -> str | None:
        if rows:
            return f"a new basket in a long file would need a made-up {self.named(self.key)}"
        if self._long.has_left_out or self._released_label is not None:
            return "added lines cannot be checked with --leave-out or --label"
        return None

    def _unedited(self) -> list[int]:
        return [index for index in range(len(self.grid.names)) if index not in (*self.key, *self._items, *self.dropped)]

    @cached_property
    def _groups(self) -> Ints:
        keys, keyed = self._long.keys.whole(), self._long.keyed
        return keys if keyed.all() else np.where(keyed, keys, -1)

    def _given_roles(self) -> dict[int, Role]:
        """A label is left to inference, as other columns may repeat it. So are the parts of a key, for counters."""
        roles = dict.fromkeys(self._items, Role(Kind.ITEM))
        return roles | {self.key[0]: Role(Kind.KEY)} if len(self.key) == 1 else roles

    def _infer(self, styles: Styles, columns: Sequence[int]) -> dict[int, Role]:
        if not columns:
            return {}

        def excerpt(groups: Ints) -> Excerpt:
            rows = _rows_of(self._groups, groups)
            return self._excerpt(self._groups[rows], rows, rows, self._read_rows, styles)

        sizes = np.bincount(self._groups[self._long.keyed])
        # Baskets that are left out whole, as refunds may be, are never edited. Their ways must not decide a role.
        sample = self._basket_keys[sample_baskets(sizes[self._basket_keys])] if len(self) else sample_baskets(sizes)
        roles = line_roles(self.grid, self._groups, self._long.codes, excerpt(np.sort(sample)), columns)
        roles |= running_roles(excerpt(first_baskets(sizes)), roles) | dict.fromkeys(self.key, Role(Kind.KEY))
        rows = item_rows(self._long.codes)
        roles |= stock_roles(self._excerpt(self._long.codes[rows], rows, rows, self._read_rows, styles), roles)
        return roles | {index: Role(Kind.LABEL) for index in columns if index == self._label}

    def _check_references(self, draft: Draft, columns: Sequence[int]) -> None:
        if not columns or len(self.key) > 1:
            return
        (key,), (hosts, arrived) = self.key, draft.placement
        example = self._read_rows(key, self.rows[:1]).texts[0]
        for index in (each for each in columns if may_refer(self._column(each), example)):
            stays = np.zeros(self.grid.height, np.bool_)
            stays[hosts[~arrived]] = True
            if loses_its_sale(self._column(index), self._column(key), self._long.codes, stays):
                fault = "names another basket that had its line's item, so it would show where that was removed"
                raise cannot_release(self.grid.names[index], fault)

    def _excerpt(self, groups: Ints, sources: Ints, rows: Ints, read: ReadRows, styles: Styles) -> Excerpt:
        """Lines with the items of the rows `sources`, and what `read` gives for the `rows`."""

        def cells(column: int) -> Cells:
            if column != ITEM:
                return read(column, rows)
            return Cells.of(self._long.names_at(sources))

        return Excerpt(np.unique(groups, return_inverse=True)[1], cells, styles)

    def _change(self, draft: Draft, groups: Ints, read: ReadRows) -> tuple[Change, Ints]:
        hosts, arrived = draft.placement
        now = self._groups[hosts]
        places = _rows_of(now, groups)
        rows, styles = _rows_of(self._groups, now[places]), dict(self.schema.styles)
        before = self._excerpt(self._groups[rows], rows, rows, self._read_rows, styles)
        after = self._excerpt(now[places], draft.patch.order[places], places, read, styles)
        order = np.argsort(rows)
        return Change(before, after, order[np.searchsorted(rows[order], hosts[places])], arrived[places]), places

    def _draft(self, edits: Edits) -> Draft:
        if len(edits.new_rows):
            raise InputError(f"Baskets cannot be added: {self.why_no_additions(rows=True)}.", "method")
        gone = self._leaving(edits)
        order = hosts = rows_without(gone, self.grid.height)
        if len(edits.added):
            mined = np.flatnonzero(self._long.mined)
            rows = Sets.from_pairs(self._row_baskets.whole()[mined], mined, len(self))
            arrivals = Arrivals(self._long, self.schema, self.key, self._column)
            order, hosts = arrivals.inserted(order, edits, self.baskets, rows, self._unedited())
        patch = Patch(order, regrouped=bool(len(edits.added)))
        if len(edits.withheld):
            patch.notes.append(
                f"Rows that are not mined were removed too, as they held a secret: {len(edits.withheld):,}."
            )
        arrived = hosts != order if patch.regrouped else np.zeros(len(order), np.bool_)
        edited = distinct(self._long.keys.at(np.append(gone, hosts[arrived])))
        return Draft(edits, patch, Placement(hosts, arrived), edited)

    def release_options(self) -> ReadOptions:
        label = None if self._label is None else self._name_in_release([self._label])
        factors = [self._name_in_release([index]) or "" for index in self._value]
        value = "*".join(factors) if factors and all(factors) else None
        kept = self.kept_columns
        conditions = [condition_in_release(self.grid, each, kept) for each in self.options.leave_out or ()]
        options = replace(super().release_options(), item=self._name_in_release(self._items), label=label, value=value)
        return replace(options, leave_out=conditions) if self.dropped and conditions else options

    def reopen(self, path: Path, edits: Edits) -> Self:
        """A basket that lost its first line comes later in the release, so put it back in its place."""
        written = super().reopen(path, edits)
        if self._long.are_grouped and not len(edits.added):  # No basket's rows lie in another's.
            return written
        if written.grid.height == len(hosts := self._drafted(edits).placement.hosts):
            order = np.argsort(self._long.keys.at(hosts[written.rows]), kind="stable")
            written.baskets = written.baskets.select(order)
            written.rows, written._basket_keys = written.rows[order], written._basket_keys[order]
        return written


def _rows_of(groups: Ints, wanted: Ints) -> Ints:
    """The rows whose group is wanted, group by group."""
    is_wanted = np.zeros(max(groups.max(initial=0), wanted.max(initial=0)) + 2, np.bool_)  # The last is for -1.
    is_wanted[wanted] = True
    rows = np.flatnonzero(is_wanted[groups])
    return rows[np.argsort(groups[rows], kind="stable")]
