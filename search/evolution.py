"""The settings of evolution."""

import warnings
from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wann import Hinting, Network
from wann.activations import NAMES, activation_id
from wann.errors import InputError, SettingWarning
from wann.settings import Settings

_GUIDED_ACTIVATIONS = ("relu", "abs", "tanh", "sine", "gaussian")
_MOST_ENTRANTS = 100_000_000


class Evolution(Settings):
    population_size: int = Field(64, ge=1, le=1_000_000)
    guided: bool = False
    max_connections: int | None = Field(None, ge=1, le=1_000_000)
    activations: tuple[str, ...] = Field(("relu",), min_length=1)
    biases: Literal["none", "evolved", "all"] = "none"
    inherit_weights: bool = False

    # Guided search.
    num_sizes: int = Field(7, ge=1)
    path_length: int | None = None
    linear_start: bool = False

    # Blind search.
    p_initial_connection_enabled: float = Field(0.05, ge=0, le=1)
    p_initial_split: float = Field(0.5, ge=0, le=1)
    # Relative weights, which need not add up to 1.
    p_add_connection: float = Field(0.8, ge=0)
    p_add_node: float = Field(0.2, ge=0)
    p_change_activation: float = Field(0.0, ge=0)
    connect_to_outputs: bool = True
    num_mutations_per_generation: int = Field(1, ge=0, le=10_000)
    p_complexity_objective: float = Field(0.8, ge=0, le=1)
    tournament_size: int = Field(8, ge=1)
    elite_ratio: float = Field(0.2, ge=0, le=1)
    cull_ratio: float = Field(0.2, ge=0, lt=1)

    @property
    def hinting(self) -> Hinting | None:
        """What a guided search needs with its scores."""
        if not self.guided:
            return None
        return Hinting(
            activations=self.activations, biases=self.biases != "none", path_length=self.path_length
        )

    def warn_of_surprises(self, given: Collection[str], could_guide: bool = False) -> None:
        """For the keys that the user has set. `could_guide` if it is guided by default."""
        if self.guided:
            idle = BLIND_KEYS - (set() if self.inherit_weights or self.path_length else _OF_START)
        else:
            idle = _GUIDED_KEYS
        keys = sorted(idle.intersection(given))
        if BLIND_KEYS.issubset(given):  # A run's config.yaml lists every key.
            usual = [Evolution(), Evolution.model_validate(AGNOSTIC_DEFAULTS)]
            keys = [key for key in keys if getattr(self, key) not in [dict(u)[key] for u in usual]]
        kind, other = ("guided", "false") if self.guided else ("blind", "true")
        messages = [
            f"evolution.{key} has no effect in a {kind} search; set evolution.guided to {other}"
            " to use it"
            for key in keys
        ]
        if could_guide and "guided" not in given and not self.guided:
            messages.append(
                f"the search is blind, because evolution.{min(BLIND_KEYS.intersection(given))} is a"
                " setting of blind search. Remove it for the guided one, or set evolution.guided"
                " to false"
            )
        for message in messages:
            warnings.warn(message, SettingWarning, stacklevel=3)

    def allows(self, network: Network) -> bool:
        return self.max_connections is None or network.num_connections <= self.max_connections

    @model_validator(mode="before")
    @classmethod
    def _guided_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("guided") is not True:
            return values
        is_shared = values.get("path_length") is not None
        activations = ("linear", "inverse", "abs", "relu") if is_shared else _GUIDED_ACTIVATIONS
        defaults = {
            "activations": activations,
            "biases": "evolved",
            "inherit_weights": not is_shared,
        }
        return defaults | values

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
        if self.population_size * self.tournament_size > _MOST_ENTRANTS:
            raise InputError(f"population_size x tournament_size is over {_MOST_ENTRANTS:,}")
        if self.hinting and self.biases == "all":
            raise InputError("guided search keeps only the biases that help; set biases: evolved")
        if self.linear_start and self.path_length:
            raise InputError("linear_start gives paths of one connection, against path_length")
        return self


_FIELDS = list(Evolution.model_fields)
BLIND_KEYS = frozenset(_FIELDS[_FIELDS.index("p_initial_connection_enabled") :])
_GUIDED_KEYS = frozenset({"num_sizes", "path_length"})
_OF_START = {"p_initial_connection_enabled", "p_initial_split"}

AGNOSTIC_DEFAULTS = {
    "p_initial_split": 0.0,
    "activations": tuple(name for name in NAMES.values() if name != "squared"),
    "biases": "evolved",
    "p_add_connection": 0.25,
    "p_add_node": 0.25,
    "p_change_activation": 0.5,
}
"""Where Gaier and Ha's search differs from the defaults above, which suit trained networks."""
