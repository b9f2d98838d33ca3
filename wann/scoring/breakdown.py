"""What one overall figure hides: each class's recall, a rare class, or each target's R²."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from wann.arrays import Floats
from wann.data.split import Split, SplitName
from wann.encoding.preprocessing import Preprocessing
from wann.network.network import Network
from wann.scoring.applied_metric import AppliedMetric
from wann.scoring.figures import OF_CLASSES, Answers, truth_of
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
    if not np.isfinite(outputs).all():
        return None
    truth, chances = truth_of(rows, outputs.shape[1], None), Preprocessing().probabilities(outputs)
    area = OF_CLASSES["auc"](Answers(truth, chances, outputs.argmax(axis=1), None))
    return None if math.isnan(area) else float(area)


def by_metric(
    applied: AppliedMetric | None, outputs: Floats, rows: Split, network: Network
) -> dict[str, Any]:
    """A function that a file names cannot be called."""
    if (
        not (applied and applied.settings.key)
        or getattr(applied.settings.name, "function", True) is None
    ):
        return {}
    known = network.preprocessing
    value = applied.value(outputs, rows, known if known and known.threshold else None)
    return {applied.settings.key: value if math.isfinite(value) else None}


def agreement(outputs: Floats, answers: Floats, known: Preprocessing) -> float | None:
    """With a teacher: the R² of its probabilities or amounts."""
    ours = outputs if known.classes is None else known.probabilities(outputs)
    spread = np.square(answers - answers.mean(axis=0), dtype=float).sum()
    with np.errstate(all="ignore"):
        share = 1 - np.square(ours - answers, dtype=float).sum() / spread
    return float(share) if np.isfinite(share) else None


def of(
    outputs: Floats, data: Dataset, name: SplitName, has_threshold: bool = False
) -> dict[str, Any]:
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
    given = np.bincount(outputs.argmax(axis=1), weights, count)
    classes: list[dict[str, Any]] = [
        {"label": known.classes[at], "rows": int(rows[at]), "recall": float(right[at] / totals[at])}
        | {"precision": float(right[at] / given[at]) if given[at] else None}
        for at in np.flatnonzero(totals)
    ]
    figures: dict[str, Any] = {
        **({"auc": auc(outputs, split)} if has_rare_class(data) else {}),
        "balanced_accuracy": float(np.mean([each["recall"] for each in classes])),
        "classes": classes,
    }
    # Class weights steer the search, and have no place in the accuracy that is reported.
    is_plain = steering is None and not has_threshold
    return figures | ({} if is_plain else {"accuracy": float(right.sum() / totals.sum())})
