"""What every strategy does, and the settings that all of them have."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from search.strategies.objectives import Objective, cost_of
from wann import Hinting, InputError, Network, Preprocessing, Score
from wann.arrays import Doubles
from wann.export.integer.footprint import Overhead
from wann.functions.activations import AnyActivation
from wann.functions.imports import OwnFunction, Reference
from wann.network.numbering import numbered
from wann.settings import Settings

_USUAL_WEIGHT_OF_A_MUTATION = 0.25


def _with_weights(given: Any) -> Any:
    if isinstance(given, dict):
        return given
    several = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, Hashable) for each in several):
        return given  # It is refused as no dictionary.
    return dict.fromkeys(several, _USUAL_WEIGHT_OF_A_MUTATION)


class CommonSettings(Settings):
    population_size: int = Field(64, ge=1, le=1_000_000)
    """Networks per generation."""
    max_connections: int | None = Field(None, ge=1, le=1_000_000)
    """No larger network is kept. Biases count."""
    max_bytes: int | None = Field(None, ge=1)
    """No network is kept whose integer export may take more flash, code included.

    It is for an AVR and weights of 8 bits.
    """
    overhead: Overhead | None = None
    """What the encoding takes of max_bytes. A search works it out from the data."""
    activations: tuple[AnyActivation, ...] = Field(("relu",), min_length=1)
    """What hidden neurons draw from.

    A guided search defaults to relu, abs, tanh, sine and gaussian, or with path_length to linear,
    inverse, abs and relu. Other shared-weight searches default to those and step, sigmoid and
    cosine.
    """
    output_activation: AnyActivation = "linear"
    """Of the output neurons."""
    biases: Literal["none", "evolved", "all"] = "none"
    """none, evolved or, in a blind search, all.

    all gives every neuron one, and evolved wires the constant like an input. Guided and shared-
    weight searches default to evolved.
    """
    inherit_weights: bool = False
    """Children start from their parent's trained weights.

    A guided search that trains defaults to true.
    """
    objective: Objective = "connections"
    """Kept small: connections, neurons, inputs, depth or my_module:function."""
    mutations: Annotated[dict[OwnFunction, PositiveFloat], BeforeValidator(_with_weights)] = Field(
        default_factory=dict
    )
    """Your own, with their weights, as in {my_module:rewire: 0.25}."""
    linear_start: bool = False
    """Half of the first networks have no hidden neuron."""
    p_initial_connection_enabled: float = Field(0.05, ge=0, le=1)
    """The chance of each input-output connection at the start."""
    p_initial_split: float = Field(0.5, ge=0, le=1)
    """The chance that a new neuron then splits it.

    With shared weights it defaults to 0.
    """

    def allows(self, network: Network) -> bool:
        if self.max_bytes and self._overhead.flash_for(network) > self.max_bytes:
            return False
        return self.max_connections is None or network.num_connections <= self.max_connections

    @property
    def most_connections(self) -> int | None:
        """That the budgets can allow."""
        by_bytes = self.max_bytes and max(1, self._overhead.most_connections(self.max_bytes))
        return min(filter(None, [self.max_connections, by_bytes]), default=None)

    def within_bytes(self, size: int, like: Network) -> int:
        """Or fewer connections, if a network that is built `like` this one would be too large."""
        if not self.max_bytes:
            return size
        return max(1, min(size, self._overhead.room_like(like, self.max_bytes)))

    @property
    def _overhead(self) -> Overhead:
        return self.overhead or Overhead.of(Preprocessing())

    def cost(self, network: Network) -> float:
        return cost_of(network, self.objective)

    def costs(self, networks: Sequence[Network]) -> Doubles:
        if self.objective == "connections":  # Whole numbers, which need no checking.
            return np.array([network.num_connections for network in networks], float)
        return np.array(list(map(self.cost, networks)), float)

    @field_validator("biases", mode="before")
    @classmethod
    def _biases_from_yes_or_no(cls, value: object) -> object:
        return ("all" if value else "none") if isinstance(value, bool) else value

    @field_validator("activations", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) or callable(given) else given

    @model_validator(mode="after")
    def _fits_in_a_network(self) -> Self:
        numbered([self.output_activation, *self.activations])
        return self


class Told(NamedTuple):
    """A generation with its scores."""

    parents: Sequence[Network]
    """With their trained weights, if children inherit them."""
    scores: Sequence[Score]
    rewards: Doubles
    generation: int
    lineages: Settings | None


class Bred(NamedTuple):
    population: list[Network]
    candidates: list[tuple[int, Score]]
    """For the front: places in the told generation, with the scores to judge them by."""
    lineages: Settings | None = None
    """All that a strategy knows beside its population."""


class Strategy(Protocol):
    """It has no state of its own, and never evaluates."""

    @property
    def hinting(self) -> Hinting | None:
        """What it needs with its scores."""

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        """About how many connections a first network has."""

    def require_usable(self, saved: Network) -> None:
        """As a network to start from."""

    def first(
        self,
        sizes: tuple[int, int],
        saved: Sequence[Network],
        moments: Doubles | None,
        rng: Generator,
    ) -> Bred:
        """From the saved networks, if there are any. `moments` are the task's `input_moments`."""

    def challenger(self, told: Told) -> tuple[int, Score] | None:
        """The place of a network that should contest the champion."""

    def bred(self, told: Told, rng: Generator) -> Bred: ...

    def with_migrants(self, now: Bred, migrants: Sequence[Network], rng: Generator) -> Bred:
        """They come best first, and take the places of children, to be scored with the rest."""


def best_allowed(told: Told, settings: CommonSettings) -> tuple[int, Score] | None:
    """Saved networks that a search starts from may be over its budget for a while."""
    for place in np.argsort(-told.rewards, kind="stable").tolist():
        if told.scores[place].succeeded and settings.allows(told.parents[place]):
            return place, told.scores[place]
    return None


def own_mutation(function: Reference, network: Network, rng: Generator) -> Network | None:
    child = function(network, rng)
    if child is None:
        return None
    sizes = network.num_inputs, network.num_outputs
    if not isinstance(child, Network) or (child.num_inputs, child.num_outputs) != sizes:
        raise InputError(
            f"the mutation {function} gave {child!r:.80}. It must give None, or a network with"
            " the same inputs and outputs"
        )
    return child.without_dead_parts()
