"""Kernels that only run networks forward."""

from wann.arrays import Doubles, Floats, Indices
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.passes import forward, sum_inputs, tile_loss
from wann.engines.cpu.tiles import LANES, Tile, load_inputs, load_labels
from wann.engines.cpu.vectors import vectors


@kernel
def classify(
    packed: Packed,
    weights: Floats,
    scales: Floats,
    tile: Tile,
    x: Floats,
    y: Floats,
    samples: Indices,
    totals: Doubles,
) -> None:
    """Add up `totals`: (loss, right answers) x networks x scales."""
    rows, sums = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    for start in range(0, len(samples), LANES):
        load_inputs(tile, x, samples[start:])
        load_labels(tile, y)
        for network in range(len(packed.first_neuron) - 1):
            sum_inputs(packed, network, weights, rows, sums)
            for index in range(len(scales)):
                outputs = forward(packed, network, weights, rows, scales[index], None, sums)
                loss, right, _ = tile_loss(tile, outputs, packed.num_outputs)
                totals[0, network, index] += loss
                totals[1, network, index] += right


@kernel
def predict(
    packed: Packed, weights: Floats, tile: Tile, x: Floats, samples: Indices, outputs: Floats
) -> None:
    """Fill `outputs`, samples x outputs, for the first network."""
    for start in range(0, len(samples), LANES):
        load_inputs(tile, x, samples[start:])
        first = forward(packed, 0, weights, vectors(tile.activities, LANES))
        for lane in range(min(LANES, len(samples) - start)):
            for output in range(packed.num_outputs):
                outputs[start + lane, output] = tile.activities[first + output, lane]
