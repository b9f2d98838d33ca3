"""Kernels that report on single rows, for hints. Their tables are lines x tiles x lanes."""

from wann.arrays import Floats, Indices, Ints
from wann.engines.cpu import passes
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.tiles import LANES, Tile, load_inputs, load_labels
from wann.engines.cpu.vectors import vectors


@kernel
def row_losses(
    packed: Packed, weights: Floats, tile: Tile, x: Floats, y: Ints, samples: Indices, table: Floats
) -> None:
    """Fill a line per network with each row's loss."""
    rows, exps = vectors(tile.activities, LANES), vectors(tile.exps, LANES)
    num_networks, num_tiles, _ = table.shape
    for index in range(num_tiles):
        load_inputs(tile, x, samples[index * LANES :])
        load_labels(tile, y)
        labels = vectors(tile.labels, LANES)[0]
        for network in range(num_networks):
            outputs = passes.forward(packed, network, weights, None, rows, None)
            losses, _, _ = passes.lane_losses(rows, outputs, packed.num_outputs, labels, exps)
            vectors(table, LANES)[network * num_tiles + index] = losses


@kernel
def signals(
    packed: Packed,
    weights: Floats,
    tile: Tile,
    x: Floats,
    y: Ints,
    samples: Indices,
    gradients: Floats,
    values: Floats,
    errors: Floats,
) -> None:
    """For the first network. `gradients` is scratch memory."""
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    exps, num_inputs, num_tiles = vectors(tile.exps, LANES), packed.num_inputs, values.shape[1]
    value_lines, error_lines = vectors(values, LANES), vectors(errors, LANES)
    for index in range(num_tiles):
        load_inputs(tile, x, samples[index * LANES :])
        load_labels(tile, y)
        labels, occupied = vectors(tile.labels, LANES)[0], vectors(tile.occupied, LANES)[0]
        outputs = passes.forward(packed, 0, weights, None, rows, slopes)
        for neuron in range(num_inputs):
            value_lines[neuron * num_tiles + index] = rows[1 + neuron]
        for neuron in range(len(errors)):
            row = 1 + num_inputs + packed.place[neuron]
            value_lines[(num_inputs + neuron) * num_tiles + index] = rows[row]
        _, _, denominator = passes.cross_entropy(
            rows, outputs, packed.num_outputs, labels, occupied, exps
        )
        passes.output_errors(packed, 0, labels, occupied, denominator, rows, slopes, exps)
        passes.backward(packed, 0, weights, rows, slopes, gradients, None)
        for neuron in range(len(errors)):
            error_lines[neuron * num_tiles + index] = rows[1 + num_inputs + packed.place[neuron]]
