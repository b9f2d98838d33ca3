from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wann
from search.rewiring import rewire
from tests.builders import networks


@given(networks(), st.booleans())
@example(wann.Network(1, 1, [[wann.BIAS, 2], [2, 3], [3, 4], [4, 1]], ["relu"] * 4), False)
def test_rewiring_keeps_the_size_the_neurons_and_the_biases(network, keep_degrees):
    rewired = rewire(network, np.random.default_rng(0), keep_degrees)
    assert (rewired.num_connections, rewired.activations) == (
        network.num_connections,
        network.activations,
    )
    biases = network.connections[:, 0] == wann.BIAS
    assert np.array_equal(rewired.connections[biases], network.connections[biases])
    if keep_degrees:
        assert np.array_equal(
            np.sort(rewired.connections, axis=0), np.sort(network.connections, axis=0)
        )


@pytest.mark.parametrize("keep_degrees", [False, True])
def test_rewiring_moves_connections_within_each_pair_of_depths(keep_degrees):
    dense = wann.dense_network(20, [10, 10], 5)
    network = wann.Network(20, 5, dense.connections[::3], dense.activations)
    rewired = rewire(network, np.random.default_rng(0), keep_degrees)
    before, after = (net.connections for net in (network, rewired))
    layers = [Counter(map(tuple, np.digitize(pairs, [0, 20, 25, 35]))) for pairs in (before, after)]
    assert layers[0] == layers[1]
    assert len(set(map(tuple, before)) & set(map(tuple, after))) < 0.6 * len(before)
