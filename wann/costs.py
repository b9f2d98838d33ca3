"""A price on connections, which keeps a search on few rows from fitting their noise."""

import dataclasses
import math

import numpy as np

from wann.data.dataset import Dataset
from wann.network import Network
from wann.scoring import Priced, Score

_LARGEST_EXPONENT = 600  # Keeps the reward finite.


def charged(score: Score, network: Network, data: Dataset, prices: Priced) -> Score:
    """As in an information criterion, the cost adds to the rows' negative log-likelihood.

    For regression that is half the log of the squared error per row, so the cost is a factor.
    """
    if not score.succeeded or not (prices.direct_cost or prices.hidden_cost):
        return score
    hidden = np.count_nonzero((network.connections >= network.first_hidden).any(axis=1))
    cost = prices.hidden_cost * hidden + prices.direct_cost * (network.num_connections - hidden)
    per_row = float(cost) / len(data.y)
    if data.is_regression:
        reward = score.reward * math.exp(min(2 * per_row, _LARGEST_EXPONENT))
    else:
        reward = score.reward - per_row
    return dataclasses.replace(score, reward=reward)
