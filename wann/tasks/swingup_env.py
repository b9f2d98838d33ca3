"""Swing-up as the Gymnasium environment `wann/SwingUp-v0`."""

from typing import Any

import gymnasium
import numpy as np

from wann.arrays import Floats
from wann.errors import InputError
from wann.tasks.environments import SwingUp

_DYNAMICS = SwingUp()


class SwingUpEnv(gymnasium.Env[Floats, Floats]):
    """`SwingUp` as a Gymnasium environment, which importing wann registers as wann/SwingUp-v0.

    The option `state` starts an episode from a chosen position, speed, angle and spin.

    Args:
        render_mode: None, as it draws nothing.

    >>> import wann
    >>> observation, _ = wann.SwingUpEnv().reset(options={"state": (1, 0, 0, 0)})
    >>> observation.tolist()
    [1.0, 0.0, 1.0, 0.0, 0.0]
    """

    def __init__(self, render_mode: str | None = None) -> None:
        if render_mode is not None:
            raise InputError(f"it has no render_mode {render_mode!r}; `wann play` draws swingup")
        unbounded = np.finfo(np.float32).max
        high = np.array([unbounded, unbounded, 1, 1, unbounded], np.float32)
        self.observation_space = gymnasium.spaces.Box(-high, high)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))
        self.state = np.zeros(4)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = _DYNAMICS.start(self.np_random)
        self.state = np.array((options or {}).get("state", drawn), float)
        return np.array(_DYNAMICS.observe(self.state), np.float32), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        state, reward, terminated = _DYNAMICS.step(self.state, [float(action[0])])
        self.state = np.array(state)
        return (
            np.array(_DYNAMICS.observe(self.state), np.float32),
            float(reward),
            bool(terminated),
            False,
            {},
        )


gymnasium.register(
    "wann/SwingUp-v0", f"{__name__}:SwingUpEnv", max_episode_steps=_DYNAMICS.max_steps
)
