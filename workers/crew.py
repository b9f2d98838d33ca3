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
from workers import cluster
from workers.settings import PoolSettings
from workers.worker import Worker

Follow = Callable[[Any, Callable[[Future[Any]], None]], None]
"""Has a function called, on the crew's own thread, when a Ray call has ended."""

_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_START = 1.0, 300.0
_MOST_WORKERS_PER_CORE = 16


@dataclass(eq=False)
class Member:
    actor: Any
    asked_at: float | None = field(default_factory=time.monotonic)
    """When it was asked whether it is alive, until it has answered."""
    has_started: bool = False


class Crew:
    def __init__(self, task: Any, settings: PoolSettings, follow: Follow) -> None:
        import ray

        if settings.on_gpu:
            cluster.require_gpu(is_counted=bool(settings.workers))
        most = int(_MOST_WORKERS_PER_CORE * cluster.total("CPU"))
        if cluster.is_embedded() and (settings.workers or 0) > most:
            raise InputError(
                f"{settings.workers:,} workers are over the limit of {most} for these cores"
            )
        self.members: list[Member] = []
        self._most, self._follow = settings.workers, follow
        self._gpus = settings.gpu_share(cluster.total("GPU"))
        # In our own Ray there is nobody to share cores with, and holding them all would leave the
        # user's remote calls and further pools waiting for ever.
        self._cpus = 0 if cluster.is_embedded() else 1
        # Ray copies the task to each node once, and that node's workers share the copy.
        self._arguments = [ray.put(task)], settings.on_gpu, sys.path
        self._blueprint = ray.remote(Worker).options(
            num_cpus=self._cpus, num_gpus=self._gpus, enable_task_events=False
        )
        self._next_look = 0.0
        self._last_failure = ""

    @property
    def num_started(self) -> int:
        return sum(member.has_started for member in self.members)

    def adjust(self) -> None:
        """An actor that is asked for before there is room waits, and tells an autoscaler so."""
        now = time.monotonic()
        if now < self._next_look:
            return
        self._next_look = now + _SECONDS_BETWEEN_LOOKS
        for member in list(self.members):
            if member.asked_at is not None and now - member.asked_at > _SECONDS_TO_START:
                self.dismiss(member)
        wanted = self._most or max(1, self._room())
        unstarted = [member for member in self.members if not member.has_started]
        for member in unstarted[::-1][: max(0, len(self.members) - wanted)]:
            self.dismiss(member)
        while len(self.members) < wanted:
            self.members.append(member := Member(self._blueprint.remote(*self._arguments)))
            self._ask(member)

    def call_the_roll(self, members: Iterable[Member]) -> None:
        """These get no more work until they have answered."""
        for member in members:
            self._ask(member)

    def dismiss(self, member: Member) -> None:
        import ray

        if member in self.members:
            self.members.remove(member)
            if ray.is_initialized():
                ray.kill(member.actor)

    def what_is_missing(self) -> str:
        needs = {"CPU": self._cpus, "GPU": self._gpus}
        lacks = [
            f"{amount:g} free {name} (Ray has {cluster.total(name):g} in all)"
            for name, amount in needs.items()
            if amount
        ]
        missing = f"a node with {' and '.join(lacks)}" if lacks else "a worker to start"
        return missing + (self._last_failure and f". The last worker {self._last_failure}")

    def _room(self) -> int:
        room = 0
        for resources in cluster.resources_by_node():
            cores = int(resources.get("CPU", 0))
            if self._gpus:
                on_gpus = int(resources.get("GPU", 0)) * math.floor(1 / self._gpus + 1e-9)
                cores = min(cores, on_gpus) if self._cpus else on_gpus
            room += cores
        return room

    def _ask(self, member: Member) -> None:
        def on_answer(answer: Future[str]) -> None:
            if member not in self.members:
                return
            if error := answer.exception():
                self._give_up_on(member, f"did not start: {str(error).strip().splitlines()[-1]}")
            elif answer.result() != VERSION:
                self._give_up_on(member, f"has wann {answer.result()}, and the driver {VERSION}")
            else:
                member.asked_at, member.has_started = None, True

        member.asked_at = time.monotonic()
        self._follow(member.actor.release.remote(), on_answer)

    def _give_up_on(self, member: Member, reason: str) -> None:
        self.dismiss(member)
        if not member.has_started and reason != self._last_failure:
            self._last_failure = reason
            logging.getLogger("wann").warning("A worker %s", reason)
