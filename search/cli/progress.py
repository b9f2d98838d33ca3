"""A search's progress: a bar on a terminal, and a line now and then in a log."""

import math
import time
from collections.abc import Iterator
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
def search_progress(folder: Path) -> Iterator[Watcher]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    bar = Progress(
        BarColumn(bar_width=None),
        TextColumn("{task.description}", markup=False),
        console=console,
        expand=True,
    )
    started, last_line = time.monotonic(), -math.inf
    task = bar.add_task("starting")
    is_first = True

    def watch(checkpoint: Checkpoint) -> None:
        nonlocal last_line, is_first
        done, total = checkpoint.search.generation, checkpoint.config.run.generations
        if is_first:
            is_first = False
            console.print(f"Searching on {checkpoint.config.data}, writing to {folder}")
            if console.is_terminal:
                bar.start()
        if not done:
            return
        now = time.monotonic()
        status = _status(checkpoint, now - started)
        bar.update(task, description=status, completed=done, total=total)
        if not console.is_terminal and (now - last_line >= _SECONDS_BETWEEN_LINES or done == total):
            console.print(status)
            last_line = now

    try:
        yield watch
    finally:
        if bar.live.is_started:
            bar.stop()


def _status(checkpoint: Checkpoint, elapsed: float) -> str:
    run, champion = checkpoint.config.run, checkpoint.champion
    recent = checkpoint.history[-_RECENT_GENERATIONS:]
    seconds = sum(row.seconds for row in recent)
    left = (run.generations - recent[-1].generation) * seconds / len(recent)
    left = max(0, min(left, (run.time_limit or math.inf) - elapsed))
    parts = [f"gen {recent[-1].generation}/{run.generations}"]
    if champion is not None:
        accuracy = "" if champion.accuracy is None else f" ({champion.accuracy:.1%})"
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
