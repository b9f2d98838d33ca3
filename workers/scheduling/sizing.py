"""How many workers a pool should have: what its work can use, and what others leave it."""

import math
import time
from collections import deque

from workers.cluster import connection
from workers.cluster.sharing import Share

_SECONDS_KEPT_IDLE, _SECONDS_KEPT_FROM_OTHERS, _SECONDS_PER_TURN = 10.0, 1.5, 10.0
_MOST_SECONDS_YIELDED, _SECONDS_OF_LAG = 30.0, 4.0
# Ray's figures lag behind, so a worker goes only if that many looks in a row say so.
_LOOKS_TO_SHRINK = 2


class Sizing:
    """`needs` are the resources that a worker reserves, and `most` the user's number of workers."""

    def __init__(self, needs: dict[str, float], gpus: float, most: int | None) -> None:
        self.share = Share(needs) if needs else None
        self._has_cpu, self._gpus, self._most = "CPU" in needs, gpus, most
        self._uses: deque[tuple[float, int]] = deque()
        """When how many workers could last be used, the most and the earliest first."""
        self._began, self._has_had_work = time.monotonic(), False
        self._allowed: deque[int] = deque(maxlen=_LOOKS_TO_SHRINK)
        self._modest_until, self._crowded_since = 0.0, math.inf
        self._yielding_since, self._larger_one_waited_at = math.inf, -math.inf
        self.room = 0
        """For this pool's workers, were it to ask for all that others leave it."""

    def note_use(self, workers: int) -> None:
        while self._uses and self._uses[-1][1] <= workers:
            self._uses.pop()
        self._uses.append((time.monotonic(), workers))
        self._has_had_work = True

    def target(self, asked: int, started: int) -> int:
        """Actors beyond the room wait, and make an autoscaler add nodes. So only a number that the
        user gave is asked for regardless, and otherwise at most one actor waits."""
        nodes, now = connection.resources_by_node(), time.monotonic()
        self.room = sum(map(self._room_on, nodes))
        if self.share is None:
            return self._most or max(1, self.room)
        view = self.share.look(nodes, asked, asked - started)
        self.room = min(self.room, view.workers_for(self.room))
        wanted = self._usable(_SECONDS_KEPT_FROM_OTHERS if view.others_wait else _SECONDS_KEPT_IDLE)
        if not wanted:
            self._allowed.clear()
            return 0
        fair = min(self.room, view.workers_for(wanted))
        self._allowed.append(fair)
        allowed = max(fair, min(started, max(self._allowed)))

        # With more users than places, each holds its one worker for a turn.
        self._crowded_since = min(self._crowded_since, now) if started and not allowed else math.inf
        # A place just given back looks like somebody else's, and hides who waits for it.
        if not allowed and view.larger_one_waits:
            self._larger_one_waited_at = now
        if now - self._crowded_since > _SECONDS_PER_TURN:
            return 0
        # Pools that took single places in turn would never leave several free at once.
        if not asked and now - self._larger_one_waited_at < _SECONDS_OF_LAG:
            self._yielding_since = min(self._yielding_since, now)
            if now - self._yielding_since < _MOST_SECONDS_YIELDED:
                return 0
        self._yielding_since = math.inf
        if started > allowed:
            self._modest_until = now + _SECONDS_PER_TURN
        if self._most and self._has_had_work and now >= self._modest_until:
            return wanted
        return max(1, allowed)

    def _usable(self, seconds: float) -> int:
        now = time.monotonic()
        if not self._has_had_work:
            return (self._most or 1) * (now - self._began < seconds)
        while self._uses and now - self._uses[0][0] > _SECONDS_KEPT_IDLE:
            self._uses.popleft()
        usable = next((workers for at, workers in self._uses if now - at <= seconds), 0)
        return min(usable, self._most or usable)

    def _room_on(self, node: dict[str, float]) -> int:
        cores = int(node.get("CPU", 0))
        if not self._gpus:
            return cores
        on_gpus = int(node.get("GPU", 0)) * math.floor(1 / self._gpus + 1e-9)
        return min(cores, on_gpus) if self._has_cpu else on_gpus
