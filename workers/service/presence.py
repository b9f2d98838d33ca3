"""How a service learns that a client has died: Ray ends an actor with the script that made it."""

import asyncio
import functools
import os
import socket
from typing import Any, NamedTuple

from workers.cluster import connection


class Client(NamedTuple):
    name: str
    presence: Any
    """An actor whose `wait` never returns, and fails when the client is gone."""


def this_client() -> Client:
    import ray

    context = ray.get_runtime_context()
    return _client(context.get_node_id(), context.get_job_id())


@functools.lru_cache(maxsize=1)
def _client(node: str, job: str) -> Client:
    name = f"{socket.gethostname()}, process {os.getpid()}, job {job}"
    return Client(name, connection.actor_on_this_node(_Presence).remote())


class _Presence:
    async def wait(self) -> None:
        await asyncio.Event().wait()
