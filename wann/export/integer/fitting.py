"""Choosing every unit and whole weight, by how the network behaves on its training rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.encoding.columns import Column
from wann.errors import InputError, quoted
from wann.export.integer.columns import WholeInput, bits_for, trend_limits, unit_of
from wann.export.integer.tables import LARGEST, ONE, LookupTable, is_exact
from wann.export.integer.twin import Amount, IntegerNetwork, WholeNeuron
from wann.export.program import Neuron, Program
from wann.network.network import Network
from wann.tasks.dataset import Dataset
from wann.threads import one_blas_thread

_MOST_ROWS, _MOST_VALUES = 8192, 2**25
_LARGEST_SUM, _MOST_SHIFT, _DAMPING = 2**31 - 2**24, 24, 0.01
_MOST_COMPENSATED, _ROWS_CARRIED_ON = 1000, 32


def quantise(
    network: Network, data: Dataset, bits: int = 16, shared_weight: float | None = None
) -> IntegerNetwork:
    """The network in whole numbers, calibrated on the training rows.

    Args:
        network: a classifier or regression without memory.
        data: the data set that it was found on.
        bits: of each weight, 8 or 16. Values always have 16 bits, and sums 32.
        shared_weight: one weight for all connections, in place of the network's own.

    >>> import wann
    >>> digits = wann.load_dataset("digits")
    >>> linear = wann.dense_network(64, [], 10)
    >>> [trained] = wann.evaluate([linear], digits, wann.Training(num_epochs=50))
    >>> twin = wann.quantise(trained.network, digits, bits=8)
    >>> twin.score(twin.features(digits.features("test")), digits.test.y) > 0.9
    True
    """
    program = Program.of(network, shared_weight)
    require_whole_form(program)
    if bits not in (8, 16):
        raise InputError(f"weights have 8 or 16 bits, not {bits}")
    data.require_fit(network)
    features = data.features("train")
    features = features.reshape(len(features), -1)
    twin = _without_neurons(program, features, bits)
    count = min(_MOST_ROWS, max(256, _MOST_VALUES // network.num_neurons))
    rows = np.unique(np.linspace(0, len(features) - 1, count).astype(int))
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Fitting(twin, features[rows]).fitted()


def require_whole_form(program: Program) -> None:
    if program.is_policy:
        raise InputError("an integer export is calibrated on rows, so it cannot take a policy")
    for slot in program.outputs:
        activation = program.neurons[slot - program.first_neuron].activation
        if not is_exact(activation) or activation.name == "step":
            raise InputError(
                f"an integer export cannot take outputs with the activation {quoted(activation)}"
            )


def _without_neurons(program: Program, features: NDArray[Any], bits: int) -> IntegerNetwork:
    if program.known.pictures:
        if features.max() > 255 or features.min() < 0 or (features % 1).any():
            raise InputError("an integer export takes pixels that are whole numbers up to 255")
        return IntegerNetwork(program, bits, 8, (1.0,) * program.num_features, ())
    columns = program.known.columns or [Column()] * program.num_features
    units = [unit_of(column, values) for column, values in zip(columns, features.T, strict=True)]
    inputs = [
        WholeInput.of(read, units[read.feature], features[:, read.feature])
        for read in program.inputs
    ]
    largest = float(np.abs(np.nan_to_num(features / units)).max())
    return IntegerNetwork(program, bits, bits_for(inputs, largest), tuple(units), tuple(inputs))


def _sums_of(program: Program, features: NDArray[Any]) -> list[Doubles]:
    """Per neuron and row, in floating point."""
    inputs = program.known.inputs(features).T[[read.place for read in program.inputs]]
    values, sums = [np.ones(len(features)), *inputs], list[Doubles]()
    for activation, sources, weights in program.neurons:
        terms = (w * values[s] for s, w in zip(sources, weights, strict=True))
        sums.append(sum(terms, 0 * values[0]))
        values.append(activation(sums[-1]) * values[0])
    return sums


def _at_the_ends(program: Program, features: NDArray[Any]) -> NDArray[Any]:
    """Some rows, and the same with each trend carried as far as it goes."""
    some = features[:: 1 + len(features) // _ROWS_CARRIED_ON]
    rows = [some]
    for place, column in {read.feature: read.column for read in program.inputs}.items():
        for end in trend_limits(column) if column.reach else ():
            rows.append(np.where(np.arange(some.shape[1]) == place, end, some))
    return np.vstack(rows)


class _Fitting:
    """Neuron by neuron, each from the whole values of those before it."""

    def __init__(self, twin: IntegerNetwork, features: NDArray[Any]) -> None:
        self._twin, program, known = twin, twin.program, twin.program.known
        inputs, self._sums = program.inputs, _sums_of(program, features)
        self._peaks = np.abs(_sums_of(program, _at_the_ends(program, features))).max(axis=1)
        """Per neuron, the most that a trend makes of its sum."""
        if not np.isfinite(self._sums).all():
            raise InputError("the network overflows on its training rows")
        self._values = list(twin.input_values(twin.in_units(features)))
        # Per slot: where the twin has it, its unit there, and the most that it can be.
        self._places = [-1, *range(len(program.inputs))]
        self._steps = [0.0, *(read.step for read in twin.inputs)]
        self._bounds = [
            0,
            *(LARGEST if read.kind in ("value", "log") else ONE for read in twin.inputs),
        ]
        if pictures := known.pictures:
            self._places[1:] = [read.place for read in program.inputs]
            self._steps += [1 / (pictures.white * twin.pixel_factor * known.scale[0])] * len(inputs)
            self._bounds += [255 * twin.pixel_factor] * len(inputs)

    def fitted(self) -> IntegerNetwork:
        program, neurons = self._twin.program, []
        tables, (output_steps, amounts) = self._tables(), self._output_steps()
        for slot, neuron in enumerate(program.neurons, program.first_neuron):
            sums, table = self._sums[slot - program.first_neuron], tables.get(neuron.activation)
            wanted = table.reach / 2**15 if table else output_steps.get(slot)
            peak = self._peaks[slot - program.first_neuron]
            whole, step = self._neuron(neuron, sums, peak, table, wanted)
            neurons.append(whole)
            self._places.append(len(self._values))
            self._values.append(whole(self._rows(whole.sources)))
            self._steps.append(
                table.step if table else 1 / ONE if whole.activation == "step" else step
            )
            self._bounds.append(max(map(abs, table.entries)) if table else LARGEST)
        return replace(self._twin, neurons=tuple(neurons), amounts=amounts)

    def _rows(self, places: Indices) -> Indices:
        rows = np.array([self._values[place] for place in places], np.int64)
        return rows.reshape(len(places), len(self._sums[0]))

    def _tables(self) -> dict[Any, LookupTable]:
        neurons, tables = self._twin.program.neurons, {}
        for activation in filter(
            lambda activation: not is_exact(activation), self._twin.program.activations
        ):
            sums = [
                s for s, n in zip(self._sums, neurons, strict=True) if n.activation == activation
            ]
            tables[activation] = LookupTable.for_any_sum(activation) or LookupTable.up_to(
                activation, float(np.abs(sums).max())
            )
        return tables

    def _output_steps(self) -> tuple[dict[int, float], tuple[Amount, ...]]:
        """Classes share one unit. An amount's is a power of ten in the user's terms."""
        program, known = self._twin.program, self._twin.program.known
        places = [slot - program.first_neuron for slot in program.outputs]
        sizes = [max(np.abs(self._sums[at]).max(), self._peaks[at] / 2) or 1 for at in places]
        if known.classes is not None:
            return dict.fromkeys(program.outputs, max(sizes) / (2 * ONE)), ()
        steps, amounts = {}, []
        scaling = np.column_stack([known.target_scale, known.target_shift])
        for slot, size, (scale, shift) in zip(program.outputs, sizes, scaling, strict=True):
            step = 10.0 ** math.ceil(math.log10(2 * size * scale / LARGEST))
            fits = abs(shift) + step * LARGEST < 2**31
            unit, steps[slot] = min(1.0, step) if fits else step, step / scale
            amounts.append(Amount(round(step / unit), round(shift / unit), unit))
        return steps, tuple(amounts)

    def _neuron(
        self,
        neuron: Neuron,
        sums: Doubles,
        peak: float,
        table: LookupTable | None,
        wanted: float | None,
    ) -> tuple[WholeNeuron, float]:
        """Also the unit of its shifted sum, which is `wanted` if that is given and possible."""
        slots, largest = neuron.sources[neuron.sources > 0], 2 ** (self._twin.bits - 1) - 1
        places, steps, bounds = (
            np.take(per_slot, slots) for per_slot in (self._places, self._steps, self._bounds)
        )
        weights, values = neuron.weights[neuron.sources > 0] * steps, self._rows(places)
        bias = np.mean(sums - weights @ values)
        # The finest unit of the sum at which the weights fit, and at which it cannot overflow.
        reach = 1.25 * (np.abs(weights) @ bounds + abs(bias))
        step = wanted or max(np.abs(sums).max() / ONE, peak / LARGEST, 1e-30)
        finest = max(np.abs(weights).max(initial=0) / largest, reach / _LARGEST_SUM)
        shift = min(_MOST_SHIFT, math.floor(math.log2(step / finest)) if finest else 0)
        if wanted is None and finest and shift < _MOST_SHIFT:
            step = finest * 2 ** max(0, shift + 1)
            shift += 1
        shift = max(0, shift)
        unit = step / 2**shift
        whole = _rounded(weights / unit, values, largest)
        while True:  # Only a neuron far too steep for its table is ever made flatter.
            offset = round(np.mean(sums / unit - whole @ values)) + (1 << shift >> 1)
            if np.abs(whole) @ bounds + abs(offset) < 2**31:
                break
            whole, sums = np.fix(whole / 2).astype(np.int64), sums / 2
        kept = whole != 0
        activation = table or neuron.activation.name
        return WholeNeuron(activation, places[kept], whole[kept], offset, shift), step


def _rounded(weights: Doubles, values: Indices, largest: int) -> Indices:
    """The weights not yet rounded make up for each one's error, as in Frantar and others' GPTQ."""
    if not 1 < len(weights) <= _MOST_COMPENSATED:
        return np.asarray(np.rint(weights).clip(-largest, largest), np.int64)
    products = np.cov(values)
    products += np.eye(len(weights)) * (_DAMPING * products.diagonal().mean() + 1)
    factor, weights = np.linalg.cholesky(np.linalg.inv(products)), weights.copy()
    for at in range(len(weights)):
        error = weights[at] - np.clip(np.rint(weights[at]), -largest, largest)
        weights[at:] -= error / factor[at, at] * factor[at:, at]
    return np.asarray(np.rint(weights), np.int64)
