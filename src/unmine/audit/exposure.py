"""What a release still gives away about each secret. Under the threshold is not unknowable."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

from unmine.audit.crowds import Crowd, find_crowds
from unmine.audit.effects import Effects
from unmine.audit.related import Related, related_rules
from unmine.audit.verdict import SecretStatus
from unmine.model.arrays import Sets
from unmine.model.baskets import Baskets
from unmine.model.pattern import Pattern
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import Thresholds, percent
from unmine.patterns.counting import count_itemsets, holders

MOST_RULES = 200
"""Each rule's relatives take a search of their own, so only this many rules get one."""
_LONGEST = 20
"""A longer itemset has more subsets than can be listed, so its crowd is never counted."""


@dataclass(frozen=True)
class Exposure:
    """One secret, as the recipient of the release can see it."""

    status: SecretStatus
    lift: float | None
    """Its count over what independent items, or a rule's independent sides, would give. None if that is no number."""
    on_border: bool
    """It just fails to be mined: it is hidden, yet every shorter part of it is frequent."""
    crowd: Crowd | None
    """None off the border, or if the patterns are too many to list."""
    related: Related | None
    """None for an itemset, an exposed rule, or a still frequent rule after the first `MOST_RULES` or on Spark."""

    @property
    def support(self) -> float:
        """The highest support at which it comes back."""
        return float(self.status.after.share)

    @property
    def alone(self) -> bool:
        return self.crowd is not None and self.crowd.alone

    def to_dict(self, names: Sequence[str]) -> dict[str, Any]:
        crowd, confidence = self.crowd, self.status.after.confidence
        found: dict[str, Any] = {
            "returns_at_support": self.support,
            "returns_at_confidence": None if confidence is None else float(confidence),
            "lift": self.lift,
            "on_border": self.on_border,
            "ranked_by": crowd and crowd.by,
            "crowd": crowd and crowd.size,
            "rank": crowd and crowd.rank,
            "rank_is_exact": crowd and not crowd.deeper,
            "alone": self.alone,
            "suggested_margin": percent(crowd.margin) if crowd and crowd.alone and crowd.margin else None,
        }
        if related := self.related:
            found["related_rules"] = {
                "total": related.total,
                "complete": related.complete,
                "examples": [
                    {"pattern": each.rule.text(names), "count": each.count, "confidence": each.confidence}
                    for each in related.examples
                ],
                "hide_with": Pattern(self.status.secret.items).text(names),
            }
        return found


def measure_exposure(
    release: Baskets, statuses: Sequence[SecretStatus], thresholds: Thresholds, effects: Effects | None = None
) -> tuple[Exposure, ...]:
    """The exposure of each secret, to a recipient who mines at the job's thresholds.

    `effects` changes no figure, but may spare a mining run.
    """
    border = _on_border(release, statuses, thresholds.support.count_for(len(release)))
    ranked = [statuses[place] for place in border]
    crowds = dict(zip(border, find_crowds(release, ranked, thresholds, effects), strict=True))
    sides = Sets.of(status.secret.consequent if status.secret.is_rule else () for status in statuses)
    rights = count_itemsets(release, sides).tolist() if len(sides.indices) else [0] * len(statuses)
    related = _related(release, statuses, rights)
    return tuple(
        Exposure(status, _lift(release, status, rights[place]), place in crowds, crowds.get(place), related.get(place))
        for place, status in enumerate(statuses)
    )


def _on_border(release: Baskets, statuses: Sequence[SecretStatus], min_count: int) -> list[int]:
    hidden = {
        place: status.secret.items
        for place, status in enumerate(statuses)
        if not status.after.minable and len(status.secret.items) <= _LONGEST
    }
    parts = Sets.of(items[:gap] + items[gap + 1 :] for items in hidden.values() for gap in range(len(items)))
    counts = iter(count_itemsets(release, parts).tolist())
    return [place for place, items in hidden.items() if min(islice(counts, len(items))) >= min_count]


def _related(release: Baskets, statuses: Sequence[SecretStatus], rights: Sequence[int]) -> dict[int, Related]:
    rules = {place: each for place, each in enumerate(statuses) if each.secret.is_rule and not each.after.minable}
    # Every related rule holds all the secret's items, so none outlives their support.
    found = {place: Related() for place, each in rules.items() if each.after.count < each.after.threshold}
    if isinstance(release, RemoteBaskets):  # The search needs rows.
        return found
    if searched := [place for place in rules if place not in found][:MOST_RULES]:
        secrets = [rules[place].secret for place in searched]
        rows = iter(holders(release, Sets.of(side for rule in secrets for side in (rule.antecedent, rule.items))))
        for place, rule in zip(searched, secrets, strict=True):
            found[place] = related_rules(release, rule, rules[place].after, rights[place], next(rows), next(rows))
    return found


def _lift(release: Baskets, status: SecretStatus, consequent_count: int) -> float | None:
    secret, after = status.secret, status.after
    if secret.is_rule:
        parts = [after.antecedent_count, consequent_count]
    else:
        parts = release.item_counts[list(secret.items)].tolist()
    if len(parts) < 2 or 0 in parts:
        return None
    try:
        return float(Fraction(after.count * after.baskets ** (len(parts) - 1), math.prod(parts)))
    except OverflowError:
        return None
