"""The control for an evolved topology: random ones of the same size and shape."""

import itertools

import numpy as np
from numpy.random import Generator

from wann import BIAS, InputError, Network
from wann.arrays import Indices, Ints
from wann.network import graph
from wann.network.addition import Addition
from wann.network.scan_additions import Wirer

_SWAPS_PER_CONNECTION = 10
_DRAWS_OF_A_TAP = 100


def rewired_copy(network: Network, rng: Generator, keep_degrees: bool = False) -> Network:
    """Random wiring with as many connections between each pair of depths, and no weights.

    Biases stay where they are. This published control leaves some neurons cut off; with
    `keep_degrees`, every neuron also keeps its numbers of sources and targets, so none is.
    """
    if network.has_memory:
        raise InputError("a network with delayed or plastic connections cannot be rewired")
    # Tied to an input, a hidden neuron without sources still comes before its targets.
    hidden = np.arange(network.first_hidden, network.num_neurons, dtype=np.int32)
    ties = np.column_stack([np.zeros_like(hidden), hidden])
    layer = graph.depths(np.concatenate([network.connections, ties]), network.num_neurons)
    layer[network.num_inputs : network.first_hidden] = layer.max() + 1
    connections = network.connections.copy()
    movable = np.flatnonzero(connections[:, 0] != BIAS)
    if network.scans:
        return _with_other_taps(network.with_weights(None), layer, movable, keep_degrees, rng)
    layers = layer[connections[movable]]
    for pair in np.unique(layers, axis=0):
        group = movable[(layers == pair).all(axis=1)]
        if keep_degrees:
            connections[group] = _with_targets_swapped(connections[group], rng)
        else:
            sources, targets = (np.flatnonzero(layer == depth) for depth in pair)
            drawn = rng.choice(len(sources) * len(targets), len(group), replace=False)
            rows, columns = np.divmod(drawn, len(targets))
            connections[group] = np.column_stack([sources[rows], targets[columns]])
    return Network(network.num_inputs, network.num_outputs, connections, network.activations)


def _with_other_taps(
    network: Network, layer: Ints, movable: Indices, keep_degrees: bool, rng: Generator
) -> Network:
    """Sources change places with others of their depth and level, and each tap is drawn anew."""
    pairs, has_tap = network.connections[movable], network.connection_columns["tap"][movable, 0] > 0
    keys = np.column_stack([layer[pairs], network.levels[pairs], has_tap])
    bare = network.without_connections(movable[has_tap]).with_preprocessing(None)
    wirer, additions = Wirer(bare, rng), list[Addition]()
    for key in np.unique(keys[has_tap], axis=0):
        sources, targets = pairs[(keys == key).all(axis=1)].T
        drawn = rng.permutation(sources) if keep_degrees else rng.choice(sources, len(sources))
        for source, target in zip(drawn.tolist(), targets.tolist(), strict=True):
            tries = (wirer.tap_between(source, target) for _ in range(_DRAWS_OF_A_TAP))
            additions += itertools.islice(filter(None, tries), 1)
    return bare.with_additions(additions)


def _with_targets_swapped(connections: Ints, rng: Generator) -> Ints:
    pairs = [(source, target) for source, target in connections.tolist()]
    present = set(pairs)
    for i, j in rng.integers(len(pairs), size=(_SWAPS_PER_CONNECTION * len(pairs), 2)).tolist():
        swapped = (pairs[i][0], pairs[j][1]), (pairs[j][0], pairs[i][1])
        if present.isdisjoint(swapped):
            present ^= {pairs[i], pairs[j], *swapped}
            pairs[i], pairs[j] = swapped
    return np.array(pairs, np.int32)
