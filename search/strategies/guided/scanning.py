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
from wann.arrays import Indices
from wann.functions.activations import AnyActivation
from wann.network.costs import memory_users, multiply_adds, positions_of, working_bytes

_DEFAULT_TOP, _GROWTH, _LEAST_GROWTH, _MOST_REWIRED = 1000, 0.05, 16, 0.06
_NEAR_A_BUDGET, _FILLED, _ADDITIONS_TRIED = 0.9, 0.98, 100
_FIRST_SHARE = 0.1
"""A lineage that has no weights to prune by starts with this share of its rung."""


class GuidedScanning(ScanSettings, Guided):
    """Its neurons share their weights across positions. It is chosen by `guided` with `scan`."""

    title = "guided with scanning neurons"

    activations: tuple[AnyActivation, ...] = Field(("relu",), min_length=1)
    first_size_factor: float = Field(3.0, ge=1, le=100)
    """A lineage starts with this many times its rung's connections, or the other budgets."""
    pruning: float = Field(0.05, gt=0, lt=1)
    """It loses this share of them in each generation, until it has reached its rung."""

    def top_size(self, num_inputs: int, num_outputs: int) -> int:
        return self.most_connections or _DEFAULT_TOP

    @property
    def has_few_parents(self) -> bool:
        return False

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], probe: object, rng: Generator
    ) -> Offspring:
        """The last fits the budgets, so that even a short run has a champion."""
        if saved:
            return Offspring(Population.of(self.population_from(saved)))
        rungs = np.resize(self.rungs(*sizes), self.population_size)
        factor = self.first_size_factor if self.inherit_weights else _FIRST_SHARE
        networks = [
            self.within_budgets(
                sizes[1], math.ceil(factor * rung), rng, max(1, factor * rung / rungs[0])
            )
            for rung in rungs
        ]
        if not self.allows(networks[-1]):
            fitting = self.first_network(sizes, rng)  # It refuses a budget that nothing fits.
            networks[-1] = fitting if len(networks) > 1 else networks[-1]
        return Offspring(Population.of(networks))

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        return self.within_budgets(sizes[1], self.top_size(*sizes), rng)

    def child(
        self, parent: Network, hints: Hints, rung: int, top: int, is_eldest: bool, rng: Generator
    ) -> Network:
        present = parent.num_connections
        size = min(rung, present + max(_LEAST_GROWTH, math.ceil(_GROWTH * present)))
        size = max(size, math.floor(present * (1 - self.pruning))) if present > rung else size
        if (load := self.load_of(parent)) > _NEAR_A_BUDGET:
            hints = self._up_to(max(1, load * (1 - self.pruning)), parent, hints)
        return follow_hints(parent, hints, size, is_eldest, rng, _MOST_REWIRED)

    def _up_to(self, load: float, parent: Network, hints: Hints) -> Hints:
        """What earns its work or memory least makes room, and additions must fit in that."""
        is_dropped = np.isin(np.arange(parent.num_connections), hints.spare)

        def drop(users: list[tuple[Indices, int]], whole: int, present_load: float) -> None:
            wanted = whole * (1 - _FILLED * load / present_load)
            for connections, freed in sorted(
                users, key=lambda u: hints.importance[u[0]].sum() / u[1]
            ):
                if wanted > 0 and not is_dropped[connections].any():
                    is_dropped[connections], wanted = True, wanted - freed

        if self.max_multiply_adds and (work := multiply_adds(parent)):
            each = enumerate(positions_of(parent, self.grid).tolist())
            drop([(np.array([at]), cost) for at, cost in each], work, work / self.max_multiply_adds)
        if self.max_memory:
            used = working_bytes(parent, self.hop) / self.max_memory
            drop(memory_users(parent, self.grid), working_bytes(parent), used)
        grown, fitting = parent.without_connections(dropped := np.flatnonzero(is_dropped)), []
        load = max(load, self.load_of(grown))
        for addition in hints.additions[:_ADDITIONS_TRIED]:
            if self.load_of(larger := grown.with_additions([addition])) <= load:
                grown = larger
                fitting.append(addition)
        return dataclasses.replace(hints, additions=tuple(fitting), spare=dropped)
