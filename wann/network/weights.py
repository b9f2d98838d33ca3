"""A value for each connection: the network's own, or drawn from a seed.

Drawn ones are the start of their stream, so they do not depend on the other networks, and a child
starts where its parent did.
"""

from collections.abc import Sequence

import numpy as np

from wann.arrays import Floats
from wann.errors import InputError
from wann.network.network import Network
from wann.randomness import Stream, generator

NEW_WEIGHT_DEVIATION = 0.1


def own_weights(network: Network) -> Floats:
    if network.weights is None:
        raise InputError("the network has no weights; train or tune it, or give a shared weight")
    return network.weights


def starting_weights(networks: Sequence[Network], seed: int) -> list[Floats]:
    """Each network's own weights, or new ones if it has none."""
    drawn = _normal_per_connection(networks, generator(seed, Stream.WEIGHTS))
    return [
        normal * np.float32(NEW_WEIGHT_DEVIATION) if network.weights is None else network.weights
        for network, normal in zip(networks, drawn, strict=True)
    ]


def feedback_weights(networks: Sequence[Network], seed: int) -> list[Floats]:
    return _normal_per_connection(networks, generator(seed, Stream.FEEDBACK))


def _normal_per_connection(networks: Sequence[Network], rng: np.random.Generator) -> list[Floats]:
    values = rng.standard_normal(max(net.num_connections for net in networks), np.float32)
    return [values[: network.num_connections] for network in networks]
