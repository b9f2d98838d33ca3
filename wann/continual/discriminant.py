"""A streaming linear discriminant, after Hayes and Kanan (2020).

It keeps sums over all rows so far, to which their order makes no difference. So it cannot forget.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles
from wann.continual import features
from wann.continual.feature_search import forward_selection
from wann.continual.settings import MAX_FEATURES
from wann.data.split import Split
from wann.engines.contract import Engine
from wann.errors import InputError
from wann.network.network import Network
from wann.network.weights import own_weights

_ROWS_AT_ONCE, _RIDGE, _ROWS_FOR_PRIORS, _SHARPNESS = 4096, 1e-3, 30, (0.05, 10)
_SHRINKAGES = np.logspace(-4, 1, 21)
"""As shares of each feature's variance."""


class Discriminant(NamedTuple):
    features: Network
    counts: Doubles
    """Of each class's rows."""
    means: Doubles
    """Classes x features."""
    scatter: Doubles
    """The sum of the products of the rows' distances from their classes' means."""

    @classmethod
    def none(cls, network: Network) -> Self:
        if (size := network.num_outputs) > 2 * MAX_FEATURES:
            raise InputError(f"{size:,} features are over the limit of {2 * MAX_FEATURES:,}")
        return cls(network, np.zeros(0), np.zeros((0, size)), np.zeros((size, size)))

    def with_rows(self, rows: Split, num_classes: int, engine: Engine) -> "Discriminant":
        more = 0, num_classes - len(self.counts)
        counts, means = np.pad(self.counts, more), np.pad(self.means, [more, (0, 0)])
        scatter, weights = self.scatter.copy(), own_weights(self.features)
        for start in range(0, len(rows.y), _ROWS_AT_ONCE):
            x, y = rows.x[start:][:_ROWS_AT_ONCE], rows.y[start:][:_ROWS_AT_ONCE]
            values = engine.outputs(self.features, weights, x).astype(float)
            if not np.isfinite(values).all():
                raise InputError("the features overflow; are the rows in the units of the first?")
            classes, places, sizes = np.unique(y, return_inverse=True, return_counts=True)
            own_means = np.stack([values[y == each].mean(axis=0) for each in classes])
            moves, shares = own_means - means[classes], sizes / (sizes + counts[classes])
            # Chan's update: the rows about their own means, and those about the earlier ones.
            between = moves * np.sqrt(shares * counts[classes])[:, None]
            distances = np.vstack([values - own_means[places], between])
            scatter += distances.T @ distances
            means[classes] += shares[:, None] * moves
            counts[classes] += sizes
        return Discriminant(self.features, counts, means, scatter)

    def with_more_inputs(self, places: Sequence[int | None], rng: Generator) -> "Discriminant":
        network = features.with_more_inputs(self.features, places, rng)
        more = 0, network.num_outputs - self.features.num_outputs
        means = np.pad(self.means, [(0, 0), more])
        return Discriminant(network, self.counts, means, np.pad(self.scatter, more))

    def solved(self, features_per_class: int | None) -> Network:
        """A network with an output for each class."""
        total = self.counts.sum()
        shares, centre = self.counts / total, self.counts @ self.means / total
        means, within = self.means - centre, self.scatter / total
        spread = features.spread_of(within.diagonal() + shares @ np.square(means))
        means, within = means / spread, within / np.outer(spread, spread)
        with_classes = means.T * shares
        covariance, kept = within + with_classes @ means, np.arange(len(spread))
        if features_per_class and (count := features_per_class * len(shares)) < len(kept):
            kept = np.sort(forward_selection(covariance, with_classes, count, _RIDGE))
        part, means = np.ix_(kept, kept), means[:, kept]
        shrinkage, sharpness = _shrinkage_and_sharpness(
            covariance[part], with_classes[kept], shares, total
        )
        weights = sharpness * np.linalg.solve(within[part] + shrinkage * np.eye(len(kept)), means.T)
        priors = np.log(shares.clip(1e-300)) * total / (total + _ROWS_FOR_PRIORS)
        biases = priors - (means.T * weights).sum(axis=0) / 2
        weights /= spread[kept, None]
        biases -= centre[kept] @ weights
        return features.with_head(features.chosen(self.features, kept), weights, biases)


def _shrinkage_and_sharpness(
    covariance: Doubles, with_classes: Doubles, shares: Doubles, total: float
) -> tuple[float, float]:
    """The shrinkage, by generalised cross-validation of a ridge regression on the classes.

    Also the factor that makes the scores as sure as that regression would be on rows left out. With
    eigenvalues e, each shrinkage a uses sum(e / (e + a)) of the rows' freedom, and a left-out row's
    residual is its own over the unused share. If a share `lost` of the signal goes with that, the
    rest of the error is noise, and the right scale of a score is its signal over that noise.
    """
    values, vectors = np.linalg.eigh(covariance)
    values, tried = values.clip(0), _SHRINKAGES[:, None]
    products = np.square(vectors.T @ with_classes).sum(axis=1) / (1 - shares @ shares + 1e-30)
    signals = (products / (values + tried)).sum(axis=1)
    explained = (products * (values + 2 * tried) / np.square(values + tried)).sum(axis=1)
    unused = (1 - ((values / (values + tried)).sum(axis=1) + 1) / total).clip(1e-9)
    errors = (1 - explained).clip(1e-14) / np.square(unused)
    best = errors.argmin()
    lost = (1 - signals[best]) / unused[best]
    sharpness = (1 - lost) * (1 - signals[best]) / max(errors[best] - lost**2, 1e-12)
    return float(_SHRINKAGES[best]), float(np.clip(sharpness, *_SHARPNESS))
