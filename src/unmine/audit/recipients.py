"""A panel of suspicious recipients, who try to name the secrets from the release alone.

Each knows the thresholds, and how many secrets of each kind and length there are. Each ranks the patterns that could be
a secret by one measure, and makes a few guesses. A secret stands out if one of them names it, and it is really odd by
that measure: something always ranks first, even where nothing is remarkable.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from unmine.audit import peers
from unmine.audit.effects import Effects
from unmine.audit.peers import Figures, Peers
from unmine.audit.reasons import Reason, Sign
from unmine.audit.verdict import SecretStatus
from unmine.model.arrays import Floats, Ints, Mask
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.thresholds import Thresholds
from unmine.patterns.knowledge import mine_within_budget

GUESSES = 3
"""For each secret."""
LONGEST = 20
"""A longer itemset has more subsets than anyone can list, so no recipient comes across it."""
ODD = 3.0
"""Standard deviations."""
ALIKE = 0.4
"""Unrelated items reach a likeness of about 0.3."""
APART = 2.0
"""Standard deviations over chance, under which two items do not go together."""
AT_THE_EDGE, JUST_UNDER, HALF_WAY = 0.95, 0.88, 0.5
"""Shares of a threshold."""
LEAST_PEERS, PEERS_A_SECRET = 50, 10
"""With fewer innocent pairs than either, blind guesses do well."""
_LEAST_COUNT = 5
"""A rarer item has too few baskets to give a secret any company."""


class Suspects(NamedTuple):
    """Patterns that could be a secret, as the recipients see them. `Figures` explains the last three."""

    listed: Mask
    """All its parts are frequent, so a miner that looks under the thresholds lists it. Any pair counts as listed."""
    support: Floats
    """Its count as a share of the threshold, if that is what it fails. Otherwise 0."""
    confidence: Floats
    """The same for a frequent rule's confidence."""
    excess: Floats
    unexplained: Floats
    likeness: Floats


class Recipient(NamedTuple):
    reason: Reason
    suspicion: Callable[[Suspects], Floats]
    odd_from: float = ODD


def _under(share: float, limit: str, figure: str, sign: int) -> Callable[[Suspects], Floats]:
    """One who looks only from this share of the `limit` up, for a `figure` that is far from 0 on one side."""
    return lambda each: sign * getattr(each, figure) * (each.listed & (getattr(each, limit) >= share))


_LINKED = Reason(Sign.LINKED, "far commoner than chance")
_UNEXPLAINED = Reason(Sign.LINKED, "far commoner than its items' other links imply")
_RARE = Reason(Sign.HOLE, "far rarer than chance")
_MISSING = Reason(Sign.HOLE, "far rarer than its items' other links imply")
PANEL = (
    Recipient(
        Reason(Sign.NEAR, "just under the support threshold"), lambda each: each.support * each.listed, AT_THE_EDGE
    ),
    Recipient(Reason(Sign.NEAR, "just under the confidence threshold"), lambda each: each.confidence, AT_THE_EDGE),
    Recipient(_LINKED, lambda each: each.excess * each.listed),
    Recipient(_RARE, lambda each: -each.excess * each.listed),
    Recipient(_MISSING, lambda each: -each.unexplained),
    Recipient(
        Reason(Sign.HOLE, "no commoner than chance, though its items go with the same others"),
        lambda each: each.likeness * (each.excess < APART),
        ALIKE,
    ),
    *(
        Recipient(reason, _under(share, limit, figure, sign))
        for limit in ("support", "confidence")
        for share in (JUST_UNDER, HALF_WAY)
        for reason, figure, sign in (
            (_LINKED, "excess", 1),
            (_UNEXPLAINED, "unexplained", 1),
            (_RARE, "excess", -1),
            (_MISSING, "unexplained", -1),
        )
    ),
)


@dataclass(frozen=True, eq=False)
class Panel:
    """The recipients of one release. `effects` changes no finding, but may spare a mining run."""

    release: Baskets
    statuses: Sequence[SecretStatus]
    thresholds: Thresholds
    effects: Effects | None = None

    @cached_property
    def reasons(self) -> list[tuple[Reason, ...]]:
        """Why each secret stands out. One that is plainly exposed needs no guessing, and has none."""
        found: list[dict[Reason, None]] = [{} for _ in self.statuses]
        for length, places in self._by_length.items():
            for batch, own, others in self._figures(places, length):
                for place, reason in self._named(batch, own, others, GUESSES * len(places)):
                    found[place][reason] = None
        return [tuple(each) for each in found]

    @property
    def too_small(self) -> bool:
        """Whether the data has too few patterns for the secrets to hide among."""
        items = np.count_nonzero(self.release.item_counts[self._common] >= _LEAST_COUNT)
        secrets = sum(len(places) for length, places in self._by_length.items() if length > 1)
        return secrets > 0 and math.comb(items, 2) - secrets < max(LEAST_PEERS, PEERS_A_SECRET * secrets)

    @cached_property
    def _by_length(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for place, status in enumerate(self.statuses):
            if not status.plainly_exposed and len(status.secret.items) <= LONGEST:
                found.setdefault(len(status.secret.items), []).append(place)
        return found

    @cached_property
    def min_count(self) -> int:
        return self.thresholds.support.count_for(len(self.release))

    @cached_property
    def _common(self) -> Ints:
        """The items that are frequent, or as common as one of a secret pair's, commonest first."""
        counts = self.release.item_counts
        own = counts[self._itemsets(self._by_length.get(2, []))]
        order = np.argsort(-counts, kind="stable")
        return order[: np.count_nonzero(counts >= own[own > 0].min(initial=self.min_count))]

    @cached_property
    def _tree(self) -> ItemsetTree:
        """The parts of the longer peers."""
        longest = max(self._by_length) - 1
        if self.effects and longest <= (self.effects.knowledge.max_length or longest):
            return self.effects.after
        return mine_within_budget(self.release, self.min_count, None, longest).itemsets

    def _itemsets(self, places: Sequence[int]) -> Ints:
        return np.array([self.statuses[place].secret.items for place in places], np.int64)

    def _figures(self, places: list[int], length: int) -> Iterator[tuple[list[int], Figures, Callable[[], Peers]]]:
        """In batches: some secrets, their figures, and a way to get their peers'."""
        itemsets = self._itemsets(places)
        if length > 2:
            yield places, peers.longer_figures(self.release, itemsets), partial(self._longer_peers, itemsets)
            return
        # A table of pairs grows with the square of its items.
        step = len(places) if length == 1 or len(np.unique(itemsets)) <= peers.MOST_ITEMS else peers.MOST_ITEMS // 2
        for start in range(0, len(places), step):
            batch = itemsets[start : start + step]
            own, others = (
                peers.pair_figures(self.release, batch, self._common)
                if length == 2
                else peers.item_figures(self.release, batch)
            )
            yield places[start : start + step], own, partial(Peers, *others)

    def _longer_peers(self, secrets: Ints) -> Peers:
        return peers.longer_peers(self.release, self._tree, secrets)

    def _named(
        self, places: list[int], figures: Figures, find_peers: Callable[[], Peers], guesses: int
    ) -> Iterator[tuple[int, Reason]]:
        """Each secret that a recipient names, and why."""
        statuses = [self.statuses[place] for place in places]
        own, kinds = self._secret_suspects(statuses, figures), np.array([each.secret.kind for each in statuses])
        # A recipient's rough chance ranks a secret among its peers, but only the audit's own can say that it is odd.
        exact = own._replace(excess=np.array([_excess(each) for each in statuses]))
        odd = [recipient.suspicion(exact) >= recipient.odd_from for recipient in PANEL]
        if not np.any(odd):
            return
        others, weight = find_peers()
        for kind in dict.fromkeys(kinds[np.any(odd, axis=0)].tolist()):
            innocent = self._innocent_suspects(others, kind)
            for recipient, is_odd in zip(PANEL, odd, strict=True):
                if len(judged := np.flatnonzero(is_odd & (kinds == kind))):
                    score = recipient.suspicion(own)
                    ahead = weight * _ahead(recipient.suspicion(innocent), score[judged]) + _ahead(score, score[judged])
                    yield from ((places[each], recipient.reason) for each in judged[ahead < guesses].tolist())

    def _secret_suspects(self, statuses: Sequence[SecretStatus], figures: Figures) -> Suspects:
        is_link = np.array([each.secret.is_link for each in statuses])
        support = figures.counts / self.min_count
        confidence = np.array([float((each.after.confidence or 0) / self._min_confidence) for each in statuses])
        listed = (figures.parts >= self.min_count).all(axis=1) | (figures.parts.shape[1] <= 2)
        return Suspects(
            listed,
            support * ((support < 1) & ~is_link),
            confidence * ((support >= 1) & (confidence < 1)),
            figures.excess,
            figures.unexplained,
            figures.likeness,
        )

    def _innocent_suspects(self, figures: Figures, kind: str) -> Suspects:
        """Those that a secret of this kind could be. An itemset stands for the nearest of its rules that fail."""
        support, confidence = figures.counts / self.min_count, np.zeros(len(figures.counts))
        if kind == "rule":
            frequent = np.flatnonzero(support >= 1)
            shares = figures.counts[frequent, None] / figures.parts[frequent] / float(self._min_confidence)
            confidence[frequent] = (shares * (shares < 1)).max(axis=1)
        possible = np.flatnonzero((support < 1) | (confidence > 0) | (kind == "link"))
        columns = (support * (support < 1), confidence, figures.excess, figures.unexplained, figures.likeness)
        return Suspects(np.ones(len(possible), np.bool_), *(each[possible] for each in columns))

    @property
    def _min_confidence(self) -> float:
        return float(self.thresholds.confidence or 1)


def _excess(status: SecretStatus) -> float:
    return float(peers.deviations(np.array(status.link.count), np.array(status.link.chance))) if status.link else 0


def _ahead(scores: Floats, own: Floats) -> Floats:
    """How many of `scores` would be guessed before each of `own`, if ties fall at random."""
    rivals = np.sort(scores[scores >= own.min()])
    return len(rivals) - (np.searchsorted(rivals, own, "left") + np.searchsorted(rivals, own, "right")) / 2
