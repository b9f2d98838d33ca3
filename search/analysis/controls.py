"""Is it the wiring? A network beside rewired copies of itself, all scored from scratch."""

import math
from typing import Any

import numpy as np

from search.analysis.rewiring import rewired_copy
from search.analysis.trials import from_scratch, pool_for, require_test_split, results_of
from wann import Network
from wann.randomness import Stream, derived_seed, generator
from wann.scoring.scoring import Scoring
from wann.tasks.task import Task
from workers import WorkerPool
from workers.settings import PoolSettings

KINDS = {"rewired": False, "rewired_degrees_kept": True}
"""Each kind of copy, with whether it keeps every neuron's numbers of sources and targets."""
LABELS = {"rewired": "rewired", "rewired_degrees_kept": "rewired, degrees kept"}


def rewire(
    network: Network,
    task: Task,
    scoring: Scoring,
    copies: int = 20,
    repeats: int = 3,
    seed: int = 0,
    workers: int | None = None,
) -> dict[str, Any]:
    """Set a network's wiring against random wiring, and give what `wann rewire --json` prints.

    Args:
        network: its weights are not used.
        task: a data set with a test split, an environment or a sequence of tasks.
        scoring: such as `Training()` or `WeightAgnostic()`.
        copies: of each kind.
        repeats: each network's result is its mean over this many seeds.
        seed: decides the copies and those seeds.
        workers: by default it uses every core. 0 uses one, without Ray.

    >>> import search, wann
    >>> net, data = wann.dense_network(64, [4], 10), wann.load_dataset("digits")
    >>> search.rewire(net, data, wann.Training(), copies=2, workers=0)["rewired"]["failed"]
    0
    """
    with pool_for(task, scoring, PoolSettings(workers=workers)) as pool:
        return against_rewired(network, scoring, pool, copies, repeats, seed)


def against_rewired(
    network: Network, scoring: Scoring, pool: WorkerPool, copies: int, repeats: int, seed: int
) -> dict[str, Any]:
    """Test accuracies or, in an environment, returns: each the mean over `repeats` seeds."""
    require_test_split(pool.task)
    seeds = [derived_seed(seed, Stream.REWIRING, repeat) for repeat in range(repeats)]
    scores = from_scratch(with_copies(network, copies, seed), scoring, pool.evaluate, seeds)
    original, *results = results_of(scores).mean(axis=1).tolist()
    report: dict[str, Any] = {"copies": copies, "repeats": repeats}
    report["original"] = None if math.isnan(original) else original
    for place, kind in enumerate(KINDS):
        of_kind = [each for each in results[place * copies :][:copies] if not math.isnan(each)]
        report[kind] = {
            "mean": float(np.mean(of_kind)) if of_kind else None,
            "spread": float(np.std(of_kind)) if of_kind else None,
            "best": max(of_kind, default=None),
            "as_good": sum(not each < original for each in of_kind),
            "failed": copies - len(of_kind),
        }
    return report


def with_copies(network: Network, copies: int, seed: int) -> list[Network]:
    """The network and then so many copies of each kind, all without weights."""
    rng = generator(seed, Stream.REWIRING)
    others = [rewired_copy(network, rng, keeps) for keeps in KINDS.values() for _ in range(copies)]
    networks = [network.with_weights(None), *others]
    return [each.with_preprocessing(network.preprocessing) for each in networks]
