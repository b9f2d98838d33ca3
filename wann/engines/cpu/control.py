"""Episodes in lanes, and the kernel that gives their actions."""

import numpy as np

from wann.arrays import Doubles, Floats
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.passes import forward
from wann.engines.cpu.vectors import vectors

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
