"""The thread that hands jobs to the actors, and sees them through faults."""

import atexit
import functools
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from wann import InputError
from workers.cluster import connection
from workers.cluster.gpus import Usage
from workers.scheduling.actors import Actor, Actors
from workers.scheduling.call import Call
from workers.scheduling.job import Job
from workers.scheduling.parcels import NetworkParcel
from workers.scheduling.pickled_function import PickledFunction
from workers.scheduling.throughput import Throughput
from workers.scheduling.worker import Request
from workers.settings import PoolSettings

_TICK, _THROUGHPUTS_KEPT = 0.1, 16
_FIRST_NOTICE, _SECONDS_BETWEEN_NOTICES = 15.0, 60.0

_log = logging.getLogger("wann")


class NoWorkersError(RuntimeError):
    """A pool has been without workers for its `wait_limit`."""


class Dispatcher:
    """All state belongs to the one thread. Other threads, Ray's among them, only post events."""

    def __init__(self, task: Any, settings: PoolSettings) -> None:
        self.networks_scored = self.workers_lost = 0
        self.kernel_seconds = 0.0
        self.gpu_usage: dict[str, Usage] = {}
        self._settings = settings
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._closing, self._is_closed = threading.Lock(), False
        self._jobs: deque[Job] = deque()
        self._calls: dict[Actor, Call] = {}
        self._throughputs: dict[Hashable, Throughput] = {}
        self._next_tick = self._alone_since = self._next_notice = 0.0
        self._seconds_between_looks: float | None = None
        self.actors = Actors(task, settings, self._follow)
        self.actors.adjust()
        self._thread = threading.Thread(target=self._run, name="wann dispatcher", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # Before Ray's own shutdown.

    @property
    def num_jobs(self) -> int:
        return sum(not job.future.done() for job in list(self._jobs))

    def start(self, job: Job) -> None:
        def accept() -> None:
            if not self._jobs:
                self._stop_waiting()
            self._jobs.append(job)
            job.record([], [])  # Ends a job without networks.

        with self._closing:
            if self._is_closed:
                raise InputError("the pool is closed")
            self._events.put(accept)

    def catch_up(self) -> None:
        """Let the thread hand out what has been started, which a busy caller would delay."""
        has_worked = threading.Event()

        def work() -> None:
            try:
                if self._jobs:
                    self._work()
            finally:
                has_worked.set()

        self._events.put(work)
        has_worked.wait(_TICK)

    @contextmanager
    def abandoning_on_interrupt(self, job: Job) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.abandon(job)
            raise

    def abandon(self, job: Job) -> None:
        """Its workers are replaced, since nothing else can stop them."""

        def give_up() -> None:
            job.fail(InputError("the call was abandoned"))
            for actor in [actor for actor, call in self._calls.items() if call.job is job]:
                self._dismiss(actor)

        self._events.put(give_up)

    def abandon_all(self) -> None:
        for job in list(self._jobs):
            if not job.future.done():
                self.abandon(job)

    def keep_watch(self, seconds: float) -> None:
        """Follow the cluster's nodes between jobs too, when otherwise the thread only sleeps."""
        self._seconds_between_looks = seconds
        self._events.put(lambda: None)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._closing:
            self._is_closed = True
            self._events.put(None)
        self._thread.join()

    def _follow(self, reference: Any, handle: Callable[[Future[Any]], None]) -> None:
        reference.future().add_done_callback(
            lambda ended: self._events.put(functools.partial(handle, ended))
        )

    def _run(self) -> None:
        while (event := self._next_event()) is not None:
            try:
                event()
                if self._jobs and (self._events.empty() or time.monotonic() >= self._next_tick):
                    self._work()
            except Exception as error:  # Callers would wait for ever on a dead thread.
                self._fail_all(error)
        self._fail_all(InputError("the pool is closed"))
        for actor in list(self.actors.all):
            self.actors.dismiss(actor)

    def _next_event(self) -> Callable[[], None] | None:
        try:
            return self._events.get(timeout=_TICK if self._jobs else self._seconds_between_looks)
        except queue.Empty:
            return (lambda: None) if self._jobs else self._look_around

    def _look_around(self) -> None:
        self.actors.ask_if_alive(self._idle())
        self._time_out()
        self.actors.adjust()

    def _fail_all(self, error: Exception) -> None:
        while self._jobs:
            self._jobs.popleft().fail(error)

    def _work(self) -> None:
        import ray

        if not ray.is_initialized():  # Any call would now start Ray with its defaults.
            raise InputError("Ray was shut down while the pool was open")
        while self._jobs and self._jobs[0].future.done():
            self._jobs.popleft()
        if self._jobs and time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + _TICK
            self._time_out()
            self.actors.adjust()
            self._wait_for_workers()
        self._hand_out()
        if self._idle():
            for call in self._calls.values():
                if call.is_late():
                    call.job.back_up(call.share)
            self._hand_out()

    def _idle(self) -> list[Actor]:
        return [
            each for each in self.actors.all if each.asked_at is None and each not in self._calls
        ]

    def _hand_out(self) -> None:
        idle = self._idle()
        for job in self._jobs:
            if not idle:
                return
            if job.future.done() or not (job.waiting or job.suspects):
                continue
            try:
                self._deal(job, idle)
            except Exception as error:  # Such as a scoring function that cannot be pickled.
                job.fail(error)
            idle = self._idle()

    def _deal(self, job: Job, idle: list[Actor]) -> None:
        throughput = self._throughput(job.request)
        while job.suspects and idle:
            self._send(idle.pop(), job, [min(job.suspects)], throughput)
        if job.waiting and idle:
            busy: dict[Hashable, float] = {
                actor: call.seconds_left()
                for actor, call in self._calls.items()
                if not call.is_late()
            }
            for actor, share in zip(idle, throughput.deal(job.waiting, idle, busy), strict=True):
                if share:
                    self._send(actor, job, share, throughput)

    def _throughput(self, request: Request) -> Throughput:
        scoring = request.scoring
        kind = scoring.kind if isinstance(scoring, PickledFunction) else scoring
        key: Any = kind, request.engine, request.hints
        self._throughputs[key] = throughput = self._throughputs.pop(key, None) or Throughput(
            self._settings.worker_timeout
        )
        if len(self._throughputs) > _THROUGHPUTS_KEPT:
            del self._throughputs[next(iter(self._throughputs))]
        return throughput

    def _send(self, actor: Actor, job: Job, share: list[int], throughput: Throughput) -> None:
        networks = NetworkParcel(map(job.networks.__getitem__, share))
        reference = actor.handle.score.remote(networks, job.request)
        for index in share:
            job.withdraw(index)
        cost = sum(job.costs[index] for index in share)
        self._calls[actor] = Call(actor, job, share, cost, throughput, time.monotonic())
        self._follow(reference, functools.partial(self._on_answer, actor))

    def _on_answer(self, actor: Actor, answer: Future[Any]) -> None:
        if actor not in self._calls:
            return  # It was timed out.
        error = answer.exception()
        if connection.is_a_loss(error):
            self._lose(actor, "died")
            return
        call = self._calls.pop(actor)
        if error is not None:
            # For a mistake, the user needs the message and not the worker's traceback.
            cause = getattr(error, "cause", None)
            call.job.fail(cause if isinstance(cause, InputError) else error)
            return
        scores, usage, seconds, kernel_seconds = answer.result()
        self.kernel_seconds += kernel_seconds
        self.gpu_usage = self.gpu_usage | usage
        self.networks_scored += len(scores)
        call.throughput.note(actor, call.cost, seconds)
        call.job.record(call.share, scores)

    def _dismiss(self, actor: Actor) -> Call:
        self.actors.dismiss(actor)
        for throughput in self._throughputs.values():
            throughput.forget(actor)
        return self._calls.pop(actor)

    def _lose(self, actor: Actor, cause: str) -> None:
        call = self._dismiss(actor)
        self.workers_lost += 1
        self.gpu_usage = {}  # Its node may be gone. The others report again with their next share.
        _log.warning("A worker %s with %d networks, which go to others.", cause, len(call.share))
        call.job.lose(call.share, cause)
        # Idle workers may have gone with it, and handing them the share would count against it.
        self.actors.ask_if_alive(self._idle())

    def _time_out(self) -> None:
        for actor, call in list(self._calls.items()):
            limit = self._settings.worker_timeout or call.patience()
            if call.seconds_spent() > limit:
                self._lose(actor, f"gave no answer in {limit:.3g} s")

    def _stop_waiting(self) -> None:
        self._alone_since = time.monotonic()
        self._next_notice = self._alone_since + min(_FIRST_NOTICE, self._settings.wait_limit / 2)

    def _wait_for_workers(self) -> None:
        now, limit = time.monotonic(), self._settings.wait_limit
        if self.actors.num_started:
            self._stop_waiting()
        elif (left := self._alone_since + limit - now) <= 0:
            missing = self.actors.what_is_missing()
            raise NoWorkersError(f"there were no workers for {limit:g} s, for want of {missing}")
        elif now >= self._next_notice:
            self._next_notice = now + _SECONDS_BETWEEN_NOTICES
            missing = self.actors.what_is_missing()
            _log.warning("No workers. Waiting up to %.0f s more for %s", left, missing)
