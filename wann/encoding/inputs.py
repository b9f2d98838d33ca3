"""Arrays from what Python users hold: lists, tensors, sparse matrices and torch data sets."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats
from wann.errors import InputError
from wann.files import MAX_VALUES, require_count


def is_frame(x: Any) -> bool:
    """Without importing pandas."""
    return hasattr(x, "columns") and hasattr(x, "iloc")


def as_array(values: Any) -> NDArray[Any]:
    is_tensor = hasattr(values, "detach")
    if hasattr(values, "toarray"):
        require_count(math.prod(values.shape), MAX_VALUES, "values, with its zeros")
        values = values.toarray()
    try:
        array = np.asarray(values.detach().cpu().numpy() if is_tensor else values)
    except ValueError:
        raise InputError("the rows are not all of one length") from None
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_numbers(x: Any, allow_gaps: bool = False) -> NDArray[Any]:
    """Rows of finite numbers, in the shape and precision that they have. A gap is NaN."""
    numbers = as_array(x)
    if numbers.ndim < 2 or numbers.size == 0 or numbers.dtype.kind not in "biuf":
        raise InputError(
            f"x must be numbers, rows x features, not {numbers.dtype} of shape {numbers.shape}"
        )
    # A sum needs no array of the rows' size.
    with np.errstate(all="ignore"):
        is_finite = numbers.dtype.kind != "f" or np.isfinite(numbers.sum())
    if not is_finite:
        rows = numbers.reshape(len(numbers), -1)
        is_fault = np.isinf(rows) if allow_gaps else ~np.isfinite(rows)
        if is_fault.any():
            row, column = np.unravel_index(is_fault.argmax(), rows.shape)
            raise InputError(f"x is {rows[row, column]} at row {row}, column {column}")
    return numbers


def as_features(x: Any) -> Floats:
    """Rows x features, in the layout that the engines read."""
    numbers = as_numbers(x)
    if numbers.dtype != np.float32:
        with np.errstate(over="ignore"):
            numbers = as_numbers(numbers.astype(np.float32))
    return np.ascontiguousarray(numbers.reshape(len(numbers), -1))


def as_pair(dataset: Any) -> tuple[Any, Any]:
    """(x, y) of such a pair, a torch data set, or a `Dataset`'s training split."""
    pair = getattr(dataset, "tensors", dataset)
    if isinstance(train := getattr(dataset, "train", None), tuple):
        pair = train
    if is_frame(pair) or hasattr(pair, "shape"):
        raise InputError("y is missing: give the labels too or, with a DataFrame, their column")
    if not isinstance(pair, tuple | list):
        is_indexed = hasattr(pair, "__len__") and not hasattr(pair, "__iter__")
        samples = [pair[row] for row in range(len(pair))] if is_indexed else list(pair)
        return [as_array(x) for x, _ in samples], [as_array(y) for _, y in samples]
    if len(pair) != 2:
        raise InputError(f"a data set must hold x and y, not {len(pair)} things")
    return pair[0], pair[1]
