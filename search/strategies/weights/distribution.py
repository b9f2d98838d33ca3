"""CMA-ES, in a form that can gain and lose dimensions and go to JSON, which no package's can.

The constants are Hansen's (2016). The covariance is factored by Cholesky's method, as by Krause,
Arbonès and Igel (2016).
"""

import functools
import math
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import PlainSerializer, PlainValidator

from wann.arrays import Doubles, Indices
from wann.settings import Settings

Array = Annotated[
    Doubles,
    PlainValidator(lambda given: np.asarray(given, float)),
    PlainSerializer(lambda array: array.tolist()),
]
# A narrower or flatter distribution would be lost when samples are rounded to single precision.
_LEAST_STEP, _RIDGE = 1e-4, 1e-9
_WIDENING_ON_A_PLATEAU, _REFINING_WIDTH = 1.15, 0.1
_LEAST_WIDTH = 0.08
"""Narrower samples stay with one way of doing a task, and creep up to where it fails."""


class _Rates(NamedTuple):
    weights: Doubles
    of_path: float
    of_step_path: float
    rank_one: float
    rank_many: float
    damping: float


def best_first(samples: Doubles, rewards: Doubles) -> Indices:
    """Of equal rewards the smaller weights win, or on a plateau they would grow without end."""
    return np.lexsort((np.abs(samples).sum(axis=1), -rewards))


def weights_by_rank(count: int) -> Doubles:
    """They sum to 1, and are 0 for the worse half."""
    weights = np.maximum(0, np.log(max(1, count // 2) + 0.5) - np.log(1 + np.arange(count)))
    return np.asarray(weights / weights.sum())


@functools.lru_cache(maxsize=256)
def _rates(size: int, count: int) -> _Rates:
    weights = weights_by_rank(count)[: max(1, count // 2)]
    effective = 1 / float(weights @ weights)
    of_step_path = (effective + 2) / (size + effective + 5)
    rank_one = 2 / ((size + 1.3) ** 2 + effective)
    return _Rates(
        weights,
        (4 + effective / size) / (size + 4 + 2 * effective / size),
        of_step_path,
        rank_one,
        min(0.9 - rank_one, 2 * (effective - 1.75 + 1 / effective) / ((size + 2) ** 2 + effective)),
        1 + of_step_path + 2 * max(0, math.sqrt((effective - 1) / (size + 1)) - 1),
    )


def mirrored(factor: Any, count: int, rng: Generator) -> Doubles:
    """Normal steps in opposite pairs. `factor` is the Cholesky factor of their covariance."""
    half = rng.standard_normal((-(-count // 2), len(factor))) @ factor.T
    return np.stack([half, -half], axis=1).reshape(2 * len(half), -1)[:count]


class Distribution(Settings):
    window: ClassVar[int] = 10
    """Generations over which its lineage is judged."""
    averaging: ClassVar[float] = 0.1
    """The share of the way to the mean that its lineage's representative goes in a generation."""

    mean: Array
    covariance: Array
    """The step size's square included."""
    path: Array
    step_path: Array

    @classmethod
    def around(cls, mean: Doubles, covariance: Doubles) -> Self:
        rest = np.zeros(len(mean))
        return cls(mean=mean, covariance=covariance, path=rest, step_path=rest)

    @classmethod
    def near(cls, mean: Doubles, shape: Doubles) -> Self:
        """For weights that are good already. `shape` is the covariance that new ones would get."""
        return cls.around(mean, shape * _REFINING_WIDTH**2)

    def passed_on(
        self, inherited: "Distribution", shape: Doubles, is_pruned: bool
    ) -> "Distribution":
        """To a changed topology. `inherited` is this one, carried over to its weights."""
        return inherited

    def _factor(self) -> Any:
        ridge = _RIDGE * self.covariance.diagonal() + (_LEAST_STEP * (0.01 + abs(self.mean))) ** 2
        return np.linalg.cholesky(self.covariance + np.diag(ridge))

    def samples(self, count: int, rng: Generator) -> Doubles:
        return self.mean + mirrored(self._factor(), count, rng)

    def after(self, samples: Doubles, rewards: Doubles, least_width: float = _LEAST_WIDTH) -> Self:
        """`least_width` is a share of the mean's size."""
        size, count = len(self.mean), len(samples)
        rates, order = _rates(size, count), best_first(samples, rewards)
        steps = samples[order[: len(rates.weights)]] - self.mean
        step, is_flat = rates.weights @ steps, rewards[order[0]] == rewards[order[count * 3 // 4]]

        # A pair's halves cancel. Unless the paths allow for that, noise shrinks the steps for ever.
        chosen = order[: len(rates.weights)]
        of_pairs = np.bincount(chosen // 2, rates.weights * (1 - 2 * (chosen % 2)))
        effective = 1 / max(float(of_pairs @ of_pairs), 1e-12)

        def followed(path: Doubles, rate: float, by: Any) -> Doubles:
            return np.asarray((1 - rate) * path + math.sqrt(rate * (2 - rate) * effective) * by)

        whitened = np.linalg.solve(self._factor(), step)
        step_path = followed(self.step_path, rates.of_step_path, whitened)
        length = float(np.linalg.norm(step_path)) / (math.sqrt(size) * (1 - 1 / (4 * size)))
        path = followed(self.path, rates.of_path, step * (length < 1.4 + 2 / (size + 1)))
        covariance = (1 - rates.rank_one - rates.rank_many) * self.covariance
        covariance += rates.rank_one * np.outer(path, path)
        covariance += rates.rank_many * (steps.T * rates.weights) @ steps
        growth = math.exp(min(0.5, rates.of_step_path / rates.damping * (length - 1)))
        growth = _WIDENING_ON_A_PLATEAU if is_flat else growth
        mean = self.mean + step
        narrowest = least_width**2 * float(mean @ mean) / max(float(covariance.trace()), 1e-30)
        growth = max(growth, min(_WIDENING_ON_A_PLATEAU, math.sqrt(narrowest)))
        widest = min(1e4, max(30.0, float(np.abs(mean).max())))
        growth = min(growth, widest / math.sqrt(max(covariance.diagonal().max(), 1e-30)))
        return type(self)(
            mean=mean, covariance=covariance * growth**2, path=path * growth, step_path=step_path
        )

    def scaled(self, factors: Doubles) -> Self:
        """Each dimension by its own factor."""
        covariance = self.covariance * np.outer(factors, factors)
        changes = {"mean": self.mean * factors, "path": self.path * factors}
        return self.model_copy(update=changes | {"covariance": covariance})

    def saliences(self) -> Doubles:
        """What setting each value to 0 would cost, were the covariance the inverse curvature."""
        return np.asarray(self.mean**2 / np.maximum(self.covariance.diagonal(), 1e-30))

    def given_zero_at(self, place: int) -> Self:
        """The others make up for it as far as they can, as in Hassibi and Stork's pruning."""
        column = self.covariance[place]
        share = column / max(column[place], 1e-30)
        covariance = self.covariance - 0.999 * np.outer(share, column)
        return self.around(self.mean - share * self.mean[place], covariance)

    def carried_over(self, places: Indices, start: Self) -> Self:
        """Dimension i was `places[i]` or, where that is -1, is new and is taken from `start`."""
        is_old, old = places >= 0, places[places >= 0]
        covariance = start.covariance * np.outer(~is_old, ~is_old)
        covariance[np.ix_(is_old, is_old)] = self.covariance[np.ix_(old, old)]
        mean = start.mean.copy()
        mean[is_old] = self.mean[old]
        return self.around(mean, covariance)
