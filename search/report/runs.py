"""A run folder as a report sees it. Nothing is locked or written, so the run may be going on."""

import contextlib
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from search.config.reading import load_config, to_yaml
from search.config.schema import Config
from search.continual.metrics import Metrics
from search.report.blocks import Section, Text
from search.run.checkpoint import Checkpoint
from search.run.folder import RunFolder, read_checkpoint
from search.run.folder_base import BACKUP, CHECKPOINT, METRICS, SUMMARY_FORMAT, Folder
from wann import InputError, Network
from wann.errors import blaming
from wann.files import read_json, short_path
from wann.tasks.task import Task


@dataclass(frozen=True)
class _ReportedRun:
    name: str
    config: Config
    summary: dict[str, Any] | None
    """None while it is going on, and after an interruption."""

    @property
    def state(self) -> str:
        if self.summary is None:
            return "running or interrupted"
        if self.summary.get("failure"):
            return f"diverged in task {self.summary['failure']}"
        return "finished" if self.summary["finished"] else "stopped early"

    def settings(self) -> Section:
        changes = [
            Text("After {after}, {setting} went from {old} to {new}.".format(**change))
            for change in (self.summary or {}).get("changes", [])
        ]
        return Section(
            "Settings", [*changes, Text(to_yaml(self.config.shareable()).decode(), is_code=True)]
        )


class Champion(NamedTuple):
    network: Network
    generation: int


@dataclass(frozen=True)
class SearchRun(_ReportedRun):
    checkpoint: Checkpoint
    task: Task | None
    champion: Champion | None

    @property
    def metric(self) -> str:
        if self.config.fitness:
            return "reward"
        if self.config.given:
            return self.config.given.metric
        if self.config.environment:
            return "return"
        return self.checkpoint.metric

    @property
    def front_metric(self) -> str:
        """The user's, or AUC if a class is rare, once the run has stopped."""
        chosen = (self.summary or {}).get("front_metric", "accuracy")
        return self.metric if chosen in ("accuracy", "r2") else str(chosen)

    @property
    def measures(self) -> dict[str, Any] | None:
        """The champion's, once the run has stopped and if there was time for them."""
        champion = self.summary and self.summary["champion"]
        return champion if champion and "metric" in champion else None

    def column(self, name: str) -> list[Any]:
        return [getattr(row, name) for row in self.checkpoint.history]


@dataclass(frozen=True)
class ContinualRun(_ReportedRun):
    metrics: Metrics
    baseline: Metrics | None


def read_run(path: Path, task: Task | None = None) -> SearchRun | ContinualRun:
    folder = Folder(path)
    folder.require_run()
    name, summary = _name_of(path), None
    if folder.summary.exists():
        with blaming(folder.summary):
            summary = SUMMARY_FORMAT.content(read_json(folder.summary))
    if folder.holds_learner():
        baseline = _metrics(path / "baseline") if (path / "baseline").is_dir() else None
        return ContinualRun(name, load_config(folder.config), summary, _metrics(path), baseline)
    try:
        checkpoint = read_checkpoint(path / CHECKPOINT)
    except InputError:
        checkpoint = read_checkpoint(path / BACKUP)
    champion = _champion(RunFolder(path).champion, checkpoint, summary)
    return SearchRun(name, checkpoint.config, summary, checkpoint, task, champion)


def _champion(file: Path, checkpoint: Checkpoint, summary: Any) -> Champion | None:
    """The end of a run may save a network of the front, while the checkpoint keeps its own."""
    if summary and summary["champion"] and file.exists():
        return Champion(Network.load(file), summary["champion"]["generation"])
    own = checkpoint.champion
    return Champion(checkpoint.for_saving(own.network), own.generation) if own else None


def _name_of(path: Path) -> str:
    """Outside the current folder, enough to tell the runs of two sweeps apart."""
    short = short_path(path)
    return short if Path(short).exists() else "/".join(path.resolve().parts[1:][-2:])


def _metrics(path: Path) -> Metrics:
    copies = [path / name for name in METRICS if (path / name).exists()]
    for copy in copies[:-1]:
        with contextlib.suppress(InputError):
            return Metrics.load(copy)
    return Metrics.load(copies[-1]) if copies else Metrics()


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))
