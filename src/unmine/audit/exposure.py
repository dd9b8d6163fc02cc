"""What a release still gives away about each secret. Under the threshold is not unknowable."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

from unmine.audit.crowds import Crowd, find_crowds
from unmine.audit.effects import Effects
from unmine.audit.path_recipients import PathPanel
from unmine.audit.paths import Ordered
from unmine.audit.reasons import Reason, Sign
from unmine.audit.recipients import LONGEST, Panel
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


@dataclass(frozen=True, eq=False)
class Exposure:
    """One secret, as the recipient of the release can see it. Each figure is measured when it is first asked for."""

    status: SecretStatus
    _place: int = field(repr=False)
    _survey: "_Survey" = field(repr=False)

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """Why a suspicious recipient would name it."""
        return self._survey.reasons[self._place]

    @property
    def stands_out(self) -> bool:
        return bool(self.reasons)

    @property
    def signs(self) -> list[Sign]:
        """The kinds of its reasons."""
        return [sign for sign in Sign if any(reason.sign == sign for reason in self.reasons)]

    @property
    def too_small(self) -> bool:
        """Whether the data has too few patterns to hide among. It is the same for every secret."""
        return self._survey.too_small

    @property
    def related(self) -> Related | None:
        """None unless it is a hidden rule; and for one that is still frequent, after `MOST_RULES` or on Spark."""
        return self._survey.related.get(self._place)

    @property
    def lift(self) -> float | None:
        """Its count over what independent items, or independent sides, would give. None if that is no number."""
        return _lift(self._survey.release, self.status, self._survey.consequent_counts[self._place])

    @property
    def on_border(self) -> bool:
        """It just fails to be mined: it is hidden, yet every shorter part of it is frequent. Never so for a link."""
        return self._place in self._survey.border

    @property
    def crowd(self) -> Crowd | None:
        """None off the border, or if the patterns are too many to list."""
        return self._survey.crowds.get(self._place)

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
            "reasons": [{"kind": str(each.sign), "text": each.text} for each in self.reasons],
            "too_small": self.too_small,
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
                "revealing": related.revealing,
                "complete": related.complete,
                "examples": [
                    {"pattern": each.rule.text(names), "count": each.count, "confidence": each.confidence}
                    for each in related.examples
                ],
                "hide_with": Pattern(self.status.secret.items).text(names),
            }
        return found


def measure_exposure(
    release: Baskets,
    statuses: Sequence[SecretStatus],
    thresholds: Thresholds,
    effects: Effects | None = None,
    ordered: Ordered | None = None,
) -> tuple[Exposure, ...]:
    """The exposure of each secret, to a recipient who mines at the job's thresholds.

    `effects` changes no figure, but may spare a mining run.
    """
    if ordered:
        paths = [each for each in statuses if each.secret.order]
        survey: _Survey = _PathSurvey(release, paths, thresholds, panel=PathPanel(ordered.release, paths, thresholds))
        own = (Exposure(status, place, survey) for place, status in enumerate(paths))
        others = iter(measure_exposure(release, [each for each in statuses if not each.secret.order], thresholds))
        return tuple(next(own if each.secret.order else others) for each in statuses)
    survey = _Survey(release, statuses, thresholds, effects)
    return tuple(Exposure(status, place, survey) for place, status in enumerate(statuses))


class _Survey(Panel):
    """The figures that are cheaper for all secrets at once, by each secret's place."""

    @cached_property
    def border(self) -> dict[int, SecretStatus]:
        hidden = {
            place: status.secret.items
            for place, status in enumerate(self.statuses)
            if not (status.after.minable or status.secret.is_link) and len(status.secret.items) <= LONGEST
        }
        parts = Sets.of(items[:gap] + items[gap + 1 :] for items in hidden.values() for gap in range(len(items)))
        counts = iter(count_itemsets(self.release, parts).tolist())
        weakest = {place: min(islice(counts, len(items))) for place, items in hidden.items()}
        return {place: self.statuses[place] for place, count in weakest.items() if count >= self.min_count}

    @cached_property
    def crowds(self) -> dict[int, Crowd | None]:
        found = find_crowds(self.release, list(self.border.values()), self.thresholds)
        return dict(zip(self.border, found, strict=True))

    @cached_property
    def consequent_counts(self) -> list[int]:
        sides = Sets.of(status.secret.consequent if status.secret.antecedent else () for status in self.statuses)
        return count_itemsets(self.release, sides).tolist() if len(sides.indices) else [0] * len(sides)

    @cached_property
    def related(self) -> dict[int, Related]:
        rules = {place: each for place, each in enumerate(self.statuses) if each.secret.is_rule}
        rules = {place: each for place, each in rules.items() if not each.after.minable}
        # Every related rule holds all the secret's items, so none outlives their support.
        found = {place: Related() for place, each in rules.items() if each.after.count < each.after.threshold}
        if isinstance(self.release, RemoteBaskets):  # The search needs rows.
            return found
        if searched := [place for place in rules if place not in found][:MOST_RULES]:
            secrets = [rules[place].secret for place in searched]
            sides = Sets.of(side for rule in secrets for side in (rule.antecedent, rule.items))
            rows = iter(holders(self.release, sides))
            for place in searched:
                right = self.consequent_counts[place]
                found[place] = related_rules(self.release, rules[place], right, next(rows), next(rows))
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class _PathSurvey(_Survey):
    """Borders, crowds and related rules are not looked for among paths."""

    panel: PathPanel

    @cached_property
    def reasons(self) -> list[tuple[Reason, ...]]:
        return self.panel.reasons

    @cached_property
    def border(self) -> dict[int, SecretStatus]:
        return {}

    @cached_property
    def related(self) -> dict[int, Related]:
        return {}

    @property
    def too_small(self) -> bool:
        return False


def _lift(release: Baskets, status: SecretStatus, consequent_count: int) -> float | None:
    secret, after = status.secret, status.after
    if secret.order:
        return status.link and status.link.times_chance
    if secret.antecedent:
        parts = [after.antecedent_count, consequent_count]
    else:
        parts = release.item_counts[list(secret.items)].tolist()
    if len(parts) < 2 or 0 in parts:
        return None
    try:
        return float(Fraction(after.count * after.baskets ** (len(parts) - 1), math.prod(parts)))
    except OverflowError:
        return None
