"""The kernel that plays fused episodes with many networks, several of them at a time.

A *turn* is one network with up to `EPISODE_LANES` episodes. The turns of a group lie side by side
in the environment's tables, so that its step wastes no lanes. Their neurons are computed in
rotation, since each neuron of a small network waits for the one before.
"""

from typing import NamedTuple

import numpy as np

from wann.arrays import Floats, Indices
from wann.engines.cpu import derived
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.control import EPISODE_LANES
from wann.engines.cpu.packing import Offsets, Packed, neuron_range
from wann.engines.cpu.tiles import new_table
from wann.engines.cpu.vectors import Rows, dot, filled, fma, narrowed, vectors, where

_USED_LANES, _FEWER_LANES = 128, 24
_PITCH = _USED_LANES + EPISODE_LANES
"""The last turn's spare lanes need room too."""
_MOST_TURNS, _MOST_NEURONS, _STEPS_BETWEEN_LOOKS = 16, 256, 8
_TOTAL, _RUNNING, _SCALE, _FIRST_STATE = range(4)


class Group(NamedTuple):
    """Scratch memory for the turns that are played together."""

    width: int
    """The lanes that a turn's episodes take."""
    first_seen: int
    first_hidden: int
    table: Floats
    """Rows of the return so far, whether the episode goes on, the scale and the state. From
    `first_seen` on: the constant, observations and actions. Then the hidden neurons, packed."""
    turns: Indices
    """Each one's network and tile, and whether any of its episodes goes on."""
    neurons: Offsets
    """Each one's place in the table, activation, end of its connections, and scale's place."""
    sources: Offsets
    """Per connection, a place in the table."""
    weights: Floats


def new_group(packed: Packed, state_size: int, num_episodes: int) -> Group:
    width, neurons = min(num_episodes, EPISODE_LANES), int(np.diff(packed.first_neuron).max())
    turns = max(1, min(_MOST_TURNS, _USED_LANES // width, _MOST_NEURONS // neurons))
    connections = turns * int(np.diff(packed.first_incoming[packed.first_neuron]).max())
    first_seen = _FIRST_STATE + state_size
    first_hidden = first_seen + 1 + packed.num_inputs + packed.num_outputs
    table = new_table(first_hidden + 1 + turns * neurons * EPISODE_LANES // _PITCH, _PITCH)
    table[first_seen] = 1
    return Group(
        width,
        first_seen,
        first_hidden,
        table,
        np.zeros((turns, 3), np.int64),
        np.empty((turns * neurons, 4), np.uint32),
        np.empty(connections, np.uint32),
        np.empty(connections, np.float32),
    )


@kernel
def play(
    packed: Packed, weights: Floats, starts: Floats, max_steps: int, group: Group, results: Floats
) -> None:
    """Fill `results`: networks x tiles x (return, terminated) x lanes.

    `starts` is tiles x (the scale, then the state) x lanes.
    """
    table, num_turns = vectors(group.table, _PITCH), len(results) * len(starts)
    for first in range(0, num_turns, len(group.turns)):
        count = min(len(group.turns), num_turns - first)
        for turn in range(count):
            network, tile = (first + turn) // len(starts), (first + turn) % len(starts)
            group.turns[turn, 0], group.turns[turn, 1], group.turns[turn, 2] = network, tile, 0
            own = narrowed(table, turn * group.width, EPISODE_LANES)
            for index in range(starts.shape[1]):
                own[_SCALE + index] = vectors(starts[tile], EPISODE_LANES)[index]
        for lane in range(_PITCH):
            group.table[_TOTAL, lane], group.table[_RUNNING, lane] = 0, lane < count * group.width
        _episodes(packed, weights, group, count, max_steps)
        for turn in range(count):
            own = narrowed(table, turn * group.width, EPISODE_LANES)
            result = vectors(results[group.turns[turn, 0], group.turns[turn, 1]], EPISODE_LANES)
            result[0], result[1] = own[_TOTAL], 1.0 - own[_RUNNING]


@piece
def _episodes(packed: Packed, weights: Floats, group: Group, count: int, max_steps: int) -> None:
    table, num_neurons = vectors(group.table, _PITCH), 0
    for at in range(0, count * group.width, EPISODE_LANES):
        derived.observe(_from_row(table, _FIRST_STATE, at), _from_row(table, group.first_seen, at))
    for step in range(max_steps):
        if step % _STEPS_BETWEEN_LOOKS == 0 and _has_changed(group, count):
            num_neurons = _interleave(packed, weights, group, count)
            if not num_neurons:
                break
        if group.width <= _FEWER_LANES:
            _compute(group, num_neurons, narrowed(table, 0, _FEWER_LANES))
        else:
            _compute(group, num_neurons, narrowed(table, 0, EPISODE_LANES))
        for at in range(0, count * group.width, EPISODE_LANES):
            own = narrowed(table, at, EPISODE_LANES)
            if dot(own[_RUNNING], own[_RUNNING]) > 0:
                state = _from_row(table, _FIRST_STATE, at)
                seen = _from_row(table, group.first_seen, at)
                reward, ended = derived.advance(state, seen, 1 + packed.num_inputs)
                own[_TOTAL] += where(own[_RUNNING] > 0.0, reward, 0.0)
                own[_RUNNING] = where(ended == 0.0, own[_RUNNING], 0.0)


@piece
def _from_row(table: Rows, row: int, lane: int) -> Rows:
    return narrowed(table, row * _PITCH + lane, EPISODE_LANES)


@piece
def _has_changed(group: Group, count: int) -> bool:
    """Notes which turns go on."""
    has_changed = False
    for turn in range(count):
        goes_on = 0
        for lane in range(turn * group.width, (turn + 1) * group.width):
            if group.table[_RUNNING, lane]:
                goes_on = 1
                break
        has_changed |= goes_on != group.turns[turn, 2]
        group.turns[turn, 2] = goes_on
    return has_changed


@piece
def _interleave(packed: Packed, weights: Floats, group: Group, count: int) -> int:
    """List the neurons of the turns that go on, and give their number.

    All turns end together and in order, so that one's actions replace the spare lanes of the last.
    """
    listed, connections, most = 0, 0, len(group.neurons) // len(group.turns)
    for to_go in range(most, 0, -1):
        for turn in range(count):
            first, end = neuron_range(packed, group.turns[turn, 0])
            if not group.turns[turn, 2] or to_go > end - first:
                continue
            neuron, lane = end - to_go, turn * group.width
            hidden = group.first_hidden * _PITCH + turn * most * EPISODE_LANES
            for at in range(packed.first_incoming[neuron], packed.first_incoming[neuron + 1]):
                row = np.int64(packed.source_row[at])
                source = (group.first_seen + row) * _PITCH + lane
                if row > packed.num_inputs:
                    source = hidden + (row - 1 - packed.num_inputs) * EPISODE_LANES
                group.sources[connections], group.weights[connections] = source, weights[at]
                connections += 1
            place = hidden + (neuron - first) * EPISODE_LANES
            if to_go <= packed.num_outputs:
                place = (group.first_hidden - to_go) * _PITCH + lane
            group.neurons[listed, 0], group.neurons[listed, 1] = place, packed.activation[neuron]
            group.neurons[listed, 2], group.neurons[listed, 3] = connections, _SCALE * _PITCH + lane
            listed += 1
    return listed


@piece
def _compute(group: Group, num_neurons: int, table: Rows) -> None:
    neurons, start = group.neurons, np.uint32(0)
    for neuron in range(num_neurons):
        scale = narrowed(table, neurons[neuron, 3], table)[0]
        total = filled(scale, 0.0)
        for connection in range(start, neurons[neuron, 2]):
            source = narrowed(table, group.sources[connection], table)[0]
            total = fma(group.weights[connection], source, total)
        value = derived.activate(neurons[neuron, 1], total * scale)
        narrowed(table, neurons[neuron, 0], table)[0] = value
        start = neurons[neuron, 2]
