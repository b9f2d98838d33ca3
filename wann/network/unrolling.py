"""One step of a network with memory, as a network without: what it remembers are further inputs."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from wann.arrays import Floats, Indices
from wann.functions.formula import Formula
from wann.functions.plasticity import COEFFICIENTS, weight_change
from wann.network.memory import Memory
from wann.network.network import Network
from wann.network.plan import plan_of


class Unrolled(NamedTuple):
    """It is the same for networks that differ only in their weights and coefficients."""

    network: Network
    """With the same connections in the same order."""
    remembered: tuple[int, ...]
    """For each further input, the neuron whose value it takes after a step."""
    plastic: tuple[int, ...]
    """The places of the plastic connections."""
    change: Formula

    @property
    def state_size(self) -> int:
        return len(self.remembered) + len(self.plastic)


def unrolled(network: Network) -> Unrolled:
    return _unrolled(*_wiring_of(network))


def _wiring_of(network: Network) -> tuple[Any, ...]:
    sizes, connections, ids, _, own, memory, *_ = network.__getstate__()
    kinds = None if memory is None else Memory((memory.table[:, :2] != 0).tobytes(), memory.rule)
    return sizes, connections, ids, own, kinds


@functools.lru_cache(maxsize=256)
def _unrolled(
    sizes: Any, connections: bytes, ids: bytes, own: Any, kinds: Memory | None
) -> Unrolled:
    pairs = np.frombuffer(connections, np.int32).reshape(-1, 2)
    flags = np.frombuffer(kinds.rows if kinds else bytes(2 * len(pairs)), bool)
    delayed, plastic = flags.reshape(-1, 2).T
    remembered, places = np.unique(pairs[delayed, 0], return_inverse=True)

    def renumbered(neurons: Any) -> Any:
        return (neurons + len(remembered) * (neurons >= sizes[0])).astype(np.int32)

    pairs = renumbered(pairs)
    pairs[delayed, 0] = sizes[0] + places
    step, wider = object.__new__(Network), (sizes[0] + len(remembered), sizes[1])
    step.__setstate__((wider, pairs.tobytes(), ids, None, own, None, "{}", None))
    places_of_plastic = tuple(np.flatnonzero(plastic).tolist())
    change = weight_change(kinds.rule if kinds else None)
    return Unrolled(step, tuple(renumbered(remembered).tolist()), places_of_plastic, change)


def parameters_of(network: Network, weights: Floats, scales: Floats) -> Floats:
    """Per scale: the weights at an episode's start, and each plastic connection's coefficients."""
    scaled, memory = scales[:, None] * weights, network.__getstate__()[5]
    if memory is None:
        return scaled
    coefficients = memory.table[memory.table[:, 1] != 0, 1:].ravel()
    return np.hstack([scaled, np.broadcast_to(coefficients, (len(scales), len(coefficients)))])


def by_wiring(networks: Sequence[Network]) -> dict[Unrolled, list[int]]:
    """The places of the networks that can run side by side."""
    groups = defaultdict(list)
    for place, network in enumerate(networks):
        groups[_wiring_of(network)].append(place)
    return {_unrolled(*wiring): places for wiring, places in groups.items()}


class Arrays(Protocol):
    """What a step needs of torch or ONNX, beside + and *. Arrays have a row per episode."""

    def columns(self, x: Any, places: Sequence[int]) -> Any: ...
    def joined(self, arrays: Sequence[Any]) -> Any: ...
    def with_ones(self, x: Any) -> Any:
        """As its first column."""

    def summed(self, x: Any, groups: Indices, count: int) -> Any:
        """A column for each of `count` groups of columns."""

    def formula(self, formula: Formula, *inputs: Any) -> Any: ...


class Step:
    """The readable definition. A state starts as zeros, and holds the remembered values and then
    how far each plastic weight has moved."""

    def __init__(self, wiring: Unrolled) -> None:
        self.wiring, self._plan = wiring, plan_of(wiring.network)

    def __call__(self, arrays: Arrays, x: Any, state: Any, parameters: Any) -> tuple[Any, Any]:
        """The outputs, and the next state."""
        network, remembered, plastic, change = self.wiring
        stages, outputs, column_of = self._plan
        sources, targets = column_of[network.connections].T
        count, places = network.num_connections, list(plastic)
        moved = arrays.columns(state, range(len(remembered), self.wiring.state_size))
        weights = arrays.columns(parameters, range(count))
        weights = weights + arrays.summed(moved, np.array(places, int), count)

        values = arrays.with_ones(arrays.joined([x, arrays.columns(state, range(len(remembered)))]))
        for stage in stages:
            own = stage.connections.tolist()
            terms = arrays.columns(values, sources[own].tolist()) * arrays.columns(weights, own)
            sums = arrays.summed(terms, stage.entries % len(stage.neurons), len(stage.neurons))
            values = arrays.joined([values, arrays.formula(stage.activation.formula, sums)])

        if plastic:
            ends = (arrays.columns(values, own[places].tolist()) for own in (sources, targets))
            width, end = len(COEFFICIENTS), count + len(COEFFICIENTS) * len(plastic)
            each = (
                arrays.columns(parameters, range(count + at, end, width)) for at in range(width)
            )
            moved = moved + arrays.formula(change, *ends, arrays.columns(weights, places), *each)
        kept = arrays.columns(values, column_of[list(remembered)].tolist())
        return arrays.columns(values, outputs.tolist()), arrays.joined([kept, moved])
