"""One neuron's weights, bias and shift as whole numbers."""

import math
from typing import NamedTuple

import numpy as np

from wann.arrays import Doubles, Indices
from wann.errors import InputError
from wann.export.integer.tables import ONE
from wann.export.integer.twin import WholeNeuron
from wann.export.program import Neuron

_LARGEST_SUM, _LEAST_SHIFT, _MOST_SHIFT = 2**31 - 2**24, -128, 24
_MOST_COMPENSATED, _DAMPING = 1000, 0.01


class Source(NamedTuple):
    """A slot as the twin has it."""

    place: int
    step: float
    """Its unit."""
    bound: int
    """The most that it can be."""


def whole_neuron(
    neuron: Neuron,
    sources: list[Source],
    values: Indices,
    sums: Doubles,
    bits: int,
    step: float,
    needs_step: bool,
) -> tuple[WholeNeuron, float]:
    """It gives the `sums` from its sources' `values`. Also the unit of its shifted sum.

    That is `step`, or unless it `needs_step` a coarser one that uses all of the weights' bits.
    """
    places, steps, bounds = np.reshape(sources, (-1, 3)).T
    weights, largest = neuron.weights[neuron.sources > 0] * steps, 2 ** (bits - 1) - 1
    bias = np.mean(rest := sums - weights @ values)
    # Behind steps, a bias that made up for the mean error would keep a relay from being off.
    # A category's inputs, which are bounded by ONE, are never all off.
    may_be_off = (bounds > ONE).all() or not values.any(axis=0).all()
    is_switched = bool(may_be_off and np.isin(values, (0, ONE)).all())
    # The finest unit of the sum at which the weights fit, and at which it cannot overflow.
    reach = 1.25 * (np.abs(weights) @ bounds + abs(bias))
    finest = max(np.abs(weights).max(initial=0) / largest, reach / _LARGEST_SUM)
    first = min(_MOST_SHIFT, math.floor(math.log2(step / finest)) if finest else 0)
    if not needs_step and finest and first < _MOST_SHIFT:
        first = max(0, first + 1)
        step = finest * 2**first
    for shift in range(first, _LEAST_SHIFT - 1, -1):  # Rounding may make a sum too large.
        unit, one = step / 2.0**shift, 1 << max(0, shift)
        whole = _rounded(weights / unit, values, largest, is_switched)
        totals = whole @ values
        exact = np.median(rest) / unit if is_switched else np.mean(sums / unit - totals)
        offset = round(exact) + one // 2
        if neuron.activation.name == "step" and (is_zero := sums == 0).any():
            # Sparse inputs often give exactly 0, which must not become positive.
            offset = min(offset, one - 1 - int(totals[is_zero].max()))
        if np.abs(whole) @ bounds + abs(offset) < 2**31:
            name = neuron.activation.name
            return WholeNeuron(name, places.astype(np.int64), whole, offset, shift), step
    raise InputError("a neuron's weights are too large for an integer export")


def _rounded(weights: Doubles, values: Indices, largest: int, keeps_bias: bool) -> Indices:
    """The weights not yet rounded make up for each one's error, as in Frantar and others' GPTQ."""
    if not 1 < len(weights) <= _MOST_COMPENSATED:
        return np.asarray(np.rint(weights).clip(-largest, largest), np.int64)
    products = 1.0 * values @ values.T / values.shape[1] if keeps_bias else np.cov(values)
    products += np.eye(len(weights)) * (_DAMPING * products.diagonal().mean() + 1)
    factor, weights = np.linalg.cholesky(np.linalg.inv(products)), weights.copy()
    for at in range(len(weights)):
        error = weights[at] - np.clip(np.rint(weights[at]), -largest, largest)
        weights[at:] -= error / factor[at, at] * factor[at:, at]
    return np.asarray(np.rint(weights), np.int64)
