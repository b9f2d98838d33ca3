"""Many networks as arrays. Making each one a `Network` would cost as much as scoring it."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError
from wann.functions.activations import FIRST_OWN, Activation
from wann.network.columns import Columns
from wann.network.network import Network
from wann.network.numbering import renumbered
from wann.network.parts import Attributes
from wann.network.taps import POOL


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Population(Sequence[Network]):
    """A sequence of networks that is held as arrays. A `Network` is made only when it is asked for.

    `evaluate` and a pool give `Scores` for one, which `Search.tell` takes.

    >>> import wann
    >>> population = wann.Population.of([wann.dense_network(4, [width], 2) for width in (1, 3)])
    >>> population.num_connections.tolist(), population[1].num_hidden
    ([9, 23], 3)
    """

    connections: Columns
    """Of all the networks, end to end."""
    neurons: Columns
    num_connections: Indices
    """One number for each network."""
    num_computed: Indices
    """Per network, its outputs and hidden neurons."""
    has_weights: NDArray[np.bool_]
    kinds: tuple[Attributes, ...]
    """The networks' different attributes, which all list the same activations."""
    kind_of: Indices

    def __post_init__(self) -> None:
        for array in self.num_connections, self.num_computed, self.has_weights, self.kind_of:
            array.flags.writeable = False

    @classmethod
    def of(cls, networks: Iterable[Network]) -> "Population":
        """The networks of any sequence."""
        if isinstance(networks, Population):
            return networks
        given = list(networks)
        for network in given:
            if not isinstance(network, Network):
                raise InputError(f"{network!r:.60} is no Network")
        population = cls._end_to_end(
            [network.connection_columns for network in given],
            [network.neuron_columns for network in given],
            [(network.attributes,) for network in given],
            np.array([network.num_connections for network in given], np.int64),
            np.array([len(network.neuron_columns) for network in given], np.int64),
            np.array(["weight" in network.connection_columns for network in given], bool),
            np.arange(len(given)),
        )
        population._made.update(enumerate(given))
        return population

    @classmethod
    def joined(cls, parts: Sequence["Population"]) -> "Population":
        if len(parts) == 1:
            return parts[0]
        first_kind = offsets([len(part.kinds) for part in parts])
        return cls._end_to_end(
            [part.connections for part in parts],
            [part.neurons for part in parts],
            [part.kinds for part in parts],
            np.concatenate([part.num_connections for part in parts]),
            np.concatenate([part.num_computed for part in parts]),
            np.concatenate([part.has_weights for part in parts]),
            np.concatenate([part.kind_of + first_kind[at] for at, part in enumerate(parts)]),
        )

    @classmethod
    def _end_to_end(
        cls,
        connections: list[Columns],
        neurons: list[Columns],
        kinds: list[tuple[Attributes, ...]],
        num_connections: Indices,
        num_computed: Indices,
        has_weights: NDArray[np.bool_],
        kind_of: Indices,
    ) -> Self:
        """The lists have an entry for each part. `kind_of` counts through all the parts' kinds."""
        listed = [kind for part in kinds for kind in part]
        if own := tuple(dict.fromkeys(each for kind in listed for each in kind.own_activations)):
            if len(own) > 256 - FIRST_OWN:
                raise InputError(
                    f"one call may have {256 - FIRST_OWN} activations that are not built in"
                )
            neurons = [
                part.changed(activation=renumbered(part["activation"], kind.own_activations, own))
                for part, its_kinds in zip(neurons, kinds, strict=True)
                for kind in its_kinds[:1]
            ]
            listed = [kind._replace(own_activations=own) for kind in listed]
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(listed))}
        return cls(
            Columns.joined(connections),
            Columns.joined(neurons),
            num_connections,
            num_computed,
            has_weights,
            tuple(numbers),
            np.array([numbers[kind] for kind in listed], np.int64)[kind_of],
        )

    def __len__(self) -> int:
        return len(self.kind_of)

    @overload
    def __getitem__(self, place: int) -> Network: ...
    @overload
    def __getitem__(self, place: slice) -> "Population": ...
    def __getitem__(self, place: int | slice) -> "Network | Population":
        if isinstance(place, slice):
            return self.taken(np.arange(len(self))[place])
        place = range(len(self))[place]
        if place not in self._made:
            connections = self.connections.spans(
                [self.first_connection[place : place + 2].tolist()]
            )
            self._made[place] = Network.with_own_numbering(
                self.kinds[self.kind_of[place]],
                connections if self.has_weights[place] else connections.changed(weight=None),
                self.neurons.spans([self.first_neuron[place : place + 2].tolist()]),
            )
        return self._made[place]

    def __iter__(self) -> Iterator[Network]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __repr__(self) -> str:
        return f"<Population: {len(self)} networks, {len(self.connections)} connections>"

    @functools.cached_property
    def _made(self) -> dict[int, Network]:
        return {}

    @functools.cached_property
    def first_connection(self) -> Indices:
        """Per network, and one more for the end."""
        return offsets(self.num_connections)

    @functools.cached_property
    def first_neuron(self) -> Indices:
        return offsets(self.num_computed)

    @property
    def own_activations(self) -> tuple[Activation, ...]:
        return self.kinds[0].own_activations if self.kinds else ()

    @property
    def num_hidden(self) -> Indices:
        """One number for each network."""
        outputs = np.array([kind.num_outputs for kind in self.kinds], np.int64)
        return self.num_computed - outputs[self.kind_of]

    @property
    def has_memory(self) -> NDArray[np.bool_]:
        if "delayed" not in self.connections and "plasticity" not in self.connections:
            return np.zeros(len(self), bool)
        remembers = self.connections["delayed"] | (self.connections["plasticity"][:, 0] != 0)
        return self.counted(remembers) > 0

    @property
    def scans(self) -> NDArray[np.bool_]:
        if "tap" not in self.connections and "scan" not in self.neurons:
            return np.zeros(len(self), bool)
        has_maps = np.diff(offsets(self.neurons["scan"] > 0)[self.first_neuron]) > 0
        return has_maps | (self.counted(self.connections["tap"][:, POOL] > 0) > 0)

    def counted(self, is_so: NDArray[np.bool_]) -> Indices:
        """Per network, its connections of which something is true."""
        return np.diff(offsets(is_so)[self.first_connection])

    def divided(self, per_connection: Floats) -> list[Floats]:
        """Into an array for each network."""
        return np.split(per_connection, self.first_connection[1:-1])

    def taken(self, places: ArrayLike) -> "Population":
        """The networks at these places, or where a mask is true."""
        places = places_among(len(self), places)
        if np.array_equal(places, np.arange(len(self))):
            return self
        # Neighbours are copied in one piece.
        breaks = np.flatnonzero(np.diff(places) != 1) + 1
        starts, lasts = (np.r_[0, breaks], np.r_[breaks - 1, -1]) if len(places) else ([], [])
        bounds = np.column_stack([places[starts], places[lasts] + 1])
        taken = Population(
            self.connections.spans(self.first_connection[bounds].tolist()),
            self.neurons.spans(self.first_neuron[bounds].tolist()),
            self.num_connections[places],
            self.num_computed[places],
            self.has_weights[places],
            self.kinds,
            self.kind_of[places],
        )
        if len(self._made) == len(self):
            taken._made.update(enumerate(map(self._made.__getitem__, places.tolist())))
        return taken

    def with_weights(self, weights: Floats | None) -> Self:
        """One for each connection. They are not checked, so an engine's may be infinite."""
        connections = self.connections.changed(weight=weights)
        has_weights = np.full(len(self), weights is not None)
        return dataclasses.replace(self, connections=connections, has_weights=has_weights)

    def with_kinds(self, change: Callable[[Attributes], Attributes]) -> Self:
        kinds = tuple(map(change, self.kinds))
        return self if kinds == self.kinds else dataclasses.replace(self, kinds=kinds)

    def with_coefficients(self, names: Sequence[str], table: ArrayLike) -> Self:
        """The table is networks x names."""
        lines = zip(self.kind_of.tolist(), np.asarray(table, float).tolist(), strict=True)
        kinds = tuple(
            self.kinds[kind]._replace(coefficients=tuple(zip(names, line, strict=True)))
            for kind, line in lines
        )
        return dataclasses.replace(self, kinds=kinds, kind_of=np.arange(len(self)))

    def coefficients(self, otherwise: Mapping[str, float]) -> Doubles:
        """Networks x names. A network's own count only if they have just these names."""
        each = (dict(kind.coefficients) for kind in self.kinds)
        chosen = (own if own.keys() == otherwise.keys() else otherwise for own in each)
        return np.array([[values[name] for name in otherwise] for values in chosen])[self.kind_of]

    def with_preprocessing(self, preprocessing: Preprocessing | None) -> Self:
        return self.with_kinds(lambda kind: kind.with_preprocessing(preprocessing))

    def by_topology(self) -> list[list[int]]:
        """The places of the networks that have the same connections and activations."""
        groups = defaultdict(list)
        ends = (self.divided(self.connections[end]) for end in ("source", "target"))
        activations = np.split(self.neurons["activation"], self.first_neuron[1:-1])
        for place, arrays in enumerate(zip(*ends, activations, strict=True)):
            groups[tuple(array.tobytes() for array in arrays)].append(place)
        return list(groups.values())

    def by_encoding(self) -> list[Indices]:
        """The places of the networks that share their preprocessing and their sizes."""
        keys = [(kind.num_inputs, kind.num_outputs, kind.encoding) for kind in self.kinds]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        groups = np.array([numbers[key] for key in keys], np.int64)[self.kind_of]
        return [np.flatnonzero(groups == number) for number in np.unique(groups)]


def offsets(counts: ArrayLike) -> Indices:
    """Where each of some runs starts, and where the last one ends."""
    return np.append(0, np.cumsum(counts, dtype=np.int64))


def places_among(count: int, chosen: ArrayLike) -> Indices:
    """As NumPy reads an index: a negative one counts from the end, and a mask selects."""
    index = np.asarray(chosen)
    places: Indices = np.arange(count)[index if index.size else index.astype(int)].ravel()
    return places
