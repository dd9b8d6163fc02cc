"""The long layout: a row for each basket and item."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from unmine.errors import InputError
from unmine.io.attributes import read_attribute
from unmine.io.conditions import matching
from unmine.io.derived.counters import Placement
from unmine.io.derived.excerpt import ITEM, Cells, Change, Excerpt, Styles
from unmine.io.derived.recompute import cannot_release
from unmine.io.derived.roles import first_baskets, item_rows, line_roles, running_roles, sample_baskets, stock_roles
from unmine.io.grid import Column, Patch, marked
from unmine.io.layouts.edited_lines import EditedLines
from unmine.io.layouts.grid_dataset import Draft, GridDataset, ReadRows
from unmine.io.layouts.keys import check_filled_in, read_items, read_keys
from unmine.io.layouts.line_order import SortKey, sorted_places
from unmine.io.runs import Runs, compact, narrowed, rows_without, tally
from unmine.io.schema import Kind, Role
from unmine.io.second_count.cells import LongCells, RowReading
from unmine.io.second_count.other_names import ItemLines, shows_more
from unmine.io.second_count.stakes import Secrets
from unmine.io.values import read_values, suggested_value, value_columns
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pair_keys, pairs_of
from unmine.model.assemble import gather_baskets, is_item
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Labels, Lines
from unmine.model.spelling import Aliases, fold, merged_name
from unmine.model.thresholds import Support
from unmine.options import ReadOptions
from unmine.runtime.escaping import shell_word
from unmine.runtime.threads import in_parallel

_AS_MANY = 1.5
"""A column of names has as many values as there are items, and each item one of them, within this factor."""


class LongTable(GridDataset):
    """Every key has a number, its owner. Those with an item that is mined are the baskets."""

    _holds: Mask

    def _read(self) -> dict[str, Any]:
        grid, options = self.grid, self.options
        if not self.key or not options.item:
            missing = "item" if self.key else "basket"
            columns = self.named(range(len(grid.names)))
            raise InputError(f"A long file needs --{missing} COLUMN. The columns are {columns}.", missing)
        grid.check_width()
        self._items = grid.find_all([options.item], "item")
        self._item = self._items[0]
        self._label = grid.find(options.label, "label") if options.label else None
        self._value = value_columns(grid, options.value) if options.value else []
        list(in_parallel(lambda read: read(), (self._read_keys, self._read_items)))
        self._pass_over_headers()
        self._check_filled_in()
        self._mined = self._without_left_out()
        for row in np.flatnonzero(self._mined & ~self._keyed)[:1] if self._gappy_keys else ():
            advice = f"Fill it in on every row, or pass --leave-out {shell_word(grid.names[self.key[0]] + '=')}."
            raise InputError(f"{grid.place(row)} has an item but no {self.named(self.key)}. {advice}", "leave_out")
        if self._gappy_keys:
            self._holds = self._holds & self._keyed
        self.baskets, self._owners = self._gathered(self._mined)
        if len(self) == len(self._runs.values):  # Each run is a basket, so its arrays serve.
            self._owners, self.rows = self._runs.values, self._firsts
        else:
            self.rows = self._firsts[self._owners]
        if self._label is not None:
            self._read_labels(grid.column(self._label))
        left = int(np.count_nonzero(self._holds != self._mined)) if self._has_left_out else 0
        return {
            "basket": " + ".join(grid.names[index] for index in self.key),
            "item": " + ".join(grid.names[index] for index in self._items),
            "label": self._label is not None and grid.names[self._label],
            "value": "*".join(grid.names[index] for index in self._value),
            "rows left out": left,
        }

    def _read_items(self) -> None:
        items = read_items(self.grid, self._items, self.no_item)
        self._gappy_items = items if items.empty.any() else None
        self._codes, self._names = items.codes, self.item_names(items)
        self._holds = compact(~marked(~is_item(self._names), self._codes))

    def _gathered(self, lines: Mask) -> tuple[Baskets, Ints]:
        """The baskets of the marked rows, and the owner of each."""
        if len(self._runs.values) > len(self._firsts):
            rows = slice(None) if lines.all() else lines
            return gather_baskets(self._owner[rows], self._codes[rows].astype(np.int32), self._names, len(self._firsts))
        # Each key's rows are together, so they need not be sorted.
        codes = self._codes if lines.all() else np.where(lines, self._codes, -1)
        used = tally(codes, len(self._names))
        names = [name if count else "" for name, count in zip(self._names, used.tolist(), strict=False)]
        return Baskets.build(self._runs.starts.astype(np.int64), codes.astype(np.int32), names)

    def _pass_over_headers(self) -> None:
        """Exports that were joined end to end repeat their header."""
        grid = self.grid
        if self.options.header and (name := " ".join(grid.names[index] for index in self._items)) in self._names:
            again = self._codes == self._names.index(name)
            self._holds = self._holds & ~(again & grid.column(self.key[0]).where(grid.names[self.key[0]].__eq__))

    def _read_keys(self) -> None:
        self._runs, self._firsts, self._keyed, self._gappy_keys = read_keys(self.grid, self.key)

    @property
    def _owner(self) -> Ints:
        """Each row's."""
        return self._runs.whole()

    def _check_filled_in(self) -> None:
        for index, column in self._gappy_keys.items():
            check_filled_in(self.grid, index, column, self._holds)
        if self._gappy_items is not None:  # A few lines with no item are usual.
            check_filled_in(self.grid, self._item, self._gappy_items, self._keyed, self.grid.height // 3 + 1)

    def _without_left_out(self) -> Mask:
        mined, needed = self._holds, {*self.key, *self._items}
        if {*self._items} & {*self.key}:
            raise InputError("--basket and --item name the same column.", "item")
        for condition in self.options.leave_out or ():
            index, rows = matching(self.grid, condition)
            mined = mined & ~rows
            needed.add(index)
        if clash := sorted(needed & {*self.dropped}):
            raise InputError(
                f"{self.named(clash)} is needed to read the release, and cannot be dropped.", "drop_column"
            )
        return mined

    def _read_labels(self, column: Column) -> None:
        self._label_column = column = Column.of(column.codes, column.values)
        named = self._holds & ~column.blank
        pairs, counts = np.unique(pair_keys(self._codes[named], column.codes[named]), return_counts=True)
        names = [(self._names[code], column.values[label]) for code, label in pairs_of(pairs).tolist()]
        self.label_counts = dict(zip(names, counts.tolist(), strict=True))
        self.labels, self.aliases = labels_and_aliases(self.label_counts)

    def _items_at(self, rows: Ints) -> Ints:
        """Their items among the baskets', or -1."""
        return self.baskets.items_named(self._names)[self._codes[rows]]

    def _baskets_of(self, owners: Ints) -> Runs:
        """Each row's basket or -1, if the baskets have these owners."""
        baskets = np.full(len(self._firsts), -1, np.int32)
        baskets[owners] = np.arange(len(owners), dtype=np.int32)
        return self._runs._replace(values=baskets[self._runs.values])

    def _searched(self) -> list[int]:
        return [index for index in super()._searched() if index != self._label]  # Labels have a view.

    def _long_cells(self, columns: Mapping[str, Column]) -> LongCells:
        key, last = self._called(self.key[0]) if len(self.key) == 1 else None, len(self.grid.names) - 1
        return LongCells(columns, key, self._runs, columns.get(self._called(last)))

    def with_label_for(self, secrets: Secrets) -> Self:
        if self._label is not None or (index := self._uncounted_names(secrets)) is None:
            return self
        return self._labelled_by(index)

    def with_names(self, wanted: Callable[[Sequence[str]], bool]) -> Self:
        for index in self._unedited() if self._label is None else ():
            column = self._column(index)
            if 1 / _AS_MANY < len(column.empty) / len(self._names) < _AS_MANY and wanted(column.values):
                pairs = distinct(pair_keys(self._codes, column.codes)[self._holds & ~column.blank])
                if len(pairs) < _AS_MANY * len(self._names):
                    return self._labelled_by(index)
        return self

    def item_columns(self) -> Sequence[str]:
        return self.grid.names

    def items_by(self, column: str) -> Mapping[str, Collection[str]]:
        cells, found = self._column(self.grid.find(column, "secrets")), defaultdict(set)
        for value, code in pairs_of(distinct(pair_keys(cells.codes, self._codes)[self._holds & ~cells.blank])).tolist():
            found[cells.values[value]].add(self._names[code])
        return found

    def _labelled_by(self, index: int) -> Self:
        labelled = self.with_options(replace(self.options, label=f"#{index + 1}"))
        labelled.reading = replace(self.reading, details={**labelled.reading.details, **self.reading.details})
        return labelled

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        super().check_releasable(secrets, as_is, supports)
        if (index := self._uncounted_names(secrets)) is not None:
            hint = " (it could be the --label)" * (self._label is None)
            raise self._not_mined(index, f"tells products apart where their names vary{hint}", as_is)

    def _uncounted_names(self, secrets: Secrets) -> int | None:
        """A column that identifies the product, by which a secret is in baskets where no view counts it."""
        if not self._may_list_baskets():
            return None
        rows, label = np.flatnonzero(self._holds), self._released_label
        lines = ItemLines(rows, self._owner[rows], self._codes[rows], self._names)
        labels = None if label is None else self._label_column.codes[rows]
        for index in self._may_list_baskets():
            shows = shows_more(self.grid.names[index], self._column(index), lines, secrets, labels)
            # An item's sales are nearly as much its own as its code is, and must not pass for a label.
            if shows and self.schema.roles[index].kind not in (Kind.UNEXPLAINED, Kind.DERIVED):
                return index
        return None

    def _row_reading(self) -> tuple[Baskets, RowReading]:
        baskets, owners = self._gathered(self._holds) if self._has_left_out else (self.baskets, self._owners)
        items = narrowed(baskets.items_named(self._names))[self._codes]
        return baskets, RowReading(self._baskets_of(owners).whole(), items)

    def _leaving(self, edits: Edits) -> Ints:
        """The rows that are removed or moved, ascending. Only those of the edited baskets are looked at."""
        baskets = self._baskets_of(self._owners)
        rows = baskets.rows_with(edits.removed[:, 0])
        cells = pair_keys(baskets.at(rows), self._items_at(rows))
        stays = among(cells, np.sort(pair_keys(*edits.moves.T[:2]))) & ~self._mined[rows]  # Only the mined lines move.
        return distinct(np.append(rows[among(cells, pair_keys(*edits.removed.T)) & ~stays], edits.withheld))

    @property
    def _released_label(self) -> int | None:
        return None if self._label in self.dropped else self._label

    @cached_property
    def _has_left_out(self) -> bool:
        return self._holds is not self._mined and bool((self._holds != self._mined).any())

    def lines(self, columns: Mapping[str, str]) -> Lines:
        label, has_left_out = self._released_label, self._has_left_out
        if not (columns or has_left_out or label is not None or self._value):
            return Lines.of(self.baskets)
        rows = self.rows_by_key()
        codes = self._codes[rows.indices]
        used = np.flatnonzero(np.bincount(codes)).tolist()
        names = list(dict.fromkeys([*self.baskets.names, *(self._names[code] for code in used)]))
        ids = {name: item for item, name in enumerate(names)}
        items = np.array([ids.get(name, -1) for name in self._names], np.int32)[codes]
        read = {text: read_attribute(self.grid, text, option, rows) for text, option in columns.items()}
        labels = None
        if label is not None:
            labels = Labels(self.grid.names[label], self._label_column.codes[rows.indices], self._label_column.values)
        return Lines(
            self.baskets,
            Sets(rows.indptr, items),
            names,
            np.where(self._mined[rows.indices], -1, rows.indices) if has_left_out else None,
            labels,
            {text: attribute for text, (attribute, _) in read.items()},
            np.logical_or.reduce([pinned for _, pinned in read.values()]) if read else None,
            values=read_values(self.grid, self.options.value, rows.indices) if self.options.value else None,
        )

    def describe(self) -> dict[str, Any]:
        rows = np.flatnonzero(self._holds)
        if self.options.value:
            read_values(self.grid, self.options.value, rows)  # A fault in it would stop `hide`.
        suggested = None if self.options.value else suggested_value(self.grid, self.schema, rows)
        return super().describe() | {"suggested_value": suggested}

    def rows_by_key(self) -> Sets:
        """The rows that have an item: each basket's, and then those of each key that is wholly left out."""
        keys = np.full(len(self._firsts), -1)
        keys[self._owners] = np.arange(len(self))
        keys[keys < 0] = np.arange(len(self), len(keys))
        rows = np.flatnonzero(self._holds)
        return Sets.from_pairs(keys[self._owner[rows]], rows, len(keys))

    def withheld_items(self, edits: Edits) -> list[tuple[str, str]]:
        names = [self._names[code] for code in self._codes[edits.withheld].tolist()]
        return list(zip(self._keys_of(edits.withheld), names, strict=True)) if names else []

    def why_no_additions(self, rows: bool) -> str | None:
        if rows:
            return f"a new basket in a long file would need a made-up {self.named(self.key)}"
        if self._has_left_out or self._released_label is not None:
            return "added lines cannot be checked with --leave-out or --label"
        return None

    def _unedited(self) -> list[int]:
        return [index for index in range(len(self.grid.names)) if index not in (*self.key, *self._items, *self.dropped)]

    @cached_property
    def _groups(self) -> Ints:
        return self._owner if self._keyed.all() else np.where(self._keyed, self._owner, -1)

    def _given_roles(self) -> dict[int, Role]:
        """A label is left to inference, as other columns may repeat it. So are the parts of a key, for counters."""
        return dict.fromkeys(self._items, Role(Kind.ITEM)) | dict.fromkeys(
            self.key * (len(self.key) == 1), Role(Kind.KEY)
        )

    def _infer(self, styles: Styles, columns: Sequence[int]) -> dict[int, Role]:
        if not columns:
            return {}

        def excerpt(groups: Ints) -> Excerpt:
            rows = _rows_of(self._groups, groups)
            return self._excerpt(self._groups[rows], rows, rows, self._read_rows, styles)

        sizes = np.bincount(self._groups[self._keyed])
        roles = line_roles(self.grid, self._groups, self._codes, excerpt(sample_baskets(sizes)), columns)
        roles |= running_roles(excerpt(first_baskets(sizes)), roles) | dict.fromkeys(self.key, Role(Kind.KEY))
        rows = item_rows(self._codes)
        roles |= stock_roles(self._excerpt(self._codes[rows], rows, rows, self._read_rows, styles), roles)
        return roles | {index: Role(Kind.LABEL) for index in columns if index == self._label}

    def _excerpt(self, groups: Ints, sources: Ints, rows: Ints, read: ReadRows, styles: Styles) -> Excerpt:
        """Lines with the items of the rows `sources`, and what `read` gives for the `rows`."""

        def cells(column: int) -> Cells:
            if column != ITEM:
                return read(column, rows)
            return Cells.of([self._names[code] for code in self._codes[sources].tolist()])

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
            order, hosts = self._with_added(order, edits)
        patch = Patch(order, regrouped=bool(len(edits.added)))
        if len(edits.withheld):
            patch.notes.append(
                f"Rows that are not mined were removed too, as they held a secret: {len(edits.withheld):,}."
            )
        arrived = hosts != order if patch.regrouped else np.zeros(len(order), np.bool_)
        edited = distinct(self._runs.at(np.append(gone, hosts[arrived])))
        return Draft(edits, patch, Placement(hosts, arrived), edited)

    def _with_added(self, order: Ints, edits: Edits) -> tuple[Ints, Ints]:
        """A moved line is its own row, and an added one copies a real line of its item. Each has a host in its basket.

        Returns both for each row of the release.
        """
        unique = (name for name, role in self.schema if role.unique and role.kind != Kind.DROPPED)
        for name in unique if len(edits.invented) else ():
            raise cannot_release(name, "has no value twice, so an added line would need a made-up one")
        mined = np.flatnonzero(self._mined)
        rows = Sets.from_pairs(self._baskets_of(self._owners).whole()[mined], mined, len(self))
        own = [index for index in self._unedited() if self.schema.roles[index].travels]
        keys = [self._sort_key(index, rows.indices) for index in own if not self.schema.roles[index].unique]
        edited = EditedLines(self.baskets, Sets(rows.indptr, self._items_at(rows.indices)), edits, keys)
        donors, hosts, before = np.array(list(_arrivals(edited, rows, self.baskets, edits))).T
        ranks = np.zeros_like(before)
        if not self._keeps_baskets_together:
            before, ranks = self._places_in_file(donors, hosts, edited.random)
        turns = np.lexsort((ranks, before))  # Several lines may go before one row.
        places = np.searchsorted(order, before[turns])
        return np.insert(order, places, donors[turns]), np.insert(order, places, hosts[turns])

    def _sort_key(self, index: int, rows: Ints) -> SortKey:
        """With only the values in use: whole numbers are coded by their whole range."""
        column = self._column(index)
        used = np.bincount(column.codes[rows], minlength=len(column.empty)) > 0
        values = [column.values[code] for code in np.flatnonzero(used).tolist()]
        return SortKey((np.cumsum(used, dtype=np.int32) - 1)[column.codes[rows]], values)

    @property
    def _keeps_baskets_together(self) -> bool:
        """Whether most lines that are not their basket's first come straight after another of it."""
        return 2 * int(np.count_nonzero(np.diff(self._owner) == 0)) >= self.grid.height - len(self._firsts)

    def _places_in_file(self, donors: Ints, hosts: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        keys = [
            self._sort_key(index, np.append(np.arange(self.grid.height), donors if role.travels else hosts))
            for index, role in self.schema.roles.items()
            if index in self.key or not role.counter
        ]
        return sorted_places(keys, donors, random)

    def release_options(self) -> ReadOptions:
        label = None if self._label is None else self._positions([self._label])
        factors = [self._positions([index]) or "" for index in self._value]
        value = "*".join(factors) if factors and all(factors) else None
        return replace(super().release_options(), item=self._positions(self._items), label=label, value=value)

    def reopen(self, path: Path, edits: Edits) -> Self:
        """A basket that lost its first line comes later in the release, so put it back in its place."""
        written = super().reopen(path, edits)
        if len(self._runs.values) == len(self._firsts) and not len(edits.added):  # No basket's rows lie in another's.
            return written
        if written.grid.height == len(hosts := self._drafted(edits).placement.hosts):
            order = np.argsort(self._runs.at(hosts[written.rows]), kind="stable")
            written.baskets = written.baskets.select(order)
            written.rows, written._owners = written.rows[order], written._owners[order]
        return written


def _rows_of(groups: Ints, wanted: Ints) -> Ints:
    """The rows whose group is wanted, group by group."""
    is_wanted = np.zeros(max(groups.max(initial=0), wanted.max(initial=0)) + 2, np.bool_)  # The last is for -1.
    is_wanted[wanted] = True
    rows = np.flatnonzero(is_wanted[groups])
    return rows[np.argsort(groups[rows], kind="stable")]


def labels_and_aliases(counts: Mapping[tuple[str, str], int]) -> tuple[dict[str, str], Aliases]:
    """Each item's commonest label, and the items of each label. `counts` is by item and label.

    Codes that differ only in spelling go by the commonest, since a view merges them.
    """
    labels: dict[str, str] = {}
    meanings: dict[str, set[str]] = {}
    spellings: dict[tuple[str, str], str] = {}
    for name, label in sorted(counts, key=counts.__getitem__, reverse=True):
        labels.setdefault(name, label)
        meanings.setdefault(label, set()).add(spellings.setdefault((fold(label), merged_name(name)), name))
    return labels, {label: sorted(names) for label, names in meanings.items()}


def _arrivals(edited: EditedLines, rows: Sets, baskets: Baskets, edits: Edits) -> Iterator[tuple[int, int, int]]:
    """For each line that joins a basket: its row, its host, and the row that it goes before."""
    gaining = set(edits.added[:, 0].tolist())
    for basket, items in zip(edits.changed_rows.tolist(), edits.rewritten(baskets), strict=True):
        if basket in gaining:
            now, own = rows.indices[edited.of(basket, items.tolist())].tolist(), set(rows[basket].tolist())
            host = before = next((row for row in now if row in own), min(own))
            for row in now:
                if row in own:
                    host, before = row, row + 1
                else:
                    yield row, host, before
