"""What a column of labels is: classes, or numbers to regress on."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from wann.data.inputs import as_array
from wann.errors import InputError, unknown

TaskKind = Literal["classification", "regression"]
Label = bool | int | float | str

SURELY_CLASSES = 20
"""So few different whole numbers are taken to be classes."""
_LEAST_ROWS_PER_CLASS = 10


def as_labels(y: Any, num_rows: int) -> NDArray[Any]:
    """One finite number or one text per row."""
    labels = as_array(y)
    if labels.shape not in ((num_rows,), (num_rows, 1)):
        raise InputError(f"{num_rows} rows need as many labels, not {labels.shape}")
    labels = labels.ravel()
    if labels.dtype.kind in "OS":
        values = [each.decode() if isinstance(each, bytes) else each for each in labels.tolist()]
        for row, value in enumerate(values):
            if not isinstance(value, Label | np.generic) or value != value:
                raise InputError(f"y is {value} at row {row}")
        labels = np.array(values)
    if labels.dtype.kind not in "biufU":
        raise InputError(f"labels must be numbers or text, not {labels.dtype}")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(np.isfinite(labels).argmin())
        raise InputError(f"y is {labels[row]} at row {row}")
    return labels


def kind_of(labels: NDArray[Any], stated: str | None) -> TaskKind:
    """Text, booleans and integers are classes. Floats are judged by their values."""
    if stated is not None and stated not in get_args(TaskKind):
        raise unknown("task", stated, get_args(TaskKind))
    if stated == "regression":
        if labels.dtype.kind == "U":
            raise InputError(f"regression needs numbers, and the labels are like '{labels[0]}'")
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
