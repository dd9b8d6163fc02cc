"""The lines of several files as one `Lines`, in which a line that recurs counts once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.io.feed.part import Part
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, offsets, pair_keys, pairs_of
from unmine.model.assemble import gather_baskets
from unmine.model.lines import NEW, RELEASE, Attribute, Labels, Lines, Room
from unmine.model.values import Values

_NOT_IN_DATA = np.iinfo(np.int32).max
"""The id of a left-out line that was sent. No edit names it."""


class Source(NamedTuple):
    """A file, and the number of each of its units. Those that it is not to give have -1."""

    part: Part
    numbers: Ints
    is_sent: bool
    times: Ints | None = None
    """In ordered data, each of its own ranks in time among those of all the files."""


class Piece(NamedTuple):
    """What one file gives."""

    source: Source
    lines: Lines
    numbers: Ints
    """Of each key."""
    first: Mask
    """Marks the keys that no earlier piece has."""
    taken: Mask
    """Marks the lines of those, and any line that the earlier pieces lack under the same key."""


def pieces_of(sources: Iterable[Source], columns: Mapping[str, str], size: int) -> list[Piece]:
    """For the sources that give anything. A view's column that a release lacks was not sent, and is passed over."""
    seen, known, pieces = np.zeros(size + 1, np.bool_), np.empty(0, np.int64), []
    kinds: dict[tuple[str, str, int], int] = {}
    events = np.empty(0, np.int64)
    for source in sources:
        dataset = source.part.dataset
        lines = source.part.lines(
            {text: each for text, each in columns.items() if dataset.releases(text) or not source.is_sent}
        )
        numbers, own = np.append(source.numbers, -1)[source.part.units_of(lines)], _kinds(lines, kinds)
        if source.times is not None:  # The same item at another time is another line.
            lines = replace(lines, times=(times := np.append(source.times, np.int32(-1))[lines.times]))
            keys = pair_keys(own, times + 1)
            events = np.append(events, np.setdiff1d(keys, events))
            own = (order := np.argsort(events))[np.searchsorted(events[order], keys)]
        cells = pair_keys(numbers[lines.items.owners], own)
        taken = (cells >= 0) & ~among(cells, known)
        if taken.any() or not source.is_sent:
            pieces.append(Piece(source, lines, numbers, (numbers >= 0) & ~seen[numbers], taken))
            known, seen[numbers] = distinct(np.append(known, cells[taken])), True
    return pieces


def _kinds(lines: Lines, known: dict[tuple[str, str, int], int]) -> Ints:
    """A number for each line, which is the same in any file for the same item and label, mined or not."""
    labels = lines.labels or Labels("", np.zeros_like(lines.items.indices), [""])
    keys = pair_keys(lines.items.indices, 2 * labels.codes + ~_mined(lines))
    found = distinct(keys)
    kinds = ((lines.names[item], labels.values[code // 2], code % 2) for item, code in pairs_of(found).tolist())
    return np.array([known.setdefault(kind, len(known)) for kind in kinds], np.int32)[np.searchsorted(found, keys)]


def _mined(lines: Lines) -> Mask:
    return np.ones(len(lines.items.indices), np.bool_) if lines.left_out is None else lines.left_out < 0


@dataclass(frozen=True, eq=False)
class Union:
    pieces: Sequence[Piece]
    names: Sequence[str]
    """The items of all the files, so that ids do not depend on which lines are taken."""
    released: Mask
    """Marks the numbers that are in this release."""
    sent: int
    """The numbers under this were sent."""

    @cached_property
    def _numbers(self) -> Ints:
        """Of each line, piece by piece."""
        return np.concatenate([each.numbers[each.lines.items.owners[each.taken]] for each in self.pieces])

    @cached_property
    def _is_mined(self) -> Mask:
        return np.concatenate([_mined(each.lines)[each.taken] for each in self.pieces])

    @cached_property
    def numbers(self) -> Ints:
        """Of each key of the `lines`."""
        baskets = distinct(self._numbers[self._is_mined])
        return np.append(baskets, np.setdiff1d(self._numbers[~self._is_mined], baskets))

    @cached_property
    def _key_of(self) -> Ints:
        keys = np.full(len(self.released) + 1, -1, np.int32)
        keys[self.numbers] = np.arange(len(self.numbers))
        return keys

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self._key_of[self._numbers], kind="stable")

    def _by_line(self, values: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([each[piece.taken] for each, piece in zip(values, self.pieces, strict=True)])[self._order]

    def _by_key(self, values: Iterable[Ints], missing: int = -1) -> Ints:
        found = np.full(len(self.numbers) + 1, missing, np.int32)
        for each, piece in zip(values, self.pieces, strict=True):
            found[self._key_of[piece.numbers[piece.first]]] = each[piece.first]
        return found[:-1]

    @cached_property
    def lines(self) -> Lines:
        parts, size = [each.lines for each in self.pieces], len(self.numbers)
        names = list(dict.fromkeys([*self.names, *(name for each in parts for name in each.names)]))
        items = self._by_line(_recoded(((each.items.indices, each.names) for each in parts), names))
        keys, mined = self._key_of[self._numbers][self._order], self._is_mined[self._order]
        is_new = self.numbers >= self.sent
        pinned = self._by_line(np.zeros_like(_mined(each)) if each.locked is None else each.locked for each in parts)
        attributes = {text: self._attribute(text) for each in parts for text in each.attributes}
        return Lines(
            gather_baskets(keys[mined], items[mined], names, size)[0].renamed(self.names),
            Sets(offsets(np.bincount(keys, minlength=size)), items),
            names,
            None if mined.all() else self._by_line(map(_left_out, self.pieces)),
            self._labels(),
            attributes | {NEW: _scope(NEW, is_new), RELEASE: self._release()},
            pinned | ~is_new[keys],
            room=self._room if parts[-1].room else None,
            values=self._values(),
            times=None if parts[-1].times is None else self._by_line(np.asarray(each.times) for each in parts),
        )

    def _values(self) -> Values | None:
        """A release may lack their columns, and its lines are then worth nothing that is known."""
        found = [(each.lines.values, np.full(len(each.taken), np.nan)) for each in self.pieces]
        if (own := next(each.lines.values for each in self.pieces if not each.source.is_sent)) is None:
            return None
        amounts = self._by_line(each.amounts if each else blank for each, blank in found)
        units = self._by_line(each.units if each and each.units is not None else blank for each, blank in found)
        return own._replace(amounts=amounts, units=None if own.units is None else units)

    def _release(self) -> Attribute:
        """A line that only another release has under the same key is not in this one."""
        others = self._by_line(~each.first[each.lines.items.owners] for each in self.pieces)
        return _scope(RELEASE, self.released[self.numbers])._replace(blank=others if others.any() else None)

    def _labels(self) -> Labels | None:
        found = [each.lines.labels for each in self.pieces if each.lines.labels]
        if len(found) < len(self.pieces):
            return None
        values = list(dict.fromkeys(value for each in found for value in each.values))
        codes = self._by_line(_recoded(((each.codes, each.values) for each in found), values))
        return Labels(found[0].name, codes, values)

    def _attribute(self, text: str) -> Attribute:
        parts = [each.lines for each in self.pieces]
        found = [each.attributes.get(text, Attribute("", np.full(len(each.items), -1), ())) for each in parts]
        values = sorted({value for each in found for value in each.values})
        blank = self._by_line(
            np.zeros(len(lines.items.indices), np.bool_) if each.blank is None else each.blank
            for each, lines in zip(found, parts, strict=True)
        )
        codes = self._by_key(_recoded(((each.codes, each.values) for each in found), values))
        return Attribute(max(each.name for each in found), codes, values, blank if blank.any() else None)

    def _room(self) -> Room:
        """Only the data's own baskets, which are the last piece, can take a line."""
        last, size = self.pieces[-1], len(self.lines.baskets)
        assert last.lines.room
        own, free, needs = last.lines.room(), np.zeros(size + 1, np.int64), np.ones(len(self.names), np.int64)
        free[self._key_of[last.numbers]] = own.free
        needs[self.lines.baskets.items_named(last.lines.baskets.names)] = own.needs
        return Room(free[:-1], needs)


def _scope(name: str, inside: Mask) -> Attribute:
    return Attribute(name, np.where(inside, 0, -1), [name])


def _left_out(piece: Piece) -> Ints:
    own = None if piece.source.is_sent else piece.lines.left_out
    return np.where(_mined(piece.lines), -1, _NOT_IN_DATA) if own is None else own


def _recoded(columns: Iterable[tuple[Ints, Sequence[str]]], into: Sequence[str]) -> Iterator[Ints]:
    """Each column's codes, as positions in `into` and not in its own values. -1 stays."""
    places = {value: place for place, value in enumerate(into)}
    for codes, values in columns:
        yield np.array([*map(places.__getitem__, values), -1], np.int32)[codes]
