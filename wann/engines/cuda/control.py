"""Episodes, one for each thread. Threads share nothing, so there are no barriers."""

from typing import Any

from numba import cuda

from wann.engines.cuda import derived, passes
from wann.engines.cuda.compiling import FLOAT, LANES, ONE, ZERO, Array, cell, kernel, piece
from wann.engines.cuda.passes import Scratch, Wiring


@kernel
def play(
    wiring: Wiring,
    scratch: Scratch,
    weights: Array,
    starts: Array,
    state_size: int,
    max_steps: int,
    tables: Array,
    results: Array,
) -> None:
    """`starts` is episodes x (the state, then the scale), and `results` networks x episodes x 2.

    `tables` is scratch memory: networks x (the constant, the inputs and the state) x lanes.
    """
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    values = passes.workspace(scratch, network, cuda.shared.array(0, FLOAT))
    table = tables[network * (wiring.input_rows + state_size) * LANES :]
    num_episodes = len(starts) // (state_size + 1)
    table[cell(0, lane)] = ONE
    for episode in range(lane, num_episodes, LANES):
        start, own = starts[(state_size + 1) * episode :], 2 * (network * num_episodes + episode)
        for index in range(state_size):
            table[cell(wiring.input_rows + index, lane)] = start[index]
        results[own], results[own + 1] = _episode(
            wiring, network, weights, start[state_size], max_steps, table, values, lane
        )


@piece
def _episode(
    wiring: Wiring,
    network: int,
    weights: Array,
    scale: Any,
    max_steps: int,
    table: Array,
    values: Array,
    lane: int,
) -> tuple[Any, Any]:
    """The return, and 1 if it terminated."""
    total, first = ZERO, passes.neurons_of(wiring, network)[1] - wiring.num_outputs
    derived.observe(table, lane)
    for _ in range(max_steps):
        passes.forward(wiring, network, weights, scale, table, values, None, lane)
        reward, ended = derived.advance(table, values, first, lane)
        total += reward
        if ended != ZERO:
            return total, ONE
    return total, ZERO
