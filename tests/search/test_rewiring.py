import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wann
from search.analysis.rewiring import rewired_copy
from tests.builders import networks


@given(networks(), st.booleans())
@example(wann.Network(1, 1, [[wann.BIAS, 2], [2, 3], [3, 4], [4, 1]], ["relu"] * 4), False)
def test_rewiring_keeps_the_size_the_neurons_and_the_biases(network, keep_degrees):
    rewired = rewired_copy(network, np.random.default_rng(0), keep_degrees)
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
    rewired = rewired_copy(network, np.random.default_rng(0), keep_degrees)
    before, after = (net.connections for net in (network, rewired))
    layers = [Counter(map(tuple, np.digitize(pairs, [0, 20, 25, 35]))) for pairs in (before, after)]
    assert layers[0] == layers[1]
    assert len(set(map(tuple, before)) & set(map(tuple, after))) < 0.6 * len(before)


def test_a_champion_beats_its_rewired_copies(cli):
    small = "--set=evolution.max_connections=60", "--set=evolution.population_size=2"
    cli(
        "search",
        *small,
        "--set=evolution.num_sizes=1",
        "--generations=25",
        "--workers=0",
        "--out=r",
    )
    arguments = "rewire", "r/champion.json", "--copies=4", "--repeats=2", "--workers=0"
    report = json.loads(cli(*arguments, "--json").out)
    for kind in ("rewired", "rewired_degrees_kept"):
        assert report["original"] > report[kind]["best"] > report[kind]["mean"] > 0.1
        assert (report[kind]["as_good"], report[kind]["failed"]) == (0, 0)
    assert f"{report['rewired']['mean']:.2%} ±" in cli(*arguments).out


def test_a_fully_wired_network_is_its_own_control(cli):
    """So the original gets no advantage from its saved weights."""
    network = wann.Network(5, 1, [[source, 5] for source in range(5)], weights=[9, 9, 9, 9, 9])
    network.save("full.json")
    arguments = "rewire", "full.json", "--data=swingup", "--copies=2", "--workers=0", "--json"
    report = json.loads(cli(*arguments).out)
    assert report["rewired_degrees_kept"]["mean"] == report["original"]
    assert report["rewired_degrees_kept"]["as_good"] == 2


def test_copies_that_diverge_are_counted(cli):
    wann.dense_network(64, [3], 10).save("net.json")
    doomed = "--set=training.optimizer=sgd", "--set=training.lr=1e30"
    printed = cli("rewire", "net.json", *doomed, "--copies=2", "--repeats=1", "--workers=0").out
    assert printed.count("failed") == 3
