"""The operations of `passes.lanes` on vectors: Taylor series on a reduced range. All keep NaN."""

import math

from wann.engines.compiling import piece
from wann.engines.cpu.vectors import (
    Rows,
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
_EXP_FLOOR, _EXP_CEILING, _SMALL_EXP_FLOOR = -87.0, 88.3, -60.0
_S1, _S3, _S5, _S7, _S9, _S11 = (
    (-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(6)
)


@piece
def source_value(inputs: Rows, rows: Rows, row: int) -> Vector:
    """The inputs and the neurons are in one table."""
    return rows[row]


@piece
def at_least(x: Vector, floor: Vector) -> Vector:
    return where(x < floor, floor, x)


@piece
def at_most(x: Vector, ceiling: Vector) -> Vector:
    return where(x > ceiling, ceiling, x)


@piece
def _saturating_exp(x: Vector) -> Vector:
    """Saturates at exp(60), so that its reciprocal is not subnormal."""
    return small_exp(at_most(x, -_SMALL_EXP_FLOOR))


@piece
def exp(x: Vector) -> Vector:
    result = where(x < _EXP_FLOOR, 0.0, _exp_in_range(at_most(x, _EXP_CEILING)))
    return where(x > _EXP_CEILING, math.inf, result)


@piece
def small_exp(x: Vector) -> Vector:
    """Tiny results are cut to 0, before products of them turn subnormal and slow the CPU."""
    return where(x < _SMALL_EXP_FLOOR, 0.0, _exp_in_range(x))


@piece
def _exp_in_range(x: Vector) -> Vector:
    twos = nearest_whole(x * (1 / _LN2))
    r = fma(twos, -_LN2_LOW, fma(twos, -_LN2_HIGH, x))
    series = fma(fma(fma(r, 1 / 720, 1 / 120), r, 1 / 24), r, 1 / 6)
    series = fma(fma(fma(series, r, 1 / 2), r, 1.0), r, 1.0)
    return series * power_of_two(twos)


@piece
def ordinary_log(x: Vector) -> Vector:
    """For a positive x of ordinary size."""
    twos = exponent(x * math.sqrt(2))
    mantissa = x * power_of_two(0.0 - twos)
    r = (mantissa - 1.0) / (mantissa + 1.0)
    r2 = r * r
    return fma(twos, _LN2, r * fma(fma(fma(fma(r2, 2 / 9, 2 / 7), r2, 2 / 5), r2, 2 / 3), r2, 2.0))


@piece
def log(x: Vector) -> Vector:
    scaled = ordinary_log(where(x > 1e37, x * (1 / 16), at_least(x, 1e-37)))
    ordinary = scaled + where(x > 1e37, 4 * _LN2, 0.0)
    return where(x > 0.0, where(x == math.inf, x, ordinary), where(x == 0.0, -math.inf, math.nan))


@piece
def logistic(x: Vector) -> Vector:
    """Its tail is not cut, since a formula may multiply that by exp(-x)."""
    return 1.0 / (1.0 + exp(0.0 - x))


@piece
def arctan(x: Vector) -> Vector:
    size = absolute(x)
    within_one = where(size > 1.0, 1.0 / size, size)
    is_wide = within_one > math.tan(math.pi / 8)
    r = where(is_wide, (within_one - 1.0) / (within_one + 1.0), within_one)
    r2 = r * r
    series = fma(fma(fma(fma(r2, 1 / 13, -1 / 11), r2, 1 / 9), r2, -1 / 7), r2, 1 / 5)
    angle = fma(r, fma(fma(series, r2, -1 / 3), r2, 1.0), where(is_wide, math.pi / 4, 0.0))
    angle = where(size > 1.0, math.pi / 2 - angle, angle)
    return where(x < 0.0, 0.0 - angle, angle)


@piece
def erf(x: Vector) -> Vector:
    """By Abramowitz and Stegun's formula 7.1.26, which cancels near 0."""
    t = 1.0 / fma(absolute(x), 0.3275911, 1.0)
    series = fma(fma(fma(t, 1.061405429, -1.453152027), t, 1.421413741), t, -0.284496736)
    x2 = x * x
    size = 1.0 - t * fma(series, t, 0.254829592) * _saturating_exp(0.0 - x2)
    near_zero = (
        x * (2 / math.sqrt(math.pi)) * fma(fma(fma(x2, -1 / 42, 1 / 10), x2, -1 / 3), x2, 1.0)
    )
    return where(x2 < 0.1, near_zero, where(x < 0.0, 0.0 - size, size))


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
    return where(x2 < 0.01, series, 1.0 - 2.0 / (_saturating_exp(x + x) + 1.0))
