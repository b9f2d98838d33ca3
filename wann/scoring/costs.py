"""A price on connections, which keeps a search on few rows from fitting their noise."""

import numpy as np
from pydantic import Field

from wann.network.population import Population
from wann.scoring.score import Scores
from wann.scoring.scoring import OnOutputs
from wann.tasks.dataset import Dataset

_LARGEST_EXPONENT = 600  # Keeps the reward finite.


class Priced(OnOutputs):
    """By how much a connection must lower the loss, summed over the training rows, to pay."""

    direct_cost: float = Field(0.0, ge=0)
    """A connection from an input straight to an output is charged this much.

    To pay, it must lower the loss, summed over the training rows, by more.
    """
    hidden_cost: float = Field(0.0, ge=0)
    """A connection into or out of a hidden neuron is charged this much, in the same way."""
    size_cost: float = Field(0.0, ge=0, le=1)
    """This times the root of the connections per output is added to the root of the loss."""

    def charged(self, scores: Scores, networks: Population, data: Dataset) -> Scores:
        """As in an information criterion, the cost adds to the rows' negative log-likelihood.

        For regression that is half the log of the squared error per row, so the cost is a factor.
        """
        if not (self.direct_cost or self.hidden_cost or self.size_cost):
            return scores
        later_end = np.maximum(networks.connections["source"], networks.connections["target"])
        hidden = networks.counted(later_end >= data.num_inputs + data.num_outputs)
        cost = self.hidden_cost * hidden + self.direct_cost * (networks.num_connections - hidden)
        has_score, per_row = np.isfinite(scores.reward), cost / len(data.y)
        reward = np.where(has_score, scores.reward, 0)
        if data.is_regression:
            factor = np.exp(np.minimum(2 * per_row, _LARGEST_EXPONENT))
            reward = reward * np.where(reward < 0, factor, 1 / factor)
            unit = float(data.train.variances.mean()) / data.num_outputs
        else:
            reward, unit = reward - per_row, 1 / max(1, data.num_outputs - 1)
        added = self.size_cost * np.sqrt(unit * networks.num_connections)
        reward -= added * (2 * np.sqrt(np.maximum(0, -reward)) + added)
        return scores.changed(reward=np.where(has_score, reward, -np.inf))
