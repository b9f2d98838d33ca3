"""Fitting each column's encoding and scaling to the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.encoding.columns import CYCLE_SECONDS, OTHER, Column
from wann.encoding.encoder import signed_log
from wann.encoding.labels import Label, as_classes, as_labels, distinct, kind_of
from wann.encoding.operations import NUMPY
from wann.encoding.options import ColumnChoice, Preparation, TaskKind, numbers_among
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError
from wann.network.network import MAX_NEURONS

LEAST_ROWS_PER_CATEGORY = 3
_MOST_CATEGORIES, _FEWEST_CATEGORIES = 100, 5
# By default, fewer categories get an input where all rows' inputs would take over 400 MB.
_MOST_INPUT_VALUES, _VALUES_AT_ONCE = 100_000_000, 2**24
# A tail is heavy if the deviation is so many times what the middle half of the rows suggests.
_HEAVY = 3.0
# A number is a sentinel if it lies so many times the others' range away from all of them.
_APART, _LEAST_OTHERS = 10.0, 5


def fit_columns(
    rows: Rows, train: Indices, options: Preparation, is_regression: bool
) -> tuple[list[Column], list[float], list[float]]:
    """The columns, and each input's shift and scale. `train` indexes the training rows."""
    found = rows.columns or [Column()] * rows.x.shape[1]
    choices = _choices(rows, options)
    limit = options.max_categories or _affordable_categories(found, len(rows.y))
    amounts = rows.y[train].reshape(len(train), -1) if is_regression else None
    columns, shifts, scales = [], [], []
    for place, column in enumerate(found):
        values, moments = rows.x[train, place].astype(float), (0.0, 1.0)
        if column.kind == "category":
            column = _category(column, values, limit)
        else:
            with np.errstate(all="ignore"):  # What overflows is refused when it is validated.
                column, moments = _number(column, values, choices.get(place), options, amounts)
        columns.append(column)
        shifts += ([moments[0]] + [0.0] * column.num_inputs)[: column.num_inputs]
        scales += ([moments[1]] + [1.0] * column.num_inputs)[: column.num_inputs]
    if not shifts:
        raise InputError(
            f"there is no feature to learn from: no category has {LEAST_ROWS_PER_CATEGORY} rows"
        )
    return columns, shifts, scales


def recode(rows: Rows, fitted: Sequence[Column]) -> None:
    """In place: from the codes of all the texts that occur to those of the fitted categories."""
    for place, (before, after) in enumerate(zip(rows.columns or (), fitted, strict=False)):
        if before.kind == "category" and after.is_text and before != after:
            table = np.array([*after.codes_of(map(str, before.categories)), OTHER], float)
            codes = rows.x[:, place]
            is_filled = ~np.isnan(codes)
            codes[is_filled] = table[codes[is_filled].astype(int)] if before.is_text else OTHER


def moments_of(values: NDArray[Any]) -> tuple[float, float]:
    """The mean and the deviation. Constant values are only shifted."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, flat = float(values.mean(dtype=float)), values.reshape(-1)
        parts = np.array_split(flat, 1 + len(flat) // _VALUES_AT_ONCE)  # Spares a copy in doubles.
        squares = sum(np.square(np.subtract(part, mean, dtype=float)).sum() for part in parts)
        deviation = float(np.sqrt(squares / len(flat)))
    return mean, deviation if values.min() < values.max() and deviation else 1.0


def _choices(rows: Rows, options: Preparation) -> dict[int, ColumnChoice]:
    if not options.columns:
        return {}
    if rows.features is None:
        raise InputError("the features have no names, so data.columns cannot name one")
    from wann.data.tables.table import loosely

    by_name = {loosely(name): choice for name, choice in options.columns.items()}
    names = enumerate(map(loosely, rows.features))
    return {place: by_name[name] for place, name in names if name in by_name}


def _affordable_categories(columns: Sequence[Column], num_rows: int) -> int:
    counts = np.array([len(column.categories) or 1 for column in columns])
    limits = range(_MOST_CATEGORIES, _FEWEST_CATEGORIES, -1)
    fitting = (n for n in limits if np.minimum(counts, n).sum() * num_rows <= _MOST_INPUT_VALUES)
    return next(fitting, _FEWEST_CATEGORIES)


def _category(column: Column, values: Doubles, limit: int) -> Column:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:limit]
    kept = np.sort(codes[commonest[counts[commonest] >= LEAST_ROWS_PER_CATEGORY]]).tolist()
    categories = [column.categories[int(code)] for code in kept] if column.is_text else kept
    has_gaps = bool(np.isnan(values).any())
    return Column(kind="category", categories=tuple(categories), has_gaps=has_gaps)


def _number(
    column: Column,
    values: Doubles,
    choice: ColumnChoice | None,
    options: Preparation,
    amounts: Doubles | None,
) -> tuple[Column, tuple[float, float]]:
    standardises = options.standardise is not False
    adapts = standardises and choice != "linear"
    sentinels = numbers_among(options.gaps) if column.kind == "number" else []
    is_filled = ~np.isnan(values) & ~np.isin(values, sentinels)
    if adapts and options.gaps is None:
        sentinels = _sentinels(values[is_filled])
        is_filled &= ~np.isin(values, sentinels)
    filled = np.sort(values[is_filled]) if is_filled.any() else np.zeros(1)
    median, log = float(filled[len(filled) // 2]), None
    values = np.where(is_filled, values, median)
    if choice == "log" or (adapts and column.kind == "number" and _is_heavy(filled)):
        log = _best_log(filled)
        logs = signed_log(NUMPY, (values - log[0]) / log[1])
        # An amount that follows a heavy tail, as a price may follow a weight, needs it as it is.
        if choice != "log" and amounts is not None and _fit(values, amounts) > _fit(logs, amounts):
            log = None
        else:
            values = logs
    changes = {
        "has_gaps": not is_filled.all(),
        "fill": median,
        "sentinels": sentinels,
        "range": (filled[0], filled[-1]),
        "bulk": _bulk(filled) if adapts and column.kind == "number" else None,
        "is_limited": adapts and not log,
        "log": log,
        "cycles": _cycles(filled) if column.kind == "date" else (),
    }
    return Column(**dict(column) | changes), moments_of(values) if standardises else (0.0, 1.0)


def _bulk(ordered: Doubles) -> tuple[float, float] | None:
    """Without at most a thousandth of the rows and a hundredth of the values, at either end."""
    values, rows = np.unique(ordered), len(ordered) // 1000
    low = min(ordered[rows], values[len(values) // 100])
    high = max(ordered[-1 - rows], values[-1 - len(values) // 100])
    has_outliers = max(low - ordered[0], ordered[-1] - high) > high - low
    return (low, high) if has_outliers and not _is_heavy(ordered) else None


def _sentinels(values: Doubles) -> list[float]:
    """The lowest or highest number, where it stands apart and comes again or is all nines."""
    distinct, counts = np.unique(values, return_counts=True)
    for ends in ([0, -1], [0], [-1]):
        others = np.delete(distinct, ends) if len(distinct) > len(ends) else distinct[:0]
        if len(others) < _LEAST_OTHERS:
            continue
        reach = _APART * (others[-1] - others[0])
        if all(
            abs(distinct[end] - others[end]) > reach
            and (counts[end] > 1 or not f"{abs(distinct[end]):.15g}".strip("9."))
            for end in ends
        ):
            return list(distinct[ends].tolist())
    return []


def _is_heavy(ordered: Doubles) -> bool:
    """Rows at the median do not count, so a column that is mostly 0 is judged by the rest."""
    distances = np.abs(ordered - ordered[len(ordered) // 2])
    distances = distances[distances > 0]
    return len(distances) > 0 and bool(ordered.std() > _HEAVY * 1.48 * np.median(distances))


def _best_log(ordered: Doubles) -> tuple[float, float]:
    """The centre and width that come nearest to spreading the rows evenly."""
    sample = ordered[np.linspace(0, len(ordered) - 1, 1001).astype(int)]
    ranks = np.searchsorted(sample, sample) + np.searchsorted(sample, sample, "right")
    candidates = [(float(sample[0]), 1.0)]
    for centre in (sample[500], sample[0], 0.0):
        if len(distances := np.abs(sample - centre)[sample != centre]):
            widths = np.quantile(distances, (0.02, 0.1, 0.25, 0.5, 0.75, 0.9)).tolist()
            candidates += [(float(centre), width) for width in widths]
    return max(
        candidates[1:] or candidates,
        key=lambda log: _fit(signed_log(NUMPY, (sample - log[0]) / log[1]), ranks[:, None]),
    )


def _fit(values: Doubles, targets: NDArray[Any]) -> float:
    """The squared correlation, summed over the targets."""
    x, y = values - values.mean(), targets - targets.mean(axis=0)
    products = np.square((x[:, None] * y).sum(axis=0))
    return float(np.nansum(products / (np.square(x).sum() * np.square(y).sum(axis=0))))


def _cycles(seconds: Doubles) -> list[str]:
    """Those that the rows cover, and within which they differ."""
    span = seconds[-1] - seconds[0]
    needed = {"year": 0.9, "week": 2, "day": 0.5}
    return [
        cycle
        for cycle, length in CYCLE_SECONDS.items()
        if span >= needed[cycle] * length and np.ptp(seconds % length) > 0
    ]


def describe(
    splits: dict[SplitName, Rows], task: TaskKind | None, num_classes: int | None = None
) -> Preprocessing:
    """The names and classes, and nothing that is fitted."""
    train, ys = splits["train"], [rows.y for rows in splits.values()]
    if len({y.shape[1:] for y in ys}) > 1:
        raise InputError("the splits differ in their numbers of targets")
    labels = np.concatenate(ys)
    labels = as_labels(labels, len(labels)) if len({y.dtype for y in ys}) > 1 else labels
    classes: list[Label] | None = None
    if num_classes is not None:
        if task == "regression" or not 1 <= num_classes <= MAX_NEURONS:
            raise InputError(f"a {task or 'classification'} cannot have {num_classes} classes")
        labels = as_classes(labels)
        if labels.dtype.kind not in "iu" or labels.min() < 0:
            raise InputError("with num_classes, labels must be whole numbers, counted from 0")
        if labels.max() >= num_classes:
            raise InputError(
                f"label {labels.max()} is too high for {num_classes} classes (outputs)"
            )
        classes = list(range(num_classes))
    elif kind_of(labels, task) == "classification":
        classes = distinct(as_classes(labels))[0].tolist()
    sides = [side for side in train.x.shape[1:] if side > 1]
    several = labels.shape[1] if labels.ndim > 1 else 0
    return Preprocessing.model_validate(
        {
            "features": train.features,
            "image_shape": sides if len(sides) == 2 else None,
            "target": train.target,
            "classes": classes,
            "columns": train.columns,
            "headerless_width": train.headerless_width,
            "target_shift": (0.0,) * several or 0.0,
            "target_scale": (1.0,) * several or 1.0,
        }
    )


def with_fitted_columns(
    described: Preprocessing, rows: Rows, train: Indices, options: Preparation
) -> Preprocessing:
    columns, shift, scale = fit_columns(rows, train, options, described.classes is None)
    scaling = {} if options.standardise is False else {"shift": shift, "scale": scale}
    return described.changed(columns=columns, gaps=options.gaps, **scaling)
