"""A comparison's figures as text, for the terminal and for notebooks."""

from collections.abc import Sequence

from unmine.comparison.rows import Row, Summary

COLUMNS = {
    "lost": "Lost",
    "ghost": "Ghost",
    "learned": "Learned",
    "spotted": "Spotted",
    "edits": "Edits",
    "information_loss": "Info loss",
    "border_loss": "Border",
    "seconds": "Seconds",
}
"""The figures that a table shows, with their headings."""


def figure_text(figure: str, value: float | None) -> str:
    """A value of the named figure, in that figure's unit and precision."""
    if value is None:
        return "-"
    if figure.endswith("_loss"):
        return f"{value:.1%}"
    if figure == "seconds":
        return f"{value:,.3f}"
    return f"{value:,.0f}" if value == round(value) or value >= 100 else f"{value:.1f}"


def row_cells(row: Row) -> list[str]:
    return [figure_text(figure, getattr(row, figure)) for figure in COLUMNS]


def summary_table(summary: Sequence[Summary]) -> list[list[str]]:
    """A header, and then mean ± standard deviation. A setting is named on its first line only."""
    lines, last = [["Setting", "Method", "Hidden", *COLUMNS.values()]], None
    for each in summary:
        title = "" if each.first.setting == last else each.first.title
        lines.append([title, each.label, f"{each.hidden}/{each.runs}", *(_spread(each, name) for name in COLUMNS)])
        last = each.first.setting
    return lines


def _spread(summary: Summary, figure: str) -> str:
    spread = summary.spread(figure)
    return figure_text(figure, summary.mean(figure)) + (f" ± {figure_text(figure, spread)}" if spread else "")
