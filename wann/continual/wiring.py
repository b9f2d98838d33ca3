"""Heads, growth, and the weights that new connections start with."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats, Indices
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.randomness import Stream, generator

_NEW_BIAS = 0.1


def in_head(network: Network) -> NDArray[np.bool_]:
    """Per connection: whether it leads into an output."""
    return network.connections[:, 1] < network.first_hidden


def xavier_weights(network: Network, rng: np.random.Generator) -> Floats:
    """Uniform, by the fan-in of a connection's target and the fan-out of its source."""
    sources, targets = network.connections.T
    is_weight = sources != BIAS
    fan_out = np.bincount(sources[is_weight], minlength=network.num_neurons)
    fan_in = np.bincount(targets[is_weight], minlength=network.num_neurons)
    bound = np.sqrt(6 / np.maximum(fan_in[targets] + fan_out[sources], 1))
    drawn = bound * rng.uniform(-1, 1, network.num_connections)
    return np.where(is_weight, drawn, _NEW_BIAS).astype(np.float32)


def size_after_growth(network: Network, factor: int) -> int:
    hidden_ends = (network.connections >= network.first_hidden).sum(axis=1)
    return sum(int(count) * factor**ends for ends, count in enumerate(np.bincount(hidden_ends)))


def grown(network: Network, factor: int, rng: np.random.Generator) -> Network:
    """Give each hidden neuron `factor - 1` twins that are wired as it is, with new weights.

    What is new comes last, so the network before is the start of the network after.
    """
    is_hidden = network.connections >= network.first_hidden
    copies: list[Indices] = []
    for twins in itertools.product(range(factor), repeat=2):
        exists = (is_hidden | (np.array(twins) == 0)).all(axis=1)
        copies.append(network.connections[exists] + np.array(twins) * network.num_hidden)
    names = network.activations
    activations = names + names[network.num_outputs :] * (factor - 1)
    wider = Network(network.num_inputs, network.num_outputs, np.concatenate(copies), activations)
    weights = xavier_weights(wider, rng)
    weights[: network.num_connections] = network.weights
    return wider.with_weights(weights)


def with_weights(network: Network, seed: int) -> Network:
    """Its own, or else Xavier ones."""
    if network.weights is not None:
        return network.with_weights(network.weights)
    return network.with_weights(xavier_weights(network, generator(seed, Stream.WEIGHTS)))


def with_num_outputs(network: Network, count: int) -> Network:
    """A new one reads all that any other does, with weights of 0. Those connections come last."""
    before = network.num_outputs
    network = network.with_outputs([place if place < before else None for place in range(count)])
    sources = np.union1d(network.sources[in_head(network)], [BIAS])
    new = np.meshgrid(sources, np.arange(network.num_inputs + before, network.first_hidden))
    return with_connections(network, new[0].ravel(), new[1].ravel(), np.zeros(new[0].size))


def with_connections(network: Network, sources: Any, targets: Any, weights: Any) -> Network:
    """Many at once, which the caller knows to be new and to close no cycle."""
    columns = network.connection_columns.extended(source=sources, target=targets, weight=weights)
    return Network.assembled(network.attributes, columns, network.neuron_columns)
