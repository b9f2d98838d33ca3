"""Rows of features with their labels, in up to three splits."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Floats
from wann.data.labels import Label, TaskKind, as_classes, kind_of
from wann.data.preprocessing import Preprocessing
from wann.data.rows import Rows, rows_from
from wann.errors import InputError, blaming
from wann.network import MAX_NEURONS
from wann.scoring import SplitName

_TITLES: dict[SplitName, str] = {"train": "training", "validation": "validation", "test": "test"}


class Split(NamedTuple):
    x: Floats
    """Rows x features."""
    y: NDArray[Any]
    """Per row, an int32 class counted from 0 or, for regression, a float32 target."""

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    def with_r2(
        self, losses: NDArray[Any], accuracies: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """For regression, R² takes the accuracies' place. It is 0 if the target is constant."""
        if not self.is_regression:
            return losses, accuracies
        variance = float(self.y.var(dtype=float))
        with np.errstate(over="ignore"):
            return losses, 1 - losses / variance if variance else np.zeros_like(losses)


class Dataset:
    """A task of classification or regression, on the rows as they are given.

    `prepare_dataset` also splits and scales them.

    Args:
        x: rows x features, as an array, tensor or DataFrame. Images are flattened. Or a torch
            data set, and no `y`.
        y: each row's class or target, or the name of the DataFrame's column that has them.
        validation, test: further splits, as (x, y) or torch data sets.
        num_classes: says that the labels count from 0, though some may not occur. Without it
            there is an output for each label that occurs, in sorted order.
        task: "classification" or "regression". By default the labels decide.
    """

    def __init__(
        self,
        x: Any,
        y: Any = None,
        validation: Any = None,
        test: Any = None,
        num_classes: int | None = None,
        name: str = "the data",
        task: TaskKind | None = None,
    ) -> None:
        with blaming("the training split"):
            splits: dict[SplitName, Rows] = {"train": rows_from(x, y)}
        others: dict[SplitName, Any] = {"validation": validation, "test": test}
        for split, given in others.items():
            if given is not None:
                is_pair = isinstance(given, tuple | list) and len(given) == 2
                rows, labels = given if is_pair else (given, y if isinstance(y, str) else None)
                with blaming(f"the {split} split"):
                    splits[split] = rows_from(rows, labels, splits["train"].features)
        self._fill(splits, describe(splits, task, num_classes), name)

    @classmethod
    def prepared(
        cls, splits: dict[SplitName, Rows], preprocessing: Preprocessing, name: str
    ) -> Self:
        data = object.__new__(cls)
        data._fill(splits, preprocessing, name)
        return data

    def _fill(self, splits: dict[SplitName, Rows], preprocessing: Preprocessing, name: str) -> None:
        self.name, self.preprocessing = name, preprocessing
        self.splits: dict[SplitName, Split] = {}
        """The splits that exist, by name."""
        for split in filter(splits.__contains__, _TITLES):
            x, y, *_ = splits[split]
            with blaming(f"the {_TITLES[split]} split" if len(splits) > 1 else name):
                self.splits[split] = Split(preprocessing.inputs(x), preprocessing.targets(y))
            if (width := self.splits[split].x.shape[1]) != self.num_inputs:
                raise InputError(
                    f"the {split} split has {width} features, and the training split"
                    f" {self.num_inputs}"
                )

    @property
    def train(self) -> Split:
        return self.splits["train"]

    @property
    def validation(self) -> Split | None:
        return self.splits.get("validation")

    @property
    def test(self) -> Split | None:
        return self.splits.get("test")

    @property
    def x(self) -> Floats:
        return self.train.x

    @property
    def y(self) -> NDArray[Any]:
        return self.train.y

    @property
    def num_inputs(self) -> int:
        return int(self.train.x.shape[1])

    @property
    def num_outputs(self) -> int:
        classes = self.preprocessing.classes
        return 1 if classes is None else len(classes)

    @property
    def is_regression(self) -> bool:
        return self.preprocessing.classes is None

    @property
    def held_out_name(self) -> SplitName:
        return "train" if self.validation is None else "validation"

    @property
    def held_out(self) -> Split:
        """The validation split or, without one, all training rows."""
        return self.splits[self.held_out_name]

    def __str__(self) -> str:
        kind = "regression" if self.is_regression else f"{self.num_outputs} classes"
        rows = ", ".join(f"{len(split.y)} {name}" for name, split in self.splits.items())
        return f"{self.num_inputs} features, {kind}, rows: {rows}"

    def __repr__(self) -> str:
        return f"<Dataset: {self}>"


def describe(
    splits: dict[SplitName, Rows], task: TaskKind | None, num_classes: int | None = None
) -> Preprocessing:
    """The names and classes, and no scaling."""
    train, labels = splits["train"], np.concatenate([rows.y for rows in splits.values()])
    classes: list[Label] | None = None
    if num_classes is not None:
        if task == "regression" or not 1 <= num_classes <= MAX_NEURONS:
            raise InputError(f"a {task or 'classification'} cannot have {num_classes} classes")
        labels = as_classes(labels)
        if labels.dtype.kind not in "iu" or labels.min() < 0:
            raise InputError("with num_classes, labels must be whole numbers, counted from 0")
        if labels.max() >= num_classes:
            raise InputError(
                f"label {labels.max()} is too high for {num_classes} classes (outputs)"
            )
        classes = list(range(num_classes))
    elif kind_of(labels, task) == "classification":
        classes = np.unique(as_classes(labels)).tolist()
    sides = [side for side in train.x.shape[1:] if side > 1]
    return Preprocessing.model_validate(
        {
            "features": train.features,
            "image_shape": sides if len(sides) == 2 else None,
            "target": train.target,
            "classes": classes,
        }
    )
