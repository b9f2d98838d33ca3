"""Scoring networks from scratch over many seeds, and summing up the results."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from wann import Dataset, InputError, Network, Score, predict
from wann.arrays import Doubles
from wann.randomness import Stream, generator
from wann.scoring import breakdown
from wann.scoring.scoring import Evaluator, Scoring
from wann.tasks.task import Task
from workers import WorkerPool
from workers.settings import PoolSettings

_ONE_HELD_OUT_IN, _CONFIDENCE = 7, 0.95


def pool_for(task: Task, scoring: Scoring, settings: PoolSettings) -> WorkerPool:
    if not isinstance(task, Task):
        raise InputError(f"a {type(task).__name__} is no task; make a wann.Dataset of it")
    return WorkerPool.from_settings(task, settings, scoring.stays_in_kernels(task))


def from_scratch(
    networks: Sequence[Network], scoring: Scoring, evaluate: Evaluator, seeds: Sequence[int]
) -> list[Sequence[Score]]:
    """Networks x seeds, on the test split if the task has splits."""
    repeated = [network for network in networks for _ in seeds]
    scores = scoring.tested(repeated, evaluate, list(seeds) * len(networks))
    return [scores[start : start + len(seeds)] for start in range(0, len(scores), len(seeds))]


def results_of(scores: Sequence[Sequence[Score]]) -> Doubles:
    """Accuracies if they have any and otherwise rewards, with NaN for a failure."""
    return np.array([[_result(score) for score in line] for line in scores])


def _result(score: Score) -> float:
    if not score.succeeded:
        return math.nan
    return score.reward if score.accuracy is None else score.accuracy


def require_test_split(task: Task) -> None:
    if isinstance(task, Dataset) and task.test is None:
        raise InputError(
            "the networks are compared on a test split, and there is none; give --test"
        )


def tested_results(scores: Sequence[Sequence[Score]], data: Dataset) -> tuple[str, Doubles]:
    """A metric's name, and its values for trained networks. A rare class needs the AUC."""
    if not (data.test and breakdown.has_rare_class(data)):
        return data.metric, results_of(scores)
    rows = data.test
    areas = [
        [
            breakdown.auc(predict(each.network, rows.x), rows) if each.network else None
            for each in line
        ]
        for line in scores
    ]
    return "auc", np.array(areas, float)


def with_held_out_rows(data: Dataset) -> Dataset:
    """Without a validation split, a seventh of the training rows or groups takes its place."""
    if data.validation is not None:
        return data.with_made_up(data.train)
    groups = np.arange(len(data.y)) if data.groups is None else data.groups
    _, firsts = np.unique(groups, return_index=True)
    if len(firsts) < 2:
        raise InputError(f"{data.name} has too few training rows to hold any out")
    firsts = generator(0, Stream.SPLITS).permutation(firsts)
    by_label = firsts[data.y.reshape(len(groups), -1)[firsts, 0].argsort(kind="stable")]
    is_held_out = np.isin(groups, groups[by_label[1::_ONE_HELD_OUT_IN]])
    learnt, judged = (data.train.at(np.flatnonzero(rows)) for rows in (~is_held_out, is_held_out))
    return data.with_made_up(learnt, judged)


def interval_of(given: Any) -> tuple[float | None, float | None]:
    """The mean of those that are known, and half the width of Student's interval around it."""
    from scipy.stats import t

    values = (values := np.array(given, float))[~np.isnan(values)]
    if (count := len(values)) < 2:
        return float(values[0]) if count else None, None
    error = values.std(ddof=1) / math.sqrt(count)
    return float(values.mean()), float(t.ppf((1 + _CONFIDENCE) / 2, count - 1) * error)
