"""The files of a search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from search.run.checkpoint import Checkpoint, Generation
from search.run.folder_base import CHECKPOINT, Folder
from search.search import Found
from wann import Network, hdf5
from wann.errors import blaming
from wann.files import read_json, without_stamp, write_json

_CHECKPOINT, _HISTORY, _VERSION = "wann.checkpoint", "wann.history", 1


class RunFolder(Folder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.checkpoint = path / CHECKPOINT
        self.champion = path / "champion.json"
        self._written: dict[Path, Network] = {}

    def read_checkpoint(self) -> Checkpoint:
        with blaming(self.checkpoint):
            content = without_stamp(read_json(self.checkpoint), _CHECKPOINT, _VERSION)
            return Checkpoint.model_validate(content)

    def write(self, checkpoint: Checkpoint) -> None:
        """The checkpoint goes first: after a crash, the rest is written again from it."""
        write_json(self.checkpoint, _CHECKPOINT, _VERSION, checkpoint.model_dump())
        self.write_config(checkpoint.config)
        _write_history(self.path / "history.h5", checkpoint.history)
        if checkpoint.champion is not None:
            self._write_network(self.champion, checkpoint.champion.network)
        self.write_front(checkpoint.search.front)

    def write_front(self, front: Sequence[Found]) -> None:
        (self.path / "front").mkdir(exist_ok=True)
        files = {self.path / front_file(found.network): found for found in front}
        for path, found in files.items():
            self._write_network(path, found.network)
        for path in self.path.glob("front/[0-9]*-connections.json"):
            if path not in files:
                path.unlink()
                self._written.pop(path, None)

    def _write_network(self, path: Path, network: Network) -> None:
        if self._written.get(path) is not network:
            network.save(path)
            self._written[path] = network


def front_file(network: Network) -> str:
    return f"front/{network.num_connections:05d}-connections.json"


def _write_history(path: Path, history: Sequence[Generation]) -> None:
    with hdf5.writing(path, _HISTORY, _VERSION) as file:
        for name, field in Generation.model_fields.items():
            kind = np.int64 if field.annotation is int else np.float64  # None becomes NaN.
            file[name] = np.array([getattr(row, name) for row in history], kind)
