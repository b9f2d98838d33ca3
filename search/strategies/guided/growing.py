"""A ladder of sizes that gains a rung on top for as long as its top rung does best.

Each rung is half of the one above. Pruning a network ends better than growing one, so every lineage
is now and then made much wider than its rung, and is then pruned back to it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from pydantic import Field

from search.strategies.guided.first_networks import with_one_hidden_layer
from search.strategies.guided.ladder import Guided, nearest_first
from search.strategies.guided.mutation import follow_hints, hints_of, with_own_mutations
from search.strategies.guided.widening import widened
from search.strategies.random_networks import linear_network, with_outputs_of
from search.strategies.strategy import Candidates, Generation, Offspring
from wann import Hinting, Network, Population
from wann.arrays import Indices
from wann.settings import Settings

_MOST_CONNECTIONS = 9_000
"""By default."""
_FIRST_TOP, _FIRST_PER_OUTPUT, _LEADS_TO_GROW = 256, 16, 4
_CLEAR_LEAD = 0.003
"""As a share of the reward. Each doubling gains less than the last, and costs twice the time."""
_CYCLE, _PRUNING_GENERATIONS, _WIDENING = 12, 9, 2.0
_NEAR_THE_LIMIT = 0.75


class Ladder(Settings):
    top: int = Field(ge=1)
    leads: int = 0
    """For how many generations in a row the top rung has done clearly best."""


class Growing(Guided):
    """It finds its own sizes, and is chosen by `guided` with `grow`.

    The rungs have equal shares of the population. Those left over go to the lowest rungs.
    """

    title = "guided, on a ladder that grows"

    grow: bool = True
    """With true, larger sizes are added for as long as they do better, each twice the one below.

    It is for trained networks that inherit their weights. max_connections then defaults to 9,000.
    """

    @property
    def hinting(self) -> Hinting:
        return super().hinting.model_copy(update={"thresholds": self.biases != "none"})

    @property
    def has_few_parents(self) -> bool:
        return False

    @property
    def _limit(self) -> int:
        return self.most_connections or _MOST_CONNECTIONS

    def size_limit_met(self, champion: Network) -> str | None:
        limit = self.max_connections or _MOST_CONNECTIONS
        room = self.within_limits(limit, champion)
        if champion.num_connections <= _NEAR_THE_LIMIT * room:
            return None
        if room == limit:
            return "max_connections"
        return "max_bytes" if self.max_objective is None else "max_objective"

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return self._rung_for(max(_FIRST_TOP, _FIRST_PER_OUTPUT * num_outputs))

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], probe: object, rng: Generator
    ) -> Offspring:
        top = max([self.first_size(*sizes), *(self._rung_for(n.num_connections) for n in saved)])
        population = []
        for place, size in enumerate(self._places(top, sizes[1])):
            if saved:
                network = saved[nearest_first(saved, size)[0]]
            elif self.linear_start and place % 2 == 0:
                network = linear_network(*sizes, size, self, rng)
            else:
                network = with_one_hidden_layer(*sizes, size, self.hinting, rng)
            population.append(with_outputs_of(self, network))
        return Offspring(Population.of(population), Ladder(top=top))

    def challenger(self, generation: Generation) -> int | None:
        return next(iter(self._candidates(generation).tolist()), None)

    def with_migrants(
        self, now: Offspring, migrants: Sequence[Network], rng: Generator
    ) -> Offspring:
        """The best takes the place of the child that is nearest to it in size."""
        mixed = list(now.population)
        mixed[nearest_first(mixed, 1 + migrants[0].num_connections)[0]] = migrants[0]
        return Offspring(Population.of(mixed), now.lineages)

    def bred(self, generation: Generation, rng: Generator) -> tuple[Offspring, Candidates]:
        old, parents, rewards = generation.lineages, generation.parents, generation.rewards
        if not isinstance(old, Ladder):  # The run has been resumed from another strategy.
            old = Ladder(top=self._rung_for(int(parents.num_connections.max())))
        before = np.resize(self._places(old.top, parents[0].num_outputs), len(parents))
        best, below = rewards.max(), rewards[before < old.top].max(initial=-np.inf)
        leads = (old.leads + 1) * bool(best - below > _CLEAR_LEAD * abs(best))
        top = min(old.top * (1 + (leads >= _LEADS_TO_GROW)), self._limit)
        starts_cycle = (generation.number + 1) % _CYCLE == 0
        children = []
        for rung in self._places(top, parents[0].num_outputs):
            may_adopt = starts_cycle or rung not in before
            rivals = before <= rung if may_adopt else before == rung
            place = self.parent(generation, rivals, rung == top, rng)
            children.append(self._child(generation, place, rung, starts_cycle, rng))
        ladder = Ladder(top=top, leads=leads * (top == old.top))
        candidates = Candidates.at(self._candidates(generation), generation)
        return Offspring(Population.of(children), ladder), candidates

    def _candidates(self, generation: Generation) -> Indices:
        """The best first. A widened network may be over the limit."""
        places, networks = generation.best_first(), generation.parents
        return places[(self.allowed(networks) & (networks.num_connections <= self._limit))[places]]

    def _rung_for(self, size: int) -> int:
        """The lowest that holds it, of those that halving the limit gives."""
        return self._limit >> max(0, (self._limit // max(1, size)).bit_length() - 1)

    def _places(self, top: int, num_outputs: int) -> list[int]:
        """Each one's rung. A network needs a connection for every output."""
        lower = (top >> step for step in range(1, self.num_rungs))
        rungs = [top, *(rung for rung in lower if rung >= num_outputs)]
        each, rest = divmod(self.population_size, len(rungs))
        return rungs * each + rungs[len(rungs) - rest :]

    def _child(
        self, generation: Generation, place: int, rung: int, starts_cycle: bool, rng: Generator
    ) -> Network:
        parent, hints = generation.parents[place], hints_of(generation.scores[place])
        rung = self.within_limits(rung, parent)
        present, wide = parent.num_connections, round(_WIDENING * rung)
        if present < (wide if starts_cycle else rung / _WIDENING):
            child = widened(parent, hints, wide if generation.number else rung, self.hinting, rng)
        else:
            pruned = math.floor(present * _WIDENING ** (-1 / _PRUNING_GENERATIONS))
            child = follow_hints(parent, hints, max(rung, min(pruned, wide)), True, rng)
        return with_own_mutations(child, self, rng)
