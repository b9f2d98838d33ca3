"""Five tasks of two new classes each, with no task given, over five orders of the classes.

python -m benchmarks.class_incremental mnist [METHOD...]
"""

import sys
import time

import numpy as np

import wann
from wann.continual.random_features import random_neurons

SGD = {"method": "ewc", "num_epochs": 4}
METHODS = {
    "default": {},
    "unsearched": {"feature_generations": 0},
    "random neurons": {"neurons": 2000},
    "250": {"num_features": 250},
    "250 unsearched": {"num_features": 250, "feature_generations": 0},
    "250 random neurons": {"neurons": 250},
    "growing to 250": {"features_per_class": 25},
    "ewc": SGD,
    "replay": SGD | {"ewc_lambda": 0, "kept_rows": 1000},
}


def result(tasks, seed, neurons=None, **settings):
    network = wann.dense_network(784, [400, 400], 2) if settings.get("method") else None
    if neurons:
        network = random_neurons(tasks.task(0, seed).x, neurons, np.random.default_rng(seed))
    began = time.perf_counter()
    learner = wann.Learner(network, wann.Continual(scenario="class", **settings), seed=seed)
    for task in range(tasks.num_tasks):
        learner.add_task(tasks.task(task, seed))
    each = [learner.accuracy(tasks.split(t, "test", seed), t) for t in range(tasks.num_tasks)]
    sizes = learner.network.num_hidden, learner.num_weights, sum(learner.kept_bytes.values())
    return 100 * np.mean(each), *sizes, time.perf_counter() - began


if __name__ == "__main__":
    data = wann.load_dataset(sys.argv[1], size=28, deskew=False)
    tasks = wann.SplitByClass(data, shuffle=True)
    for name in sys.argv[2:] or METHODS:
        results = np.array([result(tasks, seed, **METHODS[name]) for seed in range(5)])
        score, hidden, weights, kept, seconds = np.median(results, axis=0)
        print(
            f"{name}: {score:.2f}% ({results[:, 0].min():.2f} to {results[:, 0].max():.2f}),"
            f" {hidden:.0f} neurons, {weights:,.0f} weights, {kept:,.0f} bytes, {seconds:.0f} s",
            flush=True,
        )
