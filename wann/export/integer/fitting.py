"""Choosing every unit and whole weight, by how the network behaves on its training rows."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.encoding import grids
from wann.encoding.columns import Column
from wann.encoding.policy_form import UNBOUNDED
from wann.environments.watching import controller_of, watched
from wann.errors import InputError, quoted
from wann.export.integer.columns import WholeInput, bits_for, trend_limits, unit_of
from wann.export.integer.memory import BIAS_VALUE, Replayed, Unit, WholePlastic, replayed
from wann.export.integer.tables import LARGEST, ONE, LookupTable, is_exact
from wann.export.integer.twin import Amount, IntegerNetwork, WholeNeuron, whole_values
from wann.export.program import Neuron, Program
from wann.network.maps import Reader, cells_of
from wann.network.network import Network
from wann.tasks.dataset import Dataset
from wann.tasks.task import Environment
from wann.threads import one_blas_thread

_MOST_ROWS, _MOST_VALUES = 8192, 2**25
_LARGEST_SUM, _MOST_SHIFT, _DAMPING = 2**31 - 2**24, 24, 0.01
_MOST_COMPENSATED, _ROWS_CARRIED_ON = 1000, 32
_EPISODES = 16


def quantise(
    network: Network,
    data: Dataset | Environment,
    bits: int = 16,
    shared_weight: float | None = None,
) -> IntegerNetwork:
    """The network in whole numbers, calibrated on the training rows or on its own episodes.

    Args:
        network: a classifier, a regression or a policy.
        data: the data set or the environment that it was found on.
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
    if bits not in (8, 16):
        raise InputError(f"weights have 8 or 16 bits, not {bits}")
    if isinstance(data, Environment):
        known = cast(Environment, data.reported).encoding_of(network)
        return _of_policy(Program.of(network.with_preprocessing(known), shared_weight), data, bits)
    program = Program.of(network, shared_weight)
    require_whole_form(program)
    if program.is_policy:
        raise InputError("a policy is calibrated in its environment, and not on rows")
    data.require_fit(network)
    features = data.features("train")
    cases = program.known.cases
    features = (grids.flattened(cases, features) if cases else features).reshape(len(features), -1)
    twin = _without_neurons(program, features, bits)
    count = min(_MOST_ROWS, max(256, _MOST_VALUES // network.num_neurons))
    if program.stream:
        in_maps = sum(map(math.prod, program.stream.sizes)) + network.num_neurons
        count = min(count, max(16, _MOST_VALUES // 4 // in_maps))
    rows = np.unique(np.linspace(0, len(features) - 1, count).astype(int))
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Fitting(twin, features[rows]).fitted()


def _of_policy(program: Program, environment: Environment, bits: int) -> IntegerNetwork:
    require_whole_form(program)
    known, form = program.known, program.known.policy
    assert form
    if known.classes and (len(form.low) > 1 or any(float(label) % 1 for label in known.classes)):
        raise InputError("an integer export needs classes that are whole actions")
    controller = controller_of(program.network, known, _EPISODES)
    _, features, is_running, _ = watched(environment, known, controller, _EPISODES, 0).required()
    twin = _without_neurons(program, rows := features[is_running], bits)
    some = np.unique(np.linspace(0, len(rows) - 1, _MOST_ROWS).astype(int))
    with one_blas_thread(), np.errstate(all="ignore"):
        memory = Replayed(*(each[:, some] for each in replayed(program, features, is_running)))
        return _Fitting(twin, rows[some], memory).fitted()


def require_whole_form(program: Program) -> None:
    if program.plastic and program.network.plastic_rule:
        raise InputError("an integer export takes only the ABCD rule for plastic connections")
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
    columns, cases = program.known.columns or [Column()] * program.num_features, program.known.cases
    if cases:
        features = grids.on_grid(cases, features.reshape(-1, *cases.raw_shape))
        features = features.reshape(-1, cases.shape[2]).astype(float)
        columns = [Column(sentinels=codes) for codes in cases.sentinels or [()] * cases.shape[2]]
        for values, column in zip(features.T, columns, strict=True):
            values[np.isin(values, column.sentinels)] = np.nan
    units = [unit_of(column, values) for column, values in zip(columns, features.T, strict=True)]
    inputs = []
    for read in program.inputs:
        values = features[:, read.feature]
        if cases:  # A channel's range must hold the value that is encoded as 0.
            read, values = (
                read._replace(column=columns[read.feature]),
                np.append(values, read.shift),
            )
        inputs.append(WholeInput.of(read, units[read.feature], values))
    largest = float(np.abs(np.nan_to_num(features / units)).max())
    return IntegerNetwork(program, bits, bits_for(inputs, largest), tuple(units), tuple(inputs))


def _sums_of(
    program: Program, features: NDArray[Any], memory: Replayed | None = None
) -> list[Doubles]:
    """In floating point: per filter and position, and then per neuron and row."""
    encoded, sums = program.known.inputs(features), list[Doubles]()

    def value(neuron: Neuron, read: Reader) -> Doubles:
        sums.append(neuron.sum(read) + (memory.plastic_sums[len(sums)] if memory else 0))
        return np.asarray(neuron.activation(sums[-1]) * read(0))

    inputs = list(encoded.T[[read.place for read in program.inputs]])
    if stream := program.stream:
        grid = encoded.reshape(-1, *stream.shape)
        parts = [grid[..., at] for at in stream.channels], stream.sizes, stream.pools, stream.taps
        inputs = cells_of(*parts, lambda at, read: value(program.filters[at], read), len(grid))
    values = [np.ones(len(features)), *inputs, *(memory.remembered if memory else ())]
    for neuron in program.neurons:
        values.append(value(neuron, values.__getitem__))
    return sums


def _at_the_ends(program: Program, features: NDArray[Any]) -> NDArray[Any]:
    """Some rows, and the same with each trend carried as far as it goes."""
    some = features[:: 1 + len(features) // _ROWS_CARRIED_ON]
    rows = [some]
    for place, column in {read.feature: read.column for read in program.inputs}.items():
        for end in trend_limits(column) if column.reach else ():
            rows.append(np.where(np.arange(some.shape[1]) == place, end, some))
    return np.vstack(rows)


class _Source(NamedTuple):
    """A slot as the twin has it."""

    place: int
    step: float
    """Its unit."""
    bound: int
    """The most that it can be."""


class _Fitting:
    """Neuron by neuron, each from the whole values of those before it."""

    def __init__(
        self, twin: IntegerNetwork, features: NDArray[Any], memory: Replayed | None = None
    ) -> None:
        self._twin, self._memory, program = twin, memory, twin.program
        self._neurons = program.filters + program.neurons
        self._sums = _sums_of(program, features, memory)
        at_the_ends = self._sums if memory else _sums_of(program, _at_the_ends(program, features))
        self._peaks = [float(np.abs(sums).max()) for sums in at_the_ends]
        """Per neuron, the most that a trend makes of its sum."""
        if not all(np.isfinite(sums).all() for sums in self._sums):
            raise InputError("the network overflows on its training rows")
        self._features, self._table_of = twin.in_units(features), self._tables()
        self._done: list[WholeNeuron] = []
        self._steps_of_sums: list[float] = []

    def fitted(self) -> IntegerNetwork:
        twin, (output_steps, amounts) = self._twin, self._output_steps()
        sources, values = self._cells() if twin.program.stream else self._inputs()
        first, remembered = len(self._done), self._remembered(sources, output_steps)
        for unit, floats in zip(
            remembered, self._memory.remembered if self._memory else (), strict=True
        ):
            sources[len(sources) + 1] = _Source(len(values), unit.step, LARGEST)
            values.append(
                (np.rint(floats / unit.step).astype(int) + unit.zero).clip(-LARGEST, LARGEST)
            )

        def rows(slots: Indices) -> Indices:
            table = np.array([values[sources[slot].place] for slot in slots], np.int64)
            return table.reshape(len(slots), len(self._features))

        for slot in range(len(sources) + 1, len(sources) + 1 + len(twin.program.neurons)):
            its_values, step, bound = self._next(sources, rows, output_steps.get(slot))
            sources[slot] = _Source(len(values), step, bound)
            values.append(its_values)
        filters, neurons = tuple(self._done[:first]), tuple(self._done[first:])
        units = {sources[slot].step for slot in twin.program.outputs}
        twin = replace(twin, first_remembered=tuple(unit.zero for unit in remembered))
        twin = replace(twin, plastic=self._plastic(sources, remembered))
        score_unit = None if amounts else max(units)
        return replace(
            twin, filters=filters, neurons=neurons, amounts=amounts, score_unit=score_unit
        )

    def _remembered(self, sources: dict[int, _Source], steps: dict[int, float]) -> list[Unit]:
        """Their units are needed before their neurons are fitted, so `steps` gains them."""
        program, units = self._twin.program, []
        for slot in program.remembered:
            if (at := slot - program.first_neuron) < 0:
                units.append(Unit(sources[slot].step, self._twin.inputs[slot - 1].zero))
            elif table := self._table_of.get(program.neurons[at].activation):
                units.append(Unit(table.step))
            elif program.neurons[at].activation.name == "step":
                units.append(Unit(1 / ONE))
            else:
                units.append(Unit(steps.setdefault(slot, (abs(self._sums[at]).max() or 1) / ONE)))
        return units

    def _plastic(
        self, sources: dict[int, _Source], remembered: list[Unit]
    ) -> tuple[WholePlastic, ...]:
        program = self._twin.program
        zeros = [0, *(read.zero for read in self._twin.inputs), *(unit.zero for unit in remembered)]
        found = []
        for each in program.plastic:
            step = sources[each.source].step if each.source else 1 / BIAS_VALUE
            pre = Unit(step, zeros[each.source] if each.source < len(zeros) else 0)
            of_sum = self._steps_of_sums[each.target - program.first_neuron]
            found.append(WholePlastic.of(each, pre, sources[each.target].step, of_sum))
        return tuple(found)

    def _input_units(self) -> list[tuple[float, int]]:
        twin = self._twin
        if twin.program.known.pictures:
            bound = 255 * twin.pixel_factor + (0 if twin.reads_pixels else abs(twin.zero_pixel))
            return [(twin.pixel_step, bound)] * len(twin.program.inputs)
        return [(r.step, LARGEST if r.kind in ("value", "log") else ONE) for r in twin.inputs]

    def _inputs(self) -> tuple[dict[int, _Source], list[Indices]]:
        twin, reads = self._twin, self._twin.program.inputs
        sources = {
            at + 1: _Source(reads[at].place if twin.reads_pixels else at, *unit)
            for at, unit in enumerate(self._input_units())
        }
        return sources, list(twin.input_values(self._features))

    def _cells(self) -> tuple[dict[int, _Source], list[Indices]]:
        """It fits the filters on the way. A pool keeps the unit of its map."""
        stream, units = self._twin.program.stream, self._input_units()
        assert stream

        def compute(number: int, read: Reader) -> Indices:
            sources = {
                slot: _Source(slot - 1, *units[stream.pools[stream.taps[slot][0]].source])
                for slot in filter(None, stream.filters[number].slots.tolist())
            }
            values, step, bound = self._next(sources, functools.partial(whole_values, read), None)
            units.append((step, bound))
            return values

        parts = self._twin.channels(self._features), stream.sizes, stream.pools, stream.taps
        values = cells_of(*parts, compute, len(self._features))
        of_cells = [units[pool.source] for pool in stream.pools for _ in pool.cells]
        return {at + 1: _Source(at, *unit) for at, unit in enumerate(of_cells)}, values

    def _next(
        self, sources: dict[int, _Source], rows: Callable[[Indices], Indices], wanted: float | None
    ) -> tuple[Indices, float, int]:
        """Fits one more neuron, and gives its values, their unit and their bound."""
        neuron = self._neurons[len(self._done)]
        table, slots = self._table_of.get(neuron.activation), neuron.sources[neuron.sources > 0]
        values, read = rows(slots), [sources[slot] for slot in slots.tolist()]
        wanted = table.reach / 2**15 if table else wanted
        whole, step = self._neuron(neuron, read, values, table, wanted)
        is_kept = whole.weights != 0
        kept = {"sources": whole.sources[is_kept], "weights": whole.weights[is_kept]}
        self._done.append(whole._replace(**kept))
        plastic = np.rint(self._plastic_sums(len(self._done) - 1) / step).astype(np.int64)
        self._steps_of_sums.append(step)
        if table:
            return whole(values, plastic), table.step, max(map(abs, table.entries))
        return whole(values, plastic), 1 / ONE if whole.activation == "step" else step, LARGEST

    def _plastic_sums(self, neuron: int) -> Doubles:
        return self._memory.plastic_sums[neuron] if self._memory else np.zeros(1)

    def _tables(self) -> dict[Any, LookupTable]:
        neurons, tables = self._neurons, {}
        for activation in filter(
            lambda activation: not is_exact(activation), self._twin.program.activations
        ):
            sums = [
                s for s, n in zip(self._sums, neurons, strict=True) if n.activation == activation
            ]
            tables[activation] = LookupTable.for_any_sum(activation) or LookupTable.up_to(
                activation, max(float(np.abs(each).max()) for each in sums)
            )
        return tables

    def _output_steps(self) -> tuple[dict[int, float], tuple[Amount, ...]]:
        """Classes share one unit. An amount's is a power of ten in the user's terms."""
        program, known = self._twin.program, self._twin.program.known
        places = [slot - program.first_neuron + len(program.filters) for slot in program.outputs]
        sizes = [max(np.abs(self._sums[at]).max(), self._peaks[at] / 2) or 1 for at in places]
        if known.classes is not None or (known.policy and known.policy.kind != "amounts"):
            return dict.fromkeys(program.outputs, max(sizes) / (2 * ONE)), ()
        steps, amounts = {}, []
        scaling = np.column_stack([known.target_scale, known.target_shift])
        form = known.policy
        bounds = (
            zip(form.low, form.high, strict=True)
            if form
            else [(-UNBOUNDED, UNBOUNDED)] * len(sizes)
        )
        for slot, size, (scale, shift), ends in zip(
            program.outputs, sizes, scaling, bounds, strict=True
        ):
            is_fed_back = slot in (*program.remembered, *(each.target for each in program.plastic))
            if not is_fed_back:  # An action is clipped, however far the output goes.
                size = min(size, abs(np.array(ends) - shift).max() / scale)
            step = 10.0 ** math.ceil(math.log10(2 * size * scale / LARGEST))
            fits = abs(shift) + step * LARGEST < 2**31
            unit, steps[slot] = min(1.0, step) if fits else step, step / scale
            limits = np.rint(np.array(ends) / unit).clip(-(2**31) + 1, 2**31 - 1).astype(int)
            limits = tuple(limits.tolist()) if min(map(abs, ends)) < UNBOUNDED else ()
            divisor = round(1 / unit) if form and form.dtype[0] in "iu" and unit < 1 else 1
            factor, offset = round(step / unit), round(shift / unit)
            amounts.append(Amount(factor, offset, unit if divisor == 1 else 1.0, limits, divisor))
        return steps, tuple(amounts)

    def _neuron(
        self,
        neuron: Neuron,
        sources: list[_Source],
        values: Indices,
        table: LookupTable | None,
        wanted: float | None,
    ) -> tuple[WholeNeuron, float]:
        """Also the unit of its shifted sum, which is `wanted` if that is given and possible."""
        sums, peak = self._sums[len(self._done)], self._peaks[len(self._done)]
        places, steps, bounds = np.reshape(sources, (-1, 3)).T
        weights, largest = (
            neuron.weights[neuron.sources > 0] * steps,
            2 ** (self._twin.bits - 1) - 1,
        )
        step = wanted or max(np.abs(sums).max() / ONE, peak / LARGEST, 1e-30)
        sums = sums - self._plastic_sums(len(self._done))
        bias = np.mean(sums - weights @ values)
        # The finest unit of the sum at which the weights fit, and at which it cannot overflow.
        reach = 1.25 * (np.abs(weights) @ bounds + abs(bias))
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
        activation = table or neuron.activation.name
        return WholeNeuron(activation, places.astype(np.int64), whole, offset, shift), step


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
