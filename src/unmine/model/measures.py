"""How a pattern stands against its thresholds: in one set of baskets, and in each group of a view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from unmine.model.arrays import Ints, Mask
from unmine.model.pattern import Pattern
from unmine.model.sums import Sums
from unmine.model.thresholds import Support, Thresholds, small_ratio
from unmine.model.views import Phrase, View

LEAST_IN_GROUP = 2
"""In a small group any one basket reaches the share, and one basket is no pattern."""


def in_group(support: Support, whole: int) -> Support:
    """The threshold in any one group, of a view that has `whole` baskets in all."""
    return replace(support.as_share(max(1, whole)), least=LEAST_IN_GROUP)


@dataclass(frozen=True)
class Measure:
    """A pattern in one set of baskets."""

    count: int
    antecedent_count: int
    baskets: int
    support: Support
    min_confidence: Fraction | None
    """None for an itemset."""
    is_link: bool = False
    """No threshold applies to a link."""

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
        is_confident = self.count >= (self.min_confidence or 0) * self.antecedent_count
        return self.count >= self.threshold and is_confident and not self.is_link

    def to_dict(self) -> dict[str, Any]:
        return {
            "baskets": self.baskets,
            "count": self.count,
            "support": float(self.share),
            "confidence": None if self.confidence is None else float(self.confidence),
            "threshold": self.threshold,
            "hidden": not self.minable,
        }


@dataclass(frozen=True, eq=False)
class ViewCounts:
    """The secrets in each group of one view."""

    view: View
    phrases: Sequence[Phrase]
    sums: Sums
    """For each group: its baskets, then each phrase's count, then the count of each one's antecedent."""
    secrets: Sequence[Pattern]
    thresholds: Thresholds
    whole: int
    """The baskets of the view when it is not split: a fixed count is a share of those."""

    @property
    def sizes(self) -> Ints:
        return self.sums.values[:, 0]

    @property
    def counts(self) -> Ints:
        """By group and phrase: the baskets that hold it."""
        return self.sums.values[:, 1 : 1 + len(self.phrases)]

    @property
    def antecedent_counts(self) -> Ints:
        return self.sums.values[:, 1 + len(self.phrases) :]

    @cached_property
    def supports(self) -> list[Support]:
        """Each phrase's threshold in any one group."""
        own = [self.secrets[phrase.secret].support or self.thresholds.support for phrase in self.phrases]
        if self.view.within is None:
            return own
        return [in_group(each, self.whole) for each in own]

    @cached_property
    def frequent(self) -> Mask:
        """By group and phrase: whether it reaches its threshold. A link never does, since none applies to it."""
        sizes, size_of = np.unique(self.sizes, return_inverse=True)
        kinds = {support: place for place, support in enumerate(dict.fromkeys(self.supports))}
        least = np.array([[support.count_for(size) for support in kinds] for size in sizes.tolist()], np.int64)
        by_phrase = least.reshape(len(sizes), len(kinds))[:, [kinds[support] for support in self.supports]]
        is_link = np.array([self.secrets[phrase.secret].is_link for phrase in self.phrases], np.bool_)
        return (self.counts >= by_phrase[size_of]) & ~is_link

    @cached_property
    def minable(self) -> Mask:
        """By group and phrase: whether it is frequent and, if it is a rule, confident."""
        numerator, denominator = small_ratio(self.thresholds.confidence or Fraction(0))
        is_itemset = np.array([not self.secrets[phrase.secret].is_rule for phrase in self.phrases], np.bool_)
        return self.frequent & (is_itemset | (self.counts * denominator >= self.antecedent_counts * numerator))

    def measure(self, group: int, phrase: int) -> Measure:
        count, left = int(self.counts[group, phrase]), int(self.antecedent_counts[group, phrase])
        secret = self.secrets[self.phrases[phrase].secret]
        confidence = self.thresholds.confidence if secret.is_rule else None
        return Measure(count, left, int(self.sizes[group]), self.supports[phrase], confidence, secret.is_link)

    def measures(self, phrase: int) -> Iterator[tuple[str, Measure]]:
        """A phrase's measure in each group that has a basket, after the group's name."""
        return ((self.sums.groups[group], self.measure(group, phrase)) for group in np.flatnonzero(self.sizes).tolist())
