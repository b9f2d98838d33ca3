"""What a policy's file says of its environment's observations and actions."""

import math
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from wann.errors import InputError
from wann.settings import Settings

UNBOUNDED = 3.4028234663852886e38
"""The largest number in single precision, since JSON has no infinity."""


class PolicyForm(Settings):
    paths: tuple[tuple[str | int, ...], ...] = ()
    """The keys that lead to each part of an observation, if that is a dict or a tuple."""
    kind: Literal["amounts", "choices", "bits"] = "amounts"
    """Each value of an action is an output, the highest of several, or whether one is positive."""
    shape: tuple[NonNegativeInt, ...]
    dtype: str = Field(pattern=r"^(float(16|32|64)|u?int(8|16|32|64)|bool)$")
    low: tuple[float, ...]
    high: tuple[float, ...]
    """Of each value."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.low) == len(self.high) == math.prod(self.shape):
            raise InputError("low and high must have a value for each of the action's")
        return self

    @property
    def num_choices(self) -> list[int]:
        return [int(high - low) + 1 for low, high in zip(self.low, self.high, strict=True)]

    @property
    def num_outputs(self) -> int:
        return sum(self.num_choices) if self.kind == "choices" else len(self.low)

    @property
    def is_one_choice(self) -> bool:
        return self.kind == "choices" and len(self.low) == 1
