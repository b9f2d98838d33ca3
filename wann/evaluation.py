"""Scoring networks, in this process and on one thread."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wann import deadline
from wann.continual.scoring import score_continual
from wann.continual.sequences import TaskSequence
from wann.control.gym import GymTask
from wann.control.swingup import SwingUp
from wann.costs import charged
from wann.data.dataset import Dataset, Split
from wann.data.inputs import as_array, as_pair
from wann.data.preprocessing import Preprocessing
from wann.engines import Engine, gpu
from wann.engines.choice import choose_engine, engine_for_small_steps
from wann.errors import InputError, blaming
from wann.files import PathLike
from wann.hints.advice import Hinting
from wann.hints.attaching import with_hints
from wann.network import Network
from wann.population import one_of_each_shape
from wann.scoring import Continual, FixedWeights, Priced, Score, Scoring, Training, WeightAgnostic
from wann.training import score_by_training
from wann.untrained import score_untrained

Task = Dataset | SwingUp | GymTask | TaskSequence


def evaluate(
    networks: Iterable[Network],
    task: Task,
    scoring: Scoring,
    seed: int = 0,
    engine: str = "auto",
    use_cuda: bool = False,
    verbose: int = 0,
    hints: Hinting | None = None,
) -> list[Score]:
    """A score per network, which does not depend on the other networks.

    Args:
        engine: "cpu", "torch", "cuda", or "auto" for the fastest that suits the work and the
            device. Each score records the engine that gave it.
        verbose: 1 prints each epoch of the first network's training, and 2 adds its weights.
        hints: on a data set, also work out what each network should gain and lose.
    """
    if hints and not isinstance(task, Dataset):
        raise InputError(f"hints need a single data set, which {task.name} is not")
    if hints and hints.path_length and not isinstance(scoring, WeightAgnostic):
        raise InputError("path_length is for shared weights")
    networks = list(networks)
    for network in one_of_each_shape(networks):
        check_fit(network, task)

    def score(batch: Sequence[Network]) -> list[Score]:
        deadline.check()
        if isinstance(scoring, Continual) and isinstance(task, TaskSequence):
            return score_continual(batch, task, scoring, seed, engine, use_cuda)
        if isinstance(scoring, Continual) or isinstance(task, TaskSequence):
            raise InputError(
                "Continual and a sequence of tasks, such as Permuted(data), go only with each other"
            )
        return _score_on(engine, use_cuda, batch, task, scoring, seed, verbose, hints)

    return gpu.within_memory(score, networks)


def _engine_for(task: Task, name: str, use_cuda: bool) -> Engine:
    if not isinstance(task, GymTask):
        engine = choose_engine(name, use_cuda)
        if isinstance(task, Dataset) or engine.name != "torch":  # Others fuse a whole episode.
            return engine
    return engine_for_small_steps(name, use_cuda)


def _score_on(
    name: str,
    use_cuda: bool,
    networks: Sequence[Network],
    task: Dataset | SwingUp | GymTask,
    scoring: Training | WeightAgnostic | FixedWeights,
    seed: int,
    verbose: int,
    hints: Hinting | None,
) -> list[Score]:
    engine = _engine_for(task, name, use_cuda)
    if not networks:
        return []
    if not isinstance(scoring, Training):
        scores = score_untrained(networks, task, scoring, seed, engine)
    elif isinstance(task, Dataset):
        scores = score_by_training(networks, task, scoring, seed, engine, verbose)
    else:
        raise InputError(f"Training needs a data set, and {task.name} is an environment")
    if not isinstance(task, Dataset):
        return scores
    if hints:
        if isinstance(scoring, WeightAgnostic):  # Tries its candidates one by one.
            engine = engine_for_small_steps(name, use_cuda)
        scores = with_hints(scores, networks, task, scoring, hints, seed, engine)
    if isinstance(scoring, Priced):
        scores = [charged(*each, task, scoring) for each in zip(scores, networks, strict=True)]
    return scores


def preprocessing_for(task: Task) -> Preprocessing | None:
    return task.preprocessing if isinstance(task, Dataset) else None


def check_fit(network: Network, task: Task) -> None:
    if (network.num_inputs, network.num_outputs) != (task.num_inputs, task.num_outputs):
        raise InputError(
            f"the network has {network.num_inputs} inputs and {network.num_outputs} outputs, but"
            f" {task.name} needs {task.num_inputs} and {task.num_outputs}"
        )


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

    Args:
        train_dataset, test_dataset: torch data sets or (x, y) pairs. The test set, which may be
            None, is used only for what `verbose` prints.
        params: the fields of `Training` and, optionally, `use_cuda`, `engine` and `seed`.
        save_net: write the trained network to `filename`. `net` itself never changes.

    A network that diverges gives (-inf, 0.0) and a warning, and is not saved.
    """
    with blaming("params"):
        settings = _Params(**params)
    if save_net and (filename is None or not Path(filename).parent.is_dir()):
        raise InputError(f"save_net needs a filename in a folder that exists, not {filename}")
    training = Training(**settings.model_dump(include=set(Training.model_fields)))
    x, y = as_pair(train_dataset)
    given = train_dataset.train if isinstance(train_dataset, Dataset) else train_dataset
    labels = as_array(y)
    regresses = labels.dtype.kind == "f" and labels.size == len(labels) * net.num_outputs
    data = Dataset(
        x,
        y,
        validation=getattr(train_dataset, "validation", None),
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
        known = preprocessing_for(train_dataset) or net.preprocessing
        score.network.with_metadata(origin).with_preprocessing(known).save(filename)
    return score.reward, score.accuracy
