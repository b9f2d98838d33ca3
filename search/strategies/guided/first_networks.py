"""The networks that a guided search starts from."""

import itertools
import math

import numpy as np
from numpy.random import Generator

from wann import Hinting, Network
from wann.functions.activations import Activation

_CONNECTIONS_PER_HIDDEN = 24
_WIDEST_FIRST_LAYER, _FIRST_FAN_IN = 40, 2


def with_one_hidden_layer(
    num_inputs: int, num_outputs: int, size: int, hinting: Hinting, rng: Generator
) -> Network:
    width = math.ceil(size / min(_CONNECTIONS_PER_HIDDEN, num_inputs + num_outputs))
    first_hidden = num_inputs + num_outputs
    outgoing = rng.choice(width * num_outputs, min(size // 3, width * num_outputs), replace=False)
    count = min(size - len(outgoing), num_inputs * width)
    incoming = rng.choice(num_inputs * width, count, replace=False)
    pairs = [
        np.column_stack([incoming // width, first_hidden + incoming % width]),
        np.column_stack([first_hidden + outgoing % width, num_inputs + outgoing // width]),
    ]
    names = [*["linear"] * num_outputs, *hinting.drawn(0, width, rng)]
    return Network(num_inputs, num_outputs, np.concatenate(pairs), names).without_dead_parts()


def layered(
    num_inputs: int, num_outputs: int, size: int, hinting: Hinting, rng: Generator
) -> Network:
    """Thin layers that take up to half of `size`, and leave the rest to the hints."""
    hidden_layers = range(1, hinting.path_length or 1)
    width = max(1, min(_WIDEST_FIRST_LAYER, size // (2 * _FIRST_FAN_IN * len(hidden_layers))))
    names: list[str | Activation] = ["linear"] * num_outputs
    layers = [np.arange(num_inputs)]
    for layer in hidden_layers:
        layers.append(num_inputs + len(names) + np.arange(width))
        names += hinting.drawn(layer, width, rng)
    layers.append(num_inputs + np.arange(num_outputs))
    pairs = [
        (source, target)
        for sources, targets in itertools.pairwise(layers)
        for target in targets
        for source in rng.choice(sources, min(_FIRST_FAN_IN, len(sources)), replace=False)
    ]
    return Network(num_inputs, num_outputs, pairs[:size], names).without_dead_parts()
