"""A network as a row of slots that are filled in order, which all the exports as text follow.

Slot 0 is the constant 1. Then come the inputs in use, the values remembered from the step before,
and the neurons, in the order of the plan. For signals and images it follows a `Streamed`, whose
cells take the place of the inputs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from wann.arrays import Doubles, Indices
from wann.encoding.cases import Cases
from wann.encoding.columns import Column
from wann.encoding.encoder import recipes
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import UNSCALED
from wann.errors import InputError
from wann.functions.activations import Activation
from wann.functions.formula import Formula
from wann.functions.plasticity import COEFFICIENTS
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.plan import plan_of
from wann.network.streaming import Streamed, stream_of
from wann.network.unrolling import parameters_of, unrolled
from wann.using.prediction import preprocessing_of, weights_for


class Input(NamedTuple):
    """One of a column's `recipes`, which is then shifted and scaled."""

    place: int
    """Among the network's inputs."""
    feature: int
    column: Column
    kind: str
    first: float
    second: float
    shift: float
    scale: float


class Neuron(NamedTuple):
    activation: Activation
    sources: Indices
    """Rising slots, without those of plastic connections."""
    weights: Doubles

    def sum(self, read: Callable[[int], Doubles]) -> Doubles:
        """`read` gives a slot's values."""
        terms = zip(self.sources.tolist(), self.weights, strict=True)
        return sum((weight * read(slot) for slot, weight in terms), 0 * read(0))

    def value(self, read: Callable[[int], Doubles]) -> Doubles:
        return np.asarray(self.activation(self.sum(read)) * read(0))


class Plastic(NamedTuple):
    source: int
    target: int
    weight: float
    coefficients: list[float]


class Program(NamedTuple):
    network: Network
    """With weights, and without dead parts."""
    known: Preprocessing
    inputs: list[Input]
    """With a stream they are the channels in use, and have no slots."""
    remembered: list[int]
    """The slots whose values the next step sees."""
    neurons: list[Neuron]
    outputs: list[int]
    plastic: list[Plastic]
    """By rising target."""
    change: Formula
    is_policy: bool
    stream: Streamed | None
    filters: list[Neuron]
    """The stream's."""

    @classmethod
    def of(cls, saved: Network, shared_weight: float | None = None, streams: bool = True) -> Self:
        """Unless it `streams`, a network that does not scan has its signal's values as inputs."""
        weights, known = weights_for(saved, shared_weight), _with_cases(saved)
        network = saved.with_weights(weights).without_dead_parts()
        network = network.with_preprocessing(known) if saved.scans else network
        grid = known.grid if saved.scans or (known.cases and streams) else None
        stream, weights = grid and stream_of(network, grid), weights_for(network)
        filters = [
            Neuron(Activation.of(network.activation_of(neuron)), slots, weights[at].astype(float))
            for neuron, _, slots, at in (stream.filters if stream else ())
        ]
        ordinary = stream.rest if stream else network
        (step, remembered, plastic, change), used = unrolled(ordinary), ordinary.used_inputs
        weights = weights_for(ordinary)
        order = [neuron for stage in plan_of(step).stages for neuron in stage.neurons.tolist()]
        filled = [BIAS, *used, *range(ordinary.num_inputs, step.num_inputs), *order]
        slot_of = np.zeros(step.num_neurons + 1, np.int64)
        slot_of[filled] = np.arange(len(filled))
        sources, targets = slot_of[step.connections].T
        fixed = np.setdiff1d(np.arange(len(sources)), plastic)
        fixed = fixed[np.lexsort((sources[fixed], targets[fixed]))]
        groups = np.split(fixed, np.searchsorted(targets[fixed], slot_of[order[1:]]))
        neurons = [
            Neuron(
                Activation.of(step.activation_of(n)),
                sources[incoming],
                weights[incoming].astype(float),
            )
            for n, incoming in zip(order, groups, strict=True)
        ]
        coefficients = parameters_of(ordinary, weights, UNSCALED)[0, len(weights) :]
        changing = [
            Plastic(int(sources[at]), int(targets[at]), float(weights[at]), row.tolist())
            for at, row in zip(plastic, coefficients.reshape(-1, len(COEFFICIENTS)), strict=True)
        ]
        return cls(
            network,
            known,
            _channels_of(known, stream)
            if stream
            else inputs_of(known, network.num_inputs, used.tolist()),
            slot_of[list(remembered)].tolist(),
            neurons,
            slot_of[step.num_inputs : step.first_hidden].tolist(),
            sorted(changing, key=lambda connection: connection.target),
            change,
            is_policy(saved),
            stream,
            filters,
        )

    @property
    def first_neuron(self) -> int:
        return (
            1 + (self.stream.num_cells if self.stream else len(self.inputs)) + len(self.remembered)
        )

    @property
    def activations(self) -> list[Activation]:
        return list(dict.fromkeys(neuron.activation for neuron in self.filters + self.neurons))

    @property
    def num_features(self) -> int:
        if pictures := self.known.pictures:
            return pictures.raw_shape[0] * pictures.raw_shape[1]
        return len(self.known.columns or ()) or self.network.num_inputs


def is_policy(network: Network) -> bool:
    """Whether its outputs are actions, and not a class or amounts."""
    given = network.metadata.get("given")
    is_given = isinstance(given, dict) and given.get("section") in ("environment", "own")
    is_marked = preprocessing_of(network).policy or "environment" in network.metadata
    return bool(is_given or is_marked or network.has_memory)


def inputs_of(known: Preprocessing, count: int, used: list[int]) -> list[Input]:
    shifts, scales = _scaling(known, count)
    columns = known.columns or [Column()] * count
    each = [
        (at, column, *recipe) for at, column in enumerate(columns) for recipe in recipes(column)
    ]
    return [Input(place, *each[place], shifts[place], scales[place]) for place in used]


def _scaling(known: Preprocessing, count: int) -> tuple[list[float], list[float]]:
    """The shifts and scales of the first inputs."""
    shift, scale = np.resize(known.shift, count), np.resize(known.scale, count)
    if cases := known.cases:
        shift = np.resize(cases.shift, count) + shift * np.resize(cases.scale, count)
        scale = scale * np.resize(cases.scale, count)
    return shift.tolist(), scale.tolist()


def _channels_of(known: Preprocessing, stream: Streamed) -> list[Input]:
    """A gap stays one, since what fills it depends on the window."""
    shifts, scales = _scaling(known, count := stream.shape[2])
    codes = (known.cases and known.cases.sentinels) or [()] * count
    columns = [Column.model_construct(sentinels=each, fill=math.nan) for each in codes]
    return [
        Input(at, at, columns[at], *recipes(columns[at])[0], shifts[at], scales[at])
        for at in stream.channels
    ]


def _with_cases(network: Network) -> Preprocessing:
    """One that was made to scan bare arrays takes them as its shape says."""
    known, shape = preprocessing_of(network), network.attributes.shape
    if not (shape and network.scans):
        return known
    if known.columns or len(known.shift) > 1 or known.grid not in (None, shape):
        raise InputError(
            f"the network scans inputs of the shape {shape}, and its encoding has none"
        )
    if known.cases or known.pictures:
        return known
    axes = ("steps", "channels") if shape[1] == 1 else ("height", "width", "channels")
    return known.changed(cases=Cases(axes=axes, shape=shape))
