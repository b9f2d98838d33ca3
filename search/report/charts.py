"""The charts of a report."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from search.report.blocks import Picture, picture
from search.report.canvas import BLUE, COLOURS, GREY, caption

_PANEL, _PANELS_PER_ROW = (3.5, 2.6), 3
_LEGEND_LINE, _LEGEND_LETTERS = 0.19, 44
"""Its height in inches, and how much fits in it."""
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
    is_stepped: bool = False
    """Each value holds until the next, as on a front."""
    settles: bool = False
    """Its first values may be far off, and are then left outside the axes."""


def line_charts(panels: Sequence[Panel]) -> Picture:
    description = "; ".join(f"{panel.title} by {panel.x_label}" for panel in panels)
    return picture(description, lambda: figure_of(panels))


def figure_of(panels: Sequence[Panel]) -> Figure:
    columns, rows = min(len(panels), _PANELS_PER_ROW), -(-len(panels) // _PANELS_PER_ROW)
    legend = max(-(-len(list(filter(None, p.lines))) // _legend_columns(p)) for p in panels)
    size = _PANEL[0] * max(columns, 1.6), rows * (_PANEL[1] + legend * _LEGEND_LINE)
    figure = Figure(figsize=size, layout="constrained")
    for place, panel in enumerate(panels, start=1):
        _draw_panel(figure.add_subplot(rows, columns, place), panel)
    return figure


def _legend_columns(panel: Panel) -> int:
    return max(1, _LEGEND_LETTERS // (6 + max(map(len, panel.lines), default=0)))


def _draw_panel(axes: Axes, panel: Panel) -> None:
    styles = itertools.cycle(itertools.product(("-", "--", ":"), COLOURS))
    handles = []
    for lines, (dashes, colour) in zip(panel.lines.values(), styles, strict=False):
        for x, y, band in lines if isinstance(lines, list) else [lines]:
            marker = "o" if len(x) <= _MOST_MARKED else ""
            y = np.array(y, float)
            [drawn] = axes.plot(x, y, dashes, color=colour, marker=marker, markersize=2.5, lw=1.3)
            drawn.set_drawstyle("steps-post" if panel.is_stepped else "default")
            if band is not None:
                axes.fill_between(x, *band, color=colour, alpha=0.18, linewidth=0)
        handles.append(drawn)
    axes.set(title=caption(panel.title, 56), xlabel=caption(panel.x_label, 40))
    axes.grid(alpha=0.25)
    if panel.is_log_x:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        steps = (1, 2, 5) if high > 4 * low else (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)
        axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:,g}")
    else:
        _set_ticks(axes.xaxis, 6 if panel.is_whole_x else 5, panel.is_whole_x)
    _set_y_axis(axes, panel)
    if any(panel.lines):
        below = axes.transAxes + ScaledTranslation(0, -0.45, axes.figure.dpi_scale_trans)
        axes.legend(
            handles,
            [caption(name, _LEGEND_LETTERS) for name in panel.lines],
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=_legend_columns(panel),
            columnspacing=1,
            fontsize=8,
            frameon=False,
        )


def _set_y_axis(axes: Axes, panel: Panel) -> None:
    curves = [np.asarray(line.get_ydata(), float) for line in axes.lines]
    later = np.concatenate([curve[-(-len(curve) // 20) :] for curve in curves])
    later, (low, high) = later[np.isfinite(later)], axes.get_ylim()
    if panel.settles and len(later) and 0 < np.ptp(later) < (later.min() - low) / 4:
        low, high = later.min() - np.ptp(later), later.max() + 0.1 * np.ptp(later)
    if panel.is_percent:
        margin = 0.02 * (min(high, 1) - max(low, 0))
        low, high = max(low, -margin), min(high, 1 + margin)
        axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 8) + 0:g}%")
    else:
        _set_ticks(axes.yaxis, 6, all((curve == np.round(curve)).all() for curve in curves))
    axes.set_ylim(low, high)


def _set_ticks(axis: Axis, most: int, is_whole: bool) -> None:
    """Each shows its full value, with no offset or factor beside the axis."""
    axis.set_major_locator(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=2 - is_whole)
    )
    axis.set_major_formatter(lambda x, _: f"{x + 0:,.10g}".replace("-", "\N{MINUS SIGN}"))


def scatter_chart(actual: Any, predicted: Any, title: str) -> Picture:
    def draw() -> Figure:
        figure = Figure(figsize=(4, 4), layout="constrained")
        axes, every = figure.add_subplot(), -(-len(actual) // _MOST_SCATTERED)
        axes.axline((float(actual[0]),) * 2, slope=1, color=GREY, linewidth=0.8)
        axes.plot(actual[::every], predicted[::every], "o", color=BLUE, markersize=3, alpha=0.6)
        axes.set(title=caption(title, 60), xlabel="actual", ylabel="predicted")
        axes.set_aspect("equal", "datalim")
        for axis in axes.xaxis, axes.yaxis:
            _set_ticks(axis, 4, is_whole=False)
        return figure

    return picture(f"Predicted against actual: {title}", draw)
