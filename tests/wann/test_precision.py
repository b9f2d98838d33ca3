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


class Reactor(wann.Dynamics):
    num_actions, max_steps = 1, 1

    def start(self, rng):
        return 310.0, 10.0

    def step(self, state, action):
        return state, self.term(*state), False

    def term(self, kelvin, seconds):
        decayed = 1e6 * (1 - 0.5 ** (seconds / 9.5e8))
        return 3e31 * np.exp(-190e3 / (8.314 * kelvin)) + decayed


def return_in(task, engine="cpu"):
    silent = wann.Network(2, 1, weights=[])
    return wann.evaluate([silent], task, wann.FixedWeights(num_trials=1), engine=engine)[0].reward


def test_physical_terms_keep_their_size(engine):
    assert return_in(Reactor(), engine) == pytest.approx(Reactor().term(310, 10), rel=1e-4)


@pytest.mark.parametrize(
    "term",
    [
        lambda _, kelvin, seconds: 5e6 - 5e6 * np.exp(-seconds / 1e9),
        lambda _, kelvin, seconds: 1e9 * ((1 + 1e-9 * seconds) ** 100 - 1),
        lambda _, kelvin, seconds: 1e38 * np.exp(-35e3 / kelvin) * 1e12,
    ],
)
def test_a_term_that_single_precision_loses_is_refused(term):
    with pytest.raises(wann.InputError, match=r"the reward is about .* single precision loses"):
        return_in(type("Lossy", (Reactor,), {"term": term})())


def test_corners_that_cancel_leave_the_slope_at_zero():
    def slope(function, *inputs):
        return function.slope.run(NUMPY, [*inputs, function(*inputs)])[0]

    entropy = wann.loss(lambda o, t: np.maximum(o, 0) - o * t + np.log1p(np.exp(-abs(o))))
    assert [slope(entropy, 0.0, target) for target in (0, 1)] == pytest.approx([0.5, -0.5])
    assert slope(wann.activation(lambda x: np.sign(x) * np.log1p(abs(x))), 0.0) == pytest.approx(1)
    for steep in np.abs, np.cbrt:
        with np.errstate(all="ignore"):
            assert slope(wann.activation(lambda x, steep=steep: steep(x)), 0.0) == 0


@pytest.mark.parametrize(
    "elu",
    [
        lambda x: np.where(x > 0, x, np.expm1(x)),
        lambda x: np.maximum(x, 0) + np.minimum(np.expm1(x), 0),
    ],
)
def test_a_branch_that_overflows_unused_leaves_a_modules_gradient(elu):
    import torch

    module, x = side_by_side(wann.activation(elu)).to_torch(), torch.tensor([[100.0], [-1.0]])
    module(x).sum().backward()
    assert module.weights.grad.item() == pytest.approx(100 - np.exp(-1))
    slopes = torch.vmap(torch.func.grad(lambda row: module(row[None]).sum()))(x)
    assert slopes.ravel().tolist() == pytest.approx([1, np.exp(-1)])
    assert torch.func.hessian(module)(x[1:]).item() == pytest.approx(np.exp(-1))


def test_a_loss_only_near_a_resting_start_is_accepted():
    class Upright(wann.Dynamics):
        num_actions, max_steps = 1, 5000

        def start(self, rng):
            return 0.0, 0.0

        def step(self, state, action):
            angle, spin = state
            moved = angle + 1e-4 * spin, spin + 1e-4 * np.clip(action[0], -5, 5)
            return moved, np.cos(angle) - 1, False

    assert Upright().num_inputs == 2


@pytest.mark.parametrize(("tick", "period"), [(0.1, 1), (np.pi / 6, 2 * np.pi), (1 / 12, 24)])
def test_a_clock_that_may_wrap_a_step_later_is_accepted(tick, period):
    class Clock(wann.Dynamics):
        num_actions, max_steps = 1, 1000

        def start(self, rng):
            return (0.0,)

        def step(self, state, action):
            return ((state[0] + tick) % period,), 1.0 * (state[0] + tick > 3 * tick), False

    assert Clock().num_inputs == 1


def test_a_large_state_is_refused_though_a_held_action_would_move_it():
    class Regulated(wann.Dynamics):
        num_actions, max_steps = 1, 2000

        def start(self, rng):
            return 101_325.0, 0.0

        def step(self, state, action):
            pressure, rise = state
            return (pressure + 0.01 * rise, rise + 0.01 * np.clip(action[0], -1, 1)), rise, False

    with pytest.raises(wann.InputError, match="Keep it as its distance"):
        return_in(Regulated())


def test_a_lost_step_is_refused_in_small_units_too():
    class Gap(Reactor):
        def start(self, rng):
            return 1e-6, 0.0

        def step(self, state, action):
            return (state[0] + 1e-14, state[1]), 0.0, False

    with pytest.raises(wann.InputError, match=r"state\[0\] is about 1e-06"):
        return_in(Gap())
