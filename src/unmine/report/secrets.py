"""The report's rows on the secrets: before and after, exposure, and groups."""

import heapq
from typing import NamedTuple

from unmine.audit.exposure import Exposure
from unmine.audit.findings import Findings
from unmine.model.measures import Measure
from unmine.model.pattern import Pattern
from unmine.report import wording

_MOST_SECRETS = 100
_MOST_GROUP_ROWS = 300
THRESHOLD_AT = 40
"""Where the threshold stands on a gauge, in per cent of its width. What lies beyond the end is drawn at the end."""


class SecretRow(NamedTuple):
    cells: tuple[str, ...]
    exposure: Exposure
    before: float | None
    after: float | None
    """Its places on the gauge. A link has none, since no threshold applies to it."""
    related: list[tuple[str, int, float]]
    itemset: str
    """The secret that would hide the related rules too."""


def secret_rows(audit: Findings) -> list[SecretRow]:
    """Those that need attention come first."""
    return [_row(audit, each) for each in wording.worst_first(audit)[:_MOST_SECRETS]]


def _row(audit: Findings, exposure: Exposure) -> SecretRow:
    status, related = exposure.status, exposure.related
    examples = related.examples[: related.revealing] if related else ()
    return SecretRow(
        wording.secret_row(audit, exposure),
        exposure,
        None if status.policy else _gauge(status.before),
        None if status.policy else _gauge(status.after),
        [(wording.secret_text(audit, each.rule), each.count, each.confidence) for each in examples],
        Pattern(status.secret.items).text(audit.release.names),
    )


def _gauge(measure: Measure | None) -> float | None:
    return round(min(100, THRESHOLD_AT * float(measure.nearness)), 1) if measure and not measure.is_link else None


def group_rows(audit: Findings) -> list[tuple[str, str, Measure]]:
    """Each itemset and rule in each group. If those are too many, the ones that come nearest to their thresholds."""
    several, room = len(audit.within) > 1, _MOST_GROUP_ROWS
    cells = (
        (status, f"{column} {name}" if several else name, each)
        for status in audit.secrets
        if not status.secret.is_link
        for column, name, each in status.groups
    )
    fit = sum(audit.within.values()) * len(audit.secrets) <= room
    chosen = cells if fit else heapq.nlargest(room, cells, key=lambda cell: cell[2].nearness)
    return [(wording.secret_text(audit, status.secret), name, measure) for status, name, measure in chosen]
