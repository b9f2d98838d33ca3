"""The commands that keep a run folder."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from search.cli import options, printing, sweep
from search.cli.resuming import how_to_go_on, resumable
from search.config.reading import config_and_task, find_config, load_config
from search.continual import driver as continual_driver
from search.run import driver
from search.run.folder import RunFolder
from search.run.folder_base import Folder
from search.run.naming import unused_path
from search.sweep import driver as sweep_driver
from wann import InputError

if TYPE_CHECKING:
    from search.cli.progress import SearchProgress


def search(
    config: Annotated[
        Path | None,
        Argument(help="A YAML file, or a shipped config's name. By default, one for the data."),
    ] = None,
    out: options.OutFolder = None,
    data: options.Data = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    task: options.TaskKind = None,
    test: options.Test = None,
    group: options.Group = None,
    time_column: options.Time = None,
    weight: options.Weight = None,
    generations: options.Generations = None,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    address: options.Address = None,
    engine: options.Engine = None,
    assignments: options.Assignments = None,
    start_from: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="A saved network, or a run for its front. May be repeated."),
    ] = None,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Evolve networks, and keep the run in a folder.

    Example: wann search --data wine.csv --target cultivar --out runs/wine

    Example: wann search mnist-guided --generations 200 --out runs/mnist
    """
    overrides = options.overrides(
        assignments,
        data=data,
        target=target,
        ignore=ignore,
        task=task,
        test=test,
        group=group,
        time=time_column,
        weight=weight,
        generations=generations,
        time_limit=time_limit,
        seed=seed,
        workers=workers,
        address=address,
        engine=engine,
        start_from=start_from,
        tensorboard=tensorboard,
    )
    started = time.monotonic()
    path, settings, loaded = config_and_task(config, overrides)
    folder = RunFolder(out or unused_path(path.stem))
    _follow_search(
        folder, lambda watch: driver.start(settings, folder, watch, loaded, started, watch.announce)
    )


def resume(
    directory: Annotated[Path, Argument(metavar="DIR", help="The run's or the sweep's folder.")],
    generations: options.Generations = None,
    time_limit: options.TimeLimit = None,
    workers: options.Workers = None,
    address: options.Address = None,
    assignments: options.Assignments = None,
) -> None:
    """Go on from a run's checkpoint, exactly as if it had never stopped.

    Example: wann resume runs/mnist --generations 200
    """
    overrides = options.overrides(
        assignments,
        generations=generations,
        time_limit=time_limit,
        workers=workers,
        address=address,
    )
    folder = RunFolder(directory)
    if folder.holds_sweep():
        sweep.follow(directory, lambda watch: sweep_driver.resume(directory, overrides, watch))
    elif folder.holds_learner():
        if generations is not None:
            raise InputError("a continual run has no generations; use --set tasks.num_tasks=N")
        _follow_learner(folder, lambda watch: continual_driver.resume(folder, overrides, watch))
    else:
        _follow_search(
            folder, lambda watch: driver.resume(folder, overrides, watch, watch.announce)
        )


def continual(
    config: Annotated[Path, Argument(help="A YAML file, or a shipped config's name.")],
    out: options.OutFolder = None,
    baseline: Annotated[
        bool, Option("--baseline", help="Also learn the tasks with lambda 0, for comparison.")
    ] = False,
    data: options.Data = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    task: options.TaskKind = None,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = None,
    engine: options.Engine = None,
    assignments: options.Assignments = None,
    tensorboard: options.TensorBoard = False,
) -> None:
    """Teach one network a sequence of tasks, protecting the earlier ones by EWC.

    Example: wann continual permuted-mnist --baseline --out runs/permuted
    """
    overrides = options.overrides(
        assignments,
        data,
        target=target,
        ignore=ignore,
        task=task,
        baseline=baseline,
        tensorboard=tensorboard,
        time_limit=time_limit,
        seed=seed,
        engine=engine,
    )
    settings = load_config(find_config(config), overrides)
    folder = Folder(out or unused_path(config.stem))
    _follow_learner(folder, lambda watch: continual_driver.start(settings, folder, watch))


def _follow_search(folder: Folder, run: Callable[["SearchProgress"], dict[str, Any]]) -> None:
    from search.cli.progress import SearchProgress, StatusBar  # Spares other commands Rich.

    with resumable(folder), StatusBar() as show:
        summary = run(SearchProgress(show, folder.path))
    print(printing.run_summary(summary, folder.path))
    _say_if_unfinished(summary, folder)
    for key in summary["limits_met"]:
        print(_advice(key, summary, folder))


def _advice(key: str, summary: dict[str, Any], folder: Folder) -> str:
    if key == "run.time_limit":
        return "It was still gaining. A larger --time-limit lets it finish in one go."
    if key == "run.budget":
        return f"It was still gaining when its budget was spent. {how_to_go_on(folder)}"
    if key == "run.generations":
        more = f"--generations {2 * summary['generations']}"
        return f"It was still gaining in its last generation. {how_to_go_on(folder)} {more}"
    size = summary["max_bytes"] if key.endswith("bytes") else summary["champion"]["connections"]
    more = f"--set {key}={2 * size}"
    return f"The champion is at the limit on size, and a larger one may do better. Try {more}"


def _follow_learner(
    folder: Folder, run: Callable[[continual_driver.Watcher], dict[str, Any]]
) -> None:
    from search.cli.progress import StatusBar

    with resumable(folder), StatusBar() as watch:
        summary = run(watch)
    print(printing.continual_summary(summary, folder.path))
    _say_if_unfinished(summary, folder)
    if summary["failure"]:
        print(
            f"error: the learner {summary['failure_reason']}. Earlier tasks are kept."
            f" {how_to_go_on(folder)} --set continual.lr={summary['continual']['lr'] / 10:g}",
            file=sys.stderr,
        )
        raise typer.Exit(1)


def _say_if_unfinished(summary: dict[str, Any], folder: Folder) -> None:
    if not summary["finished"]:
        print(f"The time limit was reached. {how_to_go_on(folder)}")
