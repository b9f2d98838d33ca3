"""A network for images: each neuron is a small pixel grid that shows the inputs it reads."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from search.report import layout
from search.report.canvas import caption
from search.report.names import Names
from search.report.strokes import SHARED, Strokes, draw_curves
from wann import BIAS, Network

_TILE, _ROW, _COLUMN, _OVERVIEW = 0.56, 0.76, 1.05, 2.2
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def draw_on_pixels(
    axes: Axes, network: Network, names: Names, strokes: Strokes
) -> tuple[float, float, str]:
    """Gives the width, the height and a line for the key."""
    assert names.image_shape is not None
    rows, breadth = names.image_shape
    pixel = _TILE / max(rows, breadth)
    tile = np.array([breadth, rows]) * pixel
    most = max(network.num_outputs, round(1.3 * math.sqrt(network.num_hidden)))
    column = layout.columns_of(network, most)
    count = max(column.values())
    columns: list[list[layout.Node]] = [
        [neuron for neuron, place in column.items() if place == c] for c in range(1, count + 1)
    ]
    sources, targets = network.connections.T
    inner = np.flatnonzero(sources >= network.num_inputs).tolist()
    links = [(source, target) for source, target in network.connections[inner].tolist()]
    at, height = layout.heights(columns, links, dict.fromkeys(column, _ROW), is_first_fixed=False)

    # The last step is longer, since most connections end at the outputs.
    step = max(_COLUMN, min(2.0, 7 / count))
    left = {
        neuron: _OVERVIEW + 0.5 + (place - 1 + 0.8 * (place == count > 1)) * step
        for neuron, place in column.items()
    }
    ends = [((left[s] + tile[0], at[s]), (left[t], at[t])) for s, t in links]
    colours = strokes.shaded(inner, 0.12, 0.75)
    draw_curves(axes, ends, colours, 0.3 + strokes.strengths[inner])

    corner = {neuron: np.array([left[neuron], at[neuron] - tile[1] / 2]) for neuron in column}
    activations, biased = network.activations, set(targets[sources == BIAS].tolist())
    for neuron, (x, y) in corner.items():
        index, is_output = neuron - network.num_inputs, column[neuron] == count
        axes.add_patch(Rectangle((x, y), *tile, fc="w", ec=SHARED, lw=0.5 + is_output, zorder=2))
        text = caption(activations[index], 12) + " + b" * (neuron in biased)
        backing = {"fc": "w", "ec": "none", "pad": 0.4, "alpha": 0.8}
        axes.text(
            x + tile[0] / 2, y + tile[1] + 0.03, text, size=7, ha="center", va="top", bbox=backing
        )
        if is_output:
            name = caption(names.outputs[index])
            axes.text(x + tile[0] + 0.1, at[neuron], name, va="center", size=12, weight="bold")
    read = np.flatnonzero((sources >= 0) & (sources < network.num_inputs)).tolist()
    squares = [
        corner[target] + (_SQUARE + divmod(source, breadth)[::-1]) * pixel
        for source, target in network.connections[read].tolist()
    ]
    shades = strokes.shaded(read, 0.35 if network.weights is not None else 1)
    axes.add_collection(PolyCollection(squares, facecolors=shades, linewidths=0, zorder=3))

    height = max(height, _OVERVIEW + 1)
    counts = np.bincount(sources[read], minlength=network.num_inputs).reshape(rows, breadth)
    _draw_overview(axes, counts, top=(height - _OVERVIEW) / 2 - 0.15)
    key = "Each neuron is a pixel grid that shows the inputs it reads. + b marks a bias."
    return max(left.values()) + _TILE, height, key


def _draw_overview(
    axes: Axes, counts: np.ndarray[tuple[int, ...], np.dtype[np.int64]], top: float
) -> None:
    grid = axes.inset_axes((0, top, _OVERVIEW, _OVERVIEW), transform=axes.transData)
    unused = np.ma.masked_equal(counts, 0)
    shown = grid.imshow(unused, cmap="viridis_r", vmin=0, interpolation="none")
    grid.set(xticks=[], yticks=[])
    grid.set_title(f"Inputs: {counts.shape[0]}x{counts.shape[1]} pixels")
    grid.spines[:].set_visible(True)
    bar = axes.inset_axes((0, top + _OVERVIEW + 0.08, _OVERVIEW, 0.08), transform=axes.transData)
    ticks, label = MaxNLocator(5, integer=True), "connections from the pixel"
    axes.figure.colorbar(shown, bar, orientation="horizontal", ticks=ticks, label=label)
