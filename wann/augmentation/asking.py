"""All that is asked of the user's own teacher. A run keeps the answers, and never asks again."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wann.arrays import Doubles
from wann.augmentation.given_rows import GivenRows, made_up_like
from wann.augmentation.labels import TeacherRows, steered
from wann.augmentation.own_teacher import OwnModel, TeacherName
from wann.augmentation.teacher_answers import TeacherAnswers
from wann.data import reading
from wann.encoding.inputs import is_frame
from wann.encoding.labels import distinct
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among, column_key
from wann.errors import DataWarning, InputError, blaming, quoted, warn
from wann.scoring.figures import OF_CLASSES, Answers, truth_of
from wann.tasks.data_source import DataSource
from wann.tasks.dataset import Dataset

_FEWEST_TO_DOUBT, _LOWEST_AUC, _LOWEST_R2 = 50, 0.35, -1.0
_MOST_ERROR, _LEAST_AGREEMENT, _SCALING_STEPS = 0.5, 0.2, 30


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
            given = _column_of(pool.rows, teacher.column)
        else:
            num_given = sum(len(each.y) for each in data.splits.values())
            num_given = num_given if frame is None else len(frame)
            more = num_given + np.arange(len(pool.x) - len(data.y))
            given = _of_file(Path(teacher.name), num_given + len(more))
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


def lacks_labels(source: DataSource) -> bool:
    with blaming(source.name):
        return not reading.has_labels(Path(source.name), source, source.encoding)


def labelled_by(teacher: TeacherName, source: DataSource, earlier: Any) -> Dataset:
    """A file without labels gets the teacher's. Only the columns that it uses are features."""
    path = Path(source.name)
    with blaming(path):
        rows = reading.read_as_given(path, source, source.encoding, Preprocessing())
    left_out = reading.without_roles(rows, source, ())[1] if is_frame(rows) else []
    columns, unused = [name for name in getattr(rows, "columns", ()) if name not in left_out], []
    with blaming(f"the teacher {teacher}"):
        model = OwnModel(teacher.model()) if teacher.is_code else None
        if model:
            given = model.answers(rows, left_out)
            if model.columns and is_frame(rows) and set(model.columns) <= set(rows.columns):
                unused = [name for name in columns if name not in model.columns]
        elif teacher.column:
            given = _column_of(rows, teacher.column)
        else:
            given = _of_file(Path(teacher.name), None)[: len(rows)]
        labels = TeacherAnswers.of(given, model).as_labels(source.task)
    task = source.task or ("regression" if labels.dtype.kind == "f" else "classification")
    for name in () if model and model.columns else columns:
        if name not in source.columns and _are_alike(rows[name], labels, task == "regression"):
            raise InputError(
                f"column {quoted(name)} looks like the labels. Give it as --target or --ignore. If"
                " it is a feature, say of which kind under data.columns"
            )
    said = ["no target is named, so the labels come from the teacher, on the test split too"]
    said += [f"column {quoted(name)} is left out: the teacher does not use it" for name in unused]
    warn(said)
    stated = {"ignore": (*source.ignore, *unused), "task": task}
    data = source.model_copy(update=stated).load(earlier=earlier, labels=labels)
    data.warnings = (*said, *data.warnings)
    return data


def _are_alike(column: Any, labels: NDArray[Any], are_amounts: bool) -> bool:
    if labels.shape != column.shape:
        return False
    if are_amounts:
        is_number = column.dtype.kind in "iuf"
        return bool(is_number and ((column - labels) ** 2).mean() < _MOST_ERROR * labels.var())
    classes, codes = distinct(labels)
    places, values = column.factorize()
    if len(values) != len(classes):
        return False
    if OTHER not in (known := codes_among(classes.tolist(), values.tolist())):
        is_equal = np.array(known)[places] == codes
    elif classes.tolist() == list(range(len(classes))):  # The teacher does not name them.
        is_equal = values.argsort().argsort()[places] == codes
    else:
        return False
    recalls = np.bincount(codes, is_equal) / np.bincount(codes)
    return bool((recalls.mean() - 1 / len(classes)) / (1 - 1 / len(classes)) > _LEAST_AGREEMENT)


def _column_of(rows: Any, name: str) -> Any:
    found = [
        each for each in getattr(rows, "columns", ()) if column_key(str(each)) == column_key(name)
    ]
    if not found:
        raise InputError("is no my_module:model, no file, and no column of the data")
    return rows[found[:1]]


def _of_file(path: Path, num_rows: int | None) -> Any:
    """A table that `wann predict --probabilities` wrote serves too."""
    given = reading.read_as_given(path, Preparation(), None, Preprocessing())
    if is_frame(given):
        given = given.filter(regex=r"^p\(.*\)$") if given.filter(regex=r"^p\(").size else given
        given = given.to_numpy() if list(given.columns)[:1] == ["column1"] else given
    if num_rows not in (None, len(given)):
        raise InputError(
            f"has {len(given):,} rows, and needs {num_rows:,}: one for each row of the data, and"
            " then of any unlabelled file"
        )
    return given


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
