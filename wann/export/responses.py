"""What each scanning neuron responds to."""

from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Floats, Indices
from wann.export.program import Program
from wann.network.maps import Reader, cells_of
from wann.network.network import Network
from wann.network.streaming import Streamed

_STRONGEST_SHARE, _FEWEST, _MOST, _MOST_VALUES = 0.02, 8, 1000, 2**23


class Response(NamedTuple):
    pattern: Doubles
    """The mean of the inputs in its reach where it is highest: rows x columns x channels."""
    channels: set[int]
    """Those that it depends on."""
    cases: Indices
    """Those in which it is highest, with repeats."""


def responses_of(network: Network, x: Floats) -> dict[int, Response]:
    """For encoded cases, and a network without dead parts. On noise, a pattern is the filter."""
    program = Program.of(network)
    stream = program.stream
    assert stream
    each_case = network.num_inputs + sum(rows * columns for rows, columns in stream.sizes)
    chosen = np.arange(len(x))[:: 1 + len(x) * each_case // _MOST_VALUES]
    grid, found = x[chosen].reshape(-1, *stream.shape), {}
    fields = _fields(stream)[len(stream.channels) :]

    def compute(number: int, read: Reader) -> Doubles:
        values = program.filters[number].value(read)
        (low, high), channels = fields[number]
        count = int(np.clip(_STRONGEST_SHARE * len(values), _FEWEST, _MOST))
        count = min(count, max(1, _MOST_VALUES // (np.prod(high - low + 1) * stream.shape[2])))
        highest = np.argsort(-values, kind="stable")[:count]
        cases, *places = np.unravel_index(highest, (len(grid), *stream.sizes[number]))
        rows, columns = (
            (at[:, None] << stream.filters[number].level) + np.arange(first, last + 1)
            for at, first, last in zip(places, low, high, strict=True)
        )
        rows, columns, sides = rows[:, :, None], columns[:, None], stream.shape
        is_inside = (rows >= 0) & (rows < sides[0]) & (columns >= 0) & (columns < sides[1])
        patches = grid[cases[:, None, None], rows % sides[0], columns % sides[1]]
        pattern = (patches * is_inside[..., None]).mean(axis=0)
        found[stream.filters[number].neuron] = Response(pattern, channels, chosen[cases])
        return values

    channels = [grid[..., channel] for channel in stream.channels]
    with np.errstate(all="ignore"):
        cells_of(channels, stream.sizes, stream.pools, stream.taps, compute, len(grid))
    return found


def _fields(stream: Streamed) -> list[tuple[Indices, set[int]]]:
    """Per map: the first and last row and column that a position reaches, from its own first."""
    fields = [(np.zeros((2, 2), np.int64), {channel}) for channel in stream.channels]
    levels = [0] * len(fields) + [each.level for each in stream.filters]
    for each in stream.filters:
        corners, channels = [], set[int]()
        for number, row, column in map(stream.taps.__getitem__, filter(None, each.slots.tolist())):
            pool = stream.pools[number]
            (low, high), its_channels = fields[pool.source]
            pooled = (2 ** np.array([pool.down, pool.across]) - 1) << levels[pool.source]
            corners += list(
                np.array([low, high + pooled]) - (np.array([row, column]) << each.level)
            )
            channels |= its_channels
        reached, sides = np.array(corners or [[0, 0]]), np.array(stream.shape[:2]) - 1
        fields.append((np.array([reached.min(0), reached.max(0)]).clip(-sides, sides), channels))
    return fields
