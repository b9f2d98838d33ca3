"""Islands: populations that evolve apart, and now and then take in the best networks of all."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from search.strategies.ranking import smallest_for_their_reward
from wann.settings import Settings


class IslandSettings(Settings):
    islands: int = Field(1, ge=1, le=100_000)
    """Populations of population_size each, which breed on the workers."""
    migration_interval: int = Field(4, ge=1)
    """Generations between the islands' exchanges.

    A blind search with shared weights defaults to 16.
    """
    migration_lag: int = Field(1, ge=0, le=1)
    """Exchanges by which migrants arrive late. With 0, all wait for the slowest island."""

    def departure_for(self, generation: int) -> int | None:
        """After which generation the migrants left that arrive after this one, if any do."""
        departure = generation - self.migration_lag * self.migration_interval
        return departure if departure > 0 and self.is_departure(departure) else None

    def is_departure(self, generation: int) -> bool:
        return self.islands > 1 and generation % self.migration_interval == 0


def emigrants(rewards: Sequence[float], costs: Sequence[float], count: int) -> list[int]:
    """The places of up to `count` networks, spread evenly over their front, the best first."""
    front = smallest_for_their_reward(np.array(rewards), np.array(costs))[::-1]
    spread = np.linspace(0, len(front) - 1, min(count, len(front))).round().astype(int)
    return [int(front[place]) for place in spread]
