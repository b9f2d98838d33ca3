"""A network in whole numbers, which gives the very bits that its C header does."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.encoding import grids
from wann.encoding.operations import NUMPY
from wann.errors import InputError
from wann.export.integer import pictures
from wann.export.integer.columns import WholeInput
from wann.export.integer.memory import WholePlastic
from wann.export.integer.tables import EXACT, LARGEST, ONE, LookupTable, looked_up
from wann.export.program import Program
from wann.network.maps import Reader, cells_of
from wann.using.prediction import feature_matrix

_ROWS_AT_ONCE, _SCANNED_AT_ONCE = 2048, 2**18
MOST_DOUBLED = 2**29


class WholeNeuron(NamedTuple):
    """Its sum is bias plus weights times sources, shifted down. That always fits in 32 bits."""

    activation: str | LookupTable
    sources: Indices
    """Places among the inputs and neurons. Every pixel of an image is an input."""
    weights: Indices
    bias: int
    shift: int
    """It is negative for a neuron too steep for its weights' bits, whose sum is doubled instead."""

    def __call__(self, values: Indices, plastic: Any = None) -> Indices:
        """From its sources' values, sources x rows, and the terms of any plastic connections."""
        sums = self.bias + self.weights @ values >> max(0, self.shift)
        for _ in range(-self.shift):
            sums = np.where(abs(sums) < MOST_DOUBLED, 2 * sums, sums)
        sums = sums if plastic is None else (sums + plastic).clip(-(2**30), 2**30)
        if isinstance(self.activation, str):
            return np.asarray(EXACT[self.activation][1](sums.clip(-LARGEST, LARGEST)))
        is_wrapped = self.activation.is_periodic
        return looked_up(self.activation, sums if is_wrapped else sums.clip(-LARGEST, LARGEST))


def whole_values(read: Reader, slots: Indices) -> Indices:
    """Slots x positions."""
    return np.array([read(slot) for slot in [0, *slots.tolist()]], np.int64)[1:]


class Amount(NamedTuple):
    """An output times `factor`, plus `offset`, is the amount in that `unit`."""

    factor: int
    offset: int
    unit: float
    limits: tuple[int, ...] = ()
    """An action's bounds."""
    divisor: int = 1
    """An action of whole numbers is then rounded from so many steps to each."""


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    """A network in whole numbers, which gives the very bits that its C header does.

    `wann.quantise` makes it. Its methods take whole numbers, as `features` gives them.

    >>> import wann
    >>> data = wann.Dataset([[0, 1], [1, 0]], ["second", "first"])
    >>> twin = wann.quantise(wann.Network(2, 2, [[0, 2], [1, 3]], weights=[1, 1]), data)
    >>> twin.predict(twin.features([[1, 0], [0, 1]])).tolist()
    [0, 1]
    """

    program: Program
    bits: int
    """Of a weight."""
    input_bits: int
    units: tuple[float, ...]
    """Per feature, or per channel."""
    inputs: tuple[WholeInput, ...]
    neurons: tuple[WholeNeuron, ...] = ()
    amounts: tuple[Amount, ...] = ()
    filters: tuple[WholeNeuron, ...] = ()
    score_unit: float | None = None
    """A class's output times this is its score."""
    first_remembered: tuple[int, ...] = ()
    """What stands for 0, before a policy's first step."""
    plastic: tuple[WholePlastic, ...] = ()

    @property
    def gap(self) -> int:
        """The feature that stands for one."""
        return -(1 << self.input_bits - 1)

    @property
    def output_bits(self) -> int:
        largest = [abs(amount.offset) + amount.factor * 2**15 for amount in self.amounts]
        largest += [abs(limit) for amount in self.amounts for limit in amount.limits]
        return 16 if not largest else 32 if max(largest) < 2**31 else 64

    @property
    def is_steep(self) -> bool:
        """Whether a neuron has a negative shift."""
        return any(neuron.shift < 0 for neuron in self.filters + self.neurons)

    @property
    def pixel_factor(self) -> int:
        """Makes pixels about as large as neurons' values, so that weights are of one size."""
        pictures = self.program.known.pictures
        return 2 ** max(0, round(math.log2(ONE / pictures.white))) if pictures else 1

    @property
    def pixel_step(self) -> float:
        known = self.program.known
        assert known.pictures
        return 1 / (known.pictures.white * self.pixel_factor * known.scale[0])

    @property
    def zero_pixel(self) -> int:
        """Where the network's input is 0."""
        known = self.program.known
        return round(known.shift[0] / known.scale[0] / self.pixel_step)

    @property
    def reads_pixels(self) -> bool:
        """Whether its neurons read a whole image where it lies."""
        return bool(self.program.known.pictures and not self.program.stream)

    @property
    def first_neuron(self) -> int:
        program = self.program
        return program.network.num_inputs if self.reads_pixels else program.first_neuron - 1

    @property
    def output_places(self) -> list[int]:
        return [
            slot - self.program.first_neuron + self.first_neuron for slot in self.program.outputs
        ]

    def features(self, x: Any) -> Indices:
        """From rows as the user has them to what the header takes."""
        return self.in_units(feature_matrix(self.program.network, x))

    def in_units(self, features: NDArray[Any]) -> Indices:
        units = np.array(self.units)
        if cases := self.program.known.cases:
            features, units = grids.flattened(cases, features), np.empty(self.program.num_features)
            units[grids.feature_places(cases)] = self.units
        features = features.reshape(len(features), -1)
        if features.shape[1] != len(units):
            raise InputError(f"the rows have {features.shape[1]} features, not {len(units)}")
        if self.program.known.pictures:
            return np.asarray(np.rint(features).clip(0, 255), np.int64)
        largest = min(-self.gap - 1, 2**62)
        whole = np.rint(np.nan_to_num(features / units)).clip(-largest, largest)
        return np.where(np.isnan(features), self.gap, whole.astype(np.int64))

    def channels(self, features: Indices) -> list[Indices]:
        """Those that a stream uses, each as cases x rows x columns."""
        known, stream = self.program.known, self.program.stream
        assert stream
        shape = len(features), *stream.shape[:2]
        if form := known.pictures:
            pixels = self.pixel_factor * pictures.prepared(form, features) - self.zero_pixel
            return [pixels.reshape(shape)] * len(stream.channels)
        assert known.cases
        samples = features[:, grids.feature_places(known.cases)].reshape(-1, stream.shape[2])
        channels, steps = [], shape[1] if known.cases.is_signal else 1
        for read in self.inputs:
            is_gap = read.is_gap(samples[:, read.feature], self.gap)
            values = np.where(is_gap, np.nan, read(samples, self.gap) - read.zero).reshape(shape)
            channels.append(grids.without_gaps(NUMPY, values, steps).astype(np.int64))
        return channels

    def input_values(self, features: Indices) -> Indices:
        """Inputs x rows, or for a stream its cells."""

        def compute(number: int, read: Reader) -> Indices:
            neuron = self.filters[number]
            return neuron(whole_values(read, neuron.sources + 1))

        if stream := self.program.stream:
            parts = self.channels(features), stream.sizes, stream.pools, stream.taps
            return np.reshape(cells_of(*parts, compute, len(features)), (-1, len(features)))
        if form := self.program.known.pictures:
            return self.pixel_factor * pictures.prepared(form, features).T
        values = [each(features, self.gap) for each in self.inputs]
        return np.array(values, np.int64).reshape(len(values), len(features))

    def outputs(self, features: Any) -> Indices:
        """As the header's `model_outputs`: rows x outputs."""
        if self.program.network.has_memory:
            raise InputError("this network has memory; use first_state and step")
        features = np.asarray(features, np.int64)
        features = features.reshape(len(features), math.prod(features.shape[1:]))
        count = max(1, _SCANNED_AT_ONCE // features.shape[1]) if self.filters else _ROWS_AT_ONCE
        parts = np.split(features, range(count, len(features), count))
        return np.vstack([self.step(self.first_state(len(part)), part) for part in parts])

    def first_state(self, count: int = 1) -> Indices:
        """As the header's `model_reset`, for so many episodes side by side."""
        first = [*self.first_remembered, *(each.weight for each in self.plastic)]
        return np.array(first, np.int64)[:, None].repeat(count, axis=1)

    def step(self, state: Indices, features: Any) -> Indices:
        """Episodes x outputs, from which the header's `model_step` acts. It changes the state."""
        remembered, weights = np.split(state, [len(self.first_remembered)])
        inputs = np.vstack([self.input_values(np.asarray(features, np.int64)), remembered])
        values = np.vstack([inputs, np.empty((len(self.neurons), len(features)), np.int64)])
        plastic = list(zip(self.plastic, weights, strict=True))
        for place, neuron in enumerate(self.neurons, self.first_neuron):
            terms = [each.term(weight, values) for each, weight in plastic if each.target == place]
            values[place] = neuron(values[neuron.sources], sum(terms) if terms else None)
        for each, weight in plastic:
            weight[:] = each.changed(weight, values)
        remembered[:] = values[[slot - 1 for slot in self.program.remembered]]
        outputs = values[self.output_places].T
        for column, amount in zip(outputs.T, self.amounts, strict=False):
            column[:] = column * amount.factor + amount.offset
            column[:] = column.clip(*amount.limits) if amount.limits else column
            column[:] = (column + amount.divisor // 2) // amount.divisor
        return np.asarray(outputs)

    def predict(self, features: Any) -> Indices:
        """As the header's `model_predict`: each row's class's index, or its first amount."""
        outputs = self.outputs(features)
        return outputs[:, 0] if self.amounts else np.asarray(outputs.argmax(axis=1))

    def score(self, features: Any, targets: NDArray[Any], weights: Any = None) -> float:
        """The accuracy or R², for targets as a `Dataset` holds them."""
        if not self.amounts:
            return float(np.average(self.predict(features) == targets, weights=weights))
        known, targets = self.program.known, targets.reshape(len(targets), -1).astype(float)
        amounts = self.outputs(features) * [amount.unit for amount in self.amounts]
        guesses: Doubles = (amounts - known.target_shift) / known.target_scale
        error, variance = (
            np.average(np.square(targets - answers), 0, weights).mean()
            for answers in (guesses, np.average(targets, 0, weights))
        )
        return float(1 - error / variance) if variance else 0.0
