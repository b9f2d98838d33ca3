"""The detached actor that owns a service's workers, and takes its clients' calls."""

import asyncio
import contextlib
import time
from typing import Any

from wann import InputError, Network, Population, Score, Scores
from workers.pool import job_for
from workers.scheduling.dispatcher import Dispatcher
from workers.scheduling.worker import Request
from workers.service.presence import Client
from workers.settings import PoolSettings

STATUS_GROUP = "status"
"""A concurrency group, so that `status` and `cancel` do not queue behind the work."""
MOST_OPEN_CALLS = 10_000
"""Further ones wait in Ray, in the order of their arrival."""


class Server:
    def __init__(self, task: Any, settings: PoolSettings) -> None:
        self._task, self._settings, self._began = task, settings, time.monotonic()
        self._dispatcher = Dispatcher(task, settings, has_clients=True)
        self._watches: dict[str, asyncio.Task[None]] = {}

    async def evaluate(self, networks: Population, request: Request, client: Client) -> Scores:
        request = request._replace(engine=request.engine or self._settings.engine)
        job = job_for(networks, self._task, request)
        job.client = client.name
        self._dispatcher.start(job)
        if client.name not in self._watches:
            self._watches[client.name] = asyncio.create_task(self._watch(client))
        try:
            return Scores.of(await asyncio.shield(asyncio.wrap_future(job.future)))
        except asyncio.CancelledError:
            self._dispatcher.abandon(job)
            raise

    async def _watch(self, client: Client) -> None:
        from ray.exceptions import RayError

        with contextlib.suppress(RayError):
            await client.presence.wait.remote()
        del self._watches[client.name]
        self._dispatcher.abandon_all_of(client.name)

    async def evaluate_one(self, network: Network, request: Request, client: Client) -> Score:
        return (await self.evaluate(Population.of([network]), request, client))[0]

    async def cancel(self, number: int) -> None:
        found = [job for job in self._dispatcher.open_jobs if job.number == number]
        if not found:
            raise InputError(f"the service has no open call {number}")
        self._dispatcher.abandon(found[0], f"call {number} was cancelled")

    async def status(self) -> dict[str, Any]:
        task, dispatcher, jobs = self._task, self._dispatcher, self._dispatcher.open_jobs
        return {
            "task": getattr(task, "name", type(task).__name__),
            "num_inputs": getattr(task, "num_inputs", None),
            "num_outputs": getattr(task, "num_outputs", None),
            "engine": self._settings.engine,
            "workers": dispatcher.actors.num_started,
            "workers_lost": dispatcher.workers_lost,
            "open_calls": len(jobs),
            "calls": [
                {
                    "call": job.number,
                    "client": job.client,
                    "networks": len(job.costs),
                    "scored": len(job.done),
                    "seconds": time.monotonic() - job.began,
                }
                for job in jobs
            ],
            "networks_scored": dispatcher.networks_scored,
            "seconds": time.monotonic() - self._began,
            "gpus": {uuid: usage._asdict() for uuid, usage in dispatcher.gpu_usage.items()},
        }
