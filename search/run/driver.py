"""The loop that scores generations and keeps the run folder."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from search.config.reading import load_config
from search.config.schema import Config
from search.run.checkpoint import Checkpoint, Generation
from search.run.folder import RunFolder
from search.run.interruption import terminate_as_interrupt, uninterrupted
from search.run.summary import summarise
from search.search import Found, Search
from wann import Network, Score
from wann.evaluation import Task
from wann.randomness import Stream, derived_seed
from workers import WorkerPool

Watcher = Callable[[Checkpoint], None]
"""Sees the run before its first generation and after each."""

# Checkpoints are at least a second apart, and take at most about 3% of the time.
_LEAST_SECONDS_BETWEEN_CHECKPOINTS = 1.0
WORK_PER_CHECKPOINT_TIME = 30


def start(config: Config, folder: RunFolder, watch: Watcher) -> dict[str, Any]:
    """Run a new search, and give its summary. A mistake is found before anything is written."""
    started = time.monotonic()
    folder.require_unused()
    task = config.load_task()
    checkpoint = Checkpoint.first(config, task)
    with _pool(config, task) as pool, folder.locked():
        folder.require_unused()
        return drive(checkpoint, pool, folder, watch, started)


def resume(folder: RunFolder, overrides: dict[str, Any], watch: Watcher) -> dict[str, Any]:
    started = time.monotonic()
    folder.require_run()
    with folder.locked():
        checkpoint = folder.read_checkpoint()
        if not folder.config.exists():
            folder.write(checkpoint)
        config = load_config(folder.config, overrides)
        checkpoint = checkpoint.continued_with(config)
        with _pool(config, config.load_task()) as pool:
            return drive(checkpoint, pool, folder, watch, started)


def _pool(config: Config, task: Task) -> WorkerPool:
    return WorkerPool(task, config.run.workers, config.run.engine, config.run.use_cuda)


def drive(
    checkpoint: Checkpoint,
    pool: WorkerPool,
    folder: RunFolder,
    watch: Watcher,
    started: float | None = None,
) -> dict[str, Any]:
    """Go on to the last generation, or to the time limit counted from `started`."""
    run = checkpoint.config.run
    deadline = (started or time.monotonic()) + (run.time_limit or float("inf"))
    with terminate_as_interrupt():
        next_save = _save(checkpoint, folder)
        folder.summary.unlink(missing_ok=True)
        try:
            watch(checkpoint)
            while checkpoint.search.generation < run.generations:
                checkpoint = advance(checkpoint, pool)
                watch(checkpoint)
                if time.monotonic() >= deadline:
                    break
                if time.monotonic() >= next_save:
                    next_save = _save(checkpoint, folder)
        finally:
            # Checkpoints are immutable, so whatever ended the loop, this one is whole.
            _save(checkpoint, folder)
        summary, front = summarise(checkpoint, pool)
        with uninterrupted():
            folder.write_front(front, checkpoint)
            folder.write_summary(summary)
    return summary


def _save(checkpoint: Checkpoint, folder: RunFolder) -> float:
    """Gives the time at which the next checkpoint is due."""
    began = time.monotonic()
    with uninterrupted():
        folder.write(checkpoint)
    ended = time.monotonic()
    pause = WORK_PER_CHECKPOINT_TIME * (ended - began)
    return ended + max(_LEAST_SECONDS_BETWEEN_CHECKPOINTS, pause)


def advance(checkpoint: Checkpoint, pool: WorkerPool) -> Checkpoint:
    """Score, rank and breed one generation."""
    began = time.perf_counter()
    config, search = checkpoint.config, Search.from_state(checkpoint.search)
    networks = search.ask()
    seed = derived_seed(config.seed, Stream.GENERATIONS, search.generation)
    scores = pool.evaluate(networks, config.scoring, seed)
    scoring_seconds = time.perf_counter() - began
    search.tell(scores)

    leader = max(range(len(scores)), key=lambda i: scores[i].reward)
    best = Found(
        network=scores[leader].network or networks[leader],
        reward=scores[leader].reward,
        accuracy=scores[leader].accuracy,
        generation=search.generation,
    )
    champion = _defend(checkpoint.champion, best, config, pool)
    row = _row(networks, scores, best, champion, time.perf_counter() - began, scoring_seconds)
    return checkpoint.model_copy(
        update={
            "search": search.state,
            "champion": champion,
            "history": (*checkpoint.history, row),
            "engine": scores[leader].engine,
        }
    )


def _defend(champion: Found | None, best: Found, config: Config, pool: WorkerPool) -> Found | None:
    """The generation's best takes over only if it is still better when scored again."""
    # A training loss lags behind the trained weights, so it cannot rule a network out.
    may_win = champion is None or config.training or best.reward > champion.reward
    if not may_win or (champion is not None and best.network == champion.network):
        return champion
    seed = derived_seed(config.seed, Stream.CONFIRMATIONS, best.generation)
    [again] = pool.evaluate([best.network], config.confirmation, seed)
    if not again.succeeded or (champion is not None and again.reward <= champion.reward):
        return champion
    return best.model_copy(update={"reward": again.reward, "accuracy": again.accuracy})


def _row(
    networks: Sequence[Network],
    scores: Sequence[Score],
    best: Found,
    champion: Found | None,
    seconds: float,
    scoring_seconds: float,
) -> Generation:
    rewards = [score.reward for score in scores if score.succeeded]
    return Generation(
        generation=best.generation,
        best_reward=best.reward,
        best_accuracy=best.accuracy,
        best_connections=best.network.num_connections,
        mean_reward=fmean(rewards),
        mean_connections=fmean(network.num_connections for network in networks),
        networks=len(scores),
        failures=len(scores) - len(rewards),
        champion_reward=champion.reward if champion else None,
        champion_accuracy=champion.accuracy if champion else None,
        champion_connections=champion.network.num_connections if champion else None,
        seconds=seconds,
        scoring_seconds=scoring_seconds,
    )
