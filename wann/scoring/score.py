"""How a network did."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats
from wann.network.network import Network
from wann.scoring.hints.advice import Hints


@dataclass(frozen=True, eq=False)
class Score:
    """How a network did. Higher is better, and a failure has a reward of minus infinity.

    >>> import wann
    >>> wann.Score(-0.5, accuracy=0.8).succeeded, wann.Score.failed("diverged").reward
    (True, -inf)
    """

    reward: float
    """The negative loss, or the mean return."""
    accuracy: float | None = None
    """The share of right answers. For regression this, like the other accuracies, is R²."""
    network: Network | None = None
    """The network with its trained weights, if the scoring trains."""
    failure: str | None = None
    """Why there is no score."""
    engine: str | None = None
    """The one that gave the score."""
    batch_losses: Floats | None = field(default=None, repr=False)
    """After training: epochs x batches, each taken before its batch's update."""
    batch_accuracies: Floats | None = field(default=None, repr=False)
    """Likewise."""
    rewards: tuple[float, ...] = ()
    """One per shared weight."""
    accuracies: tuple[float, ...] = ()
    """One per shared weight, or per task of a sequence."""
    returns: Doubles | None = field(default=None, repr=False)
    """Shared weights x trials."""
    terminated: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Shared weights x trials: True for an episode that terminated, False for one truncated."""
    hints: Hints | None = field(default=None, repr=False)
    """If `evaluate` was asked for them."""
    steps: int = field(default=0, repr=False)
    """Of all its episodes. In a fused environment, one that terminates counts as at most 200."""

    @property
    def best_reward(self) -> float:
        """The reward at the best of the shared weights."""
        return max(self.rewards, default=self.reward)

    @property
    def succeeded(self) -> bool:
        """Whether there is a finite reward."""
        return self.failure is None and math.isfinite(self.reward)

    @classmethod
    def failed(cls, reason: str, engine: str | None = None) -> Self:
        """A score that ranks last, for a scoring function of your own to give."""
        return cls(-math.inf, failure=reason, engine=engine)
