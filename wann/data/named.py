"""The data sets that can be asked for by name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wann.data import idx
from wann.data.rows import Rows
from wann.data.split import SplitName
from wann.errors import InputError

NAMES = ("digits", *idx.SOURCES)
_DIGITS_TEST_FRACTION = 0.2


def read_named(
    name: str, root: str | None, validation_share: Callable[[int], float]
) -> dict[SplitName, Rows]:
    """The share goes by the number of training rows."""
    if name == "digits":
        from sklearn.datasets import load_digits  # A second to import.

        train, test = _hold_out(Rows(*load_digits(return_X_y=True)), _DIGITS_TEST_FRACTION)
    else:
        train, test = image_splits(idx.read_image_set(name, root)).values()
    train, validation = _hold_out(train, validation_share(len(train.y)))
    splits: dict[SplitName, Rows] = {"train": train, "validation": validation, "test": test}
    return {split: rows for split, rows in splits.items() if len(rows.y)}


def image_splits(arrays: list[NDArray[Any]]) -> dict[SplitName, Rows]:
    """From training images and labels, and perhaps test images and labels."""
    splits: dict[SplitName, Rows] = {}
    for pictures, labels in zip(arrays[::2], arrays[1::2], strict=True):
        if pictures.ndim != 3 or labels.shape != (len(pictures),):
            raise InputError(
                f"images of shape {pictures.shape} do not go with labels of shape {labels.shape}"
            )
        splits["test" if splits else "train"] = Rows(pictures, labels)
    return splits


def _hold_out(rows: Rows, fraction: float) -> tuple[Rows, Rows]:
    """The kept and the held-out rows: evenly spaced ones of each class.

    No random numbers are drawn, so a split is the same under every seed and library version.
    """
    held = np.zeros(len(rows.y), bool)
    for label in np.unique(rows.y):
        of_class = np.flatnonzero(rows.y == label)
        count = round(fraction * len(of_class))
        held[of_class[(2 * np.arange(count) + 1) * len(of_class) // max(2 * count, 1)]] = True
    return rows.at(~held), rows.at(held)
