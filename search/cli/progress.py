"""Progress: a bar on a terminal, and a line now and then in a log."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from search.run.checkpoint import Checkpoint
from search.run.driver import Watcher

_SECONDS_BETWEEN_LINES = 10
_RECENT_GENERATIONS = 10


@contextmanager
def status_bar() -> Iterator[Callable[[float, str], None]]:
    """Gives a function that shows the share done, and a line of status."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    text = TextColumn("{task.description}", markup=False)
    bar = Progress(BarColumn(bar_width=None), text, console=console, expand=True)
    task, last_line = bar.add_task("", total=1), -math.inf

    def show(done: float, status: str) -> None:
        nonlocal last_line
        if console.is_terminal:
            bar.update(task, description=status, completed=done)
            bar.start()
        elif done >= 1 or time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            console.print(status)
            last_line = time.monotonic()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def search_progress(folder: Path) -> Iterator[Watcher]:
    started, is_first = time.monotonic(), True

    def watch(checkpoint: Checkpoint) -> None:
        nonlocal is_first
        if is_first:
            print(
                f"Searching on {checkpoint.config.describe_task()}, writing to {folder}",
                file=sys.stderr,
            )
            for line in checkpoint.about_data():
                print(line, file=sys.stderr)
            is_first = False
        if checkpoint.history:
            done = checkpoint.search.generation / checkpoint.config.run.generations
            show(done, _status(checkpoint, time.monotonic() - started))

    with status_bar() as show:
        yield watch


def _status(checkpoint: Checkpoint, elapsed: float) -> str:
    run, champion = checkpoint.config.run, checkpoint.champion
    recent = checkpoint.history[-_RECENT_GENERATIONS:]
    seconds = sum(row.seconds for row in recent)
    left = (run.generations - recent[-1].generation) * seconds / len(recent)
    left = max(0, min(left, (run.time_limit or math.inf) - elapsed))
    parts = [f"gen {recent[-1].generation}/{run.generations}"]
    if champion is not None:
        accuracy = "" if champion.accuracy is None else f" ({champion.accuracy:.1%})"
        if checkpoint.preprocessing and checkpoint.preprocessing.classes is None:
            accuracy = f" (R² {champion.accuracy:.3f})"
        parts += [
            f"best {champion.reward:.4g}{accuracy}",
            f"size {champion.network.num_connections}",
        ]
    parts += [
        f"{sum(row.networks for row in recent) / seconds:,.0f} nets/s",
        f"{timedelta(seconds=round(left))} left",
    ]
    if failures := recent[-1].failures:
        parts.append(f"{failures} failed")
    return "  ".join(parts)
