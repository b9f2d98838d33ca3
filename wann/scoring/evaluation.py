"""Scoring networks, in this process and on one thread."""

import logging
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wann import deadline
from wann.arrays import Indices
from wann.data.split import Split
from wann.encoding.inputs import as_array, as_pair
from wann.engines.choice import check_engine
from wann.errors import InputError, blaming
from wann.files import PathLike
from wann.hints.advice import Hinting
from wann.network.network import Network
from wann.network.population import Population
from wann.network.weights import Seeds, seeds_of
from wann.scoring.fitness import FitnessFunction, scores_by
from wann.scoring.score import Score, Scores
from wann.scoring.scoring import Conditions, Scoring
from wann.scoring.training import Training
from wann.tasks.dataset import Dataset
from wann.tasks.task import Task


def evaluate(
    networks: Iterable[Network],
    task: Task,
    scoring: Scoring | FitnessFunction,
    seed: Seeds = 0,
    engine: str = "auto",
    use_cuda: bool = False,
    verbose: int = 0,
    hints: Hinting | None = None,
) -> Sequence[Score]:
    """Score networks in this process, on one thread. No score depends on the other networks.

    Args:
        networks: give many at once, since they share the work of fetching rows. A `Population`
            gives `Scores`, and any other sequence a list.
        task: a `Dataset`, an environment or a sequence of tasks.
        scoring: such as `Training()`, or a function of a network, the task and the seed that gives
            a reward.
        seed: decides the starting weights, the order of the rows and the episodes. It may also be
            a sequence, with a seed for each network.
        engine: "cpu", "torch", "cuda", or "auto" for the fastest that suits the work and the
            device. Each score records the engine that gave it.
        use_cuda: run on a GPU.
        verbose: 1 prints each epoch of the first network's training, and 2 adds its weights.
        hints: on a data set, also work out what each network should gain and lose.

    >>> import wann
    >>> networks = [wann.dense_network(64, [width], 10) for width in (1, 16)]
    >>> narrow, wide = wann.evaluate(networks, wann.load_dataset("digits"), wann.Training())
    >>> narrow.accuracy < wide.accuracy
    True
    """
    population = Population.of(networks)
    seeds = seeds_of(population, seed)
    if callable(scoring):
        return as_given(networks, scores_by(scoring, population, task, seeds, hints))
    check_engine(engine, use_cuda)
    require_fit(population, task)
    if hints and not isinstance(task, Dataset):
        raise InputError(f"hints need a single data set, which {task.name} is not")

    def score(places: Indices) -> Scores:
        deadline.check()
        batch, its_seeds = population.taken(places), [seeds[at] for at in places.tolist()]
        if (scans := batch.scans).any() and not scans.all():  # Engines take one kind at a time.
            parts = Scores.joined([score(places[kind]) for kind in (~scans, scans)])
            return parts.taken(scans.argsort(kind="stable").argsort())
        given = Conditions(its_seeds[0], engine, use_cuda, verbose, hints)
        if len(set(its_seeds)) > 1:
            return scoring.score_with_seeds(batch, task, given, its_seeds)
        return scoring.score(batch, task, given)

    places = np.arange(len(population))
    return as_given(networks, _within_memory(score, places) if population else Scores.of([]))


def as_given(networks: Iterable[Network], scores: Scores) -> Sequence[Score]:
    return scores if isinstance(networks, Population) else list(scores)


def require_fit(networks: Population, task: Any) -> None:
    if not isinstance(task, Task):
        raise InputError(f"only a function of your own can score on a {type(task).__name__}")
    for places in networks.by_encoding():
        task.require_fit(networks[places[0]])


def _within_memory(score: Callable[[Indices], Scores], places: Indices) -> Scores:
    """Halves the batch until it fits, which changes no score. What does not fit alone fails."""
    try:
        return score(places)
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(error, torch.OutOfMemoryError):
            raise
    # Only out here has the exception let go of the frames that hold the memory.
    torch.cuda.empty_cache()
    if len(places) == 1:
        return Scores.of([Score.failed("does not fit in the GPU's free memory", "torch")])
    return Scores.joined([_within_memory(score, half) for half in np.array_split(places, 2)])


class _Params(Training):
    use_cuda: bool = False
    engine: str = "auto"
    seed: int = 0


def train_and_evaluate(
    net: Network,
    train_dataset: Any,
    test_dataset: Any,
    params: Mapping[str, Any],
    verbose: int = 0,
    save_net: bool = False,
    filename: PathLike | None = None,
) -> tuple[float, float]:
    """Train one network, and give its reward and accuracy over the evaluation period.

    A network that diverges gives (-inf, 0.0) and a warning, and is not saved.

    Args:
        net: the network, which itself never changes.
        train_dataset, test_dataset: torch data sets or (x, y) pairs. The test set, which may be
            None, is used for what `verbose` prints, and is what the period `validation` scores.
        params: the fields of `Training` and, optionally, `use_cuda`, `engine` and `seed`.
        verbose: 1 prints each epoch's results and times. 2 adds the weights' statistics, and warns
            of a weight beyond 1000 or a Hebbian update beyond 10.
        save_net, filename: whether to save the trained network, and where.

    >>> import wann
    >>> data, net = wann.load_dataset("digits"), wann.dense_network(64, [16], 10)
    >>> reward, accuracy = wann.train_and_evaluate(net, data.train, None, {"num_epochs": 20})
    >>> accuracy > 0.9
    True
    """
    with blaming("params"):
        settings = _Params(**params)
    if save_net and (filename is None or not Path(filename).parent.is_dir()):
        raise InputError(f"save_net needs a filename in a folder that exists, not {filename}")
    training = Training(**{key: getattr(settings, key) for key in Training.model_fields})
    x, y = as_pair(train_dataset)
    given = train_dataset.train if isinstance(train_dataset, Dataset) else train_dataset
    labels = as_array(y)
    regresses = labels.dtype.kind == "f" and labels.size == len(labels) * net.num_outputs
    validation = getattr(train_dataset, "validation", None)
    if validation is None and training.evaluation_period == "validation":
        if test_dataset is None:
            raise InputError("the evaluation period validation needs its rows as test_dataset")
        validation = test_dataset if isinstance(test_dataset, Split) else as_pair(test_dataset)
    data = Dataset(
        x,
        y,
        validation=validation,
        test=as_pair(test_dataset) if verbose and test_dataset is not None else None,
        num_classes=None if regresses else net.num_outputs,
        task="regression" if regresses else None,
        sample_weight=given.weights if isinstance(given, Split) else None,
    )
    [score] = evaluate(
        [net], data, training, settings.seed, settings.engine, settings.use_cuda, verbose
    )
    if score.network is None or score.accuracy is None:
        logging.getLogger("wann").warning("The network %s", score.failure)
        return score.reward, 0.0
    if save_net and filename is not None:
        origin = {"training": training.model_dump(), "seed": settings.seed, "engine": score.engine}
        known = (
            train_dataset.preprocessing
            if isinstance(train_dataset, Dataset)
            else net.preprocessing and score.network.preprocessing
        )
        score.network.with_metadata(origin).with_preprocessing(known).save(filename)
    return score.reward, score.accuracy
