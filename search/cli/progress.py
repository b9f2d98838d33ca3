"""Progress: a bar on a terminal, and a line now and then in a log."""

import math
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from search.run.checkpoint import Checkpoint

_SECONDS_BETWEEN_LINES = 10
_RECENT_GENERATIONS = 10


class StatusBar:
    """On a terminal its clock runs, and in a log a status is repeated, so no wait is silent."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        columns = BarColumn(bar_width=None), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, TimeElapsedColumn(), console=self._console, expand=True)
        self._task, self._status = self._bar.add_task("", total=1), ""
        self._began = self._last_line = time.monotonic()
        self._has_printed, self._closed = False, threading.Event()

    def __enter__(self) -> Self:
        if not self._console.is_terminal:
            threading.Thread(target=self._repeat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if self._bar.live.is_started:
            self._bar.stop()

    def __call__(self, done: float, status: str, is_news: bool = True) -> None:
        """Show the share done, and a line of status. A log gets it at once only if it is news."""
        self._status = status
        if self._console.is_terminal:
            # A finished bar would stop its clock.
            self._bar.update(self._task, description=status, completed=min(done, 0.9999))
            self._bar.start()
        elif is_news and (done >= 1 or not self._has_printed):
            self._print(status)

    def _repeat(self) -> None:
        while not self._closed.wait(1):
            if self._status and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
                elapsed = timedelta(seconds=round(time.monotonic() - self._began))
                self._print(f"{self._status}  (at {elapsed})")

    def _print(self, line: str) -> None:
        self._console.print(line)
        self._last_line, self._has_printed = time.monotonic(), True


class SearchProgress:
    def __init__(self, show: StatusBar, folder: Path) -> None:
        self._show, self._folder, self._started = show, folder, time.monotonic()
        self._done, self._status = 0.0, ""
        self._work, self._rows_counted = 0.0, 0

    def __call__(self, checkpoint: Checkpoint) -> None:
        config = checkpoint.config
        if not self._status:
            lines = f"Searching on {config.describe_task()}, writing to {self._folder}"
            print(lines, *checkpoint.about_data(), sep="\n", file=sys.stderr)
        self._status = "gen 0" + f"/{config.run.generations}" * (not config.run.is_open_ended)
        if checkpoint.history:
            self._done = checkpoint.search.generation / config.run.generations
            elapsed = time.monotonic() - self._started
            self._work += sum(row.work for row in checkpoint.history[self._rows_counted :])
            self._rows_counted = len(checkpoint.history)
            of_time = elapsed / (config.run.time_limit or math.inf)
            of_budget = self._work / (config.run.budget or math.inf)
            self._done = max(self._done, min(0.99, max(of_time, of_budget)))
            self._status = _status(checkpoint, elapsed, self._work)
        self._show(self._done, self._status, is_news=bool(checkpoint.history))

    def announce(self, work: str) -> None:
        self._show(self._done, work, is_news=False)


def _status(checkpoint: Checkpoint, elapsed: float, work: float) -> str:
    run, champion = checkpoint.config.run, checkpoint.champion
    recent = checkpoint.history[-_RECENT_GENERATIONS:]
    seconds = sum(row.seconds for row in recent)
    left = (run.generations - recent[-1].generation) * seconds / len(recent)
    if run.budget and (recent_work := sum(row.work for row in recent)):
        left = min(left, (run.budget - work) * seconds / recent_work)
    left = max(0, min(left, (run.time_limit or math.inf) - elapsed))
    parts = [f"gen {recent[-1].generation}" + f"/{run.generations}" * (not run.is_open_ended)]
    if champion is not None:
        accuracy = "" if champion.score is None else f" ({champion.score:.1%})"
        if checkpoint.metric == "r2" and champion.score is not None:
            accuracy = f" (R² {champion.score:.3f})"
        parts += [
            f"best {champion.reward:.4g}{accuracy}",
            f"size {champion.network.num_connections}",
        ]
    parts += [
        f"{sum(row.networks for row in recent) / seconds:,.0f} nets/s",
        "at most " * bool(run.patience or run.target_return is not None)
        + f"{timedelta(seconds=round(left))} left",
    ]
    if failures := recent[-1].failures:
        parts.append(f"{failures} failed")
    return "  ".join(parts)
