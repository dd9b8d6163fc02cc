"""Charts for a paper: a method has the same colour and marker in each, and a run that failed is never a zero."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from unmine.comparison.panels import AXIS_LABELS, Panel, panels, single_settings
from unmine.comparison.rows import Summary, grouped

MAX_PANELS = 12
"""A chart shows no more plots than this, and says so if there are more."""
_MAX_TICKS = 8
"""The most labels that fit under a panel."""
_LOG_SCALE_RATIO = 100
"""An axis is logarithmic if its largest value is over so many times its smallest."""
_LABELS = {
    "side_effects": "Side effects (lost + ghost)",
    "edits": "Items removed or added",
    "information_loss": "Information loss (%)",
    "border_loss": "Border loss (%)",
    "seconds": "Time (s)",
}
# Okabe and Ito's colours, then Paul Tol's: both sets are made for colour-blind readers.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_COLOURS_MORE = ("#999933", "#882255", "#888888", "#332288", "#44AA99", "#AA4499")
_MARKERS = "osD^vP*X<>hp"
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "text.parse_math": False,  # Names are text, even with dollar signs in them.
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "unmine",
}
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_drawing = threading.Lock()
"""Matplotlib's settings are global."""

Styles = dict[str, dict[str, Any]]


def draw_charts(summary: Sequence[Summary], formats: Sequence[str]) -> Iterator[tuple[str, dict[str, bytes]]]:
    """Each chart that has something to show, in each format."""
    ran = [cell for cell in summary if any(row.status != "skipped" for row in cell.rows)]
    colours = (*_COLOURS, *_COLOURS_MORE)
    styles = {
        method: {"color": colours[place % len(colours)], "marker": _MARKERS[place % len(_MARKERS)]}
        for place, method in enumerate(grouped(ran, lambda cell: cell.label))
    }
    laid_out = panels(ran) if any(cell.hidden for cell in ran) else []
    charts: dict[str, tuple[list[Panel], Callable[[Axes, Panel, Styles], None]]] = {
        "time" if figure == "seconds" else figure.replace("_", "-"): (laid_out, partial(_one_figure, figure))
        for figure in _LABELS
    }
    charts["time-vs-side-effects"] = laid_out, _time_against_side_effects
    charts["front"] = [each for each in single_settings(ran) if any(map(_front_of, each.cells))], _front
    for name, (shown, draw) in charts.items():
        if shown:
            # A name in a script that the font lacks is drawn as boxes, which needs no warning.
            with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                figure = _grid(shown, draw, styles)
                images = {ending: _image(figure, ending) for ending in formats}
            yield name, images


def _image(figure: Figure, ending: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=ending, dpi=300, metadata=_METADATA.get(ending))
    figure.set_layout_engine("none")  # The layout is half of the work, and the next format can keep it.
    return buffer.getvalue()


def _grid(every: list[Panel], draw: Callable[[Axes, Panel, Styles], None], styles: Styles) -> Figure:
    shown = every[:MAX_PANELS]
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)
    width, height = (6.0, 3.4) if len(shown) == 1 else (3.5 * columns, 2.8 * rows)
    figure = Figure(figsize=(width, height + 0.6), layout="constrained")
    for place, panel in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(textwrap.fill(panel.title, 80 if len(shown) == 1 else 42))
        if any(cell.hidden or _front_of(cell) for cell in panel.cells):
            draw(axes, panel, styles)
        else:
            axes.text(0.5, 0.5, "No run hid every secret", ha="center", style="italic")
            axes.set_axis_off()
    drawn = {each.get_gid() for axes in figure.axes for each in axes.get_children()}
    if methods := [method for method in styles if method in drawn]:
        handles = [Line2D([], [], linestyle="", fillstyle="none", **styles[method]) for method in methods]
        figure.legend(handles, methods, loc="outside lower center", ncols=2 + columns, frameon=False)
    notes = [f"The first {MAX_PANELS} of {len(every):,} panels."] * (len(every) > MAX_PANELS)
    if any(cell.hidden < cell.runs for panel in shown for cell in panel.cells):
        notes.append("Runs that did not hide every secret are left out.")
    if notes:
        figure.suptitle(" ".join(notes), fontsize=8, color="#555555")
    return figure


def _one_figure(figure: str, axes: Axes, panel: Panel, styles: Styles) -> None:
    if panel.axis == "method":
        _bar_for_each_method(figure, axes, panel, styles)
        return
    if panel.axis == "scenario":
        _by_scenario(figure, axes, panel, styles)
    else:
        _by_threshold(figure, axes, panel, styles)
    _value_axis(axes, "y", figure, panel)


def _bar_for_each_method(figure: str, axes: Axes, panel: Panel, styles: Styles) -> None:
    for place, cell in enumerate(panel.cells):
        mean, spread = _measure(cell, figure)
        if cell.hidden:
            bar = axes.barh(place, mean, xerr=spread or None, color=styles[cell.label]["color"], ecolor="#555555")
            axes.bar_label(bar, [f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}"], padding=3, fontsize=8)
        else:
            place_at = axes.get_yaxis_transform()
            axes.text(0.01, place, cell.first.status, transform=place_at, va="center", fontsize=8, style="italic")
    axes.set_yticks(range(len(panel.cells)), [cell.label for cell in panel.cells])
    axes.set_ylim(len(panel.cells) - 0.4, -0.6)
    axes.margins(x=0.12)
    _value_axis(axes, "x", figure, panel)


def _by_scenario(figure: str, axes: Axes, panel: Panel, styles: Styles) -> None:
    """Markers side by side: unlike a bar, one shows a zero, and is honest on a logarithmic axis."""
    scenarios = {name: place for place, name in enumerate(grouped(panel.cells, lambda cell: cell.first.scenario))}
    methods = grouped(panel.cells, lambda cell: cell.label)
    for place, (method, cells) in enumerate(methods.items()):
        shift = 0.7 * ((place + 0.5) / len(methods) - 0.5)
        positions = [scenarios[cell.first.scenario] + shift for cell in cells]
        _series(axes, positions, [_measure(cell, figure) for cell in cells], method, styles, linestyle="")
    named = list(scenarios)[:: math.ceil(len(scenarios) / _MAX_TICKS)]
    axes.set_xticks([scenarios[name] for name in named], [name.replace(" of ", " of\n") for name in named])
    axes.set(xlabel="Scenario", xlim=(-0.5, len(scenarios) - 0.5))
    for place in range(1, len(scenarios), 2):
        axes.axvspan(place - 0.5, place + 0.5, color="#f4f4f4", zorder=0, linewidth=0)


def _by_threshold(figure: str, axes: Axes, panel: Panel, styles: Styles) -> None:
    positions = sorted(set(map(panel.position, panel.cells)))
    methods = grouped(sorted(panel.cells, key=panel.position), lambda cell: cell.label)
    # Error bars stand a little apart, or the last would cover the others.
    step = (positions[-1] - positions[0]) / len(positions) / 40 * any(cell.hidden > 1 for cell in panel.cells)
    for place, (method, cells) in enumerate(methods.items()):
        shifted = [panel.position(cell) + step * (place - (len(methods) - 1) / 2) for cell in cells]
        _series(axes, shifted, [_measure(cell, figure) for cell in cells], method, styles)
    if len(positions) <= _MAX_TICKS:
        axes.set_xticks(positions, [f"{position:,g}" for position in positions])
    axes.set_xlabel(AXIS_LABELS[panel.axis])


def _series(
    axes: Axes, positions: list[float], measures: list[tuple[float, float]], method: str, styles: Styles, **line: Any
) -> None:
    means, spreads = zip(*measures, strict=True)
    # Hollow markers, so that methods which tie do not hide each other.
    look: dict[str, Any] = {"markersize": 6, "fillstyle": "none", "linewidth": 1.2, "clip_on": False, "gid": method}
    axes.plot(positions, means, **look, **styles[method], **line)
    if any(spreads):
        axes.errorbar(positions, means, spreads, fmt="none", ecolor=styles[method]["color"], elinewidth=0.7, alpha=0.7)


def _time_against_side_effects(axes: Axes, panel: Panel, styles: Styles) -> None:
    for method, cells in grouped(panel.cells, lambda cell: cell.label).items():
        times = [_measure(cell, "seconds")[0] for cell in cells]
        effects = [(_measure(cell, "side_effects")[0], 0.0) for cell in cells]
        _series(axes, times, effects, method, styles, linestyle="")
    _value_axis(axes, "x", "seconds", panel)
    _value_axis(axes, "y", "side_effects", panel)


def _front_of(cell: Summary) -> list[dict[str, int]]:
    """The Pareto front of the first repeat that reports one."""
    for row in cell.rows:
        front = row.details.get("front")
        if isinstance(front, list) and front and all(map(_is_point, front)):
            return front
    return []


def _is_point(point: object) -> bool:
    return isinstance(point, dict) and all(isinstance(point.get(key), int) for key in ("exposed", "lost", "ghost"))


def _front(axes: Axes, panel: Panel, styles: Styles) -> None:
    """Plot a Pareto front, lost against ghost. Exposed secrets, the third objective, are a label if there are any."""
    for cell in panel.cells:
        style = styles[cell.label]
        for point in _front_of(cell):
            place = point["lost"], point["ghost"]
            axes.plot(*place, fillstyle="none", clip_on=False, gid=cell.label, **style)
            if point["exposed"]:
                axes.annotate(f"{point['exposed']} exposed", place, (5, 5), textcoords="offset points", fontsize=7)
    for axis, most in ((axes.xaxis, axes.dataLim.x1), (axes.yaxis, axes.dataLim.y1)):
        axis.set_major_locator(MaxNLocator(6, integer=True))
        axis.set_view_interval(-0.05 * max(most, 1), 1.2 * max(most, 1), ignore=True)
    axes.set(xlabel="Lost", ylabel="Ghost", autoscale_on=False)
    axes.grid()


def _measure(cell: Summary, figure: str) -> tuple[float, float]:
    """The mean and its spread, as drawn. Without a mean a line has a gap."""
    scale, mean = 100 if figure.endswith("_loss") else 1, cell.mean(figure)
    return math.nan if mean is None else mean * scale, (cell.spread(figure) or 0) * scale


def _value_axis(axes: Axes, which: Any, figure: str, panel: Panel) -> None:
    """Scale and label the axis of a figure: logarithmic if its values span a wide range, and otherwise from 0."""
    means = [_measure(cell, figure)[0] for cell in panel.cells if cell.hidden]
    axis, positive = getattr(axes, f"{which}axis"), [mean for mean in means if mean > 0]
    wide = not figure.endswith("_loss") and bool(positive) and max(positive) > _LOG_SCALE_RATIO * min(positive)
    if wide and figure == "seconds":
        axes.set(**{f"{which}scale": "log"})
        axes.set(**{f"{which}lim": (min(positive) / 2, None)})
        axis.set_major_locator(LogLocator())
    else:
        axes.set(**{f"{which}scale": "symlog" if wide else "linear"})
        axes.set(**{f"{which}lim": (0, None if positive else 1)})
        if not wide:
            axis.set_major_locator(MaxNLocator(6, integer=figure in ("side_effects", "edits"), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_label_text(_LABELS[figure] + (", log scale" if wide else ""))
    axes.grid(axis=which)
