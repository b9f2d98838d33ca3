"""Rows of features with class labels, in up to three splits."""

from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Floats, Ints
from wann.errors import InputError, blaming
from wann.scoring import SplitName


class Split(NamedTuple):
    x: Floats
    """Rows x features."""
    y: Ints
    """A class per row, counted from 0."""


class Dataset:
    """A classification task.

    Args:
        x: rows x features, as an array or tensor. Images are flattened.
        y: each row's class, counted from 0.
        validation, test: further (x, y) splits.
        num_classes: by default, one more than the highest label.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        validation: tuple[Any, Any] | None = None,
        test: tuple[Any, Any] | None = None,
        num_classes: int | None = None,
        name: str = "the data",
    ) -> None:
        self.name = name
        self.train = _checked_split("training", x, y)
        self.validation = None if validation is None else _checked_split("validation", *validation)
        self.test = None if test is None else _checked_split("test", *test)
        for split_name, split in self.splits.items():
            if split.x.shape[1] != self.num_inputs:
                raise InputError(
                    f"the {split_name} split has {split.x.shape[1]} features,"
                    f" and the training split {self.num_inputs}"
                )
        highest = max(int(split.y.max()) for split in self.splits.values())
        self.num_outputs = highest + 1 if num_classes is None else num_classes
        if highest >= self.num_outputs:
            raise InputError(f"label {highest} is too high for {num_classes} classes (outputs)")

    @property
    def x(self) -> Floats:
        return self.train.x

    @property
    def y(self) -> Ints:
        return self.train.y

    @property
    def num_inputs(self) -> int:
        return int(self.train.x.shape[1])

    @property
    def splits(self) -> dict[SplitName, Split]:
        """The splits that exist, by name."""
        splits: dict[SplitName, Split | None] = {
            "train": self.train,
            "validation": self.validation,
            "test": self.test,
        }
        return {name: split for name, split in splits.items() if split is not None}

    @property
    def held_out_name(self) -> SplitName:
        return "train" if self.validation is None else "validation"

    @property
    def held_out(self) -> Split:
        """The validation split or, without one, all training rows."""
        return self.splits[self.held_out_name]

    def __repr__(self) -> str:
        rows = ", ".join(f"{len(split.y)} {name}" for name, split in self.splits.items())
        return f"<Dataset: {self.num_inputs} features, {self.num_outputs} classes, rows: {rows}>"


def as_features(x: Any) -> Floats:
    """Rows x features, in the layout that the engines read."""
    features = _as_array(x)
    if features.ndim < 2 or features.size == 0 or features.dtype.kind not in "biuf":
        raise InputError(
            f"x must be numbers, rows x features, not {features.dtype} of shape {features.shape}"
        )
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(features.reshape(len(features), -1), np.float32)
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise InputError(f"x is {features[row, column]} at row {row}, column {column}")
    return features


def as_pair(dataset: Any) -> tuple[Any, Any]:
    """(x, y) of such a pair, a torch data set, or a `Dataset`'s training split."""
    if isinstance(dataset, Dataset):
        return dataset.train
    pair = getattr(dataset, "tensors", dataset)
    if not isinstance(pair, tuple | list):
        samples = [dataset[row] for row in range(len(dataset))]
        return [_as_array(x) for x, _ in samples], [_as_array(y) for _, y in samples]
    if len(pair) != 2:
        raise InputError(f"a data set must hold x and y, not {len(pair)} things")
    return pair[0], pair[1]


def _checked_split(name: str, x: Any, y: Any) -> Split:
    with blaming(f"the {name} split"):
        features, labels = as_features(x), _as_array(y)
        if labels.shape != (len(features),):
            raise InputError(f"{len(features)} rows need as many labels, not {labels.shape}")
        if labels.dtype.kind not in "biuf" or not np.all(
            (labels >= 0) & (labels < 2**31) & (np.floor(labels) == labels)
        ):
            raise InputError("labels must be whole numbers, counted from 0")
    return Split(features, labels.astype(np.int32))


def _as_array(values: Any) -> np.ndarray[Any, Any]:
    is_tensor = hasattr(values, "detach")
    return np.asarray(values.detach().cpu().numpy() if is_tensor else values)
