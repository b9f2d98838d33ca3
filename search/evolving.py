"""A whole search in one call, with all that `wann search` does."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from search.config.reading import (
    build_config,
    config_and_task,
    config_for_environment,
    config_for_table,
    naming_task,
    search_config,
)
from search.config.schema import SCORING_SECTIONS, Config
from search.run import driver
from search.run.checkpoint import Checkpoint
from search.run.folder import RunFolder
from search.run.naming import unused_path
from search.strategies.search import Found
from wann import Dataset, InputError, Network
from wann.files import PathLike, write_atomically
from wann.scoring.fitness import FitnessFunction, OwnTask
from wann.scoring.scoring import Scoring
from wann.tasks.task import Task


class Progress(NamedTuple):
    """What a callback sees after each generation."""

    generation: int
    champion: Found | None
    """With the reward and accuracy of its confirmation."""
    front: list[Found]


class Result(NamedTuple):
    champion: Network
    front: list[Network]
    """Smallest first."""
    summary: dict[str, Any]
    """As in summary.json."""
    folder: Path


def evolve(
    task: Any,
    scoring: Scoring | FitnessFunction | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    generations: int | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    settings: Mapping[str, Any] | None = None,
    callback: Callable[[Progress], object] | None = None,
    sizes: tuple[int, int] | None = None,
    teacher: Any = None,
    unlabelled: PathLike | None = None,
    metric: Any = None,
    **evolution: Any,
) -> Result:
    """Search, confirm the champion, and keep the run in a folder with its report.

    It gives the `champion`, the `front` with the smallest network first, the `summary` as in
    summary.json, and the `folder`.

    Args:
        task: a `Dataset`, `Dynamics`, `GymTask` or sequence of tasks, or whatever `--data` takes.
            With a fitness function and `sizes`, it may be anything.
        scoring: such as `Training(lr=0.03)`, of which only what you set changes the config. Or a
            function of a network, the task and a seed.
        out: the run folder, by default a new one under runs/. If it holds a run, that one goes on.
        config: a YAML file or a shipped config's name. By default, one that suits the task.
        generations, time_limit, seed: as the flags of `wann search`.
        workers: by default one per core. 0 runs without Ray.
        settings: changes to the config, as in {"run.confirmation_trials": 20}.
        callback: is called after each generation, or on islands each few. True stops the search,
            which can go on later.
        sizes: the networks' numbers of inputs and outputs, for a task that does not say.
        teacher, metric: as for `WannClassifier`.
        unlabelled: a file of more rows for the teacher to label.
        evolution: keys of that section, such as `population_size` or `activations`.

    >>> import search
    >>> found = search.evolve("digits", generations=2, workers=0, max_connections=50)
    >>> found.champion.num_connections <= 50, (found.folder / "report.html").exists()
    (True, True)
    """
    of_run = {"generations": generations, "time_limit": time_limit, "workers": workers}
    overrides: dict[str, Any] = {f"run.{key}": value for key, value in of_run.items()} | {
        "seed": seed
    }
    overrides |= {"augmentation.teacher": teacher, "augmentation.unlabelled": unlabelled}
    overrides |= {
        "metric.name" if isinstance(metric, str) or callable(metric) else "metric": metric
    }
    overrides = {key: value for key, value in overrides.items() if value is not None}
    overrides |= {f"evolution.{key}": value for key, value in evolution.items()}
    overrides = _naming(scoring) | overrides | dict(settings or {})
    name = None if config is None else Path(config)
    if sizes is None and isinstance(task, str | os.PathLike):
        _, settled, loaded = config_and_task(name, naming_task(os.fspath(task)) | overrides)
        given = None
    else:
        loaded = given = _as_task(task, scoring, sizes)
        settled = _config_for(given, name, overrides)
    has_begun = False

    def watch(checkpoint: Checkpoint) -> object:
        nonlocal has_begun
        is_first, has_begun = not has_begun, True
        progress = Progress(len(checkpoint.history), checkpoint.champion, checkpoint.search.front)
        return None if is_first or callback is None else callback(progress)

    folder = RunFolder(unused_path("search") if out is None else Path(out))
    if folder.holds_run():
        summary = driver.go_on(settled, folder, watch, given, overrides)
    else:
        summary = driver.start(settled, folder, watch, loaded)
    from search.report.page import html_for  # Matplotlib takes a while to import.

    write_atomically(folder.path / "report.html", html_for([folder.path], given).encode())
    champion = Network.load(folder.champion)
    front = [Network.load(folder.path / entry["file"]) for entry in summary["front"]]
    return Result(champion, front, summary, folder.path)


def _naming(scoring: Scoring | FitnessFunction | None) -> dict[str, Any]:
    if scoring is None or callable(scoring):
        return {} if scoring is None else {"fitness": scoring}
    if getattr(scoring, "section", None) not in SCORING_SECTIONS:
        raise InputError(
            "a search is scored by Training, WeightAgnostic, FixedWeights, Continual or a function,"
            f" and not by {scoring!r:.60}"
        )
    stated = scoring.model_dump(include=scoring.model_fields_set)
    if "metric" in stated:  # It may hold code.
        stated["metric"] = dict(scoring)["metric"]
    return {scoring.section: {}} | {f"{scoring.section}.{key}": stated[key] for key in stated}


def _as_task(task: Any, scoring: object, sizes: tuple[int, int] | None) -> Task:
    if isinstance(task, Task) and sizes is None:
        return task
    if sizes is None or not callable(scoring):
        raise InputError(
            f"a {type(task).__name__} is no task that wann knows. Give a fitness function as the"
            " scoring, and the networks' numbers of inputs and outputs as sizes"
        )
    return OwnTask(task, *sizes)


def _config_for(task: Task, name: Path | None, overrides: dict[str, Any]) -> Config:
    described = {key: getattr(task, key) for key in ("name", "section", "metric")}
    overrides = overrides | {"given": described | {"checksum": task.checksum()}}
    if name is not None:
        return search_config(name, overrides)[1]
    if isinstance(task, Dataset) and not overrides.keys() & {"agnostic", "own_weights", "fitness"}:
        return config_for_table(overrides, task)[1]
    if task.section == "environment":
        return config_for_environment(task, overrides)[1]
    return build_config({}, overrides, "evolve")
