"""Starting a service, attaching to it, and stopping it."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from wann import Hinting, InputError, Network, Population, Score
from wann.errors import blaming
from wann.scoring.evaluation import as_given
from wann.scoring.fitness import FitnessFunction
from wann.scoring.scoring import Scoring
from workers.cluster import connection, embedded
from workers.scheduling.dispatcher import NoWorkersError
from workers.scheduling.worker import Request
from workers.service import host
from workers.service.presence import this_client
from workers.service.server import MOST_OPEN_CALLS, STATUS_GROUP, Server
from workers.settings import PoolSettings

if TYPE_CHECKING:
    import ray

_NAMESPACE, _SECONDS_TO_CANCEL = "wann", 2
_ONE_RAY = "a script uses one Ray at a time, so first close its pools and other services"


class Service:
    """Attach to a pool that has a name and outlives scripts. It scores as a `WorkerPool` does.

    Args:
        name: as given to `wann service start` or to `Service.start`.
        address: of its cluster. It is looked for in the caller's Ray, else here or at
            $RAY_ADDRESS, else on this machine.

    >>> import wann, workers
    >>> service = workers.Service.start("example", wann.SwingUp(), num_workers=1)
    >>> [score] = service.evaluate([wann.Network(5, 1, [[4, 5]])], wann.WeightAgnostic())
    >>> service.stop()
    >>> len(score.rewards)
    6
    """

    def __init__(self, name: str, address: str | None = None) -> None:
        import ray

        self.name = _checked(name)
        if not _has_cluster(address) and not (address := host.address_of(name)):
            raise InputError(
                f"no service '{name}' runs on this machine; for one on a cluster, give its address"
            )
        _hold(self, name, address)
        try:
            self._server: Any = ray.get_actor(name, _NAMESPACE)
        except ValueError:
            self.close()
            elsewhere = f". It has a Ray of its own, and {_ONE_RAY}" * bool(host.address_of(name))
            raise InputError(f"this Ray has no service '{name}'{elsewhere}") from None

    @classmethod
    def start(cls, name: str, task: Any, num_workers: int | None = None, **settings: Any) -> Self:
        """Takes `WorkerPool`'s arguments. Without a cluster, it gets an embedded Ray of its own."""
        import ray

        with blaming("Service"):
            given = PoolSettings.model_validate({"workers": num_workers} | settings)
        if num_workers == 0:
            raise InputError("a service needs at least one worker")
        if ray.is_initialized() and connection.is_embedded():
            raise InputError(f"the service needs a Ray of its own, and {_ONE_RAY}")
        _checked(name)
        is_hosted = not _has_cluster(given.address)
        address, starter = host.start(name) if is_hosted else given.address, object()
        try:
            _hold(starter, name, address)
            _start_server(name, task, given)
            return cls(name, address)
        except BaseException:
            connection.release(starter)
            if is_hosted:
                host.stop(name)
            raise
        finally:
            connection.release(starter)

    def submit(
        self,
        network: Network,
        scoring: Scoring | FitnessFunction,
        seed: int = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> "ray.ObjectRef[Score]":
        """As `WorkerPool.submit`."""
        request = Request(scoring, seed, engine or "", hints).pickled()
        reference: ray.ObjectRef[Score] = self._open().evaluate_one.remote(
            network, request, this_client()
        )
        return reference

    def evaluate(
        self,
        networks: Iterable[Network],
        scoring: Scoring | FitnessFunction,
        seed: int = 0,
        engine: str | None = None,
        hints: Hinting | None = None,
    ) -> Sequence[Score]:
        """As `WorkerPool.evaluate`."""
        request = Request(scoring, seed, engine or "", hints).pickled()
        call = self._open().evaluate.remote(Population.of(networks), request, this_client())
        return as_given(networks, self._get(call))

    def status(self) -> dict[str, Any]:
        """Its task, workers and open calls, as `wann service status` shows them."""
        import ray

        status = self._get(self._open().status.options(concurrency_group=STATUS_GROUP).remote())
        return {"name": self.name, "address": ray.get_runtime_context().gcs_address, **status}

    def cancel(self, call: int) -> None:
        """By its number in `status`. Its client gets an `InputError`."""
        self._get(self._open().cancel.options(concurrency_group=STATUS_GROUP).remote(call))

    def stop(self) -> None:
        """End the service, for all its clients."""
        import ray

        ray.kill(self._open())
        is_hosted = host.address_of(self.name) == ray.get_runtime_context().gcs_address
        self.close()
        if is_hosted:
            ray.shutdown()  # Ray ends any process that stays connected to a cluster that is gone.
            host.stop(self.name)

    def close(self) -> None:
        """Detach from the service, which goes on running."""
        self._server = None
        connection.release(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Any:
        if self._server is None:
            raise InputError(f"this script is no longer attached to the service '{self.name}'")
        return self._server

    def _get(self, reference: Any) -> Any:
        import ray

        try:
            return ray.get(reference)
        except KeyboardInterrupt:
            ray.cancel(reference)  # Or other clients would wait for work that nobody wants.
            ray.wait([reference], timeout=_SECONDS_TO_CANCEL)
            raise
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError | NoWorkersError):
                raise error.cause from None
            raise
        except ray.exceptions.RayActorError:
            raise NoWorkersError(f"the service '{self.name}' has stopped") from None


def stop(name: str, address: str | None = None) -> None:
    """Also clears up after a service on this machine whose own process has died."""
    if not _has_cluster(address) and host.address_of(_checked(name)):
        host.stop(name)
    else:
        Service(name, address).stop()


def _start_server(name: str, task: Any, settings: PoolSettings) -> None:
    import ray

    if settings.on_gpu:
        connection.require_gpu(is_counted=bool(settings.workers))
    blueprint = connection.actor_on_this_node(
        Server,
        STATUS_GROUP,
        name=name,
        namespace=_NAMESPACE,
        lifetime="detached",
        max_concurrency=MOST_OPEN_CALLS,
    )
    try:
        server = blueprint.remote(task, settings)
    except ValueError as error:  # Only newer releases of Ray have a class for this.
        if "already" not in str(error):
            raise
        raise InputError(f"the service '{name}' is already running") from None
    ray.get(server.status.remote())  # Only now may this script, which owns the task, end.


def _hold(holder: object, name: str, address: str | None) -> None:
    import ray

    if not ray.is_initialized() and address and address == host.address_of(name):
        embedded.turn_token_on()
    connection.hold(holder, address)


def _has_cluster(address: str | None) -> bool:
    import ray

    return ray.is_initialized() or connection.named_address(address) is not None


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise InputError(f"a service's name is up to 64 letters, digits, '.', '-' or '_': {name!r}")
    return name
