"""Choosing every unit and whole weight, by how the network behaves on its training rows."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.errors import InputError
from wann.export.integer.amounts import output_units
from wann.export.integer.columns import trend_limits
from wann.export.integer.memory import BIAS_VALUE, Replayed, Unit, WholePlastic
from wann.export.integer.rounding import Source, whole_neuron
from wann.export.integer.tables import LARGEST, ONE, LookupTable, is_exact
from wann.export.integer.twin import IntegerNetwork, WholeNeuron, whole_values
from wann.export.program import Neuron, Program
from wann.network.maps import Reader, cells_of

_ROWS_CARRIED_ON = 32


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


class Fitting:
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
        twin, program = self._twin, self._twin.program
        places = [slot - program.first_neuron + len(program.filters) for slot in program.outputs]
        sizes = [max(np.abs(self._sums[at]).max(), self._peaks[at] / 2) or 1 for at in places]
        output_steps, amounts = output_units(program, sizes)
        sources, values = self._cells() if twin.program.stream else self._inputs()
        first, remembered = len(self._done), self._remembered(sources, output_steps)
        for unit, floats in zip(
            remembered, self._memory.remembered if self._memory else (), strict=True
        ):
            sources[len(sources) + 1] = Source(len(values), unit.step, LARGEST)
            values.append(
                (np.rint(floats / unit.step).astype(int) + unit.zero).clip(-LARGEST, LARGEST)
            )

        def rows(slots: Indices) -> Indices:
            table = np.array([values[sources[slot].place] for slot in slots], np.int64)
            return table.reshape(len(slots), len(self._features))

        for slot in range(len(sources) + 1, len(sources) + 1 + len(twin.program.neurons)):
            its_values, step, bound = self._next(sources, rows, output_steps.get(slot))
            sources[slot] = Source(len(values), step, bound)
            values.append(its_values)
        filters, neurons = tuple(self._done[:first]), tuple(self._done[first:])
        units = {sources[slot].step for slot in twin.program.outputs}
        twin = replace(twin, first_remembered=tuple(unit.zero for unit in remembered))
        twin = replace(twin, plastic=self._plastic(sources, remembered))
        score_unit = None if amounts else max(units)
        return replace(
            twin, filters=filters, neurons=neurons, amounts=amounts, score_unit=score_unit
        )

    def _remembered(self, sources: dict[int, Source], steps: dict[int, float]) -> list[Unit]:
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
        self, sources: dict[int, Source], remembered: list[Unit]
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

    def _inputs(self) -> tuple[dict[int, Source], list[Indices]]:
        twin, reads = self._twin, self._twin.program.inputs
        sources = {
            at + 1: Source(reads[at].place if twin.reads_pixels else at, *unit)
            for at, unit in enumerate(self._input_units())
        }
        return sources, list(twin.input_values(self._features))

    def _cells(self) -> tuple[dict[int, Source], list[Indices]]:
        """It fits the filters on the way. A pool keeps the unit of its map."""
        stream, units = self._twin.program.stream, self._input_units()
        assert stream

        def compute(number: int, read: Reader) -> Indices:
            sources = {
                slot: Source(slot - 1, *units[stream.pools[stream.taps[slot][0]].source])
                for slot in filter(None, stream.filters[number].slots.tolist())
            }
            values, step, bound = self._next(sources, functools.partial(whole_values, read), None)
            units.append((step, bound))
            return values

        parts = self._twin.channels(self._features), stream.sizes, stream.pools, stream.taps
        values = cells_of(*parts, compute, len(self._features))
        of_cells = [units[pool.source] for pool in stream.pools for _ in pool.cells]
        return {at + 1: Source(at, *unit) for at, unit in enumerate(of_cells)}, values

    def _next(
        self, sources: dict[int, Source], rows: Callable[[Indices], Indices], wanted: float | None
    ) -> tuple[Indices, float, int]:
        """Fits one more neuron, and gives its values, their unit and their bound."""
        neuron = self._neurons[len(self._done)]
        table, slots = self._table_of.get(neuron.activation), neuron.sources[neuron.sources > 0]
        values, read = rows(slots), [sources[slot] for slot in slots.tolist()]
        sums, peak = self._sums[at := len(self._done)], self._peaks[at]
        wanted = table.reach / 2**15 if table else wanted
        step = wanted or max(np.abs(sums).max() / ONE, peak / LARGEST, 1e-30)
        fixed = sums - self._plastic_sums(at)
        whole, step = whole_neuron(neuron, read, values, fixed, self._twin.bits, step, bool(wanted))
        whole = whole._replace(activation=table) if table else whole
        is_kept = whole.weights != 0
        kept = {"sources": whole.sources[is_kept], "weights": whole.weights[is_kept]}
        self._done.append(whole._replace(**kept))
        plastic = np.rint(self._plastic_sums(at) / step).astype(np.int64)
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
