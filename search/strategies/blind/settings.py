"""The settings of blind search."""

from typing import Self

from pydantic import Field, model_validator

from search.strategies.strategy import CommonSettings
from wann import InputError

_MOST_ENTRANTS = 100_000_000


class BlindSettings(CommonSettings):
    p_add_connection: float = Field(0.8, ge=0)
    """These three are the mutations' relative weights.

    With shared weights they default to 0.25, 0.25 and 0.5.
    """
    p_add_node: float = Field(0.2, ge=0)
    """Splits a connection."""
    p_change_activation: float = Field(0.0, ge=0)
    """Of a hidden neuron."""
    p_add_delay: float = Field(0.0, ge=0)
    """The same for a delayed connection, in an environment."""
    p_remove_connection: float = Field(0.0, ge=0)
    """The same for removing a connection, with the neurons that then have no use."""
    connect_to_outputs: bool = True
    """With false, connections are added only into hidden neurons."""
    num_mutations_per_generation: int = Field(1, ge=0, le=10_000)
    """Per child."""
    p_complexity_objective: float = Field(0.8, ge=0, le=1)
    """The chance that a generation is ranked on reward and size."""
    tournament_size: int = Field(8, ge=1)
    """Entrants for each parent."""
    elite_ratio: float = Field(0.2, ge=0, le=1)
    """The share that passes unchanged."""
    cull_ratio: float = Field(0.2, ge=0, lt=1)
    """The share that does not breed."""

    @model_validator(mode="after")
    def _can_breed(self) -> Self:
        if not (
            self.p_add_connection or self.p_add_node or self.p_change_activation or self.mutations
        ):
            raise InputError("p_add_connection, p_add_node and p_change_activation are all 0")
        if self.population_size * self.tournament_size > _MOST_ENTRANTS:
            raise InputError(f"population_size x tournament_size is over {_MOST_ENTRANTS:,}")
        return self
