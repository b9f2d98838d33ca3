"""A connection's change, summed over a batch, and the step that follows from it."""

import math
from typing import Any, NamedTuple

import numpy as np

from wann.engines.cuda import derived
from wann.engines.cuda.compiling import LANES, ONE, ZERO, Array, at, cell, piece
from wann.engines.cuda.passes import Wiring
from wann.engines.learning import ADADELTA_EPSILON, ADAM_EPSILON, BETA1, BETA2, RHO, Optimizer

PARTS = 8
"""Threads that share a connection's sum. Each keeps its own part, so that no atomics are needed and
the order is fixed. Eight floats are one sector of global memory."""


class State(NamedTuple):
    """The settings, and a value per packed connection."""

    rule: int
    optimizer: int
    weight_decay: Any
    weights: Array
    feedback: Array
    """What errors travel back through: under backprop, the very array of the weights."""
    parts: Array
    """Connections x PARTS: of the gradient or, under a local rule, of the change."""
    first_moment: Array
    second_moment: Array
    largest_local_update: Array


@piece
def add_tile(
    wiring: Wiring,
    learning: State,
    connection: int,
    is_local: bool,
    inputs: Array,
    values: Array,
    errors: Array,
    lane: int,
) -> None:
    """Add this thread's part of pre x error. Under a local rule, `errors` holds each row's share.

    It takes every PARTS-th sample. Starting at its own lane keeps a warp on 32 different banks.
    """
    row, target = wiring.source_row[at(connection)], wiring.target[at(connection)]
    table = inputs if row < wiring.input_rows else values
    row, total = row if row < wiring.input_rows else row - wiring.input_rows, ZERO
    for turn in range(LANES // PARTS):
        sample = (lane + turn * PARTS) & (LANES - 1)
        pre = table[cell(row, sample)]
        if is_local:
            pre = derived.change(
                pre, values[cell(target, sample)], learning.weights[at(connection)]
            )
        total += pre * errors[cell(target, sample)]
    learning.parts[at(connection * PARTS + lane % PARTS)] += total


@piece
def take_sum(learning: State, connection: int) -> Any:
    total = ZERO
    for part in range(PARTS):
        total += learning.parts[at(connection * PARTS + part)]
        learning.parts[at(connection * PARTS + part)] = ZERO
    return total


@piece
def optimize(
    learning: State, connection: int, gradient: Any, lr: Any, adam_lr: Any, correction: Any
) -> None:
    """As torch's optimizers do at their defaults."""
    own = at(connection)
    if learning.optimizer == Optimizer.ADAM:
        mean = _average(learning.first_moment, own, gradient, BETA1)
        square = _average(learning.second_moment, own, gradient * gradient, BETA2)
        step = adam_lr * mean / (_root(square) * correction + ADAM_EPSILON)
    elif learning.optimizer == Optimizer.ADADELTA:
        square = _average(learning.second_moment, own, gradient * gradient, RHO)
        steps = learning.first_moment[own]
        delta = gradient * _root(steps + ADADELTA_EPSILON) / _root(square + ADADELTA_EPSILON)
        _average(learning.first_moment, own, delta * delta, RHO)
        step = lr * delta
    else:
        step = lr * gradient
    learning.weights[own] = learning.weights[own] * (ONE - lr * learning.weight_decay) - step


@piece
def follow_local_rule(learning: State, connection: int, change: Any, lr: Any) -> None:
    own = at(connection)
    learning.weights[own] += lr * change
    if abs(lr * change) > learning.largest_local_update[own]:
        learning.largest_local_update[own] = abs(lr * change)


@piece
def _average(averages: Array, index: int, new: Any, keep: float) -> Any:
    averages[index] = np.float32(keep) * averages[index] + np.float32(1 - keep) * new
    return averages[index]


@piece
def _root(value: Any) -> Any:
    return np.float32(math.sqrt(value))
