"""`wann.train_and_evaluate` as a Ray task."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wann
from wann.engines import gpu
from wann.files import PathLike
from workers.cluster import connection

if TYPE_CHECKING:
    import ray


class RemoteTraining:
    """`wann.train_and_evaluate` as a Ray remote function, which never starts Ray with its defaults.

    >>> import ray, wann, workers
    >>> data, net = wann.load_dataset("digits"), wann.dense_network(64, [16], 10)
    >>> call = workers.train_and_evaluate.remote(net, data.train, None, {"num_epochs": 20})
    >>> reward, accuracy = ray.get(call)
    >>> accuracy > 0.9
    True
    """

    def __init__(self, **options: Any) -> None:
        self._options = options

    def options(self, **options: Any) -> "RemoteTraining":
        """Ray's task options, such as `num_gpus`."""
        return RemoteTraining(**self._options | options)

    def remote(
        self,
        net: wann.Network,
        train_dataset: Any,
        test_dataset: Any,
        params: Mapping[str, Any],
        verbose: int = 0,
        save_net: bool = False,
        filename: PathLike | None = None,
    ) -> "ray.ObjectRef[tuple[float, float]]":
        """Takes `wann.train_and_evaluate`'s arguments, or references to them from `ray.put`."""
        connection.start_ray()
        options = self._options
        if _asks_for_gpu(params):
            connection.require_gpu(is_counted="num_gpus" in options)
            options = {"num_gpus": 1} | options
        if filename is not None:
            filename = Path(filename).absolute()  # The worker's current folder is its own.
        task = _task(bool(options.get("num_gpus"))).options(**options)
        reference: ray.ObjectRef[tuple[float, float]] = task.remote(
            net, train_dataset, test_dataset, params, verbose, save_net, filename
        )
        return reference


def _asks_for_gpu(params: Any) -> bool:
    import ray

    if isinstance(params, ray.ObjectRef) and ray.wait([params], timeout=0)[0]:
        params = ray.get(params)
    return isinstance(params, Mapping) and bool(
        params.get("use_cuda") or params.get("engine") == "cuda"
    )


@functools.cache
def _task(on_gpu: bool) -> Any:
    """A process keeps the first GPU that it has used, so it may serve only one such call."""
    import ray

    return ray.remote(max_calls=int(on_gpu))(_train_and_evaluate)


def _train_and_evaluate(*arguments: Any) -> tuple[float, float]:
    gpu.use(0)  # Ray shows a task only the GPU that it has assigned, which others may share.
    return wann.train_and_evaluate(*arguments)


train_and_evaluate = RemoteTraining()
