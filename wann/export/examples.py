"""Rows that a network might meet, drawn from what its file says. They give no real row away."""

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles
from wann.encoding.columns import Column
from wann.encoding.grids import feature_places
from wann.encoding.words import OTHER
from wann.network.network import Network
from wann.randomness import Stream, generator
from wann.using.prediction import preprocessing_of


def example_features(network: Network, count: int) -> Doubles:
    known, rng = preprocessing_of(network), generator(0, Stream.REPORTS)
    if pictures := known.pictures:
        shape = count, pictures.raw_shape[0] * pictures.raw_shape[1]
        return np.ceil(pictures.white * rng.random(shape)) * (rng.random(shape) < 0.25)
    if known.columns:
        return np.column_stack([_values(column, count, rng) for column in known.columns])
    normal = rng.standard_normal((count, network.num_inputs))
    features = np.asarray(normal * known.scale + known.shift)
    if cases := known.cases:
        places = feature_places(cases)
        features[:, places] = features[:, places] * cases.scale + cases.shift
    return features


def _values(column: Column, count: int, rng: Generator) -> Doubles:
    if column.kind == "category":
        return rng.choice(column.codes or [OTHER], count).astype(float)
    low, high = column.bulk or column.range or (-1, 1)
    # The fill is the median, and most rows lie near it.
    return column.fill + rng.random(count) * (rng.uniform(low, high, count) - column.fill)
