"""The activations and their derivatives, on vectors."""

import math

from wann.activations import Activation
from wann.engines.cpu.compiling import piece
from wann.engines.cpu.functions import at_least, cos_pi, exp, sin_pi, tanh
from wann.engines.cpu.vectors import Rows, Vector, absolute, filled, where


@piece
def activate(activation: int, x: Vector) -> Vector:
    if activation == Activation.RELU:
        return at_least(x, 0.0)
    if activation == Activation.LINEAR:
        return x
    if activation == Activation.STEP:
        return where(x > 0.0, 1.0, 0.0)
    if activation == Activation.SINE:
        return sin_pi(x)
    if activation == Activation.GAUSSIAN:
        return exp(x * x * -0.5)
    if activation == Activation.TANH:
        return tanh(x)
    if activation == Activation.SIGMOID:
        return 1.0 / (1.0 + exp(0.0 - x))
    if activation == Activation.INVERSE:
        return 0.0 - x
    if activation == Activation.ABS:
        return absolute(x)
    if activation == Activation.COSINE:
        return cos_pi(x)
    return x * x


@piece
def has_stored_slope(activation: int) -> bool:
    """The two commonest need no table of slopes, which saves a quarter of the memory traffic."""
    return activation != Activation.RELU and activation != Activation.LINEAR


@piece
def slope(activation: int, x: Vector, value: Vector) -> Vector:
    """The derivative at x, where `value` is the activation of x."""
    if activation == Activation.STEP:
        return filled(x, 0.0)
    if activation == Activation.SINE:
        return cos_pi(x) * math.pi
    if activation == Activation.GAUSSIAN:
        return 0.0 - x * value
    if activation == Activation.TANH:
        return 1.0 - value * value
    if activation == Activation.SIGMOID:
        return value * (1.0 - value)
    if activation == Activation.INVERSE:
        return filled(x, -1.0)
    if activation == Activation.ABS:
        return where(x > 0.0, 1.0, where(x < 0.0, -1.0, 0.0))
    if activation == Activation.COSINE:
        return sin_pi(x) * -math.pi
    return x + x


@piece
def through_activation(
    activation: int, error: Vector, value: Vector, slopes: Rows, row: int
) -> Vector:
    """The error at a neuron's sum, from the error at its value."""
    if activation == Activation.RELU:
        return where(value > 0.0, error, 0.0)
    if activation == Activation.LINEAR:
        return error
    return error * slopes[row]
