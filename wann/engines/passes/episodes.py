"""The steps of an episode.

An episode's table holds its return so far, 1 while it goes on, its scale, what rounding has left
out of the return, and then its state.
"""

from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats
from wann.engines.compiling import piece
from wann.engines.contract import Episodes
from wann.engines.passes import derived
from wann.engines.passes.derived import FIRST_STATE
from wann.engines.passes.lanes import ZERO, Rows, where
from wann.engines.passes.network import forward
from wann.engines.passes.wiring import Offsets, Wiring
from wann.functions.plasticity import COEFFICIENTS

RETURN, RUNNING, SCALE, _LEFT_OUT = range(FIRST_STATE)
_NUM_COEFFICIENTS = len(COEFFICIENTS)


class Memory(NamedTuple):
    """Of one network, whose parameters are its weights and then its coefficients."""

    num_connections: int
    plastic: Offsets
    """The places of the plastic connections."""
    plastic_target: Offsets
    """Their targets' rows."""
    remembered: Offsets
    """The rows whose values become the last inputs."""
    first_remembered: int
    """The row of the first of those inputs."""


def starting_tables(starts: Doubles, scales: Floats | float, lanes: int) -> Floats:
    """Tiles x rows x lanes."""
    columns = np.broadcast_arrays(0, 1, scales, 0, starts[:, 0])[:FIRST_STATE]
    return in_lanes(np.column_stack([*columns, starts]), lanes)


def in_lanes(per_episode: Floats | Doubles, lanes: int) -> Floats:
    """Episodes x values as tiles x values x lanes, padded with copies of the last episode."""
    count = -(-len(per_episode) // lanes) * lanes
    padded = per_episode[np.minimum(np.arange(count), len(per_episode) - 1)]
    tiles = padded.reshape(count // lanes, lanes, per_episode.shape[1]).transpose(0, 2, 1)
    return np.array(tiles, np.float32, order="C")


def ended_episodes(tables: Floats, count: int) -> Episodes:
    """The first `count`, from tables of tiles x rows x lanes, with any axes before those."""
    returns, running = (
        tables[..., row, :].reshape(*tables.shape[:-3], -1)[..., :count]
        for row in (RETURN, RUNNING)
    )
    return Episodes(returns.astype(float), running == 0)


@piece
def move(episode: Rows, inputs: Rows, rows: Rows, first_output: int) -> None:
    """Take the action that the outputs give, and observe the next state."""
    reward, ended = derived.advance(episode, inputs, rows, first_output)
    # By Kahan's sum, as single precision would lose 1% of the return in a million steps.
    gain = where(episode[RUNNING] > ZERO, reward + episode[_LEFT_OUT], ZERO)
    total = episode[RETURN] + gain
    episode[_LEFT_OUT], episode[RETURN] = gain - (total - episode[RETURN]), total
    episode[RUNNING] = where(ended == ZERO, episode[RUNNING], ZERO)


@piece
def act(wiring: Wiring, memory: Memory, parameters: Rows, rows: Rows) -> None:
    """Compute the outputs with each lane's own weights, and remember the step."""
    forward(wiring, 0, parameters, rows, rows, None, None)
    for index in range(len(memory.plastic)):
        connection = memory.plastic[index]
        pre, post = rows[wiring.source_row[connection]], rows[memory.plastic_target[index]]
        weight, first = parameters[connection], memory.num_connections + _NUM_COEFFICIENTS * index
        parameters[connection] = weight + derived.plastic_change(
            pre, post, weight, parameters, first
        )
    for index in range(len(memory.remembered)):
        rows[memory.first_remembered + index] = rows[memory.remembered[index]]
