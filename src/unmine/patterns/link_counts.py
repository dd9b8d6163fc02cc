"""Counting links, and what their chance needs, in every view."""

from collections.abc import Iterable, Sequence

import numpy as np

from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.model.chance import BAND_EDGES, size_bands
from unmine.model.lines import LineSource
from unmine.model.links import LinkCounts, LinkQuery, Links, sides_of, splits_of
from unmine.model.pattern import Pattern
from unmine.model.scan import Scan
from unmine.model.spelling import merged_name
from unmine.model.sums import Sums
from unmine.model.views import Groupings, combine_views
from unmine.patterns.counting import count_by_class
from unmine.patterns.view_counts import fold_views, named_sets

_COMMON_SHARE = 0.05
_MOST_COMMON = 64


def link_query(
    source: LineSource,
    secrets: Sequence[Pattern],
    names: Sequence[str],
    groupings: Groupings,
    categorical: bool,
) -> LinkQuery:
    """What to count for every split of the secrets, whose items are positions in `names`."""
    found = [(place, link) for place, each in enumerate(secrets) for link in splits_of(each)]
    links = [link for _, link in found]
    views = combine_views(source, links, names, groupings)
    common, labels = common_items(source.baskets), source.labels_by_item
    labelled = [labels.get(name, [""])[0] for name in common]
    return LinkQuery(
        links, [place for place, _ in found], views, common, labelled, variety(source.baskets), categorical
    )


def common_items(baskets: Baskets) -> list[str]:
    counts = baskets.item_counts
    commonest = np.argsort(-counts, kind="stable")[:_MOST_COMMON]
    return [baskets.names[item] for item in commonest[counts[commonest] >= _COMMON_SHARE * len(baskets)].tolist()]


def variety(baskets: Baskets) -> float:
    """How many equally common items the uncommon ones amount to."""
    others = np.sort(baskets.item_counts)[::-1][len(common_items(baskets)) :].astype(np.float64)
    return float(others.sum() ** 2 / max(1.0, others @ others))


def count_links(source: LineSource, query: LinkQuery, scans: Iterable[Scan] = ()) -> Links:
    def counted(scan: Scan) -> Sums:
        common = query.common_labels if scan.view.by_label else query.common
        common = list(map(merged_name, common)) if scan.view.merged else common
        # Items that are one in this view take up its room once. No basket holds the empty name.
        once = [*dict.fromkeys(common)]
        itemsets = [
            *sides_of(query.views[scan.view])[0],
            *([name] for name in once),
            *[[""]] * (len(common) - len(once)),
        ]
        return sum_bands(scan, named_sets(scan.baskets, itemsets))

    return {
        view: LinkCounts(query, view, sums) for view, sums in fold_views(source, query.views, counted, scans).items()
    }


def shifted_links(whole: Links, before: Links, after: Links) -> Links:
    """The counts of all the lines, once a part of them has changed from `before` to `after`."""
    return {
        view: LinkCounts(each.query, view, each.sums + -before[view].sums + after[view].sums)
        for view, each in whole.items()
    }


def sum_bands(scan: Scan, itemsets: Sets, classes: Ints | None = None) -> Sums:
    """The sums that `Strata` are made of: for the view's groups, or for other `classes`, which go by their numbers."""
    groups, name = (scan.groups, scan.group_names.__getitem__) if classes is None else (classes, str)
    sizes, width = scan.baskets.lengths.astype(np.int32), len(BAND_EDGES)
    keys = size_bands(np.arange(sizes.max(initial=0) + 1))[sizes]
    keys += groups * np.int64(width)
    baskets = np.bincount(keys)
    used = np.flatnonzero(baskets)
    sums = np.bincount(keys, sizes), np.bincount(keys, np.square(sizes, dtype=np.float64))
    moments = [each[used].astype(np.int64) for each in (baskets, *sums)]
    band_of = np.searchsorted(used, np.arange(len(baskets))).astype(np.int32)[keys]
    counts = count_by_class(scan.baskets, itemsets, band_of, len(used))
    return Sums([(name(key // width), key % width) for key in used.tolist()], np.column_stack([*moments, counts]))
