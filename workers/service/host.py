"""The background process that keeps an embedded Ray running for a service without a cluster.

It holds a lock for as long as it lives, and lives for as long as its address file exists.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from wann import InputError
from wann.files import write_atomically
from workers.cluster import connection

_POLL, _SECONDS_TO_STOP = 0.1, 60


def address_of(name: str) -> str | None:
    path = _file(name, "address")
    return path.read_text() if path.exists() and _is_running(name) else None


def start(name: str) -> str:
    """Gives the new Ray's address."""
    log = _file(name, "log")
    log.parent.mkdir(parents=True, exist_ok=True)
    if _is_running(name):
        raise InputError(f"the service '{name}' is already running")
    _file(name, "address").unlink(missing_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-c", f"import sys, {__name__} as host; host.main(sys.argv[1])", name],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env=os.environ | {"RAY_AUTH_MODE": "token"},
            start_new_session=True,
        )
    try:
        while not _file(name, "address").exists():
            if process.poll() is not None:
                raise InputError(f"Ray did not start for the service '{name}'; see {log}")
            time.sleep(_POLL)
    except KeyboardInterrupt:
        process.send_signal(signal.SIGINT)  # It has left the terminal's process group.
        raise
    return _file(name, "address").read_text()


def stop(name: str) -> None:
    from filelock import FileLock

    _file(name, "address").unlink(missing_ok=True)
    with FileLock(_file(name, "lock"), timeout=_SECONDS_TO_STOP):
        pass


def main(name: str) -> None:
    import ray
    from filelock import FileLock

    path = _file(name, "address")
    with FileLock(_file(name, "lock"), timeout=1):
        try:
            connection.start_ray("local")
            write_atomically(path, str(ray.get_runtime_context().gcs_address).encode())
            while path.exists():
                time.sleep(_POLL)
        finally:
            ray.shutdown()


def _is_running(name: str) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(_file(name, "lock"), blocking=False):
            return False
    except Timeout:
        return True


def _file(name: str, suffix: str) -> Path:
    # A home folder may be shared between machines, and a loopback address is not.
    return Path.home() / ".cache" / "wann" / "services" / socket.gethostname() / f"{name}.{suffix}"
