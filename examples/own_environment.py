"""Gymnasium's Pendulum-v1. Search it with: wann search --data own_environment:Pendulum"""

import numpy as np

import wann


class Pendulum(wann.Dynamics):
    num_actions, max_steps = 1, 200

    def start(self, rng):
        return rng.uniform(-np.pi, np.pi), rng.uniform(-1, 1)

    def observe(self, state):
        return np.cos(state[0]), np.sin(state[0]), state[1]

    def step(self, state, action):
        (angle, spin), torque = state, np.clip(action[0], -2, 2)
        tilt = (angle + np.pi) % (2 * np.pi) - np.pi
        cost = tilt**2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = np.clip(spin + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
        return (angle + 0.05 * spin, spin), -cost, False
