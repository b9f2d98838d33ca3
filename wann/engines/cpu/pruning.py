"""Leaving out the hidden neurons that can never again affect a training. No result changes.

A ReLU neuron is dead for good if all its sources are never negative, and none of its weights is
positive or still being carried upwards by the optimizer: it is 0 on every row, so its weights get
no gradient. A neuron is as good as dead if only dead ones listen to it.
"""

import numpy as np

from wann.arrays import Floats, Indices
from wann.engines.packing import Packed
from wann.engines.passes.derived import RELU
from wann.network import graph
from wann.network.population import offsets


def live_part(
    packed: Packed, weights: Floats, mean_gradients: Floats, has_negative_inputs: bool
) -> tuple[Packed, Indices]:
    """With the order of its connections among the packed ones. The dead ones come last."""
    wiring, sources, targets = packed.wiring, packed.sources, packed.targets
    is_output = np.zeros(len(wiring.row) + 1, bool)  # The last entry stands for the inputs.
    is_output[wiring.first_neuron[1:, None] - np.arange(1, 1 + wiring.num_outputs)] = True
    is_relu = np.append(wiring.activation == RELU, False)
    may_be_negative = np.where(
        sources < 0, has_negative_inputs & (wiring.source_row > 0), ~is_relu[sources]
    )
    stays_down = ((weights <= 0) & (mean_gradients >= 0))[: len(sources)]
    pairs = np.column_stack([sources, targets])
    is_fed = graph.downstream(pairs[may_be_negative | ~stays_down], ~is_relu | is_output)
    is_live = is_fed & graph.downstream(pairs[is_fed[targets], ::-1], is_output)
    is_kept, neurons = is_live[targets] & is_fed[sources], np.flatnonzero(is_live[:-1])
    live = wiring._replace(
        first_neuron=offsets(is_live)[wiring.first_neuron].astype(np.uint32),
        row=wiring.row[neurons],
        activation=wiring.activation[neurons],
        first_incoming=offsets(is_kept)[wiring.first_incoming[np.append(neurons, -1)]].astype(
            np.uint32
        ),
        source_row=wiring.source_row[is_kept],
    )
    order = np.r_[np.flatnonzero(is_kept), np.flatnonzero(~is_kept), len(is_kept) : len(weights)]
    return packed._replace(wiring=live, origin=packed.origin[order]), order
