"""A value for each connection: the network's own, or drawn from a seed.

Drawn ones are the start of their stream, so they do not depend on the other networks, and a child
starts where its parent did.
"""

import numpy as np

from wann.arrays import Floats
from wann.errors import InputError
from wann.network.first_filters import fitted_to
from wann.network.network import Network
from wann.network.population import Population
from wann.randomness import Stream, generator

NEW_WEIGHT_DEVIATION = 0.1
_NO_WEIGHTS = "the network has no weights; train or tune it, or give a shared weight"


def own_weights(network: Network) -> Floats:
    if network.weights is None:
        raise InputError(_NO_WEIGHTS)
    return network.weights


def require_weights(networks: Population) -> None:
    if not networks.has_weights.all():
        raise InputError(_NO_WEIGHTS)


def with_starting_weights(networks: Population, seed: int, x: Floats | None = None) -> Population:
    """Each network has its own weights, or new ones if it had none. Filters are fitted to `x`."""
    if networks.has_weights.all():
        return networks
    if x is not None and networks.scans.any():
        return Population.of(
            network.with_weights(fitted_to(network, x, generator(seed, Stream.WEIGHTS)))
            if network.weights is None
            else network
            for network in networks
        )
    drawn = _normal_per_connection(networks, generator(seed, Stream.WEIGHTS))
    drawn *= np.float32(NEW_WEIGHT_DEVIATION)
    is_kept = networks.has_weights.repeat(networks.num_connections)
    return networks.with_weights(np.where(is_kept, networks.connections["weight"], drawn))


def feedback_weights(networks: Population, seed: int) -> Floats:
    return _normal_per_connection(networks, generator(seed, Stream.FEEDBACK))


def _normal_per_connection(networks: Population, rng: np.random.Generator) -> Floats:
    values = rng.standard_normal(networks.num_connections.max(), np.float32)
    return np.concatenate([values[:count] for count in networks.num_connections.tolist()])
