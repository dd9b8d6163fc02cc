"""The user's lines: which basket each is in, its item, and the other columns that views need."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, among, distinct, offsets, pair_keys, pairs_of, spans
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.sequences import Sequences
from unmine.model.sums import Sums
from unmine.model.values import Values

NEW, RELEASE = "the new baskets", "this release"
"""In a feed, the attributes that mark the lines of each scope. Any line that is not `NEW` was sent."""


class Attribute(NamedTuple):
    """A column that has one value a basket, such as its store, month or customer."""

    name: str
    """As the data spells it, with any period."""
    codes: Ints
    """For each key, its position in `values`, or -1 if it has none."""
    values: Sequence[str]
    blank: Mask | None = None
    """Marks the lines that have no value, where other lines of their basket do."""


class Labels(NamedTuple):
    """A column of names beside the item codes."""

    name: str
    codes: Ints
    """For each line, its position in `values`."""
    values: Sequence[str]


class Room(NamedTuple):
    """For data whose baskets have only so many slots."""

    free: Ints
    """Each basket's empty ones."""
    needs: Ints
    """The most that each item takes up in one basket."""

    @staticmethod
    def of(items: Sets, slots: int, names: int) -> "Room":
        """`items` has the item of each basket's lines."""
        cells, repeats = np.unique(pair_keys(items.owners, items.indices), return_counts=True)
        needs = np.ones(names, np.int64)
        np.maximum.at(needs, cells.astype(np.int32), repeats)
        return Room(slots - items.lengths, needs)


class LineSource(Protocol):
    """Lines wherever they are stored. `Lines` are those in memory; Spark's stay on its executors."""

    @property
    def baskets(self) -> Baskets:
        """The lines as the user reads them."""

    @property
    def names(self) -> Sequence[str]:
        """The baskets' items, and then those that only left-out lines have."""

    @property
    def has_left_out(self) -> bool: ...

    @property
    def label_column(self) -> str | None: ...

    @property
    def labels_by_item(self) -> Mapping[str, Sequence[str]]: ...

    @property
    def columns(self) -> Mapping[str, str]:
        """The data's own name for each attribute that was asked for."""

    def fold(self, function: "Callable[[Lines], list[Sums]]", basket: str | None) -> list[Sums]:
        """Add up what `function` makes of blocks of lines. No block splits a key, or a value of `basket`."""

    def excerpt(self, wanted: "Callable[[Lines, str | None], Mask]", baskets: Collection[str | None]) -> "Lines":
        """In memory, at least the keys that `wanted` marks in the blocks of `fold`, for each of `baskets`.

        Its items have the same ids, and edits refer to its rows.
        """

    def edited(self, edits: Edits) -> "LineSource":
        """The lines of the release."""


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines in memory, key by key. Key `i` is basket `i`; any further keys have only left-out lines."""

    baskets: Baskets
    items: Sets
    """For each key, the item of each of its lines, in the file's order."""
    names: Sequence[str]
    left_out: Ints | None = None
    """For each line that is released but not mined, its id in the dataset; for any other, -1."""
    labels: Labels | None = None
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    locked: Mask | None = None
    """Marks the lines that no edit should remove."""
    origins: Ints | None = None
    """In an excerpt, each basket's position among all the baskets."""
    room: Callable[[], Room] | None = None
    """Tells which baskets can take another line, if not all can."""
    values: Values | None = None
    """What each line is worth, if the user said."""
    times: Ints | None = None
    """In ordered data, each line's rank in time, or -1 for a left-out line that has none."""

    @staticmethod
    def of(baskets: Baskets, attributes: Mapping[str, Attribute] | None = None) -> "Lines":
        """A line for each item of each basket. No array is copied."""
        return Lines(baskets, baskets, baskets.names, attributes=attributes or {})

    @property
    def has_left_out(self) -> bool:
        return self.left_out is not None

    @property
    def label_column(self) -> str | None:
        return None if self.labels is None else self.labels.name

    @cached_property
    def labels_by_item(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        if self.labels is not None:
            for item, label in pairs_of(distinct(pair_keys(self.items.indices, self.labels.codes))).tolist():
                if self.labels.values[label]:
                    found.setdefault(self.names[item], []).append(self.labels.values[label])
        return found

    @property
    def columns(self) -> dict[str, str]:
        return {asked: attribute.name for asked, attribute in self.attributes.items()}

    @property
    def sent(self) -> Mask | None:
        """In a feed, marks the keys that the recipient has. No line may leave or join one."""
        return self.attributes[NEW].codes < 0 if NEW in self.attributes else None

    @property
    def mined_rows(self) -> Ints:
        """Each line's basket, or -1 if it is left out."""
        rows = np.repeat(np.arange(len(self.items), dtype=np.int32), self.items.lengths)
        return rows if self.left_out is None else np.where(self.left_out < 0, rows, -1)

    @cached_property
    def sequences(self) -> Sequences:
        """The baskets of ordered data, in order."""
        assert self.times is not None
        return Sequences.gather(self.mined_rows, self.times, self.items.indices, len(self.baskets), self.baskets.names)

    def keys_of(self, lines: Ints) -> Ints:
        return np.searchsorted(self.items.indptr, lines, "right") - 1

    def fold(self, function: "Callable[[Lines], list[Sums]]", basket: str | None) -> list[Sums]:
        return function(self)

    def excerpt(self, wanted: "Callable[[Lines, str | None], Mask]", baskets: Collection[str | None]) -> "Lines":
        return self

    def part(self, keys: Ints) -> "Lines":
        """The lines of these ascending keys, for counting."""
        baskets = self.baskets.select(keys[keys < len(self.baskets)])
        if self.items is self.baskets:
            return Lines.of(baskets, self._attributes_of(keys, None))
        starts = self.items.indptr[keys]
        lines = spans(starts, lengths := self.items.indptr[keys + 1] - starts)
        return Lines(
            baskets,
            Sets(offsets(lengths), self.items.indices[lines]),
            self.names,
            None if self.left_out is None else self.left_out[lines],
            self.labels and self.labels._replace(codes=self.labels.codes[lines]),
            self._attributes_of(keys, lambda blank: blank[lines]),
            times=None if self.times is None else self.times[lines],
        )

    def edited(self, edits: Edits) -> "Lines":
        """An added line has its basket's attributes, and its item's first label. A new basket has no attributes."""
        release, origins = edits.apply(self.baskets), edits.origins(self.baskets)
        if self.items is self.baskets:
            return replace(Lines.of(release, self._attributes_of(origins, None)), room=self._room_after(edits))
        origins, new_key = self.keys_after(edits)
        if self.times is not None:
            return self._edited_in_order(edits, release, origins)
        kept, keys = self._remaining(edits)
        added = edits.invented
        new_rows = np.flatnonzero(origins < 0)[edits.new_rows.owners]
        keys = np.concatenate([new_key[keys], new_key[added[:, 0]], new_rows])
        models = np.concatenate([kept, self._examples(np.concatenate([added[:, 1], edits.new_rows.indices]))])
        order = np.argsort(keys, kind="stable")
        models, is_old = models[order], keys[order] == new_key[self.keys_of(models[order])]
        return Lines(
            release,
            Sets(offsets(np.bincount(keys, minlength=len(origins))), self.items.indices[models]),
            self.names,
            None if self.left_out is None else self.left_out[models],
            None if self.labels is None else self.labels._replace(codes=self.labels.codes[models]),
            self._attributes_of(origins, lambda blank: blank[models] & is_old),
            None if self.locked is None else self.locked[models] & is_old,
            values=self.values and self.values.take(models),
            room=self._room_after(edits),
        )

    def _edited_in_order(self, edits: Edits, release: Baskets, origins: Ints) -> "Lines":
        """No line of ordered data leaves its key, so only the edited keys need be looked at."""
        removed, times = self._step_fates(edits)
        left = self._left(removed, origins)
        kept = left.indices
        return replace(
            self,
            baskets=release,
            items=Sets(left.indptr, self.items.indices[kept]),
            labels=self.labels and self.labels._replace(codes=self.labels.codes[kept]),
            attributes=self._attributes_of(origins, lambda blank: blank[kept]),
            values=self.values and self.values.take(kept),
            times=times[kept],
            left_out=None if self.left_out is None else self.left_out[kept],
            locked=None if self.locked is None else self.locked[kept],
        )

    def _left(self, removed: Mask, origins: Ints) -> Sets:
        return Sets(self.items.indptr, np.arange(len(removed), dtype=np.int32)).where(~removed).take(origins)

    def survivors(self, edits: Edits) -> Ints:
        """In ordered data, the line that each line of the release was."""
        return self._left(self._step_fates(edits)[0], self.keys_after(edits)[0]).indices

    def refined(self, ranks: Ints) -> "Lines":
        """With each step parted by its lines' `ranks`."""
        assert self.times is not None
        times = np.unique(pair_keys(self.times.clip(0), ranks), return_inverse=True)[1]
        return replace(self, times=np.where(self.times < 0, -1, times).astype(np.int32))

    def _step_fates(self, edits: Edits) -> tuple[Mask, Ints]:
        """Marks the lines of ordered data that go, and gives each line's time in the release."""
        assert self.times is not None
        rows, times, removed = edits.touched_rows, self.times.copy(), np.zeros(len(self.times), np.bool_)
        lines = spans(self.items.indptr[rows], self.items.lengths[rows])
        if self.left_out is not None:
            lines, removed = lines[self.left_out[lines] < 0], among(self.left_out, edits.withheld)
        owners = self.keys_of(lines)
        removed[lines] = edits.deletes(owners, times[lines], self.items.indices[lines])
        times[lines] = edits.steps.shifted(owners, times[lines])
        return removed, times

    def fates(self, edits: Edits) -> tuple[Mask, Mask]:
        """Marks the lines that the edits remove, and those that they move."""
        if self.times is not None:
            gone, times = self._step_fates(edits)
            return gone, (times != self.times) & ~gone
        kept, keys = self._remaining(edits)
        removed, moved = np.ones(len(self.items.indices), np.bool_), np.zeros(len(self.items.indices), np.bool_)
        removed[kept], moved[kept] = False, keys != self.items.owners[kept]
        return removed, moved

    def _room_after(self, edits: Edits) -> Callable[[], Room] | None:
        """The slots of the lines that went are not counted as free."""
        before = self.room

        def room() -> Room:
            assert before is not None
            free, needs = before()
            taken = np.bincount(edits.added[:, 0], needs[edits.added[:, 1]], len(free)).astype(np.int64)
            return Room(np.append(free - taken, 0)[edits.origins(self.baskets)], needs)

        return before and room

    def keys_after(self, edits: Edits) -> tuple[Ints, Ints]:
        """The key that each key of the release had, or -1 for a new basket; and the key that each has there.

        A basket that is emptied comes after the others. It is no key at all if the lines are the baskets' own.
        """
        origins, is_basket = edits.origins(self.baskets), np.zeros(len(self.items), np.bool_)
        is_basket[origins[origins >= 0]] = True
        origins = np.concatenate([origins, np.flatnonzero(~is_basket)])
        new_key = np.empty(len(self.items), np.int64)
        new_key[origins[origins >= 0]] = np.flatnonzero(origins >= 0)
        return origins, new_key

    def with_attributes(self, attributes: Mapping[str, Attribute]) -> "Lines":
        return replace(self, attributes={**self.attributes, **attributes})

    def _remaining(self, edits: Edits) -> tuple[Ints, Ints]:
        """The lines that are not removed, and the key that each then has."""
        keys, moves = self.items.owners, edits.moves[np.lexsort(edits.moves[:, 1::-1].T)]
        cells, leaving = pair_keys(keys, self.items.indices), pair_keys(moves[:, 0], moves[:, 1])
        mined = True if self.left_out is None else self.left_out < 0
        moved = among(cells, leaving) & mined
        keys[moved] = moves[np.searchsorted(leaving, cells[moved]), 2]
        removed = among(cells, pair_keys(*edits.removed.T)) & mined & ~moved
        if self.left_out is not None:
            removed |= among(self.left_out, edits.withheld)
        return np.flatnonzero(~removed), keys[~removed]

    def _examples(self, items: Ints) -> Ints:
        """The first mined line of each of these items."""
        mined = np.arange(len(self.items.indices)) if self.left_out is None else np.flatnonzero(self.left_out < 0)
        first = np.zeros(len(self.names), np.int64)
        if len(items):
            first[self.items.indices[mined[::-1]]] = mined[::-1]
        return first[items]

    def _attributes_of(self, origins: Ints, carry: Callable[[Mask], Mask] | None) -> dict[str, Attribute]:
        return {
            asked: each._replace(
                codes=np.where(origins < 0, -1, each.codes[origins]),
                blank=carry(each.blank) if carry and each.blank is not None else None,
            )
            for asked, each in self.attributes.items()
        }
