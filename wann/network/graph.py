"""Pure functions on connections: an array of (source, target) pairs."""

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices, Ints
from wann.errors import InputError

BIAS = -1
"""The source that stands for the constant 1."""
MAX_DEPTH = 10_000


def depths(connections: Ints, num_neurons: int) -> Ints:
    """Each neuron's longest distance from a neuron without sources. Refuses a cycle."""
    pairs = connections[connections[:, 0] != BIAS]
    sources, targets = pairs[pairs[:, 0].argsort()].T
    fan_out = np.bincount(sources, minlength=num_neurons)
    waiting, ends = np.bincount(targets, minlength=num_neurons), fan_out.cumsum()
    depth, ready = np.zeros(num_neurons, np.int32), np.flatnonzero(waiting == 0)
    for level in range(MAX_DEPTH + 1):
        depth[ready], counts = level, fan_out[ready]
        fed = targets[np.repeat(ends[ready] - counts.cumsum(), counts) + np.arange(counts.sum())]
        np.subtract.at(waiting, fed, 1)
        if not len(ready := np.unique(fed[waiting[fed] == 0])):
            break
    else:
        raise InputError(f"a path is over the limit of {MAX_DEPTH:,} connections")
    if (is_stuck := waiting[sources] > 0).any():
        cycle = " -> ".join(map(str, _find_cycle(sources[is_stuck], targets[is_stuck])))
        raise InputError(f"the connections form a cycle: {cycle:.200}")
    return depth


def _find_cycle(sources: Ints, targets: Ints) -> list[int]:
    """A cycle of a graph in which every source is also a target."""
    source_of = dict(zip(targets.tolist(), sources.tolist(), strict=True))
    visited: dict[int, int] = {}
    neuron = int(targets[0])
    while neuron not in visited:
        visited[neuron] = len(visited)
        neuron = source_of[neuron]
    return [neuron, *reversed(list(visited)[visited[neuron] :])]


def reaches(connections: Ints, num_neurons: int, start: int, goal: int) -> bool:
    """Whether `goal` is `start` or lies downstream of it."""
    sources, targets = connections.T.astype(np.intp)
    # The spare last entry is the one that BIAS indexes.
    reached = np.zeros(num_neurons + 1, bool)
    reached[start] = True
    count = 0
    while not reached[goal]:
        downstream = targets[reached[sources]]
        if len(downstream) == count:
            return False
        reached[downstream] = True
        count = len(downstream)
    return True


def downstream(connections: Ints | Indices, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked neurons, and all that they lead to. The last entry is the one of BIAS."""
    sources, targets = connections.T
    reached = marked.copy()
    while not reached[fed := targets[reached[sources]]].all():
        reached[fed] = True
    return reached
