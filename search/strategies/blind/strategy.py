"""Ranking by Pareto fronts, and breeding by tournaments."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from search.strategies import ranking
from search.strategies.blind.grafting import Grafting
from search.strategies.blind.mutation import mutator
from search.strategies.blind.settings import BlindSettings
from search.strategies.islands import NUM_LEADERS
from search.strategies.random_networks import first_networks, sparse_network
from search.strategies.strategy import Bred, Told, best_allowed
from wann import InputError, Network, Score

_MOST_GRAFTED = 64


class Blind(NamedTuple):
    settings: BlindSettings

    @property
    def hinting(self) -> None:
        return None

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return math.ceil(num_inputs * num_outputs * self.settings.p_initial_connection_enabled)

    def first_network(self, num_inputs: int, num_outputs: int, rng: Generator) -> Network:
        return sparse_network(num_inputs, num_outputs, self.settings, rng)

    def require_usable(self, saved: Network) -> None:
        if not self.settings.allows(saved):
            raise InputError(
                f"the network's {saved.num_connections} connections are over max_connections, and"
                " blind search does not prune"
            )

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], moments: object, rng: Generator
    ) -> Bred:
        if saved:
            return Bred(self._population_from(saved), [])
        return Bred(first_networks(self.first_network, sizes, self.settings, rng), [])

    def challenger(self, told: Told) -> tuple[int, Score] | None:
        return best_allowed(told, self.settings)

    def _population_from(self, saved: Sequence[Network]) -> list[Network]:
        places = range(self.settings.population_size)
        if len(saved) > len(places):  # Evenly spaced, and with the last: a front's best.
            saved = [saved[-1 - place * len(saved) // len(places)] for place in places]
        return [saved[place % len(saved)] for place in places]

    def with_migrants(self, now: Bred, migrants: Sequence[Network], rng: Generator) -> Bred:
        """Some come as they are, and the best are also grafted onto this island's own best."""
        population = now.population
        count = min(len(migrants), max(1, len(population) // 8))
        arrivals = [migrants[at * len(migrants) // count] for at in range(count)]
        donors = [donor for donor in migrants[:NUM_LEADERS] if not donor.has_memory]
        graftings = [] if population[0].has_memory else [Grafting(population[0], d) for d in donors]
        for turn in range(min(_MOST_GRAFTED, len(population) // 3) * bool(graftings)):
            child = graftings[turn % len(graftings)].child(rng)
            arrivals += [child] if child and self.settings.allows(child) else []
        return Bred([*population[: len(population) - len(arrivals)], *arrivals], [])

    def bred(self, told: Told, rng: Generator) -> Bred:
        parents, scores, rewards = told[:3]
        if rng.random() < self.settings.p_complexity_objective:
            second = -self.settings.costs(parents)
        else:
            second = np.array([score.best_reward for score in scores], float)
        order = ranking.rank(rewards, second)[: np.isfinite(rewards).sum()].tolist()
        children = breed([parents[i] for i in order], self.settings, rng)
        return Bred(children, [(place, scores[place]) for place in order])


def breed(ranked: Sequence[Network], settings: BlindSettings, rng: Generator) -> list[Network]:
    """The next population, from networks ordered best to worst: the elite, then children."""
    pool = ranked[: len(ranked) - int(settings.cull_ratio * len(ranked))]
    population = list(pool[: int(settings.elite_ratio * settings.population_size)])
    # Entrants are drawn with replacement, so a tournament may be larger than the culled pool.
    shape = settings.population_size - len(population), settings.tournament_size
    mutated = mutator(settings)
    for winner in rng.integers(len(pool), size=shape).min(axis=1).tolist():
        child = pool[winner]
        for _ in range(settings.num_mutations_per_generation):
            child = mutated(child, rng)
        population.append(child)
    return population
