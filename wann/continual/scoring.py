"""Scoring topologies by how well they know all tasks after learning the last."""

import numpy as np

from wann.continual.state import Consolidation, LearnerState, attempt, consolidate
from wann.data.split import SplitName
from wann.engines.choice import engine_for_continual
from wann.engines.contract import UNSCALED, Engine
from wann.errors import InputError
from wann.network.population import Population
from wann.scoring.score import Score, Scores
from wann.scoring.scoring import Conditions, Scoring, require_split
from wann.tasks.sequences import ONLY_CONTINUAL, TaskSequence
from wann.tasks.task import Task


class Continual(Consolidation, Scoring):
    """Learn a sequence of tasks by EWC with SGD, a head per task.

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
        engine = engine_for_continual(given.engine, given.use_cuda)
        scores = _score(networks, task, self, given.seed, engine)
        return Scores.of(scores[place] for place in range(len(networks)))

    def describe(self) -> str:
        return "EWC over the tasks"

    def require_searchable(self, task: Task, population_size: int) -> None:
        require_split(task, self.split)


def _score(
    networks: Population, tasks: TaskSequence, settings: Continual, seed: int, engine: Engine
) -> dict[int, Score]:
    learners = {i: LearnerState.none(network, seed) for i, network in enumerate(networks)}
    scores = {}
    for task in range(tasks.num_tasks):
        tasks.required_split(task, settings.split, seed)
        data = tasks.task(task, seed)
        attempts = attempt(list(learners.values()), data, settings, seed, engine)
        for i, tried in zip(list(learners), attempts, strict=True):
            if tried.failure:
                scores[i] = Score.failed(tried.failure, engine.name)
                del learners[i]
            else:
                learners[i] = consolidate(learners[i], tried.weights, data, settings, seed, engine)
        if not learners:
            return scores

    results = []
    for task in range(tasks.num_tasks):
        split = tasks.required_split(task, settings.split, seed)
        answering = Population.of(learner.network_for(task) for learner in learners.values())
        results.append(engine.classify(answering, UNSCALED, split))
    for i, losses, accuracies in zip(learners, *np.concatenate(results, axis=2), strict=True):
        scores[i] = (
            Score(
                reward=-float(losses.mean()),
                accuracy=float(accuracies.mean()),
                engine=engine.name,
                accuracies=tuple(accuracies.tolist()),
            )
            if np.isfinite(losses).all()
            else Score.failed("diverged: an earlier task's loss is not finite", engine.name)
        )
    return scores
