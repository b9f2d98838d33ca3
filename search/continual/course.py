"""One learner on its way through the tasks."""

import time
from pathlib import Path
from typing import Any

from search.config.schema import Config
from search.continual.metrics import FILE, Metrics
from search.run.folder_base import LEARNER
from search.run.interruption import uninterrupted
from wann import Continual, DivergenceError, InputError, Learner
from wann.continual.sequences import TaskSequence


class Course:
    """One learner with its metrics, and their folder."""

    def __init__(self, learner: Learner, settings: Continual, config: Config, path: Path) -> None:
        learner.settings, learner.growth = settings, config.growth
        learner.engine, learner.use_cuda = config.run.engine, config.run.on_gpu
        self.learner, self.path, learnt = learner, path, learner.num_tasks
        self.metrics = Metrics.load(path / FILE, learnt) if learnt else Metrics()
        self.failure_reason: str | None = None
        if len(self.metrics.rows) < learnt:
            raise InputError(f"{path / FILE} records fewer than the {learnt} tasks learnt")

    def teach(self, tasks: TaskSequence) -> None:
        learner = self.learner
        data = tasks.task(learner.num_tasks, learner.seed)
        began = time.perf_counter()
        try:
            lesson = learner.learn(data)
        except DivergenceError as error:
            self.metrics.failure, self.failure_reason = learner.num_tasks + 1, str(error)
        else:
            seconds = time.perf_counter() - began
            accuracy = [
                learner.accuracy(tasks.required_split(task, "test", learner.seed), task)
                for task in range(learner.num_tasks)
            ]
            self.metrics.record(learner, lesson, accuracy, seconds)
        # Metrics go first: after a crash between the two, their extra row is dropped on resuming.
        with uninterrupted():
            self.metrics.save(self.path / FILE)
            learner.save(self.path / LEARNER)

    def figures(self) -> dict[str, Any]:
        more = {"failure_reason": self.failure_reason, "weights": self.learner.num_weights}
        return self.metrics.figures() | more
