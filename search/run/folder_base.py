"""What the folders of searches and of continual runs have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from search.config.reading import load_config, to_yaml
from search.config.schema import LABELS, Config
from wann import InputError
from wann.files import Format, write_atomically, write_json

CHECKPOINT, BACKUP, SWEEP = "checkpoint.json", "checkpoint.backup.json", "sweep.json"
LEARNER, METRICS = ("learner.h5", "learner.backup.h5"), ("metrics.h5", "metrics.backup.h5")
TEACHER_ROWS, _LOCK = "teacher.npz", ".lock"


def _from_version_1(summary: dict[str, Any]) -> dict[str, Any]:
    """It called a regression's R² accuracy."""
    champion = summary.get("champion") or {}
    if champion.get("metric") == "r2":
        for figures in champion, *summary["front"], *champion.get("splits", {}).values():
            for key in [key for key in figures if key.endswith("accuracy")]:
                figures[key.replace("accuracy", "r2")] = figures.pop(key)
    return summary | {"front_metric": "r2" if champion.get("metric") == "r2" else "accuracy"}


SUMMARY_FORMAT = Format("wann.summary", (_from_version_1,))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.summary = path / "summary.json"

    def holds_run(self) -> bool:
        return self._holds(CHECKPOINT, BACKUP) or self.holds_learner()

    def holds_sweep(self) -> bool:
        return self._holds(SWEEP)

    def holds_learner(self) -> bool:
        return self._holds(*LEARNER, *METRICS) and not self._holds(CHECKPOINT, BACKUP)

    def _holds(self, *names: str) -> bool:
        return any((self.path / name).is_file() for name in names)

    def require_unused(self) -> None:
        if self.holds_run() or self.holds_sweep():
            raise InputError(
                f"{self.path} already holds a run. Continue it with `wann resume`, or choose"
                " another --out"
            )
        if self.path.exists() and (
            not self.path.is_dir() or not all(map(_is_left_by_a_crash, self.path.iterdir()))
        ):
            raise InputError(f"{self.path} exists and is not an empty folder; choose another --out")

    def require_run(self) -> None:
        if not self.holds_run():
            raise InputError(
                f"{self.path} is not a run folder: it has no {CHECKPOINT} or {LEARNER[0]}"
            )

    @contextmanager
    def locked(self, is_nested: bool = False) -> Iterator[None]:
        """Be the only writer. The system frees the lock however this process ends.

        In a folder that `is_nested`, those inside it have locks of their own.
        """
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"another wann process is running in {self.path}") from None
        with lock:
            for half_written in self.path.glob(f"{'' if is_nested else '**/'}.*.[0-9]*.tmp"):
                half_written.unlink()
            yield

    def read_config(self, saved: Config | None, overrides: dict[str, Any]) -> Config:
        """With the user's edits to the file. If it is gone, the run's own copy takes its place."""
        if saved and not self.config.exists():
            self.write_config(saved)
        config = load_config(self.config, overrides)
        return config.with_labels_in(self.path) if config.data and config.data.labels else config

    def write_config(self, config: Config) -> None:
        write_atomically(self.config, to_yaml(config.sections()))

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_json(self.summary, SUMMARY_FORMAT, summary, indent=2)


def _is_left_by_a_crash(entry: Path) -> bool:
    return (entry.name in (_LOCK, TEACHER_ROWS, LABELS) and (entry.parent / _LOCK).exists()) or any(
        entry.match(f".{name}.*.tmp")
        for name in (CHECKPOINT, LEARNER[0], SWEEP, TEACHER_ROWS, LABELS)
    )
