"""A pool of long-lived Ray actors, each of which holds the task."""

import itertools
import math
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from wann import Hinting, InputError, Network, Score, evaluate
from wann.engines import resolve_engine
from wann.evaluation import Task, check_fit
from wann.scoring import Scoring
from workers import cluster
from workers.worker import Worker

if TYPE_CHECKING:
    import ray

_RETRIES = 3


class WorkerPool:
    """Scores networks exactly as `wann.evaluate` does, on several processes.

    Args:
        num_workers: by default one per core of the Ray in use. 0 scores in this process.
        engine: the default for `evaluate` and `submit`.
        use_cuda: the workers share Ray's GPUs, each on the one that Ray assigns it.

    The pool joins the caller's Ray and leaves it running. Otherwise it starts its own, which
    stops when the last pool closes.
    """

    _sharing_own_ray: ClassVar[set["WorkerPool"]] = set()

    def __init__(
        self,
        task: Task,
        num_workers: int | None = None,
        engine: str = "auto",
        use_cuda: bool = False,
    ) -> None:
        if num_workers is not None and num_workers < 0:
            raise InputError(f"the number of workers cannot be {num_workers}")
        resolve_engine(engine, use_cuda)  # Refuses a wrong name before Ray starts.
        self.task, self.engine = task, engine
        self._use_cuda, self._is_local = use_cuda, num_workers == 0
        self._actors: list[Any] = []
        if not self._is_local:
            if cluster.start_ray() or self._sharing_own_ray:
                self._sharing_own_ray.add(self)
            try:
                self._start_actors(num_workers, use_cuda)
            except BaseException:
                self.close()
                raise
        self._turns = itertools.count()

    @property
    def num_workers(self) -> int:
        return len(self._actors)

    def evaluate(
        self,
        networks: Iterable[Network],
        scoring: Scoring,
        seed: int = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> list[Score]:
        """A score per network, in their order."""
        networks, engine = list(networks), engine or self.engine
        if self._is_local:
            return evaluate(networks, self.task, scoring, seed, engine, self._use_cuda, hints=hints)
        self._check(networks)
        shares = _deal(networks, self.num_workers)
        calls = [
            actor.evaluate.remote(
                self._stored_task, [networks[i] for i in share], scoring, seed, engine, hints
            )
            for actor, share in zip(self._actors, shares, strict=False)
        ]
        scores = dict(zip(itertools.chain(*shares), itertools.chain(*_get(calls)), strict=True))
        return [scores[i] for i in range(len(networks))]

    def submit(
        self,
        network: Network,
        scoring: Scoring,
        seed: int = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> "ray.ObjectRef[Score]":
        """Start scoring one network; `ray.get` gives the score. `evaluate` is faster for many."""
        if self._is_local:
            raise InputError("submit needs Ray, and this pool has no workers; use evaluate")
        self._check([network])
        actor = self._actors[next(self._turns) % self.num_workers]
        reference: ray.ObjectRef[Score] = actor.evaluate_one.remote(
            self._stored_task, network, scoring, seed, engine or self.engine, hints
        )
        return reference

    def close(self) -> None:
        if self._is_local:
            return
        import ray

        actors, self._actors = self._actors, []
        if ray.is_initialized():
            for actor in actors:
                ray.kill(actor)
        if self._sharing_own_ray == {self}:
            ray.shutdown()
        self._sharing_own_ray.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_actors(self, num_workers: int | None, use_cuda: bool) -> None:
        import ray

        cores = int(cluster.total("CPU"))
        count = num_workers or max(cores, 1)
        # In our own Ray there is nobody to share cores with, and holding them all would leave the
        # user's remote calls and further pools waiting for ever.
        reserved = 0 if cluster.is_embedded() else 1
        if count * reserved > cores:
            raise InputError(f"{count} workers need as many CPUs, and this Ray has {cores}")
        gpus = 0.0
        if use_cuda:
            cluster.require_gpu()
            workers_per_gpu = math.ceil(count / cluster.total("GPU"))
            gpus = math.floor(1000 / workers_per_gpu) / 1000
        self._stored_task = [ray.put(self.task)]
        actor = ray.remote(Worker).options(
            num_cpus=reserved, num_gpus=gpus, max_restarts=-1, max_task_retries=_RETRIES
        )
        self._actors = [actor.remote(use_cuda, sys.path) for _ in range(count)]

    def _check(self, networks: Sequence[Network]) -> None:
        if not self._actors:
            raise InputError("the pool is closed")
        for network in networks:
            check_fit(network, self.task)


def _deal(networks: Sequence[Network], count: int) -> list[list[int]]:
    """Indices in up to `count` shares of about equal cost."""
    by_size = sorted(range(len(networks)), key=lambda i: networks[i].num_connections)
    return [by_size[start::count] for start in range(min(count, len(networks)))]


def _get(calls: list[Any]) -> list[list[Score]]:
    import ray

    try:
        return ray.get(calls)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None  # The user needs the message, not the worker's traceback.
        raise
