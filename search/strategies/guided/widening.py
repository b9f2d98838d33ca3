"""Making a network much larger at once, without changing what it computes."""

import numpy as np
from numpy.random import Generator

from search.strategies.guided.mutation import spread_over_targets
from wann import BIAS, Hinting, Hints, Network
from wann.arrays import Doubles
from wann.network.addition import Addition

_FAN_IN, _FAN_OUT = 4, 2
# Of the new connections: the most for hinted neurons, and with them for hinted connections.
_SHARE_FOR_NEURONS, _SHARE_HINTED = 0.4, 0.7


def widened(parent: Network, hints: Hints, size: int, hinting: Hinting, rng: Generator) -> Network:
    """By what its hints propose, and by random neurons where those run out."""
    room, additions = size - parent.num_connections, list[Addition]()
    taken = 0
    for neuron in (each for each in hints.additions if each.activation):
        if taken + neuron.num_connections <= _SHARE_FOR_NEURONS * room:
            additions.append(neuron)
            taken += neuron.num_connections
    connections = spread_over_targets(hints, room - taken, rng)
    hinted = min(len(connections), round(_SHARE_HINTED * room) - taken)
    # A source counts as often as it is heard, and every input at least once.
    heard = np.bincount(parent.connections[:, 0] - BIAS, minlength=1 + parent.num_neurons)[1:]
    chances = heard + (np.arange(parent.num_neurons) < parent.num_inputs)
    while True:
        neuron = _random_neuron(parent, chances / chances.sum(), hinting, rng)
        if taken + hinted + neuron.num_connections > room:
            return parent.with_additions(additions + connections[: room - taken])
        additions.append(neuron)
        taken += neuron.num_connections


def _random_neuron(parent: Network, chances: Doubles, hinting: Hinting, rng: Generator) -> Addition:
    sources = np.unique(rng.choice(len(chances), _FAN_IN, p=chances)).tolist()
    sources += [BIAS] * hinting.biases
    outputs = parent.num_inputs + rng.permutation(parent.num_outputs)
    targets = outputs[: 1 if parent.num_outputs == 2 else _FAN_OUT].tolist()
    weights = rng.normal(0, len(sources) ** -0.5, len(sources)).tolist()
    return Addition(0, tuple(sources), tuple(targets), hinting.drawn(0, 1, rng)[0], tuple(weights))
