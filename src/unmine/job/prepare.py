"""From baskets and secrets to a `Problem`: the knowledge to keep, the seed and each secret's private depth."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from unmine.audit.secrets import Measure, measure, measure_groups
from unmine.errors import InputError
from unmine.model.arrays import Ints
from unmine.model.baskets import Baskets
from unmine.model.pattern import Pattern
from unmine.model.problem import ALL_BASKETS, Groups, Knowledge, Problem, Target
from unmine.model.thresholds import Support, Thresholds
from unmine.patterns.knowledge import Mined, knowledge_to_keep, mine_within_budget
from unmine.runtime import progress

SMALLEST_GROUP_THRESHOLD = 5
_CONFIDENCE_STEPS = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked of a release."""

    secrets: tuple[Pattern, ...] = ()
    thresholds: Thresholds
    protect: str | None = None
    margin: Fraction = Fraction(0)
    seed: int | None = None
    allow_add: bool = False
    keep: tuple[Pattern, ...] = ()
    """A single item here must not be touched; any other pattern must survive."""
    groups: Groups | None = None

    @property
    def protected(self) -> tuple[bool, bool]:
        """Whether itemsets, and whether rules, are knowledge to keep."""
        has_confidence = self.thresholds.confidence is not None
        if self.protect is None:
            return any(not secret.is_rule for secret in self.secrets), has_confidence
        if self.protect not in ("itemsets", "rules", "both"):
            raise InputError(f"--protect is itemsets, rules or both, not {self.protect!r}.", "protect")
        if self.protect != "itemsets" and not has_confidence:
            raise InputError(f"--protect {self.protect} needs --confidence.", "confidence")
        return self.protect != "rules", self.protect != "itemsets"


def mine_for(baskets: Baskets, request: Request) -> Mined:
    """The one mining run that a request needs."""
    progress.report("Mining")
    thresholds = request.thresholds
    confidence = thresholds.confidence if request.protected[1] else None
    return mine_within_budget(baskets, thresholds.support.count_for(len(baskets)), confidence, thresholds.max_length)


def knowledge_for(baskets: Baskets, request: Request, mined: Mined | None = None) -> Knowledge:
    return knowledge_to_keep(mined or mine_for(baskets, request), request.secrets, request.protected[0])


def prepare(baskets: Baskets, request: Request, mined: Mined | None = None) -> Problem:
    """Pass `mined` to share one mining run among several problems."""
    seed = job_seed(baskets.digest, request)
    thresholds, secrets = request.thresholds, request.secrets
    scopes = {ALL_BASKETS: measure(baskets, secrets, thresholds)}
    if request.groups:
        scopes |= enumerate(measure_groups(baskets, secrets, thresholds, request.groups))
    targets = tuple(
        draw_target(secret, measured, request.margin, seed, group)
        for group, measures in scopes.items()
        for secret, measured in zip(secrets, measures, strict=True)
    )
    keep = tuple(pattern for pattern in request.keep if len(pattern.items) > 1)
    for pattern, measured in zip(keep, measure(baskets, keep, thresholds), strict=True):
        if not measured.minable:
            raise InputError(
                f"{pattern.text(baskets.names)} cannot be kept: it is not minable in the original.", "keep"
            )
    return Problem(
        baskets=baskets,
        thresholds=thresholds,
        targets=targets,
        knowledge=knowledge_for(baskets, request, mined),
        size=len(baskets),
        seed=seed,
        allow_add=request.allow_add,
        keep=keep,
        locked=tuple(pattern.items[0] for pattern in request.keep if len(pattern.items) == 1),
        groups=request.groups,
    )


def job_seed(digest: bytes, request: Request) -> int:
    """A hash of the data and the secrets. They go in even with `--seed`, so that a small seed cannot be guessed."""
    secrets = sorted((secret.items, secret.antecedent) for secret in request.secrets)
    return int.from_bytes(hashlib.sha256(digest + repr((secrets, request.seed)).encode()).digest()[:16])


def draw_target(secret: Pattern, measured: Measure, margin: Fraction, seed: int, group: int = ALL_BASKETS) -> Target:
    """Draw the secret's depths. One that is hidden already need only stay so."""
    margin = margin if measured.minable else Fraction(0)
    random = np.random.default_rng([seed, group + 1, len(secret.antecedent), *secret.antecedent, *secret.items])
    depth = int(random.integers(math.floor(margin * measured.threshold), endpoint=True))
    steps = int(random.integers(math.floor(margin * _CONFIDENCE_STEPS), endpoint=True))
    confidence = measured.min_confidence and measured.min_confidence * (1 - Fraction(steps, _CONFIDENCE_STEPS))
    return Target(
        secret,
        measured.count,
        measured.antecedent_count,
        measured.support,
        depth,
        measured.baskets,
        confidence,
        group,
    )


def pool_groups(column: str, codes: Ints, values: Sequence[str], support: Support) -> Groups:
    """One group a value. Those too small for a threshold to mean anything share the last."""
    sizes = np.bincount(codes, minlength=len(values)).tolist()
    share = support.as_share(len(codes))
    small = np.array([share.count_for(size) < SMALLEST_GROUP_THRESHOLD for size in sizes])
    names = [value for value, pooled in zip(values, small, strict=True) if not pooled]
    pooled = tuple(value for value, pooled in zip(values, small, strict=True) if pooled)
    renumbered = np.where(small, len(names), np.cumsum(~small) - 1)[codes]
    return Groups(column, renumbered, (*names, *["(pooled)"] * bool(pooled)), len(codes), pooled)
