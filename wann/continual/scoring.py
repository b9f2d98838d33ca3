"""Scoring topologies by how well they know all tasks after learning the last."""

from collections.abc import Sequence

import numpy as np

from wann.continual.knowledge import Knowledge, attempt, consolidate
from wann.continual.sequences import TaskSequence
from wann.engines import Engine
from wann.engines.choice import choose_engine, engine_for_continual
from wann.network import Network
from wann.scoring import Continual, Score
from wann.training import UNSCALED
from wann.untrained import own_weights


def score_continual(
    networks: Sequence[Network],
    tasks: TaskSequence,
    settings: Continual,
    seed: int,
    engine: str,
    use_cuda: bool,
) -> list[Score]:
    names = [engine_for_continual(network, engine, use_cuda) for network in networks]
    scores: dict[int, Score] = {}
    for name in sorted(set(names)):
        group = {i: network for i, network in enumerate(networks) if names[i] == name}
        scores |= _score(group, tasks, settings, seed, choose_engine(name, use_cuda))
    return [scores[i] for i in range(len(networks))]


def _score(
    networks: dict[int, Network],
    tasks: TaskSequence,
    settings: Continual,
    seed: int,
    engine: Engine,
) -> dict[int, Score]:
    learners = {i: Knowledge.none(network, seed) for i, network in networks.items()}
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
        answering = [learner.network_for(task) for learner in learners.values()]
        weights = [own_weights(network) for network in answering]
        results.append(engine.classify(answering, weights, UNSCALED, split))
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
