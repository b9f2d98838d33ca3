"""The built-in environments. Configs and flags know each by its `name`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wann.tasks.dynamics import Dynamics


@dataclass(frozen=True)
class SwingUp(Dynamics):
    """Swing a hanging pole up and balance it near the middle of the track, as Gaier and Ha do."""

    max_steps: int = 1000

    name, num_actions = "swingup", 1
    observation_names = "x", "dx/dt", "cos θ", "sin θ", "dθ/dt"
    action_names = ("force",)
    num_inputs, num_outputs = len(observation_names), num_actions

    def __post_init__(self) -> None:
        self._require_sizes()

    def start(self, rng: np.random.Generator) -> Any:
        return rng.normal(0, 0.2, 4) + (0, 0, np.pi, 0)  # noqa: RUF005

    def observe(self, state: Any) -> Any:
        x, v, angle, spin = state
        return x, v, np.cos(angle), np.sin(angle), spin

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        """By Euler's method. It is chaotic, so reordering the terms would change every search."""
        mass, pole, length, gravity, dt, track = 1.0, 0.5, 0.6, 9.82, 0.01, 2.4
        x, v, angle, spin = state
        sin, cos = np.sin(angle), np.cos(angle)
        push = 10 * np.clip(action[0], -1, 1) - 0.1 * v
        swing = spin**2 * sin * (pole * length)
        per_inertia = 1 / (4 * mass + -3 * pole * cos**2)
        force = 4 * push + (sin * cos * (3 * pole * gravity) - 2 * swing)
        torque = push * (6 * cos) + (6 * mass * gravity * sin - swing * cos * 3)
        x, angle = x + dt * v, angle + dt * spin
        v = v + dt * (force * per_inertia)
        spin = spin + dt * (torque * (per_inertia * (1 / length)))
        reward = (np.cos(angle) + 1) / 2 * np.cos(np.pi / (2 * track) * x)
        return (x, v, angle, spin), reward, np.abs(x) > track


BUILT_IN = {kind.name: kind for kind in Dynamics.__subclasses__() if kind.__module__ == __name__}
