"""A network that scans: each filter is a tile that shows what it responds to."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from search.report import layout
from search.report.canvas import caption
from search.report.names import Names
from search.report.strokes import SHARED, Strokes, draw_curves
from wann import BIAS, Dataset, Network
from wann.errors import counted
from wann.export.responses import Response, responses_of
from wann.randomness import Stream, generator

_HEIGHT, _ROW, _GAP, _MOST_CURVES, _NOISE_VALUES = 0.5, 0.84, 0.75, 3, 2**20
_COLOURS = colormaps["tab10"]


def draw_filters(
    axes: Axes, network: Network, names: Names, strokes: Strokes, data: Dataset | None
) -> tuple[float, float, str]:
    """Gives the width, the height and lines for the key."""
    shape, known = network.attributes.shape, network.preprocessing
    assert shape
    is_signal, responses = shape[1] == 1, _responses(network, data)
    width = _HEIGHT * (2 if is_signal else 1)
    is_input = network.sources < network.num_inputs
    sources = np.where(is_input, network.sources % shape[2], network.sources)
    channels = np.unique(sources[(network.sources != BIAS) & (sources < shape[2])]).tolist()
    most = max(network.num_outputs, len(channels), round(1.8 * math.sqrt(network.num_hidden)))
    column = dict.fromkeys(channels, 0) | layout.columns_of(network, most)
    last = max(column.values())
    columns: list[list[layout.Node]] = [
        [neuron for neuron, place in column.items() if place == at] for at in range(last + 1)
    ]
    strongest = {
        (int(sources[at]), int(network.targets[at])): at
        for at in strokes.strengths.argsort(kind="stable").tolist()
        if network.sources[at] != BIAS
    }
    at, height = layout.heights(columns, strongest, dict.fromkeys(column, _ROW), True)
    left = {neuron: place * (width + _GAP) for neuron, place in column.items()}
    ends = [((left[s] + width, at[s]), (left[t], at[t])) for s, t in strongest]
    drawn = list(strongest.values())
    draw_curves(axes, ends, strokes.shaded(drawn, 0.08, 0.55), 0.2 + 0.8 * strokes.strengths[drawn])

    titles = known.cases.channel_names if known and known.cases else None
    for channel in channels:
        title = caption(
            titles[channel] if titles else f"channel {channel}" if shape[2] > 1 else "input", 16
        )
        style = {"color": _COLOURS(channel % _COLOURS.N), "weight": "bold"} if is_signal else {}
        axes.text(width - 0.05, at[channel], title, None, ha="right", va="center", **style)
    for neuron in column.keys() - set(channels):
        x, y = left[neuron], at[neuron] - _HEIGHT / 2
        text, is_output = caption(network.activation_of(neuron), 12), column[neuron] == last
        if is_output:
            axes.plot(x, at[neuron], "o", color=SHARED, markersize=6)
            name = caption(names.outputs[neuron - network.num_inputs])
            axes.text(x + 0.1, at[neuron], name, va="center", size=11, weight="bold")
            continue
        axes.add_patch(Rectangle((x, y), width, _HEIGHT, fc="w", ec=SHARED, lw=0.5, zorder=2))
        if response := responses.get(neuron):
            _draw_pattern(axes, response, x, y, width)
            text += _about(response, names, data)
        backing = {"fc": "w", "ec": "none", "pad": 0.4, "alpha": 0.85}
        place = x + width / 2, y + _HEIGHT + 0.03
        axes.text(*place, text, size=6.5, ha="center", va="top", bbox=backing)
    where = "the training cases" if data else "random noise"
    key = [
        f"A filter's tile is the mean of what it responds to most in {where}"
        + (f", in up to {_MOST_CURVES} channels." if is_signal else ": dark is high."),
        "Below it stand its activation and how far it reaches"
        + (", and the class in which it mostly does so." if data else "."),
        "A line stands for the strongest of the taps or pools between two neurons.",
    ]
    return max(left.values()), height, "\n".join(key)


def _responses(network: Network, data: Dataset | None) -> dict[int, Response]:
    if network.weights is None:
        weight = network.metadata.get("shared_weight", 1)
        network = network.with_weights(np.full(network.num_connections, weight))
    size = max(16, _NOISE_VALUES // network.num_inputs), network.num_inputs
    x = data.x if data else generator(0, Stream.REPORTS).standard_normal(size, np.float32)
    return responses_of(network, x)


def _draw_pattern(axes: Axes, response: Response, x: float, y: float, width: float) -> None:
    pattern, channels = response.pattern, sorted(response.channels)
    if not channels:
        return
    if width == _HEIGHT:
        extent = x, x + width, y + _HEIGHT, y
        image = pattern[..., channels].mean(axis=2)
        axes.imshow(image, "gray_r", extent=extent, aspect="auto", interpolation="none", zorder=3)
        return
    sizes = np.abs(pattern[:, 0]).max(axis=0)
    curves = np.resize(pattern[:, 0], (max(2, len(pattern)), len(sizes)))
    along, full = np.linspace(x + 0.03, x + width - 0.03, len(curves)), sizes[channels].max() or 1
    for channel in sorted(channels, key=lambda at: -sizes[at])[:_MOST_CURVES]:
        heights = y + _HEIGHT * (0.5 - 0.45 * curves[:, channel] / full)
        axes.plot(along, heights, color=_COLOURS(channel % _COLOURS.N), lw=0.9, zorder=3)


def _about(response: Response, names: Names, data: Dataset | None) -> str:
    if not response.channels:
        return ", constant"
    rows, columns, _ = response.pattern.shape
    text = f", {rows}x{columns}" if columns > 1 else f", {counted(rows, 'step')}"
    if data is None or data.is_regression:
        return text
    counts = np.bincount(data.y[response.cases])
    is_clear = counts.max() > counts.sum() / 2
    return text + f"\n{caption(names.outputs[counts.argmax()], 18)}" * bool(is_clear)
