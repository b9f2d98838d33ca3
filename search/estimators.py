"""The search as scikit-learn estimators."""

from collections import deque
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from search.config.reading import config_for_rows, find_config, load_config
from search.config.schema import Config
from search.run.checkpoint import Checkpoint
from search.run.generation import generations
from wann import InputError
from wann.arrays import Doubles, Floats
from wann.data.labels import TaskKind
from wann.data.preparing import Preparation, prepare
from wann.data.rows import Rows, rows_from
from wann.files import PathLike
from wann.prediction import finite_outputs, preprocessing_of, probabilities_of
from workers import WorkerPool


class _Estimator(BaseEstimator):
    """Searches on all the rows that `fit` is given, standardised, and writes no files.

    Args:
        generations, max_connections: by default the config's.
        config: a YAML file or a shipped config's name; by default as for a file of as many rows.
        settings: changes to it, as in {"training.lr": 0.1}.
        workers: Ray workers. 0 scores in this process, and None uses every core.

    After `fit`, `network_` is the champion and `front_` the best of each size, smallest first.
    """

    def __init__(
        self,
        generations: int | None = None,
        max_connections: int | None = None,
        config: PathLike | None = None,
        settings: dict[str, Any] | None = None,
        workers: int | None = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.generations, self.max_connections = generations, max_connections
        self.config, self.settings = config, settings
        self.workers, self.random_state = workers, random_state

    def _search(self, rows: Rows, kind: TaskKind) -> Self:
        config = self._config(len(rows.y))
        if config.data is None or config.continual:
            raise InputError(f"{self.config} is not a search on one data set")
        config.require_searchable()
        if hasattr(self, "feature_names_in_"):
            rows = rows._replace(features=tuple(self.feature_names_in_))
        splitting = config.data.model_dump(include=set(Preparation.model_fields))
        preparation = Preparation(**splitting | {"task": kind, "test_fraction": 0})
        data = prepare({"train": rows}, preparation, "the data")
        checkpoint = Checkpoint.first(config, data)
        with WorkerPool.from_settings(data, config.run) as pool:
            [checkpoint] = deque(generations(checkpoint, pool), maxlen=1)
        if checkpoint.champion is None:
            raise InputError("no network could be confirmed as champion; run more generations")
        *self.front_, self.network_ = (
            found.network.with_metadata(
                {key: value for key, value in found.network.metadata.items() if key != "data"}
            ).with_preprocessing(data.preprocessing)
            for found in [*checkpoint.search.front, checkpoint.champion]
        )
        return self

    def _config(self, num_rows: int) -> Config:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        given = {
            "run.generations": self.generations,
            "evolution.max_connections": self.max_connections,
        }
        overrides = (self.settings or {}) | {k: v for k, v in given.items() if v is not None}
        overrides |= {"seed": int(seed), "run.workers": self.workers}
        path = find_config(Path(self.config), {}) if self.config else config_for_rows(num_rows)
        return load_config(path, overrides)

    def _outputs(self, x: Any) -> Floats:
        check_is_fitted(self)
        return finite_outputs(self.network_, validate_data(self, x, reset=False))


class WannClassifier(ClassifierMixin, _Estimator):
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_: NDArray[Any] = np.unique(y)
        return self._search(rows_from(X, y), "classification")

    def predict(self, X: Any) -> NDArray[Any]:
        winners = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> Doubles:
        return probabilities_of(self._outputs(X))


class WannRegressor(RegressorMixin, _Estimator):
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        return self._search(rows_from(*validate_data(self, X, y, y_numeric=True)), "regression")

    def predict(self, X: Any) -> Doubles:
        outputs = self._outputs(X)
        return preprocessing_of(self.network_).answers(outputs)
