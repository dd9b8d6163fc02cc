"""Lines as the baskets of one view, and the way back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, distinct, offsets, pair_keys, pairs_of, spans
from unmine.model.assemble import gather_baskets
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines
from unmine.model.pattern import Family
from unmine.model.sequences import Sequences
from unmine.model.spelling import merged_names
from unmine.model.views import WHOLE, View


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
        codes, item_of = self._naming[0], self._item_of
        chosen = np.isin(item_of, items[items >= 0])[codes]
        found = np.flatnonzero(chosen if self._inside is None else chosen & self._inside)
        return found, item_of[codes[found]]

    def lines_in(self, baskets: Ints, wanted: Mask) -> tuple[Sets, Ints, Ints]:
        """For each of these baskets, the items of its lines that `wanted` marks; and each such line, and its key."""
        keys, indptr = self._keys.take(baskets), self.lines.items.indptr
        starts = indptr[keys.indices]
        lengths = indptr[keys.indices + 1] - starts
        lines = spans(starts, lengths)
        codes = self._naming[0][lines]
        chosen = np.append(wanted, False)[self._item_of][codes]
        found = np.flatnonzero(chosen if self._inside is None else chosen & self._inside[lines])
        ends = np.searchsorted(found, offsets(lengths))
        return (
            Sets(ends[keys.indptr], self._item_of[codes[found]]),
            lines[found],
            np.repeat(keys.indices, np.diff(ends)),
        )

    @cached_property
    def _keys(self) -> Sets:
        """Of each basket."""
        keys = np.flatnonzero(self.basket_of_key >= 0).astype(np.int32)
        baskets = self.basket_of_key[keys]
        return Sets(
            offsets(np.bincount(baskets, minlength=len(self.baskets))), keys[np.argsort(baskets, kind="stable")]
        )

    @cached_property
    def _item_of(self) -> Ints:
        """The view's item for each code of its naming, or -1."""
        return self.baskets.items_named(self._naming[1])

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


class Scans(dict[View, Scan]):
    """Each view is scanned once for a job."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines

    def __missing__(self, view: View) -> Scan:
        return self.setdefault(view, Scan(self._lines, view))
