"""A network in whole numbers, which gives the very bits that its C header does."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.errors import InputError
from wann.export.integer import pictures
from wann.export.integer.columns import WholeInput
from wann.export.integer.tables import EXACT, LARGEST, ONE, LookupTable, looked_up
from wann.export.program import Program
from wann.using.prediction import feature_matrix

_ROWS_AT_ONCE = 2048


class WholeNeuron(NamedTuple):
    """Its sum is bias plus weights times sources, shifted down. That always fits in 32 bits."""

    activation: str | LookupTable
    sources: Indices
    """Places among the inputs and neurons. Every pixel of an image is an input."""
    weights: Indices
    bias: int
    shift: int

    def __call__(self, values: Indices) -> Indices:
        """From its sources' values, sources x rows."""
        sums = self.bias + self.weights @ values >> self.shift
        if isinstance(self.activation, str):
            return np.asarray(EXACT[self.activation][1](sums.clip(-LARGEST, LARGEST)))
        is_wrapped = self.activation.is_periodic
        return looked_up(self.activation, sums if is_wrapped else sums.clip(-LARGEST, LARGEST))


class Amount(NamedTuple):
    """An output times `factor`, plus `offset`, is the amount in that `unit`."""

    factor: int
    offset: int
    unit: float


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
    """Per feature."""
    inputs: tuple[WholeInput, ...]
    neurons: tuple[WholeNeuron, ...] = ()
    amounts: tuple[Amount, ...] = ()

    @property
    def gap(self) -> int:
        """The feature that stands for one."""
        return -(1 << self.input_bits - 1)

    @property
    def pixel_factor(self) -> int:
        """Makes pixels about as large as neurons' values, so that weights are of one size."""
        pictures = self.program.known.pictures
        return 2 ** max(0, round(math.log2(ONE / pictures.white))) if pictures else 1

    @property
    def first_neuron(self) -> int:
        return self.program.network.num_inputs if self.program.known.pictures else len(self.inputs)

    @property
    def output_places(self) -> list[int]:
        return [
            slot - self.program.first_neuron + self.first_neuron for slot in self.program.outputs
        ]

    def features(self, x: Any) -> Indices:
        """From rows as the user has them to what the header takes."""
        return self.in_units(feature_matrix(self.program.network, x))

    def in_units(self, features: NDArray[Any]) -> Indices:
        features = features.reshape(len(features), -1)
        if features.shape[1] != len(self.units):
            raise InputError(f"the rows have {features.shape[1]} features, not {len(self.units)}")
        if self.program.known.pictures:
            return np.asarray(np.rint(features).clip(0, 255), np.int64)
        largest = min(-self.gap - 1, 2**62)
        whole = np.rint(np.nan_to_num(features / self.units)).clip(-largest, largest)
        return np.where(np.isnan(features), self.gap, whole.astype(np.int64))

    def input_values(self, features: Indices) -> Indices:
        """Inputs x rows."""
        if form := self.program.known.pictures:
            return self.pixel_factor * pictures.prepared(form, features).T
        values = [each(features, self.gap) for each in self.inputs]
        return np.array(values, np.int64).reshape(len(values), len(features))

    def outputs(self, features: Any) -> Indices:
        """As the header's `model_outputs`: rows x outputs."""
        features = np.asarray(features, np.int64)
        parts = np.array_split(features, 1 + len(features) // _ROWS_AT_ONCE)
        outputs = np.vstack(list(map(self._outputs, parts)))
        for column, amount in zip(outputs.T, self.amounts, strict=False):
            column[:] = column * amount.factor + amount.offset
        return outputs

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

    def _outputs(self, features: Indices) -> Indices:
        values = np.empty((self.first_neuron + len(self.neurons), len(features)), np.int64)
        values[: self.first_neuron] = self.input_values(features)
        for place, neuron in enumerate(self.neurons, self.first_neuron):
            values[place] = neuron(values[neuron.sources])
        return values[self.output_places].T
