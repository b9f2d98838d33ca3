"""The files of a search."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from search.config.schema import LABELS, Config
from search.run.checkpoint import Checkpoint
from search.run.folder_base import BACKUP, CHECKPOINT, TEACHER_ROWS, Folder
from search.run.history import write_history
from search.strategies.objectives import title_of
from search.strategies.search import Found
from wann import InputError, Network
from wann.augmentation.labels import TeacherRows
from wann.errors import blaming
from wann.files import (
    Format,
    gained_optional_keys,
    read_arrays,
    read_json,
    rename,
    sealed_json,
    write_arrays,
    write_atomically,
)
from wann.functions.imports import without_imports


def _from_version_2(content: dict[str, Any]) -> dict[str, Any]:
    """It called an R² accuracy too, and quoted cells in the warnings that reports show."""
    history = [
        {key.replace("accuracy", "score"): value for key, value in row.items()}
        for row in content.get("history", ())
    ]
    warnings = [re.sub(r", such as '.*',", "", warning) for warning in content.get("warnings", ())]
    return content | {"history": history, "warnings": warnings}


_FORMAT = Format("wann.checkpoint", (gained_optional_keys, _from_version_2))
_TEACHER_ROWS = Format("wann.teacher_rows")


class RunFolder(Folder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.checkpoint = path / CHECKPOINT
        self.champion = path / "champion.json"
        self._written: dict[Path, Network] = {}

    def read_checkpoint(self) -> Checkpoint:
        """The newest that is whole. A damaged one is set aside."""
        try:
            return read_checkpoint(self.checkpoint)
        except InputError as damage:
            try:
                checkpoint = read_checkpoint(self.path / BACKUP)
            except InputError as second:
                raise InputError(f"{damage}. Nor does its backup help: {second}") from None
            logging.getLogger("wann").warning(
                "%s. Going on from %s, at generation %d.",
                *(damage, BACKUP, checkpoint.search.generation),
            )
        if self.checkpoint.exists():
            rename(self.checkpoint, self.path / "checkpoint.damaged.json")
        return checkpoint

    def write(self, checkpoint: Checkpoint) -> None:
        """The checkpoint goes first: after a crash, the rest is written again from it."""
        content = sealed_json(_FORMAT, checkpoint.model_dump())
        write_atomically(self.checkpoint, content)
        write_atomically(self.path / BACKUP, content)
        self.write_config(checkpoint.config)
        write_history(self.path / "history.h5", checkpoint.history, checkpoint.metric)
        self.write_champion(checkpoint)
        self.write_front(checkpoint.search.front, checkpoint)

    def write_champion(self, checkpoint: Checkpoint) -> None:
        if checkpoint.champion is not None:
            self._write_network(self.champion, checkpoint.champion.network, checkpoint)

    def write_teacher_rows(self, rows: TeacherRows, labels: Any) -> None:
        arrays = {key: array for key, array in rows._asdict().items() if array is not None}
        write_arrays(self.path / TEACHER_ROWS, _TEACHER_ROWS.stamp | arrays)
        if labels is not None:
            texts = labels.astype(str) if labels.dtype == object else labels
            write_arrays(self.path / LABELS, {"labels": texts})

    def read_teacher_rows(self, config: Config) -> TeacherRows | None:
        """None if the run needs none. Without the file, the teacher is asked again."""
        is_needed = config.teacher or (config.augmentation and config.augmentation.unlabelled)
        if not (is_needed and (path := self.path / TEACHER_ROWS).exists()):
            return None
        arrays = {key: array[()] for key, array in read_arrays(path).items()}
        with blaming(path):
            return TeacherRows(**_TEACHER_ROWS.content(arrays))

    def write_front(self, front: Sequence[Found], checkpoint: Checkpoint) -> None:
        (self.path / "front").mkdir(exist_ok=True)
        files = {self.path / front_file(found, checkpoint.config): found for found in front}
        for path, found in files.items():
            self._write_network(path, found.network, checkpoint)
        for path in self.path.glob(
            f"front/[-0-9]*-{title_of(checkpoint.config.evolution.objective)}.json"
        ):
            if path not in files:
                path.unlink()
                self._written.pop(path, None)

    def _write_network(self, path: Path, network: Network, checkpoint: Checkpoint) -> None:
        if self._written.get(path) is not network:
            checkpoint.for_saving(network).save(path)
            self._written[path] = network


def front_file(found: Found, config: Config) -> str:
    cost = int(found.cost) if found.cost % 1 == 0 else found.cost
    return f"front/{cost:05}-{title_of(config.evolution.objective)}.json"


def read_checkpoint(path: Path) -> Checkpoint:
    with blaming(path), without_imports():
        checkpoint = Checkpoint.model_validate(_FORMAT.content(read_json(path), is_sealed=True))
    if (data := checkpoint.config.data) and data.labels:
        return checkpoint.model_copy(
            update={"config": checkpoint.config.with_labels_in(path.parent)}
        )
    return checkpoint
