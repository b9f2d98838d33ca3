"""Numbers that stand for a gap, such as -999: told from real values by their look and place."""

import itertools
import re
from collections.abc import Collection, Iterable
from enum import IntEnum

import numpy as np

from wann.arrays import Doubles
from wann.data.tails import MANY_VALUES, is_heavy

_NINES = re.compile(r"-?(9+\.9+|9{2,}[0-8]?|([78])\2{2,}|999\.25)")
_LIMITS = 2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1
"""Of the types that loggers use."""
_NO_DATES = 0, -2_208_988_800, -2_209_161_600
"""Where Unix, Excel and databases begin to count."""
_BESIDE_99 = 77, 88, 97, 98
"""Surveys have several codes, such as for refusing and for not knowing."""
_MOST_AT_AN_END, _FAR = 3, 10


class Verdict(IntEnum):
    REAL = 0
    DOUBTFUL = 1
    LIKELY = 2
    """Enough for a feature, whose gaps have an input of their own, so that nothing is lost."""
    CODE = 3


def codes_in(
    values: Doubles, known: Collection[float] = (), is_date: bool = False
) -> dict[float, Verdict]:
    """The lowest and highest values that are or may be codes. `known` are the other columns'."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    known = {*known, *_BESIDE_99} if 99 in distinct else known

    def may_be(place: int) -> bool:
        return counts[place] > 1 or _looks_like_one(distinct[place]) or distinct[place] in known

    count = min(_MOST_AT_AN_END, len(distinct))
    sides = range(count), range(-1, -count - 1, -1)
    counted = (range(1 + len(list(itertools.takewhile(may_be, side)))) for side in sides)
    ends = sorted(itertools.product(*counted), key=sum, reverse=True)
    for least in Verdict.CODE, Verdict.DOUBTFUL:
        for low, high in ends[:-1]:
            places, others = [*range(low), *range(-high, 0)], distinct[low : len(distinct) - high]
            if len(others) < 2:
                continue
            found = {}
            for at in places:
                value = float(distinct[at])
                found[value] = _verdict(value, counts[at], others, value in known, is_date)
                if found[value] < least:
                    break
            else:
                return found
    return {}


def shared_codes(columns: Iterable[Doubles]) -> set[float]:
    """Those that some column shows beyond doubt."""
    found = (codes_in(values).items() for values in columns)
    return {value for verdicts in found for value, verdict in verdicts if verdict == Verdict.CODE}


def in_both_precisions(codes: Iterable[float]) -> list[float]:
    """-999.9 is another number in single precision, as Parquet or a tensor may hold it."""
    with np.errstate(over="ignore"):
        singles = [(code, np.float32(code)) for code in codes]
    twins = (
        variant for code, single in singles for variant in (code, float(single), float(str(single)))
    )
    return [twin for twin in dict.fromkeys(twins) if np.isfinite(twin)]


def _looks_like_one(value: float) -> bool:
    digits = f"{value:.0f}" if value % 1 == 0 else f"{value:.7g}"
    return abs(value) >= 1e20 or abs(value) in _LIMITS or bool(_NINES.fullmatch(digits))


def _verdict(value: float, count: int, others: Doubles, is_known: bool, is_date: bool) -> Verdict:
    nearest = others[:10] if value < others[0] else others[:-11:-1]
    distance, are_many = abs(value - nearest[0]), len(others) >= MANY_VALUES
    apart = distance / (others[-1] - others[0])
    is_isolated = distance > _FAR * np.ptp(nearest) / (len(nearest) - 1)
    is_only_negative, is_repeated = value < 0 <= others[0], count > 1
    if is_date:
        is_code = are_many and apart > (1 if value in _NO_DATES else _FAR)
        return Verdict.CODE if is_code else Verdict.REAL
    if is_known and (is_only_negative or apart > 1 or (is_isolated and is_repeated)):
        return Verdict.CODE
    if _looks_like_one(value):
        # Prices end in nines too, and a long tail has wide spaces of its own.
        has_nines = all(f"{value:g}".endswith("9") for value in nearest[:3])
        is_scale = are_many or (np.diff(others) == 1).all() or abs(value) >= 999
        if (apart > _FAR and is_scale and not has_nines) or is_only_negative:
            return Verdict.CODE
        is_apart = are_many and is_repeated and is_isolated and apart > 0.5 and not has_nines
        middle = others[len(others) // 2]
        if is_apart and abs(nearest[0] - middle) < 0.8 * (others[-1] - others[0]):
            return Verdict.LIKELY
    if not (is_repeated and are_many and is_isolated and value % 1 == 0):
        return Verdict.REAL
    if value < 0 and apart > (3 if is_only_negative else _FAR):
        return Verdict.CODE
    if value == -1 and is_only_negative:
        return Verdict.LIKELY
    is_doubtful = is_only_negative or (apart > _FAR and not is_heavy(others))
    return Verdict.DOUBTFUL if is_doubtful else Verdict.REAL
