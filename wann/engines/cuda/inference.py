"""Kernels that change no weights. Threads share nothing in them, so they have no barriers."""

from numba import cuda

from wann.engines.cuda import passes
from wann.engines.cuda.compiling import FLOAT, LANES, ONE, Array, cell, kernel
from wann.engines.cuda.passes import Scratch, Tiles, Wiring


@kernel
def classify(
    wiring: Wiring, scratch: Scratch, weights: Array, scales: Array, tiles: Tiles, totals: Array
) -> None:
    """Add to `totals`: networks x scales x (loss, right) x lanes, in double precision."""
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    values = passes.workspace(scratch, network, cuda.shared.array(0, FLOAT))
    for tile in range(len(tiles.labels) // LANES):
        inputs, label = passes.tile_of(wiring, tiles.inputs, tile), tiles.labels[cell(tile, lane)]
        for scale in range(len(scales) if label >= 0 else 0):
            passes.forward(wiring, network, weights, scales[scale], inputs, values, None, lane)
            loss, is_right, _ = passes.loss_of(wiring, network, values, tiles, tile, lane)
            row = 2 * (network * len(scales) + scale)
            totals[row * LANES + lane] += loss * tiles.weights[cell(tile, lane)]
            totals[(row + 1) * LANES + lane] += is_right * tiles.weights[cell(tile, lane)]


@kernel
def row_losses(
    wiring: Wiring, scratch: Scratch, weights: Array, tiles: Tiles, losses: Array
) -> None:
    """Fill `losses`: networks x tiles x lanes."""
    network, lane = cuda.blockIdx.x, cuda.threadIdx.x
    values = passes.workspace(scratch, network, cuda.shared.array(0, FLOAT))
    for tile in range(len(tiles.labels) // LANES):
        inputs, label = passes.tile_of(wiring, tiles.inputs, tile), tiles.labels[cell(tile, lane)]
        if label >= 0:
            passes.forward(wiring, network, weights, ONE, inputs, values, None, lane)
            loss, _, _ = passes.loss_of(wiring, network, values, tiles, tile, lane)
            losses[network * len(tiles.labels) + cell(tile, lane)] = loss


@kernel
def signals(
    wiring: Wiring, weights: Array, scales: Array, tiles: Tiles, values: Array, errors: Array
) -> None:
    """For one network, with a block for each tile and a scale for each sample.

    Fill `values` and `errors`: tiles x neurons x lanes. A sample without a label gets only values.
    """
    tile, lane = cuda.blockIdx.x, cuda.threadIdx.x
    start = tile * passes.neurons_of(wiring, 0)[1] * LANES
    own_values, own_errors = values[start:], errors[start:]
    inputs, label = passes.tile_of(wiring, tiles.inputs, tile), tiles.labels[cell(tile, lane)]
    scale = scales[cell(tile, lane)]
    passes.forward(wiring, 0, weights, scale, inputs, own_values, own_errors, lane)
    if label >= 0:
        _, _, from_loss = passes.loss_of(wiring, 0, own_values, tiles, tile, lane)
        passes.output_errors(wiring, 0, own_values, own_errors, tiles, tile, from_loss, ONE, lane)
        passes.backward(wiring, 0, weights, own_errors, lane)
