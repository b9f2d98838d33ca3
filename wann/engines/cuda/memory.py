"""What the kernels find on the device. Every array is flat."""

from typing import NamedTuple

from wann.engines.cuda.compiling import LANES, Array, view
from wann.engines.passes.lanes import Rows
from wann.engines.passes.losses import LossKind


class Tiles(NamedTuple):
    """Rows in the order of their use, laid out so that a block reads them side by side."""

    inputs: Array
    """Tiles x (the constant, then the inputs) x lanes."""
    labels: Array
    """Tiles x the labels' columns x lanes."""
    weights: Array
    """Tiles x lanes: each sample's weight, and 0 where there is none."""
    input_rows: int
    label_rows: int
    kind: LossKind


class Scratch(NamedTuple):
    """Global memory for the tables of the networks that do not fit in shared memory."""

    floats: Array
    first: Array
    """Per network, and one more. A network that fits has no floats here."""


@view
def workspace(scratch: Scratch, network: int, shared: Array) -> Array:
    start, end = scratch.first[network], scratch.first[network + 1]
    return shared if start == end else scratch.floats[start:end]


@view
def lane_of(tables: Array, first_row: int, num_rows: int, lane: int) -> Rows:
    return tables[first_row * LANES + lane : (first_row + num_rows) * LANES : LANES]


@view
def lane_in_block(tables: Array, block: int, num_blocks: int, lane: int) -> Rows:
    """Where every block has a table of the same height."""
    size = len(tables) // num_blocks
    return tables[block * size + lane : (block + 1) * size : LANES]
