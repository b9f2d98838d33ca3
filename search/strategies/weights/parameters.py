"""A network's weights and coefficients as one vector, and where their search starts."""

from collections.abc import Hashable

import numpy as np

from search.strategies.weights.distribution import Distribution
from wann import BIAS, Network
from wann.arrays import Doubles, Indices
from wann.network.weights import own_weights

ABCD_RATE = 0.1
"""It stays fixed, since the four coefficients can make up for it."""
_RATE_DEVIATION, _GAIN_DEVIATION = 0.05, 0.2
# The share of an input's size below which its differences from others are not magnified.
_LEAST_DIFFERENCE, _MOST_TEMPERING = 0.05, 4
_MOST_STRENGTH = 1.5
_ALWAYS_ZERO = 1e-12
_STILL, _LEAST_DEVIATION = 1e-3, 0.02


def _plastic(network: Network) -> list[int]:
    table = network.plasticity
    return [] if table is None else np.flatnonzero(table.reshape(len(table), -1)[:, 0]).tolist()


def vector_of(network: Network) -> Doubles:
    weights, table = own_weights(network), network.plasticity
    if table is None:
        return weights.astype(float)
    rows = table[_plastic(network)]
    return np.append(weights, rows if network.plastic_rule else rows[:, 1:]).astype(float)


def with_vectors(network: Network, vectors: Doubles) -> list[Network]:
    count, table, rule = network.num_connections, network.plasticity, network.plastic_rule
    networks = [network.with_weights(vector) for vector in vectors[:, :count].astype(np.float32)]
    if table is None:
        return networks
    places, tables = _plastic(network), np.repeat(table[None], len(vectors), axis=0)
    if rule:  # A rate of exactly 0 would change the topology.
        tables[:, places] = np.where(np.abs(vectors[:, count:]) < 1e-20, 1e-20, vectors[:, count:])
    else:
        tables[:, places, 1:] = vectors[:, count:].reshape(len(vectors), len(places), -1)
    return [
        network.with_plasticity(each, rule) for network, each in zip(networks, tables, strict=True)
    ]


def connection_of_each(network: Network) -> list[int]:
    each = 1 if network.plastic_rule else 4
    return [*range(network.num_connections), *np.repeat(_plastic(network), each).tolist()]


def names_of(network: Network) -> list[Hashable]:
    """By which each parameter is known in a network that has grown from this one."""
    pairs = zip(map(tuple, network.connections.tolist()), network.delayed.tolist(), strict=True)
    connections, count = list(pairs), network.num_connections
    return [
        (
            connections[place],
            -1 if at < count else (at - count) % (1 if network.plastic_rule else 4),
        )
        for at, place in enumerate(connection_of_each(network))
    ]


def peaks_of(network: Network, vector: Doubles, moments: Doubles | None) -> Doubles:
    """For each value, the largest of its neuron's weights or of its connection's coefficients.

    A small input's weight counts for less, as it must be larger to have an effect.
    """
    (sources, targets), sizes = network.connections.T, np.ones(len(vector))
    if moments is not None:
        inputs = np.flatnonzero(sources < network.num_inputs)
        squares = moments.diagonal()[sources[inputs] - BIAS]
        sizes[inputs] = np.sqrt(np.where(squares > _ALWAYS_ZERO, squares, 1).clip(max=1))
    groups = network.num_neurons + np.array(connection_of_each(network))
    groups[: len(targets)] = targets
    peaks = np.zeros(groups.max() + 1)
    np.maximum.at(peaks, groups, np.abs(vector) * sizes)
    return np.asarray(peaks[groups])


def tempered(moments: Doubles) -> Doubles:
    """With small inputs made larger, as random actions end an episode before slow ones grow."""
    sizes = np.sqrt(moments.diagonal()[1 : (1 + len(moments)) // 2]) + 1e-30
    factors = np.sqrt(np.quantile(sizes, 0.75) / sizes).clip(1, _MOST_TEMPERING)
    factors = np.concatenate([[1], factors, factors])
    return np.asarray(moments * np.outer(factors, factors))


def _whitening(products: Doubles, has_delays: bool) -> Doubles:
    """Inputs that move together count as one.

    Small differences between them are magnified only with delays, where they are speeds.
    """
    products = products + np.diag(products.diagonal() <= _ALWAYS_ZERO)
    sizes = np.sqrt(products.diagonal())
    strengths, directions = np.linalg.eigh(products / np.outer(sizes, sizes))
    if has_delays:
        strengths = strengths + _LEAST_DIFFERENCE**2
    else:
        strengths = np.maximum(1, strengths / _MOST_STRENGTH)
    directions = directions / sizes[:, None]
    return np.asarray(directions / strengths @ directions.T)


def _standardising(visited: Doubles, sources: Indices) -> Doubles:
    """Each input counts from its mean, in units of its deviation."""
    means, squares = np.insert(visited, 0, 1, axis=1)[:, sources - BIAS]
    variances = np.maximum(squares - means**2, _LEAST_DEVIATION**2)
    variances[squares - means**2 < _STILL**2] = 1
    variances[sources == BIAS] = 0
    return np.asarray(np.linalg.inv(np.diag(variances) + np.outer(means, means)), float)


def first_distribution(
    network: Network, moments: Doubles | None, visited: Doubles | None = None
) -> Distribution:
    """Around its present values, and as wide as gives every neuron a sum of about 1.

    With the inputs' `moments`, that does what normalising the observations would, and leaves
    nothing for the network to carry along. `visited`, as in a `Score`, takes their place.
    """
    mean, count = vector_of(network), network.num_connections
    covariance = np.eye(len(mean)) * (_RATE_DEVIATION if network.plastic_rule else 0.5) ** 2
    (sources, targets), delayed = network.connections.T, network.delayed
    covariance[range(count), range(count)] = 1
    for target in np.unique(targets):
        incoming = np.flatnonzero(targets == target)
        known = incoming[sources[incoming] < network.num_inputs]
        if visited is not None and len(known):
            covariance[np.ix_(known, known)] = _standardising(visited, sources[known])
        elif moments is not None and len(known):
            rows = sources[known] - BIAS + network.num_inputs * delayed[known]
            products = moments[np.ix_(rows, rows)]
            covariance[np.ix_(known, known)] = _whitening(products, bool(delayed[known].any()))
        is_gain = (
            len(incoming) == 1 and mean[incoming[0]] == 1
        )  # A filter's, whose sign does not matter.
        covariance[np.ix_(incoming, incoming)] *= (
            _GAIN_DEVIATION**2 if is_gain else 1 / len(incoming)
        )
    return Distribution.around(mean, (covariance + covariance.T) / 2)
