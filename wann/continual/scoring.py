"""Scoring topologies by how well they know all tasks after learning the last."""

import numpy as np

from wann.continual.elastic import DivergenceError
from wann.continual.learner import Learner
from wann.continual.settings import Method
from wann.data.split import SplitName
from wann.engines.choice import engine_for_continual
from wann.errors import InputError
from wann.network.network import Network
from wann.network.population import Population
from wann.scoring.score import Score, Scores
from wann.scoring.scoring import Conditions, Scoring, require_split
from wann.tasks.sequences import ONLY_CONTINUAL, TaskSequence
from wann.tasks.task import Task


class Continual(Method, Scoring):
    """Learn a sequence of tasks, by default with EWC and a head per task.

    The reward is the negative loss after the last task, averaged over every task's `split`.

    >>> import wann
    >>> tasks = wann.SplitByClass(wann.load_dataset("digits"))
    >>> [score] = wann.evaluate([wann.dense_network(64, [8], 2)], tasks, wann.Continual())
    >>> len(score.accuracies)
    5
    """

    section = "continual"

    split: SplitName = "validation"
    """A search's reward is measured on this split of every task."""

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        if not isinstance(task, TaskSequence):
            raise InputError(ONLY_CONTINUAL)
        engine = engine_for_continual(given.engine, given.use_cuda).name
        return Scores.of(_scores(list(networks), task, self, given, engine))

    def describe(self) -> str:
        return f"{Method.describe(self)}, over the tasks"

    def require_searchable(self, task: Task, population_size: int) -> None:
        require_split(task, self.split)


def _scores(
    networks: list[Network],
    tasks: TaskSequence,
    settings: Continual,
    given: Conditions,
    engine: str,
) -> list[Score]:
    seed, scores = given.seed, {}
    learners = {
        place: Learner(network, settings, None, seed, engine, given.use_cuda)
        for place, network in enumerate(networks)
    }
    for task in range(tasks.num_tasks):
        tasks.required_split(task, settings.split, seed)
        data = tasks.task(task, seed)
        for place in list(learners):
            try:
                learners[place].add_task(data)
            except DivergenceError as error:
                scores[place] = Score.failed(str(error), engine)
                del learners[place]
    figures = np.empty((len(networks), 2, tasks.num_tasks))
    for task in range(tasks.num_tasks):
        rows = tasks.required_split(task, settings.split, seed)
        for place, learner in learners.items():
            figures[place, :, task] = learner.loss_and_accuracy(rows, task)
    for place in learners:
        losses, accuracies = figures[place]
        scores[place] = Score.failed("diverged: an earlier task's loss is not finite", engine)
        if np.isfinite(losses).all():
            scores[place] = Score(
                reward=-float(losses.mean()),
                accuracy=float(accuracies.mean()),
                engine=engine,
                accuracies=tuple(accuracies.tolist()),
            )
    return [scores[place] for place in range(len(networks))]
