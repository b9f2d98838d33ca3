"""A run's generations: scoring, breeding and their record."""

import dataclasses
import time
from collections.abc import Callable, Generator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from search.config.schema import Config
from search.run.champion import Contest
from search.run.checkpoint import Checkpoint, Generation
from search.run.scoring import start_scoring
from search.run.work import work_of
from search.strategies.search import Found, Search
from search.strategies.strategy import Told
from wann import Network, Score
from workers.scheduling.worker import Scorer


def generations(
    checkpoint: Checkpoint,
    pool: Scorer,
    allows: Callable[[float], bool] = lambda _: True,
    provenance: dict[str, Any] | None = None,
    on_newcomers: Callable[[list[tuple[Network, Score]]], None] = lambda _: None,
) -> Generator[Checkpoint, None, None]:
    """The run after each generation, up to its last or while it `allows` the next one's seconds.

    Workers wait only for breeding, and confirm a champion meanwhile. They already score the next
    generation while this one is recorded, and while the caller shows and saves it.
    """
    config, search = checkpoint.config, Search.from_state(checkpoint.search)
    provenance, last = provenance or config.provenance(), config.run.generations
    began, in_kernels = time.perf_counter(), pool.kernel_seconds
    wait_for_scores = start_scoring(search, config, pool) if search.generation < last else None
    last_waited = 0.0
    while wait_for_scores:
        networks, asked = search.ask(), time.perf_counter()
        scores = list(map(_without_preprocessing, wait_for_scores()))
        waited = time.perf_counter() - asked
        told = search.told(scores)
        scored = _Scored(networks, told, config, provenance)
        challenger = config.evolution.strategy.challenger(told)
        contest = Contest(
            checkpoint.champion, challenger and scored.found(*challenger), config, pool
        )
        search.breed(told)
        on_newcomers(search.newcomers)
        # Of two, since one may have waited for workers to start or compile.
        goes_on = search.generation < last and allows(min(waited, last_waited))
        last_waited = waited
        wait_for_scores = start_scoring(search, config, pool) if goes_on else None

        front = [scored.labelled(found) for found in search.front]
        search.state = search.state.model_copy(update={"front": front})
        champion = contest.winner()
        ended, in_kernels_now = time.perf_counter(), pool.kernel_seconds
        row = Generation(
            **scored.figures(),
            champion_reward=champion.reward if champion else None,
            champion_score=champion.score if champion else None,
            champion_connections=champion.network.num_connections if champion else None,
            work=work_of([*zip(networks, scores, strict=True), *contest.scored], config, pool.task),
            seconds=ended - began,
            scoring_seconds=waited,
            kernel_seconds=in_kernels_now - in_kernels,
            gpus=pool.gpu_usage,
        )
        began, in_kernels = ended, in_kernels_now
        changes = {"search": search.state, "champion": champion, "engine": scored.engine}
        checkpoint = checkpoint.model_copy(update=changes | {"history": (*checkpoint.history, row)})
        yield checkpoint


def _without_preprocessing(score: Score) -> Score:
    """The checkpoint holds it once for all networks."""
    if score.network is None:
        return score
    return dataclasses.replace(score, network=score.network.with_preprocessing(None))


class _Scored:
    """One generation with its scores."""

    def __init__(
        self,
        networks: Sequence[Network],
        told: Told,
        config: Config,
        provenance: dict[str, Any],
    ) -> None:
        scores, generation, self._rewards = told.scores, told.generation + 1, told.rewards
        self._networks = [s.network or net for s, net in zip(scores, networks, strict=True)]
        self._scores, self._generation, self._scoring = scores, generation, config.scoring
        self._evolution = config.evolution
        by_reward = np.argsort(-told.rewards, kind="stable").tolist()
        # Saved networks that a search starts from may be over its budget for a while.
        eligible = (
            i for i in by_reward if scores[i].succeeded and config.evolution.allows(networks[i])
        )
        leader = next(eligible, None)
        self._leader = by_reward[0] if leader is None else leader
        self.engine = scores[self._leader].engine
        self._origin = provenance | {"generation": generation, "engine": self.engine}

    def found(self, place: int, score: Score) -> Found:
        is_usual = self._evolution.objective == "connections"
        return Found(
            network=self._with_origin(place),
            reward=score.reward,
            score=score.accuracy,
            generation=self._generation,
            objective=None if is_usual else self._evolution.cost(self._networks[place]),
        )

    def labelled(self, found: Found) -> Found:
        """Now, since the settings may be others by the time that its network is written."""
        if found.generation != self._generation:
            return found
        index = next(i for i, network in enumerate(self._networks) if network is found.network)
        return found.model_copy(update={"network": self._with_origin(index)})

    def figures(self) -> dict[str, Any]:
        rewards = self._rewards[np.isfinite(self._rewards)].tolist()
        return {
            "generation": self._generation,
            "best_reward": self._scores[self._leader].reward,
            "best_score": self._scores[self._leader].accuracy,
            "best_connections": self._networks[self._leader].num_connections,
            "mean_reward": fmean(rewards),
            "mean_connections": fmean([network.num_connections for network in self._networks]),
            "networks": len(self._scores),
            "failures": len(self._scores) - len(rewards),
        }

    def _with_origin(self, index: int) -> Network:
        origin = self._origin | self._scoring.origin(self._scores[index])
        return self._networks[index].with_metadata(origin)
