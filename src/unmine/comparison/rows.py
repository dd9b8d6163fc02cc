"""One row a run, and the means and spread of repeated runs."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

Status = Literal["hidden", "exposed", "failed", "invalid", "crashed", "timeout", "memory", "skipped"]
GIVEN = "given"
"""The name of a scenario that is the only one."""
SETTING = ("data", "support", "min_count", "confidence", "max_length", "scenario")
"""The fields of a `Row` that say what was asked of the method."""
FIGURES = (
    *("lost", "ghost", "side_effects", "learned", "spotted"),
    *("edits", "information_loss", "border_loss", "accuracy", "seconds"),
)
"""The fields of a `Row` that a summary averages."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One run of one method. docs/compare.md defines the fields; a figure that was not measured is None."""

    data: str
    support: float | None
    min_count: int
    confidence: float | None
    max_length: int | None
    scenario: str
    repeat: int
    seed: int | None
    method: str
    as_published: bool = False
    status: Status
    message: str = ""
    exposed: int | None = None
    lost: int | None = None
    ghost: int | None = None
    side_effects: int | None = None
    unavoidable: int | None = None
    learned: int | None = None
    spotted: int | None = None
    edits: int | None = None
    items_removed: int | None = None
    items_added: int | None = None
    items_moved: int | None = None
    value_removed: float | None = None
    rows_changed: int | None = None
    rows_added: int | None = None
    hiding_failure: float | None = None
    misses_cost: float | None = None
    artifactual_patterns: float | None = None
    dissimilarity: float | None = None
    accuracy: float | None = None
    information_loss: float | None = None
    border_loss: float | None = None
    lower_bound: int | None = None
    optimal: bool | None = None
    seconds: float | None = None
    mining_seconds: float | None = None
    patterns: int | None = None
    to_keep: int | None = None
    protected_length: int | None = None
    job_seed: str | None = None
    secrets: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def hidden(self) -> bool:
        return self.status == "hidden"

    @property
    def setting(self) -> tuple[Any, ...]:
        """What its repeats, and the runs of other methods, have in common with it."""
        return tuple(getattr(self, name) for name in SETTING)

    @property
    def title(self) -> str:
        return ", ".join(self.describe().values())

    def describe(self) -> dict[str, str]:
        """The parts of its setting, in words."""
        scenario = f"scenario {self.scenario}" if self.scenario.isdigit() else f"secrets: {self.scenario}"
        parts = {
            "data": self.data,
            "support": f"count {self.min_count:,}" if self.support is None else f"support {self.support * 100:g}%",
            "confidence": self.confidence and f"confidence {self.confidence * 100:g}%",
            "max_length": self.max_length and f"length ≤ {self.max_length}",
            "scenario": self.scenario != GIVEN and scenario,
        }
        return {name: text for name, text in parts.items() if isinstance(text, str)}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"hidden": self.hidden, "secrets": list(self.secrets)}


@dataclass(frozen=True)
class Summary:
    """The repeats of one method in one setting. Figures cover only the runs that hid every secret."""

    rows: tuple[Row, ...]

    @property
    def first(self) -> Row:
        return self.rows[0]

    @property
    def method(self) -> str:
        return self.first.method

    @property
    def label(self) -> str:
        """What tables and charts call it."""
        return self.method + ", as published" * self.first.as_published

    @property
    def runs(self) -> int:
        return len(self.rows)

    @property
    def hidden(self) -> int:
        """The number of runs that hid every secret."""
        return sum(row.hidden for row in self.rows)

    def values(self, figure: str) -> list[float]:
        """One of `FIGURES`, from each run that hid every secret."""
        return [getattr(row, figure) for row in self.rows if row.hidden]

    def mean(self, figure: str) -> float | None:
        return statistics.fmean(self.values(figure)) if self.hidden else None

    def spread(self, figure: str) -> float | None:
        """The sample standard deviation, which needs two runs."""
        return statistics.stdev(self.values(figure)) if self.hidden > 1 else None

    def to_dict(self) -> dict[str, Any]:
        found = dict(zip(SETTING, self.first.setting, strict=True))
        found |= {
            "method": self.method,
            "as_published": self.first.as_published,
            "runs": self.runs,
            "hidden": self.hidden,
        }
        for figure in FIGURES:
            found |= {f"{figure}_mean": self.mean(figure), f"{figure}_sd": self.spread(figure)}
        return found


def summarise(rows: Iterable[Row]) -> list[Summary]:
    """A summary for each method in each setting."""
    groups = grouped(rows, lambda row: (row.setting, row.method, row.as_published))
    return [Summary(tuple(same)) for same in groups.values()]


def grouped(values: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The values under each key, with the keys in order of first appearance."""
    groups: dict[K, list[T]] = {}
    for value in values:
        groups.setdefault(key(value), []).append(value)
    return groups
