"""A step of the weights: by a rule's own change, or as torch's optimizers take it by default."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as single

from wann.arrays import Doubles, Floats, Indices
from wann.engines.compiling import piece
from wann.engines.passes.lanes import ONE, ZERO, Rows, Value, absolute, filled, square_root, where
from wann.engines.passes.network import WayBack, backward
from wann.engines.passes.wiring import Offsets, Outgoing, Wiring, neurons_of

_BETA1, _BETA2, _RHO = 0.9, 0.999, 0.9
_ADAM_EPSILON, _ADADELTA_EPSILON, _NEGLIGIBLE = single(1e-8), single(1e-6), single(1e-30)
RATES_PER_STEP = 3


class Stepping(IntEnum):
    """Of the connections into hidden neurons, or of those into the outputs."""

    NONE = 0
    PLAIN = 1
    OPTIMIZED = 2


class Optimizer(IntEnum):
    SGD = 0
    ADAM = 1
    ADADELTA = 2
    ELASTIC_SGD = 3


class State(NamedTuple):
    """The settings of a training, and its arrays. Those are per connection, unless they say."""

    hidden: int
    outputs: int
    """A `Stepping` each."""
    needs_formulas: bool
    goes_back: bool
    """Whether hidden neurons get errors."""
    is_direct: bool
    follows_signs: bool
    optimizer: int
    num_means: int
    weight_decay: Any
    momentum: Any
    weights: Floats
    feedback: Floats
    gradients: Floats
    """Summed over the batch. A rule's change counts as the negative of one."""
    first_moment: Floats
    second_moment: Floats
    largest_local_update: Floats
    stiffness: Floats
    anchors: Floats
    means: Floats
    """Running means x connections."""
    sums: Floats
    """The same for their next values, summed over the batch, and a line for the rows' shares."""
    direct: Floats
    """Neurons x outputs."""
    coefficients: Floats
    """Networks x those of both rules."""


_PER_CONNECTION = State._fields[State._fields.index("weights") : State._fields.index("means")]


def reordered(state: State, order: Indices | Offsets) -> State:
    """With only the connections at these places. It may have no running means."""
    arrays = {name: array for name in _PER_CONNECTION if len(array := getattr(state, name))}
    taken = {id(array): array.take(order) for array in arrays.values()}
    return state._replace(**{name: taken[id(array)] for name, array in arrays.items()})


@piece
def way_back(state: State) -> WayBack:
    return WayBack(state.is_direct, state.feedback, state.direct)


@piece
def find_hidden_errors(
    wiring: Wiring, outgoing: Outgoing, network: int, state: State, rows: Rows, errors: Rows
) -> None:
    """From the outputs', in the places of the slopes."""
    if state.goes_back:
        backward(wiring, outgoing, network, way_back(state), rows, errors, errors, None)
    else:
        first, first_output, _ = neurons_of(wiring, network)
        for neuron in range(first, first_output):
            errors[wiring.row[neuron]] = filled(rows, ZERO)


def schedule_of(rates: Doubles, steps_taken: int) -> Floats:
    """Flat, per step: the learning rate, and Adam's rate and correction."""
    steps = steps_taken + 1 + np.arange(len(rates))
    columns = rates, rates / (1 - _BETA1**steps), (1 - _BETA2**steps) ** -0.5
    return np.stack(columns, axis=1, dtype=np.float32).ravel()


@piece
def learning_connections(wiring: Wiring, network: int, state: State) -> tuple[Any, Any, Any]:
    """Their start, the start of those into the outputs, and their end."""
    first, first_output, last = neurons_of(wiring, network)
    middle = np.int64(wiring.first_incoming[first_output])
    start = middle if state.hidden == Stepping.NONE else np.int64(wiring.first_incoming[first])
    end = middle if state.outputs == Stepping.NONE else np.int64(wiring.first_incoming[last])
    return start, middle, end


@piece
def add_result(
    totals: tuple[Floats, Floats], result: int, connection: Any, size: int, value: Value
) -> None:
    """To the gradients or the sums. `derived.rule_result` says how results are counted."""
    gradients, sums = totals
    if result == 0:
        gradients[connection] = gradients[connection] - value
    else:
        at = (result - 1) * size + np.int64(connection)
        sums[at] = sums[at] + value


@piece
def num_results(state: State) -> int:
    return state.num_means + 2 if state.num_means else 1


@piece
def update(
    state: State,
    connections: tuple[Any, Any, Any],
    size: int,
    schedule: Floats,
    step: int,
    lane: int,
    stride: int,
) -> None:
    """Take a step with every `stride`-th of `learning_connections`, and clear their sums.

    `size` is the number of all connections.
    """
    (first, middle, end), rates = connections, rates_of(state, schedule, step)
    for part in range(2):
        start, stop = (middle if part else first) + lane, end if part else middle
        if (state.outputs if part else state.hidden) == Stepping.OPTIMIZED:
            _optimize(state, start, stop, stride, rates)
        else:
            _add_changes(state, start, stop, stride, rates[0])
        for connection in range(start, stop, stride):
            at = np.uint64(connection)
            state.gradients[at] = filled(state.weights[at], ZERO)
        for connection in range(start, stop if state.follows_signs else start, stride):
            at = np.uint64(connection)
            strength = absolute(state.feedback[at])
            state.feedback[at] = where(state.weights[at] < ZERO, ZERO - strength, strength)
        for connection in range(start, stop if state.num_means else start, stride):
            _move_means(state, connection, size)


@piece
def _add_changes(state: State, start: Any, end: Any, stride: int, lr: Any) -> None:
    largest = state.largest_local_update
    for connection in range(start, end, stride):
        at = np.uint64(connection)
        change = lr * state.gradients[at]
        state.weights[at] = flushed(state.weights[at] - change)
        largest[at] = where(absolute(change) > largest[at], absolute(change), largest[at])


@piece
def _move_means(state: State, connection: Any, size: int) -> None:
    """Rows that all have a weight of 0 leave them as they are."""
    shares = state.sums[state.num_means * size + connection]
    for line in range(state.num_means + 1):
        at = line * size + connection
        if line < state.num_means:
            state.means[at] = where(
                shares > ZERO, flushed(state.sums[at] / shares), state.means[at]
            )
        state.sums[at] = filled(shares, ZERO)


@piece
def rates_of(state: State, schedule: Floats, step: int) -> tuple[Any, Any, Any, Any]:
    """The learning rate, the share of a weight that decay leaves, and Adam's two factors."""
    at = RATES_PER_STEP * step
    return schedule[at], ONE - schedule[at] * state.weight_decay, schedule[at + 1], schedule[at + 2]


@piece
def _optimize(state: State, start: Any, end: Any, stride: int, rates: Any) -> None:
    weights, lr, kept = state.weights, rates[0], rates[1]
    if state.optimizer == Optimizer.ADAM:
        for connection in range(start, end, stride):
            adam_step(state, np.uint64(connection), state.gradients[np.uint64(connection)], rates)
    else:
        for connection in range(start, end, stride):
            at = np.uint64(connection)
            weights[at] = flushed(weights[at] * kept) - lr * _direction(state, at)


@piece
def adam_step(state: State, at: Any, gradient: Value, rates: Any) -> None:
    _, kept, rate, correction = rates
    direction = state.first_moment[at] = _average(state.first_moment[at], gradient, _BETA1)
    size = state.second_moment[at] = _average(state.second_moment[at], gradient * gradient, _BETA2)
    change = rate * direction / (square_root(size) * correction + _ADAM_EPSILON)
    state.weights[at] = flushed(state.weights[at] * kept) - change


@piece
def _direction(state: State, at: Any) -> Any:
    gradient, first, second = state.gradients[at], state.first_moment, state.second_moment
    if state.optimizer == Optimizer.ADADELTA:
        square = second[at] = _average(second[at], gradient * gradient, _RHO)
        ratio = square_root(first[at] + _ADADELTA_EPSILON) / square_root(square + _ADADELTA_EPSILON)
        gradient = gradient * ratio
        first[at] = _average(first[at], gradient * gradient, _RHO)
    elif state.optimizer == Optimizer.ELASTIC_SGD:
        stiffness = state.stiffness[at]
        gradient += stiffness * (state.weights[at] - state.anchors[at])
        gradient = gradient / where(stiffness > ONE, stiffness, ONE)
        gradient = first[at] = flushed(state.momentum * first[at] + gradient)
    return gradient


@piece
def _average(old: Any, new: Any, keep: float) -> Any:
    return flushed(single(keep) * old + single(1 - keep) * new)


@piece
def flushed(value: Any) -> Any:
    """Lets a decaying value end at 0, since subnormal numbers are slow on many CPUs."""
    return where(absolute(value) < _NEGLIGIBLE, ZERO, value)
