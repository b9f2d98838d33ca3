"""The network: an immutable acyclic graph that is valid from the moment it exists."""

import functools
import struct
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.arrays import Ints
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError
from wann.files import PathLike
from wann.functions.activations import IDS, Activation
from wann.functions.local_rules import LocalRule
from wann.network import graph
from wann.network.addition import Addition
from wann.network.checks import checked_connections, checked_weights, finite_floats, strict_json
from wann.network.graph import BIAS
from wann.network.memory import Memory
from wann.network.numbering import by_id, numbered
from wann.network.parts import Parts

if TYPE_CHECKING:
    from wann.io.torch_module import RecurrentModule, SparseModule

MAX_NEURONS = 1_000_000
_PAIR = struct.Struct("ii")


class Network(Parts):
    """A graph of neurons that cannot be altered, and is always valid.

    Neurons are numbered from 0: first the inputs, then the outputs, then the hidden ones. The
    `with_` methods return changed copies. All of them keep the preprocessing, and those that change
    what the network computes drop the rest of the metadata.

    Args:
        num_inputs, num_outputs: how many there are.
        connections: (source, target) pairs. A source of `BIAS` (-1) is the constant 1.
        activations: for each output, then for each hidden neuron, a built-in one's name or a
            `wann.activation`. By default there are no hidden neurons and the outputs are linear.
        weights: one per connection, or None for a bare topology.
        metadata: JSON values that are saved with the network and say where it came from.
        delayed: for each connection, whether it carries its source's value of the step before,
            which is 0 at an episode's start.
        plasticity: for each connection (rate, A, B, C, D). After each step of an episode its weight
            gains rate (A pre post + B pre + C post + D).
        plastic_rule: a `wann.local_rule` in place of that bracket. `plasticity` is then the rates.

    >>> import wann
    >>> net = wann.Network(2, 1, [[0, 3], [1, 3], [3, 2]], ["linear", "relu"], [1, -2, 3])
    >>> net.with_connection(wann.BIAS, 2, weight=0.5)
    <Network: 2 inputs, 1 hidden, 1 outputs, 4 connections, with weights>
    """

    __slots__ = ()

    def __init__(
        self,
        num_inputs: int,
        num_outputs: int,
        connections: ArrayLike = (),
        activations: Sequence[str | Activation] | None = None,
        weights: ArrayLike | None = None,
        metadata: Mapping[str, Any] | None = None,
        delayed: ArrayLike | None = None,
        plasticity: ArrayLike | None = None,
        plastic_rule: str | LocalRule | None = None,
    ) -> None:
        if num_inputs < 1 or num_outputs < 1:
            raise InputError(f"a network cannot have {num_inputs} inputs and {num_outputs} outputs")
        num_neurons = num_inputs + (num_outputs if activations is None else len(activations))
        if num_neurons > MAX_NEURONS:
            raise InputError(f"{num_neurons:,} neurons are over the limit of {MAX_NEURONS:,}")
        names = ["linear"] * num_outputs if activations is None else activations
        if len(names) < num_outputs:
            raise InputError(f"{num_outputs} outputs need an activation each, not {len(names)}")
        self._memory = None
        if delayed is not None or plasticity is not None or plastic_rule:
            count = len(np.asarray(connections, object))
            self._memory = Memory.checked(count, delayed, plasticity, plastic_rule)
        is_delayed = self._memory.delayed if self._memory else None
        pairs = checked_connections(connections, num_inputs, num_outputs, num_neurons, is_delayed)
        self._sizes = (int(num_inputs), int(num_outputs))
        self._connections = pairs.tobytes()
        self._activations, self._own = numbered(names)
        self._weights = checked_weights(weights, len(pairs))
        self._encoding = None
        self._take_metadata(metadata or {})

    @classmethod
    def load(
        cls, path: PathLike, num_inputs: int | None = None, num_outputs: int | None = None
    ) -> "Network":
        """Read our JSON, Rieke's JSON or a WANN `.out` file.

        A `.out` file does not state its sizes. They are inferred, unless they are given here.
        """
        from wann.io.networks import load_network

        return load_network(Path(path), num_inputs, num_outputs)

    def save(self, path: PathLike) -> None:
        """Write it as JSON, with its preprocessing and metadata."""
        from wann.io.networks import save_network

        save_network(self, Path(path))

    def to_torch(
        self, shared_weight: float | None = None, preprocess: bool = False
    ) -> "SparseModule | RecurrentModule":
        """A module whose parameter is a weight per connection. It can `preprocess` raw rows."""
        from wann.io.torch_module import RecurrentModule, SparseModule

        if self.has_memory:
            return RecurrentModule(self, shared_weight, preprocess)
        return SparseModule(self, shared_weight, preprocess)

    def with_plasticity(self, plasticity: ArrayLike | None, rule: Any = None) -> Self:
        """Replace the plasticity and its rule, which are as the constructor takes them."""
        edited = self._edited(self._connections, self._activations, self._weights)
        edited._memory = Memory.checked(self.num_connections, self.delayed, plasticity, rule)
        return edited

    def with_metadata(self, metadata: Mapping[str, Any]) -> Self:
        """Replace the metadata."""
        edited = self._edited(self._connections, self._activations, self._weights)
        edited._take_metadata(metadata)
        return edited

    def with_preprocessing(self, preprocessing: Preprocessing | None) -> Self:
        """Replace the encoding of the columns, or with None remove it."""
        if preprocessing is not None:
            preprocessing.check_sizes(*self._sizes)
        edited = self._edited(self._connections, self._activations, self._weights)
        edited._metadata = self._metadata
        edited._encoding = preprocessing.as_json if preprocessing else None
        return edited

    def with_weights(self, weights: ArrayLike | None) -> Self:
        """Replace all weights, or with None remove them."""
        checked = checked_weights(weights, self.num_connections)
        return self._edited(self._connections, self._activations, checked)

    def with_activation(self, neuron: int, activation: str | Activation) -> Self:
        """Change the activation of an output or a hidden neuron."""
        if not self.num_inputs <= neuron < self.num_neurons:
            raise InputError(f"neuron {neuron} is neither an output nor hidden")
        edited = self._edited(self._connections, self._activations, self._weights)
        edited._put_activation(neuron - self.num_inputs, activation)
        return edited

    def with_connection(self, source: int, target: int, weight: float = 0.0) -> Self | None:
        """Add a connection, or give None if it exists, would close a cycle or is out of place."""
        is_hidden = self.first_hidden <= source < self.num_neurons
        if not (is_hidden or BIAS <= source < self.num_inputs):
            return None
        if not self.num_inputs <= target < self.num_neurons:
            return None
        pair = _PAIR.pack(source, target)
        if pair in self._connections and _holds(self.instant_connections, source, target):
            return None
        may_close = is_hidden and target >= self.first_hidden
        if may_close and graph.reaches(self.instant_connections, self.num_neurons, target, source):
            return None
        return self._edited(self._connections + pair, self._activations, self._and_weight(weight))

    def with_delayed_connection(self, source: int, target: int, weight: float = 0.0) -> Self | None:
        """Add a delayed connection, or give None if it exists or is out of place."""
        if not (0 <= source < self.num_neurons and self.num_inputs <= target < self.num_neurons):
            return None
        if _holds(self.connections[self.delayed], source, target):
            return None
        pairs = self._connections + _PAIR.pack(source, target)
        edited = self._edited(pairs, self._activations, self._and_weight(weight))
        flags = np.append(self.delayed, True)
        edited._memory = Memory.checked(len(flags), flags, edited.plasticity, self.plastic_rule)
        return edited

    def with_split(
        self, connection: int, activation: str | Activation, weight: float = 0.0
    ) -> Self:
        """Put a new neuron on a connection, whose weight and memory stay with the first half."""
        old, new = self._connections, self.num_neurons
        at = _PAIR.size * range(self.num_connections)[connection]
        source, target = _PAIR.unpack_from(old, at)
        halves = _PAIR.pack(source, new), _PAIR.pack(new, target)
        connections = b"".join([old[:at], halves[0], old[at + _PAIR.size :], halves[1]])
        edited = self._edited(connections, self._activations, self._and_weight(weight))
        edited._put_activation(len(self._activations), activation)
        return edited

    def with_biases(self) -> Self:
        """Give a bias to each neuron that lacks one: of 0, if the network has weights."""
        sources, targets = self.connections.T
        neurons = np.arange(self.num_inputs, self.num_neurons)
        lacking = np.setdiff1d(neurons, targets[sources == BIAS])
        pairs = np.column_stack([np.full(len(lacking), BIAS), lacking]).astype(np.int32)
        weights = self._and_weight(*[0.0] * len(lacking))
        return self._edited(self._connections + pairs.tobytes(), self._activations, weights)

    def with_additions(self, additions: Iterable[Addition]) -> Self:
        """Take up hints. What enters a present neuron has weight 0, so no output changes."""
        pairs, names = [], list(self.activations)
        weights: list[float] = []
        for _, sources, targets, activation, incoming in additions:
            if activation is not None:
                neuron = self.num_inputs + len(names)
                names.append(activation)
                pairs += [(source, neuron) for source in sources]
                weights += incoming or [0.0] * len(sources)
                sources = (neuron,)
            pairs += [(sources[0], target) for target in targets]
            weights += [0.0] * len(targets)
        connections = np.concatenate([self.connections, np.array(pairs, np.int32).reshape(-1, 2)])
        all_weights = None if self.weights is None else np.append(self.weights, weights)
        flags = np.append(self.delayed, [False] * len(pairs)) if self._memory else None
        grown = type(self)(*self._sizes, connections, names, all_weights, delayed=flags)
        grown._memory = self._memory and self._memory.grown_to(len(connections))
        grown._encoding = self._encoding
        return grown

    def without_connections(self, indices: ArrayLike) -> Self:
        """Remove the connections at these places in `connections`."""
        dropped = np.asarray(indices, np.int64)
        weights = None if self.weights is None else np.delete(self.weights, dropped).tobytes()
        pairs = np.delete(self.connections, dropped, axis=0)
        edited = self._edited(pairs.tobytes(), self._activations, weights)
        if memory := self._memory:
            edited._memory = Memory.of(np.delete(memory.table, dropped, axis=0), memory.rule)
        return edited

    def without_dead_parts(self) -> Self:
        """The same function, without the hidden neurons that reach no output or are always 0."""
        is_fed, is_heard = np.zeros((2, self.num_neurons + 1), bool)
        is_fed[: self.num_inputs] = is_fed[BIAS] = True
        is_fed[self.num_inputs : -1] = _is_active_at_zero(self._own)[self.activation_ids]
        is_heard[self.num_inputs : self.first_hidden] = True
        is_fed = graph.downstream(self.connections, is_fed)
        is_alive = is_fed & graph.downstream(self.connections[:, ::-1], is_heard)
        is_alive[: self.first_hidden] = is_alive[BIAS] = True
        kept = self.without_connections(np.flatnonzero(~is_alive[self.connections].all(axis=1)))
        numbers = np.append(np.cumsum(is_alive[:-1]) - 1, BIAS).astype(np.int32)
        activations = self.activation_ids[is_alive[self.num_inputs : -1]]
        pairs = numbers[kept.connections]
        pruned = kept._edited(pairs.tobytes(), activations.tobytes(), kept._weights)
        pruned._metadata = self._metadata
        if self._own:
            pruned._activations, pruned._own = numbered(pruned.activations)
        return pruned

    @property
    def used_inputs(self) -> Ints:
        """The inputs that reach an output."""
        sources = self.without_dead_parts().connections[:, 0]
        return np.unique(sources[(sources >= 0) & (sources < self.num_inputs)])

    def layers(self, path_length: int) -> Ints:
        """Each neuron's layer, counted back from the outputs, with a last entry for BIAS."""
        backwards = self.connections[self.connections[:, 0] != BIAS, ::-1]
        layer = path_length - graph.depths(backwards, self.num_neurons + 1)
        layer[: self.num_inputs] = layer[BIAS] = 0
        if (np.diff(layer[self.connections]) != 1).any():
            raise InputError(f"path_length is {path_length}, but the network has other paths")
        return layer

    def _put_activation(self, index: int, activation: str | Activation) -> None:
        """In a new copy. The index may be one past the end."""
        if not self._own and isinstance(activation, str) and activation in IDS:
            ids = self._activations
            self._activations = ids[:index] + bytes([IDS[activation]]) + ids[index + 1 :]
        else:
            old = self.activations
            self._activations, self._own = numbered([*old[:index], activation, *old[index + 1 :]])

    def _take_metadata(self, metadata: Mapping[str, Any]) -> None:
        rest = dict(metadata)
        if rest.get("preprocessing") is not None:
            self._encoding = strict_json(rest.pop("preprocessing"))
        self._metadata = strict_json(rest)

    def _and_weight(self, *weights: float) -> bytes | None:
        if self._weights is None:
            return None
        return self._weights + finite_floats(weights).tobytes()

    def _edited(self, connections: bytes, activations: bytes, weights: bytes | None) -> Self:
        """Skips the constructor's checks, which cost more than scoring a network can."""
        edited = object.__new__(type(self))
        edited._connections, edited._activations, edited._weights = (
            connections,
            activations,
            weights,
        )
        edited._sizes, edited._own, edited._encoding = self._sizes, self._own, self._encoding
        edited._memory = self._memory and self._memory.grown_to(len(connections) // 8)
        edited._metadata = "{}"
        return edited


def _holds(connections: Ints, source: int, target: int) -> bool:
    return bool((connections == (source, target)).all(axis=1).any())


@functools.lru_cache(maxsize=8)
def _is_active_at_zero(own: tuple[Activation, ...]) -> NDArray[np.bool_]:
    """By id."""
    is_active = np.zeros(256, bool)
    for number, function in by_id(own).items():
        is_active[number] = not function.is_zero_at_zero
    return is_active
