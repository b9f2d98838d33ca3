"""Small environments, well and badly behaved."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Probe(gymnasium.Env):
    """Shows (1, -1) and pays 1 a step. `fault` happens when the action is positive."""

    def __init__(self, fault=None, length=3, actions=None, seen=None):
        self.observation_space = spaces.Box(-1, 1, (2,))
        self.action_space = actions or spaces.Box(-1, 1, (1,))
        self.fault, self.length, self.seen = fault, length, seen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.fault == "rarely raises" and self.np_random.random() < 0.02:
            raise RuntimeError("bad luck")
        self.steps = 0
        return np.float32([1, -1]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        if self.seen is not None:
            self.seen.append(action)
        self.steps += 1
        fault = self.fault if np.max(action) > 0 else None
        if fault == "raises":
            raise RuntimeError("the robot fell off the table")
        if fault == "hangs":
            time.sleep(100)
        reward = np.nan if fault == "pays nan" else 1.0
        seen = np.float32([np.nan if fault == "shows nan" else 1, -1])
        is_over = self.steps >= self.length
        return seen, reward, is_over and fault != "truncates", is_over and fault == "truncates", {}


gymnasium.register("Probe-v0", Probe, disable_env_checker=True)


def wrapped(**arguments):
    whole = gymnasium.make("CartPole-v1", **arguments)
    return gymnasium.wrappers.TransformObservation(whole, lambda x: x[::2], spaces.Box(-9, 9, (2,)))


gymnasium.register("Wrapped-v0", wrapped)


class Slow(gymnasium.Env):
    """An episode is one step, which takes `pause` seconds."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(2)
    pause = 0

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        time.sleep(self.pause)
        return np.ones(1, np.float32), float(action), True, False, {}


gymnasium.register("Slow-v0", "tests.environments:Slow")


class Follow(gymnasium.Env):
    """The best action is 22 + 5 x for an x in [-1, 1], which it shows in any units."""

    action_space = spaces.Box(15, 30, (1,))

    def __init__(self, centre=0, size=1, is_bounded=True):
        ends = (centre - size, centre + size) if is_bounded else (-np.inf, np.inf)
        self.observation_space = spaces.Box(*ends, (1,), np.float64)
        self.centre, self.size = centre, size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._next(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = 1 - abs(action - (22 + 5 * self.x)) / 5  # Of shape (1,).
        return self._next(), reward, False, False, {}

    def _next(self):
        self.x = self.np_random.uniform(-1, 1)
        return np.array([self.centre + self.size * self.x])


gymnasium.register("Follow-v0", Follow, max_episode_steps=20, disable_env_checker=True)


class Shapes(gymnasium.Env):
    """Shows random observations of any space, and takes actions of any."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 0.0, False, False, {}
