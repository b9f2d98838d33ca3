"""The settings of evolution."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from wann.activations import NAMES, activation_id
from wann.errors import InputError
from wann.settings import Settings


class Evolution(Settings):
    population_size: int = Field(64, ge=1, le=1_000_000)

    p_initial_connection_enabled: float = Field(0.05, ge=0, le=1)
    p_initial_split: float = Field(0.5, ge=0, le=1)
    activations: tuple[str, ...] = Field(("relu",), min_length=1)
    biases: Literal["none", "evolved", "all"] = "none"

    # Relative weights, which need not add up to 1.
    p_add_connection: float = Field(0.8, ge=0)
    p_add_node: float = Field(0.2, ge=0)
    p_change_activation: float = Field(0.0, ge=0)
    connect_to_outputs: bool = True
    num_mutations_per_generation: int = Field(1, ge=0)
    inherit_weights: bool = False

    p_complexity_objective: float = Field(0.8, ge=0, le=1)
    tournament_size: int = Field(8, ge=1)
    elite_ratio: float = Field(0.2, ge=0, le=1)
    cull_ratio: float = Field(0.2, ge=0, lt=1)

    @field_validator("biases", mode="before")
    @classmethod
    def _biases_from_yes_or_no(cls, value: object) -> object:
        return ("all" if value else "none") if isinstance(value, bool) else value

    @field_validator("activations")
    @classmethod
    def _known_activations(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            activation_id(name)
        return names

    @model_validator(mode="after")
    def _can_mutate(self) -> Self:
        if self.p_add_connection + self.p_add_node + self.p_change_activation == 0:
            raise InputError("p_add_connection, p_add_node and p_change_activation are all 0")
        return self


AGNOSTIC_DEFAULTS = {
    "p_initial_split": 0.0,
    "activations": tuple(name for name in NAMES.values() if name != "squared"),
    "biases": "evolved",
    "p_add_connection": 0.25,
    "p_add_node": 0.25,
    "p_change_activation": 0.5,
}
"""Where Gaier and Ha's search differs from the defaults above, which suit trained networks."""
