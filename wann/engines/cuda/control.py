"""Episodes, one for each thread. Threads share nothing, so there are no barriers."""

from numba import cuda

from wann.engines.cuda import derived, passes
from wann.engines.cuda.compiling import FLOAT, LANES, ONE, ZERO, Array, cell, kernel
from wann.engines.cuda.passes import Scratch, Wiring


@kernel
def play(
    wiring: Wiring,
    scratch: Scratch,
    weights: Array,
    starts: Array,
    state_size: int,
    tables: Array,
    results: Array,
    first_episode: int,
    first_step: int,
    end_step: int,
) -> None:
    """`starts` is episodes x (the state, then the scale), and `results` networks x episodes x 2.

    `tables` is networks x (the constant, the inputs and the state) x lanes. By them and the
    results, the episodes go on where the last launch stopped.
    """
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    values = passes.workspace(scratch, network, cuda.shared.array(0, FLOAT))
    table = tables[network * (wiring.input_rows + state_size) * LANES :]
    episode, num_episodes = first_episode + lane, len(starts) // (state_size + 1)
    place = 2 * (network * num_episodes + episode)
    if episode >= num_episodes or results[place + 1] != ZERO:
        return
    start = starts[(state_size + 1) * episode :]
    if first_step == 0:
        table[cell(0, lane)] = ONE
        for index in range(state_size):
            table[cell(wiring.input_rows + index, lane)] = start[index]
        derived.observe(table, lane)
    total, first_output = results[place], passes.neurons_of(wiring, network)[1] - wiring.num_outputs
    for _ in range(first_step, end_step):
        passes.forward(wiring, network, weights, start[state_size], table, values, None, lane)
        reward, ended = derived.advance(table, values, first_output, lane)
        total += reward
        if ended != ZERO:
            results[place + 1] = ONE
            break
    results[place] = total
