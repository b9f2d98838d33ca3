"""What a network holds, and how that is read. `Network` adds making and changing one."""

import functools
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats, Ints
from wann.encoding.preprocessing import Preprocessing
from wann.errors import blaming
from wann.functions.activations import FIRST_OWN, NAMES, Activation
from wann.functions.local_rules import LocalRule
from wann.network.memory import Memory


class Parts:
    # The arrays are kept as bytes, which cannot be altered, hash quickly and pickle cheaply.
    __slots__ = (
        "_activations",
        "_connections",
        "_encoding",
        "_memory",
        "_metadata",
        "_own",
        "_sizes",
        "_weights",
    )

    _sizes: tuple[int, int]
    _connections: bytes
    _activations: bytes
    _weights: bytes | None
    _own: tuple[Activation, ...]
    _memory: Memory | None
    _metadata: str
    _encoding: str | None

    @property
    def num_inputs(self) -> int:
        return self._sizes[0]

    @property
    def num_outputs(self) -> int:
        return self._sizes[1]

    @property
    def num_hidden(self) -> int:
        """The number of hidden neurons."""
        return len(self._activations) - self._sizes[1]

    @property
    def first_hidden(self) -> int:
        return sum(self._sizes)

    @property
    def num_neurons(self) -> int:
        return self._sizes[0] + len(self._activations)

    @property
    def num_connections(self) -> int:
        """The number of connections. A bias counts as one."""
        return len(self._connections) // 8

    @property
    def connections(self) -> Ints:
        """Connections x (source, target), read-only."""
        return np.frombuffer(self._connections, np.int32).reshape(-1, 2)

    @property
    def weights(self) -> Floats | None:
        """One per connection, read-only, or None for a bare topology."""
        return None if self._weights is None else np.frombuffer(self._weights, np.float32)

    @property
    def has_memory(self) -> bool:
        """Whether any connection is delayed or plastic."""
        return self._memory is not None

    @property
    def delayed(self) -> NDArray[np.bool_]:
        return self._memory.delayed if self._memory else np.zeros(self.num_connections, bool)

    @property
    def instant_connections(self) -> Ints:
        """Those that are not delayed, which form no cycle."""
        return self.connections[~self.delayed] if self._memory else self.connections

    @property
    def plasticity(self) -> Floats | None:
        """As the constructor takes it, or None if no connection is plastic."""
        if self._memory is None or not self._memory.table[:, 1].any():
            return None
        return self._memory.table[:, 1] if self._memory.rule else self._memory.table[:, 1:]

    @property
    def plastic_rule(self) -> LocalRule | None:
        return self._memory.rule if self._memory else None

    @property
    def activation_ids(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._activations, np.uint8)

    @property
    def activations(self) -> tuple[str | Activation, ...]:
        """Of the outputs and then the hidden neurons. The built-in ones are names."""
        return tuple(map(self._activation_with, self._activations))

    @property
    def own_activations(self) -> tuple[Activation, ...]:
        """Those that are not built in, with the ids from `FIRST_OWN` on."""
        return self._own

    def activation_of(self, neuron: int) -> str | Activation:
        return self._activation_with(self._activations[neuron - self.num_inputs])

    def _activation_with(self, number: int) -> str | Activation:
        return NAMES[number] if number < FIRST_OWN else self._own[number - FIRST_OWN]

    @property
    def metadata(self) -> dict[str, Any]:
        """Where the network came from, with its preprocessing under that key."""
        encoding = {} if self._encoding is None else {"preprocessing": json.loads(self._encoding)}
        return dict(json.loads(self._metadata)) | encoding

    @property
    def preprocessing(self) -> Preprocessing | None:
        """The way from the user's rows to the inputs, and from the outputs to their labels."""
        if self._encoding is None:
            return None
        preprocessing = _parsed(self._encoding)
        preprocessing.check_sizes(*self._sizes)
        return preprocessing

    def __getstate__(self) -> tuple[Any, ...]:
        function = self._sizes, self._connections, self._activations, self._weights, self._own
        return *function, self._memory, self._metadata, self._encoding

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._sizes, self._connections, self._activations, self._weights, self._own = state[:5]
        self._memory, self._metadata, self._encoding = state[5:]

    def __eq__(self, other: object) -> bool:
        """Equal wiring, activations and weights, whatever the metadata and preprocessing."""
        return isinstance(other, Parts) and self.__getstate__()[:6] == other.__getstate__()[:6]

    def __hash__(self) -> int:
        return hash(self.__getstate__()[:6])

    def __repr__(self) -> str:
        return (
            f"<Network: {self.num_inputs} inputs, {self.num_hidden} hidden, {self.num_outputs}"
            f" outputs, {self.num_connections} connections,"
            f" {'no' if self._weights is None else 'with'} weights"
            f"{', with memory' * self.has_memory}>"
        )


@functools.lru_cache(maxsize=8)
def _parsed(encoding: str) -> Preprocessing:
    """A whole population shares one."""
    with blaming("metadata.preprocessing"):
        return Preprocessing.model_validate(json.loads(encoding))
