"""How neurons scan a signal or an image, and how their values are read.

The inputs lie on a grid of rows x columns x channels, where a signal's steps are the rows. A
channel and a scanning neuron each have a *map*, which is a value at every position. Each *level*
has half the rows and columns of the one before, rounded up, and all beyond a map's edge is 0.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Ints
from wann.errors import InputError
from wann.network.graph import BIAS

POOLS: tuple[Any, ...] = None, "mean", "max"
NO_POOL, MEAN, MAX = range(3)
POOL, LEVEL, ROW, COLUMN = range(4)
"""A tap's entries in the column `tap`."""
NO_TAP = NO_POOL, 0, 0, 0
Shape = tuple[int, int, int]
NO_SCANNING = "this is not for a network that scans a signal or an image"


class Tap(NamedTuple):
    """Where a connection reads the map of a channel or of a scanning neuron.

    Args:
        pool: whether the map is brought down to the level by the "mean" or the "max" of each pair.
        level: a position there stands for 2 ** level steps, or pixels a side.
        row, column: for a scanning target, how far the position lies before the target's own, and
            to its left. For any other target, the position itself.

    >>> import wann
    >>> wann.Tap("max", level=3, row=1)
    Tap(pool='max', level=3, row=1, column=0)
    """

    pool: Literal["mean", "max"] = "mean"
    level: int = 0
    row: int = 0
    column: int = 0

    @property
    def as_entries(self) -> tuple[int, int, int, int]:
        return POOLS.index(self.pool), *self[1:]


class Scanning(NamedTuple):
    """What makes a network scan. The inputs 0 to channels - 1 then also stand for the channels.

    Args:
        shape: the inputs as (rows, columns, channels). A signal has a row for each step, and one
            column.
        levels: for each output and hidden neuron, the level at which it scans, or None.
        taps: for each connection, a `Tap` if it reads a map, and otherwise None.

    >>> import wann
    >>> taps = [wann.Tap(row=0), wann.Tap(row=1), wann.Tap("max", level=2)]
    >>> scanning = wann.Scanning((4, 1, 1), [None, 0], taps)
    >>> links, names = [[0, 5], [0, 5], [5, 4]], ["linear", "relu"]
    >>> steepest_rise = wann.Network(4, 1, links, names, [1, -1, 1], scanning=scanning)
    >>> wann.predict(steepest_rise, [[0, 1, 4, 5]])
    array([[3.]], dtype=float32)
    """

    shape: Shape
    levels: Sequence[int | None]
    taps: Sequence[Tap | None]


def size_at(shape: Shape, level: Any) -> tuple[Any, Any]:
    """The rows and columns of a map."""
    return ((shape[0] - 1) >> level) + 1, ((shape[1] - 1) >> level) + 1


def top_level(shape: Shape) -> int:
    """The first that has a single position."""
    return (max(shape[:2]) - 1).bit_length()


def as_columns(scanning: Scanning, num_computed: int, num_connections: int) -> tuple[Any, Ints]:
    """The columns `scan` and `tap`. The first holds 1 + the level, or 0."""
    shape, levels, taps = scanning
    if len(shape) != 3 or min(shape) < 1:
        raise InputError(f"the shape {shape} is not (rows, columns, channels)")
    if len(levels) != num_computed or len(taps) != num_connections:
        raise InputError(
            f"scanning needs {num_computed} levels and {num_connections} taps, which may be None"
        )
    if not set(levels) <= {None, *range(top_level(shape) + 1)}:
        raise InputError(f"a neuron's level must be None, or from 0 to {top_level(shape)}")
    try:
        entries = [NO_TAP if tap is None else Tap(*tap).as_entries for tap in taps]
        table = np.array(entries, np.int64).reshape(-1, 4)
    except (TypeError, ValueError, OverflowError):
        raise InputError("a tap is ('mean' or 'max', level, row, column)") from None
    scans = np.array([0 if level is None else level + 1 for level in levels], np.uint8)
    return scans, table.clip(-(2**30), 2**30).astype(np.int32)


def levels_of(scans: NDArray[np.uint8], num_inputs: int) -> Ints:
    return np.concatenate([np.zeros(num_inputs), scans - 1.0, [-1]]).astype(np.int32)


def require_valid(
    shape: Shape, sizes: tuple[int, int], pairs: Ints, scans: NDArray[np.uint8], taps: Ints
) -> None:
    """`sizes` are the numbers of inputs and outputs."""
    num_inputs, num_outputs = sizes
    if np.prod(shape) != num_inputs:
        raise InputError(f"the shape {shape} does not hold {num_inputs} inputs")
    if scans[:num_outputs].any():
        raise InputError("an output cannot scan")

    def refuse(faulty: NDArray[np.bool_], reason: str) -> None:
        if faulty.any():
            raise InputError(f"connection {pairs[faulty.argmax()].tolist()} {reason}")

    sources, (pool, level, row, column) = pairs[:, 0], taps.T
    of_source, of_target = levels_of(scans, num_inputs)[pairs.T]
    is_tap, is_input, is_moving = pool != NO_POOL, sources < num_inputs, of_target >= 0
    needs_tap = (sources != BIAS) & (is_moving | (~is_input & (of_source >= 0)))
    refuse(needs_tap & ~is_tap, "joins a scanning neuron, and needs a tap")
    is_no_map = (of_source < 0) | (is_input & (sources >= shape[2]))
    refuse(is_tap & is_no_map, "has a tap, but starts at no channel or scanning neuron")
    refuse(is_tap & ((level < of_source) | (level > top_level(shape))), "has a tap at no level")
    refuse(is_tap & is_moving & (level != of_target), "has a tap that is not at its target's level")
    rows, columns = size_at(shape, level)
    is_outside = (row < 0) | (row >= rows) | (abs(column) >= columns) | (~is_moving & (column < 0))
    refuse(is_outside, "has a tap outside the map")
    is_first = np.zeros(len(pairs), bool)
    is_first[np.unique(identities(shape, pairs, scans, taps), axis=0, return_index=True)[1]] = True
    refuse(~is_first, "is listed twice")


def identities(shape: Shape, pairs: Ints, scans: NDArray[np.uint8], taps: Ints) -> Ints:
    """A line for each connection, which is the same for two that read the same value."""
    lines, num_inputs = np.column_stack([pairs, taps]), int(np.prod(shape))
    sources = pairs[:, 0]
    is_whole = (taps[:, POOL] != NO_POOL) & (
        taps[:, LEVEL] == levels_of(scans, num_inputs)[sources]
    )
    lines[is_whole, 2 + POOL] = MEAN
    is_pixel = (taps[:, POOL] == NO_POOL) & (sources >= 0) & (sources < num_inputs)
    lines[is_pixel, 2 + POOL] = MEAN
    lines[is_pixel, 2 + ROW], lines[is_pixel, 2 + COLUMN], lines[is_pixel, 0] = np.unravel_index(
        sources[is_pixel], shape
    )
    return lines
