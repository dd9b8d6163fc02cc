"""Counting the secrets in every view."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from unmine.errors import InputError
from unmine.model.arrays import Sets
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines, LineSource
from unmine.model.measures import Measure, ViewCounts
from unmine.model.pattern import Pattern
from unmine.model.scan import Scan
from unmine.model.sums import Sums
from unmine.model.thresholds import Thresholds
from unmine.model.views import PLAIN, WHOLE, Phrase, View, Views
from unmine.patterns.counting import count_by_class, count_itemsets
from unmine.patterns.sequences.counting import count_phrases

MAX_GROUP_COUNTS = 50_000_000
"""Secrets times groups, in one view."""


def measure(baskets: Baskets, patterns: Sequence[Pattern], thresholds: Thresholds) -> list[Measure]:
    """Count the patterns exactly, whatever `max_length` is."""
    sides = Sets.of(side for each in patterns for side in (each.items, each.antecedent or each.items))
    return [
        Measure(
            count,
            left,
            len(baskets),
            each.support or thresholds.support,
            thresholds.confidence if each.is_rule else None,
        )
        for each, (count, left) in zip(patterns, count_itemsets(baskets, sides).reshape(-1, 2).tolist(), strict=True)
    ]


def sum_views(source: LineSource, views: Views) -> dict[View, Sums]:
    """The sums of `ViewCounts`, in one pass over the lines for each grouping."""
    if any(phrase.order for phrase in views[PLAIN]):
        return fold_views(source, views, lambda scan: _sum_scan(scan, views[scan.view]))
    baskets = source.baskets
    counts = count_itemsets(baskets, named_sets(baskets, _sides(views[PLAIN])))
    plain = Sums((WHOLE,), np.append(len(baskets), counts)[None])
    others = {view: phrases for view, phrases in views.items() if not view.is_plain}
    return {PLAIN: plain} | fold_views(source, others, lambda scan: _sum_scan(scan, others[scan.view]))


def fold_views(
    source: LineSource, views: Iterable[View], function: Callable[[Scan], Sums], scans: Iterable[Scan] = ()
) -> dict[View, Sums]:
    """What `function` makes of each view, added up over the blocks of the source. Pass any `scans` of it at hand."""
    views = list(views)
    found = {scan.view: function(scan) for scan in scans if scan.view in views}
    for basket in dict.fromkeys([view.basket for view in views if view not in found]):
        chosen = [view for view in views if view.basket == basket and view not in found]
        found |= dict(zip(chosen, source.fold(partial(_scan_each, chosen, function), basket), strict=True))
    return {view: found[view] for view in views}


def _scan_each(views: Sequence[View], function: Callable[[Scan], Sums], lines: Lines) -> list[Sums]:
    return [function(Scan(lines, view)) for view in views]


def judged(
    views: Views, sums: dict[View, Sums], secrets: Sequence[Pattern], thresholds: Thresholds
) -> dict[View, ViewCounts]:
    """The sums, beside the thresholds that apply to them."""
    return {
        view: ViewCounts(view, phrases, sums[view], secrets, thresholds, int(sums[view.whole].values[:, 0].sum()))
        for view, phrases in views.items()
    }


def named_sets(baskets: Baskets, itemsets: Iterable[Sequence[str]]) -> Sets:
    """Itemsets by name. A name that the baskets lack gets an id that none holds."""
    ids, absent = baskets.ids, len(baskets.names)
    return Sets.of({ids.get(name, absent) for name in names} for names in itemsets)


def _sides(phrases: Sequence[Phrase]) -> list[tuple[str, ...]]:
    return [*(phrase.items for phrase in phrases), *(phrase.antecedent or phrase.items for phrase in phrases)]


def _sum_scan(scan: Scan, phrases: Sequence[Phrase]) -> Sums:
    if len(scan.group_names) * len(phrases) > MAX_GROUP_COUNTS:
        fault = f"{scan.view.column} has {len(scan.group_names):,} groups, and there are {len(phrases):,} secrets"
        raise InputError(f"{fault}: their product may be at most {MAX_GROUP_COUNTS:,}.", "within")
    itemsets = named_sets(scan.baskets, [(), *_sides(phrases)])
    counts = count_by_class(scan.baskets, itemsets, scan.groups, len(scan.group_names))
    if places := [place for place, phrase in enumerate(phrases) if phrase.order]:
        columns = [1 + side + place for side in (0, len(phrases)) for place in places]
        counts[:, columns] = count_phrases(scan.sequences, [phrases[at] for at in places], scan.groups, len(counts))
    return Sums(scan.group_names, counts)
