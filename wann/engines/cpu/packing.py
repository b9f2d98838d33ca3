"""Networks laid end to end in flat arrays, in the order that the kernels compute them.

A network's table of activities has the constant in row 0, then the inputs, then its neurons: the
hidden ones by depth, and the outputs last.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats, Indices, Ints
from wann.engines.compiling import Functions, set_with
from wann.engines.cpu.compiling import kernel, piece
from wann.functions.activations import Activation
from wann.functions.losses import Loss, squared_error
from wann.network.network import Network
from wann.network.population import end_to_end, own_activations

# Unsigned, or Numba would test every index for being negative.
Offsets = NDArray[np.uint32]


class Packed(NamedTuple):
    num_inputs: int
    num_outputs: int
    first_neuron: Offsets
    """Per network, and one more for the end."""
    activation: NDArray[np.uint8]
    """Per neuron."""
    place: Offsets
    """Per neuron in its network's own order: its place in the order of computing."""
    first_incoming: Offsets
    """Per neuron, and one more: connections are sorted by target."""
    first_from_hidden: Offsets
    """Per neuron: its connections from the constant and the inputs come before this one."""
    first_outgoing: Offsets
    """Per neuron, and one more: an index into `outgoing` and `outgoing_row`."""
    source_row: Offsets
    """Per connection."""
    origin: Offsets
    """Per connection: its place among the networks' own connections, end to end."""
    outgoing: Offsets
    """The connections that leave hidden neurons, sorted by source."""
    outgoing_row: Offsets
    """The rows of their targets."""


def pack(networks: Sequence[Network], loss: Loss | None = None) -> tuple[Packed, Functions]:
    """The networks must agree in their numbers of inputs and outputs."""
    is_single = len(networks) == 1
    packed, own = _pack_topology(networks[0].with_weights(None)) if is_single else _pack(networks)
    return packed, Functions(own, loss or squared_error)


@functools.lru_cache(maxsize=4)
def _pack_topology(network: Network) -> tuple[Packed, tuple[Activation, ...]]:
    """A learner or a report comes back to one topology again and again."""
    return _pack([network])


def _pack(networks: Sequence[Network]) -> tuple[Packed, tuple[Activation, ...]]:
    own = set_with(own_activations(networks))
    connections, num_connections, activations, num_neurons = end_to_end(networks, own)
    packed = unfilled(networks[0], _offsets(num_neurons), len(activations), len(connections))
    scratch = np.empty((5, max(num_neurons.max(), num_connections.max()) + 2), np.int64)
    _pack_all.using()(packed, connections, _offsets(num_connections), activations, scratch)
    return packed, own


def unfilled(
    like: Network | Packed, first_neuron: Offsets, neurons: int, connections: int
) -> Packed:
    return Packed(
        like.num_inputs,
        like.num_outputs,
        first_neuron,
        np.empty(neurons, np.uint8),
        np.empty(neurons, np.uint32),
        *np.zeros((3, neurons + 1), np.uint32),
        *np.empty((4, connections), np.uint32),
    )


def num_rows(packed: Packed) -> int:
    """The height of a table of activities that fits any of the networks."""
    return 1 + packed.num_inputs + int(np.diff(packed.first_neuron).max())


def pack_values(packed: Packed, per_network: Sequence[Floats]) -> Floats:
    return np.concatenate(per_network, dtype=np.float32).take(packed.origin)


def unpack_values(packed: Packed, values: Floats) -> list[Floats]:
    original = np.empty_like(values)
    original[packed.origin] = values
    return np.split(original, packed.first_incoming[packed.first_neuron[1:-1]])


def _offsets(counts: Indices) -> Offsets:
    offsets = np.zeros(len(counts) + 1, np.uint32)
    offsets[1:] = counts.cumsum()
    return offsets


@piece
def neuron_range(packed: Packed, network: int) -> tuple[Any, Any]:
    return np.int64(packed.first_neuron[network]), np.int64(packed.first_neuron[network + 1])


@kernel
def _pack_all(
    packed: Packed, connections: Ints, first_connection: Offsets, activations: Any, scratch: Any
) -> None:
    for network in range(len(packed.first_neuron) - 1):
        first, end = neuron_range(packed, network)
        own = connections[first_connection[network] : first_connection[network + 1]]
        place = scratch[0]
        _order(own, end - first, packed.num_inputs, packed.num_outputs, place, scratch[1:])
        for neuron in range(end - first):
            packed.activation[first + place[neuron]] = activations[first + neuron]
            packed.place[first + neuron] = place[neuron]
        _pack_connections(packed, own, first, end, place, scratch[1], scratch[2], scratch[3])


@piece
def _order(
    connections: Ints, count: int, num_inputs: int, num_outputs: int, place: Any, scratch: Any
) -> None:
    """Find each neuron's place in the order of computing, counting neurons from the first output.

    Neurons of one depth stay together, so that the CPU can overlap their work.
    """
    waiting, queue = scratch[0], scratch[1]
    latest, previous = scratch[2], scratch[3]  # Linked lists of each neuron's outgoing connections.
    for neuron in range(count):
        waiting[neuron], latest[neuron] = 0, -1
    for index in range(len(connections)):
        source = connections[index, 0] - num_inputs
        if source >= 0:
            waiting[connections[index, 1] - num_inputs] += 1
            previous[index], latest[source] = latest[source], index
    queued = 0
    for neuron in range(num_outputs, count):
        if waiting[neuron] == 0:
            queue[queued] = neuron
            queued += 1
    for position in range(count - num_outputs):
        place[queue[position]] = position
        index = latest[queue[position]]
        while index >= 0:
            target = connections[index, 1] - num_inputs
            waiting[target] -= 1
            if waiting[target] == 0 and target >= num_outputs:
                queue[queued] = target
                queued += 1
            index = previous[index]
    for output in range(num_outputs):
        place[output] = count - num_outputs + output


@piece
def _pack_connections(
    packed: Packed,
    connections: Ints,
    first: int,
    end: int,
    place: Any,
    next_from_input: Any,
    next_from_hidden: Any,
    next_outgoing: Any,
) -> None:
    """A counting sort: the three `next_` arrays hold counts, then the slots to fill."""
    num_inputs, start = packed.num_inputs, packed.first_incoming[first]
    for at in range(end - first):
        next_from_input[at], next_from_hidden[at], next_outgoing[at] = 0, 0, 0
    for index in range(len(connections)):
        source, target = connections[index, 0], place[connections[index, 1] - num_inputs]
        if source < num_inputs:
            next_from_input[target] += 1
        else:
            next_from_hidden[target] += 1
            next_outgoing[place[source - num_inputs]] += 1
    for at in range(end - first):
        neuron = first + at
        packed.first_from_hidden[neuron] = packed.first_incoming[neuron] + next_from_input[at]
        packed.first_incoming[neuron + 1] = packed.first_from_hidden[neuron] + next_from_hidden[at]
        packed.first_outgoing[neuron + 1] = packed.first_outgoing[neuron] + next_outgoing[at]
        next_from_input[at] = packed.first_incoming[neuron]
        next_from_hidden[at] = packed.first_from_hidden[neuron]
        next_outgoing[at] = packed.first_outgoing[neuron]
    for index in range(len(connections)):
        source, target = connections[index, 0], place[connections[index, 1] - num_inputs]
        if source < num_inputs:
            slot = next_from_input[target]
            next_from_input[target] += 1
            packed.source_row[slot] = 1 + source
        else:
            slot, at = next_from_hidden[target], place[source - num_inputs]
            next_from_hidden[target] += 1
            packed.source_row[slot] = 1 + num_inputs + at
            packed.outgoing[next_outgoing[at]] = slot
            packed.outgoing_row[next_outgoing[at]] = 1 + num_inputs + target
            next_outgoing[at] += 1
        packed.origin[slot] = start + index
