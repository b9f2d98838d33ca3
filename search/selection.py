"""Who goes on to the next generation."""

from collections.abc import Sequence

from numpy.random import Generator

from search.evolution import Evolution
from search.mutation import mutate
from wann import Network


def breed(ranked: Sequence[Network], settings: Evolution, rng: Generator) -> list[Network]:
    """The next population, from networks ordered best to worst: the elite, then children."""
    pool = ranked[: len(ranked) - int(settings.cull_ratio * len(ranked))]
    population = list(pool[: int(settings.elite_ratio * settings.population_size)])
    # Entrants are drawn with replacement, so a tournament may be larger than the culled pool.
    shape = settings.population_size - len(population), settings.tournament_size
    for winner in rng.integers(len(pool), size=shape).min(axis=1).tolist():
        child = pool[winner]
        for _ in range(settings.num_mutations_per_generation):
            child = mutate(child, settings, rng)
        population.append(child)
    return population
