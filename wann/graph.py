"""Pure functions on connections: an array of (source, target) pairs."""

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Ints
from wann.errors import InputError

BIAS = -1
"""The source that stands for the constant 1."""


def depths(connections: Ints, num_neurons: int) -> Ints:
    """Each neuron's longest distance from a neuron without sources. Refuses a cycle."""
    depth = np.zeros(num_neurons, np.int32)
    sources, targets = connections[connections[:, 0] != BIAS].T
    while len(targets):
        waiting = np.zeros(num_neurons, bool)
        waiting[targets] = True
        depth += waiting
        unresolved = waiting[sources]
        if unresolved.all():
            cycle = " -> ".join(map(str, _find_cycle(sources, targets)))
            raise InputError(f"the connections form a cycle: {cycle}")
        sources, targets = sources[unresolved], targets[unresolved]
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


def downstream(connections: Ints, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked neurons, and all that they lead to. The last entry is the one of BIAS."""
    sources, targets = connections.T
    reached = marked.copy()
    while not reached[fed := targets[reached[sources]]].all():
        reached[fed] = True
    return reached
