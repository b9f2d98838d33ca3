"""A price on connections, which keeps a search on few rows from fitting their noise."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from wann.network.network import Network
from wann.scoring.score import Score
from wann.scoring.scoring import OnOutputs
from wann.tasks.dataset import Dataset

_LARGEST_EXPONENT = 600  # Keeps the reward finite.


class Priced(OnOutputs):
    """By how much a connection must lower the loss, summed over the training rows, to pay."""

    direct_cost: float = Field(0.0, ge=0)
    """By how much a connection must lower the loss, summed over the rows.

    It is charged for each connection straight to an output.
    """
    hidden_cost: float = Field(0.0, ge=0)
    """The same for one into or out of a hidden neuron."""
    size_cost: float = Field(0.0, ge=0, le=1)
    """Times the root of the connections per output, it is added to the root of the loss."""

    def charged(
        self, scores: list[Score], networks: Sequence[Network], data: Dataset
    ) -> list[Score]:
        if not (self.direct_cost or self.hidden_cost or self.size_cost):
            return scores
        return [
            dataclasses.replace(score, reward=self._less_cost(score.reward, network, data))
            if score.succeeded
            else score
            for score, network in zip(scores, networks, strict=True)
        ]

    def _less_cost(self, reward: float, network: Network, data: Dataset) -> float:
        """As in an information criterion, the cost adds to the rows' negative log-likelihood.

        For regression that is half the log of the squared error per row, so the cost is a factor.
        """
        hidden = np.count_nonzero((network.connections >= network.first_hidden).any(axis=1))
        cost = self.hidden_cost * hidden + self.direct_cost * (network.num_connections - hidden)
        per_row = float(cost) / len(data.y)
        if data.is_regression:
            factor = math.exp(min(2 * per_row, _LARGEST_EXPONENT))
            reward = reward * factor if reward < 0 else reward / factor
            unit = float(data.train.variances.mean()) / data.num_outputs
        else:
            reward, unit = reward - per_row, 1 / max(1, data.num_outputs - 1)
        added = self.size_cost * math.sqrt(unit * network.num_connections)
        return reward - added * (2 * math.sqrt(max(0, -reward)) + added)
