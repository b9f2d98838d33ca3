"""The charts of a report."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from search.report.blocks import Picture, picture
from search.report.canvas import BLUE, COLOURS, GREY, caption

_PANEL = 3.5, 2.8
_MOST_MARKED, _MOST_SCATTERED = 60, 2000


class Line(NamedTuple):
    x: Any
    y: Any
    band: tuple[Any, Any] | None = None
    """Its lower and upper edges."""


class Panel(NamedTuple):
    title: str
    x_label: str
    lines: Mapping[str, Line | list[Line]]
    """Those in a list share a colour."""
    is_percent: bool = False
    is_log_x: bool = False
    is_whole_x: bool = True


def line_charts(panels: Sequence[Panel]) -> Picture:
    def draw() -> Figure:
        width = _PANEL[0] * max(len(panels), 1.6)
        figure = Figure(figsize=(width, _PANEL[1]), layout="constrained")
        for place, panel in enumerate(panels, start=1):
            _draw_panel(figure.add_subplot(1, len(panels), place), panel)
        return figure

    return picture("; ".join(f"{panel.title} by {panel.x_label}" for panel in panels), draw)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    styles = itertools.cycle(itertools.product(("-", "--", ":"), COLOURS))
    handles = []
    for lines, (dashes, colour) in zip(panel.lines.values(), styles, strict=False):
        for x, y, band in lines if isinstance(lines, list) else [lines]:
            marker = "o" if len(x) <= _MOST_MARKED else ""
            y = np.array(y, float)
            [drawn] = axes.plot(x, y, dashes, color=colour, marker=marker, markersize=2.5, lw=1.3)
            if band is not None:
                axes.fill_between(x, *band, color=colour, alpha=0.18, linewidth=0)
        handles.append(drawn)
    axes.set(title=panel.title, xlabel=caption(panel.x_label, 40))
    axes.grid(alpha=0.25)
    if panel.is_log_x:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        steps = (1, 2, 5) if high > 4 * low else (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)
        axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:,g}")
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator(6 if panel.is_whole_x else 4, integer=panel.is_whole_x)
        )
    if panel.is_percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(handles) > 1 or any(panel.lines):
        axes.legend(handles, [caption(name, 44) for name in panel.lines], fontsize=8)


def scatter_chart(actual: Any, predicted: Any, title: str) -> Picture:
    def draw() -> Figure:
        figure = Figure(figsize=(4, 4), layout="constrained")
        axes, every = figure.add_subplot(), -(-len(actual) // _MOST_SCATTERED)
        axes.axline((float(actual[0]),) * 2, slope=1, color=GREY, linewidth=0.8)
        axes.plot(actual[::every], predicted[::every], "o", color=BLUE, markersize=3, alpha=0.6)
        axes.set(title=caption(title, 60), xlabel="actual", ylabel="predicted")
        axes.set_aspect("equal", "datalim")
        return figure

    return picture(f"Predicted against actual: {title}", draw)
