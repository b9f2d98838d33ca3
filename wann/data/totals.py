"""Rows that only sum up the others."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.errors import counted

WORDS = r"(?i)\b((sub|grand)?-?totals?|totale|totaal|sums?|summe|somme|gesamt|average|avg|mean)\b"
_LEAST_ROWS, _LEAST_IN_A_PART, _TOLERANCE = 8, 3, 0.002


def sums_among(columns: Iterable[Doubles], is_marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked rows that hold the sum or mean of all others, or of those since the last one.

    Half of the numbers in a row must, since a column of ratios has no sum.
    """
    places = np.flatnonzero(is_marked)
    filled, matching = np.zeros((2, len(places)), int)
    for values in columns:
        is_counted, candidates = ~np.isnan(values) & ~is_marked, values[places]
        sums, counts = np.where(is_counted, values, 0).cumsum(), is_counted.cumsum()
        parts, sizes = np.diff(sums[places], prepend=0), np.diff(counts[places], prepend=0)
        with np.errstate(all="ignore"):
            parts = np.where(sizes > 1, parts, np.nan)
            expected = np.broadcast_arrays(parts, sums[-1], parts / sizes, sums[-1] / counts[-1])
            is_close = np.abs(expected - candidates) <= 5 * _TOLERANCE * np.abs(candidates)
        filled += ~np.isnan(candidates) & (candidates != 0)
        matching += is_close.any(axis=0) & (candidates != 0)
    is_sum = np.zeros_like(is_marked)
    is_sum[places] = (matching > 0) & (2 * matching >= filled)
    # Where most are none, the word is a category such as "average", and the others match by luck.
    return np.asarray(is_sum & (2 * is_sum.sum() >= len(places)))


def is_total(columns: Iterable[NDArray[np.number]], row: int) -> bool:
    """Of a first or last row, which needs no word to say so."""
    with np.errstate(all="ignore"):
        matches = [
            abs(np.nansum(values, dtype=float) - 2.0 * total) <= _TOLERANCE * abs(total)
            and np.count_nonzero(values) > _LEAST_ROWS
            for values in columns
            if (total := float(values[row])) == total != 0
        ]
    return bool(matches and 2 * sum(matches) >= len(matches))


def subtotals(table: Doubles) -> NDArray[np.bool_]:
    """Rows that each sum up those since the last one, all through the table, without a word."""
    table, is_sum, start, window = np.nan_to_num(table), np.zeros(len(table), bool), 0, 64
    while start < len(table) - 1:
        part = table[start : start + window]
        with np.errstate(all="ignore"):
            is_close = np.abs(part.cumsum(axis=0) - 2 * part) < _TOLERANCE * np.abs(part)
        fits = is_close.any(axis=1) & (2 * is_close.sum(axis=1) >= (part != 0).sum(axis=1))
        if fits[_LEAST_IN_A_PART:].any():
            start += _LEAST_IN_A_PART + int(fits[_LEAST_IN_A_PART:].argmax()) + 1
            is_sum[start - 1], window = True, 64
        elif start + window >= len(table):
            return np.zeros_like(is_sum)
        else:
            window *= 4
    return is_sum if 2 <= is_sum.sum() < len(table) / 4 else np.zeros_like(is_sum)


def about_totals(names: NDArray[np.generic]) -> str:
    if len(names) == 1:
        return f"row {names[0]} is left out: it is the total of the other rows"
    return f"left out {counted(len(names), 'row')} of totals or means, first row {names[0]}"
