"""Whether a column's numbers have a heavy tail or a few wild ones. All take them in order."""

import numpy as np

from wann.arrays import Doubles

# A tail is heavy if the deviation is so many times what the middle half of the rows suggests.
_HEAVY = 3.0
MANY_VALUES = 20
"""With fewer different ones, a column holds levels that were chosen, and any may stand apart."""


def is_heavy(ordered: Doubles) -> bool:
    """Rows at the median do not count, so a column that is mostly 0 is judged by the rest."""
    distances = np.abs(ordered - ordered[len(ordered) // 2])
    distances = distances[distances > 0]
    return len(distances) > 0 and bool(ordered.std() > _HEAVY * 1.48 * np.median(distances))


def bulk_of(ordered: Doubles, widths: float = 1) -> tuple[float, float] | None:
    """The range without wild values, which lie so many `widths` of it away. None if it has none.

    At either end, that leaves out one row or a thousandth of them, and a hundredth of the values.
    """
    values = np.unique(ordered)
    if len(values) < MANY_VALUES:
        return None
    rows, kinds = max(1, len(ordered) // 1000), max(1, len(values) // 100)
    low, high = min(ordered[rows], values[kinds]), max(ordered[-1 - rows], values[-1 - kinds])
    spare = widths * (high - low)
    if max(low - ordered[0], ordered[-1] - high) <= spare:
        return None
    usual = ordered[(low - spare <= ordered) & (ordered <= high + spare)]
    return None if is_heavy(usual) else (float(low), float(high))
