"""Which baskets are the same in the data and in the releases. There is no ledger: it is worked out from the files."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from unmine.errors import InputError
from unmine.io.feed.alignment import align, overlap, unique_in_both
from unmine.io.feed.part import Part, shared_columns
from unmine.model.arrays import Floats, Ints, Mask, Words, among, distinct, pair_keys
from unmine.model.spelling import merged_name

_FEWEST = 10
"""So many baskets can look like others by chance, and prove nothing."""
_MOST_EMPTIED_LAST = 3
"""More baskets in a row than this were not all emptied at the very end of a release."""
_LAST_NUMBER = re.compile(r"(\d{1,15})\D*$")


@dataclass(frozen=True, eq=False)
class History:
    """Each unit of each file has a number, the same wherever it recurs. Those that were sent come first."""

    data: Part
    sent: Sequence[Part]
    own: Ints
    """The numbers of the data's units."""
    numbers: Sequence[Ints]
    """Those of each release's."""
    size: int
    """The units that were sent."""

    @staticmethod
    def of(data: Part, sent: Sequence[Part]) -> "History":
        *numbers, own = _by_key([*sent, data]) if data.is_keyed else _by_order([*sent, data])
        history = History(data, sent, own, numbers, int(np.concatenate(numbers).max()) + 1)
        if not data.dataset.options.as_read:
            history.check_recognised()
            history.check_keys_not_reused()
        return history

    @property
    def is_sent(self) -> Mask:
        """For each unit of the data."""
        return self.own < self.size

    @cached_property
    def ranked(self) -> list[tuple[Part, Ints]]:
        """The releases and their numbers. A basket goes out again as the first of these has it."""
        own = np.sort(self.own)
        ranks = [(int(among(each, own).sum()), len(each), place) for place, each in enumerate(self.numbers)]
        return [(self.sent[place], self.numbers[place]) for *_, place in sorted(ranks, reverse=True)]

    @cached_property
    def resent(self) -> list[tuple[Part, Ints, Ints]]:
        """The releases from which the data's sent units are copied: each, its units, and those of the data."""
        wanted, found = np.full(self.size, -1), []
        wanted[self.own[self.is_sent]] = np.flatnonzero(self.is_sent)
        for part, numbers in self.ranked:
            if len(units := np.flatnonzero(wanted[numbers] >= 0)):
                found.append((part, units, wanted[numbers[units]]))
                wanted[numbers] = -1
        return found

    def cells(self, ignored: Collection[str] = ()) -> tuple[Ints, Ints]:
        """The `pair_keys` of each resent unit's items: as the data has them, and as they were sent."""
        ids: dict[str, int] = {}

        def cells_of(part: Part, units: Ints) -> Ints:
            baskets = part.dataset.baskets
            items = [-1 if merged_name(name) in ignored else ids.setdefault(name, len(ids)) for name in baskets.names]
            keys = pair_keys(units[part.unit_of_basket][baskets.owners], np.array(items)[baskets.indices])
            return keys[keys >= 0]

        sent = [np.empty(0, np.int64)]
        for part, theirs, ours in self.resent:
            units = np.full(len(part), -1)
            units[theirs] = ours
            sent.append(cells_of(part, units))
        own = cells_of(self.data, np.where(self.is_sent, np.arange(len(self.own)), -1))
        return np.sort(own), np.sort(np.concatenate(sent))

    def corrected(self, secret_items: Collection[str]) -> int:
        """The sent baskets whose other items differ in the data. The items are given by their merged names."""
        return len(distinct(np.setxor1d(*self.cells(secret_items), assume_unique=True) >> 32))

    def altered(self) -> dict[str, int]:
        """By release: how many of its baskets the data has too, but with some other cell."""
        found = {}
        for part, theirs, ours in self.resent:
            columns = shared_columns(self.data.dataset, part)
            now, was = self.data.fingerprints([*columns]), part.fingerprints([*columns.values()])
            found[part.title] = int(np.count_nonzero(now[ours] != was[theirs]))
        return {title: count for title, count in found.items() if count}

    def emptied(self, secret_items: Collection[str], kept: Collection[str]) -> Mask:
        """Marks the data's units that an earlier release may have emptied.

        Such a basket has only the secrets' items, and would name them if it came late. It is new only if it stands
        beyond all that were sent, in the file's order or in that of the keys, and not just next to them.
        One with a `kept` item may be next to them. Among them it is suspect, as the item may not have been kept then.
        """
        baskets, suspect = self.data.dataset.baskets, np.zeros(len(self.own), np.bool_)
        innocent = np.array([merged_name(name) not in secret_items for name in baskets.names])
        suspect[self.data.unit_of_basket] = baskets.sums(innocent[baskets.indices]) == 0
        suspect &= ~self.is_sent & self.is_sent.any()
        new = ~self.is_sent & ~suspect
        has_kept = baskets.sums(np.array([name in kept for name in baskets.names])[baskets.indices]) > 0
        new[self.data.unit_of_basket[has_kept]] = True
        position = np.arange(len(self.own), dtype=np.float64)
        for age in (position, -position, *self._key_numbers()) if suspect.any() else ():
            beyond = age > age[self.is_sent].max()
            next_to_sent = suspect & beyond & (age < age[new & beyond].min(initial=np.inf))
            suspect &= ~beyond | (next_to_sent & (next_to_sent.sum() <= _MOST_EMPTIED_LAST))
        return suspect

    def _key_numbers(self) -> list[Floats]:
        found = map(_LAST_NUMBER.search, self.data.keys if self.data.is_keyed else ())
        return [np.array([float(each[1]) if each else -1 for each in found])] * self.data.is_keyed

    def check_recognised(self) -> None:
        """Stop if baskets that pass for new are old ones under other keys, or in another order."""
        numbers = np.concatenate([each[part.unit_of_basket] for part, each in self.ranked])
        old = np.concatenate([part.contents for part, _ in self.ranked])[np.unique(numbers, return_index=True)[1]]
        new = self.data.contents[~self.is_sent[self.data.unit_of_basket]]
        counts, again = np.unique(old, return_counts=True)[1], len(unique_in_both(old, new)[0])
        by_chance = len(new) * 2 * np.count_nonzero(counts == 2) / len(old)  # Good and Turing's estimate.
        if again > 2 * by_chance + _FEWEST and _FEWEST * again > min(len(new), int(np.sum(counts == 1))):
            fault = "have other keys. Export them with the keys that were sent"
            if not self.data.is_keyed:
                fault = "are in another order, and there is no key. Keep the order, or export only the new baskets"
            raise InputError(
                f"{self.data.title}: {again:,} baskets seem to have been sent already, but {fault}. "
                "If they really are new, pass --as-read.",
                "sent",
            )

    def check_keys_not_reused(self) -> None:
        """Stop if the data's keys start afresh, since each new basket would give way to an old one."""
        if not self.data.is_keyed or self.is_sent.sum() < _FEWEST:
            return
        own, sent = self.cells()
        units, held = sent >> 32, among(sent, own)
        unlike = np.count_nonzero(2 * np.bincount(units, held) < np.bincount(units))
        if 2 * unlike > self.is_sent.sum() and 4 * unlike > len(self.own):
            raise InputError(
                f"{self.data.title}: {unlike:,} baskets have the key of one that was sent, but other items. If the "
                "keys start afresh, add the date to --basket. If these are corrections, pass --as-read.",
                "sent",
            )


def _by_key(parts: Sequence[Part]) -> list[Ints]:
    known: dict[str, int] = {}
    return [np.array([known.setdefault(key, len(known)) for key in part.keys], np.int64) for part in parts]


def _by_order(parts: Sequence[Part]) -> list[Ints]:
    """Each file is aligned with the baskets of all before it."""
    hashes: Words = np.empty(0, np.uint64)
    homes, found = np.empty((0, 2), np.int64), []

    @cache
    def items(place: int, basket: int) -> frozenset[str]:
        baskets = parts[place].dataset.baskets
        return frozenset(baskets.names[item] for item in baskets[basket].tolist())

    for place, part in enumerate(parts):

        def likeness(old: int, new: int, place: int = place, homes: Ints = homes) -> float:
            one, other = items(*homes[old].tolist()), items(place, new)
            return len(one & other) / len(one | other)

        def holds(old: int, new: int, place: int = place, homes: Ints = homes) -> bool:
            return items(*homes[old].tolist()) <= items(place, new)

        numbers = align(hashes, part.contents, likeness) if place else np.full(len(part), -1)
        if place and (numbers < 0).all():
            numbers = overlap(len(hashes), len(part), holds, likeness)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = len(hashes) + np.arange(len(new))
        hashes = np.append(hashes, part.contents[new])
        homes = np.concatenate([homes, np.column_stack([np.full(len(new), place), new])])
        found.append(numbers)
    return found
