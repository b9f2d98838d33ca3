"""A network as a row of slots that are filled in order, which all the exports as text follow.

Slot 0 is the constant 1. Then come the inputs in use, the values remembered from the step before,
and the neurons, in the order of the plan.
"""

from typing import NamedTuple, Self

import numpy as np

from wann.arrays import Doubles, Indices
from wann.encoding.columns import Column
from wann.encoding.encoder import recipes
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import UNSCALED
from wann.functions.activations import Activation
from wann.functions.formula import Formula
from wann.functions.plasticity import COEFFICIENTS
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.plan import plan_of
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
    remembered: list[int]
    """The slots whose values the next step sees."""
    neurons: list[Neuron]
    outputs: list[int]
    plastic: list[Plastic]
    """By rising target."""
    change: Formula
    is_policy: bool

    @classmethod
    def of(cls, saved: Network, shared_weight: float | None = None) -> Self:
        weights, known = weights_for(saved, shared_weight), preprocessing_of(saved)
        network = saved.with_weights(weights).without_dead_parts()
        (step, remembered, plastic, change), used = unrolled(network), network.used_inputs
        weights = weights_for(network)
        order = [neuron for stage in plan_of(step).stages for neuron in stage.neurons.tolist()]
        filled = [BIAS, *used, *range(network.num_inputs, step.num_inputs), *order]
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
        coefficients = parameters_of(network, weights, UNSCALED)[0, len(weights) :]
        changing = [
            Plastic(int(sources[at]), int(targets[at]), float(weights[at]), row.tolist())
            for at, row in zip(plastic, coefficients.reshape(-1, len(COEFFICIENTS)), strict=True)
        ]
        return cls(
            network,
            known,
            inputs_of(known, network.num_inputs, used.tolist()),
            slot_of[list(remembered)].tolist(),
            neurons,
            slot_of[step.num_inputs : step.first_hidden].tolist(),
            sorted(changing, key=lambda connection: connection.target),
            change,
            is_policy(saved),
        )

    @property
    def first_neuron(self) -> int:
        return 1 + len(self.inputs) + len(self.remembered)

    @property
    def activations(self) -> list[Activation]:
        return list(dict.fromkeys(neuron.activation for neuron in self.neurons))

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
    shifts, scales = np.broadcast_to([known.shift, known.scale], (2, count)).tolist()
    columns = known.columns or [Column()] * count
    each = [
        (at, column, *recipe) for at, column in enumerate(columns) for recipe in recipes(column)
    ]
    return [Input(place, *each[place], shifts[place], scales[place]) for place in used]
