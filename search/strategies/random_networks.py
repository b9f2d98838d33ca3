"""First networks that any strategy may start from."""

import sys
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from search.strategies.strategy import CommonSettings
from wann import BIAS, Network

_SMALLEST_DEFAULT, _LARGEST_DEFAULT = 128, 2048


def top_size(num_inputs: int, num_outputs: int, settings: CommonSettings) -> int:
    """By default that of a linear model."""
    default = min(max(num_inputs * num_outputs, _SMALLEST_DEFAULT), _LARGEST_DEFAULT)
    return settings.most_connections or default


def first_networks(
    draw: Callable[[int, int, Generator], Network],
    sizes: tuple[int, int],
    settings: CommonSettings,
    rng: Generator,
) -> list[Network]:
    networks = (
        linear_network(*sizes, top_size(*sizes, settings), settings, rng)
        if settings.linear_start and place % 2 == 0
        else draw(*sizes, rng)
        for place in range(settings.population_size)
    )
    return [with_outputs_of(settings, network) for network in networks]


def with_outputs_of(settings: CommonSettings, network: Network) -> Network:
    """A saved network keeps its own outputs, unless others are asked for."""
    if settings.output_activation != "linear":
        for output in range(network.num_inputs, network.first_hidden):
            network = network.with_activation(output, settings.output_activation)
    return network


def sparse_network(
    num_inputs: int, num_outputs: int, settings: CommonSettings, rng: Generator
) -> Network:
    first_source = BIAS if settings.biases == "evolved" else 0
    draws = rng.random((num_inputs - first_source, num_outputs))
    pairs = np.argwhere(draws < settings.p_initial_connection_enabled)
    network = Network(num_inputs, num_outputs, pairs + np.array([first_source, num_inputs]))
    for connection in np.flatnonzero(rng.random(len(pairs)) < settings.p_initial_split).tolist():
        drawn = settings.activations[int(rng.random() * len(settings.activations))]
        network = network.with_split(connection, drawn)
    network = network.with_biases() if settings.biases == "all" else network
    if excess := max(0, network.num_connections - (settings.max_connections or sys.maxsize)):
        dropped = rng.choice(network.num_connections, excess, replace=False)
        return network.without_connections(dropped).without_dead_parts()
    return network


def linear_network(
    num_inputs: int, num_outputs: int, size: int, settings: CommonSettings, rng: Generator
) -> Network:
    """As much of the whole linear model as fits in `size`."""
    sources = np.append(np.arange(num_inputs), [BIAS] * (settings.biases != "none")).astype(int)
    count = len(sources) * num_outputs
    chosen = np.sort(rng.choice(count, min(size, count), replace=False))
    pairs = np.column_stack([sources[chosen // num_outputs], num_inputs + chosen % num_outputs])
    return Network(num_inputs, num_outputs, pairs, ["linear"] * num_outputs)
