"""A share of a job that is with a worker: when it is due, late and given up on."""

import time
from typing import NamedTuple

from workers.scheduling.actors import Actor
from workers.scheduling.job import Job
from workers.scheduling.throughput import Throughput

# A share is late after twice its expected time and a little, and hung after twenty times.
_LATE_FACTOR, _LATE_SLACK, _HUNG_FACTOR = 2, 0.25, 20
_LEAST_TIMEOUT, _FIRST_TIMEOUT, _FIRST_GENERATION_TIMEOUT = 60.0, 600.0, 3600.0


class Call(NamedTuple):
    actor: Actor
    job: Job
    share: list[int]
    cost: float
    throughput: Throughput | None
    """None if the cost is the expected seconds."""
    began: float

    def seconds_spent(self) -> float:
        return time.monotonic() - self.began

    def seconds_left(self) -> float:
        return max(0.0, (self._expected() or 0.0) - self.seconds_spent())

    def is_late(self) -> bool:
        expected = self._expected()
        return expected is not None and self.seconds_spent() > _LATE_FACTOR * expected + _LATE_SLACK

    def patience(self) -> float:
        """Doubles with each loss, in case the networks are only slower than they look."""
        expected = self._expected()
        is_warm = self.throughput.is_warm(self.actor) if self.throughput else self.actor.has_worked
        is_known = expected is not None and is_warm
        limit = max(_LEAST_TIMEOUT if is_known else _FIRST_TIMEOUT, _HUNG_FACTOR * (expected or 0))
        if self.throughput is None and not self.cost:
            limit = _FIRST_GENERATION_TIMEOUT
        return float(limit * 2 ** max(self.job.losses[index] for index in self.share))

    def _expected(self) -> float | None:
        if self.throughput is None:
            return self.cost or None
        return self.throughput.expected_seconds(self.actor, self.cost)
