"""Selection on a ladder of sizes: each rung has a lineage, so that large networks push none out.

Place i of the population belongs to rung i modulo the number of rungs. A rung's parent always
gives way to its best child, since new wiring takes some generations to pay. The front keeps the
best that there has been.
"""

import math
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, model_validator

from search.strategies.guided.first_networks import layered, with_one_hidden_layer
from search.strategies.guided.mutation import follow_hints, hints_of, with_own_mutations
from search.strategies.random_networks import Mutating, SparseStart
from search.strategies.ranking import smallest_for_their_reward
from search.strategies.strategy import Candidates, Generation, Offspring
from wann import Hinting, Hints, InputError, Network, Population
from wann.functions.activations import AnyActivation

# Shares of its size by which a lineage moves in a generation. Slow pruning ends better than fast.
_GROWTH, _PRUNING, _PRUNING_OVER_BUDGET = 0.1, 0.025, 0.1
_LEAST_GROWTH = 32


class Guided(Mutating):
    """It follows hints on a ladder of sizes, and is chosen by `guided`."""

    title = "guided"

    guided: bool = True
    activations: tuple[AnyActivation, ...] = Field(
        ("relu", "abs", "tanh", "sine", "gaussian"), min_length=1
    )
    biases: Literal["none", "evolved", "all"] = "evolved"
    inherit_weights: bool = True
    num_sizes: int = Field(7, ge=1)
    """This many sizes are searched at once.

    Each is 0.7 of the one above, or with grow a half. With 1, all the effort goes to
    max_connections.
    """
    hinted_rows: int = Field(2048, ge=1, le=1_000_000)
    """A trained network's hints come from this many rows.

    More give better hints, and take longer.
    """

    @model_validator(mode="after")
    def _chooses_its_biases(self) -> Self:
        if self.biases == "all":
            raise InputError("guided search keeps only the biases that help; set biases: evolved")
        return self

    @property
    def hinting(self) -> Hinting:
        has_biases = self.biases != "none"
        return Hinting(activations=self.activations, biases=has_biases, num_rows=self.hinted_rows)

    def rungs(self, num_inputs: int, num_outputs: int) -> list[int]:
        """Falling sizes, two to each halving."""
        top, steps = self.top_size(num_inputs, num_outputs), range(self.num_rungs)
        return sorted({max(1, round(top * 0.5 ** (step / 2))) for step in steps}, reverse=True)

    @property
    def num_rungs(self) -> int:
        return min(self.num_sizes, self.population_size)

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return self.top_size(num_inputs, num_outputs)

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        """With inherited weights, pruning a large network ends better than growing a small one."""
        return with_one_hidden_layer(*sizes, self.first_size(*sizes), self.hinting, rng)

    def population_from(self, saved: Sequence[Network]) -> list[Network]:
        """Each rung takes the networks that are nearest to its size."""
        rungs = self.rungs(saved[0].num_inputs, saved[0].num_outputs)
        nearest = [nearest_first(saved, size) for size in rungs]
        places = range(self.population_size)
        return [saved[nearest[at % len(rungs)][at // len(rungs) % len(saved)]] for at in places]

    def with_migrants(
        self, now: Offspring, migrants: Sequence[Network], rng: Generator
    ) -> Offspring:
        """Each rung's youngest child gives way to the best that fits, unless it is the only one."""
        mixed = list(now.population)
        sizes = self.rungs(mixed[0].num_inputs, mixed[0].num_outputs)
        for place in range(max(len(sizes), len(mixed) - len(sizes)), len(mixed)):
            fitting = (net for net in migrants if net.num_connections <= sizes[place % len(sizes)])
            mixed[place] = next(fitting, mixed[place])
        return Offspring(Population.of(mixed))

    def bred(self, generation: Generation, rng: Generator) -> tuple[Offspring, Candidates]:
        parents, chosen, children = generation.parents, self.parents(generation, rng), []
        sizes = self.rungs(parents[0].num_inputs, parents[0].num_outputs)
        for place in range(self.population_size):
            sibling, rung = divmod(place, len(sizes))
            parent, hints = parents[chosen[rung]], hints_of(generation.scores[chosen[rung]])
            size, top = (self.within_limits(sizes[at], parent) for at in (rung, 0))
            child = self.child(parent, hints, size, top, sibling == 0, rng)
            children.append(with_own_mutations(child, self, rng))
            if children[-1] is not child:
                self.require_usable(children[-1])
        return Offspring(Population.of(children)), Candidates.at(
            generation.best_first(), generation
        )

    def child(
        self, parent: Network, hints: Hints, rung: int, top: int, is_eldest: bool, rng: Generator
    ) -> Network:
        size = _next_size(parent.num_connections, rung, top)
        return follow_hints(parent, hints, size, is_eldest, rng)

    @property
    def has_few_parents(self) -> bool:
        return self.objective == "connections" and self.population_size >= 2 * self.num_sizes

    def parents(self, generation: Generation, rng: Generator) -> list[int]:
        """Each rung's place: the best of its own networks and all others that fit it."""
        networks = generation.parents
        sizes = self.rungs(networks[0].num_inputs, networks[0].num_outputs)
        rung_of = np.arange(len(networks)) % len(sizes)
        return [
            self.parent(
                generation, (rung_of == rung) | (networks.num_connections <= size), rung == 0, rng
            )
            for rung, size in enumerate(sizes)
        ]

    def parent(
        self, generation: Generation, rivals: NDArray[np.bool_], is_top: bool, rng: Generator
    ) -> int:
        """The best of the rivals or, if they all failed, the smallest network that did not."""
        rewards, scored = generation.rewards, np.flatnonzero(np.isfinite(generation.rewards))
        if not len(places := scored[rivals[scored]]):
            return int(scored[generation.parents.num_connections[scored].argmin()])
        if is_top or self.objective == "connections":
            return int(places[rewards[places].argmax()])
        # The ladder presses only on connections, so lower rungs draw from the other front.
        costs = self.costs(generation.parents.taken(places))
        return int(places[rng.choice(smallest_for_their_reward(rewards[places], costs))])


class GuidedFromScratch(Guided, SparseStart):
    """Its lineages start small. It is chosen by `guided` where no weights are inherited."""

    title = "guided, with fresh or shared weights"

    inherit_weights: bool = False

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        bounded = self.model_copy(update={"max_connections": self.first_size(*sizes)})
        return self.sparse_network(sizes, bounded, rng)


class Layered(Guided):
    """It is chosen by `guided` with a `path_length`, and is for shared weights."""

    title = "guided, with paths of one length"

    activations: tuple[AnyActivation, ...] = Field(
        ("linear", "inverse", "abs", "relu"), min_length=1
    )
    inherit_weights: bool = False
    path_length: int
    """Every path from an input to an output has this even number of connections."""

    @model_validator(mode="after")
    def _has_whole_paths(self) -> Self:
        if self.hinting and self.linear_start:
            raise InputError("linear_start gives paths of one connection, against path_length")
        return self

    @property
    def hinting(self) -> Hinting:
        return Hinting(**dict(super().hinting) | {"path_length": self.path_length})

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        return layered(*sizes, self.first_size(*sizes), self.hinting, rng)

    def require_usable(self, saved: Network) -> None:
        saved.layers(self.path_length)  # Refuses paths of other lengths.


def nearest_first(networks: Sequence[Network], size: int) -> list[int]:
    """Their places, by the ratio of their connections to the size."""
    distances = [abs(math.log((1 + network.num_connections) / size)) for network in networks]
    return sorted(range(len(networks)), key=distances.__getitem__)


def _next_size(present: int, rung: int, top: int) -> int:
    if present <= rung:
        return min(rung, present + max(_LEAST_GROWTH, math.ceil(_GROWTH * present)))
    pruning = _PRUNING_OVER_BUDGET if present > top else _PRUNING
    return max(rung, math.floor((1 - pruning) * present))
