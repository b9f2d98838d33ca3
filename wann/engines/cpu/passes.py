"""One network's passes over one tile: forward, loss and backward."""

from wann.arrays import Floats
from wann.data.split import SHARE_UNIT
from wann.engines.cpu import derived
from wann.engines.cpu.compiling import piece
from wann.engines.cpu.derived import LINEAR, RELU
from wann.engines.cpu.functions import exp_of_small, log
from wann.engines.cpu.packing import Packed, neuron_range
from wann.engines.cpu.tiles import LANES, Tile
from wann.engines.cpu.vectors import Rows, Vector, dot, filled, fma, narrowed, vectors, where

_NARROW = 32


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
        value = derived.activate(activation, total)
        rows[neuron + to_row] = value
        if slopes is not None and activation != RELU and activation != LINEAR:
            slopes[neuron + to_row] = derived.slope(activation, total, value)
    return first_output + to_row


@piece
def through_activation(
    activation: int, error: Vector, value: Vector, slopes: Rows, row: int
) -> Vector:
    """The error at a neuron's sum, from the error at its value."""
    if activation == RELU:
        return where(value > 0.0, error, 0.0)
    if activation == LINEAR:
        return error
    return error * slopes[row]


@piece
def _target(tile: Tile, labels: Rows, output: int) -> Vector:
    return labels[output] if tile.is_regression else where(labels[0] == output, 1.0, 0.0)


@piece
def lane_losses(tile: Tile, first: int, count: int) -> tuple[Vector, Vector, Vector]:
    """Each lane's loss, merit and softmax denominator, for the outputs from row `first` on.

    The numerators go to `tile.exps`. A whole tile's running values would not fit the registers.
    """
    rows, labels = vectors(tile.activities, LANES), vectors(tile.labels, LANES)
    exps, results = vectors(tile.exps, LANES), vectors(tile.results, LANES)
    for at in range(0, LANES, _NARROW):
        some, own = narrowed(rows, at + first * LANES, _NARROW), narrowed(results, at, _NARROW)
        own[0], own[1], own[2] = _losses(
            tile, some, count, narrowed(labels, at, _NARROW), narrowed(exps, at, _NARROW)
        )
    return results[0], results[1], results[2]


@piece
def _losses(
    tile: Tile, outputs: Rows, count: int, labels: Rows, exps: Rows
) -> tuple[Vector, Vector, Vector]:
    """Of equal outputs, the first is the answer."""
    highest, labelled, answer = outputs[0], outputs[0], filled(outputs, 0.0)
    for output in range(1, 0 if tile.is_regression else count):
        value = outputs[output]
        labelled = where(labels[0] == output, value, labelled)
        answer = where(value > highest, output, answer)
        highest = where(value > highest, value, highest)
    is_right = where(answer == labels[0], 1.0, 0.0)
    if not tile.has_softmax:
        losses, squares = filled(outputs, 0.0), filled(outputs, 0.0)
        for output in range(count):
            value, target = outputs[output], _target(tile, labels, output)
            losses += derived.loss(value, target)
            squares += (value - target) * (value - target)
        merit = squares * (1 / count) if tile.is_regression else is_right
        return losses * (1 / count), merit, filled(outputs, 1.0)
    denominator = filled(outputs, 0.0)
    for output in range(count):
        numerator = exp_of_small(outputs[output] - highest)
        exps[output] = numerator
        denominator += numerator
    if tile.is_soft:
        others, share, second = labels[1], labels[2] * SHARE_UNIT, outputs[0]
        for output in range(1, count):
            second = where(others == output, outputs[output], second)
        labelled += share * (second - labelled)
        is_right += share * (where(answer == others, 1.0, 0.0) - is_right)
    return log(denominator) + (highest - labelled), is_right, denominator


@piece
def tile_loss(tile: Tile, first: int, count: int) -> tuple[float, float, Vector]:
    """The summed loss and merit, and the softmax's denominator."""
    losses, merits, denominator = lane_losses(tile, first, count)
    occupied = vectors(tile.occupied, LANES)[0]
    return dot(losses, occupied), dot(merits, occupied), denominator


@piece
def output_errors(
    packed: Packed, network: int, tile: Tile, share: Vector, denominator: Vector
) -> None:
    """Replace each output by the loss's gradient at its sum. `share` weighs each lane."""
    _, first_output, end, to_row = neurons_of(packed, network)
    rows, slopes = vectors(tile.activities, LANES), vectors(tile.slopes, LANES)
    labels, exps = vectors(tile.labels, LANES), vectors(tile.exps, LANES)
    reciprocal = 1.0 / denominator
    for neuron in range(first_output, end):
        output, row = neuron - first_output, neuron + to_row
        if tile.has_softmax:
            target = where(labels[0] == output, 1.0, 0.0)
            if tile.is_soft:
                target += labels[2] * SHARE_UNIT * (where(labels[1] == output, 1.0, 0.0) - target)
            error = (exps[output] * reciprocal - target) * share
        else:
            slope = derived.loss_slope(rows[row], _target(tile, labels, output))
            error = slope * (1 / packed.num_outputs) * share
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
def add_local_changes(
    packed: Packed, network: int, weights: Floats, share: Vector, rows: Rows, changes: Floats
) -> None:
    """For the connections into hidden neurons."""
    first, first_output, _, to_row = neurons_of(packed, network)
    for neuron in range(first, first_output):
        start, end = packed.first_incoming[neuron], packed.first_incoming[neuron + 1]
        post = rows[neuron + to_row]
        derived.add_changes(start, end, packed.source_row, post, share, rows, weights, changes)
