"""A pool's actors: started, replaced and given back as work and nodes come and go."""

import logging
import math
import time
from collections.abc import Callable, Container, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from wann import InputError
from wann.version import VERSION
from workers.cluster import connection, sharing
from workers.cluster.modules import Modules
from workers.scheduling.sizing import Sizing
from workers.scheduling.worker import Worker
from workers.settings import PoolSettings

Follow = Callable[[Any, Callable[[Future[Any]], None]], None]
"""Has a function called, on the dispatcher's own thread, when a Ray call has ended."""

_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_START = 1.0, 300.0
MOST_WORKERS_PER_CORE = 16
_SECONDS_UNANSWERED = 60
"""For so long the workers stay as they are, if the cluster does not say how it is used."""


@dataclass(eq=False)
class Actor:
    handle: Any
    core: int | None = None
    asked_at: float | None = field(default_factory=time.monotonic)
    """When it was asked whether it is alive, until it has answered."""
    has_started: bool = False
    has_worked: bool = False


class Actors:
    def __init__(self, task: Any, settings: PoolSettings, follow: Follow) -> None:
        import ray

        if settings.on_gpu:
            connection.require_gpu(is_counted=bool(settings.workers))
        most = int(MOST_WORKERS_PER_CORE * connection.total("CPU"))
        if connection.is_embedded() and (settings.workers or 0) > most:
            raise InputError(
                f"{settings.workers:,} workers are over the limit of {most} for these cores"
            )
        self.all: list[Actor] = []
        self._follow, self._target = follow, 0
        gpus = settings.gpu_share(connection.total("GPU"))
        # Our own Ray is on one machine, whose system shares the cores out better than Ray could.
        cpus = 0 if connection.is_embedded() else 1
        self._needs = {name: amount for name, amount in (("CPU", cpus), ("GPU", gpus)) if amount}
        self.sizing = Sizing(self._needs, gpus, settings.workers)
        # Ray copies the task to each node once, and that node's workers share the copy.
        self._arguments = [ray.put(task)], settings.engine, settings.on_gpu, Modules.imported_here()
        self._blueprint = ray.remote(Worker)
        self._options = {"num_cpus": cpus, "num_gpus": gpus, "enable_task_events": False}
        self._next_look = 0.0
        self._unanswered_since = math.inf
        self._last_failure = ""

    @property
    def num_started(self) -> int:
        return sum(actor.has_started for actor in self.all)

    def note_use(self, workers: int) -> None:
        """As many as the open jobs could keep busy."""
        self.sizing.note_use(workers)
        if not self.all and not self._target:
            self._next_look = 0.0

    def adjust(self, busy: Container[Actor] = ()) -> None:
        now = time.monotonic()
        if now < self._next_look:
            return
        self._next_look = now + _SECONDS_BETWEEN_LOOKS
        for actor in list(self.all):
            if actor.asked_at is not None and now - actor.asked_at > _SECONDS_TO_START:
                self.dismiss(actor)
        try:
            self._target = self.sizing.target(len(self.all), self.num_started)
        except Exception:  # A busy head misses a request, and Ray has many errors for that.
            self._unanswered_since = min(self._unanswered_since, now)
            if now - self._unanswered_since > _SECONDS_UNANSWERED:
                raise
            return
        self._unanswered_since = math.inf
        for actor in reversed(sorted(self.all, key=lambda each: not each.has_started)):  # noqa: C413
            if actor not in busy:
                self.give_back_if_spare(actor)
        while len(self.all) < self._target:
            share = self.sizing.share
            naming = {"name": share.next_name(), "namespace": sharing.NAMESPACE} if share else {}
            blueprint = self._blueprint.options(**self._options, **naming)
            core = None if self._needs else self._free_core()
            self.all.append(actor := Actor(blueprint.remote(*self._arguments, core), core))
            self._ask(actor)

    def _free_core(self) -> int | None:
        """Only for a worker on every core. Pools with fewer would all crowd the first ones."""
        if self._target != connection.total("CPU"):
            return None
        return min(set(range(self._target)) - {actor.core for actor in self.all})

    def give_back_if_spare(self, actor: Actor) -> None:
        if len(self.all) > self._target:
            self.dismiss(actor)

    def ask_if_alive(self, actors: Iterable[Actor]) -> None:
        """These get no more work until they have answered."""
        for actor in actors:
            self._ask(actor)

    def dismiss(self, actor: Actor) -> None:
        import ray

        if actor in self.all:
            self.all.remove(actor)
            if ray.is_initialized():
                ray.kill(actor.handle)

    def what_is_missing(self) -> str:
        lacks = [
            f"{amount:g} free {name} (Ray has {connection.total(name):g} in all)"
            for name, amount in self._needs.items()
        ]
        missing = f"a node with {' and '.join(lacks)}" if lacks else "a worker to start"
        return missing + (self._last_failure and f". The last worker {self._last_failure}")

    def _ask(self, actor: Actor) -> None:
        def on_answer(answer: Future[str]) -> None:
            if actor not in self.all:
                return
            if error := answer.exception():
                self._give_up_on(actor, f"did not start: {str(error).strip().splitlines()[-1]}")
            elif answer.result() != VERSION:
                self._give_up_on(actor, f"has wann {answer.result()}, and the driver {VERSION}")
            else:
                actor.asked_at, actor.has_started = None, True

        actor.asked_at = time.monotonic()
        self._follow(actor.handle.release.remote(), on_answer)

    def _give_up_on(self, actor: Actor, reason: str) -> None:
        self.dismiss(actor)
        if not actor.has_started and reason != self._last_failure:
            self._last_failure = reason
            logging.getLogger("wann").warning("A worker %s", reason)
