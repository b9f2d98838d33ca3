"""A search whose populations breed on the workers.

All islands go through the same rounds of some generations each. A round's length follows the clock
and bears on no result. An island may run one round ahead of the slowest, and a run's state is
always that at the end of a round which all have finished.
"""

import contextlib
import functools
import queue
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from search.run.checkpoint import Checkpoint, Island
from search.run.ending import GENERATIONS_BETWEEN_LOOKS, has_stopped
from search.run.generation import generations
from search.run.island import Assignment, Outcome, advance, merged_row
from search.strategies.islands import migrants
from search.strategies.ranking import smallest_for_their_reward
from search.strategies.search import GenerationFailedError
from wann import deadline
from wann.formats.compact import compact, expanded
from workers import WorkerPool
from workers.scheduling.job import WorkersLostError

_SECONDS_PER_CALL = 5.0
"""Longer ones would lose more to a fault or a time limit, and gain next to nothing."""
_FIRST_GROWTH = 4


def steps(
    checkpoint: Checkpoint,
    pool: WorkerPool,
    allows: Callable[[float], bool] = lambda _: True,
    on_worker: bool = False,
) -> Generator[Checkpoint, None, None]:
    """The run after each generation or, on islands, each round.

    `on_worker` runs a single population as an island, which gives the same results.
    """
    if has_stopped(checkpoint):
        return
    if checkpoint.config.evolution.islands > 1 or on_worker:
        each = Rounds(checkpoint, pool, allows).run()
    else:
        each = generations(checkpoint, pool, allows)
    with contextlib.closing(each):
        for latest in each:
            yield latest
            if has_stopped(latest):
                pool.abandon_calls()
                return


@dataclass
class _Round:
    first: int
    last: int
    outcomes: dict[int, Outcome] = field(default_factory=dict)


class Rounds:
    def __init__(
        self, checkpoint: Checkpoint, pool: WorkerPool, allows: Callable[[float], bool]
    ) -> None:
        self._checkpoint, self._pool, self._allows = checkpoint, pool, allows
        config, search = checkpoint.config, checkpoint.search
        self._settings, self._count = config.evolution, config.evolution.islands
        self._advance = functools.partial(advance, config, config.provenance())
        self._start = pool.on_workers(self._advance)
        self._states: list[bytes | None] = list(checkpoint.islands) or [None] * self._count
        if self._count == 1:
            self._states = [compact(Island.of(search, checkpoint.champion))]
        self._resumed_at = search.generation
        self._reached = [search.generation] * self._count
        self._seconds_each = [0.0] * self._count
        """Per island and generation, in its latest call."""
        self._resting = list(range(self._count))
        self._rounds: deque[_Round] = deque()
        self._ended: queue.SimpleQueue[tuple[Assignment, Future[Any]]] = queue.SimpleQueue()
        self._last_merge, self._waited = time.monotonic(), 0.0
        self._wall_each, self._length = 0.0, 0

    def run(self) -> Generator[Checkpoint, None, None]:
        try:
            self._start_resting()
            while self._rounds:
                while len(self._rounds[0].outcomes) < self._count:
                    self._receive()
                self._merge(self._rounds.popleft())
                if self._pool.has_workers:  # They go on while the caller shows and saves this.
                    self._start_resting()
                yield self._checkpoint
                self._start_resting()
        finally:
            self._pool.abandon_calls()

    def _start_resting(self) -> None:
        resting, self._resting = self._resting, []
        for island in resting:
            self._go_on(island)

    def _go_on(self, island: int) -> None:
        first = self._reached[island]
        departure = self._settings.departure_for(first)
        has_migrants = departure is None or departure <= self._checkpoint.search.generation
        if not has_migrants or (started := self._round_after(first)) is None:
            self._resting.append(island)
            return
        state, arrivals = self._states[island], self._checkpoint.migrants.get(departure or 0, [])
        if state is None:
            arrivals = list(self._checkpoint.search.population)
        is_from_file = self._count > 1 and first == self._resumed_at > 0
        encoding = self._checkpoint.search.encoding
        assignment = Assignment(
            island, state, first, started.last, arrivals, is_from_file, encoding
        )
        future = self._start(self._seconds_each[island] * (started.last - first), assignment)
        future.add_done_callback(lambda ended: self._ended.put((assignment, ended)))

    def _round_after(self, first: int) -> _Round | None:
        for started in self._rounds:
            if started.first == first:
                return started
        if len(self._rounds) > self._pool.has_workers:
            return None
        last = self._checkpoint.config.run.generations
        if self._count > 1:
            interval = self._settings.migration_interval
            last = min(last, (first // interval + 1) * interval)
        if self._checkpoint.config.run.patience or self._checkpoint.config.run.budget:
            last = min(last, (first // GENERATIONS_BETWEEN_LOOKS + 1) * GENERATIONS_BETWEEN_LOOKS)
        # The first calls compile, so their times say little.
        slowest = max(self._seconds_each)
        length = min(last - first, max(1, _FIRST_GROWTH * self._length))
        if slowest:
            length = min(length, max(1, int(_SECONDS_PER_CALL / slowest)))
        ahead = first - self._checkpoint.search.generation
        while length and not self._allows(self._wall_each * (ahead + length)):
            length //= 2
        if length <= 0 and (self._length or first >= last):
            return None
        self._length = max(self._length, length := max(1, length))
        self._rounds.append(_Round(first, first + length))
        return self._rounds[-1]

    def _receive(self) -> None:
        began = time.monotonic()
        try:
            assignment, ended = self._ended.get(timeout=max(0, min(deadline.seconds_left(), 60)))
        except queue.Empty:
            deadline.check()
            return
        finally:
            self._waited += time.monotonic() - began
        try:
            outcome = ended.result()
        except WorkersLostError:
            # Bred here and scored in shares, a network that kills its workers fails alone.
            outcome = self._advance(self._pool, assignment)
        if isinstance(outcome, GenerationFailedError):
            raise outcome
        island = assignment.island
        next(each for each in self._rounds if each.first == assignment.first).outcomes[island] = (
            outcome
        )
        self._states[island], self._reached[island] = outcome.state, assignment.last
        self._seconds_each[island] = outcome.seconds / len(outcome.rows)
        if self._pool.has_workers:
            self._go_on(island)
        else:
            self._resting.append(island)

    def _merge(self, done: _Round) -> None:
        old, outcomes = self._checkpoint, [done.outcomes[at] for at in range(self._count)]
        now, length = time.monotonic(), done.last - done.first
        each = (now - self._last_merge) / length
        timings = {"seconds": each, "scoring_seconds": min(each, self._waited / length)}
        rows = [
            merged_row(rows, **timings, gpus=self._pool.gpu_usage)
            for rows in zip(*(outcome.rows for outcome in outcomes), strict=True)
        ]
        # A first round has waited for workers to start and to compile.
        self._wall_each = each if done.first > self._resumed_at else 0.0
        self._last_merge, self._waited = now, 0.0

        # Of equal networks the earliest stays, however the generations were divided.
        newcomers = (found for outcome in outcomes for found in outcome.newcomers)
        found = [*old.search.front, *sorted(newcomers, key=lambda found: found.generation)]
        rewards, costs = np.array([(f.reward, f.cost) for f in found]).reshape(-1, 2).T
        front = [found[place] for place in smallest_for_their_reward(rewards, costs)]
        champions = (outcome.champion for outcome in outcomes if outcome.champion)
        search: dict[str, Any] = {"generation": done.last, "front": front}
        changes: dict[str, Any] = {
            "champion": max(champions, key=lambda found: found.reward, default=None),
            "engine": outcomes[0].engine,
            "history": (*old.history, *rows),
        }
        if self._count == 1:
            island = expanded(Island, outcomes[0].state)
            search |= {"population": island.population, "lineages": island.lineages}
        else:
            changes["islands"] = tuple(outcome.state for outcome in outcomes)
        if self._settings.is_departure(done.last):
            leaving = migrants([outcome.emigrants for outcome in outcomes])
            oldest = self._settings.departure_for(done.last) or 0
            under_way = {
                left: networks for left, networks in old.migrants.items() if left >= oldest
            }
            changes["migrants"] = under_way | {done.last: leaving}
        changes["search"] = old.search.model_copy(update=search)
        self._checkpoint = old.model_copy(update=changes)
