"""The environments that can be asked for by name."""

import contextlib
import inspect
import json
from typing import Any

from pydantic import Field, JsonValue, field_validator

from wann.environments.built_in import BUILT_IN, TWINS, SwingUp
from wann.environments.dynamics import Dynamics
from wann.environments.gym import STEP_LIMIT, GymTask
from wann.errors import InputError, blaming, unknown
from wann.functions.imports import imported, names_code
from wann.settings import Settings
from wann.tasks.guard import STEP_TIMEOUT
from wann.tasks.task import Environment


class EnvironmentSource(Settings):
    """A control task, as configs and saved networks hold it."""

    id: str = SwingUp.name
    """The environment is a built-in one, a Gymnasium id, or your Dynamics as my_module:Name.

    The built-in ones are swingup, cartpole, pendulum, acrobot, mountain-car and double-pole. An id
    like my_module:MyEnv-v0 first imports the module, which may be in the current folder.
    """
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """These arguments are passed to gymnasium.make, or to the Dynamics.

    Of the built-in ones, swingup takes max_steps, and cartpole takes velocities. With num_envs,
    Gymnasium makes a vector environment.
    """
    fused: bool = False
    """With true, the search plays a Gymnasium environment's built-in twin, if it has one.

    Results are reported on the real one. With arguments, the twin is not used.
    """
    standardise: bool | None = None
    """With true, observations and actions are scaled, so that their units do not matter.

    By default a search scales them, except in the built-in environments.
    """
    step_limit: int = Field(STEP_LIMIT, ge=1)
    """An episode is truncated after this many steps.

    An environment's own longer time limit takes precedence.
    """
    step_timeout: float = Field(STEP_TIMEOUT, gt=0)
    """A network fails if one step takes more than this many seconds.

    That is a step of up to 32 episodes side by side. The limit relies on SIGALRM, so it cannot stop
    native code that never returns to Python, and has no effect on Windows.
    """

    @field_validator("arguments")
    @classmethod
    def _can_be_saved(cls, arguments: dict[str, JsonValue]) -> dict[str, JsonValue]:
        json.dumps(arguments, allow_nan=False)
        return arguments

    def load(self) -> Environment:
        found: Any = BUILT_IN.get(self.id, self.id)
        if self.fused and not self.arguments:
            found = TWINS.get(self.id, found)
        if names_code(self.id):
            with contextlib.suppress(InputError):  # Gymnasium writes ids without a version so too.
                kind = imported(self.id)
                is_dynamics = issubclass(kind if isinstance(kind, type) else type(kind), Dynamics)
                found = kind if is_dynamics else found
        if isinstance(found, Dynamics) and not self.arguments:
            return found
        if not (isinstance(found, type) and issubclass(found, Dynamics)):
            return GymTask(found, self.step_limit, self.step_timeout, **self.arguments)
        with blaming("environment.arguments"):
            known = inspect.signature(found).parameters
            for key in self.arguments.keys() - known.keys():
                raise unknown("key", key, known)
            try:
                dynamics = found(**self.arguments)
            except TypeError as error:
                raise InputError(str(error)) from None
        dynamics.motion  # noqa: B018  # What cannot be traced is refused before any work.
        return dynamics

    def __str__(self) -> str:
        return self.id
