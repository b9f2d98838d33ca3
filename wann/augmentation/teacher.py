"""A blend of large models, which labels made-up rows. No saved network needs it."""

import functools
import math
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from wann.arrays import Doubles, Floats, Indices
from wann.augmentation.labels import labels_of, steered
from wann.augmentation.members import Member, Predictor, Problem, members_for
from wann.augmentation.signal_members import MEMBERS
from wann.data.split import Split
from wann.tasks.dataset import Dataset

_FOLDS, _ROWS_PREDICTED, _MOST_ROWS_IN_FOLDS = 4, 1500, 8000
_MOST_ROWS_AT_FULL_EFFORT = 1500
_MOST_INPUTS, _INPUTS_KEPT = 1024, 256
"""Of more, the members see only some, since trees take time for each however few the rows."""
_CASES_AT_ONCE = 4096
_LEAST_SHARE, _ROWS_AT_ONCE, _MOST_THREADS, _LEAST_CHANCE = 0.1, 16_384, 8, 1e-3


class Teacher:
    """Its members' shares are those that best predict training rows which they have not seen."""

    def __init__(self, data: Dataset, effort: float, rng: Generator) -> None:
        self._rows, self._num_outputs, self._rng = data.unsteered, data.num_outputs, rng
        self._groups, self._class_weights = data.groups, data.class_weights
        self._seed = int(rng.integers(2**31))
        self._grid = data.signal_shape
        usual = MEMBERS if self._grid else members_for(len(data.y), data.num_outputs)
        members = list(usual)
        is_large = len(data.y) > _MOST_ROWS_AT_FULL_EFFORT
        guesses, truth, unseen = self._out_of_fold(members, effort / (1 + is_large))
        shares = _shares(guesses, truth, data.num_outputs, np.array(list(usual.values())))
        self.error = math.sqrt(np.square(guesses @ shares - truth).mean())
        self._unseen = unseen, np.asarray(guesses @ shares).reshape(len(unseen.y), -1)
        kept = {member: float(s) for member, s in zip(members, shares, strict=True) if s}
        self.shares = {member.__name__: share for member, share in kept.items()}
        with _threads() as threads:
            taught = threads.map(lambda member: self._taught(member, self._rows, effort), kept)
            self._predictors = list(taught)

    def labelled(self, x: Floats) -> Split:
        parts = np.array_split(x, 1 + len(x) // (_CASES_AT_ONCE if self._grid else _ROWS_AT_ONCE))
        with _threads() as threads:
            each = threads.map(self._labels, parts, self._rng.spawn(len(parts)))
            labels, weights = map(np.concatenate, zip(*each, strict=True))
        return Split.weighted(x, labels, None if self._class_weights is None else weights)

    def losses(self, x: Floats) -> tuple[float, float] | None:
        """On real rows that it has not seen, and on its own labels for these rows.

        None if there are too many rows for the folds to say.
        """
        if len(self._rows.y) > _MOST_ROWS_IN_FOLDS:
            return None
        rows, guesses = self._unseen
        if self._rows.is_regression:
            errors = np.square(guesses.reshape(len(rows.y), -1) - rows.y.reshape(len(rows.y), -1))
            loss = float(np.average(errors.mean(axis=1), 0, rows.weights))
            return loss, loss  # `as_if_real` has made up for the difference.
        chances = steered(
            guesses / (guesses.sum(axis=1, keepdims=True) + 1e-30), self._class_weights
        )[0]
        real = -np.log(chances[np.arange(len(rows.y)), rows.y].clip(_LEAST_CHANCE))
        weights = np.ones(len(real)) if self._class_weights is None else self._class_weights[rows.y]
        weights = weights * (1 if rows.weights is None else rows.weights)
        own, own_weights = steered(self._blend(x[:_ROWS_PREDICTED]), self._class_weights)
        entropies = -(own * np.log(own.clip(1e-30))).sum(axis=1)
        return float(np.average(real, 0, weights)), float(np.average(entropies, 0, own_weights))

    def _blend(self, x: Floats) -> Floats:
        pairs = zip(self.shares.values(), self._predictors, strict=True)
        return np.asarray(np.nan_to_num(sum(share * predict(x) for share, predict in pairs)))

    def _labels(self, x: Floats, rng: Generator) -> tuple[NDArray[Any], NDArray[Any]]:
        return labels_of(self._blend(x), self._rows, self._class_weights, rng)

    def _taught(
        self, member: Member, rows: Split, effort: float, is_trial: bool = False
    ) -> Predictor:
        if not rows.is_regression and not np.ptp(rows.y):
            only = np.arange(self._num_outputs) == rows.y[0]
            return lambda x: np.tile(only.astype(np.float32), (len(x), 1))
        if self._grid or rows.x.shape[1] <= _MOST_INPUTS:
            return member(
                Problem(rows, self._num_outputs, effort, self._seed, self._grid, is_trial)
            )
        kept = _most_relevant(rows, self._num_outputs)
        narrow = Split.weighted(np.ascontiguousarray(rows.x[:, kept]), rows.y, rows.weights)
        predict = member(Problem(narrow, self._num_outputs, effort, self._seed))
        return lambda x: predict(np.ascontiguousarray(x[:, kept]))

    def _out_of_fold(self, members: list[Member], effort: float) -> tuple[Floats, Floats, Split]:
        """The members' guesses as columns, the truth, and its rows. Few rows need more folds."""
        order = self._rng.permutation(len(self._rows.y))
        if self._groups is not None:  # A copy in another fold would reward learning by heart.
            places = self._rng.permutation(self._groups.max() + 1)[self._groups[order]]
            order = order[places.argsort(kind="stable")]
        order = order[:_MOST_ROWS_IN_FOLDS]
        folds = np.array_split(order, min(_FOLDS, len(order)))
        folds = folds[: math.ceil(_ROWS_PREDICTED / len(folds[0]))]

        def guessed(member: Member, fold: Indices) -> Floats:
            others = np.setdiff1d(order, fold) if len(order) > 1 else order
            return self._taught(member, self._rows.at(others), effort, True)(self._rows.x[fold])

        with _threads() as threads:
            columns = [threads.map(functools.partial(guessed, member), folds) for member in members]
            guesses = np.stack([np.concatenate(list(column)) for column in columns], axis=2)
        held = self._rows.at(np.concatenate(folds))
        truth = held.y.reshape(len(held.y), -1)
        truth = truth if held.is_regression else truth == np.arange(self._num_outputs)
        roots = np.sqrt(np.ones(len(truth)) if held.weights is None else held.weights)[:, None]
        weighted = np.nan_to_num(guesses * roots[:, :, None]).reshape(-1, len(members))
        return weighted, (truth * roots).ravel(), held


def _most_relevant(rows: Split, num_outputs: int) -> Indices:
    """By their correlations with the outputs."""
    y = rows.y.reshape(len(rows.y), -1)
    y = y if rows.is_regression else y == np.arange(num_outputs)
    x, y = ((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12) for values in (rows.x, y))
    relevance = np.square(x.T @ y.astype(np.float32)).sum(axis=1)
    return np.sort(np.argsort(-relevance, kind="stable")[:_INPUTS_KEPT])


def _shares(guesses: Floats, truth: Floats, num_outputs: int, usual: Doubles) -> Doubles:
    """On few rows a blend wins by luck, so it must beat the `usual` one.

    It gets nothing for a lead of 1.5 standard errors, and everything for 3.
    """
    blend = nnls(guesses, truth)[0] + 1e-9
    blend /= blend.sum()
    errors = np.square(np.stack([usual, blend]) @ guesses.T - truth)
    leads = (errors[0] - errors[1]).reshape(-1, num_outputs).sum(axis=1)
    evidence = leads.mean() * math.sqrt(len(leads)) / (leads.std() + 1e-30)
    shares = usual + np.clip(evidence / 1.5 - 1, 0, 1) * (blend - usual)
    shares *= shares >= _LEAST_SHARE
    return np.asarray(shares / shares.sum())


@contextmanager
def _threads() -> Iterator[ThreadPoolExecutor]:
    """Each has a whole job, since splitting one would make its sums depend on the machine."""
    count = min(cpu_count(), _MOST_THREADS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        threads = ThreadPoolExecutor(count, "teacher", threadpool_limits, (1, "openmp"))
        try:
            yield threads
        finally:
            threads.shutdown(cancel_futures=True)
