"""The files of a run."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from search.config.reading import to_yaml
from search.run.checkpoint import Checkpoint, Generation
from search.search import Found
from wann import InputError, Network
from wann.errors import blaming
from wann.files import read_json, without_stamp, write_atomically, write_json

_CHECKPOINT, _HISTORY, _SUMMARY, _VERSION = "wann.checkpoint", "wann.history", "wann.summary", 1
_LOCK = ".lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.checkpoint = path / "checkpoint.json"
        self.champion = path / "champion.json"
        self.summary = path / "summary.json"
        self._written: dict[Path, Network] = {}

    def require_unused(self) -> None:
        if self.checkpoint.exists():
            raise InputError(
                f"{self.path} already holds a run. Continue it with `wann resume`, or choose"
                " another --out"
            )
        if self.path.exists() and (
            not self.path.is_dir() or any(not _is_ours(entry) for entry in self.path.iterdir())
        ):
            raise InputError(f"{self.path} exists and is not an empty folder; choose another --out")

    def require_run(self) -> None:
        if not self.checkpoint.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.checkpoint.name}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only driver. The system frees the lock however this process ends."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"another wann process is running in {self.path}") from None
        with lock:
            for left_by_a_crash in self.path.rglob(".*.tmp"):
                left_by_a_crash.unlink()
            yield

    def read_checkpoint(self) -> Checkpoint:
        with blaming(self.checkpoint):
            content = without_stamp(read_json(self.checkpoint), _CHECKPOINT, _VERSION)
            return Checkpoint.model_validate(content)

    def write(self, checkpoint: Checkpoint) -> None:
        """The checkpoint goes first: after a crash, the rest is written again from it."""
        write_json(self.checkpoint, _CHECKPOINT, _VERSION, checkpoint.model_dump())
        write_atomically(self.config, to_yaml(checkpoint.config))
        write_atomically(self.path / "history.h5", _history_file(checkpoint.history))
        if checkpoint.champion is not None:
            self._write_network(self.champion, checkpoint.champion, checkpoint)
        self.write_front(checkpoint.search.front, checkpoint)

    def write_front(self, front: Sequence[Found], checkpoint: Checkpoint) -> None:
        (self.path / "front").mkdir(exist_ok=True)
        files = {self.path / front_file(found.network): found for found in front}
        for path, found in files.items():
            self._write_network(path, found, checkpoint)
        for path in self.path.glob("front/[0-9]*-connections.json"):
            if path not in files:
                path.unlink()
                self._written.pop(path, None)

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_json(self.summary, _SUMMARY, _VERSION, summary, indent=2)

    def _write_network(self, path: Path, found: Found, checkpoint: Checkpoint) -> None:
        if self._written.get(path) is not found.network:
            origin = {"generation": found.generation, "engine": checkpoint.engine}
            found.network.with_metadata(checkpoint.config.provenance() | origin).save(path)
            self._written[path] = found.network


def front_file(network: Network) -> str:
    return f"front/{network.num_connections:05d}-connections.json"


def _is_ours(entry: Path) -> bool:
    """What a driver that died before its first checkpoint leaves behind."""
    return entry.name == _LOCK or entry.match(".checkpoint.json.*.tmp")


def _history_file(history: Sequence[Generation]) -> bytes:
    """Built in memory and renamed into place, so that neither a kill nor a reader harms it."""
    import h5py

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.attrs.update(format=_HISTORY, version=_VERSION)
        for name, field in Generation.model_fields.items():
            kind = np.int64 if field.annotation is int else np.float64  # None becomes NaN.
            file[name] = np.array([getattr(row, name) for row in history], kind)
    return content.getvalue()
