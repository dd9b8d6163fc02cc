"""Views: the ways in which a recipient can turn lines into baskets. This is the one place where they combine."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.model.arrays import Ints, Mask, distinct, pair_keys, pairs_of
from unmine.model.assemble import gather_baskets
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines, LineSource
from unmine.model.pattern import Family, Merger, Order, Pattern
from unmine.model.sequences import Sequences
from unmine.model.spelling import caseless, merged_name, merged_names

MAX_LABELLINGS = 10_000
"""The ways to write one secret in labels."""
WHOLE = ""
"""The name of the one group of a view that has no `within`."""


@dataclass(frozen=True)
class View:
    """Which lines, under which item names, grouped by what. With no field set, it is how the user reads the data."""

    all_rows: bool = False
    """The left-out lines count too."""
    by_label: bool = False
    merged: bool = False
    """Names that differ only in spelling are one item."""
    families: Merger = ()
    basket: str | None = None
    """The attribute whose values are the baskets, in place of the key."""
    within: str | None = None
    """The attribute whose groups are mined apart."""
    scope: str | None = None
    """The attribute that marks its lines, if it has only a part of a feed: the new baskets, or this release."""
    title: str = field(default="", compare=False)
    """In words, all but `within`."""
    column: str = field(default="", compare=False)
    """The data's own name for `within`."""

    @property
    def is_plain(self) -> bool:
        return self == PLAIN

    @property
    def whole(self) -> "View":
        """The same view, not split into groups."""
        return replace(self, within=None, column="")

    def describe(self, group: str | None = None) -> str:
        """In words: the view, or one of its groups."""
        part = self.column and (f"each {self.column}" if group is None else f"{self.column} {group}")
        return ", ".join(filter(None, (part, self.title)))


PLAIN = View()


class Phrase(NamedTuple):
    """A secret in the item names of one view."""

    secret: int
    """Its position among the secrets."""
    items: tuple[str, ...]
    antecedent: tuple[str, ...]
    order: Order | None = None

    @property
    def consequent(self) -> tuple[str, ...]:
        return tuple(name for name in self.items if name not in self.antecedent)


class Groupings(NamedTuple):
    """Attributes by which a recipient may regroup: those that the user names, and others that the release offers."""

    within: Sequence[str] = ()
    also_basket: Sequence[str] = ()
    offered_within: Sequence[str] = ()
    offered_baskets: Sequence[str] = ()
    faults: Sequence[str] = ()
    """Why a column that looks like a customer, a store or a date could not be offered."""
    scopes: Sequence[str] = ()
    """The parts of a feed that a recipient has by themselves."""

    @property
    def named(self) -> "Groupings":
        return Groupings(self.within, self.also_basket, scopes=self.scopes)

    @property
    def columns(self) -> dict[str, str]:
        """Each, with the option that names its kind."""
        parts = dict.fromkeys((*self.within, *self.offered_within), "within")
        return parts | dict.fromkeys((*self.also_basket, *self.offered_baskets), "also_basket")

    @property
    def month(self) -> str | None:
        """The months that the release offers."""
        return next((each for each in self.offered_within if each.endswith(":month")), None)

    def among(self, columns: Collection[str]) -> "Groupings":
        """Less those whose column a release lacks."""
        kinds = ("within", "also_basket", "offered_within", "offered_baskets")
        return self._replace(**{kind: [each for each in getattr(self, kind) if each in columns] for kind in kinds})

    def combinations(self, names: Mapping[str, str]) -> list[tuple[str | None, str | None]]:
        """Each `basket` and `within`. Only those that the user names are crossed. `names` are the data's own."""
        crossed = product((None, *self.also_basket), (None, *self.within))
        offered = [*((None, each) for each in self.offered_within), *((each, None) for each in self.offered_baskets)]
        found: dict[tuple[str | None, ...], tuple[str | None, str | None]] = {}
        for pair in (*crossed, *offered):
            found.setdefault(tuple(each and names[each] for each in pair), pair)
        return list(found.values())


Views = dict[View, list[Phrase]]
"""The views of a job, the plain one first, each with the secrets that must be checked in it."""


def combine_views(
    lines: LineSource,
    secrets: Sequence[Pattern],
    names: Sequence[str],
    groupings: Groupings,
) -> Views:
    """Every choice of rows, with every naming of the items, every grouping, and at most one `within`, in each scope."""
    namings = list(_namings(lines, secrets, names))
    for merger in dict.fromkeys(each for secret in secrets for each in secret.mergers):
        for naming, phrases in [each for each in namings if not each[0].families]:
            own = (each for each in phrases if merger in secrets[each.secret].mergers)
            merged = (_in_families(each, [names[item] for item in secrets[each.secret].items], merger) for each in own)
            if found := list(dict.fromkeys(merged)):
                namings.append((_with_families(naming, merger), found))
    return _crossed(lines, namings, groupings)


def every_view(lines: LineSource, groupings: Groupings, mergers: Sequence[Merger]) -> list[View]:
    """The same for a policy, which may be about any item."""
    namings, labels = [], {label for each in lines.labels_by_item.values() for label in each}
    for view, names in ((PLAIN, lines.names), (_labelled(lines), sorted(labels)))[: 1 + bool(lines.label_column)]:
        varied = len(set(merged_names(tuple(names)))) < len(names)
        namings += [view, *[replace(view, merged=True, title=_joined(view.title, "spellings merged"))] * varied]
    return list(_crossed(lines, [(_with_families(view, each), []) for each in mergers for view in namings], groupings))


def _joined(*titles: str | None) -> str:
    return " and ".join(filter(None, titles))


def _labelled(lines: LineSource) -> View:
    return View(by_label=True, title=f"items by {lines.label_column}")


def _with_families(view: View, merger: Merger) -> View:
    return replace(view, families=merger, title=_joined(view.title, *(f"{each.name} as one item" for each in merger)))


def _in_families(phrase: Phrase, items: Sequence[str], merger: Merger) -> Phrase:
    """`items` are the dataset's own names for the phrase's."""
    new = {
        name: next((each.name for each in merger if item in each.members), name)
        for name, item in zip(phrase.items, items, strict=True)
    }
    return phrase._replace(
        items=tuple(new[n] for n in phrase.items), antecedent=tuple(new[n] for n in phrase.antecedent)
    )


def _crossed(lines: LineSource, namings: Sequence[tuple[View, list[Phrase]]], groupings: Groupings) -> Views:
    columns, views = lines.columns, {}
    for scope, (basket, part), (naming, phrases), all_rows in product(
        (None, *groupings.scopes), groupings.combinations(columns), namings, (False, True)[: 1 + lines.has_left_out]
    ):
        title = _joined(basket and f"baskets by {columns[basket]}", "all rows" * all_rows, naming.title)
        column, title = columns[part] if part else "", ", ".join(filter(None, (title, scope and f"in {scope}")))
        view = replace(naming, all_rows=all_rows, basket=basket, within=part, scope=scope, title=title, column=column)
        views[view] = phrases
    return views


def _namings(
    lines: LineSource, secrets: Sequence[Pattern], names: Sequence[str]
) -> Iterator[tuple[View, list[Phrase]]]:
    own = [
        Phrase(index, tuple(names[i] for i in each.items), tuple(names[i] for i in each.antecedent), each.order)
        for index, each in enumerate(secrets)
    ]
    yield PLAIN, own
    yield from _merged(PLAIN, own, (*lines.names, *sorted({*names} - {*lines.names})))
    if lines.label_column:
        labels = lines.labels_by_item
        labelled = [each for phrase in own for each in _rewritten(phrase, [labels.get(n, ()) for n in phrase.items])]
        view = _labelled(lines)
        yield view, labelled
        yield from _merged(view, labelled, tuple(sorted({label for each in labels.values() for label in each})))


def _merged(view: View, phrases: list[Phrase], names: tuple[str, ...]) -> Iterator[tuple[View, list[Phrase]]]:
    """The view with spellings merged, for the secrets whose items have others; nothing if none has."""
    merged = merged_names(names)
    spellings = Counter(merged)
    varied = [phrase for phrase in phrases if any(spellings[merged_name(name)] > 1 for name in phrase.items)]
    found = [each for phrase in varied for each in _rewritten(phrase, [[merged_name(n)] for n in phrase.items])]
    if found:
        wanted = {name for phrase in found for name in phrase.items}
        cases = Counter((key, caseless(name)) for key, name in zip(merged, names, strict=True) if key in wanted)
        reasons = {"letter case ignored": max(cases.values()) > 1, "codes read as numbers": len(cases) > len(wanted)}
        title = _joined(view.title, *(text for text, holds in reasons.items() if holds))
        yield replace(view, merged=True, title=title), list(dict.fromkeys(found))


def _rewritten(phrase: Phrase, choices: Sequence[Sequence[str]]) -> Iterator[Phrase]:
    """With each choice of other names. One in which two of its items look the same is another pattern."""
    if math.prod(map(len, choices)) > MAX_LABELLINGS:
        raise InputError(f"The items {', '.join(phrase.items)} have too many labels. Is --label right?", "label")
    for items in product(*choices):
        if len(set(items)) == len(items):
            left = tuple(new for old, new in zip(phrase.items, items, strict=True) if old in phrase.antecedent)
            yield phrase._replace(items=items, antecedent=left)


@dataclass(frozen=True, eq=False)
class Scan:
    """Some lines as the baskets of one view, and the way back."""

    lines: Lines
    view: View
    like: "Scan | None" = None
    """A scan of the same lines in `view.whole`, whose baskets may be this one's too."""

    @property
    def baskets(self) -> Baskets:
        return self._gathered[0]

    @property
    def basket_of_key(self) -> Ints:
        """-1 for a key that is outside the view."""
        return self._gathered[1]

    @property
    def group_names(self) -> Sequence[str]:
        return (WHOLE,) if self.view.within is None else self.lines.attributes[self.view.within].values

    @cached_property
    def groups(self) -> Ints:
        """Each basket's position in `group_names`."""
        return self.codes_of(self.view.within)

    def codes_of(self, attribute: str | None) -> Ints:
        """Each basket's value of an attribute, or 0 if none is named."""
        codes = np.zeros(len(self.baskets), np.int32)
        if attribute is not None:
            keys = np.flatnonzero(self.basket_of_key >= 0)
            codes[self.basket_of_key[keys]] = self.lines.attributes[attribute].codes[keys]
        return codes

    @property
    def placed(self) -> tuple[Ints, Ints]:
        """Each line's basket, or -1 if it is outside the view; and its item there."""
        (codes, names), rows = self._naming, np.repeat(self.basket_of_key.astype(np.int32), self.lines.items.lengths)
        return rows if self._inside is None else np.where(self._inside, rows, -1), self.baskets.items_named(names)[
            codes
        ]

    @cached_property
    def sequences(self) -> Sequences:
        """The baskets of ordered data, in order."""
        if self.baskets is self.lines.baskets or self.lines.times is None:
            return self.lines.sequences
        rows, items = self.placed
        return Sequences.gather(rows, self.lines.times, items, len(self.baskets), self.baskets.names)

    def lines_with(self, items: Ints) -> tuple[Ints, Ints]:
        """The lines in the view that have one of these of its items, and the item of each."""
        codes, names = self._naming
        item_of = self.baskets.items_named(names)
        chosen = np.isin(item_of, items[items >= 0])[codes]
        found = np.flatnonzero(chosen if self._inside is None else chosen & self._inside)
        return found, item_of[codes[found]]

    def items_of(self, term: Family) -> Ints:
        """The view's items that a term matches: itself if it is one here, and otherwise those of its members."""
        return distinct(self._meanings(term)[:, 0])

    def origins(self, term: Family) -> Ints:
        """For each of the view's items, the commonest mined item of the term that counts as it, or -1."""
        pairs, counts = self._meanings(term), self.lines.baskets.item_counts
        pairs = pairs[pairs[:, 1] < len(counts)]
        pairs, found = pairs[np.argsort(counts[pairs[:, 1]], kind="stable")], np.full(len(self.baskets.names), -1)
        found[pairs[:, 0]] = pairs[:, 1]
        return found

    def _meanings(self, term: Family) -> Ints:
        """Pairs of the view's item and the dataset's, for the lines of a term."""
        (codes, names), families, items = self._naming, self.view.families, self.lines.items.indices
        wanted = np.array([name in term.members for name in self.lines.names], np.bool_)
        wanted &= self._family == (families.index(term) if term in families else -1)
        found = np.flatnonzero(wanted[items] if self._inside is None else wanted[items] & self._inside)
        pairs = pairs_of(distinct(pair_keys(self.baskets.items_named(names)[codes[found]], items[found])))
        return pairs[pairs[:, 0] >= 0]

    @cached_property
    def _family(self) -> Ints:
        """For each of the dataset's items, its place among the view's families, or -1."""
        places = np.full(len(self.lines.names), -1, np.int32)
        for place, family in reversed(list(enumerate(self.view.families))):
            places[np.array([name in family.members for name in self.lines.names], np.bool_)] = place
        return places

    @cached_property
    def added_as(self) -> Ints:
        """The view's item that an added line of each of the dataset's items would count as, or -1."""
        names = self.lines.names
        if self.view.by_label:
            names = [self.lines.labels_by_item.get(name, [""])[0] for name in names]
        own = self.baskets.items_named(merged_names(tuple(names)) if self.view.merged else names)
        families = self.baskets.items_named([*(each.name for each in self.view.families), ""])
        return np.where(self._family < 0, own, families[self._family])

    @cached_property
    def _naming(self) -> tuple[Ints, Sequence[str]]:
        labels = self.lines.labels if self.view.by_label else None
        codes, names = (labels.codes, labels.values) if labels else (self.lines.items.indices, self.lines.names)
        names = merged_names(tuple(names)) if self.view.merged else names
        if not self.view.families:
            return codes, names
        family = self._family[self.lines.items.indices]
        return np.where(family < 0, codes, len(names) + family), [*names, *(each.name for each in self.view.families)]

    @cached_property
    def _inside(self) -> Mask | None:
        """Marks the lines in the view, unless all are."""
        lines, masks = self.lines, []
        if lines.left_out is not None and not self.view.all_rows:
            masks.append(lines.left_out < 0)
        for attribute in (
            lines.attributes[name] for name in (self.view.basket, self.view.within, self.view.scope) if name
        ):
            if (attribute.codes < 0).any():
                masks.append(np.repeat(attribute.codes >= 0, lines.items.lengths))
            if attribute.blank is not None:
                masks.append(~attribute.blank)
        return np.logical_and.reduce(masks) if masks else None

    @cached_property
    def _gathered(self) -> tuple[Baskets, Ints]:
        lines, view, keys = self.lines, self.view, np.arange(len(self.lines.items), dtype=np.int32)
        whole_keys = not view.within or not ((column := lines.attributes[view.within]).codes < 0).any()
        whole_keys = whole_keys and (not view.within or column.blank is None)
        if self.like and whole_keys and not view.basket:
            return self.like._gathered
        if view.whole.is_plain and whole_keys:
            return lines.baskets, np.where(keys < len(lines.baskets), keys, -1)
        if view.scope and whole_keys and replace(view.whole, scope=None).is_plain:
            scope = lines.attributes[view.scope]
            if scope.blank is None:  # Whole baskets of the plain view, which need not be gathered again.
                chosen = (scope.codes >= 0) & (keys < len(lines.baskets))
                return lines.baskets.select(np.flatnonzero(chosen)), np.where(chosen, np.cumsum(chosen) - 1, -1)
        owners = keys
        if view.basket is not None:  # A customer's lines in two groups are a basket in each.
            parts = [lines.attributes[name].codes for name in (view.basket, view.within or view.basket)]
            owners = np.unique(pair_keys(*parts), return_inverse=True)[1].astype(np.int32)
        (codes, names), inside = self._naming, slice(None) if self._inside is None else self._inside
        baskets, used = gather_baskets(np.repeat(owners, lines.items.lengths)[inside], codes[inside], names, len(keys))
        basket_of_owner = np.full(len(keys), -1, np.int32)
        basket_of_owner[used] = np.arange(len(used))
        return baskets, basket_of_owner[owners]


def scans_of(lines: Lines, views: Iterable[View]) -> Iterator[list[Scan]]:
    """Scans of the views. Those that differ only in `within` come together, and share their baskets."""
    by_whole: dict[View, list[View]] = {}
    for view in views:
        by_whole.setdefault(view.whole, []).append(view)
    for whole, own in by_whole.items():
        like = Scan(lines, whole)
        yield [Scan(lines, view, like) for view in own]
