"""The Fisher diagonal in one backward pass."""

from wann.arrays import Floats, Indices
from wann.engines.cpu import passes
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.packing import Packed
from wann.engines.cpu.tiles import LANES, Tile, load_inputs, load_labels
from wann.engines.cpu.vectors import vectors


@kernel
def add_squared_gradients(
    packed: Packed,
    weights: Floats,
    tile: Tile,
    x: Floats,
    y: Floats,
    samples: Indices,
    sums: Floats,
) -> None:
    """For the first network: each lane holds one row's own gradient, which is squared."""
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    for start in range(0, len(samples), LANES):
        load_inputs(tile, x, samples[start:])
        load_labels(tile, y)
        outputs = passes.forward(packed, 0, weights, rows, None, slopes)
        _, _, denominator = passes.tile_loss(tile, outputs, packed.num_outputs)
        passes.output_errors(packed, 0, tile, vectors(tile.occupied, LANES)[0], denominator)
        passes.backward(packed, 0, weights, rows, slopes, sums, True)
