"""Scoring relatives, with each neuron that they have in common computed once.

Two neurons are the same if their activations are, and their sources and weights in order. Each sum
is made in the order that `passes.forward` makes it, so no score changes by a bit.
"""

from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats, Indices, Ints
from wann.engines.cpu import derived
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.packing import Offsets, Packed, num_rows
from wann.engines.cpu.passes import neurons_of, tile_loss
from wann.engines.cpu.tiles import LANES, Tile, load_inputs, load_labels
from wann.engines.cpu.vectors import filled, fma, vectors

_PARTIAL_SUM, _NONE = 0, -1
_FEWEST_NETWORKS, _MOST_LEFT = 24, 0.4


class Shared(NamedTuple):
    """The distinct nodes, in the order in which the networks first need them.

    A node is a neuron, or the part of a neuron's sum that comes from the inputs. While nodes are
    found, sources and outputs count them on from the inputs' rows. Then they become rows.
    """

    counts: Indices
    """Of nodes and of rows."""
    activation: Ints
    start: Ints
    """Per node: the partial sum that it goes on from, if any."""
    row: Ints
    first_incoming: Offsets
    source: Ints
    weight: Floats
    last_node: Ints
    """Per network: how many nodes it and those before it need."""
    outputs: Ints
    """Networks x outputs."""
    twin: Ints
    """Per network: the first that has the same outputs, which may be itself."""


def shared_nodes(packed: Packed, weights: Floats) -> Shared | None:
    """None if the networks have too little in common for it to pay."""
    networks, most = len(packed.first_neuron) - 1, 2 * len(packed.activation)
    if networks < _FEWEST_NETWORKS:
        return None
    activation, start, row = np.empty((3, most + 1), np.int32)
    shared = Shared(
        np.zeros(2, np.int64),
        activation,
        start,
        row,
        np.zeros(most + 2, np.uint32),
        np.empty(len(weights), np.int32),
        np.empty(len(weights), np.float32),
        np.empty(networks, np.int32),
        np.empty((networks, packed.num_outputs), np.int32),
        np.empty(networks, np.int32),
    )
    table, names = np.full(2 << most.bit_length(), _NONE, np.int32), np.arange(num_rows(packed))
    _find.using()(packed, weights, shared, shared.weight.view(np.uint32), table, names)
    if shared.first_incoming[shared.counts[0]] > _MOST_LEFT * len(weights):
        return None
    keys = shared.outputs.view(f"V{4 * packed.num_outputs}").ravel()
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    shared.twin[:] = firsts[places]
    scratch = np.full((3, max(shared.counts[0], networks) + 1), _NONE, np.int32)
    _give_rows.using()(shared, 1 + packed.num_inputs, packed.num_outputs, scratch)
    return shared


@kernel
def _find(
    packed: Packed, weights: Floats, shared: Shared, bits: Offsets, table: Ints, names: Indices
) -> None:
    """`names` says for each row of the network at hand which input or node it is."""
    base = 1 + packed.num_inputs
    for network in range(len(shared.twin)):
        first, first_output, end, to_row = neurons_of(packed, network)
        for neuron in range(first, end):
            begin, middle = packed.first_incoming[neuron], packed.first_from_hidden[neuron]
            start = _NONE
            for is_whole in range(0 if middle > begin + 1 else 1, 2):
                stop = packed.first_incoming[neuron + 1] if is_whole else middle
                node = shared.counts[0]
                shared.activation[node] = packed.activation[neuron] if is_whole else _PARTIAL_SUM
                shared.start[node], at = start, np.int64(shared.first_incoming[node])
                for connection in range(begin, stop):
                    shared.source[at] = names[packed.source_row[connection]]
                    shared.weight[at] = weights[connection]
                    at += 1
                shared.first_incoming[node + 1] = at
                begin, start = middle, base + _first_like(shared, node, bits, table)
            names[neuron + to_row] = start
            if neuron >= first_output:
                shared.outputs[network, neuron - first_output] = start
        shared.last_node[network] = shared.counts[0]


@piece
def _first_like(shared: Shared, node: int, bits: Offsets, table: Ints) -> Any:
    """The node that has just been written is kept only if the hash table has none like it."""
    begin, end = np.int64(shared.first_incoming[node]), np.int64(shared.first_incoming[node + 1])
    code = np.int64(shared.activation[node]) * 1_000_003 + shared.start[node]
    for at in range(begin, end):
        code = (
            (code ^ code >> 15) * 1_000_003 + shared.source[at] + np.int64(bits[at])
        ) & 2**40 - 1
    place = (code * 40_503 >> 9) & len(table) - 1
    while table[place] != _NONE:
        other = table[place]
        offset = np.int64(shared.first_incoming[other]) - begin
        is_same = shared.activation[other] == shared.activation[node]
        is_same &= shared.start[other] == shared.start[node]
        is_same &= shared.first_incoming[other + 1] == end + offset
        for at in range(begin, end if is_same else begin):
            is_same &= shared.source[at + offset] == shared.source[at]
            is_same &= bits[at + offset] == bits[at]
        if is_same:
            return np.int64(other)
        place = place + 1 & len(table) - 1
    table[place] = node
    shared.counts[0] += 1
    return node


@kernel
def _give_rows(shared: Shared, base: int, num_outputs: int, scratch: Ints) -> None:
    """A row is used again once the last network that reads it is done, so the table stays in cache.

    The rows just after the inputs' are left for one network's outputs.
    """
    last_reader, first_ending, following = scratch[0], scratch[1], scratch[2]
    node = 0
    for network in range(len(shared.twin)):
        while node < shared.last_node[network]:
            for at in range(shared.first_incoming[node], shared.first_incoming[node + 1]):
                if shared.source[at] >= base:
                    last_reader[shared.source[at] - base] = network
            if shared.start[node] != _NONE:
                last_reader[shared.start[node] - base] = network
            last_reader[node] = network
            node += 1
        for output in range(num_outputs if shared.twin[network] == network else 0):
            last_reader[shared.outputs[network, output] - base] = network
    for node in range(shared.counts[0]):
        following[node], first_ending[last_reader[node]] = first_ending[last_reader[node]], node

    free, num_free, node = last_reader, 0, 0
    shared.counts[1] = base + num_outputs
    for network in range(len(shared.twin)):
        while node < shared.last_node[network]:
            if num_free:
                num_free -= 1
                shared.row[node] = free[num_free]
            else:
                shared.row[node] = shared.counts[1]
                shared.counts[1] += 1
            for at in range(shared.first_incoming[node], shared.first_incoming[node + 1]):
                if shared.source[at] >= base:
                    shared.source[at] = shared.row[shared.source[at] - base]
            if shared.start[node] != _NONE:
                shared.start[node] = shared.row[shared.start[node] - base]
            node += 1
        for output in range(num_outputs):
            shared.outputs[network, output] = shared.row[shared.outputs[network, output] - base]
        ending = first_ending[network]
        while ending != _NONE:
            free[num_free], ending = shared.row[ending], following[ending]
            num_free += 1


@kernel
def classify(
    shared: Shared,
    scales: Floats,
    tile: Tile,
    x: Floats,
    y: Floats,
    samples: Indices,
    totals: Doubles,
) -> None:
    """As `inference.classify`, for the networks that are their own twins."""
    rows, first, count = vectors(tile.activities, LANES), 1 + x.shape[1], shared.outputs.shape[1]
    for start in range(0, len(samples), LANES):
        load_inputs(tile, x, samples[start:])
        load_labels(tile, y)
        for index in range(len(scales)):
            done = 0
            for network in range(len(shared.twin)):
                for node in range(done, shared.last_node[network]):
                    _compute(shared, np.uint32(node), scales[index], rows)
                done = shared.last_node[network]
                if shared.twin[network] == network:
                    for output in range(count):
                        rows[first + output] = rows[shared.outputs[network, output]]
                    loss, right, _ = tile_loss(tile, first, count)
                    totals[0, network, index] += loss
                    totals[1, network, index] += right


@piece
def _compute(shared: Shared, node: Any, scale: float, rows: Any) -> None:
    total = filled(rows, 0.0) if shared.start[node] == _NONE else rows[shared.start[node]]
    for at in range(shared.first_incoming[node], shared.first_incoming[node + 1]):
        total = fma(shared.weight[at], rows[shared.source[at]], total)
    if shared.activation[node] != _PARTIAL_SUM:
        total = derived.activate(shared.activation[node], total * scale)
    rows[shared.row[node]] = total
