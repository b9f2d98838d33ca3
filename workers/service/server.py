"""The detached actor that owns a service's workers, and takes its clients' calls."""

import asyncio
import time
from typing import Any

from wann import Network, Score
from workers.pool import job_for
from workers.scheduling.dispatcher import Dispatcher
from workers.scheduling.worker import Request
from workers.settings import PoolSettings

STATUS_GROUP = "status"
"""A concurrency group, so that `status` does not queue behind the work."""
_SECONDS_BETWEEN_LOOKS = 2


class Server:
    def __init__(self, task: Any, settings: PoolSettings) -> None:
        self._task, self._settings, self._began = task, settings, time.monotonic()
        self._dispatcher = Dispatcher(task, settings)
        self._dispatcher.keep_watch(_SECONDS_BETWEEN_LOOKS)

    async def evaluate(self, networks: list[Network], request: Request) -> list[Score]:
        request = request._replace(engine=request.engine or self._settings.engine)
        job = job_for(networks, self._task, request)
        self._dispatcher.start(job)
        try:
            return await asyncio.shield(asyncio.wrap_future(job.future))
        except asyncio.CancelledError:
            self._dispatcher.abandon(job)
            raise

    async def evaluate_one(self, network: Network, request: Request) -> Score:
        return (await self.evaluate([network], request))[0]

    async def status(self) -> dict[str, Any]:
        task, dispatcher = self._task, self._dispatcher
        return {
            "task": getattr(task, "name", type(task).__name__),
            "num_inputs": getattr(task, "num_inputs", None),
            "num_outputs": getattr(task, "num_outputs", None),
            "engine": self._settings.engine,
            "workers": dispatcher.actors.num_started,
            "workers_lost": dispatcher.workers_lost,
            "open_calls": dispatcher.num_jobs,
            "networks_scored": dispatcher.networks_scored,
            "seconds": time.monotonic() - self._began,
            "gpus": {uuid: usage._asdict() for uuid, usage in dispatcher.gpu_usage.items()},
        }
