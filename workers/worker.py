"""What runs inside each of a pool's actors."""

import sys
from typing import Any

from wann import Hinting, Network, Score, evaluate
from wann.evaluation import Task
from wann.scoring import Scoring


class Worker:
    """Fetches the task on its first call, and so also after Ray has restarted it.

    The task's reference comes in a list, or Ray would unpack the task again for every call.
    """

    def __init__(self, use_cuda: bool, driver_path: list[str]) -> None:
        # For the module of a user's own environment. Last, so that it hides nothing.
        sys.path += [folder for folder in driver_path if folder not in sys.path]
        self._use_cuda = use_cuda
        self._task: Task | None = None

    def evaluate(
        self,
        task: list[Any],
        networks: list[Network],
        scoring: Scoring,
        seed: int,
        engine: str,
        hints: Hinting | None,
    ) -> list[Score]:
        if self._task is None:
            import ray

            self._task = ray.get(task[0])
        return evaluate(networks, self._task, scoring, seed, engine, self._use_cuda, hints=hints)

    def evaluate_one(self, task: list[Any], network: Network, *how: Any) -> Score:
        return self.evaluate(task, [network], *how)[0]
