"""Swing-up as the Gymnasium environment `wann/SwingUp-v0`."""

import gymnasium

from wann.environments.adapters import DynamicsEnv
from wann.environments.built_in import SwingUp
from wann.errors import InputError
from wann.files import MAX_STEPS


class SwingUpEnv(DynamicsEnv):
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
        super().__init__(SwingUp(MAX_STEPS))  # Gymnasium's wrapper limits the steps.
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))


gymnasium.register(
    "wann/SwingUp-v0", f"{__name__}:SwingUpEnv", max_episode_steps=SwingUp().max_steps
)
