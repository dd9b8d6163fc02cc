"""The second count, on plain columns of text and the baskets that the reader made of them.

A *sighting* is an item's name in a cell where the reader saw no such item. Most mean nothing: `tea` in `green tea`, or
the code 12 as a quantity. One counts only if it helps to complete a secret in some basket, and if the text around it or
the column as a whole shows that it stands for the item. Any block of whole baskets can be counted on its own.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from unmine.io.second_count.cells import RowReading, TextColumn
from unmine.io.second_count.forms import joined_forms
from unmine.io.second_count.stakes import Stakes
from unmine.io.second_count.tokens import Form, Parts, is_distinctive, may_mention, mentions, parts_of, tokenized
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pair_keys
from unmine.patterns.counting import holders

_MOST_TEXTS = 2000
"""Distinct texts that are taken apart for one question. That is done in Python, unlike the search."""
_MOST_SIGHTINGS = 100_000
_SAMPLE_BASKETS, _SAMPLE_ROWS = 200, 50_000
_CONTROLS = 10
"""Common items that are sought too. In a release they still show that a column follows the baskets."""
_NEARLY_ALL = 0.9
_FEW_NAMES = 3
_SIGMAS = 4
_NUMBER_OR_TIME = re.compile(r"\d+ , \d+|.*\d : \d.*")


class Sighting(NamedTuple):
    item: str
    text: str
    """A cell that holds it."""
    is_new: bool = True
    """Whether the basket lacks the item, as it was read."""


class _Sightings(NamedTuple):
    basket: Ints
    item: Ints
    text: Ints

    def where(self, kept: Mask) -> "_Sightings":
        return _Sightings(*(each[kept] for each in self))


class SecondCount:
    def __init__(self, stakes: Stakes, labels: Mapping[str, str]) -> None:
        self._stakes, self._secrets = stakes, stakes.itemsets
        self.baskets = baskets = stakes.baskets
        self._names = tokenized(baskets.names)
        self._sought = self._phrases(stakes.items)
        self._secret_items = set(stakes.items.tolist())
        self._labels: dict[str, int] = {}
        self._add_labels(baskets.items_named(labels), list(labels.values()))

    def _phrases(self, items: Ints) -> dict[str, int]:
        return {name: item for name, item in zip(self._names.gather(items), items.tolist(), strict=True) if name}

    @cached_property
    def _known(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self._names) if name} | self._sought

    def _add_labels(self, items: Ints, labels: Sequence[str]) -> None:
        for item, label in zip(items.tolist(), tokenized(labels), strict=True):
            if item >= 0 and is_distinctive(label) and label not in self._known:
                self._labels.setdefault(label, item)

    def learn_labels(self, columns: Iterable[TextColumn], rows: RowReading) -> None:
        """If a column names each row's item, another may list the basket by those names."""
        at = _sample(rows.item, self._stakes.items)
        items = rows.item[at]
        for column in columns:
            if _determines(items, codes := column.codes[at]) and _determines(codes, items):
                usual = _usual_values(items, codes)
                self._add_labels(usual >> 32, [column.values[code] for code in usual.astype(np.int32).tolist()])

    def in_names(self) -> Sighting | None:
        """An item that the reader took for a part of another's name, as in `tea;jam` or `T7 tea`."""
        inside = mentions(self._names, self._sought)
        inside = inside.where((self._names.gather(inside.owners) != self._names.gather(inside.indices)).to_numpy())
        suspect = inside.lengths > 0
        for name in np.flatnonzero(suspect)[:_MOST_TEXTS].tolist():  # Usually none is left, and no basket is read.
            suspect[name] = bool(self._joined_in(name, shares_basket=False))
        if not suspect.any():
            return None
        entries = np.flatnonzero(suspect[self.baskets.indices])
        owners = np.searchsorted(self.baskets.indptr, entries, "right") - 1
        _, seen = _sightings(inside, self.baskets.indices[entries], owners)
        shares_basket = np.zeros(len(self._names), np.bool_)
        recurs, around = self.baskets.item_counts > 1, self.baskets.take(seen.basket)
        shares_basket[seen.text[around.sums(recurs[around.indices].astype(np.int64)) > recurs[seen.text]]] = True
        found = self._confirmed(seen, lambda name: self._joined_in(name, shares_basket[name]))
        if len(found.item) and self._are_compounds(distinct(seen.text[~shares_basket[seen.text]]), found):
            found = found.where(~self._is_product(found.text))
            if not self._stakes.exposed_with(found.basket, found.item):
                return None
        return self._first(found, self.baskets.names)

    def _are_compounds(self, alone: Ints, found: _Sightings) -> bool:
        """Whether all were `found` in a name such as `chocolate milk`, which is a list only by always being `alone`."""
        lists = {name: parts for name in alone[:_MOST_TEXTS].tolist() if (parts := self._name_parts(name)).is_list}
        plain = all(each.kinds == "II" and all(map(is_distinctive, each.names)) for each in lists.values())
        # Lists would come in several lengths and orders.
        varied = len(lists) >= _FEW_NAMES or len({frozenset(each.names) for each in lists.values()}) < len(lists)
        return plain and not varied and lists.keys() >= set(found.text.tolist())

    def _is_product(self, names: Ints) -> Mask:
        """Marks those that recur, if other names have spaces too."""
        spaced = np.flatnonzero(self._names.str.contains(r"\pL \pL"))[:_MOST_TEXTS].tolist()
        recurs: Mask = self.baskets.item_counts[names] > 1
        return recurs & any(not self._name_parts(name).is_list for name in spaced)

    def _name_parts(self, name: int) -> Parts:
        return parts_of(self._names[name], self._sought, self._known, is_name=True)

    def _joined_in(self, name: int, shares_basket: bool) -> list[int]:
        """The items that a name stands for, if it is no name of its own."""
        parts = self._name_parts(name)
        items, whole = ([self._known[each] for each in names] for names in (parts.names, parts.whole_fields))
        # A list that the reader did not split has only ids beside it, unlike `chocolate milk`.
        if (parts.is_list and not shares_basket) or parts.form in self._joined_forms:
            return items
        with_ids = len(parts.whole_fields) == 1 and all(re.fullmatch(r"I|0(\W0)*", each) for each in parts.fields)
        return whole if "|" in parts.kinds or with_ids or self._lists_a_secret(whole) else []

    def _lists_a_secret(self, items: list[int]) -> bool:
        return len(items) > 1 and bool(holders(Sets.of([set(items)]), self._secrets).indices.size)

    @cached_property
    def _joined_forms(self) -> set[Form]:
        sample = self.baskets.take(np.arange(min(len(self.baskets), _SAMPLE_BASKETS)))
        names = distinct(sample.indices)[:_MOST_TEXTS].tolist()
        return joined_forms(sample, {name: self._name_parts(name) for name in names})

    def in_column(self, column: TextColumn, rows: RowReading) -> Sighting | None:
        """An item that a column which is not mined gives to a basket, so that it would outlast any edit."""
        labels = (label for label, item in self._labels.items() if item in self._secret_items)
        if not may_mention(column.values, [*self._sought, *labels]):
            return None
        sought = self._phrases(np.argsort(-self.baskets.item_counts, kind="stable")[:_CONTROLS]) | self._sought
        texts, wanted = tokenized(column.values), set(sought.values())
        phrases = {label: item for label, item in self._labels.items() if item in wanted} | sought
        inside = mentions(texts, phrases)
        if strayed := self._strayed(column, texts, rows):
            return strayed
        at = np.flatnonzero((inside.lengths > 0)[column.codes] & (rows.basket >= 0))
        # A column with so many sightings shows what it is in some of the baskets as well as in all.
        every = 1 + len(at) // _MOST_SIGHTINGS
        at = at[(rows.basket[at] % every == 0) | (inside.lengths > 1)[column.codes[at]]]
        places, seen = _sightings(inside, column.codes[at], rows.basket[at])
        own = rows.item[at[places]]
        seen, own = seen.where(seen.item != own), own[seen.item != own]
        if not len(own):
            return None
        known = self._labels | self._known

        def parts(text: int) -> Parts:
            return parts_of(texts[text], phrases, known)

        def listed(text: int) -> list[int]:
            return [known[name] for name in _listed(texts[text], parts(text))]

        described = _describes_own_line(column.codes, (texts != "").to_numpy(), rows.item, inside, seen.text, own)
        # Even in a column that follows from the item, as it does if few baskets differ.
        found = self._confirmed(seen, lambda text: each if self._lists_a_secret(each := listed(text)) else [])
        seen = seen.where(~described)
        if not len(found.item) and len((found := self._completing(seen)).item):
            if _holds_names(list(map(parts, np.flatnonzero(texts != "")[:_MOST_TEXTS].tolist()))):
                found = self._confirmed(seen, lambda text: [known[name] for name in parts(text).names])
            elif not self._follows_baskets(seen):
                found = self._confirmed(seen, listed)
        return self._first(found, column.values)

    def _strayed(self, column: TextColumn, texts: pl.Series, rows: RowReading) -> Sighting | None:
        """In a long file, a line that has no item, and just an item's name in another cell. Its cells have shifted."""
        codes = distinct(column.codes[rows.item < 0]) if (rows.item >= 0).any() else np.empty(0, np.int32)
        for code, text in zip(codes.tolist(), texts.gather(codes), strict=True):
            if text in self._sought and is_distinctive(text):
                return Sighting(self.baskets.names[self._sought[text]], column.values[code])
        return None

    def _follows_baskets(self, seen: _Sightings) -> bool:
        """Whether the baskets hold the items that are sighted in them far more often than chance explains."""
        baskets, keys = self.baskets, distinct(pair_keys(seen.basket, seen.item))
        owners, items = keys >> 32, keys.astype(np.int32)
        held = among(keys, baskets.cells(distinct(owners)))
        chance = np.minimum(baskets.item_counts[items] * baskets.lengths[owners] / len(baskets.indices), 1)
        excess, spread = held.sum() - chance.sum(), np.sqrt((chance * (1 - chance)).sum())
        names = [baskets.names[item] for item in distinct(items[held]).tolist()]
        varied = len(names) >= _FEW_NAMES or any(map(is_distinctive, names))
        return bool(varied and excess > _SIGMAS * spread and 2 * excess > len(keys) - chance.sum())

    def _confirmed(self, seen: _Sightings, items_in: Callable[[int], list[int]]) -> _Sightings:
        """The sightings that complete a secret, among those that `items_in` their text bears out."""
        seen = self._completing(seen)
        texts = list(dict.fromkeys(seen.text[np.argsort(seen.basket, kind="stable")].tolist()))[:_MOST_TEXTS]
        pairs = np.array([(text, item) for text in texts for item in items_in(text)], np.int64).reshape(-1, 2)
        return self._completing(seen.where(among(pair_keys(seen.text, seen.item), np.sort(pair_keys(*pairs.T)))))

    def _completing(self, seen: _Sightings) -> _Sightings:
        """The sightings that are part of a whole secret, with the other sightings and items of their basket."""
        owners, keys = distinct(seen.basket), pair_keys(seen.basket, seen.item)
        if not len(owners):
            return seen
        whole = holders(Sets.from_cells(np.append(self.baskets.cells(owners), keys), owners), self._secrets)
        needed = self._secrets.take(whole.owners)
        return seen.where(among(keys, distinct(pair_keys(owners[whole.indices][needed.owners], needed.indices))))

    def _first(self, found: _Sightings, texts: Sequence[str]) -> Sighting | None:
        if not len(found.item):
            return None
        held = among(pair_keys(found.basket, found.item), self.baskets.cells(distinct(found.basket)))
        at = held.argmin()
        return Sighting(self.baskets.names[found.item[at]], texts[int(found.text[at])], not held[at])


def _sightings(inside: Sets, texts: Ints, baskets: Ints) -> tuple[Ints, _Sightings]:
    """A sighting for each item `inside` each cell's text, after the cell that each comes from."""
    found = inside.take(texts)
    return found.owners, _Sightings(baskets[found.owners], found.indices, texts[found.owners])


def _listed(text: str, parts: Parts) -> list[str]:
    """The items of a cell that lists several between separators. Numbers must be all that it holds."""
    names = parts.whole_fields
    plain = any(map(is_distinctive, names)) or ({*parts.fields} == {"I"} and not _NUMBER_OR_TIME.fullmatch(text))
    return names if len(names) > 1 and plain else []


def _holds_names(cells: list[Parts]) -> bool:
    """Whether most of a column's values are little else than items' names."""
    named = sum(each.is_mostly_items and any(map(is_distinctive, each.names)) for each in cells)
    return 2 * named >= len(cells) and named >= min(2, len(cells))


def _describes_own_line(codes: Ints, filled: Mask, items: Ints, inside: Sets, texts: Ints, own: Ints) -> Mask:
    """Marks the sightings in a category or description of the line's `own` item. That goes when the line goes."""
    lines = _sample(items, distinct(own))
    lines = lines[filled[codes[lines]]]
    codes, items, described = codes[lines], items[lines], np.zeros(len(texts), np.bool_)
    if _determines(items, codes):
        described |= among(pair_keys(own, texts), _usual_values(items, codes))
    if _determines(codes, items):  # A product's name beside its category. A list can be as particular, but names more.
        described |= (inside.lengths[texts] == 1) & (own >= 0)
    return described


def _sample(items: Ints, wanted: Ints) -> Ints:
    """Some of the rows that have an item, among them all that have a `wanted` one."""
    taken = np.isin(items, wanted)
    taken[:: 1 + len(items) // _SAMPLE_ROWS] = True
    return np.flatnonzero(taken & (items >= 0))


def _usual_values(items: Ints, codes: Ints) -> Ints:
    """The `pair_keys` of each item with the value that most of its lines have."""
    pairs, counts = np.unique(pair_keys(items, codes), return_counts=True)
    usual: Ints = pairs[2 * counts > np.bincount(items)[pairs >> 32]]
    return usual


def _determines(first: Ints, second: Ints) -> bool:
    """Whether rows that agree in `first` nearly always agree in `second`. Each is compared with one other."""
    example = np.full(first.max(initial=0) + 1, -1, np.int32)
    example[first] = second
    examples = np.count_nonzero(example >= 0)
    repeats = len(first) - examples
    return bool(repeats and np.count_nonzero(example[first] == second) - examples >= _NEARLY_ALL * repeats)
