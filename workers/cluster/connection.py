"""Using the caller's Ray, joining a cluster, or starting a Ray that stays on this machine."""

import atexit
import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from wann.errors import InputError
from workers.cluster.scratch import scratch_folder

_EMBEDDED_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes the node's address 127.0.0.1.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or each worker builds an environment under `uv run`.
    "RAY_NUM_THREADS_ENV_VARS": "OMP_NUM_THREADS,NUMBA_NUM_THREADS",
}
_EMBEDDED = "wann_embedded"
"""A resource that marks the Ray as one that `start_ray` started."""
_SECONDS_TO_CONNECT = 5

_scratch = ExitStack()
_holders: set[object] = set()
"""The pools and clients that share a connection which one of them made."""


def start_ray(address: str | None = None) -> bool:
    """Make sure that Ray is running, and say whether this call started or joined it.

    A Ray that the caller has initialised, or names here or in $RAY_ADDRESS, is used as it is.
    Otherwise, or for "local", an embedded one starts on the cores that this process may use.
    """
    import ray

    if ray.is_initialized():
        return False
    address = named_address(address)
    with _away_from_namesakes():
        if address:
            _join(address)
        else:
            _start_embedded()
    return True


def named_address(address: str | None) -> str | None:
    """None stands for an embedded Ray."""
    address = (address or os.environ.get("RAY_ADDRESS", "")).strip()
    return None if address in ("", "local") else address


def hold(holder: object, address: str | None) -> None:
    """Start Ray, and unless it is the caller's own, stop it when its last holder lets go."""
    if start_ray(address) or _holders:
        _holders.add(holder)


def release(holder: object) -> None:
    if _holders == {holder}:
        _stop()
    _holders.discard(holder)


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes started in here listen only on loopback, and contact nothing else."""
    with (
        patch.dict(os.environ, _EMBEDDED_ENVIRONMENT),
        # Ray reads these two on import, which in a user's script comes before this call.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # The API server asks cloud metadata addresses where it runs, even with statistics off.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def is_embedded() -> bool:
    return total(_EMBEDDED) > 0


def resources_by_node() -> list[dict[str, float]]:
    import ray

    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return [node["Resources"] for node in nodes if node["Alive"]]


def actor_on_this_node(cls: type, group: str, **options: Any) -> Any:
    """For an async class, ready for `remote`. Calls in the group `group` never queue."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options |= {"concurrency_groups": {group: 1}, "scheduling_strategy": here}
    options |= {"num_cpus": 0, "enable_task_events": False}
    return ray.remote(**options)(cls)


def total(resource: str) -> float:
    return sum(resources.get(resource, 0.0) for resources in resources_by_node())


def is_a_loss(error: BaseException | None) -> bool:
    """Whether a call failed with its worker or node, and not through the code that it ran."""
    from ray import exceptions

    losses = (
        exceptions.RayActorError,
        exceptions.WorkerCrashedError,
        exceptions.NodeDiedError,
        exceptions.ObjectLostError,
        exceptions.OutOfMemoryError,
    )
    return isinstance(error, losses) and not isinstance(error, exceptions.RayTaskError)


def require_gpu(is_counted: bool) -> None:
    """Ray would wait for one for ever. But a stated demand makes an autoscaler add them."""
    if total("GPU") or (is_counted and not is_embedded()):
        return
    advice = "" if is_embedded() else ". If it adds them on demand, give the number of workers"
    raise InputError(f"use_cuda or gpus_per_worker is set, but Ray has no GPU{advice}")


def _start_embedded() -> None:
    import ray
    from joblib import cpu_count  # Heeds both CPU affinity and container quotas.

    _scratch.close()  # Of an earlier Ray that the caller has shut down.
    # In a folder that the user has named for Ray, its logs stay.
    folder = None if os.environ.get("RAY_TMPDIR") else _scratch.enter_context(scratch_folder())
    atexit.unregister(_stop)
    atexit.register(_stop)
    try:
        with loopback_only():
            ray.init(
                address="local",
                num_cpus=cpu_count(),
                include_dashboard=False,
                # Looking for TPUs also goes to a metadata address.
                resources={"TPU": 0, _EMBEDDED: 1},
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
    except (OSError, UnicodeError) as error:
        raise InputError(f"Ray cannot start in {folder or '$RAY_TMPDIR'}: {error}") from None


def _stop() -> None:
    import ray

    ray.shutdown()
    _scratch.close()


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    if address != "auto":
        if "://" in address or not host or not port.isdecimal() or int(port) > 65535:
            raise InputError(
                f"a Ray address is HOST:PORT of the head node, 'auto' or 'local', not {address!r}"
            )
        try:  # Ray would try for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
        except OSError as error:
            raise InputError(
                f"no Ray answers at {address} ({error}); the address 'local' runs on this machine"
            ) from None
    try:
        with loopback_only() if host == "127.0.0.1" else nullcontext():
            ray.init(address=address, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"the Ray at {address} needs its token, in $RAY_AUTH_TOKEN or ~/.ray/auth_token"
        ) from None
    except (ConnectionError, RuntimeError) as error:
        raise InputError(f"cannot join the Ray at {address}: {error}") from None


def _away_from_namesakes() -> AbstractContextManager[None]:
    """Ray puts the current folder first on its workers' path, where it could hide our packages."""
    names = ("wann", "wann.py", "workers", "workers.py")
    ours = Path(sys.modules["workers"].__path__[0]).parent
    return chdir(ours) if any(Path(name).exists() for name in names) else nullcontext()
