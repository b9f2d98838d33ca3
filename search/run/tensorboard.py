"""A run's history as TensorBoard scalars, in its folder's `tensorboard/`."""

import importlib.util
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from wann import InputError


class Writer(Protocol):
    def __call__(self, rows: Iterable[Any], first_step: int) -> None:
        """Each row is anything that `dict` takes. Only its numbers are written."""


def require_installed() -> None:
    if not importlib.util.find_spec("tensorboard"):
        raise InputError("run.tensorboard needs a package: pip install tensorboard")


@contextmanager
def log(folder: Path, is_wanted: bool) -> Iterator[Writer]:
    """Starts afresh, since after a crash the old events run ahead of the checkpoint."""
    if not is_wanted:
        yield lambda rows, first_step: None
        return
    from torch.utils.tensorboard import SummaryWriter

    def write(rows: Iterable[Any], first_step: int) -> None:
        for step, row in enumerate(rows, first_step):
            for name, value in dict(row).items():
                if isinstance(value, int | float) and name != "generation":
                    writer.add_scalar(name, value, step)

    for old in folder.glob("tensorboard/events.out.tfevents.*"):
        old.unlink()
    writer: Any = SummaryWriter(folder / "tensorboard", flush_secs=5)
    with writer:
        yield write
