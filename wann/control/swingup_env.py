"""Swing-up as the Gymnasium environment `wann/SwingUp-v0`."""

from typing import Any

import gymnasium
import numpy as np

from wann.arrays import Floats
from wann.control import swingup


class SwingUpEnv(gymnasium.Env[Floats, Floats]):
    """`reset(options={"state": (x, v, angle, spin)})` starts from a chosen state."""

    def __init__(self) -> None:
        unbounded = np.finfo(np.float32).max
        high = np.array([unbounded, unbounded, 1, 1, unbounded], np.float32)
        self.observation_space = gymnasium.spaces.Box(-high, high)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))
        self.state = np.zeros(4)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = swingup.start_states(1, self.np_random)[0]
        self.state = np.array((options or {}).get("state", drawn), float)
        return swingup.observe(self.state), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self.state, reward, terminated = swingup.step(self.state, float(action[0]))
        return swingup.observe(self.state), float(reward), bool(terminated), False, {}


gymnasium.register("wann/SwingUp-v0", f"{__name__}:SwingUpEnv", max_episode_steps=swingup.MAX_STEPS)
