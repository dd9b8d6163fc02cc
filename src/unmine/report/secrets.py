"""The report's part on the secrets: a card for each, and their groups."""

import heapq
from typing import NamedTuple

from unmine.audit.exposure import Exposure
from unmine.audit.findings import Findings
from unmine.audit.verdict import SecretStatus
from unmine.model.measures import Measure
from unmine.report import wording
from unmine.report.pictures import Chart, secret_charts

_MOST_SECRETS = 100
_MOST_GROUP_ROWS = 300
_KINDS = {
    "itemset": "Items that must not be found together.",
    "rule": "A rule: its left side must not be found to predict its right.",
    "link": "A link: its two sides must meet no more often than chance explains.",
    "path": "A path: steps that must not be found in this order.",
    "path rule": "A path rule: its first steps must not be found to lead to the rest.",
}


class Card(NamedTuple):
    title: str
    meaning: str
    state: str
    tone: str
    charts: list[Chart]
    remarks: list[str]
    related: list[tuple[str, int, float]]


def secret_cards(audit: Findings) -> list[Card]:
    """A card for each secret. Those that need attention come first."""
    return [_card(audit, each) for each in wording.worst_first(audit)[:_MOST_SECRETS]]


def _card(audit: Findings, exposure: Exposure) -> Card:
    status, related = exposure.status, exposure.related
    examples = related.examples[: related.revealing] if related else ()
    is_weak = bool(status.shows or exposure.stands_out or status.holes_in or examples)
    family = ""
    if policy := status.policy:
        family = f" Each item that it matches was checked{', and then all of them as one' * any(policy.mergers())}."
    return Card(
        wording.line_text(audit, status),
        _KINDS[status.secret.kind] + family,
        wording.secret_row(audit, exposure)[-1],
        "bad" if not status.passes else "warn" if is_weak or not status.hidden else "good",
        secret_charts(audit, status),
        [*_against_chance(audit, status), *_oddities(exposure)],
        [(wording.secret_text(audit, each.rule), each.count, each.confidence) for each in examples],
    )


def _against_chance(audit: Findings, status: SecretStatus) -> list[str]:
    if status.policy:
        examples = [wording.labelled_line(audit.provenance.labels, each) for each in status.examples]
        return [f"Still found: {wording.some(examples)}."] * bool(examples)
    if not (status.link and status.link.times_chance is not None):
        return []
    before = status.link_before
    was = f" (before: {wording.times_chance(before)})" if before and before.times_chance is not None else ""
    if status.link.shows:
        link = "Its link shows."
    else:
        link = f"Its link shows in {wording.some(status.shows_in)}." if status.shows else "No link shows."
    return [f"It is {wording.times_chance(status.link)} times as common as chance{was}. {link}"]


def _oddities(exposure: Exposure) -> list[str]:
    status = exposure.status
    if status.plainly_exposed:
        return []
    found = [f"It stands out: it is {', and '.join(each.text for each in exposure.reasons)}."] * exposure.stands_out
    found += [f"It is far rarer than chance in {wording.some(status.holes_in)}."] * bool(status.holes_in)
    return found or ["It does not stand out."] * status.hidden


def group_rows(audit: Findings) -> list[tuple[str, ...]]:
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
    return [(wording.secret_text(audit, status.secret), name, *_in_group(each)) for status, name, each in chosen]


def _in_group(measure: Measure) -> tuple[str, ...]:
    figures = f"{measure.baskets:,}", wording.rounded_down(measure.share, 2), wording.measured(measure)
    return *figures, wording.threshold(measure), "EXPOSED" if measure.minable else "hidden"
