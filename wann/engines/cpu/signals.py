"""Kernels that report on single rows, for hints. Their tables are lines x tiles x lanes."""

from wann.arrays import Floats, Indices
from wann.engines.cpu import passes
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.tiles import LANES, Tile, load_inputs, load_labels
from wann.engines.cpu.vectors import vectors


@kernel
def row_losses(
    packed: Packed,
    weights: Floats,
    tile: Tile,
    x: Floats,
    y: Floats,
    samples: Indices,
    table: Floats,
) -> None:
    """Fill a line per network with each row's loss."""
    rows = vectors(tile.activities, LANES)
    num_networks, num_tiles, _ = table.shape
    for index in range(num_tiles):
        load_inputs(tile, x, samples[index * LANES :])
        load_labels(tile, y)
        for network in range(num_networks):
            outputs = passes.forward(packed, network, weights, rows)
            losses, _, _ = passes.lane_losses(tile, outputs, packed.num_outputs)
            vectors(table, LANES)[network * num_tiles + index] = losses


@kernel
def signals(
    packed: Packed,
    weights: Floats,
    tile: Tile,
    x: Floats,
    y: Floats,
    samples: Indices,
    gradients: Floats,
    values: Floats,
    errors: Floats,
) -> None:
    """For the first network. `gradients` is scratch memory."""
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    num_inputs, num_tiles = packed.num_inputs, values.shape[1]
    value_lines, error_lines = vectors(values, LANES), vectors(errors, LANES)
    for index in range(num_tiles):
        load_inputs(tile, x, samples[index * LANES :])
        load_labels(tile, y)
        outputs = passes.forward(packed, 0, weights, rows, None, slopes)
        for neuron in range(num_inputs):
            value_lines[neuron * num_tiles + index] = rows[1 + neuron]
        for neuron in range(len(errors)):
            row = 1 + num_inputs + packed.place[neuron]
            value_lines[(num_inputs + neuron) * num_tiles + index] = rows[row]
        _, _, denominator = passes.tile_loss(tile, outputs, packed.num_outputs)
        passes.output_errors(packed, 0, tile, vectors(tile.occupied, LANES)[0], denominator)
        passes.backward(packed, 0, weights, rows, slopes, gradients, None)
        for neuron in range(len(errors)):
            error_lines[neuron * num_tiles + index] = rows[1 + num_inputs + packed.place[neuron]]
