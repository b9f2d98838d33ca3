"""A tile is the `LANES` samples that the kernels work on at once."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.compiling import piece
from wann.engines.cpu.vectors import BLOCK, Rows, dot, narrowed, prefetch, transpose_block, vectors
from wann.engines.passes import losses
from wann.engines.passes.losses import LossKind
from wann.engines.passes.wiring import Wiring

LANES, NARROW = 128, 32
"""A loss has too many running values for a whole tile's to fit in the registers."""
LOSS, MERIT, DENOMINATOR = range(3)
_CACHE_LINE = 64


class Tile(NamedTuple):
    """The data, and scratch memory that the networks of a call take turns on."""

    x: Floats
    y: Floats
    """Classes are a column of floats, so that one compiled kernel serves regression too."""
    row_weights: Floats
    """Empty if they are 1."""
    kind: LossKind
    activities: Floats
    """Rows x lanes, as are the next four."""
    slopes: Floats
    exps: Floats
    """The softmax's numerators."""
    results: Floats
    """Each lane's loss, merit and softmax denominator."""
    labels: Floats
    occupied: Floats
    """Each sample's weight, and 0 in the lanes that pad the last tile."""
    samples: Indices


def new_tile(num_rows: int, num_outputs: int, data: Split, kind: LossKind) -> Tile:
    y = np.asarray(data.y, np.float32).reshape(len(data.y), math.prod(data.y.shape[1:]))
    weights = np.zeros(0, np.float32) if data.weights is None else data.weights
    activities, slopes = new_table(num_rows, LANES), aligned(num_rows, LANES)
    exps, results, labels = (new_table(max(3, num_outputs), LANES) for _ in range(3))
    return Tile(
        *(read_only(data.x), read_only(y), read_only(weights), kind),
        *(activities, slopes, exps, results, labels),
        *(np.zeros(LANES, np.float32), np.zeros(LANES, np.int64)),
    )


def aligned(rows: int, lanes: int) -> Floats:
    """Rows of zeros that start on cache lines."""
    memory = np.zeros(rows * lanes + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + rows * lanes].reshape(rows, lanes)


def new_table(rows: int, lanes: int) -> Floats:
    """With the constant 1 in the first row."""
    table = aligned(rows, lanes)
    table[0] = 1
    return table


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Ray's arrays are read-only, and Numba would compile each kernel again for writable ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@piece
def load(tile: Tile, samples: Indices) -> None:
    """Put the first `LANES` of the samples into the inputs' rows, and their labels beside them."""
    x, y = tile.x, tile.y
    # Padding repeats a real sample, so it cannot overflow where the batch does not.
    for lane in range(LANES):
        tile.samples[lane] = samples[min(lane, len(samples) - 1)]
        tile.occupied[lane] = lane < len(samples)
    inputs, num_inputs = tile.activities[1:], x.shape[1]
    in_blocks = num_inputs - num_inputs % BLOCK
    for lane in range(0, LANES, BLOCK):
        for column in range(0, in_blocks, BLOCK):
            # Shuffled rows are far apart, so the CPU cannot guess the next block's.
            for ahead in range(lane + BLOCK, min(lane + 2 * BLOCK, len(samples))):
                prefetch(x, samples[ahead], column)
            transpose_block(x, tile.samples, column, inputs, lane)
    for column in range(in_blocks, num_inputs):
        for lane in range(LANES):
            inputs[column, lane] = x[tile.samples[lane], column]
    for target in range(y.shape[1]):
        for lane in range(LANES):
            tile.labels[target, lane] = y[tile.samples[lane], target]
    for lane in range(LANES if len(tile.row_weights) else 0):
        tile.occupied[lane] *= tile.row_weights[tile.samples[lane]]


@piece
def work_out_losses(wiring: Wiring, network: int, tile: Tile) -> None:
    """Fill the results' rows from the outputs'."""
    for lane in range(0, LANES, NARROW):
        rows, labels = some_lanes(tile.activities, lane), some_lanes(tile.labels, lane)
        results = some_lanes(tile.results, lane)
        results[LOSS], results[MERIT], results[DENOMINATOR] = losses.loss_of(
            wiring, network, tile.kind, rows, labels, some_lanes(tile.exps, lane)
        )


@piece
def add_results(tile: Tile, totals: Doubles) -> None:
    """The weighted sums of the losses and the merits."""
    results, occupied = vectors(tile.results, LANES), vectors(tile.occupied, LANES)
    totals[LOSS] += dot(results[LOSS], occupied[0])
    totals[MERIT] += dot(results[MERIT], occupied[0])


@piece
def put_output_errors(wiring: Wiring, network: int, tile: Tile, share: Any, errors: Floats) -> None:
    """After `work_out_losses`. Each lane's error is multiplied by its share."""
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    labels, exps = vectors(tile.labels, LANES), vectors(tile.exps, LANES)
    denominator = vectors(tile.results, LANES)[DENOMINATOR]
    losses.output_errors(
        wiring,
        network,
        tile.kind,
        rows,
        slopes,
        labels,
        exps,
        denominator,
        share,
        vectors(errors, LANES),
    )


@piece
def some_lanes(table: Floats, first: int) -> Rows:
    return narrowed(vectors(table, LANES), first, NARROW)


@piece
def block_of(table: Floats, first: int) -> Rows:
    return narrowed(vectors(table, LANES), first, BLOCK)
