"""Rows of features with their labels, in up to three splits."""

import copy
import zlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.data.fitting import describe, recode, with_fitted_columns
from wann.data.given import names_columns, rows_from
from wann.data.rows import Rows, checked_weights
from wann.data.screening import with_classes_merged
from wann.data.seen_rows import TEST, RowKeys, SeenRows
from wann.data.split import Split, SplitName
from wann.data.splitting import ROLES
from wann.encoding.options import Preparation, TaskKind
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import Engine
from wann.errors import InputError, blaming, warn
from wann.files import MAX_RESULTS, require_count
from wann.network.population import Population
from wann.randomness import Stream, generator
from wann.tasks.task import Outcomes, Sampling, Task

_TITLES: dict[SplitName, str] = {"train": "training", "validation": "validation", "test": "test"}
_LEVEL_WITH_TEACHER = 1.1
_COST_ON_REAL_ROWS = 1.5
"""Akaike's criterion has 1, but here the wiring has been chosen as well as the weights."""
Parts = Mapping[SplitName, tuple[Rows, Indices | None]]
"""Per split, the rows that it comes from, and which of them unless it is all."""


class Dataset(Task):
    """A task of classification or regression, on the rows as they are given.

    A DataFrame's text, dates and gaps are encoded. `prepare_dataset` also splits and scales.

    Args:
        x: rows x features, as an array, tensor or DataFrame. Images are flattened. Or a torch
            data set, and no `y`.
        y: each row's class or targets, or the names of the DataFrame's columns that have them.
        validation, test: further splits, as (x, y) or torch data sets.
        num_classes: says that the labels count from 0, though some may not occur. Without it
            there is an output for each label that occurs, in sorted order.
        name: for messages and reports.
        task: "classification" or "regression". By default the labels decide.
        sample_weight: how much each training row counts.

    >>> import wann
    >>> wann.Dataset([[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"])
    <Dataset: 2 features, 2 classes, rows: 4 train>
    """

    preprocessing: Preprocessing
    section, is_random = "data", False
    class_weights: Doubles | None = None
    """Those that the weights of the training and validation rows include."""
    is_unseen = False
    """True for rows that a saved network has not met, which are scored as a whole."""
    teacher: Mapping[str, float] = MappingProxyType({})
    """The shares of the models that labelled its made-up rows."""
    groups: Indices | None = None
    """Per training row, a number that the rows of one subject, or copies of one row, share."""
    followed: tuple[Floats, Floats] | None = None
    """Inputs that no network trains on, with the answers of the user's own teacher."""
    teachers_labels: NDArray[Any] | None = None
    """For each row that the user gave, if those have no labels of their own."""
    seen = SeenRows()
    _teacher_losses: tuple[float, float] | None = None
    _made_up_share = 1.0
    _learnt: Split | None = None
    _judged: Split | None = None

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
                rows, labels = given if is_pair else (given, y if names_columns(x, y) else None)
                like = describe({"train": train}, task, num_classes) if train.features else None
                with blaming(f"the {split} split"):
                    splits[split] = rows_from(rows, labels, options, like, allow_gaps=False)
                if isinstance(given, Split) and given.weights is not None:
                    splits[split] = splits[split]._replace(weights=given.weights.astype(float))
        splits = with_classes_merged(splits, options)
        described = describe(splits, task, num_classes)
        if train.columns:
            self.seen = SeenRows.all_trained(RowKeys.of(splits["train"]))
            for split in splits.keys() - {"train"}:
                self.seen = self.seen.with_split(RowKeys.of(splits[split]), ROLES[split])
            described = described.changed(row_hashes=self.seen.packed())
            described = with_fitted_columns(described, train, np.arange(len(train.y)), options)
            for given_rows in splits.values():
                recode(given_rows.x, given_rows.columns or (), described.columns or ())
        self._fill({split: (rows, None) for split, rows in splits.items()}, described, name)
        self.warnings = tuple(message for rows in splits.values() for message in rows.warnings)
        warn(self.warnings)

    @classmethod
    def prepared(cls, parts: Parts, preprocessing: Preprocessing, name: str) -> Self:
        data = object.__new__(cls)
        data._fill(parts, preprocessing, name)
        return data

    def _fill(self, parts: Parts, preprocessing: Preprocessing, name: str) -> None:
        self.name, self.preprocessing = name, preprocessing
        self.metric = "r2" if self.is_regression else "accuracy"
        self._features = {split: (rows.x, chosen) for split, (rows, chosen) in parts.items()}
        rows, chosen = parts["train"]
        places = np.arange(len(rows.y)) if rows.places is None else rows.places
        self.train_places = places if chosen is None else places[chosen]
        """Of the training rows, among all those that the user gave."""
        self.read_frame = rows.read_frame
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
        """The encoded training rows, which unpack as x, y."""
        return self.splits["train"]

    @property
    def validation(self) -> Split | None:
        """The same for the validation split, or None."""
        return self.splits.get("validation")

    @property
    def test(self) -> Split | None:
        """The same for the test split, or None."""
        return self.splits.get("test")

    @property
    def x(self) -> Floats:
        return self.train.x

    @property
    def y(self) -> NDArray[Any]:
        return self.train.y

    @property
    def num_inputs(self) -> int:  # type: ignore[override]
        return int(self.train.x.shape[1])

    @property
    def num_outputs(self) -> int:  # type: ignore[override]
        return self.preprocessing.num_outputs

    @property
    def is_regression(self) -> bool:
        return self.preprocessing.classes is None

    @property
    def has_real_labels(self) -> bool:
        return self.teachers_labels is None

    @property
    def signal_shape(self) -> tuple[int, int, int] | None:
        cases = self.preprocessing.cases
        return cases.shape if cases and cases.is_signal else None

    @property
    def held_out_name(self) -> SplitName:
        return "train" if self.validation is None else "validation"

    @property
    def held_out(self) -> Split:
        """The validation split, with any rows that a teacher made up."""
        if (rows := self._judged or self.validation) is None:
            raise InputError(f"{self.name} has no validation split to score on")
        return rows

    @property
    def unsteered(self) -> Split:
        """The training rows, weighted as they were given and not by their classes."""
        if self.class_weights is None or self.train.weights is None:
            return self.train
        weights = self.train.weights / self.class_weights[self.y]
        return Split.weighted(*self.train, None if np.allclose(weights, weights[0]) else weights)

    @property
    def learnt(self) -> Split:
        """The training rows, and then any made-up ones."""
        return self._learnt or self.train

    def with_made_up(
        self,
        learnt: Split,
        judged: Split | None = None,
        teacher: Mapping[str, float] | None = None,
        losses: tuple[float, float] | None = None,
        share: float = 1.0,
    ) -> Self:
        """The splits stay as they are, so what is reported is for real rows.

        `losses` are the teacher's on real rows that it has not seen, and on its own labels. `share`
        is the weight of those labels among the `judged` rows, beside the validation split.
        """
        data = self._copy()
        data._learnt, data._judged, data.teacher = learnt, judged, dict(teacher or {})
        data._teacher_losses, data._made_up_share = losses, share
        return data

    def having_seen(self, seen: SeenRows) -> Self:
        """With that record of its rows, unless it keeps none."""
        if self.preprocessing.row_hashes is None:
            return self
        data = self._copy()
        data.seen, data.preprocessing = seen, self.preprocessing.changed(row_hashes=seen.packed())
        return data

    def _copy(self) -> Self:
        data = copy.copy(self)
        vars(data).update(vars(self))  # With what is not sent to workers.
        return data

    def for_selection(self) -> Self:
        """A search that has nothing else to judge by takes the training rows, and says so."""
        if self._judged or self.validation:
            return self
        return self.with_made_up(self.learnt, self.train, self.teacher)

    def features(self, split: SplitName) -> NDArray[Any]:
        """A split's rows before they were encoded, as `wann.feature_matrix` gives them."""
        if split not in self._features:
            raise InputError(f"{self.name} has no {split} split here")
        x, chosen = self._features[split]
        return x if chosen is None else x[chosen]

    def tests_on(self, earlier: SeenRows) -> bool:
        """Whether a test row was there for training or selection."""
        if self.test is None or self.preprocessing.row_hashes is not None:
            return earlier.has_used(self.seen.hashes_of(TEST))
        # Arrays have no record, as making one would slow down every `train_and_evaluate`.
        return earlier.has_used(RowKeys.of(Rows(self.features("test"), self.test.y)).features)

    def __getstate__(self) -> dict[str, Any]:
        """Workers need only the encoded rows."""
        return vars(self) | {"_features": {}, "seen": SeenRows(), "read_frame": None}

    def checksum(self) -> int:
        arrays = [array for split in self.splits.values() for array in (*split, split.weights)]
        parts = [
            zlib.crc32(np.ascontiguousarray(array).data) for array in arrays if array is not None
        ]
        return zlib.crc32(repr(parts).encode())

    def outcomes(
        self, engine: Engine, networks: Population, scales: Floats, sampling: Sampling
    ) -> Outcomes:
        if sampling.split not in (*self.splits, "held_out"):
            raise InputError(f"{self.name} has no {sampling.split} split")
        with blaming("the scoring"):
            require_count(len(networks) * len(scales), MAX_RESULTS, "results in all")
        if sampling.split == "held_out":
            losses, accuracies = self.judge(engine, networks, scales)
            return Outcomes(-losses, accuracies)
        rows = self.sampled(sampling)
        losses, accuracies = rows.with_r2(*engine.classify(networks, scales, rows))
        return Outcomes(-losses, accuracies)

    def sampled(self, sampling: Sampling) -> Split:
        rows = self.splits[cast(SplitName, sampling.split)]
        if (count := sampling.num_samples) is None or count >= len(rows.y):
            return rows
        return rows.at(generator(sampling.seed, Stream.SAMPLES).choice(len(rows.y), count, False))

    def judge(
        self, engine: Engine, networks: Population, scales: Floats
    ) -> tuple[Doubles, Doubles]:
        """Losses and accuracies on the held-out rows, as networks x scales.

        Made-up rows cannot show that a network beats their teacher. A small one often does, and is
        too small to learn the real rows by heart, so those may take their place, for a charge.
        """
        losses, accuracies = self.held_out.with_r2(
            *engine.classify(networks, scales, self.held_out)
        )
        if self._teacher_losses is None:
            return losses, accuracies
        unseen, on_its_own = self._teacher_losses
        real = engine.classify(networks, scales, self.train)[0]
        charge = networks.num_connections[:, None] * self._cost_per_connection
        with np.errstate(over="ignore", invalid="ignore"):
            real = real * np.exp(2 * charge) if self.is_regression else real + charge
            # One that is clearly worse would gain only over larger ones, and stop their growth.
            real = np.where(real < _LEVEL_WITH_TEACHER * unseen, real, np.inf)
            real = self._made_up_share * (real - (unseen - on_its_own))
            if self.validation:
                validated = engine.classify(networks, scales, self.validation)[0]
                real += (1 - self._made_up_share) * validated
        return np.minimum(losses, np.nan_to_num(real, nan=np.inf)), accuracies

    @property
    def _cost_per_connection(self) -> float:
        """Shared among the rows, of which copies and a subject's count once."""
        weights = np.ones(len(self.y)) if self.train.weights is None else self.train.weights
        totals = weights if self.groups is None else np.bincount(self.groups, weights)
        return float(_COST_ON_REAL_ROWS * np.square(totals).sum() / totals.sum() ** 2)

    def __str__(self) -> str:
        kind = "regression" if self.is_regression else f"{self.num_outputs} classes"
        rows = ", ".join(f"{len(split.y)} {name}" for name, split in self.splits.items())
        return f"{self.num_inputs} features, {kind}, rows: {rows}"

    def __repr__(self) -> str:
        return f"<Dataset: {self}>"
