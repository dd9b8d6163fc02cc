"""The report's rows on the secrets: before and after, exposure, and groups."""

from typing import NamedTuple

from unmine.audit import wording
from unmine.audit.audit import Audit
from unmine.audit.exposure import Exposure
from unmine.audit.secrets import Measure, SecretStatus
from unmine.model.pattern import Pattern

_MOST_SECRETS = 100
_MOST_GROUP_ROWS = 300
THRESHOLD_AT = 40
"""Where the threshold stands on a gauge, in per cent of its width. What lies beyond the end is drawn at the end."""


class SecretRow(NamedTuple):
    cells: tuple[str, ...]
    exposure: Exposure
    before: float | None
    """Its place on the gauge."""
    after: float
    related: list[tuple[str, int, float]]
    itemset: str
    """The secret that would hide the related rules too."""


def secret_rows(audit: Audit) -> list[SecretRow]:
    """Those that need attention come first."""
    ordered = sorted(audit.exposure, key=lambda each: (each.status.hidden, not each.alone))
    return [_row(audit, each) for each in ordered[:_MOST_SECRETS]]


def _row(audit: Audit, exposure: Exposure) -> SecretRow:
    status, after = exposure.status, exposure.status.after
    examples = exposure.related.examples if exposure.related else ()
    return SecretRow(
        wording.secret_row(audit, status),
        exposure,
        _gauge(status.before) if status.before else None,
        _gauge(after),
        [(wording.secret_text(audit, each.rule), each.count, each.confidence) for each in examples],
        Pattern(status.secret.items).text(audit.release.names),
    )


def _gauge(measure: Measure) -> float:
    return round(min(100, THRESHOLD_AT * float(measure.nearness)), 1)


def group_rows(audit: Audit) -> list[tuple[str, str, Measure]]:
    """Each secret in each group. If those are too many, the ones that come nearest to their thresholds."""
    cells: list[tuple[SecretStatus, str, Measure]] = [
        (status, *group) for status in audit.secrets for group in status.groups
    ]
    if len(cells) > _MOST_GROUP_ROWS:
        cells = sorted(cells, key=lambda cell: -cell[2].nearness)[:_MOST_GROUP_ROWS]
    return [(wording.secret_text(audit, status.secret), name, measure) for status, name, measure in cells]
