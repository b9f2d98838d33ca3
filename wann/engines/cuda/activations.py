"""The activations, each with its derivative."""

import math
from typing import Any

import numpy as np

from wann.activations import Activation
from wann.engines.cuda.compiling import HALF, ONE, TWO, ZERO, piece

PI = np.float32(math.pi)
_ALL_WHOLE = np.float32(2**23)  # Adding and subtracting it rounds a smaller number.


@piece
def cos_and_sin(half_turns: Any) -> tuple[Any, Any]:
    """Of π times the argument, whose whole turns are first taken off without rounding."""
    turns = HALF * abs(half_turns)
    whole = (turns + _ALL_WHOLE) - _ALL_WHOLE if turns < _ALL_WHOLE else turns
    angle = (-TWO if half_turns < ZERO else TWO) * PI * (turns - whole)
    return np.float32(math.cos(angle)), np.float32(math.sin(angle))


@piece
def value_and_slope(activation: int, x: Any) -> tuple[Any, Any]:
    """A whole block takes the same branch. NaN passes through, so that divergence shows."""
    if activation == Activation.RELU:
        return ZERO if x < ZERO else x, ONE if x > ZERO else ZERO
    if activation == Activation.STEP:
        return ONE if x > ZERO else ZERO, ZERO
    if activation == Activation.SINE or activation == Activation.COSINE:
        cos, sin = cos_and_sin(x)
        return (sin, PI * cos) if activation == Activation.SINE else (cos, -PI * sin)
    if activation == Activation.GAUSSIAN:
        value = np.float32(math.exp(-HALF * x * x))
        return value, -x * value
    if activation == Activation.TANH:
        value = np.float32(math.tanh(x))
        return value, ONE - value * value
    if activation == Activation.SIGMOID:
        value = HALF + HALF * np.float32(math.tanh(HALF * x))
        return value, value * (ONE - value)
    if activation == Activation.INVERSE:
        return -x, -ONE
    if activation == Activation.ABS:
        return abs(x), ONE if x > ZERO else -ONE if x < ZERO else ZERO
    if activation == Activation.SQUARED:
        return x * x, x + x
    return x, ONE
