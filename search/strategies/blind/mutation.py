"""The published mutations, and two more. Each gives None where it cannot apply."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from search.strategies.blind.settings import BlindSettings
from search.strategies.strategy import own_mutation
from wann import BIAS, Network
from wann.functions.activations import Activation
from wann.functions.imports import Reference
from wann.network.weights import NEW_WEIGHT_DEVIATION

# Random pairs to try before a network counts as too densely wired for another connection.
_ATTEMPTS = 32


def add_node(network: Network, settings: BlindSettings, rng: Generator) -> Network | None:
    candidates: Sequence[int] = range(network.num_connections)
    if settings.biases == "all":
        candidates = np.flatnonzero(network.connections[:, 0] != BIAS).tolist()
    if not len(candidates):
        return None
    connection = candidates[_below(len(candidates), rng)]
    split = network.with_split(connection, _draw(settings.activations, rng), _new_weight(rng))
    return split.with_connection(BIAS, network.num_neurons) if settings.biases == "all" else split


def add_connection(network: Network, settings: BlindSettings, rng: Generator) -> Network | None:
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


def add_delay(network: Network, settings: BlindSettings, rng: Generator) -> Network | None:
    target = network.num_inputs + _below(network.num_neurons - network.num_inputs, rng)
    source = _below(network.num_neurons, rng)
    return network.with_delayed_connection(source, target, _new_weight(rng))


def remove_connection(network: Network, settings: BlindSettings, rng: Generator) -> Network | None:
    if not network.num_connections:
        return None
    return network.without_connections([_below(network.num_connections, rng)]).without_dead_parts()


def change_activation(network: Network, settings: BlindSettings, rng: Generator) -> Network | None:
    if not network.num_hidden:
        return None
    neuron = network.first_hidden + _below(network.num_hidden, rng)
    present = network.activation_of(neuron)
    others = [name for name in settings.activations if name != present]
    return network.with_activation(neuron, _draw(others, rng)) if others else None


def _own(function: Reference, network: Network, _: BlindSettings, rng: Generator) -> Network | None:
    return own_mutation(function, network, rng)


def mutator(settings: BlindSettings) -> Callable[[Network, Generator], Network]:
    """It makes one mutation, drawn by its probability from those that can apply."""
    weights: dict[Callable[[Network, BlindSettings, Generator], Network | None], float] = {
        add_connection: settings.p_add_connection,
        add_node: settings.p_add_node,
        change_activation: settings.p_change_activation,
        add_delay: settings.p_add_delay,
        remove_connection: settings.p_remove_connection,
    }
    for function, weight in settings.mutations.items():
        weights[functools.partial(_own, function)] = weight
    kinds = [kind for kind, rate in weights.items() if rate]
    rates = np.array([weights[kind] for kind in kinds])

    def mutated(network: Network, rng: Generator) -> Network:
        # Of exponential waiting times, each is the shortest with a chance proportional to its rate.
        for place in (rng.standard_exponential(len(kinds)) / rates).argsort().tolist():
            child: Network | None = kinds[place](network, settings, rng)
            if child is not None and settings.allows(child):
                return child
        return network

    return mutated


def _below(bound: int, rng: Generator) -> int:
    return int(rng.random() * bound)  # Several times quicker than rng.integers.


def _draw(names: Sequence[str | Activation], rng: Generator) -> str | Activation:
    return names[_below(len(names), rng)]


def _new_weight(rng: Generator) -> float:
    return NEW_WEIGHT_DEVIATION * rng.standard_normal()
