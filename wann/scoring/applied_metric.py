"""A metric on one data set: its value, and the threshold that serves it best."""

import functools
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from wann.arrays import Doubles, Floats
from wann.data.split import Split
from wann.encoding.labels import Label, places_among, usual_positive
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import Engine
from wann.errors import InputError, blaming, quoted
from wann.functions.imports import Reference
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import own_weights
from wann.scoring import figures
from wann.scoring.figures import OF_AMOUNTS, OF_CLASSES, Answers
from wann.scoring.metric import LOWER_IS_BETTER, Metric
from wann.tasks.dataset import Dataset
from wann.using.prediction import predict

_THRESHOLDS_TRIED, _LEAST_CHANCE = 48, 1e-12


class AppliedMetric:
    def __init__(self, metric: Metric, data: Dataset, has_weights: bool = True) -> None:
        """Without `has_weights` the networks share one, so no bias can hold a threshold."""
        self.settings, self._data, self._known = metric, data, data.preprocessing
        classes, name = self._known.classes, metric.name
        if isinstance(name, str) and (name in OF_AMOUNTS) != data.is_regression:
            kind, suitable = (
                ("amounts", OF_AMOUNTS) if data.is_regression else ("classes", OF_CLASSES)
            )
            raise InputError(
                f"the metric {name} does not suit {kind}; choose {', '.join(suitable)}"
            )
        self.positive: int | None = None
        if classes and len(classes) == 2:
            self.positive = self._positive(classes)
        for key in "positive", "recall", "miss_cost":
            if self.positive is None and getattr(metric, key) is not None:
                raise InputError(f"the metric's {key} is for a task with two classes")
        if not has_weights and (metric.recall or metric.miss_cost):
            raise InputError("a threshold needs a network with weights of its own")
        self.moves_threshold = (
            metric.may_move_threshold and self.positive is not None and has_weights
        )

    def _positive(self, classes: tuple[Label, ...]) -> int:
        if self.settings.positive is not None:
            with blaming("the positive class"):
                return places_among(classes, [self.settings.positive])[0]
        known = self._known.positive
        return usual_positive(classes, self._data.y) if known is None else known

    def require_usable(self, has_made_up_rows: bool) -> None:
        """Before a search."""
        rows = self._real_rows
        if self.settings.needs_real_rows and self._data.validation is None:
            raise InputError("this metric needs a validation split; set data.validation_fraction")
        has_only_real_rows = self.settings.needs_real_rows or not has_made_up_rows
        if has_only_real_rows and not rows.is_regression and len(np.unique(rows.y)) < 2:
            raise InputError("the validation split has one class; raise data.validation_fraction")
        if isinstance(self.settings.name, Reference):
            self._best_and_blind  # noqa: B018

    def shortfalls(
        self, engine: Engine, networks: Population, scales: Floats, rows: Split | None
    ) -> Doubles:
        """Networks x scales, on those rows or else on the ones that select."""
        rows = rows or self.selecting_rows
        values = np.empty((len(networks), len(scales)))
        for at, scale in np.ndindex(values.shape):
            weights = own_weights(networks[at]) * scales[scale]
            outputs_for = functools.partial(engine.outputs, networks[at], weights)
            threshold = self.threshold(outputs_for)
            values[at, scale] = self.shortfall(self.value(outputs_for(rows.x), rows, at=threshold))
        return np.nan_to_num(values, nan=np.inf, posinf=np.inf)

    @property
    def selecting_rows(self) -> Split:
        return self._real_rows if isinstance(self.settings.name, Reference) else self._data.held_out

    @property
    def _real_rows(self) -> Split:
        return self._data.splits[self._data.held_out_name]

    def answers(self, outputs: Floats, rows: Split, known: Preprocessing | None = None) -> Answers:
        """`known` is the network's own encoding, if it has a threshold."""
        steering = None if rows is self._data.test else self._data.class_weights
        truth = figures.truth_of(rows, outputs.shape[1], steering)
        chances = (known or self._known).probabilities(outputs)
        return Answers(truth, chances, outputs.argmax(axis=1), self.positive)

    def value(
        self,
        outputs: Floats,
        rows: Split,
        known: Preprocessing | None = None,
        at: float | None = None,
    ) -> float:
        """With the threshold `at`, if one is given. It is NaN where it is not defined."""
        if not np.isfinite(outputs).all():
            return math.nan
        with np.errstate(all="ignore"):
            if not self._data.is_regression:
                answers = self.answers(outputs, rows, known)
                return self._of_classes(answers if at is None else _decided(answers, at), rows)
            actual, predicted = (
                self._known.amounts(a.reshape(len(outputs), -1)) for a in (rows.y, outputs)
            )
            if isinstance(name := self.settings.name, str):
                return figures.of_amounts(name, actual, predicted, rows.weights)
            return self._own(actual.reshape(rows.y.shape), predicted.reshape(rows.y.shape))

    def _of_classes(self, answers: Answers, rows: Split) -> float:
        if isinstance(name := self.settings.name, str):
            return float(OF_CLASSES[name](answers))
        labels = np.array(self._known.classes)
        if not self.settings.takes_chances:
            return self._own(labels[rows.y], labels[answers.chosen])
        return self._own(
            labels[rows.y], answers.chances[:, 1] if len(labels) == 2 else answers.chances
        )

    def _own(self, targets: Any, predictions: Any) -> float:
        function = self.settings.name
        assert isinstance(function, Reference)
        try:
            return float(function(targets, predictions))
        except InputError:
            raise
        except Exception as error:
            cause = quoted(f"{type(error).__name__}: {error}", 300)
            raise InputError(f"the metric {function} gave no number: {cause}") from error

    @cached_property
    def _best_and_blind(self) -> tuple[float, float]:
        """A function's values for right answers and for shuffled ones, which show its direction."""
        rows = self._real_rows
        right = rows.y if rows.is_regression else 30 * np.eye(self._known.num_outputs)[rows.y]
        right = np.asarray(right, np.float32).reshape(len(rows.y), -1)
        shuffles = np.random.default_rng(0).permuted(np.tile(np.arange(len(right)), (5, 1)), axis=1)
        best, blind = (
            self.value(right, rows),
            np.mean([self.value(right[s], rows) for s in shuffles]),
        )
        if not math.isfinite(best - blind) or best == blind:
            raise InputError(
                f"the metric {self.settings.name} gives {best:g} for right answers and {blind:g}"
                " for shuffled ones, so it does not say which are better"
            )
        return best, float(blind)

    @property
    def higher_is_better(self) -> bool:
        if isinstance(self.settings.name, Reference):
            return self._best_and_blind[0] > self._best_and_blind[1]
        return self.settings.name not in LOWER_IS_BETTER

    def about_function(self) -> str | None:
        """What was worked out about the user's function."""
        if not isinstance(function := self.settings.name, Reference):
            return None
        if function.function is None:
            return f"A file cannot hold the metric {function}; give it again with --metric."
        given = "probabilities" if self.settings.takes_chances else "the predicted classes"
        given = "amounts" if self._data.is_regression else given
        best = "high" if self.higher_is_better else "low"
        return f"The metric {function} gets {given}, and is best when it is {best}."

    def shortfall(self, value: float) -> float:
        """From the best value, and of about the size of a loss, so that costs mean the same."""
        if isinstance(self.settings.name, Reference):
            best, blind = self._best_and_blind
            return (best - value) / (best - blind) / 2
        if self.settings.name in ("mae", "rmse"):
            return float(value / np.mean(self._known.target_scale)) ** 2
        return value if self.settings.name == "log_loss" else 1 - value

    def threshold_of(self, network: Network | None) -> tuple[int, float] | None:
        """With the positive class's place, for a network that has no threshold yet."""
        if network is None or self.positive is None:
            return None
        threshold = self.threshold(functools.partial(predict, network))
        return None if threshold is None else (self.positive, threshold)

    def threshold(self, outputs_for: Callable[[Floats], Floats]) -> float | None:
        """On real rows that are held out. `outputs_for` gives a network's outputs for inputs."""
        if not self.moves_threshold or self.positive is None:
            return None
        rows = self._real_rows
        if not np.isfinite(outputs := outputs_for(rows.x)).all():
            return None
        answers = self.answers(outputs, rows)
        levels, inside, outside = figures.ranked(answers, self.positive)
        # Halfway to the next row, in the odds.
        odds = np.log((levels + _LEAST_CHANCE) / (1 - levels + _LEAST_CHANCE))
        cuts = 1 / (1 + np.exp(-(odds + np.append(odds[1:], odds[-1] - 1)) / 2))
        found = inside.cumsum() / inside.sum()
        if self.settings.recall:
            # Of new rows, the kth of n known ones leaves k / (n + 1) above it.
            wanted = self.settings.recall * (1 + 1 / (rows.y == self.positive).sum())
            place = found.searchsorted(min(wanted, found[-1]) - 1e-9)
        elif self.settings.miss_cost:
            place = (outside.cumsum() - self.settings.miss_cost * inside.cumsum()).argmin()
        else:
            places = np.unique(found.searchsorted(np.linspace(1e-9, 1 - 1e-9, _THRESHOLDS_TRIED)))
            values = (self._of_classes(_decided(answers, cuts[at]), rows) for at in places)
            place = places[np.nan_to_num(list(map(self.shortfall, values)), nan=np.inf).argmin()]
        return float(np.clip(cuts[place], _LEAST_CHANCE, 1 - _LEAST_CHANCE))


def _decided(answers: Answers, threshold: float) -> Answers:
    assert answers.positive is not None
    is_positive = answers.chances[:, answers.positive] > threshold
    return answers._replace(chosen=np.where(is_positive, answers.positive, 1 - answers.positive))
