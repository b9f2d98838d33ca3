"""The rows that the user's own teacher answers. A run keeps them, and never asks again."""

import warnings
from pathlib import Path

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles
from wann.augmentation.given_rows import GivenRows, made_up_like
from wann.augmentation.labels import TeacherRows, steered
from wann.augmentation.own_teacher import OwnModel, TeacherName
from wann.augmentation.teacher_answers import TeacherAnswers, answers_in_column, answers_in_file
from wann.errors import DataWarning, InputError, blaming, quoted, warn
from wann.scoring.figures import OF_CLASSES, Answers, truth_of
from wann.tasks.dataset import Dataset

_FEWEST_TO_DOUBT, _LOWEST_AUC, _LOWEST_R2 = 50, 0.35, -1.0
_SCALING_STEPS = 30


def asked(
    teacher: TeacherName,
    data: Dataset,
    unlabelled: GivenRows | None,
    num_made_up: int,
    distortion: float,
    rng: Generator,
) -> TeacherRows:
    frame, left_out = data.read_frame() if data.read_frame else (None, [])
    rows = data.features("train") if frame is None else frame.iloc[data.train_places]
    pool = GivenRows(rows, data.x, np.ones(len(data.y), bool))
    pool = pool.joined(unlabelled, left_out) if unlabelled else pool
    with blaming(f"the teacher {teacher}"):
        model = OwnModel(teacher.model()) if teacher.is_code else None
        if model:
            given = model.answers(pool.rows, left_out)
        elif teacher.column:
            given = answers_in_column(pool.rows, teacher.column)
        else:
            num_given = sum(len(each.y) for each in data.splits.values())
            num_given = num_given if frame is None else len(frame)
            more = num_given + np.arange(len(pool.x) - len(data.y))
            given = answers_in_file(Path(teacher.name), num_given + len(more))
            given = getattr(given, "iloc", given)[np.append(data.train_places, more)]
        answers, known = TeacherAnswers.of(given, model), data.preprocessing
        drops_classes = not data.has_real_labels
        outputs = answers.as_outputs(known, drops_classes)[pool.is_usable]
        pool = pool.usable()
        x = pool.x
        if model and num_made_up:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                made_up = made_up_like(pool, data, num_made_up, distortion or 1, rng)
            with blaming("on made-up rows"):
                others = TeacherAnswers.of(model.answers(made_up.rows, left_out), model)
                outputs = np.concatenate([outputs, others.as_outputs(known, drops_classes)])
            x = np.concatenate([x, made_up.x])
        if data.has_real_labels:
            outputs = _checked(outputs, data, answers.may_have_either_class)
    return TeacherRows(x, _as_weighted(outputs, data).astype(np.float32))


def _checked(outputs: Doubles, data: Dataset, may_be_reversed: bool) -> Doubles:
    """A teacher that is worse than guessing has other classes in its columns, or other units."""
    real, classes = outputs[: len(data.y)], data.preprocessing.classes
    if len(data.y) < _FEWEST_TO_DOUBT:
        return outputs
    if classes is None:
        error = np.square(real - data.y.reshape(real.shape)).mean()
        if (r2 := 1 - error / data.train.variances.mean()) < _LOWEST_R2:
            raise InputError(f"its R² on the training rows is {r2:.3g}; are its units right?")
        return outputs
    truth = truth_of(data.train, data.num_outputs, None)
    for place, label in enumerate(classes):
        area = OF_CLASSES["auc"](Answers(truth, real, real.argmax(axis=1), place))
        if area >= _LOWEST_AUC or (data.y == place).sum() < _FEWEST_TO_DOUBT / 5:
            continue
        if may_be_reversed:
            warn([f"by the labels, the teacher's column is the chance of {quoted(classes[0])}"])
            return outputs[:, ::-1]
        raise InputError(
            f"it is worse than guessing for the class {quoted(label)}. Its columns must be in the"
            f" order {', '.join(map(str, classes)):.200}"
        )
    return outputs


def _as_weighted(outputs: Doubles, data: Dataset) -> Doubles:
    """The teacher may know nothing of row weights that favour a class, so its odds are scaled.

    They then give each class its weighted share of the training rows.
    """
    weights = data.unsteered.weights
    if weights is None or data.is_regression or not data.has_real_labels:
        return outputs
    wanted, factors = np.bincount(data.y, weights, data.num_outputs), np.ones(data.num_outputs)
    for _ in range(_SCALING_STEPS):
        factors *= (wanted + 1) / (weights @ steered(outputs[: len(weights)], factors)[0] + 1)
    return np.asarray(steered(outputs, factors)[0])
