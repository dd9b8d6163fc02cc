"""A hidden secret's crowd: the innocent patterns that also just fail the threshold, and its rank among them.

These figures are for programs that read them. What users are told comes from `recipients`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from unmine.audit.verdict import SecretStatus
from unmine.model.arrays import Floats, Sets, among, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.thresholds import Thresholds, small_ratio
from unmine.patterns.knowledge import Mined, mine_within_budget

NEAR = Fraction(1, 10)
"""How far under the threshold is "just under", as a share of it."""
FAR = Fraction(1, 2)
"""How far under the threshold to look, as a share of it, if `NEAR` finds too few innocent patterns."""
_MOST_ENTRIES_FOR_FAR = 5_000_000
"""With more items than this in all baskets, mining down to `FAR` would take too much of the job."""
COMPANY = 5
"""A secret stands nearly alone if fewer innocent patterns than this come as close to the threshold."""

Scale = Literal["count", "confidence"]


@dataclass(frozen=True)
class Crowd:
    """The innocent patterns of a secret's length that just fail to be mined."""

    by: Scale
    """What the ranking is by: confidence for a rule that is still frequent, and otherwise count."""
    size: int
    """How many innocent patterns are within `NEAR` of the threshold."""
    rank: int
    """The secret's place: 1 plus the innocent patterns that come at least as close to the threshold."""
    deeper: bool
    """The secret lies under all that were listed, so its rank is at least `rank`."""
    margin: Fraction | None
    """If it stands alone: a margin at which it would most likely not, if one was found."""

    @property
    def alone(self) -> bool:
        return not self.deeper and self.rank <= COMPANY


def find_crowds(release: Baskets, ranked: Sequence[SecretStatus], thresholds: Thresholds) -> list[Crowd | None]:
    """The crowd of each secret, all of which are hidden. None if the patterns of its length are too many to list."""
    if not ranked:
        return []
    near = _View(thresholds.support.count_for(len(release)), thresholds.confidence or Fraction(1), NEAR)
    crowds = near.crowds(near.mine(release, ranked), ranked, ranked)
    thin = [place for place, crowd in enumerate(crowds) if crowd and crowd.rank <= COMPANY and not crowd.margin]
    if thin and release.item_counts.sum() <= _MOST_ENTRIES_FOR_FAR:
        far, wanted = replace(near, reach=FAR), [ranked[place] for place in thin]
        for place, crowd in zip(thin, far.crowds(far.mine(release, wanted), wanted, ranked), strict=True):
            crowds[place] = crowd or crowds[place]
    return crowds


@dataclass(frozen=True)
class _View:
    """The release as a recipient sees it: from the job's thresholds, down by `reach`."""

    count: int
    confidence: Fraction
    reach: Fraction

    def scale(self, status: SecretStatus) -> Scale:
        return "confidence" if status.after.count >= self.count else "count"

    def floor(self, scale: Scale, share: Fraction) -> Fraction:
        """The lowest that a margin of `share` sends a secret."""
        if scale == "count":
            return Fraction(max(1, self.count - 1 - math.floor(share * self.count)))
        return self.confidence * (1 - share)

    def mine(self, release: Baskets, wanted: Sequence[SecretStatus]) -> Mined:
        """All that the crowds of these secrets are drawn from."""
        scales, longest = set(map(self.scale, wanted)), max(len(status.secret.items) for status in wanted)
        confidence = self.floor("confidence", self.reach) if "confidence" in scales else None
        min_count = int(self.floor("count", self.reach)) if "count" in scales else self.count
        return mine_within_budget(release, min_count, confidence, longest)

    def crowds(
        self, mined: Mined, wanted: Sequence[SecretStatus], secrets: Sequence[SecretStatus]
    ) -> list[Crowd | None]:
        keys = [(self.scale(status), len(status.secret.items)) for status in wanted]
        listed = {key for key in keys if key[1] <= (mined.max_length or 0)}
        values = {key: np.sort(self.innocent(mined, secrets, *key)) for key in listed}
        return [
            self.crowd(each, values[key]) if key in listed else None for each, key in zip(wanted, keys, strict=True)
        ]

    def innocent(self, mined: Mined, secrets: Sequence[SecretStatus], scale: Scale, length: int) -> Floats:
        """The counts, or confidences, of the patterns of this length that just fail and are no secret.

        An itemset counts only if it is on the negative border, that is, if all its subsets are frequent.
        """
        tree, rules = mined.itemsets, mined.rules
        wholes = tree.find(Sets.of(status.secret.items for status in secrets))
        if scale == "count" or rules is None:
            failing = (tree.lengths == length) & (tree.counts < self.count)
            failing[wholes[wholes >= 0]] = False
            nodes = np.flatnonzero(failing)
            subsets = tree.subsets.take(nodes).indices.reshape(-1, length)
            return tree.counts[nodes[(tree.counts[subsets] >= self.count).all(axis=1)]].astype(np.float64)
        secret_keys = pair_keys(wholes, tree.find(Sets.of(status.secret.antecedent for status in secrets)))
        both, left = tree.counts[rules.whole], tree.counts[rules.antecedent]
        numerator, denominator = small_ratio(self.confidence)
        failing = (tree.lengths[rules.whole] == length) & (both >= self.count) & (both * denominator < left * numerator)
        innocent = failing & ~among(rules.keys, np.sort(secret_keys))
        confidences: Floats = both[innocent] / left[innocent]
        return confidences

    def crowd(self, status: SecretStatus, ascending: Floats) -> Crowd:
        """Rank a secret among the sorted counts, or confidences, of the innocent patterns."""

        def at_least(value: Fraction) -> int:
            return len(ascending) - int(np.searchsorted(ascending, float(value)))

        scale = self.scale(status)
        own = Fraction(status.after.count) if scale == "count" else status.after.confidence or Fraction(0)
        rank, deeper = 1 + at_least(own), own < self.floor(scale, self.reach)
        margin = None
        if rank <= COMPANY and len(ascending) >= COMPANY:
            # Depths are drawn at random, so most of the span must lie under the company.
            needed = 1 - ascending[-COMPANY] / float(self.count if scale == "count" else self.confidence)
            margin = Fraction(min(max(math.ceil(needed * 30), 2), 9), 10)
        return Crowd(scale, at_least(self.floor(scale, NEAR)), rank, deeper, margin)
