"""A traced function gives what NumPy gives, or is refused."""

import random

import numpy as np
import pytest

import wann

RNG = np.random.default_rng(0)
X = np.array([-3, -0.5, 0, 0.5, 3, 1500, 2500.0])


def in_place(x):
    y = x * 2
    y += 1
    return y


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.divide(1, x, out=np.zeros_like(x), where=x != 0),
        lambda x: np.exp(-x, out=np.ones_like(x), where=x > 0),
        lambda x: x.astype(bool) * 2.0,
        lambda x: sum([x > 1000, x > 2000]),
        lambda x: (x > 1000).astype(float) + (x > 2000),
        lambda x: np.fmax(np.sqrt(x), 0.25),
        in_place,
        lambda x: np.round(x / 7, 1) + np.nan_to_num(np.sqrt(x)) + np.isclose(x, 3),
    ],
)
def test_it_gives_what_numpy_gives(function):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(wann.activation(function)(X), 1.0 * function(X))


def into_an_array(x):
    y = np.zeros(1)
    np.tanh(x, out=y)
    return y[0]


@pytest.mark.parametrize(
    "function",
    [
        into_an_array,
        lambda x: (x > 1000) + abs(x > 2000),
        lambda x: np.array([x > 1000, x > 2000]).sum(),
        lambda x: np.where(x > 0, x > 1000, False) + ~(x < 2000),
        lambda x: x + (RNG.random() < 1e-9),
        lambda x: np.exp(x, where=x > 0),
        lambda x: np.add(x > 0, x > 1, dtype=float),
        lambda x: (x > 0) - (x < 0),
        lambda x: x.astype(int) & 2,
        lambda x: x + random.random(),
        lambda x: x + (np.random.random() < 1e-9),
    ],
)
def test_or_it_is_refused(function):
    with pytest.raises(wann.InputError, match="cannot be traced"):
        wann.activation(function)


class Drift(wann.Dynamics):
    num_actions, max_steps = 1, 5

    def __init__(self, fault):
        self.fault, self.mass, self.last = fault, 1.0, 0.0
        self.rng, self.settings = np.random.default_rng(0), {"wind": 0.0}

    def start(self, rng):
        if self.fault == "attribute":
            self.mass = 1 + 1e-9 * rng.uniform()
        if self.fault == "seldom":
            self.mass = 2.0 if rng.random() < 0.02 else 1.0
        if self.fault == "entry":
            self.settings["wind"] = rng.uniform()
        return (rng.uniform(),)

    def observe(self, state):
        return (state[0] + (np.random.normal() if self.fault == "noise" else 0),)

    def step(self, state, action):
        x = state[0] + action[0] / self.mass + self.settings["wind"] + self.last
        if self.fault == "memory":
            self.last = action[0]
        if self.fault == "rare kick" and self.rng.random() < 1e-9:
            x = x + 1
        return (x,), -x * x, False


@pytest.mark.parametrize("fault", ["attribute", "seldom", "entry", "noise", "memory", "rare kick"])
def test_dynamics_that_would_be_frozen_into_constants_are_refused(fault):
    networks = [wann.Network(1, 1, weights=[])]
    assert wann.evaluate(networks, Drift(None), wann.FixedWeights())[0].succeeded
    with pytest.raises(wann.InputError, match=r"Drift.* cannot be traced"):
        wann.evaluate(networks, Drift(fault), wann.FixedWeights())


def test_a_parameter_that_is_edited_in_place_is_used():
    task, networks = Drift(None), [wann.Network(1, 1, weights=[])]
    calm = wann.evaluate(networks, task, wann.FixedWeights())[0].reward
    task.settings["wind"] = 10
    assert wann.evaluate(networks, task, wann.FixedWeights())[0].reward < calm - 5000


def test_a_state_whose_steps_single_precision_would_lose_is_refused():
    class Tank(wann.Dynamics):
        num_actions, max_steps = 1, 100

        def start(self, rng):
            return (101_325.0,)

        def step(self, state, action):
            return (state[0] + 0.003 * np.clip(action[0], 0, 1),), state[0], False

    with pytest.raises(wann.InputError, match="single precision loses"):
        wann.evaluate([wann.Network(1, 1, weights=[])], Tank(), wann.FixedWeights())
