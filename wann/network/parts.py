"""What a network holds, and how that is read. `Network` adds making and changing one."""

import functools
import json
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats, Ints
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, blaming
from wann.functions.activations import FIRST_OWN, NAMES, Activation
from wann.functions.local_rules import LocalRule
from wann.network import graph
from wann.network.columns import Columns
from wann.network.graph import BIAS
from wann.network.numbering import numbered
from wann.network.taps import POOLS, Scanning, Shape, Tap, levels_of, require_valid

NO_MEMORY_ON_ROWS = (
    "the network has delayed or plastic connections, so it needs the steps of an episode and not"
    " separate rows; use wann.Agent"
)


class Attributes(NamedTuple):
    """What a network has once, and not for each connection or neuron."""

    num_inputs: int
    num_outputs: int
    own_activations: tuple[Activation, ...] = ()
    """Those that are not built in, with the ids from `FIRST_OWN` on."""
    plastic_rule: LocalRule | None = None
    encoding: str | None = None
    metadata: str = "{}"
    """Like the encoding, as JSON."""
    shape: Shape | None = None
    """Of the inputs, if it may scan them."""
    coefficients: tuple[tuple[str, float], ...] = ()
    """Of a learning rule that evolves with the wiring."""

    def with_preprocessing(self, preprocessing: Preprocessing | None) -> Self:
        if preprocessing is not None:
            preprocessing.check_sizes(self.num_inputs, self.num_outputs)
        return self._replace(encoding=preprocessing.as_json if preprocessing else None)


class Parts:
    __slots__ = ("_attributes", "_connections", "_neurons")

    _attributes: Attributes
    _connections: Columns
    _neurons: Columns

    @classmethod
    def assembled(cls, attributes: Attributes, connections: Columns, neurons: Columns) -> Self:
        """Without the constructor's checks, which cost more than scoring a network can."""
        network = object.__new__(cls)
        if attributes.plastic_rule and "plasticity" not in connections:
            attributes = attributes._replace(plastic_rule=None)
        network._attributes, network._connections = attributes, connections
        network._neurons = neurons
        return network

    @classmethod
    def with_own_numbering(
        cls, attributes: Attributes, connections: Columns, neurons: Columns
    ) -> Self:
        """As `assembled`, where `attributes` may list activations that no neuron has."""
        network = cls.assembled(attributes, connections, neurons)
        if not attributes.own_activations:
            return network
        ids, own = numbered(network.activations)
        attributes = attributes._replace(own_activations=own)
        return cls.assembled(attributes, connections, neurons.changed(activation=ids))

    @property
    def attributes(self) -> Attributes:
        return self._attributes

    @property
    def connection_columns(self) -> Columns:
        return self._connections

    @property
    def neuron_columns(self) -> Columns:
        """Of the outputs and then the hidden neurons."""
        return self._neurons

    @property
    def num_inputs(self) -> int:
        return self._attributes.num_inputs

    @property
    def num_outputs(self) -> int:
        return self._attributes.num_outputs

    @property
    def num_hidden(self) -> int:
        """The number of hidden neurons."""
        return len(self._neurons) - self.num_outputs

    @property
    def first_hidden(self) -> int:
        return self.num_inputs + self.num_outputs

    @property
    def num_neurons(self) -> int:
        return self.num_inputs + len(self._neurons)

    @property
    def num_connections(self) -> int:
        """The number of connections. A bias counts as one."""
        return len(self._connections)

    @property
    def sources(self) -> Ints:
        """Each connection's source, read-only."""
        return self._connections["source"]

    @property
    def targets(self) -> Ints:
        """Each connection's target, read-only."""
        return self._connections["target"]

    @property
    def connections(self) -> Ints:
        """Connections x (source, target), read-only."""
        pairs = np.empty((self.num_connections, 2), np.int32)
        pairs[:, 0], pairs[:, 1] = self.sources, self.targets
        pairs.flags.writeable = False
        return pairs

    @property
    def weights(self) -> Floats | None:
        """One per connection, read-only, or None for a bare topology."""
        has_weights = "weight" in self._connections
        return self._connections["weight"] if has_weights else None

    @property
    def has_memory(self) -> bool:
        """Whether any connection is delayed or plastic."""
        return "delayed" in self._connections or "plasticity" in self._connections

    @property
    def delayed(self) -> NDArray[np.bool_]:
        return self._connections["delayed"]

    @property
    def instant_connections(self) -> Ints:
        """Those that are not delayed, which form no cycle."""
        return self.connections[~self.delayed] if self.has_memory else self.connections

    @property
    def plasticity(self) -> Floats | None:
        """As the constructor takes it, or None if no connection is plastic."""
        if "plasticity" not in self._connections:
            return None
        table = self._connections["plasticity"]
        return table[:, 0] if self.plastic_rule else table

    @property
    def plastic_rule(self) -> LocalRule | None:
        return self._attributes.plastic_rule

    @property
    def coefficients(self) -> dict[str, float]:
        """Those of its learning rule, where `Training.evolve_coefficients` gives it its own."""
        return dict(self._attributes.coefficients)

    @property
    def scans(self) -> bool:
        """Whether any neuron scans, or any connection has a tap."""
        return "tap" in self._connections or "scan" in self._neurons

    @property
    def scanning(self) -> Scanning | None:
        """As the constructor takes it."""
        if (shape := self._attributes.shape) is None:
            return None
        levels = [
            None if level < 0 else level for level in self.levels[self.num_inputs : -1].tolist()
        ]
        entries = self._connections["tap"].tolist()
        return Scanning(
            shape, levels, [Tap(POOLS[pool], *rest) if pool else None for pool, *rest in entries]
        )

    @property
    def levels(self) -> Ints:
        """Per neuron, with a last entry for BIAS. It is 0 for the inputs, and -1 without a map."""
        return levels_of(self._neurons["scan"], self.num_inputs)

    @property
    def activation_ids(self) -> NDArray[np.uint8]:
        return self._neurons["activation"]

    @property
    def activations(self) -> tuple[str | Activation, ...]:
        """Of the outputs and then the hidden neurons. The built-in ones are names."""
        return tuple(map(self._activation_with, self.activation_ids.tolist()))

    @property
    def own_activations(self) -> tuple[Activation, ...]:
        return self._attributes.own_activations

    def activation_of(self, neuron: int) -> str | Activation:
        return self._activation_with(int(self.activation_ids[neuron - self.num_inputs]))

    def _activation_with(self, number: int) -> str | Activation:
        return NAMES[number] if number < FIRST_OWN else self.own_activations[number - FIRST_OWN]

    @property
    def metadata(self) -> dict[str, Any]:
        """Where the network came from, with its preprocessing under that key."""
        encoding = self._attributes.encoding
        more = {} if encoding is None else {"preprocessing": json.loads(encoding)}
        return dict(json.loads(self._attributes.metadata)) | more

    @property
    def preprocessing(self) -> Preprocessing | None:
        """The way from the user's rows to the inputs, and from the outputs to their labels."""
        if self._attributes.encoding is None:
            return None
        preprocessing = _parsed(self._attributes.encoding)
        preprocessing.check_sizes(self.num_inputs, self.num_outputs)
        return preprocessing

    def layers(self, path_length: int) -> Ints:
        """Each neuron's layer, counted back from the outputs, with a last entry for BIAS."""
        backwards = self.connections[self.sources != BIAS, ::-1]
        layer = path_length - graph.depths(backwards, self.num_neurons + 1)
        layer[: self.num_inputs] = layer[BIAS] = 0
        if (layer[self.targets] - layer[self.sources] != 1).any():
            raise InputError(f"path_length is {path_length}, but the network has other paths")
        return layer

    def _require_valid_taps(self) -> None:
        if shape := self._attributes.shape:
            if self.has_memory:
                raise InputError("a network cannot both scan and have memory")
            sizes, scans = (self.num_inputs, self.num_outputs), self._neurons["scan"]
            require_valid(shape, sizes, self.connections, scans, self._connections["tap"])

    @property
    def _function(self) -> tuple[Any, ...]:
        sizes = self.num_inputs, self.num_outputs, self.scans and self._attributes.shape
        return sizes, self._connections, self._neurons, self.own_activations, self.plastic_rule

    def __eq__(self, other: object) -> bool:
        """Equal wiring, activations and weights, whatever the metadata and preprocessing."""
        return isinstance(other, Parts) and self._function == other._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __repr__(self) -> str:
        return (
            f"<Network: {self.num_inputs} inputs, {self.num_hidden} hidden, {self.num_outputs}"
            f" outputs, {self.num_connections} connections,"
            f" {'no' if self.weights is None else 'with'} weights"
            f"{', with memory' * self.has_memory}{', scanning' * self.scans}>"
        )


@functools.lru_cache(maxsize=8)
def _parsed(encoding: str) -> Preprocessing:
    """A whole population shares one."""
    with blaming("metadata.preprocessing"):
        return Preprocessing.model_validate(json.loads(encoding))
