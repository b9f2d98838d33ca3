"""What the passes do to a lane's value, in single precision.

They test their arguments, since under CUDA's simulator `math` raises outside a function's domain.
"""

import math
from typing import Any

import numpy as np
from numpy import float32 as single

from wann.engines.compiling import piece

Value = Any
"""A number for each lane at hand."""
Rows = Any
"""A `Value` for each row of a table."""

# A Python float would turn a whole expression into double precision.
ZERO, HALF, ONE, TWO = single(0), single(0.5), single(1), single(2)
_PI, _INFINITY, _NAN = single(math.pi), single(math.inf), single(math.nan)
_EXP_CEILING = single(89)
_ALL_WHOLE = single(2**23)  # Adding and subtracting it rounds a smaller number.


@piece
def source_value(inputs: Rows, rows: Rows, row: Any) -> Value:
    """On a GPU all networks read one table of inputs, and each has another for its neurons."""
    return inputs[row] if row < len(inputs) else rows[np.uint32(row - len(inputs))]


@piece
def filled(like: Any, number: Any) -> Value:
    """The number in as many lanes as `like` has."""
    return single(number)


@piece
def where(condition: Any, chosen: Any, otherwise: Any) -> Value:
    return single(chosen) if condition else single(otherwise)


@piece
def fma(left: Value, right: Value, addend: Value) -> Value:
    return left * right + addend


@piece
def dot(left: Value, right: Value) -> Any:
    """The sum of the products in the lanes at hand."""
    return left * right


@piece
def folded(x: Value) -> Value:
    """The sum over the positions at hand, for each sample."""
    return x


@piece
def absolute(x: Value) -> Value:
    return abs(x)


@piece
def floor(x: Value) -> Value:
    return single(math.floor(x)) if abs(x) < _ALL_WHOLE else x


@piece
def square_root(x: Value) -> Value:
    return single(math.sqrt(x)) if x >= ZERO else _NAN


@piece
def exp(x: Value) -> Value:
    return _INFINITY if x > _EXP_CEILING else single(math.exp(x))


@piece
def small_exp(x: Value) -> Value:
    """Of an x that cannot overflow. It may give 0 for less than 1e-26."""
    return exp(x)


@piece
def log(x: Value) -> Value:
    return single(math.log(x)) if x > ZERO else -_INFINITY if x == ZERO else _NAN


@piece
def ordinary_log(x: Value) -> Value:
    """Of a positive x that is neither tiny nor huge."""
    return log(x)


@piece
def power(base: Value, times: Value) -> Value:
    size, half = exp(times * log(absolute(base))), HALF * times
    signed = where(floor(half) == half, size, where(floor(times) == times, ZERO - size, _NAN))
    return where(times == ZERO, ONE, where(base < ZERO, signed, size))


@piece
def logistic(x: Value) -> Value:
    return ONE / (ONE + exp(-x))


@piece
def tanh(x: Value) -> Value:
    return single(math.tanh(x))


@piece
def arctan(x: Value) -> Value:
    return single(math.atan(x))


@piece
def erf(x: Value) -> Value:
    return single(math.erf(x))


@piece
def sin_pi(x: Value) -> Value:
    return single(math.sin(_angle(x)))


@piece
def cos_pi(x: Value) -> Value:
    return single(math.cos(_angle(x)))


@piece
def _angle(half_turns: Value) -> Value:
    """The whole turns are first taken off without rounding."""
    turns = HALF * abs(half_turns)
    whole = (turns + _ALL_WHOLE) - _ALL_WHOLE if turns < _ALL_WHOLE else turns
    return (-TWO if half_turns < ZERO else TWO) * _PI * (turns - whole)
