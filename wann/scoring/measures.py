"""The figures that are reported for a finished network, as JSON values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wann.data.split import SplitName
from wann.network.network import Network
from wann.network.weights import Seeds
from wann.randomness import Stream, derived_seed, generator
from wann.scoring import breakdown
from wann.scoring.evaluation import evaluate
from wann.scoring.score import Score
from wann.scoring.scoring import Evaluator, Scoring
from wann.scoring.untrained import WEIGHT_VALUES, FixedWeights, WeightAgnostic
from wann.tasks.dataset import Dataset
from wann.tasks.task import Task
from wann.using.prediction import predict
from wann.using.thresholds import without_threshold

_WEIGHT_RANGE = 2.0
_CANDIDATE_WEIGHTS = [step / 20 for step in range(-40, 41)]
# The many candidates each get this share of the trials.
_CHOOSING_SHARE = 0.2


@dataclass(frozen=True)
class Measurer:
    """Episodes come from a stream of the seed that no search or tuning draws from."""

    task: Any
    evaluate: Evaluator
    scoring: Scoring
    """The one that the network was found with."""
    trials: int = 100
    seed: int = 0

    @staticmethod
    def of(task: Task, evaluate: Evaluator, scoring: Scoring, trials: int, seed: int) -> "Measurer":
        kinds = {"data": _OnRows, "environment": _OnEpisodes, "tasks": _AfterAllTasks}
        kind = Measurer if callable(scoring) else kinds[task.section]
        return kind(task, evaluate, scoring, trials, seed)

    def measure(self, network: Network) -> dict[str, Any]:
        [score] = self.evaluate([network], self.scoring, self._seed(0))
        figure = {"mean": score.reward} if score.succeeded else {"failure": score.failure}
        return {"metric": "reward", "weights": "own", "engine": score.engine, "reward": figure}

    def _seed(self, purpose: int) -> int:
        return derived_seed(self.seed, Stream.REPORTS, purpose)


class _AfterAllTasks(Measurer):
    def measure(self, network: Network) -> dict[str, Any]:
        [score] = self.scoring.tested([network], self.evaluate, self._seed(0))
        result = {"mean": score.accuracy, "per_task": list(score.accuracies)}
        figure = result if score.succeeded else {"failure": score.failure}
        return {
            "metric": "accuracy",
            "weights": "learnt",
            "engine": score.engine,
            "final_accuracy": figure,
        }


class WeightMeasurer(Measurer):
    """With the network's own weights or, if it has none, with shared and random ones."""

    @property
    def loss(self) -> Any:
        return getattr(self.scoring, "loss", None)

    @property
    def choosing_split(self) -> SplitName:
        return "train"

    @property
    def reported_split(self) -> SplitName:
        return "test"

    def measure(self, network: Network) -> dict[str, Any]:
        measure = self._without_weights if network.weights is None else self._with_weights
        return {"metric": self.task.metric} | measure(network)

    def best_shared_weight(self, network: Network) -> float:
        """Chosen on other rows or episodes than those that are reported."""
        trials = math.ceil(_CHOOSING_SHARE * self.trials)
        scores = [
            self._shared(network, weight, self.choosing_split, trials, self._seed(1))
            for weight in _CANDIDATE_WEIGHTS
        ]
        # On data the highest accuracy wins, unless the loss is the user's. The reward breaks ties.
        merits = [(s.succeeded, 0 if self.loss else s.accuracy or 0, s.reward) for s in scores]
        return _CANDIDATE_WEIGHTS[merits.index(max(merits))]

    def _with_weights(self, network: Network) -> dict[str, Any]:
        raise NotImplementedError

    def _mean_and_spread(self, scores: Sequence[Score]) -> dict[str, Any]:
        raise NotImplementedError

    def _figure(self, scores: Sequence[Score]) -> dict[str, Any]:
        failures = [score.failure for score in scores if not score.succeeded]
        return {"failure": failures[0]} if failures else self._mean_and_spread(scores)

    def _without_weights(self, network: Network) -> dict[str, Any]:
        split = self.reported_split

        def at(weight: float) -> dict[str, Any]:
            score = self._shared(network, weight, split, self.trials, self._seed(0))
            return {"weight": weight} | self._figure([score])

        rng = generator(self.seed, Stream.REPORTS)
        individual, shared = list[Score](), []
        # Independent shared weights would leave several times as much noise in the mean.
        edges = np.linspace(-_WEIGHT_RANGE, _WEIGHT_RANGE, self.trials + 1)
        for trial, weight in enumerate(rng.uniform(edges[:-1], edges[1:]).tolist()):
            seed = self._seed(2 + trial)
            weights = rng.uniform(-_WEIGHT_RANGE, _WEIGHT_RANGE, network.num_connections)
            once = FixedWeights(split=split, num_trials=1)
            individual += self.evaluate([network.with_weights(weights)], once, seed)
            shared.append(self._shared(network, weight, split, 1, seed))
        return {
            "weights": "shared",
            "engine": shared[0].engine,
            "trials": self.trials,
            "sweep": list(map(at, self._weight_values)),
            "random_weights": self._figure(individual),
            "random_shared": self._figure(shared),
            "tuned_shared": at(self.best_shared_weight(network)),
        }

    @property
    def _weight_values(self) -> list[float]:
        return sorted({*WEIGHT_VALUES, *getattr(self.scoring, "weight_values", ())})

    def _shared(
        self, network: Network, weight: float, split: SplitName, trials: int, seed: int
    ) -> Score:
        scoring = WeightAgnostic(
            weight_values=(weight,),
            split=split,
            num_samples=None,
            num_trials=trials,
            loss=self.loss,
        )
        return self.evaluate([network], scoring, seed)[0]


class _OnEpisodes(WeightMeasurer):
    def measure(self, network: Network) -> dict[str, Any]:
        if (real := self.task.reported) is self.task:
            return super().measure(network)

        def on_real(networks: Sequence[Network], scoring: Scoring, seed: Seeds) -> Sequence[Score]:
            return evaluate(networks, real, scoring, seed)

        measurer = _OnEpisodes(real, on_real, self.scoring, self.trials, self.seed)
        return measurer.measure(network) | {"measured_on": real.name}

    def _with_weights(self, network: Network) -> dict[str, Any]:
        [score] = self.evaluate([network], FixedWeights(num_trials=self.trials), self._seed(0))
        figures = {"trials": self.trials, "return": self._figure([score])}
        return {"weights": "saved", "engine": score.engine} | figures

    def _mean_and_spread(self, scores: Sequence[Score]) -> dict[str, Any]:
        values = np.array([score.returns for score in scores])
        terminated = float(np.array([score.terminated for score in scores]).mean())
        return {
            "mean": float(values.mean()),
            "spread": float(values.std()),
            "terminated": terminated,
        }


class _OnRows(WeightMeasurer):
    task: Dataset

    @property
    def choosing_split(self) -> SplitName:
        return self.task.held_out_name

    @property
    def reported_split(self) -> SplitName:
        """Without a test split, the figures are for rows that the search has seen."""
        return self.choosing_split if self.task.test is None else "test"

    def _with_weights(self, network: Network) -> dict[str, Any]:
        data, splits, plain = self.task, dict[str, Any](), without_threshold(network)
        for name, split in data.splits.items():
            [score] = self.evaluate([plain], FixedWeights(split=name, loss=self.loss), 0)
            result: dict[str, Any] = {"failure": score.failure}
            if score.succeeded:
                outputs = predict(network, split.x, engine=_on_the_cpu(score.engine))
                result = {"loss": -score.reward, data.metric: score.accuracy}
                result |= breakdown.of(outputs, data, name, plain is not network)
                result |= breakdown.by_metric(self.scoring.metric_on(data), outputs, split, network)
            title = "all" if data.is_unseen and len(data.splits) == 1 else name
            splits[title] = {"rows": len(split.y)} | result
        return {"weights": "saved", "engine": score.engine, "splits": splits}

    def measure(self, network: Network) -> dict[str, Any]:
        report, known = super().measure(network), network.preprocessing
        applied, classes = self.scoring.metric_on(self.task), self.task.preprocessing.classes
        if applied and applied.settings.key:
            report["chosen_by"] = applied.settings.key
            report |= {"own_metric": about} if (about := applied.about_function()) else {}
        if applied and classes and applied.positive is not None:
            report["positive"] = classes[applied.positive]
        if known and known.classes and known.threshold and known.positive is not None:
            report |= {"positive": known.classes[known.positive], "threshold": known.threshold}
        teacher = (network.metadata.get("augmentation") or {}).get("teacher")
        if not self.task.has_real_labels:
            report["has_teachers_labels"] = True
        return report | ({"teacher": teacher} if teacher else {})

    def _without_weights(self, network: Network) -> dict[str, Any]:
        report, split = super()._without_weights(network), self.reported_split
        report["split"], engine = split, _on_the_cpu(report["engine"])
        if "failure" not in (tuned := report["tuned_shared"]):
            outputs = predict(network, self.task.splits[split].x, tuned["weight"], engine)
            report["breakdown"] = breakdown.of(outputs, self.task, split)
            applied, rows = self.scoring.metric_on(self.task), self.task.splits[split]
            report["breakdown"] |= breakdown.by_metric(applied, outputs, rows, network)
        if not self.task.is_regression:
            report["ensemble"] = self._ensemble(network, engine)
        return report

    def _ensemble(self, network: Network, engine: str) -> dict[str, Any]:
        """A majority vote among the weight values. A tie goes to the first class."""
        x, y = split = self.task.splits[self.reported_split]
        votes = np.zeros((len(y), self.task.num_outputs), int)
        for weight in self._weight_values:
            outputs = predict(network, x, weight, engine)
            votes[np.arange(len(y)), outputs.argmax(axis=1)] += np.isfinite(outputs).all(axis=1)
        return self._single(float(np.average(votes.argmax(axis=1) == y, weights=split.weights)))

    def _mean_and_spread(self, scores: Sequence[Score]) -> dict[str, Any]:
        values = np.array([score.accuracy for score in scores])
        if len(values) == 1:
            return self._single(float(values[0]))
        return {"mean": float(values.mean()), "spread": float(values.std())}

    def _single(self, share: float) -> dict[str, Any]:
        """An accuracy has its standard error."""
        rows = len(self.task.splits[self.reported_split].y)
        error = None if self.task.is_regression else math.sqrt(max(0, share * (1 - share)) / rows)
        return {"mean": share, "spread": error}


def _on_the_cpu(engine: str | None) -> str:
    """For outputs that are worked out here, where the workers' GPU may be missing."""
    return "torch" if engine == "torch" else "cpu"
