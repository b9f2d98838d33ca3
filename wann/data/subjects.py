"""Columns that look like patients, machines or sites, whose rows a split must keep together."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data.misleading_columns import names_a_time
from wann.data.rows import Rows
from wann.data.screening import number_columns
from wann.encoding.labels import distinct
from wann.encoding.options import Preparation
from wann.encoding.words import name_words
from wann.errors import InputError, quoted, setting

_NAMES = {
    *("id", "subject", "subj", "patient", "participant", "person", "user", "customer", "speaker"),
    *("animal", "donor", "device", "machine", "unit", "session", "site", "batch", "group", "pid"),
}
_FEWEST, _FEWEST_NAMED, _MOST_COMPARED = 10, 5, 20
_DECIDES, _DECIDES_NAMED = 0.9, 0.5


def require_no_subjects(rows: Rows, options: Preparation, is_regression: bool) -> None:
    """On a split by rows, a network scores well by knowing each subject again."""
    if rows.groups is not None:
        return
    labels = rows.y.reshape(len(rows.y), -1)[:, 0] if is_regression else distinct(rows.y)[1]
    for place, (name, column) in enumerate(
        zip(rows.features or (), rows.columns or (), strict=False)
    ):
        if column.kind == "date" or options.choice_for(name) or options.is_time(name):
            continue
        if names_a_time(name):
            continue
        values = rows.x[:, place]
        is_filled = ~np.isnan(values)
        if (values[is_filled] % 1).any() or not is_filled.any():
            continue
        levels, its_labels = distinct(values[is_filled])[1], labels[is_filled]
        count, is_named = levels.max() + 1, bool(_NAMES.intersection(name_words(name)[-2:]))
        if not (_FEWEST_NAMED if is_named else _FEWEST) <= count <= len(levels) / 2:
            continue
        share = _explained(levels, its_labels) if is_regression else _predicted(levels, its_labels)
        if not share >= (_DECIDES_NAMED if is_named else _DECIDES):
            continue
        others = (each[is_filled] for each in islice(number_columns(rows), _MOST_COMPARED))
        if is_named or column.is_text or _has_no_order(levels, its_labels, others):
            raise InputError(
                f"column {quoted(name)} has {count:,} values, and rows that share one mostly share"
                " their target. If they are subjects and new rows will have other ones, use --group"
                f" {quoted(name)}. If the same ones will come again, use"
                f" {setting(f'data.columns.{name}=category')}"
                + " or number"
                * (column.kind == "number")
            )


def _means(levels: Indices, values: Doubles) -> Doubles:
    return np.asarray(np.bincount(levels, values) / np.bincount(levels))


def _explained(levels: Indices, values: Doubles) -> float:
    """The share of the variance, beyond what so many levels would explain by chance."""
    within = np.square(values - _means(levels, values)[levels]).sum()
    return float(1 - within / (len(values) - levels.max() - 1) / (values.var() or np.nan))


def _predicted(levels: Indices, classes: Indices) -> float:
    """How much more often than chance two rows of one level have one class, from 0 to 1."""
    same = np.unique(levels * (classes.max() + 1) + classes, return_counts=True)[1]
    sizes = np.bincount(levels)
    chance = np.square(np.bincount(classes) / len(classes)).sum()
    agreeing = (same * (same - 1)).sum() / (sizes * (sizes - 1)).sum()
    return float((agreeing - chance) / (1 - chance)) if chance < 1 else 0.0


def _has_no_order(levels: Indices, labels: Doubles, others: Iterable[Doubles]) -> bool:
    """An age decides a label too, but its neighbours are alike, in the label and in all else."""

    def is_jagged(values: Doubles) -> bool:
        means = _means(levels, values)
        return bool(np.square(np.diff(means)).mean() > 1.2 * means.var() > 0)

    ranks = (distinct(other)[1].astype(float) for other in others if np.isfinite(other).all())
    marks = (ranked for ranked in ranks if _explained(levels, ranked) > 0.5)
    return is_jagged(labels.astype(float)) or any(map(is_jagged, marks))
