"""Scoring a share of networks, in one of a pool's actors or in the caller's process."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from wann import Hinting, Population, Scores, evaluate
from wann.engines import gpu
from wann.engines.clock import KERNEL_CLOCK
from wann.network.weights import Seeds, seeds_of
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from wann.threads import start_in_threads
from wann.version import VERSION
from workers.cluster.gpus import Monitor, Usage
from workers.cluster.modules import Modules
from workers.scheduling import cores
from workers.scheduling.pickled_function import PickledFunction
from workers.scheduling.throughput import shares_of

_PYTHON_SECONDS_PER_SHARE = 0.0005
_LARGE_BLOCK = 30_000_000


class Request(NamedTuple):
    """How to score the networks of a call."""

    scoring: Scoring | FitnessFunction
    seed: Seeds
    engine: str = ""
    """Empty for the one that the pool or service was started with."""
    hints: Hinting | None = None

    def for_share(self, networks: Population, places: Sequence[int]) -> Self:
        if not np.ndim(self.seed):
            return self
        seeds = seeds_of(networks, self.seed)
        return self._replace(seed=[seeds[at] for at in places])

    def pickled(self) -> Self:
        """Ready to be sent."""
        return (
            self._replace(scoring=PickledFunction(self.scoring)) if callable(self.scoring) else self
        )


class Answer(NamedTuple):
    results: Any
    gpu_usage: dict[str, Usage]
    seconds: float
    """On the worker's clock, since the driver may be too busy to note the answer at once."""
    kernel_seconds: float


class Scorer(Protocol):
    """A pool, or one of its workers as a function that runs there sees it."""

    task: Any

    @property
    def kernel_seconds(self) -> float: ...

    @property
    def gpu_usage(self) -> dict[str, Usage]: ...

    def score(self, networks: Population, request: Request) -> Callable[[], Scores]:
        """Gives a function that waits for the scores."""


class InProcess:
    """A `Scorer` in this process. Without threads, it scores nothing until it is waited for."""

    def __init__(self, task: Any, engine: str, has_gpu: bool, num_threads: int = 0) -> None:
        self.task, self._engine, self._num_threads = task, engine, num_threads
        self._monitor = Monitor() if has_gpu else None
        self._seconds: dict[int, float] = {}
        """The CPU time of the last call with so many networks."""
        self._free_at = np.zeros(num_threads)
        """When each thread should be done with what it has."""
        # Once glibc has freed so large a block, it keeps a call's memory for the next call.
        bytes(_LARGE_BLOCK)

    @property
    def kernel_seconds(self) -> float:
        return KERNEL_CLOCK.seconds

    @property
    def gpu_usage(self) -> dict[str, Usage]:
        return self._monitor.latest() if self._monitor else {}

    def score(self, networks: Population, request: Request) -> Callable[[], Scores]:
        def score_share(places: Sequence[int]) -> tuple[Scores, float]:
            began = time.thread_time()
            scoring, seed, engine, hints = request.for_share(networks, places)
            how = self.task, scoring, seed, engine or self._engine, self._monitor is not None
            scores = Scores.of(evaluate(networks.taken(places), *how, hints=hints))
            return scores, time.thread_time() - began

        if not (self._num_threads and networks):
            return lambda: score_share(range(len(networks)))[0]
        shares = shares_of(networks, self._share_seconds(len(networks)))
        wait = start_in_threads([functools.partial(score_share, share) for share in shares])

        def joined() -> Scores:
            parts, seconds = zip(*wait(), strict=True)
            self._seconds[len(networks)] = sum(seconds)
            return Scores.joined(parts).taken(np.concatenate(shares).argsort())

        return joined

    def _share_seconds(self, num_networks: int) -> list[float]:
        """So that all threads end together, though one may still be at an earlier call."""
        if (seconds := self._seconds.get(num_networks)) is None:
            return [1.0] * self._num_threads
        # Each share adds Python's time, which no other thread can use. This count is the quickest.
        count = min(num_networks, 1 + int(math.sqrt(seconds / _PYTHON_SECONDS_PER_SHARE)))
        self._free_at = np.sort(self._free_at.clip(time.monotonic()))
        free_at = self._free_at[:count]
        spans = (free_at.mean() + seconds / len(free_at) - free_at).clip(seconds / 100)
        free_at += spans
        return spans.tolist()  # type: ignore[no-any-return]


class Worker:
    """The actor. Its task comes as a reference in a list, or Ray would unpack it for each call."""

    def __init__(
        self, task: list[Any], engine: str, has_gpu: bool, modules: Modules, core: int | None
    ) -> None:
        import ray

        self._core = core
        modules.make_importable()
        self._scorer = InProcess(ray.get(task[0]), engine, has_gpu)
        if has_gpu:
            gpu.use(0)  # Ray shows a worker only the GPU that it has assigned.

    def release(self) -> str:
        """Also tells the driver that this worker is ready."""
        return VERSION

    def score(self, networks: Population, request: Request) -> Answer:
        return self._answer(self._scorer.score(networks, request))

    def call(self, function: PickledFunction, arguments: Sequence[Any]) -> Answer:
        return self._answer(lambda: function(self._scorer, *arguments))

    def _answer(self, work: Callable[[], Any]) -> Answer:
        if self._core is not None:
            cores.move_to(self._core)
        began, in_kernels, results = time.monotonic(), KERNEL_CLOCK.seconds, work()
        spent = time.monotonic() - began, KERNEL_CLOCK.seconds - in_kernels
        return Answer(results, self._scorer.gpu_usage, *spent)
