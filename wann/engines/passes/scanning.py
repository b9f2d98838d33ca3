"""The way through a scanning network, and back.

Every map lies in the table row after row, with zeros before it and after each row of positions, so
a tap is a fixed distance in the table. An ordinary neuron is a map of one position. `cells` gives a
lane's value in one row of the table, and `runs` gives that in `span` rows at once.
"""

from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Floats, Indices
from wann.engines.compiling import piece
from wann.engines.passes import derived
from wann.engines.passes.derived import LINEAR, RELU
from wann.engines.passes.lanes import HALF, ONE, ZERO, Rows, Value, dot, filled, fma, folded, where
from wann.engines.passes.network import direct_error, through_activation
from wann.engines.passes.updates import State, add_result, num_results
from wann.engines.passes.wiring import Offsets, Wiring, neurons_of

SOURCE, SOURCE_PITCH, BELOW, TARGET, PITCH, ROWS, COLUMNS, IS_MAX = range(8)
"""A halving's entries. It joins two neighbours and, if `BELOW` is not 0, two so far on."""


class Maps(NamedTuple):
    """What a `Wiring` of one network lacks for scanning."""

    length: Offsets
    """Per neuron, the rows of the table that its map takes."""
    mask_row: Offsets
    """Per neuron, the start of a map that is 1 at its positions and 0 between them."""
    first_halving: Offsets
    """For the channels, then per neuron, and one more."""
    halvings: Offsets
    """Eight entries each."""
    first_computed: int
    """No row before this one depends on a weight."""
    input_row: Indices
    """Per input."""
    share_of_position: Floats
    """Per neuron, 1 over its number of positions."""


@piece
def forward(
    wiring: Wiring, maps: Maps, weights: Floats, cells: Rows, runs: Rows, slopes: Rows, span: int
) -> None:
    for neuron in range(-1, len(wiring.row)):
        if neuron >= 0:
            _compute_map(wiring, maps, neuron, weights, runs, slopes, span)
        _halve(maps, neuron + 1, cells)


@piece
def backward(
    wiring: Wiring,
    maps: Maps,
    state: State,
    as_cells: tuple[Rows, Rows],
    as_runs: tuple[Rows, Rows, Rows],
    share: Value,
    sums: tuple[Floats, Floats],
    squares: Floats,
    span: int,
) -> None:
    """From the outputs' errors. It leaves those of every map at 0. `squares` may be empty.

    The tables come twice: as cells the values and errors, and as runs the slopes between them.
    `sums` takes the place of the state's gradients and sums.
    Unless the rules need their formulas, the errors have `share` as a factor.
    """
    (cells, cell_errors), (runs, slopes, errors) = as_cells, as_runs
    _, first_output, end = neurons_of(wiring, 0)
    passes_back = state.goes_back and not state.is_direct
    for neuron in range(first_output if state.is_direct else 0):
        error = direct_error(wiring, first_output, neuron, state.direct, cell_errors)
        for position in range(np.int64(maps.length[neuron])):
            cell_errors[wiring.row[neuron] + position] = error * maps.share_of_position[neuron]
    for neuron in range(end - 1, -1 if state.hidden else first_output - 1, -1):
        row, length = np.int64(wiring.row[neuron]), np.int64(maps.length[neuron])
        if neuron < first_output and state.goes_back:
            _unhalve(maps, neuron + 1, cells, cell_errors)
            _errors_at_sums(wiring, maps, neuron, runs, slopes, errors, span)
        for at in range(wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]):
            source = np.int64(wiring.source_row[at])
            if passes_back and source >= maps.first_computed:
                back = state.feedback[at]
                gradient = folded(_pass_back(source, row, length, back, runs, errors, span))
            else:
                gradient = folded(_pass_back(source, row, length, None, runs, errors, span))
            if state.needs_formulas:
                _add_results(wiring, maps, state, neuron, at, runs, errors, share, sums, span)
            else:
                sums[0][at] += dot(gradient, filled(gradient, ONE))
            if len(squares):
                squares[at] += dot(gradient, gradient)
        for position in range(0, length, span):
            errors[row + position] = filled(errors, ZERO)


@piece
def _halve(maps: Maps, owner: int, cells: Rows) -> None:
    """Fill the pooled maps of the channels, for 0, or else of neuron `owner` - 1."""
    for halving in range(maps.first_halving[owner], maps.first_halving[owner + 1]):
        entry = maps.halvings[8 * halving :]
        below, is_max = np.int64(entry[BELOW]), entry[IS_MAX]
        for row in range(entry[ROWS]):
            source = np.int64(entry[SOURCE] + row * entry[SOURCE_PITCH])
            target = np.int64(entry[TARGET] + row * entry[PITCH])
            for column in range(np.int64(entry[COLUMNS])):
                at = source + 2 * column
                value = _joined(cells[at], cells[at + 1], is_max)
                if below:
                    lower = _joined(cells[at + below], cells[at + below + 1], is_max)
                    value = _joined(value, lower, is_max)
                cells[target + column] = value


@piece
def _joined(first: Value, second: Value, is_max: int) -> Value:
    return where(second > first, second, first) if is_max else (first + second) * HALF


@piece
def _unhalve(maps: Maps, owner: int, cells: Rows, errors: Rows) -> None:
    """Pass the errors of those maps on to the neuron's own, and clear them."""
    end = np.int64(maps.first_halving[owner + 1])
    for halving in range(end - 1, np.int64(maps.first_halving[owner]) - 1, -1):
        entry = maps.halvings[8 * halving :]
        below, is_max = np.int64(entry[BELOW]), entry[IS_MAX]
        for row in range(entry[ROWS]):
            source = np.int64(entry[SOURCE] + row * entry[SOURCE_PITCH])
            target = np.int64(entry[TARGET] + row * entry[PITCH])
            for column in range(np.int64(entry[COLUMNS])):
                at, error = source + 2 * column, errors[target + column]
                errors[target + column] = filled(errors, ZERO)
                if below:
                    upper = _joined(cells[at], cells[at + 1], is_max)
                    lower = _joined(cells[at + below], cells[at + below + 1], is_max)
                    part = _part_of_second(upper, lower, error, is_max)
                    _share_out(at + below, part, is_max, cells, errors)
                    error = error - part
                _share_out(at, error, is_max, cells, errors)


@piece
def _part_of_second(first: Value, second: Value, error: Value, is_max: int) -> Value:
    return where(second > first, error, ZERO) if is_max else error * HALF


@piece
def _share_out(at: Any, error: Value, is_max: int, cells: Rows, errors: Rows) -> None:
    part = _part_of_second(cells[at], cells[at + 1], error, is_max)
    errors[at] = errors[at] + (error - part)
    errors[at + 1] = errors[at + 1] + part


@piece
def _compute_map(
    wiring: Wiring, maps: Maps, neuron: int, weights: Floats, runs: Rows, slopes: Rows, span: int
) -> None:
    activation, row, mask = wiring.activation[neuron], wiring.row[neuron], maps.mask_row[neuron]
    start, end = wiring.first_incoming[neuron], wiring.first_incoming[neuron + 1]
    for position in range(0, np.int64(maps.length[neuron]), span):
        total = filled(runs, ZERO)
        for connection in range(start, end):
            total = fma(weights[connection], runs[wiring.source_row[connection] + position], total)
        value = derived.activate(activation, total)
        runs[row + position] = where(runs[mask + position] > ZERO, value, ZERO)
        if activation != RELU and activation != LINEAR:
            slopes[row + position] = derived.slope(activation, total, value)


@piece
def _errors_at_sums(
    wiring: Wiring, maps: Maps, neuron: int, runs: Rows, slopes: Rows, errors: Rows, span: int
) -> None:
    """In place of those at a hidden neuron's values."""
    activation, row, mask = wiring.activation[neuron], wiring.row[neuron], maps.mask_row[neuron]
    for position in range(0, np.int64(maps.length[neuron]), span):
        at = row + position
        error = through_activation(activation, errors[at], runs[at], slopes, at)
        errors[at] = where(runs[mask + position] > ZERO, error, ZERO)


@piece
def _pass_back(
    source: Any, row: Any, length: Any, feedback: Value, runs: Rows, errors: Rows, span: int
) -> Value:
    """One connection's gradient. Unless `feedback` is None, its source gets the error too."""
    gradient = filled(runs, ZERO)
    for position in range(0, length, span):
        error = errors[row + position]
        gradient = fma(runs[source + position], error, gradient)
        if feedback is not None:
            errors[source + position] = fma(feedback, error, errors[source + position])
    return gradient


@piece
def _add_results(
    wiring: Wiring,
    maps: Maps,
    state: State,
    neuron: int,
    at: Any,
    runs: Rows,
    errors: Rows,
    share: Value,
    sums: tuple[Floats, Floats],
    span: int,
) -> None:
    """A rule's means over the positions. Each one's error counts as if it stood for them all."""
    row, source, mask = wiring.row[neuron], wiring.source_row[at], maps.mask_row[neuron]
    part, size, none = maps.share_of_position[neuron], len(state.weights), filled(runs, ZERO)
    is_output, weight = neuron >= neurons_of(wiring, 0)[1], filled(runs, state.weights[at])
    values = derived.coefficients_of(runs, state.coefficients, 0)
    for result in range(num_results(state)):
        total = none
        for position in range(0, np.int64(maps.length[neuron]), span):
            pre, post = runs[source + position], runs[row + position]
            error = errors[row + position] * (ONE / part)
            value = derived.rule_result(
                result, is_output, pre, post, weight, error, none, values, state.means, size, at
            )
            total += where(runs[mask + position] > ZERO, value, ZERO)
        add_result(sums, result, at, size, dot(folded(total), share) * part)
