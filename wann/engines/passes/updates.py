"""Weight updates, as torch's optimizers make them at their defaults."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as single

from wann.arrays import Doubles, Floats, Indices
from wann.engines.compiling import piece
from wann.engines.passes.lanes import ONE, ZERO
from wann.engines.passes.wiring import Offsets, Wiring, neurons_of

_BETA1, _BETA2, _RHO = 0.9, 0.999, 0.9
_ADAM_EPSILON, _ADADELTA_EPSILON, _NEGLIGIBLE = single(1e-8), single(1e-6), single(1e-30)
RATES_PER_STEP = 3


class Rule(IntEnum):
    NONE = 0
    BACKPROP = 1
    """Also feedback alignment, which differs only in what the errors travel through."""
    LOCAL = 2
    LAST_LAYER = 3


class Optimizer(IntEnum):
    SGD = 0
    ADAM = 1
    ADADELTA = 2
    ELASTIC_SGD = 3


class State(NamedTuple):
    """The settings of a training, and a value for each connection."""

    rule: int
    optimizer: int
    weight_decay: Any
    momentum: Any
    weights: Floats
    feedback: Floats
    """What errors travel back through: under backprop, the very array of the weights."""
    gradients: Floats
    """Summed over the batch. For a connection under a local rule, its change."""
    first_moment: Floats
    second_moment: Floats
    largest_local_update: Floats
    stiffness: Floats
    anchors: Floats


def reordered(state: State, order: Indices | Offsets) -> State:
    """With only the connections at these places."""
    arrays = {
        name: array for name, array in state._asdict().items() if np.ndim(array) and len(array)
    }
    taken = {id(array): array.take(order) for array in arrays.values()}
    return state._replace(**{name: taken[id(array)] for name, array in arrays.items()})


def schedule_of(rates: Doubles, steps_taken: int) -> Floats:
    """Flat, per step: the learning rate, and Adam's rate and correction."""
    steps = steps_taken + 1 + np.arange(len(rates))
    columns = rates, rates / (1 - _BETA1**steps), (1 - _BETA2**steps) ** -0.5
    return np.stack(columns, axis=1, dtype=np.float32).ravel()


@piece
def learning_connections(wiring: Wiring, network: int, rule: int) -> tuple[Any, Any, Any]:
    """Their start, the start of those that the optimizer trains, and the end."""
    first, first_output, last = neurons_of(wiring, network)
    start, end = np.int64(wiring.first_incoming[first]), np.int64(wiring.first_incoming[last])
    into_outputs = np.int64(wiring.first_incoming[first_output])
    if rule == Rule.NONE:
        return end, end, end
    if rule == Rule.LAST_LAYER:
        return into_outputs, into_outputs, end
    return start, into_outputs if rule == Rule.LOCAL else start, end


@piece
def update(
    state: State,
    connections: tuple[Any, Any, Any],
    schedule: Floats,
    step: int,
    lane: int,
    stride: int,
) -> None:
    """Take a step with every `stride`-th of `learning_connections`, and clear their gradients."""
    first, first_optimized, end = connections
    weights, gradients, lr = state.weights, state.gradients, schedule[RATES_PER_STEP * step]
    mean, square = state.first_moment, state.second_moment
    for connection in range(first + lane, first_optimized, stride):
        at = np.uint64(connection)
        change, gradients[at] = lr * gradients[at], ZERO
        weights[at] += change
        state.largest_local_update[at] = max(state.largest_local_update[at], abs(change))

    start, kept = first_optimized + lane, ONE - lr * state.weight_decay
    if state.optimizer == Optimizer.ADAM:
        rate, correction = schedule[RATES_PER_STEP * step + 1], schedule[RATES_PER_STEP * step + 2]
        for connection in range(start, end, stride):
            at = np.uint64(connection)
            gradient = gradients[at]
            direction = mean[at] = _average(mean[at], gradient, _BETA1)
            size = square[at] = _average(square[at], gradient * gradient, _BETA2)
            change = rate * direction / (_root(size) * correction + _ADAM_EPSILON)
            weights[at] = _flushed(weights[at] * kept) - change
    else:
        for connection in range(start, end, stride):
            at = np.uint64(connection)
            weights[at] = _flushed(weights[at] * kept) - lr * _direction(state, at)
    for connection in range(start, end, stride):
        gradients[np.uint64(connection)] = ZERO


@piece
def _direction(state: State, at: Any) -> Any:
    gradient, first, second = state.gradients[at], state.first_moment, state.second_moment
    if state.optimizer == Optimizer.ADADELTA:
        square = second[at] = _average(second[at], gradient * gradient, _RHO)
        gradient *= _root(first[at] + _ADADELTA_EPSILON) / _root(square + _ADADELTA_EPSILON)
        first[at] = _average(first[at], gradient * gradient, _RHO)
    elif state.optimizer == Optimizer.ELASTIC_SGD:
        gradient += state.stiffness[at] * (state.weights[at] - state.anchors[at])
        gradient /= max(ONE, state.stiffness[at])
        gradient = first[at] = _flushed(state.momentum * first[at] + gradient)
    return gradient


@piece
def _average(old: Any, new: Any, keep: float) -> Any:
    return _flushed(single(keep) * old + single(1 - keep) * new)


@piece
def _flushed(value: Any) -> Any:
    """Lets a decaying value end at 0, since subnormal numbers are slow on many CPUs."""
    return ZERO if abs(value) < _NEGLIGIBLE else value


@piece
def _root(value: Any) -> Any:
    return single(math.sqrt(value))
