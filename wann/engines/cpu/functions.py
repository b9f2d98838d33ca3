"""Elementary functions of vectors: Taylor series on a reduced range. All keep NaN."""

import math

from wann.engines.cpu.compiling import piece
from wann.engines.cpu.vectors import (
    Vector,
    absolute,
    exponent,
    fma,
    nearest_whole,
    power_of_two,
    where,
)

_LN2 = math.log(2)
# ln 2 in two parts, the first with few enough bits that its multiples are exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = _LN2 - _LN2_HIGH
# Smaller results are cut to 0, before products of them turn subnormal and slow the CPU.
_EXP_FLOOR = -60.0
_S1, _S3, _S5, _S7, _S9, _S11 = (
    (-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(6)
)


@piece
def at_least(x: Vector, floor: Vector) -> Vector:
    return where(x < floor, floor, x)


@piece
def at_most(x: Vector, ceiling: Vector) -> Vector:
    return where(x > ceiling, ceiling, x)


@piece
def exp(x: Vector) -> Vector:
    """Saturates at exp(60)."""
    bounded = at_most(x, -_EXP_FLOOR)
    twos = nearest_whole(bounded * (1 / _LN2))
    r = fma(twos, -_LN2_LOW, fma(twos, -_LN2_HIGH, bounded))
    series = fma(fma(fma(r, 1 / 720, 1 / 120), r, 1 / 24), r, 1 / 6)
    series = fma(fma(fma(series, r, 1 / 2), r, 1.0), r, 1.0)
    return where(x < _EXP_FLOOR, 0.0, series * power_of_two(twos))


@piece
def log(x: Vector) -> Vector:
    """For x of at least 1."""
    twos = exponent(x * math.sqrt(2))
    mantissa = x * power_of_two(0.0 - twos)
    r = (mantissa - 1.0) / (mantissa + 1.0)
    r2 = r * r
    return fma(twos, _LN2, r * fma(fma(fma(fma(r2, 2 / 9, 2 / 7), r2, 2 / 5), r2, 2 / 3), r2, 2.0))


@piece
def _sin_pi_within_half(r: Vector) -> Vector:
    r2 = r * r
    return r * fma(fma(fma(fma(fma(r2, _S11, _S9), r2, _S7), r2, _S5), r2, _S3), r2, _S1)


@piece
def _within_one(x: Vector) -> Vector:
    """x less the nearest even number."""
    return fma(nearest_whole(x * 0.5), -2.0, x)


@piece
def sin_pi(x: Vector) -> Vector:
    r = _within_one(x)
    return _sin_pi_within_half(at_least(at_most(r, 1.0 - r), -1.0 - r))


@piece
def cos_pi(x: Vector) -> Vector:
    return _sin_pi_within_half(0.5 - absolute(_within_one(x)))


@piece
def tanh(x: Vector) -> Vector:
    # Near 0 the formula cancels, so the series takes over.
    x2 = x * x
    series = x * fma(fma(x2, 2 / 15, -1 / 3), x2, 1.0)
    return where(x2 < 0.01, series, 1.0 - 2.0 / (exp(x + x) + 1.0))
