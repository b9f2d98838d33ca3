"""The commands that keep a run folder."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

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


@options.with_flags(
    *options.NEW_DATA,
    *options.TEACHER,
    *options.METRIC,
    "generations",
    "target_return",
    "time_limit",
    "seed",
    *options.POOL,
    "start_from",
    "tensorboard",
)
def search(
    config: Annotated[
        Path | None,
        Argument(help="A YAML file, or a shipped config's name. By default the data decides."),
    ] = None,
    out: options.OutFolder = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Evolve networks, and keep the run in a folder.

    Example: wann search --data wine.csv --target cultivar --out runs/wine

    Example: wann search mnist-guided --generations 200 --out runs/mnist
    """
    started = time.monotonic()
    path, settings, loaded = config_and_task(config, overrides)
    folder = RunFolder(out or unused_path(path.stem))
    _follow_search(
        folder, lambda watch: driver.start(settings, folder, watch, loaded, started, watch.announce)
    )


@options.with_flags("generations", "target_return", "time_limit", "workers", "address")
def resume(
    directory: Annotated[Path, Argument(metavar="DIR", help="The run's or the sweep's folder.")],
    *,
    overrides: options.Overrides,
) -> None:
    """Go on from a run's checkpoint, exactly as if it had never stopped.

    Example: wann resume runs/mnist --generations 200
    """
    folder = RunFolder(directory)
    if folder.holds_sweep():
        sweep.follow(directory, lambda watch: sweep_driver.resume(directory, overrides, watch))
    elif folder.holds_learner():
        if "run.generations" in overrides:
            raise InputError("a continual run has no generations; use --set tasks.num_tasks=N")
        _follow_learner(folder, lambda watch: continual_driver.resume(folder, overrides, watch))
    else:
        _follow_search(
            folder, lambda watch: driver.resume(folder, overrides, watch, watch.announce)
        )


@options.with_flags(
    "baseline", "bounds", *options.NEW_DATA, "time_limit", "seed", "engine", "tensorboard"
)
def continual(
    config: Annotated[Path, Argument(help="A YAML file, or a shipped config's name.")],
    out: options.OutFolder = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Teach one network a sequence of tasks, without going back to the earlier ones.

    Example: wann continual permuted-mnist --baseline --out runs/permuted
    """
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
    if key == "evolution.max_objective":
        return f"The champion is at {key}, and may do better with a higher one."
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
