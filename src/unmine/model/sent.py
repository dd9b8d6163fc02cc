"""What the baskets that were sent settle. No edit can take it back, so no goal may ask for that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from unmine.model.arrays import Floats, Ints
from unmine.model.constraints import Target
from unmine.model.links import LinkCounts, Links
from unmine.model.measures import ViewCounts
from unmine.model.views import View

_CONFIDENCE_STEPS = 1000
_NO_BOUND = 1e6


@dataclass(frozen=True, eq=False)
class Sent:
    """The secrets in the sent lines alone, in each view that has such lines."""

    counts: Mapping[View, ViewCounts]
    links: Links
    known: frozenset[int]
    """The secrets that the user accepts as known. They are still hidden wherever the sent lines allow."""

    def gives_up(self, view: View, secret: int) -> bool:
        """Whether a release may leave the secret exposed in this view."""
        return secret in self.known and view in self.counts

    def eased(self, target: Target, confidence: Fraction | None) -> Target | None:
        """The new baskets go to the drawn depth, but need not make up for sent ones that did not. None if given up."""
        counts = self.counts.get(target.view)
        if counts is None or (group := counts.sums.places.get(target.group_name)) is None:
            return target
        sent, threshold = counts.measure(group, target.phrase), target.support.count_for(target.size)
        if sent.minable and self.gives_up(target.view, counts.phrases[target.phrase].secret):
            return None
        allowed = sent.count + (threshold - sent.threshold) * target.limit // threshold
        depth = min(target.depth, max(0, threshold - 1 - max(allowed, sent.count)))
        if not (target.confidence and confidence and sent.count >= threshold - depth):
            return replace(target, depth=depth)
        steps = math.floor((sent.confidence or 0) * _CONFIDENCE_STEPS) + 1
        reached = min(confidence, Fraction(steps, _CONFIDENCE_STEPS))
        return replace(target, depth=depth, confidence=max(target.confidence, reached))

    def ceilings(self, now: LinkCounts, phrase: int, by_totals: bool, drawn: Floats, shows_from: Floats) -> Floats:
        """By group: a link's highest count. The new lines need not make up for what the sent ones have over chance."""
        if (sent := self.links.get(now.view)) is None:
            return drawn
        groups = self._groups(sent, now.strata.groups)
        counts, chance, shows = (
            np.append(each[:, phrase], 0)[groups] for each in (sent.counts, sent.estimates[by_totals], sent.shows)
        )
        carried = np.ceil(now.estimates[by_totals][:, phrase] + counts - chance)
        highest = np.maximum(np.maximum(drawn, np.minimum(carried, shows_from)), counts)
        is_known = now.query.owners[now.phrases[phrase].secret] in self.known
        return np.where(is_known & (shows > 0), _NO_BOUND, highest)

    def excuses(self, now: LinkCounts, secret: int, group: str) -> bool:
        """Whether a link that shows is given up, or is counted in sent lines alone."""
        if (sent := self.links.get(now.view)) is None or secret in self.known:
            return sent is not None
        phrases = [place for place, each in enumerate(now.phrases) if now.query.owners[each.secret] == secret]
        if (place := sent.strata.places.get(group)) is None:
            return False
        added = now.counts[now.strata.places[group], phrases] > sent.counts[place, phrases]
        return not (added & now.shows[now.strata.places[group], phrases]).any()

    @staticmethod
    def _groups(sent: LinkCounts, names: Sequence[str]) -> Ints:
        return np.array([sent.strata.places.get(name, -1) for name in names], np.int64)
