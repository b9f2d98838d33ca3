"""One call to a pool: which of its parts wait, which are done, and which lose workers."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from wann import Population, Score, Scores
from wann.scoring.scoring import Scoring
from workers.scheduling.pickled_function import PickledFunction
from workers.scheduling.throughput import estimated_costs
from workers.scheduling.worker import Request

# After two lost workers a network goes on alone, so at least three of five losses are its own.
_SUSPECT_AFTER, FAILS_AFTER = 2, 5
_FUNCTION_FAILS_AFTER = 3
_numbers = itertools.count(1)


class WorkersLostError(RuntimeError):
    """A function has cost one worker after another."""


class Job:
    """Its parts are known by their index. The first result to arrive for each one counts."""

    kind: Hashable = None
    """The same for jobs of which a unit of cost takes about as long. None if costs are seconds."""
    shares_neurons = False
    """Whether relatives cost less in one call than apart."""

    def __init__(self, costs: Sequence[float]) -> None:
        self.number, self.began = next(_numbers), time.monotonic()
        self.client: Hashable = threading.get_ident()
        """Clients take turns."""
        self.future: Future[Any] = Future()
        self.costs = costs
        by_cost = sorted(range(len(costs)), key=costs.__getitem__, reverse=True)
        self.waiting = {index: costs[index] for index in by_cost}
        """With their costs, the highest first."""
        self.suspects: set[int] = set()
        """Waiting too, each for a worker of its own."""
        self.losses: Counter[int] = Counter()
        self.done: set[int] = set()
        self._answers: list[tuple[Sequence[int], Any]] = []
        """Each share that has been answered, with its results."""
        self._backed_up: set[int] = set()

    def send(self, worker: Any, share: Sequence[int]) -> Any:
        """Gives the reference to the answer."""
        raise NotImplementedError

    def describe(self, share: Sequence[int]) -> str:
        raise NotImplementedError

    def _result(self) -> Any:
        raise NotImplementedError

    def _judge(self, index: int, was_alone: bool, cause: str) -> None:
        """Give up on a part that has cost too many workers."""
        raise NotImplementedError

    @property
    def needs_workers(self) -> bool:
        return bool(self.waiting or self.suspects) and not self.future.done()

    def record(self, share: Sequence[int], results: Any) -> None:
        if share:
            self._answers.append((share, results))
        self.done.update(share)
        for index in share if self.waiting or self.suspects else ():
            self.withdraw(index)
        if len(self.done) == len(self.costs) and not self.future.done():
            self.future.set_result(self._result())

    def withdraw(self, index: int) -> None:
        self.waiting.pop(index, None)
        self.suspects.discard(index)

    def fail(self, error: BaseException) -> None:
        if not self.future.done():
            self.future.set_exception(error)

    def lose(self, share: Sequence[int], cause: str) -> None:
        """The worker that had this share is gone."""
        for index in self._undone(share):
            self.withdraw(index)
            self.losses[index] += 1
            if self.losses[index] >= _SUSPECT_AFTER:
                self.suspects.add(index)
            else:
                self.waiting[index] = self.costs[index]
            self._judge(index, len(share) == 1, cause)

    def back_up(self, share: Sequence[int]) -> None:
        """Offer a late share to others too. Only once, or a hanging network would take them all."""
        for index in self._undone(share):
            if index not in self._backed_up and not self.losses[index]:
                self._backed_up.add(index)
                self.waiting[index] = self.costs[index]

    def _undone(self, share: Sequence[int]) -> list[int]:
        return [index for index in share if index not in self.done]


def shares_neurons(scoring: Scoring, task: Any) -> bool:
    return scoring.tries_weights and task.section == "data"


class ScoringJob(Job):
    def __init__(self, networks: Population, request: Request) -> None:
        super().__init__(estimated_costs(networks).tolist())
        self.networks, self.request = networks, request
        scoring = request.scoring
        kind = scoring.kind if isinstance(scoring, PickledFunction) else scoring
        self.kind = kind, request.engine, request.hints

    def send(self, worker: Any, share: Sequence[int]) -> Any:
        return worker.score.remote(
            self.networks.taken(share), self.request.for_share(self.networks, share)
        )

    def _result(self) -> Scores:
        _, firsts = np.unique([at for share, _ in self._answers for at in share], return_index=True)
        return Scores.joined([scores for _, scores in self._answers]).taken(firsts)

    def describe(self, share: Sequence[int]) -> str:
        return f"{len(share)} networks"

    def _judge(self, index: int, was_alone: bool, cause: str) -> None:
        if self.losses[index] >= FAILS_AFTER and was_alone:
            reason = f"cost {self.losses[index]} workers in a row; the last {cause}"
            self.record([index], Scores.of([Score.failed(reason)]))


class FunctionJob(Job):
    """Its one part is expected to take `seconds`, or with 0 any time."""

    def __init__(self, function: PickledFunction, arguments: Sequence[Any], seconds: float) -> None:
        super().__init__([seconds])
        self._call = function, arguments

    def send(self, worker: Any, share: Sequence[int]) -> Any:
        return worker.call.remote(*self._call)

    def describe(self, share: Sequence[int]) -> str:
        return "some generations"

    def _result(self) -> Any:
        return self._answers[0][1]

    def _judge(self, index: int, was_alone: bool, cause: str) -> None:
        if self.losses[index] >= _FUNCTION_FAILS_AFTER:
            self.fail(WorkersLostError(f"it cost {self.losses[index]} workers; the last {cause}"))
