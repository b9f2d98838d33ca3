"""Columns that would give the target away: ids, and those that only recode it."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data.rows import Rows
from wann.encoding.columns import Column
from wann.encoding.labels import distinct, kind_of
from wann.encoding.options import Preparation
from wann.encoding.words import name_words
from wann.errors import InputError, quoted, setting

LEAST_ROWS = 20
"""On fewer, any pattern may be chance."""
_IDS = {"id", "ids", "uid", "uuid", "guid", "key", "row", "rowid", "rownames", "pk"}
_COUNTERS = {"index", "idx", "no", "nr", "num", "number", "serial", "record", "line", "#"}
_IDS_IF_ALL_DIFFER = {"no", "nr", "serial", "record", "code", "accession", "case", "mrn", "unnamed"}
_TIMES = re.compile(
    r"t|ts|date|datetime|timestamps?|time|year|quarter|month|week|day|period|epoch|step|cycle"
)


def names_a_time(name: str) -> bool:
    return any(map(_TIMES.fullmatch, name_words(name)))


def misleading_columns(rows: Rows, options: Preparation) -> dict[int, str]:
    """By their places, the reasons to leave them out. The only feature always stays."""
    if rows.x.ndim > 2 or rows.x.shape[1] < 2 or len(rows.y) < LEAST_ROWS:
        return {}
    reasons = {}
    is_regression = kind_of(rows.y, options.task) == "regression"
    labels = rows.y.reshape(len(rows.y), -1) if is_regression else distinct(rows.y)[1]
    for place, column in enumerate(rows.columns or [Column()] * rows.x.shape[1]):
        name, values = rows.features[place] if rows.features else str(place), rows.x[:, place]
        if column.kind == "date" or options.choice_for(name) or options.is_time(name):
            continue
        is_amount = column.kind == "number" and not names_a_time(name)
        is_filled = ~np.isnan(values := values.astype(float))
        if is_filled.sum() < LEAST_ROWS:
            continue
        values, its_labels = values[is_filled], labels[is_filled]
        if is_amount and _is_id(values, name if rows.features else None):
            _require_sure_id(values, its_labels, name)
            reasons[place] = "it is a row number or an id"
        elif rows.features and (
            (is_amount and any(_converts(values, each.astype(float)) for each in its_labels.T))
            if is_regression
            else is_filled.mean() > 0.5 and _renames(values, its_labels)
        ):
            reasons[place] = "it only recodes the target"
    if rows.features and not is_regression:
        reasons |= dict.fromkeys(
            _one_hot_columns(rows, labels, options), "it only recodes the target"
        )
    return reasons if len(reasons) < rows.x.shape[1] else dict(list(reasons.items())[1:])


def _is_id(values: Doubles, name: str | None) -> bool:
    if (values % 1).any():
        return False
    steps, count = np.diff(values), len(np.unique(values))
    if name is None:  # Without a name to go by, only a count of the rows is sure.
        return values[0] in (0, 1) and bool((steps == 1).all())
    words = name_words(name)
    if count > 0.9 * len(values) and _IDS & {*words[:1], *words[-1:]}:
        return True
    if count == len(values) and _IDS_IF_ALL_DIFFER.intersection(words[-1:]):
        return True
    is_ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.98
    if count > 0.9 * len(values) and is_ordered and _COUNTERS.intersection(words):
        return True
    # Measurements that lie so close would repeat.
    is_dense = count > 0.98 * len(values) and np.ptp(values) < (1.1 + (count > 100)) * count
    return bool(is_dense and not 1700 < values.min() < values.max() < 2100)


def _require_sure_id(values: Doubles, labels: NDArray[Any], name: str) -> None:
    """With no telling name, one that goes with the target may be a rank, or a setting's sweep."""
    steps = np.diff(values)
    is_ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9
    may_be_swept = labels.ndim > 1 and values.min() not in (0, 1)
    is_named = (_IDS | _COUNTERS | _IDS_IF_ALL_DIFFER).intersection(name_words(name))
    if is_named or (is_ordered and not may_be_swept):
        return
    targets = labels.reshape(len(labels), -1)[values.argsort(), 0].astype(float)
    if np.ptp(targets[1:-1]) and np.corrcoef(targets[1:], targets[:-1])[0, 1] ** 2 > 12 / len(
        values
    ):
        raise InputError(
            f"column {quoted(name)} has a different whole number in each row, as an id has, and"
            f" goes with the target. If it is an id, use --ignore {quoted(name)}, and if it is an"
            f" amount, {setting(f'data.columns.{name}=number')}"
        )


def _renames(values: Doubles, classes: Indices) -> bool:
    """Whether each class has a value of its own, and only that."""
    of_class = np.zeros(classes.max() + 1)
    of_class[classes] = values
    is_function = bool((of_class[classes] == values).all())
    return is_function and 1 < len(np.unique(classes)) == len(np.unique(values))


def _one_hot_columns(rows: Rows, classes: Indices, options: Preparation) -> list[int]:
    """A real feature may mark one class, as feathers do birds, but not one for each of them."""
    marked = {}
    for place, name in enumerate(rows.features or ()):
        is_set = rows.x[:, place] == 1
        label = classes[is_set.argmax()]
        if not options.choice_for(name) and (rows.x[:, place] == (classes == label)).all():
            marked[place] = label
    return list(marked) if len(set(marked.values())) >= max(2, classes.max()) else []


def _converts(values: Doubles, amounts: Doubles) -> bool:
    """Whether it is the target in another unit, or its logarithm or inverse, but for rounding.

    A sensor that is being calibrated comes as close, and has some noise of its own.
    """
    some = np.s_[:: 1 + len(values) // 2000]
    x, y = values[some], amounts[some]
    pairs: list[tuple[Callable[[Doubles], Doubles], ...]] = [(np.positive, np.positive)]
    pairs += [(np.reciprocal, np.positive)]
    pairs += [(log, np.positive)[::side] for log in (np.log, np.log1p) for side in (1, -1)]
    with np.errstate(all="ignore"):
        for f, g in pairs:
            if np.corrcoef(f(x), g(y))[0, 1] ** 2 > 0.999_99:
                slope, offset = np.polyfit(f(x) - f(x).mean(), g(y), 1)
                misses = np.abs(slope * (f(x) - f(x).mean()) + offset - g(y))
                rounding = abs(slope) * abs(f(x + _step(x)) - f(x)) + abs(g(y + _step(y)) - g(y))
                return bool(np.mean(misses <= 0.6 * rounding + 1e-4 * g(y).std()) > 0.98)
    return False


def _step(values: Doubles) -> float:
    """Of the last digit that they are written with."""
    steps = (10.0**-digits for digits in range(-3, 7))
    return next((s for s in steps if np.allclose(values / s, np.rint(values / s), 0, 1e-3)), 0.0)
