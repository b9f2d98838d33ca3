"""What every strategy does, and the settings that all of them have."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from search.strategies.islands import IslandSettings
from search.strategies.objectives import Objective, cost_of
from wann import Hinting, InputError, Network, Population, Preprocessing, Scores
from wann.arrays import Doubles, Indices
from wann.export.integer.footprint import Overhead
from wann.functions.activations import AnyActivation
from wann.functions.imports import OwnFunction, Reference
from wann.network.numbering import numbered
from wann.network.taps import Shape
from wann.settings import Settings
from wann.tasks.task import Probe

_USUAL_WEIGHT_OF_A_MUTATION = 0.25


def _with_weights(given: Any) -> Any:
    if not isinstance(given, dict):
        several = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(each, Hashable) for each in several):
            return given  # It is refused as no dictionary.
        given = dict.fromkeys(several, _USUAL_WEIGHT_OF_A_MUTATION)
    names = Counter(Reference.to(each).name for each in given if callable(each))
    for name in (name for name, count in names.items() if count > 1):
        raise InputError(f"two mutations are named {name}; give each a function of its own name")
    return given


class Generation(NamedTuple):
    """A population with its scores."""

    scored: Population
    """With their trained weights, if they were trained."""
    parents: Population
    """With those only if children inherit them."""
    scores: Scores
    number: int
    """Counted from 0."""
    lineages: Settings | None

    @property
    def rewards(self) -> Doubles:
        return self.scores.reward

    def best_first(self) -> Indices:
        """The places of those that have a score."""
        return np.argsort(-self.rewards, kind="stable")[: np.isfinite(self.rewards).sum()]


class Offspring(NamedTuple):
    population: Population
    lineages: Settings | None = None
    """All that a strategy knows beside its population."""


class Candidates(NamedTuple):
    """For the front: places in a generation, with the scores to judge them by."""

    places: Indices
    scores: Scores

    @classmethod
    def at(cls, places: Indices, generation: Generation) -> Self:
        return cls(places, generation.scores.taken(places))


class Strategy(IslandSettings):
    """Frozen settings that know how to breed. They hold no state, and never evaluate."""

    title: ClassVar[str]
    """As in "a blind search"."""

    guided: bool = False
    """With true, gradients propose the mutations.

    In a config, a search on a data set defaults to true.
    """
    evolve_weights: bool = False
    """With true, the weights evolve with the wiring.

    The section own_weights makes that the default.
    """
    population_size: int = Field(64, ge=1, le=1_000_000)
    """Each generation has this many networks."""
    max_connections: int | None = Field(None, ge=1, le=1_000_000)
    """No network with more connections is kept. Biases count."""
    max_bytes: int | None = Field(None, ge=1)
    """No network is kept whose integer export may take more flash, code included.

    The size is that on an AVR, with weights of 8 bits.
    """
    overhead: Overhead | None = None
    # What the encoding takes of max_bytes. A search works it out from the data.
    activations: tuple[AnyActivation, ...] = Field(("relu",), min_length=1)
    """Hidden neurons draw their activations from this list.

    A guided search defaults to relu, abs, tanh, sine and gaussian, or with path_length to linear,
    inverse, abs and relu. Other shared-weight searches default to those and step, sigmoid and
    cosine. Evolved weights default to tanh.
    """
    output_activation: AnyActivation = "linear"
    """The output neurons have this activation."""
    biases: Literal["none", "evolved", "all"] = "none"
    """The neurons' biases are none, evolved or, in a blind search, all.

    With all, a blind search gives every neuron one. Otherwise the constant is wired like an input.
    Only a blind search that trains defaults to none, and the others to evolved.
    """
    objective: Objective = "connections"
    """The search keeps this small: connections, neurons, inputs, depth or my_module:function."""
    max_objective: float | None = None
    """No network is kept whose objective is higher, such as a latency of your own."""
    mutations: Annotated[dict[OwnFunction, PositiveFloat], BeforeValidator(_with_weights)] = Field(
        default_factory=dict
    )
    """Your own mutations have these relative chances, as in {my_module:rewire: 0.25}."""

    @property
    def hinting(self) -> Hinting | None:
        """What it needs with its scores."""
        return None

    @property
    def inherits(self) -> bool:
        """Whether children start from the weights that scoring has trained."""
        return False

    @property
    def keeps_weights(self) -> bool:
        return self.inherits or self.evolve_weights

    @property
    def num_elite(self) -> int:
        """How many of a population's first networks have passed on unchanged."""
        return 0

    @property
    def may_add_memory(self) -> bool:
        return False

    @property
    def has_few_parents(self) -> bool:
        """Whether rewards alone choose them, and leave half of the networks or more childless."""
        return False

    def parents(self, generation: Generation, rng: Generator) -> list[int]:
        """Their places, if it `has_few_parents`."""
        raise NotImplementedError

    @property
    def scanned_shape(self) -> Shape | None:
        return None

    def for_data(self, known: Preprocessing | None) -> "Strategy":
        """With what it must know of the task's encoding."""
        return self

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        """About how many connections a first network has."""
        raise NotImplementedError

    def require_usable(self, saved: Network) -> None:
        """As a network to start from."""

    def first(
        self,
        sizes: tuple[int, int],
        saved: Sequence[Network],
        probe: Probe,
        rng: Generator,
    ) -> Offspring:
        """From the saved networks, if there are any."""
        raise NotImplementedError

    def challenger(self, generation: Generation) -> int | None:
        """The place of a network that may become the champion."""
        return self.best_allowed(generation)

    def bred(self, generation: Generation, rng: Generator) -> tuple[Offspring, Candidates]:
        raise NotImplementedError

    def with_migrants(
        self, now: Offspring, migrants: Sequence[Network], rng: Generator
    ) -> Offspring:
        """They come best first, and take the places of children, to be scored with the rest."""
        raise NotImplementedError

    def size_limit_met(self, champion: Network) -> str | None:
        """The key of a limit that a strategy which finds its own sizes would have gone beyond."""
        return None

    def best_allowed(self, generation: Generation) -> int | None:
        """Saved networks that a search starts from may be over its budget for a while."""
        rewards = np.where(self.allowed(generation.parents), generation.rewards, -np.inf)
        return int(rewards.argmax()) if np.isfinite(rewards).any() else None

    def allowed(self, networks: Population) -> NDArray[np.bool_]:
        if self.has_budget_per_network:
            return np.array(list(map(self.allows, networks)), bool)
        return networks.num_connections <= (self.max_connections or np.inf)

    @property
    def has_budget_per_network(self) -> bool:
        """One that only a `Network` can be held against."""
        return bool(self.max_bytes) or self.max_objective is not None

    def allows(self, network: Network) -> bool:
        is_over = self.max_objective is not None and self.cost(network) > self.max_objective
        if is_over or (self.max_objective is not None and not network.num_connections):
            return False
        if self.max_bytes and self._overhead.flash_for(network) > self.max_bytes:
            return False
        return self.max_connections is None or network.num_connections <= self.max_connections

    @property
    def most_connections(self) -> int | None:
        """That the budgets can allow."""
        by_bytes = self.max_bytes and max(1, self._overhead.most_connections(self.max_bytes))
        return min(filter(None, [self.max_connections, by_bytes]), default=None)

    def within_limits(self, size: int, like: Network) -> int:
        """Or fewer connections, if a network that is built `like` this one would be too large."""
        if self.max_objective is not None and (cost := self.cost(like)) > 0:
            room = int(like.num_connections * self.max_objective / cost)
            # A cost may grow in steps, so one that is within the budget may try a little more.
            room = max(room, like.num_connections + 1) if cost < self.max_objective else room
            size = max(1, min(size, room))
        if not self.max_bytes:
            return size
        return max(1, min(size, self._overhead.room_like(like, self.max_bytes)))

    @property
    def _overhead(self) -> Overhead:
        return self.overhead or Overhead.of(Preprocessing())

    def cost(self, network: Network) -> float:
        return cost_of(network, self.objective)

    def costs(self, networks: Population) -> Doubles:
        counts = {"connections": networks.num_connections, "neurons": networks.num_hidden}
        if isinstance(self.objective, str) and self.objective in counts:
            return counts[self.objective].astype(float)
        return np.array(list(map(self.cost, networks)), float)

    @field_validator("activations", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) or callable(given) else given

    @model_validator(mode="after")
    def _fits_in_a_network(self) -> Self:
        numbered([self.output_activation, *self.activations])
        return self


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
