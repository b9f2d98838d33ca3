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
    """How a network did. Higher is better, and a failure has a reward of minus infinity."""

    reward: float
    accuracy: float | None = None
    """For regression this, like the other accuracies, is R²."""
    network: Network | None = None
    """The network with its trained weights, if the scoring trains."""
    failure: str | None = None
    engine: str | None = None
    batch_losses: Floats | None = field(default=None, repr=False)
    """Epochs x batches, each taken before its batch's update."""
    batch_accuracies: Floats | None = field(default=None, repr=False)
    rewards: tuple[float, ...] = ()
    """One per shared weight."""
    accuracies: tuple[float, ...] = ()
    """One per shared weight, or per task of a sequence."""
    returns: Doubles | None = field(default=None, repr=False)
    """Shared weights x trials."""
    terminated: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Shared weights x trials: True for an episode that terminated, False for one truncated."""
    hints: Hints | None = field(default=None, repr=False)

    @property
    def best_reward(self) -> float:
        """At the best of the shared weights."""
        return max(self.rewards, default=self.reward)

    @property
    def succeeded(self) -> bool:
        return self.failure is None and math.isfinite(self.reward)

    @classmethod
    def failed(cls, reason: str, engine: str | None = None) -> Self:
        return cls(-math.inf, failure=reason, engine=engine)
