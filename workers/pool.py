"""A pool of long-lived Ray actors, each of which holds the task."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from typing import TYPE_CHECKING, Any, Self

from wann import Hinting, InputError, Network, Population, Score, Scores, deadline
from wann.errors import blaming
from wann.network.weights import Seeds, seeds_of
from wann.scoring.evaluation import as_given, require_fit
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from wann.threads import num_cores
from workers.cluster import connection, gpus
from workers.scheduling.dispatcher import Dispatcher
from workers.scheduling.job import FunctionJob, ScoringJob, shares_neurons
from workers.scheduling.pickled_function import PickledFunction
from workers.scheduling.references import References
from workers.scheduling.worker import InProcess, Request
from workers.settings import PoolSettings

if TYPE_CHECKING:
    import ray


class WorkerPool:
    """Scores networks exactly as `wann.evaluate` does, on several processes and machines.

    Args:
        task: a data set or environment, or whatever your own scoring function needs.
        num_workers: by default up to one per core of the Ray in use, or per GPU, as far as the
            work can use them and others leave them. 0 scores in this process.
        engine: the default for `evaluate` and `submit`.
        use_cuda: each worker uses the GPU that Ray assigns it.
        settings: `address`, `gpus_per_worker`, `worker_timeout` and `wait_limit`, as in a config.

    The pool uses the caller's Ray and leaves it running. Otherwise it joins `address` or starts its
    own, until the last pool closes.

    >>> import wann, workers
    >>> networks = [wann.dense_network(64, [width], 10) for width in (4, 8)]
    >>> with workers.WorkerPool(wann.load_dataset("digits"), num_workers=0) as pool:
    ...     scores = pool.evaluate(networks, wann.Training())
    >>> len(scores)
    2
    """

    def __init__(
        self,
        task: Any,
        num_workers: int | None = None,
        engine: str = "auto",
        use_cuda: bool = False,
        **settings: Any,
    ) -> None:
        given = {"workers": num_workers, "engine": engine, "use_cuda": use_cuda}
        with blaming("WorkerPool"):
            self._settings = PoolSettings.model_validate(given | settings)
        self.task, self.engine = task, engine
        self._dispatcher: Dispatcher | None = None
        self._references: References | None = None
        if num_workers != 0:
            connection.hold(self, self._settings.address)
            try:
                self._dispatcher = Dispatcher(task, self._settings)
            except BaseException:
                self.close()
                raise
        elif self._settings.on_gpu:
            gpus.take_free_gpu()
        self._here = InProcess(task, engine, self._settings.on_gpu and num_workers == 0)

    @classmethod
    def from_settings(cls, task: Any, settings: PoolSettings, suits_threads: bool = False) -> Self:
        """Work that `suits_threads` runs on this process's, if the settings leave the choice.

        That spares starting Ray, and sending every generation there and back.
        """
        given = settings.model_dump(include=set(PoolSettings.model_fields))
        if not (
            suits_threads and settings.leave_choice and connection.would_embed(settings.address)
        ):
            return cls(task, given.pop("workers"), **given)
        pool = cls(task, 0, settings.engine)
        pool._here = InProcess(task, settings.engine, False, num_cores())
        return pool

    @property
    def num_workers(self) -> int:
        """Those that are still starting included."""
        return len(self._dispatcher.actors.all) if self._dispatcher else 0

    @property
    def most_workers(self) -> int:
        """As many as it could have now, if it had the work."""
        if self._dispatcher is None:
            return 0
        sizing, given = self._dispatcher.actors.sizing, self._settings.workers
        return min(sizing.room, given or sizing.room) if sizing.share else given or sizing.room

    @property
    def workers_started(self) -> int:
        return self._dispatcher.actors.num_started if self._dispatcher else 0

    @property
    def busy_seconds(self) -> float:
        """The time that the workers have spent on the calls that they have answered."""
        return self._dispatcher.busy_seconds if self._dispatcher else 0.0

    @property
    def has_workers(self) -> bool:
        return self._settings.workers != 0

    @property
    def gpu_usage(self) -> dict[str, gpus.Usage]:
        """The latest readings from the machines with GPU workers, by each GPU's UUID."""
        return (self._dispatcher or self._here).gpu_usage

    @property
    def kernel_seconds(self) -> float:
        """The CPU time that the workers, or without any this process, have spent in kernels."""
        return (self._dispatcher or self._here).kernel_seconds

    def evaluate(
        self,
        networks: Iterable[Network],
        scoring: Scoring | FitnessFunction,
        seed: Seeds = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> Sequence[Score]:
        """A score per network, in their order: as a list, or for a `Population` as `Scores`.

        `scoring` may be a function of a network, the task and the seed that gives a reward.
        `seed` may be a sequence, with one for each network.
        """
        return self.start(networks, scoring, seed, engine, hints)()

    def start(
        self,
        networks: Iterable[Network],
        scoring: Scoring | FitnessFunction,
        seed: Seeds = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> Callable[[], Sequence[Score]]:
        """Like `evaluate`, but gives a function that waits for the scores.

        Without workers, nothing is scored until that is called.
        """
        wait = self.score(Population.of(networks), Request(scoring, seed, engine or "", hints))
        return lambda: as_given(networks, wait())

    def score(self, networks: Population, request: Request) -> Callable[[], Scores]:
        if self._settings.workers == 0:
            return self._here.score(networks, request)
        request = request._replace(engine=request.engine or self.engine).pickled()
        dispatcher, job = self._open_dispatcher(), job_for(networks, self.task, request)

        def wait() -> Scores:
            with dispatcher.abandoning_on_interrupt(job):
                while not futures.wait([job.future], min(deadline.seconds_left(), 60)).done:
                    if deadline.seconds_left() <= 0:
                        self.abandon_calls()
                        raise deadline.OutOfTimeError
                return Scores.of(job.future.result())

        with dispatcher.abandoning_on_interrupt(job):
            dispatcher.start(job)
            dispatcher.catch_up()
        return wait

    def submit(
        self,
        network: Network,
        scoring: Scoring | FitnessFunction,
        seed: int = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> "ray.ObjectRef[Score]":
        """Start scoring one network; `ray.get` gives the score. `evaluate` is faster for many."""
        if self._settings.workers == 0:
            raise InputError("submit needs Ray, and this pool has no workers; use evaluate")
        dispatcher = self._open_dispatcher()
        request = Request(scoring, seed, engine or self.engine, hints).pickled()
        job = job_for(Population.of([network]), self.task, request)
        self._references = self._references or References()
        reference: ray.ObjectRef[Score] = self._references.reference_to(job.future)
        dispatcher.start(job)
        return reference

    def on_workers(self, function: Callable[..., Any]) -> Callable[..., futures.Future[Any]]:
        """For a function of a `Scorer` and more, which may be run twice.

        What this gives takes the seconds to expect, or 0, and those further arguments. Its future
        holds the result, at once if there are no workers.
        """
        pickled = PickledFunction(function) if self.has_workers else None

        def start(seconds: float, *arguments: Any) -> futures.Future[Any]:
            if pickled is None:
                (future := futures.Future[Any]()).set_result(function(self, *arguments))
                return future
            self._open_dispatcher().start(job := FunctionJob(pickled, arguments, seconds))
            return job.future

        return start

    def abandon_calls(self) -> None:
        """Those that this thread has started."""
        if self._dispatcher:
            self._dispatcher.abandon_all_of(threading.get_ident())

    def stop_work(self) -> None:
        """Fail all calls, now and from now on, and keep Ray running until `close`."""
        if self._dispatcher:
            self._dispatcher.close()

    def close(self) -> None:
        """End the workers, and Ray if this is the last pool of one that a pool started."""
        dispatcher, self._dispatcher = self._dispatcher, None
        if dispatcher:
            dispatcher.close()
        self._references = None  # Ray ends its actor once that has answered every call.
        connection.release(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_dispatcher(self) -> Dispatcher:
        if self._dispatcher is None:
            raise InputError("the pool is closed")
        return self._dispatcher


def job_for(networks: Population, task: Any, request: Request) -> ScoringJob:
    seeds_of(networks, request.seed)  # Refuses a wrong number of them.
    job = ScoringJob(networks, request)
    if not callable(request.scoring):
        require_fit(networks, task)
        job.shares_neurons = shares_neurons(request.scoring, task)
    return job
