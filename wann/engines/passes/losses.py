"""A lane's loss, and the errors that it gives the outputs."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single

from wann.data.split import SHARE_UNIT, Split
from wann.engines.compiling import piece
from wann.engines.passes import derived
from wann.engines.passes.lanes import ONE, ZERO, Rows, Value, filled, ordinary_log, small_exp, where
from wann.engines.passes.network import through_activation
from wann.engines.passes.wiring import Wiring, neurons_of
from wann.functions.losses import Loss

_SHARE_UNIT, _LOWEST_UNSHIFTED, _HIGHEST_UNSHIFTED = single(SHARE_UNIT), single(-40), single(75)


class LossKind(NamedTuple):
    is_regression: bool
    has_softmax: bool
    is_soft: bool
    always_shifts: bool
    """In training, so that a certain answer has an error of exactly 0, which Adam would magnify."""


def loss_kind(data: Split, loss: Loss | None, is_training: bool = False) -> LossKind:
    return LossKind(data.is_regression, not (data.is_regression or loss), data.is_soft, is_training)


@piece
def output_row(wiring: Wiring, network: int, output: int) -> int:
    return wiring.output_row[np.uint64(network * wiring.num_outputs + output)]  # type: ignore[no-any-return]


@piece
def best_output(
    wiring: Wiring, network: int, rows: Rows, label: Value
) -> tuple[Value, Value, Value]:
    """The highest output, its number, and the label's output. Of equal ones, the first is best."""
    highest = labelled = rows[output_row(wiring, network, 0)]
    answer = filled(rows, ZERO)
    for output in range(1, wiring.num_outputs):
        value, number = rows[output_row(wiring, network, output)], single(output)
        labelled = where(label == number, value, labelled)
        answer = where(value > highest, number, answer)
        highest = where(value > highest, value, highest)
    return highest, answer, labelled


@piece
def softmax_shift(highest: Value) -> Value:
    """It is 0 where that is safe, so that networks with an output in common share its exp."""
    shift = where(highest < _HIGHEST_UNSHIFTED, ZERO, highest)
    return where(highest > _LOWEST_UNSHIFTED, shift, highest)


@piece
def cross_entropy(denominator: Value, largest: Value, highest: Value, labelled: Value) -> Value:
    """`largest` is the numerator of the `highest` output."""
    return ordinary_log(denominator / largest) + (highest - labelled)


@piece
def _target(kind: LossKind, labels: Rows, output: int) -> Value:
    if kind.is_regression:
        return labels[output]
    target = where(labels[0] == single(output), ONE, ZERO)
    if kind.is_soft:
        second = where(labels[1] == single(output), ONE, ZERO)
        target += labels[2] * _SHARE_UNIT * (second - target)
    return target


@piece
def loss_of(
    wiring: Wiring, network: int, kind: LossKind, rows: Rows, labels: Rows, exps: Rows
) -> tuple[Value, Value, Value]:
    """The loss, the merit and the softmax's denominator. Its numerators go to `exps`."""
    count = wiring.num_outputs
    highest, answer, labelled = best_output(wiring, network, rows, labels[0])
    is_right = where(answer == labels[0], ONE, ZERO)
    if not kind.has_softmax:
        losses, squares = filled(rows, ZERO), filled(rows, ZERO)
        for output in range(count):
            value, target = rows[output_row(wiring, network, output)], _target(kind, labels, output)
            losses += derived.loss(value, target)
            squares += (value - target) * (value - target)
        merit = squares / single(count) if kind.is_regression else is_right
        return losses / single(count), merit, filled(rows, ONE)
    shift = highest if kind.always_shifts else softmax_shift(highest)
    denominator, largest = filled(rows, ZERO), filled(rows, ZERO)
    for output in range(count):
        exps[output] = numerator = small_exp(rows[output_row(wiring, network, output)] - shift)
        denominator += numerator
        largest = where(numerator > largest, numerator, largest)
    if kind.is_soft:
        share = labels[2] * _SHARE_UNIT
        labelled += share * (best_output(wiring, network, rows, labels[1])[2] - labelled)
        is_right += share * (where(answer == labels[1], ONE, ZERO) - is_right)
    return cross_entropy(denominator, largest, highest, labelled), is_right, denominator


@piece
def output_errors(
    wiring: Wiring,
    network: int,
    kind: LossKind,
    rows: Rows,
    slopes: Rows,
    labels: Rows,
    exps: Rows,
    denominator: Value,
    share: Value,
    errors: Rows,
) -> None:
    """Fill in `share` times the gradient of the loss at each output's sum."""
    _, first_output, _ = neurons_of(wiring, network)
    factor = share / (denominator if kind.has_softmax else filled(rows, wiring.num_outputs))
    for output in range(wiring.num_outputs):
        row = output_row(wiring, network, output)
        if not kind.has_softmax:
            error = derived.loss_slope(rows[row], _target(kind, labels, output)) * factor
        elif kind.is_soft:
            error = exps[output] * factor - _target(kind, labels, output) * share
        else:
            error = exps[output] * factor - where(labels[0] == single(output), share, ZERO)
        activation = wiring.activation[np.uint32(first_output + output)]
        errors[row] = through_activation(activation, error, rows[row], slopes, row)
