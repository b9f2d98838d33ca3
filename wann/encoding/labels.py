"""What a column of labels is: classes, or numbers to regress on."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Indices
from wann.encoding.inputs import as_array
from wann.encoding.options import TaskKind
from wann.encoding.words import OTHER, codes_among
from wann.errors import InputError, quoted, unknown

Label = bool | int | float | str

SURELY_CLASSES = 20
"""So few different whole numbers are taken to be classes."""
_LEAST_ROWS_PER_CLASS = 10


def as_labels(y: Any, num_rows: int) -> NDArray[Any]:
    """Per row: a finite number, several of them, or a text. Texts are Python's own objects."""
    is_list = isinstance(y, list | tuple) and any(isinstance(each, str) for each in y)
    labels = np.array(y, object) if is_list else as_array(y)
    if labels.shape[:1] != (num_rows,) or labels.ndim > 2 or not labels.size:
        raise InputError(f"{num_rows} rows need as many labels, not {labels.shape}")
    labels = labels.ravel() if labels.size == num_rows else labels
    if labels.dtype.kind in "OSU" and set(map(type, labels.flat)) != {str}:
        values = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in labels.flat]
        for row, value in enumerate(values):
            if not isinstance(value, Label | np.generic) or value != value:
                raise InputError(f"y is {value} at row {row}")
        # An array of text would give every row the room of the longest.
        is_text = any(isinstance(value, str) for value in values)
        flat = np.array(list(map(str, values)), object) if is_text else np.array(values)
        labels = flat.reshape(labels.shape)
    if labels.dtype.kind not in ("biufO" if labels.ndim == 1 else "biuf"):
        raise InputError(f"labels must be numbers or one text per row, not {labels.dtype}")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(np.argwhere(~np.isfinite(labels))[0, 0])
        raise InputError(f"y is {labels[row]} at row {row}")
    return labels


def distinct(labels: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The different labels in order, and each row's place among them."""
    if labels.dtype.kind != "O":
        return np.unique(labels, return_inverse=True)
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return np.array(list(places), object), np.fromiter(map(places.get, labels), np.int64)


def places_among(classes: Sequence[Label], labels: Sequence[Label]) -> list[int]:
    places = codes_among(classes, labels)
    if OTHER in places:
        known = ", ".join(map(str, classes))
        raise InputError(
            f"{quoted(labels[places.index(OTHER)])} is not among the classes: {known:.200}"
        )
    return places


def kind_of(labels: NDArray[Any], stated: str | None) -> TaskKind:
    """Text, booleans and integers are classes. Floats are judged by their values."""
    if stated is not None and stated not in get_args(TaskKind):
        raise unknown("task", stated, get_args(TaskKind))
    if labels.ndim > 1 and stated != "regression":
        is_one_hot = np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
        if stated or is_one_hot:
            raise InputError(
                f"{len(labels)} rows need as many labels, not {labels.shape}. Give one class per"
                " row, or --task regression for several amounts"
            )
    if stated == "regression" or labels.ndim > 1:
        if labels.dtype.kind == "O":
            raise InputError(f"regression needs numbers, not labels like {quoted(labels[0])}")
        return "regression"
    if stated or labels.dtype.kind != "f":
        return "classification"
    count = len(np.unique(labels))
    if (labels % 1).any() or count > max(SURELY_CLASSES, len(labels) / _LEAST_ROWS_PER_CLASS):
        return "regression"
    if count > SURELY_CLASSES:
        raise InputError(
            f"the labels are {count} different whole numbers, which could be classes or amounts;"
            " say which with --task classification or --task regression"
        )
    return "classification"


def as_classes(labels: NDArray[Any]) -> NDArray[Any]:
    """The class 1.0 is the class 1."""
    is_whole = labels.dtype.kind == "f" and not (labels % 1).any() and abs(labels).max() < 2**53
    return labels.astype(np.int64) if is_whole else labels


def usual_positive(classes: Sequence[Label], codes: NDArray[Any]) -> int:
    """The place of 1 or True if the other of the two is 0 or False, or else of the rarer one."""
    if [str(label).lower() for label in classes] in (["0", "1"], ["false", "true"]):
        return 1
    return int(2 * codes.mean() <= 1)
