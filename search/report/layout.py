"""Where a drawing puts each neuron: in columns from left to right, with few crossings."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from statistics import fmean

import numpy as np

from wann import Network
from wann.network import graph

Node = Hashable
Links = Iterable[tuple[Node, Node]]

_SWEEPS = 12


def columns_of(network: Network, most_per_column: int | None = None) -> dict[int, int]:
    """The column of each hidden neuron and output. Column 0 is the inputs'."""
    depth = graph.depths(network.instant_connections, network.num_neurons)
    sources_of = defaultdict(list)
    for source, target in network.instant_connections.tolist():
        sources_of[target].append(source)
    columns: dict[int, int] = {}
    filled: dict[int, int] = defaultdict(int)
    for neuron in sorted(range(network.first_hidden, network.num_neurons), key=depth.__getitem__):
        column = 1 + max((columns.get(source, 0) for source in sources_of[neuron]), default=0)
        while filled[column] == most_per_column:
            column += 1
        columns[neuron] = column
        filled[column] += 1
    last = 1 + max(columns.values(), default=0)
    return columns | dict.fromkeys(range(network.num_inputs, network.first_hidden), last)


def heights(
    columns: list[list[Node]], links: Links, sizes: dict[Node, float], is_first_fixed: bool
) -> tuple[dict[Node, float], float]:
    """Each node's distance from the top, and the whole height. The outputs keep their order.

    Column after column, nodes move toward the mean of their neighbours without overlapping.
    """
    neighbours = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    total = max(sum(sizes[node] for node in column) for column in columns)
    at = {
        node: total * (place + 0.5) / len(column)
        for column in columns
        for place, node in enumerate(column)
    }
    movable = [column for column in columns[is_first_fixed:-1] if column]
    for sweep in range(_SWEEPS):
        for column in movable[:: -1 if sweep % 2 else 1]:
            wish = {n: fmean([at[other] for other in neighbours[n]] or [at[n]]) for n in column}
            order = sorted(column, key=wish.__getitem__)
            spaced = _spaced([wish[n] for n in order], [sizes[n] for n in order], total)
            at |= zip(order, spaced, strict=True)
    return at, total


def _spaced(wishes: list[float], sizes: list[float], total: float) -> list[float]:
    """Near the wishes, in their order, and each in a space of its size."""
    packed = np.cumsum(sizes) - np.array(sizes) / 2
    slack = np.array(wishes) - packed
    rising = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return list(packed + rising.clip(0, max(0, total - sum(sizes))))
