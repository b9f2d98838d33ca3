"""The actor that turns a pool's futures into references for `ray.get`."""

import asyncio
import itertools
import threading
from collections import defaultdict
from concurrent.futures import Future
from typing import Any

from wann import Score, Scores
from workers.cluster import connection

_DELIVERIES = "deliveries"


class References:
    """A Ray call to a worker would be tied to that worker, and be lost with it."""

    def __init__(self) -> None:
        # Deliveries have a group of their own, or enough waiting calls would lock them out.
        self._actor = connection.actor_on_this_node(_Slots, _DELIVERIES).remote()
        self._numbers = itertools.count()

    def reference_to(self, future: Future[Scores]) -> Any:
        """To the only score of a job."""
        number = next(self._numbers)
        future.add_done_callback(lambda ended: self._deliver(number, ended))
        return self._actor.collect.remote(number)

    def _deliver(self, number: int, ended: Future[Scores]) -> None:
        import ray

        if ray.is_initialized():
            deliver = self._actor.deliver.options(concurrency_group=_DELIVERIES)
            deliver.remote(number, [ended.exception() or ended.result()[0]])


class _Slots:
    def __init__(self) -> None:
        self._slots: dict[int, Future[Score | BaseException]] = defaultdict(Future)
        self._lock = threading.Lock()  # Each group has its own thread.

    async def deliver(self, number: int, outcome: list[Score | BaseException]) -> None:
        with self._lock:
            self._slots[number].set_result(outcome[0])

    async def collect(self, number: int) -> Score:
        with self._lock:
            slot = self._slots[number]
        outcome = await asyncio.wrap_future(slot)
        del self._slots[number]
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome
