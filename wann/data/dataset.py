"""Rows of features with their labels, in up to three splits."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.data.fitting import fit_columns, recode
from wann.data.inputs import as_numbers, as_pair, is_frame
from wann.data.labels import Label, as_classes, as_labels, distinct, kind_of
from wann.data.options import Preparation, TaskKind
from wann.data.preprocessing import Preprocessing
from wann.data.rows import Rows, checked_weights
from wann.errors import InputError, blaming, warn
from wann.network import MAX_NEURONS
from wann.scoring import SplitName

_TITLES: dict[SplitName, str] = {"train": "training", "validation": "validation", "test": "test"}
Parts = Mapping[SplitName, tuple[Rows, Indices | None]]
"""Per split, the rows that it comes from, and which of them unless it is all."""


class _Pair(NamedTuple):
    x: Floats
    """Rows x inputs."""
    y: NDArray[Any]
    """Per row, an int32 class counted from 0 or, for regression, one or more float32 targets."""


class Split(_Pair):
    """Unpacks as x, y."""

    weights: Floats | None = None
    """Per row, with a mean of 1 in a whole split. None if all count alike."""

    @classmethod
    def weighted(cls, x: Floats, y: NDArray[Any], weights: NDArray[Any] | None) -> Self:
        split = cls(x, y)
        if weights is not None and weights.min() < weights.max():
            shares = weights / weights.max()
            split.weights = (shares / shares.mean()).astype(np.float32)
        return split

    def at(self, rows: Indices) -> Self:
        return self.weighted(
            self.x[rows], self.y[rows], None if self.weights is None else self.weights[rows]
        )

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def variances(self) -> Doubles:
        """Per target."""
        y = self.y.reshape(len(self.y), -1).astype(float)
        mean = np.average(y, axis=0, weights=self.weights)
        return np.asarray(np.average(np.square(y - mean), axis=0, weights=self.weights))

    def with_r2(
        self, losses: NDArray[Any], accuracies: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """For regression, R² takes the accuracies' place. It is 0 if the target is constant."""
        if not self.is_regression:
            return losses, accuracies
        variance = float(self.variances.mean())
        with np.errstate(over="ignore"):
            return losses, 1 - losses / variance if variance else np.zeros_like(losses)


class Dataset:
    """A task of classification or regression, on the rows as they are given.

    A DataFrame's text, dates and gaps are encoded. `prepare_dataset` also splits and scales.

    Args:
        x: rows x features, as an array, tensor or DataFrame. Images are flattened. Or a torch
            data set, and no `y`.
        y: each row's class or targets, or the names of the DataFrame's columns that have them.
        validation, test: further splits, as (x, y) or torch data sets.
        num_classes: says that the labels count from 0, though some may not occur. Without it
            there is an output for each label that occurs, in sorted order.
        task: "classification" or "regression". By default the labels decide.
        sample_weight: how much each training row counts.
    """

    warnings: tuple[str, ...] = ()
    """Of what may make a result misleading. Each was also given as a `DataWarning`."""
    class_weights: Doubles | None = None
    is_unseen = False
    """True for rows that a saved network has not met, which are scored as a whole."""

    def __init__(
        self,
        x: Any,
        y: Any = None,
        validation: Any = None,
        test: Any = None,
        num_classes: int | None = None,
        name: str = "the data",
        task: TaskKind | None = None,
        sample_weight: Any = None,
    ) -> None:
        options = Preparation(standardise=False)
        with blaming("the training split"):
            train = rows_from(x, y, options, allow_gaps=False)
            if sample_weight is not None:
                train = train._replace(weights=checked_weights(sample_weight, range(len(train.y))))
        splits: dict[SplitName, Rows] = {"train": train}
        others: dict[SplitName, Any] = {"validation": validation, "test": test}
        for split, given in others.items():
            if given is not None:
                is_pair = isinstance(given, tuple | list) and len(given) == 2
                rows, labels = given if is_pair else (given, y if _names_columns(x, y) else None)
                like = describe({"train": train}, task, num_classes) if train.features else None
                with blaming(f"the {split} split"):
                    splits[split] = rows_from(rows, labels, options, like, allow_gaps=False)
                if isinstance(given, Split) and given.weights is not None:
                    splits[split] = splits[split]._replace(weights=given.weights.astype(float))
        described = describe(splits, task, num_classes)
        if train.columns:
            described = with_fitted_columns(described, train, np.arange(len(train.y)), options)
            for own in splits.values():
                recode(own, described.columns or ())
        self._fill({split: (own, None) for split, own in splits.items()}, described, name)
        self.warnings = tuple(message for own in splits.values() for message in own.warnings)
        warn(self.warnings)

    @classmethod
    def prepared(cls, parts: Parts, preprocessing: Preprocessing, name: str) -> Self:
        data = object.__new__(cls)
        data._fill(parts, preprocessing, name)
        return data

    def _fill(self, parts: Parts, preprocessing: Preprocessing, name: str) -> None:
        self.name, self.preprocessing = name, preprocessing
        self.splits: dict[SplitName, Split] = {}
        """The splits that exist, by name."""
        for split in filter(parts.__contains__, _TITLES):
            rows, chosen = parts[split]
            at = slice(None) if chosen is None else chosen
            with blaming(f"the {_TITLES[split]} split" if len(parts) > 1 else name):
                x, y = preprocessing.inputs(rows.x, chosen), preprocessing.targets(rows.y[at])
            weights = None if rows.weights is None else rows.weights[at]
            self.splits[split] = Split.weighted(x, y, weights)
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
        return self.preprocessing.num_outputs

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
    """The names and classes, and nothing that is fitted."""
    train, ys = splits["train"], [rows.y for rows in splits.values()]
    if len({y.shape[1:] for y in ys}) > 1:
        raise InputError("the splits differ in their numbers of targets")
    labels = np.concatenate(ys)
    labels = as_labels(labels, len(labels)) if len({y.dtype for y in ys}) > 1 else labels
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
        classes = distinct(as_classes(labels))[0].tolist()
    sides = [side for side in train.x.shape[1:] if side > 1]
    several = labels.shape[1] if labels.ndim > 1 else 0
    return Preprocessing.model_validate(
        {
            "features": train.features,
            "image_shape": sides if len(sides) == 2 else None,
            "target": train.target,
            "classes": classes,
            "columns": train.columns,
            "headerless_width": train.headerless_width,
            "target_shift": (0.0,) * several or 0.0,
            "target_scale": (1.0,) * several or 1.0,
        }
    )


def with_fitted_columns(
    described: Preprocessing, rows: Rows, train: Indices, options: Preparation
) -> Preprocessing:
    columns, shift, scale = fit_columns(rows, train, options, described.classes is None)
    scaling = {} if options.standardise is False else {"shift": shift, "scale": scale}
    return described.changed(columns=columns, gaps=options.gaps, **scaling)


def rows_from(
    x: Any,
    y: Any,
    options: Preparation,
    known: Preprocessing | None = None,
    allow_gaps: bool = True,
) -> Rows:
    """From what a Python user holds. A DataFrame's columns are taken by the `known` names."""
    if y is None:
        x, y = as_pair(x)
    if not is_frame(x):
        named = {"ignore", "group", "time", "weight", "target"}
        for key in options.model_dump(include=named, exclude_defaults=True):
            raise InputError(f"{key} names a column, and only a DataFrame has those")
        numbers = as_numbers(x, allow_gaps)
        return Rows(numbers, as_labels(y, len(numbers)))
    from wann.data.tables.labelled import labelled_rows
    from wann.data.tables.table import Table

    table = Table.of_frame(x)
    if _names_columns(x, y):
        target = y if isinstance(y, str) else tuple(y)
        return labelled_rows(table, options.model_copy(update={"target": target}), known)
    names = [
        str(name) for name in getattr(y, "columns", [getattr(y, "name", None)]) if name is not None
    ]
    rows = labelled_rows(table, options, known, y)
    return rows._replace(target=names[0] if len(names) == 1 else tuple(names) or None)


def _names_columns(x: Any, y: Any) -> bool:
    if not is_frame(x) or not isinstance(y, list | tuple):
        return isinstance(y, str)
    return len(y) != len(x) and all(isinstance(name, str) for name in y)
