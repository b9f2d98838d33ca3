"""Users' own activations, losses, rules and dynamics."""

import json
import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import wann
from examples.own_activation import softsign
from examples.own_environment import Pendulum
from examples.own_loss import quantile
from examples.own_rule import instar
from tests.builders import random_amounts, random_data, random_network, run_python
from wann.functions.activations import Activation
from wann.functions.formula import NUMPY
from wann.functions.near_one import without_cancellation

SUITS_THE_SIMULATOR = True
UNARY = [
    *(np.negative, np.abs, np.sin, np.cos, np.tanh, np.arctan, np.square, np.arcsinh),
    *(lambda a: np.exp(-a * a), lambda a: np.log(1 + a * a), lambda a: np.sqrt(1 + a * a)),
    *(lambda a: np.clip(a, -1, 2), lambda a: 1 / (1 + np.exp(-a)), lambda a: a - np.floor(a)),
]
BINARY = [
    *(np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.logaddexp),
    *(lambda a, b: a / (1 + b * b), lambda a, b: np.where(a > b, a * b, a - b)),
    lambda a, b: (1 + a * a) ** np.tanh(b),
]


def applied(operation, *operands):
    return lambda x: operation(*(operand(x) for operand in operands))


FORMULAS = st.recursive(
    st.sampled_from([lambda x: x, lambda x: 0.7 * x - 0.3, lambda x: 1.3]),
    lambda inner: (
        st.builds(applied, st.sampled_from(UNARY), inner)
        | st.builds(applied, st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(FORMULAS, st.integers(0, 999))
def test_derivatives_agree_with_finite_differences(plain, seed):
    traced, x, h = wann.activation(plain), np.random.default_rng(seed).uniform(-2, 2), 1e-6
    left, right = (plain(x) - plain(x - h)) / h, (plain(x + h) - plain(x)) / h
    assume(left == pytest.approx(right, rel=1e-3, abs=1e-4))  # Not at a corner.
    assert traced(x) == pytest.approx(plain(x), abs=1e-9)
    [slope] = traced.slope.run(NUMPY, [x, traced(x)])
    assert slope == pytest.approx((left + right) / 2, rel=1e-4, abs=1e-5)


@given(FORMULAS)
def test_a_formula_survives_its_text(plain):
    traced = wann.activation(plain)
    assert Activation.of({"name": traced.name, "formula": traced.formula.lines()}) == traced


@wann.activation
def every_operation(x):
    return sum(own(x) for own in UNARY[:-1]) / 9 + sum(own(x, np.sin(x)) for own in BINARY) / 9


def test_every_operation_gives_numpys_values(engine):
    x = np.linspace(-3, 3, 20)[:, None]
    network = wann.Network(1, 1, [[0, 1]], [every_operation], [1])
    got = wann.predict(network, x, engine=engine)
    np.testing.assert_allclose(got, every_operation(x), atol=1e-5)


@pytest.mark.parametrize(
    ("data", "outputs", "more"),
    [
        (random_data(0, 12, 3, 2), 2, {}),
        (random_amounts(0, 12, 3), 1, {"loss": quantile, "learning_rule": instar}),
        (random_data(0, 12, 3, 2), 2, {"loss": quantile, "learning_rule": instar}),
    ],
)
def test_training_agrees_with_torch(engine, data, outputs, more):
    network = random_network(1, 3, outputs, 2, 0.8, ["relu"])
    network = network.with_activation(network.first_hidden, softsign)
    training = wann.Training(batch_size=6, num_epochs=1, optimizer="sgd", lr=0.3, **more)
    [ours], [torch] = (wann.evaluate([network], data, training, 0, e) for e in (engine, "torch"))
    assert np.abs(torch.network.weights - network.weights).max() > 0.01
    np.testing.assert_allclose(ours.network.weights, torch.network.weights, atol=2e-5)
    np.testing.assert_allclose(ours.batch_losses, torch.batch_losses, atol=2e-5)


def test_a_rule_adds_its_mean_over_the_batch(engine):
    network = wann.Network(1, 2, [[0, 3], [3, 1]], ["linear"] * 3, [0.5, 1])
    data, x = wann.Dataset([[1], [3]], [0, 1]), np.array([1, 3])
    training = wann.Training(learning_rule=instar, num_epochs=1, lr=0.1)
    [score] = wann.evaluate([network], data, training, 0, engine)
    assert score.network.weights[0] == pytest.approx(0.5 + 0.1 * np.mean(0.5 * x * (x - 0.5)))


def test_dynamics_give_the_return_of_a_plain_loop(engine):
    from wann.randomness import Stream, generator

    task, network = Pendulum(), wann.Network(3, 1, [[1, 3], [2, 3]], [softsign], [-2, -1])
    task.max_steps = 20
    state, expected = task.start(generator(0, Stream.EPISODES)), 0
    for _ in range(20):
        _, sine, spin = task.observe(state)
        state, reward, _ = task.step(state, [softsign(-2 * sine - spin)])
        expected += reward
    [score] = wann.evaluate([network], task, wann.FixedWeights(num_trials=1), 0, engine)
    assert score.reward == pytest.approx(expected, rel=1e-4)


def test_a_saved_network_needs_no_module_and_exports_alike(tmp_path):
    import onnxruntime
    import torch

    from wann.export.onnx_model import to_onnx

    network, x = wann.Network(1, 1, [[0, 1]], [every_operation], [1]), np.float32([[-2], [0.4]])
    network.save(tmp_path / "net.json")
    script = "import wann; print(wann.predict(wann.Network.load('net.json'), [[0.4]]).item())"
    assert float(run_python(script, tmp_path)) == pytest.approx(every_operation(0.4), abs=1e-5)
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    in_onnx = session.run(None, {session.get_inputs()[0].name: x})[0]
    for got in in_onnx, network.to_torch()(torch.tensor(x)).detach():
        np.testing.assert_allclose(got, every_operation(x), atol=1e-5)


@pytest.mark.parametrize(
    ("activation", "message"),
    [
        ("os:getcwd", "unknown activation"),
        ({"name": "f", "formula": ["t0 = system(x)", "return t0"]}, "is not a step"),
        ({"name": "f", "formula": ["return __import__"]}, "no number, variable"),
        ({"name": "f", "formula": ["t0 = abs(x)"] * 500}, "at most 201"),
    ],
)
def test_a_file_can_name_no_code(tmp_path, activation, message):
    document = {"num_inputs": 1, "num_outputs": 1, "connections": [], "activations": [activation]}
    if isinstance(activation, dict):
        document |= {"activations": [0], "formulas": [activation]}
    (tmp_path / "net.json").write_text(json.dumps(document))
    with pytest.raises(wann.InputError, match=message):
        wann.Network.load(tmp_path / "net.json")


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: x if x > 0 else 0, "np.where"),
        (lambda x: max(x, 0), "np.maximum"),
        (lambda x: math.sin(x), "np.sin for math.sin"),
        (lambda x: np.cumsum(x), "np.cumsum cannot be traced"),
        (lambda x: None, "one number is expected"),
    ],
)
def test_what_cannot_be_traced_says_what_to_write(function, advice):
    with pytest.raises(wann.InputError, match=advice):
        wann.activation(function)


def test_a_quotient_of_exponentials_is_right_far_out(engine):
    ratio = wann.activation(lambda x: np.exp(x) / (1 + np.exp(x)))
    network = wann.Network(1, 1, [[0, 1]], [ratio], [1])
    x = np.float32([[-5], [0], [20], [40], [65], [80]])
    expected = 1 / (1 + np.exp(-x))
    data = wann.Dataset(x, expected.ravel())
    [score] = wann.evaluate([network], data, wann.FixedWeights(), engine=engine)
    assert score.reward == pytest.approx(0, abs=1e-9)
    exec(wann.to_python(network), module := {})
    for outputs in ratio(x), module["outputs"](x):
        assert outputs == pytest.approx(expected, rel=1e-4)


def test_a_product_of_differences_in_a_rule_does_not_cancel():
    rule = wann.local_rule(lambda pre, post, weight: (pre - post) ** 2)
    x = np.linspace(999, 1001, 64)[:, None]
    training = wann.Training(
        learning_rule=rule, output_rule=rule, lr=1, num_epochs=1, batch_size=64
    )
    network = wann.Network(1, 1, [[0, 1]], weights=[1.0001])
    [score] = wann.evaluate([network], wann.Dataset(x, x.ravel() + 0.5), training)
    assert score.network.weights[0] == pytest.approx(1.0101, abs=1e-4)


@settings(max_examples=100)
@given(FORMULAS, st.sampled_from([np.expm1, np.sinh, np.arcsinh, lambda a: np.log1p(a * a)]))
def test_rewriting_against_cancellation_keeps_the_values(inner, outer):
    traced, x = wann.activation(applied(outer, inner)), np.linspace(-2, 2, 101)
    with np.errstate(all="ignore"):
        [found] = without_cancellation(traced.formula).run(NUMPY, [x])
    np.testing.assert_allclose(found, traced(x), rtol=1e-6, atol=1e-12)
