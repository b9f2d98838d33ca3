"""Cart-pole swing-up, as Gaier and Ha define it. The fused kernel is tested against this.

A state is (x, v, angle, spin), in the last axis of an array.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from wann import deadline, files
from wann.arrays import Doubles, Floats
from wann.control.episodes import Episodes, Policy
from wann.errors import InputError

TOTAL_MASS, POLE_MASS, POLE_LENGTH, GRAVITY = 1.0, 0.5, 0.6, 9.82
FORCE, FRICTION = 10.0, 0.1
TIME_STEP, TRACK_END, MAX_STEPS = 0.01, 2.4, 1000


@dataclass(frozen=True)
class SwingUp:
    """Swing a hanging pole up and balance it near the middle of the track."""

    max_steps: int = MAX_STEPS

    name: ClassVar[str] = "swingup"
    num_inputs: ClassVar[int] = 5
    num_outputs: ClassVar[int] = 1

    def __post_init__(self) -> None:
        if not 1 <= self.max_steps <= files.MAX_STEPS:
            raise InputError(
                f"max_steps must be at least 1, up to {files.MAX_STEPS:,}, not {self.max_steps}"
            )


def start_states(count: int, rng: np.random.Generator) -> Doubles:
    return rng.normal([0, 0, np.pi, 0], 0.2, size=(count, 4))


def observe(state: Doubles) -> Floats:
    x, v, angle, spin = state.T
    return np.stack([x, v, np.cos(angle), np.sin(angle), spin], axis=-1, dtype=np.float32)


def step(state: Doubles, action: Any) -> tuple[Doubles, Doubles, NDArray[np.bool_]]:
    """One explicit Euler step: the new state, its reward, and whether the cart left the track."""
    x, v, angle, spin = state.T
    sin, cos = np.sin(angle), np.cos(angle)
    push = FORCE * np.clip(action, -1, 1) - FRICTION * v
    swing = POLE_MASS * POLE_LENGTH * spin**2 * sin
    inertia = 4 * TOTAL_MASS - 3 * POLE_MASS * cos**2
    dv = (-2 * swing + 3 * POLE_MASS * GRAVITY * sin * cos + 4 * push) / inertia
    torque = -3 * swing * cos + 6 * TOTAL_MASS * GRAVITY * sin + 6 * push * cos
    state = state + TIME_STEP * np.stack([v, dv, spin, torque / (POLE_LENGTH * inertia)], axis=-1)
    x, _, angle, _ = state.T
    reward = (np.cos(angle) + 1) / 2 * np.cos(np.pi * x / (2 * TRACK_END))
    return state, reward, np.abs(x) > TRACK_END


def play(policy: Policy, starts: Doubles, max_steps: int) -> Episodes:
    """An episode from each start, side by side."""
    state, returns, ended = starts, np.zeros(len(starts)), np.zeros(len(starts), bool)
    for _ in range(max_steps):
        deadline.check()
        action = policy(observe(state))[:, 0].astype(float)
        moved, reward, is_off_track = step(state, np.where(np.isfinite(action), action, np.nan))
        returns += np.where(ended, 0, np.where(np.isfinite(action), reward, np.nan))
        ended |= is_off_track
        state = np.where(ended[:, None], state, moved)
        if ended.all():
            break
    return Episodes(returns, ended)
