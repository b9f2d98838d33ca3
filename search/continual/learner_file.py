"""A learner that `wann learn` teaches one file after another, and the copies that keep it safe."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from search.run.interruption import terminate_as_interrupt, uninterrupted
from wann import InputError, Learner
from wann.files import require_writable, write_atomically
from wann.hdf5 import DamagedError


def copy_of(path: Path, kind: str) -> Path:
    return path.with_suffix(f".{kind}.h5")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Of two commands at once, the later to end would undo the other."""
    from filelock import FileLock, Timeout

    if path.suffix.lower() != ".h5":
        raise InputError(f"a learner's name ends in .h5, and {path} does not")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write {path.name} in")
    require_writable(path)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another command is teaching {path}") from None
    with lock, terminate_as_interrupt():
        yield


def read(path: Path) -> tuple[Learner, Path]:
    """From its backup, if it is damaged. Also the file that was read."""
    try:
        return Learner.load(path), path
    except DamagedError as damage:
        if not (path.exists() and (backup := copy_of(path, "backup")).exists()):
            raise
        learner = Learner.load(backup)
        logging.getLogger("wann").warning("%s. Going on from %s.", damage, backup)
        return learner, backup


def write(path: Path, learner: Learner, before: Path | None) -> None:
    """What it was `before` is kept as the previous one. A kill at any point leaves it whole."""
    backup = copy_of(path, "backup")
    with uninterrupted():
        if before == backup:
            write_atomically(copy_of(path, "damaged"), path.read_bytes())
        if (old := before or backup).exists():
            write_atomically(copy_of(path, "previous"), old.read_bytes())
        learner.save(path)


def back_up(path: Path) -> None:
    """Even if nothing was learnt, as the last command may have been killed just before this."""
    write_atomically(copy_of(path, "backup"), path.read_bytes())
