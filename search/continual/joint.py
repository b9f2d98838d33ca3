"""The usual upper bound: one network that is trained on all the tasks at once."""

from typing import Any

import numpy as np

from wann import Dataset, DivergenceError, Learner, Network
from wann.continual import labelling
from wann.continual.settings import Method
from wann.tasks.sequences import TaskSequence


def trained_at_once(
    network: Network, tasks: TaskSequence, settings: Method, seed: int, **engine: Any
) -> dict[str, Any]:
    """Its test accuracies. In the task scenario, each task has its own outputs among all."""
    known, outputs, xs, ys = None, list[Any](), [], []
    for task in range(tasks.num_tasks):
        data = tasks.task(task, seed)
        if settings.scenario == "task":
            places = sum(map(len, outputs)) + np.arange(data.num_outputs)
        else:
            known, places = labelling.with_task(known, data, settings.scenario)
        outputs.append(places)
        xs.append(data.x)
        ys.append(places[data.y])
    count = int(max(map(np.max, outputs))) + 1
    everything = Dataset(np.concatenate(xs), np.concatenate(ys), num_classes=count)
    del xs
    plain = settings.unprotected().model_copy(update={"scenario": "class"})
    learner = Learner(network, plain, seed=seed, **engine)
    try:
        learner.add_task(everything)
    except DivergenceError as error:
        return {"accuracy": None, "mean_accuracy": None, "failure_reason": str(error)}
    accuracies = []
    for task, places in enumerate(outputs):
        x, y = tasks.required_split(task, "test", seed)
        scores = learner.predict(x)
        if settings.scenario == "task":
            accuracies.append(float(np.mean(scores[:, places].argmax(axis=1) == y)))
        else:
            accuracies.append(float(np.mean(scores.argmax(axis=1) == places[y])))
    return {"accuracy": accuracies, "mean_accuracy": float(np.mean(accuracies))}
