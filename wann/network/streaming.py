"""A scanning network as a device computes it: a row of the inputs at a time, keeping few rows.

Its values lie in numbered slots. Slot 0 is the constant. Then come the *cells*, which are what the
ordinary neurons read of the maps, then those neurons, and last the rows that taps still need.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wann.arrays import Indices
from wann.network import graph
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.taps import MAX, NO_POOL, Shape, identities, size_at

VALUE_BYTES, SUM_BYTES, _COUNTERS_BYTES = 2, 4, 8


class Pool(NamedTuple):
    """A map at some level, with what is kept of it."""

    source: int
    """A place among the channels in use and then the scanning neurons."""
    is_max: bool
    level: int
    down: int
    across: int
    """How often the source's rows and columns are halved. A side of 1 is not."""
    depth: int
    """This many of its latest rows are kept for taps, with the newest first."""
    beside: int
    """Taps reach so far sideways, and as many zeros lie before and after each of those rows."""
    cells: list[tuple[int, int]]

    @property
    def needs_sums(self) -> bool:
        return not self.is_max and self.down + self.across > 0


class Filter(NamedTuple):
    """A scanning neuron. It reads slots that lie one further on for each column."""

    neuron: int
    level: int
    slots: Indices
    """Rising, for its first column."""
    connections: Indices


class Streamed(NamedTuple):
    shape: Shape
    channels: list[int]
    """Those in use."""
    filters: list[Filter]
    """In the order of computing, in which their levels never fall."""
    pools: list[Pool]
    """By source."""
    taps: dict[int, tuple[int, int, int]]
    """For each slot that a filter reads, its pool, row and column."""
    slots: Indices
    """Per connection, the one that it reads, or 0 if it reads no map."""
    rest: Network
    """The ordinary neurons, with the cells as inputs. Without a cell, it has one all the same."""
    num_slots: int

    @property
    def num_cells(self) -> int:
        return sum(len(pool.cells) for pool in self.pools)

    @property
    def num_sums(self) -> int:
        """Those of the means, which are gathered beside their slots."""
        return sum(
            len(pool.cells) + bool(pool.depth) * self.columns_of(pool)
            for pool in self.pools
            if pool.needs_sums
        )

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """Of each filter's map."""
        return [size_at(self.shape, each.level) for each in self.filters]

    def state_layout(self, hop: int | None, value_bytes: int = VALUE_BYTES) -> tuple[int, int]:
        """How many windows are computed side by side, or 0 if samples are kept, and the bytes."""
        positions, channels = self.shape[0] * self.shape[1], max(1, len(self.channels))
        values = self.num_slots + channels * self.shape[1]
        each = _COUNTERS_BYTES + value_bytes * values + SUM_BYTES * max(1, self.num_sums)
        count, with_samples = (
            -(-positions // (hop or positions)),
            positions * channels * value_bytes,
        )
        return (
            (count, count * each)
            if (count - 1) * each <= with_samples
            else (0, each + with_samples)
        )

    def columns_of(self, pool: Pool) -> int:
        return int(size_at(self.shape, pool.level)[1])


def stream_of(network: Network, shape: Shape) -> Streamed:
    """A network that does not scan is all cells."""
    first, levels = network.num_inputs, network.levels.tolist()
    columns = network.neuron_columns["scan"], network.connection_columns["tap"]
    lines = identities(shape, network.connections, *columns)
    is_tap, is_moving = lines[:, 2] != NO_POOL, network.levels[network.targets] >= 0
    depths = graph.depths(network.connections, network.num_neurons)
    computed = range(first, network.num_neurons)
    scanning = sorted((n for n in computed if levels[n] >= 0), key=lambda n: (levels[n], depths[n]))
    channels = np.unique(lines[is_tap & (lines[:, 0] < first), 0]).tolist()
    place_of = {neuron: place for place, neuron in enumerate(channels + scanning)}
    reads = defaultdict(list)
    for connection in np.flatnonzero(is_tap).tolist():
        source, _, kind, level, row, column = lines[connection].tolist()
        reads[place_of[source], kind == MAX, level].append((connection, row, column))

    pools, slots, taps, num_cells = [], np.zeros(len(lines), np.int64), {}, 0
    for (place, is_max, level), read in sorted(reads.items()):
        of_source = levels[(channels + scanning)[place]]
        sides = size_at(shape, of_source)
        down, across = (min(level - of_source, (side - 1).bit_length()) for side in sides)
        moving = [(row, column) for at, row, column in read if is_moving[at]]
        depth = max((row + 1 for row, _ in moving), default=0)
        beside = max((abs(column) for _, column in moving), default=0)
        cells = sorted({(row, column) for at, row, column in read if not is_moving[at]})
        pools.append(Pool(place, is_max, level, down, across, depth, beside, cells))
        slot_of = {cell: slot for slot, cell in enumerate(cells, 1 + num_cells)}
        for connection, row, column in read:
            slots[connection] = slot_of.get((row, column), 0)
        num_cells += len(cells)
    end = 1 + num_cells + len(computed) - len(scanning)
    for number, pool in enumerate(pools):
        pitch = size_at(shape, pool.level)[1] + pool.beside
        for connection, row, column in reads[pool[:3]]:
            if is_moving[connection]:
                slots[connection] = slot = end + pool.beside + row * pitch - column
                taps[slot] = number, row, column
        end += pool.beside + pool.depth * pitch

    filters = []
    for neuron in scanning:
        incoming = np.flatnonzero(network.targets == neuron)
        incoming = incoming[slots[incoming].argsort()]
        filters.append(Filter(neuron, levels[neuron], slots[incoming], incoming))
    rest = _ordinary_part(network, np.where(is_tap, slots - 1, BIAS), max(1, num_cells))
    return Streamed(shape, channels, filters, pools, taps, slots, rest, end)


def _ordinary_part(network: Network, cell_of: Indices, width: int) -> Network:
    """`cell_of` is per connection, and negative for one that reads none."""
    ordinary = network.num_inputs + np.flatnonzero(network.levels[network.num_inputs : -1] < 0)
    number = np.full(network.num_neurons + 1, BIAS)
    number[ordinary] = width + np.arange(len(ordinary))
    sources, targets = number[network.connections].T
    pairs = np.column_stack([np.where(cell_of >= 0, cell_of, sources), targets])
    return Network(
        width,
        network.num_outputs,
        pairs[targets != BIAS],
        list(map(network.activation_of, ordinary.tolist())),
        None if network.weights is None else network.weights[targets != BIAS],
    )
