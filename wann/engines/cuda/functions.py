"""Elementary functions in single precision. The simulator's `math` raises outside a domain."""

import math
from typing import Any

import numpy as np

from wann.engines.cuda.compiling import HALF, TWO, ZERO, piece

PI, _INFINITY, _NAN = np.float32(math.pi), np.float32(math.inf), np.float32(math.nan)
_EXP_CEILING = np.float32(89)
_ALL_WHOLE = np.float32(2**23)  # Adding and subtracting it rounds a smaller number.


@piece
def cos_and_sin(half_turns: Any) -> tuple[Any, Any]:
    """Of π times the argument, whose whole turns are first taken off without rounding."""
    turns = HALF * abs(half_turns)
    whole = (turns + _ALL_WHOLE) - _ALL_WHOLE if turns < _ALL_WHOLE else turns
    angle = (-TWO if half_turns < ZERO else TWO) * PI * (turns - whole)
    return np.float32(math.cos(angle)), np.float32(math.sin(angle))


@piece
def exp(x: Any) -> Any:
    return _INFINITY if x > _EXP_CEILING else np.float32(math.exp(x))


@piece
def log(x: Any) -> Any:
    return np.float32(math.log(x)) if x > ZERO else -_INFINITY if x == ZERO else _NAN


@piece
def square_root(x: Any) -> Any:
    return np.float32(math.sqrt(x)) if x >= ZERO else _NAN


@piece
def floor(x: Any) -> Any:
    return np.float32(math.floor(x)) if abs(x) < _ALL_WHOLE else x
