"""A column's cells as numbers. What their texts leave open, the column's record decides.

This is the one definition: the NumPy export holds its very source, with that of what it imports.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.encoding.columns import Column
from wann.encoding.dates import Dates
from wann.encoding.numbers import CURRENCIES, PERCENT, SECONDS, Numbers
from wann.encoding.words import codes_among
from wann.errors import InputError

_CLEARLY_OFF = 10
"""So many times the training rows' largest value, a reading is taken to be the wrong one."""
_LARGEST_FRACTION, _LEAST_POINTS = 1.5, 5
_UNIX_SECONDS, _NEAR_IN_SECONDS = (1e8, 1e10), 3 * 365 * 86_400


def category_codes(texts: Sequence[str], column: Column) -> Doubles:
    return np.array(codes_among(column.categories, texts, column.keeps_case), float)


def amounts(
    numbers: Numbers,
    column: Column,
    files_mark: Callable[[], str | None],
    stated: str | None = None,
) -> Doubles:
    """Per text, in the column's unit. `files_mark` gives the decimal mark of the other columns."""
    readings = {mark: _in_unit(numbers, mark, column) for mark in numbers.marks}
    if not (is_open := numbers.is_open).any():
        return next(iter(readings.values()))
    mark = stated or files_mark() or column.decimal
    fitting = [reading for reading, values in readings.items() if fits(values[is_open], column)]
    if not stated and len(fitting) == 1 and mark != fitting[0]:
        # The mark and the training range disagree, which only a clear case survives.
        is_clear = not mark or not fits(readings[mark][is_open], column, _CLEARLY_OFF)
        mark = fitting[0] if is_clear else None
    if mark is None:
        raise InputError(
            f"{numbers.comma[is_open][0]:.10g} and {numbers.point[is_open][0]:.10g} are written"
            " alike, so a cell could have decimals or thousands; name the decimal mark, point or"
            " comma, as in --set data.decimal=point (for `wann predict`, --decimal point)"
        )
    return readings[mark]


def fits(values: Doubles, column: Column, slack: float = 1) -> bool:
    """Whether the typical one is of the size that the training rows have."""
    values = values[_is_amount(values, column)]
    return not len(values) or bool(_fit(np.median(abs(values), keepdims=True), column, slack)[0])


def _is_amount(values: Doubles, column: Column) -> NDArray[np.bool_]:
    """Whether it would change with its unit."""
    return np.asarray(np.isfinite(values) & (values != 0) & ~np.isin(values, column.sentinels))


def _fit(values: Doubles, column: Column, slack: float = 1) -> NDArray[np.bool_]:
    low, high = column.bulk or column.range or (-np.inf, np.inf)
    least = min(abs(low), abs(high)) if low * high > 0 else 0
    return (least / 10 <= abs(values)) & (abs(values) <= slack * 2 * max(abs(low), abs(high)))


def _in_unit(numbers: Numbers, mark: str, column: Column) -> Doubles:
    values, is_bare = numbers.under(mark).copy(), np.ones(len(numbers.point), bool)
    for unit, has_it in numbers.units.items():
        is_bare &= ~has_it
        if unit == PERCENT != column.unit and _is_in_points(column):
            values[has_it] = [float(f"{100 * value:.15g}") for value in values[has_it]]
        elif not _takes(column, unit):
            values[has_it] = np.nan
    if column.unit in (PERCENT, SECONDS):
        # 35 among percents lacks its sign, and a spreadsheet counts time in days.
        is_bare &= _is_amount(values, column)
        values[is_bare] *= column.bare_seconds
        other = values[is_bare] / 100 if column.unit == PERCENT else values[is_bare] * 86_400
        is_other = _fit(other, column) & ~_fit(values[is_bare], column, _CLEARLY_OFF / 4)
        if is_other.any() and not is_other.all():
            raise InputError(f"some numbers lack their unit, which was '{column.unit}' in training")
        values[is_bare] = np.where(is_other, other, values[is_bare])
    return values


def _takes(column: Column, unit: str) -> bool:
    if column.unit:
        return unit == column.unit
    return unit in (*CURRENCIES, PERCENT) or (unit == SECONDS and column.unit is None)


def _is_in_points(column: Column) -> bool:
    """Whether a column that had no percent signs holds 35 for 35%, and not 0.35."""
    if column.unit != "" or column.range is None:
        return column.unit is None
    if _LARGEST_FRACTION < (largest := max(map(abs, column.range))) < _LEAST_POINTS:
        raise InputError(
            "it had no percent signs in training, so 2% could be 2 or 0.02; remove the signs"
        )
    return largest >= _LEAST_POINTS


def moments(dates: Dates, numbers: Numbers, column: Column, stated: str | None = None) -> Doubles:
    """Per text, in Unix seconds. A number is taken for those if it can be."""
    readings, order = dates.readings(column.last_year), stated or column.order
    if order not in readings and len(readings) > 1 and "year-first" in readings:
        # Days and years swap places, and the wrong way mostly gives years far from training's.
        low, high = column.range or (0, 0)
        spare = max(high - low, _NEAR_IN_SECONDS)
        is_far = {key: (at < low - spare) | (at > high + spare) for key, at in readings.items()}
        near = {key: values for key, values in readings.items() if not is_far[key].any()}
        readings = near or {key: values for key, values in readings.items() if key != "year-first"}
    values, *others = [readings[order]] if order in readings else readings.values()
    if any(not np.array_equal(values, other, equal_nan=True) for other in others):
        raise InputError(
            "its dates could have the day or the month first, or the year; say which, as in --set"
            " data.dates=day-first (for `wann predict`, --dates day-first)"
        )
    plain, (low, high) = numbers.point, column.range or (0, 0)
    is_seconds = (_UNIX_SECONDS[0] <= abs(plain)) & (abs(plain) < _UNIX_SECONDS[1])
    is_seconds |= (low <= plain) & (plain <= high) | numbers.units.get(SECONDS, False)
    return np.where(np.isnan(values) & is_seconds, plain, values)
