"""The kernel that plays fused episodes with many networks, several of them at a time.

A *turn* is one network with up to `EPISODE_LANES` episodes. The neurons of a group of turns are
computed in rotation, since each neuron of a small network waits for the one before. Every turn has
whole vectors: packing turns side by side would save lanes, but is much slower on some CPUs.
"""

from typing import NamedTuple

import numpy as np

from wann.arrays import Floats, Indices
from wann.engines.cpu import derived
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.control import EPISODE_LANES
from wann.engines.cpu.packing import Offsets, Packed, num_rows
from wann.engines.cpu.passes import neurons_of
from wann.engines.cpu.tiles import new_table
from wann.engines.cpu.vectors import Rows, dot, filled, fma, narrowed, vectors, where

_MOST_TURNS, _MOST_NEURONS, _STEPS_BETWEEN_LOOKS = 6, 256, 8
_TOTAL, _RUNNING, _SCALE, _FIRST_STATE = range(4)


class Group(NamedTuple):
    """Scratch memory for the turns that are played together."""

    height: int
    first_activity: int
    table: Floats
    """`height` rows for each turn: the return so far, whether the episode goes on, the scale, the
    state and, from `first_activity` on, the network's activities."""
    turns: Indices
    """Each one's network and tile, and whether any of its episodes goes on."""
    neurons: Offsets
    """Each one's row, activation, end of its connections, and scale's row."""
    sources: Offsets
    """Per connection, a row."""
    weights: Floats


def new_group(packed: Packed, state_size: int) -> Group:
    neurons = int(np.diff(packed.first_neuron).max())
    turns = max(1, min(_MOST_TURNS, _MOST_NEURONS // neurons))
    connections = turns * int(np.diff(packed.first_incoming[packed.first_neuron]).max())
    first_activity = _FIRST_STATE + state_size
    height = first_activity + num_rows(packed)
    table = new_table(turns * height, EPISODE_LANES)
    table[first_activity::height] = 1
    return Group(
        height,
        first_activity,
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
    num_turns = len(results) * len(starts)
    for first in range(0, num_turns, len(group.turns)):
        count = min(len(group.turns), num_turns - first)
        for turn in range(count):
            network, tile = (first + turn) // len(starts), (first + turn) % len(starts)
            group.turns[turn, 0], group.turns[turn, 1], group.turns[turn, 2] = network, tile, 0
            own = _rows(group, turn, 0)
            own[_TOTAL], own[_RUNNING] = filled(own, 0.0), filled(own, 1.0)
            for index in range(starts.shape[1]):
                own[_SCALE + index] = vectors(starts[tile], EPISODE_LANES)[index]
            state = _rows(group, turn, _FIRST_STATE)
            derived.observe(state, _rows(group, turn, group.first_activity))
        _episodes(packed, weights, group, count, max_steps)
        for turn in range(count):
            own = _rows(group, turn, 0)
            result = vectors(results[group.turns[turn, 0], group.turns[turn, 1]], EPISODE_LANES)
            result[0], result[1] = own[_TOTAL], 1.0 - own[_RUNNING]


@piece
def _rows(group: Group, turn: int, first: int) -> Rows:
    start = (turn * group.height + first) * EPISODE_LANES
    return narrowed(vectors(group.table, EPISODE_LANES), start, EPISODE_LANES)


@piece
def _episodes(packed: Packed, weights: Floats, group: Group, count: int, max_steps: int) -> None:
    num_neurons = 0
    for step in range(max_steps):
        if step % _STEPS_BETWEEN_LOOKS == 0 and _has_changed(group, count):
            num_neurons = _interleave(packed, weights, group, count)
            if not num_neurons:
                break
        _compute(group, num_neurons)
        for turn in range(count):
            if group.turns[turn, 2]:
                _, first_output, _, to_row = neurons_of(packed, group.turns[turn, 0])
                own, state = _rows(group, turn, 0), _rows(group, turn, _FIRST_STATE)
                activities = _rows(group, turn, group.first_activity)
                reward, ended = derived.advance(state, activities, first_output + to_row)
                own[_TOTAL] += where(own[_RUNNING] > 0.0, reward, 0.0)
                own[_RUNNING] = where(ended == 0.0, own[_RUNNING], 0.0)


@piece
def _has_changed(group: Group, count: int) -> bool:
    """Notes which turns go on."""
    has_changed = False
    for turn in range(count):
        running = _rows(group, turn, 0)[_RUNNING]
        goes_on = dot(running, running) > 0
        has_changed |= goes_on != group.turns[turn, 2]
        group.turns[turn, 2] = goes_on
    return has_changed


@piece
def _interleave(packed: Packed, weights: Floats, group: Group, count: int) -> int:
    """List the neurons of the turns that go on, and give their number."""
    listed, connections = 0, 0
    for to_go in range(len(group.neurons) // len(group.turns), 0, -1):
        for turn in range(count):
            first, _, end, to_row = neurons_of(packed, group.turns[turn, 0])
            if not group.turns[turn, 2] or to_go > end - first:
                continue
            neuron, base = end - to_go, turn * group.height + group.first_activity
            for at in range(packed.first_incoming[neuron], packed.first_incoming[neuron + 1]):
                group.sources[connections] = base + packed.source_row[at]
                group.weights[connections] = weights[at]
                connections += 1
            own = group.neurons[listed]
            own[0], own[1] = base + neuron + to_row, packed.activation[neuron]
            own[2], own[3] = connections, turn * group.height + _SCALE
            listed += 1
    return listed


@piece
def _compute(group: Group, num_neurons: int) -> None:
    rows, neurons, start = vectors(group.table, EPISODE_LANES), group.neurons, np.uint32(0)
    for neuron in range(num_neurons):
        total = filled(rows, 0.0)
        for connection in range(start, neurons[neuron, 2]):
            total = fma(group.weights[connection], rows[group.sources[connection]], total)
        total = total * rows[neurons[neuron, 3]]
        rows[neurons[neuron, 0]] = derived.activate(neurons[neuron, 1], total)
        start = neurons[neuron, 2]
