"""Looking for a policy's instances in every view: those that can be mined, or for a link those that show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines
from unmine.model.measures import LEAST_IN_GROUP, in_group
from unmine.model.pattern import Pattern
from unmine.model.policy import ANY, Policy
from unmine.model.scan import Scan, scans_of
from unmine.model.thresholds import Thresholds, small_ratio
from unmine.model.views import PLAIN, Groupings, View, every_view
from unmine.patterns.instances import Hits, Holdings
from unmine.patterns.link_table import LinkTable
from unmine.patterns.sequences.instances import path_hits
from unmine.runtime.threads import in_parallel

CAUTION = 3.0
"""A link is noted from this many times its line's significance. `verify` may count the pairs a little differently."""


class Found(NamedTuple):
    """A policy's instances in one view."""

    view: View
    names: Sequence[str]
    group_names: Sequence[str]
    hits: Hits

    def strongest_first(self) -> "Found":
        return self._replace(hits=self.hits.take(np.lexsort((-self.hits.counts, self.hits.tails))))

    def named(self) -> list[tuple[str, ...]]:
        return [tuple(self.names[item] for item in items) for items in self.hits.items.tolist()]


Survey = Mapping[Policy, Sequence[Found]]
"""What was found of each policy: only the views that have an instance, the plain one first."""


@dataclass(frozen=True, eq=False)
class Surveyor:
    policies: Sequence[Policy]
    thresholds: Thresholds
    groupings: Groupings
    categorical: bool
    _known: dict[object, Hits] = field(default_factory=dict)
    """Earlier answers, by content: a written file has the audited baskets, and many views have those of another."""
    _last: list[tuple[Lines, Survey]] = field(default_factory=list)

    def views(self, lines: Lines, policy: Policy) -> list[View]:
        """Where to look for a policy. Only a link is judged in the groupings that the release offers."""
        groupings = self.groupings if policy.is_link else self.groupings.named
        return every_view(lines, groupings.among(lines.columns), list(policy.mergers()))

    def survey(self, lines: Lines, only_plain: bool = False) -> Survey:
        if only_plain:
            return {each: list(self.found(lines, each, [PLAIN])) for each in self.policies}
        if not self._last or self._last[0][0] is not lines:
            self._last[:] = [(lines, {each: list(self.found(lines, each)) for each in self.policies})]
        return self._last[0][1]

    def found(self, lines: Lines, policy: Policy, views: Sequence[View] | None = None) -> Iterator[Found]:
        month = self.groupings.among(lines.columns).month

        def look(scans: list[Scan]) -> list[Found]:
            return [
                Found(each.view, each.baskets.names, each.group_names, self._hits(Holdings(each, policy, month)))
                for each in scans
            ]

        looked = in_parallel(look, scans_of(lines, views or self.views(lines, policy)))
        return (each for some in looked for each in some if len(each.hits.counts))

    def _hits(self, holdings: Holdings) -> Hits:
        scan, policy = holdings.scan, holdings.policy
        least = _least(holdings, self.thresholds)
        if policy.order:
            merged = [item for family in scan.view.families for item in scan.items_of(family).tolist()]
            terms = [  # `*` is one item, and never a whole family.
                items[~np.isin(items, merged)] if term.name == ANY else items
                for term, items in zip(policy.terms, holdings.terms, strict=True)
            ]
            return path_hits(scan.sequences, scan.groups, least, terms, policy, self.thresholds.confidence)
        parts = (scan.groups, holdings.seasons, least, *holdings.terms)
        key = policy, bool(scan.view.basket), bool(scan.view.within), scan.baskets.digest, *map(_content, parts)
        if key not in self._known:
            self._known[key] = self._showing(holdings) if policy.is_link else self._minable(holdings, least)
        return self._known[key]

    def _showing(self, holdings: Holdings) -> Hits:
        if not len(holdings.scan.baskets):
            return holdings.frequent(np.ones(len(holdings.scan.group_names), np.int64))
        table = LinkTable(holdings, self.categorical)
        return table.above_chance(CAUTION * holdings.policy.significance, least_to_show(holdings.scan.view))[0]

    def _minable(self, holdings: Holdings, least: Ints) -> Hits:
        hits = holdings.frequent(least)
        if not holdings.policy.is_rule or not len(hits.counts):
            return hits
        numerator, denominator = small_ratio(self.thresholds.confidence or Fraction(0))
        counts = hits.counts.astype(np.int64)
        return hits.take(np.flatnonzero(counts * denominator >= holdings.antecedent_counts(hits) * numerator))


def frequent_instances(baskets: Baskets, policy: Policy, thresholds: Thresholds) -> list[Pattern]:
    """A policy's instances that are frequent as the user reads the data, whatever their confidence or chance."""
    holdings = Holdings(Scan(Lines.of(baskets), PLAIN), policy)
    return list(dict.fromkeys(map(policy.instance, holdings.frequent(_least(holdings, thresholds)).items.tolist())))


def _least(holdings: Holdings, thresholds: Thresholds) -> Ints:
    """Each group's threshold."""
    scan, support = holdings.scan, holdings.policy.support or thresholds.support
    if scan.view.within:
        whole = len((scan.like or Scan(scan.lines, scan.view.whole)).baskets) if support.share is None else 1
        support = in_group(support, whole)
    sizes = np.bincount(scan.groups, minlength=len(scan.group_names))
    return np.array([max(1, support.count_for(size)) for size in sizes.tolist()], np.int64)


def least_to_show(view: View) -> int:
    return LEAST_IN_GROUP if view.within else 1


def _content(values: Ints) -> bytes:
    return sha256(values.astype(np.int64).tobytes()).digest()
