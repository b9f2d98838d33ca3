"""The ladder for signals and images. A lineage starts far above its rung, and is pruned to it."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from pydantic import Field

from search.strategies.guided.ladder import Guided
from search.strategies.guided.mutation import follow_hints
from search.strategies.random_networks import with_outputs_of
from search.strategies.scan_settings import ScanSettings
from search.strategies.strategy import Offspring
from wann import Hints, InputError, Network, Population
from wann.functions.activations import AnyActivation
from wann.network.filter_bank import filter_bank
from wann.network.streaming import multiply_adds, positions_of

_DEFAULT_TOP, _GROWTH, _NEAR_A_BUDGET, _MOST_REWIRED = 1000, 0.05, 0.93, 0.06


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
        networks = [self._bank(sizes[1], round(self.first_excess * rung), rng) for rung in rungs]
        if len(networks) > 1:
            networks[-1] = self._within_budgets(sizes[1], rungs[-1], rng)
        return Offspring(Population.of(networks))

    def first_network(self, sizes: tuple[int, int], rng: Generator) -> Network:
        return self._within_budgets(sizes[1], self.top_size(*sizes), rng)

    def _bank(self, num_outputs: int, size: int, rng: Generator) -> Network:
        has_biases = self.biases != "none"
        network = filter_bank(self.grid, num_outputs, size, self.activations, has_biases, rng)
        return with_outputs_of(self, network)

    def _within_budgets(self, num_outputs: int, size: int, rng: Generator) -> Network:
        while not self.allows(network := self._bank(num_outputs, size, rng)):
            if size <= 1:
                raise InputError(
                    f"no scanning network fits the budget: a small one has {self.costs_of(network)}"
                )
            size = size * 3 // 4
        return network

    def require_usable(self, saved: Network) -> None:
        if saved.attributes.shape != self.grid:
            raise InputError(f"the network does not scan inputs of the shape {self.grid}")

    def child(
        self, parent: Network, hints: Hints, rung: int, top: int, is_eldest: bool, rng: Generator
    ) -> Network:
        """Near a budget of work or memory, a connection must pay for all its positions."""
        present, load = parent.num_connections, self.load_of(parent)
        size = min(rung, math.ceil(present * (1 + _GROWTH)))
        if load > _NEAR_A_BUDGET:
            size = min(size, present)
            positions = positions_of(parent, self.grid)
            costs = 1 + positions * present / multiply_adds(parent)
            hints = dataclasses.replace(hints, importance=hints.importance / costs)
        if present > rung or load > 1:
            size = max(rung * (load <= 1), math.floor(present * (1 - self.pruning)), 1)
        return follow_hints(parent, hints, size, is_eldest, rng, _MOST_REWIRED)
