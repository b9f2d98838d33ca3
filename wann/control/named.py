"""The environments that can be asked for by name."""

import json

from pydantic import Field, JsonValue, field_validator

from wann.control.gym import STEP_LIMIT, STEP_TIMEOUT, GymTask
from wann.control.swingup import MAX_STEPS, SwingUp
from wann.errors import blaming
from wann.settings import Settings


class _SwingUpArguments(Settings):
    max_steps: int = MAX_STEPS


class EnvironmentSource(Settings):
    """A control task, as configs and saved networks hold it."""

    id: str = SwingUp.name
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    step_limit: int = Field(STEP_LIMIT, ge=1)
    step_timeout: float = Field(STEP_TIMEOUT, gt=0)

    @field_validator("arguments")
    @classmethod
    def _can_be_saved(cls, arguments: dict[str, JsonValue]) -> dict[str, JsonValue]:
        json.dumps(arguments, allow_nan=False)
        return arguments

    def load(self) -> SwingUp | GymTask:
        if self.id != SwingUp.name:
            return GymTask(self.id, self.step_limit, self.step_timeout, **self.arguments)
        with blaming("environment.arguments"):
            return SwingUp(_SwingUpArguments.model_validate(self.arguments).max_steps)

    def __str__(self) -> str:
        return self.id
