"""Labels from the user's own teacher, for a file that has none."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.augmentation.own_teacher import OwnModel, TeacherName
from wann.augmentation.teacher_answers import TeacherAnswers, answers_in_column, answers_in_file
from wann.data import reading
from wann.encoding.inputs import is_frame
from wann.encoding.labels import distinct
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import OTHER, codes_among
from wann.errors import InputError, blaming, quoted, warn
from wann.tasks.data_source import DataSource
from wann.tasks.dataset import Dataset

_MOST_ERROR, _LEAST_AGREEMENT = 0.5, 0.2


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
            given = answers_in_column(rows, teacher.column)
        else:
            given = answers_in_file(Path(teacher.name), None)[: len(rows)]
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
