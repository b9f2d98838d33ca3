"""Joining the caller's Ray, or starting one that stays on this machine."""

import logging
import os
import sys
from contextlib import AbstractContextManager, chdir, nullcontext
from pathlib import Path
from unittest.mock import patch

from wann.errors import InputError

_EMBEDDED_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes the node's address 127.0.0.1.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or each worker builds an environment under `uv run`.
    "RAY_NUM_THREADS_ENV_VARS": "OMP_NUM_THREADS,NUMBA_NUM_THREADS",
}
_EMBEDDED = "wann_embedded"
"""A resource that marks the Ray as one that `start_ray` started."""


def start_ray() -> bool:
    """Make sure that Ray is running, and say whether this call started or joined it.

    A Ray that the caller has initialised, or names in $RAY_ADDRESS, is used as it is. Otherwise
    an embedded one starts on the cores that this process may use, and talks only on loopback.
    """
    import ray

    if ray.is_initialized():
        return False
    if os.environ.get("RAY_ADDRESS", "local") not in ("", "local"):
        ray.init()
        return True

    from joblib import cpu_count  # Heeds both CPU affinity and container quotas.

    with (
        patch.dict(os.environ, _EMBEDDED_ENVIRONMENT),
        # Ray reads these two on import, which in a user's script comes before this call.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # The API server asks cloud metadata addresses where it runs, even with statistics off.
        patch("ray._private.node.Node.start_api_server"),
        _away_from_namesakes(),
    ):
        ray.init(
            address="local",
            num_cpus=cpu_count(),
            include_dashboard=False,
            # Looking for TPUs also goes to a metadata address.
            resources={"TPU": 0, _EMBEDDED: 1},
            logging_level=logging.ERROR,
        )
    return True


def is_embedded() -> bool:
    return total(_EMBEDDED) > 0


def total(resource: str) -> float:
    import ray

    return float(ray.cluster_resources().get(resource, 0))


def require_gpu() -> None:
    """Ray would wait for one for ever."""
    if not total("GPU"):
        raise InputError("use_cuda is set, but Ray has no GPU")


def _away_from_namesakes() -> AbstractContextManager[None]:
    """Ray puts the current folder first on its workers' path, where it could hide our packages."""
    names = ("wann", "wann.py", "workers", "workers.py")
    ours = Path(sys.modules["workers"].__path__[0]).parent
    return chdir(ours) if any(Path(name).exists() for name in names) else nullcontext()
