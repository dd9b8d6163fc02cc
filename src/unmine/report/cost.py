"""The report's rows on what a release cost: patterns, items and places in the file."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import numpy as np

from unmine.audit.findings import Findings
from unmine.model.baskets import Baskets
from unmine.model.pattern import Pattern, make_pattern, unordered
from unmine.model.sequences import Sequences
from unmine.patterns.listing import Itemset, Patterns, Rule
from unmine.patterns.sequences.counting import measure_paths
from unmine.patterns.view_counts import measure
from unmine.report import wording

_TABLED = 10
_MOST_LISTED = 10_000
_ROOM = {"lost": 800_000, "ghost": 150_000, "unavoidable": 150_000}
"""The bytes that each list may take, so that the page stays under 2 MB however long the names are."""
_LONGEST_TEXT = 400
MOST_ITEMS = 20
_STRETCHES = 40


class PatternList(NamedTuple):
    total: int
    table: list[tuple[str, str, str]]
    """The commonest, each with its measures before and after."""
    others: list[str]


class Stretch(NamedTuple):
    """Baskets that follow one another, numbered from 1."""

    first: int
    last: int
    changed: float
    """The share of them."""


def clip(text: object) -> str:
    """Cut text that would take more than `_LONGEST_TEXT` bytes of the page."""
    whole = str(text)
    kept = whole[:_LONGEST_TEXT]
    while (size := _page_bytes(kept)) > _LONGEST_TEXT:
        kept = kept[: len(kept) * _LONGEST_TEXT // size]
    return whole if kept == whole else f"{kept}…"


def _page_bytes(text: str) -> int:
    return len(escape(text).encode(errors="replace"))


def pattern_lists(audit: Findings) -> dict[str, PatternList]:
    if audit.effects is None:
        return {}
    return {kind: _listed(audit, getattr(audit.effects, kind), room) for kind, room in _ROOM.items()}


def _listed(audit: Findings, patterns: Patterns, room: int) -> PatternList:
    commonest = patterns.commonest(_MOST_LISTED)
    return PatternList(
        len(patterns), _table(audit, commonest[:_TABLED]), list(_lines(audit, commonest[_TABLED:], room))
    )


def _table(audit: Findings, found: list[Itemset | Rule]) -> list[tuple[str, str, str]]:
    if not found or audit.original is None:
        return []
    item = audit.release.ids.__getitem__

    def pattern(mined: Itemset | Rule) -> Pattern:
        if steps := getattr(mined, "steps", None):
            return Pattern.of_steps([map(item, step) for step in steps], len(getattr(mined, "antecedent", ())))
        right, left = wording.sides(mined)
        return make_pattern(map(item, right), map(item, left) if left else None)

    def measured(baskets: Baskets, sequences: Sequences | None) -> Iterator[str]:
        others = iter(measure(baskets, unordered(patterns), audit.thresholds))
        for each in patterns:
            is_path = each.order and sequences
            yield wording.measured(measure_paths(is_path, [each], audit.thresholds)[0] if is_path else next(others))

    patterns, (new, old) = list(map(pattern, found)), audit.ordered or (None, None)
    before, after = measured(audit.original, old), measured(audit.release, new)
    return list(zip((wording.secret_text(audit, each) for each in patterns), before, after, strict=True))


def _lines(audit: Findings, found: list[Itemset | Rule], room: int) -> Iterator[str]:
    for pattern in found:
        line = f"{pattern.count:>9,}  {clip(wording.mined_text(audit.provenance.labels, pattern))}"
        room -= _page_bytes(line) + 1
        if room < 0:
            return
        yield line


def paying_items(audit: Findings) -> list[list[str]]:
    """The items with the most edits: a table with its header, or nothing."""
    if (changes := audit.changes) is None or audit.original is None:
        return []
    events = audit.ordered and audit.ordered.original
    before = events.item_totals if events else audit.original.item_counts
    edits = {"Removed": changes.removed_by_item, "Moved": changes.moved_by_item, "Added": changes.added_by_item}
    edits = {title: counts for title, counts in edits.items() if counts.any()}
    total, net = (
        np.sum([np.zeros_like(before), *edits.values()], axis=0),
        changes.added_by_item - changes.removed_by_item,
    )
    rows = [
        [
            wording.labelled(audit.provenance.labels, [audit.release.names[item]]),
            *(f"{counts[item]:,}" for counts in (before, *edits.values())),
            f"{net[item] / before[item]:+.1%}" if before[item] else "new",
        ]
        for item in np.argsort(-total, kind="stable")[:MOST_ITEMS]
        if total[item]
    ]
    return [["Item", f"{'Events' if events else 'Baskets'} before", *edits, "Net change"], *rows] if rows else []


def spread(audit: Findings) -> list[Stretch]:
    """The original in equal stretches, if any of its baskets changed."""
    if audit.changes is None or audit.original is None or not audit.rows_changed:
        return []
    size = len(audit.original)
    parts = min(_STRETCHES, size)
    edges = np.arange(parts + 1) * size // parts
    shares = np.diff(np.searchsorted(audit.changes.changed_rows, edges)) / np.diff(edges)
    return list(map(Stretch, (edges[:-1] + 1).tolist(), edges[1:].tolist(), shares.tolist()))
