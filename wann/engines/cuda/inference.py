"""Kernels that change no weights. Threads share nothing in them, so they have no barriers."""

from numba import cuda, float32

from wann.engines.cuda.compiling import LANES, Array, kernel
from wann.engines.cuda.memory import Scratch, Tiles, lane_in_block, lane_of, workspace
from wann.engines.passes import derived, episodes, losses
from wann.engines.passes.episodes import RUNNING, SCALE, Memory
from wann.engines.passes.lanes import ONE, ZERO
from wann.engines.passes.network import WayBack, backward, forward
from wann.engines.passes.wiring import Outgoing, Wiring, neurons_of


@kernel
def classify(
    wiring: Wiring,
    scratch: Scratch,
    weights: Array,
    scales: Array,
    tiles: Tiles,
    totals: Array,
    row_losses: Array,
    keeps_rows: bool,
) -> None:
    """Add to `totals`: networks x scales x (loss, merit) x lanes, in double precision.

    If it `keeps_rows`, fill `row_losses` too: networks x tiles x lanes.
    """
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    first, _, end = neurons_of(wiring, network)
    tables = workspace(scratch, network, cuda.shared.array(0, float32))
    rows = lane_of(tables, 0, end - first, lane)
    exps = lane_of(tables, end - first, wiring.num_outputs, lane)
    num_tiles = len(tiles.weights) // LANES
    for tile in range(num_tiles):
        inputs = lane_of(tiles.inputs, tile * tiles.input_rows, tiles.input_rows, lane)
        labels = lane_of(tiles.labels, tile * tiles.label_rows, tiles.label_rows, lane)
        for scale in range(len(scales)):
            forward(wiring, network, weights, inputs, rows, scales[scale], None)
            loss, merit, _ = losses.loss_of(wiring, network, tiles.kind, rows, labels, exps)
            sums = lane_of(totals, 2 * (network * len(scales) + scale), 2, lane)
            sums[0] += loss * tiles.weights[tile * LANES + lane]
            sums[1] += merit * tiles.weights[tile * LANES + lane]
            if keeps_rows:
                row_losses[(network * num_tiles + tile) * LANES + lane] = loss


@kernel
def signals(
    wiring: Wiring, outgoing: Outgoing, weights: Array, tiles: Tiles, tables: Array
) -> None:
    """For one network, with a block for each tile. Without labels, it finds only values.

    `tables` is tiles x (values, errors, and room for the softmax) x neurons x lanes.
    """
    tile, lane, count = cuda.blockIdx.x, cuda.threadIdx.x, len(wiring.row)
    rows = lane_of(tables, 3 * tile * count, count, lane)
    errors = lane_of(tables, (3 * tile + 1) * count, count, lane)
    inputs = lane_of(tiles.inputs, tile * tiles.input_rows, tiles.input_rows, lane)
    forward(wiring, 0, weights, inputs, rows, None, errors)
    if tiles.label_rows:
        labels = lane_of(tiles.labels, tile * tiles.label_rows, tiles.label_rows, lane)
        exps = lane_of(tables, (3 * tile + 2) * count, count, lane)
        _, _, denominator = losses.loss_of(wiring, 0, tiles.kind, rows, labels, exps)
        losses.output_errors(
            wiring, 0, tiles.kind, rows, errors, labels, exps, denominator, ONE, errors
        )
        backward(wiring, outgoing, 0, WayBack(False, weights, weights), rows, errors, errors, None)


@kernel
def play(
    wiring: Wiring,
    scratch: Scratch,
    weights: Array,
    tables: Array,
    episode_rows: int,
    input_rows: int,
    first_step: int,
    end_step: int,
) -> None:
    """`tables` has a tile of episodes for each network, and after it their inputs.

    By these, the episodes go on where the last launch stopped.
    """
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    first, first_output, end = neurons_of(wiring, network)
    rows = lane_of(workspace(scratch, network, cuda.shared.array(0, float32)), 0, end - first, lane)
    first_row = network * (episode_rows + input_rows)
    episode = lane_of(tables, first_row, episode_rows, lane)
    inputs = lane_of(tables, first_row + episode_rows, input_rows, lane)
    for step in range(first_step, end_step):
        if episode[RUNNING] == ZERO:
            break
        if step == 0:
            derived.observe(episode, inputs)
        forward(wiring, network, weights, inputs, rows, episode[SCALE], None)
        episodes.move(episode, inputs, rows, first_output - first)


@kernel
def act(wiring: Wiring, memory: Memory, parameters: Array, tables: Array) -> None:
    """One step of agents. The tables hold the observations, and then the outputs."""
    block, blocks, lane = cuda.blockIdx.x, cuda.gridDim.x, cuda.threadIdx.x
    weights = lane_in_block(parameters, block, blocks, lane)
    rows = lane_in_block(tables, block, blocks, lane)
    episodes.act(wiring, memory, weights, rows)


@kernel
def play_agents(
    wiring: Wiring,
    memory: Memory,
    parameters: Array,
    tables: Array,
    states: Array,
    first_step: int,
    end_step: int,
) -> None:
    """`states` is the episodes' tables."""
    block, blocks, lane = cuda.blockIdx.x, cuda.gridDim.x, cuda.threadIdx.x
    weights = lane_in_block(parameters, block, blocks, lane)
    rows = lane_in_block(tables, block, blocks, lane)
    episode = lane_in_block(states, block, blocks, lane)
    for step in range(first_step, end_step):
        if episode[RUNNING] == ZERO:
            break
        if step == 0:
            derived.observe(episode, rows)
        episodes.act(wiring, memory, weights, rows)
        episodes.move(episode, rows, rows, wiring.output_row[0])
