"""Starting weights for a network that scans, which suit the cases that it will see."""

import numpy as np
from numpy.random import Generator

from wann.arrays import Doubles, Floats
from wann.functions.activations import Activation
from wann.network.maps import Reader, cells_of
from wann.network.network import Network
from wann.network.streaming import stream_of

_VALUES_SEEN, _FEWEST_CASES = 2**16, 8
_P_ZERO_SUM, _THRESHOLDS, _OUTPUT_GAIN = 0.8, (0.15, 0.85), 0.25
_MOST_DEVIATIONS = 4
"""Where a sum is nearly always the same, its deviation may come to this."""


def fitted_to(network: Network, x: Floats, rng: Generator) -> Floats:
    """Random filters, each scaled to a spread of 1, and with a bias that lies within that spread.

    Many have taps that sum to 0. They respond to a signal's fine detail however small that is
    beside its slow swings, which training alone would take very long to find.
    """
    shape = network.attributes.shape
    assert shape
    stream, count = stream_of(network, shape), max(_FEWEST_CASES, _VALUES_SEEN // x.shape[1])
    grid = x[rng.permutation(len(x))[:count]].reshape(-1, *shape)
    weights = rng.standard_normal(network.num_connections) * (network.sources >= 0)
    fan_in = np.bincount(network.targets)[network.targets]
    weights *= np.where(network.targets < network.first_hidden, _OUTPUT_GAIN, 1) / np.sqrt(fan_in)

    def compute(number: int, read: Reader) -> Doubles:
        neuron, _, slots, connections = stream.filters[number]
        taps, activation = connections[slots > 0], Activation.of(network.activation_of(neuron))
        sources, is_zero_sum = network.sources[taps], rng.random() < _P_ZERO_SUM
        for channel in np.unique(sources[sources < shape[2]]) if is_zero_sum else ():
            if len(of_channel := taps[sources == channel]) > 1:
                weights[of_channel] -= weights[of_channel].mean()
        terms = zip(weights[connections], slots.tolist(), strict=True)
        sums = sum((weight * read(slot) for weight, slot in terms), 0 * read(0))
        low, threshold, high = np.quantile(sums, [0.16, rng.uniform(*_THRESHOLDS), 0.84])
        spread = max((high - low) / 2, sums.std() / _MOST_DEVIATIONS) or 1
        spread /= 2 if activation.name == "sigmoid" else 1  # It is half as steep as tanh.
        weights[taps] /= spread
        weights[connections[slots == 0]] = bias = -threshold / spread * (0 in slots)
        return np.asarray(activation(sums / spread + bias) * read(0))

    channels = [grid[..., channel] for channel in stream.channels]
    with np.errstate(all="ignore"):
        cells_of(channels, stream.sizes, stream.pools, stream.taps, compute, len(grid))
    return np.nan_to_num(weights).astype(np.float32)
