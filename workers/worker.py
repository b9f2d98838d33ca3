"""What runs inside each actor. It knows nothing of Ray, and also serves without it."""

from collections.abc import Sequence

import wann
from wann.evaluation import Task
from wann.scoring import Scoring


class Worker:
    def __init__(self, task: Task, use_cuda: bool) -> None:
        self._task, self._use_cuda = task, use_cuda

    def evaluate(
        self, networks: Sequence[wann.Network], scoring: Scoring, seed: int, engine: str
    ) -> list[wann.Score]:
        return wann.evaluate(networks, self._task, scoring, seed, engine, self._use_cuda)

    def evaluate_one(
        self, network: wann.Network, scoring: Scoring, seed: int, engine: str
    ) -> wann.Score:
        return self.evaluate([network], scoring, seed, engine)[0]
