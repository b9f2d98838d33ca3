"""The thread that hands jobs to the actors, and sees them through faults."""

import atexit
import functools
import logging
import queue
import threading
import time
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
from workers.scheduling.throughput import Throughput
from workers.scheduling.turns import Turns
from workers.settings import PoolSettings

_TICK, _IDLE_TICK, _THROUGHPUTS_KEPT = 0.1, 1.0, 64
_FIRST_NOTICE, _SECONDS_BETWEEN_NOTICES = 15.0, 60.0

_log = logging.getLogger("wann")


class NoWorkersError(RuntimeError):
    """A pool has been without workers for its `wait_limit`."""


class Dispatcher:
    """All state belongs to the one thread. Other threads, Ray's among them, only post events."""

    def __init__(self, task: Any, settings: PoolSettings, has_clients: bool = False) -> None:
        self.networks_scored = self.workers_lost = 0
        self.kernel_seconds = self.busy_seconds = 0.0
        self.gpu_usage: dict[str, Usage] = {}
        self._settings, self._has_clients = settings, has_clients
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._closing, self._is_closed = threading.Lock(), False
        self._jobs: list[Job] = []
        self._turns = Turns()
        self._calls: dict[Actor, Call] = {}
        self._throughputs: dict[Hashable, Throughput] = {}
        self._next_tick = self._alone_since = self._next_notice = 0.0
        self.actors = Actors(task, settings, self._follow)
        self.actors.adjust()
        self._thread = threading.Thread(target=self._run, name="wann dispatcher", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # Before Ray's own shutdown.

    @property
    def open_jobs(self) -> list[Job]:
        return [job for job in list(self._jobs) if not job.future.done()]

    def start(self, job: Job) -> None:
        def accept() -> None:
            if not self._jobs:
                self._stop_waiting()
            self._jobs.append(job)
            self._turns.add(job)
            self.actors.note_use(self._workers_of_use(job))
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

    def abandon(self, job: Job, reason: str = "the call was abandoned") -> None:
        """Its workers are replaced, since nothing else can stop them."""
        self._events.put(functools.partial(self._abandon, job, reason))

    def abandon_all_of(self, client: Hashable) -> None:
        def give_up() -> None:
            for job in self.open_jobs:
                if job.client == client:
                    self._abandon(job, "the call was abandoned")

        self._events.put(give_up)

    def _abandon(self, job: Job, reason: str) -> None:
        job.fail(InputError(reason))
        for actor in [actor for actor, call in self._calls.items() if call.job is job]:
            self._dismiss(actor)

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
        looks = self._has_clients or self.actors.sizing.share
        try:
            return self._events.get(timeout=_TICK if self._jobs else _IDLE_TICK if looks else None)
        except queue.Empty:
            return (lambda: None) if self._jobs else self._look_around

    def _look_around(self) -> None:
        """Between jobs, so that idle workers go back, and a service's dead ones are replaced."""
        _require_ray()
        self.actors.ask_if_alive(self._idle() if self._has_clients else ())
        self._time_out()
        self.actors.adjust(self._calls)

    def _fail_all(self, error: Exception) -> None:
        while self._jobs:
            self._jobs.pop().fail(error)

    def _work(self) -> None:
        _require_ray()
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + _TICK
            self._tick()
        self._hand_out()

    def _tick(self) -> None:
        """All that takes time in proportion to the jobs and workers."""
        self._jobs = self.open_jobs
        self._turns.keep_only({job.client for job in self._jobs})
        if not self._jobs:
            return
        self._time_out()
        self.actors.note_use(sum(map(self._workers_of_use, self._jobs)))
        self.actors.adjust(self._calls)
        present = set(self.actors.all)
        for throughput in self._throughputs.values():
            throughput.keep_only(present)
        self._wait_for_workers()
        self._hand_out()
        for call in self._calls.values() if self._idle() else ():
            if call.is_late() and not call.job.future.done():
                call.job.back_up(call.share)
                self._turns.add(call.job, is_again=True)

    def _workers_of_use(self, job: Job) -> int:
        throughput = self._throughputs.get(job.kind)
        return throughput.workers_of_use(job.costs) if throughput else len(job.costs)

    def _idle(self) -> list[Actor]:
        return [
            each for each in self.actors.all if each.asked_at is None and each not in self._calls
        ]

    def _hand_out(self) -> None:
        idle = self._idle()
        while idle and (jobs := self._turns.next_jobs(self._calls.values())):
            offered = idle[: -(-len(idle) // len(jobs))]
            try:
                self._deal(jobs[0], list(offered))
            except Exception as error:  # Such as a scoring function that cannot be pickled.
                jobs[0].fail(error)
            # A job that still waits has found these too slow, or is better left for a busy one.
            spent = offered if jobs[0].needs_workers else self._calls
            idle = [actor for actor in idle if actor not in spent]

    def _deal(self, job: Job, idle: list[Actor]) -> None:
        throughput = None if job.kind is None else self._throughput(job.kind)
        while job.suspects and idle:
            self._send(idle.pop(), job, [min(job.suspects)], throughput)
        if not (job.waiting and idle):
            return
        if throughput is None:
            self._send(idle[0], job, list(job.waiting), None)
            return
        busy: dict[Hashable, float] = {
            actor: call.seconds_left()
            for actor, call in self._calls.items()
            if call.job.client == job.client and not call.is_late()
        }
        shares = throughput.deal(job.waiting, idle, busy, job.shares_neurons)
        for actor, share in zip(idle, shares, strict=True):
            if share:
                self._send(actor, job, share, throughput)

    def _throughput(self, kind: Hashable) -> Throughput:
        self._throughputs[kind] = throughput = self._throughputs.pop(kind, None) or Throughput(
            self._settings.worker_timeout, self._has_clients
        )
        if len(self._throughputs) > _THROUGHPUTS_KEPT:
            del self._throughputs[next(iter(self._throughputs))]
        return throughput

    def _send(
        self, actor: Actor, job: Job, share: list[int], throughput: Throughput | None
    ) -> None:
        reference = job.send(actor.handle, share)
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
        call, actor.has_worked = self._calls.pop(actor), True
        self._turns.charge(call)
        self.actors.give_back_if_spare(actor)
        if error is not None:
            # For a mistake, the user needs the message and not the worker's traceback.
            cause = getattr(error, "cause", None)
            call.job.fail(cause if isinstance(cause, InputError) else error)
            return
        results, usage, seconds, kernel_seconds = answer.result()
        self.kernel_seconds += kernel_seconds
        self.busy_seconds += seconds
        self.gpu_usage = self.gpu_usage | usage
        if call.throughput:
            self.networks_scored += len(results)
            call.throughput.note(actor, call.cost, seconds)
        call.job.record(call.share, results)

    def _dismiss(self, actor: Actor) -> Call:
        self.actors.dismiss(actor)
        return self._calls.pop(actor)

    def _lose(self, actor: Actor, cause: str) -> None:
        job, share = self._dismiss(actor)[1:3]
        self.workers_lost += 1
        self.gpu_usage = {}  # Its node may be gone. The others report again with their next share.
        _log.warning("A worker %s with %s, which go to others.", cause, job.describe(share))
        job.lose(share, cause)
        self._turns.add(job, is_again=True)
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


def _require_ray() -> None:
    import ray

    if not ray.is_initialized():  # Any call would now start Ray with its defaults.
        raise InputError("Ray was shut down while the pool was open")
