"""How a comparison's settings are laid out in a chart: which go along an axis, and which get panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from unmine.comparison.rows import Row, Summary, grouped

Axis = Literal["confidence", "support", "min_count", "scenario", "method"]
AXIS_LABELS = {"confidence": "Confidence (%)", "support": "Support (%)", "min_count": "Minimum count"}


@dataclass(frozen=True)
class Panel:
    """One plot of a chart: the summaries in `cells`, along one `axis`."""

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
        titled = grouped(cells, partial(_title, omit=(axis, *["scenario"] * _one_scenario_each(cells))))
        found += [Panel(title, axis, same) for title, same in titled.items()]
    return found


def single_settings(summary: Sequence[Summary]) -> list[Panel]:
    """A panel for each setting."""
    settings = grouped(summary, lambda cell: cell.first.setting).values()
    return [Panel(cells[0].first.title, "method", cells) for cells in settings]


def _axis(rows: list[Row]) -> Axis:
    candidates: tuple[Axis, ...] = ("confidence", "support", "min_count", "scenario")
    for axis in candidates:
        values = {getattr(row, axis) for row in rows}
        if len(values) > 1 and None not in values:
            return axis
    return "method"


def _one_scenario_each(cells: list[Summary]) -> bool:
    """Whether every threshold has secrets of its own, as in Cheng and Pan (2014). They then share one line."""
    settings = {cell.first.setting for cell in cells}
    thresholds = {cell.first.setting[:-1] for cell in cells}
    return 1 < len(thresholds) == len(settings) == len({cell.first.scenario for cell in cells})


def _title(cell: Summary, omit: tuple[str, ...]) -> str:
    left_out = {"support" if name == "min_count" else name for name in omit}
    return ", ".join(text for name, text in cell.first.describe().items() if name not in left_out)
