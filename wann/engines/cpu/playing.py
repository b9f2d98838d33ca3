"""The kernels that play episodes, each of which has a lane.

A *turn* is one network with up to `EPISODE_LANES` episodes. The neurons of a group of turns are
computed in rotation, since each neuron of a small network waits for the one before. Every turn has
whole vectors: packing turns side by side would save lanes, but is much slower on some CPUs.
"""

from typing import NamedTuple

import numpy as np

from wann.arrays import Floats, Indices
from wann.engines.compiling import piece
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.tiles import new_table
from wann.engines.cpu.vectors import Rows, dot, narrowed, vectors
from wann.engines.packing import Packed
from wann.engines.passes import derived, episodes
from wann.engines.passes.episodes import RETURN, RUNNING, SCALE, Memory
from wann.engines.passes.network import compute
from wann.engines.passes.wiring import Offsets, Wiring, neurons_of

# Each step waits for the last, so a narrow vector would be no faster. The published 6 weights x 3
# trials fit in one.
EPISODE_LANES = 32
_MOST_TURNS, _MOST_NEURONS, _STEPS_BETWEEN_LOOKS = 6, 256, 8
_NETWORK, _TILE, _GOES_ON = range(3)


class Group(NamedTuple):
    """Scratch memory for the turns that are played together."""

    height: int
    first_activity: int
    table: Floats
    """`height` rows for each turn: its episodes' table, and then the network's activities."""
    turns: Indices
    """Each one's network and tile, and whether any of its episodes goes on."""
    wiring: Wiring
    """Of all their neurons in rotation."""
    scale_row: Offsets
    weights: Floats


def new_group(packed: Packed, episode_rows: int) -> Group:
    most = packed.num_rows - packed.input_rows
    turns = max(1, min(_MOST_TURNS, _MOST_NEURONS // most))
    connections = turns * int(np.diff(packed.first_connection).max())
    height = episode_rows + packed.num_rows
    table = new_table(turns * height, EPISODE_LANES)
    table[episode_rows::height] = 1
    row, scale_row, first_incoming = np.zeros((3, turns * most + 1), np.uint32)
    wiring = packed.wiring._replace(
        row=row,
        activation=np.empty(turns * most, np.uint8),
        first_incoming=first_incoming,
        source_row=np.empty(connections, np.uint32),
    )
    weights = np.empty(connections, np.float32)
    return Group(
        height, episode_rows, table, np.zeros((turns, 3), np.int64), wiring, scale_row, weights
    )


@kernel
def play(
    wiring: Wiring,
    weights: Floats,
    starts: Floats,
    max_steps: int,
    group: Group,
    first_turn: int,
    end_turn: int,
    results: Floats,
) -> None:
    """From `starts`, which is the episodes' tables, to their first two rows for each network."""
    rows = vectors(group.table, EPISODE_LANES)
    for first in range(first_turn, end_turn, len(group.turns)):
        turns = group.turns[: end_turn - first]
        for turn in range(len(turns)):
            turns[turn, _NETWORK], turns[turn, _TILE] = divmod(first + turn, len(starts))
            turns[turn, _GOES_ON], episode = False, _rows(group, turn, 0)
            for row in range(starts.shape[1]):
                episode[row] = vectors(starts[turns[turn, _TILE]], EPISODE_LANES)[row]
            derived.observe(episode, _rows(group, turn, group.first_activity))
        num_neurons = 0
        for step in range(max_steps):
            if step % _STEPS_BETWEEN_LOOKS == 0 and _has_changed(group, turns):
                num_neurons = _interleave(wiring, weights, group, turns)
                if not num_neurons:
                    break
            for neuron in range(num_neurons):
                scale = rows[group.scale_row[neuron]]
                compute(group.wiring, neuron, group.weights, rows, rows, scale, None)
            for turn in range(len(turns)):
                if turns[turn, _GOES_ON]:
                    activities = _rows(group, turn, group.first_activity)
                    first_output = wiring.output_row[turns[turn, _NETWORK] * wiring.num_outputs]
                    episodes.move(_rows(group, turn, 0), activities, activities, first_output)
        for turn in range(len(turns)):
            episode = _rows(group, turn, 0)
            result = vectors(results[turns[turn, _NETWORK], turns[turn, _TILE]], EPISODE_LANES)
            result[RETURN], result[RUNNING] = episode[RETURN], episode[RUNNING]


@piece
def _rows(group: Group, turn: int, first: int) -> Rows:
    start = (turn * group.height + first) * EPISODE_LANES
    return narrowed(vectors(group.table, EPISODE_LANES), start, EPISODE_LANES)


@piece
def _has_changed(group: Group, turns: Indices) -> bool:
    """Notes which turns go on."""
    has_changed = False
    for turn in range(len(turns)):
        running = _rows(group, turn, 0)[RUNNING]
        goes_on = dot(running, running) > 0
        has_changed |= goes_on != turns[turn, _GOES_ON]
        turns[turn, _GOES_ON] = goes_on
    return has_changed


@piece
def _interleave(wiring: Wiring, weights: Floats, group: Group, turns: Indices) -> int:
    """List the neurons of the turns that go on, and give their number."""
    mixed, listed, connections = group.wiring, 0, 0
    for to_go in range(len(mixed.activation) // len(group.turns), 0, -1):
        for turn in range(len(turns)):
            first, _, end = neurons_of(wiring, turns[turn, _NETWORK])
            if not turns[turn, _GOES_ON] or to_go > end - first:
                continue
            neuron, base = end - to_go, turn * group.height + group.first_activity
            for at in range(wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]):
                mixed.source_row[connections] = base + wiring.source_row[at]
                group.weights[connections] = weights[at]
                connections += 1
            mixed.row[listed] = base + wiring.row[neuron]
            mixed.activation[listed] = wiring.activation[neuron]
            group.scale_row[listed] = turn * group.height + SCALE
            listed += 1
            mixed.first_incoming[listed] = connections
    return listed


@kernel
def act(
    wiring: Wiring,
    memory: Memory,
    parameters: Floats,
    tables: Floats,
    observations: Floats,
    outputs: Floats,
) -> None:
    """One step of agents. `parameters` and `tables` are tiles x rows x lanes, and are changed."""
    for tile in range(len(tables)):
        start, table = tile * EPISODE_LANES, tables[tile]
        count = min(EPISODE_LANES, len(observations) - start)
        for lane in range(count):
            for column in range(observations.shape[1]):
                table[1 + column, lane] = observations[start + lane, column]
        weights, rows = vectors(parameters[tile], EPISODE_LANES), vectors(table, EPISODE_LANES)
        episodes.act(wiring, memory, weights, rows)
        for lane in range(count):
            for output in range(outputs.shape[1]):
                outputs[start + lane, output] = table[wiring.output_row[output], lane]


@kernel
def play_agents(
    wiring: Wiring,
    memory: Memory,
    parameters: Floats,
    tables: Floats,
    states: Floats,
    max_steps: int,
) -> None:
    """`states` is the episodes' tables."""
    for tile in range(len(tables)):
        weights = vectors(parameters[tile], EPISODE_LANES)
        rows = vectors(tables[tile], EPISODE_LANES)
        episode = vectors(states[tile], EPISODE_LANES)
        derived.observe(episode, rows)
        for _ in range(max_steps):
            episodes.act(wiring, memory, weights, rows)
            episodes.move(episode, rows, rows, wiring.output_row[0])
            if dot(episode[RUNNING], episode[RUNNING]) == 0:
                break
