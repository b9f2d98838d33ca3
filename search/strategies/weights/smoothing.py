"""A plain evolution strategy, for rewards that come from one episode or a few.

CMA-ES goes by rank, and on single episodes that favours a policy that mostly does well and
sometimes crashes. This follows the rewards themselves, in small steps that average over many
generations. Its samples stay far from the mean, which smooths the rewards and favours safety. A
generation's step is bounded, so a very rare and large loss still counts for less than it should.

While the policy itself is steady, only that distance makes samples crash, and avoiding that would
keep it slow. Then it goes by rank after all, until the policy has a setback.
"""

import math
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from search.strategies.weights.distribution import (
    Array,
    Distribution,
    best_first,
    mirrored,
    weights_by_rank,
)
from wann.arrays import Doubles
from wann.settings import Settings

_FIRST_WIDTH, _LEAST_WIDTH, _MOST_WIDTH = 2.5, 1e-4, 15
"""The weights' size is a few widths. Beyond that, actions only saturate."""
_FIRST_BLUR, _MATURE_BLUR, _LAST_BLUR, _LEAST_BLUR = 0.35, 0.25, 0.15, 0.05
_SAMPLES_TO_HALVE_THE_BLUR, _REFINING = 15_000, 0.7
_RATE, _RATE_BY_RANK, _MOST_SAMPLES = 0.024, 0.017, 64
"""Per sample, so a lineage with fewer is slower, and no noisier."""
_MOST_SURPRISE = 1.5
"""How much more a generation counts whose rewards differ more than usual."""
_CAUTION_RATE, _MOST_CAUTION, _USUAL_SETBACK = 0.02, 1.5, 0.3
"""Setbacks of this share of the spread, as a root mean square, give a caution of 1."""
_GAIN, _GAIN_RATE = 0.1, 1.5
"""A pair's halves are this much larger and smaller as a whole, which finds the best scale."""


def _gains(count: int) -> Doubles:
    return _GAIN * (1.0 - 2 * (np.arange(count) % 2))


class Smoothing(Settings):
    """It has the members of a `Distribution` that a lineage uses."""

    window: ClassVar[int] = 30
    averaging: ClassVar[float] = 0.05

    mean: Array
    shape: Array
    """The covariance at a width of 1."""
    width: float = _FIRST_WIDTH
    blur: float = _FIRST_BLUR
    """The least ratio of the width to the mean's size. It falls with time."""
    spread: float = 0
    """A running average of the rewards' deviation within a generation."""
    caution: float = 1
    """From 1 up it follows the rewards themselves, and at 0 their ranks."""

    @classmethod
    def around(cls, mean: Doubles, shape: Doubles) -> Self:
        return cls(mean=mean, shape=shape)

    @classmethod
    def near(cls, mean: Doubles, shape: Doubles, blur: float = _LAST_BLUR) -> Self:
        width = blur * _size(mean, shape) or _FIRST_WIDTH
        return cls(mean=mean, shape=shape, width=width, blur=blur)

    def passed_on(self, inherited: Distribution, shape: Doubles, is_pruned: bool) -> Self:
        """It has learnt no covariance to pass on. A pruner also refines, with less blur."""
        blur = self.blur * _REFINING if is_pruned else max(self.blur, _MATURE_BLUR)
        heir = self.near(inherited.mean, shape, max(_LEAST_BLUR, blur))
        return heir.model_copy(update={"caution": self.caution})

    @property
    def is_mature(self) -> bool:
        return self.blur <= _MATURE_BLUR

    @property
    def covariance(self) -> Doubles:
        return self.shape * self.width**2

    def samples(self, count: int, rng: Generator) -> Doubles:
        steps = mirrored(np.linalg.cholesky(self.covariance), count, rng)
        return np.asarray((self.mean + steps) * np.exp(_gains(count))[:, None])

    def after(self, samples: Doubles, rewards: Doubles, setback: float) -> Self:
        """`setback` is how far the policy itself fell short of its usual return."""
        count, deviation = len(samples), float(rewards.std())
        spread = self.spread + 0.1 * (deviation - self.spread) if self.spread else deviation
        by_reward = (rewards - rewards.mean()) / max(spread, deviation / _MOST_SURPRISE, 1e-30)
        by_rank = count * weights_by_rank(count)[np.argsort(best_first(samples, rewards))]
        # At first the best samples lead and the scale stays, as doing nothing is the safest policy.
        maturity = min(1, (_FIRST_BLUR - self.blur) / (_FIRST_BLUR - _MATURE_BLUR))
        alarm = (setback / max(_USUAL_SETBACK * spread, 1e-30)) ** 2
        caution = min(_MOST_CAUTION, self.caution + _CAUTION_RATE * (alarm - self.caution))
        share = maturity * min(1, caution)
        pulls = share * _RATE * by_reward + (1 - share) * _RATE_BY_RANK * by_rank
        pulls *= min(1, _MOST_SAMPLES / count)
        steps = samples * np.exp(-_gains(count))[:, None] - self.mean
        gain = math.exp(_GAIN_RATE * maturity**2 * pulls @ _gains(count))
        slowing = count / _SAMPLES_TO_HALVE_THE_BLUR / _FIRST_BLUR
        blur = max(min(self.blur, _LAST_BLUR), 1 / (1 / self.blur + slowing))
        most = max(_MOST_WIDTH, self.width)  # A saved network may have larger weights.
        width = float(np.clip(self.width * gain * blur / self.blur, _LEAST_WIDTH, most))
        mean = (self.mean + pulls @ steps) * gain
        mean /= max(1, blur * _size(mean, self.shape) / width)
        changes = {"mean": mean, "width": width, "blur": blur, "spread": spread}
        return self.model_copy(update=changes | {"caution": caution})


def _size(mean: Doubles, shape: Doubles) -> float:
    return math.sqrt(mean @ np.linalg.solve(shape, mean) / len(mean))
