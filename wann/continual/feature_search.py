"""Finding a discriminant's features on its first task, for classes that are still to come.

Features that tell only the first classes apart would be of little use later. So they must tell
apart many small clusters of the first rows.
"""

import warnings

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles, Floats, Indices
from wann.continual import features
from wann.continual.random_features import random_filters, random_neurons
from wann.continual.settings import Method
from wann.engines.contract import Engine
from wann.network.network import Network
from wann.network.taps import Shape
from wann.network.weights import own_weights

_FOR_TABLES, _FOR_GRIDS, _GENERATIONS, _SHORTEST_SIDE = 500, 2000, 3, 8
_MOST_ROWS, _CLUSTERS, _ROWS_PER_CLUSTER, _NEWCOMERS, _RIDGE = 3000, 100, 20, 1000, 0.01


def first_features(
    x: Floats, shape: Shape | None, method: Method, rng: Generator, engine: Engine
) -> Network:
    """In each generation, the best of those so far and of new random ones survive."""
    if shape and min(shape[: 1 + (shape[1] > 1)]) < _SHORTEST_SIDE:
        shape = None
    count = method.num_features or (_FOR_GRIDS if shape else _FOR_TABLES)
    generations = method.feature_generations
    if generations is None:
        generations = _GENERATIONS * bool(shape and shape[1] > 1)
    x = x[rng.permutation(len(x))[:_MOST_ROWS]]

    def drawn(count: int) -> Network:
        return random_filters(x, shape, count, rng) if shape else random_neurons(x, count, rng)

    found = drawn(count)
    if generations and len(x) >= 2 * _ROWS_PER_CLUSTER:
        clusters = _clusters(x, rng)
        for _ in range(generations):
            found = features.joined(found, drawn(_NEWCOMERS))
            values = engine.outputs(found, own_weights(found), x)
            values = (values - values.mean(axis=0)) / features.spread_of(values.var(axis=0))
            products = values.T @ values / len(x), values.T @ clusters / len(x)
            found = features.chosen(found, np.sort(forward_selection(*products, count, _RIDGE)))
    return found if shape else features.features_of(found)


def _clusters(x: Floats, rng: Generator) -> Floats:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    count = min(_CLUSTERS, len(x) // _ROWS_PER_CLUSTER)
    means = KMeans(count, max_iter=10, random_state=int(rng.integers(2**31)))
    # Its sums would depend on the number of threads.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1),
    ):
        return np.asarray(np.eye(count, dtype=np.float32)[means.fit_predict(x)])


def forward_selection(
    covariance: Floats | Doubles, with_targets: Floats | Doubles, count: int, ridge: float
) -> Indices:
    """One at a time, the feature that best explains what the others leave of the targets."""
    left, unexplained = covariance.diagonal() + ridge, with_targets.copy()
    factor, chosen = np.zeros((count, len(left)), covariance.dtype), np.zeros(count, np.int64)
    for step in range(count):
        gains = np.square(unexplained).sum(axis=1) / left
        gains[chosen[:step]] = -1
        best = chosen[step] = gains.argmax()
        root = np.sqrt(left[best])
        factor[step] = (covariance[best] - factor[:step, best] @ factor[:step]) / root
        unexplained -= np.outer(factor[step], unexplained[best] / root)
        left = np.maximum(left - np.square(factor[step]), ridge)
    return chosen
