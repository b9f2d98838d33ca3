"""Relatives' wiring, with each neuron that they have in common computed once.

Two neurons are the same if their activations are, and their sources and weights in order. Every sum
keeps its order, so no score changes by a bit. Each network lists only the *nodes* that those before
it lack. A row is used again once its last reader is done, so that the table stays in cache.
"""

from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Floats
from wann.engines.compiling import piece
from wann.engines.cpu.compiling import kernel
from wann.engines.packing import Packed
from wann.engines.passes.wiring import Offsets, Wiring, neurons_of

INPUT_SUM, EXPONENTIAL = 0, 127
"""Activations that no neuron has. The first marks the part of a sum that comes from the inputs,
which is the same at every scale. The second marks an output's numerator in the softmax."""
_INPUT_SUMS_PER_GROUP = 768
"""They keep their rows for all the scales, so the networks share in groups that need no more."""
_NODES_PER_NEURON = 3


class Shared(NamedTuple):
    wiring: Wiring
    weights: Floats
    origin: Offsets
    """Per connection: its place in the packed networks."""
    exponential_row: Offsets
    """Per network and output."""
    starts_group: Any
    """Per network."""
    num_rows: int


class Sharing(NamedTuple):
    has_input_sums: bool = False
    has_exponentials: bool = False
    keeps_outputs: bool = False
    """Whether each network has outputs of its own, in rows that all use in turn."""


def shared(packed: Packed, weights: Floats, how: Sharing) -> Shared:
    old, most_neurons = packed.wiring, packed.num_rows - packed.input_rows
    nodes, size = _NODES_PER_NEURON * len(old.row), len(weights) + 2 * len(old.row)
    first_reused = packed.input_rows + old.num_outputs
    first_reused += how.has_input_sums * (_INPUT_SUMS_PER_GROUP + most_neurons)
    wiring = Wiring(
        old.num_outputs,
        np.zeros_like(old.first_neuron),
        np.empty_like(old.output_row),
        np.empty(nodes, np.uint32),
        np.empty(nodes, np.uint8),
        np.zeros(nodes + 1, np.uint32),
        np.empty(size, np.uint32),
    )
    result = Shared(
        wiring,
        np.empty(size, np.float32),
        np.empty(size, np.uint32),
        np.empty_like(old.output_row),
        np.zeros(len(old.first_neuron) - 1, bool),
        first_reused,
    )
    known = np.zeros(1 << nodes.bit_length() + 1, np.uint32)
    new_row, bits = np.arange(packed.num_rows, dtype=np.uint32), result.weights.view(np.uint32)
    _share.using()(
        old, weights, packed.input_rows, _INPUT_SUMS_PER_GROUP, how, result, bits, known, new_row
    )
    num_nodes = int(wiring.first_neuron[-1])
    scratch = np.zeros((4, max(first_reused + num_nodes, len(old.first_neuron))), np.uint32)
    _reuse_rows.using()(result, scratch)
    return result._replace(num_rows=int(wiring.row[:num_nodes].max(initial=first_reused)) + 1)


@kernel
def _share(
    old: Wiring,
    weights: Floats,
    input_rows: int,
    sums_per_group: int,
    how: Sharing,
    new: Shared,
    bits: Offsets,
    known: Offsets,
    new_row: Offsets,
) -> None:
    """`known` is a hash table of nodes, counted from 1. Here each node has a row of its own."""
    wiring, num_nodes, first_of_group = new.wiring, 0, 0
    first_sum = input_rows + old.num_outputs
    next_sum = first_sum + sums_per_group
    for network in range(len(new.starts_group)):
        first, first_output, end = neurons_of(old, network)
        if next_sum >= first_sum + sums_per_group:
            new.starts_group[network], next_sum, first_of_group = True, first_sum, num_nodes
        for neuron in range(first, end):
            start = middle = np.int64(old.first_incoming[np.uint64(neuron)])
            stop = np.int64(old.first_incoming[np.uint64(neuron + 1)])
            while (
                how.has_input_sums
                and middle < stop
                and old.source_row[np.uint64(middle)] < input_rows
            ):
                middle += 1
            output, row = neuron - first_output, np.int64(0)
            is_kept = output >= 0 and how.keeps_outputs
            # Up to three nodes, each of which starts from the one before.
            for part in range(
                0 if middle > start + 1 else 1, 3 if output >= 0 and how.has_exponentials else 2
            ):
                activation = old.activation[np.uint64(neuron)]
                activation = INPUT_SUM if part == 0 else activation if part == 1 else EXPONENTIAL
                node, until = np.uint64(num_nodes), middle if part == 0 else stop
                slot = np.int64(wiring.first_incoming[node])
                if row:
                    wiring.source_row[np.uint64(slot)], new.weights[np.uint64(slot)] = row, 1
                    slot += 1
                for connection in range(np.uint64(start), np.uint64(until)):
                    at = np.uint64(slot)
                    wiring.source_row[at] = new_row[old.source_row[connection]]
                    new.weights[at], new.origin[at] = weights[connection], connection
                    slot += 1
                wiring.activation[node] = activation
                wiring.first_incoming[np.uint64(num_nodes + 1)] = slot
                same = num_nodes
                if not is_kept:
                    same = _first_like(wiring, num_nodes, first_of_group, bits, known)
                if same == num_nodes:
                    own_row = next_sum if part == 0 else new.num_rows + num_nodes
                    wiring.row[node] = input_rows + output if is_kept else own_row
                    num_nodes, next_sum = num_nodes + 1, next_sum + (part == 0)
                row, start = np.int64(wiring.row[np.uint64(same)]), until
                if part == 1:
                    new_row[old.row[np.uint64(neuron)]] = row
            if output >= 0:
                place = network * old.num_outputs + output
                wiring.output_row[place], new.exponential_row[place] = new_row[old.row[neuron]], row
        wiring.first_neuron[network + 1] = num_nodes


@piece
def _first_like(
    wiring: Wiring, node: int, first_of_group: int, bits: Offsets, known: Offsets
) -> int:
    """The group's earliest node that equals this one, which is entered if it is the first."""
    start, end = wiring.first_incoming[np.uint64(node)], wiring.first_incoming[np.uint64(node + 1)]
    activation = wiring.activation[np.uint64(node)]
    code = np.uint64(activation + 256 * first_of_group)
    for at in range(start, end):
        code = code * np.uint64(33) + np.uint64(wiring.source_row[at]) + np.uint64(bits[at])
    place = np.int64(code * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
    while known[np.uint64(place & len(known) - 1)]:
        other = np.int64(known[np.uint64(place & len(known) - 1)])
        offset = np.int64(wiring.first_incoming[np.uint64(other - 1)]) - start
        is_same = wiring.first_incoming[np.uint64(other)] == end + offset
        is_same &= (wiring.activation[np.uint64(other - 1)] == activation) & (
            other > first_of_group
        )
        for at in range(start, end if is_same else start):
            there = np.uint64(at + offset)
            is_same &= (wiring.source_row[there] == wiring.source_row[at]) & (
                bits[there] == bits[at]
            )
        if is_same:
            return other - 1  # type: ignore[return-value]
        place += 1
    known[np.uint64(place & len(known) - 1)] = node + 1
    return node


@kernel
def _reuse_rows(new: Shared, scratch: Offsets) -> None:
    """Those from `num_rows` on. The rows that end with a network form a linked list."""
    wiring, count, outputs = new.wiring, len(new.starts_group), new.wiring.num_outputs
    last_reader, first_ending, following, reused = scratch[0], scratch[1], scratch[2], scratch[3]
    for network in range(count):
        first, end = wiring.first_neuron[network], wiring.first_neuron[network + 1]
        for node in range(first, end):
            last_reader[wiring.row[node]] = network
        for at in range(wiring.first_incoming[first], wiring.first_incoming[end]):
            last_reader[wiring.source_row[at]] = network
        for at in range(network * outputs, (network + 1) * outputs):
            last_reader[wiring.output_row[at]] = last_reader[new.exponential_row[at]] = network
    for row in range(new.num_rows):
        reused[row] = row
    for node in range(wiring.first_neuron[count]):
        row = wiring.row[node]
        if row >= new.num_rows:
            following[row], first_ending[last_reader[row]] = first_ending[last_reader[row]], row

    free, num_free, next_row = last_reader, 0, new.num_rows
    for network in range(count):
        first, end = wiring.first_neuron[network], wiring.first_neuron[network + 1]
        for node in range(first, end):
            row = wiring.row[node]
            if row >= new.num_rows:
                wiring.row[node] = reused[row] = free[num_free - 1] if num_free else next_row
                num_free, next_row = max(0, num_free - 1), next_row + (num_free == 0)
        for at in range(wiring.first_incoming[first], wiring.first_incoming[end]):
            wiring.source_row[at] = reused[wiring.source_row[at]]
        for at in range(network * outputs, (network + 1) * outputs):
            wiring.output_row[at] = reused[wiring.output_row[at]]
            new.exponential_row[at] = reused[new.exponential_row[at]]
        ending = first_ending[network]
        while ending:
            free[num_free], ending = reused[ending], following[ending]
            num_free += 1
