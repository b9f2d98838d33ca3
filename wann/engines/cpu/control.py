"""Kernels for control tasks, with an episode in every lane."""

import numpy as np

from wann.arrays import Doubles, Floats
from wann.engines.cpu import derived
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.passes import forward
from wann.engines.cpu.vectors import Rows, Vector, dot, filled, vectors, where

# Each step waits for the last, so a narrow vector would be no faster. The published 6 weights x 3
# trials fit in one.
EPISODE_LANES = 32


def in_lanes(per_episode: Floats | Doubles, lanes: int = EPISODE_LANES) -> Floats:
    """Episodes x values as tiles x values x lanes, padded with copies of the last episode."""
    count = -(-len(per_episode) // lanes) * lanes
    padded = per_episode[np.minimum(np.arange(count), len(per_episode) - 1)]
    tiles = padded.reshape(count // lanes, lanes, per_episode.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(tiles, np.float32)


@kernel
def act(
    packed: Packed,
    weights: Floats,
    scales: Floats,
    table: Floats,
    observations: Floats,
    outputs: Floats,
) -> None:
    """Fill `outputs`, episodes x outputs, for the first network. `scales` is from `in_lanes`."""
    rows = vectors(table, EPISODE_LANES)
    for tile in range(len(scales)):
        start = tile * EPISODE_LANES
        count = min(EPISODE_LANES, len(observations) - start)
        for lane in range(count):
            for column in range(packed.num_inputs):
                table[1 + column, lane] = observations[start + lane, column]
        first = forward(packed, 0, weights, rows, vectors(scales, EPISODE_LANES)[tile])
        for lane in range(count):
            for output in range(packed.num_outputs):
                outputs[start + lane, output] = table[first + output, lane]


@kernel
def play(
    packed: Packed,
    weights: Floats,
    starts: Floats,
    max_steps: int,
    table: Floats,
    states: Floats,
    results: Floats,
) -> None:
    """Fill `results`: networks x tiles x (return, terminated) x lanes.

    `starts` is tiles x (the state, then the scale) x lanes. `states` is scratch memory.
    """
    rows, state = vectors(table, EPISODE_LANES), vectors(states, EPISODE_LANES)
    for network in range(len(results)):
        for tile in range(len(starts)):
            start = vectors(starts[tile], EPISODE_LANES)
            for index in range(len(states)):
                state[index] = start[index]
            result, scale = vectors(results[network, tile], EPISODE_LANES), start[len(states)]
            result[0], result[1] = _episodes(
                packed, network, weights, scale, state, max_steps, rows
            )


@piece
def _episodes(
    packed: Packed,
    network: int,
    weights: Floats,
    scale: Vector,
    state: Rows,
    max_steps: int,
    rows: Rows,
) -> tuple[Vector, Vector]:
    derived.observe(state, rows)
    total, running = filled(rows, 0.0), filled(rows, 1.0)
    for _ in range(max_steps):
        reward, ended = derived.advance(state, rows, forward(packed, network, weights, rows, scale))
        total += where(running > 0.0, reward, 0.0)
        running = where(ended == 0.0, running, 0.0)
        if dot(running, running) == 0:
            break
    return total, 1.0 - running
