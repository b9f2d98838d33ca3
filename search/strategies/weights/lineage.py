"""One topology, with the search for its weights."""

from statistics import fmean
from typing import Literal, Self

import numpy as np
from numpy.random import Generator

from search.strategies.weights.distribution import Array, Distribution
from search.strategies.weights.parameters import (
    connection_of_each,
    first_distribution,
    names_of,
    peaks_of,
    vector_of,
    with_vectors,
)
from search.strategies.weights.smoothing import Smoothing
from wann import Network, Scores
from wann.arrays import Doubles
from wann.formats.native import StoredNetwork
from wann.settings import Settings

Role = Literal["leader", "explorer", "grower", "pruner"]
WeightSearch = type[Distribution] | type[Smoothing]
_RETURNS_KEPT, _MOST_WIDENING, _VISITS_RATE = 300, 20, 0.06
_WIDENING, _NEW_WIDTH = 0.03, 0.2
"""As shares of the first distribution's width: what a change adds, and what a new weight gets."""
_FAR_BEYOND, _USUAL_CEILING = 20, 50.0
_GENTLE, _SURVIVAL_IGNORED = 0.6, 0.97
"""Not all of that reward, since it may be the only one."""


class Lineage(Settings):
    role: Role
    network: StoredNetwork
    """Its representative, which has a running average of the means, as that is less noisy."""
    distribution: Distribution | Smoothing
    count: int = 0
    """Its networks in the population: the representative, and then samples."""
    returns: Array = np.zeros(0)
    """The representative's rewards in the latest generations."""
    of_samples: Array = np.zeros(0)
    """The samples' mean rewards in those, which show progress before the representative does."""
    age: int = 0
    episode_length: float = 0.0
    """The mean in its last generation, if that is known."""
    follows_visits: bool = False
    visited: Array | None = None
    """A running average of its scores' own. Without it, random actions set the steps' sizes."""
    step_charge: float = 0.0
    """Its weights follow the return less this for each step. It is judged by the return itself."""
    ceiling: float | None = None
    """Of a neuron's weights. A saturated one does as well at any scale, and would grow for ever."""

    @classmethod
    def starting(
        cls, network: Network, moments: Doubles | None, kind: WeightSearch, width: float = 1.0
    ) -> Self:
        first = first_distribution(network, moments)
        distribution = kind.around(first.mean, first.covariance * width**2)
        return cls(role="explorer", network=network, distribution=distribution)

    @classmethod
    def gentle(cls, network: Network, known: "Lineages", width: float) -> Self:
        """It starts from weak actions, since strong ones tip a legged robot over.

        It ignores the reward for merely staying alive, which would teach it to stand still.
        """
        first = first_distribution(network, known.moments)
        return cls(
            role="explorer",
            network=network,
            distribution=Smoothing(mean=first.mean, shape=first.covariance, width=_GENTLE * width),
            follows_visits=True,
            step_charge=_SURVIVAL_IGNORED * known.survival_reward,
        )

    @classmethod
    def adopted(cls, network: Network, moments: Doubles | None, kind: WeightSearch) -> Self:
        """A saved network or a migrant, whose weights are only refined, if it has any."""
        if network.weights is None:
            return cls.starting(network.with_weights([0] * network.num_connections), moments, kind)
        first = first_distribution(network, moments)
        distribution = kind.near(first.mean, first.covariance)
        return cls(role="explorer", network=network, distribution=distribution)

    @property
    def window(self) -> int:
        return self.distribution.window

    @property
    def is_warming_up(self) -> bool:
        """Without the reward for surviving, it falls for a long time before it learns to run."""
        weights = self.distribution
        return bool(self.step_charge and isinstance(weights, Smoothing) and not weights.is_mature)

    def estimate(self) -> float:
        return fmean(self.returns[-self.window :]) if len(self.returns) else -np.inf

    def progress(self) -> tuple[float, float]:
        """Over the last third of its life: the representative's gain, and the samples'."""
        ago = min(max(self.window, len(self.returns) // 3), len(self.returns) - 1)
        span = max(self.window, ago // 2)
        first, second = (
            fmean(history[-span:]) - fmean(history[: len(history) - ago][-span:])
            for history in (self.returns, self.of_samples)
        )
        return first, second

    def networks(self, rng: Generator) -> list[Network]:
        samples = self.distribution.samples(self.count - 1, rng)
        return [self.network, *with_vectors(self.network, samples)]

    def after(
        self, networks: list[Network], scores: Scores, worst: float, moments: Doubles | None = None
    ) -> Self:
        """A failure counts as the `worst` reward."""
        distribution, network = self.distribution, self.network
        rewards, ceiling = np.maximum(scores.reward, worst), self.ceiling or self._ceiling(moments)
        lengths = scores.steps / scores.num_episodes
        charged = rewards - self.step_charge * np.where(lengths, lengths, lengths.max())
        if len(networks) > 2:
            samples = np.array([vector_of(network) for network in networks[1:]])
            if isinstance(distribution, Smoothing):  # It bounds its own width.
                setback = max(0, self.estimate() - rewards[0])
                distribution = distribution.after(samples, charged[1:], setback)
            else:
                distribution = distribution.after(samples, charged[1:])
                peaks = peaks_of(network, distribution.mean, moments)
                distribution = distribution.scaled(ceiling / np.maximum(ceiling, peaks))
            share, old = max(distribution.averaging, 1 / (1 + self.age / 3)), vector_of(network)
            [network] = with_vectors(network, (old + share * (distribution.mean - old))[None])
        returns = np.append(self.returns, rewards[0])[-_RETURNS_KEPT:]
        changes = {"distribution": distribution, "network": network, "returns": returns}
        of_samples = np.append(self.of_samples, rewards[1:].mean())
        more = {"of_samples": of_samples[-_RETURNS_KEPT:], "age": self.age + 1}
        more |= {"episode_length": float(lengths.mean()), "ceiling": ceiling}
        return self.model_copy(update=changes | more)._following_visits(scores, moments)

    def _ceiling(self, moments: Doubles | None) -> float:
        """A saved network whose weights are much larger than usual keeps room to refine them."""
        size = self._least_ceiling(moments)
        return size if size < 1.2 * _USUAL_CEILING else 2 * size

    def _least_ceiling(self, moments: Doubles | None) -> float:
        peaks = peaks_of(self.network, vector_of(self.network), moments)
        return max(_USUAL_CEILING, float(peaks.max()))

    def as_migrant(self, moments: Doubles | None) -> Self:
        """It gets no more room, or each migration would double the ceiling."""
        return self.model_copy(update={"role": "grower", "ceiling": self._least_ceiling(moments)})

    def _following_visits(self, scores: Scores, moments: Doubles | None) -> Self:
        """Its steps take their sizes from the states that it has lately visited.

        Where a fall ends an episode, random actions show only the states before the fall.
        So any lineage does this once an input has gone far beyond those.
        """
        if not isinstance(self.distribution, Smoothing):
            return self
        seen = [score for score in scores if score.visited is not None and score.steps]
        if not seen:
            return self
        each, steps = np.array([score.visited for score in seen]), [score.steps for score in seen]
        visited = np.average(each, axis=0, weights=steps)
        expected = 0 if moments is None else moments.diagonal()[1 : 1 + visited.shape[1]]
        if not (self.follows_visits or (visited[1] > _FAR_BEYOND**2 * (1 + expected)).any()):
            return self
        if self.visited is not None:
            share = max(_VISITS_RATE, (self.role == "explorer") / self.age)
            visited = self.visited + share * (visited - self.visited)
        shape = first_distribution(self.network, None, visited).covariance
        distribution = self.distribution.model_copy(update={"shape": shape})
        return self.model_copy(
            update={"follows_visits": True, "visited": visited, "distribution": distribution}
        )

    def grown_into(self, child: Network, moments: Doubles | None, rng: Generator) -> Self:
        """A new neuron's inputs get random weights. It changes nothing yet, as nothing hears it."""
        first = first_distribution(child, moments, self.visited)
        known = {name: place for place, name in enumerate(names_of(self.network))}
        places = np.array([known.get(name, -1) for name in names_of(child)])
        into_new = child.connections[connection_of_each(child), 1] >= self.network.num_neurons
        into_new[child.num_connections :] = False
        mean = np.where(into_new & (first.mean == 0), first.samples(1, rng)[0], first.mean)
        start = Distribution.around(mean, first.covariance * _NEW_WIDTH**2)
        carried = self._present().carried_over(places, start)
        # Now and then much more, to get out of a local optimum.
        widening = _WIDENING * _MOST_WIDENING ** (rng.random() ** 2)
        covariance = carried.covariance + first.covariance * widening**2
        return self._changed("grower", child, Distribution.around(mean, covariance), first)

    def pruned(self, count: int, moments: Doubles | None, rng: Generator) -> Self | None:
        """Without about `count` of its least needed connections, or None if none would be left."""
        network, distribution = self.network, self._present()
        size, dropped = network.num_connections, list[int]()
        # Noise makes repeated attempts differ, and memory must earn more than its connection.
        noise = rng.lognormal(0, 0.5, size) / (1 + network.delayed)
        for _ in range(min(count, size)):
            each = np.bincount(connection_of_each(network), distribution.saliences()) * noise
            each[dropped] = np.inf
            dropped.append(int(each.argmin()))
            distribution = distribution.given_zero_at(dropped[-1])
        # Weights that are their own places show which connections are left.
        marked = network.with_weights(range(size)).without_connections(dropped).without_dead_parts()
        if not marked.num_connections:
            return None
        left = np.isin(connection_of_each(network), vector_of(marked)[: marked.num_connections])
        mean, covariance = distribution.mean[left], distribution.covariance[np.ix_(left, left)]
        first = first_distribution(marked, moments, self.visited)
        widened = Distribution.around(mean, covariance + first.covariance * _WIDENING**2)
        return self._changed("pruner", marked, widened, first)

    def _present(self) -> Distribution:
        return Distribution.around(vector_of(self.network), self.distribution.covariance)

    def _changed(
        self, role: Role, network: Network, inherited: Distribution, first: Distribution
    ) -> Self:
        [network] = with_vectors(network, inherited.mean[None])
        distribution = self.distribution.passed_on(inherited, first.covariance, role == "pruner")
        return type(self)(
            role=role,
            network=network,
            distribution=distribution,
            follows_visits=self.follows_visits,
            visited=self.visited,
            ceiling=self.ceiling,
        )


class Lineages(Settings):
    """What the search knows, beside its front."""

    all: list[Lineage]
    moments: Array | None = None
    """Of the task's inputs."""
    survival_reward: float = 0.0
    baseline: float | None = None
    """The first generation's typical reward, from which gains are measured."""
    num_started: int = 0
