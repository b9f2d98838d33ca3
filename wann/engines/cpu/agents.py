"""Kernels in which every lane has weights of its own, and remembers from step to step."""

import functools
from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Floats, Indices
from wann.engines.compiling import Functions
from wann.engines.cpu import derived
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.control import EPISODE_LANES
from wann.engines.cpu.packing import Offsets, num_rows, pack
from wann.engines.cpu.vectors import Rows, dot, filled, fma, vectors, where
from wann.functions.plasticity import COEFFICIENTS
from wann.network.unrolling import Unrolled

NUM_COEFFICIENTS = len(COEFFICIENTS)


class Program(NamedTuple):
    """One wiring, in the rows of `packing`. A kernel takes the first four as plain arguments,
    since passing a tuple would take longer than a step."""

    neurons: Offsets
    """In the order of computing: each one's row, activation, and the end of its connections."""
    source_row: Offsets
    plastic: Offsets
    """Each plastic connection, and its target's row."""
    copies: Offsets
    """For each remembered value, the rows from which and to which it goes."""
    order: Indices
    """Of the parameters."""
    num_rows: int
    functions: Functions


@functools.lru_cache(maxsize=256)
def program_of(wiring: Unrolled) -> Program:
    network, remembered, plastic, change = wiring
    (packed, functions), first, count = pack([network]), 1 + network.num_inputs, len(plastic)
    rows = first + np.arange(len(packed.place))
    row_of = np.append(np.arange(1, first), first + packed.place)
    slots, targets = np.argsort(packed.origin), network.connections[:, 1]
    tables: tuple[Any, ...] = (
        [rows, packed.activation, packed.first_incoming[1:]],
        [slots[list(plastic)], row_of[targets[list(plastic)]]],
        [row_of[list(remembered)], np.arange(first - len(remembered), first)],
    )
    neurons, changing, copies = (np.column_stack(own).astype(np.uint32) for own in tables)
    order: Any = np.append(packed.origin, len(slots) + np.arange(NUM_COEFFICIENTS * count))
    functions = functions._replace(change=change)
    return Program(neurons, packed.source_row, changing, copies, order, num_rows(packed), functions)


@piece
def _step(
    neurons: Offsets, source_row: Offsets, plastic: Offsets, copies: Offsets, own: Rows, rows: Rows
) -> None:
    start = np.uint32(0)
    for neuron in range(len(neurons)):
        total = filled(rows, 0.0)
        for connection in range(start, neurons[neuron, 2]):
            total = fma(own[connection], rows[source_row[connection]], total)
        rows[neurons[neuron, 0]] = derived.activate(neurons[neuron, 1], total)
        start = neurons[neuron, 2]
    for index in range(len(plastic)):
        connection, first = plastic[index, 0], len(source_row) + NUM_COEFFICIENTS * index
        pre, post, weight = rows[source_row[connection]], rows[plastic[index, 1]], own[connection]
        own[connection] = weight + derived.plastic_change(pre, post, weight, own, first)
    for index in range(len(copies)):
        rows[copies[index, 1]] = rows[copies[index, 0]]


@kernel
def act(
    neurons: Offsets,
    source_row: Offsets,
    plastic: Offsets,
    copies: Offsets,
    parameters: Floats,
    tables: Floats,
    observations: Floats,
    outputs: Floats,
) -> None:
    """`parameters` and `tables` are tiles x rows x lanes, and are changed."""
    first = tables.shape[1] - outputs.shape[1]
    for tile in range(len(tables)):
        start, table = tile * EPISODE_LANES, tables[tile]
        count = min(EPISODE_LANES, len(observations) - start)
        for lane in range(count):
            for column in range(observations.shape[1]):
                table[1 + column, lane] = observations[start + lane, column]
        own, rows = vectors(parameters[tile], EPISODE_LANES), vectors(table, EPISODE_LANES)
        _step(neurons, source_row, plastic, copies, own, rows)
        for lane in range(count):
            for output in range(outputs.shape[1]):
                outputs[start + lane, output] = table[first + output, lane]


@kernel
def play(
    neurons: Offsets,
    source_row: Offsets,
    plastic: Offsets,
    copies: Offsets,
    parameters: Floats,
    tables: Floats,
    states: Floats,
    first_output: int,
    max_steps: int,
    results: Floats,
) -> None:
    """Fill `results`: tiles x (return, terminated) x lanes."""
    for tile in range(len(tables)):
        own, rows = vectors(parameters[tile], EPISODE_LANES), vectors(tables[tile], EPISODE_LANES)
        state, result = vectors(states[tile], EPISODE_LANES), vectors(results[tile], EPISODE_LANES)
        derived.observe(state, rows)
        total, running = filled(rows, 0.0), filled(rows, 1.0)
        for _ in range(max_steps):
            _step(neurons, source_row, plastic, copies, own, rows)
            reward, ended = derived.advance(state, rows, first_output)
            total += where(running > 0.0, reward, 0.0)
            running = where(ended == 0.0, running, 0.0)
            if dot(running, running) == 0:
                break
        result[0], result[1] = total, 1.0 - running
