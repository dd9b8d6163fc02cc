"""What the layouts with a basket a row share. Their other columns describe the row's basket, or count the rows."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from unmine.io.derived.counters import Placement, find_row_counter
from unmine.io.derived.excerpt import ITEM, Cells, Change, Excerpt, Styles
from unmine.io.derived.roles import basket_roles, counted, first_baskets, running_roles, sample_baskets
from unmine.io.grid import Patch
from unmine.io.layouts.edited_grid import Draft, ReadRows
from unmine.io.layouts.edited_lines import EditedLines
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.schema import Kind, Role
from unmine.model.arrays import Ints, Sets, among, offsets, spans
from unmine.model.edits import Edits

Rewritten = Mapping[int, list[int]]
"""For each row of the release that is edited or new, its lines: positions in the original's `RowLines`."""


class RowLines(NamedTuple):
    """Every item of every row, row by row."""

    rows: Ints
    items: Ints
    places: Ints
    """Where each one stands in its row."""


class RowDataset(GridDataset):
    """A basket a row."""

    @abstractmethod
    def _row_lines(self) -> RowLines: ...

    @abstractmethod
    def _amount(self, kind: int, row: int, item: int, place: int) -> str:
        """One of the values that go with an item in a row, such as its quantity. `_amounts` numbers the kinds."""

    @abstractmethod
    def _rewrite(self, patch: Patch, rewritten: Rewritten) -> None:
        """Put the items of these rows into the patch."""

    @cached_property
    def _lines(self) -> RowLines:
        return self._row_lines()

    @property
    def _items_by_basket(self) -> Sets:
        return Sets(np.append(np.searchsorted(self._lines.rows, self.rows), len(self._lines.rows)), self._lines.items)

    @cached_property
    def _groups(self) -> Ints:
        return np.arange(self.grid.height)

    def _infer(self, styles: Styles, columns: Sequence[int]) -> dict[int, Role]:
        counters = {index: find_row_counter(self.grid, index, self._column(index)) for index in columns}
        roles = {index: counted(counter) for index, counter in counters.items() if counter}
        if not (names := {index: self.grid.names[index] for index in columns if index not in self.key}):
            return roles

        def excerpt(baskets: Ints) -> Excerpt:
            lines = self._lines_in(self.rows[baskets])
            rows = self._lines.rows[lines]
            return self._excerpt(np.unique(rows, return_inverse=True)[1], lines, rows, self._read_rows, styles)

        found = basket_roles(excerpt(sample_baskets(self.baskets.lengths)), names, self._amounts)
        found |= running_roles(excerpt(first_baskets(self.baskets.lengths)), found)
        return found | {index: role for index, role in roles.items() if not found.get(index, role).rules}

    def _lines_in(self, rows: Ints) -> Ints:
        starts = np.searchsorted(self._lines.rows, rows)
        return spans(starts, np.searchsorted(self._lines.rows, rows, "right") - starts)

    def _excerpt(self, basket: Ints, lines: Ints, rows: Ints, read: ReadRows, styles: Styles) -> Excerpt:
        """Each of these `lines` has its own item and amounts, and what `read` gives for its one of the `rows`."""

        def cells(column: int) -> Cells:
            if column >= 0:
                return read(column, rows)
            if column == ITEM:
                return Cells.of([self.baskets.names[item] for item in self._lines.items[lines].tolist()])
            found = zip(*(each[lines].tolist() for each in self._lines), strict=True)
            return Cells.of([self._amount(self._amounts.index(column), *line) for line in found])

        return Excerpt(basket, cells, styles)

    def _change(self, draft: Draft, groups: Ints, read: ReadRows) -> tuple[Change, Ints]:
        hosts = draft.placement.hosts
        places = np.flatnonzero(np.isin(hosts, groups) & np.isin(hosts, self.rows))
        old = self._lines_in(hosts[places])
        starts, stops = np.searchsorted(self._lines.rows, [hosts[places], hosts[places] + 1])
        spanned = zip(places.tolist(), starts.tolist(), stops.tolist(), strict=True)
        now = [draft.lines.get(place, range(start, stop)) for place, start, stop in spanned]
        lines = np.fromiter(chain.from_iterable(now), np.int64)
        was_in, is_in = (np.repeat(np.arange(len(now)), each) for each in (stops - starts, list(map(len, now))))
        arrived = self._lines.rows[lines] != hosts[places][is_in]
        origins = offsets(stops - starts)[is_in] + np.where(arrived, stops[is_in] - 1, lines) - starts[is_in]
        styles = dict(self.schema.styles)
        before = self._excerpt(was_in, old, hosts[places][was_in], self._read_rows, styles)
        after = self._excerpt(is_in, lines, places[is_in], read, styles)
        return Change(before, after, origins, arrived), places[is_in]

    def pairing_keys(self) -> list[str] | None:
        return None if any(self.schema.roles[index].counter for index in self.key) else self.keys()

    def why_no_additions(self, rows: bool) -> str | None:
        roles = self.schema.roles if rows else {}
        made_up = [
            each for each in self.carried if rows and roles[each].kind != Kind.DERIVED and not roles[each].counter
        ]
        if made_up:
            return f"a new row would need a made-up {self.named(made_up)}. Leave that out with --drop-column"
        return None

    def _draft(self, edits: Edits) -> Draft:
        changed, now = self.rows[edits.changed_rows], edits.rewritten(self.baskets)
        models = self.rows[np.minimum(edits.new_places, len(self) - 1)]
        before = models + (edits.new_places == len(self))
        origins = np.insert(np.arange(self.grid.height), before, -1)
        origins = origins[~among(origins, changed[now.lengths == 0])]
        old, new = np.flatnonzero(origins >= 0), origins < 0
        places = np.append(old[np.searchsorted(origins[old], changed[now.lengths > 0])], np.flatnonzero(new))
        origins[new] = models
        patch = Patch(origins)
        sets = [items.tolist() for items in Sets.join([now, edits.new_rows]) if len(items)]
        edited = EditedLines(self.baskets, self._items_by_basket, edits)
        rows = zip(places.tolist(), np.searchsorted(self.rows, origins[places]).tolist(), sets, strict=True)
        rewritten = {place: edited.of(basket, items) for place, basket, items in rows}
        self._rewrite(patch, rewritten)
        return Draft(edits, patch, Placement(origins, new), np.union1d(changed, models), rewritten)
