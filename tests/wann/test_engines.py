"""The contract that every engine keeps."""

import json
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import wann
from tests.builders import ACTIVATIONS, alone, networks, random_data, random_network
from tests.wann.contract import AWKWARD, assert_engines_agree, assert_overflows_agree
from wann import Network, Training, randomness
from wann.engines.choice import choose_engine
from wann.engines.learning import RULE_NAMES, Extras, OptimizerName

RULES = [name for name in RULE_NAMES if not name.endswith("pool")]
OPTIMIZERS = get_args(OptimizerName)
DEFINITIONS = {
    "linear": lambda x: x,
    "step": lambda x: x > 0,
    "sine": lambda x: np.sin(np.pi * x),
    "gaussian": lambda x: np.exp(-(x**2) / 2),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "inverse": lambda x: -x,
    "abs": np.abs,
    "relu": lambda x: np.maximum(x, 0),
    "cosine": lambda x: np.cos(np.pi * x),
    "squared": lambda x: x**2,
}


@pytest.mark.parametrize("rule", RULES)
@given(networks(), st.sampled_from([1, 3, 7, 37, 128, 129, 300]), st.sampled_from(OPTIMIZERS))
@example(AWKWARD, 37, "adam")
@example(AWKWARD, 1, "adam")
@example(Network(3, 2, weights=[]), 5, "sgd")
@example(Network(3, 2, weights=[]), 1, "sgd")
def test_engines_agree_on_random_networks(contender, rule, network, batch_size, optimizer):
    data = random_data(0, 2 * batch_size + 3, network.num_inputs, network.num_outputs)
    lr = {"sgd": 0.01, "adam": 0.001, "adadelta": 0.5}[optimizer]
    lr = min(lr, 0.01) if rule in ("hebbian", "bcm") else lr
    training = Training(
        learning_rule=rule, optimizer=optimizer, lr=lr, batch_size=batch_size, num_epochs=2
    )
    assert_engines_agree(contender, network, data, training)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("rule", RULES)
def test_engines_agree_at_real_learning_rates(contender, digits, rule, optimizer):
    lr = {"sgd": 0.1, "adam": 0.01, "adadelta": 1.0}[optimizer]
    network = random_network(1, activations=["tanh", "sigmoid"])
    training = Training(
        learning_rule=rule, optimizer=optimizer, lr=lr, batch_size=200, num_epochs=2
    )
    assert_engines_agree(contender, network, digits, training)


@pytest.mark.parametrize("rule", RULES)
def test_engines_agree_with_a_falling_rate_and_weight_decay(contender, digits, rule):
    training = Training(learning_rule=rule, lr_schedule="linear", weight_decay=2, num_epochs=2)
    assert_engines_agree(
        contender, random_network(1, activations=["tanh", "sigmoid"]), digits, training
    )


def test_the_rate_falls_and_weights_decay_as_documented(engine):
    """With inputs of 0 there is no gradient, and only the decay is left."""
    network, data = Network(1, 2, [[0, 1]], weights=[1]), wann.Dataset(np.zeros((4, 1)), [0, 1] * 2)
    training = Training(lr=0.1, lr_schedule="linear", weight_decay=2, batch_size=1, num_epochs=1)
    [score] = wann.evaluate([network], data, training, engine=engine)
    assert score.network.weights[0] == pytest.approx(0.8 * 0.85 * 0.9 * 0.95)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_engines_agree_on_each_derivative_in_hidden_and_output_neurons(contender, name):
    pairs = [[0, 4], [1, 4], [4, 2], [4, 3], [1, 3]]
    network = Network(2, 2, pairs, [name, "linear", name], [0.7, -0.4, 0.6, -0.5, 0.3])
    training = Training(optimizer="sgd", lr=0.5, batch_size=50, num_epochs=1)
    assert_engines_agree(contender, network, random_data(0, 100, 2, 2), training)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_follow_their_definitions(engine, name):
    tolerance = {"cpu": 5e-7, "cuda": 2e-6, "torch": 1e-4}[engine]
    x = np.float32([*np.linspace(-4, 4, 4001), *np.linspace(-200, 200, 777), 1e-9, -1e-9])[:, None]
    got = wann.predict(Network(1, 1, [[0, 1]], [name], [1]), x, engine=engine)
    np.testing.assert_allclose(got, DEFINITIONS[name](x.astype(float)), atol=tolerance, rtol=1e-7)


def test_engines_agree_behind_an_overflow(contender):
    assert_overflows_agree(contender)


@pytest.mark.parametrize("rule", RULES)
def test_engines_agree_on_whether_an_overflow_ends_a_training(contender, rule):
    pairs, names = [[0, 4], [4, 5], [5, 2], [1, 6], [6, 3]], ["squared", "step", "tanh"]
    network = Network(2, 2, pairs, ["linear"] * 2 + names, [1e30, 1, 0.5, 0.3, -0.2])
    training, data = Training(learning_rule=rule, num_epochs=1), random_data(0, 20, 2, 2)
    ours, definition = (
        wann.evaluate([network], data, training, 0, *on)[0] for on in (contender, ("torch", False))
    )
    assert ours.reward == pytest.approx(definition.reward, abs=1e-5)
    assert ours.succeeded == (rule == "last_layer")


def test_training_matches_the_original_code(shared, engine):
    """Through the engine, so that feedback alignment can be given the original's weights."""
    folder = shared / "reference"
    data = wann.Dataset(**np.load(folder / "digits.npz"))
    cases = json.loads((folder / "training.json").read_text())
    assert sum("feedback_weights" in case for case in cases) == 2
    for case in cases:
        network, training = Network.load(folder / case["network"]), Training(**case["params"])
        feedback = np.float32(case["feedback_weights"]) if "feedback_weights" in case else None
        trainer = choose_engine(engine).trainer(alone(network), training, Extras(feedback))
        epochs = len(case["batch_losses"])
        batches = np.tile(next(randomness.epochs(1000, training.batch_size, False, 0)), (epochs, 1))
        losses, _ = trainer.run(data.train, batches)
        np.testing.assert_allclose(losses[0], np.ravel(case["batch_losses"]), atol=1e-4)
        np.testing.assert_allclose(trainer.weights(), case["final_weights"], atol=2e-4)


@pytest.mark.parametrize("rule", RULES)
def test_a_score_does_not_depend_on_the_other_networks(digits, engine, rule):
    population = [random_network(s, num_hidden=3 * s).with_weights(None) for s in range(3)]
    exploding = random_network(5, density=1, activations=["squared"])
    exploding = exploding.with_weights(exploding.weights * 1e4)
    training = Training(learning_rule=rule, num_epochs=1)
    first, *together = wann.evaluate([exploding, *population], digits, training, 7, engine)
    assert "diverged" in first.failure
    assert (first.reward, first.accuracy, first.network) == (-np.inf, None, None)
    for network, score in zip(population, together, strict=True):
        [single] = wann.evaluate([network], digits, training, 7, engine)
        assert (single.reward, single.network, single.engine) == (
            score.reward,
            score.network,
            engine,
        )


def test_testing_predates_hashes(engine):
    network, data = random_network(2, 5, 3, density=0.7), random_data(1, 257, 5, 3)
    outputs = torch.tensor(wann.predict(network, data.x, engine="torch"))
    [score] = wann.evaluate([network], data, wann.FixedWeights(), engine=engine)
    loss = torch.nn.functional.cross_entropy(outputs, torch.tensor(data.y).long())
    assert score.reward == pytest.approx(-loss.item(), abs=1e-5)
    assert score.accuracy == pytest.approx(np.mean(outputs.numpy().argmax(axis=1) == data.y))


def test_an_engine_that_cannot_do_the_job_says_so(digits):
    arguments = [random_network(0)], digits, Training(num_epochs=1)
    assert wann.evaluate(*arguments)[0].engine == "cpu"
    with pytest.raises(wann.InputError, match="did you mean 'torch'"):
        wann.evaluate(*arguments, engine="troch")
    with pytest.raises(wann.InputError, match="cpu engine cannot use CUDA"):
        wann.evaluate(*arguments, engine="cpu", use_cuda=True)


def test_cuda_agrees_with_the_cpu_or_is_refused(digits):
    arguments = [random_network(0)], digits, Training(learning_rule="hebbian", num_epochs=1)
    if torch.cuda.is_available():
        [score] = wann.evaluate(*arguments, use_cuda=True)
        assert score.reward == pytest.approx(wann.evaluate(*arguments)[0].reward, abs=1e-3)
    else:
        with pytest.raises(wann.InputError, match="no CUDA device"):
            wann.evaluate(*arguments, use_cuda=True)
