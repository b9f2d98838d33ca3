"""Scoring a share of networks, in one of a pool's actors or in the caller's process."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from wann import Hinting, Network, Score, evaluate
from wann.engines import gpu
from wann.engines.clock import KERNEL_CLOCK
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from wann.version import VERSION
from workers.cluster.gpus import Monitor, Usage
from workers.scheduling.parcels import ScoreParcel
from workers.scheduling.pickled_function import PickledFunction, extend_path


class Request(NamedTuple):
    """How to score, which is the same for all the networks of a call."""

    scoring: Scoring | FitnessFunction
    seed: int
    engine: str
    """Empty in a call to a service, for the one that the service was started with."""
    hints: Hinting | None

    def pickled(self) -> Self:
        """Ready to be sent."""
        return (
            self._replace(scoring=PickledFunction(self.scoring)) if callable(self.scoring) else self
        )


class Answer(NamedTuple):
    scores: list[Score]
    gpu_usage: dict[str, Usage]
    seconds: float
    """On the worker's clock, since the driver may be too busy to note the answer at once."""
    kernel_seconds: float


def score(networks: Sequence[Network], task: Any, request: Request, use_cuda: bool) -> list[Score]:
    scoring, seed, engine, hints = request
    return evaluate(networks, task, scoring, seed, engine, use_cuda, hints=hints)


class Worker:
    """The actor. Its task comes as a reference in a list, or Ray would unpack it for each call."""

    def __init__(self, task: list[Any], has_gpu: bool, driver_path: list[str]) -> None:
        import ray

        extend_path(driver_path)
        self._task = ray.get(task[0])
        self._monitor = Monitor() if has_gpu else None
        if has_gpu:
            gpu.use(0)  # Ray shows a worker only the GPU that it has assigned.

    def release(self) -> str:
        """Also tells the driver that this worker is ready."""
        return VERSION

    def score(self, networks: list[Network], request: Request) -> Answer:
        began, in_kernels = time.monotonic(), KERNEL_CLOCK.seconds
        scores = score(networks, self._task, request, self._monitor is not None)
        usage = self._monitor.latest() if self._monitor else {}
        spent = time.monotonic() - began, KERNEL_CLOCK.seconds - in_kernels
        return Answer(ScoreParcel(scores), usage, *spent)
