"""Scoring in the driver's own threads, where sending the networks would cost as much."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wann import Hinting, Network, Score, evaluate
from wann.engines.clock import KERNEL_CLOCK
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from workers.cluster import connection
from workers.cluster.gpus import Usage
from workers.pool import WorkerPool
from workers.scheduling import cores
from workers.scheduling.job import shares_neurons
from workers.scheduling.throughput import estimated_cost
from workers.scheduling.worker import Request
from workers.settings import PoolSettings

_LONGEST_CALL = 0.25
"""In seconds. A longer call gains little, and a thread, unlike a worker, cannot be stopped."""
_FEWEST_IN_A_SHARE = 48


def num_threads(settings: PoolSettings) -> int:
    """No threads if the user has asked for workers, a GPU, a timeout or a Ray of their own."""
    is_free = settings.workers is None and not (settings.on_gpu or settings.worker_timeout)
    return int(connection.total("CPU")) if is_free and connection.is_embedded() else 0


class PoolOrThreads:
    """A `Scorer` that keeps a large call here if the last one took only moments.

    It does so for shared weights alone, whose time goes to kernels that let other threads run.
    """

    def __init__(self, pool: WorkerPool, threads: int) -> None:
        self.task, self._pool, self._threads = pool.task, pool, threads
        self._executor = ThreadPoolExecutor(max(1, threads), "wann scoring")
        self._was_quick = False
        self.has_used_threads = False

    @property
    def kernel_seconds(self) -> float:
        return self._pool.kernel_seconds + (KERNEL_CLOCK.seconds if self._threads else 0)

    @property
    def gpu_usage(self) -> dict[str, Usage]:
        return self._pool.gpu_usage

    def start(
        self,
        networks: Iterable[Network],
        scoring: Scoring | FitnessFunction,
        seed: int = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> Callable[[], list[Score]]:
        networks, request = list(networks), Request(scoring, seed, engine or "", hints)
        count = min(self._threads, len(networks) // _FEWEST_IN_A_SHARE)
        if not count or hints or callable(scoring) or not scoring.tries_weights:
            return self._pool.start(networks, *request)
        began = time.monotonic()
        if self._was_quick:
            wait = self._start_here(networks, scoring, seed, count)
        else:
            wait = self._pool.start(networks, *request)

        def wait_and_note() -> list[Score]:
            scores = wait()
            is_compiled = scores[0].engine == "cpu" and not self.task.is_slow
            self._was_quick = is_compiled and time.monotonic() - began < _LONGEST_CALL
            return scores

        return wait_and_note

    def _start_here(
        self, networks: Sequence[Network], scoring: Scoring, seed: int, count: int
    ) -> Callable[[], list[Score]]:
        self.has_used_threads = True
        by_cost = np.argsort(list(map(estimated_cost, networks)), kind="stable")
        if shares_neurons(scoring, self.task):  # Relatives have nearly the same cost.
            shares = np.array_split(by_cost, count)
        else:
            shares = [by_cost[place::count] for place in range(count)]

        def score(place: int) -> list[Score]:
            if count == self._threads:
                cores.move_to(place)
            own = [networks[at] for at in shares[place].tolist()]
            return evaluate(own, self.task, scoring, seed, "cpu")

        calls = [self._executor.submit(score, place) for place in range(count)]
        places = np.concatenate(shares).argsort().tolist()

        def wait() -> list[Score]:
            scores = [score for call in calls for score in call.result()]
            return [scores[place] for place in places]

        return wait
