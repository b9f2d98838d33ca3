"""A pool's actors: as many as the cluster has room for, whichever nodes come and go."""

import logging
import math
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from wann import InputError
from wann.version import VERSION
from workers.cluster import connection
from workers.scheduling.worker import Worker
from workers.settings import PoolSettings

Follow = Callable[[Any, Callable[[Future[Any]], None]], None]
"""Has a function called, on the dispatcher's own thread, when a Ray call has ended."""

_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_START = 1.0, 300.0
_MOST_WORKERS_PER_CORE = 16


@dataclass(eq=False)
class Actor:
    handle: Any
    asked_at: float | None = field(default_factory=time.monotonic)
    """When it was asked whether it is alive, until it has answered."""
    has_started: bool = False


class Actors:
    def __init__(self, task: Any, settings: PoolSettings, follow: Follow) -> None:
        import ray

        if settings.on_gpu:
            connection.require_gpu(is_counted=bool(settings.workers))
        most = int(_MOST_WORKERS_PER_CORE * connection.total("CPU"))
        if connection.is_embedded() and (settings.workers or 0) > most:
            raise InputError(
                f"{settings.workers:,} workers are over the limit of {most} for these cores"
            )
        self.all: list[Actor] = []
        self._most, self._follow = settings.workers, follow
        self._gpus = settings.gpu_share(connection.total("GPU"))
        # In our own Ray there is nobody to share cores with, and holding them all would leave the
        # user's remote calls and further pools waiting for ever.
        self._cpus = 0 if connection.is_embedded() else 1
        # Ray copies the task to each node once, and that node's workers share the copy.
        self._arguments = [ray.put(task)], settings.on_gpu, sys.path
        self._blueprint = ray.remote(Worker).options(
            num_cpus=self._cpus, num_gpus=self._gpus, enable_task_events=False
        )
        self._next_look = 0.0
        self._last_failure = ""

    @property
    def num_started(self) -> int:
        return sum(actor.has_started for actor in self.all)

    def adjust(self) -> None:
        """An actor that is asked for before there is room waits, and tells an autoscaler so."""
        now = time.monotonic()
        if now < self._next_look:
            return
        self._next_look = now + _SECONDS_BETWEEN_LOOKS
        for actor in list(self.all):
            if actor.asked_at is not None and now - actor.asked_at > _SECONDS_TO_START:
                self.dismiss(actor)
        wanted = self._most or max(1, self._room())
        unstarted = [actor for actor in self.all if not actor.has_started]
        for actor in unstarted[::-1][: max(0, len(self.all) - wanted)]:
            self.dismiss(actor)
        while len(self.all) < wanted:
            self.all.append(actor := Actor(self._blueprint.remote(*self._arguments)))
            self._ask(actor)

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
        needs = {"CPU": self._cpus, "GPU": self._gpus}
        lacks = [
            f"{amount:g} free {name} (Ray has {connection.total(name):g} in all)"
            for name, amount in needs.items()
            if amount
        ]
        missing = f"a node with {' and '.join(lacks)}" if lacks else "a worker to start"
        return missing + (self._last_failure and f". The last worker {self._last_failure}")

    def _room(self) -> int:
        room = 0
        for resources in connection.resources_by_node():
            cores = int(resources.get("CPU", 0))
            if self._gpus:
                on_gpus = int(resources.get("GPU", 0)) * math.floor(1 / self._gpus + 1e-9)
                cores = min(cores, on_gpus) if self._cpus else on_gpus
            room += cores
        return room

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
