"""A network as a few matrix products, each followed by one activation."""

from typing import NamedTuple

import numpy as np

from wann import graph
from wann.arrays import Indices
from wann.errors import blaming
from wann.files import MAX_RESULTS, require_count
from wann.network import Network


class Stage(NamedTuple):
    """Neurons of one depth and activation. Their values are appended to the table of values."""

    activation: int
    width: int
    columns: Indices
    """The table's columns that they read."""
    connections: Indices
    entries: Indices
    """Each connection's place in the flattened matrix of columns x neurons."""


def stages_of(network: Network) -> tuple[list[Stage], Indices]:
    """The stages, and the outputs' columns. The table starts as the constant and the inputs."""
    neurons = np.arange(network.num_inputs, network.num_neurons)
    depth = graph.depths(network.connections, network.num_neurons)[neurons].astype(np.int64)
    keys = depth * 256 + network.activation_ids
    order = np.concatenate(
        [[graph.BIAS], np.arange(network.num_inputs), neurons[keys.argsort(kind="stable")]]
    )
    column_of = np.empty_like(order)
    column_of[order] = np.arange(len(order))
    sources, targets = column_of[network.connections].T
    stages, first = [], 1 + network.num_inputs
    for key, width in zip(*(a.tolist() for a in np.unique(keys, return_counts=True)), strict=True):
        own = np.flatnonzero((targets >= first) & (targets < first + width))
        # Always with the constant, so that no matrix is empty.
        columns, rows = np.unique(np.append(sources[own], 0), return_inverse=True)
        entries = rows[:-1] * width + targets[own] - first
        stages.append(Stage(key % 256, width, columns, own, entries))
        first += width
    with blaming("the exported network"):
        require_count(sum(len(s.columns) * s.width for s in stages), MAX_RESULTS, "matrix entries")
    return stages, column_of[network.num_inputs : network.first_hidden]
