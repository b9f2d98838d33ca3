"""The actor that turns a pool's futures into references for `ray.get`."""

import asyncio
import itertools
import pickle
import threading
from collections import defaultdict
from concurrent.futures import Future
from typing import Any

from wann import Score, Scores
from workers.cluster import connection
from workers.cluster.modules import Modules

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
        return self._actor.collect.remote(number, Modules.imported_here())

    def _deliver(self, number: int, ended: Future[Scores]) -> None:
        import ray
        from ray import cloudpickle

        if ray.is_initialized():
            deliver = self._actor.deliver.options(concurrency_group=_DELIVERIES)
            outcome = ended.exception() or ended.result()[0]
            deliver.remote(number, cloudpickle.dumps(outcome))  # type: ignore[no-untyped-call]


class _Slots:
    """An outcome stays pickled until it is collected, so that a failure to open it is told."""

    def __init__(self) -> None:
        self._slots: dict[int, Future[bytes]] = defaultdict(Future)
        self._lock = threading.Lock()  # Each group has its own thread.

    async def deliver(self, number: int, outcome: bytes) -> None:
        with self._lock:
            self._slots[number].set_result(outcome)

    async def collect(self, number: int, modules: Modules) -> Score:
        with self._lock:
            slot = self._slots[number]
        pickled = await asyncio.wrap_future(slot)
        del self._slots[number]
        await asyncio.to_thread(modules.make_importable)  # An exception may be the user's own.
        outcome: Score | BaseException = pickle.loads(pickled)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome
