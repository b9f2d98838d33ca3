"""Networks of whole layers."""

import itertools
from collections.abc import Sequence

import numpy as np

from wann.errors import InputError
from wann.functions.activations import Activation
from wann.network.graph import BIAS
from wann.network.network import Network

MAX_DENSE_CONNECTIONS = 50_000_000


def dense_network(
    num_inputs: int, hidden: Sequence[int], num_outputs: int, activation: str | Activation = "relu"
) -> Network:
    """A perceptron with biases and without weights.

    Connections go layer by layer as torch's parameters do: outputs x inputs, then the biases.

    Args:
        num_inputs, num_outputs: how many there are.
        hidden: the width of each hidden layer. With none, the network is linear.
        activation: of the hidden neurons.

    >>> import wann
    >>> wann.dense_network(4, [3], 2).num_connections
    23
    """
    widths = [num_inputs, *hidden, num_outputs]
    size = sum((before + 1) * after for before, after in itertools.pairwise(widths))
    if min(widths) < 1 or size > MAX_DENSE_CONNECTIONS:
        raise InputError(
            f"layers of {widths} need a neuron each, and at most {MAX_DENSE_CONNECTIONS:,}"
            " connections in all"
        )
    inputs, outputs, *layers = np.split(
        np.arange(sum(widths)), np.cumsum([num_inputs, num_outputs, *hidden])[:-1]
    )
    pairs = [
        np.stack(np.meshgrid(sources, targets), axis=-1).reshape(-1, 2)
        for before, targets in itertools.pairwise([inputs, *layers, outputs])
        for sources in (before, [BIAS])
    ]
    activations = [*["linear"] * num_outputs, *[activation] * sum(hidden)]
    return Network(num_inputs, num_outputs, np.concatenate(pairs), activations)
