"""Where each secret stands among the innocent patterns that a recipient finds just under the threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np

from unmine.audit.secrets import SecretStatus
from unmine.mining.knowledge import Mined, mine_within_budget
from unmine.model.arrays import Floats, Sets, among
from unmine.model.baskets import Baskets
from unmine.model.patterns import rule_keys
from unmine.model.thresholds import Thresholds, small_ratio

NEAR = Fraction(1, 10)
"""How far under the threshold is "just under": the span of the default margin."""
FAR = Fraction(1, 2)
"""How far down to look for company, where there is too little near the threshold."""
COMPANY = 5
"""A secret stands nearly alone if fewer innocent patterns than this rank as high."""

Scale = Literal["count", "confidence"]


@dataclass(frozen=True)
class Crowd:
    """The innocent patterns of a secret's length that just fail to be mined."""

    by: Scale
    """A rule that is still frequent is ranked among rules, by confidence; all else on the negative border, by count."""
    size: int
    """Those within `NEAR` of the threshold."""
    rank: int
    """One more than those that come at least as close to the threshold as the secret."""
    deeper: bool
    """The secret lies under all that were listed, so its rank is at least `rank`."""
    margin: Fraction | None
    """If it stands alone: a margin at which it would most likely not, if there is one."""

    @property
    def alone(self) -> bool:
        return not self.deeper and self.rank <= COMPANY


def find_crowds(release: Baskets, ranked: Sequence[SecretStatus], thresholds: Thresholds) -> list[Crowd | None]:
    """The crowd of each secret, all of which are hidden. None if the patterns of its length are too many to list."""
    crowds = _look(release, ranked, ranked, thresholds, NEAR)
    thin = [place for place, crowd in enumerate(crowds) if crowd and crowd.rank <= COMPANY and not crowd.margin]
    farther = _look(release, [ranked[place] for place in thin], ranked, thresholds, FAR)
    for place, crowd in zip(thin, farther, strict=True):
        crowds[place] = crowd or crowds[place]
    return crowds


def _look(
    release: Baskets,
    wanted: Sequence[SecretStatus],
    secrets: Sequence[SecretStatus],
    thresholds: Thresholds,
    reach: Fraction,
) -> list[Crowd | None]:
    """One mining run, `reach` under the thresholds."""
    if not wanted:
        return []
    view = _View(thresholds.support.count_for(len(release)), thresholds.confidence or Fraction(1), reach)
    keys: list[tuple[Scale, int]] = [(view.scale(status), len(status.secret.items)) for status in wanted]
    scales = {scale for scale, _ in keys}
    mined = mine_within_budget(
        release,
        int(view.floor("count", reach)) if "count" in scales else view.count,
        view.floor("confidence", reach) if "confidence" in scales else None,
        max(length for _, length in keys),
    )
    listed = {key for key in keys if key[1] <= (mined.max_length or 0)}
    values = {key: np.sort(view.innocent(mined, secrets, *key)) for key in listed}
    return [
        view.crowd(status, values[key]) if key in listed else None for status, key in zip(wanted, keys, strict=True)
    ]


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

    def innocent(self, mined: Mined, secrets: Sequence[SecretStatus], scale: Scale, length: int) -> Floats:
        """The counts, or confidences, of the patterns of this length that just fail and are no secret."""
        tree, rules = mined.itemsets, mined.rules
        wholes = tree.find(Sets.of(status.secret.items for status in secrets))
        if scale == "count" or rules is None:
            failing = (tree.lengths == length) & (tree.counts < self.count)
            failing[wholes[wholes >= 0]] = False
            nodes = np.flatnonzero(failing)
            subsets = tree.subsets.take(nodes).indices.reshape(-1, length)
            return tree.counts[nodes[(tree.counts[subsets] >= self.count).all(axis=1)]].astype(np.float64)
        secret_keys = rule_keys(wholes, tree.find(Sets.of(status.secret.antecedent for status in secrets)))
        both, left = tree.counts[rules.whole], tree.counts[rules.antecedent]
        numerator, denominator = small_ratio(self.confidence)
        failing = (tree.lengths[rules.whole] == length) & (both >= self.count) & (both * denominator < left * numerator)
        return (both / left)[failing & ~among(rules.keys, np.sort(secret_keys))]

    def crowd(self, status: SecretStatus, ascending: Floats) -> Crowd:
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
