"""Ranking by Pareto fronts, and breeding by tournaments."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from search.strategies import ranking
from search.strategies.blind.grafting import Grafting
from search.strategies.blind.mutation import Mutations
from search.strategies.islands import NUM_LEADERS
from search.strategies.random_networks import SparseStart
from search.strategies.strategy import Candidates, Generation, Offspring
from wann import InputError, Network, Population

_MOST_GRAFTED, _MOST_ENTRANTS = 64, 100_000_000


class Tournaments(Mutations):
    p_complexity_objective: float = Field(0.8, ge=0, le=1)
    """With this chance, a generation is ranked on reward and size."""
    tournament_size: int = Field(8, ge=1)
    """Each parent is the best of this many that are drawn at random."""
    elite_ratio: float = Field(0.2, ge=0, le=1)
    """This share of a generation passes on unchanged."""
    cull_ratio: float = Field(0.2, ge=0, lt=1)
    """This share of a generation does not breed."""

    @model_validator(mode="after")
    def _has_affordable_tournaments(self) -> Self:
        if self.population_size * self.tournament_size > _MOST_ENTRANTS:
            raise InputError(f"population_size x tournament_size is over {_MOST_ENTRANTS:,}")
        return self

    @property
    def num_elite(self) -> int:
        return int(self.elite_ratio * self.population_size)

    def require_usable(self, saved: Network) -> None:
        if not self.allows(saved):
            raise InputError(
                f"the network, with {saved.num_connections} connections, is over a budget, and"
                " blind search does not prune"
            )

    def population_from(self, saved: Sequence[Network]) -> list[Network]:
        places = range(self.population_size)
        if len(saved) > len(places):  # Evenly spaced, and with the last: a front's best.
            saved = [saved[-1 - place * len(saved) // len(places)] for place in places]
        return [saved[place % len(saved)] for place in places]

    def with_migrants(
        self, now: Offspring, migrants: Sequence[Network], rng: Generator
    ) -> Offspring:
        """Some come as they are, and the best are also grafted onto this island's own best."""
        population = now.population
        count = min(len(migrants), max(1, len(population) // 8))
        arrivals = [migrants[at * len(migrants) // count] for at in range(count)]
        donors = [donor for donor in migrants[:NUM_LEADERS] if not donor.has_memory]
        can_graft = not (population[0].has_memory or self.scanned_shape)
        graftings = [Grafting(population[0], donor) for donor in donors if can_graft]
        for turn in range(min(_MOST_GRAFTED, len(population) // 3) * bool(graftings)):
            child = graftings[turn % len(graftings)].child(rng)
            arrivals += [child] if child and self.allows(child) else []
        staying = population[: len(population) - len(arrivals)]
        return Offspring(Population.joined([staying, Population.of(arrivals)]))

    def bred(self, generation: Generation, rng: Generator) -> tuple[Offspring, Candidates]:
        """The elite come first, and then the children, with siblings side by side."""
        rewards, by_size = generation.rewards, rng.random() < self.p_complexity_objective
        second = -self.costs(generation.parents) if by_size else generation.scores.best_reward
        ranked = ranking.rank(rewards, second)[: np.isfinite(rewards).sum()]
        breeders = ranked[: len(ranked) - int(self.cull_ratio * len(ranked))]
        elite = breeders[: self.num_elite]
        # Entrants are drawn with replacement, so a tournament may be larger than the culled pool.
        shape = self.population_size - len(elite), self.tournament_size
        winners = breeders[np.sort(rng.integers(len(breeders), size=shape).min(axis=1))]
        counts = np.repeat([0, self.num_mutations_per_generation], [len(elite), len(winners)])
        children = self.mutated(generation.parents, np.append(elite, winners), counts, rng)
        return Offspring(children), Candidates.at(ranked, generation)


class Blind(Tournaments, SparseStart):
    """It mutates at random, and is chosen if neither `guided` nor `evolve_weights` is true."""

    title = "blind"

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return math.ceil(num_inputs * num_outputs * self.p_initial_connection_enabled)

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        return self.sparse_network(sizes, self, rng)
