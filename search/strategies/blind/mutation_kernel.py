"""The built-in mutations, compiled. Each says whether it could apply."""

from typing import Any, NamedTuple

import numpy as np

from wann import BIAS, Population
from wann.arrays import Doubles, Floats, Indices, Ints
from wann.engines.compiling import piece
from wann.engines.cpu.compiling import kernel
from wann.network.columns import Columns
from wann.network.weights import NEW_WEIGHT_DEVIATION

_ADD_CONNECTION, _ADD_NODE, _CHANGE_ACTIVATION, _ADD_DELAY, _REMOVE_CONNECTION = range(5)
_ATTEMPTS = 32
"""Random pairs to try before a network counts as too densely wired for another connection."""
_MOST_ADDED = 2
_NEW = -1
_START, _END, _NEURON_START, _NEURON_END = range(4)


class Options(NamedTuple):
    num_inputs: int
    first_hidden: int
    rates: Doubles
    activations: Any
    is_active_at_zero: Any
    wires_biases: bool
    all_have_biases: bool
    connects_to_outputs: bool
    max_connections: int


class _Children(NamedTuple):
    """End to end. The one at hand is the last, so it has room to grow."""

    source: Ints
    target: Ints
    delayed: Any
    new_weight: Floats
    origin: Ints
    """Per connection, its place in the parents' population, or `_NEW`."""
    activation: Any
    neuron_origin: Ints
    bounds: Indices
    """Of the child at hand: the start and end of its connections, and of its neurons."""
    random_state: Any
    marks: Ints
    """Two rows, with an entry for each neuron of the child at hand, and one for BIAS."""


def children_of(
    networks: Population, parents: Indices, counts: Indices, seeds: Any, options: Options
) -> Population:
    """Any other column follows its connection or neuron, and is 0 for a new one."""
    size = int(networks.num_connections[parents].sum() + _MOST_ADDED * counts.sum())
    num_neurons = networks.num_computed[parents] + counts
    children = _Children(
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size, bool),
        np.empty(size, np.float32),
        np.empty(size, np.int32),
        np.empty(num_neurons.sum(), np.uint8),
        np.empty(num_neurons.sum(), np.int32),
        np.zeros(4, np.int64),
        np.zeros(1, np.uint64),
        np.empty((2, options.num_inputs + num_neurons.max() + 1), np.int32),
    )
    old, ends = networks.connections, np.empty((2, len(parents)), np.int64)
    _breed.using()(
        *(old["source"], old["target"], old["delayed"], networks.neurons["activation"]),
        *(networks.first_connection, networks.first_neuron, parents, counts, seeds),
        *(options, children, ends),
    )
    size, count = ends[:, -1]
    wiring = {name: getattr(children, name)[:size] for name in ("source", "target", "delayed")}
    connections = _inherited(old, children.origin[:size], **wiring)
    if "weight" in old:
        is_new = children.origin[:size] == _NEW
        weights = np.where(is_new, children.new_weight[:size], connections["weight"])
        connections = connections.changed(weight=weights)
    neurons = _inherited(
        networks.neurons, children.neuron_origin[:count], activation=children.activation[:count]
    )
    sizes = np.diff(ends, prepend=0)
    return Population(
        connections,
        neurons,
        sizes[0],
        sizes[1],
        networks.has_weights[parents],
        networks.kinds,
        networks.kind_of[parents],
    )


def _inherited(old: Columns, origin: Ints, **known: Any) -> Columns:
    for name in set(old) - known.keys():
        known[name] = np.concatenate(
            [old[name], np.zeros((1, *old[name].shape[1:]), old[name].dtype)]
        )[origin]
    return Columns.of(**known)


@kernel
def _breed(
    sources: Ints,
    targets: Ints,
    delayed: Any,
    activations: Any,
    first_connection: Indices,
    first_neuron: Indices,
    parents: Indices,
    counts: Indices,
    seeds: Any,
    options: Options,
    child: _Children,
    ends: Indices,
) -> None:
    bounds = child.bounds
    for place in range(len(parents)):
        first, start = first_connection[parents[place]], bounds[_END]
        count = first_connection[parents[place] + 1] - first
        for index in range(count):
            new, old = np.uint64(start + index), np.uint64(first + index)
            child.source[new], child.target[new] = sources[old], targets[old]
        for index in range(count):
            new, old = np.uint64(start + index), np.uint64(first + index)
            child.delayed[new], child.origin[new] = delayed[old], old
        bounds[_START], bounds[_END], bounds[_NEURON_START] = (
            start,
            start + count,
            bounds[_NEURON_END],
        )
        for neuron in range(first_neuron[parents[place]], first_neuron[parents[place] + 1]):
            child.activation[bounds[_NEURON_END]] = activations[neuron]
            child.neuron_origin[bounds[_NEURON_END]] = neuron
            bounds[_NEURON_END] += 1
        child.random_state[0] = seeds[place]
        for _ in range(counts[place]):
            _mutate(child, options)
        ends[0, place], ends[1, place] = bounds[_END], bounds[_NEURON_END]


@piece
def _mutate(child: _Children, options: Options) -> None:
    failed = 0  # A bit for each kind.
    while True:
        # Of exponential waiting times, each is the shortest with a chance proportional to its rate.
        kind, soonest = -1, np.inf
        for other in range(len(options.rates)):
            if options.rates[other] > 0 and not failed >> other & 1:
                time = -np.log(1 - _uniform(child)) / options.rates[other]
                kind, soonest = other if time < soonest else kind, min(time, soonest)
        room = options.max_connections - (child.bounds[_END] - child.bounds[_START])
        if (
            kind < 0
            or (kind == _ADD_CONNECTION and room > 0 and _add_connection(child, options))
            or (kind == _ADD_NODE and room > options.all_have_biases and _add_node(child, options))
            or (kind == _CHANGE_ACTIVATION and _change_activation(child, options))
            or (kind == _ADD_DELAY and room > 0 and _add_delay(child, options))
            or (kind == _REMOVE_CONNECTION and _remove_connection(child, options))
        ):
            return
        failed |= 1 << kind


@piece
def _add_connection(child: _Children, options: Options) -> bool:
    end, num_outputs = _num_neurons(child, options), options.first_hidden - options.num_inputs
    first_source = BIAS if options.wires_biases else 0
    first_target = options.num_inputs if options.connects_to_outputs else options.first_hidden
    for _ in range(_ATTEMPTS if first_target < end else 0):
        source = first_source + _below(child, end - num_outputs - first_source)
        source += num_outputs * (source >= options.num_inputs)
        target = first_target + _below(child, end - first_target)
        if _holds(child, source, target, False):
            continue
        if min(source, target) >= options.first_hidden:
            for neuron in range(end + 1):
                child.marks[0, neuron] = neuron == target
            _spread(child, child.source, child.target, child.marks[0, : end + 1], False)
            if child.marks[0, source]:  # It would close a cycle.
                continue
        _append(child, source, target, False, _new_weight(child))
        return True
    return False


@piece
def _add_node(child: _Children, options: Options) -> bool:
    """Where every neuron has a bias, those are not split."""
    chosen, seen = -1, 0
    for index in range(child.bounds[_START], child.bounds[_END]):
        seen += not (options.all_have_biases and child.source[index] == BIAS)
    wanted = _below(child, seen)
    for index in range(child.bounds[_START], child.bounds[_END]):
        if wanted >= 0 and not (options.all_have_biases and child.source[index] == BIAS):
            chosen, wanted = index, wanted - 1
    if chosen < 0:
        return False
    neuron = _num_neurons(child, options)
    target = child.target[chosen]
    place = child.bounds[_NEURON_END]
    child.activation[place] = options.activations[_below(child, len(options.activations))]
    child.neuron_origin[place] = _NEW
    child.bounds[_NEURON_END] = place + 1
    child.target[chosen] = neuron
    _append(child, neuron, np.int64(target), False, _new_weight(child))
    if options.all_have_biases:
        _append(child, np.int64(BIAS), neuron, False, 0.0)
    return True


@piece
def _change_activation(child: _Children, options: Options) -> bool:
    num_hidden, others = _num_neurons(child, options) - options.first_hidden, 0
    if not num_hidden:
        return False
    place = child.bounds[_NEURON_END] - 1 - _below(child, num_hidden)
    present = child.activation[place]
    for activation in options.activations:
        others += activation != present
        if activation != present and _below(child, others) == 0:
            child.activation[place] = activation
    return others > 0


@piece
def _add_delay(child: _Children, options: Options) -> bool:
    end = _num_neurons(child, options)
    source = _below(child, end)
    target = options.num_inputs + _below(child, end - options.num_inputs)
    if _holds(child, source, target, True):
        return False
    _append(child, source, target, True, _new_weight(child))
    return True


@piece
def _remove_connection(child: _Children, options: Options) -> bool:
    """With the parts that are then dead, as `Network.without_dead_parts` has it."""
    start, end, count = child.bounds[_START], child.bounds[_END], _num_neurons(child, options)
    if start == end:
        return False
    removed = start + _below(child, end - start)
    first = child.bounds[_NEURON_START] - options.num_inputs
    if options.all_have_biases and child.source[removed] == BIAS:
        return False
    child.source[removed] = child.target[removed]  # It now reaches nothing.
    is_fed, numbers = child.marks[0, : count + 1], child.marks[1, : count + 1]
    for neuron in range(count + 1):
        is_given = neuron < options.num_inputs or neuron == count
        is_fed[neuron] = is_given or options.is_active_at_zero[child.activation[first + neuron]]
        numbers[neuron] = options.num_inputs <= neuron < options.first_hidden
    _spread(child, child.source, child.target, is_fed, True)
    _spread(child, child.target, child.source, numbers, True)

    kept, gone = 0, BIAS - 1
    for neuron in range(count):
        is_alive = neuron < options.first_hidden or (is_fed[neuron] and numbers[neuron])
        if is_alive and neuron >= options.num_inputs:
            child.activation[first + kept] = child.activation[first + neuron]
            child.neuron_origin[first + kept] = child.neuron_origin[first + neuron]
        numbers[neuron], kept = kept if is_alive else gone, kept + (1 if is_alive else 0)
    numbers[BIAS], child.bounds[_END], child.bounds[_NEURON_END] = BIAS, start, first + kept
    for index in range(start, end):
        source = np.int64(numbers[child.source[index]])
        target = np.int64(numbers[child.target[index]])
        if index != removed and source != gone and target != gone:
            origin = child.origin[index]
            _append(
                child, source, target, child.delayed[index], np.float64(child.new_weight[index])
            )
            child.origin[child.bounds[_END] - 1] = origin
    return True


@piece
def _spread(child: _Children, starts: Ints, ends: Ints, marks: Ints, follows_delays: bool) -> None:
    """Mark all the neurons that the marked ones lead to."""
    has_grown = True
    while has_grown:
        has_grown = False
        for index in range(child.bounds[_START], child.bounds[_END]):
            if marks[starts[index]] > marks[ends[index]] and (
                follows_delays or not child.delayed[index]
            ):
                marks[ends[index]] = has_grown = True


@piece
def _holds(child: _Children, source: int, target: int, is_delayed: bool) -> bool:
    found = False
    for index in range(np.uint64(child.bounds[_START]), np.uint64(child.bounds[_END])):
        is_same = (child.source[index] == source) & (child.target[index] == target)
        found |= is_same & (child.delayed[index] == is_delayed)
    return found


@piece
def _append(child: _Children, source: Any, target: Any, is_delayed: bool, weight: float) -> None:
    at = child.bounds[_END]
    child.source[at], child.target[at], child.delayed[at] = source, target, is_delayed
    child.new_weight[at], child.origin[at], child.bounds[_END] = weight, _NEW, at + 1


@piece
def _num_neurons(child: _Children, options: Options) -> Any:
    return options.num_inputs + child.bounds[_NEURON_END] - child.bounds[_NEURON_START]


@piece
def _new_weight(child: _Children) -> Any:
    """By Box and Muller's method."""
    radius = np.sqrt(-2 * np.log(1 - _uniform(child)))
    return NEW_WEIGHT_DEVIATION * radius * np.cos(2 * np.pi * _uniform(child))


@piece
def _below(child: _Children, bound: int) -> int:
    return int(_uniform(child) * bound)


@piece
def _uniform(child: _Children) -> Any:
    """From 0 to below 1, by Steele, Lea and Flood's SplitMix64."""
    bits = child.random_state[0] = child.random_state[0] + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53
