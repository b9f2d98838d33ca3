"""The embedded Ray's temporary folder, which is its own and ends with it."""

import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Ray puts sockets 80 characters below it, and a socket's path has at most 103 on any system.
_LONGEST_PARENT, _PREFIX, _LOCK = 23, "wann-", "lock"


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """Those that killed processes have left are removed first."""
    from filelock import FileLock

    parent = _parent()
    for lock in parent.glob(f"{_PREFIX}*/{_LOCK}"):
        # One without a session may be so new that it is not locked yet.
        with contextlib.suppress(OSError), FileLock(lock, blocking=False):
            if (lock.parent / "session_latest").is_symlink():
                shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory("", _PREFIX, parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK), thread_local=False),
    ):
        yield folder


def _parent() -> Path:
    usual = tempfile.gettempdir()
    if os.name == "nt" or (usual.isascii() and len(usual) <= _LONGEST_PARENT):
        return Path(usual)
    logging.getLogger("wann").warning(
        "Ray needs a short, ASCII path for its temporary files, so they go to /tmp."
    )
    return Path("/tmp")
