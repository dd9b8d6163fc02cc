"""Whether each secret can be mined. This is the verdict, so it counts the baskets themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.model.pattern import Pattern
from unmine.model.problem import Groups
from unmine.model.thresholds import Support, Thresholds
from unmine.patterns.counting import count_itemsets, holders


@dataclass(frozen=True)
class Measure:
    """A pattern in one set of baskets."""

    count: int
    antecedent_count: int
    baskets: int
    support: Support
    min_confidence: Fraction | None
    """None for an itemset."""

    @property
    def threshold(self) -> int:
        return self.support.count_for(self.baskets)

    @property
    def confidence(self) -> Fraction | None:
        return None if self.min_confidence is None else Fraction(self.count, self.antecedent_count or 1)

    @property
    def share(self) -> Fraction:
        """Its support."""
        return Fraction(self.count, self.baskets or 1)

    @property
    def nearness(self) -> Fraction:
        """How far it gets to its threshold: 1 or more if it can be mined. A rule must reach both of its own."""
        by_count = Fraction(self.count, self.threshold)
        return (
            min(by_count, (self.confidence or Fraction(0)) / self.min_confidence) if self.min_confidence else by_count
        )

    @property
    def minable(self) -> bool:
        return self.count >= self.threshold and self.count >= (self.min_confidence or 0) * self.antecedent_count

    def to_dict(self) -> dict[str, Any]:
        return {
            "baskets": self.baskets,
            "count": self.count,
            "support": float(self.share),
            "confidence": None if self.confidence is None else float(self.confidence),
            "threshold": self.threshold,
            "hidden": not self.minable,
        }


@dataclass(frozen=True)
class SecretStatus:
    """A secret before and after."""

    pattern: str
    secret: Pattern
    before: Measure | None
    after: Measure
    groups: tuple[tuple[str, Measure], ...] = ()
    """Its measure in each group of the release, with `within`."""

    @property
    def exposed_in(self) -> tuple[str, ...]:
        """The groups in which it can be mined."""
        return tuple(name for name, measured in self.groups if measured.minable)

    @property
    def hidden(self) -> bool:
        return not self.after.minable and not self.exposed_in

    @property
    def already_hidden(self) -> bool:
        return self.before is not None and not self.before.minable

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "pattern": self.pattern,
            "hidden": self.hidden,
            "already_hidden": self.already_hidden,
        }
        for when, measured in (("before", self.before), ("after", self.after)):
            found[f"count_{when}"] = measured and measured.count
            found[f"threshold_{when}"] = measured and measured.threshold
            if self.secret.is_rule:
                found[f"confidence_{when}"] = measured and float(measured.confidence or 0)
        if self.groups:
            found["groups"] = [{"group": name, **measured.to_dict()} for name, measured in self.groups]
        return found | ({"exposed_in": list(self.exposed_in)} if self.exposed_in else {})


def measure(baskets: Baskets, patterns: Sequence[Pattern], thresholds: Thresholds) -> list[Measure]:
    """Count the patterns exactly, whatever `max_length` is."""
    counts = count_itemsets(baskets, _sides(patterns)).reshape(-1, 2)
    return _measures(patterns, counts, len(baskets), thresholds, None)


def measure_groups(
    baskets: Baskets, patterns: Sequence[Pattern], thresholds: Thresholds, groups: Groups
) -> list[list[Measure]]:
    """For each group, `measure` in that group alone."""
    size = len(groups.names)
    counts = np.array([np.bincount(groups.codes[rows], minlength=size) for rows in holders(baskets, _sides(patterns))])
    return [
        _measures(patterns, counts[:, group].reshape(-1, 2), baskets_in, thresholds, groups.whole)
        for group, baskets_in in enumerate(groups.sizes.tolist())
    ]


def check_secrets(
    release: Baskets,
    secrets: Sequence[Pattern],
    thresholds: Thresholds,
    original: Baskets | None = None,
    groups: Groups | None = None,
) -> tuple[SecretStatus, ...]:
    """The status of each secret. `groups` are the release's."""
    before = [None] * len(secrets) if original is None else measure(original, secrets, thresholds)
    after = measure(release, secrets, thresholds)
    parts = list(zip(groups.names, measure_groups(release, secrets, thresholds, groups), strict=True)) if groups else []
    return tuple(
        SecretStatus(
            secret.text(release.names),
            secret,
            before[index],
            after[index],
            tuple((name, measures[index]) for name, measures in parts),
        )
        for index, secret in enumerate(secrets)
    )


def _sides(patterns: Sequence[Pattern]) -> Sets:
    return Sets.of(side for pattern in patterns for side in (pattern.items, pattern.antecedent or pattern.items))


def _measures(
    patterns: Sequence[Pattern], counts: Ints, baskets: int, thresholds: Thresholds, whole: int | None
) -> list[Measure]:
    def support(pattern: Pattern) -> Support:
        own = pattern.support or thresholds.support
        return own if whole is None else own.as_share(whole)

    return [
        Measure(count, left, baskets, support(pattern), thresholds.confidence if pattern.is_rule else None)
        for pattern, (count, left) in zip(patterns, counts.tolist(), strict=True)
    ]
