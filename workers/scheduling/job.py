"""One call to a pool: which of its networks wait, which are scored, and which lose workers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future

from wann import Network, Score
from workers.scheduling.throughput import estimated_cost
from workers.scheduling.worker import Request

# After two lost workers a network goes on alone, so at least three of five losses are its own.
_SUSPECT_AFTER, FAILS_AFTER = 2, 5


class Job:
    """Networks are known by their index. The first score to arrive for each one counts."""

    def __init__(self, networks: Sequence[Network], request: Request) -> None:
        self.networks, self.request = networks, request
        self.future: Future[list[Score]] = Future()
        self.costs = [estimated_cost(network) for network in networks]
        by_cost = sorted(range(len(networks)), key=lambda index: -self.costs[index])
        self.waiting = {index: self.costs[index] for index in by_cost}
        """With their costs, the highest first."""
        self.suspects: set[int] = set()
        """Waiting too, each for a worker of its own."""
        self.losses: Counter[int] = Counter()
        self._scores: dict[int, Score] = {}
        self._backed_up: set[int] = set()

    def record(self, share: Iterable[int], scores: Iterable[Score]) -> None:
        for index, score in zip(share, scores, strict=True):
            self._scores.setdefault(index, score)
            self.withdraw(index)
        if len(self._scores) == len(self.networks) and not self.future.done():
            self.future.set_result([self._scores[index] for index in range(len(self.networks))])

    def withdraw(self, index: int) -> None:
        self.waiting.pop(index, None)
        self.suspects.discard(index)

    def fail(self, error: BaseException) -> None:
        if not self.future.done():
            self.future.set_exception(error)

    def lose(self, share: Sequence[int], cause: str) -> None:
        """The worker that had this share is gone."""
        for index in self._unscored(share):
            self.withdraw(index)
            self.losses[index] += 1
            if self.losses[index] >= FAILS_AFTER and len(share) == 1:
                reason = f"cost {self.losses[index]} workers in a row; the last {cause}"
                self.record([index], [Score.failed(reason)])
            elif self.losses[index] >= _SUSPECT_AFTER:
                self.suspects.add(index)
            else:
                self.waiting[index] = self.costs[index]

    def back_up(self, share: Sequence[int]) -> None:
        """Offer a late share to others too. Only once, or a hanging network would take them all."""
        for index in self._unscored(share):
            if index not in self._backed_up and not self.losses[index]:
                self._backed_up.add(index)
                self.waiting[index] = self.costs[index]

    def _unscored(self, share: Sequence[int]) -> list[int]:
        return [index for index in share if index not in self._scores]
