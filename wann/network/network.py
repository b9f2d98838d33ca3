"""The network: an immutable acyclic graph that is valid from the moment it exists."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.arrays import Ints
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError
from wann.files import PathLike
from wann.functions.activations import Activation
from wann.functions.local_rules import LocalRule
from wann.network import checks, graph, taps
from wann.network.addition import Addition
from wann.network.columns import Columns
from wann.network.graph import BIAS
from wann.network.numbering import is_active_at_zero, numbered
from wann.network.parts import Attributes, Parts
from wann.network.taps import NO_SCANNING, NO_TAP, Scanning, Tap

if TYPE_CHECKING:
    from wann.export.torch_module import RecurrentModule, SparseModule

MAX_NEURONS = 1_000_000


class Network(Parts):
    """A graph of neurons that cannot be altered, and is always valid.

    Neurons are numbered from 0: first the inputs, then the outputs, then the hidden ones. The
    `with_` methods return changed copies. They keep the preprocessing unless they change the inputs
    or outputs, and those that change what the network computes drop the rest of the metadata.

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
        scanning: a `wann.Scanning`, for neurons that share their weights across a signal or image.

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
        scanning: Scanning | None = None,
    ) -> None:
        if num_inputs < 1 or num_outputs < 1:
            raise InputError(f"a network cannot have {num_inputs} inputs and {num_outputs} outputs")
        num_neurons = num_inputs + (num_outputs if activations is None else len(activations))
        if num_neurons > MAX_NEURONS:
            raise InputError(f"{num_neurons:,} neurons are over the limit of {MAX_NEURONS:,}")
        names = ["linear"] * num_outputs if activations is None else activations
        if len(names) < num_outputs:
            raise InputError(f"{num_outputs} outputs need an activation each, not {len(names)}")
        is_delayed = checks.checked_delays(delayed, connections)
        pairs = checks.checked_connections(
            connections, num_inputs, num_outputs, num_neurons, is_delayed, may_repeat=bool(scanning)
        )
        self._connections = Columns.of(
            source=pairs[:, 0],
            target=pairs[:, 1],
            weight=checks.checked_weights(weights, len(pairs)),
            delayed=is_delayed,
            plasticity=checks.checked_plasticity(plasticity, len(pairs), bool(plastic_rule)),
        )
        ids, own = numbered(names)
        self._neurons = Columns.of(activation=ids)
        rule = LocalRule.plastic(plastic_rule) if plastic_rule else None
        rule = rule if "plasticity" in self._connections else None
        attributes = Attributes(int(num_inputs), int(num_outputs), own, rule)
        self._attributes = _with_metadata(attributes, metadata or {})
        if scanning:
            scans, entries = taps.as_columns(Scanning(*scanning), len(ids), len(pairs))
            self._neurons = self._neurons.changed(scan=scans)
            self._connections = self._connections.changed(tap=entries)
            rows, columns, channels = map(int, scanning[0])
            self._attributes = self._attributes._replace(shape=(rows, columns, channels))
            self._require_valid_taps()

    @classmethod
    def load(
        cls, path: PathLike, num_inputs: int | None = None, num_outputs: int | None = None
    ) -> "Network":
        """Read our JSON, Rieke's JSON or a WANN `.out` file.

        A `.out` file does not state its sizes. They are inferred, unless they are given here.
        """
        from wann.formats.networks import load_network

        return load_network(Path(path), num_inputs, num_outputs)

    def save(self, path: PathLike) -> None:
        """Write it as JSON, with its preprocessing and metadata."""
        from wann.formats.networks import save_network

        save_network(self, Path(path))

    def to_torch(
        self, shared_weight: float | None = None, preprocess: bool = False
    ) -> "SparseModule | RecurrentModule":
        """A module whose parameter is a weight per connection. It can `preprocess` raw rows."""
        from wann.export.torch_module import RecurrentModule, SparseModule

        if self.has_memory:
            return RecurrentModule(self, shared_weight, preprocess)
        return SparseModule(self, shared_weight, preprocess)

    def with_plasticity(self, plasticity: ArrayLike | None, rule: Any = None) -> Self:
        """Replace the plasticity and its rule, which are as the constructor takes them."""
        table = checks.checked_plasticity(plasticity, self.num_connections, bool(rule))
        connections = self._connections.changed(plasticity=table)
        changed = self._edited(connections, plastic_rule=LocalRule.plastic(rule) if rule else None)
        changed._require_valid_taps()
        return changed

    def with_metadata(self, metadata: Mapping[str, Any]) -> Self:
        """Replace the metadata."""
        attributes = _with_metadata(self._attributes, metadata)
        return self.assembled(attributes, self._connections, self._neurons)

    def with_preprocessing(self, preprocessing: Preprocessing | None) -> Self:
        """Replace the encoding of the columns, or with None remove it."""
        attributes = self._attributes.with_preprocessing(preprocessing)
        return self.assembled(attributes, self._connections, self._neurons)

    def with_weights(self, weights: ArrayLike | None) -> Self:
        """Replace all weights, or with None remove them."""
        checked = checks.checked_weights(weights, self.num_connections)
        return self._edited(self._connections.changed(weight=checked))

    def with_activation(self, neuron: int, activation: str | Activation) -> Self:
        """Change the activation of an output or a hidden neuron."""
        if not self.num_inputs <= neuron < self.num_neurons:
            raise InputError(f"neuron {neuron} is neither an output nor hidden")
        names = list(self.activations)
        names[neuron - self.num_inputs] = activation
        return self._with_activations(self._neurons, names)

    def with_connection(self, source: int, target: int, weight: float = 0.0) -> Self | None:
        """Add a connection, or give None if it exists, would close a cycle or is out of place."""
        is_hidden = self.first_hidden <= source < self.num_neurons
        if not (is_hidden or BIAS <= source < self.num_inputs):
            return None
        if not self._may_take(source, target, is_delayed=False):
            return None
        may_close = is_hidden and target >= self.first_hidden
        if may_close and graph.reaches(self.instant_connections, self.num_neurons, target, source):
            return None
        return self._with_connections([source], [target], [weight])

    def with_delayed_connection(self, source: int, target: int, weight: float = 0.0) -> Self | None:
        """Add a delayed connection, or give None if it exists or is out of place."""
        if not (0 <= source < self.num_neurons and self._may_take(source, target, is_delayed=True)):
            return None
        return self._with_connections([source], [target], [weight], delayed=[True])

    def with_split(
        self, connection: int, activation: str | Activation, weight: float = 0.0
    ) -> Self:
        """Put a new neuron on a connection, whose weight and memory stay with the first half."""
        targets = self.targets.copy()
        target, targets[connection] = targets[connection], self.num_neurons
        redirected = self._with_neurons([activation])._edited(
            self._connections.changed(target=targets)
        )
        if (level := int(self.levels[target])) < 0:
            return redirected._with_connections([self.num_neurons], [target], [weight])
        scans = np.append(self._neurons["scan"], level + 1)
        redirected._neurons = redirected._neurons.changed(scan=scans)
        tap = [Tap(level=level).as_entries]
        return redirected._with_connections([self.num_neurons], [target], [weight], tap=tap)

    def with_biases(self) -> Self:
        """Give a bias to each neuron that lacks one: of 0, if the network has weights."""
        neurons = np.arange(self.num_inputs, self.num_neurons)
        lacking = np.setdiff1d(neurons, self.targets[self.sources == BIAS])
        return self._with_connections(np.full(len(lacking), BIAS), lacking, np.zeros(len(lacking)))

    def with_additions(self, additions: Iterable[Addition]) -> Self:
        """Take up hints. What enters a present neuron has weight 0, so no output changes."""
        pairs, names, weights = [], list[str | Activation](), list[float]()
        scans, entries = [], list[Tap | None]()
        for addition in additions:
            _, sources, targets, activation, incoming, level, its_taps = addition
            if activation is not None:
                neuron = self.num_neurons + len(names)
                names.append(activation)
                scans.append(0 if level is None else level + 1)
                pairs += [(source, neuron) for source in sources]
                weights += incoming or [0.0] * len(sources)
                sources = (neuron,)
            pairs += [(sources[0], target) for target in targets]
            weights += [0.0] * len(targets)
            entries += its_taps or [None] * (len(pairs) - len(entries))
        ends = np.array(pairs, np.int32).reshape(-1, 2).T
        tap = [entry.as_entries if entry else NO_TAP for entry in entries] if any(entries) else None
        grown = self._with_neurons(names, scans)._with_connections(
            ends[0], ends[1], weights, tap=tap
        )
        sizes, may_scan = (self.num_inputs, self.num_outputs), bool(self._attributes.shape)
        if grown.scans and not may_scan:
            raise InputError("these additions are for a network that scans")
        checks.checked_connections(
            grown.connections, *sizes, grown.num_neurons, grown.delayed, may_scan
        )
        grown._require_valid_taps()
        return grown

    def with_inputs(self, places: Iterable[int | None]) -> Self:
        """Choose the inputs anew: each is an earlier one's number, or None for a new one.

        An input that is not named goes, with its connections. A network with an encoding is
        refused, since that would no longer fit: take it off with `with_preprocessing(None)`.
        """
        if self.scans:
            raise InputError(f"with_inputs: {NO_SCANNING}")
        inputs = checks.checked_places(places, self.num_inputs, "inputs")
        attributes = self._resized(len(inputs), self.num_outputs)._replace(shape=None)
        return self._renumbered(inputs, np.arange(len(self._neurons)), attributes)

    def with_outputs(
        self, places: Iterable[int | None], activation: str | Activation = "linear"
    ) -> Self:
        """The same for the outputs, which here count from 0. A new one gets the activation."""
        outputs = checks.checked_places(places, self.num_outputs, "outputs")
        is_new = outputs < 0
        outputs[is_new] = len(self._neurons) + np.arange(is_new.sum())
        neurons = np.append(outputs, np.arange(self.num_outputs, len(self._neurons)))
        wider = self._with_neurons([activation] * int(is_new.sum()))
        attributes = self._resized(self.num_inputs, len(outputs))
        attributes = attributes._replace(own_activations=wider.own_activations)
        return wider._renumbered(np.arange(self.num_inputs), neurons, attributes)

    def without_connections(self, indices: ArrayLike) -> Self:
        """Remove the connections at these places in `connections`."""
        kept = np.delete(np.arange(self.num_connections), np.asarray(indices, np.int64))
        return self._edited(self._connections.taken(kept))

    def without_dead_parts(self) -> Self:
        """The same function, without the hidden neurons that reach no output or are always 0."""
        is_fed, is_heard = np.zeros((2, self.num_neurons + 1), bool)
        is_fed[: self.num_inputs] = is_fed[BIAS] = True
        is_fed[self.num_inputs : -1] = is_active_at_zero(self.own_activations)[self.activation_ids]
        is_heard[self.num_inputs : self.first_hidden] = True
        pairs = self.connections
        is_alive = graph.downstream(pairs, is_fed) & graph.downstream(pairs[:, ::-1], is_heard)
        is_alive[: self.first_hidden] = True
        inputs, neurons = np.arange(self.num_inputs), np.flatnonzero(is_alive[self.num_inputs : -1])
        return self._renumbered(inputs, neurons, self._attributes)

    @property
    def used_inputs(self) -> Ints:
        """The inputs that reach an output."""
        alive = self.without_dead_parts()
        sources = alive.sources
        is_input = (sources >= 0) & (sources < self.num_inputs)
        if not (shape := self._attributes.shape):
            return np.unique(sources[is_input])
        channels = sources[is_input & (alive._connections["tap"][:, taps.POOL] > 0)]
        is_scanned = np.isin(np.arange(self.num_inputs) % shape[2], channels)
        return np.union1d(sources[is_input], np.flatnonzero(is_scanned)).astype(np.int32)

    def _with_connections(self, sources: Any, targets: Any, weights: Any, **columns: Any) -> Self:
        weight = None if self.weights is None else checks.finite_floats(weights)
        return self._edited(
            self._connections.extended(source=sources, target=targets, weight=weight, **columns)
        )

    def _with_neurons(self, activations: Sequence[str | Activation], scans: Any = None) -> Self:
        neurons = self._neurons.extended(activation=np.zeros(len(activations)), scan=scans)
        return self._with_activations(neurons, [*self.activations, *activations])

    def _with_activations(self, neurons: Columns, names: Sequence[str | Activation]) -> Self:
        ids, own = numbered(names)
        attributes = self._attributes._replace(own_activations=own, metadata="{}")
        return self.assembled(attributes, self._connections, neurons.changed(activation=ids))

    def _resized(self, num_inputs: int, num_outputs: int) -> Attributes:
        if self._attributes.encoding:
            raise InputError(
                "the network's encoding would not fit other inputs or outputs. Take it off with"
                " with_preprocessing(None), and give the result a new one"
            )
        # The rest of the metadata describes a task that it no longer fits.
        kept = {key: value for key, value in self.metadata.items() if key == "shared_weight"}
        return self._attributes._replace(
            num_inputs=num_inputs, num_outputs=num_outputs, metadata=checks.strict_json(kept)
        )

    def _renumbered(
        self, inputs: NDArray[Any], neurons: NDArray[Any], attributes: Attributes
    ) -> Self:
        """With the inputs and the other neurons at these places. An input at -1 is new."""
        gone, earlier = BIAS - 1, np.append(inputs, self.num_inputs + neurons)
        if len(earlier) > MAX_NEURONS:
            raise InputError(f"{len(earlier):,} neurons are over the limit of {MAX_NEURONS:,}")
        numbers = np.full(self.num_neurons + 1, gone)
        numbers[earlier], numbers[BIAS] = np.arange(len(earlier)), BIAS
        sources, targets = numbers[self.sources], numbers[self.targets]
        connections = self._connections.changed(source=sources, target=targets)
        is_kept = (sources != gone) & (targets != gone)
        return self.with_own_numbering(
            attributes, connections.taken(is_kept), self._neurons.taken(neurons)
        )

    def _may_take(self, source: int, target: int, is_delayed: bool) -> bool:
        is_same = (self.sources == source) & (self.targets == target) & (self.delayed == is_delayed)
        if not self.num_inputs <= target < self.num_neurons or is_same.any():
            return False
        if not self._attributes.shape:
            return True
        # Any other connection might need a tap, or repeat one.
        is_ordinary = source >= self.num_inputs and self.levels[[source, target]].max() < 0
        is_plain = not self.scans or source == BIAS or is_ordinary
        return bool(is_plain and not is_delayed)

    def _edited(self, connections: Columns, **attributes: Any) -> Self:
        changed = self._attributes._replace(metadata="{}")._replace(**attributes)
        return self.assembled(changed, connections, self._neurons)


def _with_metadata(attributes: Attributes, metadata: Mapping[str, Any]) -> Attributes:
    rest = dict(metadata)
    if rest.get("preprocessing") is not None:
        attributes = attributes._replace(encoding=checks.strict_json(rest.pop("preprocessing")))
    return attributes._replace(metadata=checks.strict_json(rest))
