"""What one overall figure hides: each class's recall, a rare class, or each target's R²."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wann.arrays import Floats
from wann.data.split import SHARE_UNIT, Split, SplitName
from wann.encoding.preprocessing import Preprocessing
from wann.tasks.dataset import Dataset

_RARE = 0.4
"""A class is rare if it has less than this part of an even share."""


def has_rare_class(data: Dataset) -> bool:
    """Accuracy then hardly changes, whether or not a network finds that class."""
    if data.is_regression:
        return False
    counts = np.bincount(data.y)
    return is_rare(counts[counts > 0].tolist())


def is_rare(counts: Sequence[int]) -> bool:
    return bool(counts) and min(counts) * len(counts) < _RARE * sum(counts)


def auc(outputs: Floats, rows: Split) -> float | None:
    """The chance that a row of a class scores higher for it than another row, over the classes."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights.astype(float)
    scores, areas = Preprocessing().probabilities(outputs), []
    for label, of_class in enumerate(scores.T):
        shares = rows.y == label
        if rows.is_soft:
            second = rows.y[:, 2] * SHARE_UNIT
            shares = shares[:, 0] * (1 - second) + shares[:, 1] * second
        ranks = np.unique(of_class, return_inverse=True)[1]
        inside, outside = (np.bincount(ranks, weights * each) for each in (shares, 1.0 - shares))
        if inside.sum() > 0 < outside.sum():
            areas.append(inside @ (outside.cumsum() - outside / 2) / inside.sum() / outside.sum())
    return float(np.mean(areas)) if areas and np.isfinite(scores).all() else None


def of(outputs: Floats, data: Dataset, name: SplitName) -> dict[str, Any]:
    """As JSON values, for the outputs on a split."""
    split, known = data.splits[name], data.preprocessing
    if known.classes is None:
        if known.num_outputs == 1:
            return {}
        errors = np.average(np.square(outputs.astype(float) - split.y), 0, split.weights)
        variances = split.variances
        r2 = 1 - np.divide(errors, variances, out=np.ones_like(errors), where=variances > 0)
        names = known.target_names or range(known.num_outputs)
        return {
            "targets": [
                {"name": n, "r2": value} for n, value in zip(names, r2.tolist(), strict=True)
            ]
        }
    count = len(known.classes)
    weights = np.ones(len(split.y)) if split.weights is None else split.weights.astype(float)
    steering = None if name == "test" else data.class_weights
    if steering is not None:
        weights = weights / steering[split.y]
    rows, totals = np.bincount(split.y, minlength=count), np.bincount(split.y, weights, count)
    right = np.bincount(split.y, weights * (outputs.argmax(axis=1) == split.y), count)
    classes: list[dict[str, Any]] = [
        {"label": known.classes[at], "rows": int(rows[at]), "recall": float(right[at] / totals[at])}
        for at in np.flatnonzero(totals)
    ]
    figures: dict[str, Any] = {
        **({"auc": auc(outputs, split)} if has_rare_class(data) else {}),
        "balanced_accuracy": float(np.mean([each["recall"] for each in classes])),
        "classes": classes,
    }
    # Class weights steer the search, and have no place in the accuracy that is reported.
    return figures | ({} if steering is None else {"accuracy": float(right.sum() / totals.sum())})
