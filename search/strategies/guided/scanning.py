"""The ladder for signals and images. A lineage starts far above its rung, and is pruned to it."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from pydantic import Field

from search.strategies.guided.ladder import Guided
from search.strategies.guided.mutation import follow_hints
from search.strategies.scan_settings import ScanSettings
from search.strategies.strategy import Offspring
from wann import Hints, Network, Population
from wann.functions.activations import AnyActivation
from wann.network.streaming import memory_users, multiply_adds, positions_of, working_bytes

_DEFAULT_TOP, _GROWTH, _NEAR_A_BUDGET, _MOST_REWIRED = 1000, 0.05, 0.93, 0.06
_ROOM_LEFT, _BYTES_OF_A_CELL, _ADDITIONS_TRIED = 0.97, 6, 150
_LEAST_GROWTH, _FIRST_SHARE = 16, 0.1
"""A lineage that has no weights to prune by starts with that share of its rung."""


class GuidedScanning(ScanSettings, Guided):
    """Its neurons share their weights across positions. It is chosen by `guided` with `scan`."""

    title = "guided, and scans"

    activations: tuple[AnyActivation, ...] = Field(("relu",), min_length=1)
    first_excess: float = Field(3.0, ge=1, le=100)
    """A lineage starts with this many times the connections of its rung."""
    pruning: float = Field(0.05, gt=0, lt=1)
    """It loses this share of them in each generation, until it has reached its rung."""

    def top_size(self, num_inputs: int, num_outputs: int) -> int:
        return self.most_connections or _DEFAULT_TOP

    @property
    def has_few_parents(self) -> bool:
        return False

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], moments: object, rng: Generator
    ) -> Offspring:
        """The last fits the budgets, so that even a short run has a champion."""
        if saved:
            return Offspring(Population.of(self.population_from(saved)))
        rungs = np.resize(self.rungs(*sizes), self.population_size)
        factor = self.first_excess if self.inherit_weights else _FIRST_SHARE
        networks = [self.bank(sizes[1], math.ceil(factor * rung), rng) for rung in rungs]
        if not self.allows(networks[-1]):
            fitting = self.first_network(sizes, rng)  # It refuses a budget that nothing fits.
            networks[-1] = fitting if len(networks) > 1 else networks[-1]
        return Offspring(Population.of(networks))

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        return self.within_budgets(sizes[1], self.top_size(*sizes), rng)

    def child(
        self, parent: Network, hints: Hints, rung: int, top: int, is_eldest: bool, rng: Generator
    ) -> Network:
        """Near a budget of work, a connection must pay for all its positions."""
        present, work = parent.num_connections, multiply_adds(parent)
        size = min(rung, present + max(_LEAST_GROWTH, math.ceil(_GROWTH * present)))
        fewer = max(1, math.floor(present * (1 - self.pruning)))
        size = max(size, fewer) if present > rung else size
        if self.max_multiply_adds and work > _NEAR_A_BUDGET * self.max_multiply_adds:
            size = fewer if work > self.max_multiply_adds else min(size, present)
            costs = 1 + positions_of(parent, self.grid) * present / work
            hints = dataclasses.replace(hints, importance=hints.importance / costs)
        if self.max_memory and working_bytes(parent) > _NEAR_A_BUDGET * self.max_memory:
            hints = self._sparing_memory(parent, hints)
        return follow_hints(parent, hints, size, is_eldest, rng, _MOST_REWIRED)

    def _sparing_memory(self, parent: Network, hints: Hints) -> Hints:
        """What earns its bytes least goes, and nothing is added that takes more than a cell."""
        assert self.max_memory
        used, is_dropped = working_bytes(parent), np.zeros(parent.num_connections, bool)
        wanted = min(used - _ROOM_LEFT * self.max_memory, self.pruning * used)
        users = memory_users(parent, self.grid)
        for connections, freed in sorted(users, key=lambda u: hints.importance[u[0]].sum() / u[1]):
            if wanted > 0 and not is_dropped[connections].any():
                is_dropped[connections], wanted = True, wanted - freed
        kept = parent.without_connections(dropped := np.flatnonzero(is_dropped))
        most, tried = working_bytes(kept) + _BYTES_OF_A_CELL, hints.additions[:_ADDITIONS_TRIED]
        cheap = tuple(each for each in tried if working_bytes(kept.with_additions([each])) <= most)
        return dataclasses.replace(hints, additions=cheap, spare=np.union1d(hints.spare, dropped))
