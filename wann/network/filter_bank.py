"""A random scanning network in layers, for a teacher to train or a search to start from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from wann.functions.activations import Activation
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.scan_additions import Wirer
from wann.network.taps import Scanning, Shape, Tap, size_at, top_level

_FEWEST_STEPS, _FEWEST_PIXELS = 8, 6
"""A side of the coarsest map that is scanned has at least so many positions."""
_MOST_WORK = 30_000_000
"""Connections times positions. With more, the maps of a very long signal would not fit."""


class _Layer(NamedTuple):
    levels: Sequence[int]
    """Its neurons take them in turn."""
    share: float
    """Of the connections."""
    taps: int
    most_sources: int
    is_read: bool
    """By the outputs."""


def _layers(shape: Shape) -> list[_Layer]:
    """A signal's features may be of any length, so its first layer scans at every level."""
    is_image = shape[1] > 1
    fewest = _FEWEST_PIXELS if is_image else _FEWEST_STEPS
    levels = range(top_level(shape) + 1)
    last = max((level for level in levels if max(size_at(shape, level)) >= fewest), default=0)
    if is_image:
        first, second = max(0, last - 2), max(0, last - 1)
        return [
            _Layer([first], 0.05, 12, 3, is_read=False),
            _Layer([second], 0.2, 24, 6, is_read=False),
            _Layer([last], 0.45, 28, 10, is_read=True),
        ]
    return [
        _Layer(range(max(1, last)), 0.25, 9, 4, is_read=True),
        _Layer(range(last, max(-1, last - 3), -1), 0.3, 14, 8, is_read=True),
    ]


def filter_bank(
    shape: Shape,
    num_outputs: int,
    size: int,
    activations: Sequence[str | Activation],
    has_biases: bool,
    rng: Generator,
) -> Network:
    """It has about `size` connections or fewer."""
    num_inputs, finest = math.prod(shape), size_at(shape, _layers(shape)[0].levels[0])
    size = min(size, _MOST_WORK // math.prod(finest))
    bare = Network(num_inputs, num_outputs, scanning=Scanning(shape, [None] * num_outputs, []))
    wirer, level_of = Wirer(bare, rng), dict.fromkeys(range(shape[2]), 0)
    sources, read, hidden = list(level_of), list[int](), list[int]()
    links: list[tuple[int, int, Tap | None]] = []
    for layer in _layers(shape):
        first = bare.num_neurons + len(hidden)
        neurons = list(range(first, first + max(1, round(layer.share * size / (layer.taps + 1)))))
        count = max(1, min(layer.taps, round(layer.share * size)))
        for neuron in neurons:
            level = max(
                layer.levels[(neuron - first) % len(layer.levels)],
                min(map(level_of.__getitem__, sources)),
            )
            usable = [source for source in sources if level_of[source] <= level]
            few = rng.permutation(usable)[: rng.integers(1, layer.most_sources + 1)]
            drawn = rng.choice(few, count).tolist()
            links += [(s, neuron, wirer.tap(s, level_of[s], level)) for s in drawn]
            links += [(BIAS, neuron, None)] * has_biases
            level_of[neuron] = level
        sources, hidden = neurons, hidden + neurons
        read = [*read, *neurons * (2 if read else 1)] if layer.is_read else read
    outputs = range(num_inputs, bare.num_neurons)
    links = [*dict.fromkeys(links), *[(BIAS, output, None) for output in outputs] * has_biases]
    count = max(num_outputs, size - len(links))
    heard = np.resize(rng.permutation(read), count).tolist()
    targets = rng.permutation(np.resize(outputs, count)).tolist()
    links += [(s, t, wirer.pooled(level_of[s])) for s, t in zip(heard, targets, strict=True)]
    links = list(dict.fromkeys(links))
    names = [activations[at] for at in rng.integers(len(activations), size=len(hidden)).tolist()]
    levels = [*[None] * num_outputs, *map(level_of.__getitem__, hidden)]
    return Network(
        num_inputs,
        num_outputs,
        [key[:2] for key in links],
        [*["linear"] * num_outputs, *names],
        scanning=Scanning(shape, levels, [key[2] for key in links]),
    ).without_dead_parts()
