"""A few lineages share each generation, and each evolves the weights of one topology.

The leader is the best so far, with a slight charge for size and memory. Explorers start from
nothing, growers are the leader with an addition, and pruners lose more and more of its connections,
which fills the front. One that beats the leader takes its place. One that will not catch up makes
way for another.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

from search.strategies.ranking import lead_beyond_chance
from search.strategies.strategy import Candidates, Generation, Offspring
from search.strategies.weights import wiring
from search.strategies.weights.distribution import Distribution
from search.strategies.weights.lineage import Lineage, Lineages, Role, WeightSearch
from search.strategies.weights.parameters import tempered
from search.strategies.weights.settings import WeightSettings
from search.strategies.weights.smoothing import Smoothing
from wann import InputError, Network, Population, Score, Scores
from wann.arrays import Doubles
from wann.tasks.task import Probe
from wann.threads import one_blas_thread

LEAST_PER_LINEAGE = 5
_ROLES: tuple[Role, ...] = "explorer", "grower", "pruner"
_LEADERS_SHARE, _LEAST_PROGRESS, _LIVES_TO_CATCH_UP = 4, 1e-3, 2
# As shares of the leader's gain: the charge for doubling the size, and what a pruner may lose.
_CHARGE, _SLACK = 0.002, 0.01
_PRUNING, _MEMORY_FACTOR = 0.1, 4
_GENERATIONS_PER_CONTEST = 16


class EvolvedWeights(WeightSettings):
    """It evolves the weights of a few lineages, and is chosen by `evolve_weights`."""

    title = "evolving weights"

    @model_validator(mode="after")
    def _has_room_for_a_lineage(self) -> Self:
        if self.guided:
            raise InputError("guided and evolve_weights are two strategies; choose one")
        if self.population_size < LEAST_PER_LINEAGE:
            raise InputError(
                f"evolving weights needs a population_size of {LEAST_PER_LINEAGE} or more"
            )
        return self

    def first_size(self, num_inputs: int, num_outputs: int) -> int:
        return min((1 + num_inputs) * num_outputs, wiring.limit_of(self))

    def require_usable(self, saved: Network) -> None:
        if not 0 < saved.num_connections <= wiring.limit_of(self):
            raise InputError(
                f"the network has {saved.num_connections} connections, and evolving weights needs"
                f" from 1 to max_connections, which is {wiring.limit_of(self)}"
            )

    @one_blas_thread()
    def first(
        self, sizes: tuple[int, int], saved: Sequence[Network], probe: Probe, rng: Generator
    ) -> Offspring:
        moments = None if probe.moments is None else tempered(probe.moments)
        known = Lineages(all=[], moments=moments, survival_reward=probe.survival_reward)
        count = min(self.num_lineages, self.population_size // LEAST_PER_LINEAGE)
        lineages = [self._adopted(network, moments) for network in saved[::-1][:count]]
        for turn in range(fresh := count - len(lineages)):
            lineages.append(self._explorer(sizes, turn, known, rng))
        return self._populated(
            known.model_copy(update={"all": lineages, "num_started": fresh}), rng
        )

    def challenger(self, generation: Generation) -> int | None:
        """The leader now and then, since a contest costs as much as a generation or more."""
        number = generation.number + 1
        if number % _GENERATIONS_PER_CONTEST and number.bit_count() > 1 and number not in (6, 12):
            return None
        lineages, starts = _lineages(generation).all, _starts(_lineages(generation).all)
        leaders = [
            at for at, lineage in zip(starts, lineages, strict=False) if lineage.role == "leader"
        ]
        place = leaders[0] if leaders else int(generation.rewards.argmax())
        return place if generation.scores[place].succeeded else None

    @one_blas_thread()
    def bred(self, generation: Generation, rng: Generator) -> tuple[Offspring, Candidates]:
        known, finite = _lineages(generation), generation.rewards[np.isfinite(generation.rewards)]
        baseline = float(np.median(finite)) if known.baseline is None else known.baseline
        starts, worst = _starts(known.all), min(baseline, float(finite.min()))
        lineages = [
            lineage.after(
                list(generation.parents[start:end]),
                generation.scores[start:end],
                worst,
                known.moments,
            )
            for lineage, start, end in zip(known.all, starts, starts[1:], strict=False)
        ]
        judged = {
            start: Score(lineage.estimate(), generation.scores[start].accuracy)
            for lineage, start in zip(lineages, starts, strict=False)
            if generation.scores[start].succeeded
            and lineage.age >= min(lineage.window, generation.number + 1)
        }
        candidates = Candidates(np.array(list(judged), np.int64), Scores.of(judged.values()))
        known = known.model_copy(update={"all": lineages, "baseline": baseline})
        return self._populated(self._renewed(known, rng), rng), candidates

    @one_blas_thread()
    def with_migrants(
        self, now: Offspring, migrants: Sequence[Network], rng: Generator
    ) -> Offspring:
        """The best takes a grower's place, unless that is too young to judge."""
        known = _lineages(now)
        others = [at for at, lineage in enumerate(known.all) if lineage.role != "leader"]
        if not others or any(
            lineage.role == "grower" and lineage.age < 2 * lineage.window for lineage in known.all
        ):
            return now
        place = min(others, key=lambda at: (known.all[at].role != "grower", known.all[at].age))
        lineages = list(known.all)
        lineages[place] = self._adopted(migrants[0], known.moments).as_migrant(known.moments)
        return self._populated(known.model_copy(update={"all": lineages}), rng)

    @property
    def _kind(self) -> WeightSearch:
        return Smoothing if self.noisy_rewards else Distribution

    def _explorer(
        self, sizes: tuple[int, int], turn: int, known: Lineages, rng: Generator
    ) -> Lineage:
        topology = wiring.first_topology(sizes, turn, self, rng)
        width = 1.0 if turn < 4 else 2 ** rng.uniform(-1, 1 if self.noisy_rewards else 2)
        if self.noisy_rewards and not topology.num_hidden:
            return Lineage.gentle(topology, known, width)
        return Lineage.starting(topology, known.moments, self._kind, width)

    def _adopted(self, network: Network, moments: Doubles | None) -> Lineage:
        return Lineage.adopted(network, moments, self._kind)

    def _renewed(self, known: Lineages, rng: Generator) -> Lineages:
        lineages, started = list(known.all), known.num_started
        place = self._leader(lineages, gain := _gain(known))
        if place is None:
            return known
        leader, role = lineages[place], lineages[place].role
        if role != "leader":
            lineages[place] = leader = leader.model_copy(update={"role": "leader"})
            for at, lineage in enumerate(lineages):
                if lineage.role == "leader" and at != place:
                    # Beaten by a stranger it may yet catch up, but not if by its own offspring.
                    goes_on = lineage.model_copy(update={"role": "explorer"})
                    is_slight = leader.estimate() < lineage.estimate() + _SLACK * gain
                    if role == "explorer":
                        heir = None
                    elif role == "grower" and is_slight and self.noisy_rewards:
                        heir = self._offspring("pruner", leader, known, rng)
                    else:
                        heir = self._offspring(role, leader, known, rng)
                    lineages[at] = heir or goes_on
        for at, lineage in enumerate(lineages):
            if lineage.role == "leader" or lineage.age < lineage.window:
                continue
            is_level = lineage.estimate() >= leader.estimate() - _SLACK * gain
            is_stalled = _is_stalled(lineage, leader, gain)
            successor = None
            if lineage.role == "pruner" and (
                is_stalled or (is_level and lineage.age > 1.5 * lineage.window)
            ):
                if lineage.estimate() > leader.estimate() - 0.5 * gain:
                    successor = self._offspring("pruner", lineage, known, rng)
            elif not is_stalled:
                continue
            if successor is None:
                taken = [other.role for other in lineages if other is not lineage]
                after = _ROLES.index(lineage.role) + 1
                wanted = min([*_ROLES[after:], *_ROLES[:after]], key=taken.count)
                successor = self._offspring(wanted, leader, known, rng)
            if successor is None:
                sizes = leader.network.num_inputs, leader.network.num_outputs
                successor, started = self._explorer(sizes, started, known, rng), started + 1
            lineages[at] = successor
        return known.model_copy(update={"all": lineages, "num_started": started})

    def _leader(self, lineages: list[Lineage], gain: float) -> int | None:
        """All meet the same episodes, so the differences from the present one are compared."""
        ready = [at for at, lineage in enumerate(lineages) if lineage.age >= lineage.window]
        present = next((at for at in ready if lineages[at].role == "leader"), None)

        def merits(lineage: Lineage, span: int) -> Doubles:
            return lineage.returns[-span:] - _CHARGE * gain * math.log2(
                1 + self._size(lineage.network)
            )

        def lead(at: int) -> float:
            window = lineages[at].window
            if present is None:
                return float(merits(lineages[at], window).mean())
            age = min(lineages[at].age, lineages[present].age)
            span = min(max(window, age // 2), 4 * window, age)
            return lead_beyond_chance(merits(lineages[at], span) - merits(lineages[present], span))

        return max(ready, key=lambda at: (lead(at), at == present), default=None)

    def _size(self, network: Network) -> float:
        return max(0, self.cost(network)) * (_MEMORY_FACTOR if network.has_memory else 1)

    def _offspring(
        self, role: Role, parent: Lineage, known: Lineages, rng: Generator
    ) -> Lineage | None:
        if role == "pruner":
            count = math.ceil(_PRUNING * rng.uniform(0.3, 1.7) * parent.network.num_connections)
            return parent.pruned(count, known.moments, rng)
        child = wiring.grown(parent.network, self, rng) if role == "grower" else None
        return None if child is None else parent.grown_into(child, known.moments, rng)

    def _populated(self, known: Lineages, rng: Generator) -> Offspring:
        by_role = sorted(known.all, key=lambda lineage: lineage.role != "leader")
        if len(by_role) > (room := self.population_size // LEAST_PER_LINEAGE):
            known = known.model_copy(update={"all": by_role[:room]})  # Resumed with fewer.
        shares = np.array([_share_of(lineage, known) for lineage in known.all])
        if self.noisy_rewards and all(lengths := [each.episode_length for each in known.all]):
            shares = np.ceil(shares * 100 * max(lengths) / lengths).astype(int)  # Of the steps.
        spare = self.population_size - LEAST_PER_LINEAGE * len(shares)
        counts = LEAST_PER_LINEAGE + np.diff(shares.cumsum() * spare // shares.sum(), prepend=0)
        lineages = [
            lineage.model_copy(update={"count": count})
            for lineage, count in zip(known.all, counts.tolist(), strict=True)
        ]
        population = [network for lineage in lineages for network in lineage.networks(rng)]
        return Offspring(Population.of(population), known.model_copy(update={"all": lineages}))


def _lineages(holder: Generation | Offspring) -> Lineages:
    assert isinstance(holder.lineages, Lineages)
    return holder.lineages


def _starts(lineages: list[Lineage]) -> list[int]:
    return [0, *itertools.accumulate(lineage.count for lineage in lineages)]


def _gain(known: Lineages) -> float:
    best = max(lineage.estimate() for lineage in known.all)
    return max(best - (known.baseline or 0), 1e-3 * abs(best), 1e-12)


def _share_of(lineage: Lineage, known: Lineages) -> int:
    """Of the spare samples. Most go to the leader while it improves, and to one that warms up."""
    if lineage.is_warming_up:
        return _LEADERS_SHARE
    if lineage.role != "leader" or len(known.all) == 1:
        return 1
    return _LEADERS_SHARE * (max(lineage.progress()) > _LEAST_PROGRESS * _gain(known))


def _is_stalled(lineage: Lineage, leader: Lineage, gain: float) -> bool:
    """Whether it has stopped improving, or is too slow ever to reach the leader."""
    patience = 2 * lineage.window + len(lineage.distribution.mean) * (
        1 if lineage.role == "explorer" else 0.25
    )
    if lineage.age < patience or lineage.is_warming_up:
        return False
    progress, behind = max(lineage.progress()), leader.estimate() - lineage.estimate()
    if lineage.role == "explorer":  # Its start may be slow, so it is judged by its own gains too.
        behind = min(behind, lineage.estimate() - lineage.of_samples[0])
    return progress < max(_LEAST_PROGRESS * gain, behind / _LIVES_TO_CATCH_UP / 3)
