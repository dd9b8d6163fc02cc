"""The data together with what was sent before, as one `Dataset`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.io.catalog import united
from unmine.io.containers.frame_library import frame_grid
from unmine.io.dataset import Dataset, FinerOrder
from unmine.io.feed.history import History
from unmine.io.feed.part import Part, has_keys, shared_columns
from unmine.io.feed.sent_rows import continued
from unmine.io.feed.union import Source, Union, pieces_of
from unmine.io.grid import Patch, cell_text
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.layouts.basket_lists import BasketLists
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.offered import gathers, gathers_baskets
from unmine.io.second_count.stakes import Secrets
from unmine.model.arrays import Ints, Mask, distinct, pairs_of
from unmine.model.baskets import Baskets, in_name_order
from unmine.model.edits import Edits
from unmine.model.lines import NEW, RELEASE, Lines
from unmine.model.ranges import Range
from unmine.model.spelling import merged_name
from unmine.model.thresholds import Support
from unmine.model.views import Groupings


class Feed(Dataset):
    """Its baskets are all that the recipient will have: those that were sent, which are locked, and the new ones.

    Its release has only the data's baskets. Data that is judged `as_is` is a release already, and stays as it is.
    """

    has_past = True

    def __init__(
        self, history: History, as_is: bool = False, secret_items: Collection[str] = (), kept: Collection[str] = ()
    ) -> None:
        self.history, self.as_is, self._secret_items = history, as_is, secret_items
        self.data = data = history.data.dataset
        self.path, self.options, self.containers, self.reading = data.path, data.options, data.containers, data.reading
        self.is_ordered = data.is_ordered
        self.files, self.releases_sent = data.files, [each.dataset for each in history.sent]
        self.labels = {name: label for each in (*self.releases_sent, data) for name, label in each.labels.items()}
        self.aliases = {name: items for each in (*self.releases_sent, data) for name, items in each.aliases.items()}
        self.withheld = history.emptied(secret_items, kept) & (not as_is)
        """Marks the data's units that an earlier release emptied."""
        self._own_edits = lru_cache(1)(self._translated)
        self._patch = lru_cache(1)(self._patched)

    @staticmethod
    def of(data: Dataset, sent: Sequence[Dataset], as_is: bool = False) -> "Feed":
        keyed = has_keys(data)
        if data.is_ordered and not keyed:
            raise InputError("--sent takes ordered data only as a long table whose key is released.", "sent")
        parts = [Part(each, str(each.path or f"sent release {place}"), keyed) for place, each in enumerate(sent, 1)]
        for part in parts:
            shared_columns(data, part)
        return Feed(History.of(Part(data, str(data.path or "The data"), keyed), parts), as_is)

    @property
    def own(self) -> Dataset:
        return self.data

    @property
    def is_new(self) -> Mask:
        """For each unit of the data."""
        return ~self.history.is_sent & ~self.withheld

    @cached_property
    def _plain(self) -> Union:
        history = self.history
        sent = [Source(part, numbers, True, self._times.get(part)) for part, numbers in history.ranked]
        own = Source(
            history.data, np.where(self.is_new | self.as_is, history.own, -1), False, self._times.get(history.data)
        )
        return self._union([own, *sent] if self.as_is else [*sent, own], {})

    @cached_property
    def _times(self) -> dict[Part, Ints]:
        if not self.is_ordered:
            return {}
        from unmine.io.times import common_ranks

        parts = [self.history.data, *self.history.sent]
        return dict(zip(parts, common_ranks([each.dataset.moments for each in parts]), strict=True))

    def _union(self, sources: Sequence[Source], columns: Mapping[str, str]) -> Union:
        history = self.history
        released = np.zeros(max(history.size, history.own.max() + 1), np.bool_)
        released[history.own[~self.withheld]] = True
        names = in_name_order(name for each in (*self.releases_sent, self.data) for name in each.baskets.names)
        return Union(pieces_of(sources, columns, len(released)), names, released, history.size)

    @cached_property
    def baskets(self) -> Baskets:  # type: ignore[override]
        return self._plain.lines.baskets

    def lines(self, columns: Mapping[str, str]) -> Lines:
        if not (columns := {text: option for text, option in columns.items() if text not in (NEW, RELEASE)}):
            return self._plain.lines
        return replace(self._union([each.source for each in self._plain.pieces], columns).lines, baskets=self.baskets)

    def with_label_for(self, secrets: Secrets) -> "Feed":
        """Only now that the secrets are known can the baskets that were emptied be told."""
        items = frozenset(merged_name(name) for secret in secrets for name in secret)
        if (data := self.data.with_label_for(secrets)) is not self.data:
            return Feed(self._labelled_like(data), self.as_is, items)
        feed = Feed(self.history, self.as_is, items)
        if np.array_equal(feed.withheld, self.withheld):
            feed._plain = self._plain
        return feed

    def keeping(self, items: Collection[str]) -> "Feed":
        feed = Feed(self.history, self.as_is, self._secret_items, items)
        return self if np.array_equal(feed.withheld, self.withheld) else feed

    def with_names(self, wanted: Callable[[Sequence[str]], bool]) -> "Feed":
        data = self.data.with_names(wanted)
        return self if data is self.data else Feed(self._labelled_like(data), self.as_is)

    def _labelled_like(self, data: Dataset) -> History:
        label = data.release_options().label
        return Feed.of(
            data, [each.with_options(replace(each.options, label=label)) for each in self.releases_sent]
        ).history

    def item_columns(self) -> Sequence[str]:
        return self.data.item_columns()

    def items_by(self, column: str) -> Mapping[str, Collection[str]]:
        """A product that is no longer sold is still in the releases that were sent."""
        parts = (self.data, *(each for each in self.releases_sent if column in each.item_columns()))
        return united([each.items_by(column) for each in parts])

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        """No doubt is passed over by the `supports`, since fewer baskets can expose a secret among the new ones."""
        self.data.check_releasable(secrets, as_is)
        for release in self.releases_sent:
            if not isinstance(release, GridDataset):  # It has no columns to vouch that it was read like the data.
                release.check_releasable(secrets, as_is=True)

    @property
    def attributes(self) -> Mapping[int, int]:
        ids, names = self.baskets.ids, self.data.baskets.names
        return {ids[names[item]]: column for item, column in self.data.attributes.items()}

    @property
    def overlaid(self) -> Collection[int]:
        parts = (self.data, *self.releases_sent)
        return {self.baskets.ids[each.baskets.names[item]] for each in parts for item in each.overlaid}

    @property
    def table_columns(self) -> Mapping[int, str]:
        return self.data.table_columns

    def with_ranges(self, ranges: Mapping[str, Range]) -> "Feed":
        data, *sent = (each.with_ranges(ranges) for each in (self.data, *self.releases_sent))
        return Feed.of(data, sent, self.as_is)

    def traits(self) -> Mapping[int, Ints]:
        return {column: np.append(each, -1)[self._own_rows] for column, each in self.data.traits().items()}

    def finer_orders(self, columns: Mapping[str, str], edits: Edits | None) -> Iterator[FinerOrder]:
        return self.data.finer_orders(columns, None if edits is None else self._own_edits(edits))

    def why_no_additions(self, rows: bool) -> str:
        return "no line is invented in a feed"

    def scopes(self) -> list[str]:
        """This release is no scope of its own if it is just the new baskets, or everything."""
        lines = self._plain.lines
        release, is_new = lines.attributes[RELEASE], lines.attributes[NEW].codes >= 0
        is_partial = (release.codes < 0).any() or release.blank is not None
        return [NEW] * bool(is_new.any()) + [RELEASE] * bool(is_partial and self.history.is_sent.any())

    def offered_groupings(self) -> Groupings:
        """A month's file has one month, and the feed has several."""
        if not isinstance(table := self.data, GridDataset):
            return Groupings()
        rows = table.rows_by_key()
        return table.groupings_among(
            lambda text: (
                gathers_baskets(table.grid, text, rows) or gathers(self.lines({text: "within"}).attributes[text])
            )
        )

    def basket_kinds(self) -> Ints | None:
        kinds = self.data.basket_kinds()
        return None if kinds is None else np.append(kinds, 0)[self._own_rows]

    def releases(self, column: str) -> bool:
        return column in (NEW, RELEASE) or self.data.releases(column)

    def keys(self) -> list[str] | None:
        history = self.history
        if not history.data.is_keyed:
            return None
        named = {
            number: key
            for part, numbers in (*history.ranked, (history.data, history.own))
            for number, key in zip(numbers.tolist(), part.keys, strict=True)
        }
        return [named[number] for number in self._plain.numbers[: len(self)].tolist()]

    def changed_baskets(self, edits: Edits) -> dict[int, tuple[int, str]]:
        found = self.data.changed_baskets(self._own_edits(edits))
        return {row: found[int(self._own_rows[row])] for row in edits.touched_rows.tolist()}

    def withheld_items(self, edits: Edits) -> list[tuple[str, str]]:
        return self.data.withheld_items(self._own_edits(edits))

    @cached_property
    def _own_rows(self) -> Ints:
        """For each basket, its position among the data's, or -1."""
        rows = np.full(len(self._plain.released), -1)
        rows[self.history.own[self.history.data.unit_of_basket]] = np.arange(len(self.data))
        return rows[self._plain.numbers[: len(self)]]

    def _translated(self, edits: Edits) -> Edits:
        """The same edits of the data. Where it has no columns, they also drop each basket that is not new."""
        rows, items, baskets = self._own_rows, self.data.baskets.items_named(self.baskets.names), self.data.baskets
        removed, added, moves = (
            np.column_stack([rows[each[:, 0]], items[each[:, 1]], rows[each[:, 2:]]])
            for each in (edits.removed, edits.added, edits.moves)
        )
        if not isinstance(self.data, GridDataset):
            removed = np.concatenate([removed, pairs_of(baskets.cells(np.flatnonzero(~self.is_new)))])
        (cuts, shifts), times = edits.steps, self._times.get(self.history.data, rows)
        cuts = np.column_stack([rows[cuts[:, 0]], np.searchsorted(times, cuts[:, 1]), items[cuts[:, 2]]])
        shifts = np.column_stack([rows[shifts[:, 0]], np.searchsorted(times, shifts[:, 1:])])
        own = Edits(removed, added, withheld=edits.withheld, moves=moves, cuts=cuts, shifts=shifts)
        return own.with_scattered(edits.scattered)

    def _patched(self, edits: Edits) -> tuple[Patch, Ints]:
        table = self.history.data.table
        earlier = [each.source.part for each in self._plain.pieces if each.source.is_sent]
        is_new = np.append(self.is_new, True)[self.history.data.unit_of_row]
        return continued(table, table._drafted(self._own_edits(edits)), self.history, is_new, earlier)

    def write(self, edits: Edits, path: Path) -> None:
        if isinstance(data := self.data, GridDataset):
            data.grid.write(self._patch(edits)[0], path)
        elif isinstance(data, BasketFile):
            files = ((part.dataset, units) for part, units, _ in self.history.resent)
            lines = (file.text_of(units) for file, units in files if isinstance(file, BasketFile))
            data.write(self._own_edits(edits), path, chain.from_iterable(lines))
        else:
            BasketLists(self.released(edits)).write(Edits(), path)

    def released(self, edits: Edits) -> Any:
        data = self.data
        is_frame = isinstance(data, GridDataset) and data.path is None
        if is_frame and (frame := self.history.data.table.grid.released(self._patch(edits)[0])) is not None:
            written = self.history.data.table.read_release(frame_grid(frame))
            self.check_release(self._written(written, edits), edits)
            return frame
        if self.is_ordered:
            lines = self._plain.lines.edited(edits)
            return lines.sequences.select(
                np.flatnonzero(lines.attributes[RELEASE].codes[: len(lines.baskets)] >= 0)
            ).to_lists()
        rows: list[list[Any]] = []
        own = self._own_edits(edits)
        for part, units, _ in self.history.resent:
            rows += compress(_lists(part.dataset, Edits()), np.isin(part.unit_of_basket, units))
        is_new = self.is_new[self.history.data.unit_of_basket[own.origins(data.baskets)]]
        return [*rows, *compress(_lists(data, own), is_new)]

    def reopen(self, path: Path, edits: Edits) -> "Feed":
        data = self.data
        written = GridDataset.reopen(data, path, edits) if isinstance(data, GridDataset) else data.reopen(path, edits)
        return self._written(written, edits)

    def _written(self, release: Dataset, edits: Edits) -> "Feed":
        """The feed that ends in this release, with the same numbers."""
        history, part = self.history, Part(release, "The release", self.history.data.is_keyed)
        if isinstance(release, GridDataset) and release.grid.height != len(self._patch(edits)[0].order):
            raise CannotHideError("The written file does not have the rows of the release. Nothing was released.")
        if part.is_keyed:
            known = dict(zip(history.data.keys, history.own.tolist(), strict=True))
            numbers = np.array([known.get(key, -1) for key in part.keys])
        elif isinstance(release, GridDataset) and (hosts := self._patch(edits)[0].hosts) is not None:
            numbers = np.append(history.own, -1)[history.data.unit_of_row[hosts[release.rows]]]
        else:
            kept = self._own_edits(edits).origins(self.data.baskets)
            numbers = history.own[np.concatenate([*(ours for *_, ours in history.resent), kept[self.is_new[kept]]])]
        if len(numbers) != len(part) or (numbers < 0).any():
            raise CannotHideError("The written file does not have the baskets of the release. Nothing was released.")
        return Feed(replace(history, data=part, own=numbers), as_is=True)

    def check_release(self, written: Dataset, edits: Edits) -> None:
        assert isinstance(written, Feed)
        for title, count in written.history.altered().items():
            fault = f"{count:,} baskets of {title} could not be written again exactly as they were sent"
            raise InputError(f"{fault}. Give the data the same format and column types. Nothing was released.", "sent")
        if isinstance(table := self.data, GridDataset) and isinstance(written.data, GridDataset):
            table.check_grid(written.data.grid, self._own_edits(edits), self._patch(edits)[1])

    def notes(self, edits: Edits) -> list[str]:
        history, lines = self.history, self._plain.lines
        others = lines.attributes[RELEASE].blank
        differing = () if others is None else distinct(lines.items.owners[others])
        counts = {
            "Sent baskets whose corrections or late lines are held back": history.corrected(self._secret_items),
            "Baskets that are held back, as an earlier release may have emptied them": int(self.withheld.sum()),
            "Baskets that differ among the sent releases, which shows their edits": len(differing),
        }
        notes = [f"{text}: {count:,}." for text, count in counts.items() if count]
        return [*self.data.notes(self._own_edits(edits)), *notes]


def _lists(dataset: Dataset, edits: Edits) -> list[list[Any]]:
    """A list for each basket that is left. Lists that came from Python have the caller's own objects."""
    if not isinstance(dataset, BasketLists):
        return edits.apply(dataset.baskets).to_lists()
    return [row for row in dataset.released(edits) if any(map(cell_text, row))]
