"""Strategies that start from random networks, and change one parent into each child."""

import sys
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from pydantic import Field

from search.strategies.strategy import Offspring, Strategy
from wann import BIAS, Network, Population
from wann.settings import Settings

_SMALLEST_DEFAULT, _LARGEST_DEFAULT = 128, 2048


class SparseStart(Settings):
    p_initial_connection_enabled: float = Field(0.05, ge=0, le=1)
    """A first network has each connection from an input to an output with this chance."""
    p_initial_split: float = Field(0.5, ge=0, le=1)
    """A new neuron then splits such a connection with this chance.

    With shared weights it defaults to 0.
    """

    def sparse_network(self, sizes: tuple[int, int], strategy: Strategy, rng: Generator) -> Network:
        (num_inputs, num_outputs), names = sizes, strategy.activations
        first_source = BIAS if strategy.biases == "evolved" else 0
        draws = rng.random((num_inputs - first_source, num_outputs))
        pairs = np.argwhere(draws < self.p_initial_connection_enabled) + np.array(
            [first_source, num_inputs]
        )
        split = np.flatnonzero(rng.random(len(pairs)) < self.p_initial_split)
        hidden = [names[int(draw * len(names))] for draw in rng.random(len(split))]
        second_halves = np.column_stack([sum(sizes) + np.arange(len(split)), pairs[split, 1]])
        pairs[split, 1] = second_halves[:, 0]
        network = Network(
            *sizes, np.vstack([pairs, second_halves]), ["linear"] * num_outputs + hidden
        )
        network = network.with_biases() if strategy.biases == "all" else network
        if excess := max(0, network.num_connections - (strategy.max_connections or sys.maxsize)):
            is_needed = (network.sources == BIAS) & (strategy.biases == "all")
            keys = rng.random(len(is_needed)), is_needed & (network.targets < sum(sizes)), is_needed
            dropped = np.lexsort(keys)[:excess]  # The outputs' biases go last.
            return network.without_connections(dropped).without_dead_parts()
        return network


class Mutating(Strategy):
    inherit_weights: bool = False
    """With true, children start from their parent's trained weights.

    A guided search that trains defaults to true.
    """
    linear_start: bool = False
    """With true, half of the first networks have no hidden neuron."""

    @property
    def inherits(self) -> bool:
        return self.inherit_weights

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        raise NotImplementedError

    def population_from(self, saved: Sequence[Network]) -> list[Network]:
        raise NotImplementedError

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], probe: object, rng: Generator
    ) -> Offspring:
        if saved:
            return Offspring(Population.of(self.population_from(saved)))
        networks = (
            linear_network(*sizes, self.top_size(*sizes), self, rng)
            if self.linear_start and place % 2 == 0
            else self.first_network(sizes, rng)
            for place in range(self.population_size)
        )
        return Offspring(Population.of(with_outputs_of(self, network) for network in networks))

    def top_size(self, num_inputs: int, num_outputs: int) -> int:
        """By default that of a linear model."""
        default = min(max(num_inputs * num_outputs, _SMALLEST_DEFAULT), _LARGEST_DEFAULT)
        return self.most_connections or default


def with_outputs_of(settings: Strategy, network: Network) -> Network:
    """A saved network keeps its own outputs, unless others are asked for."""
    if settings.output_activation != "linear":
        for output in range(network.num_inputs, network.first_hidden):
            network = network.with_activation(output, settings.output_activation)
    return network


def linear_network(
    num_inputs: int, num_outputs: int, size: int, settings: Strategy, rng: Generator
) -> Network:
    """As much of the whole linear model as fits in `size`."""
    sources = np.append(np.arange(num_inputs), [BIAS] * (settings.biases != "none")).astype(int)
    count = len(sources) * num_outputs
    chosen = np.sort(rng.choice(count, min(size, count), replace=False))
    pairs = np.column_stack([sources[chosen // num_outputs], num_inputs + chosen % num_outputs])
    return Network(num_inputs, num_outputs, pairs, ["linear"] * num_outputs)
