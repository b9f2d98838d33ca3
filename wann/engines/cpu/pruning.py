"""Leaving out the hidden neurons that can never again affect a training. No result changes.

A ReLU neuron is dead for good if all its sources are never negative, and none of its weights is
positive or still being carried upwards by the optimizer: it is 0 on every row, so its weights get
no gradient. A neuron is as good as dead if only dead ones listen to it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats
from wann.engines.cpu.compiling import kernel, piece
from wann.engines.cpu.derived import RELU
from wann.engines.cpu.packing import Offsets, Packed, num_rows, unfilled
from wann.engines.cpu.passes import neurons_of

# What is known of a row's values.
_DEAD, _NEVER_NEGATIVE, _ANY = 0, 1, 2


def live_part(
    packed: Packed, weights: Floats, mean_gradients: Floats, has_negative_inputs: bool
) -> Packed:
    """Its `origin` lists the connections of `packed`: the live ones, and then the dead."""
    first_neuron = np.zeros_like(packed.first_neuron)
    live = unfilled(packed, first_neuron, len(packed.activation), len(weights))
    signs = np.full(num_rows(packed), _ANY if has_negative_inputs else _NEVER_NEGATIVE, np.uint8)
    signs[0] = _NEVER_NEGATIVE
    new_row, new_slot = np.arange(len(signs), dtype=np.uint32), np.empty(len(weights), np.uint32)
    _prune.using()(packed, weights, mean_gradients, live, signs, new_row, new_slot)
    return live


@kernel
def _prune(
    packed: Packed,
    weights: Floats,
    mean_gradients: Floats,
    live: Packed,
    signs: NDArray[np.uint8],
    new_row: Offsets,
    new_slot: Offsets,
) -> None:
    first_dead = len(weights)
    for network in range(len(packed.first_neuron) - 1):
        _find_signs(packed, network, weights, mean_gradients, signs)
        _silence_unheard(packed, network, signs)
        first_dead = _copy_incoming(packed, network, live, signs, new_row, new_slot, first_dead)
        _copy_outgoing(packed, network, live, signs, new_row, new_slot)


@piece
def _find_signs(
    packed: Packed, network: int, weights: Floats, mean_gradients: Floats, signs: Any
) -> None:
    first, first_output, end, to_row = neurons_of(packed, network)
    for neuron in range(first, end):
        sign = _ANY
        if neuron < first_output and packed.activation[neuron] == RELU:
            sign = _DEAD
            for slot in range(packed.first_incoming[neuron], packed.first_incoming[neuron + 1]):
                source = signs[packed.source_row[slot]]
                stays_down = weights[slot] <= 0 and mean_gradients[slot] >= 0
                if source == _ANY or (source == _NEVER_NEGATIVE and not stays_down):
                    sign = _NEVER_NEGATIVE
        signs[neuron + to_row] = sign


@piece
def _silence_unheard(packed: Packed, network: int, signs: Any) -> None:
    first, first_output, _, to_row = neurons_of(packed, network)
    for neuron in range(first_output - 1, first - 1, -1):
        is_heard = False
        for index in range(packed.first_outgoing[neuron], packed.first_outgoing[neuron + 1]):
            is_heard |= signs[packed.outgoing_row[index]] != _DEAD
        if not is_heard:
            signs[neuron + to_row] = _DEAD


@piece
def _copy_incoming(
    packed: Packed,
    network: int,
    live: Packed,
    signs: Any,
    new_row: Offsets,
    new_slot: Offsets,
    first_dead: int,
) -> int:
    """Dead connections fill `origin` from its end, down from `first_dead`. Gives its new value."""
    first, _, end, to_row = neurons_of(packed, network)
    kept = first_kept = np.int64(live.first_neuron[network])
    filled = np.int64(live.first_incoming[kept])
    for neuron in range(first, end):
        is_live, from_hidden = signs[neuron + to_row] != _DEAD, filled
        for slot in range(packed.first_incoming[neuron], packed.first_incoming[neuron + 1]):
            if is_live and signs[packed.source_row[slot]] != _DEAD:
                live.origin[filled], new_slot[slot] = slot, filled
                live.source_row[filled] = new_row[packed.source_row[slot]]
                filled += 1
                from_hidden += slot < packed.first_from_hidden[neuron]
            else:
                first_dead -= 1
                live.origin[first_dead] = slot
        if is_live:
            new_row[neuron + to_row] = 1 + packed.num_inputs + kept - first_kept
            live.activation[kept] = packed.activation[neuron]
            live.first_from_hidden[kept], live.first_incoming[kept + 1] = from_hidden, filled
            kept += 1
    live.first_neuron[network + 1] = kept
    return first_dead


@piece
def _copy_outgoing(
    packed: Packed, network: int, live: Packed, signs: Any, new_row: Offsets, new_slot: Offsets
) -> None:
    first, _, end, to_row = neurons_of(packed, network)
    kept = np.int64(live.first_neuron[network])
    filled = np.int64(live.first_outgoing[kept])
    for neuron in range(first, end):
        if signs[neuron + to_row] == _DEAD:
            continue
        for index in range(packed.first_outgoing[neuron], packed.first_outgoing[neuron + 1]):
            if signs[packed.outgoing_row[index]] != _DEAD:
                live.outgoing[filled] = new_slot[packed.outgoing[index]]
                live.outgoing_row[filled] = new_row[packed.outgoing_row[index]]
                filled += 1
        kept += 1
        live.first_outgoing[kept] = filled
