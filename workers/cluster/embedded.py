"""A Ray that stays on this machine. Every private part of Ray that wann overrides is named here."""

import atexit
import functools
import logging
import os
import pkgutil
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wann.errors import InputError
from workers.cluster.scratch import scratch_folder

RESOURCE = "wann_embedded"
"""It marks the Ray as one that `start` started."""

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes the node's address 127.0.0.1.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or each worker builds an environment under `uv run`.
    "RAY_NUM_THREADS_ENV_VARS": "OMP_NUM_THREADS,NUMBA_NUM_THREADS",
}
_OVERRIDES: dict[tuple[str, str], object] = {
    # Ray reads these two on import, which in a user's script comes before this.
    ("ray._private.ray_constants", "ENABLE_RAY_CLUSTER"): False,
    ("ray._private.ray_constants", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"): False,
    # The API server asks cloud metadata addresses where it runs, even with statistics off.
    ("ray._private.node:Node", "start_api_server"): lambda *_, **__: None,
    # The autoscaler has no machines to add, and takes a second of CPU time to start.
    ("ray._private.node:Node", "start_monitor"): lambda _: None,
}
_until_stop = ExitStack()


def missing_overrides() -> list[str]:
    missing = []
    for owner, name in _OVERRIDES:
        try:
            getattr(pkgutil.resolve_name(owner), name)
        except (ImportError, AttributeError):
            missing.append(f"{owner}.{name}")
    return missing


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes started in here listen only on loopback, and contact nothing else."""
    import ray

    if missing := missing_overrides():
        raise InputError(
            f"Ray {ray.__version__} has no {missing[0]}, without which wann cannot keep it from"
            " contacting other machines. Install Ray 2.61, start a Ray yourself and give its"
            " --address, or use --workers 0"
        )
    with ExitStack() as undo:
        for name, text in _ENVIRONMENT.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = text
        for (path, name), value in _OVERRIDES.items():
            owner = pkgutil.resolve_name(path)
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def turn_token_on() -> None:
    """Until `stop`. Older releases have it off by default, and read the setting on import."""
    from ray import _raylet

    if "RAY_AUTH_MODE" not in os.environ and not _raylet.get_authentication_mode():  # type: ignore[attr-defined]
        read_settings = _raylet.Config.initialize  # type: ignore[attr-defined]
        _until_stop.callback(read_settings, "")
        _until_stop.callback(os.environ.pop, "RAY_AUTH_MODE", None)
        os.environ["RAY_AUTH_MODE"] = "token"
        read_settings("")


def _keep_token_private() -> None:
    """Ray 2.52 would write one that everybody can read, and may have done so already."""
    has_own = os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}
    if has_own or os.environ.get("RAY_AUTH_MODE", "token").lower() != "token":
        return
    path = Path.home() / ".ray" / "auth_token"
    with suppress(OSError):  # It exists already, or Ray will say why it cannot.
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(path, "x", opener=functools.partial(os.open, mode=0o600)) as file:
            file.write(secrets.token_hex(32))
    with suppress(OSError):
        path.chmod(0o600)


def start() -> None:
    import ray
    from joblib import cpu_count  # Heeds both CPU affinity and container quotas.

    _until_stop.close()  # Of an earlier Ray that the caller has shut down.
    # In a folder that the user has named for Ray, its logs stay.
    folder = None if os.environ.get("RAY_TMPDIR") else _until_stop.enter_context(scratch_folder())
    turn_token_on()
    _keep_token_private()
    atexit.unregister(stop)
    atexit.register(stop)
    try:
        with loopback_only():
            ray.init(
                address="local",
                num_cpus=cpu_count(),
                include_dashboard=False,
                # Looking for TPUs also goes to a metadata address.
                resources={"TPU": 0, RESOURCE: 1},
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
    except (OSError, UnicodeError) as error:
        raise InputError(f"Ray cannot start in {folder or '$RAY_TMPDIR'}: {error}") from None


def stop() -> None:
    """Also leaves a Ray that was only joined."""
    import ray

    ray.shutdown()
    _until_stop.close()
