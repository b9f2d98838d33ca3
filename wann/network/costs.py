"""The work and the memory that a network takes on a device."""

import itertools
from collections import defaultdict

import numpy as np

from wann.arrays import Indices
from wann.network.network import Network
from wann.network.streaming import SUM_BYTES, VALUE_BYTES, stream_of
from wann.network.taps import Shape, size_at


def multiply_adds(network: Network) -> int:
    """For one case. Pooling is not counted."""
    if not (shape := network.attributes.shape):
        return network.num_connections
    return int(positions_of(network, shape).sum())


def positions_of(network: Network, shape: Shape) -> Indices:
    """Per connection, at how many its target is computed."""
    levels = network.levels[network.targets].astype(np.int64)
    rows, columns = size_at(shape, levels.clip(0))
    return np.where(levels < 0, 1, rows * columns)


def working_bytes(network: Network, hop: int | None = None) -> int:
    """What an integer header keeps, for all the windows that overlap at that hop."""
    if not (shape := network.attributes.shape):
        return VALUE_BYTES * (len(network.neuron_columns) + len(network.used_inputs))
    return stream_of(network, shape).state_layout(hop)[1]


def memory_users(network: Network, shape: Shape) -> list[tuple[Indices, int]]:
    """Sets of connections, each with about the bytes that would be freed without it."""
    stream, users = stream_of(network, shape), []
    taps = defaultdict(list)
    for each in stream.filters:
        for slot, connection in zip(each.slots.tolist(), each.connections.tolist(), strict=True):
            if slot:
                number, row, _ = stream.taps[slot]
                taps[number].append((row, connection))
    cells = itertools.count(1)
    for number, pool in enumerate(stream.pools):
        sums, width = SUM_BYTES * pool.needs_sums, stream.columns_of(pool)
        rows, connections = np.array(taps[number], np.int64).reshape(-1, 2).T
        for row in np.unique(rows).tolist():
            needed = rows[rows < row].max(initial=-1) + 1
            size = VALUE_BYTES * (pool.depth - needed) * (width + pool.beside)
            users.append((connections[rows >= row], int(size + sums * width * (not needed))))
        for cell in itertools.islice(cells, len(pool.cells)):
            users.append((np.flatnonzero(stream.slots == cell), VALUE_BYTES + sums))
    return users
