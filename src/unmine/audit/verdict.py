"""Whether each secret can be mined, in any view. This is the verdict, so it counts the lines themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unmine.model.lines import NEW
from unmine.model.links import LinkMeasure, Links
from unmine.model.measures import Measure, ViewCounts
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.views import PLAIN, View

Counts = Mapping[View, ViewCounts]
Places = dict[int, dict[str, None]]
"""For each secret that is found somewhere, the views and groups in words."""


@dataclass(frozen=True)
class SecretStatus:
    """A secret before and after, as the user reads the data, and where else it can be mined."""

    pattern: str
    secret: Pattern
    before: Measure | None
    after: Measure
    exposed_in: tuple[str, ...]
    """The other views, or their groups, in which it can be mined from the release."""
    already_hidden: bool
    """It could be mined from no view of the original, and no link that was to be erased showed."""
    link: LinkMeasure | None
    """Its link in the release, as the user reads it; for an itemset, the split that is nearest to chance."""
    link_before: LinkMeasure | None
    shows_in: tuple[str, ...]
    """The other views, or their groups, in which that link shows."""
    holes_in: tuple[str, ...]
    """The other groupings in which a pair is far under chance, and was not in the original."""
    _place: int
    _grouped: Sequence[ViewCounts]
    _in_new_baskets: bool = False
    """Whether those of a feed expose it by themselves."""
    given_away_by: tuple[str, ...] = ()
    """The sent releases from which it can be had."""
    policy: Policy | None = None
    """If the line is a policy. Its measures are then those of one instance, the strongest that was found."""
    found: tuple[int | None, int | None] = (None, None)
    """A policy's instances that can be mined, or that show, as the user reads the data: before and after."""
    examples: tuple[str, ...] = ()
    """Some that the release still has, in any view."""
    instances: tuple["SecretStatus", ...] = ()
    """Those that were hidden one by one."""

    @property
    def hidden(self) -> bool:
        return not self.plainly_exposed and not self.exposed_in and not self.given_away_by

    @property
    def passes(self) -> bool:
        """It is hidden, or accepted as known and hidden in the new baskets."""
        return self.hidden or (self.secret.is_known and not self._in_new_baskets)

    @property
    def known(self) -> bool:
        """It is not hidden, and passes only because the user accepts that."""
        return self.passes and not self.hidden

    @property
    def plainly_exposed(self) -> bool:
        """As the user reads the data."""
        if self.policy:
            return bool(self.found[1])
        return self.after.minable or bool(self.secret.is_link and self.link and self.link.shows)

    @property
    def shows(self) -> bool:
        """Whether its link shows in any view."""
        if self.policy and self.policy.is_link:
            return not self.hidden
        if self.instances:
            return any(each.shows for each in self.instances)
        return bool(self.shows_in or (self.link and self.link.shows))

    @property
    def groups(self) -> Iterator[tuple[str, str, Measure]]:
        """The column, name and measure of each group of `within`."""
        return ((each.view.column, *found) for each in self._grouped for found in each.measures(self._place))

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "pattern": self.pattern,
            "kind": self.secret.kind,
            "hidden": self.hidden,
            "known": self.known,
            "already_hidden": self.already_hidden,
            "chance": self.link and self.link.chance,
            "shows": self.shows,
        }
        for when, measured in (("before", self.before), ("after", self.after)):
            found[f"count_{when}"] = measured and measured.count
            found[f"threshold_{when}"] = measured.threshold if measured and not measured.is_link else None
            if self.secret.is_rule:
                found[f"confidence_{when}"] = measured and float(measured.confidence or 0)
        if self.policy:
            found["terms"] = [{"term": each.name, "matched": sorted(each.members)} for each in self.policy.families]
            found |= {"stands_for": self.policy.stands_for, "found_before": self.found[0], "found_after": self.found[1]}
            found["examples"] = list(self.examples)
        if self._grouped:
            found["groups"] = [
                {"within": column, "group": name, **each.to_dict()} for column, name, each in self.groups
            ]
        if self.given_away_by:
            found["given_away_by"] = list(self.given_away_by)
        return found | ({"exposed_in": list(self.exposed_in)} if self.exposed_in else {})


class Tally(NamedTuple):
    """The secrets in some lines, in every view."""

    counts: Counts
    links: Links


def check_secrets(
    names: Sequence[str], after: Tally, before: Tally | None = None, erases: bool = False
) -> tuple[SecretStatus, ...]:
    """The status of each secret in the release. If a job `erases` links, one that showed was not hidden already."""
    plain = after.counts[PLAIN]
    grouped = [counts for view, counts in after.counts.items() if view.within and view.whole.is_plain]
    minable, showing, links = (
        _minable(after.counts, len(grouped) == 1),
        _showing(after.links),
        _plain_links(after.links),
    )
    was_minable, showed, old_links = (
        (_minable(before.counts), _showing(before.links), _plain_links(before.links)) if before else ({}, {}, {})
    )
    holes, old_holes = _holes(after.links), _holes(before.links if before else {})
    new_minable = _minable({view: each for view, each in after.counts.items() if view.scope == NEW})
    new_showing = _showing({view: each for view, each in after.links.items() if view.scope == NEW})
    return tuple(
        SecretStatus(
            secret.text(names),
            secret,
            before.counts[PLAIN].measure(0, place) if before else None,
            plain.measure(0, place),
            tuple(filter(None, (showing if secret.is_link else minable).get(place, ()))),
            before is not None and place not in was_minable and not ((erases or secret.is_link) and place in showed),
            links.get(place),
            old_links.get(place),
            tuple(filter(None, showing.get(place, ()))),
            tuple(
                each for each in holes.get(place, ()) if len(secret.items) == 2 and each not in old_holes.get(place, ())
            ),
            place,
            grouped,
            place in (new_showing if secret.is_link else new_minable),
        )
        for place, secret in enumerate(plain.secrets)
    )


def _minable(counts: Counts, one_column: bool = False) -> Places:
    """The plain view has no name, and a lone column's groups need none."""
    found: Places = {}
    for view, each in counts.items():
        for group, phrase in np.argwhere(each.minable).tolist():
            name = each.sums.groups[group]
            where = name if one_column and view.whole.is_plain else view.describe(name)
            found.setdefault(each.phrases[phrase].secret, {})[where] = None
    return found


def _showing(links: Links) -> Places:
    found: Places = {}
    for view, each in links.items():
        for secret, group in each.showing():
            found.setdefault(secret, {})[view.describe(group)] = None
    return found


def _holes(links: Links) -> Places:
    """The audit's recipients look at the plain view. Among many groups, some are always far under chance."""
    found: Places = {}
    for view, each in links.items():
        for secret, _ in each.holes() if view.basket and not view.within else ():
            found.setdefault(secret, {})[view.describe()] = None
    return found


def _plain_links(links: Links) -> dict[int, LinkMeasure]:
    found: dict[int, LinkMeasure] = {}
    for phrase, owner in enumerate(links[PLAIN].query.owners if links else ()):
        link = links[PLAIN].measure(0, phrase)
        found[owner] = min(found.get(owner, link), link, key=lambda each: each.count - each.limit)
    return found
