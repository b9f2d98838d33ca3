"""The settings of evolution, the strategy that they choose, and defaults that suit a task."""

import warnings
from collections.abc import Collection
from typing import Any, Self

from pydantic import model_validator

from search.strategies.blind.settings import BlindSettings
from search.strategies.blind.strategy import Blind
from search.strategies.guided.growing import Growing
from search.strategies.guided.settings import GuidedSettings, guided_defaults
from search.strategies.guided.strategy import Guided
from search.strategies.islands import IslandSettings
from search.strategies.strategy import CommonSettings, Strategy
from search.strategies.weights.settings import WeightSettings
from search.strategies.weights.strategy import LEAST_PER_LINEAGE, EvolvedWeights
from wann import Hinting, InputError, SettingWarning
from wann.functions.activations import NAMES


class Evolution(IslandSettings, WeightSettings, GuidedSettings, BlindSettings):
    """The settings of a search's strategy, which `Search` and `evolve` take as keywords.

    >>> import search
    >>> search.Evolution(guided=True).inherit_weights
    True
    """

    guided: bool = False
    """Let gradients propose the mutations.

    In a config, a search on a data set defaults to true.
    """

    evolve_weights: bool = False
    """Evolve the weights with the wiring. With the section own_weights it defaults to true."""

    @property
    def keeps_weights(self) -> bool:
        return self.inherit_weights or self.evolve_weights

    @property
    def grows(self) -> bool:
        return self.grow and self.guided and self.inherit_weights

    @property
    def strategy(self) -> Strategy:
        if self.evolve_weights:
            return EvolvedWeights(self)
        if not self.guided:
            return Blind(self)
        return Growing(self) if self.grows else Guided(self)

    @property
    def hinting(self) -> Hinting | None:
        """What a guided search needs with its scores."""
        return self.strategy.hinting

    def warn_of_surprises(
        self, given: Collection[str], could_guide: bool = False, in_file: Collection[str] = ()
    ) -> None:
        """For the keys that the user has set. `could_guide` if it is guided by default.

        A config file may be older than guided search, and must still give the search that it gave.
        """
        blind_keys = BLIND_KEYS.intersection(given)
        is_turned_blind = blind_keys and could_guide and "guided" not in given and not self.guided
        if is_turned_blind and BLIND_KEYS.isdisjoint(in_file):
            raise InputError(
                f"evolution.{min(blind_keys)} is a setting of blind search, and"
                " this search is guided. Remove it, or also set evolution.guided to false"
            )
        if self.evolve_weights:
            idle = BLIND_KEYS | GUIDED_KEYS | {"linear_start", "inherit_weights"}
        elif self.guided:
            idle = BLIND_KEYS - (set() if self.inherit_weights or self.path_length else _OF_START)
        else:
            idle = GUIDED_KEYS
        keys = sorted((idle if self.evolve_weights else idle | WEIGHT_KEYS).intersection(given))
        # A run's config.yaml lists every key that its release had.
        if is_complete := (BLIND_KEYS - {"p_add_delay", "p_remove_connection"}).issubset(given):
            usual = [Evolution(), Evolution.model_validate(AGNOSTIC_DEFAULTS)]
            keys = [key for key in keys if getattr(self, key) not in [dict(u)[key] for u in usual]]
        kind, other = ("guided", "false") if self.guided else ("blind", "true")
        messages = [
            f"evolution.{key} has no effect {'with' if self.evolve_weights else 'without'}"
            " evolution.evolve_weights"
            if self.evolve_weights or key in WEIGHT_KEYS
            else f"evolution.{key} has no effect in a {kind} search; set evolution.guided to"
            f" {other} to use it"
            for key in keys
        ]
        if self.islands == 1 and not is_complete and "islands" not in given:
            messages += [
                f"evolution.{key} has no effect without evolution.islands"
                for key in IslandSettings.model_fields.keys() & given
            ]
        if is_turned_blind:
            messages.append(
                f"the search is blind, because evolution.{min(blind_keys)} is a"
                " setting of blind search. Remove it for the guided one, or set evolution.guided"
                " to false"
            )
        for message in messages:
            warnings.warn(message, SettingWarning, stacklevel=3)

    @model_validator(mode="before")
    @classmethod
    def _guided_defaults(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("evolve_weights") is True:
            return _WEIGHT_DEFAULTS | values
        if not isinstance(values, dict) or values.get("guided") is not True:
            return values
        return guided_defaults(values.get("path_length") is not None) | values

    @model_validator(mode="after")
    def _refuse_impossible_mixes(self) -> Self:
        if self.evolve_weights and self.guided:
            raise InputError("guided and evolve_weights are two strategies; choose one")
        if self.evolve_weights and self.population_size < LEAST_PER_LINEAGE:
            raise InputError(
                f"evolving weights needs a population_size of {LEAST_PER_LINEAGE} or more"
            )
        if self.hinting and self.biases == "all":
            raise InputError("guided search keeps only the biases that help; set biases: evolved")
        if self.linear_start and self.path_length:
            raise InputError("linear_start gives paths of one connection, against path_length")
        return self


_OF_START = {"p_initial_connection_enabled", "p_initial_split"}
_COMMON_KEYS = CommonSettings.model_fields.keys()
BLIND_KEYS = frozenset(BlindSettings.model_fields.keys() - _COMMON_KEYS | _OF_START)
GUIDED_KEYS = frozenset(GuidedSettings.model_fields.keys() - _COMMON_KEYS)
WEIGHT_KEYS = frozenset(WeightSettings.model_fields.keys() - _COMMON_KEYS)
_WEIGHT_DEFAULTS = {"activations": ("tanh",), "biases": "evolved", "migration_interval": 32}

AGNOSTIC_DEFAULTS = {
    "p_initial_split": 0.0,
    "activations": tuple(NAMES[number] for number in range(1, 11)),
    "biases": "evolved",
    "p_add_connection": 0.25,
    "p_add_node": 0.25,
    "p_change_activation": 0.5,
}
"""Where Gaier and Ha's search differs from the defaults above, which suit trained networks."""


def can_guide(task: str, scoring: str) -> bool:
    """By the names of their sections."""
    return task == "data" and scoring in ("training", "agnostic")


def with_defaults_for(task: str, scoring: str, given: dict[str, Any]) -> dict[str, Any]:
    """A search on a data set is guided, unless it says otherwise or sets up blind mutations."""
    settings = {"guided": can_guide(task, scoring) and not given.keys() & BLIND_KEYS} | given
    if settings.get("evolve_weights", scoring == "own_weights"):
        memory = "both" if task == "environment" else "none"
        return {"evolve_weights": True, "memory": memory} | settings
    if scoring == "training":
        return settings
    is_layered = settings["guided"] and settings.get("path_length")
    defaults = {} if is_layered or scoring == "continual" else AGNOSTIC_DEFAULTS
    if scoring == "agnostic" and not settings["guided"]:
        defaults = defaults | {"migration_interval": 16}  # Its generations are short.
    return {"inherit_weights": False} | defaults | settings
