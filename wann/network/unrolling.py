"""One step of a network with memory, as a network without: what it remembers are further inputs."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from wann.arrays import Floats, Indices
from wann.functions.formula import Formula
from wann.functions.plasticity import COEFFICIENTS, weight_change
from wann.network.columns import Columns
from wann.network.network import Network
from wann.network.parts import Attributes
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
    """All but the weights and coefficients, in a form that can be hashed."""
    columns = network.connection_columns
    plastic = _plastic(network) if "plasticity" in columns else ()
    attributes = network.attributes._replace(encoding=None, metadata="{}")
    return (
        attributes,
        columns.changed(weight=None, plasticity=None),
        network.neuron_columns,
        plastic,
    )


def _plastic(network: Network) -> tuple[int, ...]:
    return tuple(np.flatnonzero(network.connection_columns["plasticity"][:, 0]).tolist())


@functools.lru_cache(maxsize=256)
def _unrolled(
    attributes: Attributes, connections: Columns, neurons: Columns, plastic: tuple[int, ...]
) -> Unrolled:
    delayed, num_inputs = connections["delayed"], attributes.num_inputs
    remembered, places = np.unique(connections["source"][delayed], return_inverse=True)

    def renumbered(numbers: Any) -> Any:
        return numbers + len(remembered) * (numbers >= num_inputs)

    sources, targets = renumbered(connections["source"]), renumbered(connections["target"])
    sources[delayed] = num_inputs + places
    step = Network.assembled(
        attributes._replace(num_inputs=num_inputs + len(remembered)),
        connections.changed(source=sources, target=targets, delayed=None),
        neurons,
    )
    change = weight_change(attributes.plastic_rule)
    return Unrolled(step, tuple(renumbered(remembered).tolist()), plastic, change)


def parameters_of(network: Network, weights: Floats, scales: Floats) -> Floats:
    """Per scale: the weights at an episode's start, and each plastic connection's coefficients."""
    scaled = scales[:, None] * weights
    if network.plasticity is None:
        return scaled
    coefficients = network.connection_columns["plasticity"][list(_plastic(network))].ravel()
    return np.hstack([scaled, np.broadcast_to(coefficients, (len(scales), len(coefficients)))])


def by_wiring(networks: Iterable[Network]) -> dict[Unrolled, dict[int, Network]]:
    """The networks that can run side by side, by their places."""
    groups: dict[Any, dict[int, Network]] = defaultdict(dict)
    for place, network in enumerate(networks):
        groups[_wiring_of(network)][place] = network
    return {_unrolled(*wiring): members for wiring, members in groups.items()}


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
            its_connections = stage.connections.tolist()
            terms = arrays.columns(values, sources[its_connections].tolist()) * arrays.columns(
                weights, its_connections
            )
            sums = arrays.summed(terms, stage.entries % len(stage.neurons), len(stage.neurons))
            values = arrays.joined([values, arrays.formula(stage.activation.formula, sums)])

        if plastic:
            ends = (arrays.columns(values, ends[places].tolist()) for ends in (sources, targets))
            width, end = len(COEFFICIENTS), count + len(COEFFICIENTS) * len(plastic)
            each = (
                arrays.columns(parameters, range(count + at, end, width)) for at in range(width)
            )
            moved = moved + arrays.formula(change, *ends, arrays.columns(weights, places), *each)
        kept = arrays.columns(values, column_of[list(remembered)].tolist())
        return arrays.columns(values, outputs.tolist()), arrays.joined([kept, moved])
