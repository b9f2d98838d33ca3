"""One learner on its way through the tasks, and the files that keep it."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from search.config.schema import Config
from search.continual.metrics import Metrics
from search.run.folder_base import LEARNER, METRICS
from search.run.interruption import uninterrupted
from wann import Continual, DivergenceError, Learner
from wann.files import write_atomically
from wann.hdf5 import DamagedError
from wann.tasks.sequences import TaskSequence

_Content = TypeVar("_Content")


class Saved(NamedTuple):
    """The first whole copy of each of a folder's files, if there is one."""

    path: Path
    learner: Learner | None
    metrics: Metrics | None
    damaged: list[Path]

    @classmethod
    def read(cls, path: Path) -> Self:
        learner, damaged = _first_whole([path / name for name in LEARNER], Learner.load)
        if learner is None or not learner.num_tasks:
            return cls(path, learner, Metrics(), damaged)

        def metrics_of_learner(file: Path) -> Metrics:
            metrics = Metrics.load(file, learner.num_tasks)
            if len(metrics.rows) < learner.num_tasks:
                raise DamagedError(f"{file} has fewer than the {learner.num_tasks} tasks learnt")
            return metrics

        metrics, more = _first_whole([path / name for name in METRICS], metrics_of_learner)
        return cls(path, learner, metrics, damaged + more)


class LearnerFolder:
    """One learner with its metrics. Each is kept twice in their folder."""

    def __init__(self, path: Path, learner: Learner, metrics: Metrics | None = None) -> None:
        self.path, self.learner, self.metrics = path, learner, metrics or Metrics()
        self.failure_reason: str | None = None
        self._to_set_aside: list[Path] = []

    @classmethod
    def resumed(cls, saved: Saved, new_learner: Callable[[], Learner]) -> Self:
        """Where a file and its backup are both lost, learning again restores them."""
        if saved.learner is None or saved.metrics is None:
            kept = cls(saved.path, new_learner())
            kept._to_set_aside = [saved.path / name for name in (*LEARNER, *METRICS)]
        else:
            kept = cls(saved.path, saved.learner, saved.metrics)
            kept._to_set_aside = saved.damaged
        return kept

    def follow(self, settings: Continual, config: Config) -> None:
        self.learner.settings, self.learner.growth = settings, config.growth
        self.learner.engine, self.learner.use_cuda = config.run.engine, config.run.on_gpu

    def teach(self, tasks: TaskSequence) -> None:
        """If time runs out meanwhile, the task is dropped as a whole."""
        learner, before = self.learner, dict(vars(self.learner))
        data = tasks.task(learner.num_tasks, learner.seed)
        began = time.perf_counter()
        try:
            result = learner.learn(data)
            seconds, accuracy = time.perf_counter() - began, self.accuracies(tasks)
        except DivergenceError as error:
            self.metrics.failure, self.failure_reason = learner.num_tasks + 1, str(error)
        except BaseException:
            learner.__dict__ = before
            raise
        else:
            self.metrics.record(learner, result, accuracy, seconds)
        self.save()

    def accuracies(self, tasks: TaskSequence) -> list[float]:
        return [
            self.learner.accuracy(tasks.required_split(task, "test", self.learner.seed), task)
            for task in range(self.learner.num_tasks)
        ]

    def save(self) -> None:
        """Metrics go first: after a crash in between, their extra row is dropped on resuming."""
        self.path.mkdir(exist_ok=True)
        first, second = (self.path / name for name in LEARNER)
        with uninterrupted():
            for file in filter(Path.exists, self._to_set_aside):
                write_atomically(file.with_suffix(".damaged.h5"), file.read_bytes())
            self._to_set_aside = []
            if self.metrics.rows or self.metrics.failure:
                self.metrics.save(*(self.path / name for name in METRICS))
            self.learner.save(first)
            write_atomically(second, first.read_bytes())

    def figures(self) -> dict[str, Any]:
        more = {"failure_reason": self.failure_reason, "weights": self.learner.num_weights}
        return self.metrics.figures() | more | {"kept_bytes": self.learner.kept_bytes}


def _first_whole(
    copies: list[Path], read: Callable[[Path], _Content]
) -> tuple[_Content | None, list[Path]]:
    """Its content, and the damaged copies before it."""
    faults: list[DamagedError] = []
    content = None
    for copy in copies:
        try:
            content = read(copy)
            break
        except DamagedError as error:
            faults.append(error)
    if faults and any(copies[0].parent.glob("*.h5")):
        remedy = f"Going on from {copy}" if content else "Its tasks are learnt again from the first"
        logging.getLogger("wann").warning("%s. %s.", faults[0], remedy)
    return content, copies[: len(faults)]
