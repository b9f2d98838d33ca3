"""The encoding of a user's rows, which must also suit the classes and categories to come."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wann.data import screening
from wann.data.cases import as_cases
from wann.data.fitting import describe
from wann.data.rows import Rows
from wann.encoding.columns import Column
from wann.encoding.labels import Label
from wann.encoding.options import Preparation
from wann.encoding.pictures import Pictures
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.tasks.preparing import fitted

_STRAIGHT_DEVIATIONS, _MOST_CATEGORIES = 3, 100


def first_encoding(
    rows: Rows, options: Preparation, pictures: Pictures | None = None
) -> tuple[Preprocessing, Rows]:
    """With the rows that remain. Their codes are still their own."""
    given = screening.screened(
        {"train": rows} if pictures else as_cases({"train": rows}, options), options
    )
    rows, described = given["train"], describe(given, "classification")
    places = np.arange(len(rows.y))
    # Every row counts thrice, so that each category has an input however rare it is.
    thrice = np.tile(places, 3) if rows.columns and len(places) < 10_000 else places
    known = fitted(described, rows, thrice, options, pictures).changed(positive=None)
    if not known.columns or options.standardise is False:
        return known, rows
    columns, shift, scale, place = list(known.columns), list(known.shift), list(known.scale), 0
    for at, column in enumerate(known.columns):
        if column.kind in ("number", "date"):
            columns[at] = _without_limits(column, rows.x[:, at])
            shift[place], scale[place] = 0.0, 1 / _STRAIGHT_DEVIATIONS
        place += column.num_inputs
    return known.changed(columns=columns, shift=shift, scale=scale), rows


def _without_limits(column: Column, values: Any) -> Column:
    """A later class may lie far beyond the first ones, so nothing is clipped.

    A logarithm keeps its values apart, and still lets no wild cell outweigh the others.
    """
    values = values[~np.isnan(values) & ~np.isin(values, column.sentinels)].astype(float)
    low, middle, high = np.quantile(values if len(values) else [0.0], [0.16, 0.5, 0.84])
    deviation = (high - low) / 2 or (values.std() if len(values) else 0) or abs(middle) / 10 or 1
    log = float(middle), float(_STRAIGHT_DEVIATIONS * deviation)
    return Column(**dict(column) | {"is_limited": False, "reach": None, "bulk": None, "log": log})


def with_new_classes(known: Preprocessing, labels: Sequence[Label]) -> Preprocessing:
    """They come last, so that every class keeps its place."""
    classes: list[Label] = list(known.classes or ())
    for label in labels:
        classes += [label] * (codes_among(classes, [label]) == [OTHER])
    return known.changed(classes=classes, positive=None, threshold=None, class_weights=None)


def with_new_categories(known: Preprocessing, rows: Rows) -> tuple[Preprocessing, list[int | None]]:
    """And with an input for a column's first gaps. Also each input's old place, or None."""
    if not (known.columns and rows.x.shape[1:] == (len(known.columns),)):
        return known, []
    columns, places, first = [], list[int | None](), 0
    for at, (old, read) in enumerate(
        zip(known.columns, rows.columns or known.columns, strict=True)
    ):
        values = rows.x[:, at].astype(float)
        is_gap = np.isnan(values) | np.isin(values, old.sentinels)
        more = _new_categories(old, read, values[~is_gap]) if old.kind == "category" else []
        has_gaps = old.has_gaps or bool(is_gap.any() and old.kind != "unused")
        changes: dict[str, Any] = {"categories": (*old.categories, *more), "has_gaps": has_gaps}
        if old.range and not is_gap.all():
            ends = *old.range, values[~is_gap].min(), values[~is_gap].max()
            changes |= {} if old.is_limited else {"range": (min(ends), max(ends))}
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


def _new_categories(old: Column, read: Column, codes: Any) -> list[Any]:
    """The commonest first, as far as there is room."""
    present, counts = np.unique(codes, return_counts=True)
    present = present[np.argsort(-counts, kind="stable")].tolist()
    categories = list[Any](old.categories)
    for each in [read.categories[int(code)] for code in present] if old.is_text else present:
        if len(categories) >= _MOST_CATEGORIES:
            break
        categories += [each] * (codes_among(categories, [each], old.keeps_case) == [OTHER])
    return categories[len(old.categories) :]
