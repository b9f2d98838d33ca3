"""A picture of a network, laid out in inches so that its text keeps one size."""

import functools
import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from search.report import layout
from search.report.canvas import GREY, caption
from search.report.filter_drawing import draw_filters
from search.report.names import Names, names_of
from search.report.pixel_drawing import draw_on_pixels
from search.report.strokes import SHARED, Point, Strokes, draw_curves, draw_delay
from wann import BIAS, Dataset, InputError, Network
from wann.errors import counted
from wann.network.costs import multiply_adds
from wann.network.unrolling import unrolled

MOST_CONNECTIONS, MOST_NEURONS = 20_000, 1_000
_NEURON, _PASSING = 0.3, 0.09
"""The heights of a neuron, and of a line that passes through its column."""
_LEAST_WIDTH, _LEAST_COLUMN, _HALF_BOX = 5.0, 0.95, 0.25


def draw_network(network: Network, task: str | None = None, data: Dataset | None = None) -> Figure:
    """With `data`, filters show what they respond to in it."""
    names, whole = names_of(network, task), network
    network = network.without_dead_parts().with_metadata(network.metadata)
    boxes = network.num_hidden + network.num_outputs
    boxes += 0 if names.image_shape or network.scans else len(network.used_inputs)
    if network.num_connections > MOST_CONNECTIONS or boxes > MOST_NEURONS:
        raise InputError(
            f"a drawing has room for {MOST_CONNECTIONS:,} connections and {MOST_NEURONS:,} neurons,"
            f" and this network has {network.num_connections:,} and {boxes:,}"
        )
    figure, strokes = Figure(), Strokes(network)
    axes = figure.add_axes((0, 0, 1, 1))
    draw = draw_on_pixels if names.image_shape and not network.has_memory else _draw_in_columns
    draw = functools.partial(draw_filters, data=data) if network.scans else draw
    width, height, key = draw(axes, network, names, strokes)
    title = (
        f"{counted(network.num_connections, 'connection')},"
        f" {counted(network.num_hidden, 'hidden neuron')},"
        f" {len(network.used_inputs)} of {network.num_inputs} inputs"
    )
    title += f", {multiply_adds(network):,} multiply-adds" * network.scans
    if dead := whole.num_connections - network.num_connections:
        title += f" (and {dead} connections without effect, not drawn)"
    axes.text(0, -0.2, title, fontsize=11, fontweight="bold")
    axes.text(0, height + 0.15, f"{strokes.key}\n{key}".strip(), color="#555", va="top")
    axes.set(xlim=(-0.1, width + 0.1), ylim=(height + 0.1, -0.1))
    axes.set_axis_off()
    figure.set_size_inches(width + 0.2, height + 0.2)
    return figure


def _draw_in_columns(
    axes: Axes, network: Network, names: Names, strokes: Strokes
) -> tuple[float, float, str]:
    """A neuron's long connections travel as one line, and branch off beside their targets."""
    pairs, starts = network.instant_connections.tolist(), network.connections[:, 0].tolist()
    sources = sorted({s for s in starts if s < network.num_inputs}, key=lambda s: (s == BIAS, s))
    column = dict.fromkeys(sources, 0) | layout.columns_of(network)
    reach = {s: column[t] for s, t in sorted(pairs, key=lambda pair: column[pair[1]])}
    # A node is a neuron in its own column, or its line in a later one.
    lines = {n: [(n, c) for c in range(column[n], reach.get(n, column[n] + 1))] for n in column}
    trunks = [link for line in lines.values() for link in itertools.pairwise(line)]
    branches = [((source, column[target] - 1), lines[target][0]) for source, target in pairs]
    nodes = [node for line in lines.values() for node in line]
    count = max(column.values())
    columns: list[list[layout.Node]] = [[n for n in nodes if n[1] == c] for c in range(count + 1)]
    sizes: dict[layout.Node, float] = {
        (n, c): _NEURON if c == column[n] else _PASSING for n, c in nodes
    }
    at, height = layout.heights(columns, trunks + branches, sizes, is_first_fixed=True)
    if network.delayed.any():  # Room for the arcs.
        at, height = {node: 0.3 + 1.5 * y for node, y in at.items()}, 0.4 + 1.5 * height
    step = max(_LEAST_COLUMN, _LEAST_WIDTH / count, min(height / count / 2, 2))

    def side(node: tuple[int, int], sign: int) -> Point:
        return node[1] * step + sign * _HALF_BOX * (node[1] > 0), at[node]

    passing = [(side(n, -1), side(n, 1)) for line in lines.values() for n in line[1:]]
    draw_curves(axes, [(side(a, 1), side(b, -1)) for a, b in trunks] + passing, GREY, 0.7)
    colours = strokes.shaded(range(len(starts)), 0.45 if len(starts) < 300 else 0.2)
    widths, instant = 0.5 + 1.7 * strokes.strengths, ~network.delayed
    ends = [(side(a, 1), side(b, -1)) for a, b in branches]
    draw_curves(axes, ends, colours[instant], widths[instant])
    halfway = np.reshape(ends, (-1, 2, 2)).mean(axis=1)
    middles = dict(zip(np.flatnonzero(instant).tolist(), halfway, strict=True))
    for place in np.flatnonzero(network.delayed).tolist():
        source, target = network.connections[place].tolist()
        start, end = side(lines[source][0], 1), side(lines[target][0], -1)
        middles[place] = draw_delay(axes, start, end, colours[place], widths[place])
    plastic = unrolled(network).plastic
    for place in plastic:
        axes.plot(*middles[place], "D", color=SHARED, markerfacecolor="white", markersize=4)

    activations = [caption(name, 12) for name in network.activations]
    for neuron, place in column.items():
        x, y = place * step, at[neuron, place]
        if place == 0:
            axes.plot(x, y, "o", color=SHARED, markersize=5)
            name = "bias" if neuron == BIAS else caption(names.inputs[neuron])
            style = "italic" if neuron == BIAS else "normal"
            axes.text(x - 0.1, y, name, ha="right", va="center", fontstyle=style)
            continue
        index = neuron - network.num_inputs
        axes.add_patch(_box(x, y, is_output=place == count))
        axes.text(x, y, activations[index], ha="center", va="center", fontsize=7.5, zorder=3)
        if place == count:
            name = caption(names.outputs[index])
            axes.text(x + _HALF_BOX + 0.1, y, name, va="center", fontweight="bold")
    keys = {
        "A grey line carries a neuron's value on to later columns.": trunks,
        "A dashed arrow carries the value of the step before.": network.delayed.any(),
        "A diamond marks a plastic weight, drawn as it starts.": plastic,
    }
    return count * step + _HALF_BOX, height, "\n".join(key for key in keys if keys[key])


def _box(x: float, y: float, is_output: bool) -> FancyBboxPatch:
    corner, fill = (x - _HALF_BOX, y - 0.1), "#fdf0d5" if is_output else "#eef2f7"
    style = "round,pad=0,rounding_size=0.06"
    return FancyBboxPatch(corner, 2 * _HALF_BOX, 0.2, style, fc=fill, ec=SHARED, lw=0.7, zorder=2)
