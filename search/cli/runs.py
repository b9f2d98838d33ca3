"""The commands that run a search."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from search.cli import options, printing
from search.config.reading import DEFAULT, load_config
from search.run import driver
from search.run.folder import RunFolder

_INTERRUPTED = 130


def search(
    config: Annotated[
        Path | None, Argument(help="A YAML file. By default, the digits search.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder. By default one under runs/.")
    ] = None,
    data: options.Data = None,
    generations: options.Generations = None,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    engine: options.Engine = None,
    assignments: options.Assignments = None,
) -> None:
    """Evolve networks, and keep the run in a folder.

    Example: wann search configs/mnist-backprop.yaml --generations 100 --out runs/mnist
    """
    overrides = options.overrides(
        assignments,
        data=data,
        generations=generations,
        time_limit=time_limit,
        seed=seed,
        workers=workers,
        engine=engine,
    )
    path = config or DEFAULT
    settings = load_config(path, overrides)
    folder = RunFolder(out or options.unused_path(path.stem))
    _follow(folder, lambda watch: driver.start(settings, folder, watch))


def resume(
    directory: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    generations: options.Generations = None,
    time_limit: options.TimeLimit = None,
    workers: options.Workers = None,
    assignments: options.Assignments = None,
) -> None:
    """Go on from a run's checkpoint, exactly as if it had never stopped.

    Example: wann resume runs/mnist --generations 200
    """
    overrides = options.overrides(
        assignments, generations=generations, time_limit=time_limit, workers=workers
    )
    folder = RunFolder(directory)
    _follow(folder, lambda watch: driver.resume(folder, overrides, watch))


def _follow(folder: RunFolder, run: Callable[[driver.Watcher], dict[str, Any]]) -> None:
    from search.cli.progress import search_progress  # Keeps Rich out of the other commands.

    how_to_go_on = f"Go on with: wann resume {shlex.quote(str(folder.path))}"
    try:
        with search_progress(folder.path) as watch:
            summary = run(watch)
    except KeyboardInterrupt:
        saved = folder.checkpoint.exists()
        note = f"The checkpoint is saved. {how_to_go_on}" if saved else "Nothing was written."
        print(f"Interrupted. {note}", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    print(printing.run_summary(summary, folder.path))
    if not summary["finished"]:
        print(f"The time limit was reached. {how_to_go_on}")
