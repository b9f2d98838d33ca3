"""Fitting each column's encoding and scaling to the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data import gap_codes
from wann.data.gap_codes import Verdict
from wann.data.misleading_columns import names_a_time
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.data.tails import MANY_VALUES, bulk_of, is_heavy
from wann.encoding.cells import category_codes
from wann.encoding.columns import CYCLE_SECONDS, Column
from wann.encoding.encoder import signed_log
from wann.encoding.labels import Label, as_classes, as_labels, distinct, kind_of
from wann.encoding.operations import NUMPY
from wann.encoding.options import ColumnChoice, Preparation, TaskKind, numbers_among
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among, column_key
from wann.errors import InputError
from wann.network.network import MAX_NEURONS

LEAST_ROWS_PER_CATEGORY = 3
_MOST_CATEGORIES, _FEWEST_CATEGORIES, _MOST_SPELLINGS = 100, 5, 1000
# By default, fewer categories get an input where all rows' inputs would take over 400 MB.
_MOST_INPUT_VALUES, _VALUES_AT_ONCE = 100_000_000, 2**24
TIME_REACH, _LINE_REACH = 100, 10
"""In widths of the training range, for times and for the terms of a straight line."""
_SURELY_NO_ZERO = 20 * CYCLE_SECONDS["year"]
_STRAIGHT, _MOST_TERMS, _ROWS_FOR_A_LINE = 0.9, 100, 20_000


def fit_columns(
    rows: Rows, train: Indices, options: Preparation, is_regression: bool
) -> tuple[list[Column], list[float], list[float]]:
    """The columns, and each input's shift and scale. `train` indexes the training rows."""
    found = list(rows.columns or [Column()] * rows.x.shape[1])
    names = rows.features or [str(place) for place in range(len(found))]
    if rows.features is None and set(map(column_key, options.columns)) - {*names, "target"}:
        raise InputError("the features have no names, so data.columns can name only their places")
    limit = options.max_categories or _affordable_categories(found, len(rows.y))
    amounts = rows.y[train].reshape(len(train), -1) if is_regression else None

    def values_at(place: int) -> Doubles:
        return np.asarray(rows.x[train, place], float)

    numbers = [at for at, column in enumerate(found) if column.kind == "number"]
    codes, terms = set[float](), set[int]()
    if options.standardise is not False:
        codes = gap_codes.shared_codes(map(values_at, numbers))
        codes |= {code for column in rows.target_columns for code in column.sentinels}
        terms = set() if amounts is None else _terms_of_a_line(rows, train, numbers, amounts, codes)
    columns, shifts, scales = [], [], []
    for place, (name, column) in enumerate(zip(names, found, strict=True)):
        values, moments, choice = values_at(place), (0.0, 1.0), options.choice_for(name)
        if column.kind == "category" or (choice == "category" and rows.features is None):
            column = _category(column, values, limit)
        elif column.kind != "unused":
            is_time = options.is_time(name) or _is_time(column, name, values)
            reach = TIME_REACH if is_time else _LINE_REACH if place in terms else None
            with np.errstate(all="ignore"):  # What overflows is refused when it is validated.
                column = _with_gap_codes(column, values, choice, options, codes, reach)
                column, moments = _number(column, values, choice, options, amounts, reach)
        columns.append(column)
        shifts += ([moments[0]] + [0.0] * column.num_inputs)[: column.num_inputs]
        scales += ([moments[1]] + [1.0] * column.num_inputs)[: column.num_inputs]
    if not shifts:
        raise InputError(
            f"there is no feature to learn from: no category has {LEAST_ROWS_PER_CATEGORY} rows"
        )
    return columns, shifts, scales


def recode(x: NDArray[Any], read: Sequence[Column], fitted: Sequence[Column]) -> None:
    """In place: from the codes of all the texts that occur to those of the fitted categories."""
    for place, (before, after) in enumerate(zip(read, fitted, strict=False)):
        if before.kind == "category" and after.is_text and before.categories != after.categories:
            table = np.append(category_codes(list(map(str, before.categories)), after), OTHER)
            codes = x[:, place]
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
    places = codes_among(categories, column.spellings, column.keeps_case)
    spellings = [
        spelling for spelling, code in zip(column.spellings, places, strict=True) if code != OTHER
    ]
    changes = {
        "kind": "category",
        "categories": categories,
        "spellings": spellings[:_MOST_SPELLINGS],
    }
    return Column(**dict(column) | changes | {"has_gaps": np.isnan(values).any()})


def _is_time(column: Column, name: str, values: Doubles) -> bool:
    """Whether new rows will go on where these end."""
    filled = values[~np.isnan(values)]
    if column.kind == "date":
        return len(filled) > 0 and not 0 <= filled.min() <= filled.max() <= 2 * 86_400
    steps = np.diff(filled)
    is_ordered = (steps > 0).sum() >= MANY_VALUES * (1 + (steps < 0).sum())
    are_years = not (filled % 1).any() and ((filled >= 1900) & (filled <= 2100)).all()
    return bool(is_ordered) or (
        bool(names_a_time(name) or are_years) and len(np.unique(filled)) > 2
    )


def _terms_of_a_line(
    rows: Rows, train: Indices, numbers: list[int], amounts: Doubles, codes: set[float]
) -> set[int]:
    """The columns of a straight line that explains the target, so nothing says that it ends."""
    if not 0 < len(numbers) <= min(_MOST_TERMS, len(train) / 10):
        return set()
    some = np.s_[:: 1 + len(train) // _ROWS_FOR_A_LINE]
    x, y = rows.x[np.ix_(train[some], np.array(numbers))].astype(float), amounts[some].astype(float)
    x[np.isin(x, list(codes))] = np.nan
    for values in x.T:
        if bulk := bulk_of(np.sort(values[~np.isnan(values)])):
            values[(values < bulk[0]) | (values > bulk[1])] = np.nan
    is_whole = ~np.isnan(x).any(axis=1)
    if is_whole.sum() < 5 * len(numbers) + 5:
        return set()
    with np.errstate(all="ignore"):
        x, y = (np.nan_to_num((a - a.mean(0)) / a.std(0)) for a in (x[is_whole], y[is_whole]))
    slopes = np.linalg.lstsq(x, y, 1e-3)[0]
    is_straight = np.square(y - x @ slopes).mean(axis=0) < 1 - _STRAIGHT
    return set(np.array(numbers)[(np.abs(slopes[:, is_straight]) > 0.05).any(axis=1)].tolist())


def _with_gap_codes(
    column: Column,
    values: Doubles,
    choice: ColumnChoice | None,
    options: Preparation,
    shared: set[float],
    reach: float | None,
) -> Column:
    is_number = column.kind == "number"
    codes = numbers_among(options.gaps) if is_number else []
    if options.standardise is not False and choice != "linear" and options.gaps is None:
        found = gap_codes.codes_in(values, shared if is_number else (), not is_number)
        codes = [value for value, verdict in found.items() if verdict >= Verdict.LIKELY]
        if is_number and len(others := values[~np.isnan(values) & ~np.isin(values, codes)]):
            # A new file may use the others' code here, where it cannot be a real value.
            spare = (reach or _LINE_REACH) * np.ptp(others)
            low, high = min(0, others.min() - spare * (others.min() < 0)), others.max() + spare
            codes += [code for code in sorted(shared) if code < low or code > max(high, 0)]
        # Software writes 1970-01-01 for a date that it lacks.
        if not is_number and np.nanmin(values, initial=np.inf) > _SURELY_NO_ZERO:
            codes.append(0.0)
    return column.model_copy(update={"sentinels": tuple(gap_codes.in_both_precisions(codes))})


def _number(
    column: Column,
    values: Doubles,
    choice: ColumnChoice | None,
    options: Preparation,
    amounts: Doubles | None,
    reach: float | None,
) -> tuple[Column, tuple[float, float]]:
    standardises = options.standardise is not False
    adapts = standardises and choice != "linear"
    is_filled = ~np.isnan(values) & ~np.isin(values, column.sentinels)
    filled = np.sort(values[is_filled]) if is_filled.any() else np.zeros(1)
    median, log = float(filled[len(filled) // 2]), None
    values, bulk = np.where(is_filled, values, median), bulk_of(filled) if adapts else None
    if choice == "log" or (adapts and column.kind == "number" and not bulk and is_heavy(filled)):
        log, bulk = _best_log(filled), None
        logs = signed_log(NUMPY, (values - log[0]) / log[1])
        # An amount that follows a heavy tail, as a price may follow a weight, needs it as it is.
        if choice != "log" and amounts is not None and _fit(values, amounts) > _fit(logs, amounts):
            log = None
        else:
            values = logs
    if bulk and reach:  # The trend ends short of the nearest wild cell.
        beyond = np.maximum(bulk[0] - filled, filled - bulk[1]) / (bulk[1] - bulk[0])
        reach = min(reach, 0.9 * beyond[beyond > 1].min(initial=np.inf))
    changes = {
        "has_gaps": not is_filled.all(),
        "fill": median,
        "range": (filled[0], filled[-1]),
        "bulk": bulk,
        "is_limited": adapts and not log,
        "reach": reach if adapts and not log and filled[0] < filled[-1] else None,
        "log": log,
    }
    column = Column(**dict(column) | changes)
    if column.is_limited:
        limited = values.clip(*column.limits)
        values = np.where(limited == values, values, median) if column.reach else limited
    if column.kind == "date":
        column = Column(**dict(column) | {"cycles": _cycles(np.sort(values))})
    return column, moments_of(values) if standardises else (0.0, 1.0)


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
    if cases := train.cases:
        sides = list(cases.shape[:2]) * (not cases.is_signal and cases.shape[2] == 1)
    several = labels.shape[1] if labels.ndim > 1 else 0
    return Preprocessing.model_validate(
        {
            "features": train.features,
            "image_shape": sides if len(sides) == 2 else None,
            "cases": cases,
            "target": train.target,
            "target_columns": train.target_columns,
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
