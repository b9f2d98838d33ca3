"""A run's generations: scoring, breeding and their record."""

import time
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from search.run.champion import Confirmation
from search.run.checkpoint import Checkpoint, HistoryRow
from search.run.scoring import start_scoring
from search.run.work import work_of
from search.strategies.search import Search
from search.strategies.strategy import Candidates, Generation
from wann import Score
from workers.scheduling.worker import Scorer


def generations(
    checkpoint: Checkpoint,
    pool: Scorer,
    allows: Callable[[float], bool] = lambda _: True,
    provenance: dict[str, Any] | None = None,
    on_candidates: Callable[[Generation, Candidates], None] = lambda *_: None,
) -> Generator[Checkpoint, None, None]:
    """The run after each generation, up to its last or while it `allows` the next one's seconds.

    Workers wait only for breeding, and confirm a champion meanwhile. They already score the next
    generation while this one is recorded, and while the caller shows and saves it.
    """
    config, search = checkpoint.config, Search.from_state(checkpoint.search)
    shared_origin, last = provenance or config.provenance(), config.run.generations
    began, in_kernels = time.perf_counter(), pool.kernel_seconds
    wait_for_scores = start_scoring(search, config, pool) if search.generation < last else None
    last_waited, number, applied = 0.0, search.generation, config.scoring.metric_on(pool.task)

    def origin(score: Score) -> dict[str, Any]:
        """Now, since the settings may be others by the time that the network is written."""
        chosen = applied and applied.threshold_of(score.network)
        return (
            shared_origin
            | {"generation": number, "engine": score.engine, "guided": config.evolution.guided}
            | config.scoring.origin(score)
            | ({"threshold": chosen} if chosen else {})
        )

    while wait_for_scores:
        asked, number = time.perf_counter(), number + 1
        generation = search.with_scores(scores := wait_for_scores(), is_bare=True)
        waited, place = time.perf_counter() - asked, config.evolution.challenger(generation)
        challenger = (
            None if place is None else search.found(generation, place, scores[place], origin)
        )
        confirmation = Confirmation(checkpoint.champion, challenger, config, pool)
        on_candidates(generation, search.breed(generation, origin))
        # Of two, since one may have waited for workers to start or compile.
        goes_on = number < last and allows(min(waited, last_waited))
        last_waited = waited
        wait_for_scores = start_scoring(search, config, pool) if goes_on else None

        champion, leader = confirmation.winner(), config.evolution.best_allowed(generation)
        if leader is None:
            leader = int(scores.reward.argmax())
        best = scores[leader]
        sizes, has_score = generation.scored.num_connections, np.isfinite(scores.reward)
        ended, in_kernels_now = time.perf_counter(), pool.kernel_seconds
        row = HistoryRow(
            generation=number,
            best_reward=best.reward,
            best_score=best.accuracy,
            best_connections=sizes[leader],
            mean_reward=scores.reward[has_score].mean(),
            mean_connections=sizes.mean(),
            networks=len(scores),
            failures=len(scores) - has_score.sum(),
            champion_reward=champion.reward if champion else None,
            champion_score=champion.score if champion else None,
            champion_connections=champion.network.num_connections if champion else None,
            work=work_of(generation.scored, scores, config, pool.task) + confirmation.work,
            seconds=ended - began,
            scoring_seconds=waited,
            kernel_seconds=in_kernels_now - in_kernels,
            gpus=pool.gpu_usage,
        )
        began, in_kernels = ended, in_kernels_now
        changes = {"search": search.state, "champion": champion, "engine": best.engine}
        checkpoint = checkpoint.model_copy(update=changes | {"history": (*checkpoint.history, row)})
        yield checkpoint
