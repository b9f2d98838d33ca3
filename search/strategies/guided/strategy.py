"""Selection on a ladder of sizes: each rung has a lineage, so that large networks push none out.

Place i of the population belongs to rung i modulo the number of rungs. A rung's parent always
gives way to its best child, since new wiring takes some generations to pay. The front keeps the
best that there has been.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from search.strategies.guided.first_networks import layered, with_one_hidden_layer
from search.strategies.guided.mutation import follow_hints, hints_of, with_own_mutations
from search.strategies.guided.settings import GuidedSettings
from search.strategies.random_networks import first_networks, sparse_network, top_size
from search.strategies.ranking import smallest_for_their_reward
from search.strategies.strategy import Bred, Told, best_allowed
from wann import Hinting, Network, Score
from wann.arrays import Doubles

# Shares of its size by which a lineage moves in a generation. Slow pruning ends better than fast.
_GROWTH, _PRUNING, _PRUNING_OVER_BUDGET = 0.1, 0.025, 0.1
_LEAST_GROWTH = 32


def rungs(num_inputs: int, num_outputs: int, settings: GuidedSettings) -> list[int]:
    """Falling sizes, two to each halving."""
    top, count = top_size(num_inputs, num_outputs, settings), settings.num_sizes
    steps = range(min(count, settings.population_size))
    return sorted({max(1, round(top * 0.5 ** (step / 2))) for step in steps}, reverse=True)


class Guided(NamedTuple):
    settings: GuidedSettings

    @property
    def hinting(self) -> Hinting:
        own = self.settings
        return Hinting(
            activations=own.activations,
            biases=own.biases != "none",
            path_length=own.path_length,
            num_rows=own.hinted_rows,
        )

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return rungs(num_inputs, num_outputs, self.settings)[0]

    def first_network(self, num_inputs: int, num_outputs: int, rng: Generator) -> Network:
        top = self.first_size(num_inputs, num_outputs)
        if self.settings.path_length:
            return layered(num_inputs, num_outputs, top, self.hinting, rng)
        if self.settings.inherit_weights:
            # With these, pruning a large network ends better than growing a small one.
            return with_one_hidden_layer(num_inputs, num_outputs, top, self.hinting, rng)
        bounded = self.settings.model_copy(update={"max_connections": top})
        return sparse_network(num_inputs, num_outputs, bounded, rng)

    def require_usable(self, saved: Network) -> None:
        if self.settings.path_length:
            saved.layers(self.settings.path_length)  # Refuses paths of other lengths.

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], moments: object, rng: Generator
    ) -> Bred:
        if saved:
            return Bred(self._population_from(saved), [])
        return Bred(first_networks(self.first_network, sizes, self.settings, rng), [])

    def challenger(self, told: Told) -> tuple[int, Score] | None:
        return best_allowed(told, self.settings)

    def _population_from(self, saved: Sequence[Network]) -> list[Network]:
        """Each rung takes the networks that are nearest to its size."""
        nearest = [
            sorted(saved, key=lambda net: abs(math.log(max(1, net.num_connections) / size)))
            for size in rungs(saved[0].num_inputs, saved[0].num_outputs, self.settings)
        ]
        places = range(self.settings.population_size)
        return [nearest[at % len(nearest)][at // len(nearest) % len(saved)] for at in places]

    def with_migrants(self, now: Bred, migrants: Sequence[Network], rng: Generator) -> Bred:
        """Each rung's youngest child gives way to the best that fits, unless it is the only one."""
        mixed = list(now.population)
        sizes = rungs(mixed[0].num_inputs, mixed[0].num_outputs, self.settings)
        for place in range(max(len(sizes), len(mixed) - len(sizes)), len(mixed)):
            fitting = (net for net in migrants if net.num_connections <= sizes[place % len(sizes)])
            mixed[place] = next(fitting, mixed[place])
        return Bred(mixed, [])

    def bred(self, told: Told, rng: Generator) -> Bred:
        parents, scores, rewards = told[:3]
        sizes = rungs(parents[0].num_inputs, parents[0].num_outputs, self.settings)
        chosen, children = self.parents(told, rng), []
        for place in range(self.settings.population_size):
            sibling, rung = divmod(place, len(sizes))
            parent, hints = parents[chosen[rung]], hints_of(scores[chosen[rung]])
            own, top = (self.settings.within_bytes(sizes[at], parent) for at in (rung, 0))
            size = _next_size(parent.num_connections, own, top)
            child = follow_hints(parent, hints, size, sibling == 0, rng)
            children.append(with_own_mutations(child, self.settings, rng))
            if children[-1] is not child:
                self.require_usable(children[-1])
        order = np.argsort(-rewards, kind="stable")[: np.isfinite(rewards).sum()]
        return Bred(children, [(place, scores[place]) for place in order.tolist()])

    @property
    def has_few_parents(self) -> bool:
        """Whether rewards alone choose them, and leave half of the networks or more childless."""
        own = self.settings
        return own.objective == "connections" and own.population_size >= 2 * own.num_sizes

    def parents(self, told: Told, rng: Generator) -> list[int]:
        """Each rung's place in the told generation."""
        sizes = rungs(told.parents[0].num_inputs, told.parents[0].num_outputs, self.settings)
        return [
            self._parent(told.parents, told.rewards, rung, sizes, rng) for rung in range(len(sizes))
        ]

    def _parent(
        self,
        networks: Sequence[Network],
        rewards: Doubles,
        rung: int,
        sizes: Sequence[int],
        rng: Generator,
    ) -> int:
        """The best of the rung's own networks and all others that fit it, or else the smallest."""
        scored: list[int] = np.flatnonzero(np.isfinite(rewards)).tolist()
        rivals = [
            i
            for i in scored
            if i % len(sizes) == rung or networks[i].num_connections <= sizes[rung]
        ]
        if not rivals:
            return min(scored, key=lambda i: networks[i].num_connections)
        if rung and self.settings.objective != "connections":
            # The ladder presses only on connections, so lower rungs draw from the other front.
            costs = np.array([self.settings.cost(networks[i]) for i in rivals])
            return rivals[int(rng.choice(smallest_for_their_reward(rewards[rivals], costs)))]
        return max(rivals, key=lambda i: rewards[i])


def _next_size(present: int, rung: int, top: int) -> int:
    if present <= rung:
        return min(rung, present + max(_LEAST_GROWTH, math.ceil(_GROWTH * present)))
    pruning = _PRUNING_OVER_BUDGET if present > top else _PRUNING
    return max(rung, math.floor((1 - pruning) * present))
