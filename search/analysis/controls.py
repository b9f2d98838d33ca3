"""Is it the wiring? A network beside rewired copies of itself, all scored from scratch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from search.analysis.rewiring import rewired_copy
from wann import Dataset, InputError, Network, Score
from wann.arrays import Doubles
from wann.randomness import Stream, derived_seed, generator
from wann.scoring.scoring import Evaluator, Scoring
from wann.tasks.task import Task
from workers import WorkerPool
from workers.settings import PoolSettings

KINDS = {"rewired": False, "rewired_degrees_kept": True}
"""Each kind of copy, with whether it keeps every neuron's numbers of sources and targets."""
_HELD_OUT = 0.15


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


def pool_for(task: Task, scoring: Scoring, settings: PoolSettings) -> WorkerPool:
    if not isinstance(task, Task):
        raise InputError(f"a {type(task).__name__} is no task; make a wann.Dataset of it")
    return WorkerPool.from_settings(task, settings, scoring.stays_in_kernels(task))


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


def from_scratch(
    networks: Sequence[Network], scoring: Scoring, evaluate: Evaluator, seeds: Sequence[int]
) -> list[Sequence[Score]]:
    """Networks x seeds, on the test split if the task has splits."""
    repeated = [network for network in networks for _ in seeds]
    scores = scoring.tested(repeated, evaluate, list(seeds) * len(networks))
    return [scores[start : start + len(seeds)] for start in range(0, len(scores), len(seeds))]


def results_of(scores: Sequence[Sequence[Score]]) -> Doubles:
    """Accuracies if they have any and otherwise rewards, with NaN for a failure."""
    return np.array([[_result(score) for score in line] for line in scores])


def _result(score: Score) -> float:
    if not score.succeeded:
        return math.nan
    return score.reward if score.accuracy is None else score.accuracy


def require_test_split(task: Task) -> None:
    if isinstance(task, Dataset) and task.test is None:
        raise InputError(
            "the networks are compared on a test split, and there is none; give --test"
        )


def with_held_out_rows(data: Dataset) -> Dataset:
    """Without a validation split, some training rows are set aside in its place."""
    if data.validation is not None:
        return data.with_made_up(data.train)
    groups = np.arange(len(data.y)) if data.groups is None else data.groups
    if len(kinds := np.unique(groups)) < 2:
        raise InputError(f"{data.name} has too few training rows to hold any out")
    drawn = generator(0, Stream.SPLITS).permutation(kinds)[: math.ceil(_HELD_OUT * len(kinds))]
    is_held_out = np.isin(groups, drawn)
    learnt, judged = (data.train.at(np.flatnonzero(rows)) for rows in (~is_held_out, is_held_out))
    return data.with_made_up(learnt, judged)
