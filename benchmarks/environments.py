"""Environments that need memory, for `wann search --data benchmarks.environments:NAME`."""

import gymnasium
import numpy as np

import wann


def cartpole_without_velocities(**arguments):
    whole = gymnasium.make("CartPole-v1", **arguments)
    space = gymnasium.spaces.Box(
        whole.observation_space.low[::2], whole.observation_space.high[::2]
    )
    return gymnasium.wrappers.TransformObservation(whole, lambda seen: seen[::2], space)


gymnasium.register("CartPoleWithoutVelocities-v0", f"{__name__}:cartpole_without_velocities")


class BackwardsMotor(wann.Dynamics):
    """Bring a point to 0, with a motor that is wired backwards in half of the episodes."""

    num_actions, max_steps = 1, 60

    def start(self, rng):
        return rng.uniform(0.5, 1) * rng.choice([-1, 1]), 0.0, rng.choice([-1, 1])

    def observe(self, state):
        return state[:2]

    def step(self, state, action):
        x, _, wiring = state
        v = wiring * np.clip(action[0], -1, 1)
        return (x + 0.1 * v, v, wiring), 1 - np.minimum(np.abs(x), 2), False


class SwitchingReward(wann.Dynamics):
    """One of two sides pays, and they swap twice in an episode. Only the last pay is seen."""

    num_actions, max_steps = 1, 60

    def start(self, rng):
        return 0.0, rng.choice([-1, 1]), rng.integers(10, 30), rng.integers(35, 50)

    def observe(self, state):
        return state[:1]

    def step(self, state, action):
        _, side, first, second = state
        pay = np.where(side * action[0] > 0, 1.0, -1.0)
        side = np.where((first == 0) | (second == 0), -side, side)
        return (pay, side, first - 1, second - 1), pay, False
