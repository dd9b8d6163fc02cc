"""The report's pictures, as bars whose lengths are per cents of the picture's width."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unmine.audit.findings import Findings
from unmine.audit.verdict import SecretStatus
from unmine.model.lines import NEW
from unmine.model.links import LinkMeasure
from unmine.model.measures import Measure
from unmine.model.views import View
from unmine.report import money, wording


class Bar(NamedTuple):
    label: str
    value: float
    text: str
    found: bool
    """Whether the secret can be found at this stage."""
    limit: float | None = None
    chance: float | None = None


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    limit: str = ""
    chance: str = ""
    """The legends of the two marks."""

    def place(self, value: float) -> float:
        ends = (end or 0 for bar in self.bars for end in (bar.value, bar.limit, bar.chance))
        return round(100 * value / (max(ends) or 1), 1)


class Part(NamedTuple):
    style: str
    value: float
    text: str


class Stack(NamedTuple):
    """Wholes and their parts, on one scale."""

    title: str
    rows: dict[str, list[Part]]

    def width(self, part: Part) -> float:
        return round(100 * part.value / (max(sum(each.value for each in row) for row in self.rows.values()) or 1), 2)

    @property
    def legend(self) -> list[Part]:
        return list(dict.fromkeys(part for row in self.rows.values() for part in row))


def secret_charts(audit: Findings, status: SecretStatus) -> list[Chart]:
    """What a recipient who looked for it would count, in the original and in the release."""
    secret = status.secret
    stages = [("Before", status.before, status.link_before), ("After", status.after, status.link)]
    counted = [(label, measure, link) for label, measure, link in stages if measure]
    unit = "Sequences that take this path" if secret.order else "Baskets with all its items"
    if status.policy:
        title = "Matching links that show" if secret.is_link else "Matching patterns that can be mined"
        found = zip(("Before", "After"), status.found, strict=True)
        bars = [Bar(label, count, f"{count:,}", count > 0) for label, count in found if count is not None]
        one = f"{'Sequences' if secret.order else 'Baskets'} with one of them: {wording.secret_text(audit, secret)}"
        return [Chart(title, bars), _counts(one, status, counted)]
    charts = [_counts(unit, status, [*counted, *_new_baskets(audit, status)])]
    if (limit := status.after.min_confidence) is not None:
        bars = [
            Bar(label, float(share), wording.rounded_down(share), measure.minable, float(limit))
            for label, measure, _ in counted
            if (share := measure.confidence) is not None
        ]
        charts.append(Chart("How often its right side follows its left", bars, f"Holds from {float(limit):.1%}"))
    return charts


def _counts(title: str, status: SecretStatus, stages: Sequence[tuple[str, Measure, LinkMeasure | None]]) -> Chart:
    def bar(label: str, measure: Measure, link: LinkMeasure | None) -> Bar:
        limit = (link and link.limit + 1) if status.secret.is_link else measure.threshold
        found = bool(link and link.shows) if status.secret.is_link else measure.minable
        return Bar(label, measure.count, f"{measure.count:,}", found, limit, link.chance if link else None)

    if status.secret.is_link:
        # Among a policy's many pairs, each has a stricter test than a lone link's.
        limit = f"Shows from {wording.found_from(status)}" if status.link and not status.policy else ""
    else:
        limit = f"{'Frequent' if status.secret.is_rule else 'Minable'} from {status.after.threshold:,}"
    bars = [bar(*each) for each in stages]
    if not limit:
        any_found = dict(zip(("Before", "After"), status.found, strict=True))
        bars = [each._replace(limit=None, found=each.found and bool(any_found.get(each.label))) for each in bars]
    by_chance = "By chance, in any order" if status.secret.order else "By chance"
    return Chart(title, bars, limit, f"{by_chance}: {status.link.chance:,.0f} after" if status.link else "")


def _new_baskets(audit: Findings, status: SecretStatus) -> Iterator[tuple[str, Measure, None]]:
    """A recipient of a feed can mine these alone."""
    counts = audit.tally.counts.get(View(scope=NEW))
    if counts and not status.secret.is_link and status.secret in counts.secrets:
        yield from (("New only", each, None) for _, each in counts.measures(counts.secrets.index(status.secret)))


def _parts(*parts: tuple[str, int | None, str]) -> list[Part]:
    return [Part(style, count, f"{count:,} {words}") for style, count, words in parts if count]


def feed_stack(audit: Findings) -> Stack | None:
    if not (feed := audit.feed):
        return None
    sent = ("kept", len(audit.release) - feed.new_baskets, f"in {wording.counted(len(feed.sent), 'release')} sent")
    rows = {"Before": _parts(sent), "After": _parts(sent, ("added", feed.new_baskets, "new"))}
    return Stack("The baskets that the recipient has, before and after this release", rows)


def cost_stacks(audit: Findings) -> list[Stack]:
    if not (audit.effects and audit.original and audit.changes):
        return []
    kept = ("kept", audit.effects.to_keep - len(audit.effects.lost), "kept")
    knowledge = {
        "Before": _parts(kept, ("lost", audit.lost, "lost"), ("moved", audit.unavoidable, "unavoidably lost")),
        "After": _parts(kept, ("added", audit.ghost, "false (ghosts)")),
    }
    changed, dropped = len(audit.changes.changed_rows), audit.changes.rows_dropped
    same, edited = ("kept", len(audit.original) - changed, "unchanged"), ("moved", max(0, changed - dropped), "edited")
    baskets = {
        "Before": _parts(same, edited, ("lost", dropped, "dropped")),
        "After": _parts(same, edited, ("added", audit.rows_added, "invented")),
    }
    stacks = [Stack("Knowledge: the other patterns that can be mined", knowledge), Stack("Baskets", baskets)]
    if worth := audit.money:
        before, removed, moved = worth.total[:3]
        amounts = {"kept": (before - removed - moved, "untouched"), "moved": (moved, "moved")}
        parts = [
            Part(style, value, f"{money.amount(worth, value)} {words}")
            for style, (value, words) in (amounts | {"lost": (removed, "removed")}).items()
            if value
        ]
        if all(part.value > 0 for part in parts):  # Returns can make a sum negative, which no bar can show.
            stacks.append(Stack("Money", {"Before": parts, "After": [each for each in parts if each.style != "lost"]}))
    return stacks
