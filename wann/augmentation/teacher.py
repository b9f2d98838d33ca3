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
from wann.augmentation.members import Lesson, Member, Predictor, members_for
from wann.data.split import SHARE_UNIT, Split
from wann.tasks.dataset import Dataset

_FOLDS, _ROWS_PREDICTED, _MOST_ROWS_IN_FOLDS = 4, 1500, 8000
_MOST_ROWS_AT_FULL_EFFORT = 1500
_LEAST_SHARE, _ROWS_AT_ONCE, _MOST_THREADS = 0.1, 16_384, 8


class Teacher:
    """Its members' shares are those that best predict training rows which they have not seen."""

    def __init__(self, data: Dataset, effort: float, rng: Generator) -> None:
        self._rows, self._num_outputs, self._rng = data.train, data.num_outputs, rng
        self._seed = int(rng.integers(2**31))
        members = members_for(len(data.y), data.num_outputs)
        is_large = len(data.y) > _MOST_ROWS_AT_FULL_EFFORT
        guesses, truth = self._out_of_fold(members, effort / (1 + is_large))
        shares = _shares(guesses, truth, data.num_outputs)
        self._error = math.sqrt(np.square(guesses @ shares - truth).mean())
        kept = {member: float(s) for member, s in zip(members, shares, strict=True) if s}
        self.shares = {member.__name__: share for member, share in kept.items()}
        with _threads() as threads:
            taught = threads.map(lambda own: self._taught(own, data.train, effort), kept)
            self._predictors = list(taught)

    def labelled(self, x: Floats) -> Split:
        parts = np.array_split(x, 1 + len(x) // _ROWS_AT_ONCE)
        with _threads() as threads:
            labels = threads.map(self._labels, parts, self._rng.spawn(len(parts)))
            return Split(x, np.concatenate(list(labels)))

    def as_if_real(self, rows: Split) -> Split:
        """So that they give the loss that real rows would, if the teacher were right.

        Soft labels do so already. Each amount comes twice, off by the usual error on either side.
        """
        if not rows.is_regression:
            return rows
        amounts = np.concatenate([rows.y + self._error, rows.y - self._error])
        return Split(np.concatenate([rows.x, rows.x]), amounts)

    def _labels(self, x: Floats, rng: Generator) -> NDArray[Any]:
        """The likeliest class keeps its probability, and all the rest goes to one drawn by its."""
        pairs = zip(self.shares.values(), self._predictors, strict=True)
        blend = np.nan_to_num(sum(share * predict(x) for share, predict in pairs))
        if self._rows.is_regression:
            return np.asarray(blend.reshape(-1, *self._rows.y.shape[1:]))
        first = blend.argmax(axis=1)
        blend[np.arange(len(x)), first] = 0
        bounds = blend.cumsum(axis=1)
        second = (bounds[:, :-1] < rng.random((len(x), 1)) * bounds[:, -1:]).sum(axis=1)
        return np.column_stack([first, second, np.rint(bounds[:, -1] / SHARE_UNIT)]).astype(
            np.int32
        )

    def _taught(self, member: Member, rows: Split, effort: float) -> Predictor:
        if not rows.is_regression and not np.ptp(rows.y):
            only = np.arange(self._num_outputs) == rows.y[0]
            return lambda x: np.tile(only.astype(np.float32), (len(x), 1))
        return member(Lesson(rows, self._num_outputs, effort, self._seed))

    def _out_of_fold(self, members: list[Member], effort: float) -> tuple[Floats, Floats]:
        """The members' guesses as columns, and the truth. Few rows need more folds than many."""
        order = self._rng.permutation(len(self._rows.y))[:_MOST_ROWS_IN_FOLDS]
        folds = np.array_split(order, min(_FOLDS, len(order)))
        folds = folds[: math.ceil(_ROWS_PREDICTED / len(folds[0]))]

        def guessed(member: Member, fold: Indices) -> Floats:
            others = np.setdiff1d(order, fold) if len(order) > 1 else order
            return self._taught(member, self._rows.at(others), effort)(self._rows.x[fold])

        with _threads() as threads:
            columns = [threads.map(functools.partial(guessed, own), folds) for own in members]
            guesses = np.stack([np.concatenate(list(column)) for column in columns], axis=2)
        held = self._rows.at(np.concatenate(folds))
        truth = held.y.reshape(len(held.y), -1)
        truth = truth if held.is_regression else truth == np.arange(self._num_outputs)
        roots = np.sqrt(np.ones(len(truth)) if held.weights is None else held.weights)[:, None]
        weighted = np.nan_to_num(guesses * roots[:, :, None]).reshape(-1, len(members))
        return weighted, (truth * roots).ravel()


def _shares(guesses: Floats, truth: Floats, num_outputs: int) -> Doubles:
    """On few rows a blend wins by luck, so it must beat the last member, which is the simplest.

    It gets nothing for a lead of 1.5 standard errors, and everything for 3.
    """
    blend, simplest = nnls(guesses, truth)[0] + 1e-9, np.eye(guesses.shape[1])[-1]
    blend /= blend.sum()
    errors = np.square(np.stack([simplest, blend]) @ guesses.T - truth)
    leads = (errors[0] - errors[1]).reshape(-1, num_outputs).sum(axis=1)
    evidence = leads.mean() * math.sqrt(len(leads)) / (leads.std() + 1e-30)
    shares = simplest + np.clip(evidence / 1.5 - 1, 0, 1) * (blend - simplest)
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
