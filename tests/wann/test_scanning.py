"""Networks that scan, held to a plain loop over every position."""

import functools
import itertools
import pickle

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from wann import BIAS, InputError, Network, Scanning, Tap
from wann.engines.choice import choose_engine
from wann.export.onnx_model import to_onnx
from wann.network.scan_additions import Wirer
from wann.network.taps import size_at

FUNCTIONS = {"linear": lambda x: x, "relu": lambda x: max(x, 0), "abs": abs, "tanh": np.tanh}
SHAPES = (13, 1, 2), (7, 5, 1), (6, 9, 2), (1, 1, 3), (1, 6, 1), (32, 1, 1)


def random_scanner(seed, shape, num_outputs=3):
    rng, count = np.random.default_rng(seed), int(np.prod(shape))
    links = [[count - 1, count + num_outputs], [count + num_outputs, count]]
    names = ["linear"] * num_outputs + ["tanh"]
    scanning = Scanning(shape, [None] * len(names), [None] * 2)
    network = Network(count, num_outputs, links, names, scanning=scanning)
    for _ in range(4):
        wirer = Wirer(network, rng)
        additions = [wirer.neuron(list(FUNCTIONS), False), *(wirer.connection() for _ in range(8))]
        network = network.with_additions(filter(None, additions))
    return network.with_weights(rng.normal(0, 0.5, network.num_connections))


scanners = st.builds(random_scanner, st.integers(0, 10**6), st.sampled_from(SHAPES))


def rows_for(network, count=37):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, network.num_inputs)).astype(np.float32)
    return wann.Dataset(x, np.arange(count) % 3, sample_weight=rng.uniform(0.5, 2, count))


def by_hand(network, x):
    shape, levels, taps = network.scanning
    grid, first = x.reshape(shape), network.num_inputs

    @functools.cache
    def pooled(neuron, pool, level, row, column):
        rows, columns = size_at(shape, level)
        if not (0 <= row < rows and 0 <= column < columns):
            return 0.0
        if level == (0 if neuron < first else levels[neuron - first]):
            return grid[row, column, neuron] if neuron < first else value(neuron, row, column)
        larger = size_at(shape, level - 1)
        spans = (
            [2 * at, 2 * at + 1][:size] for at, size in zip((row, column), larger, strict=True)
        )
        block = [pooled(neuron, pool, level - 1, *at) for at in itertools.product(*spans)]
        return np.mean(block) if pool == "mean" else max(block)

    @functools.cache
    def value(neuron, row=None, column=None):
        total = 0.0
        for (source, target), weight, tap in zip(
            network.connections.tolist(), network.weights, taps, strict=True
        ):
            if target != neuron:
                continue
            if tap is None:
                total += weight * (
                    1 if source == BIAS else x[source] if source < first else value(source)
                )
            else:
                at = tap[2:] if row is None else (row - tap.row, column - tap.column)
                total += weight * pooled(source, tap.pool, tap.level, *at)
        return FUNCTIONS[network.activation_of(neuron)](total)

    return [value(first + output) for output in range(network.num_outputs)]


@settings(max_examples=25)
@given(scanners)
def test_every_way_of_computing_gives_the_plain_loops_outputs(network):
    x = rows_for(network, 19).x
    expected = pytest.approx(np.array([by_hand(network, row) for row in x[-2:]]), abs=2e-5)
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    assert wann.predict(network, x)[-2:] == expected
    assert wann.predict(network, x, engine="torch")[-2:] == expected
    assert network.to_torch()(torch.tensor(x)).detach().numpy()[-2:] == expected
    assert session.run(None, {"input": x})[0][-2:] == expected


@pytest.mark.parametrize(
    "rule", ["backprop", "direct_feedback_alignment", "sign_symmetry", "bcm", "last_layer"]
)
@pytest.mark.parametrize("shape", SHAPES[:3])
def test_training_agrees_with_torch(rule, shape, contender):
    networks = [random_scanner(seed, shape) for seed in range(2)]
    training = wann.Training(learning_rule=rule, optimizer="sgd", batch_size=18, num_epochs=2)
    ours, theirs = (
        wann.evaluate(networks, rows_for(networks[0]), training, 0, *engine)
        for engine in (contender, ("torch", False))
    )
    for before, one, other in zip(networks, ours, theirs, strict=True):
        assert one.batch_losses == pytest.approx(other.batch_losses, rel=1e-4)
        assert one.network.weights == pytest.approx(other.network.weights, abs=2e-6)
        assert abs(one.network.weights - before.weights).max() > 1e-3


@pytest.mark.parametrize("way", ["symmetric", "direct"])
def test_descent_as_a_formula_is_sgd(engine, way):
    def descent(pre, error, *, rate=2.0):
        return -rate * error * pre

    network, settings = (
        random_scanner(0, SHAPES[2]),
        {"feedback": way, "batch_size": 18, "optimizer": "sgd"},
    )
    by_rule, by_sgd = (
        wann.evaluate([network], rows_for(network), wann.Training(**settings, **more), 0, engine)[0]
        for more in ({"learning_rule": descent, "coefficients": {"rate": 1}}, {})
    )
    assert by_rule.network.weights == pytest.approx(by_sgd.network.weights, abs=2e-6)
    with pytest.raises(wann.InputError, match="term_pool uses pre_error"):
        wann.evaluate([network], rows_for(network), wann.Training(learning_rule="term_pool"))


@settings(max_examples=10)
@given(scanners)
def test_shared_weights_and_moments_agree_with_torch(network):
    data, scoring = rows_for(network, 150), wann.WeightAgnostic(weight_values=[-0.5, 0.3])
    ours, theirs = (wann.evaluate([network], data, scoring, engine=e)[0] for e in ("cpu", "torch"))
    assert ours.rewards == pytest.approx(theirs.rewards, rel=1e-4)
    ours, theirs = (choose_engine(e).moments(network, data.train) for e in ("cpu", "torch"))
    assert np.array(ours) == pytest.approx(np.array(theirs), rel=1e-3, abs=1e-5)


def test_a_score_does_not_depend_on_the_kinds_beside_it():
    scanner, plain = random_scanner(0, SHAPES[0]), wann.dense_network(26, [4], 3)
    networks, data = [scanner, plain, plain, scanner.with_weights(None)], rows_for(scanner)
    together = wann.evaluate(networks, data, wann.Training())
    alone = [wann.evaluate([network], data, wann.Training())[0] for network in networks]
    assert [(s.reward, s.network) for s in together] == [(s.reward, s.network) for s in alone]


@given(scanners)
def test_files_copies_and_splits_keep_the_taps(tmp_path_factory, network):
    network.save(path := tmp_path_factory.mktemp("net") / "net.json")
    assert (
        Network.load(path)
        == pickle.loads(pickle.dumps(wann.Population.of([network])))[0]
        == network
    )
    x = rows_for(network, 3).x
    expected = pytest.approx(wann.predict(network, x), abs=1e-5)
    assert wann.predict(network.without_dead_parts(), x) == expected
    assert wann.predict(network.with_split(network.num_connections - 1, "linear", 1), x) == expected


@pytest.mark.parametrize(
    ("links", "levels", "taps", "message"),
    [
        ([[0, 9]], [None, 0], [None], "needs a tap"),
        ([[9, 8]], [None, 0], [None], "needs a tap"),
        ([[2, 9]], [None, 0], [Tap()], "starts at no channel"),
        ([[0, 9]], [None, 1], [Tap()], "not at its target's level"),
        ([[9, 8]], [None, 1], [Tap()], "at no level"),
        ([[0, 9]], [None, 0], [Tap(row=-1)], "outside the map"),
        ([[0, 8]], [None, 0], [Tap(level=1, row=2)], "outside the map"),
        ([[0, 8], [2, 8]], [None, 0], [Tap("max", row=1), None], "listed twice"),
        ([[0, 8]], [0, None], [Tap()], "an output cannot scan"),
        ([[0, 8]], [None, 3], [Tap()], "from 0 to 2"),
        ([[0, 8]], [None, 0], [("median", 0, 0, 0)], "a tap is"),
    ],
)
def test_taps_that_make_no_sense_are_refused(links, levels, taps, message):
    with pytest.raises(InputError, match=message):
        Network(8, 1, links, ["linear", "relu"], scanning=Scanning((4, 1, 2), levels, taps))


def test_a_learner_refuses_it():
    with pytest.raises(InputError, match="EWC cannot train"):
        wann.Learner(random_scanner(0, SHAPES[0]))
