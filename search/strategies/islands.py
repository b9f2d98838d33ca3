"""Islands: populations that evolve apart, and now and then take in the best networks of all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from search.strategies.ranking import smallest_for_their_reward
from wann import Network
from wann.arrays import Doubles, Indices
from wann.settings import Settings

NUM_LEADERS, _NUM_FROM_FRONT = 8, 16


class IslandSettings(Settings):
    islands: int = Field(1, ge=1, le=100_000)
    """This many populations, of population_size networks each, breed on the workers."""
    migration_interval: int = Field(4, ge=1)
    """The islands exchange their best networks after this many generations.

    A blind search with shared weights defaults to 16.
    """
    migration_lag: int = Field(1, ge=0, le=1)
    """Migrants arrive this many exchanges late. With 0, all wait for the slowest island."""

    def departure_for(self, generation: int) -> int | None:
        """After which generation the migrants left that arrive after this one, if any do."""
        departure = generation - self.migration_lag * self.migration_interval
        return departure if departure > 0 and self.is_departure(departure) else None

    def is_departure(self, generation: int) -> bool:
        return self.islands > 1 and generation % self.migration_interval == 0


class Emigrant(NamedTuple):
    network: Network
    reward: float
    cost: float


def spread_over_front(rewards: Doubles, costs: Doubles) -> Indices:
    """Their places, the best first."""
    front = smallest_for_their_reward(rewards, costs)[::-1]
    spread = np.linspace(0, len(front) - 1, min(_NUM_FROM_FRONT, len(front))).round().astype(int)
    return front.take(spread)


def migrants(of_islands: Sequence[Sequence[Emigrant]]) -> list[Network]:
    """The best islands' leaders, and networks from all along the common front. The best first."""
    leaders = sorted(
        (emigrants[0] for emigrants in of_islands if emigrants), key=lambda each: -each.reward
    )
    everyone = [each for emigrants in of_islands for each in emigrants]
    rewards, costs = np.array([each[1:] for each in everyone]).reshape(-1, 2).T
    front = [everyone[place] for place in spread_over_front(rewards, costs)]
    chosen = sorted([*leaders[:NUM_LEADERS], *front], key=lambda each: -each.reward)
    return list(dict.fromkeys(each.network for each in chosen))
