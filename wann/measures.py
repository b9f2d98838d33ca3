"""The figures that are reported for a finished network, as JSON values."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wann import breakdown
from wann.continual.sequences import TaskSequence
from wann.data.dataset import Dataset
from wann.evaluation import Task
from wann.network import Network
from wann.prediction import predict
from wann.randomness import Stream, derived_seed, generator
from wann.scoring import (
    WEIGHT_VALUES,
    Continual,
    FixedWeights,
    Score,
    Scoring,
    SplitName,
    WeightAgnostic,
)

Evaluator = Callable[[Sequence[Network], Scoring, int], list[Score]]
"""Scores networks on the task with a seed, here or on a pool."""

_WEIGHT_RANGE = 2.0
_CANDIDATE_WEIGHTS = [step / 20 for step in range(-40, 41)]
# The many candidates each get this share of the trials.
_CHOOSING_SHARE = 0.2


def metric_of(task: Task) -> str:
    if isinstance(task, Dataset) and task.is_regression:
        return "r2"
    return "accuracy" if isinstance(task, Dataset | TaskSequence) else "return"


@dataclass(frozen=True)
class Measurer:
    """Episodes come from a stream of the seed that no search or tuning draws from."""

    task: Task
    evaluate: Evaluator
    trials: int = 100
    seed: int = 0
    weight_values: tuple[float, ...] = WEIGHT_VALUES
    continual: Continual = field(default_factory=Continual)

    def measure(self, network: Network) -> dict[str, Any]:
        """Under the `metric` r2, every accuracy is an R²."""
        return {"metric": metric_of(self.task)} | self._measure(network)

    def _measure(self, network: Network) -> dict[str, Any]:
        if isinstance(self.task, TaskSequence):
            return self._after_all_tasks(network)
        if network.weights is None:
            return self._without_weights(network)
        if isinstance(self.task, Dataset):
            return {"weights": "saved"} | self._on_splits(network, self.task)
        [score] = self.evaluate([network], FixedWeights(num_trials=self.trials), self._seed(0))
        figures = {"trials": self.trials, "return": self._figure([score])}
        return {"weights": "saved", "engine": score.engine} | figures

    @property
    def choosing_split(self) -> SplitName:
        return self.task.held_out_name if isinstance(self.task, Dataset) else "train"

    @property
    def reported_split(self) -> SplitName:
        """Without a test split, the figures are for rows that the search has seen."""
        lacks_test = isinstance(self.task, Dataset) and self.task.test is None
        return self.choosing_split if lacks_test else "test"

    def best_shared_weight(self, network: Network) -> float:
        """Chosen on other rows or episodes than those that are reported."""
        trials = math.ceil(_CHOOSING_SHARE * self.trials)
        scores = [
            self._shared(network, weight, self.choosing_split, trials, self._seed(1))
            for weight in _CANDIDATE_WEIGHTS
        ]
        # On data the highest accuracy wins, and the reward breaks ties.
        merits = [(score.succeeded, score.accuracy or 0, score.reward) for score in scores]
        return _CANDIDATE_WEIGHTS[merits.index(max(merits))]

    def _after_all_tasks(self, network: Network) -> dict[str, Any]:
        scoring = self.continual.model_copy(update={"split": "test"})
        [score] = self.evaluate([network], scoring, self._seed(0))
        result = {"mean": score.accuracy, "per_task": list(score.accuracies)}
        figure = result if score.succeeded else {"failure": score.failure}
        return {"weights": "learnt", "engine": score.engine, "final_accuracy": figure}

    def _on_splits(self, network: Network, data: Dataset) -> dict[str, Any]:
        splits: dict[str, Any] = {}
        for name, split in data.splits.items():
            [score] = self.evaluate([network], FixedWeights(split=name), 0)
            result = {"loss": -score.reward, "accuracy": score.accuracy}
            if score.succeeded:
                result |= breakdown.of(
                    predict(network, split.x, engine=_on_the_cpu(score)), data, name
                )
            title = "all" if data.is_unseen and len(data.splits) == 1 else name
            splits[title] = {"rows": len(split.y)} | (
                result if score.succeeded else {"failure": score.failure}
            )
        return {"engine": score.engine, "splits": splits}

    def _without_weights(self, network: Network) -> dict[str, Any]:
        split = self.reported_split

        def at(weight: float) -> dict[str, Any]:
            score = self._shared(network, weight, split, self.trials, self._seed(0))
            return {"weight": weight} | self._figure([score])

        rng = generator(self.seed, Stream.REPORTS)
        individual, shared = [], []
        for trial in range(self.trials):
            seed = self._seed(2 + trial)
            weight, *weights = rng.uniform(
                -_WEIGHT_RANGE, _WEIGHT_RANGE, 1 + network.num_connections
            )
            once = FixedWeights(split=split, num_trials=1)
            individual += self.evaluate([network.with_weights(weights)], once, seed)
            shared.append(self._shared(network, weight, split, 1, seed))
        report: dict[str, Any] = {
            "weights": "shared",
            "engine": shared[0].engine,
            "trials": self.trials,
            "sweep": [at(weight) for weight in self.weight_values],
            "random_weights": self._figure(individual),
            "random_shared": self._figure(shared),
            "tuned_shared": at(self.best_shared_weight(network)),
        }
        if isinstance(self.task, Dataset):
            report["split"], engine = split, _on_the_cpu(shared[0])
            if "failure" not in (tuned := report["tuned_shared"]):
                outputs = predict(network, self.task.splits[split].x, tuned["weight"], engine)
                report["breakdown"] = breakdown.of(outputs, self.task, split)
            if not self.task.is_regression:
                report["ensemble"] = self._ensemble(network, self.task, engine)
        return report

    def _ensemble(self, network: Network, data: Dataset, engine: str) -> dict[str, Any]:
        """A majority vote among the weight values. A tie goes to the first class."""
        x, y = split = data.splits[self.reported_split]
        votes = np.zeros((len(y), data.num_outputs), int)
        for weight in self.weight_values:
            outputs = predict(network, x, weight, engine)
            votes[np.arange(len(y)), outputs.argmax(axis=1)] += np.isfinite(outputs).all(axis=1)
        return _accuracy(
            float(np.average(votes.argmax(axis=1) == y, weights=split.weights)), len(y)
        )

    def _shared(
        self, network: Network, weight: float, split: SplitName, trials: int, seed: int
    ) -> Score:
        scoring = WeightAgnostic(
            weight_values=(weight,), split=split, num_samples=None, num_trials=trials
        )
        return self.evaluate([network], scoring, seed)[0]

    def _figure(self, scores: Sequence[Score]) -> dict[str, Any]:
        """Mean and standard deviation over trials. A single accuracy has its standard error."""
        for score in scores:
            if not score.succeeded:
                return {"failure": score.failure}
        if isinstance(self.task, Dataset):
            values = np.array([score.accuracy for score in scores])
            if len(values) == 1 and self.task.is_regression:
                return {"mean": float(values[0]), "spread": None}
            if len(values) == 1:
                return _accuracy(float(values[0]), len(self.task.splits[self.reported_split].y))
            return {"mean": float(values.mean()), "spread": float(values.std())}
        values = np.array([score.returns for score in scores])
        terminated = float(np.array([score.terminated for score in scores]).mean())
        return {
            "mean": float(values.mean()),
            "spread": float(values.std()),
            "terminated": terminated,
        }

    def _seed(self, purpose: int) -> int:
        return derived_seed(self.seed, Stream.REPORTS, purpose)


def _on_the_cpu(score: Score) -> str:
    """The engine for outputs that are worked out here, where the workers' GPU may be missing."""
    return "torch" if score.engine == "torch" else "cpu"


def _accuracy(share: float, rows: int) -> dict[str, Any]:
    return {"mean": share, "spread": math.sqrt(max(0, share * (1 - share)) / rows)}
