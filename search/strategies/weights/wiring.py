"""The topologies that lineages start from, and what they may gain. New weights are 0."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from search.strategies.strategy import own_mutation
from search.strategies.weights.parameters import ABCD_RATE
from search.strategies.weights.settings import WeightSettings
from wann import BIAS, Network
from wann.network.addition import Addition
from wann.network.weights import own_weights

MOST_CONNECTIONS = 400
"""By default. The search keeps a matrix of weights x weights."""
_MOST_SOURCES, _MOST_PLASTIC = 8, 3


def limit_of(settings: WeightSettings) -> int:
    return settings.max_connections or MOST_CONNECTIONS


def first_topology(
    sizes: tuple[int, int], turn: int, settings: WeightSettings, rng: Generator
) -> Network:
    """The kinds take turns: linear, with hidden neurons, and with each kind of memory."""
    kinds = ["hidden", *["filters"] * settings.may_recur, "linear"]
    kinds += ["looped", "filters"] * settings.may_recur + ["plastic"] * settings.may_be_plastic
    if settings.noisy_rewards:  # There may be time for only one, so the simplest comes first.
        kinds.insert(0, kinds.pop(kinds.index("linear")))
    kind, (inputs, outputs) = [*kinds, "hidden"][turn % (1 + len(kinds))], sizes
    sources = np.arange(BIAS if settings.biases != "none" else 0, inputs)
    count = len(sources) * outputs
    chosen = np.sort(rng.choice(count, min(count, limit_of(settings)), replace=False))
    pairs = np.column_stack([sources[chosen // outputs], inputs + chosen % outputs])
    names = [settings.output_activation] * outputs
    network = linear = Network(inputs, outputs, pairs, names, np.zeros(len(pairs)))
    if kind == "filters":
        network = _filters(Network(inputs, outputs, [], names, []), settings, rng)
    elif kind != "linear":
        for _ in range(int(rng.integers(2, 6)) if kind == "hidden" else 1):
            network = _with_neuron(network, settings, rng)
        more = {"looped": _with_loop, "plastic": _with_plastic}.get(kind)
        network = more(network, settings, rng) if more else network
    tried = [network]
    if network.has_memory and settings.may_recur:  # The smallest memory needs no neuron.
        tried.append(_with_delays(linear, pairs[pairs[:, 0] >= 0][:_MOST_SOURCES].tolist()))
    for network in tried:
        if network.num_connections <= limit_of(settings) and settings.allows(network):
            return network
    while not settings.allows(linear) and linear.num_connections > 1:
        linear = linear.without_connections([rng.integers(linear.num_connections)])
    return linear


def _filters(network: Network, settings: WeightSettings, rng: Generator) -> Network:
    """Behind each output, a neuron that hears the inputs now and a step ago, and itself.

    So it can estimate how fast things change. It has no bias, which suits symmetric tasks.
    """
    activation = _bounded(settings).activations[0]
    for output in range(network.num_inputs, network.first_hidden):
        sources, neuron = _some_inputs(network, rng), network.num_neurons
        network = network.with_additions([Addition(0, tuple(sources), (output,), activation)])
        network = network.with_weights(np.append(own_weights(network)[:-1], 1))
        network = _with_delays(network, [(source, neuron) for source in [*sources, neuron]])
    return network


def grown(network: Network, settings: WeightSettings, rng: Generator) -> Network | None:
    """Its neurons keep their numbers, unless the user's own mutation says otherwise."""
    additions: dict[Callable[[Network, WeightSettings, Generator], Network | None], float] = {
        _with_neuron: 0.5,
        _with_connections: 0.25,
        _with_earlier_input: 0.1 * settings.may_recur,
        _with_loop: 0.1 * settings.may_recur,
        _with_plastic: 0.05 * settings.may_be_plastic,
    }
    for function, weight in settings.mutations.items():
        additions[lambda net, _, rng, mutate=function: own_mutation(mutate, net, rng)] = weight  # type: ignore[misc]
    times = {kind: rng.standard_exponential() / rate for kind, rate in additions.items() if rate}
    for kind in sorted(times, key=times.__getitem__):
        child = kind(network, settings, rng)
        fits = child and 0 < child.num_connections <= limit_of(settings) and settings.allows(child)
        if child and fits and child != network:
            return (
                child
                if child.weights is not None
                else child.with_weights([0] * child.num_connections)
            )
    return None


def _some_inputs(network: Network, rng: Generator) -> list[int]:
    count = min(network.num_inputs, _MOST_SOURCES)
    return sorted(rng.choice(network.num_inputs, count, replace=False).tolist())


def _with_neuron(network: Network, settings: WeightSettings, rng: Generator) -> Network:
    sources = [BIAS] * (settings.biases != "none") + _some_inputs(network, rng)
    if network.num_hidden and rng.random() < 0.5:
        sources.append(int(rng.integers(network.first_hidden, network.num_neurons)))
    outputs = rng.permutation(network.num_outputs)[:_MOST_SOURCES] + network.num_inputs
    activation = settings.activations[rng.integers(len(settings.activations))]
    return network.with_additions(
        [Addition(0, tuple(sources), tuple(outputs.tolist()), activation)]
    )


def _with_connections(network: Network, settings: WeightSettings, rng: Generator) -> Network:
    size, first = network.num_connections, BIAS if settings.biases != "none" else 0
    for _ in range(32):
        source, target = rng.integers((first, network.num_inputs), network.num_neurons).tolist()
        network = network.with_connection(source, target) or network
        if network.num_connections >= size + 2 + size // 8:
            break
    return network


def _with_delays(network: Network, pairs: Iterable[tuple[int, int]]) -> Network:
    for source, target in pairs:
        network = network.with_delayed_connection(source, target) or network
    return network


def _with_earlier_input(network: Network, settings: WeightSettings, rng: Generator) -> Network:
    """Beside the present value, so that a neuron can see how fast an input changes."""
    target = int(rng.integers(network.num_inputs, network.num_neurons))
    sources = [
        s for s, t in network.connections.tolist() if t == target and 0 <= s < network.num_inputs
    ]
    return _with_delays(network, [(source, target) for source in sources[:_MOST_SOURCES]])


def _with_loop(network: Network, settings: WeightSettings, rng: Generator) -> Network:
    """A new neuron hears itself, the inputs and the outputs of the step before."""
    network = _with_neuron(network, _bounded(settings), rng)
    neuron, outputs = network.num_neurons - 1, range(network.num_inputs, network.first_hidden)
    sources = [neuron, *outputs[:_MOST_SOURCES], *_some_inputs(network, rng)]
    return _with_delays(network, [(source, neuron) for source in sources])


def _with_plastic(network: Network, settings: WeightSettings, rng: Generator) -> Network:
    """A few connections into a new neuron."""
    before, old = network.num_connections, network.plasticity
    network = _with_neuron(network, _bounded(settings), rng)
    rule = settings.plastic_rule if old is None else network.plastic_rule
    table = np.zeros((network.num_connections, 1 if rule else 5))
    table[:before] = 0 if old is None else old.reshape(before, -1)
    incoming = np.flatnonzero(network.connections[:, 1] == network.num_neurons - 1)
    table[rng.permutation(incoming)[:_MOST_PLASTIC], 0] = 1e-6 if rule else ABCD_RATE
    return network.with_plasticity(table, rule)


def _bounded(settings: WeightSettings) -> WeightSettings:
    """What feeds back on itself should not be able to grow without end."""
    has_tanh = "tanh" in settings.activations
    return settings.model_copy(update={"activations": ("tanh",)} if has_tanh else {})
