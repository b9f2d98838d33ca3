"""Between an environment's observations and actions, and a network's inputs and outputs."""

from typing import Any

import numpy as np
from gymnasium import spaces

from wann.arrays import Floats
from wann.errors import InputError

_ACTION_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Spaces:
    """Of one episode, also where the environment is a vector of many."""

    def __init__(self, environment: Any, name: str) -> None:
        self.observation_space, self.action_space = observations, actions = [
            getattr(environment, f"single_{kind}", None) or getattr(environment, kind)
            for kind in ("observation_space", "action_space")
        ]
        if not observations.is_np_flattenable:
            raise InputError(f"{name}: observations of {observations} have no fixed size")
        if not isinstance(actions, _ACTION_SPACES):
            raise InputError(
                f"{name}: the actions are {actions}, and must be Box, Discrete, MultiDiscrete or"
                " MultiBinary"
            )
        self.num_inputs = int(spaces.flatdim(observations))
        self.num_outputs = int(spaces.flatdim(actions))
        self.is_box = isinstance(observations, spaces.Box)
        self.is_flat = self.is_box and len(observations.shape) == 1

    def inputs(self, observation: Any) -> Any:
        if self.is_box:  # The common case, without the cost of dispatching.
            return observation if self.is_flat else np.ravel(observation)
        return spaces.flatten(self.observation_space, observation)

    def actions(self, outputs: Floats) -> Any:
        """One for each row of outputs."""
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            return (space.start + outputs.argmax(axis=1)).tolist()
        if isinstance(space, spaces.MultiDiscrete):
            groups = np.split(outputs, np.cumsum(space.nvec)[:-1], axis=1)
            choices = np.column_stack([group.argmax(axis=1) for group in groups])
            return (space.start + choices.reshape(-1, *space.shape)).astype(space.dtype)
        shaped = outputs.reshape(-1, *space.shape)
        if isinstance(space, spaces.MultiBinary):
            return (shaped > 0).astype(space.dtype)
        shaped = shaped if space.dtype.kind == "f" else np.rint(shaped)
        return np.minimum(np.maximum(shaped, space.low), space.high).astype(space.dtype)
