"""The order in which a network is computed: stages of neurons that wait only for earlier ones.

The torch engine and the exporters follow it. The fused engines lay the same order out for a whole
population, in a kernel, since this would take longer than scoring a network.
"""

from typing import NamedTuple

import numpy as np

from wann.arrays import Floats, Indices
from wann.errors import InputError, blaming
from wann.files import MAX_RESULTS, require_count
from wann.functions.activations import Activation
from wann.network import graph
from wann.network.network import Network
from wann.network.numbering import by_id
from wann.network.parts import NO_MEMORY_ON_ROWS
from wann.network.taps import NO_SCANNING


class Stage(NamedTuple):
    """Neurons of one depth and activation. Their values are appended to the table of values."""

    activation: Activation
    neurons: Indices
    is_output: bool
    columns: Indices
    """The table's columns that they read."""
    connections: Indices
    entries: Indices
    """Each connection's place in the flattened matrix of columns x neurons."""

    def matrix(self, per_connection: Floats) -> Floats:
        matrix = np.zeros((len(self.columns), len(self.neurons)), np.float32)
        matrix.ravel()[self.entries] = per_connection.take(self.connections)
        return matrix


class Plan(NamedTuple):
    """The table of values starts as the constant and the inputs. The outputs' stages come last."""

    stages: list[Stage]
    outputs: Indices
    """Their columns."""
    column_of: Indices
    """Each neuron's column, with a last entry for BIAS."""


def plan_of(network: Network) -> Plan:
    if network.has_memory:
        raise InputError(NO_MEMORY_ON_ROWS)
    if network.scans:
        raise InputError(NO_SCANNING)
    neurons = np.arange(network.num_inputs, network.num_neurons)
    depth = graph.depths(network.connections, network.num_neurons)[neurons].astype(np.int64)
    depth[: network.num_outputs] = graph.MAX_DEPTH + 1
    keys = depth * 256 + network.activation_ids
    ordered = neurons[keys.argsort(kind="stable")]
    order = np.concatenate([[graph.BIAS], np.arange(network.num_inputs), ordered])
    column_of = np.empty_like(order)
    column_of[order] = np.arange(len(order))
    sources, targets = column_of[network.connections].T
    stages, first, functions = [], 1 + network.num_inputs, by_id(network.own_activations)
    for key, width in zip(*(a.tolist() for a in np.unique(keys, return_counts=True)), strict=True):
        incoming = np.flatnonzero((targets >= first) & (targets < first + width))
        # The constant stands in where there is no source, so that no matrix is empty.
        columns, rows = np.unique(sources[incoming] if len(incoming) else [0], return_inverse=True)
        entries = rows[: len(incoming)] * width + targets[incoming] - first
        is_output = key // 256 > graph.MAX_DEPTH
        members = order[first : first + width]
        stages.append(Stage(functions[key % 256], members, is_output, columns, incoming, entries))
        first += width
    with blaming("as matrices, the network"):
        require_count(sum(len(s.columns) * len(s.neurons) for s in stages), MAX_RESULTS, "entries")
    return Plan(stages, column_of[network.num_inputs : network.first_hidden], column_of)
