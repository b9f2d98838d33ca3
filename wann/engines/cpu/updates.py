"""Weight updates, as torch's optimizers make them at their defaults.

They run over all networks' connections at once. A connection that the rule does not optimize has
a gradient of 0, which moves it under none of them.
"""

from typing import Any

import numpy as np

from wann.arrays import Floats
from wann.engines.cpu.compiling import piece
from wann.engines.learning import ADADELTA_EPSILON, ADAM_EPSILON, BETA1, BETA2, RHO

_ZERO, _NEGLIGIBLE = np.float32(0), np.float32(1e-30)


@piece
def _flushed(value: Any) -> Any:
    """Lets a decaying value end at 0, since subnormal numbers are slow on many CPUs."""
    return _ZERO if abs(value) < _NEGLIGIBLE else value


@piece
def _average(old: float, new: float, keep: float) -> Any:
    return _flushed(np.float32(keep) * old + np.float32(1 - keep) * new)


@piece
def decay(weights: Floats, rates: Floats, lr: float) -> None:
    for i in range(len(rates)):
        weights[i] = _flushed(weights[i] * (np.float32(1) - np.float32(lr) * rates[i]))


@piece
def sgd(weights: Floats, gradients: Floats, lr: float) -> None:
    for i in range(len(weights)):
        weights[i] -= np.float32(lr) * gradients[i]


@piece
def elastic_sgd(
    weights: Floats,
    gradients: Floats,
    velocity: Floats,
    stiffness: Floats,
    anchors: Floats,
    lr: float,
    momentum: float,
) -> None:
    for i in range(len(weights)):
        gradient = gradients[i] + stiffness[i] * (weights[i] - anchors[i])
        gradient /= max(np.float32(1), stiffness[i])
        speed = velocity[i] = _flushed(np.float32(momentum) * velocity[i] + gradient)
        weights[i] -= np.float32(lr) * speed


@piece
def adam(
    weights: Floats, gradients: Floats, mean: Floats, square: Floats, lr: float, step: int
) -> None:
    size = np.float32(lr / (1 - BETA1**step))
    correction = np.float32(1 / np.sqrt(1 - BETA2**step))
    for i in range(len(weights)):
        gradient = gradients[i]
        first = mean[i] = _average(mean[i], gradient, BETA1)
        second = square[i] = _average(square[i], gradient * gradient, BETA2)
        weights[i] -= size * first / (np.sqrt(second) * correction + ADAM_EPSILON)


@piece
def adadelta(
    weights: Floats, gradients: Floats, step_square: Floats, square: Floats, lr: float
) -> None:
    for i in range(len(weights)):
        gradient = gradients[i]
        second = square[i] = _average(square[i], gradient * gradient, RHO)
        ratio = np.sqrt(step_square[i] + ADADELTA_EPSILON) / np.sqrt(second + ADADELTA_EPSILON)
        step = ratio * gradient
        step_square[i] = _average(step_square[i], step * step, RHO)
        weights[i] -= np.float32(lr) * step


@piece
def local(weights: Floats, changes: Floats, largest: Floats, lr: float) -> None:
    for i in range(len(weights)):
        update = np.float32(lr) * changes[i]
        weights[i] += update
        largest[i] = max(largest[i], abs(update))
        changes[i] = 0
