"""The usual metrics, for weighted rows whose labels may be soft."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wann.arrays import Doubles, Indices
from wann.data.split import SHARE_UNIT, Split


class Answers(NamedTuple):
    """For classes, each array but `chosen` is rows x classes."""

    truth: Doubles
    """Each row's weight, divided among the classes as its label says."""
    chances: Doubles
    chosen: Indices
    positive: int | None
    """The class that counts, if there are two."""

    @property
    def counted(self) -> list[int]:
        present = np.flatnonzero(self.truth.sum(axis=0)).tolist()
        return present if self.positive is None else [self.positive]

    @property
    def totals(self) -> tuple[Any, Any, Any]:
        """Per class: the weight of its rows that are found, of all its rows, and of its answers."""
        count, weights = self.truth.shape[1], self.truth.sum(axis=1)
        right = np.take_along_axis(self.truth, self.chosen[:, None], 1)[:, 0]
        found, given = (np.bincount(self.chosen, each, count) for each in (right, weights))
        return found, self.truth.sum(axis=0), given


def truth_of(rows: Split, num_classes: int, steering: Doubles | None) -> Doubles:
    """Without the class weights that steer a search."""
    truth, places = np.zeros((len(rows.y), num_classes)), np.arange(len(rows.y))
    if rows.is_soft:
        truth[places, rows.y[:, 0]] = 1 - (second := rows.y[:, 2] * SHARE_UNIT)
        truth[places, rows.y[:, 1]] += second
    else:
        truth[places, rows.y] = 1
    truth *= 1 if rows.weights is None else rows.weights[:, None]
    return truth if steering is None else truth / steering


def ranked(answers: Answers, label: int) -> tuple[Any, Any, Any]:
    """The class's different chances, falling, with the weight of its rows and of others at each."""
    levels, ranks = np.unique(-answers.chances[:, label], return_inverse=True)
    inside = np.bincount(ranks, answers.truth[:, label])
    return -levels, inside, np.bincount(ranks, answers.truth.sum(axis=1)) - inside


def _over_classes(answers: Answers, figure: Callable[[Doubles, Doubles], Any]) -> float:
    pairs = (ranked(answers, label)[1:] for label in answers.counted)
    values = [figure(*pair) for pair in pairs if pair[0].sum() > 0 < pair[1].sum()]
    return float(np.mean(values)) if values else np.nan


def _auc(inside: Doubles, outside: Doubles) -> Any:
    return outside @ (inside.cumsum() - inside / 2) / inside.sum() / outside.sum()


def _average_precision(inside: Doubles, outside: Doubles) -> Any:
    return inside @ (inside.cumsum() / (inside + outside).cumsum().clip(1e-300)) / inside.sum()


def _f1(answers: Answers) -> Any:
    found, actual, given = answers.totals
    counted = answers.counted if answers.positive is not None else np.flatnonzero(actual + given)
    return (2 * found[counted] / (actual + given)[counted]).mean()


def _balanced_accuracy(answers: Answers) -> Any:
    found, actual, _ = answers.totals
    return (found[actual > 0] / actual[actual > 0]).mean()


def _log_loss(answers: Answers) -> Any:
    return -(answers.truth * np.log(answers.chances.clip(1e-15))).sum() / answers.truth.sum()


OF_CLASSES: dict[str, Callable[[Answers], Any]] = {
    "accuracy": lambda answers: answers.totals[0].sum() / answers.truth.sum(),
    "auc": lambda answers: _over_classes(answers, _auc),
    "average_precision": lambda answers: _over_classes(answers, _average_precision),
    "balanced_accuracy": _balanced_accuracy,
    "f1": _f1,
    "log_loss": _log_loss,
}
OF_AMOUNTS = "mae", "rmse", "r2"


def of_amounts(name: str, actual: Doubles, predicted: Doubles, weights: Any) -> float:
    """Both are rows x targets. It is the mean over the targets."""
    errors = actual - predicted
    if name == "mae":
        return float(np.average(abs(errors), 0, weights).mean())
    squares = np.average(np.square(errors), 0, weights)
    if name == "rmse":
        return float(np.sqrt(squares).mean())
    variances = np.average(np.square(actual - np.average(actual, 0, weights)), 0, weights)
    return float(np.mean(1 - squares / np.where(variances > 0, variances, np.nan)))
