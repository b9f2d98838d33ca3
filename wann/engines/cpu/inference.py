"""Kernels that change no weights."""

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.engines.compiling import piece
from wann.engines.cpu import tiles
from wann.engines.cpu.compiling import kernel
from wann.engines.cpu.sharing import EXPONENTIAL, INPUT_SUM, Shared
from wann.engines.cpu.tiles import LANES, LOSS, MERIT, NARROW, Tile, some_lanes
from wann.engines.cpu.vectors import dot, filled, vectors, where
from wann.engines.passes import losses
from wann.engines.passes.lanes import ONE, ZERO, small_exp
from wann.engines.passes.network import WayBack, backward, compute, forward
from wann.engines.passes.wiring import Offsets, Outgoing, Wiring


@kernel
def classify(shared: Shared, scales: Floats, tile: Tile, totals: Doubles, samples: Indices) -> None:
    """Add up `totals`: (loss, merit) x networks x scales."""
    wiring, count = shared.wiring, len(shared.starts_group)
    rows = vectors(tile.activities, LANES)
    for start in range(0, len(samples), LANES):
        tiles.load(tile, samples[start:])
        first = 0
        for end in range(1, count + 1):
            if end < count and not shared.starts_group[end]:
                continue
            for index in range(len(scales)):
                for network in range(first, end):
                    for node in range(
                        wiring.first_neuron[network], wiring.first_neuron[network + 1]
                    ):
                        activation = wiring.activation[node]
                        if activation == EXPONENTIAL:
                            output = rows[wiring.source_row[wiring.first_incoming[node]]]
                            rows[wiring.row[node]] = small_exp(output)
                        elif activation != INPUT_SUM or index == 0:
                            scale = ONE if activation == INPUT_SUM else scales[index]
                            compute(wiring, node, shared.weights, rows, rows, scale, None)
                    if not _has_losses_from_exponentials(shared, network, tile):
                        tiles.work_out_losses(wiring, network, tile)
                    tiles.add_results(tile, totals[:, network, index])
            first = end


@piece
def _has_losses_from_exponentials(shared: Shared, network: int, tile: Tile) -> bool:
    """Gives the results of `work_out_losses`, unless a lane's softmax needs a shift."""
    wiring = shared.wiring
    if not tile.kind.has_softmax or tile.kind.is_soft:
        return False
    shifts = filled(some_lanes(tile.results, 0), ZERO)
    for lane in range(0, LANES, NARROW):
        rows, label = some_lanes(tile.activities, lane), some_lanes(tile.labels, lane)[0]
        highest, answer, labelled = losses.best_output(wiring, network, rows, label)
        shifts += where(losses.softmax_shift(highest) == ZERO, ZERO, ONE)
        denominator, largest = filled(rows, ZERO), filled(rows, ZERO)
        for output in range(wiring.num_outputs):
            numerator = rows[
                shared.exponential_row[np.uint64(network * wiring.num_outputs + output)]
            ]
            denominator += numerator
            largest = where(numerator > largest, numerator, largest)
        results = some_lanes(tile.results, lane)
        results[LOSS] = losses.cross_entropy(denominator, largest, highest, labelled)
        results[MERIT] = where(answer == label, ONE, ZERO)
    return dot(shifts, shifts) == 0  # type: ignore[no-any-return]


@kernel
def examine(
    wiring: Wiring,
    outgoing: Outgoing,
    weights: Floats,
    tile: Tile,
    samples: Indices,
    value_rows: Offsets,
    error_rows: Offsets,
    values: Floats,
    errors: Floats,
    row_losses: Floats,
    totals: Doubles,
) -> None:
    """Fill the three tables of lines x tiles x lanes, which may have no lines, and add up `totals`.

    The losses have a line for each network. The values and errors are for a single one.
    """
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    results, num_tiles = vectors(tile.results, LANES), values.shape[1]
    for index in range(num_tiles):
        tiles.load(tile, samples[index * LANES :])
        for network in range(len(wiring.first_neuron) - 1):
            forward(wiring, network, weights, rows, rows, None, slopes)
            if tile.y.size:
                tiles.work_out_losses(wiring, network, tile)
                tiles.add_results(tile, totals[:, network])
            if len(row_losses):
                vectors(row_losses, LANES)[network * num_tiles + index] = results[LOSS]
            for line in range(len(values)):
                vectors(values, LANES)[line * num_tiles + index] = rows[value_rows[line]]
            if len(errors):
                tiles.put_output_errors(
                    wiring, network, tile, vectors(tile.occupied, LANES)[0], tile.slopes
                )
                way = WayBack(False, weights, weights)
                backward(wiring, outgoing, network, way, rows, slopes, slopes, None)
        for line in range(len(errors)):
            vectors(errors, LANES)[line * num_tiles + index] = slopes[error_rows[line]]


@kernel
def add_products(
    values: Floats, errors: Floats, sources: Offsets, targets: Offsets, sums: Floats
) -> None:
    """For the Fisher, from one tile of squared values and errors."""
    for connection in range(len(sums)):
        value = vectors(values, LANES)[sources[connection]]
        error = vectors(errors, LANES)[targets[connection]]
        sums[connection] += dot(value, error)
