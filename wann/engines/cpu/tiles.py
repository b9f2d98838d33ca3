"""A tile is the `LANES` samples that the kernels work on at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats, Indices
from wann.data.split import Split
from wann.engines.cpu.compiling import piece
from wann.engines.cpu.packing import Packed, num_rows
from wann.engines.cpu.vectors import BLOCK, prefetch, transpose_block
from wann.functions.losses import Loss

LANES = 128
_CACHE_LINE = 64


class Tile(NamedTuple):
    """Scratch memory, which the networks of a call take turns on."""

    activities: Floats
    """Rows x lanes."""
    slopes: Floats
    """Rows x lanes. Without a backward pass, it holds the sums from the inputs."""
    exps: Floats
    """Outputs x lanes: the softmax's numerators."""
    results: Floats
    """Each lane's loss, merit and softmax denominator."""
    labels: Floats
    """A row for each column of the labels."""
    occupied: Floats
    """Each sample's weight, and 0 in the lanes that pad the last tile."""
    samples: Indices
    row_weights: Floats
    """Of all the data, or empty if they are 1."""
    is_regression: bool
    has_softmax: bool
    is_soft: bool


def new_tile(packed: Packed, data: Split | None = None, loss: Loss | None = None) -> Tile:
    activities, slopes = (new_table(num_rows(packed), LANES) for _ in range(2))
    exps, results, labels = (new_table(max(3, packed.num_outputs), LANES) for _ in range(3))
    occupied, samples = np.zeros(LANES, np.float32), np.zeros(LANES, np.int64)
    weights = np.zeros(0, np.float32) if data is None or data.weights is None else data.weights
    is_regression = data is not None and data.is_regression
    kinds = is_regression, not (is_regression or loss), data is not None and data.is_soft
    tables = activities, slopes, exps, results, labels
    return Tile(*tables, occupied, samples, read_only(weights), *kinds)


def tile_and_rows(packed: Packed, data: Split, loss: Loss | None) -> tuple[Tile, Floats, Floats]:
    """Classes become a column of floats, so that one compiled kernel serves regression too."""
    y = read_only(np.asarray(data.y, np.float32).reshape(len(data.y), -1))
    return new_tile(packed, data, loss), read_only(data.x), y


def new_table(rows: int, lanes: int) -> Floats:
    """Rows that start on cache lines, with the constant 1 in the first."""
    memory = np.zeros(rows * lanes + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    table = memory[start : start + rows * lanes].reshape(rows, lanes)
    table[0] = 1
    return table


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Ray's arrays are read-only, and Numba would compile each kernel again for writable ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@piece
def load_inputs(tile: Tile, x: Floats, samples: Indices) -> None:
    """Put the first `LANES` of the samples into the inputs' rows."""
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


@piece
def load_labels(tile: Tile, y: Floats) -> None:
    for target in range(y.shape[1]):
        for lane in range(LANES):
            tile.labels[target, lane] = y[tile.samples[lane], target]
    for lane in range(LANES if len(tile.row_weights) else 0):
        tile.occupied[lane] *= tile.row_weights[tile.samples[lane]]
