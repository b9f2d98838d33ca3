"""The rows to train on and to select by, from the real ones and those that a teacher labelled."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from wann.arrays import Floats
from wann.augmentation.labels import as_if_real, labels_of
from wann.data.split import Split
from wann.tasks.dataset import Dataset

JUDGED_SHARE = 0.1
_REPEATS, _FEWEST_JUDGED, _MOST_FOLLOWED = 4, 100, 20_000


def with_answers(
    data: Dataset, x: Floats, answers: Floats, name: str, worth: float, rng: Generator
) -> Dataset:
    """Of the user's teacher. A tenth of the rows beyond the training split are held out."""
    count = len(data.y)
    order = np.append(np.arange(count), count + rng.permutation(len(x) - count))
    learnt, kept = np.split(order, [len(x) - math.floor(JUDGED_SHARE * (len(x) - count))])
    labels, weights = labels_of(answers, data.train, data.class_weights, rng)
    if data.unsteered.weights is not None:
        weights[:count] *= data.unsteered.weights
    rows, judged, error = Split.weighted(x, labels, weights), None, 0.0
    if data.is_regression:
        error = math.sqrt(np.square(answers[:count] - data.y.reshape(count, -1)).mean())
    if len(kept) >= _FEWEST_JUDGED:
        judged = as_if_real(rows.at(kept), error)
    data = with_labelled_rows(data, rows.at(learnt), judged, {name: 1.0}, worth)
    unseen = kept[~is_among(x[kept], x[learnt])]
    followed = (unseen if len(unseen) >= _FEWEST_JUDGED else learnt)[:_MOST_FOLLOWED]
    data.followed = x[followed], answers[followed]
    return data


def with_labelled_rows(
    data: Dataset,
    labelled: Split,
    judged: Split | None,
    teacher: dict[str, float],
    worth: float,
    losses: tuple[float, float] | None = None,
) -> Dataset:
    """The real labels stand beside the teacher's. The `judged` rows count as `worth` real ones."""
    if not data.has_real_labels:
        return data.with_made_up(labelled, judged, teacher)
    repeats = max(1, min(_REPEATS, len(labelled.y) // len(data.y)))
    real = data.train.at(np.arange(repeats * len(data.y)) % len(data.y))
    learnt, share = joined(real, labelled, len(labelled.y)), 1.0
    if judged and data.validation is not None:
        judged = joined(data.validation, judged, worth)
        share = worth / (worth + len(data.validation.y))
    return data.with_made_up(learnt, judged, teacher, losses, share)


def joined(real: Split, made_up: Split, worth: float) -> Split:
    """The made-up rows together count as `worth` real ones."""
    row_weights = [np.ones(len(s.y)) if s.weights is None else s.weights for s in (real, made_up)]
    weights = np.append(row_weights[0], row_weights[1] * (worth / len(made_up.y)))
    labels = np.column_stack([real.y, real.y, 0 * real.y]) if made_up.is_soft else real.y
    x, y = np.concatenate([real.x, made_up.x]), np.concatenate([labels, made_up.y])
    return Split.weighted(x, y, weights)


def is_among(rows: Floats, others: Floats) -> Any:
    known = {hash(row.tobytes()) for row in others}
    return np.array([hash(row.tobytes()) in known for row in rows], bool)
