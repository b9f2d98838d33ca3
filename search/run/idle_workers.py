"""Advice for a search that cannot use the workers that it has."""

import logging
import math

from search.run.checkpoint import Checkpoint
from workers import WorkerPool

_SECONDS_WATCHED, _LEAST_WORKERS, _LOW_SHARE = 20.0, 3, 0.5


class IdleWorkers:
    """It speaks once, and only when a better setting would at least double the work done."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool, self._has_spoken = pool, False
        self._since: tuple[float, float, int] | None = None

    def watch(self, checkpoint: Checkpoint, now: float) -> None:
        workers, evolution = self._pool.most_workers, checkpoint.config.evolution
        if self._has_spoken or workers < _LEAST_WORKERS:
            return
        usable = evolution.islands if evolution.islands > 1 else evolution.population_size
        advice = f"Set evolution.islands to {workers} in a new run, or give it fewer --workers."
        if usable <= _LOW_SHARE * workers:
            kind = "islands" if evolution.islands > 1 else "networks of a generation"
            self._say(
                f"The {usable} {kind} can use no more than {usable} of {workers} workers. {advice}"
            )
        elif self._since is None or self._pool.workers_started != self._since[2]:
            self._since = now, self._pool.busy_seconds, self._pool.workers_started
        elif (seconds := now - self._since[0]) >= _SECONDS_WATCHED:
            busy = (self._pool.busy_seconds - self._since[1]) / seconds
            self._since = None
            if evolution.islands > 1:
                longer = evolution.migration_interval * math.ceil(workers / max(busy, 1))
                advice = f"Set evolution.migration_interval to {longer} in a new run."
            if busy < _LOW_SHARE * workers:
                self._say(f"This search keeps about {busy:.1f} of {workers} workers busy. {advice}")

    def _say(self, message: str) -> None:
        self._has_spoken = True
        logging.getLogger("wann").warning(message)
