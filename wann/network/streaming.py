"""A scanning network as a device computes it: a row of the inputs at a time, keeping few rows.

Each map has a ring of its latest rows. What ordinary neurons read of the maps is gathered in
*cells*, which are the inputs of an ordinary network.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wann.arrays import Indices
from wann.network import graph
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.taps import MAX, NO_POOL, Shape, identities, size_at


class Ring(NamedTuple):
    """The rows of a map at some level that taps still need."""

    source: int
    """A place in `Stream.sources`."""
    pool: int
    level: int
    depth: int


class Cell(NamedTuple):
    source: int
    pool: int
    level: int
    row: int
    column: int


class RingTap(NamedTuple):
    connection: int
    ring: int
    row: int
    column: int


class Source(NamedTuple):
    """A channel or a scanning neuron."""

    neuron: int
    level: int
    taps: list[RingTap]
    bias: int | None
    """Its connection."""


class Stream(NamedTuple):
    shape: Shape
    sources: list[Source]
    """The channels in use, and then the neurons in the order of computing."""
    rings: list[Ring]
    cells: list[Cell]
    """Both are sorted by source."""
    rest: Network
    """The ordinary neurons. With no cell, it has one input all the same."""

    @property
    def num_values(self) -> int:
        """Those that are kept between rows, and the ordinary neurons'."""
        in_rings = sum(ring.depth * size_at(self.shape, ring.level)[1] for ring in self.rings)
        return int(in_rings + len(self.cells) + self.rest.num_neurons - self.rest.num_inputs)

    def halvings(self, pooled: Ring | Cell) -> tuple[int, int]:
        """How often its source's rows and columns are halved. A side of 1 is not."""
        level = self.sources[pooled.source].level
        rows, columns = (
            min(pooled.level - level, (side - 1).bit_length())
            for side in size_at(self.shape, level)
        )
        return rows, columns

    def is_partial(self, cell: Cell) -> bool:
        """Whether it reaches beyond the map's edge, where the values are 0."""
        sides = size_at(self.shape, self.sources[cell.source].level)
        each = zip(cell[3:], self.halvings(cell), sides, strict=True)
        return any((place + 1) << times > side for place, times, side in each)

    def factor(self, pooled: Ring | Cell) -> float:
        """From a pool's sum or maximum to its value."""
        return 1.0 if pooled.pool == MAX else 0.5 ** sum(self.halvings(pooled))


def stream_of(network: Network, shape: Shape) -> Stream:
    """A network that does not scan is all cells."""
    first, levels = network.num_inputs, network.levels
    columns = network.neuron_columns["scan"], network.connection_columns["tap"]
    lines = identities(shape, network.connections, *columns)
    is_tap, is_moving = lines[:, 2] != NO_POOL, levels[network.targets] >= 0
    depths = graph.depths(network.connections, network.num_neurons)
    scanning = first + np.flatnonzero(levels[first:-1] >= 0)
    channels = np.unique(lines[is_tap & (lines[:, 0] < first), 0])
    order = [*channels.tolist(), *scanning[depths[scanning].argsort(kind="stable")].tolist()]
    place_of = {neuron: place for place, neuron in enumerate(order)}

    reach: dict[tuple[int, int, int], int] = defaultdict(int)
    for source, _, pool, level, row, _ in lines[is_tap & is_moving].tolist():
        key = place_of[source], pool, level
        reach[key] = max(reach[key], row + 1)
    ring_of = {key: place for place, key in enumerate(sorted(reach))}
    taps, biases = defaultdict(list), {}
    for connection in np.flatnonzero(is_moving).tolist():
        source, target, pool, level, row, column = lines[connection].tolist()
        if source == BIAS:
            biases[target] = connection
        else:
            taps[target].append(
                RingTap(connection, ring_of[place_of[source], pool, level], row, column)
            )

    read = [Cell(place_of[line[0]], *line[2:]) for line in lines[is_tap & ~is_moving].tolist()]
    cell_of = {cell: place for place, cell in enumerate(sorted(set(read)))}
    ordinary, width = first + np.flatnonzero(levels[first:-1] < 0), max(1, len(cell_of))
    number = np.full(network.num_neurons + 1, BIAS)
    number[ordinary] = width + np.arange(len(ordinary))
    pairs = number[network.connections]
    pairs[is_tap & ~is_moving, 0] = [cell_of[cell] for cell in read]
    rest = Network(
        width,
        network.num_outputs,
        pairs[~is_moving],
        list(map(network.activation_of, ordinary.tolist())),
        None if network.weights is None else network.weights[~is_moving],
    )
    sources = [
        Source(n, int(levels[n]), sorted(taps[n], key=lambda tap: tap[1:]), biases.get(n))
        for n in order
    ]
    return Stream(shape, sources, [Ring(*key, reach[key]) for key in ring_of], list(cell_of), rest)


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


def working_values(network: Network) -> int:
    """The numbers that a device keeps for one case, beside the weights."""
    if not (shape := network.attributes.shape):
        return network.num_neurons - network.num_inputs + len(network.used_inputs)
    return stream_of(network, shape).num_values
