"""Other things as single Gymnasium environments, to be played one step at a time."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import iterate

from wann.arrays import Doubles, Floats
from wann.environments.noise import WithNoise
from wann.tasks.spaces import Spaces, as_reward


class DynamicsEnv(gymnasium.Env[Floats, Floats]):
    """Of a `Dynamics`, whose methods it calls on plain numbers."""

    def __init__(self, dynamics: Any) -> None:
        self.dynamics, self._state, self._steps = dynamics, tuple[Any, ...](), 0
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (dynamics.num_inputs,))
        self.action_space = gymnasium.spaces.Box(*_enclosing(dynamics.motion.saturating_actions))

    @cached_property
    def _whole(self) -> WithNoise:
        return WithNoise(self.dynamics)

    @property
    def state(self) -> tuple[Any, ...]:
        return tuple(self._whole.visible(self._state))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        drawn = (options or {}).get("state", self.dynamics.start(self.np_random))
        self._state, self._steps = _numbers(self._whole.completed(drawn, self.np_random)), 0
        return self._observation(), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        with np.errstate(all="ignore"):
            state, reward, ended = self._whole.step(self._state, _numbers(action))
        self._state, self._steps = _numbers(state), self._steps + 1
        is_late = self._steps >= self.dynamics.max_steps
        return self._observation(), float(reward), bool(ended), is_late, {}

    def _observation(self) -> Floats:
        return np.array(_numbers(self._whole.observe(self._state)), np.float32)


def _enclosing(bounds: Doubles) -> Floats:
    """In single precision, and rounded outwards, or an action could not reach them."""
    rounded, outwards = bounds.astype(np.float32), np.array([[-np.inf], [np.inf]], np.float32)
    is_inside = np.stack([rounded[0] > bounds[0], rounded[1] < bounds[1]])
    return np.where(is_inside, np.nextafter(rounded, outwards), rounded)


def _numbers(values: Any) -> tuple[Any, ...]:
    return tuple(np.array(values, float).ravel())


class FirstOfVector(gymnasium.Env[Any, Any]):
    def __init__(self, vector: Any, spaces: Spaces) -> None:
        self._vector, self._spaces, self._size = vector, spaces, 0
        self.observation_space, self.action_space = spaces.observation_space, spaces.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        seen = self._each(self._vector.reset(seed=seed)[0])
        self._size = len(seen)
        return seen[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seen, rewards, ended, truncated, _ = self._vector.step(np.array([action] * self._size))
        return self._each(seen)[0], as_reward(rewards[0]), bool(ended[0]), bool(truncated[0]), {}

    def close(self) -> None:
        self._vector.close()

    def _each(self, seen: Any) -> list[Any]:
        return list(seen if self._spaces.is_box else iterate(self._vector.observation_space, seen))
