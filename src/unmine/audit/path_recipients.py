"""Suspicious recipients of ordered data. They work as those of `recipients.py` do, on paths of a secret's length."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from unmine.audit.reasons import Reason, Sign
from unmine.audit.recipients import AT_THE_EDGE, GUESSES, ODD
from unmine.audit.verdict import SecretStatus
from unmine.model.arrays import Floats, Ints, offsets
from unmine.model.path_tree import PathTree
from unmine.model.sequences import Sequences
from unmine.model.thresholds import Thresholds
from unmine.patterns.sequences.counting import holding
from unmine.patterns.sequences.knowledge import JUST_UNDER, paths_within_budget

_NEAR = Reason(Sign.NEAR, "just under the support threshold")
_NEARLY_CONFIDENT = Reason(Sign.NEAR, "just under the confidence threshold")
_LINKED = Reason(Sign.LINKED, "far commoner than its items in any order")
_RARE = Reason(Sign.HOLE, "far rarer than its items in any order")
_LOOKED_AT = 0.5
"""A hole is sought where chance would give at least this share of the threshold."""
_FEWEST_PEERS, _MOST_PEERS, _PEER_EVENTS = 20, 100, 20_000_000
"""Peers that are counted one by one are a sample, and fewer in large data."""


class PathPanel:
    def __init__(self, release: Sequences, statuses: Sequence[SecretStatus], thresholds: Thresholds) -> None:
        self._release, self._statuses, self._thresholds = release, statuses, thresholds
        self._threshold = thresholds.support.count_for(len(release))
        self._lengths = Counter(each.secret.length for each in statuses)
        self._scores: dict[tuple[int, bool], tuple[Floats, float]] = {}

    @cached_property
    def reasons(self) -> list[tuple[Reason, ...]]:
        return [() if each.plainly_exposed else tuple(self._named(each)) for each in self._statuses]

    @property
    def too_high(self) -> list[int]:
        """The places of the secrets that stand out in a way that a lower count would mend."""
        return [place for place, each in enumerate(self._statuses) if any(self._named(each, with_holes=False))]

    def _named(self, status: SecretStatus, with_holes: bool = True) -> Iterator[Reason]:
        """Each reason for which a secret is odd, and among the first few of its peers."""
        after, length = status.after, status.secret.length
        guesses, share = GUESSES * self._lengths[length], after.count / self._threshold
        if AT_THE_EDGE <= share < 1 and _ahead(self._under.counts[self._failing(length)], after.count) < guesses:
            yield _NEAR
        if share >= 1 and after.confidence and after.min_confidence and after.nearness >= AT_THE_EDGE:
            rules, counts = self._under.rules(after.min_confidence * JUST_UNDER), self._under.counts
            alike = (self._under.lengths[rules.whole] == length) & (counts[rules.whole] >= self._threshold)
            shares = (counts[rules.whole] / counts[rules.left])[alike]
            if _ahead(shares[shares < float(after.min_confidence)], float(after.confidence)) < guesses:
                yield _NEARLY_CONFIDENT
        if status.link:
            own = float(_score(np.array(status.link.count), np.array(status.link.chance)))
            is_listed = (
                share >= JUST_UNDER if own > 0 else with_holes and status.link.chance >= _LOOKED_AT * self._threshold
            )
            if abs(own) >= ODD and is_listed:
                scores, weight = self._peer_scores(length, own < 0)
                if weight * _ahead(scores, abs(own)) < guesses:
                    yield _LINKED if own > 0 else _RARE

    def _mined(self, sequences: Sequences, min_count: int) -> PathTree:
        return paths_within_budget(sequences, min_count, max(self._lengths), self._thresholds.max_gap)[0]

    @cached_property
    def _under(self) -> PathTree:
        """What a recipient finds who mines a little lower."""
        return self._mined(self._release, math.ceil(self._threshold * JUST_UNDER))

    def _failing(self, length: int) -> Ints:
        return np.flatnonzero((self._under.counts < self._threshold) & (self._under.lengths == length))

    @cached_property
    def _shuffled(self) -> Sequences:
        data = self._release
        owners, firsts = data.owners.astype(np.int32), offsets(data.step_counts)
        times = np.random.default_rng(0).permutation(np.arange(firsts[-1], dtype=np.int32))[firsts[owners] + data.steps]
        return Sequences.gather(owners, times, data.indices, len(data), data.names)

    @cached_property
    def _expected(self) -> PathTree:
        """What would be frequent if the order meant nothing."""
        return self._mined(self._shuffled, self._threshold)

    def _peer_scores(self, length: int, are_rare: bool) -> tuple[Floats, float]:
        """How odd some innocent paths are, and how many each stands for."""
        if (length, are_rare) not in self._scores:
            tree, other = (self._expected, self._release) if are_rare else (self._under, self._shuffled)
            nodes = self._failing(length)
            if are_rare:
                nodes = np.flatnonzero(tree.lengths == length)
                found = self._under.find(tree.paths_of(nodes))
                nodes = nodes[(found < 0) | (self._under.counts[found] < self._threshold)]
            most = min(_MOST_PEERS, _FEWEST_PEERS + _PEER_EVENTS // len(other.indices))
            sample = np.random.default_rng(0).permutation(nodes)[:most]
            paths, gap = tree.paths_of(sample).to_steps(), self._thresholds.max_gap
            own, others = tree.counts[sample], np.array([len(holding(other, steps, gap)) for steps in paths])
            scores = -_score(others, own) if are_rare else _score(own, others)
            self._scores[length, are_rare] = scores, len(nodes) / max(1, len(sample))
        return self._scores[length, are_rare]


def _score(count: Ints, chance: Ints | Floats) -> Floats:
    """Standard deviations over chance."""
    return np.asarray((count - chance) / np.sqrt(chance + 1), np.float64)


def _ahead(scores: Ints | Floats, own: float) -> float:
    """How many would be guessed before `own`, if ties fall at random."""
    return float((scores > own).sum() + (scores == own).sum() / 2)
