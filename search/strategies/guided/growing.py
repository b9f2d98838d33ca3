"""A ladder of sizes that gains a rung on top for as long as its top rung does best.

Each rung is half of the one above. Pruning a network ends better than growing one, so every lineage
is now and then made much wider than its rung, and is then pruned back to it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from search.strategies.guided.first_networks import with_one_hidden_layer
from search.strategies.guided.mutation import follow_hints, hints_of, with_own_mutations
from search.strategies.guided.settings import GuidedSettings
from search.strategies.guided.widening import widened
from search.strategies.random_networks import linear_network, with_outputs_of
from search.strategies.ranking import smallest_for_their_reward
from search.strategies.strategy import Bred, Told
from wann import Hinting, Network, Score
from wann.settings import Settings

MOST_CONNECTIONS = 9_000
"""By default."""
_FIRST_TOP, _FIRST_PER_OUTPUT, _LEADS_TO_GROW = 256, 16, 4
_CLEAR_LEAD = 0.003
"""As a share of the reward. Each doubling gains less than the last, and costs twice the time."""
_CYCLE, _PRUNING_GENERATIONS, _WIDENING = 12, 9, 2.0


class Ladder(Settings):
    top: int = Field(ge=1)
    leads: int = 0
    """For how many generations in a row the top rung has done clearly best."""


def limit_of(settings: GuidedSettings) -> int:
    return settings.most_connections or MOST_CONNECTIONS


class Growing(NamedTuple):
    """The rungs have equal shares of the population. Those left over go to the lowest rungs."""

    settings: GuidedSettings

    @property
    def hinting(self) -> Hinting:
        own = self.settings
        has_biases = own.biases != "none"
        return Hinting(
            activations=own.activations,
            biases=has_biases,
            thresholds=has_biases,
            num_rows=own.hinted_rows,
        )

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return self._rung_for(max(_FIRST_TOP, _FIRST_PER_OUTPUT * num_outputs))

    def require_usable(self, saved: Network) -> None:
        """Any will do."""

    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], moments: object, rng: Generator
    ) -> Bred:
        top = max([self.first_size(*sizes), *(self._rung_for(n.num_connections) for n in saved)])
        population = []
        for place, size in enumerate(self._places(top, sizes[1])):
            if saved:
                network = min(
                    saved, key=lambda net: abs(math.log((1 + net.num_connections) / size))
                )
            elif self.settings.linear_start and place % 2 == 0:
                network = linear_network(*sizes, size, self.settings, rng)
            else:
                network = with_one_hidden_layer(*sizes, size, self.hinting, rng)
            population.append(with_outputs_of(self.settings, network))
        return Bred(population, [], Ladder(top=top))

    def challenger(self, told: Told) -> tuple[int, Score] | None:
        return next(iter(self._candidates(told)), None)

    def with_migrants(self, now: Bred, migrants: Sequence[Network], rng: Generator) -> Bred:
        """The best takes the place of the child that is nearest to it in size."""
        mixed, size = list(now.population), 1 + migrants[0].num_connections
        distances = [abs(math.log((1 + net.num_connections) / size)) for net in mixed]
        mixed[int(np.argmin(distances))] = migrants[0]
        return Bred(mixed, [], now.lineages)

    def bred(self, told: Told, rng: Generator) -> Bred:
        old, num_outputs = told.lineages, told.parents[0].num_outputs
        if not isinstance(old, Ladder):  # The run has been resumed from another strategy.
            old = Ladder(top=self._rung_for(max(net.num_connections for net in told.parents)))
        before = np.resize(self._places(old.top, num_outputs), len(told.parents))
        best, below = told.rewards.max(), told.rewards[before < old.top].max(initial=-np.inf)
        leads = (old.leads + 1) * bool(best - below > _CLEAR_LEAD * abs(best))
        top = min(old.top * (1 + (leads >= _LEADS_TO_GROW)), limit_of(self.settings))
        starts_cycle = (told.generation + 1) % _CYCLE == 0
        children = []
        for rung in self._places(top, num_outputs):
            may_adopt = starts_cycle or rung not in before
            rivals = before <= rung if may_adopt else before == rung
            place = self._parent(told, rivals, rung == top, rng)
            children.append(self._child(told, place, rung, starts_cycle, rng))
        ladder = Ladder(top=top, leads=leads * (top == old.top))
        return Bred(children, self._candidates(told), ladder)

    def _candidates(self, told: Told) -> list[tuple[int, Score]]:
        """The best first. A widened network may be over the limit."""
        order = np.argsort(-told.rewards, kind="stable")[: np.isfinite(told.rewards).sum()]
        return [
            (place, told.scores[place])
            for place in order.tolist()
            if (own := told.parents[place]).num_connections <= limit_of(self.settings)
            and self.settings.allows(own)
        ]

    def _rung_for(self, size: int) -> int:
        """The lowest that holds it, of those that halving the limit gives."""
        limit = limit_of(self.settings)
        return limit >> max(0, (limit // max(1, size)).bit_length() - 1)

    def _places(self, top: int, num_outputs: int) -> list[int]:
        """Each one's rung. A network needs a connection for every output."""
        count = min(self.settings.num_sizes, self.settings.population_size)
        rungs = [top, *(top >> step for step in range(1, count) if top >> step >= num_outputs)]
        each, rest = divmod(self.settings.population_size, len(rungs))
        return rungs * each + rungs[len(rungs) - rest :]

    def _parent(self, told: Told, rivals: NDArray[np.bool_], is_top: bool, rng: Generator) -> int:
        """The best of the rivals or, if they all failed, the smallest network that did not."""
        scored: list[int] = np.flatnonzero(np.isfinite(told.rewards)).tolist()
        if not (places := [at for at in scored if rivals[at]]):
            return min(scored, key=lambda at: told.parents[at].num_connections)
        if not is_top and self.settings.objective != "connections":
            costs = np.array([self.settings.cost(told.parents[at]) for at in places])
            return places[int(rng.choice(smallest_for_their_reward(told.rewards[places], costs)))]
        return places[told.rewards[places].argmax()]

    def _child(
        self, told: Told, place: int, rung: int, starts_cycle: bool, rng: Generator
    ) -> Network:
        parent, hints = told.parents[place], hints_of(told.scores[place])
        rung = self.settings.within_bytes(rung, parent)
        present, wide = parent.num_connections, round(_WIDENING * rung)
        if present < (wide if starts_cycle else rung / _WIDENING):
            child = widened(parent, hints, wide if told.generation else rung, self.hinting, rng)
        else:
            pruned = math.floor(present * _WIDENING ** (-1 / _PRUNING_GENERATIONS))
            child = follow_hints(parent, hints, max(rung, min(pruned, wide)), True, rng)
        return with_own_mutations(child, self.settings, rng)
