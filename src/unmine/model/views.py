"""Views: the ways in which a recipient can turn lines into baskets. This is the one place where they combine."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from unmine.errors import InputError
from unmine.model.lines import LineSource
from unmine.model.pattern import Merger, Order, Pattern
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
    """The view in words, leaving out `within`."""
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
        """The text of each attribute, with the option that names its kind."""
        parts = dict.fromkeys((*self.within, *self.offered_within), "within")
        return parts | dict.fromkeys((*self.also_basket, *self.offered_baskets), "also_basket")

    @property
    def month(self) -> str | None:
        """The months that the release offers."""
        return next((each for each in self.offered_within if each.endswith(":month")), None)

    def among(self, columns: Collection[str]) -> "Groupings":
        """The groupings that use only these columns, which are those that a release has."""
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
    """As `combine_views`, for a policy, which may be about any item."""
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
    """The phrase under each choice of other names, unless two items of a step would look the same."""
    if math.prod(map(len, choices)) > MAX_LABELLINGS:
        raise InputError(f"The items {', '.join(phrase.items)} have too many labels. Is --label right?", "label")
    steps = phrase.order.steps if phrase.order else [range(len(choices))]
    for items in product(*choices):
        if all(len({items[place] for place in step}) == len(step) for step in steps):
            left = tuple(new for old, new in zip(phrase.items, items, strict=True) if old in phrase.antecedent)
            yield phrase._replace(items=items, antecedent=left)
