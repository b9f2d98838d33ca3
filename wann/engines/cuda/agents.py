"""Episodes with weights of their own and memory, one for each thread, as in the cpu engine."""

from typing import NamedTuple

from numba import cuda

from wann.engines.cpu.agents import NUM_COEFFICIENTS
from wann.engines.cuda import derived
from wann.engines.cuda.compiling import LANES, ONE, ZERO, Array, cell, kernel, piece


class Agents(NamedTuple):
    """A `Program` on the device, with a tile of parameters and of activities for each block."""

    neurons: Array
    source_row: Array
    plastic: Array
    copies: Array
    num_neurons: int
    num_connections: int
    num_plastic: int
    num_copies: int
    parameters: Array
    tables: Array
    num_rows: int


@piece
def _step(agents: Agents, own: Array, table: Array, lane: int) -> None:
    start = 0
    for neuron in range(agents.num_neurons):
        total, end = ZERO, agents.neurons[3 * neuron + 2]
        for index in range(start, end):
            total += own[cell(index, lane)] * table[cell(agents.source_row[index], lane)]
        value, _ = derived.value_and_slope(agents.neurons[3 * neuron + 1], total)
        table[cell(agents.neurons[3 * neuron], lane)], start = value, end
    for place in range(agents.num_plastic):
        index, first = agents.plastic[2 * place], agents.num_connections + NUM_COEFFICIENTS * place
        pre, weight = table[cell(agents.source_row[index], lane)], own[cell(index, lane)]
        post = table[cell(agents.plastic[2 * place + 1], lane)]
        own[cell(index, lane)] += derived.plastic_change(pre, post, weight, own, first, lane)
    for place in range(agents.num_copies):
        value = table[cell(agents.copies[2 * place], lane)]
        table[cell(agents.copies[2 * place + 1], lane)] = value


@piece
def _first_parameter(agents: Agents, block: int) -> int:
    return block * (agents.num_connections + NUM_COEFFICIENTS * agents.num_plastic) * LANES


@kernel
def act(agents: Agents) -> None:
    """The observations are in the tables already, and the outputs are read from there."""
    block = cuda.blockIdx.x
    own = agents.parameters[_first_parameter(agents, block) :]
    _step(agents, own, agents.tables[block * agents.num_rows * LANES :], cuda.threadIdx.x)


@kernel
def play(
    agents: Agents,
    worlds: Array,
    num_observed: int,
    state_size: int,
    first_output: int,
    first_step: int,
    end_step: int,
    results: Array,
) -> None:
    """`worlds` is blocks x (a spare row, the observation, the state) x lanes.

    It goes on where the last launch stopped.
    """
    block, lane = cuda.blockIdx.x, cuda.threadIdx.x
    place = 2 * (block * LANES + lane)
    if place >= len(results) or results[place + 1] != ZERO:
        return
    own = agents.parameters[_first_parameter(agents, block) :]
    table = agents.tables[block * agents.num_rows * LANES :]
    world = worlds[block * (1 + num_observed + state_size) * LANES :]
    if first_step == 0:
        derived.observe(world, lane)
    total, ended = results[place], ZERO
    for _ in range(first_step, end_step):
        for row in range(1, 1 + num_observed):
            table[cell(row, lane)] = world[cell(row, lane)]
        _step(agents, own, table, lane)
        reward, ended = derived.advance(world, table, first_output, lane)
        total += reward
        if ended != ZERO:
            break
    results[place], results[place + 1] = total, ZERO if ended == ZERO else ONE
