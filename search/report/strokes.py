"""Connections as curves, whose colour is the weight's sign and whose width is its size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from search.report.canvas import BLUE, ORANGE
from wann import Network
from wann.arrays import Doubles

Point = tuple[float, float]
SHARED = "#3b4252"
_POINTS_PER_CURVE = 14


class Strokes:
    """Per connection, a colour and a strength from 0 to 1."""

    def __init__(self, network: Network) -> None:
        self.colours = to_rgba_array(SHARED).repeat(network.num_connections, axis=0)
        self.strengths = np.full(network.num_connections, 0.35)
        self.key = "All connections share one weight."
        if (weights := network.weights) is not None and len(weights):
            # The strongest few would otherwise make all the rest look alike.
            full = float(np.quantile(np.abs(weights), 0.95)) or 1.0
            self.colours = to_rgba_array([ORANGE, BLUE])[(weights > 0).astype(int)]
            self.strengths = np.minimum(np.abs(weights) / full, 1)
            self.key = f"Blue is positive and orange negative, at full strength from {full:.2g}."

    def shaded(self, connections: Sequence[int], faintest: float, boldest: float = 1) -> Doubles:
        colours: Doubles = self.colours[connections]
        colours[:, 3] = faintest + (boldest - faintest) * self.strengths[connections]
        return colours


def draw_curves(
    axes: Axes, ends: Sequence[tuple[Point, Point]], colours: ArrayLike, widths: ArrayLike
) -> None:
    """Each leaves and arrives level."""
    if not ends:
        return
    t = np.linspace(0, 1, _POINTS_PER_CURVE)
    along = np.column_stack([t, t * t * (3 - 2 * t)])
    starts, stops = np.array(ends).transpose(1, 0, 2)[:, :, None]
    curves = list(starts + (stops - starts) * along)
    style = {"colors": colours, "linewidths": widths, "zorder": 1}
    axes.add_collection(LineCollection(curves, **style))  # type: ignore[arg-type]


def draw_delay(axes: Axes, start: Point, end: Point, colour: Any, width: float) -> Doubles:
    """An arc above the straight way, which loops if it leads back. Gives its middle."""
    sweep = 0.35 if end[0] <= start[0] else (end[0] - start[0]) / 3
    corners = np.array([start, np.add(start, (sweep, -0.35)), np.add(end, (-sweep, -0.35)), end])
    path = Path(corners, [Path.MOVETO, *[Path.CURVE4] * 3])
    style = {"color": colour, "linewidth": width, "linestyle": (0, (3, 2)), "zorder": 1}
    axes.add_patch(PathPatch(path, fill=False, **style))
    head = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "linewidth": 0.5}
    axes.annotate("", end, tuple(0.9 * corners[3] + 0.1 * corners[2]), arrowprops=head)
    return np.asarray(np.array([1, 3, 3, 1]) @ corners / 8)
