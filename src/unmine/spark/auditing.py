"""The audit of a release that is spread over executors."""

from dataclasses import dataclass

import numpy as np

from unmine.audit.audit import Audit, Provenance
from unmine.audit.changes import net_changes
from unmine.audit.effects import ratio, side_effects
from unmine.audit.verdict import check_secrets
from unmine.job.prepare import Request
from unmine.model.problem import Knowledge
from unmine.runtime import progress
from unmine.spark.hiding import Release
from unmine.spark.spread import Spread

_NO_RELATIVES = (
    "Related rules are not looked for on Spark: a hidden rule's reverse, or one with more on its left, may still "
    "hold. To hide them all, add the rule's items as a secret itemset."
)


@dataclass(frozen=True, eq=False, repr=False)
class SparkAudit(Audit):
    """The changed rows are counted, and not listed."""

    changed: int | None = None

    @property
    def rows_changed(self) -> int | None:
        return self.changed

    @property
    def warnings(self) -> list[str]:
        unsearched = any(e.status.secret.is_rule and e.status.hidden and e.related is None for e in self.exposure)
        return super().warnings + [_NO_RELATIVES] * unsearched

    @property
    def metrics(self) -> dict[str, float]:
        if self.original is None or self.changed is None:
            return super().metrics
        return super().metrics | {"accuracy": 1 - ratio(self.changed, len(self.original))}


def audit_against(
    release: Release, before: Spread, knowledge: Knowledge, request: Request, provenance: Provenance
) -> SparkAudit:
    """Both have the same item ids."""
    progress.report("Auditing")
    after, secrets, thresholds = release.spread, request.secrets, request.thresholds
    return SparkAudit(
        check_secrets(after, secrets, thresholds, before),
        thresholds,
        after,
        before,
        side_effects(knowledge, after, secrets, thresholds),
        net_changes(before, after, np.empty(0, np.int64)),
        provenance=provenance,
        changed=release.edited,
    )
