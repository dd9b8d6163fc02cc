"""The audit of a release: its verdict, its cost and the literature's ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unmine.audit.changes import Changes
from unmine.audit.effects import Effects, ratio
from unmine.audit.exposure import Exposure, measure_exposure
from unmine.audit.money import Money, money_figures
from unmine.audit.paths import Ordered
from unmine.audit.verdict import SecretStatus, Tally
from unmine.jobfile.file import JobRecord
from unmine.model.baskets import Baskets
from unmine.model.pattern import Pattern
from unmine.model.thresholds import Thresholds
from unmine.model.views import View
from unmine.runtime import progress

Files = Path | Sequence[Path] | None


@dataclass(frozen=True)
class Provenance:
    """Where an audit came from, for its report."""

    files: Mapping[str, Path] = field(default_factory=dict)
    """The files that were read, by role: original, release, secrets, keep. No output may replace one."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Plain values, such as the method, the margin and how the data was read."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Readable names to show beside item codes."""
    job: JobRecord | None = None

    @staticmethod
    def of(reading: str, labels: Mapping[str, str], settings: dict[str, Any], **files: Files) -> "Provenance":
        return Provenance(by_role(**files), settings | {"read as": reading}, labels)


def by_role(**files: Files) -> dict[str, Path]:
    """Several files with one role are numbered."""
    found: dict[str, Path] = {}
    for role, given in files.items():
        paths = [given] if isinstance(given, Path) else given or ()
        found |= {f"{role} {place}" if len(paths) > 1 else role: path for place, path in enumerate(paths, 1)}
    return found


@dataclass(frozen=True)
class FeedFacts:
    """How a release stands to those that were sent."""

    sent: tuple[str, ...]
    new_baskets: int
    resent_baskets: int
    altered_baskets: Mapping[str, int]
    """By sent release: how many of its baskets this one has with some other cell, which shows the edits."""


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Figures that need the original are None without it."""

    secrets: tuple[SecretStatus, ...]
    thresholds: Thresholds
    release: Baskets
    tally: Tally
    """The secrets in each view of the release."""
    original: Baskets | None = None
    effects: Effects | None = None
    changes: Changes | None = None
    provenance: Provenance = field(default_factory=Provenance)
    money: Money | None = None
    feed: FeedFacts | None = None
    """With it, `release` and `original` have every basket that was sent, as it was sent, and the new ones."""
    surveyed: tuple[View, ...] = ()
    """The views in which policies were checked."""
    greatest_counts: Mapping[Pattern, int] = field(default_factory=dict)
    """Where cells were blocked: each secret's count if every unknown one held its item."""
    ordered: Ordered | None = None
    coarse: tuple[str, ...] = ()
    """The columns of numbers that a wildcard covers only by their bins or single values."""

    @property
    def hidden(self) -> bool:
        """Whether no secret can be mined from the release, but those that are accepted as `known`."""
        return not self.exposed and not (self.feed and self.feed.altered_baskets)

    @property
    def exposed(self) -> int:
        return sum(not secret.passes for secret in self.secrets)

    @property
    def known(self) -> int:
        return sum(secret.known for secret in self.secrets)

    @cached_property
    def exposure(self) -> tuple[Exposure, ...]:
        """What the release still gives away about each secret. It is measured when first asked for."""
        progress.report("Measuring exposure")
        parts = [each.instances or (each,) for each in self.secrets]
        statuses = list({id(each): each for part in parts for each in part}.values())
        found = {
            id(each.status): each
            for each in measure_exposure(self.release, statuses, self.thresholds, self.effects, self.ordered)
        }
        # A policy is as exposed as its worst instance.
        worst = (
            max((found[id(each)] for each in part), key=lambda each: len(part) > 1 and each.stands_out)
            for part in parts
        )
        return tuple(replace(each, status=status) for each, status in zip(worst, self.secrets, strict=True))

    @property
    def views(self) -> list[str]:
        """The views that were checked, beside the plain one."""
        views = (*self.tally.counts, *self.tally.links, *self.surveyed)
        return list(dict.fromkeys(view.describe() for view in views if not view.is_plain))

    @property
    def within(self) -> dict[str, int]:
        """The number of groups that each column of `within` makes."""
        split = (each for view, each in self.tally.counts.items() if view.within and view.whole.is_plain)
        return {each.view.column: int(np.count_nonzero(each.sizes)) for each in split}

    @property
    def lost(self) -> int | None:
        return len(self.effects.lost) if self.effects else None

    @property
    def ghost(self) -> int | None:
        return len(self.effects.ghost) if self.effects else None

    @property
    def side_effects(self) -> int | None:
        return len(self.effects.lost) + len(self.effects.ghost) if self.effects else None

    @property
    def unavoidable(self) -> int | None:
        return len(self.effects.unavoidable) if self.effects else None

    @property
    def items_removed(self) -> int | None:
        return int(self.changes.removed_by_item.sum()) if self.changes else None

    @property
    def items_added(self) -> int | None:
        return int(self.changes.added_by_item.sum()) if self.changes else None

    @property
    def items_moved(self) -> int | None:
        return int(self.changes.moved_by_item.sum()) if self.changes else None

    @property
    def value_removed(self) -> float | None:
        return self.money.total.value_removed if self.money else None

    @property
    def value_moved(self) -> float | None:
        return self.money.total.value_moved if self.money else None

    @property
    def rows_changed(self) -> int | None:
        return len(self.changes.changed_rows) if self.changes else None

    @property
    def rows_added(self) -> int | None:
        return self.changes.rows_added if self.changes else None

    @property
    def metrics(self) -> dict[str, float]:
        """The ratios that docs/metrics.md defines."""
        metrics = {"hiding_failure": ratio(self.exposed, len(self.secrets))}
        if self.original is None or self.effects is None or self.changes is None:
            return metrics
        counts, now = self.original.item_counts, self.release.item_counts
        if self.ordered and self.ordered.original:
            counts, now = self.ordered.original.item_totals, self.ordered.release.item_totals
        return metrics | {
            "misses_cost": ratio(len(self.effects.lost), self.effects.to_keep),
            "artifactual_patterns": ratio(len(self.effects.ghost), self.effects.minable_after),
            "dissimilarity": ratio(np.abs(counts - now).sum(), counts.sum()),
            "accuracy": 1 - ratio(len(self.changes.changed_rows), len(self.original)),
            "information_loss": self.effects.information_loss,
            "border_loss": self.effects.border_loss,
        }

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        figures = ("hidden", "exposed", "known", "lost", "ghost", "side_effects", "unavoidable")
        edits = ("items_removed", "items_added", "items_moved", "rows_changed", "rows_added")
        return {
            **{name: getattr(self, name) for name in (*figures, *edits)},
            **money_figures(self.money),
            "coarse": list(self.coarse),
            "rows_dropped": self.changes and self.changes.rows_dropped,
            "to_keep": self.effects and self.effects.to_keep,
            "protected_length": self.effects and self.effects.knowledge.max_length,
            "baskets_before": self.original and len(self.original),
            "baskets_after": len(self.release),
            "secrets": [
                each.status.to_dict()
                | {"stands_out": each.stands_out, "exposure": each.to_dict(self.release.names)}
                | self.interval(each.status)
                for each in self.exposure
            ],
            "within": next(({"column": column, "pooled": []} for column in self.within), None),
            "views": self.views,
            "feed": self.feed and asdict(self.feed),
            "metrics": self.metrics,
        }

    def interval(self, status: SecretStatus) -> dict[str, float]:
        """A secret's least and greatest possible count and support, if cells were blocked. A policy has none."""
        if status.policy or status.secret not in self.greatest_counts:
            return {}
        ends = {"least": status.after.count, "greatest": self.greatest_counts[status.secret]}
        counts = {f"{end}_count": count for end, count in ends.items()}
        return counts | {f"{end}_support": ratio(count, len(self.release)) for end, count in ends.items()}

    def __bool__(self) -> bool:
        """`if unmine.verify(...)` must never pass an exposed release."""
        return self.hidden

    def __repr__(self) -> str:
        verdict = "all hidden" if self.hidden else f"{self.exposed} EXPOSED"
        cost = f", {self.lost:,} lost, {self.ghost:,} ghost" if self.effects else ""
        cost += f", {self.unavoidable:,} unavoidable" if self.unavoidable else ""
        return f"<Audit of {len(self.secrets)} secrets: {verdict}{cost}>"
