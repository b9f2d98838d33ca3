"""The order in which a scanning network is computed, and its definition in array operations."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Indices
from wann.encoding.operations import Array, Operations
from wann.errors import blaming
from wann.files import MAX_RESULTS, require_count
from wann.network import graph
from wann.network.graph import BIAS
from wann.network.numbering import by_id
from wann.network.parts import Parts
from wann.network.plan import Stage
from wann.network.taps import MEAN, NO_POOL, Shape, size_at


class Map(NamedTuple):
    """A channel's or a neuron's values, at some size. An ordinary neuron has a single position."""

    neuron: int
    rows: int
    columns: int
    pool: int = NO_POOL
    """What has brought it to that size."""


class Read(NamedTuple):
    """The constant is the map of `BIAS`."""

    map: Map
    row: int = 0
    column: int = 0


class ScanPlan(NamedTuple):
    shape: Shape
    stages: list[Stage]
    """Their columns are places in `reads`. The outputs' stages come last."""
    reads: list[Read]
    read_of: Indices
    """Per connection."""
    maps: dict[int, Map]
    """Those of the channels and the neurons, as they are computed."""
    halved: dict[Map, Map]
    """Each pooled map, with the one of the level before."""
    scanning: frozenset[int]
    """The neurons that scan."""

    def map_of(self, stage: Stage) -> Map:
        return self.maps[int(stage.neurons[0])]

    def scans(self, stage: Stage) -> bool:
        return int(stage.neurons[0]) in self.scanning


def scan_plan_of(network: Parts) -> ScanPlan:
    shape, levels = network.attributes.shape, network.levels
    assert shape is not None
    first, computed = network.num_inputs, range(network.num_inputs, network.num_neurons)
    maps = {channel: Map(channel, *shape[:2]) for channel in range(shape[2])}
    for neuron, level in zip(computed, levels[first:-1].tolist(), strict=True):
        maps[neuron] = Map(neuron, *size_at(shape, level)) if level >= 0 else Map(neuron, 1, 1)
    halved: dict[Map, Map] = {}

    @functools.cache
    def pooled(neuron: int, pool: int, level: int) -> Map:
        if level == levels[neuron]:
            return maps[neuron]
        rows, columns = size_at(shape, level)
        smaller = Map(neuron, rows, columns, pool)
        halved[smaller] = pooled(neuron, pool, level - 1)
        return smaller

    def read(source: int, pool: int, level: int, row: int, column: int) -> Read:
        if pool != NO_POOL:
            return Read(pooled(source, pool, level), row, column)
        if 0 <= source < first:
            position, channel = divmod(source, shape[2])
            return Read(maps[channel], *divmod(position, shape[1]))
        return Read(maps.get(source, Map(BIAS, 1, 1)))

    taps = network.connection_columns["tap"].tolist()
    given = [read(source, *tap) for source, tap in zip(network.sources.tolist(), taps, strict=True)]
    reads = sorted({Read(Map(BIAS, 1, 1)), *given})
    numbers = {each: number for number, each in enumerate(reads)}
    read_of = np.array([numbers[each] for each in given], np.int64)
    scanning = frozenset(neuron for neuron in computed if levels[neuron] >= 0)
    plan = ScanPlan(shape, _stages(network, read_of), reads, read_of, maps, halved, scanning)
    with blaming("the network's maps"):
        values = sum(each.rows * each.columns for each in (*maps.values(), *halved))
        require_count(values, MAX_RESULTS // 100, "values for a case")
    return plan


def _stages(network: Parts, read_of: Indices) -> list[Stage]:
    first, functions = network.num_inputs, by_id(network.own_activations)
    depth = graph.depths(network.connections, network.num_neurons)[first:].astype(np.int64)
    depth[: network.num_outputs] = graph.MAX_DEPTH + 1
    keys = (depth * 256 + network.neuron_columns["scan"]) * 256 + network.activation_ids
    stages, of_target = [], keys[network.targets - first]
    for key in np.unique(keys).tolist():
        neurons, incoming = first + np.flatnonzero(keys == key), np.flatnonzero(of_target == key)
        # The constant stands in where there is no source, so that no matrix is empty.
        columns, rows = np.unique(read_of[incoming] if len(incoming) else [0], return_inverse=True)
        places = neurons.searchsorted(network.targets[incoming])
        entries, is_output = (
            rows[: len(incoming)] * len(neurons) + places,
            key >> 16 > graph.MAX_DEPTH,
        )
        stages.append(Stage(functions[key % 256], neurons, is_output, columns, incoming, entries))
    return stages


def scanned(
    do: Operations, plan: ScanPlan, x: Array, layer: Callable[[int, Array], Array]
) -> Array:
    """The outputs for rows of inputs.

    `layer` computes the stage with that number: from a line of its columns for each row and
    position, to as many lines of its neurons.
    """
    grid = do.shaped(x, *plan.shape)
    known: dict[Map, tuple[Array, int]] = {plan.maps[at]: (grid, at) for at in range(plan.shape[2])}
    nothing = do.shaped(do.taken(x, [0], 1), 1, 1, 1) * do.single(do.constant(0))

    @functools.cache
    def values(of: Map) -> Array:
        if of in known:
            return do.taken(known[of][0], [known[of][1]], 3)
        result = values(larger := plan.halved[of])
        for axis in (axis for axis in (2, 1) if larger[axis] > 1):
            starts = 2 * np.arange(of[axis])
            first, second = (_along(do, result, axis, starts + at, larger) for at in (0, 1))
            if of.pool == MEAN:
                result = (first + second) * do.single(do.constant(0.5))
            else:
                result = do.apply("where", second > first, second, first)
        return result

    def column(read: Read, target: Map, is_moving: bool) -> Array:
        if read.map.neuron == BIAS:
            return nothing + do.single(do.constant(np.ones((target.rows, target.columns, 1))))
        result = values(read.map)
        for axis in 1, 2:
            places = np.arange(target[axis]) - read[axis] if is_moving else np.array([read[axis]])
            result = _along(do, result, axis, places, read.map)
        return result

    for number, stage in enumerate(plan.stages):
        target = plan.map_of(stage)
        columns = [column(plan.reads[at], target, plan.scans(stage)) for at in stage.columns]
        lines = layer(number, do.shaped(do.joined(columns), len(columns)))
        block = do.shaped(lines, target.rows, target.columns, len(stage.neurons))
        known |= {
            plan.maps[neuron]: (block, at) for at, neuron in enumerate(stage.neurons.tolist())
        }
    outputs = sorted(n for stage in plan.stages if stage.is_output for n in stage.neurons.tolist())
    return do.shaped(do.joined([values(plan.maps[neuron]) for neuron in outputs]), len(outputs))


def _along(do: Operations, values: Array, axis: int, places: Any, of: Map) -> Array:
    """The map at those rows or columns, with 0 beyond its edge."""
    if np.array_equal(places, np.arange(of[axis])):
        return values
    taken = do.taken(values, places.clip(0, of[axis] - 1).tolist(), axis)
    if (is_inside := (places >= 0) & (places < of[axis])).all():
        return taken
    return taken * do.single(do.constant(is_inside.reshape(-1, *[1] * (3 - axis))))
