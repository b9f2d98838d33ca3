"""What one overall figure hides: each class's recall, or each target's R²."""

from typing import Any

import numpy as np

from wann.arrays import Floats
from wann.data.split import SplitName
from wann.tasks.dataset import Dataset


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
            "targets": [{"name": n, "r2": own} for n, own in zip(names, r2.tolist(), strict=True)]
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
    figures = {
        "balanced_accuracy": float(np.mean([each["recall"] for each in classes])),
        "classes": classes,
    }
    # Class weights steer the search, and have no place in the accuracy that is reported.
    return figures | ({} if steering is None else {"accuracy": float(right.sum() / totals.sum())})
