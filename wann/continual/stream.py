"""The encoding of a user's rows, which must also suit the classes and categories to come."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wann.data import screening
from wann.data.cases import as_cases
from wann.data.fitting import LEAST_ROWS_PER_CATEGORY, describe
from wann.data.misleading_columns import names_a_time
from wann.data.rows import Rows
from wann.data.seen_rows import RowKeys
from wann.data.split import SplitName
from wann.encoding.columns import Column
from wann.encoding.labels import Label, as_classes, distinct
from wann.encoding.options import Preparation
from wann.encoding.pictures import Pictures
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among, spelling
from wann.errors import InputError, warn
from wann.tasks.assembly import encoded_as
from wann.tasks.dataset import Dataset
from wann.tasks.preparing import fitted

_STRAIGHT_DEVIATIONS, _MOST_CATEGORIES, _MOST_NEW_CLASSES = 3, 100, 30
WITHOUT_SPLITS = {"test_fraction": 0, "validation_fraction": 0}
_UNLIMITED: dict[str, Any] = {"is_limited": False, "reach": None, "bulk": None}


class Batch(NamedTuple):
    known: Preprocessing
    """With the rows' new categories, and not yet with their new classes."""
    rows: Rows
    keys: RowKeys
    places: list[int | None]
    """Of each input among the earlier ones, or None."""

    def as_dataset(self) -> Dataset:
        labels, old = distinct(as_classes(self.rows.y))[0].tolist(), len(self.known.classes or ())
        known = with_new_classes(self.known, labels)
        if (count := known.num_outputs - old) > max(_MOST_NEW_CLASSES, len(self.rows.y) / 2):
            raise InputError(
                f"{self.rows.target_title} has {count:,} new values in {len(self.rows.y):,} rows,"
                " which are too many to be classes"
            )
        return Dataset.prepared({"train": (self.rows, None)}, known, "the data")


def batch_of(
    rows: Rows,
    options: Preparation,
    known: Preprocessing | None,
    pictures: Pictures | None,
    may_widen: bool,
) -> Batch:
    if rows.weights is not None or options.class_weights:
        raise InputError("a learner cannot weigh rows or classes")
    places: list[int | None] = []
    if known is None:
        known, rows = _first_encoding(rows, options, pictures)
    elif may_widen:
        known, places = _with_new_categories(unclipped(known), rows, options)
    given, keys = encoded_as(known, {"train": rows}, options)
    warn(given["train"].warnings)
    return Batch(known, given["train"], keys["train"], places)


def _first_encoding(
    rows: Rows, options: Preparation, pictures: Pictures | None
) -> tuple[Preprocessing, Rows]:
    """With the rows that remain. Their codes are still their own."""
    given: dict[SplitName, Rows] = {"train": _without_times(rows, options)}
    given = screening.screened(given if pictures else as_cases(given, options), options)
    rows, described = given["train"], describe(given, "classification")
    # Every row counts thrice, so that each category has an input however rare it is.
    thrice = np.tile(np.arange(len(rows.y)), LEAST_ROWS_PER_CATEGORY if rows.columns else 1)
    known = fitted(described, rows, thrice, options, pictures).changed(positive=None)
    if not known.columns or options.standardise is False:
        return known, rows
    columns, shift, scale, place = list(known.columns), list(known.shift), list(known.scale), 0
    for at, column in enumerate(known.columns):
        if column.kind in ("number", "date"):
            columns[at] = _compressed(column, rows.x[:, at])
            shift[place], scale[place] = 0.0, 1 / _STRAIGHT_DEVIATIONS
        place += column.num_inputs
    return known.changed(columns=columns, shift=shift, scale=scale), rows


def _without_times(rows: Rows, options: Preparation) -> Rows:
    """Classes come one after another, so a learner would tell them by when they came."""
    reasons = {}
    for at, (name, column) in enumerate(zip(rows.features or (), rows.columns or (), strict=False)):
        is_clock = column.kind == "number" and names_a_time(name) and len(rows.y) > 2
        is_clock = is_clock and bool((np.diff(rows.x[:, at]) > 0).all())
        is_time = column.kind == "date" or options.is_time(name) or is_clock
        if is_time and not options.choice_for(name):
            reasons[at] = "a learner would tell the classes by when they came"
    is_needed = reasons and len(reasons) < len(rows.features or ())
    return screening.without_columns(rows, reasons) if is_needed else rows


def unclipped(known: Preprocessing) -> Preprocessing:
    """For an encoding that was fitted for a search, on only some of the classes."""
    if not any(column.is_limited for column in known.columns or ()):
        return known
    return known.changed(
        columns=[each.model_copy(update=_UNLIMITED) for each in known.columns or ()]
    )


def _compressed(column: Column, values: Any) -> Column:
    """A later class may lie far beyond the first ones, so nothing is clipped.

    A logarithm keeps its values apart, and still lets no wild cell outweigh the others.
    """
    values = values[~np.isnan(values) & ~np.isin(values, column.sentinels)].astype(float)
    low, middle, high = np.quantile(values if len(values) else [0.0], [0.16, 0.5, 0.84])
    deviation = (high - low) / 2 or (values.std() if len(values) else 0) or abs(middle) / 10 or 1
    log = float(middle), float(_STRAIGHT_DEVIATIONS * deviation)
    return Column(**dict(column) | _UNLIMITED | {"log": log})


def with_new_classes(known: Preprocessing, labels: Sequence[Label]) -> Preprocessing:
    """They come last, so that every class keeps its place."""
    classes: list[Label] = list(known.classes or ())
    classes += _not_among(classes, labels, len(labels))
    return known.without_offsets().changed(classes=classes)


def _with_new_categories(
    known: Preprocessing, rows: Rows, options: Preparation
) -> tuple[Preprocessing, list[int | None]]:
    """And with an input for a column's first gaps. Also each input's old place, or None."""
    if not (known.columns and rows.x.shape[1:] == (len(known.columns),)):
        return known, []
    columns, places, first = [], list[int | None](), 0
    limit = options.max_categories or _MOST_CATEGORIES
    for at, (old, read) in enumerate(
        zip(known.columns, rows.columns or known.columns, strict=True)
    ):
        values = rows.x[:, at].astype(float)
        is_gap = np.isnan(values) | np.isin(values, old.sentinels)
        more = _new_categories(old, read, values[~is_gap], limit) if old.kind == "category" else []
        has_gaps = old.has_gaps or bool(is_gap.any() and old.kind != "unused")
        changes: dict[str, Any] = {"categories": (*old.categories, *more), "has_gaps": has_gaps}
        if old.range and not is_gap.all():
            ends = *old.range, values[~is_gap].min(), values[~is_gap].max()
            changes |= {"range": (min(ends), max(ends))}
        columns.append(Column(**dict(old) | changes))
        last = first + old.num_inputs - old.has_gaps
        places += [*range(first, last), *[None] * len(more)]
        places += [last if old.has_gaps else None] * has_gaps
        first += old.num_inputs
    if not known.scales_inputs:
        return known.changed(columns=columns), places
    shift = [0.0 if place is None else known.shift[place] for place in places]
    scale = [1.0 if place is None else known.scale[place] for place in places]
    return known.changed(columns=columns, shift=shift, scale=scale), places


def _new_categories(old: Column, read: Column, codes: Any, limit: int) -> list[Any]:
    """The commonest first, as far as there is room."""
    present, counts = np.unique(codes, return_counts=True)
    present = present[np.argsort(-counts, kind="stable")].tolist()
    found = [read.categories[int(code)] for code in present] if old.is_text else present
    return _not_among(old.categories, found, limit - len(old.categories), old.keeps_case)


def _not_among(
    known: Sequence[Any], labels: Sequence[Any], most: int, keeps_case: bool = False
) -> list[Any]:
    """Each in the first of its spellings."""
    new: dict[object, Any] = {}
    for label, code in zip(labels, codes_among(known, labels, keeps_case), strict=True):
        if code == OTHER and len(new) < most:
            new.setdefault(spelling(str(label), keeps_case), label)
    return list(new.values())
