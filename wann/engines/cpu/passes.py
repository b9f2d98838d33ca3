"""One network's passes over one tile: forward, loss and backward."""

import math

from wann.arrays import Floats
from wann.engines.cpu.activations import activate, has_stored_slope, slope, through_activation
from wann.engines.cpu.compiling import piece
from wann.engines.cpu.functions import exp, log
from wann.engines.cpu.packing import Packed, neuron_range
from wann.engines.cpu.tiles import LANES, Tile
from wann.engines.cpu.vectors import Rows, Vector, dot, filled, fma, vectors, where


@piece
def neurons_of(packed: Packed, network: int) -> tuple[int, int, int, int]:
    """The first hidden neuron, the first output, the end, and what to add to get a row."""
    first, end = neuron_range(packed, network)
    return first, end - packed.num_outputs, end, 1 + packed.num_inputs - first


@piece
def _weighted_sum(
    packed: Packed, first: int, end: int, weights: Floats, rows: Rows, total: Vector
) -> Vector:
    for connection in range(first, end):
        total = fma(weights[connection], rows[packed.source_row[connection]], total)
    return total


@piece
def sum_inputs(packed: Packed, network: int, weights: Floats, rows: Rows, sums: Rows) -> None:
    """The part of each neuron's sum that is the same at every scale."""
    first, _, end, to_row = neurons_of(packed, network)
    for neuron in range(first, end):
        start, stop = packed.first_incoming[neuron], packed.first_from_hidden[neuron]
        if stop > start + 1:
            sums[neuron + to_row] = _weighted_sum(
                packed, start, stop, weights, rows, filled(rows, 0.0)
            )


@piece
def forward(
    packed: Packed,
    network: int,
    weights: Floats,
    rows: Rows,
    scale: Vector = None,
    slopes: Rows = None,
    input_sums: Rows = None,
) -> int:
    """Fill the neurons' rows and give the first output's."""
    first, first_output, end, to_row = neurons_of(packed, network)
    for neuron in range(first, end):
        start, total = packed.first_incoming[neuron], filled(rows, 0.0)
        if input_sums is not None and packed.first_from_hidden[neuron] > start + 1:
            start, total = packed.first_from_hidden[neuron], input_sums[neuron + to_row]
        total = _weighted_sum(
            packed, start, packed.first_incoming[neuron + 1], weights, rows, total
        )
        if scale is not None:
            total = total * scale
        activation = packed.activation[neuron]
        value = activate(activation, total)
        rows[neuron + to_row] = value
        if slopes is not None and has_stored_slope(activation):
            slopes[neuron + to_row] = slope(activation, total, value)
    return first_output + to_row


@piece
def lane_losses(tile: Tile, first: int, count: int) -> tuple[Vector, Vector, Vector]:
    """Each lane's loss, answer and softmax denominator, for the outputs from row `first` on.

    The numerators go to `tile.exps`. Of equal outputs, the first is the answer.
    """
    rows, labels = vectors(tile.activities, LANES), vectors(tile.labels, LANES)[0]
    highest, labelled, answer = rows[first], rows[first], filled(rows, 0.0)
    if tile.is_regression:
        squares = filled(rows, 0.0)
        for output in range(count):
            residual = rows[first + output] - vectors(tile.labels, LANES)[output]
            squares += residual * residual
        return squares * (1 / count), filled(rows, math.nan), filled(rows, 1.0)
    for output in range(1, count):
        value = rows[first + output]
        labelled = where(labels == output, value, labelled)
        answer = where(value > highest, output, answer)
        highest = where(value > highest, value, highest)
    exps, denominator = vectors(tile.exps, LANES), filled(rows, 0.0)
    for output in range(count):
        numerator = exp(rows[first + output] - highest)
        exps[output] = numerator
        denominator += numerator
    return log(denominator) + (highest - labelled), answer, denominator


@piece
def tile_loss(tile: Tile, first: int, count: int) -> tuple[float, float, Vector]:
    """The summed loss, the number of right answers and the softmax's denominator."""
    losses, answer, denominator = lane_losses(tile, first, count)
    labels, occupied = vectors(tile.labels, LANES)[0], vectors(tile.occupied, LANES)[0]
    return dot(losses, occupied), dot(where(answer == labels, 1.0, 0.0), occupied), denominator


@piece
def output_errors(
    packed: Packed, network: int, tile: Tile, share: Vector, denominator: Vector
) -> None:
    """Replace each output by the loss's gradient at its sum. `share` weighs each lane."""
    _, first_output, end, to_row = neurons_of(packed, network)
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    labels, exps = vectors(tile.labels, LANES)[0], vectors(tile.exps, LANES)
    reciprocal = 1.0 / denominator
    for neuron in range(first_output, end):
        output, row = neuron - first_output, neuron + to_row
        if tile.is_regression:
            residual = rows[row] - vectors(tile.labels, LANES)[output]
            error = residual * (2 / packed.num_outputs) * share
        else:
            error = (exps[output] * reciprocal - where(labels == output, 1.0, 0.0)) * share
        rows[row] = through_activation(packed.activation[neuron], error, rows[row], slopes, row)


@piece
def _gradient(value: Vector, error: Vector, squared: bool | None) -> float:
    """Summed over the lanes."""
    if squared is not None:
        value = error = value * error
    return dot(value, error)  # type: ignore[no-any-return]


@piece
def _add_gradients(
    packed: Packed,
    first: int,
    end: int,
    error: Vector,
    rows: Rows,
    sums: Floats,
    squared: bool | None,
) -> None:
    """For a run of connections into one neuron."""
    for connection in range(first, end):
        sums[connection] += _gradient(rows[packed.source_row[connection]], error, squared)


@piece
def backward(
    packed: Packed,
    network: int,
    feedback: Floats,
    rows: Rows,
    slopes: Rows,
    gradients: Floats,
    squared: bool | None,
) -> None:
    """Add every connection's gradient, given the errors in the outputs' rows.

    With `squared`, True rather than None, each lane's gradient is squared before it is added.

    A hidden neuron reads each target's error once, for both the connection's gradient and its own
    error. Its value is then needed no more, and its error takes that row.
    """
    first, first_output, end, to_row = neurons_of(packed, network)
    for neuron in range(end - 1, first - 1, -1):
        row = neuron + to_row
        error = value = rows[row]
        if neuron < first_output:
            error = filled(rows, 0.0)
            for index in range(packed.first_outgoing[neuron], packed.first_outgoing[neuron + 1]):
                connection, downstream = packed.outgoing[index], rows[packed.outgoing_row[index]]
                gradients[connection] += _gradient(value, downstream, squared)
                error = fma(feedback[connection], downstream, error)
            error = through_activation(packed.activation[neuron], error, value, slopes, row)
            rows[row] = error
        start, stop = packed.first_incoming[neuron], packed.first_from_hidden[neuron]
        _add_gradients(packed, start, stop, error, rows, gradients, squared)


@piece
def backward_into_outputs(packed: Packed, network: int, rows: Rows, gradients: Floats) -> None:
    _, first_output, end, to_row = neurons_of(packed, network)
    for neuron in range(first_output, end):
        start, stop = packed.first_incoming[neuron], packed.first_incoming[neuron + 1]
        _add_gradients(packed, start, stop, rows[neuron + to_row], rows, gradients, None)


@piece
def ojas_rule(
    packed: Packed, network: int, weights: Floats, share: Vector, rows: Rows, changes: Floats
) -> None:
    """Add mean(pre post) - mean(post²) w for the connections into hidden neurons."""
    first, first_output, _, to_row = neurons_of(packed, network)
    for neuron in range(first, first_output):
        post = rows[neuron + to_row]
        weighted = post * share
        decay = dot(post, weighted)
        for connection in range(packed.first_incoming[neuron], packed.first_incoming[neuron + 1]):
            pre = rows[packed.source_row[connection]]
            changes[connection] += dot(pre, weighted) - decay * weights[connection]
