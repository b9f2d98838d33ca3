"""The environments that can be asked for by name."""

from typing import Any

from pydantic import Field

from wann.control.gym import STEP_LIMIT, STEP_TIMEOUT, GymTask
from wann.control.swingup import SwingUp
from wann.errors import unknown
from wann.settings import Settings


class EnvironmentSource(Settings):
    """A control task, as configs and saved networks hold it."""

    id: str = SwingUp.name
    arguments: dict[str, Any] = Field(default_factory=dict)
    step_limit: int = Field(STEP_LIMIT, ge=1)
    step_timeout: float = Field(STEP_TIMEOUT, gt=0)

    def load(self) -> SwingUp | GymTask:
        if self.id != SwingUp.name:
            return GymTask(self.id, self.step_limit, self.step_timeout, **self.arguments)
        for argument in self.arguments.keys() - {"max_steps"}:
            raise unknown("argument of swingup", argument, ["max_steps"])
        return SwingUp(**self.arguments)

    def __str__(self) -> str:
        return self.id
