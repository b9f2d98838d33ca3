"""Using the caller's Ray, joining a cluster, or starting a Ray that stays on this machine."""

import logging
import os
import socket
import sys
from contextlib import AbstractContextManager, chdir, nullcontext
from pathlib import Path
from typing import Any

from wann.errors import InputError
from workers.cluster import embedded

_SECONDS_TO_CONNECT = 5
_NEEDS_TOKEN = "needs its token, in $RAY_AUTH_TOKEN or ~/.ray/auth_token"
_NO_RAY_CLIENT = (
    "a ray:// connection cannot carry a pool, which must be on one of the cluster's nodes. Run it"
    " there with: ray job submit --address http://HEAD:8265 -- wann search CONFIG --address auto"
)

_holders: set[object] = set()
"""The pools and clients that share a connection which one of them made."""


def start_ray(address: str | None = None) -> bool:
    """Make sure that Ray is running, and say whether this call started or joined it.

    Call it before `ray.put`, which would otherwise start Ray with its defaults. A Ray that you have
    initialised is used as it is.

    Args:
        address: a cluster to join, by default $RAY_ADDRESS. Without one, or for "local", an
            embedded Ray starts on the cores that this process may use.

    >>> import ray, workers
    >>> started = workers.start_ray()
    >>> ray.get(ray.put("shared"))
    'shared'
    """
    import ray

    if ray.is_initialized():
        if ray.util.client.ray.is_connected():  # type: ignore[no-untyped-call]
            raise InputError(_NO_RAY_CLIENT)
        return False
    address = named_address(address)
    with _away_from_namesakes():
        if address:
            _join(address)
        else:
            embedded.start()
    return True


def named_address(address: str | None) -> str | None:
    """None stands for an embedded Ray."""
    address = (address or os.environ.get("RAY_ADDRESS", "")).strip()
    return None if address in ("", "local") else address


def would_embed(address: str | None) -> bool:
    """Whether a pool would start a Ray of its own. Asking does not import Ray."""
    ray = sys.modules.get("ray")
    return named_address(address) is None and not (ray and ray.is_initialized())


def hold(holder: object, address: str | None) -> None:
    """Start Ray, and unless it is the caller's own, stop it when its last holder lets go."""
    if start_ray(address) or _holders:
        _holders.add(holder)


def release(holder: object) -> None:
    if _holders == {holder}:
        embedded.stop()
    _holders.discard(holder)


def is_embedded() -> bool:
    return total(embedded.RESOURCE) > 0


def resources_by_node() -> list[dict[str, float]]:
    import ray

    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return [node["Resources"] for node in nodes if node["Alive"]]


def actor_on_this_node(cls: type, *groups: str, **options: Any) -> Any:
    """For an async class, ready for `remote`. Calls in the `groups` never queue behind others."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options |= {"concurrency_groups": dict.fromkeys(groups, 1), "scheduling_strategy": here}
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


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    if address.startswith("ray://"):
        raise InputError(_NO_RAY_CLIENT)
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
    # Such as a service's embedded Ray. Joining starts no API server, so it is safe in any release.
    is_loopback = host == "127.0.0.1" and not embedded.missing_overrides()
    try:
        with embedded.loopback_only() if is_loopback else nullcontext():
            ray.init(address=address, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        raise InputError(f"the Ray at {address} {_NEEDS_TOKEN}") from None
    except (ConnectionError, RuntimeError) as error:
        cause = str(error) or f"perhaps it {_NEEDS_TOKEN}, and RAY_AUTH_MODE=token"
        raise InputError(f"cannot join the Ray at {address}: {cause}") from None


def _away_from_namesakes() -> AbstractContextManager[None]:
    """Ray puts the current folder first on its workers' path, where it could hide our packages."""
    names = ("wann", "wann.py", "workers", "workers.py", "search", "search.py")
    ours = Path(sys.modules["workers"].__path__[0]).parent
    return chdir(ours) if any(Path(name).exists() for name in names) else nullcontext()
