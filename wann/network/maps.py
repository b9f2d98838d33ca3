"""The cells of a `Streamed` for many cases at once, in floating point or in whole numbers."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

Array = Any
Reader = Callable[[int], Array]
"""Gives what a slot holds at each position of each case, as one line."""


def cells_of(
    channels: Sequence[Array],
    sizes: Sequence[tuple[int, int]],
    pools: Sequence[Any],
    taps: Mapping[int, tuple[int, int, int]],
    compute: Callable[[int, Reader], Array],
    count: int,
) -> list[Array]:
    """A channel is `count` cases x rows x columns. `compute` gives a filter's values as a line."""
    maps = list(channels)

    @functools.cache
    def pooled(number: int) -> Array:
        source, is_max, _, down, across, *_ = pools[number]
        return _pooled(maps[source], is_max, down, across)

    def read(size: tuple[int, int], slot: int) -> Array:
        if not slot:
            return np.ones(count * size[0] * size[1])
        number, row, column = taps[slot]
        padded = np.pad(pooled(number), [(0, 0), (row, 0), (max(0, column), max(0, -column))])
        return padded[:, : size[0], max(0, -column) :][..., : size[1]].ravel()

    for number, size in enumerate(sizes):
        maps.append(compute(number, functools.partial(read, size)).reshape(count, *size))
    return [pooled(at)[:, row, column] for at, pool in enumerate(pools) for row, column in pool[-1]]


def _pooled(values: Array, is_max: bool, down: int, across: int) -> Array:
    count, rows, columns = values.shape
    padded = np.pad(values, [(0, 0), (0, -rows % 2**down), (0, -columns % 2**across)])
    blocks = padded.reshape(count, -1, 2**down, padded.shape[2] >> across, 2**across)
    if is_max:
        return blocks.max(axis=(2, 4))
    sums, size = blocks.sum(axis=(2, 4)), 2 ** (down + across)
    return (sums + size // 2) // size if values.dtype.kind == "i" else sums / size
