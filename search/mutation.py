"""The first networks, and the published mutations. Each gives None where it cannot apply."""

import sys
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from search.evolution import Evolution
from wann import BIAS, Network
from wann.activations import NAMES
from wann.randomness import NEW_WEIGHT_DEVIATION

# Random pairs to try before a network counts as too densely wired for another connection.
_ATTEMPTS = 32


def initial_network(
    num_inputs: int, num_outputs: int, settings: Evolution, rng: Generator
) -> Network:
    first_source = BIAS if settings.biases == "evolved" else 0
    draws = rng.random((num_inputs - first_source, num_outputs))
    pairs = np.argwhere(draws < settings.p_initial_connection_enabled)
    network = Network(num_inputs, num_outputs, pairs + np.array([first_source, num_inputs]))
    for connection in np.flatnonzero(rng.random(len(pairs)) < settings.p_initial_split).tolist():
        network = network.with_split(connection, _draw(settings.activations, rng))
    network = network.with_biases() if settings.biases == "all" else network
    if excess := max(0, network.num_connections - (settings.max_connections or sys.maxsize)):
        dropped = rng.choice(network.num_connections, excess, replace=False)
        return network.without_connections(dropped).without_dead_parts()
    return network


def add_node(network: Network, settings: Evolution, rng: Generator) -> Network | None:
    candidates: Sequence[int] = range(network.num_connections)
    if settings.biases == "all":
        candidates = np.flatnonzero(network.connections[:, 0] != BIAS).tolist()
    if not len(candidates):
        return None
    connection = candidates[_below(len(candidates), rng)]
    split = network.with_split(connection, _draw(settings.activations, rng), _new_weight(rng))
    return split.with_connection(BIAS, network.num_neurons) if settings.biases == "all" else split


def add_connection(network: Network, settings: Evolution, rng: Generator) -> Network | None:
    first_source = BIAS if settings.biases == "evolved" else 0
    num_sources = network.num_inputs + network.num_hidden - first_source
    first_target = network.num_inputs if settings.connect_to_outputs else network.first_hidden
    if first_target == network.num_neurons:
        return None
    for _ in range(_ATTEMPTS):
        source = first_source + _below(num_sources, rng)
        if source >= network.num_inputs:
            source += network.num_outputs
        target = first_target + _below(network.num_neurons - first_target, rng)
        if (child := network.with_connection(source, target, _new_weight(rng))) is not None:
            return child
    return None


def change_activation(network: Network, settings: Evolution, rng: Generator) -> Network | None:
    if not network.num_hidden:
        return None
    neuron = network.first_hidden + _below(network.num_hidden, rng)
    present = NAMES[int(network.activation_ids[neuron - network.num_inputs])]
    others = [name for name in settings.activations if name != present]
    return network.with_activation(neuron, _draw(others, rng)) if others else None


def mutate(network: Network, settings: Evolution, rng: Generator) -> Network:
    """One mutation, drawn by its probability from those that can apply."""
    weights: dict[Callable[[Network, Evolution, Generator], Network | None], float] = {
        add_connection: settings.p_add_connection,
        add_node: settings.p_add_node,
        change_activation: settings.p_change_activation,
    }
    # Of exponential waiting times, each is the shortest with a chance proportional to its rate.
    times = {kind: rng.standard_exponential() / rate for kind, rate in weights.items() if rate}
    for kind in sorted(times, key=times.__getitem__):
        if (child := kind(network, settings, rng)) is not None and settings.allows(child):
            return child
    return network


def _below(bound: int, rng: Generator) -> int:
    return int(rng.random() * bound)  # Several times quicker than rng.integers.


def _draw(names: Sequence[str], rng: Generator) -> str:
    return names[_below(len(names), rng)]


def _new_weight(rng: Generator) -> float:
    return NEW_WEIGHT_DEVIATION * rng.standard_normal()
