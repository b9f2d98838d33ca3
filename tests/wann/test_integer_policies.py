"""An integer policy's header acts as the network does, also where 16 bits are tight."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import wann
from benchmarks import devices
from wann import Network
from wann.export.integer.footprint import Overhead, flash_bytes
from wann.export.integer.rounding import Source, whole_neuron
from wann.export.integer.tables import ONE
from wann.functions.activations import linear

ACTION = Box(-1, 1, (1,))


class Draws(gymnasium.Env):
    def __init__(self, size, actions, centre, width):
        self.observation_space = Box(-np.inf, np.inf, (size,), np.float64)
        self.action_space, self.ends = actions, (centre - width, centre + width)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.seen(), {}

    def step(self, action):
        self.steps += 1
        return self.seen(), 0.0, False, self.steps == 30, {}

    def seen(self):
        return self.np_random.uniform(*self.ends, self.observation_space.shape)


def task_for(network, actions=ACTION, centre=0.0, width=1.0):
    return wann.GymTask(Draws, size=network.num_inputs, actions=actions, centre=centre, width=width)


def dense(num_inputs, num_outputs, rate=0.0):
    rng, count = np.random.default_rng(0), num_inputs * num_outputs
    network = Network(
        num_inputs,
        num_outputs,
        [[at % num_inputs, num_inputs + at // num_inputs] for at in range(count)],
        weights=rng.normal(0, 0.1, count),
    )
    return network.with_plasticity(np.c_[[rate] * count, rng.normal(size=(count, 4))])


def actions_of(network, task, bits=16, seen=None, device="host"):
    """The header's and the network's. The first must be the twin's too."""
    if missing := devices.missing_for(device):
        pytest.skip(f"{missing} is not installed")
    twin, agent = wann.quantise(network, task, bits), wann.Agent(network, task)
    if seen is None:
        (environment := task.environment()).reset(seed=1)
        seen = [environment.seen() for _ in range(30)]
    whole, state = twin.in_units(np.array(seen, float)), twin.first_state()
    result = devices.run(device, wann.to_integer_c(twin), whole, "-DPOLICY")
    assert result.outputs.tolist() == [twin.step(state, row[None])[0].tolist() for row in whole]
    if device == "avr":
        assert (
            result.flash <= flash_bytes(twin) <= Overhead.of(twin.program.known).flash_for(network)
        )
    units = [amount.unit for amount in twin.amounts]
    return result.outputs * units, np.array([agent.act(np.array(row)) for row in seen])


@pytest.mark.parametrize(("device", "bits"), [("host", 8), ("host", 16), ("avr", 8)])
@pytest.mark.parametrize("activation", ["tanh", "linear"])
@pytest.mark.parametrize("gain", [20, 60_000])
def test_a_steep_neuron_keeps_its_direction(gain, activation, device, bits):
    wiring, weights = [[0, 3], [1, 3], [3, 2]], [gain, -gain / 4, 2]
    network = Network(2, 1, wiring, ["linear", activation], weights)
    seen = [[0.3, 4], [-0.3, -4], [2, 7], [-2, -7], [2, 9], [0, -1]]
    ours, _ = actions_of(network, task_for(network, width=8), bits, seen, device)
    assert ours.ravel().tolist() == [-1, 1, 1, -1, -1, 1]


def test_a_steep_action_keeps_its_gain():
    network = Network(2, 1, [[0, 2], [1, 2]], weights=[20, -5])
    seen = [[0.02, 0], [0, 0.1], [-0.04, 0]]
    ours, _ = actions_of(network, task_for(network, width=8), 8, seen)
    assert ours.ravel() == pytest.approx([0.4, -0.5, -0.8], abs=0.04)


@pytest.mark.parametrize(("centre", "width"), [(1, 0.02), (20, 1), (1000, 1)])
def test_a_delayed_input_far_from_zero_starts_at_zero(centre, width):
    weights = [0.8 / centre, -0.5 / centre]
    network = Network(1, 1, [[0, 1], [0, 1]], weights=weights, delayed=[False, True])
    ours, theirs = actions_of(network, task_for(network, ACTION, centre, width))
    assert ours == pytest.approx(theirs, abs=0.002)


def test_hundreds_of_plastic_connections_keep_their_coefficients_and_have_no_bias():
    network = dense(33, 8, rate=0.01)
    ours, theirs = actions_of(network, task_for(network, Box(-10, 10, (8,))))
    assert ours == pytest.approx(theirs, abs=0.1)
    assert abs(np.mean(ours - theirs)) < 0.005


def test_a_policy_answers_a_push_beyond_its_calm_episodes():
    network = Network(1, 1, [[0, 1]], weights=[2])
    ours, _ = actions_of(network, task_for(network, width=0.05), seen=[[0.04], [0.2], [-0.39]])
    assert ours.ravel() == pytest.approx([0.08, 0.4, -0.78], abs=0.002)


@pytest.mark.parametrize(
    ("actions", "centre", "width"),
    [(Box(1e6, 1e6 + 2, (4,), np.int64), 0, 1), (Box(900, 1100, (4,)), 47.1, 1e-6)],
)
def test_numbers_of_64_bits_keep_their_values_and_fit_the_flash(actions, centre, width):
    task = task_for(network := dense(2, 4), actions, centre, width)
    network = network.with_preprocessing(task.fitted_encoding())
    ours, theirs = actions_of(network, task, 8, device="avr")
    assert ours == pytest.approx(theirs, abs=0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_step_stays_off_where_all_its_inputs_are_zero(sign):
    rng = np.random.default_rng(0)
    x, weights = 1.0 * (rng.random((600, 12)) < 0.1), sign * rng.normal(size=12)
    wiring = [*([at, 13] for at in range(12)), [13, 12]]
    network = Network(12, 1, wiring, ["linear", "step"], [*weights, 1])
    twin = wann.quantise(network, wann.Dataset(x, (x @ weights > 0) + rng.random(600) / 1e3), 8)
    is_on = twin.predict(twin.features(x)) * twin.amounts[0].unit > 0.5
    assert not is_on[~x.any(axis=1)].any()
    assert np.mean(is_on == (x @ weights > 0)) > 0.99


class Heater(wann.Dynamics):
    """In kelvin and watts."""

    num_actions, max_steps = 1, 200

    def start(self, rng):
        return (rng.uniform(288, 300),)

    def observe(self, state, rng):
        return (state[0] + rng.normal(0, 0.02),)

    def step(self, state, action):
        heat = np.clip(action[0], 0, 1500) - 10 * (state[0] - 293)
        return (state[0] + heat / 500,), -abs(state[0] - 330), False


@pytest.mark.parametrize("bits", [8, 16])
def test_a_thermostat_turns_off(bits):
    wiring = [[wann.BIAS, 2], [0, 2], [2, 1]]
    network = Network(1, 1, wiring, ["linear", "step"], [330, -1, 1200])
    ours, _ = actions_of(network, Heater(), bits, [[360], [300]])
    assert ours.ravel().tolist() == [0, pytest.approx(1200, 0.01)]


def test_an_action_that_the_step_clips_has_those_bounds_and_is_resolved_within_them():
    network = Network(1, 1, [[wann.BIAS, 1], [0, 1]], weights=[330e4, -1e4])
    ours, theirs = actions_of(network, Heater(), seen=[[300], [329.95], [331]])
    assert theirs.ravel() == pytest.approx([1500, 500, 0], abs=1)
    assert ours == pytest.approx(theirs, abs=150)


def test_an_action_reaches_a_bound_that_single_precision_cannot_hold():
    class Valve(Heater):
        def step(self, state, action):
            return state, 1.0 * (np.clip(action[0], 0, 0.7) >= 0.7), False

    agent = wann.Agent(Network(1, 1, [[0, 1]], weights=[1]), Valve())
    assert 0.7 <= float(agent.act(np.array([300.0]))[0]) < 0.7000001


def test_the_bias_makes_up_for_rounding_the_weights_of_categories():
    rng = np.random.default_rng(0)
    values = ONE * np.eye(4, dtype=np.int64)[rng.integers(4, size=(500, 60))].reshape(500, -1).T
    weights, sources = rng.normal(size=240), [Source(at, 1 / ONE, ONE) for at in range(240)]
    neuron = SimpleNamespace(weights=weights, sources=1 + np.arange(240), activation=linear)
    sums = weights @ values / ONE
    whole, step = whole_neuron(neuron, sources, values, sums, 8, 1 / 512, False)
    assert abs(np.mean(step * whole(values, 0) - sums)) < 0.002
