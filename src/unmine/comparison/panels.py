"""How a comparison's settings are laid out in a chart: which go along an axis, and which get panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from unmine.comparison.rows import Row, Summary, grouped

Axis = Literal["confidence", "support", "min_count", "scenario", "method"]
AXIS_LABELS = {"confidence": "Confidence (%)", "support": "Support (%)", "min_count": "Minimum count"}


@dataclass(frozen=True)
class Panel:
    title: str
    axis: Axis
    cells: list[Summary]

    def position(self, cell: Summary) -> float:
        """Along a threshold's axis."""
        return float(getattr(cell.first, self.axis) * (1 if self.axis == "min_count" else 100))


def panels(summary: Sequence[Summary]) -> list[Panel]:
    """A swept threshold runs along the axis; failing that, the scenarios do. Settings are never averaged together."""
    found = []
    for cells in grouped(summary, lambda cell: cell.first.data).values():
        axis = _axis([cell.first for cell in cells])
        titled = grouped([(_title(cell.first, axis), cell) for cell in cells], lambda pair: pair[0])
        found += [Panel(title, axis, [cell for _, cell in pairs]) for title, pairs in titled.items()]
    return found


def single_settings(summary: Sequence[Summary]) -> list[Panel]:
    """A panel for each setting."""
    settings = grouped(summary, lambda cell: cell.first.setting).values()
    return [Panel(_title(cells[0].first, "method"), "method", cells) for cells in settings]


def _axis(rows: list[Row]) -> Axis:
    candidates: tuple[Axis, ...] = ("confidence", "support", "min_count", "scenario")
    for axis in candidates:
        values = {getattr(row, axis) for row in rows}
        if len(values) > 1 and None not in values:
            return axis
    return "method"


def _title(row: Row, axis: Axis) -> str:
    parts = row.describe()
    parts.pop("support" if axis == "min_count" else axis, None)
    return ", ".join(parts.values())
