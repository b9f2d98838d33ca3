"""Functions keep their digits in single precision, near 0 and in their tails."""

import numpy as np
import pytest
from scipy.special import erf, expit

import wann
from benchmarks import devices
from wann.functions.formula import NUMPY
from wann.functions.trace import RECORDING

SUITS_THE_SIMULATOR = True
NEAR_ZERO = [np.expm1, np.log1p, np.sinh, np.arcsinh, np.arctanh, erf, lambda x: 1 - np.exp(-x)]


@wann.activation
def shares_of_x(x):
    return sum((1 + at) * own(x) / x for at, own in enumerate(NEAR_ZERO))


@wann.activation
def with_tails(x):
    return np.log(1 + np.exp(x)) / np.exp(x) + np.log(np.exp(x) / (np.exp(x) + np.exp(1.1 * x)))


SOFTPLUS = wann.activation(lambda x: np.log1p(np.exp(x)))


@wann.activation
def slope_of_softplus(x):
    return SOFTPLUS.slope.run(RECORDING, [x, SOFTPLUS(x)])[0]


def side_by_side(*activations):
    count = len(activations)
    return wann.Network(
        count, count, [[at, count + at] for at in range(count)], activations, [1] * count
    )


def near_zero_and_in_tails():
    """A network, its inputs, and its outputs by NumPy's own functions in double precision."""
    sizes, far = np.geomspace(1e-9, 0.9, 16), np.linspace(-20, 10, 32)
    x = np.float32([np.append(sizes, -sizes), far, far, 50 - 1.5 * far]).T
    small, far, _, large = x.astype(float).T
    expected = [
        sum((1 + at) * own(small) / small for at, own in enumerate(NEAR_ZERO)),
        np.log1p(np.exp(far)) / np.exp(far) - np.logaddexp(0, 0.1 * far),
        expit(far),
        expit(large),
    ]
    return (
        side_by_side(shares_of_x, with_tails, "sigmoid", slope_of_softplus),
        x,
        np.column_stack(expected),
    )


def test_small_results_keep_their_digits(engine):
    network, x, expected = near_zero_and_in_tails()
    np.testing.assert_allclose(wann.predict(network, x, engine=engine), expected, rtol=3e-5)


def test_small_results_keep_their_digits_in_the_exports():
    import onnxruntime
    import torch

    from wann.export.onnx_model import to_onnx

    network, x, expected = near_zero_and_in_tails()
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    found = [session.run(None, {session.get_inputs()[0].name: x})[0]]
    found.append(network.to_torch()(torch.tensor(x)).detach())
    if not devices.missing_for("host"):
        found.append(devices.run("host", wann.to_c(network), x).outputs)
    for got in found:
        np.testing.assert_allclose(got, expected, rtol=3e-5)


def test_a_rule_keeps_its_digits_when_it_is_multiplied_out():
    rule = wann.local_rule(lambda pre, post: np.expm1(pre) * post)
    row = np.float32([1e-9, 2, 0, 0, 0])
    [terms] = rule.terms
    parts = ([each.run(NUMPY, row, np.float32)[0] for each in term[:2]] for term in terms)
    assert sum(a * b for a, b in parts) == pytest.approx(2e-9, rel=1e-5, abs=0)
