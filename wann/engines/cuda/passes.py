"""One thread's way through a network. It touches only its own lane, so it needs no barrier."""

import math
from typing import Any, NamedTuple

import numpy as np

from wann.data.split import SHARE_UNIT
from wann.engines.cuda import derived
from wann.engines.cuda.compiling import LANES, ONE, ZERO, Array, at, cell, piece, view


class Wiring(NamedTuple):
    """`Packed`, on the device. An input tile has `input_rows`, the first being the constant."""

    input_rows: int
    num_outputs: int
    first_neuron: Array
    activation: Array
    first_incoming: Array
    first_from_hidden: Array
    first_outgoing: Array
    source_row: Array
    target: Array
    """Per connection: its target's place in the network."""
    outgoing: Array
    outgoing_row: Array


class Tiles(NamedTuple):
    """Rows in the order of their use, laid out so that a block reads them side by side."""

    inputs: Array
    """Tiles x (the constant, then the inputs) x lanes."""
    labels: Array
    """Tiles x lanes: the class, 0 for regression, and -1 where there is no sample."""
    targets: Array
    """Tiles x the labels' columns x lanes, for regression and soft labels."""
    weights: Array
    """Tiles x lanes: each sample's weight, and 0 where there is none."""
    is_regression: int
    has_softmax: int
    is_soft: int


class Scratch(NamedTuple):
    """Global memory for the tables of the networks that do not fit in shared memory."""

    floats: Array
    first: Array
    """Per network, and one more. A network that fits has no floats here."""


@piece
def neurons_of(wiring: Wiring, network: int) -> tuple[Any, Any]:
    """The first one's index among all the networks' neurons, and their number."""
    first = wiring.first_neuron[at(network)]
    return first, wiring.first_neuron[at(network + 1)] - first


@view
def workspace(scratch: Scratch, network: int, shared: Array) -> Array:
    start, end = scratch.first[at(network)], scratch.first[at(network + 1)]
    return shared if start == end else scratch.floats[start:end]


@view
def tile_of(wiring: Wiring, tiles: Array, index: int) -> Array:
    size = wiring.input_rows * LANES
    return tiles[index * size : (index + 1) * size]


@piece
def forward(
    wiring: Wiring,
    network: int,
    weights: Array,
    scale: Any,
    inputs: Array,
    values: Array,
    slopes: Array | None,
    lane: int,
) -> None:
    """Fill `values` and `slopes`, which are tables of neurons x lanes."""
    first, count = neurons_of(wiring, network)
    for place in range(count):
        neuron, total = at(first + place), ZERO
        middle = wiring.first_from_hidden[neuron]
        for index in range(wiring.first_incoming[neuron], middle):
            total += weights[at(index)] * inputs[cell(wiring.source_row[at(index)], lane)]
        for index in range(middle, wiring.first_incoming[at(neuron + 1)]):
            source = wiring.source_row[at(index)] - wiring.input_rows
            total += weights[at(index)] * values[cell(source, lane)]
        value, slope = derived.value_and_slope(wiring.activation[neuron], total * scale)
        values[cell(place, lane)] = value
        if slopes is not None:
            slopes[cell(place, lane)] = slope


@piece
def _target(wiring: Wiring, tiles: Tiles, tile: int, output: int, lane: int) -> Any:
    if tiles.is_regression:
        return tiles.targets[cell(tile * wiring.num_outputs + output, lane)]
    target = ONE if output == tiles.labels[cell(tile, lane)] else ZERO
    if tiles.is_soft:
        second = ONE if output == tiles.targets[cell(3 * tile + 1, lane)] else ZERO
        share = tiles.targets[cell(3 * tile + 2, lane)] * np.float32(SHARE_UNIT)
        target += share * (second - target)
    return target


@piece
def loss_of(
    wiring: Wiring, network: int, values: Array, tiles: Tiles, tile: int, lane: int
) -> tuple[Any, Any, Any]:
    """The loss, the merit, and what `output_errors` needs to know of them.

    That is the log of the softmax's denominator.
    """
    _, count = neurons_of(wiring, network)
    first_output, label = count - wiring.num_outputs, max(tiles.labels[cell(tile, lane)], 0)
    answer, highest = first_output, values[cell(first_output, lane)]
    for place in range(first_output + 1, count):
        if values[cell(place, lane)] > highest:
            answer, highest = place, values[cell(place, lane)]
    is_right, total = ONE if answer == first_output + label else ZERO, ZERO
    if not tiles.has_softmax:
        squares, outputs = ZERO, np.float32(wiring.num_outputs)
        for output in range(wiring.num_outputs):
            value = values[cell(first_output + output, lane)]
            target = _target(wiring, tiles, tile, output, lane)
            total += derived.loss_and_slope(value, target)[0]
            squares += (value - target) * (value - target)
        return total / outputs, squares / outputs if tiles.is_regression else is_right, ZERO
    for place in range(first_output, count):
        total += np.float32(math.exp(values[cell(place, lane)] - highest))
    excess = np.float32(math.log(total))
    labelled = values[cell(first_output + label, lane)]
    if tiles.is_soft:
        labelled, is_right = ZERO, _target(wiring, tiles, tile, answer - first_output, lane)
        for output in range(wiring.num_outputs):
            target = _target(wiring, tiles, tile, output, lane)
            labelled += target * values[cell(first_output + output, lane)]
    loss = (highest - labelled) + excess
    return loss, is_right, highest + excess


@piece
def output_errors(
    wiring: Wiring,
    network: int,
    values: Array,
    errors: Array,
    tiles: Tiles,
    tile: int,
    from_loss: Any,
    share: Any,
    lane: int,
) -> None:
    """Turn the outputs' slopes into `share` times the gradient of the loss at their sums."""
    _, count = neurons_of(wiring, network)
    for output in range(wiring.num_outputs):
        own = cell(count - wiring.num_outputs + output, lane)
        target = _target(wiring, tiles, tile, output, lane)
        if tiles.has_softmax:
            errors[own] *= share * (np.float32(math.exp(values[own] - from_loss)) - target)
        else:
            slope = derived.loss_and_slope(values[own], target)[1]
            errors[own] *= share * slope / np.float32(wiring.num_outputs)


@piece
def backward(wiring: Wiring, network: int, feedback: Array, errors: Array, lane: int) -> None:
    """Turn the hidden neurons' slopes into errors, from the last to the first."""
    first, count = neurons_of(wiring, network)
    for place in range(count - wiring.num_outputs - 1, -1, -1):
        neuron, total = at(first + place), ZERO
        for index in range(wiring.first_outgoing[neuron], wiring.first_outgoing[at(neuron + 1)]):
            target = wiring.outgoing_row[at(index)] - wiring.input_rows
            total += feedback[at(wiring.outgoing[at(index)])] * errors[cell(target, lane)]
        errors[cell(place, lane)] *= total
