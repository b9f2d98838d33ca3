"""All that is asked of the user's own teacher. A run keeps the answers, and never asks again."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats
from wann.augmentation.originals import Originals, is_held_out, made_up_like
from wann.augmentation.own_teacher import Model, TeacherName, as_outputs, own_labels
from wann.data import reading
from wann.encoding.inputs import is_frame
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import column_key
from wann.errors import DataWarning, InputError, blaming, quoted, warn
from wann.scoring.figures import OF_CLASSES, Answers, truth_of
from wann.tasks.data_source import DataSource
from wann.tasks.dataset import Dataset

_FEWEST_TO_DOUBT, _LOWEST_AUC, _LOWEST_R2 = 50, 0.35, -1.0


class Taught(NamedTuple):
    """The training rows come first, and then the unlabelled and the made-up ones."""

    x: Floats
    answers: Floats
    """Rows x outputs: probabilities, or scaled amounts."""


def asked(
    teacher: TeacherName,
    data: Dataset,
    unlabelled: Originals | None,
    num_made_up: int,
    distortion: float,
    rng: Generator,
) -> Taught:
    frame, left_out = data.read_frame() if data.read_frame else (None, [])
    rows = data.features("train") if frame is None else frame.iloc[data.train_places]
    pool = Originals(rows, data.x).joined(unlabelled) if unlabelled else Originals(rows, data.x)
    is_kept = ~is_held_out(pool.x, data)
    with blaming(f"the teacher {teacher}"):
        model = Model(teacher.model()) if teacher.is_code else None

        def outputs_of(given: Any) -> Doubles:
            return as_outputs(
                given, model, data.preprocessing, drops_classes=not data.has_real_labels
            )

        if model:
            given = model.answers(pool.rows, left_out)
        elif teacher.column:
            given = _column_of(pool.rows, teacher.column)
        else:
            more = np.arange(-len(unlabelled.x) if unlabelled else 0, 0)
            count = (
                sum(len(split.y) for split in data.splits.values()) if frame is None else len(frame)
            )
            given = _of_file(Path(teacher.name), count + len(more))
            given = getattr(given, "iloc", given)[np.append(data.train_places, more)]
        answers, pool = outputs_of(given)[is_kept], pool.at(is_kept)
        if data.has_real_labels:
            _require_better_than_guessing(answers[: len(data.y)], data)
        if not (model and num_made_up):
            return Taught(pool.x, answers.astype(np.float32))
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            made_up = made_up_like(pool, data, num_made_up, distortion or 1, rng)
        with blaming("on made-up rows"):
            answers = np.concatenate([answers, outputs_of(model.answers(made_up.rows, left_out))])
    return Taught(np.concatenate([pool.x, made_up.x]), answers.astype(np.float32))


def lacks_labels(source: DataSource) -> bool:
    with blaming(source.name):
        return not reading.has_labels(Path(source.name), source, source.encoding)


def labelled_by(teacher: TeacherName, source: DataSource, earlier: Any) -> Dataset:
    """A file without labels gets the teacher's. Only the columns that it uses are features."""
    path = Path(source.name)
    with blaming(path):
        rows = reading.read_as_given(path, source, source.encoding, Preprocessing())
    with blaming(f"the teacher {teacher}"):
        model, unused = Model(teacher.model()) if teacher.is_code else None, []
        if model:
            left_out = reading.without_roles(rows, source, ())[1] if is_frame(rows) else []
            given = model.answers(rows, left_out)
            if is_frame(rows) and model.columns and set(model.columns) <= set(rows.columns):
                unused = [name for name in rows.columns if name not in (*model.columns, *left_out)]
        elif teacher.column:
            given = _column_of(rows, teacher.column)
        else:
            given = _of_file(Path(teacher.name), None)[: len(rows)]
        labels: NDArray[Any] = own_labels(given, model, source.task)
    said = ["no target is named, so the teacher's answers are the labels, on the test split too"]
    said += [f"column {quoted(name)} is left out: the teacher does not use it" for name in unused]
    warn(said)
    task = source.task or ("regression" if labels.dtype.kind == "f" else "classification")
    stated = {"ignore": (*source.ignore, *unused), "task": task}
    data = source.model_copy(update=stated).load(earlier=earlier, labels=labels)
    data.warnings = (*said, *data.warnings)
    return data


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


def _require_better_than_guessing(answers: Doubles, data: Dataset) -> None:
    """Otherwise its columns are for other classes, or its amounts in other units."""
    if len(data.y) < _FEWEST_TO_DOUBT:
        return
    if data.is_regression:
        r2 = (
            1
            - np.square(answers - data.y.reshape(answers.shape)).mean()
            / data.train.variances.mean()
        )
        if r2 < _LOWEST_R2:
            raise InputError(
                f"its R² on the training rows is {r2:.3g}; are its units the target's?"
            )
        return
    truth = truth_of(data.train, data.num_outputs, None)
    for place, label in enumerate(data.preprocessing.classes or ()):
        area = OF_CLASSES["auc"](Answers(truth, answers, answers.argmax(axis=1), place))
        if area < _LOWEST_AUC and (data.y == place).sum() >= _FEWEST_TO_DOUBT / 5:
            raise InputError(
                f"it is worse than guessing for the class {quoted(label)}. Its columns must be in"
                f" the order {', '.join(map(str, data.preprocessing.classes or ())):.200}, and a"
                " single one is for the last"
            )
