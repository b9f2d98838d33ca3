"""The search as scikit-learn estimators."""

import os
import time
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from search.config import inheriting
from search.config.reading import config_for_table, config_of_rows, search_config
from search.continual.partial_fits import PartialFits
from search.run.checkpoint import Checkpoint, ready_to_use
from search.run.rounds import steps
from search.run.time_limit import TimeLimit
from search.strategies.starting import saved_networks
from wann import (
    Continual,
    Dataset,
    InputError,
    Learner,
    Network,
    SettingWarning,
    importances,
    predict,
)
from wann.arrays import Doubles, Floats
from wann.augmentation.own_teacher import OwnModel, TeacherName
from wann.augmentation.teacher_answers import TeacherAnswers
from wann.continual.stream import WITHOUT_SPLITS
from wann.data.cases import with_one_length
from wann.data.earlier_rows import Earlier
from wann.data.given import rows_from
from wann.data.seen_rows import SeenRows
from wann.encoding.inputs import as_array, is_frame
from wann.encoding.labels import places_among
from wann.encoding.options import Preparation, TaskKind
from wann.encoding.words import codes_among
from wann.errors import blaming
from wann.files import PathLike
from wann.scoring.breakdown import agreement
from wann.tasks.preparing import prepare, with_roles
from wann.using.prediction import feature_matrix, finite_outputs, preprocessing_of, weights_for
from workers import WorkerPool


class _Estimator(BaseEstimator):
    """What the classifier and the regressor have in common."""

    front_: list[Network]
    network_: Network

    def __init__(
        self,
        generations: int | None = None,
        max_connections: int | None = None,
        config: PathLike | None = None,
        settings: dict[str, Any] | None = None,
        workers: int | None = 0,
        random_state: int | np.random.RandomState | None = 0,
        teacher: Any = None,
        metric: Any = None,
        warm_start: bool | Network | PathLike = False,
    ) -> None:
        self.teacher, self.metric, self.warm_start = teacher, metric, warm_start
        self.generations, self.max_connections = generations, max_connections
        self.config, self.settings = config, settings
        self.workers, self.random_state = workers, random_state

    def __sklearn_clone__(self) -> Self:
        """A clone of the teacher would not be fitted."""
        given = self.get_params(deep=False)
        copies = {key: clone(given[key], safe=False) for key in given.keys() - {"teacher"}}
        return type(self)(teacher=self.teacher, **copies)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.target_tags.multi_output = isinstance(self, RegressorMixin)
        return tags

    def _checked(self, x: Any, y: Any = "no_validation", reset: bool = False) -> Any:
        y = "no_validation" if y is None and self.teacher is not None else y
        if not is_frame(x):
            x = with_one_length(x, "data.axes" in (self.settings or {}))
            x = check_array(x, "csr", ensure_all_finite="allow-nan", allow_nd=True, estimator=self)
        validate_data(self, x, y, reset=reset, skip_check_array=True)
        return x

    def _teachers_labels(self, x: Any, kind: TaskKind) -> NDArray[Any]:
        with blaming("the teacher"):
            model = OwnModel(TeacherName.of(self.teacher).model())
            return TeacherAnswers.of(model.answers(x, []), model).as_labels(kind)

    def _networks_to_start_from(self) -> list[Network]:
        if isinstance(self.warm_start, Network):
            return [self.warm_start]
        if isinstance(self.warm_start, bool | np.bool_):
            goes_on = self.warm_start and hasattr(self, "front_")
            return [*self.front_, self.network_] if goes_on else []
        return [network for _, network in saved_networks([os.fspath(self.warm_start)])]

    def _search(
        self, x: Any, y: Any, sample_weight: Any, kind: TaskKind, unlabelled: Any, has_labels: bool
    ) -> Self:
        started, saved = time.monotonic(), self._networks_to_start_from()
        check_consistent_length(x, y)
        overrides, options = self._settings(kind, saved, len(np.unique(y)) * (kind != "regression"))
        self._names = [str(name).strip() for name in x.columns] if is_frame(x) else None
        rows = with_roles(rows_from(x, y, options), weight=sample_weight)
        encodings = {known.as_json: known for each in saved if (known := each.preprocessing)}
        seen = [Earlier(k, SeenRows.unpacked(k.row_hashes or "")) for k in encodings.values()]
        data = prepare({"train": rows}, options, "the data", earlier=seen, asks_about_groups=False)
        data.teachers_labels = None if has_labels else y
        if self.config:
            _, config = search_config(Path(self.config), overrides)
        else:
            _, config = config_for_table(overrides, data, starts_warm=bool(saved))
        config.require_searchable(data)
        limit = TimeLimit(config.run.time_limit, started, has_report=False)
        task, given = config.asked(data, unlabelled)
        first, task = Checkpoint.first(config, task, saved), config.with_made_up_rows(task, given)
        with WorkerPool.from_settings(task, config.run) as pool:
            each_generation = steps(first, pool, limit.allows)
            checkpoint = next(each_generation)  # Whatever the limit, `fit` must give a network.
            for latest in limit.kept_by(each_generation, has_result=True):
                checkpoint = latest
        if checkpoint.champion is None:
            raise InputError("no network could be confirmed as champion; run more generations")
        *self.front_, self.network_ = (
            ready_to_use(_without_data(found.network), first.preprocessing or data.preprocessing)
            for found in [*checkpoint.search.front, checkpoint.champion]
        )
        for name in vars(self).keys() & {"follows_teacher_"}:
            delattr(self, name)
        if isinstance(task, Dataset) and (followed := task.followed):
            self.follows_teacher_ = [
                agreement(predict(each, followed[0]), followed[1], preprocessing_of(each))
                for each in self.front_
            ]
        self._keep_for_later(data)
        self.feature_importances_ = importances(self.network_, data.x)
        if self._names:  # A column that was left out has none.
            features = data.preprocessing.features or ()
            shares = dict(zip(features, self.feature_importances_, strict=True))
            self.feature_importances_ = np.array([shares.get(name, 0.0) for name in self._names])
        return self

    def _keep_for_later(self, data: Dataset) -> None:
        """Nothing, unless it has `partial_fit`."""

    def _settings(
        self, kind: TaskKind, saved: list[Network], num_classes: int
    ) -> tuple[dict[str, Any], Preparation]:
        """The changes to the config, and those that are about the rows."""
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        given = {
            "run.generations": self.generations,
            "evolution.max_connections": self.max_connections,
            "augmentation.teacher": self.teacher,
            "metric": self.metric,
        }
        overrides = {
            k: v for k, v in (self.settings or {}).items() if not k.startswith("continual.")
        }
        overrides |= {key: value for key, value in given.items() if value is not None}
        overrides |= {"seed": int(seed), "run.workers": self.workers}
        if isinstance(self.metric, str) or callable(self.metric):
            overrides["metric.name"] = overrides.pop("metric")
        overrides |= inheriting.announced(inheriting.of_metric(saved, overrides), num_classes)
        if not self.config:  # Nothing could resume it, so it runs until it stops gaining.
            overrides.setdefault("run.budget", None)
        keys = [key for key in Preparation.model_fields if f"data.{key}" in overrides]
        of_data = {key: overrides.pop(f"data.{key}") for key in keys}
        name = Path(self.config) if self.config else None
        config = search_config(name, overrides)[1] if name else config_of_rows(overrides)
        if config.data is None or config.continual:
            raise InputError(f"{self.config} is not a search on one data set")
        of_files = {"target", "ignore", "group", "time", "weight"}
        stated = config.data.model_dump(include=Preparation.model_fields.keys() - of_files)
        with blaming("settings: data"):
            options = Preparation(**stated | of_data | {"task": kind, "test_fraction": 0})
        return overrides, options

    def _outputs(self, x: Any) -> Floats:
        check_is_fitted(self)
        x = self._with_names(self._checked(x))
        return finite_outputs(self.network_, feature_matrix(self.network_, x))

    def _with_names(self, x: Any) -> Any:
        is_bare = self._names and not is_frame(x)
        return pd.DataFrame(as_array(x), columns=self._names) if is_bare else x


def _without_data(network: Network) -> Network:
    return network.with_metadata({k: v for k, v in network.metadata.items() if k != "data"})


class WannClassifier(ClassifierMixin, _Estimator):
    """A search as a scikit-learn classifier. It uses all the rows of `fit`, and writes no files.

    They are encoded as a file's would be, so a DataFrame may hold text, dates and gaps, and an
    array of more axes holds signals or images, which lie as the setting `data.axes` says. After
    `fit`, `network_` is the champion and `front_` the best of each size, smallest first.
    `feature_importances_` has each column's share, as `wann.importances` gives it.

    `partial_fit` does not search. It teaches a learner, which after `fit` has the champion's
    neurons and knows its rows. `network_` is then that learner's.
    Settings of the section `continual` are for it.

    Args:
        generations, max_connections: by default the config's.
        config: a YAML file or shipped config; by default one for the data, with no budget.
        settings: changes to it, as in {"run.time_limit": 60, "data.class_weights": "balanced"}.
        workers: Ray workers. 0 scores in this process, and None uses every core.
        random_state: the seed.
        teacher: a fitted model, torch module or function. `fit` then needs no `y`, and
            `follows_teacher_` has the R² of each network of the front on the teacher's answers.
        metric: a name such as "auc", a function, or a `wann.Metric`, which can set a threshold.
        warm_start: a `Network`, a network's file or a run's folder to start from. With True, it
            starts from the last `fit`.

    >>> import search
    >>> from sklearn.datasets import load_iris
    >>> x, y = load_iris(return_X_y=True)
    >>> model = search.WannClassifier(generations=3, config="own-data-fixed").fit(x, y)
    >>> model.score(x, y) > 0.9
    True
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, unlabelled: Any = None) -> Self:
        X, has_labels = self._checked(X, y, reset=True), y is not None
        y = y if has_labels else self._teachers_labels(X, "classification")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        self._search(X, y, sample_weight, "classification", unlabelled, has_labels)
        # The labels keep their type, though spellings of one word have become one class.
        labels, classes = np.unique(y), preprocessing_of(self.network_).classes or ()
        self.classes_: NDArray[Any] = labels[places_among(labels.tolist(), classes)]
        return self

    def _keep_for_later(self, data: Dataset) -> None:
        """Sums over the champion's neurons, from which `partial_fit` can go on."""
        self._fits: PartialFits | None = None
        if data.train.weights is None and not self.network_.has_memory:
            fits, network = self._no_fits(), self.network_
            method = fits.settings.model_copy(
                update={"num_features": None, "feature_generations": None}
            )
            learner = Learner(network.with_weights(weights_for(network)), method, seed=fits.seed)
            learner.add_task(data)
            self._fits = fits._replace(learner=learner)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more rows without forgetting, as `wann learn` does. New classes are welcome."""
        is_first = not hasattr(self, "_fits")
        X = self._checked(X, y, reset=is_first)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y)
        if not (fits := self._no_fits() if is_first else self._fits):
            raise InputError("partial_fit cannot weigh rows, as fit did")
        for name in "max_connections", "metric", "teacher":
            if getattr(self, name) is not None:
                warnings.warn(f"{name} has no effect on partial_fit", SettingWarning, stacklevel=2)
        if not is_first and self.metric is None and preprocessing_of(self.network_).threshold:
            message = "partial_fit does not keep the threshold of the network that it had"
            warnings.warn(message, SettingWarning, stacklevel=2)
        if is_first:
            self._names = [str(name).strip() for name in X.columns] if is_frame(X) else None
        self._fits = fits.after(self._with_names(X), y)
        earlier = [] if is_first else [self.classes_]
        labels = np.unique(np.concatenate([*earlier, y, *([] if classes is None else [classes])]))
        self.network_, self.classes_ = self._fits.network_for(labels)
        self.front_ = [self.network_]
        for name in vars(self).keys() & {"feature_importances_", "follows_teacher_"}:
            delattr(self, name)
        return self

    def _no_fits(self) -> PartialFits:
        overrides, options = self._settings("classification", [], 0)
        stated = {
            key.removeprefix("continual."): value
            for key, value in (self.settings or {}).items()
            if key.startswith("continual.")
        }
        with blaming("settings: continual"):
            method = Continual(**{"scenario": "class"} | stated)
        data = options.model_dump(exclude_defaults=True, exclude=set(WITHOUT_SPLITS))
        return PartialFits(method, data, overrides["seed"])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, for labels in any spelling."""
        winners = self._outputs(X).argmax(axis=1)
        labels, places = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        codes = np.array(codes_among(self.classes_.tolist(), labels.tolist()))[places]
        return float(accuracy_score(codes, winners, sample_weight=sample_weight))

    def predict(self, X: Any) -> NDArray[Any]:
        winners = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> Doubles:
        outputs = self._outputs(X)
        return preprocessing_of(self.network_).probabilities(outputs)


class WannRegressor(RegressorMixin, _Estimator):
    """A search as a scikit-learn regressor, for one target or several.

    Args:
        generations, max_connections, config, settings, workers, random_state: as for
            `WannClassifier`.
        teacher, metric, warm_start: also as for that, whose attributes it also has.

    >>> import numpy as np, search
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = search.WannRegressor(generations=3, config="own-data-fixed").fit(x, 2 * x[:, 1])
    >>> int(model.feature_importances_.argmax())
    1
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, unlabelled: Any = None) -> Self:
        X, has_labels = self._checked(X, y, reset=True), y is not None
        y = y if has_labels else self._teachers_labels(X, "regression")
        y = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        return self._search(X, y, sample_weight, "regression", unlabelled, has_labels)

    def predict(self, X: Any) -> Doubles:
        outputs = self._outputs(X)
        return preprocessing_of(self.network_).answers(outputs)
