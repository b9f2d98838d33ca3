"""The way forward through a network, and back."""

from typing import NamedTuple

import numpy as np

from wann.arrays import Floats
from wann.engines.compiling import piece
from wann.engines.passes import derived
from wann.engines.passes.derived import LINEAR, RELU
from wann.engines.passes.lanes import ZERO, Rows, Value, dot, filled, fma, source_value, where
from wann.engines.passes.wiring import Outgoing, Wiring, neurons_of


class WayBack(NamedTuple):
    """What errors travel through."""

    is_direct: bool
    feedback: Rows
    """Per connection. Under symmetric feedback, it is the very array of the weights."""
    direct: Rows
    """Per neuron and output."""


@piece
def compute(
    wiring: Wiring, neuron: int, weights: Rows, inputs: Rows, rows: Rows, scale: Value, slopes: Rows
) -> None:
    """Fill a neuron's row. A weight and the scale are one for all lanes, or one for each.

    `scale` and `slopes` may be None.
    """
    at, total = np.uint32(neuron), filled(rows, ZERO)
    for connection in range(
        wiring.first_incoming[at], wiring.first_incoming[np.uint32(neuron + 1)]
    ):
        value = source_value(inputs, rows, wiring.source_row[connection])
        total = fma(weights[connection], value, total)
    if scale is not None:
        total = total * scale
    activation, row = wiring.activation[at], wiring.row[at]
    rows[row] = value = derived.activate(activation, total)
    if slopes is not None and activation != RELU and activation != LINEAR:
        slopes[row] = derived.slope(activation, total, value)


@piece
def forward(
    wiring: Wiring,
    network: int,
    weights: Rows,
    inputs: Rows,
    rows: Rows,
    scale: Value,
    slopes: Rows,
) -> None:
    for neuron in range(wiring.first_neuron[network], wiring.first_neuron[network + 1]):
        compute(wiring, neuron, weights, inputs, rows, scale, slopes)


@piece
def through_activation(
    activation: int, error: Value, value: Value, slopes: Rows, row: int
) -> Value:
    """The error at a neuron's sum, from the error at its value."""
    if activation == RELU:
        return where(value > ZERO, error, ZERO)
    if activation == LINEAR:
        return error
    return error * slopes[row]


@piece
def backward(
    wiring: Wiring,
    outgoing: Outgoing,
    network: int,
    way: WayBack,
    rows: Rows,
    slopes: Rows,
    errors: Rows,
    gradients: Floats | None,
) -> None:
    """Fill the hidden neurons' errors from the outputs'. `errors` may be `rows` or `slopes`.

    With `gradients`, and the inputs in `rows`, it adds to every connection's. A hidden neuron reads
    each target's error once, for both that connection's gradient and its own error.
    """
    first, first_output, end = neurons_of(wiring, network)
    for neuron in range(end - 1, first - 1, -1):
        at = np.uint32(neuron)
        row = wiring.row[at]
        if neuron < first_output:
            value, error = rows[row], filled(rows, ZERO)
            start, stop = outgoing.first[at], outgoing.first[np.uint32(neuron + 1)]
            for index in range(start, start if way.is_direct and gradients is None else stop):
                connection, later = outgoing.connection[index], errors[outgoing.target_row[index]]
                if gradients is not None:
                    gradients[connection] += dot(value, later)
                error = fma(way.feedback[connection], later, error)
            if way.is_direct:
                error = direct_error(wiring, first_output, neuron, way.direct, errors)
            errors[row] = error = through_activation(
                wiring.activation[at], error, value, slopes, row
            )
        else:
            error = errors[row]
        if gradients is not None:
            start, stop = wiring.first_incoming[at], outgoing.end_of_inputs[at]
            add_gradients(wiring, start, stop, error, rows, gradients)


@piece
def direct_error(
    wiring: Wiring, first_output: int, neuron: int, direct: Rows, errors: Rows
) -> Value:
    """What the outputs send to a hidden neuron. They are in the order of their numbers."""
    error = filled(errors, ZERO)
    for output in range(wiring.num_outputs):
        later = errors[wiring.row[np.uint32(first_output + output)]]
        error = fma(direct[np.uint64(neuron * wiring.num_outputs + output)], later, error)
    return error


@piece
def add_gradients(
    wiring: Wiring, start: int, end: int, error: Value, rows: Rows, gradients: Floats
) -> None:
    """For a run of connections into one neuron."""
    for connection in range(start, end):
        gradients[connection] += dot(rows[wiring.source_row[connection]], error)
