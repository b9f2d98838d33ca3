"""A population in the order of its networks' plans, for the fused engines.

A network's table of activities has the constant in row 0, then the inputs, then its neurons in the
order of computing. A neuron's connections from the constant and the inputs come before its others.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Floats, Indices, Ints
from wann.engines.compiling import Functions, piece, set_with
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.tiles import new_table
from wann.engines.passes.episodes import Memory, in_lanes
from wann.engines.passes.wiring import Offsets, Outgoing, Wiring
from wann.errors import InputError
from wann.functions.losses import Loss, squared_error
from wann.functions.plasticity import COEFFICIENTS
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.numbering import renumbered
from wann.network.parts import NO_MEMORY_ON_ROWS
from wann.network.population import Population, offsets
from wann.network.taps import NO_SCANNING
from wann.network.unrolling import Unrolled

_NUM_ACTIVATIONS, _SCRATCH_ROWS = 256, 7


class Packed(NamedTuple):
    wiring: Wiring
    input_rows: int
    """The constant's included."""
    num_rows: int
    """The height of a table that fits any of the networks."""
    row_of: Offsets
    """Per neuron, in the networks' own order."""
    origin: Offsets
    """Per connection: its place among the population's."""
    functions: Functions

    def in_order(self, per_connection: Floats) -> Floats:
        return per_connection.take(self.origin, axis=0).astype(np.float32, copy=False)

    @property
    def targets(self) -> Indices:
        """Per connection, a place among all the networks' neurons."""
        return np.arange(len(self.wiring.row)).repeat(np.diff(self.wiring.first_incoming))

    @property
    def sources(self) -> Indices:
        """The same, with -1 for the constant and the inputs."""
        wiring = self.wiring
        tables = np.arange(len(wiring.first_neuron) - 1) * self.num_rows
        rows = tables.repeat(np.diff(wiring.first_neuron)) + wiring.row
        found = rows.searchsorted(tables.repeat(np.diff(self.first_connection)) + wiring.source_row)
        return np.where(wiring.source_row < self.input_rows, -1, found)

    @property
    def target_row(self) -> Offsets:
        return self.wiring.row.repeat(np.diff(self.wiring.first_incoming))

    def outgoing(self) -> Outgoing:
        from_hidden = np.flatnonzero(self.wiring.source_row >= self.input_rows)
        sources = self.sources[from_hidden]
        connections = from_hidden[sources.argsort(kind="stable")].astype(np.uint32)
        first = offsets(np.bincount(sources, minlength=len(self.wiring.row))).astype(np.uint32)
        bounds = self.wiring.first_incoming
        end_of_inputs = bounds[1:] - np.diff(from_hidden.searchsorted(bounds)).astype(np.uint32)
        return Outgoing(first, connections, self.target_row[connections], end_of_inputs)

    @property
    def first_connection(self) -> Offsets:
        """Per network, and one more."""
        return self.wiring.first_incoming[self.wiring.first_neuron]


class PackedAgent(NamedTuple):
    """One step of a network with memory."""

    packed: Packed
    memory: Memory
    order: Indices
    """Of the parameters."""

    def tables(self, parameters: Floats, lanes: int) -> tuple[Floats, Floats]:
        """The parameters and fresh activities, each as tiles x rows x lanes."""
        weights = in_lanes(parameters[:, self.order], lanes)
        activities = new_table(len(weights) * self.packed.num_rows, lanes)
        activities[:: self.packed.num_rows] = 1
        return weights, activities.reshape(len(weights), -1, lanes)


@functools.lru_cache(maxsize=256)
def pack_agent(step: Unrolled) -> PackedAgent:
    network, remembered, plastic, change = step
    packed, count = pack(network), network.num_connections
    row_of = np.append(np.arange(1, packed.input_rows, dtype=np.uint32), packed.row_of)
    slots = packed.origin.argsort()[list(plastic)].astype(np.uint32)
    first_remembered = packed.input_rows - len(remembered)
    memory = Memory(
        count, slots, packed.target_row[slots], row_of[list(remembered)], first_remembered
    )
    order: Any = np.append(packed.origin, count + np.arange(len(COEFFICIENTS) * len(plastic)))
    return PackedAgent(
        packed._replace(functions=packed.functions._replace(change=change)), memory, order
    )


def pack(networks: Population | Network, loss: Loss | None = None) -> Packed:
    """The networks must agree in their numbers of inputs and outputs."""
    if isinstance(networks, Population) and len(networks) > 1:
        packed = _pack(networks)
    else:
        network = networks if isinstance(networks, Network) else networks[0]
        packed = _pack_topology(network.with_weights(None))
    return packed._replace(functions=packed.functions._replace(loss=loss or squared_error))


@functools.lru_cache(maxsize=4)
def _pack_topology(network: Network) -> Packed:
    """A learner or a report comes back to one topology again and again."""
    return _pack(Population.of([network]))


def _pack(networks: Population) -> Packed:
    if networks.has_memory.any():
        raise InputError(NO_MEMORY_ON_ROWS)
    if networks.scans.any():
        raise InputError(NO_SCANNING)
    kind = networks.kinds[networks.kind_of[0]]
    num_inputs, num_outputs = kind.num_inputs, kind.num_outputs
    own = set_with(set(networks.own_activations))
    activations = renumbered(networks.neurons["activation"], networks.own_activations, own)
    neurons, connections = len(networks.neurons), len(networks.connections)
    output_rows = 1 + num_inputs + networks.num_hidden[:, None] + np.arange(num_outputs)
    wiring = Wiring(
        num_outputs,
        networks.first_neuron.astype(np.uint32),
        output_rows.astype(np.uint32).ravel(),
        np.empty(neurons, np.uint32),
        np.empty(neurons, np.uint8),
        np.zeros(neurons + 1, np.uint32),
        np.empty(connections, np.uint32),
    )
    row_of, origin = np.empty(neurons, np.uint32), np.empty(connections, np.uint32)
    most = int(networks.num_computed.max())
    width = max(most, networks.num_connections.max(), _NUM_ACTIVATIONS) + 2
    ends = networks.connections["source"], networks.connections["target"]
    given = num_inputs, networks.first_connection, *ends, activations
    _pack_all.using()(*given, wiring, row_of, origin, np.empty((_SCRATCH_ROWS, width), np.uint32))
    return Packed(wiring, 1 + num_inputs, 1 + num_inputs + most, row_of, origin, Functions(own))


@kernel
def _pack_all(
    num_inputs: int,
    first_connection: Indices,
    sources: Ints,
    targets: Ints,
    activations: Any,
    wiring: Wiring,
    row_of: Offsets,
    origin: Offsets,
    scratch: Offsets,
) -> None:
    """Neurons here count from the first output."""
    from_inputs, from_hidden, depth, order = scratch[0], scratch[1], scratch[2], scratch[3]
    for network in range(len(first_connection) - 1):
        first = np.int64(wiring.first_neuron[network])
        count, start = wiring.first_neuron[network + 1] - first, first_connection[network]
        end, kinds = first_connection[network + 1], activations[first:]
        _count_and_measure(num_inputs, sources[start:end], targets[start:end], count, scratch)
        # The order of `plan_of`: hidden neurons by depth and activation, and then the outputs.
        num_hidden = count - wiring.num_outputs
        for place in range(count):
            order[place] = (place + wiring.num_outputs) % count
        _sort(order, num_hidden, kinds, _NUM_ACTIVATIONS, scratch[4], scratch[5])
        _sort(scratch[4], num_hidden, depth, num_hidden, order, scratch[5])

        slot = start
        for place in range(count):
            neuron, at = order[place], np.uint64(first + place)
            wiring.row[at] = row_of[np.uint64(first + neuron)] = 1 + num_inputs + place
            wiring.activation[at] = kinds[neuron]
            # The counts become the next slots to fill.
            from_inputs[neuron], slot = slot, slot + from_inputs[neuron]
            from_hidden[neuron], slot = slot, slot + from_hidden[neuron]
            wiring.first_incoming[np.uint64(first + place + 1)] = slot
        for index in range(np.uint64(start), np.uint64(end)):
            source, target = sources[index], np.uint32(targets[index] - num_inputs)
            is_input = source < num_inputs
            slots = from_inputs if is_input else from_hidden
            free, row = slots[target], row_of[np.uint64(first + max(0, source - num_inputs))]
            slots[target] = free + 1
            wiring.source_row[free], origin[free] = 1 + source if is_input else row, index


@piece
def _count_and_measure(
    num_inputs: int, sources: Ints, targets: Ints, count: int, scratch: Any
) -> None:
    """Fill the first rows: each neuron's sources among inputs and among neurons, and its depth."""
    from_inputs, from_hidden, depth, queue = scratch[0], scratch[1], scratch[2], scratch[3]
    waiting = scratch[4]
    latest, previous = scratch[5], scratch[6]  # Linked lists of outgoing connections, from 1.
    for neuron in range(count):
        from_inputs[neuron] = from_hidden[neuron] = depth[neuron] = latest[neuron] = 0
    for index in range(len(sources)):
        source, target = sources[index] - num_inputs, np.uint32(targets[index] - num_inputs)
        if source < 0:
            from_inputs[target] += 1
            depth[target] |= sources[index] != BIAS
        else:
            from_hidden[target] += 1
            previous[index], latest[np.uint32(source)] = latest[np.uint32(source)], index + 1
    queued = 0
    for neuron in range(count):
        waiting[neuron], queue[np.uint32(queued)] = from_hidden[neuron], neuron
        queued += from_hidden[neuron] == 0
    for position in range(count):
        ready = queue[position]
        link = latest[ready]
        while link:
            target = np.uint32(targets[np.uint32(link - 1)] - num_inputs)
            depth[target] = max(depth[target], depth[ready] + 1)
            waiting[target] -= 1
            queue[np.uint32(queued)], link = target, previous[np.uint32(link - 1)]
            queued += waiting[target] == 0


@piece
def _sort(items: Any, count: int, keys: Any, most: int, ordered: Any, starts: Any) -> None:
    """A stable counting sort of the first items, by keys from 0 to `most`."""
    for key in range(most + 2):
        starts[key] = 0
    for place in range(count):
        starts[np.uint32(keys[items[place]] + 1)] += 1
    for key in range(most + 1):
        starts[key + 1] += starts[key]
    for place in range(count):
        key = keys[items[place]]
        ordered[starts[key]] = items[place]
        starts[key] += 1
