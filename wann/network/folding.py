"""Two classes need one output: the difference of their scores. The first then stays at 0."""

from typing import Any

import numpy as np

from wann.network.graph import BIAS
from wann.network.network import Network


def can_fold(network: Network) -> bool:
    return network.activations[: network.num_outputs] == ("linear",) * 2 and not network.has_memory


def folded(network: Network) -> Network:
    """The same probabilities, with no connection into the first output. It keeps its metadata."""
    columns, first = network.connection_columns, network.num_inputs
    is_moved = network.targets == first
    if not (is_moved.any() and can_fold(network)):
        return network
    targets = network.targets + is_moved
    keys = np.column_stack([network.sources, targets, columns["tap"]])
    _, kept, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = kept.argsort()
    weights: Any = network.weights
    if weights is not None:
        weights = np.bincount(groups.ravel(), np.where(is_moved, -weights, weights))[order]
    columns = columns.changed(target=targets).taken(kept[order]).changed(weight=weights)
    return Network.assembled(network.attributes, columns, network.neuron_columns)


def with_room_for_threshold(network: Network) -> Network:
    """With a bias into the second output. If it lacked one, its weakest connection makes way."""
    if (biased := network.with_connection(BIAS, network.num_inputs + 1)) is None:
        return network
    sizes = np.zeros(network.num_connections) if network.weights is None else abs(network.weights)
    return biased.without_connections(sizes.argsort(kind="stable")[:1]).without_dead_parts()
