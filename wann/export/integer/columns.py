"""A table's columns in whole numbers: each one's unit, and the inputs that it gives."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.encoding.columns import Column
from wann.errors import InputError
from wann.export.integer.tables import LARGEST, ONE, LookupTable, looked_up
from wann.export.program import Input

_STEPS_IN_A_RANGE, _STEPS_IN_A_WIDTH, _HEADROOM, _MOST_REACH = 10_000, 100, 4, 10
LOG_FRACTION, LOG_ONE, PERIOD_BITS = 16, 1024, 18
"""A logarithm's argument has so many steps to a unit, and its result so many to an octave."""
LOGARITHMS = np.rint(LOG_ONE * np.log2(1 + np.arange(17) / 16)).astype(np.int64)
SINE = LookupTable.over(lambda x: np.sin(np.pi * x), 1, is_periodic=True)


def unit_of(column: Column, values: Doubles) -> float:
    """1 for whole numbers, and otherwise a power of ten that is fine enough."""
    values = np.append(values[~np.isnan(values) & ~np.isin(values, column.sentinels)], column.codes)
    if column.kind == "date" or (values == np.rint(values)).all():
        return 1.0
    if column.kind == "category":
        step = np.diff(np.unique(values)).min(initial=1) / 10
    elif column.log:
        step = column.log[1] / _STEPS_IN_A_WIDTH
    else:
        low, high = column.bulk or column.range or (values.min(), values.max())
        step = (high - low or abs(high) or 1) / _STEPS_IN_A_RANGE
    return float(10.0 ** math.floor(math.log10(step)))


class WholeInput(NamedTuple):
    """The network's input is `offset` plus `step` times the whole number that this gives."""

    kind: str
    feature: int
    fill: int
    sentinels: tuple[int, ...]
    parameters: tuple[int, ...]
    step: float
    offset: float
    reach: tuple[int, ...] = ()
    """The limits of a trend, beyond which a value is a gap."""

    @classmethod
    def of(
        cls,
        read: Input,
        unit: float,
        values: Doubles,
        is_observed: bool = False,
        is_remembered: bool = False,
    ) -> Self:
        """`values` are the feature's in the training rows, or in a policy's own episodes."""
        column, step, offset = read.column, 1 / ONE, 0.0
        parameters: tuple[int, ...] = ()
        if read.kind == "value":
            parameters, step, offset = _number(read, unit, values, is_observed, is_remembered)
        elif read.kind == "log":
            centre, width = round(read.first / unit), round(LOG_FRACTION * read.second / unit)
            reach = max(abs(end / unit - centre) for end in column.range or (1e6 * unit,))
            reach = math.ceil(_HEADROOM * reach)
            reach = max(reach, 2**25) if abs(centre) + reach < 2**25 else reach
            parameters = centre - reach, centre + reach, centre, max(1, width)
            step = math.log(2) / LOG_ONE
        elif read.kind == "wave":
            period = round(read.first)
            shift = max(0, period.bit_length() - PERIOD_BITS)
            parameters, step = (period, shift, round(read.second * 2**16)), SINE.step
        elif read.kind == "equals":
            parameters = (round(read.first / unit),)
        sentinels = tuple(dict.fromkeys(round(each / unit) for each in column.sentinels))
        scaling = step / read.scale, (offset - read.shift) / read.scale
        limits = tuple(round(end / unit) for end in column.limits) if column.reach else ()
        fill = round(column.fill / unit)
        return cls(read.kind, read.feature, fill, sentinels, parameters, *scaling, limits)

    @property
    def largest_number(self) -> int:
        """That its arithmetic meets."""
        largest = max(map(abs, (self.fill, *self.sentinels, *self.parameters)))
        return largest * {"log": 2 * LOG_FRACTION, "value": 2}.get(self.kind, 1)

    @property
    def zero(self) -> int:
        """The whole number at which the network's input is 0."""
        return round(-self.offset / self.step)

    def is_gap(self, raw: Indices, gap: int) -> NDArray[np.bool_]:
        low, high = self.reach or (-math.inf, math.inf)
        return np.isin(raw, (gap, *self.sentinels)) | (raw < float(low)) | (raw > float(high))

    def __call__(self, features: Indices, gap: int) -> Indices:
        raw = features[:, self.feature]
        is_gap = self.is_gap(raw, gap)
        x = np.where(is_gap, self.fill, raw)
        if self.kind == "value":
            low, high, centre, down, up = self.parameters
            return np.asarray((x.clip(low, high) - centre >> down) * up)
        if self.kind == "log":
            low, high, centre, width = self.parameters
            distance = x.clip(low, high) - centre
            size = _log2(np.abs(distance) * LOG_FRACTION + width) - _log2(np.array([width]))
            return np.asarray(np.sign(distance) * np.minimum(size, LARGEST))
        if self.kind == "wave":
            period, shift, phase = self.parameters
            return looked_up(SINE, (x % period >> shift) * 2**12 // (period >> shift) * 16 + phase)
        return np.asarray(ONE * (raw == self.parameters[0] if self.kind == "equals" else is_gap))


def bits_for(inputs: list[WholeInput], largest_feature: float) -> int:
    """Of the features' type."""
    largest = max([largest_feature, *(read.largest_number for read in inputs)])
    if largest >= 2**62:
        raise InputError("a column's numbers are too large for an integer export")
    return 32 if largest < 2**31 - 1 else 64


def trend_limits(column: Column) -> tuple[float, float]:
    """With 16 bits, a further reach would leave too few steps for the training rows."""
    return column.model_copy(update={"reach": min(column.reach or 1, _MOST_REACH)}).limits


def _number(
    read: Input, unit: float, values: Doubles, is_observed: bool, is_remembered: bool
) -> tuple[tuple[int, ...], float, float]:
    low, high = trend_limits(read.column) if read.column.reach else (read.first, read.second)
    if not math.isfinite(low):
        least, most = read.column.range or (np.nanmin(values), np.nanmax(values))
        spare = (_HEADROOM * (1 + is_observed) - 1) / 2 * (most - least or abs(most) or 1)
        low, high = least - spare, most + spare
        if is_remembered:  # A memory starts with the value that is encoded as 0.
            low, high = min(low, read.shift), max(high, read.shift)
    low, high = math.floor(low / unit), math.ceil(high / unit)
    centre = (low + high) // 2
    # Within its limits it fills half of 16 bits, so training rows are about as large as neurons.
    # A trend and an observation have wider limits, and fill all 16.
    excess = max(1, high - centre).bit_length() - (15 if read.column.reach or is_observed else 14)
    down, up = max(0, excess), 2 ** max(0, -excess)
    step = unit * 2**down / up
    return (low, high, centre, down, up), step, unit * (centre + (2**down - 1) / 2)


def _log2(x: Indices) -> Indices:
    octaves = (x[:, None] >> np.arange(1, 63) > 0).sum(axis=1)
    fraction = (x >> np.maximum(octaves - 10, 0) << np.maximum(10 - octaves, 0)) - 1024
    first, second = LOGARITHMS[fraction >> 6], LOGARITHMS[(fraction >> 6) + 1]
    return np.asarray(octaves * LOG_ONE + first + ((second - first) * (fraction & 63) >> 6))
